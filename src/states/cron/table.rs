//! A crontab in Salt's layout: lines written by hand, a marker, and then variables and jobs.

use std::fmt;
use std::ops::RangeInclusive;

use crate::error::{Result, error};

// Tables that Salt wrote must stay readable, and the other way round.
const MARKER: &str = "# Lines below here are managed by Salt, do not edit";
const IDENTIFIER: &str = "SALT_CRON_IDENTIFIER:";
const DISABLED: &str = "#DISABLED#";

/// What `random` picks from, for each field. Every month has a 28th.
const RANDOM: [RangeInclusive<u32>; 5] = [0..=59, 0..=23, 1..=28, 1..=12, 0..=6];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Table {
    pub by_hand: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub jobs: Vec<Job>,
    /// Lines below the marker that belong to no job. Salt would drop them.
    strays: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Job {
    pub schedule: Schedule,
    pub command: String,
    pub identifier: Option<String>,
    pub comment: Option<String>,
    pub disabled: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Schedule {
    /// Minute, hour, day of the month, month and day of the week.
    Fields([String; 5]),
    /// Such as `@reboot`.
    Special(String),
}

/// A job as it is asked for: its fields may say `random` or `10:20`, and no comment keeps the old one.
pub(crate) struct Wanted(pub Job);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Unchanged,
    Added,
    Updated,
    Removed,
}

fn next_word(text: &str) -> Option<(&str, &str)> {
    text.trim_start().split_once([' ', '\t'])
}

/// Whether it is a job whose minute starts with `#`, which is how some trees switch one off.
fn is_switched_off(line: &str) -> bool {
    let is_time =
        |field: &str| !field.is_empty() && field.chars().all(|it| it.is_ascii_digit() || "*,-/".contains(it));
    line.strip_prefix('#')
        .is_some_and(|rest| rest.splitn(4, [' ', '\t']).take(3).filter(|it| is_time(it)).count() == 3)
}

fn parse_job(line: &str) -> Option<Job> {
    let enabled = line.strip_prefix(DISABLED);
    let (first, mut rest) = next_word(enabled.unwrap_or(line))?;
    let schedule = if first.starts_with('@') {
        Schedule::Special(first.to_owned())
    } else if first.starts_with('#') && !is_switched_off(line) {
        return None;
    } else {
        let mut fields = vec![first.to_owned()];
        for _ in 1..5 {
            let (field, after) = next_word(rest)?;
            fields.push(field.to_owned());
            rest = after;
        }
        Schedule::Fields(fields.try_into().ok()?)
    };
    let command = rest.trim_start().to_owned();
    Some(Job { schedule, command, identifier: None, comment: None, disabled: enabled.is_some() })
}

fn parse_variable(line: &str) -> Option<(String, String)> {
    let (name, value) = line.split_once('=')?;
    let is_name = name.split_whitespace().count() == 1 && !name.trim_start().starts_with(['#', '@']);
    is_name.then(|| (name.trim().to_owned(), value.to_owned()))
}

/// A comment as it reads back once it is written.
fn tidy<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let lines: Vec<_> = lines.map(|line| line.trim_start_matches(['#', ' ', '\t']).trim_end()).collect();
    lines.join("\n").trim_end().to_owned()
}

impl Table {
    pub fn parse(text: &str) -> Self {
        let mut lines = text.lines();
        let by_hand = lines.by_ref().take_while(|line| *line != MARKER).map(str::to_owned).collect();
        let mut table = Self { by_hand, ..Self::default() };
        let mut comments = Vec::new();
        for line in lines.filter(|line| *line != MARKER && !line.trim().is_empty()) {
            if let Some(variable) = parse_variable(line) {
                table.variables.push(variable);
            } else if let Some(mut job) = parse_job(line) {
                let split = |line: &&'_ str| line.split_once(IDENTIFIER).map(|(_, id)| id.to_owned());
                job.identifier = comments.iter().rev().find_map(split).filter(|id| !id.is_empty());
                let texts = comments.iter().filter_map(|line| line.split(IDENTIFIER).next());
                job.comment = (!comments.is_empty()).then(|| tidy(texts));
                comments.clear();
                table.jobs.push(job);
            } else if line.trim_start().starts_with('#') {
                comments.push(line);
            } else {
                table.strays.push(line.to_owned());
            }
        }
        table.strays.extend(comments.into_iter().map(str::to_owned));
        table
    }

