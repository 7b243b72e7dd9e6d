//! The facts that hold for all the states and functions of a family.

use super::{Batching, FunctionEntry, Risk, StateEntry};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::journal::{ChoreKind, Setting, SettingKind};
use crate::system::machine::{is_windows, require_windows};
use crate::value::Value;

#[cfg_attr(not(feature = "controller"), expect(dead_code, reason = "some facts are for the controller"))]
pub(crate) struct Family {
    pub states: &'static [StateEntry],
    pub functions: &'static [&'static [FunctionEntry]],
    /// A row may name another for itself.
    pub platform: Platform,
    /// If its states start no process of their own, `runas` concerns only their guards.
    pub runs_commands: bool,
    /// The least that one of its changes may mean for logging in.
    pub risk: Risk,
    /// Whether any argument, and not only the name, may tell of a greater risk.
    pub is_risk_in_arguments: bool,
    /// Whether its states start and stop services, which may load firewall rules.
    pub controls_services: bool,
    /// Whether the keys of its changes are names, such as that of the package `passwd`, and not settings.
    pub keys_changes_by_name: bool,
    /// Whether others on the host cannot read what its changes show.
    pub is_private: bool,
    /// Whether its functions need the grains of the tree's `_grains`.
    pub reads_grains: bool,
    /// Whether its functions leave the host alone, so that `test=True` is no reason to refuse one.
    pub is_harmless: bool,
    /// The settings that it may ask the controller for.
    pub settings: &'static [&'static str],
    /// Modules of functions, each with the program without which it does not exist for templates.
    pub programs: &'static [(&'static str, &'static str)],
    /// What it keeps in the journal besides files, and how a rollback puts that back.
    pub journaled: &'static [&'static SettingKind],
    /// The programs that put its files into force, which a rollback runs again.
    pub chores: &'static [&'static ChoreKind],
    /// Its firewall's tables. They are journaled around a command or a service that may change them.
    pub firewall_tables: Option<fn(&Reader) -> Vec<Setting>>,
    /// Whether its states may change what a later state installs, so that `aggregate` takes none past them.
    pub bears_on_packages: bool,
    pub batching: Option<&'static Batching>,
    /// Checks a source's bare signature.
    pub has_signed: Option<HasSigned>,
    /// The part of its states that the host cannot be trusted with, which [`super::Run::delegate`] reaches.
    #[cfg(feature = "controller")]
    pub on_controller: Option<super::OnController>,
    /// What one of its steps puts on a host, for `state.unmanaged`.
    #[cfg(feature = "controller")]
    pub claims: super::Claims,
}

type HasSigned = fn(&Reader, key: &Value, content: &[u8], signature: &[u8]) -> Result<bool>;

impl Family {
    /// Each fact is the careful one: for Unix alone, running commands, and with nothing to undo by.
    pub const DEFAULT: Self = Self {
        states: &[],
        functions: &[],
        platform: Platform::Unix,
        runs_commands: true,
        risk: Risk::Remote,
        is_risk_in_arguments: false,
        controls_services: false,
        keys_changes_by_name: false,
        is_private: false,
        reads_grains: false,
        is_harmless: false,
        settings: &[],
        programs: &[],
        journaled: &[],
        chores: &[],
        firewall_tables: None,
        bears_on_packages: false,
        batching: None,
        has_signed: None,
        #[cfg(feature = "controller")]
        on_controller: None,
        #[cfg(feature = "controller")]
        claims: |_, _, _| Vec::new(),
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Platform {
    Unix,
    Windows,
    Both,
}

impl Platform {
    /// Refuses the state or function `name` unless it is for this machine.
    pub(super) fn admit(self, name: &str) -> Result<()> {
        match self {
            Self::Windows => require_windows(name),
            Self::Unix if is_windows() => Err(error!("{name} is not available on Windows")
                .hint("keep it from this host with a test of grains['os_family']")),
            _ => Ok(()),
        }
    }
}
