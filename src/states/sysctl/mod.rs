//! `sysctl.*`

mod functions;
pub(crate) mod kernel;

use camino::Utf8PathBuf;

use crate::arguments::{FromValue, NonEmpty, arguments};
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, old_and_new, undoable};
use crate::creation::Creation;
use crate::error::Result;
use crate::system::settings::ConfigFile;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};
use kernel::{ROOT, configure, same_value};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[undoable::<Present>("sysctl.present")];

arguments! {
    /// Sets a kernel parameter, now and at boot.
    struct Present {
        /// Such as `net.ipv4.ip_forward`.
        name: String,
        /// Its value.
        value: Value,
        /// The file that sets it at boot: by default /etc/sysctl.d/99-salt.conf, or without systemd /etc/sysctl.conf.
        config: NonEmpty<Utf8PathBuf>,
    }
}

impl Present {
    fn text(&self) -> Result<String> {
        let text = String::from_value(self.value.clone()).map_err(|cause| cause.during("`value`"))?;
        Ok(text.trim().to_owned())
    }
}

/// What makes a parameter have a value, now and at boot.
struct Update {
    file: ConfigFile,
    /// What the file gave it.
    configured: Option<String>,
    running: Option<String>,
    differs: bool,
}

impl Update {
    fn find(host: &Reader, name: &str, value: &str, config: Option<Utf8PathBuf>) -> Result<Self> {
        let mut file = ConfigFile::load(host, config.unwrap_or_else(|| host.default_sysctl_file().into()))?;
        let configured = configure(&mut file, name, value)?;
        host.refuse_sysctl_override(&file.path, name, value)?;
        let running = host.sysctl(name);
        let differs = running.as_deref().is_none_or(|running| !same_value(running, value));
        Ok(Self { file, configured, running, differs })
    }

    /// The kernel comes first, so that a value it refuses is never written down. `changed` is told after each.
    fn make(&self, host: &Writer, name: &str, value: &str, mut changed: impl FnMut()) -> Result<()> {
        if self.differs {
            host.assign_sysctl(name, value)?;
            changed();
        }
        self.file.save_public(host).map(|_| changed())
    }
}

impl State for Present {
    type Change = Update;

    fn check(&self, on: &Inspect) -> Result<Verdict<Update>> {
        let (name, value) = (&self.name, self.text()?);
        let update = Update::find(on.host, name, &value, self.config.0.clone())?;
        let proviso = match on.host.require_sysctl(name) {
            Err(_) if on.host.may_appear(&Creation::Directory(ROOT.into())) => {
                ", if an earlier state brings it"
            }
            known => known.and(Ok(""))?,
        };
        let (file, mut places) = (&update.file, Map::new());
        if update.differs {
            places.set("running", old_and_new(update.running.clone(), &value));
        }
        if file.is_edited() {
            places.set(&file.path, old_and_new(update.configured.clone(), &value));
        }
        if places.is_empty() {
            return Ok(Verdict::in_place(format!("{name} is already {value}")));
        }
        let (comment, creation) = (format!("{name} would be set to {value}{proviso}"), file.creation());
        Ok(Verdict::change(update, comment, map! { name => places }).creating(creation))
    }

    fn apply(&self, update: Update, on: &mut Apply) -> Result<String> {
        let (name, value) = (&self.name, self.text()?);
        update.make(on.host, name, &value, || on.changed(name, &self.value))?;
        if let Some(shown) = on.host.sysctl(name).filter(|shown| !same_value(shown, &value)) {
            on.warnings
                .push(format!("the kernel shows {name} as '{shown}' (give that, or it is set on every run)"));
        }
        Ok(format!("{name} was set to {value}"))
    }
}
