//! `firewalld.*`: the permanent configuration, which is reloaded after a change.

mod client;
mod functions;

use std::ops::RangeInclusive;

use crate::arguments::arguments;
use crate::contract::{Apply, Family, Inspect, Risk, State, StateEntry, Verdict, old_and_new, undoable};
use crate::creation::Creation;
use crate::error::{Error, Result, error};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};
use client::{Fields, PortNames, UNKNOWN, ask, change, rich_rule_meaning};
use functions::{describe_forward, forward};

const CONFIGURATION: &str = "/etc/firewalld";

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    risk: Risk::Firewall,
    chores: &[&client::RELOAD],
    ..Family::DEFAULT
};

static STATES: &[StateEntry] =
    &[undoable::<Zone>("firewalld.present"), undoable::<Service>("firewalld.service")];

/// One attribute that differs, and the calls of firewall-cmd that mend it.
struct Edit {
    key: String,
    change: Map,
    calls: Vec<Vec<String>>,
}

/// A zone or a service as it is, and what it needs.
struct Survey {
    selector: String,
    fields: Fields,
    port_names: PortNames,
    edits: Vec<Edit>,
}

impl Survey {
    fn of(host: &Reader, kind: &str, name: &str) -> Result<Self> {
        client::require(host).map_err(|lack| lack.lacking(Creation::Unknown))?;
        let mut survey = Self {
            selector: format!("--{kind}={name}"),
            fields: Fields::new(),
            port_names: PortNames::load(host)?,
            edits: Vec::new(),
        };
        if host.owes(&client::RELOAD.chore())? {
            survey.edits.push(Edit {
                key: "reload".into(),
                change: old_and_new("owed", "done"),
                calls: Vec::new(),
            });
        }
        // `--info-zone` leaves out the interfaces whose zone NetworkManager keeps.
        let question = match kind {
            "zone" => vec![survey.selector.clone(), "--list-all".into()],
            _ => vec![format!("--info-{kind}={name}")],
        };
        let output = client::try_to_ask(host, &question, true)?;
        if UNKNOWN.contains(&output.code) {
            let calls = vec![vec![format!("--new-{kind}={name}")]];
            survey.edits.push(Edit { key: name.into(), change: old_and_new((), name), calls });
            return Ok(survey);
        }
        let text = client::text_of(output).map_err(Error::unanswered)?;
        survey.fields = client::parse(&text).pop().unwrap_or_default().1;
        Ok(survey)
    }

    /// The same for every spelling of one item.
    fn meaning(&self, item: &str, text: &str) -> Result<String> {
        Ok(match item {
            "rich-rule" => rich_rule_meaning(text)?,
            "port" => self.port_names.port_meaning(text),
            "forward-port" => self.port_names.forward_meaning(text),
            "source" => text.to_lowercase(),
            _ => text.to_owned(),
        })
    }

    /// `item` is what firewall-cmd's options call one of these.
    fn list(&mut self, key: &str, item: &str, wanted: &[String], prune: bool) -> Result<()> {
        let is_rule = item == "rich-rule";
        let lines = self.fields.get(&if is_rule { "rich rules".into() } else { format!("{item}s") });
        let items = lines.into_iter().flatten().flat_map(|line| line.split(if is_rule { '\n' } else { ' ' }));
        let old: Vec<_> = items.filter(|text| !text.is_empty()).map(String::from).collect();
        let meanings = |texts: &[String]| -> Result<Vec<String>> {
            texts.iter().map(|text| self.meaning(item, text.trim())).collect()
        };
        // firewalld merges ranges that touch, so a port may be there as part of a wider one.
        let is_among = |meaning: &String, others: &[String]| {
            others.contains(meaning) || (item == "port" && is_made_of(meaning, others))
        };
        let (had, wants) = (meanings(&old)?, meanings(wanted)?);
        let (mut new, mut has, mut calls) = (Vec::new(), Vec::new(), Vec::new());
        for (text, meaning) in old.iter().zip(had) {
            if prune && !is_among(&meaning, &wants) {
                calls.push(vec![self.selector.clone(), format!("--remove-{item}={text}")]);
            } else {
                new.push(text.clone());
                has.push(meaning);
            }
        }
        for (text, meaning) in wanted.iter().zip(wants) {
            if !is_among(&meaning, &has) {
                calls.push(vec![self.selector.clone(), format!("--add-{item}={}", text.trim())]);
                new.push(text.clone());
                has.push(meaning);
            }
        }
        let shown = |items: Vec<String>| -> Value {
            if item == "forward-port" {
                items.iter().map(|text| describe_forward(text)).collect()
            } else {
                items.into()
            }
        };
        if !calls.is_empty() {
            self.edits.push(Edit { key: key.into(), change: old_and_new(shown(old), shown(new)), calls });
        }
        Ok(())
    }

