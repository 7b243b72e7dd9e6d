//! A run by what happened, and not by host: each change and each failure once, with its hosts.

use imara_diff::{Algorithm, Diff, InternedInput};
use indexmap::IndexMap;

use super::{HostReport, StateOutcome, StateReport, names};
use crate::value::{Map, Value};

/// What one state did on all the hosts where it had this outcome.
pub(super) struct Change {
    /// The function and the id, and the name if that says more. Empty for errors that are no state's.
    pub state: Vec<String>,
    pub outcome: StateOutcome,
    pub hosts: Vec<String>,
    pub parts: Vec<Part>,
}

pub(super) struct Part {
    /// Empty for lines that all the hosts of the change have.
    pub hosts: Vec<String>,
    pub lines: Vec<String>,
}

/// The hosts that have each text.
type Variants = IndexMap<Vec<String>, Vec<String>>;

/// Failures come first, and then the changes in the order they ran.
pub(super) fn by_change(reports: &[HostReport]) -> Vec<Change> {
    let mut all = IndexMap::<_, Variants>::new();
    for report in reports {
        let mut add = |state, outcome, lines| {
            let hosts = all.entry((state, outcome)).or_default().entry(lines).or_default();
            hosts.push(report.id.clone());
        };
        if !report.errors.is_empty() {
            let errors = Vec::from_iter(report.errors.iter().map(ToString::to_string)).join("\n");
            add(Vec::new(), StateOutcome::Failed, errors.lines().map(String::from).collect());
        }
        for state in report.states().iter().filter(|state| state.outcome() != StateOutcome::Ok) {
            add(state.title(), state.outcome(), lines(state));
        }
    }
    let change = |((state, outcome), variants): (_, Variants)| {
        let hosts = variants.values().flatten().cloned().collect();
        Change { state, outcome, hosts, parts: merged(&variants) }
    };
    let mut changes = Vec::from_iter(all.into_iter().map(change));
    changes.sort_by_key(|change| change.outcome != StateOutcome::Failed);
    changes
}

impl Change {
    /// Such as "differs on 4 of 21".
    pub fn verdict(&self, of: usize) -> String {
        let verb = match self.outcome {
            StateOutcome::Failed => "failed",
            StateOutcome::Pending => "differs",
            StateOutcome::Ok | StateOutcome::Changed => "changed",
        };
        format!("{verb} on {} of {of}", self.hosts.len())
    }

    /// Lines that only some hosts have stand below their ids.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (index, part) in self.parts.iter().enumerate() {
            match &*part.hosts {
                [] if index == 0 => {}
                [] => lines.push("# on all:".into()),
                hosts => lines.push(format!("# on {}:", names::folded(hosts, usize::MAX))),
            }
            lines.extend(part.lines.iter().cloned());
        }
        lines
    }
}

pub(super) fn lines(state: &StateReport) -> Vec<String> {
    let (result, mut lines) = (&state.result, Vec::new());
    if state.outcome() == StateOutcome::Failed || result.changes.is_empty() {
        lines.extend(result.comment.lines().map(String::from));
    } else {
        lines.extend(result.caveat.iter().map(|caveat| format!("({caveat})")));
    }
    describe(&state.changes_for_people(), "", &mut lines);
    lines.extend(result.warnings.iter().flat_map(|warning| warning.lines()).map(|line| format!("! {line}")));
    lines
}

fn describe(changes: &Map, lead: &str, lines: &mut Vec<String>) {
    for (key, change) in changes {
        match (key.as_str(), change, change.get("old").zip(change.get("new"))) {
            (Some("pid"), ..) | (Some("retcode"), Value::Int(0), _) => {}
            (Some("stdout" | "stderr"), Value::Str(text), _) if text.is_empty() => {}
            (Some("diff"), Value::Str(diff), _) if diff.contains('\n') => {
                lines.extend((!lead.is_empty()).then(|| lead.trim_end().to_owned()));
                // The same change is at another line on another host.
                let hunks = diff.strip_prefix("--- \n+++ \n").unwrap_or(diff).lines();
                lines.extend(hunks.map(|line| if line.starts_with("@@ ") { "@@" } else { line }.to_owned()));
            }
            (_, Value::Str(text), _) if text.contains('\n') => {
                lines.push(format!("{lead}{key}:"));
                lines.extend(text.lines().map(|line| format!("  {line}")));
            }
            (_, Value::Map(sides), Some((old, new))) if sides.len() == 2 => {
                lines.push(format!("{lead}{key}: {old} -> {new}"))
            }
            (_, Value::Map(inner), _) if !inner.is_empty() => {
                describe(inner, &format!("{lead}{key}: "), lines)
            }
            _ => lines.push(format!("{lead}{key}: {change}")),
        }
    }
}

/// The lines of `one` that `other` has too, in the same order.
fn common<'l>(one: &[&'l String], other: &'l [String]) -> Vec<&'l String> {
    let mut input = InternedInput::default();
    input.update_before(one.iter().map(|line| line.as_str()));
    input.update_after(other.iter().map(String::as_str));
    let diff = Diff::compute(Algorithm::Myers, &input);
    (0..).zip(one).filter(|(index, _)| !diff.is_removed(*index)).map(|(_, line)| *line).collect()
}

/// The lines that all have, once, and between them what only some have.
fn merged(variants: &Variants) -> Vec<Part> {
    let first = variants.keys().take(1).flatten().collect();
    let shared = variants.keys().skip(1).fold(first, |shared: Vec<_>, lines| common(&shared, lines));
    let (mut parts, mut rests) = (Vec::<Part>::new(), Vec::from_iter(variants.keys().map(Vec::as_slice)));
    for next in shared.into_iter().map(Some).chain([None]) {
        let mut between = IndexMap::<_, Vec<_>>::new();
        for (rest, hosts) in rests.iter_mut().zip(variants.values()) {
            let (own, after) =
                rest.split_at(rest.iter().position(|line| Some(line) == next).unwrap_or(rest.len()));
            *rest = after.get(1..).unwrap_or_default();
            if !own.is_empty() {
                between.entry(own).or_default().extend(hosts.iter().cloned());
            }
        }
        parts.extend(between.into_iter().map(|(lines, hosts)| Part { hosts, lines: lines.to_vec() }));
        match (next, parts.last_mut()) {
            (Some(line), Some(last)) if last.hosts.is_empty() => last.lines.push(line.clone()),
            (Some(line), _) => parts.push(Part { hosts: Vec::new(), lines: vec![line.clone()] }),
            (None, _) => {}
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_host_can_read_its_own_lines_out_of_the_merged_ones() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let mut variants = Variants::new();
            let hosts = Vec::from_iter((0..random.usize(1..5)).map(|host| {
                let lines = Vec::from_iter((0..random.usize(..8)).map(|_| random.u8(..4).to_string()));
                variants.entry(lines.clone()).or_default().push(host.to_string());
                (host.to_string(), lines)
            }));
            let parts = merged(&variants);
            for (host, lines) in hosts {
                let own = parts.iter().filter(|part| part.hosts.is_empty() || part.hosts.contains(&host));
                assert_eq!(Vec::from_iter(own.flat_map(|part| part.lines.clone())), lines);
            }
        }
    }
}
