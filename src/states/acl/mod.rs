//! `acl.*`: POSIX access lists.

mod files;
mod functions;
mod list;
mod rule;

use camino::Utf8PathBuf;

use crate::arguments::{NonEmpty, Source, arguments};
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, undoable};
use crate::error::{Result, error};
use crate::states::file::source::Payload;
use crate::value::{Map, map};
use files::{Edit, File};
use rule::Rule;

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    runs_commands: false,
    journaled: &[&files::LISTS],
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<Present>("acl.present"),
    undoable::<Absent>("acl.absent"),
    undoable::<ListPresent>("acl.list_present"),
    undoable::<ListAbsent>("acl.list_absent"),
];

arguments! {
    /// The files whose lists are meant.
    struct Target {
        /// The file or directory.
        name: Utf8PathBuf,
        /// Include all below a directory, except symbolic links.
        recurse: bool = false,
    }
}

arguments! {
    /// Ensures that an access list has an entry, and that its mask lets the entry through.
    struct Present {
        target: ..Target,
        /// `user`, `group`, `mask` or `other`. With `default:` in front, it is for what new files inherit.
        acl_type: NonEmpty<String>,
        /// The user or group; without one, the file's own.
        acl_name: String = "",
        /// Such as `rw-`. `X` is execution for directories, and for files that someone may execute.
        perms: String = "",
        /// When something differs, first remove every entry that the mode does not show.
        force: bool = false,
        /// A file with more entries, one a line, as `getfacl` prints them. Salt does not have this.
        source: Source<NonEmpty<String>>,
    }
}

arguments! {
    /// Ensures that an access list has no entry for a user or group.
    struct Absent {
        target: ..Target,
        /// As for `acl.present`.
        acl_type: String,
        /// The user or group.
        acl_name: String = "",
        /// No effect: the entry goes whatever it permits.
        _perms: Option<String>,
    }
}

arguments! {
    /// Ensures that an access list has the same entry for several users or groups.
    struct ListPresent {
        target: ..Target,
        /// As for `acl.present`.
        acl_type: String,
        /// The users or groups.
        acl_names: Vec<String> = Vec::new(),
        /// As for `acl.present`.
        perms: String = "",
        /// As for `acl.present`.
        force: bool = false,
    }
}

arguments! {
    /// Ensures that an access list has no entry for any of several users or groups.
    struct ListAbsent {
        target: ..Target,
        /// As for `acl.present`.
        acl_type: String,
        /// The users or groups.
        acl_names: Vec<String> = Vec::new(),
    }
}

/// An entry, and the words that asked for it.
struct Asked {
    rule: Rule,
    kind: String,
    name: String,
    perms: String,
}

impl Asked {
    fn setting(on: &Inspect, kind: &str, name: &str, perms: &str) -> Result<Self> {
        let rule = Rule::setting(on.host, kind, name, perms)?;
        Ok(Self { rule, kind: kind.into(), name: name.into(), perms: perms.into() })
    }

    fn removing<'a>(
        on: &Inspect,
        kind: &str,
        names: impl IntoIterator<Item = &'a String>,
    ) -> Result<Vec<Self>> {
        let asked = names.into_iter().map(|name| {
            let rule = Rule::removing(on.host, kind, name)?;
            Ok(rule.map(|rule| Self { rule, kind: kind.into(), name: name.clone(), perms: String::new() }))
        });
        asked.filter_map(Result::transpose).collect()
    }
}

/// Entries as Salt shows one: each part lists those of all, unless they agree.
fn describe(entries: &[(&Asked, String)]) -> Map {
    let part = |parts: Vec<&str>| match parts.iter().all(|part| *part == parts[0]) {
        true => parts[0].to_owned(),
        false => parts.join(", "),
    };
    map! {
        "acl_name" => part(entries.iter().map(|(asked, _)| asked.name.as_str()).collect()),
        "acl_type" => part(entries.iter().map(|(asked, _)| asked.kind.as_str()).collect()),
        "perms" => part(entries.iter().map(|(_, perms)| perms.as_str()).collect()),
    }
}

struct Update {
    edit: Edit,
    changes: Map,
}

