//! `file.directory`.

use camino::Utf8Path;

use super::access::{Access, Account};
use super::change::{FileChange, Operation, in_the_way};
use super::clean::{PathPattern, strays};
use super::label::Label;
use super::path;
use super::security::WindowsAccess;
use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::files::{Entry, Location, Mode};
use crate::system::machine::require_unix;
use crate::value::{Value, map};

const RECURSE_WORDS: [&str; 6] = ["user", "group", "mode", "ignore_files", "ignore_dirs", "silent"];

arguments! {
    /// Makes a directory and sets its owner and mode, and optionally those of what it holds.
    pub(super) struct Directory {
        /// The directory's absolute path.
        name: String,
        /// The owner, by name or number.
        user: Account,
        /// Another name for `user`.
        owner: Account,
        /// The group, by name or number.
        group: Account,
        /// Octal permissions for directories.
        dir_mode: Option<Mode>,
        /// Another name for `dir_mode`.
        mode: Option<Mode>,
        /// Octal permissions for files, with `recurse`; by default `dir_mode`.
        file_mode: Option<Mode>,
        /// Which of `user`, `group` and `mode` to set inside too; also `ignore_files`, `ignore_dirs`, `silent`.
        recurse: Option<Value>,
        /// How many levels down `recurse` goes.
        max_depth: Option<u32>,
        /// Leave the directory's own owner and mode alone.
        children_only: bool = false,
        /// Set owner and mode on the targets of links, if root made those links.
        follow_symlinks: bool = false,
        /// Make missing parents, with the same owner and mode.
        makedirs: bool = false,
        /// Remove everything inside that no required file state manages.
        clean: bool = false,
        /// Wildcards, or `E@` and a regular expression, for paths that `clean` keeps.
        exclude_pat: Vec<PathPattern>,
        /// Replace a file or link that is in the way.
        force: bool = false,
        /// Move what is in the way to this path.
        backupname: Option<String>,
        /// Accept a link to a directory.
        allow_symlink: bool = true,
        /// Parts of its own SELinux context: `seuser`, `serole`, `setype` and `serange`.
        selinux: Option<Label>,
        windows: ..WindowsAccess,
        /// On Windows, remove every other entry that is not inherited.
        win_perms_reset: bool = false,
    }
}

impl State for Directory {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let name = path::absolute(on.host, &self.name)?;
        if self.clean && self.max_depth.is_some() {
            return Err(error!("`clean` and `max_depth` exclude each other").hint("keep one"));
        }
        let recurse = self.recurse_words()?;
        self.file_mode.map_or(Ok(()), |_| require_unix("`file_mode`"))?;
        let unix = (self.user.or(&self.owner), &self.group, self.dir_mode.or(self.mode));
        let access = Access::with_windows(on.host, unix, self.windows.asked(self.win_perms_reset))?;
        let mut plan = FileChange::new(&name);
        let accepts_link = || self.allow_symlink && !self.force && on.host.is_directory(&name);
        match on.host.entry(&name)? {
            Some(entry) if entry.is_directory() || accepts_link() => {
                self.adjust(&mut plan, on, (&name, entry), &access, &recurse)?;
                if let Some(label) = &self.selinux {
                    label.add_to(&mut plan, on.host, &path::through_link(on.host, &name)?)?;
                }
                return plan.verdict(on.host);
            }
            Some(entry) => match &self.backupname {
                Some(backup) => {
                    plan.move_aside(on.host, &name, backup, self.force)?;
                    plan.foreseen.set("backup", format!("{name} would be renamed to {backup}"));
                }
                None if self.force => {
                    let changes = map! { "forced" => format!("Replaces {}", entry.noun()) };
                    plan.add(Operation::Remove((&name).into()), changes);
                }
                None => return Err(in_the_way(&name, &entry)),
            },
            None => plan.ensure_parent(on.host, &name, self.makedirs.then_some(access.permissions))?,
        }
        plan.verb = "created";
        name.ancestors().for_each(|directory| plan.creates(Creation::Directory, directory));
        let changes = map! { &name => map! { "directory" => "new" } };
        plan.add(Operation::MakeDirectories(name.clone(), access.permissions), changes);
        self.selinux.iter().try_for_each(|label| label.add_to(&mut plan, on.host, &name))?;
        plan.secure_new(name, &access.security);
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

impl Directory {
    fn recurse_words(&self) -> Result<Vec<String>> {
        let given =
            self.recurse.iter().filter(|value| value.is_truthy()).flat_map(|value| value.one_or_many());
        let words: Vec<_> = given.map(ToString::to_string).collect();
        match words.iter().find(|word| !RECURSE_WORDS.contains(&word.as_str())) {
            Some(word) => Err(error!("`recurse` cannot hold '{word}'")
                .suggest(word, RECURSE_WORDS)
                .hint(format!("list some of {}", RECURSE_WORDS.join(", ")))),
            None => Ok(words),
        }
    }

