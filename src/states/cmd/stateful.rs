//! What a `stateful` command says about its own changes.

use super::options::Report;
use super::words::split_words;
use crate::arguments::FromValue;
use crate::error::{Error, Result, error};
use crate::value::{Map, Value, json};

#[derive(Default)]
pub(super) struct Stateful {
    pub enabled: bool,
    /// What a dry run runs in place of the command.
    pub test_name: Option<String>,
}

impl FromValue for Stateful {
    fn from_value(value: Value) -> Result<Self> {
        let test_name =
            value.one_or_many().iter().find_map(|item| item.get("test_name")).map(ToString::to_string);
        Ok(Self { enabled: bool::from_value(value)?, test_name })
    }
}

pub(super) struct Told {
    /// Empty unless the command said `changed`.
    pub changes: Map,
    pub comment: Option<String>,
}

pub(super) fn read(report: &Report) -> Result<Told> {
    let (mut changes, other_output) = parse(report.stdout.trim_end())?;
    let comment = changes.take("comment").map(|comment| comment.to_string());
    let comment =
        comment.or_else(|| Some(report.shown(&report.stderr).to_owned()).filter(|text| !text.is_empty()));
    match changes.get("changed").map(|changed| changed.to_string().to_lowercase()).as_deref() {
        Some("true" | "yes" | "1") => {
            for (key, value) in report.to_map() {
                changes.entry(key).or_insert(value);
            }
            changes.set("stdout", report.shown(other_output));
        }
        None | Some("false" | "no" | "0") => changes.clear(),
        Some(other) => return Err(error!("the command said changed={other}").hint("make it say yes or no")),
    }
    Ok(Told { changes, comment })
}

/// The reported values, and the output before them.
fn parse(stdout: &str) -> Result<(Map, &str)> {
    match json::loads(stdout) {
        Ok(Value::Map(values)) => return Ok((values, "")),
        Ok(_) => return Err(unreadable()),
        Err(_) => {}
    }
    let (before, last_line) = stdout.rsplit_once('\n').unwrap_or(("", stdout));
    let words = split_words(last_line).map_err(|_| unreadable())?;
    let values: Option<Map> = words.iter().map(|word| word.split_once('=')).collect();
    Ok((values.ok_or_else(unreadable)?, before))
}

fn unreadable() -> Error {
    error!("the stateful command did not report its changes")
        .hint("print a JSON object, or end with a line such as changed=yes comment='what it did'")
}
