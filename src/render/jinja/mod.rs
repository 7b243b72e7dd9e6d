//! PLACEHOLDER with the evaluator's interface. On a conflict, take the evaluator's own mod.rs whole.

use std::sync::Arc;

use crate::arguments::Call;
use crate::error::{Place, Result, error};
use crate::tree::TreeFile;
use crate::value::{Map, Value};

#[derive(Default)]
pub(crate) struct Cache {}

pub(crate) struct Rendered {
    pub text: String,
    file: String,
}

impl Rendered {
    pub fn place(&self, line: u32) -> Place {
        Place::new(&self.file, line)
    }
}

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

/// What a template sees as `grains`, `pillar`, `opts` and `salt`, unless a variable has that name.
pub(crate) trait World {
    /// One top-level grain.
    fn grain(&self, name: &str) -> Result<Option<Value>>;
    /// Only asked for when a template uses `grains` as a whole.
    fn grains(&self) -> Result<Map>;
    fn pillar(&self) -> Arc<Map>;
    fn opts(&self) -> Arc<Map>;
    fn has_function(&self, name: &str) -> bool;
    /// A function that changes an argument in Salt returns the result, which is written back here.
    fn call(&self, name: &str, call: Call) -> Result<Value>;
    /// A file to import or include; `path` is normalised and relative to the roots.
    fn load(&self, env: &str, path: &str) -> Result<Option<Arc<TreeFile>>>;
}

pub(crate) fn render(_: &Cache, source: Source<'_>, _: Map, _: &Options, _: &dyn World) -> Result<Rendered> {
    let (text, file) = match source {
        Source::File(file) => (file.text()?, file.location.as_str()),
        Source::Inline { text, name } => (text, name),
    };
    if ["{{", "{%", "{#"].iter().any(|mark| text.contains(mark)) {
        return Err(error!("the Jinja evaluator has not landed yet"));
    }
    Ok(Rendered { text: text.into(), file: file.into() })
}
