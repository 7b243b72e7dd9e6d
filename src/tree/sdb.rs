//! `sdb://profile/key`: values that the controller fetches from the environment or from Vault.

use super::Config;
use crate::error::{Result, error};
use crate::secrets::{self, stand_in};
use crate::value::{Map, Value};

const SCHEME: &str = "sdb://";

pub(crate) fn is_uri(text: &str) -> bool {
    text.starts_with(SCHEME)
}

/// The profile is a setting, or else a key of `pillar`. A key that is missing gives `None`.
///
/// Salt gives back an address that it cannot follow, which then ends up as somebody's password. This fails.
pub(crate) fn get(config: &Config, pillar: &Map, uri: &str) -> Result<Value> {
    let parts =
        uri.strip_prefix(SCHEME).and_then(|rest| rest.split_once('/')).filter(|(_, key)| !key.is_empty());
    let (name, key) = parts.ok_or_else(|| error!("{uri} names no key").hint("write sdb://profile/key"))?;
    let profile = config.get(name).or_else(|| pillar.get(name));
    match profile.and_then(|profile| profile.get("driver")?.as_str()) {
        Some("env" | "vault") if stand_in::is_on() => Ok(stand_in::placeholder()),
        Some("env") => Ok(std::env::var(key).ok().into()).inspect(secrets::learn_decrypted),
        Some("vault") => from_vault(config, key).map_err(|error| error.during(uri)),
        Some(other) => Err(error!("brine has no sdb driver '{other}'").hint("use env or vault")),
        None => Err(error!("there is no sdb profile '{name}'").hint(format!(
            "add `{name}: {{driver: env}}` or `{name}: {{driver: vault}}` to the configuration"
        ))),
    }
}

/// `path/field` or `path?field`; failing that, the whole secret at the path.
fn from_vault(config: &Config, key: &str) -> Result<Value> {
    let vault = config.vault()?;
    let parts = key.split_once('?').or_else(|| key.rsplit_once('/'));
    match parts.filter(|(path, _)| path.contains('/')) {
        Some((path, field)) if let Some(secret) = vault.read(path)? => Ok(secret.get(field).into()),
        _ => Ok(vault.read(key)?.into()),
    }
}

/// Replaces each `sdb://` string, at any depth.
pub(crate) fn resolve(config: &Config, value: &mut Value) -> Result<()> {
    match value {
        Value::Str(text) if is_uri(text) => *value = get(config, &Map::new(), text)?,
        Value::List(items) => items.iter_mut().try_for_each(|item| resolve(config, item))?,
        Value::Map(entries) => entries.values_mut().try_for_each(|entry| resolve(config, entry))?,
        _ => {}
    }
    Ok(())
}
