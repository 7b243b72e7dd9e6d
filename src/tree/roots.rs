//! The folders that make up each environment, and finding files in them.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::sync::{Arc, Mutex, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};

use super::config::{expand_glob, expand_home};
use super::listing::{Listing, Rules};
use super::{Config, TreeFile};
use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::pattern::{has_wildcard, wildcard};
use crate::value::Map;

/// The environment that stands for every one that is not named.
pub(super) const ANY_ENV: &str = "__env__";

/// `file_roots` or `pillar_roots`, shared by all hosts. What is found stays the same for the whole run.
pub(crate) struct Roots {
    folders: IndexMap<String, Vec<Utf8PathBuf>>,
    rules: Rules,
    files: Memo<Option<Arc<TreeFile>>>,
    listings: Memo<Arc<Listing>>,
    sls_names: Memo<Arc<Vec<String>>>,
}

/// One folder of an environment. The first layer that has a file gives it.
pub(super) struct Layer {
    pub folder: Utf8PathBuf,
    /// Where its files appear in the environment: empty, or a path that ends in `/`.
    pub mountpoint: String,
    /// Whether links that lead out of the folder are left unfollowed.
    pub confined: bool,
}

impl Layer {
    pub fn allows(&self, location: &Utf8Path) -> bool {
        let inside = || Some(location.canonicalize().ok()?.starts_with(self.folder.canonicalize().ok()?));
        !self.confined || inside().unwrap_or(false)
    }
}

/// Answers by environment and path.
struct Memo<T>(Mutex<HashMap<(String, String), T>>);

impl<T: Clone> Memo<T> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get(&self, env: &str, path: &str, work_out: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (env.to_owned(), path.to_owned());
        match known.get(&key) {
            Some(answer) => Ok(answer.clone()),
            None => Ok(known.entry(key).or_insert(work_out()?).clone()),
        }
    }
}

impl Roots {
    pub fn states(config: &Config) -> Result<Self> {
        Self::new(config, read_folders(config, "file_roots")?)
    }

    pub fn pillar(config: &Config) -> Result<Self> {
        Self::new(config, read_folders(config, "pillar_roots")?)
    }

    fn new(config: &Config, folders: IndexMap<String, Vec<Utf8PathBuf>>) -> Result<Self> {
        let rules = Rules::read(config)?;
        Ok(Self { folders, rules, files: Memo::new(), listings: Memo::new(), sls_names: Memo::new() })
    }

    /// `base`, then the others as they are configured.
    pub fn environments(&self) -> Vec<String> {
        let named = self.folders.keys().map(String::as_str).filter(|env| *env != ANY_ENV);
        let unique: IndexSet<&str> = ["base"].into_iter().chain(named).collect();
        unique.into_iter().map(String::from).collect()
    }

    /// Whether anything is configured for an environment, by its name or through `__env__`.
    pub fn serves(&self, env: &str) -> bool {
        !self.layers(env).is_empty()
    }

    /// The folders of an environment, for a message about a file that is in none of them.
    pub fn describe(&self, env: &str) -> String {
        let folders: Vec<_> = self.layers(env).into_iter().map(|layer| layer.folder.into_string()).collect();
        if folders.is_empty() { format!("nothing, since '{env}' has no roots") } else { folders.join(", ") }
    }

    fn layers(&self, env: &str) -> Vec<Layer> {
        let layer = |folder| Layer { folder, mountpoint: String::new(), confined: !self.rules.follow_links };
        let for_any = self.folders.get(ANY_ENV).filter(|_| normalized(env).as_deref() == Some(env));
        match (self.folders.get(env), for_any) {
            (Some(folders), _) => folders.iter().cloned().map(layer).collect(),
            (None, Some(folders)) => {
                folders.iter().map(|folder| layer(folder.as_str().replace(ANY_ENV, env).into())).collect()
            }
            (None, None) => Vec::new(),
        }
    }