    fn verdict(self, name: &str) -> Verdict<Vec<Edit>> {
        if self.edits.is_empty() {
            return Verdict::in_place(format!("{name} is as wanted"));
        }
        let changes = self.edits.iter().map(|edit| (&edit.key, edit.change.clone())).collect();
        Verdict::change(self.edits, format!("{name} would be changed, and firewalld reloaded"), changes)
    }
}

/// The ports and the protocol of a range such as `80-90/tcp`.
fn range(text: &str) -> Option<(RangeInclusive<u16>, &str)> {
    let (ports, protocol) = text.split_once('/')?;
    let (first, last) = ports.split_once('-').unwrap_or((ports, ports));
    Some((first.parse().ok()?..=last.parse().ok()?, protocol))
}

/// Whether every port of a range is in one of `others`.
fn is_made_of(whole: &str, others: &[String]) -> bool {
    let others: Vec<_> = others.iter().filter_map(|other| range(other)).collect();
    range(whole).is_some_and(|(mut ports, protocol)| {
        ports.all(|port| others.iter().any(|other| other.1 == protocol && other.0.contains(&port)))
    })
}

fn apply(name: &str, edits: Vec<Edit>, on: &mut Apply) -> Result<String> {
    let host = on.host;
    host.owe(&client::RELOAD.chore())?;
    let mut edit = |host: &Writer, Edit { key, change: described, calls }| {
        for (number, call) in calls.iter().enumerate() {
            change(host, call, true)?;
            on.changed(
                &key,
                map! { "done" => calls[..=number].iter().filter_map(|call| call.last()).collect::<Value>() },
            );
        }
        on.changed(key, described);
        Ok(())
    };
    let done = host
        .recording_tree(&CONFIGURATION.into(), |host| edits.into_iter().try_for_each(|one| edit(host, one)));
    // Also after a failure, or what was changed would come into force unnoticed at some later reload.
    let reloaded = host.do_chore(&client::RELOAD.chore());
    done.and(reloaded).map(|()| format!("{name} was changed, and firewalld reloaded"))
}

arguments! {
    /// Ensures that a zone of firewalld exists, with the settings given.
    struct Zone {
        /// The zone.
        name: String,
        /// ICMP types to block.
        block_icmp: Vec<String>,
        /// Block no others.
        prune_block_icmp: bool = false,
        /// Make it the default zone.
        default: bool = false,
        /// Whether it masquerades.
        masquerade: Option<bool>,
        /// Ports to allow, such as `443/tcp`.
        ports: Vec<String>,
        /// Allow no others.
        prune_ports: bool = false,
        /// Ports to forward, as `PORT:TO_PORT:PROTOCOL[:TO_ADDRESS]`.
        port_fwd: Vec<String>,
        /// Forward no others.
        prune_port_fwd: bool = false,
        /// Services to allow.
        services: Vec<String>,
        /// Allow no others.
        prune_services: bool = false,
        /// Its interfaces.
        interfaces: Vec<String>,
        /// Have no others.
        prune_interfaces: bool = false,
        /// Its source addresses.
        sources: Vec<String>,
        /// Have no others.
        prune_sources: bool = false,
        /// Its rich rules.
        rich_rules: Vec<String>,
        /// Have no others.
        prune_rich_rules: bool = false,
    }
}

