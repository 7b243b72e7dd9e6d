//! A file's SELinux context.

use camino::Utf8Path;

use super::change::{FileChange, Operation};
use crate::arguments::{Arguments, Call, FromValue, arguments};
use crate::error::{Result, error};
use crate::system::files::Location;
use crate::system::machine::require_unix;
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

const ATTRIBUTE: &str = "security.selinux";
const PARTS: [&str; 4] = ["seuser", "serole", "setype", "serange"];

arguments! {
    /// The parts of a context that a state manages.
    struct Given {
        seuser: Option<String>,
        serole: Option<String>,
        setype: Option<String>,
        serange: Option<String>,
    }
}

/// In the order of [`PARTS`].
#[derive(Clone)]
pub(super) struct Label([Option<String>; 4]);

impl FromValue for Label {
    fn from_value(value: Value) -> Result<Self> {
        let Given { seuser, serole, setype, serange } = Given::bind(Call::named(Map::from_value(value)?))?;
        let parts = [seuser, serole, setype, serange].map(|part| part.filter(|text| !text.is_empty()));
        match parts[..3].iter().flatten().find(|part| part.contains(':')) {
            Some(part) => {
                Err(error!("'{part}' is more than one part of a context").hint("give each by its name"))
            }
            None => Ok(Self(parts)),
        }
    }
}

fn context_of(host: &Reader, file: &Utf8Path) -> Result<Vec<String>> {
    require_unix("`selinux`")?;
    let context = host.attribute(&file.into(), ATTRIBUTE)?;
    let unlabelled =
        || error!("{file} has no SELinux context").hint("give `selinux` only where SELinux is on");
    let context = String::from_utf8_lossy(&context.ok_or_else(unlabelled)?).into_owned();
    Ok(context.trim_end_matches('\0').splitn(PARTS.len(), ':').map(String::from).collect())
}

impl Label {
    /// Adds the labelling to a change, of which it must be the last part.
    pub fn add_to(&self, plan: &mut FileChange, host: &Reader, file: &Utf8Path) -> Result<()> {
        if self.0.iter().all(Option::is_none) {
            return Ok(());
        }
        let changes = if host.followed(file)?.is_some() { self.changes(host, file)? } else { Map::new() };
        if !(changes.is_empty() && plan.is_empty()) {
            plan.foreseen.extend(changes);
            plan.add_unforeseen(Operation::Label(file.to_owned(), self.clone()), Map::new());
        }
        Ok(())
    }

    /// Empty if the file has these parts.
    fn changes(&self, host: &Reader, file: &Utf8Path) -> Result<Map> {
        let (context, mut old, mut new) = (context_of(host, file)?, Map::new(), Map::new());
        for (index, wanted) in self.0.iter().enumerate() {
            if wanted.is_some() && wanted.as_ref() != context.get(index) {
                old.set(PARTS[index], context.get(index));
                new.set(PARTS[index], wanted.clone());
            }
        }
        Ok(if new.is_empty() {
            new
        } else {
            map! { "selinux" => map! { "Old" => old, "New" => new } }
        })
    }

    /// Also makes it a rule of the policy, as Salt does, so that it outlasts a relabelling. Returns the changes.
    pub fn set(&self, host: &Writer, file: &Utf8Path) -> Result<Map> {
        let changes = self.changes(host, file)?;
        if changes.is_empty() {
            return Ok(changes);
        }
        let old = context_of(host, file)?;
        let parts =
            self.0.iter().enumerate().filter_map(|(index, wanted)| wanted.as_ref().or(old.get(index)));
        let context = Vec::from_iter(parts.map(String::as_str));
        let flags = ["--seuser", "", "--type", "--range"].into_iter().zip(&context);
        let flags = flags.filter(|(flag, _)| !flag.is_empty()).map(|(flag, part)| format!("{flag}={part}"));
        let (flags, pattern) = (Vec::from_iter(flags), fancy_regex::escape(file.as_str()));
        let rule = |verb| {
            host.execute(&Command::new("semanage").args(["fcontext", verb]).args(&flags).arg(&pattern))
        };
        host.record_gap(format!("the journal does not keep the SELinux context of {file}"));
        if !rule("--add")?.succeeded() {
            rule("--modify")?.checked()?;
        }
        let value = context.join(":") + "\0";
        host.set_attribute(&Location::from(file), ATTRIBUTE, Some(value.as_bytes())).map(|()| changes)
    }
}
