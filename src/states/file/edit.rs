//! What the states that edit a text file share, and `file.replace`.

use camino::Utf8Path;

use super::plan::{Operation, Plan, Planner};
use super::write::Write;
use crate::error::{Result, error};
use crate::functions::file::path;
use crate::functions::file::replace::Replace;
use crate::functions::file::source::{Payload, Request};
use crate::functions::file::text::{BackupSuffix, HIDDEN_DIFF, TextFile, diff};
use crate::states::Inspect;
use crate::system::Creation;
use crate::system::files::Permissions;
use crate::value::{Map, Value, map};

/// What to do about a file that is not there.
#[derive(Clone, Copy, Default)]
pub(super) enum IfMissing {
    #[default]
    Fail,
    Skip,
    Create {
        makedirs: bool,
        permissions: Permissions,
    },
}

#[derive(Default)]
pub(super) struct Edit<'a> {
    pub name: &'a str,
    pub if_missing: IfMissing,
    pub backup: BackupSuffix,
    pub show_changes: bool,
}

impl Edit<'_> {
    pub fn plan(self, on: &Inspect, edit: impl FnOnce(&str) -> Result<String>) -> Result<Plan> {
        let name = path::absolute(on.host, self.name)?;
        let Some(file) = TextFile::load(on.host, &name)? else { return self.plan_missing(on, &name, edit) };
        let mut plan = Plan::new(&name);
        let new = edit(&file.text)?;
        if new != file.text {
            let changes = self.changes(&file.text, &new);
            plan.add(Operation::Edit { file, new, backup: self.backup }, changes);
        }
        Ok(plan)
    }

    fn plan_missing(
        &self,
        on: &Inspect,
        name: &Utf8Path,
        edit: impl FnOnce(&str) -> Result<String>,
    ) -> Result<Plan> {
        match self.if_missing {
            IfMissing::Skip if !on.host.foresees(&Creation::File(name.to_owned())) => {
                Ok(Plan::idle(format!("{name} is missing, which is allowed")))
            }
            IfMissing::Fail | IfMissing::Skip => Plan::awaiting(on.host, name),
            IfMissing::Create { makedirs, permissions } => {
                let (mut plan, real, new) = (Plan::new(name), path::through_link(on.host, name)?, edit("")?);
                plan.ensure_parent(on.host, &real, makedirs.then_some(Permissions::KEEP))?;
                (plan.verb, plan.foreseen) = ("created", map! { "new" => name });
                plan.creates(Creation::File, name);
                let changes = self.changes("", &new);
                plan.add_unforeseen(Write::create(&real, new, permissions), changes);
                Ok(plan)
            }
        }
    }

    fn changes(&self, old: &str, new: &str) -> Map {
        map! { "diff" => if self.show_changes { diff(old, new) } else { HIDDEN_DIFF.into() } }
    }
}

/// The `source` or `sources` of a state that adds text to a file.
pub(super) struct TextSources<'a> {
    pub source: (&'a Option<String>, &'a Option<String>),
    pub sources: (&'a [String], &'a [String]),
    pub template: &'a Value,
}

impl TextSources<'_> {
    pub fn read(&self, on: &Inspect) -> Result<Vec<String>> {
        let (source, hash) = (self.source.0.as_ref().filter(|source| !source.is_empty()), self.source.1);
        let (sources, hashes) = self.sources;
        if source.is_some() && !sources.is_empty() {
            return Err(error!("`source` and `sources` exclude each other").hint("keep one"));
        }
        let listed = sources.iter().enumerate().map(|(index, source)| (source, hashes.get(index)));
        let read = |(source, hash): (&String, Option<&String>)| {
            let hash = hash.map(String::as_str).filter(|hash| !hash.is_empty());
            let request = Request {
                sources: &[source.into()],
                hash,
                skip_verify: hash.is_none(),
                ..Request::default()
            };
            let mut payload = request.require(on.host, on.run)?.payload;
            let text = payload.text(on.host, on.run)?;
            if self.template.is_truthy() && !matches!(payload, Payload::Tree(_)) && super::has_markup(&text) {
                return Err(super::template_outside_tree());
            }
            Ok(text)
        };
        source.map(|source| (source, hash.as_ref())).into_iter().chain(listed).map(read).collect()
    }
}

impl Planner for Replace {
    fn plan(&self, on: &Inspect) -> Result<Plan> {
        let if_missing = if self.ignore_if_missing { IfMissing::Skip } else { IfMissing::Fail };
        let edit = Edit {
            name: &self.name,
            if_missing,
            backup: self.backup.clone(),
            show_changes: self.show_changes,
        };
        edit.plan(on, |old| self.edit(old))
    }
}
