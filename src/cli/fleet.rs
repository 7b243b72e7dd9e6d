//! `brine TARGET FUNCTION [ARGS]`: salt-ssh's command line.

use super::exit::Exit;
use super::host_flags::HostFlags;
use super::pace_flags::PaceFlags;
use super::plan::{self, PlanFlags};
use super::rounds::RoundFlags;
use super::setup::{TreeFlags, with_reporter};
use super::targeting::{self, AimFlags, Targeting};
use super::{output, signals, words};
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::inventory::Target;
use crate::orchestration::{Audience, Metrics, Orchestrator, Permit};
use crate::render::LoadedTree;
use crate::report::{self, Event};
use crate::rollout::{ControllerHost, Job, Reach, Rollout, Session};
use crate::tree::{Config, ConfigKind};

#[derive(clap::Args, Default)]
pub(super) struct Arguments {
    /// Which hosts of the roster: a wildcard, unless a flag says otherwise
    #[arg(required_unless_present_any = ["plan", "list_hosts"])]
    pub target: Option<String>,
    /// The function and its arguments, such as state.apply test=True
    #[arg(value_name = "FUNCTION", required_unless_present_any = ["plan", "list_hosts"], allow_negative_numbers = true)]
    pub words: Vec<String>,
    /// Run the words as a shell command
    #[arg(short, long, alias = "raw-shell")]
    raw: bool,
    /// Pass these named arguments as text, not as YAML
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    no_parse: Vec<String>,
    #[command(flatten)]
    pub tree: TreeFlags,
    #[command(flatten)]
    pub hosts: HostFlags,
    #[command(flatten)]
    pub targeting: AimFlags,
    #[command(flatten)]
    pace: PaceFlags,
    #[command(flatten)]
    pub plans: PlanFlags,
    #[command(flatten)]
    rounds: RoundFlags,
    #[command(flatten)]
    ignored: PayloadFlags,
}

/// salt-ssh's flags about its Python payload, caches and job ids, none of which brine has.
#[derive(clap::Args, Default)]
struct PayloadFlags {
    #[arg(short = 't', long, hide = true, action = clap::ArgAction::Count)]
    #[arg(aliases = ["regen-thin", "relenv", "refresh", "refresh-cache", "thin-exclude-saltexts", "hard-crash", "verbose"])]
    #[arg(short_alias = 'v')]
    thin: u8,
    #[arg(long, hide = true)]
    #[arg(aliases = ["min-extra-modules", "thin-extra-modules", "python2-bin", "python3-bin", "jid"])]
    extra_filerefs: Vec<String>,
    #[arg(long, hide = true, action = clap::ArgAction::Version)]
    versions_report: Option<bool>,
}

pub(super) fn run(arguments: &Arguments) -> Exit {
    arguments.rounds.repeat(&arguments.tree, |metrics| {
        let settings = arguments
            .hosts
            .settings()
            .into_iter()
            .chain(arguments.targeting.settings())
            .chain(arguments.rounds.settings());
        let config = arguments.tree.config(ConfigKind::Master, settings.collect())?;
        match &arguments.plans.plan {
            Some(path) => plan::apply(path, arguments, config, metrics),
            None => roll_out(arguments, config, metrics),
        }
    })
}

pub(super) fn roll_out(arguments: &Arguments, mut config: Config, metrics: &Metrics) -> Result<Exit> {
    if arguments.targeting.list_hosts {
        return targeting::list(
            &arguments.hosts,
            &arguments.targeting,
            arguments.target.as_deref(),
            &LoadedTree::new(config)?,
        );
    }
    let mut job = match arguments.raw || config.opts().flag("raw_shell") {
        true => Job::raw(&arguments.words)?,
        false => job(
            &output::take_filters(&arguments.words, &mut config),
            &arguments.no_parse,
            &arguments.tree,
            &config,
        )?,
    };
    if arguments.plans.save_plan.is_some() {
        arguments.plans.recipients()?;
        job.save_plan()?;
    }
    do_job(arguments, job, arguments.target.as_deref().unwrap_or_default(), config, metrics)
}

/// On the hosts that the target means.
pub(super) fn do_job(
    arguments: &Arguments,
    mut job: Job,
    typed: &str,
    config: Config,
    metrics: &Metrics,
) -> Result<Exit> {
    arguments.targeting.share_out(&mut job, typed, &config);
    let (tree, controller) = (LoadedTree::new(config)?, ControllerHost::default());
    let Some(Targeting { roster, target, matcher }) =
        targeting::choose(&arguments.hosts, typed, &tree, &controller)?
    else {
        return Ok(Exit::Success);
    };
    let session = Session::new(&tree, &controller, &roster, Reach::Ssh);
    lead(arguments, &session, job, &target, &|rollout| rollout.target(&target, &matcher), metrics)
}

/// Does the command's job on the hosts that `choose` marks, if its user may, and then the reactions to it.
pub(super) fn lead(
    arguments: &Arguments,
    session: &Session,
    mut job: Job,
    target: &Target,
    choose: &dyn Fn(&Rollout) -> Result<()>,
    metrics: &Metrics,
) -> Result<Exit> {
    let config = &session.tree.config;
    job.set_pace(arguments.pace.pace())?;
    let mut functions = vec![(job.function.clone(), job.call.clone())];
    functions.extend(
        job.pace.health_check.iter().map(|check| ("cmd.run".into(), Call::positional([&check.command]))),
    );
    let permit = Permit::read(config, session.controller)?;
    functions.iter().try_for_each(|(function, call)| permit.allow_somewhere(function, call))?;
    let choose = |rollout: &Rollout| {
        choose(rollout)?;
        functions.iter().try_for_each(|(function, call)| permit.allow_on_targeted(function, call, rollout))
    };

    let reporter = output::reporter_of_job(config, job.is_dry_run(), arguments.plans.save_plan.is_some())?;
    let (orchestrator, tell) = (Orchestrator::new(session, metrics)?, |event: Event| reporter.tell(event));
    let mut saved = Ok(None);
    let exit = with_reporter(session, &reporter, || {
        orchestrator.lead(job, Audience::Hosts(target, &choose), &tell, |rollout| {
            report::record_tree(|| targeting::tree_digests(session.tree));
            saved = arguments.plans.save(rollout, session.tree);
            Ok(())
        })
    })?;
    match &saved {
        Ok(news) => news.iter().for_each(|news| report::say(news)),
        Err(error) => {
            report::print_error(error, arguments.tree.output.stderr_palette());
            report::record_failure(error);
        }
    }
    let has_reacted = exit == Exit::Interrupted || signals::during(session, || orchestrator.finish());
    if session.is_interrupted() {
        return Ok(Exit::Interrupted);
    }
    Ok(if has_reacted && saved.is_ok() { exit } else { exit.or_failure() })
}

/// The job that a function and its arguments ask for.
pub(super) fn job(given: &[String], as_text: &[String], flags: &TreeFlags, config: &Config) -> Result<Job> {
    let Some((function, rest)) = given.split_first().filter(|(function, _)| function.contains('.')) else {
        return Err(error!("'{}' is not a function", given.first().map_or("", String::as_str)).hint(
            "give one such as test.ping or state.apply, and quote a target with wildcards, as in '*'",
        ));
    };
    let job = Job::new(function, words::call(rest, as_text), config)?;
    job.warnings.iter().for_each(|warning| report::print_warning(warning, flags.output.stderr_palette()));
    Ok(job)
}
