//! Grains that stand in for hosts that are not connected to.

use std::collections::HashMap;

use camino::Utf8Path;

use crate::error::{Error, Kind, Place, Result, error};
use crate::protocol::HostGrains;
use crate::value::{Map, Value, map};
use crate::{grains, tree, yaml};

const PROFILE: &str = include_str!("debian12.yaml");

pub(crate) struct Offline {
    by_host: HashMap<String, HostGrains>,
    /// For the hosts that `by_host` lacks.
    others: HostGrains,
}

/// What stands in for one host's grains.
pub(in crate::rollout) struct Assumed<'a> {
    pub shared: &'a HostGrains,
    /// Its names, as far as `shared` lacks them.
    pub own: Map,
}

impl Offline {
    pub const PROFILE_NAME: &str = "Debian 12 on x86-64, with systemd";

    /// `file` holds one host's grains for all, or the output of `grains.items` for any number of hosts.
    pub fn load(file: Option<&Utf8Path>) -> Result<Self> {
        let mut others =
            yaml::load(PROFILE, "the default profile")?.value.as_map().cloned().unwrap_or_default();
        others.extend(grains::versions());
        let mut by_host = Map::new();
        let Some(file) = file else { return Ok(Self::of(by_host, others)) };
        // Without --static, each host is a document of its own.
        for document in serde_json::Deserializer::from_str(&tree::read_text(file)?).into_iter::<Map>() {
            let document = document.map_err(|cause| {
                error!("the grains are not JSON: {cause}")
                    .at(Place::new(file.as_str(), cause.line() as u32))
                    .hint("write them with: brine '*' grains.items --out json")
            })?;
            match document.get("local").and_then(Value::as_map) {
                Some(of_call) => others = of_call.clone(),
                None if is_by_host(&document) => by_host.extend(document),
                None => others.extend(document),
            }
        }
        Ok(Self::of(by_host, others))
    }

    fn of(by_host: Map, others: Map) -> Self {
        let reported = |core| HostGrains { core, ..HostGrains::default() };
        let by_host = by_host.into_iter().filter_map(|(id, grains)| match grains {
            Value::Map(grains) => Some((id.to_string(), reported(grains))),
            _ => None,
        });
        Self { by_host: by_host.collect(), others: reported(others) }
    }

    pub(in crate::rollout) fn grains(&self, id: &str) -> Assumed<'_> {
        let (host, domain) = id.split_once('.').unwrap_or((id, ""));
        let mut own = map! { "fqdn" => id, "host" => host, "nodename" => host, "localhost" => host, "domain" => domain };
        let shared = self.by_host.get(id).unwrap_or(&self.others);
        own.retain(|name, _| !shared.core.contains_key(name));
        Assumed { shared, own }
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
