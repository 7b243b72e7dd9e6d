//! What a command line asks of each host.

mod requests;
mod states;

use std::sync::Mutex;

pub(super) use requests::Lookup;
pub(super) use states::{Action, StateJob, StateSource};

use super::copy::Copying;
use super::pace::Pace;
use super::plan::Plan;
use crate::arguments::{Arguments, Call, FromValue, Signature, arguments};
use crate::error::{Error, Result, closest, error};
use crate::inventory::Shard;
use crate::pillar;
use crate::protocol::Rollback;
use crate::render;
use crate::sync::locked;
use crate::tree::Config;
use crate::value::{Map, Value};

pub(crate) struct Job {
    /// It names the job's journals and events.
    pub id: String,
    /// As it was asked for.
    pub function: String,
    pub call: Call,
    pub pace: Pace,
    /// The share of the targeted hosts that is this process's.
    pub shard: Option<Shard>,
    /// So many of the target's hosts are chosen at random.
    pub subset: Option<usize>,
    /// Whether the operator has said `test=`, which then wins over a host's own setting.
    pub is_test_given: bool,
    /// Whether a function's value goes anywhere but to stdout, and so has to be masked.
    pub is_passed_on: bool,
    /// Whether it is a dry run that is to be applied later.
    pub(super) saves_plan: bool,
    pub(super) task: Task,
    /// What to do with the states in place of applying them.
    pub(super) inspection: Option<Inspection>,
    pub(super) pillar: pillar::Request,
    pub(super) render: render::Options,
    request: Option<requests::Request>,
    /// About arguments that nothing reads.
    pub warnings: Vec<Error>,
}

pub(super) enum Task {
    /// A command for the login shell.
    Raw(String),
    Function(String, Call),
    States(Box<StateJob>),
    Planned(Box<Plan>),
    Rollback(RollbackJob),
    Copy(Copying),
    Requests(Lookup),
}

/// `brine check`, `explain` and `graph`.
pub(crate) enum Inspection {
    Check,
    Explain(Topic),
    Draw(Drawing),
}

