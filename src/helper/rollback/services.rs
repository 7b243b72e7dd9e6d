//! Puts services back, and restarts those that watched what was restored.

use super::{Undo, Undoing};
use crate::error::Result;
use crate::system::Writer;
use crate::system::journal::{Image, Watcher};
use crate::system::services::Control;
use crate::value::{Map, map};

/// A service is stopped before its files go, and started only once they are back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Down,
    Up,
}

impl<'a> Undoing<'a> {
    pub(super) fn service(&self, name: &str, was: &Image, phase: Phase) -> Result<Undo<'a>> {
        let Image::Service { running, enabled, masked } = self.host.image_of_service(name)? else {
            return Ok(Undo::Nothing);
        };
        let (ran, was_enabled, was_masked) = match *was {
            Image::Service { running, enabled, masked } => (running, enabled, masked),
            _ => (false, Some(false), false),
        };
        let switch = enabled.zip(was_enabled).filter(|(now, then)| now != then).map(|(_, then)| then);
        let steps = match phase {
            Phase::Down => [
                (running && !ran, "running", false, Control::Stop),
                (switch == Some(false), "enabled", false, Control::Disable),
                (!masked && was_masked, "masked", true, Control::Mask { runtime: false }),
            ],
            Phase::Up => [
                (masked && !was_masked, "masked", false, Control::Unmask { runtime: false }),
                (switch == Some(true), "enabled", true, Control::Enable),
                (!running && ran, "running", true, Control::Start),
            ],
        };
        let steps: Vec<_> = steps.into_iter().filter(|(is_due, ..)| *is_due).collect();
        let changes: Map =
            steps.iter().map(|&(_, what, new, _)| (what, map! { "old" => !new, "new" => new })).collect();
        let controls = steps.into_iter().map(|(.., control)| control).collect();
        Ok(if changes.is_empty() { Undo::Nothing } else { self.change(changes, controlling(name, controls)) })
    }

    pub(super) fn restart(&self, watcher: &Watcher) -> Result<Undo<'a>> {
        if !matches!(self.host.image_of_service(&watcher.service)?, Image::Service { running: true, .. }) {
            return Ok(Undo::Nothing);
        }
        let (control, done) =
            if watcher.reload { (Control::Reload, "reloaded") } else { (Control::Restart, "restarted") };
        Ok(self.change(map! { done => true }, controlling(&watcher.service, vec![control])))
    }
}

fn controlling(name: &str, controls: Vec<Control>) -> impl FnOnce(&Writer) -> Result<()> + use<> {
    let name = name.to_owned();
    move |host| {
        let services = host.services()?;
        if services.status(host, &name)?.stale {
            services.reread(host, Some(&name))?;
        }
        controls.into_iter().try_for_each(|control| host.control_service(&name, control, true))
    }
}
