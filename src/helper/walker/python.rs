//! States from the tree's `_states`, which have no separate check: they read `__opts__['test']` themselves.

use super::Outcome;
use crate::arguments::{Arguments, Call, FromValue, Signature, arguments};
use crate::contract::{ActingRun, Bound};
use crate::error::{Error, Result, error};
use crate::protocol::{Status, Step};
use crate::python::{self, STATE_PREFIX};
use crate::states;
use crate::system::Writer;
use crate::value::{Map, Value, map};

arguments! {
    /// The global arguments that the walker leaves to a state written in Python.
    struct Passed {
        /// The user to run commands as.
        _runas: Option<String>,
        /// The environment of its sources.
        _saltenv: Option<String>,
    }
}

pub(super) const SIGNATURE: &Signature = Passed::SIGNATURE;

pub(super) struct PythonState<'a> {
    pub step: &'a Step,
    pub host: &'a Writer,
    pub run: &'a dyn ActingRun,
    pub check_only: bool,
    pub umask: Option<u32>,
    /// Checks one of brine's own states, and applies it unless this is only a check.
    pub perform: &'a dyn Fn(&dyn Bound) -> Outcome,
}

impl PythonState<'_> {
    /// Runs the state if `own_turn`, and then its module's `mod_watch` if something it watches has `changed`.
    pub fn run(&self, mut arguments: Map, own_turn: bool, changed: &[String]) -> Outcome {
        let failed = |cause: Error| Outcome::new(Status::Failed, cause.to_string());
        let own =
            own_turn.then(|| self.call(&self.step.function, arguments.clone())?.required().and_then(outcome));
        let own = match own.map(|own| own.unwrap_or_else(failed)) {
            Some(own) if changed.is_empty() || own.status == Status::Failed || !own.changes.is_empty() => {
                return own;
            }
            own => own,
        };
        arguments.set("sfun", &self.step.function);
        match (self.call("mod_watch", arguments), own) {
            (Ok(python::Outcome::Missing(_)), Some(own)) => own,
            (reaction, _) => {
                reaction.and_then(python::Outcome::required).and_then(outcome).unwrap_or_else(failed)
            }
        }
    }

    fn call(&self, function: &str, arguments: Map) -> Result<python::Outcome> {
        let Step { module, id, sls, .. } = self.step;
        let name = format!("{module}.{function}");
        let request = map! {
            "session" => "walk",
            "action" => "state",
            "kind" => "states",
            "function" => &name,
            "kwargs" => arguments,
            "test" => self.check_only,
            "umask" => self.umask,
            "low" => map! {
                "state" => module,
                "fun" => &self.step.function,
                "__id__" => id,
                "__sls__" => sls.clone(),
                "__env__" => self.step.environment(),
            },
        };
        let exchange = |message| {
            let reply = python::exchange(self.host, message);
            self.host.forget();
            reply.map_err(|cause| cause.during(&name))
        };
        python::converse(request, &exchange, &|function, call| match function.strip_prefix(STATE_PREFIX) {
            Some(state) => self.built_in(state, call),
            None => Ok(self.run.call(self.host, function, call)?.value),
        })
    }

    /// Serves `__states__[name](...)`.
    fn built_in(&self, name: &str, Call { positional, mut named }: Call) -> Result<Value> {
        let entry = states::find(name).ok_or_else(|| error!("brine has no such state"))?;
        entry.check_platform()?;
        let parameters = entry.signature.parameters();
        if positional.len() > parameters.len() {
            return Err(error!("too many arguments").hint("give them by name"));
        }
        named.extend(parameters.iter().map(|parameter| parameter.name().into()).zip(positional));
        let state_name = named.get("name").cloned();
        let Outcome { status, comment, changes, .. } = (self.perform)(&*(entry.bind)(named)?.0);
        let result = (status != Status::Pending).then_some(status == Status::Succeeded);
        Ok(map! { "name" => state_name, "result" => result, "changes" => changes, "comment" => comment }
            .into())
    }
}

/// Reads the dictionary that a state returned. Anything short of a whole one is a failure.
fn outcome(returned: Value) -> Result<Outcome> {
    let malformed = |fault: &str| {
        error!("the state returned {fault}")
            .hint("return a dictionary with name, result, changes and comment")
    };
    let Value::Map(mut parts) = returned else { return Err(malformed(returned.kind())) };
    let status = match parts.get("result") {
        Some(Value::Bool(true)) => Status::Succeeded,
        Some(Value::Bool(false)) => Status::Failed,
        Some(Value::None) => Status::Pending,
        _ => return Err(malformed("a result that is not True, False or None")),
    };
    let Some(Value::Map(changes)) = parts.take("changes") else {
        return Err(malformed("changes that are not a dictionary"));
    };
    let mut lines = |key| Vec::<String>::from_value(parts.take(key).unwrap_or_default());
    let comment = lines("comment").map_err(|_| malformed("a comment that is not text"))?.join("\n");
    Ok(Outcome { changes, warnings: lines("warnings").unwrap_or_default(), ..Outcome::new(status, comment) })
}
