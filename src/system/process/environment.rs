//! The environment of a run, and of each command in it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Mutex;

use camino::Utf8PathBuf;

use super::{Command, os};
use crate::error::{Result, error};
use crate::sync::locked;
use crate::system::machine::is_windows;
use crate::system::{Reader, Writer};

pub(super) type Variables = BTreeMap<OsString, OsString>;

/// What a run has set or unset. The process's own environment never changes, since it serves many runs.
#[derive(Default)]
pub(crate) struct Overrides(Mutex<BTreeMap<String, Option<String>>>);

const LOCALE_VARIABLES: &str = "LC_CTYPE LC_NUMERIC LC_TIME LC_COLLATE LC_MONETARY LC_MESSAGES LC_PAPER \
    LC_NAME LC_ADDRESS LC_TELEPHONE LC_MEASUREMENT LC_IDENTIFICATION LANGUAGE";

/// Windows knows no case in names, so there they are kept in capitals, as Python keeps them.
fn key(name: &str) -> String {
    if is_windows() { name.to_uppercase() } else { name.to_owned() }
}

impl Reader {
    /// A variable of this run's environment.
    pub fn variable(&self, name: &str) -> Option<String> {
        let overridden = locked(&self.environment.0).get(&key(name)).cloned();
        let inherited = || match is_windows() {
            true => self.inherited_variables().remove(&OsString::from(key(name))),
            false => std::env::var_os(name),
        };
        overridden.unwrap_or_else(|| inherited().map(|value| value.to_string_lossy().into_owned()))
    }

    fn inherited_variables(&self) -> Variables {
        let keyed = |name: OsString| name.to_str().map(key).map_or(name, Into::into);
        let variables = std::env::vars_os().map(|(name, value)| (keyed(name), value)).collect();
        if is_windows() { self.with_stored_variables(variables) } else { variables }
    }

    /// This run's whole environment.
    pub fn variables(&self) -> Variables {
        let mut variables = self.inherited_variables();
        for (name, value) in locked(&self.environment.0).iter() {
            match value {
                Some(value) => variables.insert(name.into(), value.into()),
                None => variables.remove(&OsString::from(name)),
            };
        }
        variables
    }

    /// The shell that runs a tree's commands unless they name one.
    pub fn default_shell(&self) -> String {
        let (variable, usual) = os::SHELL;
        self.variable(variable).filter(|shell| !shell.is_empty()).unwrap_or_else(|| usual.to_owned())
    }

    /// The folders of `PATH`.
    pub fn search_path(&self) -> Vec<String> {
        self.variable("PATH").unwrap_or_default().split(os::PATH_SEPARATOR).map(Into::into).collect()
    }

    /// Where the program `name` is, on `PATH` or in the system's usual folders.
    pub fn which(&self, name: &str) -> Option<Utf8PathBuf> {
        os::search(name, &self.variable("PATH").unwrap_or_default())
    }

    /// Fails if the host lacks `program`, which the Linux package `package` brings.
    pub fn require_program(&self, program: &str, package: &str) -> Result<()> {
        let lack =
            || error!("this host has no {program}").hint(format!("install {package}, which needs Linux"));
        self.which(program).map(drop).ok_or_else(lack)
    }
}

impl Writer {
    /// Sets a variable, or with `None` unsets it, for the rest of this run.
    pub fn set_variable(&self, name: &str, value: Option<String>) -> Result<()> {
        check_name(name)?;
        if value.as_ref().is_some_and(|value| value.contains('\0')) {
            return Err(error!("the value of {name} holds a NUL character").hint("remove it"));
        }
        locked(&self.environment.0).insert(key(name), value);
        Ok(())
    }
}

fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || name.contains(['=', '\0']) {
        return Err(error!("the name of an environment variable is empty or holds '='")
            .hint("write it as `NAME: value`"));
    }
    Ok(())
}

/// From weakest to strongest: the run's variables, the locale, the user's login, the command's own.
pub(super) fn compose(host: &Reader, command: &Command, login: Variables) -> Result<Variables> {
    let mut variables = if command.clean_env { Variables::new() } else { host.variables() };
    // A child that inherited it could tell systemd about our unit as if it were its own.
    variables.remove(&OsString::from("NOTIFY_SOCKET"));
    // The run may have set its own since an installer last added to the stored one.
    if let Some(path) = variables.get_mut(&OsString::from("PATH")).filter(|_| is_windows()) {
        *path = host.with_stored_folders(&path.to_string_lossy()).into();
    }
    let plain_locale = !command.keep_locale && !is_windows();
    if plain_locale {
        variables.extend(LOCALE_VARIABLES.split(' ').map(|name| (name.into(), "C".into())));
    }
    variables.extend(login);
    if plain_locale && !command.from_tree {
        variables.insert("LC_ALL".into(), "C".into());
    }
    for (name, value) in &command.env {
        check_name(name)?;
        variables.insert(key(name).into(), value.into());
    }
    if let Some(front) = &command.prepend_path {
        let path = variables.entry("PATH".into()).or_insert_with(|| os::system_path().into());
        *path = OsString::from_iter([front.as_ref(), os::PATH_SEPARATOR.as_ref(), path.as_os_str()]);
    }
    Ok(variables)
}
