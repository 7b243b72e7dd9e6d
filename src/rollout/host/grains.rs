//! A host's grains, in their layers.

use super::Host;
use crate::arguments::FromValue;
use crate::error::Result;
use crate::grains::{self, Layers};
use crate::inventory::Entry;
use crate::profile::{self, Phase};
use crate::protocol::HostGrains;
use crate::tree::{Config, ConfigKind};
use crate::value::{Map, Value};

/// Those that the roster and the configuration give.
pub(super) fn given(entry: &Entry, config: &Config) -> Result<Map> {
    let of_config = match config.kind() {
        ConfigKind::Master => {
            vec![config.get("ssh_minion_opts").and_then(|opts| opts.get("grains")), config.get("ssh_grains")]
        }
        ConfigKind::Minion => vec![config.get("grains")],
    };
    let of_roster = [entry.settings.traverse("minion_opts:grains", ":"), entry.settings.get("grains")];
    let mut given_grains = grains::of_id(&entry.id);
    for layer in of_config.into_iter().chain(of_roster).flatten() {
        let layer = Map::from_value(layer.clone())
            .map_err(|error| error.during(format!("the grains of {}", entry.id)));
        given_grains.extend(layer.map_err(|error| error.at(entry.place.clone()))?);
    }
    given_grains.set("id", &entry.id);
    Ok(given_grains)
}

impl Host<'_> {
    /// What the host said of itself when its helper started.
    pub fn reported(&self) -> Result<&HostGrains> {
        self.assumed.as_ref().map_or_else(|| Ok(&self.link()?.grains), |assumed| Ok(assumed.shared))
    }

    pub fn python_grains(&self) -> Result<&Map> {
        if let Some(assumed) = &self.assumed {
            let with_python = || {
                let found = (self.answers().is_some() && !assumed.is_real)
                    .then(|| super::python_grains::gather(self));
                assumed
                    .own
                    .clone()
                    .into_iter()
                    .chain(found.and_then(Result::ok).unwrap_or_default())
                    .collect()
            };
            return Ok(assumed.with_python.get_or_init(with_python));
        }
        let gather = || {
            let _timed = profile::phase(Phase::Grains, &self.id);
            super::python_grains::gather(self)
        };
        self.link()?.python_grains.get_or_init(gather).as_ref().map_err(Clone::clone)
    }

    /// Its grains as it was found, without those of the tree's `_grains`.
    pub fn bare_layers(&self) -> Result<Layers<'_>> {
        let HostGrains { core, stored, .. } = self.reported()?;
        Ok(Layers {
            core,
            python: self.assumed.as_ref().map(|assumed| &assumed.own),
            stored,
            given: &self.given_grains,
        })
    }

    fn layers<'a>(&'a self, stored: Option<&'a Map>) -> Result<Layers<'a>> {
        let bare = self.bare_layers()?;
        Ok(Layers { python: Some(self.python_grains()?), stored: stored.unwrap_or(bare.stored), ..bare })
    }

    /// One grain, if the host's grains file were `stored`; `None` stands for the file as it was found.
    pub fn grain(&self, stored: Option<&Map>, name: &str) -> Result<Option<Value>> {
        // These need no connection.
        if let Some(value) = self.given_grains.get(name) {
            return Ok(Some(value.clone()));
        }
        match self.layers(stored)?.get(name) {
            Some(value) => Ok(Some(value.clone())),
            None if self.assumed.is_some() => Ok(None),
            None if name == "fqdns" && !wants_fqdns(&self.run.tree.config) => {
                Ok(Some(Value::List(Vec::new())))
            }
            None => {
                let _timed = profile::phase(Phase::Grains, &self.id);
                self.costly_grain(name)
            }
        }
    }

    /// Every grain but the costly ones.
    pub fn cheap_grains(&self, stored: Option<&Map>) -> Result<Map> {
        Ok(self.layers(stored)?.merged())
    }

    pub fn all_grains(&self, stored: Option<&Map>) -> Result<Map> {
        let mut all = self.cheap_grains(stored)?;
        for &name in grains::COSTLY {
            all.extend(self.grain(stored, name)?.map(|value| (name.into(), value)));
        }
        Ok(all)
    }
}

fn wants_fqdns(config: &Config) -> bool {
    const SETTING: &str = "enable_fqdns_grains";
    let for_hosts = config.get("ssh_minion_opts").and_then(|opts| opts.get(SETTING));
    for_hosts.or(config.get(SETTING)).is_none_or(Value::is_truthy)
}
