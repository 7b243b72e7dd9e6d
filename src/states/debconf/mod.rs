//! `debconf.*`

pub(crate) mod database;
mod functions;

use crate::arguments::{Engine, FromValue, Source, arguments};
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::states::file::source::Payload;
use crate::system::Reader;
use crate::value::{Map, Value, map};
use database::{PROGRAM, Selection};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], bears_on_packages: true, ..Family::DEFAULT };

static STATES: &[StateEntry] = &[state::<Set>("debconf.set"), state::<SetFile>("debconf.set_file")];

const HIDDEN: &str = "(password hidden)";

arguments! {
    /// Ensures that a package's questions have these answers. It does not reconfigure the package.
    struct Set {
        /// The package.
        name: String,
        /// Each question, with its `type` and its `value`.
        data: Map,
    }
}

impl Set {
    fn selection(&self, question: &str, answer: &Value) -> Result<Selection> {
        let (Some(kind), Some(value)) = (answer.get("type").and_then(Value::as_str), answer.get("value"))
        else {
            return Err(
                error!("{question} lacks a `type` or a `value`").hint("write {type: string, value: TEXT}")
            );
        };
        let value = match kind {
            "boolean" | "seen" => bool::from_value(value.clone()).map(|flag| flag.to_string()),
            _ => Vec::<String>::from_value(value.clone()).map(|choices| choices.join(", ")),
        };
        Selection::new(&self.name, question, kind, &value.map_err(|cause| cause.during(question))?)
    }
}

impl State for Set {
    type Change = Vec<Selection>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<Selection>>> {
        let wanted = self.data.iter().map(|(question, answer)| self.selection(&question.to_string(), answer));
        check(on.host, wanted.collect::<Result<_>>()?)
    }

    fn apply(&self, due: Vec<Selection>, on: &mut Apply) -> Result<String> {
        apply(&due, on)
    }
}

arguments! {
    /// Ensures that the answers in a file for `debconf-set-selections` are given.
    struct SetFile {
        /// The file, as for `file.managed`.
        source: Source<String>,
        /// The engine that renders a `salt://` source.
        template: Engine,
        /// Variables for the template.
        _context: Option<Value>,
        /// Variables for the template, which `context` overrides.
        _defaults: Option<Value>,
        /// The environment of a `salt://` source.
        _saltenv: Option<String>,
    }
}

impl State for SetFile {
    type Change = Vec<Selection>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<Selection>>> {
        if self.template.is_on() && !self.source.starts_with("salt://") {
            return Err(
                error!("only a `salt://` source can be a template").hint("move the file into the tree")
            );
        }
        if on.host.awaits_file(&self.source) {
            let comment = "The answers cannot be known until the earlier states have run";
            return Ok(Verdict::change(Vec::new(), comment, map! { "source" => &*self.source }));
        }
        let text = Payload::at(on.host, on.run, &self.source, None)?.text(on.host, on.run)?;
        check(on.host, Selection::parse_all(&text).map_err(|cause| cause.during(&self.source))?)
    }

    fn apply(&self, due: Vec<Selection>, on: &mut Apply) -> Result<String> {
        apply(&due, on)
    }
}

fn check(host: &Reader, wanted: Vec<Selection>) -> Result<Verdict<Vec<Selection>>> {
    if host.which(PROGRAM).is_none() && !host.may_appear(&Creation::Unknown) {
        return Err(error!("this host has no debconf").hint("use this state only on Debian and its kin"));
    }
    let (answers, mut due, mut changes) = (host.debconf_answers()?, Vec::new(), Map::new());
    for selection in wanted {
        let answer = answers.iter().find(|answer| answer.question == selection.question);
        let is_flag = selection.kind == "seen";
        // An answer sets the flag, so a flag that follows it must be given again.
        let is_undone = is_flag && changes.contains_key(selection.question.as_str());
        if !is_undone && answer.is_some_and(|answer| selection.is_in(answer)) {
            continue;
        }
        let old = answer.map(|answer| if is_flag { answer.seen.to_string() } else { answer.value.clone() });
        let is_secret =
            selection.kind == "password" || answer.is_some_and(|answer| answer.kind == "password");
        let change =
            if is_secret { HIDDEN.into() } else { map! { "old" => old, "new" => &selection.value }.into() };
        changes.entry((&selection.question).into()).or_insert(change);
        due.push(selection);
    }
    if due.is_empty() {
        return Ok(Verdict::in_place("Every answer is already given"));
    }
    Ok(Verdict::change(due, "The answers would be given", changes))
}

fn apply(due: &[Selection], on: &mut Apply) -> Result<String> {
    on.host.set_selections(due)?;
    let answers = on.host.debconf_answers()?;
    for selection in due {
        let question = &selection.question;
        let Some(answer) =
            answers.iter().find(|answer| answer.question == *question && selection.is_in(answer))
        else {
            return Err(
                error!("debconf did not keep the answer to {question}").hint("try it by hand, to see why")
            );
        };
        let is_secret = selection.kind == "password" || answer.kind == "password";
        on.changes
            .entry(question.into())
            .or_insert_with(|| if is_secret { HIDDEN } else { &selection.value }.into());
    }
    Ok("The answers were given".into())
}
