//! From a command line to the hosts that it means.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use camino::{Utf8Path, Utf8PathBuf};

use super::exit::Exit;
use super::host_flags::HostFlags;
use super::output;
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::inventory::{self, Entry, Shard, Target};
use crate::orchestration::Permit;
use crate::protocol::Blob;
use crate::render::LoadedTree;
use crate::report::{self, Event, Record, ShardRecord};
use crate::rollout::{ControllerHost, Job, Reach, Rollout, Session};
use crate::sync::locked;
use crate::tree::{Config, Matcher, expand_home};
use crate::value::{Map, Value, map};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Hosts")]
pub(super) struct AimFlags {
    /// Of the target's hosts, take only those that did not succeed in this file of --report
    #[arg(long, value_name = "REPORT")]
    retry_failed: Option<Utf8PathBuf>,
    /// Of the target's hosts, take only the Kth of N stable shares, counting from 1
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Of the target's hosts, take so many at random
    #[arg(long, value_name = "N", conflicts_with_all = ["shard", "list_hosts"])]
    subset: Option<std::num::NonZeroUsize>,
    /// What all the shards of this run are called, for report.merge [default: the id of the CI run]
    #[arg(long, value_name = "NAME", requires = "shard")]
    shard_run: Option<String>,
    /// List the hosts that the target names, or else the whole roster, with their addresses
    #[arg(short = 'H', long = "hosts")]
    pub list_hosts: bool,
    /// Add the hosts of --host, or a USER@HOST target, to the flat roster
    #[arg(long)]
    update_roster: bool,
}

pub(super) struct Targeting {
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
        (job.shard, job.subset) = (self.shard, self.subset.map(Into::into));
        let Some(shard) = self.shard else { return };
        let of_ci = || ["GITHUB_RUN_ID", "CI_PIPELINE_ID"].iter().find_map(|name| std::env::var(name).ok());
        // A digest of a short secret gives it away.
        let mut named = job.call.named.clone();
        named.take("pillar");
        named.sort_by_cached_key(|name, _| name.to_string());
        let arguments = Value::from(vec![Value::from(job.call.positional.clone()), named.into()]).repr();
        report::record_shard(ShardRecord {
            run: self.shard_run.clone().or_else(of_ci).filter(|name| !name.is_empty()),
            arguments: Some(short(Blob::of(arguments.as_bytes()))),
            files: BTreeMap::new(),
            shard,
            target: target.to_owned(),
            function: job.function.clone(),
            is_dry_run: job.is_dry_run(),
            is_retry: config.get("retry_failed").is_some_and(|report| !report.is_none()),
        });
    }
}

/// Enough to tell two contents apart, and too little to confirm a guess at one.
fn short(blob: Blob) -> String {
    hex::encode(&blob.sha256[..3])
}

/// What a shard's report says of the tree, so that shards of different trees are not merged.
pub(super) fn tree_digests(tree: &LoadedTree) -> BTreeMap<String, String> {
    let files = tree.states.found().into_iter();
    files.filter_map(|file| Some((format!("{}:{}", file.env, file.path), short(file.blob().ok()?)))).collect()
}

/// `None` if there is nothing to retry, which has then been reported as a run of no hosts.
pub(super) fn choose(
    flags: &HostFlags,
    typed: &str,
    tree: &LoadedTree,
    controller: &ControllerHost,
) -> Result<Option<Targeting>> {
    let config = &tree.config;
    let mut target = flags.target(typed);
    let login = if target.is_login() { typed } else { "" };
    if !login.is_empty() {
        Permit::read(config, controller)?.allow_login_target()?;
    }
    if config.setting::<bool>("ssh_update_roster")? {
        inventory::remember(tree, controller, login)?;
    }
    let roster = flags.roster_for(tree, controller, &mut target)?;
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
    Ok(Some(Targeting { roster, target, matcher }))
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

/// `--hosts`. A host is connected to only if the target asks what the roster does not say.
pub(super) fn list(
    flags: &HostFlags,
    targeting: &AimFlags,
    typed: Option<&str>,
    tree: &LoadedTree,
) -> Result<Exit> {
    let controller = ControllerHost::default();
    let Some(Targeting { roster, target, matcher }) = typed.map_or_else(
        || everyone(flags, tree, &controller).map(Some),
        |typed| choose(flags, typed, tree, &controller),
    )?
    else {
        return Ok(Exit::Success);
    };
    let mut job = Job::new("test.ping", Call::default(), &tree.config)?;
    job.shard = targeting.shard;
    if matcher.reads_grains() || matcher.reads_pillar() {
        Permit::read(&tree.config, &controller)?.allow_somewhere(&job.function, &job.call)?;
    }
    let undecided = Mutex::new(Vec::new());
    let tell = |event: Event| {
        if let Event::Finished(report) = event {
            locked(&undecided).push(report);
        }
    };
    let session = Session::new(tree, &controller, &roster, Reach::Ssh);
    let rollout = Rollout::new(&session, &tell, job)?;
    match typed {
        Some(_) => rollout.target(&target, &matcher)?,
        None => rollout.target_all(),
    }
    let targeted: HashSet<_> = rollout.targeted().into_iter().collect();
    let listed: Vec<_> =
        roster.iter().filter(|entry| targeted.contains(entry.id.as_str())).cloned().collect();
    let reporter = output::unrecorded_reporter(&tree.config, false)?;
    reporter.show_finding(&inventory::addresses(&listed).into(), Vec::new());
    std::mem::take(&mut *locked(&undecided))
        .into_iter()
        .for_each(|report| reporter.tell(Event::Finished(report)));
    Exit::of(reporter.finish()?, false, &tree.config)
}

fn everyone(flags: &HostFlags, tree: &LoadedTree, controller: &ControllerHost) -> Result<Targeting> {
    let (roster, target) = (
        flags.roster(tree, controller)?,
        Target { expression: "*".into(), kind: "glob", delimiter: ":".into() },
    );
    Ok(Targeting { matcher: target.matcher(&roster, &tree.config)?, roster, target })
}
