//! In Salt, `pillar.get` and `config.get` give pillar's own lists and dictionaries, and trees change them.

use super::Machine;
use crate::error::Result;
use crate::render::jinja::args::Args;
use crate::render::jinja::filters::follow_keys;
use crate::render::jinja::object::{Dict, Object, Watcher};
use crate::render::jinja::{PillarCopy, World};
use crate::value::Value;

pub(super) struct Pillar {
    pub data: Object,
    copy: PillarCopy,
    changed: Watcher,
}

impl Pillar {
    pub fn new(world: &dyn World, copy: PillarCopy) -> Self {
        let (data, changed) = (Object::Dict(Dict::sharing(world.pillar(copy))), Watcher::default());
        data.watch(&changed);
        Self { data, copy, changed }
    }

    /// Hands on what has changed since the last time.
    pub fn publish(&self, world: &dyn World) -> Result<()> {
        if self.changed.take()
            && let Value::Map(changed) =
                self.data.to_value().map_err(|cause| cause.during("changing pillar"))?
        {
            self.data.watch(&self.changed);
            world.replace_pillar(self.copy, changed);
        }
        Ok(())
    }
}

impl Machine<'_> {
    pub(super) fn look_up(&self, function: &str, args: &Args) -> Result<Object> {
        if function == "pillar.get" {
            self.world.allow_pillar()?;
        }
        // With any other argument, the answer is a merged copy or comes from elsewhere.
        let Ok([key, default]) = args.clone().bind(["key", "default"]) else {
            return self.ask_world(function, args);
        };
        let Some(path) = key.given().and_then(Object::as_str) else { return self.ask_world(function, args) };
        default.given().map(Object::usable).transpose()?;
        let own =
            follow_keys(&self.functions_pillar.data, &path.split(':').map(Object::from).collect::<Vec<_>>());
        if function == "pillar.get" {
            return own.or(default.value).map_or_else(|| self.ask_world(function, args), Ok);
        }
        let answer = self.ask_world(function, args)?;
        match own {
            Some(own @ (Object::Dict(_) | Object::Sequence(_))) if own.equals(&answer) == Ok(true) => Ok(own),
            _ => Ok(answer),
        }
    }
}
