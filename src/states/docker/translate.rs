//! Salt's spellings of a container's settings, in the forms of the Engine's API.

use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::value::{Map, Value, map};

fn malformed<T>(what: &str, example: &str) -> Result<T> {
    Err(error!("'{what}' is not in the right form").hint(format!("write it as in `{example}`")))
}

pub(super) fn text(value: &Value) -> Result<Value> {
    String::from_value(value.clone()).map(Value::from)
}

pub(super) fn flag(value: &Value) -> Result<Value> {
    bool::from_value(value.clone()).map(Value::from)
}

pub(super) fn number(value: &Value) -> Result<Value> {
    i64::from_value(value.clone()).map(Value::from)
}

/// A list, or one text with commas.
fn items(value: &Value) -> Result<Vec<String>> {
    match value {
        Value::Str(text) => {
            Ok(text.split(',').map(|item| item.trim().to_owned()).filter(|it| !it.is_empty()).collect())
        }
        other => Vec::from_value(other.clone()),
    }
}

pub(super) fn list(value: &Value) -> Result<Value> {
    items(value).map(Value::from)
}

/// A list, or a line that is split as a shell would.
pub(super) fn words(value: &Value) -> Result<Value> {
    let Value::Str(line) = value else { return list(value) };
    shlex::split(line).map(Value::from).ok_or_else(|| error!("a quote is not closed").hint("close it"))
}

/// Bytes, with `k`, `m` or `g` if wanted.
pub(super) fn size(value: &Value) -> Result<Value> {
    let text = value.to_string().to_lowercase();
    let digits = text.trim_end_matches(['b', 'k', 'm', 'g']);
    let unit = text[digits.len()..].trim_end_matches('b');
    let power = ["", "k", "m", "g"].iter().position(|known| *known == unit);
    let bytes =
        digits.parse::<i64>().ok().zip(power).and_then(|(count, power)| count.checked_mul(1 << (10 * power)));
    bytes.map_or_else(|| malformed(&text, "512m"), |bytes| Ok(bytes.into()))
}

/// A dictionary, or a list of dictionaries and of texts with `separator`.
fn pairs(value: &Value, separator: char) -> Result<Vec<(String, String)>> {
    let entries = if value.as_str().is_some() { items(value)?.into() } else { value.clone() };
    let mut pairs = Vec::new();
    for entry in entries.one_or_many() {
        if let Some(entries) = entry.as_map() {
            pairs.extend(entries.iter().map(|(key, value)| (key.to_string(), value.to_string())));
        } else {
            let text = String::from_value(entry.clone())?;
            let (key, value) = text.split_once(separator).unwrap_or((&text, ""));
            pairs.push((key.to_owned(), value.to_owned()));
        }
    }
    Ok(pairs)
}

pub(crate) fn dictionary(value: &Value) -> Result<Value> {
    Ok(pairs(value, '=')?.into_iter().collect::<Map>().into())
}

pub(super) fn mounts(value: &Value) -> Result<Value> {
    let listed = if value.as_str().is_some() { vec![value.clone()].into() } else { value.clone() };
    Ok(pairs(&listed, ':')?.into_iter().collect::<Map>().into())
}

pub(super) fn environment(value: &Value) -> Result<Value> {
    Ok(pairs(value, '=')?.iter().map(|(name, value)| format!("{name}={value}")).collect())
}

pub(super) fn hosts(value: &Value) -> Result<Value> {
    Ok(pairs(value, ':')?.iter().map(|(name, address)| format!("{name}:{address}")).collect())
}

pub(super) fn links(value: &Value) -> Result<Value> {
    let link =
        |(name, alias): &(String, String)| format!("{name}:{}", if alias.is_empty() { name } else { alias });
    Ok(pairs(value, ':')?.iter().map(link).collect())
}

pub(super) fn binds(value: &Value) -> Result<Value> {
    let Some(entries) = value.as_map() else { return list(value) };
    let bind = |(from, to): (&Value, &Value)| {
        let mode = if to.get("ro").is_some_and(Value::is_truthy) { "ro" } else { "rw" };
        format!(
            "{from}:{}:{}",
            to.get("bind").unwrap_or(to),
            to.get("mode").and_then(Value::as_str).unwrap_or(mode)
        )
    };
    Ok(entries.iter().map(bind).collect())
}

