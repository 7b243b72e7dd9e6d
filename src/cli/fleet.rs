//! `brine TARGET FUNCTION [ARGS]`: salt-ssh's command line.

use camino::Utf8PathBuf;

use super::exit::Exit;
use super::setup::{TreeFlags, conduct};
use super::ssh_flags::SshFlags;
use super::{output, words};
use crate::error::{Result, error};
use crate::inventory::{self, Entry, Target};
use crate::render::Library;
use crate::report;
use crate::rollout::{Here, Job, Reach, Rollout};
use crate::tree::{Config, ConfigKind};
use crate::value::{Map, map};

#[derive(clap::Args, Default)]
pub(super) struct Arguments {
    /// Which hosts of the roster: a wildcard, unless a flag says otherwise
    #[arg(required = true)]
    pub target: Option<String>,
    /// The function and its arguments, such as state.apply test=True
    #[arg(value_name = "FUNCTION", required = true, allow_negative_numbers = true)]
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
    ignored: PayloadFlags,
}

/// Where the hosts are listed, which of them are meant, and how to reach them.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Hosts")]
pub(super) struct HostFlags {
    /// The roster [default: `roster` in the configuration's directory]
    #[arg(long, value_name = "FILE")]
    roster_file: Option<Utf8PathBuf>,
    /// The kind of roster [default: flat]
    #[arg(long, value_name = "KIND", hide_short_help = true)]
    roster: Option<String>,
    /// How many hosts work at once [default: 25]
    #[arg(long, value_name = "N")]
    max_procs: Option<u32>,
    /// Let the mine and fleet.* leave out these hosts if they cannot be reached
    #[arg(long, value_name = "HOSTS", value_delimiter = ',')]
    allow_missing: Vec<String>,
    /// The target is a list of ids, with commas
    #[arg(short = 'L', long, group = "kind")]
    list: bool,
    /// The target is a regular expression
    #[arg(short = 'E', long, group = "kind")]
    pcre: bool,
    /// The target is a nodegroup
    #[arg(short = 'N', long, group = "kind")]
    nodegroup: bool,
    /// The target is GRAIN:WILDCARD
    #[arg(short = 'G', long, group = "kind")]
    grain: bool,
    /// The target is GRAIN:REGEX
    #[arg(short = 'P', long, group = "kind", hide_short_help = true)]
    grain_pcre: bool,
    /// The target is PILLAR_KEY:WILDCARD
    #[arg(short = 'I', long, group = "kind")]
    pillar: bool,
    /// The target is PILLAR_KEY:REGEX
    #[arg(short = 'J', long, group = "kind", hide_short_help = true)]
    pillar_pcre: bool,
    /// The target is an address or a subnet
    #[arg(short = 'S', long, group = "kind", hide_short_help = true)]
    ipcidr: bool,
    /// The target is compound, such as 'web* and not G@dc:b'
    #[arg(short = 'C', long, group = "kind")]
    compound: bool,
    /// What separates nested keys in a target [default: a colon]
    #[arg(long, value_name = "TEXT", hide_short_help = true)]
    delimiter: Option<String>,
    #[command(flatten)]
    ssh: SshFlags,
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
}

impl HostFlags {
    pub fn settings(&self) -> Map {
        map! {
            "roster_file" => self.roster_file.clone(),
            "roster" => self.roster.clone(),
            "ssh_max_procs" => self.max_procs,
            "allow_missing" => Some(self.allow_missing.clone()).filter(|hosts| !hosts.is_empty()),
        }
    }

    pub fn roster(&self, library: &Library, here: &Here) -> Result<Vec<Entry>> {
        inventory::load(library, here, self.ssh.roster_defaults(&library.config)?)
    }

    pub fn target(&self, expression: &str) -> Target {
        let kinds = [
            (self.list, "list"),
            (self.pcre, "pcre"),
            (self.nodegroup, "nodegroup"),
            (self.grain, "grain"),
            (self.grain_pcre, "grain_pcre"),
            (self.pillar, "pillar"),
            (self.pillar_pcre, "pillar_pcre"),
            (self.ipcidr, "ipcidr"),
            (self.compound, "compound"),
        ];
        Target {
            expression: expression.to_owned(),
            kind: kinds.into_iter().find(|(chosen, _)| *chosen).map_or("glob", |(_, kind)| kind),
            delimiter: self.delimiter.clone().unwrap_or_else(|| ":".into()),
        }
    }
}

pub(super) fn run(arguments: &Arguments) -> Exit {
    let config = arguments.tree.config(ConfigKind::Master, arguments.hosts.settings());
    config
        .and_then(|config| roll_out(arguments, config))
        .unwrap_or_else(|error| arguments.tree.refuse(&error))
}

pub(super) fn roll_out(arguments: &Arguments, config: Config) -> Result<Exit> {
    let job = match arguments.raw || config.opts().flag("raw_shell") {
        true => Job::raw(arguments.words.join(" ")),
        false => job(&arguments.words, &arguments.no_parse, &arguments.tree, &config)?,
    };
    let (library, here) = (Library::new(config)?, Here::default());
    let roster = arguments.hosts.roster(&library, &here)?;
    let target = arguments.hosts.target(arguments.target.as_deref().unwrap_or_default());
    let matcher = target.matcher(&roster, &library.config)?;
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
