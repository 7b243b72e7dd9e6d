//! `Registry.pol`, whose form is in MS-GPREG 2.2.1, and the `gpt.ini` that tells Windows to read it again.

use camino::Utf8PathBuf;

use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::system::files::Permissions;
use crate::system::registry::Data;
use crate::system::text::{decode_losslessly, encode_losslessly};
use crate::system::{Reader, Writer};
use crate::value::Value;

const HEADER: &[u8] = b"PReg\x01\0\0\0";
/// In front of a name, it has Windows remove that value.
const REMOVAL: &str = "**del.";
/// Has Windows remove all the values of a key.
pub(super) const CLEARING: &str = "**delvals.";
const REGISTRY_EXTENSION: &str = "{35378EAC-683F-11D2-A89A-00C04FBBCFA2}";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Machine,
    User,
}

impl FromValue for Class {
    fn from_value(value: Value) -> Result<Self> {
        match value.to_string().to_lowercase().as_str() {
            "machine" | "computer" => Ok(Self::Machine),
            "user" => Ok(Self::User),
            _ => Err(error!("'{value}' is no class of policies").hint("use Machine or User")),
        }
    }
}

impl From<&str> for Class {
    fn from(name: &str) -> Self {
        if name == "User" { Self::User } else { Self::Machine }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub key: String,
    pub name: String,
    pub data: Data,
}

pub(super) fn same(one: &str, other: &str) -> bool {
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        same(&self.key, &other.key)
            && same(&self.name, &other.name)
            && (self.is_removal() || self.data == other.data)
    }
}

impl Entry {
    /// Without data, it removes the value.
    pub fn new(key: &str, name: &str, data: Option<Data>) -> Self {
        let name = if data.is_some() { name.to_owned() } else { format!("{REMOVAL}{name}") };
        Self {
            key: key.trim_matches('\\').into(),
            name,
            data: data.unwrap_or_else(|| Data::text(Data::SZ, " ")),
        }
    }

    pub fn is_removal(&self) -> bool {
        self.name.get(..5).is_some_and(|start| same(start, "**del"))
    }

    /// Whether it sets or removes that value.
    pub fn is_about(&self, key: &str, name: &str) -> bool {
        let removed = self.name.split_at_checked(REMOVAL.len()).filter(|(start, _)| same(start, REMOVAL));
        same(&self.key, key.trim_matches('\\')) && same(removed.map_or(&self.name, |(_, own)| own), name)
    }
}

fn wide(text: &str) -> impl Iterator<Item = u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes)
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    fn skip(&mut self, sign: u8) -> Option<()> {
        self.0.strip_prefix(&[sign, 0]).map(|rest| self.0 = rest)
    }

    fn text(&mut self) -> Option<String> {
        let units = self.0.as_chunks().0.iter().map(|unit| u16::from_le_bytes(*unit));
        let units = Vec::from_iter(units.take_while(|unit| *unit != 0));
        self.0 = self.0.get(2 * units.len() + 2..)?;
        self.skip(b';').and(String::from_utf16(&units).ok())
    }

    fn number(&mut self) -> Option<u32> {
        let number = u32::from_le_bytes(*self.0.split_off(..4)?.first_chunk()?);
        self.skip(b';').and(Some(number))
    }

    fn entry(&mut self) -> Option<Entry> {
        self.skip(b'[')?;
        let (key, name, kind, size) = (self.text()?, self.text()?, self.number()?, self.number()?);
        let bytes = self.0.split_off(..size as usize)?.to_vec();
        self.skip(b']').and(Some(Entry { key, name, data: Data { kind, bytes } }))
    }
}

fn parse(bytes: &[u8]) -> Option<Vec<Entry>> {
    let mut rest = Cursor(if bytes.is_empty() { bytes } else { bytes.strip_prefix(HEADER)? });
    std::iter::from_fn(|| (!rest.0.is_empty()).then(|| rest.entry())).collect()
}

fn to_bytes(entries: &[Entry]) -> Vec<u8> {
    let mut bytes = HEADER.to_vec();
    for Entry { key, name, data } in entries {
        bytes.extend(wide(&format!("[{key}\0;{name}\0;")));
        for number in [data.kind, data.bytes.len() as u32] {
            bytes.extend(number.to_le_bytes().into_iter().chain(wide(";")));
        }
        bytes.extend(data.bytes.iter().copied().chain(wide("]")));
    }
    bytes
}

pub(super) fn windows_folder(host: &Reader) -> Utf8PathBuf {
    host.variable("SystemRoot").unwrap_or_else(|| r"C:\Windows".into()).into()
}

pub(super) fn folder(host: &Reader) -> Utf8PathBuf {
    windows_folder(host).join(r"System32\GroupPolicy")
}

impl Class {
    fn file(self, host: &Reader) -> Utf8PathBuf {
        folder(host).join(format!(r"{self:?}\Registry.pol"))
    }

