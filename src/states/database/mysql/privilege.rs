//! Privileges and what they are on, read alike from a tree and from `SHOW GRANTS`.

use std::collections::BTreeSet;
use std::fmt;

use super::server::identifier;
use crate::error::{Result, error};

pub(super) const ALL: &str = "ALL PRIVILEGES";
pub(super) const GRANT_OPTION: &str = "GRANT OPTION";

/// Other names that a server accepts, and the one that is used here.
const SYNONYMS: &[(&str, &str)] = &[
    ("ALL", ALL),
    ("BINLOG MONITOR", "REPLICATION CLIENT"),
    ("REPLICATION REPLICA", "REPLICATION SLAVE"),
    ("REPLICATION REPLICA ADMIN", "REPLICATION SLAVE ADMIN"),
    ("REPLICA MONITOR", "SLAVE MONITOR"),
];

/// MySQL 8 spells out ALL on `*.*`, as these and then its dynamic privileges.
const SPELLED_OUT: &str = "SELECT,INSERT,UPDATE,DELETE,CREATE,DROP,RELOAD,SHUTDOWN,PROCESS,FILE,REFERENCES,INDEX,\
    ALTER,SHOW DATABASES,SUPER,CREATE TEMPORARY TABLES,LOCK TABLES,EXECUTE,REPLICATION SLAVE,REPLICATION CLIENT,\
    CREATE VIEW,SHOW VIEW,CREATE ROUTINE,ALTER ROUTINE,CREATE USER,EVENT,TRIGGER,CREATE TABLESPACE,CREATE ROLE,\
    DROP ROLE";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Privilege {
    pub name: String,
    pub column: Option<String>,
}

pub(super) type Privileges = BTreeSet<Privilege>;

impl Privilege {
    pub fn whole(name: &str) -> Self {
        Self { name: name.to_owned(), column: None }
    }

    /// Whether it is among `held`, or a part of one of them.
    pub fn follows_from(&self, held: &Privileges) -> bool {
        let has = |name: &str| held.contains(&Self::whole(name));
        let has_all = has(ALL) || SPELLED_OUT.split(',').all(has);
        held.contains(self) || has(&self.name) || (has_all && self.name != GRANT_OPTION)
    }
}

impl fmt::Display for Privilege {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.column {
            Some(column) => write!(out, "{} ({})", self.name, identifier(column)),
            None => out.write_str(&self.name),
        }
    }
}

/// Splits at each `separator` that is outside quotes and parentheses.
pub(super) fn split_outside<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    let (mut parts, mut start, mut quote, mut depth) = (Vec::new(), 0, None, 0_usize);
    for (at, letter) in text.char_indices() {
        match (quote, letter) {
            (Some(open), _) => quote = (letter != open).then_some(open),
            (None, '`' | '"' | '\'') => quote = Some(letter),
            (None, '(') => depth += 1,
            (None, ')') => depth = depth.saturating_sub(1),
            _ if depth == 0 && at >= start && text[at..].starts_with(separator) => {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

fn unquoted(name: &str) -> String {
    let name = name.trim();
    let inside =
        |quote: &str| Some(name.strip_prefix(quote)?.strip_suffix(quote)?.replace(&quote.repeat(2), quote));
    inside("`").or_else(|| inside("\"")).unwrap_or_else(|| name.to_owned())
}

/// Reads a list such as `select (id, name), Insert`. USAGE means no privilege, and is left out.
pub(super) fn parse(list: &str) -> Result<Privileges> {
    let mut privileges = Privileges::new();
    for item in split_outside(list, ",").into_iter().map(str::trim).filter(|item| !item.is_empty()) {
        let with_columns = item.strip_suffix(')').and_then(|item| item.split_once('('));
        let (name, columns) = with_columns.map_or((item, None), |(name, columns)| (name, Some(columns)));
        let name = Vec::from_iter(name.split_whitespace()).join(" ").to_uppercase();
        if name.is_empty()
            || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_ ".contains(letter))
        {
            return Err(
                error!("'{item}' is not a privilege").hint("list words such as SELECT, with commas between")
            );
        }
        let name =
            SYNONYMS.iter().find(|(other, _)| *other == name).map_or(name.as_str(), |(_, usual)| usual);
        match columns {
            None => privileges.extend((name != "USAGE").then(|| Privilege::whole(name))),
            Some(columns) => privileges.extend(split_outside(columns, ",").into_iter().map(|column| {
                Privilege { name: name.to_owned(), column: Some(unquoted(column).to_lowercase()) }
            })),
        }
    }
    Ok(privileges)
}

/// A database and a table, each `None` for `*`.
#[derive(Clone, PartialEq)]
pub(super) struct Target(Option<String>, Option<String>);

impl Target {
    pub fn parse(text: &str) -> Option<Self> {
        let name = |part: &str| (part.trim() != "*").then(|| unquoted(part));
        let table = *split_outside(text, ".").last()?;
        let database = text.strip_suffix(table)?.strip_suffix('.')?;
        (!database.is_empty() && !table.is_empty()).then(|| Self(name(database), name(table)))
    }

    /// In a grant on a whole database, `_` stands for any character unless it is escaped.
    pub fn escaped(self) -> Self {
        match self {
            Self(Some(database), None) => Self(Some(database.replace(r"\_", "_").replace('_', r"\_")), None),
            other => other,
        }
    }

    /// Whether both spell the same names, escaped or not.
    pub fn resembles(&self, other: &Self) -> bool {
        self.clone().escaped() == other.clone().escaped()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [database, table] = [&self.0, &self.1].map(|name| name.as_deref().map_or("*".into(), identifier));
        write!(out, "{database}.{table}")
    }
}

/// A line of `SHOW GRANTS`, unless it is about a role, a proxy or a routine.
pub(super) fn read_grant(line: &str) -> Option<(Target, Privileges)> {
    let [list, rest, ..] = split_outside(line.strip_prefix("GRANT ")?, " ON ")[..] else { return None };
    let [target, grantee, ..] = split_outside(rest, " TO ")[..] else { return None };
    if list == "PROXY" || split_outside(target, " ").len() > 1 {
        return None;
    }
    let mut privileges = parse(list).ok()?;
    if split_outside(grantee, " GRANT OPTION").len() > 1 {
        privileges.insert(Privilege::whole(GRANT_OPTION));
    }
    Some((Target::parse(target)?, privileges))
}
