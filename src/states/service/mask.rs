//! `service.masked` and `service.unmasked`.

use super::past;
use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::Result;
use crate::system::Reader;
use crate::system::services::Control;
use crate::value::{Map, map};

arguments! {
    /// Which mask is meant.
    pub(super) struct Mask {
        /// The service, or any unit with its suffix. `USER/UNIT` is one of that user's own.
        name: String,
        /// Manage the mask that lasts only until the next boot.
        runtime: bool = false,
    }
}

impl Mask {
    fn changes(&self, masked: bool) -> Map {
        map! { if self.runtime { "runtime masked" } else { "masked" } => old_and_new(!masked, masked) }
    }

    fn check(&self, host: &Reader, masked: bool) -> Result<Verdict<Control>> {
        let (name, runtime) = (&self.name, self.runtime);
        let control = if masked { Control::Mask { runtime } } else { Control::Unmask { runtime } };
        if host.services()?.is_masked(host, name, runtime)? == masked {
            return Ok(Verdict::in_place(format!("Service {name} is already {}", past(control))));
        }
        Ok(Verdict::change(
            control,
            format!("Service {name} would be {}", past(control)),
            self.changes(masked),
        ))
    }

    fn apply(&self, control: Control, on: &mut Apply) -> Result<String> {
        on.host.control_service(&self.name, control, true)?;
        on.changes = self.changes(matches!(control, Control::Mask { .. }));
        Ok(format!("Service {} was {}", self.name, past(control)))
    }
}

arguments! {
    /// Ensures that a service cannot be started at all. It does not stop one that is running.
    pub(super) struct Masked {
        mask: ..Mask,
    }
}

impl State for Masked {
    type Change = Control;

    fn check(&self, on: &Inspect) -> Result<Verdict<Control>> {
        self.mask.check(on.host, true)
    }

    fn apply(&self, control: Control, on: &mut Apply) -> Result<String> {
        self.mask.apply(control, on)
    }
}

arguments! {
    /// Ensures that a service is not masked.
    pub(super) struct Unmasked {
        mask: ..Mask,
    }
}

impl State for Unmasked {
    type Change = Control;

    fn check(&self, on: &Inspect) -> Result<Verdict<Control>> {
        self.mask.check(on.host, false)
    }

    fn apply(&self, control: Control, on: &mut Apply) -> Result<String> {
        self.mask.apply(control, on)
    }
}
