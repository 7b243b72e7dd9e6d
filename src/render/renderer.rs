//! One compile of one host: its pillar and settings, and where each function call goes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::python::{self, Kind, Sources};
use super::{Host, LoadedTree, functions, jinja, tops};
use crate::arguments::Call;
use crate::error::{Error, Result, error};
use crate::protocol::Returned;
use crate::python::Outcome;
use crate::sync::locked;
use crate::tree::{Roots, Subject, TreeFile};
use crate::value::{Map, Value, map};

/// How deep renders may nest through functions such as `slsutil.renderer`.
const MAX_NESTING: usize = 16;

/// The settings of a master configuration that a host may see. The others may hold the fleet's secrets.
const PUBLIC_SETTINGS: &[&str] = &["hash_type", "pillar_merge_lists", "pillarenv", "renderer"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// The environment that the run asked for, if it asked for one.
    pub saltenv: Option<String>,
    pub pillarenv: Option<String>,
    pub test: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    States,
    Pillar,
}

pub(crate) struct Renderer<'a> {
    pub tree: &'a LoadedTree,
    pub host: &'a dyn Host,
    pub pillar: Arc<Map>,
    /// What templates have made of `pillar`, for each [`jinja::PillarCopy`].
    pillar_copies: [Mutex<Arc<Map>>; 2],
    pub options: Options,
    pub(super) purpose: Purpose,
    /// Whether the calls come from the host, which is not trusted.
    asked_by_host: bool,
    /// Whether its result is for every host, so that it fails at whatever may differ between them.
    pub(super) is_impersonal: bool,
    /// In place of the library's, for pillar that lives elsewhere.
    roots: Option<&'a Roots>,
    /// Over the configuration's.
    settings: Map,
    opts: OnceLock<Arc<Map>>,
    extended_parameters: Mutex<Map>,
    nesting: AtomicUsize,
    pub(super) session: u64,
    pub(super) sources: OnceLock<Result<Arc<Sources>>>,
}

impl<'a> Renderer<'a> {
    pub fn for_states(tree: &'a LoadedTree, host: &'a dyn Host, pillar: Arc<Map>, options: Options) -> Self {
        Self {
            tree,
            host,
            pillar_copies: std::array::from_fn(|_| Mutex::new(pillar.clone())),
            pillar,
            options,
            purpose: Purpose::States,
            asked_by_host: false,
            is_impersonal: false,
            roots: None,
            settings: Map::new(),
            opts: OnceLock::new(),
            extended_parameters: Mutex::default(),
            nesting: AtomicUsize::new(0),
            session: python::new_session(),
            sources: OnceLock::new(),
        }
    }

    pub fn for_pillar(tree: &'a LoadedTree, host: &'a dyn Host, pillar: Arc<Map>, options: Options) -> Self {
        Self { purpose: Purpose::Pillar, ..Self::for_states(tree, host, pillar, options) }
    }

