//! What a check has found: each finding at its own line, and without the warnings that are turned off.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use crate::error::{Error, Kind, Place, Result, error};
use crate::report::{Body, HostReport};
use crate::rollout::WARNINGS;
use crate::tree::{self, Config};
use crate::value::{Value, map};

const UNDECIDED: &str = "undecided";

#[derive(Default)]
pub(super) struct Findings {
    pub is_strict: bool,
    by_cause: IndexMap<(Option<Place>, String), Error>,
    /// Of all hosts together.
    pub states: i64,
    /// The first error that is no one host's.
    pub of_tree: Option<Error>,
    allowed: Vec<String>,
    sources: HashMap<String, Vec<String>>,
}

pub(super) fn name_of(finding: &Error) -> Option<&str> {
    if let Kind::Named(name) = finding.kind() { Some(name) } else { None }
}

/// Whether the line has the comment `brine: KEYWORD NAME, ...`.
fn allows(line: &str, keyword: &str, name: &str) -> bool {
    let Some((_, directive)) = line.split_once('#').and_then(|(_, comment)| comment.split_once("brine:"))
    else {
        return false;
    };
    let mut words = directive.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    words.next().is_some_and(|first| first.eq_ignore_ascii_case(keyword))
        && words.any(|word| word.eq_ignore_ascii_case(name))
}

/// A state's findings come with its first line. This finds the one below that has the word at fault.
fn own_line(lines: &[String], first: u32, word: &str) -> Option<u32> {
    let mut block = (1..).zip(lines).skip((first as usize).checked_sub(1)?);
    let (_, head) = block.next()?;
    let names = |line: &str| {
        let is_whole = |(at, _): (usize, &str)| {
            !line[at + word.len()..].starts_with(|next: char| next.is_alphanumeric() || next == '_')
        };
        let is_key_or_address =
            line.trim_start_matches([' ', '-', '\'', '"']).starts_with(word) || word.contains("://");
        is_key_or_address && line.match_indices(word).any(is_whole)
    };
    let mut block = block.take_while(|(_, line)| {
        line.is_empty() || line.starts_with([' ', '#']) || line.starts_with("{%") || line.starts_with("{#")
    });
    block.find(|(_, line)| !names(head) && names(line)).map(|(number, _)| number)
}

impl Findings {
    pub fn new(config: &Config, by_flag: &[String]) -> Result<Self> {
        let mut allowed = config.setting::<Option<Vec<String>>>("check_allow")?.unwrap_or_default();
        allowed.extend_from_slice(by_flag);
        allowed.iter_mut().for_each(|name| *name = name.trim().to_lowercase());
        let names = Vec::from_iter(WARNINGS.iter().map(|(name, _)| *name));
        if let Some(unknown) = allowed.iter().find(|name| !names.contains(&name.as_str())) {
            let refusal = error!("there is no warning '{unknown}'").suggest(unknown, &names);
            return Err(config.blame("check_allow", refusal.hint(format!("there are {}", names.join(", ")))));
        }
        Ok(Self {
            allowed,
            is_strict: config.setting::<Option<bool>>("check_strict")?.unwrap_or(false),
            ..Self::default()
        })
    }

    /// The finding at its own line, unless it is turned off.
    pub fn admit(&mut self, finding: &Error) -> Option<Error> {
        let (mut finding, mut is_off) = (finding.clone(), false);
        if let Some(Place { file, line: first }) = finding.place().cloned() {
            let read = |file: &String| {
                tree::read_text(file.as_ref()).unwrap_or_default().lines().map(String::from).collect()
            };
            let lines = self.sources.entry(file.clone()).or_insert_with_key(read);
            let line = finding.word().and_then(|word| own_line(lines, first, word)).unwrap_or(first);
            let is_near = |number: u32, text: &str| {
                let is_alone = text.trim_start().starts_with(['#', '{']);
                line == 0
                    || [line, first].iter().any(|near| number == *near || is_alone && number + 1 == *near)
            };
            is_off = name_of(&finding).is_some_and(|name| {
                (1..).zip(lines.iter()).any(|(number, text)| {
                    allows(text, "allow-file", name) || is_near(number, text) && allows(text, "allow", name)
                })
            });
            finding = finding.moved_to(Place::new(file, line));
        }
        let is_off = is_off || name_of(&finding).is_some_and(|name| self.allowed.iter().any(|it| it == name));
        // Hosts stop at one line for slightly different reasons, and get different hints.
        let is_at_line = finding.place().is_some_and(|place| place.line > 0);
        let cause =
            if is_at_line && (name_of(&finding) == Some(UNDECIDED) || *finding.kind() == Kind::NeedsSalt) {
                ""
            } else {
                finding.message()
            };
        let key = (finding.place().cloned(), cause.to_owned());
        (!is_off).then(|| self.by_cause.entry(key).or_insert(finding).clone())
    }

    pub fn sift(&mut self, report: &mut HostReport) {
        for found in [&mut report.errors, &mut report.warnings] {
            *found =
                found.iter().filter_map(|it| self.admit(it)).collect::<IndexSet<_>>().into_iter().collect();
        }
        if let Body::Described { data: Value::Map(data), .. } = &mut report.body {
            self.states += data.get("states").and_then(Value::as_int).unwrap_or(0);
            let texts = |found: &[Error], is_undecided| {
                found
                    .iter()
                    .filter(|it| (name_of(it) == Some(UNDECIDED)) == is_undecided)
                    .map(ToString::to_string)
                    .collect::<Value>()
            };
            let (errors, warnings) = (&report.errors, &report.warnings);
            data.extend(map! { "errors" => texts(errors, false), "warnings" => texts(warnings, false), "undecided" => texts(warnings, true) });
        }
        if self.is_strict {
            report.errors.append(&mut report.warnings);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Error> {
        self.by_cause.values()
    }

    pub fn summary(&self, files: usize) -> String {
        let counted =
            |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let undecided = self.all().filter(|it| name_of(it) == Some(UNDECIDED));
        let undecided: HashSet<_> = undecided.map(|it| it.place().map(|place| &place.file)).collect();
        let warnings = self.all().filter(|it| name_of(it).is_some()).count();
        format!(
            "Checked {} from {}: {}, {}, {} undecided.",
            counted(self.states as usize, "state"),
            counted(files, "SLS file"),
            counted(self.by_cause.len() - warnings, "error"),
            counted(warnings, "warning"),
            counted(undecided.len(), "file"),
        )
    }
}
