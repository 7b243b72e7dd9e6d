//! Hosts that the command line itself names: with `--host`, or with a target of the form `USER@HOST`.

use std::net::Ipv6Addr;

use super::{Entry, Roster, Target};
use crate::error::{Result, error};
use crate::tree::Config;
use crate::value::{Map, Value, map};
use crate::yaml;

/// The settings behind `--host` and `--set-grain`.
pub(super) const HOSTS: &str = "inline_hosts";
const GRAINS: &str = "inline_grains";

pub(super) fn add_to(roster: &mut Roster, config: &Config, target: Option<&mut Target>) -> Result<()> {
    let target =
        target.filter(|target| target.is_login() && !roster.entries.contains_key(&target.expression));
    let mut entries = named(config, target.as_ref().map(|target| target.expression.as_str()))?;
    if entries.is_empty() && config.opts().flag(GRAINS) {
        return Err(error!("--set-grain is for the hosts of --host, and there are none")
            .hint("add --host, or give `grains` in the roster"));
    }
    if let Some((target, entry)) = target.zip(entries.last_mut()) {
        // `deploy@web1` is the roster's web1, as another user.
        if roster.entries.contains_key(&entry.id) {
            entry.settings.take("host");
        }
        *target = Target::one(&entry.id);
    }
    entries.into_iter().for_each(|entry| roster.add(entry));
    Ok(())
}

/// The hosts of `--host`, and then `target` if it is a login.
pub(super) fn named(config: &Config, target: Option<&str>) -> Result<Vec<Entry>> {
    let grains =
        config.setting::<Vec<String>>(GRAINS)?.iter().map(|pair| grain(pair)).collect::<Result<Map>>()?;
    let hosts: Vec<String> = config.setting(HOSTS)?;
    let mut entries: Vec<Entry> = Vec::new();
    for text in hosts.iter().map(String::as_str).chain(target.filter(|text| is_login(text))) {
        let mut entry = parse(text).map_err(|error| {
            error.during(format!("the host '{text}'")).hint("write [ID=][USER@]ADDRESS[:PORT]")
        })?;
        if entries.iter().any(|earlier| earlier.id == entry.id) {
            if entries.len() < hosts.len() {
                return Err(
                    error!("two hosts have the id '{}'", entry.id).hint("give each its own: ID=ADDRESS")
                );
            }
            // `deploy@web1` is the web1 of `--host`, as another user.
            entry.settings.take("host");
        }
        if !grains.is_empty() {
            entry.settings.set("grains", grains.clone());
        }
        entries.push(entry);
    }
    Ok(entries)
}

/// A single letter before the `@` is more likely a compound target that lacks its `-C`.
pub(super) fn is_login(text: &str) -> bool {
    text.contains('@')
        && !text.contains(['*', '?', '=', ' '])
        && !matches!(text.as_bytes(), [b'A'..=b'Z', b'@', ..])
}

fn grain(pair: &str) -> Result<(String, Value)> {
    match pair.split_once('=') {
        Some(("id", _)) => Err(error!("--set-grain cannot set the id").hint("write --host ID=ADDRESS")),
        Some((name, value)) if !name.is_empty() => Ok((name.into(), yaml::command_line_value(value))),
        _ => Err(error!("--set-grain '{pair}' gives no value").hint("write NAME=VALUE")),
    }
}

fn parse(text: &str) -> Result<Entry> {
    let text = text.trim();
    let (id, rest) = text.split_once('=').map_or((None, text), |(id, rest)| (Some(id), rest));
    let (user, rest) = rest.rsplit_once('@').map_or((None, rest), |(user, rest)| (Some(user), rest));
    let (address, port) = split_port(rest)?;
    // An unset variable in a script must not quietly choose another host, or root.
    for (part, name) in [(id, "id"), (user, "user"), (Some(address), "address")] {
        if part == Some("") {
            return Err(error!("its {name} is empty"));
        }
    }
    if [id.unwrap_or_default(), address].iter().any(|part| part.contains([' ', ',', '\t', '\n', '/'])) {
        return Err(error!("it is more than one name").hint("repeat --host for each host"));
    }
    let mut settings = map! { "host" => address, "user" => user, "port" => port };
    settings.retain(|_, value| !value.is_none());
    Ok(Entry { id: id.unwrap_or(address).into(), settings, place: None })
}

/// `NAME`, `NAME:PORT`, a bare IPv6 address, or one in brackets with or without a port.
pub(super) fn split_port(text: &str) -> Result<(&str, Option<u16>)> {
    let is_ipv6 = |text: &str| text.split('%').next().is_some_and(|bare| bare.parse::<Ipv6Addr>().is_ok());
    let (name, port) = match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((name, "")) => (name, None),
        Some((name, rest)) => (name, Some(rest.strip_prefix(':').unwrap_or("none"))),
        None if is_ipv6(text) => (text, None),
        None => text.split_once(':').map_or((text, None), |(name, port)| (name, Some(port))),
    };
    let number = |port: &str| {
        let number = port.parse().ok().filter(|number| *number != 0);
        number.ok_or_else(|| error!("its port is not a number from 1 to 65535"))
    };
    Ok((name, port.map(number).transpose()?))
}

#[cfg(test)]
mod tests {
    use camino::Utf8Path;

    use super::*;
    use crate::tree::ConfigKind;

    #[test]
    fn a_login_target_keeps_the_address_that_its_host_was_given() {
        let folder = tempfile::tempdir().unwrap();
        let mut config = Config::load(ConfigKind::Master, Utf8Path::from_path(folder.path())).unwrap();
        config.set(HOSTS, vec!["web1=192.0.2.1"]);
        let (mut roster, mut target) =
            (Roster::default(), Target { kind: "glob", ..Target::one("deploy@web1") });
        add_to(&mut roster, &config, Some(&mut target)).unwrap();
        assert_eq!(roster.entries["web1"].settings, map! { "host" => "192.0.2.1", "user" => "deploy" });
        assert_eq!(target.expression, "web1");
    }
}
