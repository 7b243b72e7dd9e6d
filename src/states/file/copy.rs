//! `file.copy` and `file.rename`.

use camino::{Utf8Path, Utf8PathBuf};

use super::access::{Access, Account};
use super::change::{FileChange, Operation};
use super::functions::change::require_apart;
use super::path;
use super::source::Payload;
use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::files::{Entry, Mode, Permissions};
use crate::system::machine::{is_windows, require_unix};
use crate::value::{Map, map};

arguments! {
    /// Copies a file or directory that is on the host, unless the copy exists.
    pub(super) struct CopyPath {
        /// The copy's absolute path.
        name: String,
        /// The original.
        source: String,
        /// Replace what is at `name`.
        force: bool = false,
        /// Make missing parent directories.
        makedirs: bool = false,
        /// Give the copy the original's owner, group and mode.
        preserve: bool = false,
        /// The owner; by default the user that brine runs as.
        user: Account,
        /// The group; by default the owner's.
        group: Account,
        /// Octal permissions; by default the original's.
        mode: Option<Mode>,
        /// Octal permissions for the parents that `makedirs` makes.
        dir_mode: Option<Mode>,
        /// If `name` is a directory, copy into it.
        subdir: bool = false,
    }
}

impl State for CopyPath {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let (mut name, source) = (path::absolute(on.host, &self.name)?, path::expand(on.host, &self.source)?);
        self.dir_mode.map_or(Ok(()), |_| require_unix("`dir_mode`"))?;
        let from = on.host.real_path(path::through_link(on.host, &source)?)?;
        if self.subdir && on.host.is_directory(&name) {
            name.extend(source.file_name());
        }
        let Some(original) = on.host.entry(&from)? else {
            let mut plan = FileChange::awaiting(on.host, &source)?;
            plan.creates(Creation::File, name);
            return plan.verdict(on.host);
        };
        let old = on.host.entry(&name)?;
        if old.is_some() && !self.force {
            return kept(&name).verdict(on.host);
        }
        require_apart(&from, &in_real_parent(on.host, &name)?)?;
        let access = if self.preserve {
            Access::default()
        } else {
            Access::new(on.host, &self.user, &self.group, self.mode)?.or_default_owner(on.host)?
        };
        let wanted = access.permissions.or(Permissions::of(&original));
        let mut plan = FileChange::new(&name);
        let mut changes = map! { &name => source };
        match &old {
            Some(old) if old.is_file() && original.is_file() => {
                if (is_windows() || Permissions::of(old) == wanted)
                    && Payload::Local(from.clone(), None).is_at(on.host, on.run, &(&name).into())?
                {
                    return plan
                        .secure(on.host, &(&name).into(), &access.security)
                        .and(plan.verdict(on.host));
                }
            }
            Some(_) => plan.add(Operation::Remove((&name).into()), Map::new()),
            None => {
                let mode = self.dir_mode.or(wanted.mode.map(Mode::searchable));
                plan.ensure_parent(on.host, &name, self.makedirs.then_some(Permissions { mode, ..wanted }))?;
            }
        }
        changes.extend(access.differences_from(on.host.own_ids(), Some(original.mode)));
        plan.verb = "copied";
        record_pending(&mut plan, &name, &original);
        let owner = if original.is_directory() { access.with_mode(None).permissions } else { wanted };
        plan.add(Operation::Copy { from: from.into(), to: (&name).into(), owner }, changes);
        plan.add(Operation::SetPermissions((&name).into(), wanted), Map::new());
        plan.secure_new(name, &access.security);
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

arguments! {
    /// Moves a path, if it is still there and its new place is free.
    pub(super) struct Rename {
        /// The new absolute path. The host's variables, such as `$HOME`, are filled in.
        name: String,
        /// The old one, likewise.
        source: String,
        /// Replace what is at `name`.
        force: bool = false,
        /// Make missing parent directories.
        makedirs: bool = false,
    }
}

impl State for Rename {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let resolve = |text: &str| {
            let text = with_variables(text, |name| on.host.variable(name));
            path::absolute(on.host, &if is_windows() { on.host.expand_variables(&text) } else { text })
        };
        let (name, source) = (resolve(&self.name)?, resolve(&self.source)?);
        let old = on.host.entry(&name)?;
        // Either may have been written to since, so brine removes neither.
        if old.as_ref().is_some_and(|old| !self.force || old.is_directory())
            && on.host.is_half_moved(&source, &name)?
        {
            return Err(error!("a move was cut off and now both {source} and {name} exist")
                .hint("compare them, and remove the one that is not wanted"));
        }
        if old.is_some() && !self.force {
            return kept(&name).verdict(on.host);
        }
        let Some(original) = on.host.entry(&source)? else {
            let foreseen = on.host.is_pending(&Creation::File(source.clone()));
            return if foreseen {
                FileChange::awaiting(on.host, &source)?.verdict(on.host)
            } else {
                FileChange::idle(format!("{source} is gone already")).verdict(on.host)
            };
        };
        require_apart(&in_real_parent(on.host, &source)?, &in_real_parent(on.host, &name)?)?;
        let mut plan = FileChange::new(&name);
        match old {
            // A rename replaces anything else in one step.
            Some(old)
                if old.is_directory() || original.is_directory() || old.identity == original.identity =>
            {
                plan.add(Operation::Remove((&name).into()), Map::new());
            }
            Some(_) => {}
            None => plan.ensure_parent(on.host, &name, self.makedirs.then_some(Permissions::KEEP))?,
        }
        plan.verb = "moved into place";
        record_pending(&mut plan, &name, &original);
        plan.add(Operation::Rename { from: (&source).into(), to: (&name).into() }, map! { name => source });
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

/// Fills in each `$NAME` and `${NAME}` that has a value, as Python's `expandvars` does.
fn with_variables(text: &str, value_of: impl Fn(&str) -> Option<String>) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        let braced = after.strip_prefix('{').and_then(|inside| inside.split_once('}'));
        let (name, tail) = braced.unwrap_or_else(|| {
            let end = after.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
            after.split_at(end.unwrap_or(after.len()))
        });
        let (value, tail) = value_of(name).map_or(("$".into(), after), |value| (value, tail));
        expanded.extend([before, &value]);
        rest = tail;
    }
    expanded + rest
}

fn kept(name: &Utf8Path) -> FileChange {
    FileChange::idle(format!("{name} exists, and `force` is off"))
}

/// A directory may bring any path with it.
fn record_pending(plan: &mut FileChange, name: &Utf8Path, original: &Entry) {
    plan.creates(if original.is_file() { Creation::File } else { |_| Creation::Unknown }, name);
}

/// `path` with every link resolved except one at its end.
fn in_real_parent(host: &Reader, path: &Utf8Path) -> Result<Utf8PathBuf> {
    match path.parent().zip(path.file_name()) {
        Some((parent, name)) => Ok(host.real_path(parent)?.join(name)),
        None => host.real_path(path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_variables_with_a_value_are_filled_in() {
        let filled = with_variables("$A/${A}b/$Ab/${B}/$Aé/${A/$", |name| (name == "A").then(|| "x".into()));
        assert_eq!(filled, "x/xb/$Ab/${B}/xé/${A/$");
    }
}
