//! The Windows registry. Every use of it on another system is an error.

#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(unix, path = "unix.rs")]
mod os;
mod variables;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use variables::Scope;

use super::files::descriptor::Descriptor;
use super::journal::Subject;
use super::{Reader, Writer};
use crate::error::{Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Hive {
    LocalMachine,
    CurrentUser,
    Users,
    ClassesRoot,
    CurrentConfig,
}

const HIVES: [(Hive, &str, &str); 5] = [
    (Hive::LocalMachine, "HKEY_LOCAL_MACHINE", "HKLM"),
    (Hive::CurrentUser, "HKEY_CURRENT_USER", "HKCU"),
    (Hive::Users, "HKEY_USERS", "HKU"),
    (Hive::ClassesRoot, "HKEY_CLASSES_ROOT", "HKCR"),
    (Hive::CurrentConfig, "HKEY_CURRENT_CONFIG", "HKCC"),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Key {
    pub hive: Hive,
    /// Names with one backslash between them; empty for the hive itself.
    pub path: String,
    /// As a 32-bit program sees the registry.
    pub view_32bit: bool,
}

impl Key {
    pub fn new(hive: Hive, path: &str) -> Self {
        let names: Vec<_> = path.split('\\').filter(|name| !name.is_empty()).collect();
        Self { hive, path: names.join("\\"), view_32bit: false }
    }

    /// Reads `HKLM\SOFTWARE\Example` or `HKEY_LOCAL_MACHINE\SOFTWARE\Example`.
    pub fn parse(text: &str) -> Result<Self> {
        let (hive, path) = text.split_once('\\').unwrap_or((text, ""));
        let is_named = |name: &str| name.eq_ignore_ascii_case(hive.trim_end_matches(':'));
        match HIVES.iter().find(|(_, long, short)| is_named(long) || is_named(short)) {
            Some(_) if path.contains('\0') => Err(error!("the key's name holds a NUL").hint("remove it")),
            Some((hive, ..)) => Ok(Self::new(*hive, path)),
            None => Err(error!("'{hive}' is no hive of the registry")
                .hint(r"start the key with HKLM\, HKCU\, HKU\, HKCR\ or HKCC\")),
        }
    }

    pub fn in_32bit_view(self, view_32bit: bool) -> Self {
        Self { view_32bit, ..self }
    }

    pub fn child(&self, name: &str) -> Self {
        Self::new(self.hive, &format!("{}\\{name}", self.path)).in_32bit_view(self.view_32bit)
    }

    /// `None` for a hive.
    pub fn parent(&self) -> Option<Self> {
        let path = self.path.rsplit_once('\\').map_or("", |(parent, _)| parent);
        (!self.path.is_empty()).then(|| Self { path: path.to_owned(), ..*self })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hive = HIVES.iter().find(|(hive, ..)| *hive == self.hive).map_or("", |(_, long, _)| long);
        write!(out, "{hive}{}{}", if self.path.is_empty() { "" } else { "\\" }, self.path)
    }
}

/// A value exactly as it is stored, so that one of any type can be put back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Data {
    /// Windows' number for the type.
    pub kind: u32,
    pub bytes: Vec<u8>,
}

impl Data {
    pub const NONE: u32 = 0;
    pub const SZ: u32 = 1;
    pub const EXPAND_SZ: u32 = 2;
    pub const BINARY: u32 = 3;
    pub const DWORD: u32 = 4;
    pub const DWORD_BIG_ENDIAN: u32 = 5;
    pub const MULTI_SZ: u32 = 7;
    pub const QWORD: u32 = 11;

    /// `kind` is [`Self::SZ`] or [`Self::EXPAND_SZ`].
    pub fn text(kind: u32, text: &str) -> Self {
        Self { kind, bytes: text.encode_utf16().chain([0]).flat_map(u16::to_le_bytes).collect() }
    }

    pub fn texts(texts: &[String]) -> Self {
        Self::text(Self::MULTI_SZ, &texts.iter().flat_map(|text| [text, "\0"]).collect::<String>())
    }

    pub fn dword(number: u32) -> Self {
        Self { kind: Self::DWORD, bytes: number.to_le_bytes().into() }
    }

    /// Variables in it are not expanded.
    pub fn as_text(&self) -> Option<String> {
        let first = || self.pieces().into_iter().next().unwrap_or_default();
        [Self::SZ, Self::EXPAND_SZ].contains(&self.kind).then(first)
    }

    pub fn as_texts(&self) -> Option<Vec<String>> {
        let mut texts = Some(self).filter(|data| data.kind == Self::MULTI_SZ)?.pieces();
        // One ends the last text, and one the list.
        for _ in 0..2 {
            texts.pop_if(|last| last.is_empty());
        }
        Some(texts)
    }

    pub fn as_number(&self) -> Option<u64> {
        let bytes = self.bytes.as_slice();
        match self.kind {
            Self::DWORD => Some(u32::from_le_bytes(bytes.try_into().ok()?).into()),
            Self::DWORD_BIG_ENDIAN => Some(u32::from_be_bytes(bytes.try_into().ok()?).into()),
            Self::QWORD => Some(u64::from_le_bytes(bytes.try_into().ok()?)),
            _ => None,
        }
    }

    fn pieces(&self) -> Vec<String> {
        let units: Vec<_> = self.bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
        units.split(|unit| *unit == 0).map(String::from_utf16_lossy).collect()
    }
}

/// Windows would end the name there, and so reach another value.
fn check_name(name: &str) -> Result<()> {
    if name.contains('\0') { Err(error!("the value's name holds a NUL").hint("remove it")) } else { Ok(()) }
}

impl Reader {
    pub fn registry_key_exists(&self, key: &Key) -> Result<bool> {
        os::exists(key)
    }

    /// `None` if the key or the value is missing. The key's default value has an empty name.
    pub fn registry_value(&self, key: &Key, name: &str) -> Result<Option<Data>> {
        check_name(name)?;
        os::value(key, name)
    }

    /// Empty if the key is missing.
    pub fn registry_values(&self, key: &Key) -> Result<Vec<(String, Data)>> {
        os::values(key)
    }

    pub fn key_descriptor(&self, key: &Key) -> Result<Descriptor> {
        os::descriptor(key)
    }

    /// The names of its children; empty if the key is missing.
    pub fn registry_subkeys(&self, key: &Key) -> Result<Vec<String>> {
        os::subkeys(key)
    }
}

impl Writer {
    /// Every change to a value. It makes the key if need be; `None` removes the value if it is there.
    pub fn set_registry_value(&self, key: &Key, name: &str, data: Option<&Data>) -> Result<()> {
        check_name(name)?;
        if data.is_some() {
            self.set_registry_key(key, true)?;
        } else if os::value(key, name)?.is_none() {
            return Ok(());
        }
        self.recording_registry(Subject::RegistryValue(key.clone(), name.to_owned()), || {
            os::set_value(key, name, data)
        })
    }

    /// Makes a key that Windows forgets when it restarts.
    pub(super) fn mark_until_boot(&self, key: &Key) -> Result<()> {
        os::make_volatile(key)
    }

    /// Sets the owner and the list, each if `wanted` has it.
    pub fn set_key_descriptor(&self, key: &Key, wanted: &Descriptor) -> Result<()> {
        self.record_gap(format!("the journal does not keep the owner and access list of {key}"));
        os::set_descriptor(key, wanted)
    }

    /// Every change to a key: makes it and its parents, or removes it with all below it.
    ///
    /// It goes one empty key at a time, and values go through [`Self::set_registry_value`].
    pub fn set_registry_key(&self, key: &Key, present: bool) -> Result<()> {
        if os::exists(key)? == present {
            return Ok(());
        }
        let parent = key.parent().ok_or_else(|| error!("{key} is a whole hive").hint("name a key in it"))?;
        if present {
            self.set_registry_key(&parent, true)?;
        } else {
            os::subkeys(key)?.iter().try_for_each(|name| self.set_registry_key(&key.child(name), false))?;
            os::values(key)?.iter().try_for_each(|(name, _)| self.set_registry_value(key, name, None))?;
        }
        self.recording_registry(Subject::RegistryKey(key.clone()), || os::set_key(key, present))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_a_nul_is_refused() {
        let (host, key) = (Writer::default(), Key::new(Hive::CurrentUser, r"Software\brine-test"));
        assert!(host.registry_value(&key, "a\0b").unwrap_err().message().contains("NUL"));
        let set = host.set_registry_value(&key, "a\0b", Some(&Data::dword(1)));
        assert!(set.unwrap_err().message().contains("NUL"));
    }
}
