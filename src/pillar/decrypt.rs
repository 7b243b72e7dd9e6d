//! The setting `decrypt_pillar`: keys whose PGP blocks are decrypted once everything is merged.

use crate::error::{Result, error};
use crate::render::Renderer;
use crate::tree::flattened;
use crate::value::{Map, Value};

pub(super) fn configured_keys(renderer: &Renderer, pillar: &mut Map) -> Result<()> {
    const SETTING: &str = "decrypt_pillar";
    let config = &renderer.tree.config;
    let delimiter: String = config.setting("decrypt_pillar_delimiter")?;
    for (key, named) in flattened(&config.setting(SETTING)?) {
        let cipher =
            if named.is_truthy() { named.to_string() } else { config.setting("decrypt_pillar_default")? };
        if cipher != "gpg" {
            return Err(config.blame(SETTING, error!("brine cannot decrypt with '{cipher}'").hint("use gpg")));
        }
        if let Some(value) = at_path(pillar, &key.to_string(), &delimiter) {
            renderer
                .decrypt(value)
                .map_err(|error| config.blame(SETTING, error.during(format_args!("'{key}'"))))?;
        }
    }
    Ok(())
}

fn at_path<'m>(entries: &'m mut Map, path: &str, delimiter: &str) -> Option<&'m mut Value> {
    let mut steps = path.split(delimiter);
    let first = entries.get_mut(steps.next()?)?;
    steps
        .try_fold(first, |value, step| if let Value::Map(inner) = value { inner.get_mut(step) } else { None })
}
