//! The lists of files on the host. They are extended attributes, so the host needs no setfacl.

use camino::Utf8Path;

use super::list::{EXECUTE, Holder, List};
use super::rule::{Rights, Rule};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::files::{Entry, Location, Mode};
use crate::system::journal::SettingKind;
use crate::system::{Reader, Writer};

const ACCESS: &str = "system.posix_acl_access";
const DEFAULT: &str = "system.posix_acl_default";

/// Parts a journaled path where links stop being followed.
const BELOW: &str = "/./";

/// The text is both lists in hexadecimal. It leaves out the mode, which the journal has with the file.
pub(super) static LISTS: SettingKind = SettingKind {
    name: "acl",
    describe: |subject| format!("the access list of {}", location_of(subject)),
    read: |host, subject| {
        let at = location_of(subject);
        let Some(entry) = host.entry(&at)? else { return Ok(String::new()) };
        let Lists { access, default } = Lists::of(host, &at, &entry)?;
        Ok(format!("{} {}", hex::encode(access.with_mode(Mode(0)).encode()), hex::encode(default.encode())))
    },
    restore: |host, subject, text| {
        let (at, decode) = (location_of(subject), |text| List::decode(&hex::decode(text).ok()?));
        let lists = text.and_then(|text| text.split_once(' '));
        let lists = lists.and_then(|(access, default)| Some((decode(access)?, decode(default)?)));
        let (access, default) = lists.ok_or_else(|| error!("the journal has no access list of {at}"))?;
        let entry = host.entry(&at)?.ok_or_else(|| error!("{at} is gone"))?;
        Lists { access: access.with_mode(entry.mode), default }.write(host, &at)
    },
};

fn location_of(subject: &str) -> Location {
    match subject.rsplit_once(BELOW) {
        Some((named, below)) => Location::from(named).child(below),
        None => subject.into(),
    }
}