pub(crate) enum Topic {
    Host,
    Pillar(String),
    State(String),
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Drawing {
    Dot,
    Mermaid,
}

pub(super) struct RollbackJob {
    /// `None` for the newest among the targeted hosts.
    pub run: Option<String>,
    /// Without its run.
    pub asked: Rollback,
}

arguments! {
    /// Apply or show states. Those that take SLS names take them first, joined by commas.
    /// A highstate takes `whitelist`, the only SLS names to apply. `state.single` hands `force` and `cache` to its state.
    struct RunOptions {
        /// Only report what would change.
        test: Option<bool>,
        /// Pillar that overrides the compiled one.
        pillar: Option<Map>,
        /// The environment of states.
        saltenv: Option<String>,
        /// The only environment of pillar to read.
        pillarenv: Option<String>,
    }
    lacks: mock, pillar_enc, localconfig, cache, cache_name, state_events, force, concurrent
}

arguments! {
    /// Undoes a run.
    struct RollbackOptions {
        /// As `state.history` names it; by default the newest among the targeted hosts.
        run: Option<String>,
        /// Only report what would be undone.
        test: Option<bool>,
        /// Also put packages back to their old versions.
        packages: bool = false,
        /// Overwrite what has changed since.
        force: bool = false,
        /// Go on although not all of the run can be undone.
        partial: bool = false,
    }
}

/// Arguments of Salt's that ask for what brine always does.
const ALWAYS_SO: &[&str] = &["queue", "sync_mods", "extra_filerefs"];

const STATE_FUNCTIONS: &[&str] = &[
    "apply",
    "test",
    "highstate",
    "sls",
    "sls_id",
    "top",
    "single",
    "high",
    "low",
    "template",
    "template_str",
    "show_top",
    "show_highstate",
    "show_sls",
    "show_lowstate",
    "show_low_sls",
    "show_states",
    "unmanaged",
    "disown",
];

/// The `state.*` functions that are whole jobs, each with the arguments that it shares with its like.
pub(crate) fn state_functions() -> impl Iterator<Item = (String, &'static Signature)> {
    let runs = STATE_FUNCTIONS.iter().map(|name| (format!("state.{name}"), RunOptions::SIGNATURE));
    let requests = requests::FUNCTIONS.map(|(name, signature)| (format!("state.{name}"), signature));
    runs.chain(requests).chain([("state.rollback".to_owned(), RollbackOptions::SIGNATURE)])
}

/// The time, down to a 65,536th of a second, so that ids sort as their runs began.
fn new_id() -> String {
    static LAST: Mutex<i64> = Mutex::new(0);
    let (now, mut last) = (chrono::Utc::now(), locked(&LAST));
    *last = (*last + 1)
        .max((now.timestamp() << 16) + (i64::from(now.timestamp_subsec_micros()) << 16) / 1_000_000);
    let second = chrono::DateTime::from_timestamp(*last >> 16, 0).unwrap_or(now);
    format!("{}-{:04x}", second.format("%Y%m%d-%H%M%S"), *last & 0xffff)
}

/// `test=$DRY` with the variable unset would apply for real.
pub(crate) fn refuse_empty_test(call: &Call) -> Result<()> {
    match call.named.get("test") {
        Some(given) if given.is_none() || given.as_str().is_some_and(|text| text.trim().is_empty()) => {
            Err(error!("`test=` has no value").hint("write test=True or test=False, or leave it out"))
        }
        _ => Ok(()),
    }
}

pub(super) fn no_dry_run(what: &str) -> Error {
    error!("{what} has no dry run, so it was not run").hint("leave out test=True, or use state.single")
}

/// Many functions take any argument, and would run for real.
fn refuse_dry_run(function: &str, call: &Call) -> Result<()> {
    let acts = |entry: &crate::contract::FunctionEntry| {
        entry.needs_host() && !entry.family.is_harmless && !entry.signature.takes("test")
    };
    let is_asked = call.named.get("test").is_some_and(|test| bool::from_value(test.clone()) != Ok(false));
    let would_act = crate::states::find_function(function).is_some_and(acts);
    if is_asked && would_act { Err(no_dry_run(function)) } else { Ok(()) }
}

impl Job {
    pub fn raw(words: &[String]) -> Result<Self> {
        if matches!(words, [_, .., last] if last.eq_ignore_ascii_case("test=true")) {
            return Err(no_dry_run("a raw command"));
        }
        let command = words.join(" ");
        Ok(Self {
            function: "cmd.run".into(),
            call: Call::positional([&command]),
            ..Self::of(Task::Raw(command))
        })
    }

    /// It is named for the function of Salt's that does the same, which is what an access list knows.
    pub fn copying(copying: Copying, typed: &[String], config: &Config) -> Result<Self> {
        if config.opts().flag("test") {
            return Err(config.blame("test", error!("a copy has no dry run").hint("remove the setting")));
        }
        let function = if matches!(copying, Copying::ToHosts { .. }) { "cp.recv" } else { "cp.push" };
        Ok(Self { function: function.into(), call: Call::positional(typed), ..Self::of(Task::Copy(copying)) })
    }

    /// Whether it applies all that the top file gives each host.
    pub(super) fn is_highstate(&self) -> bool {
        match &self.task {
            Task::Planned(plan) => plan.is_highstate,
            _ => self.applied_states().is_some_and(StateJob::is_whole_top),
        }
    }

    /// That of the tree from which its plan was made.
    pub fn planned_commit(&self) -> Option<String> {
        if let Task::Planned(plan) = &self.task { plan.commit.clone() } else { None }
    }

    /// Whether its value may hold a secret of the pillar.
    pub fn may_tell_secrets(&self) -> bool {
        let is_harmless =
            crate::states::find_function(&self.function).is_some_and(|it| it.family.is_harmless);
        !(is_harmless && self.call == Call::default() || self.function.starts_with("grains."))
    }

    pub fn planned(plan: Plan) -> Self {
        plan.learn_secrets();
        let render = render::Options { saltenv: plan.saltenv.clone(), ..render::Options::default() };
        Self { function: "state.apply".into(), render, ..Self::of(Task::Planned(Box::new(plan))) }
    }