    /// Plans for a directory that exists.
    fn adjust(
        &self,
        plan: &mut FileChange,
        on: &Inspect,
        (name, entry): (&Utf8Path, Entry),
        access: &Access,
        recurse: &[String],
    ) -> Result<()> {
        let has = |word: &str| recurse.iter().any(|given| given == word);
        if self.clean || !recurse.is_empty() {
            path::through_link(on.host, name)?;
        }
        if !self.children_only {
            self.ensure_access(plan, on, name.into(), entry, access)?;
        }
        if has("user") || has("group") || has("mode") {
            let mut owner = access.clone().only(has("user"), has("group"));
            // What is inside gets the access list by inheritance.
            owner.security = if has("user") { access.security.only_owner() } else { Default::default() };
            let dir_mode = access.permissions.mode.filter(|_| has("mode"));
            let for_directories = owner.with_mode(dir_mode);
            let for_files = owner.with_mode(self.file_mode.filter(|_| has("mode")).or(dir_mode));
            let depth = |at: &Location| at.below().components().count();
            let deepest = self.max_depth.map_or(usize::MAX, |levels| levels as usize);
            for (at, entry) in on.host.walk(name, |directory| depth(directory) < deepest)? {
                let is_directory =
                    entry.is_directory() || entry.link_target().is_some() && on.host.is_directory(&at);
                if depth(&at) <= deepest && !has(if is_directory { "ignore_dirs" } else { "ignore_files" }) {
                    let access = if is_directory { &for_directories } else { &for_files };
                    self.ensure_access(plan, on, at, entry, access)?;
                }
            }
        }
        if has("silent") {
            plan.report_only(map! { "recursion" => "silenced" });
        }
        for stray in if self.clean { strays(on, name, [], &self.exclude_pat)? } else { Vec::new() } {
            let mut changes = map! { stray.to_string() => map! { "removed" => "by clean" } };
            plan.foreseen.extend(changes.clone());
            changes.set("removed", vec![stray.to_string()]);
            plan.add_unforeseen(Operation::Remove(stray), changes);
        }
        Ok(())
    }

    fn ensure_access(
        &self,
        plan: &mut FileChange,
        on: &Inspect,
        at: Location,
        entry: Entry,
        access: &Access,
    ) -> Result<()> {
        let key = at.to_string();
        let target = if self.follow_symlinks { path::trusted_target(on.host, &at)? } else { None };
        let (at, entry) = match target {
            Some(target) => on.host.entry(&target)?.map_or((at, entry), |followed| (target, followed)),
            None => (at, entry),
        };
        plan.secure(on.host, &at, &access.security)?;
        let mut changes = access.differences(&entry);
        if !changes.is_empty() {
            plan.foreseen.set(&key, changes.clone());
            let by_path = changes.clone();
            changes.set(key, by_path);
            plan.add_unforeseen(Operation::SetPermissions(at, access.permissions_of(&entry)), changes);
        }
        Ok(())
    }
}
