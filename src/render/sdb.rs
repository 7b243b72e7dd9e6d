//! `sdb://profile/key`: values that the controller fetches from outside the tree.

use super::Renderer;
use crate::error::{Result, error};
use crate::value::Value;

const SCHEME: &str = "sdb://";

pub(super) fn is_uri(text: &str) -> bool {
    text.starts_with(SCHEME)
}

/// Salt gives back an address that it cannot follow, which then ends up as somebody's password. This fails.
pub(super) fn get(renderer: &Renderer, uri: &str) -> Result<Value> {
    let parts =
        uri.strip_prefix(SCHEME).and_then(|rest| rest.split_once('/')).filter(|(_, key)| !key.is_empty());
    let (name, key) = parts.ok_or_else(|| error!("{uri} names no key").hint("write sdb://profile/key"))?;
    let profile = renderer.library.config.get(name).or_else(|| renderer.pillar.get(name));
    match profile.and_then(|profile| profile.get("driver")?.as_str()) {
        Some("env") => Ok(std::env::var(key).ok().into()),
        Some(other) => Err(error!("brine has no sdb driver '{other}'").hint("use env or vault")),
        None => Err(error!("there is no sdb profile '{name}'").hint(format!(
            "add `{name}: {{driver: env}}` or `{name}: {{driver: vault}}` to the configuration"
        ))),
    }
}
