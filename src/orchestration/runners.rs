//! The runners of `brine run`, `salt.runner` and reactions.

use std::time::Duration;

use super::orders::failure;
use super::reactor::Cause;
use super::{Audience, Orchestrator};
use crate::arguments::{Arguments, Call, Signature, arguments};
use crate::error::{Result, error};
use crate::inventory;
use crate::protocol::JobOrder;
use crate::report::{Body, HostReport};
use crate::rollout::Job;
use crate::value::{Map, Value, map};

type Runner = fn(&Orchestrator, Call, &Cause) -> Result<Finding>;

const RUNNERS: &[(&str, &Signature, Runner)] = &[
    ("event.send", SendEvent::SIGNATURE, |on, call, cause| {
        let SendEvent { tag, data } = SendEvent::bind(call)?;
        on.publish(cause, || (tag, data.unwrap_or_default()));
        Ok(Finding::Value(true.into()))
    }),
    ("inventory.list", Inventory::SIGNATURE, |on, call, _| {
        Inventory::bind(call).map(|_| Finding::Value(inventory::listing(on.session.roster)))
    }),
    ("jobs.last_run", LastRun::SIGNATURE, only_from_the_command_line),
    ("jobs.list_job", LookUp::SIGNATURE, only_from_the_command_line),
    ("jobs.list_jobs", ListJobs::SIGNATURE, only_from_the_command_line),
    ("jobs.lookup_jid", LookUp::SIGNATURE, only_from_the_command_line),
    ("jobs.print_job", LookUp::SIGNATURE, only_from_the_command_line),
    ("manage.down", Among::SIGNATURE, |on, call, cause| {
        on.ping(call, cause).map(|[_, down]| Finding::Value(down))
    }),
    ("manage.status", Among::SIGNATURE, |on, call, cause| {
        on.ping(call, cause).map(|[up, down]| Finding::Value(map! { "up" => up, "down" => down }.into()))
    }),
    ("manage.up", Among::SIGNATURE, |on, call, cause| on.ping(call, cause).map(|[up, _]| Finding::Value(up))),
    ("persist.stop", StopPersisting::SIGNATURE, only_from_the_command_line),
    ("plan.show", ShowPlan::SIGNATURE, only_from_the_command_line),
    ("report.merge", Merge::SIGNATURE, only_from_the_command_line),
    ("salt.cmd", Local::SIGNATURE, |on, call, cause| {
        let Local { fun, args, kwargs } = Local::bind(call)?;
        on.on_controller(&fun, Call { positional: args, named: kwargs }, cause)
    }),
    ("salt.execute", Execute::SIGNATURE, execute),
    ("ssh.cmd", Execute::SIGNATURE, execute),
    ("state.orch", Orchestrate::SIGNATURE, orchestrate),
    ("state.orch_show_sls", Orchestrate::SIGNATURE, show_orchestration),
    ("state.orchestrate", Orchestrate::SIGNATURE, orchestrate),
    ("state.orchestrate_show_sls", Orchestrate::SIGNATURE, show_orchestration),
    ("state.sls", Orchestrate::SIGNATURE, orchestrate),
    ("test.arg", Echo::SIGNATURE, |_, call, _| {
        let Echo { args, kwargs } = Echo::bind(call)?;
        Ok(Finding::Value(map! { "args" => args, "kwargs" => kwargs }.into()))
    }),
    ("test.sleep", Sleep::SIGNATURE, |on, call, _| {
        on.session.pause(Sleep::bind(call)?.s_time);
        Ok(Finding::Value(true.into()))
    }),
];

pub(crate) fn runners() -> impl Iterator<Item = (&'static str, &'static Signature)> {
    RUNNERS.iter().map(|(name, signature, _)| (*name, *signature))
}

arguments! {
    /// Lists the roster's hosts, and connects to none.
    struct Inventory {}
}

