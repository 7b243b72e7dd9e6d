//! What the states that edit a text file share, and `file.replace` and `file.line`.

use camino::Utf8Path;

use super::plan::{FilePlanner, Operation, Plan};
use super::write::Write;
use crate::error::{Result, error};
use crate::functions::file::access::Access;
use crate::functions::file::edit::line::{Line, Matches};
use crate::functions::file::edit::replace::Replace;
use crate::functions::file::path;
use crate::functions::file::source::Payload;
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
    pub encoding: Option<&'a str>,
}

impl Edit<'_> {
    pub fn plan(self, on: &Inspect, edit: impl FnOnce(&str) -> Result<String>) -> Result<Plan> {
        let name = path::absolute(on.host, self.name)?;
        let Some(file) = TextFile::load_as(on.host, &name, self.encoding)? else {
            return self.plan_missing(on, &name, edit);
        };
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
            let mut payload = Payload::at(on.host, on.run, source, hash.map(String::as_str))?;
            let text = payload.text(on.host, on.run)?;
            if self.template.is_truthy() && !payload.is_from_tree() && super::has_markup(&text) {
                return Err(super::template_outside_tree());
            }
            Ok(text)
        };
        source.map(|source| (source, hash.as_ref())).into_iter().chain(listed).map(read).collect()
    }
}

impl FilePlanner for Replace {
    fn plan(&self, on: &Inspect) -> Result<Plan> {
        let if_missing = if self.ignore_if_missing { IfMissing::Skip } else { IfMissing::Fail };
        let edit = Edit {
            name: &self.name,
            if_missing,
            backup: self.backup.clone(),
            show_changes: self.show_changes,
            encoding: self.encoding.as_deref(),
        };
        edit.plan(on, |old| self.edit(old))
    }
}

impl FilePlanner for Line {
    fn plan(&self, on: &Inspect) -> Result<Plan> {
        let access = Access::new(on.host, &self.user, &self.group, self.file_mode)?;
        let create = IfMissing::Create { makedirs: false, permissions: access.permissions };
        let edit = Edit {
            name: &self.name,
            if_missing: if self.create { create } else { IfMissing::Fail },
            backup: self.backup_suffix(),
            show_changes: self.show_changes,
            encoding: None,
        };
        let name = path::absolute(on.host, &self.name)?;
        let (mut plan, real) = (Plan::new(&name), path::through_link(on.host, &name)?);
        // First, so that the new line is never readable under the old mode.
        if let Some(entry) = on.host.entry(&real)? {
            plan.ensure_access(on.host, &real.into(), &entry, &access)?;
            return Ok(plan.then(edit.plan(on, |old| self.edit(old, Matches::All))?));
        }
        let mut plan = edit.plan(on, |old| self.edit(old, Matches::All))?;
        plan.secure_new(real, &access.security);
        Ok(plan)
    }
}
