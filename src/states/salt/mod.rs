//! `salt.*`: the steps of an orchestration. The controller does the work, and these judge its outcome.

use crate::arguments::{Call, FromValue, arguments};
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, state};
use crate::error::{Result, error};
use crate::protocol::{Ending, JobOrder, Order};
use crate::value::{Map, Value, map};

pub(super) static FAMILY: Family = Family { states: STATES, keys_changes_by_name: true, ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    state::<Function>("salt.function"),
    state::<ParallelRunners>("salt.parallel_runners"),
    state::<Runner>("salt.runner"),
    state::<States>("salt.state"),
];

arguments! {
    /// In an orchestration, applies states to the hosts that match.
    struct States {
        /// Only a label.
        _name: String,
        /// The hosts.
        tgt: Vec<String>,
        /// How to read `tgt`.
        tgt_type: String = "glob",
        /// Apply the top file.
        highstate: bool = false,
        /// Apply these SLS files.
        sls: Vec<String>,
        /// Apply this top file.
        top: Option<String>,
        /// The environment of states.
        saltenv: Option<String>,
        /// The only environment of pillar to read.
        pillarenv: Option<String>,
        /// Pillar that overrides the hosts' own.
        pillar: Option<Map>,
        /// SLS files or IDs to leave out.
        exclude: Option<Value>,
        /// With `False`, it is no failure that no host matches.
        expect_minions: bool = true,
        /// Hosts whose failure does not count.
        fail_minions: Vec<String>,
        /// How many other hosts may fail.
        allow_fail: u32 = 0_u32,
        /// So many hosts at a time, or a percentage. Later batches are left alone once the step has failed.
        batch: Option<String>,
        /// Only so many of the hosts, chosen at random.
        subset: Option<u32>,
        /// It must be the kind of roster that the command was given.
        roster: Option<String>,
        /// No effect: hosts are always reached over SSH.
        _ssh: bool = true,
        /// No effect: a step waits until its hosts have ended.
        _timeout: Option<Value>,
        /// No effect: runs on one host always wait for each other.
        _queue: bool = true,
    }
    lacks: ret, ret_config, ret_kwargs, concurrent
}

arguments! {
    /// In an orchestration, runs a function on the hosts that match.
    struct Function {
        /// The function.
        name: String,
        /// The hosts.
        tgt: Vec<String>,
        /// How to read `tgt`.
        tgt_type: String = "glob",
        /// Its arguments.
        arg: Option<Value>,
        /// Its named arguments.
        kwarg: Option<Map>,
        /// Hosts whose failure does not count.
        fail_minions: Vec<String>,
        /// So many hosts at a time, or a percentage. Later batches are left alone once the step has failed.
        batch: Option<String>,
        /// Only so many of the hosts, chosen at random.
        subset: Option<u32>,
        /// It must be the kind of roster that the command was given.
        roster: Option<String>,
        /// No effect: a host that cannot be reached always fails.
        _expect_minions: bool = true,
        /// No effect: hosts are always reached over SSH.
        _ssh: bool = true,
        /// No effect: a step waits until its hosts have ended.
        _timeout: Option<Value>,
    }
    lacks: ret, ret_config, ret_kwargs, fail_function
}

arguments! {
    /// In an orchestration, calls a runner.
    struct Runner {
        /// The runner.
        name: String,
        /// Its arguments.
        arg: Vec<Value>,
        /// Its named arguments.
        kwarg: Option<Map>,
        /// Passed on to the runner.
        saltenv: Option<String>,
        /// More of them.
        .. more,
    }
}

arguments! {
    /// In an orchestration, calls several runners at the same time.
    struct ParallelRunners {
        /// Only a label.
        _name: String,
        /// For each label, a list with the runner's `name` and its `kwarg`.
        runners: Value,
    }
}

fn host_names(given: &[String]) -> Vec<String> {
    given.iter().flat_map(|names| names.split(',')).map(|name| name.trim().to_owned()).collect()
}

/// Fails if more ended badly than may.
fn judge(endings: &[Ending], may_fail: &[String], allow_fail: u32) -> Result<()> {
    let counted = endings.iter().filter(|ending| !may_fail.contains(&ending.id));
    let failures: Vec<_> =
        counted.filter_map(|one| Some(format!("{}: {}", one.id, one.failure.as_ref()?))).collect();
    if failures.len() > allow_fail as usize {
        Err(error!("It failed on:\n{}", failures.join("\n")))
    } else {
        Ok(())
    }
}

fn by_id<'a>(endings: impl IntoIterator<Item = &'a Ending>) -> Map {
    endings.into_iter().map(|ending| (&ending.id, &ending.data)).collect()
}

fn ids<'a>(endings: impl Iterator<Item = &'a Ending>) -> String {
    Vec::from_iter(endings.map(|ending| ending.id.as_str())).join(", ")
}

/// Nothing tells beforehand what an order will change.
fn always(order: Order, what: String) -> Verdict<Order> {
    Verdict::change(order, format!("{what} would be run"), Map::new())
}

impl States {
    fn order(&self) -> Result<JobOrder> {
        let (function, which) = match (&self.top, self.sls.is_empty()) {
            _ if self.highstate => ("state.highstate", None),
            (Some(top), _) => ("state.top", Some(top.clone())),
            (None, false) => ("state.sls", Some(self.sls.join(","))),
            (None, true) => {
                return Err(error!("it names no states").hint("give `sls`, `top` or `highstate: True`"));
            }
        };
        let mut named = map! {
            "test" => false,
            "pillar" => self.pillar.clone(),
            "saltenv" => self.saltenv.clone(),
            "pillarenv" => self.pillarenv.clone(),
            "exclude" => self.exclude.clone(),
        };
        named.retain(|_, value| !value.is_none());
        Ok(JobOrder {
            target: self.tgt.join(","),
            target_kind: self.tgt_type.clone(),
            function: function.into(),
            call: Call { named, ..Call::positional(which) },
            batch: self.batch.clone(),
            subset: self.subset,
            allow_fail: self.allow_fail,
            may_fail: host_names(&self.fail_minions),
            may_miss: !self.expect_minions,
            roster: self.roster.clone(),
        })
    }

