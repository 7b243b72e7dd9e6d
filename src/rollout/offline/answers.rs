//! What `brine check` takes a host to answer: what the operator says, or else something plausible.

use camino::Utf8Path;

use crate::arguments::Call;
use crate::error::{Place, Result, error};
use crate::pattern::wildcard;
use crate::value::{Map, Value};
use crate::{tree, yaml};

#[derive(Clone)]
pub(crate) struct Answers {
    given: Map,
    plausible: Map,
}

pub(in crate::rollout) enum Answer<'a> {
    Given(&'a Value),
    Plausible(&'a Value),
    Grain(&'a str),
}

/// By wildcards for the function, with commas, and then by one for the first argument.
fn table(text: &str, file: &str) -> Result<Map> {
    let document = yaml::load(text, file)?;
    let refusal = |line| {
        error!("answers go by function, and then by first argument")
            .hint("write them like cmd.run: {'uname -*': 6.1.0}")
            .at(Place::new(file, line))
    };
    match document.value {
        Value::None => Ok(Map::new()),
        Value::Map(table) => match table.iter().find(|(_, answers)| answers.as_map().is_none()) {
            Some((function, _)) => Err(refusal(document.lines.key(function).map_or(1, yaml::Lines::line))),
            None => Ok(table),
        },
        _ => Err(refusal(1)),
    }
}

fn look_up<'a>(table: &'a Map, function: &str, argument: &str) -> Option<&'a Value> {
    let is_meant = |names: &Value| names.to_string().split(',').any(|name| wildcard(name.trim(), function));
    let mut answers =
        table.iter().filter(|(names, _)| is_meant(names)).flat_map(|(_, all)| all.as_map()).flatten();
    // A command may hold brackets, which a wildcard would read.
    let fits = |pattern: String| pattern == argument || wildcard(&pattern, argument);
    answers.find(|(pattern, _)| fits(pattern.to_string())).map(|(_, answer)| answer)
}

pub(in crate::rollout) fn first_argument(call: &Call) -> String {
    call.positional.first().or(call.named.values().next()).map(Value::to_string).unwrap_or_default()
}

impl Answers {
    pub fn load(file: Option<&Utf8Path>) -> Result<Self> {
        let given = file.map(|file| table(&tree::read_text(file)?, file.as_str())).transpose()?;
        Ok(Self {
            given: given.unwrap_or_default(),
            plausible: table(include_str!("answers.yaml"), "answers.yaml")?,
        })
    }

    pub(in crate::rollout) fn to(&self, function: &str, call: &Call) -> Option<Answer<'_>> {
        let argument = first_argument(call);
        if let Some(given) = look_up(&self.given, function, &argument) {
            return Some(Answer::Given(given));
        }
        crate::states::find_function(function)?;
        let plausible = look_up(&self.plausible, function, &argument)?;
        let grain = plausible.as_str().and_then(|text| text.strip_prefix("grain:"));
        Some(grain.map_or(Answer::Plausible(plausible), Answer::Grain))
    }
}