pub(super) fn volumes(value: &Value) -> Result<Value> {
    Ok(items(value)?.into_iter().map(|path| (path, Map::new())).collect::<Map>().into())
}

pub(super) fn devices(value: &Value) -> Result<Value> {
    let device = |text: &String| {
        let mut parts = text.splitn(3, ':');
        let outside = parts.next().unwrap_or_default();
        map! {
            "PathOnHost" => outside,
            "PathInContainer" => parts.next().unwrap_or(outside),
            "CgroupPermissions" => parts.next().unwrap_or("rwm"),
        }
    };
    Ok(items(value)?.iter().map(device).collect())
}

pub(super) fn limits(value: &Value) -> Result<Value> {
    let limit = |(name, limits): (String, String)| {
        let (soft, hard) = limits.split_once(':').unwrap_or((&limits, &limits));
        match (soft.parse::<i64>(), hard.parse::<i64>()) {
            (Ok(soft), Ok(hard)) => Ok(map! { "Name" => name, "Hard" => hard, "Soft" => soft }),
            _ => malformed(&limits, "nofile=1024:2048"),
        }
    };
    pairs(value, '=')?.into_iter().map(limit).collect()
}

pub(super) fn restart_policy(value: &Value) -> Result<Value> {
    if value.as_map().is_some() {
        return Ok(value.clone());
    }
    // YAML reads an unquoted `no` as False.
    let text = if *value == Value::Bool(false) { "no".into() } else { value.to_string() };
    let (name, count) = text.split_once(':').unwrap_or((&text, "0"));
    let Ok(count) = count.parse::<i64>() else { return malformed(&text, "on-failure:5") };
    Ok(map! { "Name" => name, "MaximumRetryCount" => count }.into())
}

fn range(text: &str) -> Result<Vec<u16>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.parse::<u16>(), last.parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok((first..=last).collect()),
        _ => malformed(text, "8000-8010"),
    }
}

/// `80`, `53/udp` or `8000-8010`, each as `80/tcp`.
fn container_ports(text: &str) -> Result<Vec<String>> {
    let (numbers, protocol) = text.split_once('/').unwrap_or((text, "tcp"));
    Ok(range(numbers)?.iter().map(|port| format!("{port}/{}", protocol.to_lowercase())).collect())
}

pub(super) fn ports(value: &Value) -> Result<Value> {
    let each = items(value)?.iter().map(|text| container_ports(text)).collect::<Result<Vec<_>>>()?;
    volumes(&each.concat().into())
}

pub(super) fn port_bindings(value: &Value) -> Result<Value> {
    let mut bindings = indexmap::IndexMap::<String, Vec<Map>>::new();
    for text in items(value)? {
        let mut parts = text.rsplitn(3, ':');
        let inside = container_ports(parts.next().unwrap_or_default())?;
        let outside = parts.next().filter(|ports| !ports.is_empty()).map(range).transpose()?;
        let address = parts.next().unwrap_or_default().trim_matches(['[', ']']);
        if outside.as_ref().is_some_and(|outside| outside.len() != inside.len()) {
            return malformed(&text, "8000-8001:80-81");
        }
        for (index, port) in inside.into_iter().enumerate() {
            let published = outside.as_ref().map(|ports| ports[index].to_string()).unwrap_or_default();
            bindings.entry(port).or_default().push(map! { "HostIp" => address, "HostPort" => published });
        }
    }
    Ok(bindings.into_iter().collect::<Map>().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_ports_are_read_as_docker_writes_them() {
        let sizes =
            ["512", "1k", "2M", "1gb", "7b"].map(|text| size(&text.into()).unwrap().as_int().unwrap());
        assert_eq!(sizes, [512, 1024, 2 << 20, 1 << 30, 7]);
        assert!(size(&"lots".into()).is_err() && size(&"1mg".into()).is_err());
        let bound = port_bindings(&"[::1]:8000-8001:80-81/UDP,22".into()).unwrap();
        let expected = "{'80/udp': [{'HostIp': '::1', 'HostPort': '8000'}], '81/udp': [{'HostIp': '::1', \
                        'HostPort': '8001'}], '22/tcp': [{'HostIp': '', 'HostPort': ''}]}";
        assert_eq!(bound.repr(), expected);
        assert!(port_bindings(&"1-2:80".into()).is_err());
    }
}
