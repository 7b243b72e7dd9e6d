//! What happens to each targeted host, from connecting to its result.

mod aftercare;
mod aim;
mod batches;
mod budget;
mod compile;
mod depot;
mod fleet;
mod here;
mod hints;
mod history;
mod inspect;
mod job;
mod link;
mod lockout;
mod look_ahead;
mod masking;
mod member;
mod options;
mod pace;
mod passes;
mod past_runs;
mod plan;
mod python_grains;
mod reboot;
mod refusals;
mod rollback;
mod schedule;
mod serve_job;
mod venue;
mod verify;
mod view;
mod walk;
mod wire;

use std::collections::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use here::Here;
pub(crate) use inspect::{Drawing, Inspection, Offline, Topic};
pub(crate) use job::{Job, refuse_empty_test, state_functions};
pub(crate) use pace::{HealthCheck, Pace, Share};
pub(crate) use plan::{Plan, Recipients};
pub(crate) use schedule::RENDER_STACK_BYTES;
pub(crate) use venue::{Reach, Venue};

use crate::error::{Result, error};
use crate::inventory::Entry;
use crate::protocol::{Ending, Order, StateResult, Step, is_controllers_tag};
use crate::render::Library;
use crate::report::{Body, Event, HostReport, Outcome};
use crate::secrets;
use crate::tree::{Config, Matcher};
use crate::value::{Value, map};
use fleet::Fleet;
use job::Task;
use member::Member;

pub(crate) type Listener<'a> = dyn Fn(Event) + Sync + 'a;
/// Carries out the steps of an orchestration.
pub(crate) type Obeyer<'a> = dyn Fn(Order) -> Result<Vec<Ending>> + Sync + 'a;

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

/// Whether this process has started a job on hosts, after which no failure is a matter of usage.
pub(crate) fn has_begun() -> bool {
    HAS_BEGUN.load(Ordering::Relaxed)
}

/// One job on one roster.
pub(crate) struct Rollout<'a> {
    venue: &'a Venue<'a>,
    library: &'a Library,
    tell: &'a Listener<'a>,
    job: Job,
    settings: Settings,
    members: Vec<Member>,
    /// For a job on this machine, to which the roster's hosts are only the fleet that it may ask about.
    controller: Option<(Member, &'a Obeyer<'a>)>,
    fleet: Fleet,
    /// The target that all shards have, if this is one of them.
    shared_target: OnceLock<Matcher>,
    has_faults: AtomicBool,
    /// Whether it is there to undo an earlier job that has locked brine out.
    follows_lockout: bool,
    /// For a rollback, by host.
    parts: OnceLock<HashMap<String, rollback::Part>>,
}

struct Settings {
    max_procs: usize,
    max_passes: usize,
    failhard: bool,
    /// How many journals a host keeps; 0 if it is to write none.
    journals: usize,
    /// Hosts that answers about the fleet may leave out.
    allow_missing: Vec<String>,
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
            journals: if config.setting::<Option<bool>>("journal")? == Some(false) {
                0
            } else {
                count("journal_keep", 20)?
            },
            allow_missing: config.setting("allow_missing")?,
        })
    }
}

impl<'a> Rollout<'a> {
    pub fn new(venue: &'a Venue<'a>, tell: &'a Listener<'a>, mut job: Job) -> Result<Self> {
        let config = &venue.library.config;
        let is_posted =
            config.opts().text("output").is_some_and(|format| format.eq_ignore_ascii_case("markdown"));
        job.is_passed_on |=
            is_posted || ["report_file", "junit_file"].iter().any(|file| config.opts().flag(file));
        let settings = Settings::read(config)?;
        if matches!(venue.reach, Reach::Ssh) {
            // A bad setting is the command's fault, not each host's.
            crate::transport::persistence(config)?;
        }
        if job.pace.rollback_on_failure && settings.journals == 0 {
            return Err(config.blame("journal", error!("--rollback-on-failure needs it").hint("turn it on")));
        }
        let members = venue.roster.iter().map(|entry| Member::new(entry, config, &venue.reach));
        Ok(Self {
            venue,
            library: venue.library,
            tell,
            follows_lockout: venue.locked_out.get().is_some() && matches!(job.task, Task::Rollback(_)),
            job,
            settings,
            members: members.collect::<Result<_>>()?,
            controller: None,
            fleet: Fleet::default(),
            shared_target: OnceLock::new(),
            has_faults: AtomicBool::new(false),
            parts: OnceLock::new(),
        })
    }