    /// A regular file by its path inside the roots. A path that climbs out of them finds nothing.
    pub fn find(&self, env: &str, path: &str) -> Result<Option<Arc<TreeFile>>> {
        let Some(path) = normalized(path) else { return Ok(None) };
        self.files.get(env, &path, || {
            for layer in self.layers(env) {
                let Some(inside) = path.strip_prefix(&layer.mountpoint) else { continue };
                let location = layer.folder.join(inside);
                match location.metadata() {
                    Ok(found)
                        if found.is_file()
                            && layer.allows(&location)
                            && !self.rules.ignores(location.as_str()) =>
                    {
                        return Ok(Some(Arc::new(TreeFile::new(env, &path, location, &found))));
                    }
                    // Going on to the next layer would quietly serve another file.
                    Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
                        return Err(
                            error!("cannot read {location}: {cause}").hint("let this user read the tree")
                        );
                    }
                    _ => {}
                }
            }
            Ok(None)
        })
    }

    /// `a/b.sls`, or else `a/b/init.sls`, for the name `a.b`.
    pub fn find_sls(&self, env: &str, name: &str) -> Result<Option<Arc<TreeFile>>> {
        let stem = name.replace('.', "/");
        let stem = stem.trim_start_matches('/');
        match self.find(env, &format!("{stem}.sls"))? {
            None => self.find(env, &format!("{stem}/init.sls")),
            found => Ok(found),
        }
    }

    /// Everything whose path starts with `prefix`. End it with `/` to list one directory, and all below it.
    pub fn list(&self, env: &str, prefix: &str) -> Result<Arc<Listing>> {
        let Some(mut start) = normalized(prefix.trim_start_matches('/')) else { return Ok(Arc::default()) };
        if prefix.ends_with('/') && !start.is_empty() {
            start.push('/');
        }
        self.listings.get(env, &start, || {
            let mut listing = Listing::default();
            for layer in self.layers(env) {
                listing.add(&layer, &start, &self.rules)?;
            }
            Ok(Arc::new(listing))
        })
    }

    /// The dotted name of every SLS file, sorted.
    pub fn sls_names(&self, env: &str) -> Result<Arc<Vec<String>>> {
        self.sls_names.get(env, "", || {
            let listing = self.list(env, "")?;
            let stems = listing
                .files
                .iter()
                .filter_map(|path| path.strip_suffix("/init.sls").or(path.strip_suffix(".sls")));
            let mut names: Vec<_> = stems.map(|stem| stem.replace('/', ".")).collect();
            names.sort();
            names.dedup();
            Ok(Arc::new(names))
        })
    }

    /// The SLS names that a name with wildcards stands for. Any other name, or one that matches none, is kept.
    pub fn expand_sls(&self, env: &str, name: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        if has_wildcard(name) {
            names.extend(self.sls_names(env)?.iter().filter(|known| wildcard(name, known)).cloned());
        }
        if names.is_empty() {
            names.push(name.to_owned());
        }
        Ok(names)
    }
}

fn read_folders(config: &Config, setting: &str) -> Result<IndexMap<String, Vec<Utf8PathBuf>>> {
    let read = |environments: Map| {
        let mut all = IndexMap::new();
        for (env, listed) in environments {
            let mut folders = Vec::new();
            for folder in Vec::<Utf8PathBuf>::from_value(listed)? {
                let folder = expand_home(&folder);
                folders.extend(if has_wildcard(folder.as_str()) {
                    expand_glob(&folder)?
                } else {
                    vec![folder]
                });
            }
            all.insert(env.to_string(), folders);
        }
        Ok(all)
    };
    read(config.setting(setting)?).map_err(|error| config.blame(setting, error))
}

/// Without `.`, `..` and doubled slashes; `None` if it is absolute or climbs out.
pub(super) fn normalized(path: &str) -> Option<String> {
    if path.starts_with('/') || (cfg!(windows) && path.contains(['\\', ':'])) {
        return None;
    }
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