    /// `None` if this one has roots or settings of its own.
    pub(super) fn impersonal<'b>(&self, host: &'b dyn Host) -> Option<Renderer<'b>>
    where
        'a: 'b,
    {
        (self.roots.is_none() && self.settings.is_empty() && !self.asked_by_host).then(|| Renderer {
            purpose: self.purpose,
            is_impersonal: true,
            ..Renderer::for_states(self.tree, host, Arc::default(), self.options.clone())
        })
    }

    fn refuse_if_impersonal(&self) -> Result<()> {
        if self.is_impersonal { Err(tops::is_personal()) } else { Ok(()) }
    }

    pub fn with_roots(self, roots: &'a Roots) -> Self {
        Self { roots: Some(roots), ..self }
    }

    pub fn with_settings(mut self, settings: Map) -> Self {
        self.settings.extend(settings);
        Self { opts: OnceLock::new(), ..self }
    }

    /// Where `salt://`, imports and includes look: the pillar roots while pillar is compiled.
    pub fn roots(&self) -> &'a Roots {
        self.roots.unwrap_or(match self.purpose {
            Purpose::States => &self.tree.states,
            Purpose::Pillar => &self.tree.pillar,
        })
    }

    /// Pillar as functions see it now.
    pub fn current_pillar(&self) -> Arc<Map> {
        jinja::World::pillar(self, jinja::PillarCopy::Functions)
    }

    /// By state id, the parameters that `#!stateconf` files have given to the files they include.
    pub(super) fn extended_parameters(&self) -> MutexGuard<'_, Map> {
        locked(&self.extended_parameters)
    }

    /// The environment of whatever names none.
    pub fn default_environment(&self) -> &str {
        self.options.saltenv.as_deref().or_else(|| self.opts().text("saltenv")).unwrap_or("base")
    }

    /// Salt's `opts`: the configuration as this host's templates see it.
    pub fn opts(&self) -> &Arc<Map> {
        self.opts.get_or_init(|| {
            let config = &self.tree.config;
            let pushes = self.tree.pushes();
            let mut opts = if pushes && self.asked_by_host {
                PUBLIC_SETTINGS.iter().filter_map(|name| Some((*name, config.get(name)?))).collect()
            } else {
                config.opts().clone()
            };
            opts.set("__cli", if pushes { "salt-ssh" } else { "salt-call" });
            // Formulas tell salt-ssh by these: its states render as a minion's, beside the master's settings.
            if pushes && self.host.is_managed() {
                opts.set("__master_opts__", opts.clone());
                if self.purpose == Purpose::States {
                    opts.extend(map! { "__cli" => "salt-call", "__role" => "minion" });
                }
            }
            if let Some(for_hosts) = config.get("ssh_minion_opts").and_then(Value::as_map) {
                opts.extend(for_hosts.clone());
            }
            opts.extend(self.host.settings());
            opts.extend(self.settings.clone());
            opts.set("id", self.host.id());
            if let Some(pillarenv) = &self.options.pillarenv {
                opts.set("pillarenv", pillarenv);
            }
            opts.set("test", self.options.test);
            if self.options.saltenv.is_some() || !opts.contains_key("saltenv") {
                opts.set("saltenv", self.options.saltenv.clone());
            }
            Arc::new(opts)
        })
    }

    pub fn has_function(&self, name: &str) -> Result<bool> {
        // Templates test for these to learn whether the client is installed yet.
        let mut programs = crate::states::families().flat_map(|family| family.programs);
        if let Some((_, client)) = programs.find(|(module, _)| name.split('.').next() == Some(module))
            && !self.host.call("cmd.has_exec", Call::positional([*client]))?.value.is_truthy()
        {
            return self.python_has(name);
        }
        Ok(functions::is_built_in(name) || self.python_has(name)?)
    }

    /// Runs any execution function: the tree's own, or brine's here if it needs no host, or else on the host.
    pub fn call(&self, function: &str, call: Call) -> Result<Returned> {
        let sources = self.python()?;
        if !functions::is_built_in(function) && self.has_module(Kind::Modules, function)? {
            let to_ask = self.host.is_imagined().then(|| call.clone());
            return match (self.call_python(Kind::Modules, function, call).and_then(Outcome::required), to_ask)
            {
                // The operator may have given its answer.
                (Err(need), Some(call)) if *need.kind() == crate::error::Kind::NeedsHost => self
                    .host
                    .call(function, call)
                    .map_err(|refusal| need.hint_instead(refusal.next_step().unwrap_or_default())),
                (value, _) => value.map(Returned::from),
            };
        }
        if sources.defines(Kind::Modules, function) {
            match self.call_python(Kind::Modules, function, call.clone())? {
                Outcome::Done(value) => return Ok(value.into()),
                Outcome::Missing(why) => {
                    log::warn!("{}: using brine's own {function}: {why}", self.host.id())
                }
            }
        }
        self.call_built_in(function, call)
    }

    /// As [`Renderer::call`]. salt-ssh gives a shell to the commands of the templates that it renders for a host.
    pub(super) fn call_from_template(&self, function: &str, mut call: Call) -> Result<Value> {
        if self.purpose == Purpose::States && self.tree.pushes() {
            crate::states::find_function(function).inspect(|entry| entry.mark_as_job(&mut call));
        }
        Ok(self.call(function, call)?.value)
    }

    pub(super) fn call_built_in(&self, function: &str, call: Call) -> Result<Returned> {
        if let Some(entry) = functions::find(function) {
            if function.starts_with("pillar.") {
                self.allow_pillar()?;
            }
            return (entry.call)(call, self).map(Returned::from);
        }
        if functions::is_for_fleet(function) {
            return self.host.ask_fleet(function, call).map(Returned::from);
        }
        match crate::states::find_function(function).map(|entry| entry.body) {
            Some(crate::contract::Body::Pure(compute)) => compute(call),
            Some(_) => self.host.call(function, call),
            None => Err(unknown_function(function)),
        }
    }

    /// Runs a function for the host itself, as in a slot or an `unless`.
    pub fn call_back(&self, function: &str, call: Call, is_named: bool) -> Result<Returned> {
        if self.tree.pushes() {
            self.admit(function, &call, is_named, false)?;
        }
        self.serving_host().call(function, call)
    }

    /// This compile as far as the host may see it.
    pub(super) fn serving_host(&self) -> Self {
        Self {
            asked_by_host: self.tree.pushes(),
            session: self.session,
            nesting: AtomicUsize::new(self.nesting.load(Ordering::Relaxed)),
            ..Self::for_states(self.tree, self.host, self.pillar.clone(), self.options.clone())
        }
    }

    /// Whether what is being computed may use the controller's secrets and files.
    pub(super) fn is_trusted(&self) -> bool {
        !self.asked_by_host
    }

    /// Runs a render that a function has started from inside another.
    pub(super) fn nested<T>(&self, render: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = if self.nesting.fetch_add(1, Ordering::Relaxed) < MAX_NESTING {
            render()
        } else {
            Err(error!("renders are nested more than {MAX_NESTING} deep")
                .hint("look for a file that renders itself"))
        };
        self.nesting.fetch_sub(1, Ordering::Relaxed);
        result
    }
}

