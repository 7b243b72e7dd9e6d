//! `nftables.*`

mod commands;
mod functions;
mod ruleset;

use crate::arguments::{NonEmpty, arguments};
use crate::contract::{Apply, Family, Inspect, Risk, State, StateEntry, Verdict, undoable};
use crate::creation::Creation;
use crate::error::{Error, Result, error};
use crate::system::Reader;
use crate::value::map;
use ruleset::{AddressFamily, Contents, Table};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    risk: Risk::Firewall,
    journaled: &[&ruleset::TABLE],
    firewall_tables: Some(ruleset::own_tables),
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<Append>("nftables.append"),
    undoable::<ChainAbsent>("nftables.chain_absent"),
    undoable::<ChainPresent>("nftables.chain_present"),
    undoable::<Delete>("nftables.delete"),
    undoable::<Flush>("nftables.flush"),
    undoable::<Insert>("nftables.insert"),
    undoable::<SetPolicy>("nftables.set_policy"),
    undoable::<TableAbsent>("nftables.table_absent"),
    undoable::<TablePresent>("nftables.table_present"),
];

/// What a dry run notes of a chain, or with "" of a whole table.
const MADE: &str = "nftables chain";
const EMPTIED: &str = "nftables flush";

/// A table as it is now.
struct Seen<'a> {
    host: &'a Reader,
    table: Table,
    exists: bool,
    contents: Contents,
}

/// What a state makes of it.
enum Finding {
    InPlace,
    Run(String, Option<Creation>),
    Lacks(Error),
}

impl Seen<'_> {
    fn note(&self, kind: &'static str, chain: &str) -> Creation {
        Creation::named(kind, &format!("{} {chain}", self.table))
    }

    fn has(&self, chain: &str) -> bool {
        let is_there = if chain.is_empty() { self.exists } else { self.contents.chains.contains_key(chain) };
        is_there || self.host.is_pending(&self.note(MADE, chain))
    }

    fn lacks(&self, chain: &str) -> Finding {
        Finding::Lacks(if self.has("") {
            error!("the table {} has no chain {chain}", self.table)
                .hint("make it with nftables.chain_present")
        } else {
            error!("there is no table {}", self.table).hint("make it with nftables.table_present")
        })
    }

    fn handles(&self, chain: &str, rule: &str) -> Result<Vec<u32>> {
        if [chain, ""].iter().any(|part| self.host.is_pending(&self.note(EMPTIED, part))) {
            return Ok(Vec::new());
        }
        self.table.find(self.host, &self.contents, chain, rule)
    }

    fn add(&self, chain: &str, verb: &str, before: Option<u32>, rule: &str) -> Result<Finding> {
        if rule.is_empty() {
            return Err(error!("the rule is empty").hint("give it at least `jump`"));
        }
        if !self.has(chain) {
            return Ok(self.lacks(chain));
        }
        Ok(match self.handles(chain, rule) {
            Ok(found) if found.is_empty() => {
                Finding::Run(commands::add_rule(&self.table, chain, verb, before, rule)?, None)
            }
            Ok(_) => Finding::InPlace,
            // So nft says that a set or another named object is missing.
            Err(lack) if lack.message().contains("No such file or directory") => Finding::Lacks(lack),
            Err(cause) => return Err(cause),
        })
    }
}

/// The commands to run, which may be none, and the file to save to afterwards.
#[derive(Default)]
struct Script(String, Option<String>);

fn check(
    on: &Inspect,
    Named { name, family }: &Named,
    table: &str,
    save: Option<&str>,
    judge: &dyn Fn(&Seen) -> Result<Finding>,
) -> Result<Verdict<Script>> {
    let (host, table) = (on.host, Table::new(*family, table)?);
    if let Err(lack) = ruleset::require(host) {
        return Err(lack.lacking(Creation::Unknown));
    }
    let contents = table.read(host)?;
    let seen = Seen { host, table, exists: contents.is_some(), contents: contents.unwrap_or_default() };
    let file = save.map(|named| commands::saved_file(host, Some(named)).into_string());
    Ok(match (judge(&seen)?, file) {
        (Finding::Lacks(lack), _) => return Err(lack.lacking(Creation::Unknown)),
        (Finding::Run(script, note), file) => {
            let comment = format!("Would run: {script}");
            Verdict::change(Script(script, file), comment, map! { "locale" => name }).creating(note)
        }
        (Finding::InPlace, Some(file))
            if host.read_text(file.as_str())? != Some(commands::to_save(host)?) =>
        {
            let (comment, changes) = (format!("Would save the rules to {file}"), map! { "saved" => &file });
            Verdict::change(Script(String::new(), Some(file)), comment, changes)
        }
        (Finding::InPlace, _) => Verdict::in_place(format!("{name} is as wanted")),
    })
}

fn apply(name: &str, Script(script, file): Script, on: &mut Apply) -> Result<String> {
    let mut said = Vec::new();
    if !script.is_empty() {
        ruleset::run(on.host, &script)?;
        on.changed("locale", name);
        said.push(format!("Ran: {script}"));
    }
    if let Some(file) = file {
        commands::save(on.host, Some(&file))?;
        if script.is_empty() {
            on.changed("saved", &file);
        }
        said.push(format!("Saved the rules to {file}"));
    }
    Ok(said.join("\n"))
}

