//! `sysctl.*`

use camino::Utf8PathBuf;

use super::{Apply, Entry, Inspect, State, Verdict, undoable};
use crate::arguments::{Filled, FromValue, arguments};
use crate::error::Result;
use crate::functions::plan::old_and_new;
use crate::system::Creation;
use crate::system::settings::ConfigFile;
use crate::system::settings::sysctl::{ROOT, configure, same_value};
use crate::value::{Map, Value, map};

pub(super) static STATES: &[Entry] = &[undoable::<Present>("sysctl.present")];

arguments! {
    /// Sets a kernel parameter, now and at boot.
    struct Present {
        /// Such as `net.ipv4.ip_forward`.
        name: String,
        /// Its value.
        value: Value,
        /// The file that sets it at boot: by default /etc/sysctl.d/99-salt.conf, or without systemd /etc/sysctl.conf.
        config: Filled<Utf8PathBuf>,
    }
}

impl Present {
    fn text(&self) -> Result<String> {
        let text = String::from_value(self.value.clone()).map_err(|cause| cause.during("`value`"))?;
        Ok(text.trim().to_owned())
    }
}

impl State for Present {
    /// The edited file, and whether the value in force differs.
    type Action = (ConfigFile, bool);

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Action>> {
        let (name, value) = (&self.name, self.text()?);
        let path = self.config.0.clone().unwrap_or_else(|| on.host.default_sysctl_file().into());
        let mut file = ConfigFile::load(on.host, path)?;
        let configured = configure(&mut file, name, &value)?;
        on.host.refuse_sysctl_override(&file.path, name, &value)?;
        let proviso = match on.host.require_sysctl(name) {
            Err(_) if on.host.may_appear(&Creation::Directory(ROOT.into())) => {
                ", if an earlier state brings it"
            }
            known => known.and(Ok(""))?,
        };
        let current = on.host.sysctl(name);
        let differs = current.as_deref().is_none_or(|current| !same_value(current, &value));
        let mut places = Map::new();
        if differs {
            places.set("running", old_and_new(current, &value));
        }
        if file.is_edited() {
            places.set(&file.path, old_and_new(configured, &value));
        }
        if places.is_empty() {
            return Ok(Verdict::in_place(format!("{name} is already {value}")));
        }
        let (comment, creation) = (format!("{name} would be set to {value}{proviso}"), file.creation());
        Ok(Verdict::change((file, differs), comment, map! { name => places }).creating(creation))
    }

    // The kernel comes first, so that a value it refuses is never written down.
    fn apply(&self, (file, differs): Self::Action, on: &mut Apply) -> Result<String> {
        let (name, value) = (&self.name, self.text()?);
        if differs {
            on.host.assign_sysctl(name, &value)?;
            on.changed(name, &self.value);
        }
        file.save_public(on.host)?;
        on.changed(name, &self.value);
        if let Some(shown) = on.host.sysctl(name).filter(|shown| !same_value(shown, &value)) {
            on.warnings
                .push(format!("the kernel shows {name} as '{shown}' (give that, or it is set on every run)"));
        }
        Ok(format!("{name} was set to {value}"))
    }
}
