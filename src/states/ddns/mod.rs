//! `ddns.*`, through BIND's `dig` and `nsupdate`.

use std::net::IpAddr;

use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, old_and_new, state};
use crate::error::{Error, Result, error};
use crate::system::Reader;
use crate::system::process::Command;
use crate::system::settings::{check_line, check_word};
use crate::value::{Value, json, map};

pub(super) static FAMILY: Family = Family { states: STATES, ..Family::DEFAULT };

static STATES: &[StateEntry] = &[state::<Absent>("ddns.absent"), state::<Present>("ddns.present")];

arguments! {
    /// Which record is meant.
    struct Record {
        /// The record's name: within the zone, or whole.
        name: String,
        /// The zone.
        zone: String,
    }
}

arguments! {
    /// How to reach its server.
    struct Server {
        /// The zone's primary server.
        nameserver: String = "127.0.0.1",
        /// Its port.
        port: u32 = 53_u32,
        /// Seconds to wait for it.
        timeout: u32 = 5_u32,
        /// A file on the host with a JSON dictionary of TSIG keys' names and secrets.
        keyfile: NonEmpty<String>,
        /// Which key to use; by default the first.
        keyname: NonEmpty<String>,
        /// The key's algorithm.
        keyalgorithm: String = "hmac-md5",
    }
}

impl Server {
    fn zone(&self, host: &Reader, record: &Record) -> Result<Zone> {
        let key = self
            .keyfile
            .0
            .as_deref()
            .map(|file| key_line(host, file, self.keyname.0.as_deref(), &self.keyalgorithm));
        let key = key.transpose().map_err(Error::unanswered)?.unwrap_or_default();
        Zone::new(host, [&record.name, &record.zone, &self.nameserver], (self.port, self.timeout), key)
    }
}

fn key_line(host: &Reader, file: &str, name: Option<&str>, algorithm: &str) -> Result<String> {
    let keys = json::loads(
        &host.read_text(file)?.ok_or_else(|| error!("{file} does not exist").hint("create it first"))?,
    )?;
    let is_meant = |key: &Value| {
        name.is_none_or(|name| key.to_string().trim_end_matches('.') == name.trim_end_matches('.'))
    };
    let found = keys.as_map().and_then(|keys| keys.iter().find(|(key, _)| is_meant(key)));
    let (name, secret) = found.ok_or_else(|| error!("{file} lacks the key").hint("check `keyname`"))?;
    let line =
        format!("key {}:{name} {secret}", algorithm.to_lowercase().split('.').next().unwrap_or_default());
    check_line(&line, "the key").map(|()| line + "\n")
}

struct Zone {
    /// Whole, with its final dot.
    name: String,
    dig: Command,
    nsupdate: Command,
    preamble: String,
}

impl Zone {
    fn new(
        host: &Reader,
        [name, zone, server]: [&str; 3],
        (port, timeout): (u32, u32),
        key: String,
    ) -> Result<Self> {
        host.require_program("nsupdate", "bind9-dnsutils or bind-utils").map_err(Error::unanswered)?;
        [name, zone, server].iter().try_for_each(|word| check_word(word, "a name in the DNS"))?;
        let zone = zone.trim_end_matches('.');
        let name = match name {
            "@" => format!("{zone}."),
            whole if whole.ends_with('.') => whole.to_owned(),
            within => format!("{within}.{zone}."),
        };
        let dig =
            Command::new("dig").args([format!("@{server}"), format!("-p{port}"), format!("+time={timeout}")]);
        Ok(Self {
            dig: dig.args(["+noall", "+comments", "+answer", "+norecurse", "-q", &name]),
            nsupdate: Command::new("nsupdate").args(["-t", &timeout.to_string()]),
            preamble: format!("server {server} {port}\nzone {zone}\n{key}"),
            name,
        })
    }

    /// The time to live and the data of each.
    fn records(&self, host: &Reader, kind: &str) -> Result<Vec<(u32, String)>> {
        check_word(kind, "a type of record")?;
        let answer =
            host.query(&self.dig.clone().args(["-t", kind]))?.checked().map_err(Error::unanswered)?;
        read_answer(&answer.stdout, kind).map_err(Error::unanswered)
    }

    fn update(self, lines: &[String]) -> Result<Command> {
        lines.iter().try_for_each(|line| check_line(line, "`data`"))?;
        Ok(self.nsupdate.stdin(format!("{}{}\nsend\n", self.preamble, lines.join("\n"))))
    }
}