fn unknown_function(name: &str) -> Error {
    let advice = crate::python::borrowing_advice("modules", name);
    // If Salt has the module, it is no slip for another.
    let near =
        functions::names().filter(|own| advice.is_none() || own.split('.').next() == name.split('.').next());
    error!("there is no function '{name}'")
        .suggest(name, near)
        .hint(advice.as_deref().unwrap_or("sys.list_functions lists them"))
}

impl Subject for Renderer<'_> {
    fn id(&self) -> &str {
        self.host.id()
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        self.host.grain(name)
    }

    fn grains(&self) -> Result<Map> {
        self.host.grains()
    }

    fn pillar(&self) -> Result<&Map> {
        self.allow_pillar().map(|()| &*self.pillar)
    }
}

impl jinja::World for Renderer<'_> {
    fn grain(&self, name: &str) -> Result<Option<Value>> {
        self.host.grain(name)
    }

    fn grains(&self) -> Result<Map> {
        self.host.grains()
    }

    fn pillar(&self, copy: jinja::PillarCopy) -> Arc<Map> {
        locked(&self.pillar_copies[copy as usize]).clone()
    }

    fn decrypt(&self, text: &str, file: &str) -> Result<Option<Value>> {
        let is_sealed = self.tree.sops.open(text, file)?.is_some();
        is_sealed.then(|| Ok(self.text_as_data(text, file, Some("yaml"), Map::new())?.value)).transpose()
    }

    fn allow_pillar(&self) -> Result<()> {
        self.refuse_if_impersonal()?;
        self.allow_pillar()
    }

    fn replace_pillar(&self, copy: jinja::PillarCopy, changed: Map) {
        *locked(&self.pillar_copies[copy as usize]) = Arc::new(changed);
    }

    fn opts(&self) -> Arc<Map> {
        self.opts().clone()
    }

    fn has_function(&self, name: &str) -> Result<bool> {
        self.refuse_if_impersonal()?;
        self.has_function(name)
    }

    fn call(&self, name: &str, call: Call) -> Result<Value> {
        self.refuse_if_impersonal()?;
        self.call_from_template(name, call)
    }

    fn load(&self, environment: &str, path: &str) -> Result<Option<Arc<TreeFile>>> {
        if let Some(file) = self.roots().find(environment, path)? {
            self.is_impersonal.then(|| tops::refuse_personal(&file)).transpose()?;
            return Ok(Some(file));
        }
        self.refuse_if_impersonal()?;
        // It may be the absolute path of a file of the tree.
        let folders =
            self.roots().folders(environment).into_iter().filter_map(|it| it.canonicalize_utf8().ok());
        let mut inside = folders
            .filter_map(|folder| Some(format!("/{path}").strip_prefix(&format!("{folder}/"))?.to_owned()));
        inside.next().map_or(Ok(None), |path| self.roots().find(environment, &path))
    }
}
