//! Slots: arguments such as `__slot__:salt:user.info(www).home ~ /site`, filled as their state runs.

use crate::arguments::Call;
use crate::contract::ActingRun;
use crate::error::{Result, error};
use crate::system::Writer;
use crate::value::{Map, Value};

const MARK: &str = "__slot__:";

/// Whether any argument may be known only when its state runs.
pub(crate) fn occur_in(arguments: &Map) -> bool {
    arguments.values().any(|value| value.to_string().contains(MARK))
}

/// Fills slots as deep as Salt looks: an argument, its items or values, and the values of its items.
pub(super) fn fill(arguments: &mut Map, host: &Writer, run: &dyn ActingRun) -> Result<()> {
    let fill_one = |value: &mut Value| -> Result<()> {
        if let Some(text) = value.as_str().and_then(|text| text.strip_prefix(MARK)) {
            *value = Slot::parse(text)?.evaluate(host, run)?;
        }
        Ok(())
    };
    let fill_values = |value: &mut Value| match value {
        Value::Map(entries) => entries.values_mut().try_for_each(&fill_one),
        other => fill_one(other),
    };
    arguments.iter_mut().try_for_each(|(name, argument)| {
        match argument {
            Value::List(items) => items.iter_mut().try_for_each(&fill_values),
            other => fill_values(other),
        }
        .map_err(|cause| cause.during(format_args!("the slot in `{name}`")))
    })
}

#[derive(Debug, PartialEq)]
struct Slot<'a> {
    function: &'a str,
    call: Call,
    /// Keys to follow into what the function returns, with dots between them.
    path: Option<&'a str>,
    suffix: Option<&'a str>,
}

impl<'a> Slot<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let parsed = text.strip_prefix("salt:").and_then(|text| {
            let (function, rest) = text.split_once('(')?;
            let (call, rest) = parse_arguments(rest)?;
            let (path, suffix) = rest.split_once('~').map_or((rest, None), |(path, text)| (path, Some(text)));
            let path = path.split_once('.').map(|(_, keys)| keys.trim());
            Some(Self { function: function.trim(), call, path, suffix: suffix.map(unquoted) })
        });
        parsed.ok_or_else(|| error!("it is malformed").hint("write __slot__:salt:module.function(arguments)"))
    }

    fn evaluate(self, host: &Writer, run: &dyn ActingRun) -> Result<Value> {
        let mut value = run.call(host, self.function, self.call)?.value;
        if let Some(path) = self.path {
            value = value.traverse(path, ".").cloned().unwrap_or_default();
        }
        match (value, self.suffix) {
            (value, None) => Ok(value),
            (Value::Str(text), Some(suffix)) => Ok(Value::Str(text + suffix)),
            (other, Some(_)) => {
                Err(error!("{} gave {}, which `~` cannot add text to", self.function, other.kind())
                    .hint("pick a string out of it with `.key`"))
            }
        }
    }
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['"', '\''].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// Reads up to the closing bracket, and returns what follows it. As in Salt, every argument is a
/// string, and spaces count only inside quotes.
fn parse_arguments(text: &str) -> Option<(Call, &str)> {
    let mut call = Call::default();
    let (mut key, mut word) = (None, None::<String>);
    let mut quote = None;
    let mut depth = 0usize;
    let mut characters = text.chars();
    loop {
        let character = characters.next()?;
        match (quote, character) {
            (_, '\\') => {
                let escaped = characters.next()?;
                let word = word.get_or_insert_default();
                if quote.is_some_and(|quote| escaped != quote && escaped != '\\') {
                    word.push('\\');
                }
                word.push(escaped);
            }
            (Some(open), _) if open == character => quote = None,
            (None, '"' | '\'') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (None, ',' | ')') if depth == 0 => {
                match (key.take(), word.take()) {
                    (Some(key), value) => call.named.set(key, value.unwrap_or_default()),
                    (None, value) => call.positional.extend(value.map(Value::Str)),
                }
                if character == ')' {
                    return Some((call, characters.as_str()));
                }
            }
            (None, '=') if depth == 0 && key.is_none() => key = word.take(),
            (None, _) if character.is_whitespace() => {}
            _ => {
                match (quote, character) {
                    (None, '(' | '[' | '{') => depth += 1,
                    (None, ')' | ']' | '}') => depth = depth.checked_sub(1)?,
                    _ => {}
                }
                word.get_or_insert_default().push(character);
            }
        }
    }
}

#[cfg(fuzzing)]
pub(crate) fn fuzz(text: &str) {
    let _ = Slot::parse(text);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn a_slot_has_arguments_a_path_and_a_suffix() {
        let slot =
            Slot::parse(r#"salt:cmd.run_all("echo ~, (a)", [1, 2], cwd = /tmp).stdout.x ~ ' b'"#).unwrap();
        let call =
            Call { positional: vec!["echo ~, (a)".into(), "[1,2]".into()], named: map! { "cwd" => "/tmp" } };
        assert_eq!(slot, Slot { function: "cmd.run_all", call, path: Some("stdout.x"), suffix: Some(" b") });
    }

    #[test]
    fn malformed_slots_are_refused() {
        for text in ["salt:test.echo", "salt:test.echo(a", "salt:test.echo('a)", "salt:f(])", "other:f()"] {
            assert!(Slot::parse(text).is_err(), "{text}");
        }
    }
}