    /// A job is known by its identifier, or by its command if it has none.
    fn find(&self, command: &str, identifier: Option<&str>, accept: impl Fn(&Job) -> bool) -> Option<usize> {
        let find = |is_it: &dyn Fn(&Job) -> bool| self.jobs.iter().position(|job| is_it(job) && accept(job));
        find(&|job| identifier.is_some() && job.identifier.as_deref() == identifier)
            .or_else(|| find(&|job| job.identifier.is_none() && job.command.trim_end() == command.trim()))
    }

    pub fn set_job(&mut self, Wanted(mut job): Wanted) -> Result<Outcome> {
        job.command = job.command.trim().to_owned();
        one_line("the command", &job.command)?;
        one_line("the identifier", job.identifier.as_deref().unwrap_or_default())?;
        let position = self.find(&job.command, job.identifier.as_deref(), |_| true);
        let old = position.and_then(|at| self.jobs.get(at));
        job.schedule = job.schedule.settle(old.map(|old| &old.schedule))?;
        job.comment = job.comment.map(|comment| tidy(comment.lines())).or_else(|| old?.comment.clone());
        // As text, an empty comment and none are the same.
        if old.is_some_and(|old| old.to_string() == job.to_string()) {
            return Ok(Outcome::Unchanged);
        }
        let replaced = position.map(|at| self.jobs.remove(at));
        self.jobs.push(job);
        Ok(if replaced.is_some() { Outcome::Updated } else { Outcome::Added })
    }

    pub fn remove_job(
        &mut self,
        command: &str,
        identifier: Option<&str>,
        on: impl Fn(&Schedule) -> bool,
    ) -> Outcome {
        let position = self.find(command, identifier, |job| on(&job.schedule));
        position.map(|at| self.jobs.remove(at)).map_or(Outcome::Unchanged, |_| Outcome::Removed)
    }

    pub fn set_variable(&mut self, name: &str, value: &str) -> Result<Outcome> {
        one_line("the value", value)?;
        let variable = (name.to_owned(), if value.is_empty() { "\"\"" } else { value }.to_owned());
        if parse_variable(&format!("{name}=")).is_none_or(|(read_back, _)| read_back != name) {
            return Err(error!("'{name}' cannot be the name of a variable").hint("use one word, with no '='"));
        }
        if self.variables.iter().rfind(|(old, _)| old == name) == Some(&variable) {
            return Ok(Outcome::Unchanged);
        }
        let existed = self.remove_variable(name) == Outcome::Removed;
        self.variables.push(variable);
        Ok(if existed { Outcome::Updated } else { Outcome::Added })
    }

    pub fn remove_variable(&mut self, name: &str) -> Outcome {
        let before = self.variables.len();
        self.variables.retain(|(old, _)| old != name);
        if self.variables.len() < before { Outcome::Removed } else { Outcome::Unchanged }
    }
}

/// A second line would be read as a job of its own.
fn one_line(what: &str, text: &str) -> Result<()> {
    if text.contains(['\n', '\r']) {
        return Err(error!("{what} has more than one line").hint("cron takes one; put the rest in a script"));
    }
    Ok(())
}