arguments! {
    /// Fires an event, for the reactor.
    struct SendEvent {
        /// The event's tag.
        tag: String,
        /// What it carries.
        data: Option<Map>,
    }
}

arguments! {
    /// Joins the reports of several runs, such as the shards of one. Only for `brine run`.
    struct Merge {
        /// Files of `--report`.
        * _reports,
    }
}

arguments! {
    /// Closes the connections that `--persist` keeps open. Only for `brine run`.
    struct StopPersisting {}
}

arguments! {
    /// Lists the jobs in the job cache, oldest first. Only for `brine run`.
    pub(crate) struct ListJobs {
        /// Wildcards, one of which the function must match.
        search_function: Vec<String>,
        /// The same for the target, as it was typed.
        search_target: Vec<String>,
    }
    lacks: ext_source, outputter, search_metadata, start_time, end_time, display_progress
}

arguments! {
    /// Shows the results of a job in the job cache. Only for `brine run`.
    pub(crate) struct LookUp {
        /// Its id.
        jid: String,
    }
    lacks: ext_source, returned, missing, display_progress
}

arguments! {
    /// Shows the newest job in the job cache, with its results. Only for `brine run`.
    pub(crate) struct LastRun {
        /// Wildcards, one of which the function must match.
        function: Vec<String>,
        /// The same for the target, as it was typed.
        target: Vec<String>,
    }
    lacks: ext_source, outputter, metadata, display_progress
}

arguments! {
    /// Shows what a saved plan would do. Only for `brine run`.
    pub(crate) struct ShowPlan {
        /// A file of `--save-plan`.
        file: camino::Utf8PathBuf,
        /// The file of the age identity that opens it; by default the key in `BRINE_PLAN_IDENTITY`.
        identity: Option<camino::Utf8PathBuf>,
    }
}

arguments! {
    /// Waits.
    struct Sleep {
        /// For so many seconds.
        s_time: Duration = Duration::from_secs(10),
    }
}

arguments! {
    /// Returns its arguments.
    struct Echo {
        /// Any.
        * args,
        /// Any.
        .. kwargs,
    }
}

arguments! {
    /// Lists the hosts that answer, those that do not, or both.
    struct Among {
        /// Which hosts to ask; all, if it is left out.
        tgt: Vec<String> = vec!["*".to_owned()],
        /// The kind of target.
        tgt_type: String = "glob",
    }
}

arguments! {
    /// Calls a function on this machine.
    struct Local {
        /// The function.
        fun: String,
        /// Its arguments.
        * args,
        /// Its named arguments.
        .. kwargs,
    }
}

arguments! {
    /// Applies an orchestration on this machine, or with `show_sls` shows it.
    struct Orchestrate {
        /// SLS names, joined by commas.
        * mods,
        /// As for `state.sls`: `test`, `pillar`, `saltenv` and the rest.
        .. options,
    }
}

impl Orchestrate {
    fn by(self, function: &str, on: &Orchestrator, cause: &Cause) -> Result<Finding> {
        on.on_controller(function, Call { positional: self.mods, named: self.options }, cause)
    }
}

arguments! {
    /// Calls a function on hosts.
    struct Execute {
        /// Which hosts.
        tgt: Vec<String>,
        /// The function.
        fun: String,
        /// Its arguments.
        arg: Vec<Value>,
        /// Ignored: brine waits for every host.
        _timeout: Option<Value>,
        /// The kind of target.
        tgt_type: String = "glob",
        /// Its named arguments.
        kwarg: Option<Map>,
    }
}

/// What a runner gave.
pub(crate) enum Finding {
    Value(Value),
    /// Of an orchestration, or of a function run on this machine.
    Own(HostReport),
    Hosts(Vec<HostReport>),
}

