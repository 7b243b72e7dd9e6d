//! How one host's job ended, and that as the data Salt would return.

use console::Color;

use crate::arguments::FromValue;
use crate::error::Error;
use crate::protocol::{Returned, StateResult, Status, state_key};
use crate::value::{Map, Value, map};

#[derive(Debug, Default)]
pub(crate) struct HostReport {
    pub id: String,
    pub body: Body,
    /// Any error fails the host, whatever the body holds.
    pub errors: Vec<Error>,
    pub warnings: Vec<Error>,
    /// Why each further pass ran.
    pub passes: Vec<String>,
    /// Of a function's command that has failed.
    pub exit_code: Option<i64>,
    /// The tests of saltcheck behind its value.
    pub tests: Vec<StateReport>,
}

#[derive(Debug, Default)]
pub(crate) enum Body {
    /// The errors say why.
    #[default]
    Nothing,
    Unreachable,
    /// Why the run ended before this host's turn.
    Skipped(String),
    Value(Returned),
    /// An answer that has its own wording.
    Described {
        data: Value,
        text: String,
    },
    /// In the order they ran.
    States(Vec<StateReport>),
}

#[derive(Clone, Debug)]
pub(crate) struct StateReport {
    pub id: String,
    pub sls: Option<String>,
    pub module: String,
    pub function: String,
    /// The name as declared, which a slot may have changed in the result.
    pub name: String,
    pub result: StateResult,
    /// Its requisites, by their places among the host's states.
    pub after: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Ok,
    /// Changes were made, or are pending in a dry run.
    Changed,
    Failed,
    Unreachable,
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StateOutcome {
    Ok,
    Changed,
    /// A dry run found something to change.
    Pending,
    Failed,
}

/// What people read in place of `changed` for a host whose changes are all pending.
pub(super) const WOULD_CHANGE: &str = "would change";

impl Outcome {
    pub const ALL: [Self; 5] = [Self::Ok, Self::Changed, Self::Failed, Self::Unreachable, Self::Skipped];

    pub fn is_success(self) -> bool {
        matches!(self, Self::Ok | Self::Changed)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Changed => "changed",
            Self::Failed => "failed",
            Self::Unreachable => "unreachable",
            Self::Skipped => "skipped",
        }
    }

    pub(super) fn colour(self) -> Color {
        match self {
            Self::Ok => Color::Green,
            Self::Changed => Color::Cyan,
            Self::Failed | Self::Unreachable => Color::Red,
            Self::Skipped => Color::Yellow,
        }
    }
}

impl HostReport {
    pub fn new(id: &str, body: Body) -> Self {
        Self { id: id.to_owned(), body, ..Self::default() }
    }

    pub fn failed(id: &str, errors: Vec<Error>) -> Self {
        Self { errors, ..Self::new(id, Body::Nothing) }
    }

    /// An error with no failed state to show for it gets one, for a program that only reads the states.
    pub fn of_states(
        id: &str,
        mut states: Vec<StateReport>,
        errors: Vec<Error>,
        passes: Vec<String>,
    ) -> Self {
        if states.iter().all(|state| state.result.status != Status::Failed) {
            states
                .extend(errors.first().map(|error| StateReport::of_error(["brine", "run", "finish"], error)));
        }
        Self { errors, passes, ..Self::new(id, Body::States(states)) }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome(), Outcome::Failed | Outcome::Unreachable)
    }

    /// Empty for a job that is not one of states.
    pub fn states(&self) -> &[StateReport] {
        if let Body::States(states) = &self.body { states } else { &[] }
    }

    fn has(&self, outcome: StateOutcome) -> bool {
        self.states().iter().any(|state| state.outcome() == outcome)
    }

    pub fn outcome(&self) -> Outcome {
        match &self.body {
            Body::Unreachable => Outcome::Unreachable,
            Body::Skipped(_) => Outcome::Skipped,
            Body::Nothing | Body::Value(Returned { succeeded: false, .. }) => Outcome::Failed,
            _ if !self.errors.is_empty() || self.has(StateOutcome::Failed) => Outcome::Failed,
            _ if self.has(StateOutcome::Changed) || self.has(StateOutcome::Pending) => Outcome::Changed,
            Body::Value(_) | Body::Described { .. } | Body::States(_) => Outcome::Ok,
        }
    }

    /// Whether the outcome is `Changed` although nothing has changed yet.
    pub(super) fn would_change(&self) -> bool {
        self.outcome() == Outcome::Changed && !self.has(StateOutcome::Changed)
    }

    /// The outcome, for people.
    pub fn verdict(&self) -> &'static str {
        if self.would_change() { WOULD_CHANGE } else { self.outcome().word() }
    }

    /// The reverse of [`Self::data`], if that is a map of states.
    pub(super) fn from_data(id: &str, data: &Value) -> Option<Self> {
        let states = data.as_map()?.iter().map(|(key, data)| StateReport::from_data(key.as_str()?, data));
        Some(Self::new(id, Body::States(states.collect::<Option<_>>()?)))
    }

    /// As salt-ssh: a map of states, a function's value, a list of errors, or a string for a host not reached.
    pub fn data(&self) -> Value {
        let errors = self.errors.iter().map(ToString::to_string);
        match &self.body {
            Body::Unreachable => errors.collect::<Vec<_>>().join("; ").into(),
            Body::Skipped(why) => format!("skipped: {why}").into(),
            Body::Nothing => errors.collect(),
            Body::Value(returned) => returned.value.clone(),
            Body::Described { data, .. } => data.clone(),
            Body::States(states) => {
                let mut by_key = Map::new();
                by_key.ordered = true;
                for (number, state) in states.iter().enumerate() {
                    let mut key = state.key();
                    // Masking can make two keys alike.
                    if by_key.contains_key(&*key) {
                        key = key.replacen("_|-", &format!("_|-{number}:"), 1);
                    }
                    by_key.set(key, state.data(number));
                }
                by_key.into()
            }
        }
    }
}

