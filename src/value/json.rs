//! JSON as Python's `json` module reads and writes it.

use super::{Count, MAX_VALUES, Value, float_repr};
use crate::error::{Result, error};

/// The arguments of `json.dumps`. The default is Python's; Salt's own wrapper turns `ensure_ascii` off.
#[derive(Clone, Debug)]
pub(crate) struct JsonOptions {
    /// Spaces for each level; `None` writes one line.
    pub indent: Option<usize>,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
    /// What goes between items, and what goes after a key.
    pub separators: Option<(String, String)>,
}

impl Default for JsonOptions {
    fn default() -> Self {
        Self { indent: None, sort_keys: false, ensure_ascii: true, separators: None }
    }
}

pub(crate) fn loads(text: &str) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    let bad = |cause| error!("bad JSON: {cause}").hint("check the commas, quotes and brackets there");
    if text.len() > MAX_VALUES && serde_json::from_str::<Count>(text).map_err(bad)?.0 > MAX_VALUES {
        return Err(error!("the JSON holds more than {MAX_VALUES} values").hint("split it up"));
    }
    serde_json::from_str(text).map_err(bad)
}

pub(crate) fn dumps(value: &Value, options: &JsonOptions) -> String {
    let (comma, colon) = match &options.separators {
        Some((comma, colon)) => (comma.as_str(), colon.as_str()),
        None => (if options.indent.is_some() { "," } else { ", " }, ": "),
    };
    let mut writer = Writer { out: String::new(), options, comma, colon };
    writer.value(value, 0);
    writer.out
}

struct Writer<'a> {
    out: String,
    options: &'a JsonOptions,
    comma: &'a str,
    colon: &'a str,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, depth: usize) {
        match value {
            Value::Str(_) | Value::Bytes(_) => self.quoted(value),
            Value::List(items) => self.members(['[', ']'], items.iter().map(|item| (None, item)), depth),
            Value::Map(entries) => {
                let sorted = self.options.sort_keys.then(|| entries.sorted_by_key()).flatten();
                let pairs = sorted.unwrap_or_else(|| entries.iter().collect());
                self.members(['{', '}'], pairs.into_iter().map(|(key, value)| (Some(key), value)), depth);
            }
            scalar => self.out.push_str(&bare(scalar)),
        }
    }

    fn members<'v>(
        &mut self,
        [open, close]: [char; 2],
        members: impl ExactSizeIterator<Item = (Option<&'v Value>, &'v Value)>,
        depth: usize,
    ) {
        let count = members.len();
        self.out.push(open);
        for (number, (key, value)) in (1..).zip(members) {
            self.new_line(depth + 1);
            if let Some(key) = key {
                self.quoted(key);
                self.out.push_str(self.colon);
            }
            self.value(value, depth + 1);
            if number < count {
                self.out.push_str(self.comma);
            } else {
                self.new_line(depth);
            }
        }
        self.out.push(close);
    }

    fn new_line(&mut self, depth: usize) {
        const WIDEST_INDENT: usize = 256;
        if let Some(indent) = self.options.indent {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n(' ', indent.min(WIDEST_INDENT) * depth));
        }
    }

    fn quoted(&mut self, value: &Value) {
        let escaped = serde_json::Value::String(bare(value)).to_string();
        for character in escaped.chars() {
            if character < '\x7f' || !self.options.ensure_ascii {
                self.out.push(character);
            } else {
                self.out
                    .extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
            }
        }
    }
}

fn bare(scalar: &Value) -> String {
    match scalar {
        Value::None => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Float(number) => float_repr(*number).replace("nan", "NaN").replace("inf", "Infinity"),
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn json_is_written_as_python_writes_it() {
        let data = Value::from(
            map! { "b" => vec![1e16, f64::NAN], "a" => map! { 1 => "я😀\n\x7f" }, "c" => map! {} },
        );
        let one_line = r#"{"b": [1e+16, NaN], "a": {"1": "\u044f\ud83d\ude00\n\u007f"}, "c": {}}"#;
        assert_eq!(dumps(&data, &JsonOptions::default()), one_line);
        let options = JsonOptions { indent: Some(1), sort_keys: true, ensure_ascii: false, separators: None };
        let indented =
            "{\n \"a\": {\n  \"1\": \"я😀\\n\x7f\"\n },\n \"b\": [\n  1e+16,\n  NaN\n ],\n \"c\": {}\n}";
        assert_eq!(dumps(&data, &options), indented);
    }

    #[test]
    fn json_is_read_in_order_and_not_too_deep() {
        assert_eq!(loads("\u{feff}{\"b\": 1, \"a\": [0.1]}").unwrap().to_string(), "{'b': 1, 'a': [0.1]}");
        assert!(loads(&"[".repeat(100_000)).unwrap_err().message().contains("recursion limit"));
    }

    #[test]
    fn a_float_keeps_its_last_digit() {
        for text in ["0.9856906946328695", "212.91890726713459", "2.2250738585072011e-308"] {
            assert_eq!(loads(text).unwrap(), Value::Float(text.parse().unwrap()));
        }
    }
}
