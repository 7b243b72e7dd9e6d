//! `reg.*`: keys and values of the Windows registry.

mod access;
pub(super) mod functions;

use crate::arguments::arguments;
use crate::contract::{Apply, Family, Inspect, Platform, State, StateEntry, Verdict, undoable};
use crate::error::Result;
use crate::states::file::security::{Security, WindowsAccess};
use crate::system::Reader;
use crate::system::registry::{Data, Key};
use crate::value::{Map, Value, map};
use functions::{check_removable, data_of, shown_name, type_name, value_of};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Windows,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<Present>("reg.present"),
    undoable::<Absent>("reg.absent"),
    undoable::<KeyAbsent>("reg.key_absent"),
];

enum Edit {
    Value(String, Option<Data>),
    Key { present: bool },
}

struct Change {
    key: Key,
    edit: Edit,
    /// What the change reports beside the key.
    details: Map,
    subject: String,
}

impl Change {
    fn adds(&self) -> bool {
        matches!(self.edit, Edit::Value(_, Some(_)) | Edit::Key { present: true })
    }

    fn report(&self, heading: &str) -> Map {
        let mut details = map! { "Key" => self.key.to_string() };
        details.extend(self.details.clone());
        map! { "reg" => map! { heading => details } }
    }

    fn propose(self) -> Verdict<Self> {
        let (heading, verb) = if self.adds() { ("Will add", "set") } else { ("Will remove", "removed") };
        let (comment, changes) = (format!("{} would be {verb}", self.subject), self.report(heading));
        Verdict::change(self, comment, changes)
    }

    fn make(self, on: &mut Apply) -> Result<String> {
        match &self.edit {
            Edit::Value(name, data) => on.host.set_registry_value(&self.key, name, data.as_ref())?,
            Edit::Key { present } => on.host.set_registry_key(&self.key, *present)?,
        }
        let (heading, verb) = if self.adds() { ("Added", "set") } else { ("Removed", "removed") };
        on.changes = self.report(heading);
        Ok(format!("{} was {verb}", self.subject))
    }
}

fn check_value(on: &Inspect, key: Key, name: &str, wanted: Option<Data>) -> Result<Verdict<Change>> {
    let old = on.host.registry_value(&key, name)?;
    let subject = format!("{} in {key}", shown_name(name));
    let meaning = |data: &Option<Data>| data.as_ref().map(|data| (data.kind, value_of(data)));
    if meaning(&old) == meaning(&wanted) {
        let already = if old.is_some() { "has this value" } else { "is absent" };
        return Ok(Verdict::in_place(format!("{subject} already {already}")));
    }
    let mut details = map! { "Entry" => shown_name(name) };
    for (data, [value, kind]) in [(&old, ["Old value", "Old type"]), (&wanted, ["Value", "Type"])] {
        details
            .extend(data.iter().flat_map(|data| map! { value => value_of(data), kind => type_name(data) }));
    }
    Ok(Change { key, edit: Edit::Value(name.into(), wanted), details, subject }.propose())
}

fn check_key(on: &Inspect, key: Key, present: bool) -> Result<Verdict<Change>> {
    if on.host.registry_key_exists(&key)? == present {
        return Ok(Verdict::in_place(format!(
            "{key} is already {}",
            if present { "there" } else { "absent" }
        )));
    }
    Ok(Change { subject: key.to_string(), key, edit: Edit::Key { present }, details: Map::new() }.propose())
}

arguments! {
    /// Ensures a value in the registry or, without `vname` and `vdata`, only its key.
    struct Present {
        /// The key, such as `HKLM\SOFTWARE\Example`.
        name: String,
        /// The value's name; without it, the key's default value.
        vname: String = "",
        /// Text, a number, a list of texts or bytes, to suit `vtype`.
        vdata: Value = (),
        /// `REG_SZ`, `REG_EXPAND_SZ`, `REG_MULTI_SZ`, `REG_DWORD`, `REG_DWORD_BIG_ENDIAN`, `REG_QWORD`,
        /// `REG_BINARY` or `REG_NONE`.
        vtype: String = "REG_SZ",
        /// Use the registry as 32-bit programs see it.
        use_32bit_registry: bool = false,
        access: ..WindowsAccess,
        /// Remove the key's own entries for all accounts that are not named.
        win_perms_reset: bool = false,
    }
}

impl Present {
    fn key(&self) -> Result<Key> {
        Ok(Key::parse(&self.name)?.in_32bit_view(self.use_32bit_registry))
    }

    fn security(&self, host: &Reader) -> Result<Security> {
        access::wanted(host, self.access.asked(self.win_perms_reset))
    }
}

impl State for Present {
    /// `None` if only the key's owner or access list differs.
    type Change = Option<Change>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Option<Change>>> {
        let key = self.key()?;
        let access = access::differences(on.host, &key, &self.security(on.host)?)?;
        let verdict = match self.vname.is_empty() && self.vdata.is_none() {
            true => check_key(on, key.clone(), true)?,
            false => check_value(on, key.clone(), &self.vname, Some(data_of(&self.vdata, &self.vtype)?))?,
        };
        Ok(match verdict.map(Some) {
            verdict if access.is_empty() => verdict,
            Verdict::Change(mut difference) => {
                difference.changes.extend(access);
                Verdict::Change(difference).lasting(true)
            }
            _ => {
                Verdict::change(None, format!("The permissions of {key} would be set"), access).lasting(true)
            }
        })
    }

    fn apply(&self, change: Option<Change>, on: &mut Apply) -> Result<String> {
        let key = self.key()?;
        // First, so that a secret value is never under the old list.
        let security = self.security(on.host)?;
        let access = access::enforce(on.host, &key, &security)?;
        let comment = change.map(|change| change.make(on)).transpose();
        on.changes.extend(access);
        Ok(comment?.unwrap_or_else(|| format!("The permissions of {key} were set")))
    }
}

arguments! {
    /// Removes a value from the registry.
    struct Absent {
        /// The key, such as `HKLM\SOFTWARE\Example`.
        name: String,
        /// The value's name; without it, the key's default value.
        vname: String = "",
        /// Use the registry as 32-bit programs see it.
        use_32bit_registry: bool = false,
    }
}

impl State for Absent {
    type Change = Change;

    fn check(&self, on: &Inspect) -> Result<Verdict<Change>> {
        check_value(on, Key::parse(&self.name)?.in_32bit_view(self.use_32bit_registry), &self.vname, None)
    }

    fn apply(&self, change: Change, on: &mut Apply) -> Result<String> {
        change.make(on)
    }
}

arguments! {
    /// Removes a key from the registry, with all below it.
    struct KeyAbsent {
        /// The key, such as `HKLM\SOFTWARE\Example`.
        name: String,
        /// Use the registry as 32-bit programs see it.
        use_32bit_registry: bool = false,
    }
}

impl State for KeyAbsent {
    type Change = Change;

    fn check(&self, on: &Inspect) -> Result<Verdict<Change>> {
        let key = Key::parse(&self.name)?.in_32bit_view(self.use_32bit_registry);
        if on.host.registry_key_exists(&key)? {
            check_removable(&key)?;
        }
        check_key(on, key, false)
    }

    fn apply(&self, change: Change, on: &mut Apply) -> Result<String> {
        change.make(on)
    }
}
