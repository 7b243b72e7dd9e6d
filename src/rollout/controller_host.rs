//! The controller's own machine, where rosters and pillar call their functions.

use std::sync::OnceLock;

use super::link::Link;
use super::wire::Wire;
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::protocol::{Identity, Returned};
use crate::render;
use crate::system::places::Places;
use crate::value::{Map, Value};

/// Its helper starts only when something needs it.
#[derive(Default)]
pub(crate) struct ControllerHost(OnceLock<Result<Link>>);

impl ControllerHost {
    fn link(&self) -> Result<&Link> {
        let start = || {
            Wire::local(Places::for_controller(), Identity::default())
                .map(Link::new)
                .map_err(|failure| failure.error)
        };
        self.0.get_or_init(start).as_ref().map_err(Clone::clone)
    }

    /// This machine's full name, which is a minion's id unless it has been given one.
    pub fn fqdn(&self) -> Result<String> {
        Ok(render::Host::grain(self, "fqdn")?.unwrap_or_default().to_string())
    }
}

impl render::Host for ControllerHost {
    fn id(&self) -> &str {
        "controller"
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        let link = self.link()?;
        link.grains
            .core
            .get(name)
            .map_or_else(|| link.costly_grain(name, |_| Ok(link.wire())), |value| Ok(Some(value.clone())))
    }

    fn grains(&self) -> Result<Map> {
        Ok(self.link()?.grains.core.clone())
    }

    fn call(&self, function: &str, call: Call) -> Result<Returned> {
        self.link()?.wire().call(function, call)
    }

    fn ask_fleet(&self, function: &str, _call: Call) -> Result<Value> {
        Err(error!("{function} needs the roster, which is still being read")
            .hint("call it from pillar or states"))
    }
}
