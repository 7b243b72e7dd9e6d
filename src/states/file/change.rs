//! What a file state has decided to do. Every one of them is applied here.

use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};

use super::access::Access;
use super::attributes::Attributes;
use super::label::Label;
use super::not_found;
use super::path::may_appear;
use super::security::Security;
use super::text::{BackupSuffix, TextFile};
use super::write::Write;
use crate::contract::{Apply, Verdict};
use crate::creation::Creation;
use crate::error::{Error, Result, error};
use crate::system::Reader;
use crate::system::files::{Entry, Kind, Location, Permissions, folded};
use crate::value::{Map, Value, map};

#[allow(clippy::large_enum_variant, reason = "most operations are the large one")]
pub(super) enum Operation {
    Write(Write),
    Edit {
        file: TextFile,
        new: String,
        backup: BackupSuffix,
    },
    MakeDirectory(Location, Permissions),
    /// With its missing parents.
    MakeDirectories(Utf8PathBuf, Permissions),
    SetPermissions(Location, Permissions),
    Secure(Location, Security),
    MakeNode {
        at: Location,
        kind: Kind,
        numbers: (u32, u32),
        wanted: Permissions,
    },
    SetAttributes(Utf8PathBuf, Attributes),
    Label(Utf8PathBuf, Label),
    /// Takes off those of its attributes that forbid changes.
    Unlock(Utf8PathBuf, Attributes),
    SetTimes {
        at: Location,
        accessed: SystemTime,
        modified: SystemTime,
    },
    Link {
        at: Location,
        target: Utf8PathBuf,
    },
    HardLink {
        at: Location,
        target: Utf8PathBuf,
    },
    /// What `owner` leaves open is taken from each original.
    Copy {
        from: Location,
        to: Location,
        owner: Permissions,
    },
    Rename {
        from: Location,
        to: Location,
    },
    Remove(Location),
    RemoveEmpty(Location),
}

impl Operation {
    /// What it destroys or reads, besides one file that it rewrites.
    fn stakes(&self) -> Vec<Location> {
        match self {
            Self::Remove(at) => vec![at.clone()],
            Self::Copy { from, to, .. } | Self::Rename { from, to } => vec![from.clone(), to.clone()],
            Self::HardLink { target, .. } => vec![target.into()],
            _ => Vec::new(),
        }
    }

    /// Returns changes that could not be known beforehand.
    fn perform(self, on: &Apply) -> Result<Map> {
        let host = on.host;
        match self {
            Self::Write(write) => return write.perform(on),
            Self::SetAttributes(file, wanted) => return wanted.set(host, &file),
            Self::Label(file, wanted) => return wanted.set(host, &file),
            Self::Unlock(file, own) => own.unlocked().set(host, &file).map(drop),
            Self::Secure(at, wanted) => return wanted.enforce(host, &at),
            Self::MakeNode { at, kind, numbers, wanted } => host.make_node(at, &kind, numbers, wanted),
            Self::RemoveEmpty(at) => host.remove_empty_dir(at),
            Self::Edit { file, new, backup } => file.save(host, &new, &backup),
            Self::MakeDirectory(at, wanted) => host.make_dir(at, wanted),
            Self::MakeDirectories(path, wanted) => host.make_dirs(path, wanted),
            Self::SetPermissions(at, wanted) => host.set_permissions(at, wanted),
            Self::SetTimes { at, accessed, modified } => host.set_times(at, accessed, modified),
            Self::Link { at, target } => host.replace_with_link(at, &target),
            Self::HardLink { at, target } => host.replace_with_hard_link(at, &target),
            Self::Copy { from, to, owner } => {
                host.copy(&from, &to, &|entry| owner.or(Permissions::of(entry)))
            }
            Self::Rename { from, to } => host.rename(from, to),
            Self::Remove(at) => host.remove(at),
        }
        .map(|()| Map::new())
    }
}

struct Step {
    operation: Operation,
    /// Reported once the operation is done.
    changes: Map,
    /// The key that they go under, if not at the top.
    under: Option<String>,
}

pub(super) struct FileChange {
    subject: String,
    /// What happens to the subject, as in "was updated".
    pub verb: &'static str,
    steps: Vec<Step>,
    /// What a dry run reports. Salt words it differently from a real run, and so do we.
    pub foreseen: Map,
    creates: Vec<Creation>,
    /// Why there is nothing to do, or nothing can be said.
    remark: Option<String>,
    /// Whether the answer depends on a change that this dry run has not made.
    undecided: bool,
}