    fn of(task: Task) -> Self {
        Self {
            id: new_id(),
            function: String::new(),
            call: Call::default(),
            pace: Pace::default(),
            shard: None,
            subset: None,
            is_test_given: false,
            is_passed_on: false,
            saves_plan: false,
            task,
            inspection: None,
            pillar: pillar::Request::default(),
            render: render::Options::default(),
            request: None,
            warnings: Vec::new(),
        }
    }

    pub fn new(function: &str, call: Call, config: &Config) -> Result<Self> {
        refuse_empty_test(&call)?;
        refuse_dry_run(function, &call)?;
        Ok(Self {
            function: function.to_owned(),
            call: call.clone(),
            is_test_given: call.named.contains_key("test"),
            ..Self::for_function(function, call, config)?
        })
    }

    fn for_function(function: &str, call: Call, config: &Config) -> Result<Self> {
        match function.strip_prefix("state.") {
            Some("rollback") => {
                let RollbackOptions { run, test, packages, force, partial } =
                    RollbackOptions::bind(call).map_err(|error| error.during(function))?;
                let dry_run = test.or(config.setting("test")?).unwrap_or_default();
                if run.as_ref().is_some_and(|run| run.trim().is_empty()) {
                    return Err(
                        error!("the id of the run is empty").hint("name one, or leave the argument out")
                    );
                }
                let asked = Rollback { dry_run, packages, force, partial, ..Rollback::default() };
                Ok(Self::of(Task::Rollback(RollbackJob { run, asked })))
            }
            Some(name) if STATE_FUNCTIONS.contains(&name) => {
                Self::for_states(name, call, config).map_err(|error| error.during(function))
            }
            Some(name) if requests::FUNCTIONS.iter().any(|(own, _)| *own == name) => {
                Self::for_request(name, call, config).map_err(|error| error.during(function))
            }
            Some(name) if !render::functions::is_built_in(function) => {
                Err(error!("brine has no function '{function}'")
                    .suggest(name, STATE_FUNCTIONS)
                    .hint(format!("it has state.{}, history, request, rollback", STATE_FUNCTIONS.join(", "))))
            }
            _ => {
                let of_pillar = |name| {
                    call.named.text(name).filter(|_| function.starts_with("pillar.")).map(String::from)
                };
                let (saltenv, pillarenv) = (of_pillar("saltenv"), of_pillar("pillarenv"));
                let of_tests = saltcheck_environment(function, &call);
                Ok(Self {
                    render: render::Options { pillarenv: pillarenv.clone(), saltenv: of_tests, test: false },
                    pillar: pillar::Request { saltenv, pillarenv, overrides: Map::new() },
                    ..Self::of(Task::Function(function.to_owned(), call))
                })
            }
        }
    }

    /// Looks at what `state.apply` would do with these arguments.
    pub fn inspecting(inspection: Inspection, call: Call, config: &Config) -> Result<Self> {
        Ok(Self { inspection: Some(inspection), ..Self::for_states("apply", call, config)? })
    }

    fn for_states(function: &str, mut call: Call, config: &Config) -> Result<Self> {
        let of_state = if function == "single" { take_for_single(&mut call.named) } else { Map::new() };
        let (options, named) = RunOptions::bind_loosely(Call::named(std::mem::take(&mut call.named)))?;
        call.named = named;
        call.named.extend(of_state);
        call.named.retain(|name, _| name.as_str().is_none_or(|name| !ALWAYS_SO.contains(&name)));
        // Salt ignores `tset=True`, and applies for real.
        if let Some(slip) =
            call.named.keys().map(Value::to_string).find(|name| is_meant_as_test(function, name))
        {
            return Err(error!("unknown argument `{slip}`").hint("for a dry run, write test=True"));
        }
        let states = StateJob::take_from(function, &mut call)?;
        if let Some(extra) = call.positional.first() {
            return Err(error!("what to do with the argument '{extra}' is unclear")
                .hint("join SLS names with commas, and give the rest as name=value"));
        }
        let configured = config.setting::<Option<bool>>("test")?;
        let test = function == "test" || options.test.or(configured).unwrap_or_default();
        let RunOptions { saltenv, pillarenv, pillar, .. } = options;
        let saltenv = saltenv.or(config.setting("saltenv")?);
        let unread =
            |name| error!("state.{function} does not read `{name}`").hint("it was ignored, as Salt does");
        Ok(Self {
            render: render::Options { saltenv: saltenv.clone(), pillarenv: pillarenv.clone(), test },
            pillar: pillar::Request { saltenv, pillarenv, overrides: pillar.unwrap_or_default() },
            warnings: call.named.keys().map(unread).collect(),
            ..Self::of(Task::States(Box::new(states)))
        })
    }

