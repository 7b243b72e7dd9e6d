//! What every verb that works on a tree starts from: its configuration, and a way to run a rollout.

use camino::Utf8PathBuf;

use super::exit::Exit;
use super::output::{self, OutputFlags};
use super::{saltfile, signals};
use crate::arguments::FromValue;
use crate::error::{Error, Result};
use crate::report::{self, Format, Masked, Outlet, Reporter};
use crate::rollout::Session;
use crate::tree::{Config, ConfigKind, expand_home};
use crate::value::{Map, map};

#[derive(clap::Args, Default)]
pub(super) struct TreeFlags {
    /// The directory that holds the configuration
    #[arg(short, long, value_name = "DIR")]
    pub config_dir: Option<Utf8PathBuf>,
    /// Defaults for these flags [default: ./Saltfile, then ~/.salt/Saltfile]
    #[arg(long, value_name = "FILE", env = "SALT_SALTFILE", hide_env = true)]
    saltfile: Option<Utf8PathBuf>,
    /// Use git remotes as they were last fetched
    #[arg(long)]
    offline: bool,
    /// How many times a run may compile again because grains changed; 1 is Salt [default: 5]
    #[arg(long, value_name = "N")]
    max_passes: Option<u32>,
    /// Exit with 2 on success if anything changed, or would in a dry run
    #[arg(long)]
    detailed_exitcode: bool,
    /// Start no more states after this long, and stop waiting five seconds later
    #[arg(long, value_name = "TIME", value_parser = crate::transport::length_of_time)]
    pub time_limit: Option<std::time::Duration>,
    #[command(flatten)]
    pub output: OutputFlags,
}

impl TreeFlags {
    /// The configuration files, under the Saltfile, under these flags and the verb's own.
    pub fn config(&self, kind: ConfigKind, of_verb: Map) -> Result<Config> {
        let program = if kind == ConfigKind::Master { "salt-ssh" } else { "salt-call" };
        self.config_of(&[program], kind, of_verb)
    }

    /// The same, with the Saltfile's sections for these programs.
    pub fn config_of(&self, programs: &[&str], kind: ConfigKind, of_verb: Map) -> Result<Config> {
        let mut saltfile = saltfile::load(self.saltfile.as_deref(), programs)?;
        let named_dir = Option::<Utf8PathBuf>::from_value(saltfile.take("config_dir").unwrap_or_default())?;
        let dir = self.config_dir.clone().or(named_dir).map(|dir| expand_home(&dir));
        let mut config = Config::load(kind, dir.as_deref())?;
        let own = map! {
            "offline" => self.offline.then_some(true),
            "max_passes" => self.max_passes,
            "detailed_exitcode" => self.detailed_exitcode.then_some(true),
        };
        for (key, value) in [saltfile, own, self.output.settings(), of_verb].into_iter().flatten() {
            if !value.is_none() {
                config.set(&key.to_string(), value);
            }
        }
        output::start(&config)?;
        config.setting::<bool>("detailed_exitcode")?;
        self.time_limit.filter(|limit| !limit.is_zero()).map(signals::limit_time).transpose()?;
        Ok(config)
    }

    /// Ends a command that has failed as a whole. Whoever parses stdout still gets a document.
    pub fn refuse(&self, error: &Error) -> Exit {
        let has_begun = crate::rollout::has_begun();
        if !has_begun && matches!(self.output.out, Some(Format::Json | Format::Yaml)) {
            let _ = Outlet::stdout().write(&Masked::text("{}\n"));
        }
        report::mute(false);
        report::print_error(error, self.output.stderr_palette());
        self.output.record_refusal(error);
        if has_begun { Exit::HostFailed } else { Exit::Usage }
    }
}

/// Does `work` with Ctrl-C and SIGTERM routed to the venue, and then closes the report.
pub(super) fn with_reporter(
    session: &Session,
    reporter: &Reporter,
    work: impl FnOnce() -> Result<()>,
) -> Result<Exit> {
    signals::during(session, work)?;
    Exit::of(reporter.finish()?, session.is_interrupted(), &session.tree.config)
}
