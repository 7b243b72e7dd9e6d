//! Has the job cache keep a job. A cache that cannot be written is worth a warning, and stops nothing.

use std::sync::OnceLock;

use crate::error::{Error, Result};
use crate::inventory::Target;
use crate::report::{HostReport, JobCache, JobHeading, Keeping};
use crate::rollout::{self, Job, Session};
use crate::secrets::MASK;
use crate::tree::Config;
use crate::value::Value;

pub(super) fn open(config: &Config) -> Result<Option<JobCache>> {
    let is_off = config.setting::<Option<bool>>("job_cache")? == Some(false) || config.cache_dir().is_err();
    (!is_off).then(|| JobCache::open(config)).transpose()
}

pub(super) struct Kept<'c> {
    cache: Option<&'c JobCache>,
    heading: JobHeading,
    /// Begun only once there are hosts.
    keeping: OnceLock<Option<Keeping<'c>>>,
}

fn warn(cause: &Error) {
    log::warn!("the job is not kept: {} (set `cachedir`, or `job_cache: False`)", cause.message());
}

/// By name where the function has names for them, since a name tells of a password.
fn arguments(job: &Job) -> Value {
    let signature = crate::states::find_function(&job.function).map(|entry| entry.signature);
    let (positional, mut named) = match signature {
        Some(signature) => (Vec::new(), signature.by_name(&job.call)),
        None => (job.call.positional.clone(), job.call.named.clone()),
    };
    named.get_mut("pillar").into_iter().for_each(|pillar| *pillar = MASK.into());
    positional.into_iter().chain((!named.is_empty()).then(|| named.into())).collect()
}

impl<'c> Kept<'c> {
    pub fn new(cache: Option<&'c JobCache>, job: &Job, target: Option<&Target>, config: &Config) -> Self {
        let heading = JobHeading {
            id: job.id.clone(),
            function: job.function.clone(),
            arguments: arguments(job),
            target: target.map_or("the controller", |target| &target.expression).into(),
            target_type: target.map_or("", |target| target.kind).into(),
            operator: rollout::operator().split(" (pid").next().unwrap_or_default().into(),
            tree: camino::absolute_utf8(config.dir()).unwrap_or_default().into(),
            commit: job.planned_commit(),
            is_dry_run: job.is_dry_run(),
        };
        Self { cache, heading, keeping: OnceLock::new() }
    }

    fn keeping(&self) -> Option<&Keeping<'c>> {
        self.keeping.get_or_init(|| self.cache?.begin(self.heading.clone()).inspect_err(warn).ok()).as_ref()
    }

    pub fn add(&self, report: &HostReport) {
        self.keeping().inspect(|keeping| keeping.add(report));
    }

    pub fn during(&self, session: &Session, run: impl FnOnce()) {
        std::thread::scope(|scope| {
            // While the hosts are connecting.
            let _ =
                std::thread::Builder::new().spawn_scoped(scope, || self.keeping().map(|_| session.commit()));
            run();
        });
        let commit = || self.heading.commit.clone().or_else(|| session.commit());
        let ended = self.keeping().map(|keeping| keeping.end(commit(), session.is_interrupted()));
        ended.into_iter().filter_map(Result::err).for_each(|cause| warn(&cause));
    }
}
