//! The folders that make up each environment, and finding files in them.

use std::io::ErrorKind;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};

use super::git::{self, Checkout, Remote};
use super::listing::{Listing, Rules};
use super::paths::{expand_glob, expand_home, normalized};
use super::{Config, TreeFile};
use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::memo::Memo;
use crate::pattern::{has_wildcard, wildcard};
use crate::value::{Map, Value};

/// The environment that stands for every one that is not named.
pub(super) const ANY_ENV: &str = "__env__";

/// `file_roots` or `pillar_roots`, shared by all hosts. What is found stays the same for the whole run.
pub(crate) struct Roots {
    backends: Vec<Backend>,
    rules: Rules,
    files: ByEnvAndPath<Option<Arc<TreeFile>>>,
    listings: ByEnvAndPath<Arc<Listing>>,
    /// By environment.
    sls_names: Memo<String, Result<Arc<Vec<String>>>>,
}

type ByEnvAndPath<T> = Memo<(String, String), Result<T>>;

enum Backend {
    Folders(IndexMap<String, Vec<Utf8PathBuf>>),
    Git(Remote),
    /// One layer of one environment.
    Single(String, Layer),
}

/// One folder of an environment. The first layer that has a file gives it.
#[derive(Clone)]
pub(super) struct Layer {
    pub folder: Utf8PathBuf,
    /// Where its files appear in the environment: empty, or a path that ends in `/`.
    pub mountpoint: String,
    /// Links that lead out of this folder are not followed.
    pub fence: Option<Utf8PathBuf>,
    /// What fills the folder, if it comes from git.
    pub checkout: Option<Checkout>,
}

impl Layer {
    fn plain(folder: Utf8PathBuf, follow_links: bool) -> Self {
        Self {
            fence: (!follow_links).then(|| folder.clone()),
            folder,
            mountpoint: String::new(),
            checkout: None,
        }
    }

    /// Where a path inside the layer is on disk; `None` if it is known not to be there.
    pub fn locate(&self, path: &str) -> Result<Option<Utf8PathBuf>> {
        let is_there = self.checkout.as_ref().map_or(Ok(true), |checkout| checkout.prepare(path))?;
        Ok(is_there.then(|| self.folder.join(path)))
    }

    pub fn allows(&self, location: &Utf8Path) -> bool {
        let inside =
            |fence: &Utf8PathBuf| Some(location.canonicalize().ok()?.starts_with(fence.canonicalize().ok()?));
        self.fence.as_ref().is_none_or(|fence| inside(fence).unwrap_or(false))
    }
}

impl Roots {
    /// Fetches the git remotes, unless the setting `offline` is true.
    pub fn states(config: &Config) -> Result<Self> {
        const SETTING: &str = "fileserver_backend";
        let mut backends = Vec::new();
        for name in config.setting::<Vec<String>>(SETTING)? {
            match name.as_str() {
                "roots" => backends.push(Backend::Folders(read_folders(config, "file_roots")?)),
                "git" | "gitfs" => backends.extend(Remote::for_states(config)?.into_iter().map(Backend::Git)),
                _ => {
                    return Err(
                        config.blame(SETTING, error!("brine has no '{name}'").hint("use roots and gitfs"))
                    );
                }
            }
        }
        backends
            .extend(git::winrepo_layers(config)?.into_iter().map(|it| Backend::Single("base".into(), it)));
        Ok(Self::new(backends, Rules::read(config)?))
    }

    pub fn pillar(config: &Config) -> Result<Self> {
        Ok(Self::new(vec![Backend::Folders(read_folders(config, "pillar_roots")?)], Rules::read(config)?))
    }

    /// One folder, as the environment `base`.
    pub fn of_folder(folder: &Utf8Path) -> Self {
        Self::new(vec![Backend::Single("base".into(), Layer::plain(folder.into(), true))], Rules::default())
    }

    /// For each remote of a `git` pillar source that has a top file of its own: its environment, and roots
    /// that hold it and then the other remotes of that environment.
    pub fn of_git_pillar(config: &Config, remotes: &[Value], asked_for: &str) -> Result<Vec<(String, Self)>> {
        let layers = git::pillar_layers(config, remotes, asked_for)?;
        let shares = config.get("git_pillar_includes").is_none_or(Value::is_truthy);
        let mut all = Vec::new();
        for own @ (env, _) in layers.iter().filter(|(_, layer)| layer.mountpoint.is_empty()) {
            let others = layers.iter().filter(|(other, _)| shares && other == env);
            let backends = [own]
                .into_iter()
                .chain(others)
                .map(|(env, layer)| Backend::Single(env.clone(), layer.clone()));
            all.push((env.clone(), Self::new(backends.collect(), Rules::read(config)?)));
        }
        Ok(all)
    }

