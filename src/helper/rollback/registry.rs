//! Puts keys and values of the registry back.

use super::undo_list::Thing;
use super::{Undo, Undoing};
use crate::error::{Result, error};
use crate::system::journal::Image;
use crate::system::registry::Key;
use crate::value::map;

impl<'a> Undoing<'a> {
    /// `value` is `None` for the key itself.
    pub(super) fn in_registry(&self, key: &Key, value: Option<&String>, thing: &Thing) -> Result<Undo<'a>> {
        let now = self.host.image_of(&thing.subject)?;
        if !self.is_due(thing, &now)? {
            return Ok(Undo::Nothing);
        }
        // A dry run has not emptied the key, so it cannot tell what would be left.
        let is_full = || -> Result<bool> {
            Ok(!self.host.registry_values(key)?.is_empty() || !self.host.registry_subkeys(key)?.is_empty())
        };
        if now == Image::RegistryKey && !self.dry_run && is_full()? {
            return Err(
                error!("the key has gained values or keys, so it was left alone").hint("empty it by hand")
            );
        }
        let changes =
            map! { "old" => now.in_a_word("as the run left it"), "new" => thing.was.in_a_word("as it was") };
        let (key, value, was) = (key.clone(), value.cloned(), thing.was.clone());
        Ok(self.change(changes, move |host| match (value, was) {
            (Some(name), Image::RegistryValue(data)) => host.set_registry_value(&key, &name, Some(&data)),
            (Some(name), _) => host.set_registry_value(&key, &name, None),
            (None, was) => host.set_registry_key(&key, was != Image::Missing),
        }))
    }
}
