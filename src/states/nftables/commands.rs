//! Salt's arguments, as commands of nft.

use camino::Utf8PathBuf;

use super::ruleset::{self, AddressFamily, Table, clause, identifier};
use crate::error::{Result, error};
use crate::system::settings::write_configuration;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};

/// Salt's examples carry these over from iptables. They do not change what a rule matches.
fn is_idle(key: &Value) -> bool {
    ["name", "state", "match", "comment", "save", "table", "chain", "position"].contains(&&*key.to_string())
}

/// Several values make a set.
fn braced(values: String) -> String {
    if values.contains(',') && !values.contains('{') { format!("{{ {values} }}") } else { values }
}

pub(crate) fn rule(family: AddressFamily, mut given: Map) -> Result<String> {
    let counts = given.take("counter").is_some_and(|value| !matches!(value, Value::Bool(false)));
    // nft would take the next word of the rule for its value.
    let is_empty = |value: &Value| value.one_or_many().iter().all(|item| item.to_string().trim().is_empty());
    if let Some((key, _)) = given.iter().find(|(key, value)| is_empty(value) && !is_idle(key)) {
        return Err(error!("`{key}` is empty").hint("give it a value, or leave it out"));
    }
    let mut take = |keys: &[&str]| {
        let values: Vec<_> = keys.iter().filter_map(|key| given.take(key)).collect();
        let items: Vec<_> = values.first()?.one_or_many().iter().map(Value::to_string).collect();
        Some(items.join(", "))
    };
    let mut parts = Vec::new();
    let protocol = take(&["proto", "protocol"]).map(|protocol| protocol.to_lowercase());
    parts.extend(take(&["if"]).map(|names| format!("meta iifname {}", braced(names))));
    parts.extend(take(&["of"]).map(|names| format!("meta oifname {}", braced(names))));
    parts.extend(take(&["connstate"]).map(|states| format!("ct state {{ {} }}", states.to_lowercase())));
    let before_protocol = parts.len();
    parts.extend(take(&["icmp-type"]).map(|kinds| format!("icmp type {{ {kinds} }}")));
    parts.extend(take(&["icmpv6-type"]).map(|kinds| format!("icmpv6 type {{ {kinds} }}")));
    let mut names_protocol = parts.len() > before_protocol;
    parts.extend(take(&["pkttype"]).map(|kinds| format!("meta pkttype {{ {kinds} }}")));
    parts.extend(counts.then(|| "counter".to_owned()));
    for (field, other_name) in [("saddr", "source"), ("daddr", "destination")] {
        let Some(address) = take(&[field, other_name]) else { continue };
        let header = if family.0 == "ip6" || address.contains(':') { "ip6" } else { "ip" };
        parts.push(format!("{header} {field} {}", braced(address)));
    }
    for key in ["dport", "sport", "dports", "sports"] {
        let Some(ports) = take(&[key]) else { continue };
        let protocol = protocol.as_ref().ok_or_else(|| error!("`{key}` needs `proto`").hint("add it"))?;
        parts.push(format!("{protocol} {} {{ {} }}", &key[..5], ports.replace(':', "-")));
        names_protocol = true;
    }
    parts.extend(protocol.filter(|_| !names_protocol).map(|protocol| format!("meta l4proto {protocol}")));

    let verdict = take(&["target", "jump", "j"]).map(|verdict| {
        let lower = verdict.to_lowercase();
        let keywords =
            ["accept", "drop", "reject", "return", "log", "masquerade", "snat", "dnat", "redirect"];
        if keywords.contains(&lower.as_str()) { lower } else { verdict }
    });
    let endings = [
        take(&["redirect-to", "to-port", "to-ports"]).map(|port| format!("redirect to {port}")),
        take(&["to-source"]).map(|address| format!("snat to {address}")),
        take(&["to-destination"]).map(|address| format!("dnat to {address}")),
        take(&["reject-with"]).map(|answer| format!("reject with {answer}")),
    ];
    let repeats = |verdict: &String| endings.iter().flatten().any(|ending| ending.starts_with(verdict));
    parts.extend(verdict.filter(|verdict| !repeats(verdict)));
    parts.extend(endings.into_iter().flatten());

    // Left out, it could make the rule match more than its author meant.
    if let Some(key) = given.keys().find(|key| !is_idle(key)) {
        return Err(error!("a rule of nftables has no argument `{key}`").hint("write that clause in `jump`"));
    }
    clause(&parts.join(" ")).map(String::from)
}

pub(crate) fn add_rule(
    table: &Table,
    chain: &str,
    verb: &str,
    before: Option<u32>,
    rule: &str,
) -> Result<String> {
    let position = before.map(|handle| format!("position {handle} ")).unwrap_or_default();
    Ok(format!("{verb} rule {table} {} {position}{}", identifier(chain)?, clause(rule)?))
}

pub(crate) fn delete_rules(table: &Table, chain: &str, handles: &[u32]) -> String {
    let commands = handles.iter().map(|handle| format!("delete rule {table} {chain} handle {handle}"));
    commands.collect::<Vec<_>>().join("\n")
}

/// `hook` holds the type, the hook and the priority of a base chain.
pub(crate) fn add_chain(table: &Table, chain: &str, hook: [Option<&str>; 3]) -> Result<String> {
    let hook = match hook {
        [None, None, None] => String::new(),
        [Some(kind), Some(hook), Some(priority)] => {
            format!(
                " {{ type {} hook {} priority {}; }}",
                identifier(kind)?,
                identifier(hook)?,
                clause(priority)?
            )
        }
        _ => return Err(error!("`table_type`, `hook` and `priority` belong together").hint("give all three")),
    };
    Ok(format!("add chain {table} {}{hook}", identifier(chain)?))
}

pub(crate) fn set_policy(table: &Table, chain: &str, policy: &str) -> Result<String> {
    let policy = policy.to_lowercase();
    if !["accept", "drop"].contains(&policy.as_str()) {
        return Err(error!("{policy} cannot be a policy").hint("use accept or drop"));
    }
    Ok(format!("add chain {table} {} {{ policy {policy}; }}", identifier(chain)?))
}

pub(crate) fn flush(table: &Table, chain: Option<&str>) -> Result<String> {
    Ok(match chain {
        Some(chain) => format!("flush chain {table} {}", identifier(chain)?),
        None => format!("flush table {table}"),
    })
}

/// `named`, or else the file that Salt saves to.
pub(crate) fn saved_file(host: &Reader, named: Option<&str>) -> Utf8PathBuf {
    let path = Utf8PathBuf::from(named.filter(|named| !named.is_empty()).unwrap_or("/etc/nftables"));
    if host.is_directory(&path) { path.join("salt-all-in-one.nft") } else { path }
}

pub(crate) fn to_save(host: &Reader) -> Result<String> {
    Ok(format!("#! nft -f\n\n{}", ruleset::query(host, &["--stateless", "list", "ruleset"])?))
}

pub(crate) fn save(host: &Writer, named: Option<&str>) -> Result<String> {
    let text = to_save(host)?;
    write_configuration(host, &saved_file(host, named), &text).map(|()| text)
}
