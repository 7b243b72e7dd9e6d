//! `file.shortcut`.

use super::access::{Access, Account};
use super::change::{FileChange, Operation, in_the_way};
use super::path;
use super::source::Payload;
use super::write::Manner;
use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::system::files::{self, Location, Permissions, folded};
use crate::system::machine::require_windows;
use crate::value::map;

arguments! {
    /// Makes a Windows shortcut.
    pub(super) struct Shortcut {
        /// Its absolute path, which ends in `.lnk` or, for a web address, `.url`.
        name: String,
        /// What it opens.
        target: String,
        /// Arguments for that program.
        arguments: Option<String>,
        /// The directory to start it in.
        working_dir: Option<String>,
        /// A description.
        description: Option<String>,
        /// The file that has its icon, and after a comma the icon's number.
        icon_location: Option<String>,
        /// Replace a directory or link that is in the way.
        force: bool = false,
        /// Move what is in the way to this path.
        backupname: Option<String>,
        /// Make missing parent directories.
        makedirs: bool = false,
        /// The owner.
        user: Account,
    }
}

impl State for Shortcut {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        require_windows("file.shortcut")?;
        let name = path::absolute(on.host, &self.name)?;
        let (at, mut plan) = (Location::from(&name), FileChange::new(&name));
        let access = Access::new(on.host, &self.user, &Account::default(), None)?;
        let mut old = on.host.entry(&at)?;
        if let Some(entry) = old.take_if(|entry| !entry.is_file()) {
            match &self.backupname {
                Some(backup) => plan.move_aside(on.host, &name, backup, self.force)?,
                None if self.force => plan.add(Operation::Remove(at.clone()), map! {}),
                None => return Err(in_the_way(&name, &entry)),
            }
        }
        let content = match name.extension().map(str::to_lowercase).as_deref() {
            Some("lnk") => self.link(on, &at)?,
            Some("url") => self.web_link(on, &at)?,
            _ => return Err(error!("{name} is no name for a shortcut").hint("end it in .lnk or .url")),
        };
        match (content, &old) {
            (None, Some(entry)) => plan.ensure_access(on.host, &at, entry, &access)?,
            (content, _) => {
                plan.ensure_parent(on.host, &name, self.makedirs.then_some(Permissions::KEEP))?;
                let payload = Payload::Bytes(content.unwrap_or_default());
                Manner::default().ensure(&mut plan, on, (&at, old), payload, &access)?;
                plan.report_only(map! { "new" => name });
            }
        }
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

impl Shortcut {
    /// The file's content, unless it is right. What is not given stays as it is.
    fn link(&self, on: &Inspect, at: &Location) -> Result<Option<Vec<u8>>> {
        let old = on.host.is_file(at).then(|| on.host.shortcut(at).ok()).flatten();
        let mut new = old.clone().unwrap_or_default();
        let set_path = |held: &mut String, wanted: &str| {
            if folded(&*held) != folded(wanted) {
                *held = wanted.replace('/', r"\");
            }
        };
        set_path(&mut new.target, path::absolute(on.host, &self.target)?.as_str());
        self.working_dir.iter().for_each(|directory| set_path(&mut new.working_dir, directory));
        if let Some(icon) = &self.icon_location {
            let numbered =
                icon.rsplit_once(',').and_then(|(file, number)| Some((file, number.trim().parse().ok()?)));
            let (file, number) = numbered.unwrap_or((icon, 0));
            set_path(&mut new.icon.0, file);
            new.icon.1 = number;
        }
        let new = files::Shortcut {
            arguments: self.arguments.clone().unwrap_or(new.arguments),
            description: self.description.clone().unwrap_or(new.description),
            ..new
        };
        (old.as_ref() != Some(&new)).then(|| on.host.shortcut_bytes(&new)).transpose()
    }

    fn web_link(&self, on: &Inspect, at: &Location) -> Result<Option<Vec<u8>>> {
        let more = [&self.arguments, &self.working_dir, &self.description, &self.icon_location];
        if more.iter().any(|given| given.is_some()) || self.target.contains(char::is_control) {
            return Err(error!("a .url shortcut has only a `target`, of one line").hint("remove the rest"));
        }
        // Windows reads the file in the host's code page.
        let escaped =
            |byte: u8| if byte.is_ascii() { char::from(byte).into() } else { format!("%{byte:02X}") };
        let line = format!("URL={}", self.target.bytes().map(escaped).collect::<String>());
        let old = if on.host.is_file(at) { on.host.read_text(at)? } else { None };
        let is_right = old.is_some_and(|text| text.lines().any(|held| held == line));
        Ok((!is_right).then(|| format!("[InternetShortcut]\r\n{line}\r\n").into()))
    }
}
