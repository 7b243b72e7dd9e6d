//! `service.*`

mod functions;
mod mask;

use std::time::{Duration, Instant, SystemTime};

use crate::arguments::{NonEmpty, arguments};
use crate::contract::{Apply, Family, Inspect, Platform, State, StateEntry, Verdict, undoable};
use crate::creation::Creation;
use crate::error::{Error, Result, error};
use crate::system::Reader;
use crate::system::machine::is_windows;
use crate::system::services::{Activity, Boot, Control};
use crate::value::{Map, Value, map};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Both,
    controls_services: true,
    keys_changes_by_name: true,
    #[cfg(feature = "controller")]
    claims: |step, result, _| {
        let mut claim = crate::contract::Claim::new("service.dead", &step.name, result.is_new);
        claim.arguments.set("enable", false);
        ["running", "enabled"].contains(&&*step.function).then_some(claim).into_iter().collect()
    },
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<Dead>("service.dead"),
    undoable::<Disabled>("service.disabled"),
    undoable::<Enabled>("service.enabled"),
    undoable::<mask::Masked>("service.masked"),
    StateEntry { restarts_service: true, ..undoable::<Running>("service.running") },
    undoable::<mask::Unmasked>("service.unmasked"),
];

/// What a state wants of a service. `None` is "either way".
#[derive(Default)]
struct Goal<'a> {
    name: &'a str,
    running: Option<bool>,
    enabled: Option<bool>,
    /// What to do if it is already running.
    reaction: Option<Control>,
    /// The masks to lift, each by whether it is the runtime one.
    unmask: Vec<bool>,
    settle: Option<Duration>,
    no_block: bool,
    signature: Option<&'a str>,
    /// How long to wait for it, in place of the init system's own time.
    patience: Option<Duration>,
}

struct Controls {
    reread: bool,
    controls: Vec<Control>,
}

fn past(control: Control) -> &'static str {
    match control {
        Control::Start => "started",
        Control::Stop => "stopped",
        Control::Restart => "restarted",
        Control::Reload | Control::ForceReload => "reloaded",
        Control::Enable => "enabled",
        Control::Disable => "disabled",
        Control::Mask { .. } => "masked",
        Control::Unmask { .. } => "unmasked",
    }
}

impl Controls {
    fn summary(&self, name: &str, verb: &str) -> String {
        let done: Vec<_> = self.controls.iter().copied().map(past).collect();
        if done.is_empty() {
            return format!("Service {name} is as wanted, and its changed definition {verb} read");
        }
        format!("Service {name} {verb} {}", done.join(" and "))
    }
}

