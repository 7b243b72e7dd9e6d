//! Whole chains.

use super::spelling::Rule;
use super::table::{IpVersion, Table};
use super::{Act, EMPTIED, MADE, RuleChanges, THINNED, no_chain, note};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::value::Value;

arguments! {
    /// Ensures that an iptables chain exists.
    pub(super) struct Present {
        /// The chain.
        name: String,
        /// Its table.
        table: String = "filter",
        /// `ipv4` or `ipv6`.
        family: IpVersion,
    }
}

impl State for Present {
    type Change = RuleChanges;

    fn check(&self, on: &Inspect) -> Result<Verdict<RuleChanges>> {
        let (name, table, mut plan) =
            (&self.name, Table::new(self.family, &self.table), RuleChanges::default());
        if let Err(lack) = self.family.require(on.host) {
            return Err(lack.lacking(Creation::Unknown));
        }
        if !table.chains(on.host)?.contains_key(name) {
            plan.add(&table, Some(name), Act::Command("-N", Vec::new()), format!("make the chain {name}"));
            plan.notes.push(note(MADE, &table, name));
        }
        Ok(plan.verdict(name, format!("The chain {name} exists")))
    }

    fn apply(&self, plan: RuleChanges, on: &mut Apply) -> Result<String> {
        plan.apply(&self.name, on)
    }
}

arguments! {
    /// Ensures that an iptables chain does not exist. Its rules go with it.
    pub(super) struct Absent {
        /// The chain.
        name: String,
        /// Its table.
        table: String = "filter",
        /// `ipv4` or `ipv6`.
        family: IpVersion,
    }
}

impl State for Absent {
    type Change = RuleChanges;

    fn check(&self, on: &Inspect) -> Result<Verdict<RuleChanges>> {
        let (name, table, mut plan) =
            (&self.name, Table::new(self.family, &self.table), RuleChanges::default());
        if let Err(lack) = self.family.require(on.host) {
            return Err(lack.lacking(Creation::Unknown));
        }
        let chains = table.chains(on.host)?;
        // Both are refused before the flush, which would otherwise empty a chain that then stays.
        if chains.get(name).is_some_and(|chain| chain.policy.is_some()) {
            return Err(error!("{name} is a built-in chain").hint("empty it with iptables.flush"));
        }
        let user =
            chains.iter().find(|(_, chain)| chain.rules.iter().any(|rule| Rule::target(rule) == Some(name)));
        if let Some((user, _)) = user.filter(|_| !on.host.is_pending(&note(THINNED, &table, ""))) {
            return Err(error!("a rule of {user} still leads to {name}")
                .hint("remove it first, with iptables.delete"));
        }
        if chains.contains_key(name) || on.host.is_pending(&note(MADE, &table, name)) {
            plan.add(&table, Some(name), Act::Command("-F", Vec::new()), format!("empty the chain {name}"));
            plan.add(&table, Some(name), Act::Command("-X", Vec::new()), "remove it".into());
            plan.notes.push(note(THINNED, &table, ""));
        }
        Ok(plan.verdict(name, format!("There is no chain {name}")))
    }

    fn apply(&self, plan: RuleChanges, on: &mut Apply) -> Result<String> {
        plan.apply(&self.name, on)
    }
}

arguments! {
    /// Ensures what a built-in iptables chain does with packets that no rule decides.
    pub(super) struct SetPolicy {
        /// Any name.
        name: String,
        /// The table.
        table: String = "filter",
        /// `ipv4` or `ipv6`.
        family: IpVersion,
        /// The chain.
        chain: String,
        /// `ACCEPT` or `DROP`.
        policy: String,
        /// Also write all rules to the file that is read at boot, or to this file.
        save: Value = false,
    }
}

impl State for SetPolicy {
    type Change = RuleChanges;

    fn check(&self, on: &Inspect) -> Result<Verdict<RuleChanges>> {
        let (chain, table, mut plan) =
            (&self.chain, Table::new(self.family, &self.table), RuleChanges::default());
        let new = self.policy.to_uppercase();
        if !["ACCEPT", "DROP"].contains(&new.as_str()) {
            return Err(error!("{new} cannot be a policy").hint("use ACCEPT or DROP"));
        }
        if let Err(lack) = self.family.require(on.host) {
            return Err(lack.lacking(Creation::Unknown));
        }
        let old =
            table.chains(on.host)?.swap_remove(chain).and_then(|chain| chain.policy).ok_or_else(|| {
                error!("{chain} is no built-in chain of the table {}", self.table)
                    .hint("only those have a policy")
            })?;
        if old != new {
            let shown = format!("change the policy of {chain} from {old} to {new}");
            plan.add(&table, Some(chain), Act::Command("-P", vec![new]), shown);
        }
        plan.save(on, &self.save, self.family)?;
        Ok(plan.verdict(&self.name, format!("The policy of {chain} is {old}")))
    }

    fn apply(&self, plan: RuleChanges, on: &mut Apply) -> Result<String> {
        plan.apply(&self.name, on)
    }
}

arguments! {
    /// Ensures that an iptables chain, or a whole table, has no rules.
    pub(super) struct Flush {
        /// Any name.
        name: String,
        /// The table.
        table: String = "filter",
        /// `ipv4` or `ipv6`.
        family: IpVersion,
        /// The chain; by default all.
        chain: NonEmpty<String>,
    }
}

impl State for Flush {
    type Change = RuleChanges;

    fn check(&self, on: &Inspect) -> Result<Verdict<RuleChanges>> {
        let (table, mut plan) = (Table::new(self.family, &self.table), RuleChanges::default());
        if let Err(lack) = self.family.require(on.host) {
            return Err(lack.lacking(Creation::Unknown));
        }
        let (chains, only) = (table.chains(on.host)?, self.chain.0.as_deref());
        if let Some(chain) = only.filter(|chain| !chains.contains_key(*chain))
            && !on.host.is_pending(&note(MADE, &table, chain))
        {
            return Err(no_chain(&table, chain).lacking(Creation::Unknown));
        }
        let concerned = chains.iter().filter(|(name, _)| only.is_none_or(|only| only == *name));
        let count: usize = concerned.map(|(_, chain)| chain.rules.len()).sum();
        if count > 0 {
            let shown = format!("remove all {count} rules of {}", only.unwrap_or("the table"));
            plan.add(&table, only, Act::Command("-F", Vec::new()), shown);
            plan.notes.extend([note(EMPTIED, &table, only.unwrap_or_default()), note(THINNED, &table, "")]);
        }
        Ok(plan.verdict(&self.name, "There are no rules to remove".into()))
    }

    fn apply(&self, plan: RuleChanges, on: &mut Apply) -> Result<String> {
        plan.apply(&self.name, on)
    }
}