    /// The changes, and the comment or the failure.
    fn outcome(&self, endings: &[Ending]) -> (Map, Result<String>) {
        let shown = by_id(endings.iter().filter(|ending| ending.changed || ending.failure.is_some()));
        let changes = if shown.is_empty() {
            shown
        } else {
            map! { "out" => "highstate", "ret" => shown }
        };
        let sound = || endings.iter().filter(|ending| ending.failure.is_none());
        let groups = [
            ("Changed", ids(sound().filter(|ending| ending.changed))),
            ("Unchanged", ids(sound().filter(|ending| !ending.changed))),
            ("Failed, as allowed", ids(endings.iter().filter(|ending| ending.failure.is_some()))),
        ];
        let lines =
            groups.iter().filter(|(_, ids)| !ids.is_empty()).map(|(how, ids)| format!("{how}: {ids}"));
        let comment =
            if endings.is_empty() { "No host matches".into() } else { Vec::from_iter(lines).join("\n") };
        (changes, judge(endings, &host_names(&self.fail_minions), self.allow_fail).map(|()| comment))
    }
}

impl State for States {
    type Change = Order;

    fn check(&self, _: &Inspect) -> Result<Verdict<Order>> {
        Ok(always(Order::Job(Box::new(self.order()?)), "The states".into()))
    }

    fn rehearse(&self, on: &Inspect) -> Result<Verdict<Order>> {
        let order = Order::Job(Box::new(self.order()?));
        Ok(match self.outcome(&on.run.rehearse_job(self.order()?)?) {
            (changes, comment) if changes.is_empty() => Verdict::in_place(comment?),
            (changes, comment) => Verdict::change(order, comment?, changes),
        })
    }

    fn apply(&self, order: Order, on: &mut Apply) -> Result<String> {
        let (changes, comment) = self.outcome(&on.run.orchestrate(order)?);
        on.changes = changes;
        comment
    }
}

impl State for Function {
    type Change = Order;

    fn check(&self, _: &Inspect) -> Result<Verdict<Order>> {
        let positional = match &self.arg {
            Some(Value::Str(words)) => words.split_whitespace().map(Value::from).collect(),
            given => given.iter().flat_map(Value::one_or_many).cloned().collect(),
        };
        let order = JobOrder {
            target: self.tgt.join(","),
            target_kind: self.tgt_type.clone(),
            function: self.name.clone(),
            call: Call { positional, named: self.kwarg.clone().unwrap_or_default() },
            batch: self.batch.clone(),
            subset: self.subset,
            may_fail: host_names(&self.fail_minions),
            roster: self.roster.clone(),
            ..JobOrder::default()
        };
        let what = format!("{} on {}", order.function, order.target);
        Ok(always(Order::Job(Box::new(order)), what))
    }

    fn apply(&self, order: Order, on: &mut Apply) -> Result<String> {
        let mut endings = on.run.orchestrate(order)?;
        for ending in endings.iter_mut().filter(|ending| ending.data == Value::Bool(false)) {
            ending.failure.get_or_insert("it returned False".into());
        }
        on.changed("ret", by_id(&endings));
        judge(&endings, &host_names(&self.fail_minions), 0)?;
        Ok(format!("{} ran on {}", self.name, ids(endings.iter())))
    }
}

impl State for Runner {
    type Change = Order;

    fn check(&self, _: &Inspect) -> Result<Verdict<Order>> {
        let mut named = self.more.clone();
        named.extend(self.kwarg.clone().unwrap_or_default());
        named.extend(self.saltenv.iter().map(|saltenv| ("saltenv".into(), saltenv.into())));
        let call = Call { positional: self.arg.clone(), named };
        Ok(always(Order::Runners(vec![(self.name.clone(), self.name.clone(), call)]), self.name.clone()))
    }

    fn apply(&self, order: Order, on: &mut Apply) -> Result<String> {
        let endings = on.run.orchestrate(order)?;
        on.changed("return", endings.first().map(|ending| &ending.data));
        judge(&endings, &[], 0).map(|()| format!("{} ran", self.name))
    }
}

impl State for ParallelRunners {
    type Change = Order;

    fn check(&self, _: &Inspect) -> Result<Verdict<Order>> {
        let given = match &self.runners {
            Value::Str(name) => map! { name => () },
            other => Map::from_value(other.clone()).map_err(|cause| cause.during("`runners`"))?,
        };
        let runner = |(label, settings): (Value, Value)| {
            let settings: Map = settings.one_or_many().iter().filter_map(Value::as_map).flatten().collect();
            let name = settings.get("name").unwrap_or(&label).to_string();
            let named = Option::<Map>::from_value(settings.get("kwarg").cloned().unwrap_or_default())?;
            Ok((label.to_string(), name, Call::named(named.unwrap_or_default())))
        };
        Ok(always(
            Order::Runners(given.into_iter().map(runner).collect::<Result<_>>()?),
            "The runners".into(),
        ))
    }

    fn apply(&self, order: Order, on: &mut Apply) -> Result<String> {
        let endings = on.run.orchestrate(order)?;
        on.changed("ret", by_id(&endings));
        judge(&endings, &[], 0).map(|()| format!("{} ran", ids(endings.iter())))
    }
}
