//! `nft`.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::system::journal::{Setting, SettingKind};
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::Value;

/// As nft names it.
#[derive(Clone, Copy)]
pub(crate) struct AddressFamily(pub &'static str);

impl FromValue for AddressFamily {
    fn from_value(value: Value) -> Result<Self> {
        let given = String::from_value(value)?.to_lowercase();
        let name = given.replace("ipv6", "ip6").replace("ipv4", "ip").replace("ip4", "ip");
        let known = ["ip", "ip6", "inet", "arp", "bridge", "netdev"].into_iter().find(|known| *known == name);
        known.map(Self).ok_or_else(|| {
            error!("there is no family '{given}'").hint("use ipv4, ipv6, inet, arp, bridge or netdev")
        })
    }

    fn when_missing() -> Option<Self> {
        Some(Self("ip"))
    }
}

pub(crate) fn require(host: &Reader) -> Result<()> {
    host.require_program("nft", "nftables")
}

pub(crate) fn query(host: &Reader, words: &[&str]) -> Result<String> {
    require(host)?;
    Ok(host.query(&Command::new("nft").args(words))?.checked()?.stdout)
}

/// Runs commands as one transaction.
pub(crate) fn run(host: &Writer, script: &str) -> Result<()> {
    require(host)?;
    let command = Command::new("nft").args(["-f", "-"]).stdin(format!("{script}\n"));
    let all = || Ok(tables(host)?.into_keys().map(|name| TABLE.of(name)).collect());
    host.recording_settings(all, |host| host.execute(&command)?.checked().map(drop))
}

/// The text of each table, by its family and name.
pub(crate) fn tables(host: &Reader) -> Result<BTreeMap<String, String>> {
    struct Ruleset(String);
    let ruleset = host.cached(|| query(host, &["--stateless", "list", "ruleset"]).map(Ruleset))?;
    let (mut tables, mut name) = (BTreeMap::<String, String>::new(), "");
    for line in ruleset.0.split_inclusive('\n').filter(|line| !line.starts_with('#')) {
        name =
            line.strip_prefix("table ").and_then(|rest| rest.split_once(" {")).map_or(name, |(name, _)| name);
        tables.entry(name.into()).or_default().push_str(line);
    }
    Ok(tables)
}

/// Its subject is a table's family and name. The table is replaced in one step.
pub(super) static TABLE: SettingKind = SettingKind {
    name: "nftables",
    describe: |table| format!("the nftables table {table}"),
    read: |host, table| Ok(tables(host)?.remove(table).unwrap_or_default()),
    restore: |host, table, text| {
        run(host, &format!("add table {table}\ndelete table {table}\n{}", text.unwrap_or_default()))
    },
};

/// Tables that iptables or firewalld keeps in nftables can be put back only by that program.
pub(super) fn own_tables(host: &Reader) -> Vec<Setting> {
    let chains = ["INPUT", "FORWARD", "OUTPUT", "PREROUTING", "POSTROUTING"];
    let is_of_iptables = |name: &str, text: &str| {
        name.starts_with("ip")
            && host.which("iptables").is_some()
            && chains.iter().any(|chain| text.contains(&format!("\tchain {chain} {{")))
    };
    let all = tables(host).unwrap_or_default().into_iter();
    let own = all.filter(|(name, text)| !name.ends_with(" firewalld") && !is_of_iptables(name, text));
    own.map(|(name, _)| TABLE.of(name)).collect()
}

/// `text`, if it can be a name or a keyword in a command.
pub(crate) fn identifier(text: &str) -> Result<&str> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "_-./".contains(letter);
    if text.is_empty() || text.starts_with('-') || !text.chars().all(is_allowed) {
        return Err(error!("{text:?} cannot be a name in nftables").hint("use letters, digits, '_' and '-'"));
    }
    Ok(text)
}

/// `text`, unless it would end the command that it is part of.
pub(crate) fn clause(text: &str) -> Result<&str> {
    let mut unquoted = text.split('"').step_by(2);
    if text.contains(['\n', '\r']) || unquoted.any(|part| part.contains([';', '#'])) {
        return Err(error!("{text:?} has a line break, ';' or '#' in it").hint("give one rule at a time"));
    }
    Ok(text)
}