impl Target {
    fn check(&self, on: &Inspect, asked: &[Asked], wipe: bool) -> Result<Verdict<Update>> {
        let files = File::all(on.host, &self.name, self.recurse)?;
        let rules = Vec::from_iter(asked.iter().map(|asked| asked.rule.clone()));
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for asked @ Asked { rule, perms, .. } in asked {
            let Some(file) = files.iter().find(|file| !file.obeys(rule, &rules)) else { continue };
            let was = file.lists.list(rule.is_default).effective(rule.holder);
            old.extend(was.map(|rights| (asked, list::spell(rights))));
            new.extend(rule.rights.map(|_| (asked, perms.clone())));
        }
        let sides = [("new", new), ("old", old)].into_iter().filter(|(_, entries)| !entries.is_empty());
        let changes: Map = sides.map(|(side, entries)| (side, describe(&entries))).collect();
        let edit = Edit::of(files, &rules, wipe && !changes.is_empty())?;
        if changes.is_empty() {
            return Ok(Verdict::in_place(format!("The access list of {} needs no change", self.name)));
        }
        let comment = format!("The access list of {} would be changed", self.name);
        Ok(Verdict::change(Update { edit, changes: changes.clone() }, comment, changes))
    }

    fn apply(&self, Update { edit, changes }: Update, on: &mut Apply) -> Result<String> {
        let mut changes = Some(changes);
        edit.save(on.host, || on.changes.extend(changes.take().into_iter().flatten()))?;
        Ok(format!("The access list of {} was changed", self.name))
    }
}

impl Present {
    fn entries_of(on: &Inspect, source: &str) -> Result<Vec<Asked>> {
        let text = Payload::at(on.host, on.run, source, None)?.text(on.host, on.run)?;
        let lines = text.trim_start_matches('\u{feff}').lines();
        let lines = lines.map(|line| line.split('#').next().unwrap_or_default().trim()).zip(1..);
        let entries = lines.filter(|(line, _)| !line.is_empty()).map(|(line, number)| {
            rule::split_line(line)
                .and_then(|(kind, name, perms)| Asked::setting(on, kind, name, perms))
                .map_err(|cause| cause.during(format_args!("{source}:{number}")))
        });
        let entries: Vec<_> = entries.collect::<Result<_>>()?;
        if entries.is_empty() {
            return Err(
                error!("{source} holds no entry").hint("write one on each line, as getfacl prints them")
            );
        }
        Ok(entries)
    }
}

impl State for Present {
    type Change = Update;

    fn check(&self, on: &Inspect) -> Result<Verdict<Update>> {
        let mut asked = match &self.source.0 {
            Some(source) => Self::entries_of(on, source)?,
            None if self.acl_type.0.is_none() => return Err(error!("`acl_type` is required").hint("add it")),
            None => Vec::new(),
        };
        if let Some(kind) = &self.acl_type.0 {
            asked.push(Asked::setting(on, kind, &self.acl_name, &self.perms)?);
        }
        self.target.check(on, &asked, self.force)
    }

    fn apply(&self, update: Update, on: &mut Apply) -> Result<String> {
        self.target.apply(update, on)
    }
}

impl State for Absent {
    type Change = Update;

    fn check(&self, on: &Inspect) -> Result<Verdict<Update>> {
        self.target.check(on, &Asked::removing(on, &self.acl_type, [&self.acl_name])?, false)
    }

    fn apply(&self, update: Update, on: &mut Apply) -> Result<String> {
        self.target.apply(update, on)
    }
}

impl State for ListPresent {
    type Change = Update;

    fn check(&self, on: &Inspect) -> Result<Verdict<Update>> {
        let asked = self.acl_names.iter().map(|name| Asked::setting(on, &self.acl_type, name, &self.perms));
        self.target.check(on, &asked.collect::<Result<Vec<_>>>()?, self.force)
    }

    fn apply(&self, update: Update, on: &mut Apply) -> Result<String> {
        self.target.apply(update, on)
    }
}

impl State for ListAbsent {
    type Change = Update;

    fn check(&self, on: &Inspect) -> Result<Verdict<Update>> {
        self.target.check(on, &Asked::removing(on, &self.acl_type, &self.acl_names)?, false)
    }

    fn apply(&self, update: Update, on: &mut Apply) -> Result<String> {
        self.target.apply(update, on)
    }
}

#[cfg(fuzzing)]
pub(crate) fn fuzz(text: &str) {
    let _ = rule::split_line(text);
}
