//! Apache's configuration from data. The blank lines are Salt's, so that a file that it wrote stays as it is.

use crate::error::{Result, error};
use crate::value::{Map, Value};

/// Names the argument of a section such as `<Directory>`.
const SECTION_ARGUMENT: &str = "this";

pub(crate) fn render(config: &[Map]) -> Result<String> {
    let parts = config.iter().flatten().map(|(name, value)| directive(&name.to_string(), value));
    Ok(parts.collect::<Result<Vec<_>>>()?.join("\n"))
}

fn directive(name: &str, value: &Value) -> Result<String> {
    match value {
        Value::Map(entries) => section(name, entries.iter().collect()),
        Value::List(items) if is_one_section(items) => {
            section(name, items.iter().filter_map(Value::as_map).flatten().collect())
        }
        Value::List(items) => items.iter().map(|item| Ok(directive(name, item)? + "\n")).collect(),
        Value::None => Err(error!("the directive {name} has no value").hint("give it one")),
        // YAML reads a bare On or Off as one of these.
        Value::Bool(flag) => Ok(format!("{name} {}", if *flag { "On" } else { "Off" })),
        scalar => Ok(format!("{name} {scalar}")),
    }
}

/// A list that keeps the order of one section's directives, rather than a list of whole sections.
fn is_one_section(items: &[Value]) -> bool {
    let headings = items.iter().filter(|item| item.get(SECTION_ARGUMENT).is_some());
    headings.count() == 1 && items.iter().all(|item| item.as_map().is_some())
}

fn section(name: &str, entries: Vec<(&Value, &Value)>) -> Result<String> {
    let (heading, body): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|(key, _)| key.as_str() == Some(SECTION_ARGUMENT));
    let Some((_, argument)) = heading.first() else {
        return Err(error!("the section <{name}> has no argument").hint("give it under the key `this`"));
    };
    let body = body.into_iter().map(|(key, value)| Ok(directive(&key.to_string(), value)? + "\n"));
    Ok(format!("<{name} {argument}>\n{}</{name}>\n", body.collect::<Result<String>>()?))
}
