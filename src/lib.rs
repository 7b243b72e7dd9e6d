//! Agentless configuration management that runs Salt trees over SSH.
//!
//! Modules are listed from the top layer down, and imports only point down the list.

// All output goes through `report::Outlet`, which masks secrets.
#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr, clippy::dbg_macro))]

#[cfg(fuzzing)]
pub mod fuzz;

// Writes docs/reference.
#[cfg(all(test, feature = "controller"))]
mod reference;

// On the operator's machine.
#[cfg(feature = "controller")]
mod cli;

#[cfg(feature = "controller")]
mod throwaway;

#[cfg(feature = "controller")]
mod orchestration;

#[cfg(feature = "controller")]
mod rollout;

#[cfg(feature = "controller")]
mod report;

#[cfg(feature = "controller")]
mod inventory;

#[cfg(feature = "controller")]
mod pillar;

#[cfg(feature = "controller")]
mod graph;

#[cfg(feature = "controller")]
mod render;

#[cfg(feature = "controller")]
mod transport;

#[cfg(feature = "controller")]
mod tree;

#[cfg(feature = "controller")]
mod secrets;

#[cfg(feature = "controller")]
mod profile;

#[cfg(feature = "controller")]
mod memo;

#[cfg(feature = "controller")]
mod terminal;

// On the host, and on the operator's machine for `brine call` and for pillar.
mod helper;

mod states;

mod contract;

mod grains;

mod python;

mod system;

// On both sides.
mod protocol;

mod arguments;

mod yaml;

mod pattern;

mod value;

mod error;

mod creation;

mod sync;

use std::process::ExitCode;

/// Runs the `brine` command line.
#[cfg(feature = "controller")]
pub fn controller_main() -> ExitCode {
    #[cfg(windows)]
    if let Some(code) = system::process::serve_relay() {
        return code;
    }
    if !cfg!(target_os = "linux") && std::env::var_os(transport::demo::AS_HOST).is_some() {
        return helper_main();
    }
    cli::main()
}

/// Serves one controller on standard input and output.
pub fn helper_main() -> ExitCode {
    states::choose_all();
    helper::main()
}

/// The same, with only the commonest states and functions.
pub fn basic_helper_main() -> ExitCode {
    states::choose_basic();
    helper::main()
}
