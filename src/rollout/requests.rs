//! Requested runs: the arguments of a dry run, kept on the controller until someone applies or clears them.
//!
//! A host has no say in them. Each is a file `TREE/NAME/HOST.json`, with digests for names.

use std::collections::HashSet;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::error::{OrFail, Place, Result, error};
use crate::report::{self, Body, HostReport, Mask, Masked};
use crate::secrets;
use crate::system::owed::digest;
use crate::tree::Config;
use crate::value::{Map, Value, map};

const FORMAT: &str = "brine-request";
const VERSION: u32 = 1;

/// The arguments of `state.apply`, as they were requested.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Requested {
    pub mods: Value,
    pub kwargs: Map,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: String,
    version: u32,
    name: String,
    host: String,
    #[serde(flatten)]
    requested: Requested,
    test_run: Value,
}

impl Mask for Stored {
    /// A masked argument would ask for other states, and none of them carries data.
    fn mask(&mut self) {
        self.test_run.mask();
    }
}

/// What a job of states has to do with a request.
pub(super) enum Role {
    Makes(Requested),
    /// On these hosts alone.
    Runs(HashSet<String>),
}

/// The requests that were made with one configuration.
pub(super) struct Requests {
    folder: Utf8PathBuf,
}

fn entries(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let listed = match folder.read_dir_utf8() {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        listed => listed.and_then(|all| all.map(|entry| Ok(entry?.into_path())).collect()),
    };
    listed.or_fail(|| format!("cannot read {folder}"))
}

fn read(path: &Utf8Path) -> Result<Stored> {
    let bytes = fs::read(path).or_fail(|| format!("cannot read {path}"))?;
    let stored = serde_json::from_slice::<Stored>(&bytes).ok();
    stored.filter(|it| (&*it.format, it.version) == (FORMAT, VERSION)).ok_or_else(|| {
        error!("this is no request that this brine reads")
            .at(Place::new(path.as_str(), 0))
            .hint("use the brine that wrote it, or state.clear_request")
    })
}

impl Requests {
    pub fn open(config: &Config) -> Result<Self> {
        let tree = config.dir().canonicalize_utf8().unwrap_or_else(|_| config.dir().into());
        Ok(Self { folder: config.cache_dir()?.join("requests").join(digest(&[tree.as_str()])) })
    }

    fn file(&self, name: &str, host: &str) -> Utf8PathBuf {
        self.folder.join(digest(&[name])).join(digest(&[host]) + ".json")
    }

    fn files_of(&self, host: &str) -> Result<Vec<Utf8PathBuf>> {
        let files = entries(&self.folder)?.into_iter().map(|folder| folder.join(digest(&[host]) + ".json"));
        Ok(files.filter(|file| file.exists()).collect())
    }

    /// What was requested under this name, and for which hosts. One job has the same arguments for all.
    pub fn pending(&self, name: &str) -> Result<(Requested, HashSet<String>)> {
        let files = entries(&self.folder.join(digest(&[name])))?;
        let files = files.iter().filter(|file| file.extension() == Some("json"));
        let all = files.map(|file| read(file)).collect::<Result<Vec<_>>>()?;
        if let Some([one, other]) = all.array_windows().find(|[one, other]| one.requested != other.requested)
        {
            return Err(error!("the request '{name}' differs between {} and {}", one.host, other.host)
                .hint("clear one, and request it again with a `name=` of its own"));
        }
        let requested = all.first().map(|it| it.requested.clone()).unwrap_or_default();
        Ok((requested, all.into_iter().map(|it| it.host).collect()))
    }

    /// All of a host's requests by name, or the one with this name.
    pub fn show(&self, host: &str, name: Option<&str>) -> Result<Value> {
        let mut all = Map::new();
        for file in self.files_of(host)? {
            let Stored { name, requested: Requested { mods, kwargs }, test_run, .. } = read(&file)?;
            all.set(name, map! { "test_run" => test_run, "mods" => mods, "kwargs" => kwargs });
        }
        let Some(name) = name else { return Ok(all.into()) };
        match all.take(name) {
            Some(one) => Ok(one),
            None if all.is_empty() => Ok(all.into()),
            None => Err(error!("there is no request '{name}'").hint("leave the name out to see all")),
        }
    }

    /// As in Salt, false if the host has requests but not this one.
    pub fn clear(&self, host: &str, name: Option<&str>) -> Result<bool> {
        let (all, named) = (self.files_of(host)?, name.map(|name| self.file(name, host)));
        let mut is_done = all.is_empty();
        for file in all.iter().filter(|file| named.as_ref().is_none_or(|named| named == *file)) {
            fs::remove_file(file).or_fail(|| format!("cannot remove {file}"))?;
            is_done = true;
        }
        Ok(is_done)
    }

    pub fn store(&self, name: &str, requested: &Requested, dry_run: &HostReport) -> Result<()> {
        let mut copy = HostReport::new(&dry_run.id, Body::States(dry_run.states().to_vec()));
        copy.mask();
        let stored = Stored {
            format: FORMAT.into(),
            version: VERSION,
            name: name.into(),
            host: dry_run.id.clone(),
            requested: requested.clone(),
            test_run: if secrets::is_shown() { Value::None } else { copy.data() },
        };
        let text = Masked::render(stored, |it| serde_json::to_string_pretty(it).unwrap_or_default() + "\n");
        report::replace_file(&self.file(name, &dry_run.id), &text, 0o600)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens() {
        let stored = read(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/request-1.json").into()).unwrap();
        assert_eq!((&*stored.name, &*stored.host), ("default", "web1"));
        assert_eq!(stored.requested.mods, "motd".into());
        assert_eq!(stored.requested.kwargs, map! { "saltenv" => "base" });
        assert_eq!(stored.test_run.as_map().unwrap().len(), 1);
    }
}
