//! Whether the tree has a file, a directory or an SLS: "include this if it exists".

use super::{Entry, Function, closed, entry};
use crate::arguments::{Arguments, arguments};
use crate::error::{Result, error};
use crate::render::Renderer;
use crate::value::Value;

pub(super) const FUNCTIONS: &[Entry] = &[
    entry::<Exists>("slsutil.dir_exists", |call, on| Ok(Exists::bind(call)?.is_directory(on)?.into()))
        .closed(),
    entry::<Exists>("slsutil.file_exists", |call, on| Ok(Exists::bind(call)?.is_file(on)?.into())).closed(),
    closed::<FindUp>("slsutil.findup"),
    entry::<Exists>("slsutil.path_exists", |call, on| Ok(Exists::bind(call)?.is_either(on)?.into())).closed(),
    closed::<IdExists>("state.id_exists"),
    closed::<SlsExists>("state.sls_exists"),
];

arguments! {
    /// Says whether the tree has a file, a directory, or either. In pillar, the tree is the pillar's.
    struct Exists {
        /// Its path inside the roots.
        path: String,
        /// The environment.
        saltenv: String = "base",
    }
}

impl Exists {
    fn is_file(&self, renderer: &Renderer) -> Result<bool> {
        Ok(renderer.roots().find(&self.saltenv, &self.path)?.is_some())
    }

    fn is_directory(&self, renderer: &Renderer) -> Result<bool> {
        Ok(renderer.roots().list(&self.saltenv, &self.path)?.directories.contains(&self.path))
    }

    fn is_either(&self, renderer: &Renderer) -> Result<bool> {
        Ok(self.is_file(renderer)? || self.is_directory(renderer)?)
    }
}

arguments! {
    /// Gives the path of the nearest file with one of some names, from a directory of the tree upwards.
    struct FindUp {
        /// The directory to start in.
        startpath: String = "",
        /// The names, in order of preference.
        filenames: Vec<String>,
        /// The environment.
        saltenv: String = "base",
    }
}

impl Function for FindUp {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let exists =
            |path: &str| Exists { path: path.into(), saltenv: self.saltenv.clone() }.is_either(renderer);
        let parts: Vec<_> = self.startpath.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if !parts.is_empty() && !exists(&parts.join("/"))? {
            return Err(error!("the tree has no '{}' to start from", self.startpath).hint("check the path"));
        }
        for depth in (0..=parts.len()).rev() {
            for name in &self.filenames {
                let path = [&parts[..depth], &[name]].concat().join("/");
                if exists(&path)? {
                    return Ok(path.into());
                }
            }
        }
        Err(error!("there is no {} in or above '{}'", self.filenames.join(" or "), self.startpath)
            .hint("add one"))
    }
}

arguments! {
    /// Says whether SLS files exist. They are not rendered, so a broken one is reported where it is used.
    struct SlsExists {
        /// Their names, as a list or with commas between.
        mods: Vec<String>,
        /// The environment is `saltenv`; the others are accepted.
        .. options,
    }
}

impl Function for SlsExists {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let (roots, environment) =
            (renderer.roots(), self.options.text("saltenv").unwrap_or(renderer.default_environment()));
        for pattern in self.mods.iter().flat_map(|names| names.split(',')) {
            for name in roots.expand_sls(environment, pattern.trim())? {
                if roots.find_sls(environment, &name)?.is_none() {
                    return Ok(false.into());
                }
            }
        }
        Ok(true.into())
    }
}

arguments! {
    /// Says whether SLS files, with those they include, declare all of some state IDs.
    struct IdExists {
        /// The IDs, as a list or with commas between.
        ids: Vec<String>,
        /// The SLS names, likewise.
        mods: Vec<String>,
    }
    lacks: saltenv, pillar, pillarenv
}

impl Function for IdExists {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let split = |lists: &[String]| -> Vec<String> {
            lists.iter().flat_map(|list| list.split(',')).map(|name| name.trim().to_owned()).collect()
        };
        let declared = renderer.nested(|| renderer.host.state_ids(renderer, split(&self.mods)))?;
        Ok(split(&self.ids).iter().all(|id| declared.contains(id)).into())
    }
}
