//! Owners, access lists and flags as Windows has them. Elsewhere each of these fails.

use super::descriptor::{Descriptor, Sid};
use super::{Location, os};
use crate::error::{OrFail, Result};
use crate::system::{Reader, Writer};

impl Reader {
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