    pub fn read(self, host: &Reader) -> Result<Vec<Entry>> {
        let file = self.file(host);
        parse(&host.read(&file)?.unwrap_or_default())
            .ok_or_else(|| error!("{file} is damaged").hint("restore it, or move it away to start anew"))
    }

    /// Puts `wanted` in the place of the entries that it `replaces`, and keeps all others.
    pub fn edit(self, host: &Writer, replaces: &dyn Fn(&Entry) -> bool, wanted: &[Entry]) -> Result<()> {
        let (file, mut entries) = (self.file(host), self.read(host)?);
        entries.retain(|entry| !replaces(entry));
        entries.extend_from_slice(wanted);
        // First, since a run that ended between the two would find nothing left to do.
        let editor = match self {
            Self::Machine => "{D02B1F72-3407-48AE-BA88-E8213C6761F1}",
            Self::User => "{D02B1F73-3407-48AE-BA88-E8213C6761F1}",
        };
        self.announce(host, REGISTRY_EXTENSION, editor)?;
        host.make_dirs(folder(host).join(format!("{self:?}")), Permissions::KEEP)?;
        host.replace_file(&file, to_bytes(&entries).as_slice(), Permissions::KEEP)
    }

    /// Windows applies only the extensions that are listed, and only when the version has changed.
    pub fn announce(self, host: &Writer, extension: &str, editor: &str) -> Result<()> {
        let file = folder(host).join("gpt.ini");
        let text =
            self.announced(&decode_losslessly(&host.read(&file)?.unwrap_or_default()), extension, editor);
        host.make_dirs(folder(host), Permissions::KEEP)?;
        host.replace_file(&file, encode_losslessly(&text).as_slice(), Permissions::KEEP)
    }

    fn announced(self, old: &str, extension: &str, editor: &str) -> String {
        let mut lines = Vec::from_iter(old.lines().map(String::from));
        let is_heading = |line: &String| same(line.trim_start_matches('\u{feff}').trim(), "[General]");
        let heading = lines.iter().position(is_heading).unwrap_or_else(|| {
            lines.insert(0, "[General]".into());
            0
        });
        let mut change = |name: &str, new: &dyn Fn(&str) -> String| {
            let old =
                lines.iter().position(|line| same(line.split('=').next().unwrap_or_default().trim(), name));
            let old = old.map(|index| lines.remove(index)).unwrap_or_default();
            let value = new(old.split_once('=').unwrap_or_default().1.trim());
            lines.insert((heading + 1).min(lines.len()), format!("{name}={value}"));
        };
        change("Version", &|old| {
            let old = old.parse::<u32>().unwrap_or_default();
            let (user, machine) = ((old >> 16) as u16, old as u16);
            let next = |count: u16, class| if self == class { count.wrapping_add(1).max(1) } else { count };
            (u32::from(next(user, Self::User)) << 16 | u32::from(next(machine, Self::Machine))).to_string()
        });
        change(&format!("gPC{self:?}ExtensionNames"), &|old| {
            // Windows reads no further than the first that is out of order.
            let mut listed = Vec::from_iter(old.split_inclusive(']').map(str::to_uppercase));
            if !listed.iter().any(|one| one.starts_with(&format!("[{extension}"))) {
                listed.push(format!("[{extension}{editor}]"));
            }
            listed.sort();
            listed.concat()
        });
        lines.join("\r\n") + "\r\n"
    }
}

#[cfg(fuzzing)]
pub(super) fn fuzz(bytes: &[u8]) {
    let bytes = [HEADER, bytes].concat();
    parse(&bytes).inspect(|entries| assert_eq!(to_bytes(entries), bytes));
    Class::User.announced(&String::from_utf8_lossy(&bytes[HEADER.len()..]), "{A}", "{B}");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_is_as_the_specification_lays_it_out() {
        // `[K;V;REG_DWORD;4;93]`, whose data is itself a closing bracket.
        let sample =
            "50526567 01000000 5b00 4b000000 3b00 56000000 3b00 04000000 3b00 04000000 3b00 5d000000 5d00";
        let bytes = hex::decode(sample.replace(' ', "")).unwrap();
        let entries = [Entry::new("K", "V", Some(Data::dword(93)))];
        assert_eq!(parse(&bytes).unwrap(), entries);
        assert_eq!(to_bytes(&entries), bytes);
        assert!((HEADER.len() + 1..bytes.len()).all(|cut| parse(&bytes[..cut]).is_none()));
    }

    #[test]
    fn each_class_counts_its_own_half_of_the_version() {
        let old = "[General]\ngPCFunctionalityVersion=2\ngPCUserExtensionNames=[{C}{D}]\nVersion=65539\n";
        let new = Class::User.announced(old, "{A}", "{B}");
        let wanted =
            "[General]|gPCUserExtensionNames=[{A}{B}][{C}{D}]|Version=131075|gPCFunctionalityVersion=2|";
        assert_eq!(new.replace("\r\n", "|"), wanted);
        assert!(Class::Machine.announced("", "{A}", "{B}").ends_with("=[{A}{B}]\r\nVersion=1\r\n"));
    }
}