impl Finding {
    /// In the shape that salt-run gives.
    pub fn data(&self) -> Value {
        match self {
            Self::Value(value) => value.clone(),
            Self::Own(report @ HostReport { body: Body::Value(_), .. }) => report.data(),
            Self::Own(report) => {
                let data = map! { &report.id => report.data() };
                let code = i64::from(!report.outcome().is_success());
                map! { "data" => data, "outputter" => "highstate", "retcode" => code }.into()
            }
            Self::Hosts(reports) => {
                Map::from_iter(reports.iter().map(|report| (&report.id, report.data()))).into()
            }
        }
    }

    pub fn into_reports(self) -> Vec<HostReport> {
        match self {
            Self::Value(_) => Vec::new(),
            Self::Own(report) => vec![report],
            Self::Hosts(reports) => reports,
        }
    }

    fn reports(&self) -> &[HostReport] {
        match self {
            Self::Value(_) => &[],
            Self::Own(report) => std::slice::from_ref(report),
            Self::Hosts(reports) => reports,
        }
    }

    pub fn failure(&self) -> Option<String> {
        self.reports().iter().find_map(|report| Some(format!("{}: {}", report.id, failure(report)?)))
    }
}

fn only_from_the_command_line(_: &Orchestrator, _: Call, _: &Cause) -> Result<Finding> {
    Err(error!("it cannot be part of another job").hint("call it with brine run"))
}

fn orchestrate(on: &Orchestrator, call: Call, cause: &Cause) -> Result<Finding> {
    Orchestrate::bind(call)?.by("state.sls", on, cause)
}

fn show_orchestration(on: &Orchestrator, call: Call, cause: &Cause) -> Result<Finding> {
    Orchestrate::bind(call)?.by("state.show_sls", on, cause)
}

fn execute(on: &Orchestrator, call: Call, cause: &Cause) -> Result<Finding> {
    let Execute { tgt, fun, arg, tgt_type, kwarg, .. } = Execute::bind(call)?;
    let call = Call { positional: arg, named: kwarg.unwrap_or_default() };
    let order =
        JobOrder { target: tgt.join(","), target_kind: tgt_type, function: fun, call, ..JobOrder::default() };
    on.dispatch(order, cause).map(Finding::Hosts)
}

impl Orchestrator<'_> {
    pub fn run(&self, name: &str, call: Call) -> Result<Finding> {
        self.call_runner(name, call, &Cause::default())
    }

    pub(super) fn call_runner(&self, name: &str, call: Call, cause: &Cause) -> Result<Finding> {
        let names = || runners().map(|(name, _)| name);
        let Some((.., runner)) = RUNNERS.iter().find(|(known, ..)| *known == name) else {
            if call.named.flag("test") {
                return Err(error!("{name} has no dry run, so it was not run").hint("leave out test=True"));
            }
            let returned =
                crate::render::python_runner(self.session.tree, self.session.controller, name, call)?;
            return returned.map(Finding::Value).ok_or_else(|| {
                let all = Vec::from_iter(names()).join(", ");
                error!("brine has no runner '{name}'").suggest(name, names()).hint(format!("it has {all}"))
            });
        };
        runner(self, call, cause).map_err(|error| error.during(name))
    }

    pub(super) fn on_controller(&self, function: &str, call: Call, cause: &Cause) -> Result<Finding> {
        let job = Job::new(function, call, &self.session.tree.config)?;
        let report = self.collect(job, Audience::Controller, cause)?.pop();
        report.map(Finding::Own).ok_or_else(|| error!("it gave no result"))
    }

    /// The hosts that answer, and those that do not.
    fn ping(&self, call: Call, cause: &Cause) -> Result<[Value; 2]> {
        let Among { tgt, tgt_type } = Among::bind(call)?;
        let order = JobOrder {
            target: tgt.join(","),
            target_kind: tgt_type,
            function: "test.ping".into(),
            ..JobOrder::default()
        };
        let reports = self.dispatch(order, cause)?;
        Ok([true, false].map(|is_up| {
            reports.iter().filter(|one| one.outcome().is_success() == is_up).map(|one| &one.id).collect()
        }))
    }
}
