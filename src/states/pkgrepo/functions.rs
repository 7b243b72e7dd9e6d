//! `pkg.list_repos`, `pkg.mod_repo` and the rest, and the plans that they share with the `pkgrepo` states.

pub(crate) use super::definition::{Definition, Removal};
use camino::Utf8PathBuf;

use super::keys::{self, KeyId, KeyOrigin, KeyWork};
use super::{apk, apt, sections};
use crate::arguments::{Arguments, Call, NonEmpty, Source};
use crate::contract::{Platform, Reply, Run, functions};
use crate::error::{Result, error};
use crate::system::packages::repositories::Edits;
use crate::system::packages::{Family, Refresh};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// What it takes to have a repository as wanted.
#[derive(Default)]
pub(crate) struct RepositoryChange {
    pub edits: Edits,
    /// Those of `edits`.
    pub changes: Map,
    pub key: Option<KeyWork>,
    /// Whether the index is then fetched at once, rather than when a package needs it.
    pub refresh: bool,
    /// A repository of zypper's whose key is then trusted.
    pub trust: Option<String>,
}

impl RepositoryChange {
    pub fn foreseen(&self) -> Map {
        let mut changes = self.changes.clone();
        changes.extend(self.key.iter().filter(|key| key.is_due).flat_map(|key| self.key_change(key)));
        changes
    }

    /// The key of a new repository goes without saying, as in Salt.
    fn key_change(&self, key: &KeyWork) -> Map {
        if self.changes.contains_key("repo") {
            Map::new()
        } else {
            map! { "key" => &key.file }
        }
    }

    /// The key comes first: a source without its key would break every later refresh.
    pub fn apply(self, host: &Writer, run: &dyn Run, changes: &mut Map) -> Result<()> {
        if let Some(key) = &self.key
            && key.apply(host, run)?
        {
            changes.extend(self.key_change(key));
        }
        self.edits.apply(host)?;
        changes.extend(self.changes);
        if let Some(alias) = &self.trust {
            host.trust_zypper_repository(alias)?;
        }
        host.refresh_packages(Refresh::when(self.refresh))
    }
}

fn list(host: &Reader) -> Result<Map> {
    match host.package_family()? {
        Family::Apt => apt::list(host),
        Family::Apk => apk::list(host),
        family => sections::list(host, family),
    }
}

fn get(host: &Reader, run: &dyn Run, repo: &str) -> Result<Value> {
    match host.package_family()? {
        Family::Apt => Ok(apt::get(host, run, repo)?.into()),
        _ => Ok(list(host)?.take(repo).unwrap_or_else(|| Map::new().into())),
    }
}

functions! {
    /// Every repository: with apt a list of sources for each address, otherwise the settings for each name.
    "pkg.list_repos" ListRepos {} lacks(basedir, root) => list_repos(host).on(Platform::Both);

    /// The settings of one repository, or an empty dictionary.
    "pkg.get_repo" GetRepo {
        /// As the `name` of `pkgrepo.managed`.
        repo: String,
    } lacks(basedir, root, ppa_auth) => get_repo(given, host, run).on(Platform::Both);

    /// Adds or changes a repository, and returns its settings.
    "pkg.mod_repo" ModRepo {
        /// As the `name` of `pkgrepo.managed`.
        repo: String,
        /// The other arguments of `pkgrepo.managed`, with `name` for `humanname`.
        .. settings,
    } => mod_repo(given, host, run).on(Platform::Both);

    /// Removes a repository, and its file if nothing else is in that.
    "pkg.del_repo" DelRepo {
        /// As the `name` of `pkgrepo.absent`.
        repo: String,
        /// The other arguments of `pkgrepo.absent`.
        .. settings,
    } => del_repo(given, host, run).on(Platform::Both);

    /// The `keyid`, `fingerprint` and `uid` of each key that apt trusts, by the last 16 digits of its fingerprint.
    "pkg.get_repo_keys" GetRepoKeys {
        /// If false, look in `keydir` instead.
        aptkey: bool = true,
        /// A folder of keys for `signed-by`.
        keydir: Utf8PathBuf = keys::FOLDER,
    } => get_repo_keys(given, host).on(Platform::Both);

    /// Gives apt a key.
    "pkg.add_repo_key" AddRepoKey {
        /// Where the key is, as the `source` of a file.
        path: Source<NonEmpty<String>>,
        /// The key itself.
        text: NonEmpty<String>,
        /// The server that has `keyid`.
        keyserver: NonEmpty<String>,
        /// The key's id or fingerprint.
        keyid: NonEmpty<Vec<KeyId>>,
        /// The environment of a `salt://` path.
        _saltenv: Option<String>,
        /// If false, the key goes into `keydir` and serves only the sources that name it.
        aptkey: bool = true,
        /// A folder of keys for `signed-by`.
        keydir: Utf8PathBuf = keys::FOLDER,
        /// The name of its file there; by default that of `path`.
        keyfile: NonEmpty<String>,
    } => add_repo_key(given, host, run).on(Platform::Both);

    /// Takes a key from apt, and returns its id.
    "pkg.del_repo_key" DelRepoKey {
        /// No effect.
        _name: Option<String>,
        /// No effect: the key is looked for everywhere.
        _aptkey: bool = true,
        /// The key's id or fingerprint.
        keyid: KeyId,
    } lacks(keydir, keyid_ppa) => del_repo_key(given, host).on(Platform::Both);
}

fn list_repos(host: &Reader) -> Result<impl Reply> {
    list(host)
}

fn get_repo(given: GetRepo, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    get(host, run, &given.repo)
}

fn mod_repo(ModRepo { repo, mut settings }: ModRepo, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    if let Some(name) = settings.take("name") {
        settings.set("humanname", name);
    }
    let definition = Definition::bind(Call { positional: vec![(&repo).into()], named: settings })?;
    let plan = definition.plan(host, run, None)?;
    if !plan.foreseen().is_empty() {
        plan.apply(host, run, &mut Map::new())?;
    }
    Ok(map! { &repo => get(host, run, &repo)? })
}

fn del_repo(DelRepo { repo, settings }: DelRepo, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let plan = Removal::bind(Call { positional: vec![(&repo).into()], named: settings })?.plan(host, run)?;
    if plan.foreseen().is_empty() {
        return Ok(format!("There is no repository {repo}"));
    }
    plan.apply(host, run, &mut Map::new()).map(|()| format!("The repository {repo} was removed"))
}

fn get_repo_keys(given: GetRepoKeys, host: &Reader) -> Result<impl Reply> {
    keys::list(host, (!given.aptkey).then_some(&*given.keydir))
}

fn add_repo_key(given: AddRepoKey, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    keys::require_apt(host)?;
    let origin = KeyOrigin::of(&given.path, &given.text, &given.keyid, &given.keyserver)?
        .ok_or_else(|| error!("no key is named").hint("give `path`, `text`, or `keyid` with `keyserver`"))?;
    let name = given.keyfile.0.as_deref().or(given.path.0.as_deref().map(keys::file_name));
    let file = match name {
        _ if given.aptkey => None,
        Some(name) => Some(given.keydir.join(name)),
        None => return Err(error!("the key's file has no name").hint("give `keyfile`")),
    };
    KeyWork::for_apt(host, run, origin, file)?.apply(host, run).map(|_| true)
}

fn del_repo_key(given: DelRepoKey, host: &Writer) -> Result<impl Reply> {
    keys::require_apt(host)?;
    let mut edits = Edits::default();
    keys::remove(host, &given.keyid, &mut edits)?;
    edits.apply(host).map(|()| given.keyid.0)
}
