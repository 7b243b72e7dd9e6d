//! `keyboard.*`: the layout that the machine starts with.

use crate::arguments::arguments;
use crate::contract::{Apply, Family, Inspect, Reply, State, StateEntry, Verdict, functions, undoable};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::settings::ConfigFile;
use crate::value::map;

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[FUNCTIONS], runs_commands: false, ..Family::DEFAULT };

static STATES: &[StateEntry] = &[undoable::<System>("keyboard.system")];

functions! {
    /// The layout that the machine starts with.
    "keyboard.get_sys" Get {} => get_sys(host);
}

fn get_sys(host: &Reader) -> Result<impl Reply> {
    let (file, start) = settings(host)?;
    Ok(layout(&file, start).map(String::from))
}

/// The file, and the start of its line.
fn settings(host: &Reader) -> Result<(ConfigFile, &'static str)> {
    let is_debian = host.is_file("/etc/debian_version");
    let (path, start) =
        if is_debian { ("/etc/default/keyboard", "XKBLAYOUT=") } else { ("/etc/vconsole.conf", "KEYMAP=") };
    Ok((ConfigFile::load(host, path)?, start))
}

fn layout<'a>(file: &'a ConfigFile, start: &str) -> Option<&'a str> {
    file.lines.iter().rev().find_map(|line| Some(line.trim().strip_prefix(start)?.trim_matches(['"', '\''])))
}

arguments! {
    /// Sets the keyboard's layout from the next start on, in /etc/default/keyboard or /etc/vconsole.conf.
    struct System {
        /// Such as `us`.
        name: String,
    }
}

impl State for System {
    type Change = ConfigFile;

    fn check(&self, on: &Inspect) -> Result<Verdict<ConfigFile>> {
        let (name, (mut file, start)) = (&self.name, settings(on.host)?);
        // A shell reads the file.
        if name.is_empty()
            || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.,".contains(letter))
        {
            return Err(error!("'{name}' is not a layout").hint("give one such as us or de-latin1"));
        }
        if layout(&file, start) == Some(name) {
            return Ok(Verdict::in_place(format!("The layout is already {name}")));
        }
        file.set_line(&|line| line.trim().starts_with(start), format!("{start}\"{name}\""));
        let creation = file.creation();
        Ok(Verdict::change(file, format!("The layout would be set to {name}"), map! { "layout" => name })
            .creating(creation))
    }

    fn apply(&self, file: ConfigFile, on: &mut Apply) -> Result<String> {
        file.save_public(on.host)?;
        on.changed("layout", &self.name);
        Ok(format!("The layout was set to {}", self.name))
    }
}
