//! `debconf.*`

use std::collections::BTreeMap;

use super::database::Selection;
use crate::arguments::Source;
use crate::contract::{Reply, Run, functions};
use crate::error::Result;
use crate::states::file::source::Payload;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};

functions! {
    /// The questions of every package, each as its name, its type and its answer.
    "debconf.get_selections" GetSelections {
        /// Include those with an empty answer.
        fetchempty: bool = true,
    } => get_selections(given, host);

    /// The questions of one package, or `None`.
    "debconf.show" Show {
        /// The package.
        name: String,
    } => show(given, host);

    /// Answers a question.
    "debconf.set" Set {
        /// The package that asks it.
        package: String,
        /// The question.
        question: String,
        /// Its type, such as `string` or `boolean`.
        r#type: String,
        /// The answer.
        value: String,
        /// More words of the answer.
        * extra,
    } => set(given, host);

    /// Gives the answers in a file for `debconf-set-selections`.
    "debconf.set_file" SetFile {
        /// The file, as the `source` of `file.managed`.
        path: Source<String>,
        /// The environment of a `salt://` path.
        _saltenv: Option<String>,
    } => set_file(given, host, run);
}

fn get_selections(given: GetSelections, host: &Reader) -> Result<impl Reply> {
    selections(host, given.fetchempty)
}

fn show(given: Show, host: &Reader) -> Result<impl Reply> {
    Ok(selections(host, true)?.take(&given.name))
}

fn set(given: Set, host: &Writer) -> Result<impl Reply> {
    let words: Vec<_> = [given.value].into_iter().chain(given.extra.iter().map(Value::to_string)).collect();
    let answer = if given.r#type == "boolean" { words.join(" ").to_lowercase() } else { words.join(" ") };
    host.set_selections(&[Selection::new(&given.package, &given.question, &given.r#type, &answer)?])
        .map(|()| true)
}

fn set_file(given: SetFile, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let text = Payload::at(host, run, &given.path, None)?.text(host, run)?;
    host.set_selections(&Selection::parse_all(&text)?).map(|()| true)
}

fn selections(host: &Reader, with_empty: bool) -> Result<Map> {
    let mut by_owner = BTreeMap::<_, Vec<_>>::new();
    for answer in host.debconf_answers()? {
        // As debconf-get-selections has it, these are no questions.
        if !matches!(answer.kind.as_str(), "text" | "title") && (with_empty || !answer.value.is_empty()) {
            for owner in &answer.owners {
                by_owner.entry(owner.clone()).or_default().push(Value::from(vec![
                    &answer.question,
                    &answer.kind,
                    &answer.value,
                ]));
            }
        }
    }
    Ok(by_owner.into_iter().collect())
}
