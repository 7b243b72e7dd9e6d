//! A function's arguments, from the words of a command line.

use crate::arguments::Call;
use crate::value::Value;
use crate::yaml;

/// `name=value` is a named argument. Values are read as YAML, but for those named in `as_text`.
pub(super) fn call(words: &[String], as_text: &[String]) -> Call {
    let mut call = Call::default();
    for word in words {
        match Call::split_named(word) {
            Some((name, text)) if as_text.iter().any(|kept| kept == name) => {
                call.named.set(name, Value::from(text))
            }
            Some((name, text)) => call.named.set(name, yaml::command_line_value(text)),
            None => call.positional.push(yaml::command_line_value(word)),
        }
    }
    crate::secrets::learn_from(&call.named);
    call
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn only_a_plain_name_before_the_sign_makes_a_named_argument() {
        let words = ["echo a=b", "a==b", "test=1", "pillar={k: [1]}", "id=007"].map(String::from);
        let call = call(&words, &["id".into()]);
        assert_eq!(call.positional, ["echo a=b".into(), "a==b".into()]);
        assert_eq!(call.named, map! { "test" => 1, "pillar" => map! { "k" => vec![1] }, "id" => "007" });
    }
}
