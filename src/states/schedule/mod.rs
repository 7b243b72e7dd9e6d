//! `schedule.*`. Only a running minion has a schedule, so as under salt-ssh no job can be added and none is there.

use std::convert::Infallible;

use crate::arguments::arguments;
use crate::contract::{
    Apply, Family, Inspect, Platform, Reply, State, StateEntry, Verdict, functions, state,
};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::value::{Map, Value, map};
use crate::yaml;

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[FUNCTIONS],
    platform: Platform::Both,
    runs_commands: false,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    state::<Stopped>("schedule.absent"),
    state::<Stopped>("schedule.disabled"),
    state::<Started>("schedule.enabled"),
    state::<Started>("schedule.present"),
];

/// Where a minion keeps the jobs that these states have given it.
const SAVED: [&str; 2] =
    ["/etc/salt/minion.d/_schedule.conf", "C:/ProgramData/Salt Project/Salt/conf/minion.d/_schedule.conf"];

functions! {
    /// The jobs that a minion on the host has saved.
    "schedule.list" List {
        /// No effect: the answer is a dictionary.
        _return_yaml: bool = false,
    } lacks(show_all, show_disabled) => saved(host);

    /// A job that a minion on the host has saved, or an empty dictionary.
    "schedule.is_enabled" Job {
        /// The job.
        name: String,
    } => is_enabled(given, host);

    /// Does nothing, and fails if a minion on the host runs the job.
    "schedule.delete" | "schedule.disable_job" Job => stop(given, host);

    /// Says that it has failed, as under salt-ssh, since there is no minion to tell.
    "schedule.enable" | "schedule.disable" | "schedule.reload" Scheduler {} => scheduler();
}

fn saved(host: &Reader) -> Result<Map> {
    for path in SAVED {
        if let Some(text) = host.read_text(path)? {
            let jobs = yaml::load(&text, path)?.value;
            return Ok(jobs.get("schedule").and_then(Value::as_map).cloned().unwrap_or_default());
        }
    }
    Ok(Map::new())
}

fn is_enabled(given: Job, host: &Reader) -> Result<impl Reply> {
    Ok(saved(host)?.take(&given.name).unwrap_or_else(|| map! {}.into()))
}

fn check_not_run(host: &Reader, name: &str) -> Result<String> {
    match saved(host)?.get(name) {
        Some(job) if job.get("enabled") != Some(&Value::Bool(false)) => {
            Err(error!("a minion on this host runs the job {name}")
                .hint(format!("run `salt-call --local schedule.delete {name}` there")))
        }
        _ => Ok(format!("No minion runs the job {name}")),
    }
}

fn stop(given: Job, host: &Reader) -> Result<impl Reply> {
    Ok(map! { "result" => true, "changes" => map! {}, "comment" => check_not_run(host, &given.name)? })
}

fn scheduler() -> Result<impl Reply> {
    Ok(map! { "result" => false, "changes" => map! {}, "comment" => "Only a running minion has a scheduler" })
}

arguments! {
    /// Fails, as under salt-ssh, since no minion would run the job.
    struct Started {
        /// The job.
        name: String,
        /// What it runs, and when.
        .. _job,
    }
}

impl State for Started {
    type Change = Infallible;

    fn check(&self, _: &Inspect) -> Result<Verdict<Infallible>> {
        Err(error!("the job {} needs a running minion", self.name)
            .hint("run it with cron.present or a systemd timer, or schedule brine itself"))
    }

    fn apply(&self, never: Infallible, _: &mut Apply) -> Result<String> {
        match never {}
    }
}

arguments! {
    /// Holds unless a minion on the host has saved the job, which brine cannot stop.
    struct Stopped {
        /// The job.
        name: String,
        /// No effect.
        .. _job,
    }
}

impl State for Stopped {
    type Change = Infallible;

    fn check(&self, on: &Inspect) -> Result<Verdict<Infallible>> {
        check_not_run(on.host, &self.name).map(Verdict::in_place)
    }

    fn apply(&self, never: Infallible, _: &mut Apply) -> Result<String> {
        match never {}
    }
}
