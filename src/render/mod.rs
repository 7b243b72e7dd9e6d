//! Turns the tree's files into data and text for one host, and serves the functions that they call.

mod boundary;
mod documents;
pub(crate) mod functions;
mod gpg;
pub(crate) mod jinja;
mod pillar_doubt;
mod pipeline;
mod python;
mod renderer;
mod secrecy;
mod sops;
mod stateconf;
mod tera;
#[cfg(test)]
mod tests;
mod tops;
mod twister;
mod variables;

pub(crate) use pipeline::{Data, Template};
pub(crate) use python::PythonStates;
pub(crate) use renderer::{Options, Renderer};

use std::sync::Arc;

use camino::Utf8Path;

use crate::arguments::Call;
use crate::error::{Result, error};
use crate::memo::Memo;
use crate::protocol::Returned;
use crate::tree::{self, Config, ConfigKind, Roots};
use crate::value::{Map, Value};

/// What the renders of all hosts share in one run.
pub(crate) struct LoadedTree {
    pub config: Config,
    pub states: Roots,
    pub pillar: Roots,
    templates: jinja::Cache,
    documents: documents::Documents,
    tops: tops::Tops,
    keyring: gpg::Keyring,
    sops: sops::Sops,
    python: python::Cache,
    libraries: Arc<python::Libraries>,
    /// By `pillarenv`.
    pillar_doubts: Memo<Option<String>, Result<()>>,
}

impl LoadedTree {
    pub fn new(config: Config) -> Result<Self> {
        Ok(Self {
            states: Roots::states(&config)?,
            pillar: Roots::pillar(&config)?,
            templates: jinja::Cache::default(),
            documents: documents::Documents::default(),
            tops: tops::Tops::default(),
            keyring: gpg::Keyring::default(),
            sops: sops::Sops::default(),
            python: python::Cache::default(),
            libraries: Arc::new(python::Libraries::new(&config)?),
            pillar_doubts: Memo::default(),
            config,
        })
    }

    /// Whether hosts are other machines, which are not trusted. Under `brine call` the one host is this machine.
    fn pushes(&self) -> bool {
        self.config.kind() == ConfigKind::Master
    }
}

/// The host that a render is for. An error from it ends the render: nothing swallows it.
pub(crate) trait Host: Sync {
    fn id(&self) -> &str;

    /// One top-level grain. Reads are recorded, so this is preferred to [`Host::grains`].
    fn grain(&self, name: &str) -> Result<Option<Value>>;

    fn grains(&self) -> Result<Map>;

    /// Runs a function of the host's table: on the host for states, in this process for pillar.
    fn call(&self, function: &str, call: Call) -> Result<Returned>;

    /// Serves `mine.*`, `fleet.*` and `saltutil.runner`.
    fn ask_fleet(&self, function: &str, call: Call) -> Result<Value>;

    /// The IDs that some SLS files and their includes declare.
    fn state_ids(&self, _: &Renderer, _sls_names: Vec<String>) -> Result<Vec<String>> {
        Err(error!("there are no states to look at here").hint("ask from an SLS or a template"))
    }

    /// Serves `state.apply` and its kin.
    fn apply_states(&self, function: &str, _: Call, _: &Asker) -> Result<Value> {
        Err(applies_no_states(function))
    }

    /// Told of each short secret that an SLS file has printed into the state `id`.
    fn note_secret(&self, _id: &str, _secret: &str) {}

    /// Does what the host's Python has asked for, within the host's budget.
    fn answer(&self, work: &mut dyn FnMut() -> Result<Value>) -> Result<Value> {
        work()
    }

    /// Settings for this host alone, such as the roster's `minion_opts`.
    fn settings(&self) -> Map {
        Map::new()
    }

    /// Whether it is a host of the roster, and not the controller at work for itself.
    fn is_managed(&self) -> bool {
        false
    }

    /// Whether it is only imagined, so that its Python runs here and may do nothing but compute.
    fn is_imagined(&self) -> bool {
        false
    }

    /// Told of each file that has been rendered. It may find that a guess about the host is behind the failure.
    fn weigh(&self, _file: &str, _failure: Option<&mut crate::error::Error>) {}

    /// Told at the end of each SLS and top file, so that the grains behind a failure can be known.
    fn file_ended(&self, _rendered: bool) {}
}

/// Who asks that states be applied.
pub(crate) struct Asker<'a> {
    /// Whether it is anyone but a host that is reached over SSH.
    pub is_trusted: bool,
    /// Whether the tree's Python has this text in quotes.
    pub is_in_python: &'a dyn Fn(&str) -> bool,
}

pub(crate) fn applies_no_states(function: &str) -> crate::error::Error {
    error!("a render cannot apply states, since a dry run renders too")
        .hint(format!("call {function} with module.run, or use `include`"))
}

/// Runs a runner of the tree's `_runners`, or a borrowed one, on `controller`. `None` if there is no such runner.
pub(crate) fn python_runner(
    tree: &LoadedTree,
    controller: &dyn Host,
    name: &str,
    call: Call,
) -> Result<Option<Value>> {
    Renderer::for_pillar(tree, controller, Arc::default(), Options::default()).python_runner(name, call)
}

/// Renders a file that belongs to no host, such as a roster. Its functions run on `controller`.
pub(crate) fn plain_file(tree: &LoadedTree, controller: &dyn Host, path: &Utf8Path) -> Result<Data> {
    let renderer = Renderer::for_pillar(tree, controller, Arc::default(), Options::default());
    renderer.text_as_data(&tree::read_text(path)?, path.as_str(), None, Map::new())
}
