//! Runs the part of a state that its family keeps on the controller.

use std::sync::Arc;

use camino::Utf8Path;

use super::ContentStore;
use crate::arguments::{Call, FromValue};
use crate::contract::Controller;
use crate::error::{Result, error};
use crate::rollout::compile::CompileContext;
use crate::states;
use crate::tree::{self, Matcher, SaltUrl, Subject};
use crate::value::{Map, Value};

impl ContentStore<'_> {
    pub(super) fn do_part(&self, step: usize, asked: &Value) -> Result<Value> {
        let found = self
            .delegating
            .get(&step)
            .and_then(|step| Some((step, states::of_step(step)?.family.on_controller?)));
        let (step, part) = found.ok_or_else(|| error!("the host asks for what none of its states needs"))?;
        part(self, step, asked)
    }
}

impl Controller for ContentStore<'_> {
    fn host_id(&self) -> &str {
        &self.context.host.id
    }

    fn is_among(&self, target: &str) -> Result<bool> {
        Matcher::parse(target, "compound", &self.context.run.tree.config)?.matches(&AsInRoster(&self.context))
    }

    fn setting(&self, name: &str) -> Option<Value> {
        self.context.run.tree.config.get(name).cloned()
    }

    fn read(&self, location: &str) -> Result<Option<Vec<u8>>> {
        match SaltUrl::parse(location, "base") {
            Some(url) => self
                .context
                .run
                .tree
                .states
                .find(&url.env, &url.path)?
                .map(|file| tree::read_bytes(&file.location)),
            None => Some(Utf8Path::new(location)).filter(|path| path.exists()).map(tree::read_bytes),
        }
        .transpose()
    }

    fn pillar_of(&self, host: &str) -> Result<Arc<Map>> {
        if host == self.host_id() {
            return self.pillar();
        }
        let pillar =
            self.context.others.with_host(host, &|other| Ok(Map::clone(&*other.pillar().data()?).into()));
        Map::from_value(pillar?).map(Arc::new)
    }

    fn call_on(&self, host: &str, function: &str, call: Call) -> Result<Value> {
        let call = |context: &CompileContext| Ok(context.host.call(function, call.clone())?.value);
        if host == self.host_id() { call(&self.context) } else { self.context.others.with_host(host, &call) }
    }
}

/// A host cannot talk its way into a target with what it reports of itself.
struct AsInRoster<'a>(&'a CompileContext<'a>);

impl Subject for AsInRoster<'_> {
    fn id(&self) -> &str {
        &self.0.host.id
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        let unknown =
            || error!("the roster does not give the grain '{name}'").hint("set it there, or match by id");
        self.0.host.given_grains.get(name).cloned().map(Some).ok_or_else(unknown)
    }

    fn grains(&self) -> Result<Map> {
        Ok(self.0.host.given_grains.clone())
    }

    fn pillar(&self) -> Result<&Map> {
        Err(error!("pillar may depend on what the host reports")
            .hint("match by id, or by a grain that the roster gives"))
    }
}