impl Goal<'_> {
    fn check(&self, host: &Reader) -> Result<Verdict<Controls>> {
        let (name, services) = (self.name, host.services()?);
        let status = services.status_by(host, name, self.signature)?;
        if !status.known && !services.may_appear(host, name) {
            if self.running.or(self.enabled) == Some(false) {
                return Ok(Verdict::in_place(format!("There is no service {name}")));
            }
            return Err(error!("there is no service {name}").hint("`require` its package or its unit file"));
        }

        let mut controls = Vec::new();
        for &runtime in &self.unmask {
            controls.extend(services.is_masked(host, name, runtime)?.then_some(Control::Unmask { runtime }));
        }
        controls.extend(match self.running {
            Some(true) if status.activity == Activity::Running => self.reaction,
            Some(true) => Some(Control::Start),
            // One that is yet to come may come running.
            Some(false) if status.activity != Activity::Stopped || !status.known => Some(Control::Stop),
            _ => None,
        });
        if let Some(enabled) = self.enabled {
            let (wrong, remedy) =
                if enabled { (Boot::Disabled, Control::Enable) } else { (Boot::Enabled, Control::Disable) };
            controls.extend((!status.known || services.boot(host, name)? == wrong).then_some(remedy));
        }

        // Reading a definition is not a change, so that `watch` still has its turn.
        let changes = controls.last().map_or_else(Map::new, |last| map! { name => *last != Control::Stop });
        let plan = Controls { reread: status.stale, controls };
        if changes.is_empty() && !plan.reread {
            return Ok(Verdict::in_place(format!("Service {name} is as wanted")));
        }
        let proviso = if status.known { "" } else { ", if an earlier state brings it" };
        let comment = plan.summary(name, "would be") + proviso;
        let server = plan.controls.contains(&Control::Start).then_some(Creation::Server);
        let only_switches =
            plan.controls.iter().all(|control| !matches!(control, Control::Start | Control::Stop));
        let verdict = Verdict::change(plan, comment, changes).creating(server);
        Ok(verdict.noting(|notes| notes.is_no_reaction = only_switches && self.running == Some(true)))
    }

    fn apply(&self, plan: Controls, on: &mut Apply) -> Result<String> {
        if plan.reread {
            on.host.services()?.reread(on.host, Some(self.name))?;
        }
        // As in Salt, a service that cannot be started is not enabled, and one that starts and then dies is.
        let (began, host, mut outcome) = (SystemTime::now(), on.host, Ok(()));
        for &control in &plan.controls {
            let controlled =
                host.control_service(self.name, control, !self.no_block && self.patience.is_none());
            controlled.map_err(|cause| self.with_log(cause, host, began))?;
            outcome = outcome.and(self.confirm(control, on));
        }
        outcome.map_err(|cause| self.with_log(cause, host, began))?;
        Ok(plan.summary(self.name, "was"))
    }

    fn with_log(&self, cause: Error, host: &Reader, since: SystemTime) -> Error {
        match host.services().ok().and_then(|services| services.log_since(host, self.name, since)) {
            Some(log) => error!("{cause}\nIts log ends with:\n{log}"),
            None => cause,
        }
    }

    /// Not every service says that it is stopping, so one that `was_stopped` is given time even if it "runs".
    fn settled_activity(&self, host: &Reader, was_stopped: bool) -> Result<Activity> {
        let began = Instant::now();
        loop {
            let activity = host.services()?.status_by(host, self.name, self.signature)?.activity;
            let is_changing = activity == Activity::Changing || was_stopped && activity == Activity::Running;
            if !is_changing || began.elapsed() >= self.patience.unwrap_or_default() {
                return Ok(activity);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn confirm(&self, control: Control, on: &mut Apply) -> Result<()> {
        let (name, services) = (self.name, on.host.services()?);
        let reached = match control {
            Control::Enable => services.boot(on.host, name)? != Boot::Disabled,
            Control::Disable => services.boot(on.host, name)? != Boot::Enabled,
            Control::Mask { .. } | Control::Unmask { .. } => true,
            _ => {
                std::thread::sleep(self.settle.unwrap_or_default());
                let wanted = if control == Control::Stop { Activity::Stopped } else { Activity::Running };
                self.no_block || self.settled_activity(on.host, control == Control::Stop)? == wanted
            }
        };
        if reached || control == Control::Restart {
            on.changed(name, reached && control != Control::Stop);
        }
        if !reached {
            return Err(error!("service {name} was {}, but did not stay so", past(control))
                .hint(format!("see `{}` on the host", services.status_command(name))));
        }
        Ok(())
    }
}

/// Salt refuses this misspelling, since ignoring it would leave the service as it is at boot.
fn refuse_enabled(enabled: Option<&Value>) -> Result<()> {
    enabled.map_or(Ok(()), |_| Err(error!("there is no argument `enabled`").hint("did you mean 'enable'?")))
}

arguments! {
    /// Ensures that a service is running. With `watch` or `listen`, restarts or reloads it.
    struct Running {
        /// The service, or any unit with its suffix. `USER/UNIT` is one of that user's own.
        name: String,
        /// Whether it starts at boot; by default that is not managed.
        enable: Option<bool>,
        /// Under OpenRC and SysV, it counts as running if a process's command line matches this pattern.
        sig: NonEmpty<String>,
        /// On Windows, seconds to wait for it in place of 90.
        timeout: NonEmpty<Duration>,
        /// Seconds to wait after starting it, before looking whether it still runs.
        init_delay: NonEmpty<Duration>,
        /// React by reloading it instead of restarting it.
        reload: bool = false,
        /// With `reload`, restart it if it cannot reload.
        force: bool = false,
        /// No effect: no init system that brine manages has a full restart.
        _full_restart: bool = false,
        /// Do not wait for it to start, or look whether it did.
        no_block: bool = false,
        /// Lift its mask first.
        unmask: bool = false,
        /// Lift its runtime mask first.
        unmask_runtime: bool = false,
        /// Refused, as a misspelling of `enable`.
        enabled: Option<Value>,
    }
    lacks: beacon, with_deps, with_parents, root
}

impl Running {
    fn goal(&self) -> Result<Goal<'_>> {
        refuse_enabled(self.enabled.as_ref())?;
        Ok(Goal {
            name: &self.name,
            running: Some(true),
            enabled: self.enable,
            reaction: None,
            unmask: self
                .unmask
                .then_some(false)
                .into_iter()
                .chain(self.unmask_runtime.then_some(true))
                .collect(),
            settle: self.init_delay.0,
            no_block: self.no_block,
            signature: self.sig.0.as_deref(),
            patience: self.timeout.0.filter(|_| is_windows()),
        })
    }
}

impl State for Running {
    type Change = Controls;

    const REACTS: bool = true;

    fn check(&self, on: &Inspect) -> Result<Verdict<Controls>> {
        self.goal()?.check(on.host)
    }

    fn react(&self, on: &Inspect) -> Result<Verdict<Controls>> {
        let reaction = match (self.reload, self.force) {
            (true, true) => Control::ForceReload,
            (true, false) => Control::Reload,
            (false, _) => Control::Restart,
        };
        Goal { reaction: Some(reaction), ..self.goal()? }.check(on.host)
    }

    fn apply(&self, plan: Controls, on: &mut Apply) -> Result<String> {
        self.goal()?.apply(plan, on)
    }
}

arguments! {
    /// Ensures that a service is not running. One that does not exist is fine.
    struct Dead {
        /// The service, or any unit with its suffix. `USER/UNIT` is one of that user's own.
        name: String,
        /// Whether it starts at boot; by default that is not managed.
        enable: Option<bool>,
        /// Under OpenRC and SysV, it counts as running if a process's command line matches this pattern.
        sig: NonEmpty<String>,
        /// On Windows, seconds to wait for it in place of 90.
        timeout: NonEmpty<Duration>,
        /// Seconds to wait after stopping it, before looking whether it stayed stopped.
        init_delay: NonEmpty<Duration>,
        /// Do not wait for it to stop, or look whether it did.
        no_block: bool = false,
        /// Refused, as a misspelling of `enable`.
        enabled: Option<Value>,
    }
    lacks: beacon, with_deps, with_parents, root
}

impl Dead {
    fn goal(&self) -> Result<Goal<'_>> {
        refuse_enabled(self.enabled.as_ref())?;
        Ok(Goal {
            name: &self.name,
            running: Some(false),
            enabled: self.enable,
            settle: self.init_delay.0,
            no_block: self.no_block,
            signature: self.sig.0.as_deref(),
            patience: self.timeout.0.filter(|_| is_windows()),
            ..Goal::default()
        })
    }
}

