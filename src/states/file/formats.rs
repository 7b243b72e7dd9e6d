//! The INI and TOML of `file.serialize`.

use std::fmt::Write as _;

use super::text::line_ending;
use crate::error::{Result, error};
use crate::states::ini::document::Ini;
use crate::value::json::{self, JsonOptions};
use crate::value::{Map, Value};

fn dictionary<'a>(data: &'a Value, format: &str) -> Result<&'a Map> {
    data.as_map()
        .ok_or_else(|| error!("{format} needs a dictionary here, not {}", data.kind()).hint("check the data"))
}

/// As Python's `configparser` writes it, with keys in lower case.
pub(super) fn ini(data: &Value) -> Result<String> {
    let mut sections: Vec<_> = dictionary(data, "configparser")?.iter().collect();
    sections.sort_by_key(|(name, _)| name.as_str() != Some("DEFAULT"));
    let mut text = String::new();
    for (section, settings) in sections {
        let _ = writeln!(text, "[{section}]");
        for (key, value) in dictionary(settings, "configparser")? {
            let _ = writeln!(
                text,
                "{} = {}",
                key.to_string().to_lowercase(),
                value.to_string().replace('\n', "\n\t")
            );
        }
        text.push('\n');
    }
    Ok(text + "\n")
}

/// Sets the options of `data` in an INI file, whose keys may be in any case.
pub(super) fn into_ini(text: &str, data: &Value) -> Result<String> {
    let mut ini = Ini::parse(&Vec::from_iter(text.lines().map(String::from)), "=")?;
    let mut wanted = Map::new();
    for (section, options) in dictionary(data, "configparser")? {
        let held = ini.section(&section.to_string()).unwrap_or_default();
        let spelled = |key: &Value| {
            let lower = key.to_string().to_lowercase();
            held.keys().map(Value::to_string).find(|own| own.to_lowercase() == lower).unwrap_or(lower)
        };
        let options = dictionary(options, "configparser")?.iter();
        wanted.set(
            section,
            Map::from_iter(
                options.map(|(key, value)| (spelled(key), value.to_string().replace('\n', "\n\t"))),
            ),
        );
    }
    if ini.update(&wanted)?.is_empty() {
        return Ok(text.to_owned());
    }
    Ok(ini.lines().iter().flat_map(|line| [line, line_ending(text)]).collect())
}

/// What is None is left out, since TOML has no such value.
pub(super) fn toml(data: &Value) -> Result<String> {
    let mut text = String::new();
    toml_table(dictionary(data, "TOML")?, "", &mut text)?;
    Ok(text.trim_start().to_owned())
}

fn toml_table(table: &Map, path: &str, text: &mut String) -> Result<()> {
    let is_nested =
        |value: &Value| value.is_truthy() && value.one_or_many().iter().all(|item| item.as_map().is_some());
    for (key, value) in table.iter().filter(|(_, value)| !value.is_none() && !is_nested(value)) {
        let _ = writeln!(text, "{} = {}", toml_key(key), toml_value(value)?);
    }
    for (key, value) in table.iter().filter(|(_, value)| is_nested(value)) {
        let name = format!("{path}{}", toml_key(key));
        for inner in value.one_or_many().iter().filter_map(Value::as_map) {
            let _ = if value.as_list().is_some() {
                writeln!(text, "\n[[{name}]]")
            } else {
                writeln!(text, "\n[{name}]")
            };
            toml_table(inner, &format!("{name}."), text)?;
        }
    }
    Ok(())
}

fn toml_key(key: &Value) -> String {
    let key = key.to_string();
    let is_bare =
        !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_bare { key } else { toml_text(key) }
}

/// JSON's escapes are TOML's, but for the delete character.
fn toml_text(text: String) -> String {
    let options = JsonOptions { indent: None, sort_keys: false, ensure_ascii: false, separators: None };
    json::dumps(&text.into(), &options).replace('\u{7f}', r"\u007f")
}

fn toml_value(value: &Value) -> Result<String> {
    Ok(match value {
        Value::Bool(flag) => flag.to_string(),
        Value::Int(_) | Value::Float(_) => value.to_string(),
        Value::Str(text) => toml_text(text.clone()),
        Value::List(items) => {
            format!("[{}]", items.iter().map(toml_value).collect::<Result<Vec<_>>>()?.join(", "))
        }
        Value::Map(entries) => {
            let entries = entries.iter().filter(|(_, value)| !value.is_none());
            let pairs = entries.map(|(key, value)| Ok(format!("{} = {}", toml_key(key), toml_value(value)?)));
            format!("{{{}}}", pairs.collect::<Result<Vec<_>>>()?.join(", "))
        }
        other => return Err(error!("TOML cannot hold {}", other.kind()).hint("take it out of the data")),
    })
}
