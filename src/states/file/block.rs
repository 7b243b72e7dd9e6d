//! `file.blockreplace`, and `file.accumulated`, which feeds it and templates.

use super::edit::{Edit, TextSources};
use super::plan::{FilePlanner, Plan};
use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::functions::file::edit::block::Blockreplace;
use crate::states::Inspect;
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

impl FilePlanner for Accumulated {
    fn plan(&self, on: &Inspect) -> Result<Plan> {
        if self.text.is_none() {
            return Err(error!("`text` is empty").hint("quote a line that starts with `#`"));
        }
        on.run.accumulate(&self.filename, &self.name, self.text.one_or_many().to_vec());
        Ok(Plan::idle(format!("Collected for {}", self.filename)))
    }
}

impl FilePlanner for Blockreplace {
    fn plan(&self, on: &Inspect) -> Result<Plan> {
        let sources = TextSources {
            source: (&self.source, &self.source_hash),
            sources: (&self.sources, &self.source_hashes),
            template: &self.template,
        };
        let edit = Edit {
            name: &self.name,
            backup: self.backup.clone(),
            show_changes: self.show_changes,
            ..Edit::default()
        };
        edit.plan(on, |old| self.edit(old, &(self.own_content(on) + &sources.read(on)?.concat())))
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
