//! Jinja as Salt sets it up: minijinja's parser, and an evaluator that follows Python.

mod args;
mod eval;
mod filters;
mod globals;
mod limits;
mod methods;
mod object;
mod output;
mod predicates;
mod syntax;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub(crate) use filters::pretty::pformat;
pub(crate) use output::Rendered;
pub(crate) use syntax::Cache;

use crate::arguments::Call;
use crate::error::Result;
use crate::tree::TreeFile;
use crate::value::{Map, Value};

/// The template to render.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    File(&'a Arc<TreeFile>),
    /// `name` stands for the file in places and messages.
    Inline {
        text: &'a str,
        name: &'a str,
    },
}

/// What differs between renders, beyond the variables.
pub(crate) struct Options {
    /// Where imports and includes are looked for.
    pub saltenv: String,
    /// Whether `jinja_sls_env` applies rather than `jinja_env`. Both are read from [`World::opts`].
    pub sls: bool,
}

/// Salt keeps two copies of pillar, which differ once a template has changed one.
#[derive(Clone, Copy)]
pub(crate) enum PillarCopy {
    /// The variable `pillar` in SLS files.
    Sls,
    /// What functions read, and the variable in other templates.
    Functions,
}

/// What a template sees as `grains`, `pillar`, `opts` and `salt`, unless a variable has that name.
pub(crate) trait World {
    /// One top-level grain.
    fn grain(&self, name: &str) -> Result<Option<Value>>;
    /// Only asked for when a template uses `grains` as a whole.
    fn grains(&self) -> Result<Map>;
    fn pillar(&self, copy: PillarCopy) -> Arc<Map>;
    /// The data of a file that sops has encrypted; `None` for any other.
    fn decrypt(&self, _text: &str, _file: &str) -> Result<Option<Value>> {
        Ok(None)
    }
    /// Comes before a template reads pillar.
    fn allow_pillar(&self) -> Result<()> {
        Ok(())
    }
    /// A template has changed pillar. As in Salt, functions and later templates see that.
    fn replace_pillar(&self, copy: PillarCopy, changed: Map);
    fn opts(&self) -> Arc<Map>;
    fn has_function(&self, name: &str) -> Result<bool>;
    /// A function that changes an argument in Salt returns the result, which is written back here.
    fn call(&self, name: &str, call: Call) -> Result<Value>;
    /// A file to import or include; `path` is normalised and relative to the roots.
    fn load(&self, env: &str, path: &str) -> Result<Option<Arc<TreeFile>>>;
}

pub(crate) use eval::texts_of;

/// `variables` holds `sls`, `tpldir`, `saltenv` and the like. Relative imports start from its `tpldir`.
pub(crate) fn render(
    cache: &Cache,
    source: Source<'_>,
    variables: Map,
    options: &Options,
    world: &dyn World,
) -> Result<Rendered> {
    let _budget = limits::Budget::open();
    let settings = syntax::Settings::configured(&world.opts(), options.sls)?;
    let template = cache.main_template(source, &settings)?;
    eval::Machine::new(cache, world, options, variables, &template).render(&template)
}
