//! Owners, access lists, flags and shortcuts as Windows has them. Elsewhere each of these fails.

use super::Location;
use super::descriptor::{Descriptor, Sid};
#[cfg(unix)]
use super::not_windows as os;
#[cfg(windows)]
use super::windows as os;
use crate::error::{OrFail, Result};
use crate::system::{Reader, Writer};

/// What a `.lnk` file says.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Shortcut {
    pub target: String,
    pub arguments: String,
    pub working_dir: String,
    pub description: String,
    /// A file, and the number of an icon in it.
    pub icon: (String, i32),
}

impl Reader {
    pub fn shortcut(&self, at: &Location) -> Result<Shortcut> {
        os::read_shortcut(&at.path()).or_fail(|| format!("cannot read the shortcut {at}"))
    }

    /// The content of a `.lnk` file that says this.
    pub fn shortcut_bytes(&self, shortcut: &Shortcut) -> Result<Vec<u8>> {
        let file = self.scratch_file(None, ".lnk")?.into_temp_path();
        os::write_shortcut(&file, shortcut).or_fail(|| "cannot make the shortcut")?;
        Ok(self.read(&*file)?.unwrap_or_default())
    }

    pub fn descriptor(&self, at: impl Into<Location>) -> Result<Descriptor> {
        let at = at.into();
        os::descriptor(&at).or_fail(|| format!("cannot read the access list of {at}"))
    }

    /// Its `FILE_ATTRIBUTE_*` bits.
    pub fn file_flags(&self, at: impl Into<Location>) -> Result<u32> {
        let at = at.into();
        os::flags(&at).or_fail(|| format!("cannot read the attributes of {at}"))
    }

    /// A user or group, by name or as `S-1-…`.
    pub fn sid_of(&self, account: &str) -> Option<Sid> {
        Sid::parse(account).or_else(|| os::account_named(account))
    }

    /// Its name, or else its `S-1-…` form.
    pub fn sid_name(&self, account: &Sid) -> String {
        os::account_name(account).unwrap_or_else(|| account.to_string())
    }
}

impl Writer {
    /// Sets the owner and the list, each if `wanted` has it.
    pub fn set_descriptor(&self, at: impl Into<Location>, wanted: &Descriptor) -> Result<()> {
        let at = at.into();
        self.record_gap(format!("the journal does not keep the owner and access list of {at}"));
        let done = os::set_descriptor(&at, wanted);
        self.changed("set the owner or access list of", at, done)
    }

    pub fn set_file_flags(&self, at: impl Into<Location>, flags: u32) -> Result<()> {
        let at = at.into();
        self.record_gap(format!("the journal does not keep the attributes of {at}"));
        let done = os::set_flags(&at, flags);
        self.changed("set the attributes of", at, done)
    }
}
