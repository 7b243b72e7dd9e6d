//! Salt's `nested` layout for any value.

use console::Color;

use super::Palette;
use crate::value::Value;

pub(super) fn nested(value: &Value, indent: usize, palette: Palette) -> String {
    let mut layout = Layout { text: String::new(), palette };
    layout.value(value, indent, "");
    layout.text
}

struct Layout {
    text: String,
    palette: Palette,
}

impl Layout {
    fn line(&mut self, indent: usize, colour: Color, text: &str) {
        self.text += &format!("{:indent$}{}\n", "", self.palette.paint(colour, text));
    }

    fn value(&mut self, value: &Value, indent: usize, bullet: &str) {
        match value {
            Value::Str(text) => {
                for (number, line) in text.lines().enumerate() {
                    let lead = if number == 0 { bullet } else { &"  "[..bullet.len()] };
                    self.line(indent, Color::Green, &format!("{lead}{line}"));
                }
            }
            Value::List(items) => {
                for item in items {
                    let is_container = matches!(item, Value::List(_) | Value::Map(_));
                    if is_container {
                        self.line(indent, Color::Green, "|_");
                    }
                    self.value(item, indent + if is_container { 2 } else { 0 }, "- ");
                }
            }
            Value::Map(entries) => {
                if indent > 0 {
                    self.line(indent, Color::Cyan, "----------");
                }
                let mut rows: Vec<_> = entries.iter().map(|(key, value)| (key.to_string(), value)).collect();
                if !entries.ordered {
                    rows.sort_by(|a, b| a.0.cmp(&b.0));
                }
                for (key, value) in rows {
                    self.line(indent, Color::Cyan, &format!("{key}:"));
                    self.value(value, indent + 4, "");
                }
            }
            scalar => self.line(indent, Color::Yellow, &format!("{bullet}{scalar}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn the_layout_is_salts() {
        let items = vec![Value::from("x\ny"), map! { "k" => () }.into(), vec![1].into()];
        let text =
            nested(&map! { "web1" => map! { "b" => items, "a" => true } }.into(), 0, Palette::default());
        let expected = "web1:\n    ----------\n    a:\n        True\n    b:\n        - x\n          y\n        |_\n          \
                        ----------\n          k:\n              None\n        |_\n          - 1\n";
        assert_eq!(text, expected);
    }
}
