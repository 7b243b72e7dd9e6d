//! Which strings are secret, and masking them in all that brine prints.

use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex};

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use super::{Body, HostReport};
use crate::error::Error;
use crate::pattern::wildcard;
use crate::system::locked;
use crate::value::{Map, Value, str_repr};

const MASK: &str = "********";
const SHORTEST_SECRET: usize = 6;

const DEFAULT_KEY_PATTERNS: &[&str] = &[
    "*password*",
    "*passwd*",
    "*passphrase*",
    "*secret*",
    "*token*",
    "*private_key*",
    "*api_key*",
    "*apikey*",
];

/// Every host's secrets and the patterns that found them, for text that belongs to no one host.
static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(|| {
    let key_patterns = DEFAULT_KEY_PATTERNS.iter().map(ToString::to_string).collect();
    Mutex::new(Known { spellings: BTreeSet::new(), key_patterns })
});

struct Known {
    spellings: BTreeSet<String>,
    key_patterns: Vec<String>,
}

/// The secrets of one host.
#[derive(Debug, Default)]
pub(crate) struct Secrets {
    spellings: BTreeSet<String>,
    finder: Option<AhoCorasick>,
}

impl Secrets {
    /// Replaces the `secret_keys` wildcards for this process. Without any, pillar holds no secrets.
    pub fn stand_under(key_patterns: Vec<String>) {
        locked(&KNOWN).key_patterns = key_patterns.iter().map(|pattern| pattern.to_lowercase()).collect();
    }

    pub(super) fn of_all_hosts() -> Self {
        let spellings = locked(&KNOWN).spellings.clone();
        Self { finder: AhoCorasick::new(&spellings).ok(), spellings }
    }

    /// Learns the strings under secret keys, at any depth.
    pub fn learn_from(&mut self, pillar: &Map) {
        let patterns = locked(&KNOWN).key_patterns.clone();
        let mut found = Vec::new();
        for (key, value) in pillar {
            find(value, is_secret_key(&key.to_string(), &patterns), &patterns, &mut found);
        }
        self.learn(found);
    }

    pub fn learn(&mut self, secrets: impl IntoIterator<Item = String>) {
        let before = self.spellings.len();
        self.spellings.extend(secrets.into_iter().flat_map(|secret| spellings(&secret)));
        if self.spellings.len() > before {
            self.finder = AhoCorasick::new(&self.spellings).ok();
            locked(&KNOWN).spellings.extend(self.spellings.iter().cloned());
        }
    }

    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        self.finder.as_ref().is_some_and(|finder| finder.is_match(bytes))
    }

    pub fn occur_in_value(&self, value: &Value) -> bool {
        match value {
            Value::Str(text) => self.occur_in(text.as_bytes()),
            Value::Bytes(bytes) => self.occur_in(bytes),
            Value::List(items) => items.iter().any(|item| self.occur_in_value(item)),
            Value::Map(entries) => entries.values().any(|item| self.occur_in_value(item)),
            _ => false,
        }
    }

    pub fn mask(&self, text: &str) -> String {
        let Some(finder) = &self.finder else { return text.to_owned() };
        let mut spans: Vec<_> = finder.find_overlapping_iter(text).map(|found| found.range()).collect();
        spans.sort_by_key(|span| span.start);
        let (mut masked, mut copied) = (String::new(), 0);
        for span in spans {
            if span.start >= copied {
                masked += &text[copied..span.start];
                masked += MASK;
            }
            copied = copied.max(span.end);
        }
        masked + &text[copied..]
    }

    pub fn masked(&self, mut error: Error) -> Error {
        error.rewrite(|text| self.mask(text));
        error
    }

    pub fn mask_value(&self, value: &mut Value) {
        match value {
            Value::Str(text) => *text = self.mask(text),
            Value::Bytes(bytes) if self.occur_in(bytes) => *value = MASK.into(),
            Value::List(items) => items.iter_mut().for_each(|item| self.mask_value(item)),
            Value::Map(entries) => self.mask_map(entries),
            _ => {}
        }
    }

    fn mask_map(&self, entries: &mut Map) {
        for (mut key, mut value) in std::mem::take(&mut **entries) {
            self.mask_value(&mut key);
            self.mask_value(&mut value);
            entries.set(key, value);
        }
    }

    /// Masks states and errors. A function's value is what was asked for, and is left alone.
    pub fn mask_report(&self, report: &mut HostReport) {
        if self.finder.is_none() {
            return;
        }
        let mask_error = |error: &mut Error| error.rewrite(|text| self.mask(text));
        report.errors.iter_mut().chain(&mut report.warnings).for_each(mask_error);
        let mut texts: Vec<_> = report.passes.iter_mut().collect();
        match &mut report.body {
            Body::States(states) => {
                for state in states {
                    let result = &mut state.result;
                    self.mask_map(&mut result.changes);
                    texts.extend([&mut state.id, &mut state.name, &mut result.name, &mut result.comment]);
                    texts.extend(&mut result.warnings);
                }
            }
            Body::Described { data, text } => {
                self.mask_value(data);
                texts.push(text);
            }
            _ => {}
        }
        texts.into_iter().for_each(|text| *text = self.mask(text));
    }
}