    /// A job for this machine, under the id that a master has.
    pub fn on_controller(
        venue: &'a Venue<'a>,
        tell: &'a Listener<'a>,
        job: Job,
        obey: &'a Obeyer<'a>,
    ) -> Result<Self> {
        let config = &venue.library.config;
        let name = config.setting::<Option<String>>("id")?.map_or_else(|| venue.here.fqdn(), Ok)?;
        let entry = Entry { id: format!("{name}_master"), settings: map! { "host" => name }, place: None };
        let mut member = Member::new(&entry, config, &Reach::Local)?;
        member.is_controller = true;
        Ok(Self { controller: Some((member, obey)), ..Self::new(venue, tell, job)? })
    }

    /// Does the job on every targeted host. Connections stay open to the end, since any host may be asked about.
    pub fn run(&self) {
        let targeted = self.targeted_members();
        HAS_BEGUN.fetch_or(self.job.inspection.is_none(), Ordering::Relaxed);
        (self.tell)(Event::Begun(&self.job.id));
        if let Task::Rollback(job) = &self.job.task {
            self.parts.get_or_init(|| self.survey(job, &targeted));
        }
        std::thread::scope(|scope| {
            // While the hosts are connecting.
            let _ = std::thread::Builder::new().spawn_scoped(scope, || self.commit());
            match self.job.pace.is_careful() && !self.job.is_dry_run() {
                true => self.run_in_batches(&targeted),
                false => self.run_at_once(&targeted),
            }
        });
        if targeted.iter().any(|member| member.has_changed() && !member.is_controller) {
            (self.tell)(Event::Changed(&self.job.id));
        }
        targeted.into_iter().chain(&self.members).for_each(|member| member.hand_on(self.venue));
    }

    pub fn has_succeeded(&self) -> bool {
        !self.has_faults.load(Ordering::Relaxed) && !self.is_interrupted()
    }

    /// Why no more hosts may be changed, whatever `--max-failures` allows. It holds for an orchestration's later steps too.
    fn lockout(&self) -> Option<String> {
        let is_held = self.job.changes_hosts() && self.controller.is_none() && !self.follows_lockout;
        self.venue
            .locked_out
            .get()
            .filter(|_| is_held)
            .map(|host| format!("the run locked brine out of {host}"))
    }

    fn is_interrupted(&self) -> bool {
        self.venue.is_interrupted()
    }

    /// The tree's, where it is going to be stored.
    fn commit(&self) -> Option<String> {
        let changes = !self.job.is_dry_run() && self.job.inspection.is_none() && self.settings.journals > 0;
        match &self.job.task {
            Task::Planned(plan) => plan.commit.clone(),
            Task::States(_) if changes || self.job.saves_plan => self.venue.commit(),
            _ => None,
        }
    }

    fn conduct(&self, asker: &Member, order: Order) -> Result<Vec<Ending>> {
        let Some((_, obey)) = self.controller.as_ref().filter(|_| asker.is_controller) else {
            return Err(
                error!("only an orchestration can reach other hosts").hint("use brine run state.orchestrate")
            );
        };
        self.members.iter().for_each(|member| member.hand_on(self.venue));
        obey(order)
    }

    /// An event that a host has sent.
    fn hear(&self, member: &Member, tag: &str, data: Value) {
        if !is_controllers_tag(tag) {
            self.fire(member, tag, data);
        }
    }

    fn hear_of_result(&self, member: &Member, step: &Step, result: &StateResult) {
        let name = step.arguments.text("fire_event").unwrap_or(&step.name);
        let tag = format!("salt/state_result/{}/{}/{}", self.job.id, member.id, name);
        self.fire(member, &tag, map! { "ret" => history::report_of(step, result).data(0) }.into());
    }

    fn fire(&self, member: &Member, tag: &str, mut data: Value) {
        // A reaction may hand it to another host.
        secrets::mask_value(&mut data);
        let tag = secrets::mask(tag);
        (self.tell)(Event::Fired { host: &member.id, tag: &tag, data: &data });
    }

    fn working(&self, member: &Member, task: &str) {
        log::debug!("{}: {task}", member.id);
        (self.tell)(Event::Working { host: &member.id, task });
    }

    fn report(&self, member: &Member, mut report: HostReport) {
        if matches!(report.body, Body::Nothing) && member.is_unreachable() {
            report.body = Body::Unreachable;
        }
        if matches!(self.venue.reach, Reach::Local) {
            // What salt-call calls its one host.
            report.id = "local".into();
        }
        report.errors.extend(member.budget.overrun().filter(|overrun| !report.errors.contains(overrun)));
        report.warnings.extend(member.take_warnings());
        // An orchestration or a reaction may hand it on, and errors are alike only once they are masked.
        report.mask_all_but_value();
        if let Body::States(states) = &report.body {
            for state in states {
                let name = || format!("{}.{} {}", state.module, state.function, state.id);
                crate::profile::state(name, &member.id, state.result.duration_ms);
            }
        }
        self.has_faults
            .fetch_or(!matches!(report.outcome(), Outcome::Ok | Outcome::Changed), Ordering::Relaxed);
        (self.tell)(Event::Finished(report));
    }
}
