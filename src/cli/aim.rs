//! From a command line to the hosts that it means.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::exit::Exit;
use super::host_flags::HostFlags;
use super::output;
use crate::conduct::Permit;
use crate::error::{Result, error};
use crate::inventory::{self, Entry, Shard, Target};
use crate::render::Library;
use crate::report::{self, Record, ShardRecord};
use crate::rollout::{Here, Job};
use crate::tree::{Config, Matcher, expand_home};
use crate::value::{Map, map};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Hosts")]
pub(super) struct AimFlags {
    /// Of the target's hosts, take only those that did not succeed in this file of --report
    #[arg(long, value_name = "REPORT")]
    retry_failed: Option<Utf8PathBuf>,
    /// Of the target's hosts, take only the Kth of N stable shares, counting from 1
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// List the roster's hosts and addresses, and connect to none
    #[arg(short = 'H', long = "hosts")]
    pub list_hosts: bool,
    /// Add the hosts of --host, or a USER@HOST target, to the flat roster
    #[arg(long)]
    update_roster: bool,
}

pub(super) struct Aim {
    pub roster: Vec<Entry>,
    pub target: Target,
    pub matcher: Matcher,
}

impl AimFlags {
    pub fn settings(&self) -> Map {
        map! {
            "retry_failed" => self.retry_failed.clone(),
            "ssh_update_roster" => self.update_roster.then_some(true),
        }
    }

    /// Confines the job to its shard, if it has one, and says so in the report.
    pub fn share_out(&self, job: &mut Job, target: &str, config: &Config) {
        job.shard = self.shard;
        let Some(shard) = self.shard else { return };
        report::record_shard(ShardRecord {
            shard,
            target: target.to_owned(),
            function: job.function.clone(),
            is_dry_run: job.is_dry_run(),
            is_retry: config.get("retry_failed").is_some_and(|report| !report.is_none()),
        });
    }
}

/// `None` if there is nothing to retry, which has then been reported as a run of no hosts.
pub(super) fn choose(flags: &HostFlags, typed: &str, library: &Library, here: &Here) -> Result<Option<Aim>> {
    let config = &library.config;
    let mut target = flags.target(typed);
    let login = if target.is_login() { typed } else { "" };
    if !login.is_empty() {
        Permit::read(config, here)?.allow_login_target()?;
    }
    if config.setting::<bool>("ssh_update_roster")? {
        inventory::remember(library, here, login)?;
    }
    let roster = flags.roster_for(library, here, &mut target)?;
    let mut matcher = target.matcher(&roster, config)?;
    if let Some(path) = config.setting::<Option<Utf8PathBuf>>("retry_failed")? {
        let ids = unsuccessful(&expand_home(&path), &roster)?;
        if ids.is_empty() {
            report::say(&format!("Every host of {path} succeeded, so there is nothing to retry."));
            return output::reporter(config, true)?.finish().map(|_| None);
        }
        matcher = matcher.among(ids);
        target.expression += &format!(", among the failures of {path}");
    }
    Ok(Some(Aim { roster, target, matcher }))
}

fn unsuccessful(path: &Utf8Path, roster: &[Entry]) -> Result<HashSet<String>> {
    let record = Record::read(path)?;
    if record.partial {
        return Err(error!("{path} lacks the hosts of a shard").hint("run that shard, and merge again"));
    }
    if record.may_lack_hosts() {
        return Err(
            error!("the run of {path} ended before it chose any host").hint("run without --retry-failed")
        );
    }
    let hosts = record.hosts.into_iter().filter(|(_, host)| !host.outcome.is_success());
    let ids: HashSet<_> = hosts.map(|(id, _)| id).collect();
    let known: HashSet<_> = roster.iter().map(|entry| &entry.id).collect();
    match ids.iter().filter(|id| !known.contains(id)).min() {
        Some(id) => Err(error!("{path} names the host '{id}', which the roster lacks")
            .hint("give the same roster and --host flags as before")),
        None => Ok(ids),
    }
}

/// `--hosts`.
pub(super) fn list(flags: &HostFlags, aim: &AimFlags, library: &Library) -> Result<Exit> {
    let mut roster = flags.roster(library, &Here::default())?;
    roster.retain(|entry| aim.shard.is_none_or(|shard| shard.holds(&entry.id)));
    let reporter = output::unrecorded_reporter(&library.config, false)?;
    reporter.show_finding(&inventory::addresses(&roster).into(), Vec::new());
    reporter.finish().map(|_| Exit::Success)
}
