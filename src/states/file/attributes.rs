//! The flags of `chattr`, such as `i` for immutable.

use std::collections::BTreeSet;

use camino::Utf8Path;

use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::system::machine::require_unix;
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// Those that `chattr` can both set and clear on a file.
const SETTABLE: &str = "aAcCdDijPsStTu";
/// The file system's own choice, which is accepted and left alone.
const EXTENTS: char = 'e';

#[derive(Clone, Default, PartialEq)]
pub(super) struct Attributes(BTreeSet<char>);

impl FromValue for Attributes {
    fn from_value(value: Value) -> Result<Self> {
        require_unix("`attrs`")?;
        let letters: BTreeSet<_> =
            String::from_value(value)?.chars().filter(|letter| *letter != EXTENTS).collect();
        match letters.iter().find(|letter| !SETTABLE.contains(**letter)) {
            Some(letter) => {
                Err(error!("'{letter}' is not an attribute").hint(format!("use letters of {SETTABLE}")))
            }
            None => Ok(Self(letters)),
        }
    }
}

impl Attributes {
    pub fn of(host: &Reader, file: &Utf8Path) -> Result<Self> {
        let output = host.query(&Command::new("lsattr").args(["-d", "--", file.as_str()]))?;
        // Some file systems have none to read.
        if ["not supported", "Inappropriate ioctl"].iter().any(|sign| output.stderr.contains(sign)) {
            return Ok(Self::default());
        }
        let listed = output.checked()?.stdout;
        let letters = listed.chars().take_while(|letter| *letter != ' ');
        Ok(Self(letters.filter(|letter| SETTABLE.contains(*letter)).collect()))
    }

    /// Empty if `old` is the same.
    pub fn changes_from(&self, old: &Self) -> Map {
        let [old, new] = [old, self].map(|attributes| String::from_iter(&attributes.0));
        if old == new {
            Map::new()
        } else {
            map! { "attrs" => map! { "old" => old, "new" => new } }
        }
    }

    /// Without those that forbid other changes.
    pub fn unlocked(&self) -> Self {
        Self(self.0.iter().copied().filter(|letter| !"ai".contains(*letter)).collect())
    }

    /// Gives `file` exactly these, and returns the changes.
    pub fn set(&self, host: &Writer, file: &Utf8Path) -> Result<Map> {
        let old = Self::of(host, file)?;
        if old != *self {
            let cleared = old.0.difference(&self.0).map(|letter| format!("-{letter}"));
            let added = self.0.difference(&old.0).map(|letter| format!("+{letter}"));
            host.record_gap(format!("the journal does not keep the attributes of {file}"));
            host.execute(&Command::new("chattr").args(cleared.chain(added)).arg(file))?.checked()?;
            if Self::of(host, file)? != *self {
                return Err(
                    error!("{file} did not take the attributes").hint("see what its file system supports")
                );
            }
        }
        Ok(self.changes_from(&old))
    }
}