/// dig succeeds whatever the server says, and a refusal must not be taken for a name with no records.
fn read_answer(printed: &str, kind: &str) -> Result<Vec<(u32, String)>> {
    let (comments, records): (Vec<_>, Vec<_>) = printed.lines().partition(|line| line.starts_with(';'));
    let status = comments.iter().rev().find_map(|line| line.split_once(", status: ")?.1.split(',').next());
    if let Some(status) = status.filter(|status| !["NOERROR", "NXDOMAIN"].contains(status)) {
        return Err(error!("the name server answered {status}").hint("check `zone` and `nameserver`"));
    }
    let is_asked = |found: &str| is_any(kind) || found.eq_ignore_ascii_case(kind);
    let record = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, ttl, _, found, ref data @ ..] if is_asked(found) => Some((ttl.parse().ok()?, data.join(" "))),
        _ => None,
    };
    Ok(records.into_iter().filter_map(record).collect())
}

fn is_any(kind: &str) -> bool {
    kind.eq_ignore_ascii_case("ANY")
}

/// An address has many spellings, and a name, which dig ends with a dot, has no case.
fn is_same(reported: &str, given: &str) -> bool {
    let [old, new] = [reported, given].map(|text| text.trim_matches('"').trim_end_matches('.'));
    old == new
        || (reported.ends_with('.') && old.eq_ignore_ascii_case(new))
        || reported.parse::<IpAddr>().is_ok_and(|address| given.parse() == Ok(address))
}

arguments! {
    /// Ensures that a DNS zone has a record, by a dynamic update.
    struct Present {
        record: ..Record,
        /// Its time to live, in seconds.
        ttl: u32,
        /// What it holds.
        data: String,
        /// Its type.
        rdtype: String = "A",
        /// Remove the name's other records of this type.
        replace: bool = false,
        /// Remove them only if this one has to be added.
        replace_on_change: bool = false,
        server: ..Server,
    }
}

impl State for Present {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (zone, Self { ttl, data, rdtype, .. }) = (self.server.zone(host, &self.record)?, self);
        let (name, held) = (zone.name.clone(), zone.records(host, rdtype)?);
        let plan = Steps::new(format!("The {rdtype} record of {name}"));
        if held.iter().any(|(lives, holds)| lives == ttl && is_same(holds, data))
            && !(self.replace && held.len() > 1)
        {
            return plan.verdict();
        }
        let removal =
            (self.replace || self.replace_on_change).then(|| format!("update delete {name} {rdtype}"));
        let lines =
            Vec::from_iter(removal.into_iter().chain([format!("update add {name} {ttl} {rdtype} {data}")]));
        let old: Value = held.iter().map(|(lives, holds)| format!("{lives} {holds}")).collect();
        plan.running("set", old_and_new(old, format!("{ttl} {data}")), zone.update(&lines)?).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a DNS zone lacks a record, by a dynamic update.
    struct Absent {
        record: ..Record,
        /// Only the record that holds this.
        data: NonEmpty<String>,
        /// Only records of this type.
        rdtype: String = "ANY",
        server: ..Server,
    }
}

impl State for Absent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (zone, data) = (self.server.zone(host, &self.record)?, self.data.0.as_deref());
        if data.is_some() && is_any(&self.rdtype) {
            return Err(error!("`data` needs `rdtype`").hint("add it"));
        }
        let held = zone.records(host, &self.rdtype)?.into_iter().map(|(_, holds)| holds);
        let doomed: Vec<_> = held.filter(|holds| data.is_none_or(|data| is_same(holds, data))).collect();
        let plan = Steps::new(format!("The record of {}", zone.name));
        if doomed.is_empty() {
            return plan.verdict();
        }
        let line = format!("update delete {} {} {}", zone.name, self.rdtype, data.unwrap_or_default());
        plan.running("removed", map! { "removed" => doomed }, zone.update(&[line])?).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(status: &str) -> String {
        format!(";; Got answer:\n;; ->>HEADER<<- opcode: QUERY, status: {status}, id: 7\n\n")
    }

    #[test]
    fn a_refusal_is_not_taken_for_no_records() {
        assert!(read_answer(&header("REFUSED"), "A").is_err());
        assert!(read_answer(&header("NXDOMAIN"), "A").unwrap().is_empty());
    }

    #[test]
    fn a_record_is_found_however_it_is_spelled() {
        let printed = header("NOERROR") + "www.shop.test.\t60\tIN\tA\t10.0.0.1\n";
        assert_eq!(read_answer(&printed, "any").unwrap(), [(60, "10.0.0.1".to_owned())]);
        assert!(is_same("fd00::1", "FD00:0:0::1") && is_same("www.shop.test.", "WWW.shop.test"));
        assert!(!is_same("\"token\"", "TOKEN"));
    }
}
