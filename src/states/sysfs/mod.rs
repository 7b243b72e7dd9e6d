//! `sysfs.*`: the kernel's attributes under /sys.

use camino::{Utf8Path, Utf8PathBuf};

use crate::arguments::arguments;
use crate::contract::steps::Steps;
use crate::contract::{Apply, Family, Inspect, Reply, State, StateEntry, Verdict, functions, state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::files::Permissions;
use crate::system::{Reader, Writer};
use crate::value::{Value, map};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[FUNCTIONS], runs_commands: false, ..Family::DEFAULT };

static STATES: &[StateEntry] = &[state::<Present>("sysfs.present")];

functions! {
    /// An attribute, as a number if it is one, or False if there is none.
    "sysfs.attr" | "sysfs.read" Read {
        /// Its path, from /sys or whole.
        key: String,
    } => read(given, host);
}

fn path_of(key: &str) -> Result<Utf8PathBuf> {
    if key.split('/').any(|part| part == "..") {
        return Err(error!("'{key}' leads out of /sys").hint("write it without `..`"));
    }
    Ok(Utf8Path::new("/sys").join(key.strip_prefix("/sys/").unwrap_or(key).trim_start_matches('/')))
}

/// Of a list such as `always [madvise] never`, the word that is chosen.
fn value_at(host: &Reader, path: &Utf8Path) -> Result<Option<String>> {
    let chosen = |text: &str| Some(text.split_once('[')?.1.split_once(']')?.0.to_owned());
    Ok(host.read_text(path)?.map(|text| chosen(&text).unwrap_or_else(|| text.trim().to_owned())))
}

fn read(given: Read, host: &Reader) -> Result<impl Reply> {
    let value = value_at(host, &path_of(&given.key)?)?;
    Ok(value.map_or(Value::from(false), |text| text.parse::<i64>().map_or(text.into(), Value::from)))
}

fn write(host: &Writer, path: &Utf8Path, value: &str) -> Result<()> {
    host.replace_file(host.real_path(path)?, format!("{value}\n").as_bytes(), Permissions::KEEP)
}

arguments! {
    /// Sets an attribute until the machine starts again.
    struct Present {
        /// Its path, from /sys or whole.
        name: String,
        /// Its value.
        value: String,
        /// No effect, as in Salt.
        _config: Option<Value>,
    }
}

impl State for Present {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        let (path, value) = (path_of(&self.name)?, self.value.trim().to_owned());
        let missing = || {
            error!("the kernel has no {path}").hint("check its name").lacking(Creation::File(path.clone()))
        };
        let steps = Steps::new(path.as_str());
        if value_at(on.host, &path)?.ok_or_else(missing)? == value {
            return steps.verdict();
        }
        steps
            .step(format!("set to {value}"), map! { &self.name => &value }, move |host| {
                write(host, &path, &value)
            })
            .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
