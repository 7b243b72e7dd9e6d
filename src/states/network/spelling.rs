//! An interface's settings, as ifupdown and as ifcfg files spell them.

use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::system::settings::check_line;
use crate::value::{Map, Value};

/// Salt's name, ifupdown's option and ifcfg's variable. Where one is empty, Salt ignores the setting there too.
/// An option that starts with `6` is of the IPv6 stanza.
type Setting = (&'static str, &'static str, &'static str);

const SETTINGS: &[Setting] = &[
    ("hwaddr", "hwaddress", "HWADDR"),
    ("ipaddr", "address", "IPADDR"),
    ("ipaddrs", "address", "IPADDR"),
    ("netmask", "netmask", "NETMASK"),
    ("prefix", "", "PREFIX"),
    ("metric", "metric", ""),
    ("gateway", "gateway", "GATEWAY"),
    ("pointopoint", "pointopoint", ""),
    ("scope", "scope", ""),
    ("hostname", "hostname", ""),
    ("mtu", "mtu", "MTU"),
    ("master", "bond-master", "MASTER"),
    ("dns", "dns-nameservers", "DNS"),
    ("search", "dns-search", ""),
    ("domain", "", "DOMAIN"),
    ("ipv6ipaddr", "6address", "IPV6ADDR"),
    ("ipv6addr", "6address", "IPV6ADDR"),
    ("ipv6addrs", "6address", "IPV6ADDR_SECONDARIES"),
    ("ipv6ipaddrs", "6address", "IPV6ADDR_SECONDARIES"),
    ("ipv6netmask", "6netmask", ""),
    ("ipv6gateway", "6gateway", "IPV6_DEFAULTGW"),
    ("ipv6dns", "6dns-nameservers", ""),
    ("ipv6_autoconf", "6autoconf", "IPV6_AUTOCONF"),
    ("ports", "bridge_ports", ""),
    ("stp", "bridge_stp", "STP"),
    ("delay", "", "DELAY"),
    ("fd", "bridge_fd", ""),
    ("maxwait", "bridge_maxwait", ""),
    ("bridge", "", "BRIDGE"),
    ("slaves", "bond-slaves", ""),
    ("mode", "bond-mode", BONDING),
    ("miimon", "bond-miimon", BONDING),
    ("updelay", "bond-updelay", BONDING),
    ("downdelay", "bond-downdelay", BONDING),
    ("lacp_rate", "bond-lacp_rate", BONDING),
    ("xmit_hash_policy", "bond-xmit_hash_policy", BONDING),
    ("primary", "bond-primary", BONDING),
    ("userctl", "", "USERCTL"),
    ("peerdns", "", "PEERDNS"),
    ("defroute", "", "DEFROUTE"),
    ("nm_controlled", "", "NM_CONTROLLED"),
    ("zone", "", "ZONE"),
    ("pre_up_cmds", "pre-up", ""),
    ("up_cmds", "up", ""),
    ("post_up_cmds", "post-up", ""),
    ("pre_down_cmds", "pre-down", ""),
    ("down_cmds", "down", ""),
    ("post_down_cmds", "post-down", ""),
];
const BONDING: &str = "BONDING_OPTS";
const KINDS: [&str; 6] = ["eth", "bond", "slave", "bridge", "vlan", "alias"];

/// 0 for an option of ifupdown's IPv4 stanza, and 1 for one of its IPv6 stanza.
fn family_of(option: &str) -> Option<usize> {
    let is_for_ipv4 = ["address", "netmask", "gateway", "pointopoint", "hostname"].contains(&option);
    if is_for_ipv4 { Some(0) } else { option.starts_with('6').then_some(1) }
}

pub(super) struct Wanted<'a> {
    pub name: &'a str,
    pub kind: &'a str,
    pub enabled: bool,
    pub hotplug: bool,
    /// For IPv4 and for IPv6.
    pub methods: [Option<&'a str>; 2],
    pub switches: [Option<bool>; 2],
    pub settings: &'a Map,
}

impl Wanted<'_> {
    /// Each given setting's row, with its values.
    pub fn given(&self) -> Result<Vec<(&'static Setting, Vec<String>)>> {
        if !KINDS.contains(&self.kind) {
            return Err(error!("brine does not support interfaces of the type {}", self.kind)
                .hint(format!("use one of {}", KINDS.join(", "))));
        }
        self.methods.iter().flatten().try_for_each(|method| check_line(method, "`proto`"))?;
        let is_known = |key: &str| key.starts_with("__") || SETTINGS.iter().any(|row| row.0 == key);
        if let Some(key) = self.settings.keys().map(Value::to_string).find(|key| !is_known(key)) {
            return Err(error!("brine does not support the interface setting `{key}`")
                .suggest(&key, SETTINGS.iter().map(|row| row.0))
                .hint("remove it"));
        }
        let mut given = Vec::new();
        for row in SETTINGS {
            let Some(value) = self.settings.given(row.0) else { continue };
            let texts = match value {
                Value::Bool(flag) => vec![if *flag { "yes" } else { "no" }.to_owned()],
                other => Vec::<String>::from_value(other.clone())?,
            };
            texts.iter().try_for_each(|text| check_line(text, &format!("`{}`", row.0)))?;
            given.push((row, texts));
        }
        Ok(given)
    }

    pub fn for_ifupdown(&self) -> Result<Vec<String>> {
        let (name, given) = (self.name, self.given()?);
        let mut lines = Vec::from_iter(self.enabled.then(|| format!("auto {name}")));
        lines.extend(self.hotplug.then(|| format!("allow-hotplug {name}")));
        let mut has_stanza = false;
        for (index, family) in ["inet", "inet6"].into_iter().enumerate() {
            let method =
                if self.kind == "slave" && index == 0 { Some("manual") } else { self.methods[index] };
            if self.switches[index] == Some(false) {
                continue;
            }
            let Some(method) = method else {
                let lost =
                    given.iter().find(|(row, texts)| family_of(row.1) == Some(index) && !texts.is_empty());
                let Some(((setting, ..), _)) = lost else { continue };
                let argument = ["proto", "ipv6proto"][index];
                return Err(error!("interface {name} has no `{argument}` for its `{setting}`")
                    .hint("give one, such as static"));
            };
            lines.push(format!("iface {name} {family} {}", if method == "none" { "manual" } else { method }));
            if let Some((device, _)) = name.rsplit_once('.').filter(|_| self.kind == "vlan" && !has_stanza) {
                lines.push(format!("    vlan-raw-device {device}"));
            }
            for ((setting, option, _), texts) in given.iter().filter(|((_, option, _), _)| !option.is_empty())
            {
                // What belongs to neither family is said once.
                let belongs = family_of(option).map_or(!has_stanza, |own| own == index);
                let one_each = setting.ends_with("_cmds") || option.ends_with("address");
                let values = if one_each { texts.clone() } else { vec![texts.join(" ")] };
                let spell = |value: &String| match (*option, value.as_str()) {
                    ("6autoconf", flag) => format!("    autoconf {}", u8::from(["yes", "1"].contains(&flag))),
                    _ => format!("    {} {value}", option.trim_start_matches('6')),
                };
                lines.extend(values.iter().filter(|_| belongs).map(spell));
            }
            has_stanza = true;
        }
        if !has_stanza {
            return Err(
                error!("interface {name} has no `proto`").hint("give one, such as static, dhcp or manual")
            );
        }
        Ok(lines)
    }

    pub fn for_ifcfg(&self) -> Result<Vec<String>> {
        let kind = match self.kind {
            "slave" => ("SLAVE", "yes"),
            "vlan" => ("VLAN", "yes"),
            "bond" => ("TYPE", "Bond"),
            "bridge" => ("TYPE", "Bridge"),
            _ => ("TYPE", "Ethernet"),
        };
        let fixed =
            [("DEVICE", self.name), kind, ("ONBOOT", if self.enabled { "yes" } else { "no" })].into_iter();
        let fixed = fixed.chain(self.methods[0].map(|method| ("BOOTPROTO", method)));
        let fixed = fixed.chain((self.switches[1] == Some(true)).then_some(("IPV6INIT", "yes")));
        let mut pairs =
            Vec::from_iter(fixed.map(|(variable, value)| (variable.to_owned(), value.to_owned())));
        let mut bonding = Vec::new();
        for ((setting, _, variable), texts) in self.given()? {
            let numbered = texts.iter().zip(1..);
            match (*setting, *variable) {
                (_, "") => {}
                (_, BONDING) => bonding.push(format!("{setting}={}", texts.join(","))),
                ("dns", _) => {
                    pairs.extend(numbered.map(|(server, number)| (format!("DNS{number}"), server.clone())))
                }
                ("ipaddrs", _) => {
                    for (text, number) in numbered {
                        let (address, prefix) = text.split_once('/').unwrap_or((text, "32"));
                        pairs.extend([
                            (format!("IPADDR{number}"), address.into()),
                            (format!("PREFIX{number}"), prefix.into()),
                        ]);
                    }
                }
                _ => pairs.push(((*variable).to_owned(), texts.join(" "))),
            }
        }
        pairs.extend((!bonding.is_empty()).then(|| (BONDING.to_owned(), bonding.join(" "))));
        pairs.iter().map(|(variable, value)| assignment(variable, value)).collect()
    }
}

