//! The command line: arguments in, exit code out.

mod aim;
mod call;
mod demo;
mod exit;
mod fleet;
mod host_flags;
mod inspect;
mod merge;
mod output;
mod pace_flags;
mod plan;
mod rounds;
mod run;
mod saltfile;
mod setup;
mod signals;
mod ssh_flags;
mod words;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::rollout::RENDER_STACK_BYTES;
use crate::system::own_process;
use crate::transport;
use exit::Exit;

const EXAMPLES: &str = "\
Examples:
  brine '*' test.ping                     reach every host of the roster
  brine 'web*' state.apply test=True      show what would change
  brine -L web1,web2 state.apply nginx    apply one SLS
  brine '*' -r uptime                     a shell command";

/// Runs Salt trees on hosts that have nothing but sshd.
#[derive(Parser)]
#[command(name = "brine", version = version(), before_help = EXAMPLES, args_override_self = true)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    disable_help_subcommand = true
)]
struct Cli {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    fleet: fleet::Arguments,
}

#[derive(Subcommand)]
enum Verb {
    /// Run a function on this machine, as salt-call --local
    Call(Box<call::Arguments>),
    /// Call a runner, such as state.orchestrate, as salt-run
    Run(Box<run::Arguments>),
    /// Compile for every host without connecting, and report what is wrong
    Check(Box<inspect::Check>),
    /// Say why a host has its pillar and states, or where one key or state comes from
    Explain(Box<inspect::Explain>),
    /// Draw a host's states and requisites
    Graph(Box<inspect::Graph>),
    /// Apply an example tree to three throw-away hosts inside this process
    Demo(Box<demo::Arguments>),
    #[command(name = transport::KEEPER_VERB, hide = true)]
    Keeper,
}

fn version() -> &'static str {
    let helpers: Vec<_> = transport::embedded_helpers().iter().map(|helper| helper.target).collect();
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

fn run() -> Exit {
    let words = with_verb_first(std::env::args_os().collect());
    match Cli::try_parse_from(words) {
        Ok(Cli { verb: None, fleet }) => fleet::run(&fleet),
        Ok(Cli { verb: Some(Verb::Call(arguments)), .. }) => call::run(&arguments),
        Ok(Cli { verb: Some(Verb::Run(arguments)), .. }) => run::run(&arguments),
        Ok(Cli { verb: Some(Verb::Demo(arguments)), .. }) => demo::run(&arguments),
        Ok(Cli { verb: Some(Verb::Check(arguments)), .. }) => inspect::check(&arguments),
        Ok(Cli { verb: Some(Verb::Explain(arguments)), .. }) => inspect::explain(&arguments),
        Ok(Cli { verb: Some(Verb::Graph(arguments)), .. }) => inspect::graph(&arguments),
        Ok(Cli { verb: Some(Verb::Keeper), .. }) => transport::serve_as_keeper()
            .map_or_else(|error| setup::TreeFlags::default().refuse(&error), |()| Exit::Success),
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

/// Lets options stand before a verb, as they may before a target. With `-L` or after `--`, the word is a host.
fn with_verb_first(mut words: Vec<OsString>) -> Vec<OsString> {
    let command = Cli::command();
    let verbs: Vec<_> = command.get_subcommands().map(|verb| verb.get_name().to_owned()).collect();
    let Some(at) = words
        .iter()
        .skip(1)
        .take_while(|word| *word != "--")
        .position(|word| verbs.iter().any(|verb| word == verb.as_str()))
    else {
        return words;
    };
    let up_to_it = command.ignore_errors(true).try_get_matches_from(&words[..at + 2]);
    let is_target = |found: clap::ArgMatches| {
        let target = found.get_one::<String>("target").map(OsString::from);
        target.as_ref() == Some(&words[at + 1]) && found.get_one::<bool>("list") != Some(&true)
    };
    if up_to_it.is_ok_and(is_target) {
        words[1..at + 2].rotate_right(1);
    }
    words
}
