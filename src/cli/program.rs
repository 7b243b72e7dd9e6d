//! The name that brine was started by: its own, or that of one of Salt's programs.

use std::ffi::OsStr;
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, CommandFactory, FromArgMatches};

use super::{Cli, Verb, call, copy, fleet, run};
use crate::grains::SALT_VERSION;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Program {
    Brine,
    /// It has no verbs, so a host may be named like one.
    SaltSsh,
    SaltCall,
    SaltRun,
    SaltCp,
}

impl Program {
    pub fn started_as(path: &OsStr) -> Self {
        let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        match name.trim_end_matches(".exe") {
            "salt-ssh" => Self::SaltSsh,
            "salt-call" => Self::SaltCall,
            "salt-run" => Self::SaltRun,
            "salt-cp" => Self::SaltCp,
            _ => Self::Brine,
        }
    }

    pub fn command(self) -> Command {
        let versions_report =
            Arg::new("versions").long("versions-report").action(ArgAction::Version).hide(true);
        let command = match self {
            Self::Brine => return Cli::command(),
            Self::SaltSsh => fleet::Arguments::augment_args(Command::new("salt-ssh")),
            Self::SaltCall => call::Arguments::augment_args(Command::new("salt-call")).arg(versions_report),
            // There -C and -n choose how files travel.
            Self::SaltCp => copy::Arguments::augment_args(Command::new("salt-cp"))
                .mut_arg("compound", |compound| compound.short(None))
                .args([("chunked", 'C'), ("no-compression", 'n')].map(|(long, short)| {
                    Arg::new(long).long(long).short(short).action(ArgAction::SetTrue).hide(true)
                }))
                .arg(versions_report),
            Self::SaltRun => run::Arguments::augment_args(Command::new("salt-run")).arg(versions_report),
        };
        // Scripts take the second word for Salt's version, and get the one that trees are told.
        let version: &str =
            format!("{SALT_VERSION} (brine {})", super::version()).replacen('\n', "; ", 1).leak();
        command.version(version).about(None).long_about(None).args_override_self(true)
    }

    pub fn read(self, found: &ArgMatches) -> clap::error::Result<Cli> {
        let verb = match self {
            Self::Brine => return Cli::from_arg_matches(found),
            Self::SaltSsh => {
                return Ok(Cli { fleet: FromArgMatches::from_arg_matches(found)?, ..Cli::default() });
            }
            Self::SaltCall => Verb::Call(Box::new(call::Arguments::from_arg_matches(found)?.for_salt_call())),
            Self::SaltCp => Verb::Cp(Box::new(copy::Arguments::from_arg_matches(found)?.for_salt_cp())),
            Self::SaltRun => Verb::Run(FromArgMatches::from_arg_matches(found)?),
        };
        Ok(Cli { verb: Some(verb), ..Cli::default() })
    }
}