    /// Makes it a dry run that records a plan. The tree is rendered as for the apply that the plan is.
    pub fn save_plan(&mut self) -> Result<()> {
        self.applied_states()
            .ok_or_else(|| error!("only states can be planned").hint("use --save-plan with state.apply"))?;
        (self.saves_plan, self.render.test) = (true, false);
        Ok(())
    }

    pub fn set_pace(&mut self, pace: Pace) -> Result<()> {
        let applies = self.applied_states().is_some() || matches!(self.task, Task::Planned(_));
        for (flag, given) in [("--verify", pace.verify), ("--rollback-on-failure", pace.rollback_on_failure)]
        {
            if given && !applies {
                return Err(error!("{flag} is for states").hint("use it with state.apply"));
            }
        }
        if pace.verify && self.is_dry_run() {
            return Err(error!("--verify needs a real apply to follow").hint("leave out test=True"));
        }
        self.pace = pace;
        Ok(())
    }

    pub fn is_dry_run(&self) -> bool {
        self.render.test || self.saves_plan || matches!(&self.task, Task::Rollback(job) if job.asked.dry_run)
    }

    /// Whether its changes go into the hosts' journals.
    pub(super) fn changes_hosts(&self) -> bool {
        let applies = self.applied_states().is_some() && self.inspection.is_none();
        (applies || matches!(self.task, Task::Planned(_) | Task::Rollback(_))) && !self.is_dry_run()
    }

    /// The states to apply, for real or in a dry run, if that is the job.
    pub(super) fn applied_states(&self) -> Option<&StateJob> {
        match &self.task {
            Task::States(states) if states.action == Action::Apply => Some(states),
            _ => None,
        }
    }
}

fn saltcheck_environment(function: &str, call: &Call) -> Option<String> {
    let entry = render::functions::find(function).filter(|_| function.starts_with("saltcheck."))?;
    entry.signature.by_name(call).text("saltenv").map(String::from)
}

/// The arguments that `state.single` hands to its state, though other runs have options of the same names.
fn take_for_single(named: &mut Map) -> Map {
    let mut own: Map =
        ["force", "cache"].into_iter().filter_map(|name| Some((name, named.take(name)?))).collect();
    // The run reads this one too.
    if let Some(environment) = named.given("saltenv") {
        own.set("saltenv", environment);
    }
    own
}

fn is_meant_as_test(function: &str, name: &str) -> bool {
    let is_own_argument = function == "single" && matches!(name, "text" | "dest");
    let is_synonym =
        matches!(name.to_lowercase().as_str(), "dry_run" | "dry-run" | "dryrun" | "noop" | "check");
    !is_own_argument && (is_synonym || closest(name, ["test"]).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph;
    use crate::tree::ConfigKind;
    use crate::value::map;

    #[test]
    fn a_single_state_gets_its_environment_and_its_force() {
        let folder = tempfile::tempdir().unwrap();
        let config = Config::load(ConfigKind::Master, camino::Utf8Path::from_path(folder.path())).unwrap();
        let named = map! { "saltenv" => "dev", "force" => true, "test" => true };
        let call = Call { named, ..Call::positional(["file.copy", "/srv/motd"]) };
        let job = Job::new("state.single", call, &config).unwrap();
        assert!(job.is_dry_run());
        assert_eq!(job.render.saltenv.as_deref(), Some("dev"));

        let StateSource::Data(high) = &job.applied_states().unwrap().source else { panic!("not data") };
        let steps = graph::Graph::build(high.clone(), &config).0.unwrap().steps();
        assert_eq!(steps[0].environment(), "dev");
        assert!(steps[0].arguments.flag("force"));
    }
}