impl FileChange {
    pub fn new(subject: impl ToString) -> Self {
        Self {
            subject: subject.to_string(),
            verb: "updated",
            steps: Vec::new(),
            foreseen: Map::new(),
            creates: Vec::new(),
            remark: None,
            undecided: false,
        }
    }

    pub fn idle(why: String) -> Self {
        Self { remark: Some(why), ..Self::new("") }
    }

    /// For a state that needs `path` and does not find it: a failure, unless an earlier state of this
    /// dry run may make it.
    pub fn awaiting(host: &Reader, path: &Utf8Path) -> Result<Self> {
        if !may_appear(host, path) {
            return Err(not_found(path));
        }
        Ok(Self {
            undecided: true,
            ..Self::idle(format!("Depends on {path}, which an earlier state may make"))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Adds an operation that reports the same in a dry run as in a real one.
    pub fn add(&mut self, operation: Operation, changes: Map) {
        gather(&mut self.foreseen, changes.clone());
        self.add_unforeseen(operation, changes);
    }

    /// Removes `at`, and adds it to the list under `removed`.
    pub fn remove_listed(&mut self, at: Location) {
        let changes = map! { "removed" => vec![at.to_string()] };
        self.add(Operation::Remove(at), changes);
    }

    /// Adds an operation whose changes only a real run reports.
    pub fn add_unforeseen(&mut self, operation: Operation, changes: Map) {
        self.steps.push(Step { operation, changes, under: None });
    }

    /// Puts an operation that reports nothing before all others.
    pub fn start_with(&mut self, operation: Operation) {
        self.steps.insert(0, Step { operation, changes: Map::new(), under: None });
    }

    /// Takes over the plan for one path inside the subject, whose changes go under that path.
    pub fn include(&mut self, part: Self) {
        if !part.foreseen.is_empty() {
            self.foreseen.set(&part.subject, part.foreseen);
        }
        self.steps
            .extend(part.steps.into_iter().map(|step| Step { under: Some(part.subject.clone()), ..step }));
        self.creates.extend(part.creates);
    }

    /// This plan and then `next`, whose wording is kept.
    pub fn then(mut self, mut next: Self) -> Self {
        self.steps.append(&mut next.steps);
        self.foreseen.extend(std::mem::take(&mut next.foreseen));
        self.creates.append(&mut next.creates);
        Self { steps: self.steps, foreseen: self.foreseen, creates: self.creates, ..next }
    }

    /// Makes a dry run report what a real one would.
    pub fn foresee_as_real(&mut self) {
        self.foreseen = Map::new();
        for step in &self.steps {
            gather(&mut self.foreseen, step.changes.clone());
        }
    }

    /// Reports `changes` in place of whatever was to be reported.
    pub fn report_only(&mut self, changes: Map) {
        if !self.steps.is_empty() {
            self.foreseen = changes.clone();
        }
        for step in &mut self.steps {
            (step.changes, step.under) = (changes.clone(), None);
        }
    }

    pub fn creates(&mut self, kind: fn(Utf8PathBuf) -> Creation, at: impl Into<Location>) {
        self.creates.push(kind(at.into().to_string().into()));
    }

    pub fn make_directories(&mut self, path: &Utf8Path, wanted: Permissions, changes: Map) {
        self.creates.extend(path.ancestors().map(|directory| Creation::Directory(directory.to_owned())));
        self.add(Operation::MakeDirectories(path.to_owned(), wanted), changes);
    }

    /// Sees to it that there is a directory to put `path` in, making it with `makedirs` if that is given.
    pub fn ensure_parent(
        &mut self,
        host: &Reader,
        path: &Utf8Path,
        makedirs: Option<Permissions>,
    ) -> Result<()> {
        let Some(parent) = path.parent().filter(|parent| !host.is_directory(*parent)) else { return Ok(()) };
        match makedirs {
            Some(wanted) => self.make_directories(parent, wanted, Map::new()),
            None if host.may_appear(&Creation::Directory(parent.to_owned())) => {}
            None => return Err(error!("there is no directory {parent}").hint("set `makedirs: True`")),
        }
        Ok(())
    }

    pub fn ensure_access(
        &mut self,
        host: &Reader,
        at: &Location,
        entry: &Entry,
        access: &Access,
    ) -> Result<()> {
        let differences = access.differences(entry);
        if !differences.is_empty() {
            self.add(Operation::SetPermissions(at.clone(), access.permissions_of(entry)), differences);
        }
        self.secure(host, at, &access.security)
    }

    /// Plans the owner and access list of something that exists.
    pub fn secure(&mut self, host: &Reader, at: &Location, wanted: &Security) -> Result<()> {
        let differences = wanted.differences(host, at)?;
        if !differences.is_empty() {
            self.add(Operation::Secure(at.clone(), wanted.clone()), differences);
        }
        Ok(())
    }

    /// The same, for something that this plan makes.
    pub fn secure_new(&mut self, at: impl Into<Location>, wanted: &Security) {
        if !wanted.is_empty() {
            self.add(Operation::Secure(at.into(), wanted.clone()), wanted.differences_of_new());
        }
    }

    /// Moves what is at `path` to `backup`, which is a whole path or a name beside it.
    pub fn move_aside(&mut self, host: &Reader, path: &Utf8Path, backup: &str, force: bool) -> Result<()> {
        let to = path.parent().unwrap_or(path).join(backup);
        let (old, new) = (folded(path), folded(&to));
        if new.starts_with(&old)
            || old.starts_with(&new)
            || backup.split(std::path::is_separator).any(|part| part == "..")
        {
            return Err(error!("{path} cannot be moved to {to}").hint("choose another `backupname`"));
        }
        if let Some(entry) = host.entry(&to)? {
            if !force {
                return Err(in_the_way(&to, &entry));
            }
            self.foreseen.set("forced", format!("Existing file at backup path {to} would be removed"));
            self.add(Operation::Remove((&to).into()), Map::new());
        }
        self.add(Operation::Rename { from: path.into(), to: to.into() }, Map::new());
        Ok(())
    }

    pub fn verdict(mut self, host: &Reader) -> Result<Verdict<Self>> {
        let remark = self.remark.take();
        if self.steps.is_empty() && !self.undecided {
            return Ok(Verdict::in_place(
                remark.unwrap_or_else(|| format!("{} needs no change", self.subject)),
            ));
        }
        let operations = || self.steps.iter().map(|step| &step.operation);
        let removed =
            operations().filter_map(|it| if let Operation::Remove(at) = it { Some(at) } else { None });
        // In a dry run, an earlier state may yet unmount it.
        host.refuse_mounts(removed.filter(|_| !host.is_pending(&Creation::Unmounting)))?;
        let stakes: Vec<_> = operations().flat_map(Operation::stakes).collect();
        let is_lasting = operations().any(|it| {
            matches!(it, Operation::SetAttributes(..) | Operation::Secure(..) | Operation::Label(..))
        });
        let comment = remark.unwrap_or_else(|| format!("{} would be {}", self.subject, self.verb));
        let (changes, creates) = (std::mem::take(&mut self.foreseen), std::mem::take(&mut self.creates));
        Ok(Verdict::change(self, comment, changes).creating(creates).staking(stakes).lasting(is_lasting))
    }

    pub fn writes(&mut self) -> impl Iterator<Item = &mut Write> {
        self.steps.iter_mut().filter_map(|step| match &mut step.operation {
            Operation::Write(write) => Some(write),
            _ => None,
        })
    }

    pub fn apply(mut self, on: &mut Apply) -> Result<String> {
        // Content that is refused must leave nothing behind, not even its parent directory.
        self.writes().try_for_each(|write| write.prepare(on))?;
        for Step { operation, mut changes, under } in self.steps {
            changes.extend(operation.perform(on)?);
            match under {
                Some(_) if changes.is_empty() => {}
                Some(key) => gather(&mut on.changes, map! { key => changes }),
                None => gather(&mut on.changes, changes),
            }
        }
        Ok(format!("{} was {}", self.subject, self.verb))
    }
}

/// Adds `changes` to `all`. Lists and dictionaries under the same key grow.
fn gather(all: &mut Map, changes: Map) {
    for (key, change) in changes {
        match (all.get_mut(&key), change) {
            (Some(Value::List(known)), Value::List(more)) => known.extend(more),
            (Some(Value::Map(known)), Value::Map(more)) => known.extend(more),
            (_, change) => all.set(key, change),
        }
    }
}

pub(super) fn in_the_way(path: impl std::fmt::Display, entry: &Entry) -> Error {
    error!("{} is in the way at {path}", entry.noun()).hint("remove it, or set `force: True`")
}