impl State for Dead {
    type Change = Controls;

    const REACTS: bool = true;

    fn check(&self, on: &Inspect) -> Result<Verdict<Controls>> {
        self.goal()?.check(on.host)
    }

    fn apply(&self, plan: Controls, on: &mut Apply) -> Result<String> {
        self.goal()?.apply(plan, on)
    }
}

arguments! {
    /// What the two states for boot take.
    struct Service {
        /// The service, or any unit with its suffix. `USER/UNIT` is one of that user's own.
        name: String,
    }
    lacks: unmask, unmask_runtime, root
}

arguments! {
    /// Ensures that a service starts at boot, without starting it now.
    struct Enabled {
        service: ..Service,
    }
}

impl State for Enabled {
    type Change = Controls;

    fn check(&self, on: &Inspect) -> Result<Verdict<Controls>> {
        Goal { name: &self.service.name, enabled: Some(true), ..Goal::default() }.check(on.host)
    }

    fn apply(&self, plan: Controls, on: &mut Apply) -> Result<String> {
        Goal { name: &self.service.name, ..Goal::default() }.apply(plan, on)
    }
}

arguments! {
    /// Ensures that a service does not start at boot, without stopping it now.
    struct Disabled {
        service: ..Service,
    }
}

impl State for Disabled {
    type Change = Controls;

    fn check(&self, on: &Inspect) -> Result<Verdict<Controls>> {
        Goal { name: &self.service.name, enabled: Some(false), ..Goal::default() }.check(on.host)
    }

    fn apply(&self, plan: Controls, on: &mut Apply) -> Result<String> {
        Goal { name: &self.service.name, ..Goal::default() }.apply(plan, on)
    }
}
