//! Which hosts a target picks: in top files, on the command line and in `match.*`.

use std::collections::HashSet;
use std::iter::Peekable;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;

use super::Config;
use super::config::flattened;
use super::nested_match::{Comparison, any};
use crate::error::{Result, error};
use crate::pattern::{Flags, Regex, has_wildcard, wildcard};
use crate::value::{Map, Value};

const MAX_NESTING: usize = 64;
/// How many words an expression may come to once its nodegroups are filled in.
const MAX_WORDS: usize = 100_000;
const MAX_KEY_PARTS: usize = 16;

/// Each kind of matcher, with the letter that names it in a compound expression.
const KINDS: [(&str, Option<char>); 11] = [
    ("glob", None),
    ("compound", None),
    ("pillar_exact", None),
    ("pcre", Some('E')),
    ("list", Some('L')),
    ("grain", Some('G')),
    ("grain_pcre", Some('P')),
    ("pillar", Some('I')),
    ("pillar_pcre", Some('J')),
    ("ipcidr", Some('S')),
    ("nodegroup", Some('N')),
];

/// A host, as far as matching needs it. Only what an expression names is asked for.
pub(crate) trait Subject {
    fn id(&self) -> &str;
    fn grain(&self, top_level_name: &str) -> Result<Option<Value>>;
    /// For an expression that starts with `*:`.
    fn grains(&self) -> Result<Map>;
    fn pillar(&self) -> Result<&Map>;
}

#[derive(Clone)]
pub(crate) struct Matcher(Test);

#[derive(Clone)]
enum Test {
    Glob(String),
    Regex(Regex),
    List(Arc<HashSet<String>>),
    Network(IpNet),
    Grain(Nested),
    Pillar(Nested),
    Not(Box<Test>),
    All(Vec<Test>),
    Any(Vec<Test>),
}

#[derive(Clone)]
struct Nested {
    expression: String,
    delimiter: String,
    comparison: Comparison,
}

fn unknown_kind(kind: &str) -> crate::error::Error {
    let names = KINDS.map(|(name, _)| name);
    error!("there is no matcher '{kind}'")
        .suggest(kind, names)
        .hint(format!("use one of {}", names.join(", ")))
}

impl Matcher {
    pub fn kind(name: &str) -> Result<&'static str> {
        KINDS.iter().map(|(known, _)| *known).find(|known| *known == name).ok_or_else(|| unknown_kind(name))
    }

    /// `kind` is what a top file writes after `match:`. A malformed target is an error, not a miss.
    pub fn parse(expression: &str, kind: &str, config: &Config) -> Result<Self> {
        Self::parse_delimited(expression, kind, ":", config)
    }

    /// As [`Matcher::parse`], with another delimiter between the keys of a grain or of pillar.
    pub fn parse_delimited(expression: &str, kind: &str, delimiter: &str, config: &Config) -> Result<Self> {
        let test =
            Parser { config, groups: Vec::new(), words: 0, depth: 0 }.test(expression, kind, delimiter);
        test.map(Self).map_err(|error| error.during(format_args!("the target '{expression}'")))
    }

    /// Narrows it to these ids. No other host is asked anything.
    pub fn among(self, ids: HashSet<String>) -> Self {
        Self(Test::All(vec![Test::List(Arc::new(ids)), self.0]))
    }

    pub fn matches(&self, subject: &dyn Subject) -> Result<bool> {
        self.0.matches(subject)
    }

    /// Whether the answer may depend on what a host says about itself.
    pub fn reads_grains(&self) -> bool {
        self.0.has(&|test| matches!(test, Test::Grain(_) | Test::Network(_)))
    }

    /// The top-level grains that it names, sorted.
    pub fn grain_names(&self) -> Vec<&str> {
        let mut names = Vec::from_iter(self.0.simple_parts().into_iter().filter_map(|test| match test {
            Test::Network(network) => Some(address_grain(network)),
            Test::Grain(nested) => Some(nested.top_key()).filter(|name| *name != "*"),
            _ => None,
        }));
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The hosts that it picks, if it does nothing but list them.
    pub fn ids(&self) -> Option<Vec<&str>> {
        self.0.ids()
    }

    pub fn reads_pillar(&self) -> bool {
        self.0.has(&|test| matches!(test, Test::Pillar(_)))
    }
}

impl Test {
    fn has(&self, wanted: &dyn Fn(&Test) -> bool) -> bool {
        self.simple_parts().into_iter().any(wanted)
    }

    fn simple_parts(&self) -> Vec<&Self> {
        match self {
            Self::Not(inner) => inner.simple_parts(),
            Self::All(tests) | Self::Any(tests) => tests.iter().flat_map(Self::simple_parts).collect(),
            simple => vec![simple],
        }
    }