impl Schedule {
    /// Picks a number for each random field, unless `old` already has one that fits.
    fn settle(self, old: Option<&Self>) -> Result<Self> {
        let is_word = |word: &str| {
            !word.is_empty() && !word.contains(|letter: char| letter.is_whitespace() || letter == '#')
        };
        let mut fields = match self {
            Self::Special(word) if word.starts_with('@') && is_word(&word) => return Ok(Self::Special(word)),
            Self::Special(word) => {
                return Err(error!("'{word}' is not a special time").hint("use one such as '@daily'"));
            }
            Self::Fields(fields) => fields,
        };
        for (at, (field, whole_range)) in fields.iter_mut().zip(RANDOM).enumerate() {
            *field = field.trim().to_lowercase();
            if !is_word(field.strip_prefix('#').filter(|_| at == 0).unwrap_or(field)) {
                return Err(
                    error!("'{field}' is not a time field").hint("write it without spaces, such as '0,30'")
                );
            }
            let old = match old {
                Some(Self::Fields(old)) => old.get(at).filter(|old| *old != "*"),
                _ => None,
            };
            let bounds =
                field.split_once(':').and_then(|(a, b)| a.parse::<u32>().ok().zip(b.parse::<u32>().ok()));
            let (range, kept) = match bounds.map(|(a, b)| a.min(b)..=a.max(b)) {
                Some(range) => {
                    (range.clone(), old.filter(|old| old.parse().is_ok_and(|old| range.contains(&old))))
                }
                None if field == "random" => (whole_range, old),
                None => continue,
            };
            *field = kept.cloned().unwrap_or_else(|| fastrand::u32(range).to_string());
        }
        Ok(Self::Fields(fields))
    }
}

impl fmt::Display for Job {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comment =
            self.comment.iter().filter(|text| !text.is_empty()).map(|text| text.replace('\n', "\n# "));
        let heading: Vec<_> =
            comment.chain(self.identifier.iter().map(|id| format!("{IDENTIFIER}{id}"))).collect();
        if !heading.is_empty() {
            writeln!(out, "# {}", heading.join(" "))?;
        }
        let when = match &self.schedule {
            Schedule::Fields(fields) => &fields.join(" "),
            Schedule::Special(word) => word,
        };
        writeln!(out, "{}{when} {}", if self.disabled { DISABLED } else { "" }, self.command)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.by_hand.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        writeln!(out, "{MARKER}")?;
        self.variables.iter().try_for_each(|(name, value)| writeln!(out, "{name}={value}"))?;
        let (special, timed): (Vec<_>, Vec<_>) =
            self.jobs.iter().partition(|job| matches!(job.schedule, Schedule::Special(_)));
        timed.iter().chain(&special).try_for_each(|job| write!(out, "{job}"))?;
        self.strays.iter().try_for_each(|line| writeln!(out, "{line}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wanted(minute: &str, command: &str) -> Wanted {
        let schedule = Schedule::Fields([minute, "*", "*", "*", "*"].map(String::from));
        let comment = Some("Two\n# lines\n".into());
        Wanted(Job {
            schedule,
            command: command.into(),
            identifier: Some("id".into()),
            comment,
            disabled: false,
        })
    }

    #[test]
    fn lines_that_salt_would_drop_are_kept() {
        let table = Table::parse(&format!("{MARKER}\n1\t2 * *\t* A=b tabbed\nPATH = /bin\n\n# last word\n"));
        assert_eq!(table.to_string(), format!("{MARKER}\nPATH= /bin\n1 2 * * * A=b tabbed\n# last word\n"));
    }

    #[test]
    fn a_random_time_is_picked_once() {
        for minute in ["random", "5:20"] {
            let mut table = Table::default();
            assert_eq!(table.set_job(wanted(minute, "run")).unwrap(), Outcome::Added);
            let mut table = Table::parse(&table.to_string());
            assert!((0..20).all(|_| table.set_job(wanted(minute, "run")).unwrap() == Outcome::Unchanged));
        }
    }

    #[test]
    fn spaces_around_a_command_do_not_make_another_job() {
        let job = || Wanted(Job { identifier: None, ..wanted("0", " run ").0 });
        let mut table = Table::default();
        assert_eq!(table.set_job(job()).unwrap(), Outcome::Added);
        let mut table = Table::parse(&table.to_string());
        assert_eq!(table.set_job(job()).unwrap(), Outcome::Unchanged);
        assert_eq!(table.remove_job(" run ", None, |_| true), Outcome::Removed);
    }

    #[test]
    fn nothing_can_smuggle_in_a_second_job() {
        let mut table = Table::default();
        assert!(table.set_job(wanted("0", "a\n* * * * * b")).is_err());
        assert!(table.set_job(wanted("* * * * * b #", "a")).is_err());
        assert!(table.set_variable("A", "a\n* * * * * b").is_err());
        assert!(table.set_variable("* * * * * b", "a").is_err());
        assert_eq!(table, Table::default());
    }
}
