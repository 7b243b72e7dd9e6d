//! `module.*`: execution functions as states. What they do cannot be known, so each call is a change.

use crate::arguments::{Call, FromValue, arguments};
use crate::contract::{
    Apply, CanWait, Effect, Family, Inspect, Platform, Run, State, StateEntry, Verdict, Waiting, state,
};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::states;
use crate::value::{Map, Value};

pub(super) static FAMILY: Family =
    Family { states: STATES, platform: Platform::Both, is_risk_in_arguments: true, ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    calling::<CallNow>("module.run"),
    calling::<Waiting<CallNow>>("module.wait"),
    calling::<Waiting<CallNow>>("module.watch"),
];

const fn calling<S: State>(name: &'static str) -> StateEntry {
    StateEntry { calls_functions: true, ..state::<S>(name).with(Effect::Command) }
}

/// Words that a state keeps for itself, so that the old syntax spells them with `m_` in front.
const RESERVED: &[&str] = &["name", "names", "fun", "state", "saltenv"];

arguments! {
    /// Calls execution functions.
    struct CallNow {
        /// The function, in the old syntax.
        name: String,
        /// Passed on to functions that take `runas`. Any other fails.
        runas: Option<String>,
        /// Each `module.function` with a list of its arguments. In the old syntax, the arguments themselves,
        /// with `m_name` for `name`, and more in `args` and `kwargs`.
        .. others,
    }
    lacks: returner
}

struct Invocation {
    function: String,
    /// Where its value goes in `changes`.
    key: String,
    call: Call,
}

struct Batch {
    invocations: Vec<Invocation>,
    ignored: Vec<String>,
}

/// The parameters of a function.
struct Shape {
    names: Vec<String>,
    /// What its list of further arguments is called.
    rest: Option<String>,
    takes_any_name: bool,
    lacks: Vec<&'static str>,
}

impl Shape {
    fn of(function: &str, run: &dyn Run) -> Result<Self> {
        if let Some(signature) = states::find_function(function).map(|it| it.signature) {
            let (starred, names): (Vec<_>, Vec<_>) = signature
                .parameters()
                .iter()
                .map(|it| it.name().to_owned())
                .partition(|name| name.starts_with('*'));
            let rest = starred.iter().find(|name| !name.starts_with("**"));
            return Ok(Self {
                names,
                rest: rest.map(|name| name.trim_start_matches(['*', '_']).to_owned()),
                takes_any_name: signature.takes_any_name(),
                lacks: signature.lacks(),
            });
        }
        let specs = run.ask_controller("sys.argspec", Call::positional([function]))?.value;
        if let Some(spec) = specs.get(function).and_then(Value::as_map) {
            return Ok(Self {
                names: Vec::from_value(spec.get("args").cloned().unwrap_or_default())?,
                rest: spec.flag("varargs").then(|| "args".into()),
                takes_any_name: spec.flag("kwargs"),
                lacks: Vec::new(),
            });
        }
        let known =
            Vec::<String>::from_value(run.ask_controller("sys.list_functions", Call::default())?.value)?;
        if !known.iter().any(|name| name == function) {
            return Err(error!("there is no function '{function}'")
                .suggest(function, known)
                .hint("sys.list_functions lists them"));
        }
        // It is the tree's Python, which judges its arguments itself.
        Ok(Self { names: Vec::new(), rest: Some("args".into()), takes_any_name: true, lacks: Vec::new() })
    }

    fn declares(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }

    /// Reads arguments in the old syntax. Those that the function has no use for go to `ignored`.
    fn old_call(&self, given: &Map, ignored: &mut Vec<String>) -> Result<Call> {
        let mut named = Map::new();
        for (key, value) in given {
            let key = key.to_string();
            named.set(key.strip_prefix("m_").filter(|bare| RESERVED.contains(bare)).unwrap_or(&key), value);
        }
        if !self.declares("kwargs") {
            let more = Map::from_value(named.take("kwargs").unwrap_or_default());
            named.extend(more.map_err(|cause| cause.during("`kwargs`"))?);
        }
        let rest = self.rest.as_ref().and_then(|own| {
            named.take(own).or_else(|| if self.declares("args") { None } else { named.take("args") })
        });
        let mut positional = Vec::new();
        if let Some(rest) = rest {
            positional.extend(self.names.iter().map(|name| named.take(name).unwrap_or_default()));
            positional.extend_from_slice(rest.one_or_many());
        }
        named.retain(|key, _| {
            let key = key.to_string();
            let is_read = self.takes_any_name || self.declares(&key) || self.lacks.contains(&key.as_str());
            ignored.extend((!is_read).then_some(key));
            is_read
        });
        Ok(Call { positional, named })
    }
}

