//! Giving one file its whole content: the core of `managed`, `recurse` and `serialize`.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::access::Access;
use super::change::{FileChange, Operation};
use super::functions::backup::keep_backup;
use super::security::Security;
use super::source::Payload;
use super::text::{HIDDEN_DIFF, diff};
use crate::arguments::FromValue;
use crate::contract::{Apply, Inspect, Run};
use crate::creation::Creation;
use crate::error::{OrFail, Result, error};
use crate::system::Reader;
use crate::system::files::{Entry, Location, Mode, Permissions};
use crate::system::machine::{is_windows, require_unix};
use crate::system::process::{Command, Output};
use crate::system::text::decode_losslessly;
use crate::value::{Map, Value, map};

const LARGEST_DIFFED: u64 = 1 << 20;
/// Of a new file.
const LARGEST_SHOWN: u64 = 64 << 10;

/// Salt starts a new file with this mode, and reports any other as a change.
const UNREPORTED_MODE: Mode = Mode(0o600);

/// A mode, or `keep` for that of the source.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FileMode {
    Keep,
    Exactly(Mode),
}

impl FromValue for FileMode {
    fn from_value(value: Value) -> Result<Self> {
        require_unix("`mode`")?;
        let keep = value.as_str().is_some_and(|text| text.eq_ignore_ascii_case("keep"));
        if keep { Ok(Self::Keep) } else { Mode::from_value(value).map(Self::Exactly) }
    }
}

impl FileMode {
    pub fn given(self, of_source: Option<Mode>) -> Option<Mode> {
        match self {
            Self::Keep => of_source,
            Self::Exactly(mode) => Some(mode),
        }
    }
}

/// How content is written and reported.
#[derive(Clone, Default)]
pub(super) struct Manner {
    pub show_changes: bool,
    pub new_file_diff: bool,
    /// `minion` or `both` keep a dated copy of the old file.
    pub backup: Option<String>,
    pub check_commands: Vec<String>,
    pub check_directory: Option<Utf8PathBuf>,
    pub check_suffix: Option<String>,
}

pub(super) struct Write {
    at: Location,
    payload: Payload,
    permissions: Permissions,
    security: Security,
    manner: Manner,
    old: Option<Entry>,
}

impl Manner {
    /// Plans whatever gives `at`, where `old` is now, this content and access.
    pub fn ensure(
        &self,
        plan: &mut FileChange,
        on: &Inspect,
        (at, old): (&Location, Option<Entry>),
        mut payload: Payload,
        access: &Access,
    ) -> Result<()> {
        let mut changes = Map::new();
        match &old {
            Some(entry) if entry.is_file() => {
                if payload.is_at(on.host, on.run, at)? {
                    return plan.ensure_access(on.host, at, entry, access);
                }
                let small = if entry.size <= LARGEST_DIFFED { on.host.read(at)? } else { None };
                changes.set("diff", self.describe(on, small, &mut payload)?);
                changes.extend(access.differences(entry));
                changes.extend(access.security.differences(on.host, at)?);
                plan.foreseen.extend(changes.clone());
            }
            Some(entry) if entry.link_target().is_some() => {
                changes.set("diff", "Link replaced by a file");
                plan.foreseen.extend(changes.clone());
            }
            Some(entry) => return Err(error!("{at} is {}, not a file", entry.noun()).hint("remove it first")),
            None => {
                if self.new_file_diff {
                    changes.set("diff", self.describe(on, Some(Vec::new()), &mut payload)?);
                    plan.foreseen.extend(changes.clone());
                } else {
                    changes.set("diff", "New file");
                    plan.foreseen.set("newfile", at.to_string());
                }
                changes.extend(access.differences_from(on.host.own_ids(), Some(UNREPORTED_MODE)));
                plan.foreseen.extend(access.security.differences_of_new());
                plan.verb = "created";
                plan.creates(Creation::File, at);
            }
        }
        let write = Write {
            at: at.clone(),
            payload,
            permissions: old.as_ref().map_or(access.permissions, |old| access.permissions_of(old)),
            security: access.security.clone(),
            manner: self.clone(),
            old,
        };
        plan.add_unforeseen(Operation::Write(write), changes);
        Ok(())
    }

    fn describe(&self, on: &Inspect, old: Option<Vec<u8>>, new: &mut Payload) -> Result<String> {
        if !self.show_changes {
            return Ok(HIDDEN_DIFF.into());
        }
        let new = if old.is_some() { new.bytes(on.host, on.run, LARGEST_DIFFED)? } else { None };
        Ok(match old.zip(new) {
            None => "Content differs, and is over 1 MiB".into(),
            Some((old, new)) if old.contains(&0) || new.contains(&0) => "Binary content differs".into(),
            Some((old, new)) => diff(&decode_losslessly(&old), &decode_losslessly(&new)),
        })
    }
}

