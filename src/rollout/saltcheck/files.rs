//! Which `.tst` files belong to an SLS.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::error::{Place, Result, error};
use crate::graph::{self, Selection};
use crate::render::Renderer;
use crate::tree::TreeFile;
use crate::value::{Map, Value};

pub(super) struct Finder<'a> {
    pub renderer: &'a Renderer<'a>,
    /// Where tests lie, below the folder of an SLS.
    pub folder: &'a str,
}

impl Finder<'_> {
    /// Each with its name, in the order of the SLS files and of their own.
    pub fn tests(&self, sls: &str, takes_all: bool) -> Result<Vec<(String, Value, Place)>> {
        let mut tests = Vec::new();
        for file in self.files(sls, takes_all)? {
            let data = self.renderer.file_as_data(&file, None, Map::new())?;
            let named = data.value.as_map().ok_or_else(|| {
                error!("tests must be a dictionary, not {}", data.value.kind())
                    .hint("give each a name, as a state has")
                    .at(data.place(&[]))
            })?;
            tests.extend(
                named.iter().map(|(name, test)| (name.to_string(), test.clone(), data.place(&[name]))),
            );
        }
        Ok(tests)
    }

    pub fn files(&self, sls: &str, takes_all: bool) -> Result<Vec<Arc<TreeFile>>> {
        let (roots, environment) = (self.renderer.roots(), self.renderer.default_environment());
        let mut found = IndexMap::new();
        for name in self.with_includes(sls)? {
            let parts = Vec::from_iter(name.split('.'));
            let last = parts.len() - 1;
            // The SLS's own folder, its parent and its formula each have their way to name it.
            for (folder, file) in [
                (parts.len(), "init".to_owned()),
                (last, parts[last].into()),
                (1, parts[last.min(1)..].join("/")),
            ] {
                let folder = format!("{}/", [&parts[..folder], &[self.folder]].concat().join("/"));
                let paths = match takes_all {
                    true => Vec::from_iter(roots.list(environment, &folder)?.files.iter().cloned()),
                    false => vec![format!("{folder}{file}.tst")],
                };
                for path in paths.into_iter().filter(|path| path.ends_with(".tst")) {
                    found.extend(roots.find(environment, &path)?.map(|file| (path, file)));
                }
            }
        }
        Ok(found.into_values().collect())
    }

    fn with_includes(&self, sls: &str) -> Result<IndexSet<String>> {
        let mut names = IndexSet::new();
        if self.renderer.roots().find_sls(self.renderer.default_environment(), sls)?.is_some() {
            let selection = Selection::Sls { names: vec![sls.into()], exclude: Vec::new() };
            let gathered = graph::gather(self.renderer, &selection);
            gathered.errors.into_iter().next().map_or(Ok(()), Err)?;
            names.extend(gathered.loaded.into_iter().map(|loaded| loaded.sls));
        }
        names.insert(sls.into());
        Ok(names)
    }
}
