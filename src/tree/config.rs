//! Salt's `master` and `minion` configuration.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;

use super::git::Repositories;
use super::paths::{expand_glob, expand_home, home};
use super::vault::Vault;
use super::{read_text, sdb};
use crate::arguments::FromValue;
use crate::error::{Error, OrFail, Place, Result, error};
use crate::sync::locked;
use crate::value::merge::{Strategy, merge};
use crate::value::{Map, Value, map};
use crate::yaml;

const SYSTEM_DIR: &str = "/etc/salt";
const MAX_INCLUDE_DEPTH: usize = 16;

/// Settings that would change Salt's results and that brine does not act on.
pub(crate) const LACKING: &[&str] = &[
    "disable_modules",
    "grains_blacklist",
    "id_function",
    "lock_saltenv",
    "master_tops",
    "providers",
    "renderer_blacklist",
    "renderer_whitelist",
    "snapper_states",
    "sudo_user",
    "use_master_when_local",
    "use_yamlloader_old",
    "whitelist_modules",
    "whitelist_state_modules",
];

/// The same, but only where they are meant for hosts. A master's own say how it reaches the web.
pub(crate) const LACKING_ON_HOSTS: &[&str] = &["ca_bundle", "proxy_host"];

fn lacking(name: &str) -> Error {
    error!("brine does not support '{name}'").hint("remove it, or keep Salt for this")
}

/// For `ssh_minion_opts` and a roster's `minion_opts`.
pub(crate) fn refuse_for_hosts(settings: &Map) -> Result<()> {
    LACKING
        .iter()
        .chain(LACKING_ON_HOSTS)
        .find(|name| settings.flag(name))
        .map_or(Ok(()), |name| Err(lacking(name)))
}

/// Paths that Salt puts under `root_dir`.
const ROOTED: &[&str] = &["cachedir", "extension_modules", "pki_dir", "sock_dir", "log_file"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ConfigKind {
    Master,
    Minion,
}

impl ConfigKind {
    fn file_name(self) -> &'static str {
        match self {
            Self::Master => "master",
            Self::Minion => "minion",
        }
    }
}

#[derive(Clone)]
pub(crate) struct Config {
    kind: ConfigKind,
    dir: Utf8PathBuf,
    opts: Map,
    /// Where each setting that is not a default was read.
    places: HashMap<String, Place>,
    // What the settings point at is reached when it is first needed, and once in a run.
    vault: Arc<OnceLock<Result<Vault>>>,
    repositories: Arc<Repositories>,
    /// The ids in each group of the roster, once that has been read.
    roster_groups: Arc<Mutex<IndexMap<String, Arc<HashSet<String>>>>>,
}

impl Config {
    /// Reads the configuration in `dir`, or else wherever it is found.
    pub fn load(kind: ConfigKind, dir: Option<&Utf8Path>) -> Result<Self> {
        let mut config = Self::as_written(kind, dir)?;
        config.refuse_lacking()?;
        // Salt's old name for it.
        if let Some(environment) = config.opts.given("environment").filter(|_| !config.opts.flag("saltenv")) {
            config.opts.set("saltenv", environment.clone());
        }
        config.resolve_sdb()?;
        config.apply_root_dir()?;
        Ok(config)
    }

    /// Only reads the files: no `sdb://` address is followed.
    pub fn as_written(kind: ConfigKind, dir: Option<&Utf8Path>) -> Result<Self> {
        let found = dir.map_or_else(|| find_dir(kind), expand_home);
        if dir.is_some() && !found.is_dir() {
            return Err(error!("the configuration directory {found} does not exist")
                .hint(format!("name the directory that holds '{}'", kind.file_name())));
        }
        let mut config = Self::defaults(kind, found)?;
        // A directory named with -c is Salt's own if it holds Salt's configuration, and then has Salt's defaults.
        if dir.map_or(config.dir == ".", |_| !config.dir.join(kind.file_name()).exists()) {
            for (setting, folder) in [("file_roots", "salt"), ("pillar_roots", "pillar")] {
                let folder = if dir.is_some() { config.dir.join(folder) } else { folder.into() };
                if folder.is_dir() {
                    config.set(setting, map! { "base" => vec![folder] });
                }
            }
        }
        config.read_files()?;
        Ok(config)
    }