    fn ids(&self) -> Option<Vec<&str>> {
        match self {
            Self::Glob(pattern) if !has_wildcard(pattern) => Some(vec![pattern]),
            Self::List(ids) => Some(ids.iter().map(String::as_str).collect()),
            Self::All(tests) if tests.len() == 1 => tests[0].ids(),
            Self::Any(tests) => Some(tests.iter().map(Self::ids).collect::<Option<Vec<_>>>()?.concat()),
            _ => None,
        }
    }

    fn matches(&self, subject: &dyn Subject) -> Result<bool> {
        Ok(match self {
            Self::Glob(pattern) => wildcard(pattern, subject.id()),
            Self::Regex(pattern) => pattern.match_start(subject.id())?.is_some(),
            Self::List(ids) => ids.contains(subject.id()),
            Self::Network(network) => {
                let grain = subject.grain(address_grain(network))?.unwrap_or_default();
                let mut addresses =
                    grain.one_or_many().iter().filter_map(|text| text.as_str()?.parse::<IpAddr>().ok());
                addresses.any(|address| network.contains(&address))
            }
            Self::Grain(nested) => match nested.top_key() {
                "*" => nested.is_in(&subject.grains()?)?,
                name => {
                    nested.is_in(&subject.grain(name)?.map(|grain| (name, grain)).into_iter().collect())?
                }
            },
            Self::Pillar(nested) => nested.is_in(subject.pillar()?)?,
            Self::Not(inner) => !inner.matches(subject)?,
            Self::All(tests) => !any(tests, |test| Ok(!test.matches(subject)?))?,
            Self::Any(tests) => any(tests, |test| test.matches(subject))?,
        })
    }
}

impl Nested {
    fn new(expression: &str, delimiter: &str, comparison: Comparison) -> Result<Self> {
        let parts = expression.matches(delimiter).count() + 1;
        if delimiter.is_empty() || parts < 2 {
            return Err(error!("'{expression}' names no value").hint(format!("write KEY{delimiter}VALUE")));
        }
        if parts.max(expression.matches(':').count()) > MAX_KEY_PARTS {
            return Err(error!("it has more than {MAX_KEY_PARTS} keys").hint("match on a shorter path"));
        }
        comparison.check(expression, delimiter)?;
        Ok(Self { expression: expression.into(), delimiter: delimiter.into(), comparison })
    }

    fn top_key(&self) -> &str {
        self.expression.split(&self.delimiter).next().unwrap_or_default()
    }

    fn is_in(&self, data: &Map) -> Result<bool> {
        self.comparison.finds(data, &self.expression, &self.delimiter)
    }
}

type Words<'w> = Peekable<std::vec::IntoIter<&'w str>>;

struct Parser<'a> {
    config: &'a Config,
    /// The nodegroups that are being filled in.
    groups: Vec<String>,
    words: usize,
    depth: usize,
}

