//! What stands in for hosts that are not connected to.

mod answers;

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};

pub(crate) use answers::Answers;
pub(in crate::rollout) use answers::{Answer, first_argument};
use camino::Utf8Path;

use crate::error::{Error, Kind, Place, Result, error};
use crate::inventory::Entry;
use crate::protocol::HostGrains;
use crate::value::{Map, Value, map};
use crate::{grains, tree, yaml};

const USUAL: &str = "debian-12";
const WINDOWS: &str = "windows-2022";

pub(crate) struct Offline {
    by_host: HashMap<String, HostGrains>,
    /// For the hosts that `by_host` lacks.
    others: HostGrains,
    /// For those of them that the roster calls Windows, unless the operator has said what they are.
    windows: Option<HostGrains>,
    /// Only `brine check` has them.
    answers: Option<Answers>,
    /// By place and cause, the first finding. States that a loop writes, and other hosts, then share it.
    pub(in crate::rollout) findings: Mutex<HashMap<(Option<Place>, Error), Error>>,
}

/// What stands in for one host.
pub(in crate::rollout) struct Assumed<'a> {
    pub shared: &'a HostGrains,
    /// Its names, as far as `shared` lacks them.
    pub own: Map,
    /// With what the tree's `_grains` can tell without the host.
    pub with_python: OnceLock<Map>,
    /// Whether `shared` is what this very host has reported.
    pub is_real: bool,
    /// Whether its kind of system has been given, and is no mere default.
    pub has_known_system: bool,
    pub answers: Option<&'a Answers>,
    /// By file, a call whose answer was made up for it.
    pub guessed: Mutex<HashMap<String, String>>,
}

fn system(name: &str) -> Result<Map> {
    let all =
        yaml::load(include_str!("systems.yaml"), "systems.yaml")?.value.as_map().cloned().unwrap_or_default();
    let own = all.get(&*name.trim().to_lowercase()).ok_or_else(|| {
        let names = Vec::from_iter(all.keys().map(Value::to_string)).join(", ");
        error!("brine has no grains for '{name}'").hint(format!("name one of {names}, or give --grains FILE"))
    })?;
    let layers = all.get(USUAL).into_iter().chain([own]).flat_map(Value::as_map).flatten();
    let mut found: Map = layers.collect();
    found.retain(|_, value| !value.is_none());
    found.extend(grains::versions());
    Ok(found)
}

fn reported(core: Map) -> HostGrains {
    HostGrains { core, ..HostGrains::default() }
}

impl Offline {
    /// `file` holds one host's grains for all, or the output of `grains.items` for any number of hosts.
    pub fn load(name: Option<&str>, file: Option<&Utf8Path>, answers: Option<Answers>) -> Result<Self> {
        let (mut others, mut by_host) = (system(name.unwrap_or(USUAL))?, Map::new());
        let text = file.map(tree::read_text).transpose()?.unwrap_or_default();
        // Without --static, each host is a document of its own.
        for document in serde_json::Deserializer::from_str(&text).into_iter::<Map>() {
            let document = document.map_err(|cause| {
                error!("the grains are not JSON: {cause}")
                    .at(Place::new(file.map_or("", Utf8Path::as_str), cause.line() as u32))
                    .hint("write them with: brine '*' grains.items --out json")
            })?;
            match document.get("local").and_then(Value::as_map) {
                Some(of_call) => others = of_call.clone(),
                None if is_by_host(&document) => by_host.extend(document),
                None => others.extend(document),
            }
        }

        let by_host = by_host.into_iter().filter_map(|(id, grains)| match grains {
            Value::Map(grains) => Some((id.to_string(), reported(grains))),
            _ => None,
        });
        let is_said = name.is_some() || others.get("kernel") != Some(&"Linux".into());
        let windows = (!is_said).then(|| system(WINDOWS).map(reported)).transpose()?;
        Ok(Self {
            by_host: by_host.collect(),
            others: reported(others),
            windows,
            answers,
            findings: Mutex::default(),
        })
    }

    pub(in crate::rollout) fn grains(&self, entry: &Entry) -> Assumed<'_> {
        let id = entry.id.as_str();
        let (host, domain) = id.split_once('.').unwrap_or((id, ""));
        let mut own = map! { "fqdn" => id, "host" => host, "nodename" => host, "localhost" => host, "domain" => domain };
        let is_windows =
            entry.settings.text("platform").is_some_and(|it| it.trim().eq_ignore_ascii_case("windows"));
        let real = self.by_host.get(id);
        let shared = real.or(self.windows.as_ref().filter(|_| is_windows)).unwrap_or(&self.others);
        own.retain(|name, _| !shared.core.contains_key(name));
        Assumed {
            shared,
            own,
            with_python: OnceLock::new(),
            is_real: real.is_some(),
            has_known_system: real.is_some() || is_windows || self.windows.is_none(),
            answers: self.answers.as_ref(),
            guessed: Mutex::default(),
        }
    }

    pub(in crate::rollout) fn refusal() -> Error {
        error!("it needs a connection to the host").of_kind(Kind::NeedsHost)
    }
}

/// Whether the keys are hosts, and not grains. A host that failed has no dictionary.
fn is_by_host(document: &Map) -> bool {
    document.values().any(|value| value.get("os").is_some() || value.get("id").is_some())
        || document.values().all(|value| value.as_map().is_some())
}
