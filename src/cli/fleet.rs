//! `brine TARGET FUNCTION [ARGS]`: salt-ssh's command line.

use super::aim::{self, Aim, AimFlags};
use super::exit::Exit;
use super::host_flags::HostFlags;
use super::setup::{TreeFlags, conduct};
use super::{output, words};
use crate::error::{Result, error};
use crate::render::Library;
use crate::report;
use crate::rollout::{Here, Job, Reach, Rollout};
use crate::tree::{Config, ConfigKind};

#[derive(clap::Args, Default)]
pub(super) struct Arguments {
    /// Which hosts of the roster: a wildcard, unless a flag says otherwise
    #[arg(required_unless_present = "list_hosts")]
    pub target: Option<String>,
    /// The function and its arguments, such as state.apply test=True
    #[arg(value_name = "FUNCTION", required_unless_present = "list_hosts", allow_negative_numbers = true)]
    pub words: Vec<String>,
    /// Run the words as a shell command
    #[arg(short, long, alias = "raw-shell")]
    raw: bool,
    /// Pass these named arguments as text, not as YAML
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', hide_short_help = true)]
    no_parse: Vec<String>,
    #[command(flatten)]
    pub tree: TreeFlags,
    #[command(flatten)]
    pub hosts: HostFlags,
    #[command(flatten)]
    aim: AimFlags,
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
    let settings = arguments.hosts.settings().into_iter().chain(arguments.aim.settings()).collect();
    let config = arguments.tree.config(ConfigKind::Master, settings);
    config
        .and_then(|config| roll_out(arguments, config))
        .unwrap_or_else(|error| arguments.tree.refuse(&error))
}

pub(super) fn roll_out(arguments: &Arguments, config: Config) -> Result<Exit> {
    if arguments.aim.list_hosts {
        return aim::list(&arguments.hosts, &Library::new(config)?).map(|()| Exit::Success);
    }
    let job = match arguments.raw || config.opts().flag("raw_shell") {
        true => Job::raw(arguments.words.join(" ")),
        false => job(&arguments.words, &arguments.no_parse, &arguments.tree, &config)?,
    };
    let (library, here) = (Library::new(config)?, Here::default());
    let typed = arguments.target.as_deref().unwrap_or_default();
    let Some(Aim { roster, target, matcher }) = aim::choose(&arguments.hosts, typed, &library, &here)? else {
        return Ok(Exit::Success);
    };
    let reporter = output::reporter(&library.config, true)?;
    let rollout = Rollout::new(&library, &reporter, &here, &roster, Reach::Ssh, job)?;
    conduct(&rollout, &reporter, &library.config, || rollout.aim(&target, &matcher).map(|()| rollout.run()))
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