/// A line of a file that a shell reads.
pub(super) fn assignment(variable: &str, value: &str) -> Result<String> {
    if value.contains(['"', '$', '`', '\\', '\n']) {
        return Err(error!("the value for {variable} holds a quote, `$`, a backslash or a line break")
            .hint("remove it"));
    }
    Ok(format!("{variable}=\"{value}\""))
}

/// What lines mean, whatever their spacing, quotes, comments and the order of different options.
pub(super) fn meaning(lines: &[String]) -> Vec<(String, String, String)> {
    let (mut stanza, mut meant) = (String::new(), Vec::new());
    for line in
        lines.iter().map(|line| line.replace('"', "")).filter(|line| !line.trim_start().starts_with('#'))
    {
        let words: Vec<_> = line.split_whitespace().collect();
        let Some((option, rest)) = words.split_first() else { continue };
        if *option == "iface" {
            stanza = rest.join(" ");
        }
        let is_flag = ["auto", "allow-hotplug"].contains(option);
        meant.push((
            if is_flag { String::new() } else { stanza.clone() },
            option.replace('_', "-"),
            rest.join(" "),
        ));
    }
    meant.sort_by(|one, other| (&one.0, &one.1).cmp(&(&other.0, &other.1)));
    meant
}

pub(super) fn diff(old: &[String], new: &[String]) -> String {
    let text = |lines: &[String]| lines.iter().flat_map(|line| [line, "\n"]).collect::<String>();
    crate::states::file::text::diff(&text(old), &text(new))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn an_address_needs_the_method_of_its_family() {
        let settings = map! { "ipaddr" => "192.0.2.1", "ipv6addr" => "2001:db8::1", "mtu" => 1400 };
        let spell = |methods, switches| {
            let wanted = Wanted {
                name: "e",
                kind: "eth",
                enabled: false,
                hotplug: false,
                methods,
                switches,
                settings: &settings,
            };
            wanted.for_ifupdown().map_or_else(|error| error.to_string(), |lines| lines.concat())
        };
        let fixed = Some("static");
        let ipv4 = "iface e inet static    address 192.0.2.1    mtu 1400";
        assert!(spell([fixed, None], [None; 2]).contains("no `ipv6proto` for its `ipv6addr`"));
        assert!(spell([None, fixed], [None; 2]).contains("no `proto` for its `ipaddr`"));
        assert_eq!(spell([fixed, None], [None, Some(false)]), ipv4);
        assert_eq!(
            spell([fixed; 2], [None; 2]),
            format!("{ipv4}iface e inet6 static    address 2001:db8::1")
        );
    }
}