impl Parser<'_> {
    fn test(&mut self, expression: &str, kind: &str, delimiter: &str) -> Result<Test> {
        let nested = |comparison| Nested::new(expression, delimiter, comparison);
        Ok(match kind.to_lowercase().as_str() {
            "glob" => Test::Glob(expression.into()),
            "pcre" => Test::Regex(Regex::new(expression, Flags::NONE)?),
            "list" => Test::List(Arc::new(expression.split(',').map(|id| id.trim().to_owned()).collect())),
            "grain" => Test::Grain(nested(Comparison::Glob)?),
            "grain_pcre" => Test::Grain(nested(Comparison::Regex)?),
            "pillar" => Test::Pillar(nested(Comparison::Glob)?),
            "pillar_pcre" => Test::Pillar(nested(Comparison::Regex)?),
            "pillar_exact" => Test::Pillar(nested(Comparison::Exact)?),
            "ipcidr" => Test::Network(network(expression)?),
            "nodegroup" => self.nodegroup(expression)?,
            "compound" => self.compound(expression.split_whitespace().collect())?,
            _ => return Err(unknown_kind(kind)),
        })
    }

    fn compound(&mut self, words: Vec<&str>) -> Result<Test> {
        let mut words = words.into_iter().peekable();
        let test = self.alternatives(&mut words)?;
        match words.next() {
            None => Ok(test),
            Some(word) => Err(error!("'{word}' is out of place").hint("join the parts with 'and' or 'or'")),
        }
    }

    fn alternatives(&mut self, words: &mut Words) -> Result<Test> {
        let mut either = Vec::new();
        loop {
            let mut all = vec![self.term(words)?];
            // `a not b` means `a and not b`.
            while words.next_if_eq(&"and").is_some() || words.peek() == Some(&"not") {
                all.push(self.term(words)?);
            }
            either.push(Test::All(all));
            if words.next_if_eq(&"or").is_none() {
                return Ok(Test::Any(either));
            }
        }
    }

    fn term(&mut self, words: &mut Words) -> Result<Test> {
        self.words += 1;
        self.depth += 1;
        if self.depth > MAX_NESTING || self.words > MAX_WORDS {
            return Err(
                error!("it is nested more than {MAX_NESTING} deep, or is too long").hint("simplify it")
            );
        }
        let test = match words.next() {
            None => return Err(error!("it ends too soon").hint("finish the expression")),
            Some(word @ ("and" | "or" | ")")) => {
                return Err(error!("'{word}' has nothing before it").hint("remove it, or add a target"));
            }
            Some("not") => Test::Not(Box::new(self.term(words)?)),
            Some("(") => {
                let inner = self.alternatives(words)?;
                if words.next() != Some(")") {
                    return Err(error!("a '(' is not closed").hint("put spaces round each bracket"));
                }
                inner
            }
            Some(word) => self.word(word)?,
        };
        self.depth -= 1;
        Ok(test)
    }

    /// A glob, `G@os:Debian`, or `G|@path|with:colon`.
    fn word(&mut self, word: &str) -> Result<Test> {
        let Some((prefix, pattern)) = word.split_once('@').filter(|(_, pattern)| !pattern.is_empty()) else {
            return Ok(Test::Glob(word.into()));
        };
        let mut letters = prefix.chars();
        let (letter, delimiter) = (letters.next(), letters.as_str());
        let kind = KINDS.iter().find(|(_, known)| known.is_some() && *known == letter).map(|(name, _)| *name);
        match (kind, letter, delimiter.chars().count()) {
            (Some(kind), _, 0) => self.test(pattern, kind, ":"),
            (Some(kind), Some('G' | 'P' | 'I' | 'J'), 1) => self.test(pattern, kind, delimiter),
            (None, Some('R' | 'T' | 'M'), 0) => {
                Err(error!("brine has no '{prefix}@' matcher").hint("use G@, P@, I@, J@, L@, E@, S@ or N@"))
            }
            _ => Ok(Test::Glob(word.into())),
        }
    }

    fn nodegroup(&mut self, name: &str) -> Result<Test> {
        if self.groups.iter().any(|open| open == name) {
            return Err(
                error!("the nodegroup '{name}' contains itself").hint("break the cycle in 'nodegroups'")
            );
        }
        let settings =
            ["ssh_list_nodegroups", "nodegroups"].into_iter().filter_map(|key| self.config.get(key));
        let groups: Map = settings.flat_map(flattened).collect();
        let words: Vec<String> = match groups.traverse(name, "\0") {
            Some(Value::List(words)) => words.iter().map(Value::to_string).collect(),
            Some(Value::None) => Vec::new(),
            Some(text) => text.to_string().split_whitespace().map(String::from).collect(),
            None if let Some(ids) = self.config.roster_group(name) => return Ok(Test::List(ids)),
            None => {
                let known = groups.keys().map(Value::to_string).chain(self.config.nodegroup_names());
                let unknown = error!("there is no nodegroup '{name}'").suggest(name, known);
                return Err(unknown.hint("define it under 'nodegroups' in the configuration"));
            }
        };
        let is_syntax = |word: &String| {
            ["and", "or", "not", "(", ")"].contains(&word.as_str())
                || word.contains('*')
                || matches!(word.as_bytes(), [b'A'..=b'Z', b'@', ..])
        };
        if !words.iter().any(is_syntax) {
            let is_regex = words.iter().any(|word| word.contains(['(', ')', '[', ']', '{', '}', '\\', '?']));
            return self.test(&words.join(","), if is_regex { "pcre" } else { "list" }, ":");
        }
        self.groups.push(name.into());
        let test = self.compound(words.iter().map(String::as_str).collect());
        self.groups.pop();
        test
    }
}

fn address_grain(network: &IpNet) -> &'static str {
    if network.addr().is_ipv4() { "ipv4" } else { "ipv6" }
}

fn network(text: &str) -> Result<IpNet> {
    let with_mask = || {
        let (address, mask) = text.split_once('/')?;
        IpNet::with_netmask(address.parse().ok()?, mask.parse().ok()?).ok()
    };
    let network =
        text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from)).or_else(with_mask);
    match network {
        Some(network) if network == network.trunc() => Ok(network),
        Some(network) => Err(error!("'{text}' has host bits set").hint(format!("write {}", network.trunc()))),
        None => Err(error!("'{text}' is not an address or a network").hint("write it like 10.0.0.0/24")),
    }
}
