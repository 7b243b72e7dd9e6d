//! Puts accounts, crontabs, firewall rules and routes back.

use super::undo_list::Thing;
use super::{Undo, Undoing};
use crate::error::Result;
use crate::system::journal::{Image, Setting};
use crate::value::map;

impl<'a> Undoing<'a> {
    pub(super) fn setting(&mut self, setting: &Setting, thing: &Thing) -> Result<Undo<'a>> {
        let now = self.host.image_of(&thing.subject)?;
        // The rollback itself may have changed it since its survey, by removing a user or stopping a service.
        let is_due =
            if self.approved.contains(&thing.subject) { now != thing.was } else { self.is_due(thing, &now)? };
        if !is_due {
            return Ok(Undo::Nothing);
        }
        let text = match &thing.was {
            Image::Text(digest) => self.host.read_text(self.copy_of(digest)?)?,
            _ => None,
        };
        self.approved.insert(thing.subject.clone());
        let setting = setting.clone();
        let changes =
            map! { "old" => now.in_a_word("as the run left it"), "new" => thing.was.in_a_word("as it was") };
        Ok(self.change(changes, move |host| setting.restore(host, text.as_deref())))
    }
}