arguments! {
    /// What every state takes first.
    struct Named {
        /// The table or chain, or for a rule any name.
        name: String,
        /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
        family: AddressFamily,
    }
}

arguments! {
    /// Ensures that a table of nftables exists.
    struct TablePresent {
        named: ..Named,
    }
}

impl State for TablePresent {
    type Change = Script;

    fn check(&self, on: &Inspect) -> Result<Verdict<Script>> {
        check(on, &self.named, &self.named.name, None, &|seen| {
            Ok(match seen.exists {
                true => Finding::InPlace,
                false => Finding::Run(format!("add table {}", seen.table), Some(seen.note(MADE, ""))),
            })
        })
    }

    fn apply(&self, plan: Script, on: &mut Apply) -> Result<String> {
        apply(&self.named.name, plan, on)
    }
}

arguments! {
    /// Ensures that a table of nftables does not exist. All that it holds goes with it.
    struct TableAbsent {
        named: ..Named,
    }
}

impl State for TableAbsent {
    type Change = Script;

    fn check(&self, on: &Inspect) -> Result<Verdict<Script>> {
        check(on, &self.named, &self.named.name, None, &|seen| {
            Ok(match seen.has("") {
                true => Finding::Run(format!("delete table {}", seen.table), Some(seen.note(EMPTIED, ""))),
                false => Finding::InPlace,
            })
        })
    }

    fn apply(&self, plan: Script, on: &mut Apply) -> Result<String> {
        apply(&self.named.name, plan, on)
    }
}

arguments! {
    /// Ensures that a chain of nftables exists.
    struct ChainPresent {
        named: ..Named,
        /// Its table.
        table: String = "filter",
        /// For a new base chain: `filter`, `nat` or `route`.
        table_type: NonEmpty<String>,
        /// For a new base chain: `input`, `forward` and so on.
        hook: NonEmpty<String>,
        /// For a new base chain.
        priority: Option<String>,
    }
}

impl State for ChainPresent {
    type Change = Script;

    fn check(&self, on: &Inspect) -> Result<Verdict<Script>> {
        check(on, &self.named, &self.table, None, &|seen| {
            let hook = [&self.table_type.0, &self.hook.0, &self.priority].map(Option::as_deref);
            let command = commands::add_chain(&seen.table, &self.named.name, hook)?;
            let wanted = self.table_type.0.as_ref().zip(self.hook.0.as_ref());
            let wanted = wanted.map(|(kind, hook)| format!("type {kind} hook {hook} "));
            match (seen.contents.chains.get(&self.named.name), wanted) {
                (Some(chain), Some(wanted))
                    if !chain.hook.as_ref().is_some_and(|hook| hook.starts_with(&wanted)) =>
                {
                    Err(error!("the chain {} exists, but not with `{}`", self.named.name, wanted.trim_end())
                        .hint("a hook cannot be changed: remove the chain first"))
                }
                (Some(_), _) => Ok(Finding::InPlace),
                (None, _) if !seen.has("") => Ok(seen.lacks("")),
                (None, _) => Ok(Finding::Run(command, Some(seen.note(MADE, &self.named.name)))),
            }
        })
    }

    fn apply(&self, plan: Script, on: &mut Apply) -> Result<String> {
        apply(&self.named.name, plan, on)
    }
}

arguments! {
    /// Ensures that a chain of nftables does not exist. Its rules go with it.
    struct ChainAbsent {
        named: ..Named,
        /// Its table.
        table: String = "filter",
    }
}

impl State for ChainAbsent {
    type Change = Script;

    fn check(&self, on: &Inspect) -> Result<Verdict<Script>> {
        check(on, &self.named, &self.table, None, &|seen| {
            let flush = commands::flush(&seen.table, Some(&self.named.name))?;
            Ok(match seen.has(&self.named.name) {
                true => {
                    Finding::Run(format!("{flush}\ndelete chain {} {}", seen.table, self.named.name), None)
                }
                false => Finding::InPlace,
            })
        })
    }

    fn apply(&self, plan: Script, on: &mut Apply) -> Result<String> {
        apply(&self.named.name, plan, on)
    }
}

arguments! {
    /// Ensures that a chain of nftables has a rule, adding it at the end.
    struct Append {
        named: ..Named,
        /// The table.
        table: String = "filter",
        /// The chain.
        chain: String,
        /// Also write all rules to /etc/nftables.
        save: bool = false,
        /// The rule: `if`, `of`, `proto`, `connstate`, `source`, `destination`, `dport`, `jump` and so on.
        .. rule,
    }
}

impl State for Append {
    type Change = Script;

    fn check(&self, on: &Inspect) -> Result<Verdict<Script>> {
        check(on, &self.named, &self.table, self.save.then_some(""), &|seen| {
            seen.add(&self.chain, "add", None, &commands::rule(self.named.family, self.rule.clone())?)
        })
    }

