//! `brine run RUNNER [ARGS]`: salt-run's command line.

use super::exit::Exit;
use super::host_flags::HostFlags;
use super::rounds::RoundFlags;
use super::setup::TreeFlags;
use super::{jobs, merge, output, plan, signals, words};
use crate::error::{Result, error};
use crate::orchestration::{Metrics, Orchestrator, Permit};
use crate::render::LoadedTree;
use crate::rollout::{ControllerHost, Reach, Session, refuse_empty_test};
use crate::transport;
use crate::tree::{Config, ConfigKind};
use crate::value::map;

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(super) struct Arguments {
    /// The runner, such as state.orchestrate or inventory.list
    runner: String,
    /// Its arguments
    #[arg(value_name = "ARGUMENT", allow_negative_numbers = true)]
    words: Vec<String>,
    /// Pass these named arguments as text, not as YAML
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    no_parse: Vec<String>,
    /// salt-run's flags about its daemons and job cache, which brine does without.
    #[arg(short, long, hide = true, alias = "jid")]
    timeout: Vec<String>,
    #[arg(long, hide = true)]
    hard_crash: bool,
    #[command(flatten)]
    tree: TreeFlags,
    #[command(flatten)]
    hosts: HostFlags,
    #[command(flatten)]
    rounds: RoundFlags,
}

pub(super) fn run(arguments: &Arguments) -> Exit {
    arguments.rounds.repeat(&arguments.tree, |metrics| call_runner(arguments, metrics))
}

fn stop_persisting(words: &[String], config: &Config) -> Result<Exit> {
    if !words.is_empty() {
        return Err(
            error!("persist.stop takes no arguments").hint("it closes all of this user's connections")
        );
    }
    let reporter = output::reporter(config, false)?;
    reporter.show_finding(&map! { "closed" => transport::stop_keepers()? }.into(), Vec::new());
    reporter.finish().map(|_| Exit::Success)
}

fn call_runner(
    Arguments { runner, words, no_parse, tree, hosts, rounds, .. }: &Arguments,
    metrics: &Metrics,
) -> Result<Exit> {
    let settings = hosts.settings().into_iter().chain(rounds.settings()).collect();
    let config = tree.config_of(&["salt-ssh", "salt-run"], ConfigKind::Master, settings)?;
    let (call, controller) = (words::call(words, no_parse), ControllerHost::default());
    refuse_empty_test(&call)?;
    Permit::read(&config, &controller)?.allow_runner(runner, &call)?;
    // These need neither the tree nor the roster, which may be out of reach.
    match runner.as_str() {
        "report.merge" => return merge::run(words, &config),
        "persist.stop" => return stop_persisting(words, &config),
        "plan.show" => return plan::show(call, config),
        "jobs.last_run" | "jobs.list_job" | "jobs.list_jobs" | "jobs.lookup_jid" | "jobs.print_job" => {
            return jobs::run(runner, call, &config).map_err(|error| error.during(runner));
        }
        _ => {}
    }
    let tree = LoadedTree::new(config)?;
    let roster = hosts.roster(&tree, &controller)?;
    let reporter = output::reporter(&tree.config, false)?;
    let session = Session::new(&tree, &controller, &roster, Reach::Ssh);
    let orchestrator = Orchestrator::new(&session, metrics)?;
    let work = || {
        let found = orchestrator.run(runner, call)?;
        reporter.show_finding(&found.data(), found.into_reports());
        Ok((reporter.finish()?, orchestrator.finish()))
    };
    let (tally, reacted) = signals::during(&session, work)?;
    let exit = Exit::of(tally, session.is_interrupted(), &tree.config)?;
    Ok(if reacted { exit } else { exit.or_failure() })
}
