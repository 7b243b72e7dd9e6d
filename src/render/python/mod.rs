//! The controller's side of Python: the tree's own, and what it borrows. Files render here, and all else runs
//! wherever the host's functions do.

mod libraries;
mod sources;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

pub(super) use libraries::Libraries;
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

/// What the tree's `_states` hold and what may be borrowed, judged without running them.
#[derive(Clone, Debug, Default)]
pub(crate) struct PythonStates(Arc<Sources>, Arc<Libraries>);

/// Whose Python does the work.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Machine {
    Host,
    Controller,
}

impl PythonStates {
    pub fn gives(&self, state: &str) -> bool {
        let is_new = || crate::states::find(state).is_none();
        let is_own =
            self.0.has_module(Kind::States, state) && (is_new() || self.0.defines(Kind::States, state));
        is_own || (is_new() && self.is_lent(state))
    }

    fn is_lent(&self, state: &str) -> bool {
        self.1.candidates(Kind::States.name(), state).is_ok_and(|modules| !modules.is_empty())
    }

    /// Whether `module` has a reaction for `watch`.
    pub fn reacts(&self, module: &str) -> bool {
        let (reaction, prefix) = (format!("{module}.mod_watch"), format!("{module}."));
        let is_new = || !crate::states::all().any(|state| state.name.starts_with(&prefix));
        self.0.defines(Kind::States, &reaction) || (self.1.is_on() && is_new() && self.is_lent(&reaction))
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
        Ok(PythonStates(Arc::clone(self.python()?), Arc::clone(&self.tree.libraries)))
    }

    /// Whether a module of the tree's, or one that may be borrowed, would give `function`.
    pub(super) fn has_module(&self, kind: Kind, function: &str) -> Result<bool> {
        Ok(self.python()?.has_module(kind, function)
            || !self.tree.libraries.candidates(kind.name(), function)?.is_empty())
    }

    /// Whether `function` is the tree's own, and would take `test=True` into `**kwargs` and run all the same.
    pub fn ignores_test(&self, function: &str) -> Result<bool> {
        let is_borrowed =
            !functions::is_built_in(function) && !self.python()?.has_module(Kind::Modules, function);
        Ok(self.python()?.ignores_test(function)
            || (is_borrowed && self.has_module(Kind::Modules, function)?))
    }

    /// The grains that the tree's `_grains` give. Without any, the host is not asked.
    pub fn python_grains(&self) -> Result<Map> {
        if !self.python()?.has_any(Kind::Grains) {
            return Ok(Map::new());
        }
        Map::from_value(self.ask_python("_grains", map! { "action" => "grains" })?.required()?)
    }

    /// What the tree's runner `function` returns, or else a borrowed one. `None` if there is none.
    pub fn python_runner(&self, function: &str, call: Call) -> Result<Option<Value>> {
        let runs = || self.call_python(Kind::Runners, function, call)?.required();
        self.has_module(Kind::Runners, function)?.then(runs).transpose()
    }

