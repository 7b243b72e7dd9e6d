//! One job on many hosts. Its modules are listed from the top layer down, and imports only point down the list.

// The job as a whole.
mod batches;

mod deploy;

mod targeting;

// What is done on one host, for each kind of job.
mod saltcheck;

mod calls;

mod past_runs;

mod inspect;

mod rollback;

mod replay;

mod passes;

mod planning;

// What a host may ask about the others.
mod fleet;

// Walking one host's steps.
mod unmanaged;

mod verify;

mod refusals;

mod history;

mod look_ahead;

mod walk;

mod masking;

// One host.
mod compile;

mod host;

// What all hosts share.
mod job_run;

mod edition;

mod session;

mod controller_host;

mod offline;

mod job;

mod requests;

mod copy;

mod plan;

mod pace;

mod link;

mod wire;

mod schedule;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use controller_host::ControllerHost;
pub(crate) use copy::{Copying, Upload};
pub(crate) use host::operator;
pub(crate) use inspect::WARNINGS;
pub(crate) use job::{Drawing, Inspection, Job, Topic, refuse_empty_test, state_functions};
pub(crate) use offline::{Answers, Offline};
pub(crate) use pace::{HealthCheck, Pace, Share};
pub(crate) use plan::{Plan, Recipients};
pub(crate) use saltcheck::NO_TESTS;
pub(crate) use schedule::RENDER_STACK_BYTES;
pub(crate) use session::{Reach, Session};
pub(crate) use verify::judge_second_run;

use crate::error::{Error, Result, error};
use crate::inventory::{Entry, Target};
use crate::report::Event;
use crate::tree::Matcher;
use crate::value::map;
use compile::RosterHost;
use fleet::{Fleet, OrderHandler};
use host::Host;
use job::Task;
use job_run::{JobRun, Listener};

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

/// Whether this process has started a job on hosts, after which no failure is a matter of usage.
pub(crate) fn has_begun() -> bool {
    HAS_BEGUN.load(Ordering::Relaxed)
}

/// One job on one roster.
pub(crate) struct Rollout<'a> {
    fleet: Fleet<'a>,
}

impl<'a> Rollout<'a> {
    pub fn new(session: &'a Session<'a>, tell: &'a Listener<'a>, job: Job) -> Result<Self> {
        Ok(Self { fleet: Fleet::new(Arc::new(JobRun::new(session, tell, job, false)?), None)? })
    }

    /// A job for this machine, under the id that a master has.
    pub fn on_controller(
        session: &'a Session<'a>,
        tell: &'a Listener<'a>,
        job: Job,
        handle_order: &'a OrderHandler<'a>,
    ) -> Result<Self> {
        let configured = session.tree.config.setting::<Option<String>>("id")?;
        let name = configured.map_or_else(|| session.controller.fqdn(), Ok)?;
        let entry = Entry { id: format!("{name}_master"), settings: map! { "host" => name }, place: None };
        let run = Arc::new(JobRun::new(session, tell, job, true)?);
        let controller = RosterHost::new(Host::new(&run, &entry, true)?);
        Ok(Self { fleet: Fleet::new(run, Some((controller, handle_order)))? })
    }

    /// Chooses the hosts to work on. One that cannot be reached to decide is reported, not skipped.
    pub fn target(&self, target: &Target, matcher: &Matcher) -> Result<()> {
        targeting::choose(&self.fleet, target, matcher)
    }

    pub fn target_all(&self) {
        targeting::choose_all(&self.fleet);
    }

    /// Joins the operator's terminal to a shell on the one targeted host. The inner error is that host's.
    pub fn attend(&self, command: Option<String>) -> Result<Result<u32>> {
        let targeted = self.fleet.targeted();
        let [host] = targeted[..] else {
            return Err(
                error!("the target means {} hosts", targeted.len()).hint("name one, or use -r for several")
            );
        };
        let ended = self.fleet.run.session.network()?.attend(&host.login()?, command);
        Ok(ended.map_err(|failure| failure.error.during(&host.id)))
    }

    pub fn targeted(&self) -> Vec<&str> {
        self.fleet.targeted_ids()
    }

    /// A targeted host that none of `matchers` is known to match.
    pub fn first_targeted_outside(&self, matchers: &[Matcher]) -> Option<&str> {
        targeting::first_outside(&self.fleet, matchers)
    }

    /// Does the job on every targeted host.
    pub fn run(&self) {
        let (fleet, run) = (&self.fleet, &self.fleet.run);
        let targeted = fleet.targeted();
        HAS_BEGUN.fetch_or(run.job.inspection.is_none(), Ordering::Relaxed);
        (run.tell)(Event::Begun(&run.job.id));
        let parts = match &run.job.task {
            Task::Rollback(job) => rollback::survey(fleet, job, &targeted),
            _ => rollback::Parts::new(),
        };
        std::thread::scope(|scope| {
            // While the hosts are connecting.
            let _ = std::thread::Builder::new().spawn_scoped(scope, || run.commit());
            match run.job.pace.is_careful() && !run.job.is_dry_run() {
                true => batches::run_in_batches(fleet, &parts, &targeted),
                false => batches::run_at_once(fleet, &parts, &targeted),
            }
        });
        if targeted.iter().any(|host| host.has_changed() && !host.is_controller) {
            (run.tell)(Event::Changed(&run.job.id));
        }
        targeted.into_iter().chain(&fleet.hosts).for_each(|host| host.hand_on());
    }

    pub fn has_succeeded(&self) -> bool {
        self.fleet.run.has_succeeded()
    }

    /// What the dry run has recorded. A host that it failed on would be missing, so the caller checks that first.
    pub fn take_plan(&self) -> Result<Plan> {
        planning::take_plan(&self.fleet)
    }

    /// After every host has been compiled: the SLS files that none of them reached, and no top entry names.
    pub fn unreached_files(&self) -> Result<Vec<Error>> {
        inspect::unreached_files(&self.fleet)
    }
}