fn subject_of(at: &Location) -> Result<String> {
    let (named, below) = (at.named().to_str(), at.below().to_str());
    let (named, below) = named.zip(below).ok_or_else(|| error!("the name of {at} is not UTF-8"))?;
    Ok(if at.is_named() { named.into() } else { format!("{named}{BELOW}{below}") })
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Lists {
    pub access: List,
    /// Empty if there is none.
    pub default: List,
}

impl Lists {
    fn of(host: &Reader, at: &Location, entry: &Entry) -> Result<Self> {
        let read = |name| {
            let decode =
                |bytes: Vec<u8>| List::decode(&bytes).ok_or_else(|| error!("{name} of {at} is unreadable"));
            host.attribute(at, name)?.map(decode).transpose()
        };
        let default = if entry.is_directory() { read(DEFAULT)? } else { None };
        Ok(Self {
            access: read(ACCESS)?.unwrap_or_else(|| List::of_mode(entry.mode)),
            default: default.unwrap_or_default(),
        })
    }

    fn write(&self, host: &Writer, at: &Location) -> Result<()> {
        let hinted =
            |cause: crate::error::Error| cause.hint("check that its file system has POSIX access lists");
        host.set_attribute(at, ACCESS, Some(&self.access.encode())).map_err(hinted)?;
        let default = (!self.default.0.is_empty()).then(|| self.default.encode());
        if default.is_some() || host.attribute(at, DEFAULT)?.is_some() {
            host.set_attribute(at, DEFAULT, default.as_deref()).map_err(hinted)?;
        }
        Ok(())
    }

    pub fn list(&self, is_default: bool) -> &List {
        if is_default { &self.default } else { &self.access }
    }
}

pub(super) struct File {
    pub at: Location,
    pub entry: Entry,
    pub lists: Lists,
}

impl File {
    /// The one that `path` leads to comes first. Links below it are left out.
    pub fn all(host: &Reader, path: &Utf8Path, recurse: bool) -> Result<Vec<Self>> {
        let missing = || error!("{path} does not exist").hint("create it first");
        let Some(entry) = host.followed(path)? else {
            let is_coming = host.is_pending(&Creation::Directory(path.into()));
            return Err(
                missing().lacking(if is_coming { Creation::Directory } else { Creation::File }(path.into()))
            );
        };
        let top = Location::from(host.real_path(path)?);
        let below = if recurse && entry.is_directory() { host.walk(&top, |_| true)? } else { Vec::new() };
        let all = [(top, entry)].into_iter().chain(below).filter(|(_, entry)| entry.link_target().is_none());
        all.map(|(at, entry)| Ok(Self { lists: Lists::of(host, &at, &entry)?, at, entry })).collect()
    }

    fn resolve(&self, rights: Rights) -> u16 {
        let mut others = self.lists.access.0.iter().filter(|(holder, _)| **holder != Holder::Mask);
        let is_executable = self.entry.is_directory() || others.any(|(_, rights)| rights & EXECUTE != 0);
        rights.always | if rights.executes_if_any && is_executable { EXECUTE } else { 0 }
    }

    fn is_concerned(&self, rule: &Rule) -> bool {
        !rule.is_default || self.entry.is_directory()
    }

    /// An entry that the mask cuts does not give what it says, unless `rules` ask for that mask.
    pub fn obeys(&self, rule: &Rule, rules: &[Rule]) -> bool {
        let (list, wanted) =
            (self.lists.list(rule.is_default), rule.rights.map(|rights| self.resolve(rights)));
        let is_given = || list.effective(rule.holder) == wanted || sets_mask(rules, rule.is_default);
        !self.is_concerned(rule) || list.0.get(&rule.holder).copied() == wanted && is_given()
    }

    /// Its lists as setfacl would leave them. `wipe` first removes all that the mode does not show.
    pub fn after(&self, rules: &[Rule], wipe: bool) -> Lists {
        let mut lists = match wipe {
            true => Lists { access: self.lists.access.basic(), default: List::default() },
            false => self.lists.clone(),
        };
        for is_default in [false, true] {
            let own = Vec::from_iter(
                rules.iter().filter(|rule| rule.is_default == is_default && self.is_concerned(rule)),
            );
            let mut list = lists.list(is_default).clone();
            if list.0.is_empty() && own.iter().any(|rule| rule.rights.is_some()) {
                list.0.extend(lists.access.0.iter().filter(|(holder, _)| holder.is_basic()));
            }
            for rule in &own {
                match rule.rights {
                    Some(rights) => list.0.insert(rule.holder, self.resolve(rights)),
                    None => list.0.remove(&rule.holder),
                };
            }
            // Taking one entry away is no reason to give the others more.
            let gives = own.iter().any(|rule| rule.rights.is_some());
            let limit = list.0.get(&Holder::Mask).copied().filter(|_| !gives);
            if !own.is_empty() && !sets_mask(rules, is_default) {
                list.fit_mask();
                list.0.entry(Holder::Mask).and_modify(|mask| *mask &= limit.unwrap_or(7));
            }
            *(if is_default { &mut lists.default } else { &mut lists.access }) = list;
        }
        lists
    }

    pub fn save(&self, host: &Writer, lists: &Lists) -> Result<()> {
        if *lists == self.lists {
            return Ok(());
        }
        host.recording_settings(
            || Ok(vec![LISTS.of(subject_of(&self.at)?)]),
            |host| lists.write(host, &self.at),
        )
    }
}

fn sets_mask(rules: &[Rule], is_default: bool) -> bool {
    rules
        .iter()
        .any(|rule| rule.holder == Holder::Mask && rule.is_default == is_default && rule.rights.is_some())
}

/// New lists for some files.
pub(super) struct Edit(Vec<(File, Lists)>);

impl Edit {
    /// Without `wipe`, files that obey the rules are left alone.
    pub fn of(files: Vec<File>, rules: &[Rule], wipe: bool) -> Result<Self> {
        let lone = files.first().filter(|file| !file.entry.is_directory());
        if let Some(file) = lone.filter(|_| rules.iter().any(|rule| rule.is_default && rule.rights.is_some()))
        {
            return Err(
                error!("{} is no directory, so it has no default list", file.at).hint("remove `default:`")
            );
        }
        let due = files.into_iter().filter(|file| wipe || !rules.iter().all(|rule| file.obeys(rule, rules)));
        let edits = due.map(|file| {
            let lists = file.after(rules, wipe);
            (file, lists)
        });
        let edits: Vec<_> = edits.collect();
        if let Some((file, _)) =
            edits.iter().find(|(file, lists)| !rules.is_empty() && file.lists == *lists && !wipe)
        {
            return Err(error!("the entries that are asked for contradict each other on {}", file.at)
                .hint("name each once, and keep the mask while there are named entries"));
        }
        Ok(Self(edits))
    }

    pub fn save(&self, host: &Writer, mut saved: impl FnMut()) -> Result<()> {
        self.0.iter().try_for_each(|(file, lists)| file.save(host, lists).map(|()| saved()))
    }
}
