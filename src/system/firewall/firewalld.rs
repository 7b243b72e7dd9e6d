//! `firewall-cmd`.

use indexmap::IndexMap;

use super::iptables::split_words;
use super::require_program;
use crate::error::{Result, error};
use crate::system::process::{Command, Output};
use crate::system::{Reader, Writer};

pub(crate) const NOT_RUNNING: i32 = 252;
/// The statuses for a service and for a zone that does not exist.
pub(crate) const UNKNOWN: [i32; 2] = [101, 112];

pub(crate) fn require(host: &Reader) -> Result<()> {
    require_program(host, "firewall-cmd", "firewalld")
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
