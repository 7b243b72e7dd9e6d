//! `rsync.synchronized`. What would change is what rsync's own dry run lists.

mod functions;

use std::path::Path;

use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::files::Permissions;
use crate::value::{Map, map};
use functions::{Origin, PROGRAM, Transfer};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[StateEntry {
    defaults: &[
        ("delete", "rsync.delete"),
        ("force", "rsync.force"),
        ("update", "rsync.update"),
        ("passwordfile", "rsync.passwordfile"),
        ("exclude", "rsync.exclude"),
        ("excludefrom", "rsync.excludefrom"),
        ("dryrun", "rsync.dryrun"),
    ],
    ..state::<Transfer>("rsync.synchronized")
}];

/// Starts each line about a file, whatever else rsync is told to print.
const MARK: &str = "changed: ";
const LISTING: [&str; 3] =
    ["--no-itemize-changes", "--info=name1,del1,progress0", "--out-format=changed: %i %n"];

/// `copied` and `deleted`, each a name to a line; empty if there are neither.
fn changes_in(printed: &str) -> Map {
    let items = printed.lines().filter_map(|line| line.strip_prefix(MARK)?.split_once(' '));
    let (deleted, copied): (Vec<_>, Vec<_>) = items.partition(|(deed, _)| *deed == "*deleting");
    if deleted.is_empty() && copied.is_empty() {
        return Map::new();
    }
    let listed = |items: Vec<(&str, &str)>| {
        let mut names: Vec<_> = items.into_iter().map(|(_, name)| name.trim_start()).collect();
        names.sort_unstable();
        if names.is_empty() { "N/A".into() } else { names.join("\n") }
    };
    map! { "copied" => listed(copied), "deleted" => listed(deleted) }
}

/// Whether an option is `--quiet`, or has `q` among its letters, as `-zq` does.
fn is_quiet(option: &str) -> bool {
    const TAKE_A_VALUE: [char; 6] = ['e', 'f', 'B', 'M', 'T', '@'];
    match option.strip_prefix('-') {
        Some(long) if long.starts_with('-') => long == "-quiet",
        Some(letters) => letters.split(TAKE_A_VALUE).next().is_some_and(|switches| switches.contains('q')),
        None => false,
    }
}

impl Transfer {
    fn lacks_destination(&self, host: &Reader) -> Result<bool> {
        Ok(host.followed(self.name.as_str())?.is_none())
    }

    /// `--delete` empties a file system that is mounted inside the destination.
    fn refuse_mounts(&self, changes: &Map, host: &Reader) -> Result<()> {
        let Some(deleted) = changes.text("deleted") else { return Ok(()) };
        let points = host.mounts_below(&(&self.name).into())?;
        match points.iter().find(|point| deleted.lines().any(|name| Path::new(name).starts_with(point))) {
            Some(point) => {
                Err(error!("rsync would delete from the file system at {} in {}", point.display(), self.name)
                    .hint("put it in `exclude`, or give it a state of its own"))
            }
            None => Ok(()),
        }
    }

    fn rehearsal(&self, origin: &Origin, host: &Reader) -> Result<Map> {
        if self.additional_opts.iter().any(|option| is_quiet(option)) {
            return Err(error!("with --quiet, rsync does not say what it changes").hint("remove it"));
        }
        if host.which(PROGRAM).is_none() {
            return Err(error!("the host has no {PROGRAM}").hint("install it").unanswered());
        }
        if !self.force && !self.prepare && self.lacks_destination(host)? {
            let cause = error!("the destination {} does not exist", self.name).hint("set `prepare: True`");
            return Err(cause.lacking(Creation::Directory(self.name.as_str().into())));
        }
        let output = host.query(&self.command(origin, &[&LISTING[..], &["--dry-run"]].concat()))?.checked();
        let source = camino::Utf8PathBuf::from(&*self.source);
        let awaited = if host.is_pending(&Creation::File(source.clone())) {
            Creation::File
        } else {
            Creation::Directory
        };
        Ok(changes_in(&output.map_err(|cause| cause.lacking(awaited(source)))?.stdout))
    }
}

impl State for Transfer {
    type Change = Origin;

    fn check(&self, on: &Inspect) -> Result<Verdict<Origin>> {
        let origin = self.origin(on.host, on.run)?;
        Ok(match self.rehearsal(&origin, on.host) {
            Err(lack) => Verdict::awaiting(on.host, lack, origin)?.creating([Creation::Unknown]),
            Ok(changes) if changes.is_empty() => Verdict::in_place("The destination is up to date"),
            Ok(changes) if self.dryrun => {
                let parts = changes.iter().map(|(deed, names)| format!("\n{deed}:\n{names}"));
                Verdict::in_place(format!("`dryrun` is set, so nothing was{}", parts.collect::<String>()))
            }
            // It may bring any file.
            Ok(changes) => {
                self.refuse_mounts(&changes, on.host)?;
                let verdict = Verdict::change(origin, "Files would be synchronised", changes);
                verdict
                    .creating([Creation::Unknown])
                    .staking(self.name.starts_with('/').then(|| (&self.name).into()))
            }
        })
    }

    fn apply(&self, origin: Origin, on: &mut Apply) -> Result<String> {
        if self.prepare && self.lacks_destination(on.host)? {
            on.host.make_dirs(&self.name, Permissions::KEEP)?;
        }
        let output = on.host.execute(&self.command(&origin, &LISTING))?;
        on.changes = changes_in(&output.stdout);
        output.checked().map(|_| "Files were synchronised".into())
    }
}

#[cfg(test)]
mod tests {
    use super::is_quiet;

    #[test]
    fn quiet_is_found_among_other_letters() {
        assert!(["-q", "--quiet", "-zq", "-qe"].into_iter().all(is_quiet));
        assert!(!["-z", "--exclude=q", "-essh -q", "-f- *.sql", "queue"].into_iter().any(is_quiet));
    }
}