impl State for Zone {
    /// The edits, and the default zone that this one replaces.
    type Change = (Vec<Edit>, Option<String>);

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        let forwards =
            self.port_fwd.iter().map(|text| match text.splitn(4, ':').collect::<Vec<_>>()[..] {
                [port, to_port, protocol] => Ok(forward(port, to_port, protocol, "")),
                [port, to_port, protocol, address] => Ok(forward(port, to_port, protocol, address)),
                _ => Err(error!("`port_fwd`: cannot read '{text}'")
                    .hint("write PORT:TO_PORT:PROTOCOL[:TO_ADDRESS]")),
            });
        let forwards: Vec<_> = forwards.collect::<Result<_>>()?;
        let mut zone = Survey::of(on.host, "zone", &self.name)?;
        zone.list("icmp_types", "icmp-block", &self.block_icmp, self.prune_block_icmp)?;
        let old = zone.fields.get("masquerade").is_some_and(|lines| lines[..] == ["yes"]);
        if let Some(new) = self.masquerade.filter(|new| *new != old) {
            let call =
                vec![zone.selector.clone(), format!("--{}-masquerade", if new { "add" } else { "remove" })];
            zone.edits.push(Edit {
                key: "masquerade".into(),
                change: old_and_new(old, new),
                calls: vec![call],
            });
        }
        zone.list("ports", "port", &self.ports, self.prune_ports)?;
        zone.list("port_fwd", "forward-port", &forwards, self.prune_port_fwd)?;
        zone.list("services", "service", &self.services, self.prune_services)?;
        zone.list("interfaces", "interface", &self.interfaces, self.prune_interfaces)?;
        zone.list("sources", "source", &self.sources, self.prune_sources)?;
        zone.list("rich_rules", "rich-rule", &self.rich_rules, self.prune_rich_rules)?;
        let default =
            self.default.then(|| ask(on.host, &["--get-default-zone".into()], false)).transpose()?;
        let default = default.filter(|old| *old != self.name);
        if let Some(old) = &default {
            zone.edits.push(Edit {
                key: "default".into(),
                change: old_and_new(old, &self.name),
                calls: Vec::new(),
            });
        }
        Ok(zone.verdict(&self.name).map(|edits| (edits, default)))
    }

    fn apply(&self, (mut edits, replaced): Self::Change, on: &mut Apply) -> Result<String> {
        // Last, so that the zone already allows what it should, such as this connection, when traffic moves to it.
        let default = replaced.and_then(|_| edits.pop());
        let comment = apply(&self.name, edits, on)?;
        if let Some(edit) = default {
            let option = [format!("--set-default-zone={}", self.name)];
            on.host.recording_tree(&CONFIGURATION.into(), |host| change(host, &option, false))?;
            on.changed(edit.key, edit.change);
        }
        Ok(comment)
    }
}

arguments! {
    /// Ensures that a service of firewalld has exactly these ports and protocols.
    struct Service {
        /// The service.
        name: String,
        /// Such as `443/tcp`.
        ports: Vec<String>,
        /// Such as `igmp`.
        protocols: Vec<String>,
    }
}

impl State for Service {
    type Change = Vec<Edit>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<Edit>>> {
        let mut service = Survey::of(on.host, "service", &self.name)?;
        service.list("ports", "port", &self.ports, true)?;
        service.list("protocols", "protocol", &self.protocols, true)?;
        Ok(service.verdict(&self.name))
    }

    fn apply(&self, edits: Vec<Edit>, on: &mut Apply) -> Result<String> {
        apply(&self.name, edits, on)
    }
}
