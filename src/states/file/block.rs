//! `file.blockreplace`, and `file.accumulated`, which feeds it and templates.

use std::convert::Infallible;

use super::change::FileChange;
use super::edit::Edit;
use super::functions::edit::block::Blockreplace;
use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::value::Value;

arguments! {
    /// Collects text for a file's template, as `accumulator[name]`, or for its managed block.
    pub(super) struct Accumulated {
        /// The accumulator's name.
        name: String,
        /// The name of the file state that uses it, which must run later: give this state a `require_in`.
        filename: String,
        /// A text, or a list of them; repeats are dropped.
        text: Value,
    }
}

impl State for Accumulated {
    type Change = Infallible;

    fn check(&self, _: &Inspect) -> Result<Verdict<Infallible>> {
        if self.text.is_none() {
            return Err(error!("`text` is empty").hint("quote a line that starts with `#`"));
        }
        let (file, name) = (self.filename.clone(), self.name.clone());
        Ok(Verdict::Accumulate { file, name, texts: self.text.one_or_many().to_vec() })
    }

    fn apply(&self, never: Infallible, _: &mut Apply) -> Result<String> {
        match never {}
    }
}

impl State for Blockreplace {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let edit = Edit {
            name: &self.name,
            backup: self.backup.clone(),
            show_changes: self.show_changes,
            ..Edit::default()
        };
        edit.plan(on, |old| self.edit(old, &(self.own_content(on) + &self.sources.read(on)?.concat())))?
            .verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

impl Blockreplace {
    /// `content`, and then the accumulators that this state requires or, failing any, all of the file's.
    fn own_content(&self, on: &Inspect) -> String {
        let mut accumulators = on.run.accumulators();
        let required = on.run.required();
        let own: Vec<_> =
            required.iter().filter(|step| step.function == "accumulated").map(|step| &step.name).collect();
        if !own.is_empty() {
            accumulators.retain(|name, _| own.contains(&&name.to_string()));
        }
        let texts = accumulators.values().flat_map(Value::one_or_many).map(ToString::to_string);
        let lines = [self.content.clone()].into_iter().chain(texts).skip_while(String::is_empty);
        lines.collect::<Vec<_>>().join("\n")
    }
}