    fn defaults(kind: ConfigKind, dir: Utf8PathBuf) -> Result<Self> {
        let all = yaml::load(include_str!("defaults.yaml"), "defaults.yaml")?.value;
        let sections = ["both", kind.file_name()].into_iter().filter_map(|name| all.get(name)?.as_map());
        let mut opts: Map = sections.flatten().collect();
        let absolute = camino::absolute_utf8(&dir).or_fail(|| format!("cannot find {dir}"))?;
        opts.set("conf_file", absolute.join(kind.file_name()));
        opts.set("config_dir", absolute);
        Ok(Self {
            kind,
            dir,
            opts,
            places: HashMap::new(),
            vault: Arc::default(),
            repositories: Arc::default(),
            roster_groups: Arc::default(),
        })
    }

    fn read_files(&mut self) -> Result<()> {
        let main = self.dir.join(self.kind.file_name());
        // A file that cannot be reached is an error, not a reason to go on with the defaults.
        if main.try_exists().unwrap_or(true) {
            let settings = self.read_file(&main)?;
            self.opts.extend(settings);
        }
        let patterns: [Vec<String>; 2] = [self.setting("default_include")?, self.setting("include")?];
        for patterns in patterns {
            let settings = self.read_included(&patterns, &main, 0)?;
            self.opts.extend(settings);
        }
        Ok(())
    }

    fn read_file(&mut self, path: &Utf8Path) -> Result<Map> {
        let document = yaml::load(&read_text(path)?, path.as_str())?;
        let settings = Map::from_value(document.value)
            .map_err(|error| error.during("a configuration file").at(Place::new(path.as_str(), 1)))?;
        for key in settings.keys() {
            let line = document.lines.key(key).map_or(0, yaml::Lines::line);
            self.places.insert(key.to_string(), Place::new(path.as_str(), line));
        }
        Ok(settings)
    }

    /// Included files are merged with each other, lists and all, but replace the includer's settings whole.
    fn read_included(&mut self, patterns: &[String], includer: &Utf8Path, depth: usize) -> Result<Map> {
        if depth > MAX_INCLUDE_DEPTH {
            let endless = error!("files are included more than {MAX_INCLUDE_DEPTH} deep");
            return Err(self.blame("include", endless.hint("look for a file that includes itself")));
        }
        let folder = Utf8PathBuf::from(glob::Pattern::escape(includer.parent().map_or("", Utf8Path::as_str)));
        let mut all = Map::new();
        for pattern in patterns.iter().filter(|pattern| !pattern.is_empty()) {
            for path in expand_glob(&folder.join(expand_home(pattern.as_ref())))? {
                let mut settings = self.read_file(&path)?;
                let further = Vec::from_value(settings.get("include").cloned().unwrap_or_default())
                    .map_err(|error| self.blame("include", error))?;
                if !further.is_empty() {
                    settings.extend(self.read_included(&further, &path, depth + 1)?);
                }
                merge(&mut all, settings, Strategy::Recurse, true);
            }
        }
        Ok(all)
    }

    fn refuse_lacking(&self) -> Result<()> {
        let of_host = if self.kind == ConfigKind::Minion { LACKING_ON_HOSTS } else { &[] };
        if let Some(name) = LACKING.iter().chain(of_host).find(|name| self.opts.flag(name)) {
            return Err(self.blame(name, lacking(name)));
        }
        let for_hosts = self.get("ssh_minion_opts").and_then(Value::as_map);
        for_hosts.map_or(Ok(()), refuse_for_hosts).map_err(|error| self.blame("ssh_minion_opts", error))
    }

    /// Whether nothing has given a setting another value than Salt's own.
    pub fn is_default(&self, key: &str) -> bool {
        self.place(key).is_none()
            && Self::defaults(self.kind, self.dir.clone())
                .is_ok_and(|defaults| defaults.get(key) == self.get(key))
    }

    fn resolve_sdb(&mut self) -> Result<()> {
        // Vault's own settings come first, since the others may need them.
        let mut names: Vec<String> = self.places.keys().cloned().collect();
        names.sort_by_cached_key(|name| (name != "vault", name.clone()));
        for name in names {
            let Some(mut value) = self.get(&name).cloned() else { continue };
            sdb::resolve(self, &mut value).map_err(|error| self.blame(&name, error))?;
            self.opts.set(name, value);
        }
        Ok(())
    }

    fn apply_root_dir(&mut self) -> Result<()> {
        let root: Utf8PathBuf = self.setting("root_dir")?;
        let root = camino::absolute_utf8(&root).or_fail(|| "cannot find root_dir")?;
        for name in ROOTED {
            let Some(path) = self.setting::<Option<Utf8PathBuf>>(name)? else { continue };
            if path.is_relative() || self.place(name).is_none() {
                self.opts.set(*name, root.join(path.as_str().trim_start_matches('/')));
            }
        }
        Ok(())
    }

