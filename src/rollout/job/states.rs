//! Which states a job means, and what it does with them.

use crate::arguments::{Call, FromValue, Umask};
use crate::error::{Error, Result, error};
use crate::graph::{self, Gathered, High, Selection};
use crate::render::Renderer;
use crate::value::Value;

pub(in crate::rollout) struct StateJob {
    pub source: StateSource,
    pub only_id: Option<String>,
    pub action: Action,
    /// As in Salt, `state.single` does not even try a state with a bad `umask`.
    fault: Option<Error>,
}

pub(in crate::rollout) enum StateSource {
    Tree(Selection),
    /// Given on the command line.
    Data(High),
    /// The text of one SLS, and what messages call it.
    Template(String, String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::rollout) enum Action {
    Apply,
    ShowTop,
    ShowHigh,
    ShowLow,
    ShowSlsNames,
    ListUnmanaged,
    Disown,
}

impl StateJob {
    /// Takes the arguments that say which states, and leaves the rest in `call`.
    pub(super) fn take_from(function: &str, call: &mut Call) -> Result<Self> {
        let only_id = if function == "sls_id" { Some(call.take("id_", None)?) } else { None };
        let umask = call.named.given("umask").filter(|_| function == "single");
        let fault = umask.and_then(|given| Umask::from_value(given.clone()).err());
        let source = match function {
            "apply" | "test" => match names(call.take("mods", None)?)? {
                Some(names) => StateSource::Tree(Selection::Sls { names, exclude: exclusions(call) }),
                None => highstate(call)?,
            },
            "sls" | "sls_id" | "show_sls" | "show_low_sls" => {
                let names = names(Some(call.take("mods", None)?))?.unwrap_or_default();
                StateSource::Tree(Selection::Sls { names, exclude: exclusions(call) })
            }
            "top" => StateSource::Tree(Selection::Top {
                file: Some(call.take("topfn", None)?),
                only: None,
                exclude: exclusions(call),
            }),
            "single" => {
                let (state, name): (String, Value) = (call.take("fun", None)?, call.take("name", None)?);
                call.named.set("name", name);
                StateSource::Data(High::single(&state, std::mem::take(&mut call.named))?)
            }
            "high" => {
                let high = High::from_value(&call.take("data", None)?);
                StateSource::Data(
                    high.map_err(|errors| errors.into_iter().next().unwrap_or(error!("bad data")))?,
                )
            }
            "template" => {
                let path: String = call.take("tem", None)?;
                let path = if path.ends_with(".sls") { path } else { format!("{path}.sls") };
                StateSource::Template(crate::tree::read_text(path.as_ref())?, path)
            }
            "template_str" => StateSource::Template(call.take("tem", None)?, "<template-str>".into()),
            "low" => StateSource::Data(High::from_low(call.take("data", None)?)?),
            _ => highstate(call)?,
        };
        let action = match function {
            "show_top" => Action::ShowTop,
            "show_highstate" | "show_sls" => Action::ShowHigh,
            "show_lowstate" | "show_low_sls" => Action::ShowLow,
            "show_states" => Action::ShowSlsNames,
            "unmanaged" => Action::ListUnmanaged,
            "disown" => Action::Disown,
            _ => Action::Apply,
        };
        let job = Self { source, only_id, action, fault };
        if matches!(action, Action::ListUnmanaged | Action::Disown) && !job.is_whole_top() {
            return Err(error!("it needs the whole highstate").hint("leave out `whitelist` and `exclude`"));
        }
        Ok(job)
    }

    pub(super) fn is_whole_top(&self) -> bool {
        matches!(&self.source, StateSource::Tree(Selection::Top { file: None, only: None, exclude }) if exclude.is_empty())
    }

    pub fn gather(&self, renderer: &Renderer) -> Gathered {
        match &self.source {
            StateSource::Tree(selection) => graph::gather(renderer, selection),
            StateSource::Template(text, name) => Gathered::from_template(text, name, renderer),
            StateSource::Data(high) => {
                let mut gathered = Gathered::from_data(high.clone(), renderer);
                gathered.errors.extend(self.fault.clone());
                gathered
            }
        }
    }
}

fn highstate(call: &mut Call) -> Result<StateSource> {
    let only = names(call.named.take("whitelist").filter(|given| !given.is_none()))?;
    Ok(StateSource::Tree(Selection::Top { file: None, only, exclude: exclusions(call) }))
}

/// SLS names from a list, or from text with commas.
fn names(given: Option<Value>) -> Result<Option<Vec<String>>> {
    let Some(given) = given else { return Ok(None) };
    let listed = Vec::<String>::from_value(given)?;
    let names: Vec<_> = listed
        .iter()
        .flat_map(|item| item.split(','))
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .map(String::from)
        .collect();
    // An empty variable in a script must not turn one SLS into the whole highstate.
    if names.is_empty() {
        return Err(error!("the list of SLS names is empty").hint("name one, or leave the argument out"));
    }
    Ok(Some(names))
}

fn exclusions(call: &mut Call) -> Vec<Value> {
    match call.named.take("exclude").unwrap_or_default() {
        Value::Str(names) => names.split(',').map(|name| name.trim().into()).collect(),
        other => other.one_or_many().to_vec(),
    }
}