#[derive(Default)]
pub(crate) struct Chain {
    /// Of a base chain, such as `type filter hook input priority filter`.
    pub hook: Option<String>,
    pub policy: Option<String>,
    /// Each with its handle, without its comment and the values of its counters.
    pub rules: Vec<(u32, String)>,
}

#[derive(Default)]
pub(crate) struct Contents {
    pub chains: IndexMap<String, Chain>,
    /// The declarations of sets, maps and named objects, which rules may refer to.
    objects: String,
}

impl Contents {
    fn parse(listing: &str) -> Self {
        let (mut contents, mut current, mut is_object) = (Self::default(), None, false);
        for line in listing.lines() {
            let (text, handle) = line.rsplit_once(" # handle ").unwrap_or((line, ""));
            if let Some(head) = text.strip_prefix('\t').filter(|rest| !rest.starts_with(['\t', '}'])) {
                current = head.strip_prefix("chain ").map(|rest| rest.trim_end_matches(" {").to_owned());
                // A flowtable names devices, which the scratch namespace lacks.
                is_object = current.is_none() && head.ends_with('{') && !head.starts_with("flowtable");
            }
            if is_object && text.starts_with('\t') {
                contents.objects.extend([text, "\n"]);
            }
            let Some(name) = &current else { continue };
            let chain = contents.chains.entry(name.clone()).or_default();
            let Some(text) = text.strip_prefix("\t\t") else { continue };
            if let Ok(handle) = handle.parse() {
                chain.rules.push((handle, text.split(" comment \"").next().unwrap_or(text).into()));
            } else if let Some((hook, rest)) = text.split_once(';').filter(|_| text.starts_with("type ")) {
                chain.hook = Some(hook.into());
                chain.policy = Some(if rest.contains("policy drop") { "drop" } else { "accept" }.into());
            }
        }
        contents
    }
}

pub(crate) struct Table {
    family: &'static str,
    name: String,
}

impl std::fmt::Display for Table {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}", self.family, self.name)
    }
}

const LIST: [&str; 5] = ["--handle", "--stateless", "--terse", "list", "table"];

impl Table {
    pub fn new(family: AddressFamily, name: &str) -> Result<Self> {
        Ok(Self { family: family.0, name: identifier(name)?.into() })
    }

    /// `None` if there is no such table.
    pub fn read(&self, host: &Reader) -> Result<Option<Contents>> {
        let heading = format!("table {self}");
        if !query(host, &["list", "tables", self.family])?.lines().any(|line| line == heading) {
            return Ok(None);
        }
        Ok(Some(Contents::parse(&query(host, &[&LIST[..], &[self.family, self.name.as_str()]].concat())?)))
    }

    /// The handles of the rules with this meaning. Only the kernel and nft together know how a rule will be
    /// listed, so it is added to an empty copy of the table, in a network namespace that lasts for a moment.
    pub fn find(&self, host: &Reader, contents: &Contents, chain: &str, rule: &str) -> Result<Vec<u32>> {
        let Some(real) = contents.chains.get(chain).filter(|chain| !chain.rules.is_empty()) else {
            return Ok(Vec::new());
        };
        let words: Vec<_> = clause(rule)?.split_whitespace().collect();
        let targets = words.windows(2).filter(|pair| ["jump", "goto"].contains(&pair[0])).map(|pair| pair[1]);
        let mut script = format!("table {self} {{\n{}}}\n", contents.objects);
        for name in contents.chains.keys().map(String::as_str).chain(targets) {
            script += &format!("add chain {self} {name}\n");
        }
        script += &format!("add rule {self} {chain} {rule}\n");
        host.require_program("unshare", "util-linux")?;
        let nft = host.which("nft").unwrap_or_default();
        let trial = Command::new("unshare")
            .args(["-n", "sh", "-c", r#""$0" -f - && "$0" "$@""#, nft.as_str()])
            .args(LIST)
            .args([self.family, self.name.as_str()])
            .stdin(script);
        let listing =
            host.query(&trial)?.checked().map_err(|cause| cause.during("cannot try the rule out"))?;
        let tried = Contents::parse(&listing.stdout).chains.swap_remove(chain).unwrap_or_default().rules;
        let same = real.rules.iter().filter(|(_, text)| tried.iter().any(|(_, wanted)| wanted == text));
        Ok(same.map(|(handle, _)| *handle).collect())
    }
}