/// Masks the secrets of every host.
pub(super) fn mask_known(text: &str) -> String {
    let present = locked(&KNOWN).spellings.iter().filter(|secret| text.contains(*secret)).cloned().collect();
    let finder = AhoCorasick::new(&present).ok();
    Secrets { spellings: present, finder }.mask(text)
}

/// Masks a line of a file that may never have compiled, so that its secrets are known only by their key.
pub(super) fn mask_source(line: &str) -> String {
    let patterns = locked(&KNOWN).key_patterns.clone();
    // Ansible's inventories have `ansible_ssh_pass=…` on a host's own line.
    let of_ansible = line.match_indices("ansible_").find_map(|(start, _)| {
        let end = start + line[start..].find(['=', ':'])?;
        line[start..end].contains("_pass").then_some(end)
    });
    if let Some(end) = of_ansible.filter(|_| !patterns.is_empty()) {
        return mask_known(&format!("{}{MASK}", &line[..=end]));
    }
    let secret_from = line.match_indices(": ").map(|(at, _)| at).find(|&at| {
        let key = line[..at].rsplit([' ', '\t', '{', ',']).next().unwrap_or_default();
        is_secret_key(key, &patterns)
    });
    match secret_from {
        Some(at) if !line[at..].contains("{{") => format!("{}: {MASK}", &line[..at]),
        _ => mask_known(line),
    }
}

fn is_secret_key(key: &str, patterns: &[String]) -> bool {
    let key = key.to_lowercase();
    patterns.iter().any(|pattern| wildcard(pattern, &key))
}

fn find(value: &Value, is_secret: bool, patterns: &[String], found: &mut Vec<String>) {
    match value {
        Value::Str(text) if is_secret => found.push(text.clone()),
        Value::List(items) => items.iter().for_each(|item| find(item, is_secret, patterns, found)),
        Value::Map(entries) => {
            for (key, value) in entries {
                find(value, is_secret || is_secret_key(&key.to_string(), patterns), patterns, found);
            }
        }
        _ => {}
    }
}

/// A secret as it may turn up: whole, line by line as in a diff, quoted, and in base64.
fn spellings(secret: &str) -> Vec<String> {
    let secret = secret.trim();
    if secret.chars().count() < SHORTEST_SECRET {
        return Vec::new();
    }
    let unquoted = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
    let mut all = vec![
        secret.to_owned(),
        unquoted(str_repr(secret)),
        unquoted(serde_json::Value::from(secret).to_string()),
        BASE64_STANDARD_NO_PAD.encode(secret),
    ];
    all.extend(
        secret.lines().map(str::trim).filter(|line| line.chars().count() >= SHORTEST_SECRET).map(Into::into),
    );
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn only_long_strings_under_secret_keys_are_masked() {
        let mut secrets = Secrets::default();
        let passwords = map! { "a" => "hunter22", "b" => vec!["22-more"], "short" => "12345", "key" => "line one\nline two" };
        secrets.learn_from(&map! { "db" => map! { "Passwords" => passwords, "user" => "postgres" } });
        assert_eq!(
            secrets.mask("postgres hunter22-more 12345 +line two"),
            "postgres ******** 12345 +********"
        );
        assert_eq!(mask_source("  db_password: [oops"), "  db_password: ********");
        assert_eq!(mask_source("web1: {host: a, passwd: hunter22"), "web1: {host: a, passwd: ********");
        assert_eq!(mask_source("  password: {{ pillar.x }}"), "  password: {{ pillar.x }}");
    }
}