/// In the new syntax a dictionary holds named arguments, and anything else is the next by position.
fn new_call(given: &Value) -> Call {
    let mut call = Call::default();
    for item in given.one_or_many() {
        match item {
            Value::Map(named) => call.named.extend(named.clone()),
            other => call.positional.push(other.clone()),
        }
    }
    call
}

impl CallNow {
    fn batch(&self, run: &dyn Run) -> Result<Batch> {
        let keys = self.others.keys().map(Value::to_string);
        let (mut keys, mut ignored): (Vec<_>, Vec<_>) = keys.partition(|key| key.contains('.'));
        let is_old = keys.is_empty();
        if is_old {
            (keys, ignored) = (vec!["ret".into()], Vec::new());
        }
        let mut invocations = Vec::new();
        for key in keys {
            // A suffix such as `:second` lets one state call a function twice.
            let function = if is_old { &self.name } else { key.split(':').next().unwrap_or(&key) }.to_owned();
            let shape = Shape::of(&function, run)?;
            let mut call = match self.others.get(key.as_str()) {
                Some(given) if !is_old => new_call(given),
                _ => shape.old_call(&self.others, &mut ignored)?,
            };
            match self.runas.as_deref().filter(|user| !user.is_empty()) {
                Some(_) if call.named.contains_key("runas") => {}
                Some(user) if shape.declares("runas") => call.named.set("runas", user),
                None | Some("root") => {}
                Some(user) if shape.takes_any_name && states::find_function(&function).is_some() => {
                    call.named.set("runas", user);
                }
                Some(_) => {
                    return Err(error!("{function} cannot run as another user")
                        .hint("remove `runas`, or use cmd.run"));
                }
            }
            invocations.push(Invocation { function, key, call });
        }
        Ok(Batch { invocations, ignored })
    }
}

/// Salt's signs of failure: `False`, or at any depth a `result` of `False` or a `retcode` other than 0.
fn reports_failure(value: &Value) -> bool {
    match value {
        Value::Bool(flag) => !flag,
        Value::Map(entries) => entries.iter().any(|(key, value)| match (key.as_str(), value) {
            (Some("result"), Value::Bool(false)) => true,
            (Some("retcode"), code) => code.is_truthy(),
            (_, inner) => inner.as_map().is_some() && reports_failure(inner),
        }),
        _ => false,
    }
}

impl State for CallNow {
    type Change = Batch;
    const REACTS: bool = true;

    fn check(&self, on: &Inspect) -> Result<Verdict<Batch>> {
        let batch = self.batch(on.run)?;
        let names: Vec<_> = batch.invocations.iter().map(|it| it.function.as_str()).collect();
        let comment = format!("{} would be called", names.join(", "));
        let changes = batch.invocations.iter().map(|it| (&it.key, "known once it has run")).collect();
        Ok(Verdict::change(batch, comment, changes).creating([Creation::Unknown]))
    }

    fn apply(&self, batch: Batch, on: &mut Apply) -> Result<String> {
        on.warnings.extend(batch.ignored.iter().map(|name| format!("The argument `{name}` is ignored")));
        let (mut lines, mut failed) = (Vec::new(), false);
        for Invocation { function, key, call } in batch.invocations {
            let fault = match on.run.call(on.host, &function, call) {
                Err(cause) => Some(cause.to_string()),
                Ok(Returned { value, succeeded }) => {
                    let fault = (!succeeded || reports_failure(&value))
                        .then(|| format!("it returned {}", value.repr()));
                    if fault.is_none() || key == "ret" {
                        on.changed(key, value);
                    }
                    fault
                }
            };
            failed |= fault.is_some();
            lines.push(
                fault.map_or_else(|| format!("{function} ran"), |why| format!("{function} failed: {why}")),
            );
        }
        if failed { Err(error!("{}", lines.join("\n"))) } else { Ok(lines.join("\n")) }
    }
}

impl CanWait for CallNow {
    const WAITING_DOC: &'static str =
        " Calls execution functions only when a state that it watches has changed.\n";
}