impl StateReport {
    /// The `caveat` of a test that was not run.
    pub const SKIPPED: &str = "skipped";

    /// For something that brine did with success beside the tree's states.
    pub fn of_own(function: &str, name: &str, comment: &str) -> Self {
        let result =
            StateResult { status: Status::Succeeded, ..StateResult::failure(0, name, comment.into()) };
        Self {
            id: function.into(),
            sls: None,
            module: "brine".into(),
            function: function.into(),
            name: name.into(),
            result,
            after: Vec::new(),
        }
    }

    /// Salt's entry for a host that the top file gives nothing.
    pub fn for_empty_top(error: &Error) -> Self {
        Self::of_error(["no", "states", "None"], error)
    }

    fn of_error(names: [&str; 3], error: &Error) -> Self {
        let [module, name, function] = names.map(String::from);
        let result = StateResult::failure(0, &name, error.to_string());
        Self { id: name.clone(), sls: None, module, function, name, result, after: Vec::new() }
    }

    pub fn outcome(&self) -> StateOutcome {
        match self.result.status {
            Status::Failed => StateOutcome::Failed,
            Status::Pending => StateOutcome::Pending,
            Status::Succeeded if self.result.changes.is_empty() => StateOutcome::Ok,
            Status::Succeeded => StateOutcome::Changed,
        }
    }

    /// Such as `file.managed`.
    pub(super) fn full_function(&self) -> String {
        format!("{}.{}", self.module, self.function)
    }

    /// The function and the id, and the name unless that is the id.
    pub(super) fn title(&self) -> Vec<String> {
        let name = Some(&self.result.name).filter(|name| **name != self.id);
        let name = name.map(|name| format!("({})", console::truncate_str(&name.replace('\n', " "), 80, "…")));
        [self.full_function(), self.id.clone()].into_iter().chain(name).collect()
    }

    /// With the content of new files, which Salt's data does not have.
    pub(super) fn changes_for_people(&self) -> Map {
        let mut changes = self.result.changes.clone();
        for (path, shown) in &self.result.new_files {
            let own = match changes.get_mut(path) {
                Some(Value::Map(of_path)) => of_path,
                _ => &mut changes,
            };
            own.set("diff", shown.get("diff"));
        }
        changes
    }

    pub fn key(&self) -> String {
        state_key(&self.module, &self.id, &self.name, &self.function)
    }

    pub fn data(&self, number: usize) -> Map {
        let result = &self.result;
        let mut data = map! {
            "name" => &result.name,
            "changes" => result.changes.clone(),
            "result" => self.succeeded(),
            "comment" => &result.comment,
            "__sls__" => self.sls.clone(),
            "__run_num__" => number,
            "start_time" => &result.start_time,
            "duration" => result.duration_ms,
            "__id__" => &self.id,
        };
        if !result.warnings.is_empty() {
            data.set("warnings", result.warnings.clone());
        }
        if !result.file_changes.is_empty() {
            let file = map! { "name" => &result.name, "changes" => result.file_changes.clone(), "result" => self.succeeded(), "comment" => "" };
            data.set("sub_state_run", vec![file]);
        }
        data.extend(result.is_parallel.then(|| ("__parallel__".into(), true.into())));
        data
    }

    /// The reverse of [`Self::key`] and [`Self::data`].
    fn from_data(key: &str, data: &Value) -> Option<Self> {
        let data = data.as_map()?;
        let text = |field: &str| data.text(field).map(String::from);
        let status = match data.get("result")? {
            Value::Bool(true) => Status::Succeeded,
            Value::None => Status::Pending,
            _ => Status::Failed,
        };
        let warnings = data.get("warnings").into_iter().flat_map(Value::one_or_many);
        let result = StateResult {
            status,
            changes: data.get("changes")?.as_map()?.clone(),
            warnings: warnings.map(Value::to_string).collect(),
            start_time: text("start_time")?,
            duration_ms: f64::from_value(data.get("duration").into()).ok()?,
            ..StateResult::failure(0, data.text("name")?, text("comment")?)
        };
        Some(Self {
            id: text("__id__")?,
            sls: text("__sls__"),
            module: key.split_once("_|-")?.0.into(),
            function: key.rsplit_once("_|-")?.1.into(),
            name: result.name.clone(),
            after: Vec::new(),
            result,
        })
    }

    /// Salt's `result`: true, false, or none for a pending change.
    pub(super) fn succeeded(&self) -> Value {
        match self.result.status {
            Status::Succeeded => true.into(),
            Status::Failed => false.into(),
            Status::Pending => Value::None,
        }
    }
}

#[cfg(test)]
impl StateReport {
    pub(super) fn sample(function: &str, id: &str, status: Status, changes: Map) -> Self {
        let (module, function) = function.split_once('.').unwrap();
        let result = StateResult { status, changes, ..StateResult::failure(0, id, "Because".into()) };
        Self {
            id: id.into(),
            sls: None,
            module: module.into(),
            function: function.into(),
            name: id.into(),
            after: Vec::new(),
            result,
        }
    }
}
