//! Extended attributes. A link at the end of a path is never followed.

use super::{Location, os};
use crate::error::{OrFail, Result};
use crate::system::journal::Depth;
use crate::system::{Reader, Writer};

impl Reader {
    /// `None` if the file lacks it, or its file system has no attributes.
    pub fn attribute(&self, at: &Location, name: &str) -> Result<Option<Vec<u8>>> {
        os::attribute(at, name).or_fail(|| format!("cannot read {name} of {at}"))
    }
}

impl Writer {
    /// `None` removes it. The journal learns what that does to the mode; the value is the caller's to record.
    pub fn set_attribute(&self, at: &Location, name: &str, value: Option<&[u8]>) -> Result<()> {
        let done = self.recording_path(at, Depth::Permissions, || os::set_attribute(at, name, value))?;
        self.changed(&format!("set {name} of"), at.clone(), done)
    }
}
