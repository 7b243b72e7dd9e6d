//! The note of what highstates have managed on this host. Only the controller reads more than its first line.

use super::{Reader, Writer};
use crate::error::Result;

const NOTE: &str = "managed";

impl Reader {
    pub fn claims_note(&self) -> String {
        self.note(NOTE)
    }
}

impl Writer {
    pub fn write_claims_note(&self, text: &str) -> Result<()> {
        self.write_note(NOTE, text, true)
    }
}