    fn new(backends: Vec<Backend>, rules: Rules) -> Self {
        Self {
            backends,
            rules,
            files: Memo::default(),
            listings: Memo::default(),
            sls_names: Memo::default(),
        }
    }

    /// `base`, then the others as they are configured.
    pub fn environments(&self) -> Vec<String> {
        let named = self.backends.iter().flat_map(|backend| match backend {
            Backend::Folders(folders) => folders.keys().filter(|env| *env != ANY_ENV).cloned().collect(),
            Backend::Git(remote) => remote.environments(),
            Backend::Single(env, _) => vec![env.clone()],
        });
        let unique: IndexSet<String> = ["base".into()].into_iter().chain(named).collect();
        unique.into_iter().collect()
    }

    /// Whether anything is configured for an environment, by its name or through `__env__`.
    pub fn serves(&self, env: &str) -> bool {
        !self.layers(env).is_ok_and(|layers| layers.is_empty())
    }

    /// The folders of an environment that do not come from git.
    pub fn folders(&self, env: &str) -> Vec<Utf8PathBuf> {
        let layers = self.layers(env).unwrap_or_default().into_iter();
        layers.filter(|layer| layer.checkout.is_none()).map(|layer| layer.folder).collect()
    }

    /// What makes up an environment, for a message about a file that is not in it.
    pub fn describe(&self, env: &str) -> String {
        let name =
            |layer: Layer| layer.checkout.map_or(layer.folder.into_string(), |checkout| checkout.describe());
        let names: Vec<_> = self.layers(env).unwrap_or_default().into_iter().map(name).collect();
        if names.is_empty() { format!("nothing, since '{env}' has no roots") } else { names.join(", ") }
    }

    /// The commit of the first root of `base`, with `-dirty` after it if files have been edited since.
    pub fn commit(&self) -> Option<String> {
        let first = self
            .layers("base")
            .ok()?
            .into_iter()
            .find(|layer| layer.checkout.is_some() || layer.folder.is_dir())?;
        if let Some(checkout) = first.checkout {
            return Some(checkout.commit);
        }
        first.folder.canonicalize().ok()?.ancestors().find(|folder| folder.join(".git").exists())?;
        let mut git = std::process::Command::new("git");
        git.args(["--no-optional-locks", "describe", "--always", "--dirty", "--abbrev=64", "--exclude=*"]);
        let output = git.current_dir(&first.folder).output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    fn layers(&self, env: &str) -> Result<Vec<Layer>> {
        let plain = |folder| Layer::plain(folder, self.rules.follow_links);
        let mut layers = Vec::new();
        for backend in &self.backends {
            match backend {
                Backend::Folders(folders) => match folders.get(env) {
                    Some(named) => layers.extend(named.iter().cloned().map(plain)),
                    None if normalized(env).as_deref() == Some(env) => {
                        let for_any = folders.get(ANY_ENV).into_iter().flatten();
                        layers.extend(
                            for_any.map(|folder| plain(folder.as_str().replace(ANY_ENV, env).into())),
                        );
                    }
                    None => {}
                },
                Backend::Git(remote) => layers.extend(remote.layer(env)?),
                Backend::Single(own, layer) => layers.extend((own == env).then(|| layer.clone())),
            }
        }
        Ok(layers)
    }

    /// A regular file by its path inside the roots. A path that climbs out of them finds nothing.
    pub fn find(&self, env: &str, path: &str) -> Result<Option<Arc<TreeFile>>> {
        let Some(path) = normalized(path) else { return Ok(None) };
        self.files.get((env.to_owned(), path.clone()), || {
            for layer in self.layers(env)? {
                let Some(inside) = path.strip_prefix(&layer.mountpoint) else { continue };
                let Some(location) = layer.locate(inside)? else { continue };
                match location.metadata() {
                    Ok(found)
                        if found.is_file()
                            && layer.allows(&location)
                            && !super::paths::is_in_another_case(&location)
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

    /// Every file that has been asked for so far.
    pub fn found(&self) -> Vec<Arc<TreeFile>> {
        self.files.values().into_iter().flatten().flatten().collect()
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
        self.listings.get((env.to_owned(), start.clone()), || {
            let mut listing = Listing::default();
            for layer in self.layers(env)? {
                listing.add(&layer, &start, &self.rules)?;
            }
            Ok(Arc::new(listing))
        })
    }

    /// The dotted name of every SLS file, sorted.
    pub fn sls_names(&self, env: &str) -> Result<Arc<Vec<String>>> {
        self.sls_names.get(env.to_owned(), || {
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
