//! Which cloud is meant, and its settings: from `clouds.yaml` and `secure.yaml`, or from `OS_*` variables.

use camino::{Utf8Path, Utf8PathBuf};

use crate::arguments::FromValue;
use crate::error::{Place, Result, error};
use crate::tree::web::Trust;
use crate::tree::{Config, expand_home, read_text, sdb};
use crate::value::merge::{Strategy, merge};
use crate::value::{Map, Value};

/// What the environment may add to a cloud from a file, which people keep free of secrets.
const FILLED_IN: [&str; 3] = ["password", "application_credential_secret", "token"];

pub(super) struct Cloud {
    pub name: String,
    /// With the keys of `auth` among the others.
    settings: Map,
}

impl Cloud {
    pub fn find(config: &Config, file: Option<&Utf8Path>) -> Result<Self> {
        let variables: Map = std::env::vars_os()
            .filter_map(|(name, value)| {
                let value = value.into_string().ok().filter(|value| !value.is_empty())?;
                Some((name.to_str()?.strip_prefix("OS_")?.to_lowercase(), value))
            })
            .collect();
        let named = config.setting::<Option<String>>("openstack_cloud")?;
        let named = named.or_else(|| variables.text("cloud").map(String::from));
        if named.is_none() && file.is_none() && variables.contains_key("auth_url") {
            return Ok(Self { name: "envvars".into(), settings: variables });
        }

        let file = file
            .map(Utf8Path::to_owned)
            .or_else(|| search("clouds", variables.text("client_config_file"), None));
        let file = file.ok_or_else(|| {
            error!("there is no clouds.yaml, and OS_AUTH_URL is not set")
                .hint("source the project's openrc file, or name clouds.yaml with --roster-file")
        })?;
        let mut clouds = clouds_in(&file)?;
        if let Some(secure) = search("secure", variables.text("client_secure_file"), file.parent()) {
            merge(&mut clouds, clouds_in(&secure)?, Strategy::Recurse, false);
        }
        let names: Vec<_> = clouds.keys().map(Value::to_string).collect();
        let choice = format!("set OS_CLOUD to one of: {}", names.join(", "));
        let name = named.or_else(|| names.first().filter(|_| names.len() == 1).cloned());
        let name = name.ok_or_else(|| error!("{file} has {} clouds", names.len()).hint(&choice))?;
        let Some(Value::Map(mut settings)) = clouds.take(&name) else {
            return Err(error!("{file} has no cloud '{name}'").suggest(&name, &names).hint(choice));
        };
        if let Some(Value::Map(auth)) = settings.take("auth") {
            settings.extend(auth);
        }
        let mut settings: Map =
            settings.into_iter().map(|(key, value)| (key.to_string().replace('-', "_"), value)).collect();
        settings.values_mut().try_for_each(|value| sdb::resolve(config, value))?;
        for (key, value) in variables {
            let key = key.to_string();
            if key == "region_name" || (FILLED_IN.contains(&key.as_str()) && settings.given(&key).is_none()) {
                settings.set(key, value);
            }
        }
        Ok(Self { name, settings })
    }

    /// The first of these settings that is given.
    pub fn text(&self, keys: &[&str]) -> Option<String> {
        keys.iter()
            .filter_map(|key| self.settings.given(key))
            .map(Value::to_string)
            .find(|text| !text.is_empty())
    }

    /// Empty for all that the catalog has.
    pub fn regions(&self) -> Vec<String> {
        if let Some(region) = self.text(&["region_name"]) {
            return vec![region];
        }
        let listed = self.settings.given("regions").into_iter().flat_map(Value::one_or_many);
        listed.map(|region| region.get("name").unwrap_or(region).to_string()).collect()
    }

    pub fn trust(&self) -> Result<Trust> {
        if self.text(&["cert"]).is_some() {
            return Err(
                error!("brine cannot offer a client certificate").hint("use an application credential")
            );
        }
        let flag = |key| {
            Option::<bool>::from_value(self.settings.get(key).into()).map_err(|error| error.during(key))
        };
        Ok(match self.text(&["cacert"]) {
            _ if flag("verify")? == Some(false) || flag("insecure")? == Some(true) => Trust::Anyone,
            Some(path) => Trust::Authorities(expand_home(path.as_ref())),
            None => Trust::Public,
        })
    }
}

/// The first file of this name in the places where OpenStack's own tools look, or `beside` the other.
fn search(stem: &str, chosen: Option<&str>, beside: Option<&Utf8Path>) -> Option<Utf8PathBuf> {
    let own = std::env::var("XDG_CONFIG_HOME").ok().filter(|folder| !folder.is_empty());
    let own = own.map_or_else(|| expand_home("~/.config".into()), Utf8PathBuf::from).join("openstack");
    let folders = beside.into_iter().chain([".".into(), own.as_path(), "/etc/openstack".into()]);
    let mut files =
        folders.flat_map(|folder| ["yaml", "yml", "json"].map(|end| folder.join(format!("{stem}.{end}"))));
    chosen.map(Utf8PathBuf::from).or_else(|| files.find(|file| file.is_file()))
}

fn clouds_in(file: &Utf8Path) -> Result<Map> {
    let parse = |text: &str| {
        let mut document: serde_yaml::Value = serde_yaml::from_str(text)?;
        document.apply_merge()?;
        serde_yaml::from_value::<Value>(document)
    };
    let document = parse(&read_text(file)?).map_err(|cause| {
        let line = cause.location().map_or(0, |location| location.line() as u32);
        error!("bad YAML: {cause}")
            .at(Place::new(file.as_str(), line))
            .hint("check the quotes and indentation")
    })?;
    document.get("clouds").and_then(Value::as_map).cloned().ok_or_else(|| {
        error!("the file has no `clouds`")
            .at(Place::new(file.as_str(), 0))
            .hint("list each cloud below that key")
    })
}
