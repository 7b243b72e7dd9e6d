//! `firewall-cmd`.

use indexmap::IndexMap;

use crate::error::{Result, error};
use crate::states::iptables::table::split_words;
use crate::system::journal::ChoreKind;
use crate::system::process::{Command, Output};
use crate::system::{Reader, Writer};

pub(super) static RELOAD: ChoreKind = ChoreKind {
    name: "reload_firewalld",
    command: "firewall-cmd --reload",
    run: |host| change(host, &["--reload".into()], false).map(drop),
};

const NOT_RUNNING: i32 = 252;
/// The statuses for a service and for a zone that does not exist.
pub(crate) const UNKNOWN: [i32; 2] = [101, 112];

pub(crate) fn require(host: &Reader) -> Result<()> {
    host.require_program("firewall-cmd", "firewalld")
}

fn command(options: &[String], permanent: bool) -> Command {
    Command::new("firewall-cmd").args(permanent.then_some("--permanent")).args(options)
}

pub(crate) fn text_of(output: Output) -> Result<String> {
    if output.code == NOT_RUNNING || output.stderr.contains("DBUS_ERROR") {
        return Err(error!("firewalld is not running").hint("start it first, with service.running"));
    }
    Ok(output.checked()?.stdout.trim_end().into())
}

pub(crate) fn try_to_ask(host: &Reader, options: &[String], permanent: bool) -> Result<Output> {
    require(host)?;
    host.query(&command(options, permanent))
}

pub(crate) fn ask(host: &Reader, options: &[String], permanent: bool) -> Result<String> {
    text_of(try_to_ask(host, options, permanent)?)
}

/// Give one value a call: of several, firewall-cmd reports success if any one was accepted.
pub(crate) fn change(host: &Writer, options: &[String], permanent: bool) -> Result<String> {
    require(host)?;
    text_of(host.execute(&command(options, permanent))?)
}

/// The text after each label of a zone or service, and then the lines below that label.
pub(crate) type Fields = IndexMap<String, Vec<String>>;

/// Reads `--list-all` and its kin, by the heading of each zone or service.
pub(crate) fn parse(listing: &str) -> IndexMap<String, Fields> {
    let mut all = IndexMap::<String, Fields>::new();
    for line in listing.lines().filter(|line| !line.trim().is_empty()) {
        if !line.starts_with([' ', '\t']) {
            all.insert(line.trim_end().into(), Fields::new());
        } else if let Some((_, fields)) = all.last_mut() {
            match (line.strip_prefix('\t'), line.split_once(':')) {
                (Some(item), _) => {
                    fields.last_mut().into_iter().for_each(|(_, lines)| lines.push(item.trim().into()))
                }
                (None, Some((label, text))) => {
                    drop(fields.insert(label.trim().into(), vec![text.trim().into()]))
                }
                (None, None) => {}
            }
        }
    }
    all
}

/// The same for every spelling of a rich rule: firewalld reorders its elements, and quotes and shortens values.
pub(crate) fn rich_rule_meaning(rule: &str) -> Result<String> {
    let (mut facts, mut element, mut limited) = (Vec::new(), String::new(), "");
    let words = split_words(rule)?;
    for word in &words {
        match word.split_once('=') {
            Some(("priority", "0") | ("invert", "false" | "False" | "no")) => {}
            Some(("invert", _)) => facts.push(format!("{element} not")),
            Some((key @ ("family" | "priority"), value)) => facts.push(format!("{key}={value}")),
            Some(("value", rate)) if element.ends_with("limit") => {
                let (count, unit) = rate.split_once('/').unwrap_or((rate, ""));
                facts.push(format!("{element} {count}/{}", unit.chars().take(1).collect::<String>()));
            }
            Some(("mac", address)) => facts.push(format!("{element} {}", address.to_uppercase())),
            Some(_) => facts.push(format!("{element} {word}")),
            None if word.eq_ignore_ascii_case("not") => facts.push(format!("{element} not")),
            None if word == "limit" => element = format!("{limited} limit"),
            None => {
                (element, limited) = (word.clone(), word);
                facts.push(word.clone());
            }
        }
    }
    facts.sort();
    Ok(facts.join("\n"))
}

/// The host's /etc/services, by which firewalld turns the name of a port into its number.
pub(crate) struct PortNames(String);

impl PortNames {
    pub fn load(host: &Reader) -> Result<Self> {
        Ok(Self(String::from_utf8_lossy(&host.read("/etc/services")?.unwrap_or_default()).into_owned()))
    }

    fn number(&self, port: &str) -> Option<u16> {
        let listed = |line: &str| {
            let mut words = line.split('#').next()?.split_whitespace();
            let (name, (number, _)) = (words.next()?, words.next()?.split_once('/')?);
            number.parse().ok().filter(|_| name == port || words.any(|alias| alias == port))
        };
        port.parse().ok().or_else(|| self.0.lines().find_map(listed))
    }

    /// A port or a range as firewalld stores it: in numbers, the lower first. A name may have a dash in it.
    fn in_numbers(&self, ports: &str) -> String {
        let ends = |(at, _): (usize, &str)| self.number(&ports[..at]).zip(self.number(&ports[at + 1..]));
        match self.number(ports).map(|port| (port, port)).or_else(|| ports.match_indices('-').find_map(ends))
        {
            Some((one, other)) if one == other => one.to_string(),
            Some((one, other)) => format!("{}-{}", one.min(other), one.max(other)),
            None => ports.into(),
        }
    }

    /// The same for every spelling of such as `http/tcp`.
    pub fn port_meaning(&self, port: &str) -> String {
        let (ports, protocol) = port.split_once('/').unwrap_or((port, ""));
        format!("{}/{protocol}", self.in_numbers(ports))
    }

    /// The same for every spelling of such as `port=http:proto=tcp:toport=8080:toaddr=`.
    pub fn forward_meaning(&self, forward: &str) -> String {
        let parts = forward.split(':').map(|part| match part.split_once('=') {
            Some((key @ ("port" | "toport"), ports)) => format!("{key}={}", self.in_numbers(ports)),
            _ => part.into(),
        });
        Vec::from_iter(parts).join(":")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_means_the_same_by_name_and_a_range_in_either_order() {
        let names = PortNames("# Ports\nftp-data 20/tcp\nftp 21/tcp\nhttp\t80/tcp www # web\n".into());
        for (given, stored) in [
            ("http/tcp", "80/tcp"),
            ("www/udp", "80/udp"),
            ("ftp-data/tcp", "20/tcp"),
            ("ftp-data-ftp/tcp", "20-21/tcp"),
            ("90-80/tcp", "80-90/tcp"),
            ("web/tcp", "web/tcp"),
        ] {
            assert_eq!(names.port_meaning(given), stored);
        }
        assert_eq!(
            names.forward_meaning("port=http:proto=tcp:toport=:toaddr=fd00::1"),
            "port=80:proto=tcp:toport=:toaddr=fd00::1"
        );
    }
}