    /// What the external pillar `name` of the tree's `_pillar` gives, or else one that `may_borrow`. `None` if there is none.
    pub fn python_pillar(&self, name: &str, call: &Call, may_borrow: bool) -> Result<Option<Value>> {
        let function = format!("{name}.ext_pillar");
        let is_borrowed = may_borrow && self.has_module(Kind::Pillar, &function)?;
        if !is_borrowed && !self.python()?.has_module(Kind::Pillar, &function) {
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
        if !self.has_module(kind, function)? {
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
    pub(super) fn render_python(&self, text: &str, name: &str, variables: Map, on: Machine) -> Result<Value> {
        let request = map! { "action" => "render", "text" => text, "name" => name, "kwargs" => variables };
        self.ask_on(on, name, request)?.required()
    }

    /// What a renderer of the tree's `_renderers`, or a borrowed one, makes of `data`. `words` follow its name.
    pub(super) fn python_renderer(
        &self,
        (renderer, words): (&str, &str),
        data: Value,
        name: &str,
        variables: Map,
    ) -> Result<Value> {
        let request = map! {
            "action" => "renderer",
            "kind" => Kind::Renderers.name(),
            "function" => format!("{renderer}.render"),
            "words" => words,
            "data" => data,
            "name" => name,
            "kwargs" => variables,
        };
        self.ask_on(Machine::Controller, name, request)?.required()
    }

    /// What a new session of Python is told. One `for_another_machine` renders here for a host.
    pub(super) fn python_setup(&self, for_another_machine: bool) -> Result<Map> {
        let is_here = for_another_machine || self.purpose == Purpose::Pillar;
        Ok(map! {
            "sources" => self.python()?.to_value(is_here),
            "data" => self.python()?.data(is_here)?,
            "borrows" => self.tree.libraries.is_on(),
            "is_for_another_machine" => for_another_machine,
            "opts" => (**self.opts()).clone(),
            "functions" => functions::names().collect::<Value>(),
            "states" => crate::states::all().map(|entry| entry.name).collect::<Value>(),
        })
    }

    fn ask_on(&self, machine: Machine, wanted_by: &str, mut request: Map) -> Result<Outcome> {
        if machine == Machine::Host || self.purpose == Purpose::Pillar {
            return self.ask_python(wanted_by, request);
        }
        request.set("session", format!("{} on the controller", self.session));
        self.ask_here(wanted_by, request)
    }

    /// What a host's Python would give, as far as that needs no files, programs or network.
    fn ask_confined(&self, wanted_by: &str, mut request: Map) -> Result<Outcome> {
        request.extend(map! { "session" => format!("{} confined", self.session), "is_confined" => true });
        match self.ask_here(wanted_by, request)? {
            Outcome::Missing(why) if *why.kind() == crate::error::Kind::NeedsSalt => {
                Ok(Outcome::Missing(why))
            }
            // It may lack only a library or a program of the host's.
            Outcome::Missing(why)
                if why.place().is_some() || self.python()?.is_conditional(Kind::Modules, wanted_by) =>
            {
                Ok(Outcome::Missing(why.of_kind(crate::error::Kind::NeedsHost)))
            }
            outcome => Ok(outcome),
        }
    }

    fn ask_here(&self, wanted_by: &str, request: Map) -> Result<Outcome> {
        let (here, fleet_failure) = (crate::system::Reader::default(), OnceCell::new());
        let serve = |function: &str, call: Call| match function {
            "python.setup" => self.python_setup(true).map(Value::from),
            "python.has" => self
                .has_function(&call.positional.first().map(Value::to_string).unwrap_or_default())
                .map(Value::from),
            "python.lent_states" => self.tree.libraries.states().map(Value::from),
            "python.needs_host" => {
                let need = error!(
                    "{wanted_by} needs the host, for {}",
                    call.positional.first().map(Value::to_string).unwrap_or_default()
                );
                Err(fleet_failure.get_or_init(|| need.of_kind(crate::error::Kind::NeedsHost)).clone())
            }
            _ => self.call_from_template(function, call).inspect_err(|cause| {
                if functions::is_for_fleet(function) || *cause.kind() == crate::error::Kind::NeedsHost {
                    fleet_failure.get_or_init(|| cause.clone());
                }
            }),
        };
        let exchange = |message| python::exchange(&here, message).map_err(|cause| cause.during(wanted_by));
        let outcome = self.nested(|| python::converse(request, &exchange, &serve));
        fleet_failure.into_inner().map_or(outcome, Err)
    }

    fn ask_python(&self, wanted_by: &str, mut request: Map) -> Result<Outcome> {
        if self.purpose == Purpose::States && self.host.is_imagined() {
            return self.ask_confined(wanted_by, request);
        }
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
                Purpose::Pillar if function == "python.lent_states" => Ok(Value::List(Vec::new()).into()),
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
