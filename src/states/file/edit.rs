//! What the states that edit a text file share, and `file.replace` and `file.line`.

use camino::Utf8Path;

use super::access::Access;
use super::change::{FileChange, Operation};
use super::functions::edit::line::{Line, Matches, Neighbours};
use super::functions::edit::replace::Replace;
use super::path;
use super::source::Payload;
use super::text::{BackupSuffix, HIDDEN_DIFF, TextFile, diff};
use super::write::Write;
use crate::arguments::{Checksums, Engine, Source, Sources, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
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
    pub fn plan(self, on: &Inspect, edit: impl FnOnce(&str) -> Result<String>) -> Result<FileChange> {
        let name = path::absolute(on.host, self.name)?;
        let Some(file) = TextFile::load_as(on.host, &name, self.encoding)? else {
            return self.plan_missing(on, &name, edit);
        };
        let mut plan = FileChange::new(&name);
        let new = edit(&file.text)?;
        if new != file.text {
            file.encoded(&new)?;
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
    ) -> Result<FileChange> {
        match self.if_missing {
            IfMissing::Skip if !on.host.is_pending(&Creation::File(name.to_owned())) => {
                Ok(FileChange::idle(format!("{name} is missing, which is allowed")))
            }
            IfMissing::Fail | IfMissing::Skip => FileChange::awaiting(on.host, name),
            IfMissing::Create { makedirs, permissions } => {
                let (mut plan, real, new) =
                    (FileChange::new(name), path::through_link(on.host, name)?, edit("")?);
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

arguments! {
    /// The `source` or `sources` of a state that adds text to a file.
    pub(super) struct TextSources {
        /// Take the text from this file.
        source: Source<Option<String>>,
        /// Its hash, if it is a download.
        source_hash: Checksums<Option<String>>,
        /// Take a text from each of these files.
        sources: Sources<Vec<String>>,
        /// Their hashes, in the same order.
        source_hashes: Checksums<Vec<String>>,
        /// The engine that renders the sources.
        template: Engine = "jinja",
        /// Variables for the templates.
        _defaults: Option<Value>,
        /// Variables for the templates, which override `defaults`.
        _context: Option<Value>,
    }
}

impl TextSources {
    pub fn read(&self, on: &Inspect) -> Result<Vec<String>> {
        let (source, hash) = (self.source.as_ref().filter(|source| !source.is_empty()), &self.source_hash);
        let (sources, hashes) = (&self.sources, &self.source_hashes);
        if source.is_some() && !sources.is_empty() {
            return Err(error!("`source` and `sources` exclude each other").hint("keep one"));
        }
        let listed = sources.iter().enumerate().map(|(index, source)| (source, hashes.get(index)));
        let read = |(source, hash): (&String, Option<&String>)| {
            let mut payload = Payload::at(on.host, on.run, source, hash.map(String::as_str))?;
            let text = payload.text(on.host, on.run)?;
            if self.template.is_on() && !payload.is_from_tree() && super::has_markup(&text) {
                return Err(super::template_outside_tree());
            }
            Ok(text)
        };
        source.map(|source| (source, hash.as_ref())).into_iter().chain(listed).map(read).collect()
    }
}

impl State for Replace {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let if_missing = if self.ignore_if_missing { IfMissing::Skip } else { IfMissing::Fail };
        let edit = Edit {
            name: &self.name,
            if_missing,
            backup: self.backup.clone(),
            show_changes: self.show_changes,
            encoding: self.encoding.as_deref(),
        };
        edit.plan(on, |old| self.edit(old))?.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

impl State for Line {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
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
        let (mut plan, real) = (FileChange::new(&name), path::through_link(on.host, &name)?);
        let neighbours = Neighbours::of(on.run.namesakes());
        // First, so that the new line is never readable under the old mode.
        if let Some(entry) = on.host.entry(&real)? {
            plan.ensure_access(on.host, &real.into(), &entry, &access)?;
            return plan
                .then(edit.plan(on, |old| self.edit(old, Matches::All, &neighbours))?)
                .verdict(on.host);
        }
        let mut plan = edit.plan(on, |old| self.edit(old, Matches::All, &neighbours))?;
        plan.secure_new(real, &access.security);
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}
