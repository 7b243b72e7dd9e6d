//! The grains that the tree's `_grains` give a host. They are worked out once, before any render reads one.

use std::sync::Arc;

use super::Host;
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::render::{self, Renderer};
use crate::value::{Map, Value};

/// A host as its `_grains` see it: without their grains, and without a pillar, which depends on them.
struct Bare<'a> {
    host: &'a Host<'a>,
}

pub(super) fn gather(host: &Host) -> Result<Map> {
    Renderer::for_states(host.run.tree, &Bare { host }, Arc::default(), host.run.job.render.clone())
        .python_grains()
}

impl render::Host for Bare<'_> {
    fn id(&self) -> &str {
        &self.host.id
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        match self.host.bare_layers()?.get(name) {
            None => self.host.costly_grain(name),
            found => Ok(found.cloned()),
        }
    }

    fn grains(&self) -> Result<Map> {
        Ok(self.host.bare_layers()?.merged())
    }

    fn call(&self, function: &str, call: Call) -> Result<Returned> {
        self.host.call(function, call)
    }

    fn answer(&self, work: &mut dyn FnMut() -> Result<Value>) -> Result<Value> {
        self.host.budget.answer(work, Value::size)
    }

    fn is_imagined(&self) -> bool {
        self.host.answers().is_some()
    }

    fn ask_fleet(&self, function: &str, _: Call) -> Result<Value> {
        Err(error!("a module in _grains cannot use {function}").hint("move that part to _modules"))
    }
}
