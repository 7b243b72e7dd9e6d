//! One host's pillar: its files, external sources and overrides, and where each value came from.

mod decrypt;
mod external;
mod files;
mod sourced;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

pub(crate) use sourced::Origin;
use sourced::{Merging, Sourced};

use crate::error::{Error, Place, Result, error};
use crate::render::{self, Host, LoadedTree, Renderer};
use crate::sync::locked;
use crate::tree::TreeFile;
use crate::tree::top::Top;
use crate::value::{Map, Value, map};

#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub saltenv: Option<String>,
    pub pillarenv: Option<String>,
    /// `pillar=` from the command line.
    pub overrides: Map,
}

#[derive(Default)]
pub(crate) struct Pillar {
    pub data: Arc<Map>,
    /// That of the pillar roots, and of each git remote.
    pub tops: Vec<Top>,
    /// The SLS files, in the order in which they were read.
    pub files: Vec<Arc<TreeFile>>,
    parts: Mutex<Vec<sourced::Part>>,
}

impl Pillar {
    /// Frees the rendered files, which only [`Self::origins`] needs.
    pub fn forget_origins(&self) {
        *locked(&self.parts) = Vec::new();
    }

    /// Everything that set the key `path` (`nginx:port`), in the order of merging. The last one prevailed.
    pub fn origins(&self, path: &str) -> Vec<Origin> {
        // A source may be merged several times, and only its last turn counts.
        let (mut seen, parts) = (HashSet::new(), locked(&self.parts));
        let from_last = parts.iter().rev().filter_map(|part| part.origin(path));
        let mut origins: Vec<_> = from_last.filter(|origin| seen.insert(origin.place.clone())).collect();
        origins.reverse();
        origins
    }
}

/// Goes on past a file or source that fails, so as to report them all. Nothing may be applied after an error.
pub(crate) fn compile(tree: &LoadedTree, host: &dyn Host, request: &Request) -> (Pillar, Vec<Error>) {
    let mut compiler = match Compiler::new(tree, host, request) {
        Ok(compiler) => compiler,
        Err(error) => return (Pillar::default(), vec![error]),
    };
    let result = compiler.run(&request.overrides);
    let Compiler { tops, files, mut errors, .. } = compiler;
    let (data, parts) =
        result.map(|whole| (whole.data, whole.parts)).map_err(|error| errors.push(error)).unwrap_or_default();
    let distinct = errors.into_iter().collect::<indexmap::IndexSet<_>>();
    (Pillar { data: Arc::new(data), tops, files, parts: parts.into() }, distinct.into_iter().collect())
}

struct Compiler<'a> {
    tree: &'a LoadedTree,
    host: &'a dyn Host,
    saltenv: Option<String>,
    pillarenv: Option<String>,
    merging: Merging,
    tops: Vec<Top>,
    files: Vec<Arc<TreeFile>>,
    errors: Vec<Error>,
}

impl<'a> Compiler<'a> {
    fn new(tree: &'a LoadedTree, host: &'a dyn Host, request: &Request) -> Result<Self> {
        let config = &tree.config;
        let saltenv = request.saltenv.clone().or(config.setting("saltenv")?);
        let follows_saltenv = saltenv.clone().filter(|_| config.opts().flag("pillarenv_from_saltenv"));
        let pillarenv = request.pillarenv.clone().or(follows_saltenv).or(config.setting("pillarenv")?);
        let pillarenv = pillarenv.filter(|env| !env.is_empty());
        // Salt goes on with an empty pillar, so that a slip of the finger applies every default.
        if let Some(env) = &pillarenv
            && !(tree.pillar.serves(env) || config.opts().flag("ext_pillar") || pillarenv == saltenv)
        {
            return Err(error!("there is no pillar environment '{env}'")
                .suggest(env, tree.pillar.environments())
                .hint("add it to pillar_roots"));
        }
        let merging = Merging::read(config)?;
        Ok(Self {
            tree,
            host,
            saltenv,
            pillarenv,
            merging,
            tops: Vec::new(),
            files: Vec::new(),
            errors: Vec::new(),
        })
    }

    /// What `__env__` stands for in an external source.
    fn environment(&self) -> &str {
        self.pillarenv.as_deref().or(self.saltenv.as_deref()).unwrap_or("base")
    }

    /// A renderer whose templates see `visible` as their pillar.
    fn renderer(&self, visible: &Map) -> Renderer<'a> {
        let options =
            render::Options { saltenv: self.saltenv.clone(), pillarenv: self.pillarenv.clone(), test: false };
        Renderer::for_pillar(self.tree, self.host, Arc::new(visible.clone()), options)
    }

    fn run(&mut self, overrides: &Map) -> Result<Sourced> {
        let config = &self.tree.config;
        let overrides = Sourced::whole(overrides.clone(), Place::new("the command line", 0));
        let configured_at =
            config.place("pillar").cloned().unwrap_or_else(|| Place::new("the configuration", 0));
        let mut pillar = Sourced::whole(config.setting("pillar")?, configured_at);
        if config.setting("ext_pillar_first")? {
            let mut external = overrides.clone();
            self.add_external(&mut external)?;
            pillar.merge(external, Merging::BY_TOP_KEY);
            let files = self.sls_files(&self.renderer(&pillar.data), overrides.clone())?;
            pillar.merge(files, self.merging);
        } else {
            let files = self.sls_files(&self.renderer(&pillar.data), overrides.clone())?;
            pillar.merge(files, Merging::BY_TOP_KEY);
            pillar.merge(overrides.clone(), self.merging);
            self.add_external(&mut pillar)?;
        }
        if config.setting("pillar_opts")? {
            let settings = map! { "master" => config.opts().clone() };
            pillar.merge(Sourced::whole(settings, Place::new("the configuration", 0)), Merging::BY_TOP_KEY);
        }
        pillar.merge(overrides, self.merging);
        decrypt::configured_keys(&self.renderer(&Map::new()), &mut pillar.data)?;
        Ok(pillar)
    }
}

/// What a source gave, which must be a dictionary or nothing.
fn dictionary(value: Value) -> Result<Map> {
    match value {
        Value::Map(entries) => Ok(entries),
        other if !other.is_truthy() => Ok(Map::new()),
        other => {
            Err(error!("pillar must be a dictionary, not {}", other.kind()).hint("write it as 'key: value'"))
        }
    }
}

#[cfg(test)]
mod tests;
