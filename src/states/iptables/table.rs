//! `iptables` and `ip6tables`.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::system::journal::{Setting, SettingKind};
use crate::system::process::Command;
use crate::system::settings::check_word;
use crate::system::{Reader, Writer};
use crate::value::Value;

/// Its subject is `v4` or `v6`, a space, and the table's name.
pub(super) static TABLE: SettingKind = SettingKind {
    name: "iptables",
    describe: |subject| {
        let table = Table::of_subject(subject);
        format!("the {} table {}", table.family.program(), table.name)
    },
    read: |host, subject| {
        let table = Table::of_subject(subject);
        Ok(table.family.tables(host)?.remove(&table.name).unwrap_or_default())
    },
    restore: |host, subject, text| Table::of_subject(subject).restore(host, text),
};

/// A program that is missing, or may not look, has no tables to keep.
pub(super) fn all_tables(host: &Reader) -> Vec<Setting> {
    let of_family = |family: IpVersion| {
        family
            .tables(host)
            .unwrap_or_default()
            .into_keys()
            .map(move |name| Table::new(family, &name).setting())
    };
    [IpVersion::V4, IpVersion::V6].into_iter().flat_map(of_family).collect()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum IpVersion {
    #[default]
    V4,
    V6,
}

impl FromValue for IpVersion {
    fn from_value(value: Value) -> Result<Self> {
        match String::from_value(value)?.to_lowercase().as_str() {
            "ipv4" | "ip4" | "ip" | "inet" | "" => Ok(Self::V4),
            "ipv6" | "ip6" | "inet6" => Ok(Self::V6),
            other => Err(error!("there is no family '{other}'").hint("use ipv4 or ipv6")),
        }
    }

    fn when_missing() -> Option<Self> {
        Some(Self::V4)
    }

    fn from_none() -> Option<Self> {
        Some(Self::V4)
    }
}

impl IpVersion {
    pub fn program(self) -> &'static str {
        if self == Self::V4 { "iptables" } else { "ip6tables" }
    }

    pub fn require(self, host: &Reader) -> Result<()> {
        host.require_program(self.program(), "iptables")
    }

    /// Every table, as `iptables-restore` reads them.
    pub fn dump(self, host: &Reader) -> Result<String> {
        self.require(host)?;
        Ok(host.query(&Command::new(format!("{}-save", self.program())))?.checked()?.stdout)
    }

    /// The chains and rules of each table that does anything, without counters.
    pub(crate) fn tables(self, host: &Reader) -> Result<BTreeMap<String, String>> {
        let (mut tables, mut name) = (BTreeMap::<String, String>::new(), "");
        let dump = self.dump(host)?;
        for line in dump.lines() {
            match line.as_bytes() {
                [b'*', ..] => name = &line[1..],
                [b':', ..] => {
                    let chain = line.rsplit_once(" [").map_or(line, |(chain, _)| chain);
                    tables.entry(name.into()).or_default().extend([chain, " [0:0]\n"]);
                }
                [b'-', ..] => tables.entry(name.into()).or_default().extend([line, "\n"]),
                _ => {}
            }
        }
        tables.retain(|_, text| text.lines().any(|line| !line.ends_with(" ACCEPT [0:0]")));
        Ok(tables)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Chain {
    /// `None` for a chain that a user made.
    pub policy: Option<String>,
    /// Packets and bytes.
    pub counters: (String, String),
    /// The words of each rule, after the chain's name.
    pub rules: Vec<Vec<String>>,
}

pub(crate) type Chains = IndexMap<String, Chain>;

/// Splits as a shell does, except that `#` starts no comment.
pub(crate) fn split_words(text: &str) -> Result<Vec<String>> {
    let words = shlex::split(&text.replace('#', "\0"))
        .ok_or_else(|| error!("a quote is not closed in {text:?}").hint("close it"))?;
    Ok(words.iter().map(|word| word.replace('\0', "#")).collect())
}

/// Reads what `iptables-save` writes, by table. The lines of `iptables -S` land in the table "".
pub(crate) fn parse(text: &str) -> IndexMap<String, Chains> {
    let (mut tables, mut table) = (IndexMap::<String, Chains>::new(), "");
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if let Some(name) = line.strip_prefix('*') {
            table = name;
            continue;
        }
        let line = line.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(line, |it| it.1);
        let words = split_words(&line.strip_prefix(':').map_or(line.into(), |rest| format!("-P {rest}")));
        let Ok([verb, name, rest @ ..]) = words.as_deref() else { continue };
        if !["-P", "-N", "-A"].contains(&verb.as_str()) {
            continue;
        }
        let chain = tables.entry(table.into()).or_default().entry(name.clone()).or_default();
        if verb == "-A" {
            chain.rules.push(rest.to_vec());
        } else {
            chain.policy = rest.first().filter(|policy| *policy != "-").cloned();
            let counters = rest.get(1).and_then(|text| text.trim_matches(['[', ']']).split_once(':'));
            chain.counters =
                counters.map(|(packets, bytes)| (packets.into(), bytes.into())).unwrap_or_default();
        }
    }
    tables
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub family: IpVersion,
    pub name: String,
}

impl Table {
    pub fn new(family: IpVersion, name: &str) -> Self {
        Self { family, name: name.into() }
    }

    fn command(&self, verb: &str, chain: Option<&str>) -> Result<Command> {
        check_word(&self.name, "the name of a table")?;
        chain.into_iter().try_for_each(|chain| check_word(chain, "the name of a chain"))?;
        let program = Command::new(self.family.program());
        Ok(program.args(["--wait", "-t", &self.name, verb]).args(chain))
    }

    pub fn chains(&self, host: &Reader) -> Result<Chains> {
        self.family.require(host)?;
        let listing = host.query(&self.command("-S", None)?)?.checked()?.stdout;
        Ok(parse(&listing).swap_remove("").unwrap_or_default())
    }

    /// Whether the chain has a rule with this meaning. One that names a missing chain or set is not there.
    pub fn holds(&self, host: &Reader, chain: &str, rule: &[String]) -> Result<bool> {
        Ok(self.spelling(host, chain, rule)?.is_some())
    }

    /// The words by which iptables finds a rule with this meaning, if the chain has one.
    pub fn spelling(&self, host: &Reader, chain: &str, rule: &[String]) -> Result<Option<Vec<String>>> {
        if self.finds(host, chain, rule)? {
            return Ok(Some(rule.to_vec()));
        }
        // iptables-save spells out the default mask of `recent`, and once restored that counts as another rule.
        let recent = rule.windows(2).position(|pair| pair == ["-m", "recent"]);
        let Some(at) = recent.filter(|_| self.family == IpVersion::V4 && !rule.contains(&"--mask".into()))
        else {
            return Ok(None);
        };
        let restored =
            [&rule[..at + 2], &["--mask".into(), "255.255.255.255".into()], &rule[at + 2..]].concat();
        Ok(self.finds(host, chain, &restored)?.then_some(restored))
    }

    fn finds(&self, host: &Reader, chain: &str, rule: &[String]) -> Result<bool> {
        const MISSING: &[&str] = &["does not exist", "doesn't exist", "Couldn't load target"];
        self.family.require(host)?;
        let output = host.query(&self.command("-C", Some(chain))?.args(rule))?;
        match output.code {
            0 | 1 => Ok(output.succeeded()),
            2 if MISSING.iter().any(|text| output.stderr.contains(text)) => Ok(false),
            _ => Err(output.failure().hint("check the rule's arguments against iptables-extensions(8)")),
        }
    }

    /// Runs one of iptables's commands, such as `-A`.
    pub fn change(&self, host: &Writer, verb: &str, chain: Option<&str>, words: &[String]) -> Result<()> {
        self.family.require(host)?;
        self.execute(host, self.command(verb, chain)?.args(words))
    }

    fn setting(&self) -> Setting {
        TABLE.of(format!("{} {}", if self.family == IpVersion::V4 { "v4" } else { "v6" }, self.name))
    }

    fn of_subject(subject: &str) -> Self {
        let (family, name) = subject.split_once(' ').unwrap_or_default();
        Self::new(if family == "v6" { IpVersion::V6 } else { IpVersion::V4 }, name)
    }

    fn execute(&self, host: &Writer, command: Command) -> Result<()> {
        host.recording_settings(
            || Ok(vec![self.setting()]),
            |host| host.execute(&command)?.checked().map(drop),
        )
    }

    /// Replaces the table in one step, by one of [`IpVersion::tables`] or by one that does nothing.
    pub(crate) fn restore(&self, host: &Writer, text: Option<&str>) -> Result<()> {
        let chains = self.chains(host)?.into_iter().filter(|(_, chain)| chain.policy.is_some());
        let open: String = chains.map(|(name, _)| format!(":{name} ACCEPT [0:0]\n")).collect();
        let script = format!("*{}\n{}COMMIT\n", self.name, text.unwrap_or(&open));
        self.execute(host, Command::new(format!("{}-restore", self.family.program())).stdin(script))
    }

    /// Inserts at a position that counts from 1, or if it is negative from the last rule.
    pub fn insert(&self, host: &Writer, chain: &str, position: i64, rule: &[String]) -> Result<()> {
        let mut position = position;
        if position < 0 {
            let length = self.chains(host)?.get(chain).map_or(0, |chain| chain.rules.len());
            position = (length as i64 + position + 1).max(1);
        }
        self.change(host, "-I", Some(chain), &[&[position.to_string()], rule].concat())
    }
}