    fn apply(&self, plan: Script, on: &mut Apply) -> Result<String> {
        apply(&self.named.name, plan, on)
    }
}

arguments! {
    /// Ensures that a chain of nftables has a rule, adding it at the start.
    struct Insert {
        named: ..Named,
        /// The table.
        table: String = "filter",
        /// The chain.
        chain: String,
        /// The handle of the rule to put it before.
        position: NonEmpty<u32>,
        /// Also write all rules to /etc/nftables.
        save: bool = false,
        /// The rule, as for `nftables.append`.
        .. rule,
    }
}

impl State for Insert {
    type Change = Script;

    fn check(&self, on: &Inspect) -> Result<Verdict<Script>> {
        check(on, &self.named, &self.table, self.save.then_some(""), &|seen| {
            let before = self.position.0.filter(|handle| *handle != 0);
            seen.add(&self.chain, "insert", before, &commands::rule(self.named.family, self.rule.clone())?)
        })
    }

    fn apply(&self, plan: Script, on: &mut Apply) -> Result<String> {
        apply(&self.named.name, plan, on)
    }
}

arguments! {
    /// Ensures that a chain of nftables does not have a rule.
    struct Delete {
        named: ..Named,
        /// The table.
        table: String = "filter",
        /// The chain.
        chain: String,
        /// The rule's handle, in place of the rule.
        position: NonEmpty<u32>,
        /// Also write all rules to /etc/nftables.
        save: bool = false,
        /// The rule, as for `nftables.append`.
        .. rule,
    }
}

impl State for Delete {
    type Change = Script;

    fn check(&self, on: &Inspect) -> Result<Verdict<Script>> {
        check(on, &self.named, &self.table, self.save.then_some(""), &|seen| {
            let rule = commands::rule(self.named.family, self.rule.clone())?;
            let handles = match self.position.0 {
                _ if !rule.is_empty() => seen.handles(&self.chain, &rule)?,
                Some(wanted) => {
                    let rules =
                        seen.contents.chains.get(&self.chain).into_iter().flat_map(|chain| &chain.rules);
                    rules.map(|(handle, _)| *handle).filter(|handle| *handle == wanted).collect()
                }
                None => return Err(error!("the rule is empty").hint("give its arguments, or `position`")),
            };
            Ok(match handles.is_empty() {
                true => Finding::InPlace,
                false => Finding::Run(commands::delete_rules(&seen.table, &self.chain, &handles), None),
            })
        })
    }

    fn apply(&self, plan: Script, on: &mut Apply) -> Result<String> {
        apply(&self.named.name, plan, on)
    }
}

arguments! {
    /// Ensures that a chain of nftables, or a whole table, has no rules.
    struct Flush {
        named: ..Named,
        /// The table.
        table: String = "filter",
        /// The chain; by default all.
        chain: NonEmpty<String>,
        /// A missing table or chain is no failure.
        ignore_absence: bool = false,
    }
}

impl State for Flush {
    type Change = Script;

    fn check(&self, on: &Inspect) -> Result<Verdict<Script>> {
        check(on, &self.named, &self.table, None, &|seen| {
            let only = self.chain.0.as_deref();
            let mut chains =
                seen.contents.chains.iter().filter(|(name, _)| only.is_none_or(|only| only == *name));
            let part = only.unwrap_or_default();
            Ok(if !seen.has(part) && !self.ignore_absence {
                seen.lacks(part)
            } else if chains.all(|(_, chain)| chain.rules.is_empty()) {
                Finding::InPlace
            } else {
                Finding::Run(commands::flush(&seen.table, only)?, Some(seen.note(EMPTIED, part)))
            })
        })
    }

    fn apply(&self, plan: Script, on: &mut Apply) -> Result<String> {
        apply(&self.named.name, plan, on)
    }
}

arguments! {
    /// Ensures what a base chain of nftables does with packets that no rule decides.
    struct SetPolicy {
        named: ..Named,
        /// The table.
        table: String = "filter",
        /// The chain.
        chain: String,
        /// `accept` or `drop`.
        policy: String,
        /// Also write all rules to a file.
        save: bool = false,
        /// That file.
        save_filename: String = "/etc/nftables",
    }
}

impl State for SetPolicy {
    type Change = Script;

    fn check(&self, on: &Inspect) -> Result<Verdict<Script>> {
        check(on, &self.named, &self.table, self.save.then_some(self.save_filename.as_str()), &|seen| {
            let command = commands::set_policy(&seen.table, &self.chain, &self.policy)?;
            match seen.contents.chains.get(&self.chain).map(|chain| chain.policy.as_deref()) {
                None if !seen.has(&self.chain) => Ok(seen.lacks(&self.chain)),
                Some(None) => Err(error!("{} is not a base chain", self.chain)
                    .hint("only a chain with a hook has a policy")),
                old if old.flatten().unwrap_or("accept").eq_ignore_ascii_case(&self.policy) => {
                    Ok(Finding::InPlace)
                }
                _ => Ok(Finding::Run(command, None)),
            }
        })
    }

    fn apply(&self, plan: Script, on: &mut Apply) -> Result<String> {
        apply(&self.named.name, plan, on)
    }
}
