//! One run's hold on a helper, which outlasts a reboot of its host.

use std::sync::{Arc, Mutex, OnceLock};

use super::wire::{Opened, Wire, no_answers};
use crate::error::Result;
use crate::grains;
use crate::memo::Memo;
use crate::protocol::{HostGrains, Identity, Request};
use crate::sync::locked;
use crate::value::{Map, Value};

pub(super) struct Link {
    /// What the helper said of its host when the run began.
    pub grains: HostGrains,
    /// From the tree's `_grains`.
    pub python_grains: OnceLock<Result<Map>>,
    wire: Mutex<Arc<Wire>>,
    costly: Memo<String, Result<Option<Value>>>,
}

impl Link {
    pub fn new((wire, grains): Opened) -> Self {
        Self { grains, python_grains: OnceLock::new(), wire: Mutex::new(wire), costly: Memo::default() }
    }

    /// Begins another run over a connection that has carried one.
    pub fn over(wire: Arc<Wire>, identity: Identity) -> Result<Self> {
        let grains = wire.begin(identity)?;
        Ok(Self::new((wire, grains)))
    }

    pub fn wire(&self) -> Arc<Wire> {
        Arc::clone(&locked(&self.wire))
    }

    pub fn rewire(&self, wire: Arc<Wire>) {
        *locked(&self.wire) = wire;
    }

    /// A grain that the helper computes only when asked; `None` for any other name.
    pub fn costly_grain(
        &self,
        name: &str,
        wire_for: impl Fn(&Request) -> Result<Arc<Wire>>,
    ) -> Result<Option<Value>> {
        if !grains::COSTLY.contains(&name) {
            return Ok(None);
        }
        let request = Request::Grain(name.to_owned());
        let ask = || wire_for(&request)?.value(request, &no_answers, &drop);
        self.costly.get(name.to_owned(), || Ok(Some(ask()?.value).filter(|value| !value.is_none())))
    }
}
