//! What stands in for a master: jobs that start other jobs, their events, and who may start them.

mod acl;
mod events;
mod kept;
mod metrics;
mod orders;
mod reactor;
mod runners;

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

pub(crate) use acl::Permit;
pub(crate) use metrics::Metrics;
pub(crate) use runners::{LastRun, ListJobs, LookUp, ShowPlan, runners};

use crate::error::{Result, error};
use crate::inventory::Target;
use crate::report::{self, Event, HostReport, JobCache, Outcome};
use crate::rollout::{Job, Rollout, Session};
use crate::sync::locked;
use crate::value::{Map, map};
use events::Stream;
use reactor::{Cause, Reactor};
use runners::Finding;

/// Leads the jobs of one command.
pub(crate) struct Orchestrator<'a> {
    session: &'a Session<'a>,
    stream: Stream,
    reactor: Reactor,
    job_cache: Option<JobCache>,
    metrics: &'a Metrics,
}

/// Whom a job is for.
pub(crate) enum Audience<'a> {
    /// `choose` marks the hosts, which `Target` describes.
    Hosts(&'a Target, &'a dyn Fn(&Rollout) -> Result<()>),
    Controller,
}

impl<'a> Orchestrator<'a> {
    pub fn new(session: &'a Session<'a>, metrics: &'a Metrics) -> Result<Self> {
        let config = &session.tree.config;
        let (stream, reactor) = (Stream::open(config)?, Reactor::read(config)?);
        Ok(Self { session, stream, reactor, job_cache: kept::open(config)?, metrics })
    }

    /// The command's own job. `then` sees it once its hosts have ended.
    pub fn lead<T>(
        &self,
        job: Job,
        audience: Audience,
        tell: &(dyn Fn(Event) + Sync),
        then: impl FnOnce(&Rollout) -> Result<T>,
    ) -> Result<T> {
        self.perform(job, audience, &Cause::default(), tell, then)
    }

    fn perform<T>(
        &self,
        mut job: Job,
        audience: Audience,
        cause: &Cause,
        tell: &(dyn Fn(Event) + Sync),
        then: impl FnOnce(&Rollout) -> Result<T>,
    ) -> Result<T> {
        job.is_passed_on |= cause.is_step || self.stream.is_open() || self.reactor.listens();
        job.is_passed_on |= self.job_cache.is_some() && job.may_tell_secrets();
        let target = if let Audience::Hosts(target, _) = audience { Some(target) } else { None };
        let kept = kept::Kept::new(self.job_cache.as_ref(), &job, target, &self.session.tree.config);
        let about = events::About::of(&job, matches!(audience, Audience::Controller));
        // A dry run must change nothing, by way of a reaction either.
        let cause = &Cause { is_dry_run: cause.is_dry_run || job.is_dry_run(), ..cause.clone() };
        let started = Mutex::new(HashMap::new());
        let outcomes = Mutex::new(Map::new());
        let tap = |event: Event| {
            match &event {
                Event::Working { host, .. } => {
                    _ = locked(&started).entry(host.to_string()).or_insert_with(Instant::now)
                }
                Event::Fired { host, tag, data } => {
                    self.publish(cause, || events::from_host(host, tag, data))
                }
                Event::Finished(report) => {
                    kept.add(report);
                    locked(&outcomes).set(&report.id, report.outcome().word());
                    if report.outcome() != Outcome::Skipped {
                        self.publish(cause, || about.ending(report));
                    }
                    if !about.is_runner && cause.is_operator() {
                        self.metrics.note(report, locked(&started).get(&report.id).map(Instant::elapsed));
                    }
                }
                _ => {}
            }
            tell(event);
        };
        let handle_order = |order| self.handle_order(order, cause);
        let rollout = match audience {
            Audience::Hosts(_, choose) => {
                let rollout = Rollout::new(self.session, &tap, job)?;
                choose(&rollout)?;
                rollout
            }
            Audience::Controller => Rollout::on_controller(self.session, &tap, job, &handle_order)?,
        };
        self.publish(cause, || about.start(target, rollout.targeted()));
        if cause.is_operator() && !cause.is_step {
            self.react();
        }
        kept.during(self.session, || rollout.run());
        self.publish(cause, || about.finish(map! { "outcomes" => locked(&outcomes).clone() }));
        then(&rollout)
    }

    /// Runs a job whose results are not the command's output.
    fn collect(&self, job: Job, audience: Audience, cause: &Cause) -> Result<Vec<HostReport>> {
        let reports = Mutex::new(Vec::new());
        let function = job.function.clone();
        let keep = |event: Event| match event {
            Event::Changed(run) => report::say(&format!("Run id of {function}: {run}")),
            Event::Finished(report) => locked(&reports).push(report),
            Event::Printed { host, lines, .. } => report::say(&report::labelled(host, lines)),
            Event::Notice { host, text } => report::say(&format!("{host}: {text}")),
            _ => {}
        };
        self.perform(job, audience, cause, &keep, |_| Ok(()))?;
        let mut reports = std::mem::take(&mut *locked(&reports));
        reports.sort_by_cached_key(|report| report::natural(&report.id));
        Ok(reports)
    }

    fn publish(&self, cause: &Cause, event: impl FnOnce() -> (String, Map)) {
        if self.stream.is_open() || self.reactor.listens() {
            let (tag, data) = event();
            let event = events::stamped(tag, data);
            self.stream.write(&event);
            self.reactor.hear(event, cause);
        }
    }

    /// Runs the reactions that are due, and says whether they and the event stream all went well.
    pub fn finish(&self) -> bool {
        self.react();
        let went_well = self.stream.is_whole() && self.reactor.went_well();
        if !went_well {
            report::record_failure(&error!("a reaction failed, or the events could not be written"));
        }
        went_well
    }
}