    pub fn kind(&self) -> ConfigKind {
        self.kind
    }

    /// The directory that holds the configuration and the default roster.
    pub fn dir(&self) -> &Utf8Path {
        &self.dir
    }

    /// Every setting, with Salt's defaults.
    pub fn opts(&self) -> &Map {
        &self.opts
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.opts.get(key)
    }

    /// A setting as a type. One that is missing reads as `None` does.
    pub fn setting<T: FromValue>(&self, key: &str) -> Result<T> {
        T::from_value(self.get(key).cloned().unwrap_or_default()).map_err(|error| self.blame(key, error))
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.places.remove(key);
        self.opts.set(key, value);
    }

    /// Where a setting was read; `None` for a default, or one from the command line.
    pub fn place(&self, key: &str) -> Option<&Place> {
        self.places.get(key)
    }

    /// Makes the roster's groups nodegroups, wherever the configuration has none of the same name.
    pub fn set_roster_groups(&self, groups: IndexMap<String, Vec<String>>) {
        let groups = groups.into_iter().map(|(name, ids)| (name, Arc::new(ids.into_iter().collect())));
        *locked(&self.roster_groups) = groups.collect();
    }

    pub(super) fn roster_group(&self, name: &str) -> Option<Arc<HashSet<String>>> {
        locked(&self.roster_groups).get(name).cloned()
    }

    /// Those of `nodegroups`, and then those of the roster.
    pub fn nodegroup_names(&self) -> Vec<String> {
        let configured = self.get("nodegroups").map(flattened).unwrap_or_default();
        let mut names: Vec<_> =
            configured.keys().filter(|name| !name.is_none()).map(Value::to_string).collect();
        let of_roster = locked(&self.roster_groups);
        names.extend(of_roster.keys().filter(|name| !configured.contains_key(name.as_str())).cloned());
        names
    }

    pub fn vault(&self) -> Result<&Vault> {
        self.vault.get_or_init(|| Vault::log_in(&self.setting("vault")?)).as_ref().map_err(Error::clone)
    }

    pub(super) fn repositories(&self) -> &Repositories {
        &self.repositories
    }

    /// Where brine keeps what it can fetch again: under `cachedir` if that is set, or else in the user's cache.
    pub fn cache_dir(&self) -> Result<Utf8PathBuf> {
        let configured =
            self.setting::<Option<Utf8PathBuf>>("cachedir")?.filter(|_| self.place("cachedir").is_some());
        let chosen =
            || std::env::var("XDG_CACHE_HOME").ok().map(Utf8PathBuf::from).filter(|dir| dir.is_absolute());
        let found = configured.or_else(chosen).or_else(|| Some(home()?.join(".cache")));
        Ok(found
            .ok_or_else(|| error!("there is no home directory for a cache").hint("set cachedir"))?
            .join("brine"))
    }

    /// Where `cp.push` puts each host's files: where Salt would, if `cachedir` is set.
    pub fn pushed_dir(&self) -> Result<Utf8PathBuf> {
        let own = self.cache_dir()?;
        Ok(if self.place("cachedir").is_some() { own.with_file_name("minions") } else { own.join("minions") })
    }

    /// Names a setting, and its file and line, as the cause of an error.
    pub fn blame(&self, key: &str, error: Error) -> Error {
        error.during(format_args!("setting '{key}'")).at(self.place(key).cloned())
    }
}

fn find_dir(kind: ConfigKind) -> Utf8PathBuf {
    let is_file = |name: &str| Utf8Path::new(name).is_file();
    let is_dir = |name: &str| Utf8Path::new(name).is_dir();
    let name = kind.file_name();
    if is_file(name) || is_dir(&format!("{name}.d")) || (kind == ConfigKind::Master && is_file("roster")) {
        return ".".into();
    }
    if let Some(chosen) = std::env::var("SALT_CONFIG_DIR").ok().filter(|dir| !dir.is_empty()) {
        return chosen.into();
    }
    // These hold Salt's own folders, whose configuration is in the usual place.
    let is_system = std::env::current_dir().is_ok_and(|here| here == *"/srv" || here == *"/etc");
    if (is_dir("salt") || is_dir("pillar")) && !is_system { ".".into() } else { SYSTEM_DIR.into() }
}

/// Salt lets some settings be a dictionary, or a list of names and one-entry dictionaries.
pub(crate) fn flattened(value: &Value) -> Map {
    let entries = |item: &Value| match item {
        Value::Map(entries) => entries.clone(),
        name => map! { name => () },
    };
    value.one_or_many().iter().flat_map(entries).collect()
}
