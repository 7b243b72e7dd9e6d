//! `iptables.*`

mod chain;
mod functions;
mod rule;
mod saved;
mod spelling;
pub(crate) mod table;

use std::collections::BTreeMap;

use camino::Utf8PathBuf;

use crate::arguments::FromValue;
use crate::contract::{Apply, Family, Inspect, Risk, StateEntry, Verdict, undoable};
use crate::creation::Creation;
use crate::error::{Error, Result, error};
use crate::value::{Value, map};
use table::{IpVersion, Table, parse};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    risk: Risk::Firewall,
    settings: &["iptables.save_filters"],
    journaled: &[&table::TABLE],
    firewall_tables: Some(table::all_tables),
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<rule::Append>("iptables.append"),
    undoable::<chain::Absent>("iptables.chain_absent"),
    undoable::<chain::Present>("iptables.chain_present"),
    undoable::<rule::Delete>("iptables.delete"),
    undoable::<chain::Flush>("iptables.flush"),
    undoable::<rule::Insert>("iptables.insert"),
    undoable::<chain::SetPolicy>("iptables.set_policy"),
];

/// What a dry run notes: a chain that would be made, a chain or table that would be emptied, and a table
/// that would lose rules.
const MADE: &str = "iptables chain";
const EMPTIED: &str = "iptables flush";
const THINNED: &str = "iptables deletion";

fn note(kind: &'static str, table: &Table, chain: &str) -> Creation {
    Creation::named(kind, &format!("{} {} {chain}", table.family.program(), table.name))
}

fn no_chain(table: &Table, chain: &str) -> Error {
    error!("{} has no chain {chain} in the table {}", table.family.program(), table.name)
        .hint("make it with iptables.chain_present")
}

/// The policy and rules of each chain in a saved text, but for built-in ones that are as the kernel starts them.
fn meaning(text: &str) -> impl PartialEq + use<> {
    let mut all = BTreeMap::new();
    for (table, chains) in parse(text) {
        for (name, chain) in chains {
            if chain.policy.as_deref() != Some("ACCEPT") || !chain.rules.is_empty() {
                all.insert((table.clone(), name), (chain.policy, chain.rules));
            }
        }
    }
    all
}

/// One command, and the rule or chain that it concerns as a person would read it.
struct Step {
    table: Table,
    chain: Option<String>,
    act: Act,
    shown: String,
}

enum Act {
    Command(&'static str, Vec<String>),
    Insert(i64, Vec<String>),
    /// Every copy of the rule.
    Delete(Vec<String>),
}

/// What any of these states has to do.
#[derive(Default)]
struct RuleChanges {
    steps: Vec<Step>,
    saves: Vec<(IpVersion, Utf8PathBuf)>,
    notes: Vec<Creation>,
}

impl RuleChanges {
    fn add(&mut self, table: &Table, chain: Option<&str>, act: Act, shown: String) {
        self.steps.push(Step { table: table.clone(), chain: chain.map(String::from), act, shown });
    }

    /// Acts on `save`, which is a switch or a file: after a change, or if the file is out of date.
    fn save(&mut self, on: &Inspect, save: &Value, family: IpVersion) -> Result<()> {
        let named = match bool::from_value(save.clone()) {
            Ok(false) => return Ok(()),
            Ok(true) => None,
            Err(_) => save.as_str(),
        };
        let save = (family, saved::file(on.run, family, named)?);
        if !self.saves.contains(&save)
            && (!self.steps.is_empty()
                || meaning(&on.host.read_text(&save.1)?.unwrap_or_default())
                    != meaning(&saved::to_save(on.host, on.run, family)?))
        {
            self.notes.push(Creation::File(save.1.clone()));
            self.saves.push(save);
        }
        Ok(())
    }

    fn verdict(mut self, name: &str, in_place: String) -> Verdict<Self> {
        let mut changes = map! {};
        if !self.steps.is_empty() {
            changes.set("locale", name);
        } else if let Some((_, path)) = self.saves.first() {
            changes.set("saved", path);
        } else {
            return Verdict::in_place(in_place);
        }
        let (comment, notes) = (format!("Would {}", self.describe()), std::mem::take(&mut self.notes));
        Verdict::change(self, comment, changes).creating(notes)
    }

    fn describe(&self) -> String {
        let steps = self
            .steps
            .iter()
            .map(|step| format!("{} ({} -t {})", step.shown, step.table.family.program(), step.table.name));
        let saves = self.saves.iter().map(|(_, path)| format!("save the rules to {path}"));
        steps.chain(saves).collect::<Vec<_>>().join(";\n")
    }

    fn apply(self, name: &str, on: &mut Apply) -> Result<String> {
        for Step { table, chain, act, shown } in &self.steps {
            let (host, named) = (on.host, chain.as_deref().unwrap_or_default());
            let done = match act {
                Act::Command(verb, words) => table.change(host, verb, chain.as_deref(), words),
                Act::Insert(position, rule) => table.insert(host, named, *position, rule),
                Act::Delete(rule) => (|| {
                    while let Some(words) = table.spelling(host, named, rule)? {
                        table.change(host, "-D", Some(named), &words)?;
                    }
                    Ok(())
                })(),
            };
            done.map_err(|cause| cause.during(format_args!("cannot {shown}")))?;
            on.changed("locale", name);
        }
        for (family, path) in &self.saves {
            saved::save(on.host, on.run, *family, path)?;
            if self.steps.is_empty() {
                on.changed("saved", path);
            }
        }
        Ok(format!("Done: {}", self.describe()))
    }
}
