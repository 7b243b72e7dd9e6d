//! The grains that the tree's `_grains` give a host. They are worked out once, before any render reads one.

use std::sync::Arc;

use super::Rollout;
use super::member::Member;
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::render::{self, Renderer};
use crate::value::{Map, Value};

/// A host as its `_grains` see it: without their grains, and without a pillar, which depends on them.
struct Bare<'a> {
    rollout: &'a Rollout<'a>,
    member: &'a Member,
}

pub(super) fn gather(rollout: &Rollout, member: &Member) -> Result<Map> {
    let host = Bare { rollout, member };
    Renderer::for_states(rollout.library, &host, Arc::default(), rollout.job.render.clone()).python_grains()
}

impl render::Host for Bare<'_> {
    fn id(&self) -> &str {
        &self.member.id
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        match self.member.bare_layers(self.rollout)?.get(name) {
            None => self.member.link(self.rollout)?.costly_grain(name),
            found => Ok(found.cloned()),
        }
    }

    fn grains(&self) -> Result<Map> {
        Ok(self.member.bare_layers(self.rollout)?.merged())
    }

    fn call(&self, function: &str, call: Call) -> Result<Returned> {
        self.member.link(self.rollout)?.wire().call(function, call)
    }

    fn answer(&self, work: &mut dyn FnMut() -> Result<Value>) -> Result<Value> {
        self.member.budget.answer(work, Value::size)
    }

    fn ask_fleet(&self, function: &str, _: Call) -> Result<Value> {
        Err(error!("a module in _grains cannot use {function}").hint("move that part to _modules"))
    }
}
