//! A job as it runs: what all of its hosts have in common.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::job::{Job, Task};
use super::session::{Reach, Session};
use crate::error::{Result, error};
use crate::render::LoadedTree;
use crate::report::Event;
use crate::tree::Config;

pub(crate) type Listener<'a> = dyn Fn(Event) + Sync + 'a;

pub(super) struct JobRun<'a> {
    pub session: &'a Session<'a>,
    pub tree: &'a LoadedTree,
    pub tell: &'a Listener<'a>,
    pub job: Job,
    pub settings: Settings,
    /// An orchestration's own job is exempt, and so is one that is there to undo a lock-out.
    stops_at_lockout: bool,
    has_faults: AtomicBool,
    is_likely_basic: OnceLock<bool>,
}

pub(super) struct Settings {
    pub max_procs: usize,
    pub max_passes: usize,
    pub failhard: bool,
    /// Whether the output of commands is shown as it comes.
    pub streams: bool,
    /// How many journals a host keeps; 0 if it is to write none.
    pub journals: usize,
    /// Hosts that answers about the fleet may leave out.
    pub allow_missing: Vec<String>,
}

impl Settings {
    fn read(config: &Config) -> Result<Self> {
        let count = |key, default| match config.setting::<Option<u32>>(key)?.unwrap_or(default) {
            0 => Err(config.blame(key, error!("it cannot be 0").hint("give 1 or more"))),
            count => Ok(count as usize),
        };
        let flag = |key| config.setting::<Option<bool>>(key).map(Option::unwrap_or_default);
        Ok(Self {
            max_procs: count("ssh_max_procs", 25)?,
            max_passes: count("max_passes", 5)?,
            failhard: flag("failhard")?,
            streams: flag("stream")?,
            journals: if config.setting::<Option<bool>>("journal")? == Some(false) {
                0
            } else {
                count("journal_keep", 20)?
            },
            allow_missing: config.setting("allow_missing")?,
        })
    }
}

impl<'a> JobRun<'a> {
    pub fn new(
        session: &'a Session<'a>,
        tell: &'a Listener<'a>,
        mut job: Job,
        is_on_controller: bool,
    ) -> Result<Self> {
        let config = &session.tree.config;
        let is_posted =
            config.opts().text("output").is_some_and(|format| format.eq_ignore_ascii_case("markdown"));
        job.is_passed_on |= is_posted
            || ["report_file", "junit_file", "html_file", "stream"]
                .iter()
                .any(|file| config.opts().flag(file));
        let settings = Settings::read(config)?;
        if matches!(session.reach, Reach::Ssh) {
            // A bad setting is the command's fault, not each host's.
            crate::transport::persistence(config)?;
        }
        if job.pace.rollback_on_failure && settings.journals == 0 {
            return Err(config.blame("journal", error!("--rollback-on-failure needs it").hint("turn it on")));
        }
        let follows_lockout = session.locked_out.get().is_some() && matches!(job.task, Task::Rollback(_));
        let stops_at_lockout = job.changes_hosts() && !is_on_controller && !follows_lockout;
        Ok(Self {
            session,
            tree: session.tree,
            tell,
            job,
            settings,
            stops_at_lockout,
            has_faults: false.into(),
            is_likely_basic: OnceLock::new(),
        })
    }

    /// Whether hosts that have no helper yet are sent the basic one.
    pub fn is_likely_basic(&self) -> bool {
        *self.is_likely_basic.get_or_init(|| super::edition::is_likely_basic(&self.job, self.tree))
    }

    pub fn note_fault(&self) {
        self.has_faults.store(true, Ordering::Relaxed);
    }

    pub fn has_succeeded(&self) -> bool {
        !self.has_faults.load(Ordering::Relaxed) && !self.is_interrupted()
    }

    /// Why no more hosts may be changed, whatever `--max-failures` allows. It holds for an orchestration's later steps too.
    pub fn lockout(&self) -> Option<String> {
        let host = self.session.locked_out.get().filter(|_| self.stops_at_lockout);
        host.map(|host| format!("the run locked brine out of {host}"))
    }

    pub fn is_interrupted(&self) -> bool {
        self.session.is_interrupted()
    }

    pub fn is_in_shard(&self, id: &str) -> bool {
        self.job.shard.is_none_or(|shard| shard.holds(id))
    }

    /// The tree's commit, if a journal or a plan is going to store it.
    pub fn commit(&self) -> Option<String> {
        let changes = !self.job.is_dry_run() && self.job.inspection.is_none() && self.settings.journals > 0;
        match &self.job.task {
            Task::Planned(plan) => plan.commit.clone(),
            Task::States(_) if changes || self.job.saves_plan => self.session.commit(),
            _ => None,
        }
    }
}