impl Write {
    /// The operation that makes a file with `text`, where there is none.
    pub fn create(at: &Utf8Path, text: String, permissions: Permissions) -> Operation {
        let payload = Payload::Bytes(text.into_bytes());
        Operation::Write(Self {
            at: at.into(),
            payload,
            permissions,
            security: Security::default(),
            manner: Manner::default(),
            old: None,
        })
    }

    /// Fetches the content and has it checked, changing nothing.
    pub fn prepare(&mut self, on: &Apply) -> Result<()> {
        self.payload.fetch(on.host, on.run)?;
        self.try_out(on.host, on.run, &|command| on.host.covered().execute(command))
    }

    pub fn path(&self) -> String {
        self.at.to_string()
    }

    /// As a diff, if the file is new and its text is the tree's own.
    pub fn new_content(&mut self, on: &Inspect) -> Result<Option<String>> {
        let Manner { show_changes, new_file_diff, .. } = self.manner;
        let is_own = self.payload.is_from_tree() || matches!(self.payload, Payload::Bytes(_));
        if self.old.is_some() || !show_changes || new_file_diff || !is_own {
            return Ok(None);
        }
        let bytes = self.payload.bytes(on.host, on.run, LARGEST_SHOWN)?;
        let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(text.filter(|text| !text.is_empty() && !text.contains('\0')).map(|text| diff("", &text)))
    }

    /// Has `check_cmd` judge a copy. A dry run downloads nothing for that.
    pub fn try_out(
        &mut self,
        host: &Reader,
        run: &dyn Run,
        execute: &dyn Fn(&Command) -> Result<Output>,
    ) -> Result<()> {
        if matches!(self.payload, Payload::Remote(..)) {
            return Ok(());
        }
        let Manner { check_commands, check_directory, check_suffix, .. } = &self.manner;
        for line in check_commands.iter().filter(|line| !line.trim().is_empty()) {
            let suffix = check_suffix.as_deref().unwrap_or_default();
            let mut copy = host.scratch_file(check_directory.as_deref(), suffix)?;
            io::copy(&mut self.payload.open(host, run)?, &mut copy)
                .or_fail(|| "cannot write a trial copy")?;
            let copy = copy.into_temp_path();
            let private = self.permissions.mode.map(|mode| Mode(mode.0 & 0o700));
            host.lend_scratch(&copy, Permissions { mode: private, ..self.permissions })?;
            let path = copy.to_string_lossy();
            let word = match is_windows() {
                true => format!("\"{path}\"").into(),
                false => shlex::try_quote(&path).or_fail(|| "bad `tmp_dir` or `tmp_ext`")?,
            };
            let command = Command::shell(format!("{} {word}", line.trim_end())).merge_stderr(true);
            let output = execute(&command)?;
            if !output.succeeded() {
                let said = if self.manner.show_changes { output.stdout.trim_end() } else { "" };
                return Err(error!(
                    "`check_cmd` refused the new {} with status {}\n{said}",
                    self.at, output.code
                ));
            }
        }
        Ok(())
    }

    pub fn perform(mut self, on: &Apply) -> Result<Map> {
        let wants_backup = matches!(self.manner.backup.as_deref(), Some("minion" | "both"));
        let is_file = self.old.as_ref().is_some_and(Entry::is_file);
        if wants_backup && is_file {
            keep_backup(on.host, &self.at)?;
        }
        // The access list comes first, on an empty file if need be, and the content inherits it.
        let needs_placeholder = !is_file && !self.security.is_empty();
        if needs_placeholder {
            on.host.replace_file(&self.at, io::empty(), Permissions::KEEP)?;
        }
        let written = self.security.enforce(on.host, &self.at).and_then(|secured| {
            on.host
                .replace_file(&self.at, self.payload.open(on.host, on.run)?, self.permissions)
                .and(Ok(secured))
        });
        if written.is_err() && needs_placeholder {
            on.host.remove(&self.at)?;
        }
        let secured = written?;
        // For a file made from a source, Salt also reports the mode that the umask gave it.
        if self.old.is_some()
            || self.permissions.mode.is_some()
            || is_windows()
            || matches!(self.payload, Payload::Bytes(_))
        {
            return Ok(secured);
        }
        let mode = on.host.entry(&self.at)?.map(|entry| entry.mode).filter(|mode| *mode != UNREPORTED_MODE);
        Ok(mode.map_or_else(Map::new, |mode| map! { "mode" => mode }))
    }
}
