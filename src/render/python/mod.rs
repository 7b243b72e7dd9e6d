//! The controller's side of the tree's own Python. It runs wherever the host's functions do.

mod sources;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

pub(super) use sources::{Kind, Sources};

use super::renderer::Purpose;
use super::{LoadedTree, Renderer, functions};
use crate::arguments::{Call, FromValue};
use crate::error::{Error, Result, error};
use crate::python::{self, Outcome};
use crate::sync::locked;
use crate::value::{Map, Value, map};

/// The tree's Python, for each environment that a run has asked for.
pub(super) type Cache = Mutex<HashMap<String, Result<Arc<Sources>>>>;

/// A name for the modules and the `__context__` that the calls of one compile share.
pub(super) fn new_session() -> u64 {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    STARTED.fetch_add(1, Ordering::Relaxed)
}

/// What the tree's `_states` hold, judged without running them.
#[derive(Clone, Debug, Default)]
pub(crate) struct PythonStates(Arc<Sources>);

impl PythonStates {
    pub fn gives(&self, state: &str) -> bool {
        let is_new = || crate::states::find(state).is_none();
        self.0.has_module(Kind::States, state) && (is_new() || self.0.defines(Kind::States, state))
    }

    /// Whether `module` has a reaction for `watch`.
    pub fn reacts(&self, module: &str) -> bool {
        self.0.defines(Kind::States, &format!("{module}.mod_watch"))
    }
}

impl LoadedTree {
    fn python(&self, saltenv: &str) -> Result<Arc<Sources>> {
        let gather = || Sources::gather(self, saltenv).map(Arc::new);
        locked(&self.python).entry(saltenv.to_owned()).or_insert_with(gather).clone()
    }
}

