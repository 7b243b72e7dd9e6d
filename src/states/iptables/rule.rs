//! Single rules.

use super::spelling::Rule;
use super::table::{IpVersion, Table};
use super::{Act, EMPTIED, MADE, RuleChanges, THINNED, no_chain, note};
use crate::arguments::{Arguments, Call, NonEmpty, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Error, Result, error};
use crate::value::{Map, Value};

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Append,
    Insert,
    Delete,
}

arguments! {
    /// One rule, and where it belongs.
    struct Placed {
        table: String = "filter",
        family: IpVersion,
        chain: String,
        position: NonEmpty<i64>,
        save: Value = false,
        .. rule,
    }
}

arguments! {
    /// What the three states take.
    pub(super) struct Rules {
        /// Any name.
        name: String,
        /// Several rules, each a dictionary of the arguments below.
        rules: Option<Vec<Map>>,
        /// `table`, `family`, `chain`, `position`, `save`, and any option of iptables without its dashes.
        .. rule,
    }
}

arguments! {
    /// Ensures that an iptables chain has a rule, adding it at the end.
    pub(super) struct Append {
        given: ..Rules,
    }
}

impl State for Append {
    type Change = RuleChanges;

    fn check(&self, on: &Inspect) -> Result<Verdict<RuleChanges>> {
        check(on, Verb::Append, &self.given)
    }

    fn apply(&self, plan: RuleChanges, on: &mut Apply) -> Result<String> {
        plan.apply(&self.given.name, on)
    }
}

arguments! {
    /// Ensures that an iptables chain has a rule, adding it at `position`.
    pub(super) struct Insert {
        given: ..Rules,
    }
}

impl State for Insert {
    type Change = RuleChanges;

    fn check(&self, on: &Inspect) -> Result<Verdict<RuleChanges>> {
        check(on, Verb::Insert, &self.given)
    }

    fn apply(&self, plan: RuleChanges, on: &mut Apply) -> Result<String> {
        plan.apply(&self.given.name, on)
    }
}

arguments! {
    /// Ensures that an iptables chain does not have a rule.
    pub(super) struct Delete {
        given: ..Rules,
    }
}

impl State for Delete {
    type Change = RuleChanges;

    fn check(&self, on: &Inspect) -> Result<Verdict<RuleChanges>> {
        check(on, Verb::Delete, &self.given)
    }

    fn apply(&self, plan: RuleChanges, on: &mut Apply) -> Result<String> {
        plan.apply(&self.given.name, on)
    }
}

fn check(on: &Inspect, verb: Verb, Rules { name, rules, rule: own }: &Rules) -> Result<Verdict<RuleChanges>> {
    let mut plan = RuleChanges::default();
    for given in rules.as_deref().unwrap_or(std::slice::from_ref(own)) {
        let mut given = given.clone();
        for key in ["table", "family", "chain", "save"] {
            if let Some(shared) = own.get(key) {
                given.entry(key.into()).or_insert_with(|| shared.clone());
            }
        }
        if let Some(lack) = Placed::bind(Call::named(given))?.plan(on, verb, &mut plan)? {
            return Err(lack.lacking(Creation::Unknown));
        }
    }
    Ok(plan.verdict(name, format!("The rule is {}", if verb == Verb::Delete { "absent" } else { "there" })))
}

impl Placed {
    /// Adds to the plan, or returns what the host lacks.
    fn plan(self, on: &Inspect, verb: Verb, plan: &mut RuleChanges) -> Result<Option<Error>> {
        let (host, chain, table) = (on.host, self.chain.as_str(), Table::new(self.family, &self.table));
        let rule = Rule::build(self.rule)?;
        let position = self.position.0.filter(|position| *position != 0);
        if verb == Verb::Insert && position.is_none() {
            return Err(
                error!("`position` is required").hint("add it, counting from 1, or use iptables.append")
            );
        }
        if rule.words.is_empty() && (verb != Verb::Delete || position.is_none()) {
            return Err(error!("the rule is empty").hint("give it at least `jump`"));
        }
        if let Err(lack) = self.family.require(host) {
            return Ok(Some(lack));
        }
        let found = table.chains(host)?.swap_remove(chain);
        if verb != Verb::Delete && found.is_none() && !host.is_pending(&note(MADE, &table, chain)) {
            return Ok(Some(no_chain(&table, chain)));
        }
        let emptied = [chain, ""].iter().any(|part| host.is_pending(&note(EMPTIED, &table, part)));
        let rules = found.filter(|_| !emptied).map(|chain| chain.rules).unwrap_or_default();
        let mut planned = Vec::new();
        if rule.words.is_empty() {
            let number = position.and_then(|position| usize::try_from(position).ok());
            let number = number.ok_or_else(|| error!("`position` is negative").hint("count from 1"))?;
            if let Some(words) = rules.get(number - 1) {
                let shown = format!("delete rule {number} of {chain}: {}", words.join(" "));
                planned.push((Act::Command("-D", vec![number.to_string()]), shown));
            }
        }
        // One at a time, since `-C` finds nothing if one address of several is missing.
        for words in rule.singles().into_iter().filter(|words| !words.is_empty()) {
            // Asked even of an empty chain, since that also has iptables judge the rule's syntax.
            let is_there = table.holds(host, chain, &words)? && !rules.is_empty();
            let text = if words == rule.words { rule.text() } else { words.join(" ") };
            planned.push(match (verb, is_there, position) {
                (Verb::Delete, true, _) => (Act::Delete(words), format!("delete from {chain}: {text}")),
                (Verb::Insert, false, Some(at)) => {
                    (Act::Insert(at, words), format!("insert into {chain} at {at}: {text}"))
                }
                (Verb::Append, false, _) => (Act::Command("-A", words), format!("append to {chain}: {text}")),
                _ => continue,
            });
        }
        for (act, shown) in planned {
            plan.add(&table, Some(chain), act, shown);
            plan.notes.extend((verb == Verb::Delete).then(|| note(THINNED, &table, "")));
        }
        plan.save(on, &self.save, self.family).map(|()| None)
    }
}
