//! Puts packages back to their old versions.

use std::collections::BTreeMap;

use super::{Undo, Undoing};
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::system::Writer;
use crate::system::journal::Record;
use crate::value::{Map, Value, map};

impl<'a> Undoing<'a> {
    pub(super) fn packages(&self, versions: &BTreeMap<String, (String, String)>) -> Result<Undo<'a>> {
        let run = self.helper.run();
        let call = move |host: &Writer, function, call| match run.call(host, function, call)? {
            returned if returned.succeeded => Ok(returned.value),
            returned => Err(error!("{function} failed: {}", returned.value)),
        };
        let installed = call(self.host, "pkg.list_pkgs", Call::default())?;
        let (mut undone, mut to_remove, mut to_install) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (name, (old, new)) in versions {
            let now = installed.get(name).map(Value::to_string).unwrap_or_default();
            match () {
                () if now == *old => continue,
                () if now != *new && !self.asked.force => {
                    return Err(error!("{name} has changed since that run").hint("force=True goes on"));
                }
                () if old.is_empty() => to_remove.push(Value::from(name)),
                () => to_install.push(map! { name => old }.into()),
            }
            undone.insert(name.clone(), (now, old.clone()));
        }
        let changes: Map =
            undone.iter().map(|(name, (old, new))| (name, map! { "old" => old, "new" => new })).collect();
        if changes.is_empty() {
            return Ok(Undo::Nothing);
        }
        let action = move |host: &Writer| {
            for (function, pkgs) in [("pkg.install", to_install), ("pkg.remove", to_remove)] {
                if !pkgs.is_empty() {
                    call(host, function, Call::named(map! { "pkgs" => pkgs }))?;
                }
            }
            host.record(|state| Record::Packages { state, versions: undone });
            Ok(())
        };
        Ok(Undo::Change(changes, Box::new(action)))
    }
}