impl Renderer<'_> {
    pub(super) fn python(&self) -> Result<&Arc<Sources>> {
        let sources = self.sources.get_or_init(|| self.tree.python(self.default_environment()));
        sources.as_ref().map_err(Clone::clone)
    }

    pub fn python_states(&self) -> Result<PythonStates> {
        self.python().cloned().map(PythonStates)
    }

    /// Whether `function` is the tree's own, and would take `test=True` into `**kwargs` and run all the same.
    pub fn ignores_test(&self, function: &str) -> Result<bool> {
        Ok(self.python()?.ignores_test(function))
    }

    /// The grains that the tree's `_grains` give. Without any, the host is not asked.
    pub fn python_grains(&self) -> Result<Map> {
        if !self.python()?.has_any(Kind::Grains) {
            return Ok(Map::new());
        }
        Map::from_value(self.ask_python("_grains", map! { "action" => "grains" })?.required()?)
    }

    /// What the external pillar `name` of the tree's `_pillar` gives, or `None` if the tree has no such module.
    pub fn python_pillar(&self, name: &str, call: &Call) -> Result<Option<Value>> {
        let function = format!("{name}.ext_pillar");
        if !self.python()?.has_module(Kind::Pillar, &function) {
            return Ok(None);
        }
        let mut call = call.clone();
        call.positional.splice(0..0, [self.host.id().into(), Value::Map((*self.pillar).clone())]);
        self.call_python(Kind::Pillar, &function, call)?.required().map(Some)
    }

    pub(super) fn call_python(&self, kind: Kind, function: &str, call: Call) -> Result<Outcome> {
        let request = map! {
            "action" => "call",
            "kind" => kind.name(),
            "function" => function,
            "args" => call.positional,
            "kwargs" => call.named,
        };
        self.ask_python(function, request)
    }

    /// Whether a module of the tree gives `function` on this host.
    pub(super) fn python_has(&self, function: &str) -> Result<bool> {
        let (sources, kind) = (self.python()?, Kind::Modules);
        if !sources.has_module(kind, function) {
            return Ok(false);
        }
        if sources.defines(kind, function) && !sources.is_conditional(kind, function) {
            return Ok(true);
        }
        let request = map! { "action" => "exists", "kind" => kind.name(), "function" => function };
        let found = self.ask_python(function, request)?.required();
        // A module that its `__virtual__` turns off is ordinary. One that cannot be loaded is not.
        if let Some(why) = found.as_ref().err().filter(|why| why.place().is_some()) {
            log::warn!("{}: {why}", self.host.id());
        }
        Ok(found.is_ok())
    }

    /// The full names of the tree's functions or states.
    pub(super) fn python_names(&self, kind: Kind) -> Result<Vec<String>> {
        if !self.python()?.has_any(kind) {
            return Ok(Vec::new());
        }
        let request = map! { "action" => "list", "kind" => kind.name() };
        Vec::from_value(self.ask_python(&format!("_{}", kind.name()), request)?.required()?)
    }

    /// What the function `run` of a `#!py` file or a `py` template returns.
    pub(super) fn render_python(&self, text: &str, name: &str, variables: Map) -> Result<Value> {
        let request = map! { "action" => "render", "text" => text, "name" => name, "kwargs" => variables };
        self.ask_python(name, request)?.required()
    }

    /// What a new session of Python is told.
    pub(super) fn python_setup(&self) -> Result<Map> {
        Ok(map! {
            "sources" => self.python()?.to_value(self.purpose == Purpose::Pillar),
            "opts" => (**self.opts()).clone(),
            "functions" => functions::names().collect::<Value>(),
            "states" => crate::states::all().map(|entry| entry.name).collect::<Value>(),
        })
    }

    fn ask_python(&self, wanted_by: &str, mut request: Map) -> Result<Outcome> {
        let rendered = request.text("text").unwrap_or_default().to_owned();
        let is_on_host = self.purpose == Purpose::States && self.tree.pushes();
        request.set("session", self.session);
        // Python may catch the error of a call. One from the fleet must end the render all the same.
        let fleet_failure = OnceCell::new();
        let exchange = |message: Map| {
            // As bytes, so that no `salt://` address in it, which the host may have chosen, is supplied.
            let message = Value::Bytes(python::encode(message)?.into_bytes());
            let reply = self.host.call(python::EXCHANGE, Call::positional([message]));
            Map::from_value(reply.map_err(|cause| cause.during(wanted_by))?.value)
        };
        let serve = |function: &str, call| {
            let returned = match self.purpose {
                _ if function.starts_with(python::STATE_PREFIX) => {
                    Err(error!("states can be called only from a state").hint("use __salt__ here"))
                }
                Purpose::States => {
                    if is_on_host {
                        self.admit(function, &call, rendered.contains(function), true)?;
                    }
                    self.serving_host().call_built_in(function, call)
                }
                Purpose::Pillar => self.call_built_in(function, call),
            };
            if let Some(cause) = returned.as_ref().err().filter(|_| functions::is_for_fleet(function)) {
                fleet_failure.get_or_init(|| cause.clone());
            }
            Ok(returned?.value)
        };
        let within_budget = |function: &str, mut call| match is_on_host {
            true => self.host.answer(&mut || serve(function, std::mem::take(&mut call))),
            false => serve(function, call),
        };
        // The line at an error's place is shown, so a host may only point into the files that it was sent.
        let (sources, own_file) = (self.python()?, (!rendered.is_empty()).then_some(wanted_by));
        let vetted = |error: Error| match error.place().map(|place| &*place.file) {
            Some(file) if is_on_host && Some(file) != own_file && !sources.has_sent(file) => {
                error.untrusted()
            }
            _ => error,
        };
        let outcome =
            self.nested(|| match python::converse(request, &exchange, &within_budget).map_err(vetted)? {
                Outcome::Missing(why) => Ok(Outcome::Missing(vetted(why))),
                done => Ok(done),
            });
        fleet_failure.into_inner().map_or(outcome, Err)
    }
}
