//! The command line: arguments in, exit code out.

mod call;
mod check;
mod completions;
mod copy;
mod demo;
mod exit;
mod fleet;
mod formula;
mod help;
mod host_flags;
mod init;
mod inspect;
mod jobs;
mod man_page;
mod merge;
mod output;
mod pace_flags;
mod plan;
mod program;
mod rounds;
mod run;
mod saltfile;
mod scratch;
mod setup;
mod shell;
mod signals;
mod ssh_flags;
mod targeting;
mod test;
mod verb_or_host;
mod words;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::rollout::RENDER_STACK_BYTES;
use crate::system::own_process;
use crate::transport;
use exit::Exit;
#[cfg(test)]
pub(crate) use help::is_own_argument;
use program::Program;
use verb_or_host::{is_for_host, with_verb_first};

/// Runs Salt trees on hosts that have nothing but sshd.
#[derive(Parser, Default)]
#[command(name = "brine", version = version(), args_override_self = true)]
#[command(override_usage = "brine [OPTIONS] TARGET FUNCTION [ARGS]...\n       brine COMMAND --help")]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    disable_help_subcommand = true
)]
struct Cli {
    #[command(subcommand)]
    verb: Option<Verb>,
    /// Write the man page to standard output
    #[arg(long, exclusive = true)]
    man: bool,
    #[command(flatten)]
    fleet: fleet::Arguments,
}

#[derive(Subcommand)]
enum Verb {
    /// Run a function on this machine, as salt-call --local
    Call(Box<call::Arguments>),
    /// Call a runner, such as state.orchestrate, as salt-run
    Run(Box<run::Arguments>),
    /// Copy files to hosts, or from them
    Cp(Box<copy::Arguments>),
    /// Open a shell on a host
    Ssh(Box<shell::Arguments>),
    /// Find errors in the tree, without connecting
    Check(Box<check::Arguments>),
    /// Apply states to throw-away hosts, twice, and run their tests
    Test(Box<test::Arguments>),
    /// Say where a host's pillar and states come from
    Explain(Box<inspect::Explain>),
    /// Draw a host's states and requisites
    Graph(Box<inspect::Graph>),
    /// Write a small tree to start from
    Init(init::Arguments),
    /// Apply an example tree to three hosts inside this process
    Demo(Box<demo::Arguments>),
    /// Print the code that makes a shell complete brine's words
    Completions(completions::Arguments),
    #[command(name = transport::KEEPER_VERB, hide = true)]
    Keeper,
}

fn version() -> &'static str {
    let full = transport::embedded_helpers().iter().filter(|helper| !helper.is_basic);
    let helpers: Vec<_> = full.map(|helper| helper.target).collect();
    let helpers = if helpers.is_empty() { "none".to_owned() } else { helpers.join(", ") };
    format!("{}\nhelpers: {helpers}", env!("CARGO_PKG_VERSION")).leak()
}

pub(crate) fn main() -> ExitCode {
    // A connection for each host needs more than the usual soft limit.
    let _ = rlimit::increase_nofile_limit(1 << 16);
    own_process::fit_address_space();
    let worker = std::thread::Builder::new().stack_size(RENDER_STACK_BYTES).spawn(run);
    worker.map_or_else(|_| run(), |worker| worker.join().unwrap_or(Exit::HostFailed)).into()
}

/// The whole grammar of the command line.
pub(crate) fn command() -> clap::Command {
    help::with_help(Program::Brine.command(), true)
}

fn parse(words: Vec<OsString>) -> clap::error::Result<Cli> {
    let program = words.first().map_or(Program::Brine, |path| Program::started_as(path));
    let program = if program == Program::Brine && is_for_host(&words) { Program::SaltSsh } else { program };
    let words = if program == Program::Brine { with_verb_first(words) } else { words };
    let shows_all = words.iter().any(|word| word == "--help-all");
    program.read(&help::with_help(program.command(), shows_all).try_get_matches_from(words)?)
}

#[expect(clippy::disallowed_methods, reason = "the manual page is the same for everyone")]
fn run() -> Exit {
    let words: Vec<_> = std::env::args_os().collect();
    if let Some(exit) = completions::answer(&words) {
        return exit;
    }
    match parse(words) {
        Ok(Cli { man: true, .. }) => {
            man_page::write(&command(), &mut std::io::stdout()).map_or(Exit::Usage, |()| Exit::Success)
        }
        Ok(Cli { verb: None, fleet, .. }) => fleet::run(&fleet),
        Ok(Cli { verb: Some(verb), .. }) => match verb {
            Verb::Call(arguments) => call::run(&arguments),
            Verb::Run(arguments) => run::run(&arguments),
            Verb::Cp(arguments) => copy::run(*arguments),
            Verb::Ssh(arguments) => shell::run(&arguments),
            Verb::Check(arguments) => check::run(&arguments),
            Verb::Test(arguments) => test::run(&arguments),
            Verb::Explain(arguments) => inspect::explain(&arguments),
            Verb::Graph(arguments) => inspect::graph(&arguments),
            Verb::Init(arguments) => init::run(&arguments),
            Verb::Demo(arguments) => demo::run(&arguments),
            Verb::Completions(arguments) => completions::run(&arguments),
            Verb::Keeper => transport::serve_as_keeper()
                .map_or_else(|error| setup::TreeFlags::default().refuse(&error), |()| Exit::Success),
        },
        Err(refusal) => {
            let _ = refusal.print();
            if !refusal.use_stderr() {
                return Exit::Success;
            }
            output::record_bad_usage(&refusal);
            Exit::Usage
        }
    }
}
