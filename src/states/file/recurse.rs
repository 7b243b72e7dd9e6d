//! `file.recurse`.

use std::collections::{BTreeMap, HashMap};

use camino::{Utf8Component, Utf8Path};

use super::access::{Access, Account};
use super::change::{FileChange, Operation};
use super::clean::{PathPattern, any_matches, strays};
use super::path;
use super::security::WindowsAccess;
use super::source::Payload;
use super::write::{FileMode, Manner};
use crate::arguments::{Engine, Folder, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::protocol::{SourceEntry, SourceFile, TreeSource};
use crate::system::files::{Entry, Location, Mode};
use crate::value::{Map, Value, map};

arguments! {
    /// Copies a directory of the tree to the host.
    pub(super) struct Recurse {
        /// The directory's absolute path on the host.
        name: String,
        /// A `salt://` directory; of a list, the first that exists.
        source: Folder<Vec<String>>,
        /// Use every source of the list; for each path the earliest wins.
        merge: bool = false,
        /// Has no effect: sources are never cached on the host.
        _keep_source: bool = true,
        /// Remove what is not in the source, unless a required file state manages it.
        clean: bool = false,
        /// The owner, by name or number.
        user: Account,
        /// Another name for `user`.
        owner: Account,
        /// The group, by name or number.
        group: Account,
        /// Octal permissions for directories.
        dir_mode: Option<Mode>,
        /// Octal permissions for files, or `keep` for those in the tree.
        file_mode: Option<FileMode>,
        /// Has no effect: a link has no mode of its own.
        _sym_mode: Option<Value>,
        /// Render every file with this engine, such as `jinja`.
        _template: Engine,
        /// Variables for the templates.
        _defaults: Option<Value>,
        /// Variables for the templates, which override `defaults`.
        _context: Option<Value>,
        /// Overwrite the content of files that exist.
        replace: bool = true,
        /// Make files that are missing.
        create: bool = true,
        /// Only True: a link that root made is followed.
        follow_symlinks: bool = true,
        /// Copy empty directories too.
        include_empty: bool = false,
        /// Wildcards, or `E@` and a regular expression, for the only paths to copy.
        include_pat: Vec<PathPattern>,
        /// The same, for paths that are neither copied nor cleaned.
        exclude_pat: Vec<PathPattern>,
        /// How many levels of directories to go down; 0 copies only the top files.
        maxdepth: Option<u32>,
        /// Copy links as links, and not as what they lead to.
        _keep_symlinks: bool = false,
        /// Replace a file or directory that is in the way of such a link.
        force_symlinks: bool = false,
        /// `minion` keeps each replaced file under /var/cache/salt/minion/file_backup.
        backup: Option<String>,
        /// Report diffs.
        show_changes: bool = true,
        windows: ..WindowsAccess,
        /// Refused, as in Salt: give `file_mode` and `dir_mode`.
        mode: Option<Value>,
    }
    lacks: selinux, encoding, ignore_ordering, ignore_whitespace, ignore_comment_characters,
        signature, source_hash_sig, signed_by_any, signed_by_all, win_perms_reset, tmp_dir
}

/// Where a directory of the source is on the host.
struct Place {
    at: Location,
    /// If not, it is planned, and nothing inside it needs to be looked at.
    exists: bool,
}

impl Place {
    fn look(&self, on: &Inspect, name: &str) -> Result<(Location, Option<Entry>)> {
        let at = self.at.child(name);
        let entry = if self.exists { on.host.entry(&at)? } else { None };
        Ok((at, entry))
    }

    /// Like [`Self::look`], but passes through a link that root made.
    fn follow(&self, on: &Inspect, name: &str) -> Result<(Location, Option<Entry>)> {
        let (at, entry) = self.look(on, name)?;
        let is_link = entry.as_ref().is_some_and(|entry| entry.link_target().is_some());
        match if is_link { path::trusted_target(on.host, &at)? } else { None } {
            Some(target) => Ok((target.clone(), on.host.entry(target)?)),
            None => Ok((at, entry)),
        }
    }
}

impl State for Recurse {
    type Change = FileChange;

    fn rehearse(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        super::rehearsal::rehearse(self.check(on), on)
    }

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        if self.mode.is_some() {
            return Err(
                error!("`mode` is not allowed in file.recurse").hint("use `file_mode` and `dir_mode`")
            );
        }
        if !self.follow_symlinks {
            return Err(error!("brine does not support `follow_symlinks: False` here").hint("remove it"));
        }
        let name = path::absolute(on.host, &self.name)?;
        let unix = (self.user.or(&self.owner), &self.group, self.dir_mode);
        let whole = Access::with_windows(on.host, unix, self.windows.asked(false))?;
        // What is inside gets the top's access list by inheritance.
        let mut access = whole.clone();
        access.security = whole.security.only_owner();
        let entries = self.chosen(on)?;
        let mut plan = FileChange::new(&name);
        let mut places = HashMap::<&str, Place>::new();
        for (directory, is_managed) in Self::directories(&entries) {
            let mut part =
                FileChange::new(name.join(directory).as_str().trim_end_matches(std::path::is_separator));
            let place = match split(directory).and_then(|(parent, own)| Some((places.get(parent)?, own))) {
                Some((parent, own)) => {
                    self.directory(&mut part, on, parent.follow(on, own)?, &access, is_managed)?
                }
                None => Self::top(&mut part, on, &name, &whole, (is_managed, entries.is_empty()))?,
            };
            places.insert(directory, place);
            plan.include(part);
        }
        for (relative, source) in &entries {
            let Some((parent, own)) =
                split(relative).and_then(|(parent, own)| Some((places.get(parent)?, own)))
            else {
                continue;
            };
            let mut part = FileChange::new(name.join(relative).components().collect::<camino::Utf8PathBuf>());
            match source {
                SourceEntry::File(file) => {
                    let (at, old) = parent.follow(on, own)?;
                    if self.create || old.is_some() {
                        self.file(&mut part, on, (at, old), file, &access)?;
                    }
                }
                SourceEntry::Link(target) => {
                    let owner = access.with_mode(None).or_default_owner(on.host)?;
                    let (at, old) = parent.look(on, own)?;
                    super::link::ensure(
                        &mut part,
                        on.host,
                        (&at, old),
                        target.as_str().into(),
                        &owner,
                        self.force_symlinks,
                    )?;
                }
                SourceEntry::Directory => {}
            }
            plan.include(part);
        }
        if self.clean && on.host.is_directory(&name) {
            for stray in strays(on, &name, entries.keys().copied(), &self.exclude_pat)? {
                plan.remove_listed(stray);
            }
        }
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

/// The directory and the last name of a relative path; `None` for the top itself.
fn split(relative: &str) -> Option<(&str, &str)> {
    (!relative.is_empty()).then(|| relative.rsplit_once('/').unwrap_or(("", relative)))
}

impl Recurse {
    /// The entries to copy, by relative path.
    fn chosen<'a>(&self, on: &Inspect<'a>) -> Result<BTreeMap<&'a str, &'a SourceEntry>> {
        if self.source.iter().any(|source| !source.starts_with("salt://")) {
            return Err(error!("file.recurse takes only salt:// sources").hint("use file.copy on the host"));
        }
        let run = on.run;
        let found = self.source.iter().filter_map(|source| match run.supplies().sources.get(source)? {
            TreeSource::Directory(entries) => Some(entries),
            TreeSource::File(_) => None,
        });
        let found: Vec<_> = found.take(if self.merge { usize::MAX } else { 1 }).collect();
        if found.is_empty() {
            return Err(error!("no directory was found at {}", self.source.join(" or "))
                .hint("check the path and the environment"));
        }
        let mut chosen = BTreeMap::<&str, &SourceEntry>::new();
        for (relative, entry) in found.into_iter().flatten() {
            let path = Utf8Path::new(relative);
            let is_shadowed = |ancestor: &Utf8Path| {
                chosen.get(ancestor.as_str()).is_some_and(|entry| **entry != SourceEntry::Directory)
            };
            if path.components().all(|part| matches!(part, Utf8Component::Normal(_)))
                && (self.include_empty || *entry != SourceEntry::Directory)
                && self.maxdepth.is_none_or(|levels| relative.matches('/').count() <= levels as usize)
                && (self.include_pat.is_empty() || any_matches(&self.include_pat, relative)?)
                && !any_matches(&self.exclude_pat, relative)?
                && !path.ancestors().any(is_shadowed)
            {
                chosen.entry(relative).or_insert(entry);
            }
        }
        Ok(chosen)
    }

    /// Every directory that is needed, parents first, and whether its owner and mode are managed.
    /// As in Salt, one that only leads to others is left as it is found.
    fn directories<'a>(entries: &BTreeMap<&'a str, &SourceEntry>) -> BTreeMap<&'a str, bool> {
        let mut directories = BTreeMap::from([("", false)]);
        for (&relative, entry) in entries {
            let parent = split(relative).map_or("", |(parent, _)| parent);
            let directory = if **entry == SourceEntry::Directory { relative } else { parent };
            for ancestor in Utf8Path::new(directory).ancestors() {
                directories.entry(ancestor.as_str()).or_default();
            }
            if !matches!(entry, SourceEntry::Link(_)) {
                directories.insert(directory, true);
            }
        }
        directories
    }

    fn top(
        part: &mut FileChange,
        on: &Inspect,
        name: &Utf8Path,
        access: &Access,
        (is_managed, is_all): (bool, bool),
    ) -> Result<Place> {
        let real = path::through_link(on.host, name)?;
        let entry = on.host.entry(&real)?;
        match &entry {
            Some(entry) if !entry.is_directory() => {
                return Err(error!("{name} is {}, not a directory", entry.noun()).hint("remove it first"));
            }
            Some(entry) if is_managed && real == name => {
                part.ensure_access(on.host, &name.into(), entry, access)?
            }
            Some(_) => part.secure(on.host, &(&real).into(), &access.security)?,
            None => {
                let new = map! { "directory" => "new" };
                part.make_directories(
                    &real,
                    access.permissions,
                    if is_all { new.clone() } else { Map::new() },
                );
                part.foreseen.extend(new.into_iter().filter(|_| is_managed));
                part.secure_new(&real, &access.security);
            }
        }
        Ok(Place { at: real.into(), exists: entry.is_some() })
    }

    fn directory(
        &self,
        part: &mut FileChange,
        on: &Inspect,
        (at, old): (Location, Option<Entry>),
        access: &Access,
        is_managed: bool,
    ) -> Result<Place> {
        match old {
            Some(entry) if entry.is_directory() => {
                if is_managed && !at.is_named() {
                    part.ensure_access(on.host, &at, &entry, access)?;
                }
                return Ok(Place { at, exists: true });
            }
            Some(_) if self.clean && !at.is_named() => part.add(Operation::Remove(at.clone()), Map::new()),
            Some(entry) => {
                return Err(error!("{} is in the way of the directory {at}", entry.noun())
                    .hint("remove it, or set `clean: True`"));
            }
            None => {}
        }
        let changes = if is_managed {
            map! { "directory" => "new" }
        } else {
            Map::new()
        };
        part.add(Operation::MakeDirectory(at.clone(), access.permissions), changes);
        part.secure_new(&at, &access.security);
        part.creates(Creation::Directory, &at);
        Ok(Place { at, exists: false })
    }

    fn file(
        &self,
        part: &mut FileChange,
        on: &Inspect,
        (at, mut old): (Location, Option<Entry>),
        file: &SourceFile,
        access: &Access,
    ) -> Result<()> {
        let access =
            access.with_mode(self.file_mode.and_then(|mode| mode.given(Some(Mode(file.mode & 0o7777)))));
        match &old {
            Some(entry) if entry.is_file() && !self.replace => {
                return part.ensure_access(on.host, &at, entry, &access);
            }
            Some(entry) if entry.is_directory() && self.clean && self.replace && !at.is_named() => {
                part.add(Operation::Remove(at.clone()), Map::new());
                old = None;
            }
            _ => {}
        }
        let manner =
            Manner { show_changes: self.show_changes, backup: self.backup.clone(), ..Manner::default() };
        manner.ensure(part, on, (&at, old), Payload::of_tree(on.host, on.run, &file.content)?, &access)
    }
}
