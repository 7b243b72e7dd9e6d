//! Salt's `xml` filter.

use super::Table;
use super::serializers::dump;
use crate::error::{Result, error};
use crate::render::jinja::object::Object;
use crate::value::Value;

pub(super) const FILTERS: Table = &[("xml", |machine, it, args| {
    args.none()?;
    dump(machine, it, |data| {
        let mut entries = data.as_map().into_iter().flatten();
        let (Some((tag, content)), None) = (entries.next(), entries.next()) else {
            return Err(error!("XML needs a single root").hint("give it a dictionary with one key"));
        };
        let mut out = String::from("<?xml version=\"1.0\" ?>\n");
        write_element(&tag.to_string(), content, 0, &mut out).map(|()| Object::markup(out))
    })
})];

fn escaped(value: &Value) -> String {
    value.to_string().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn is_nested(value: &Value) -> bool {
    matches!(value, Value::Map(_) | Value::List(_))
}

/// A list repeats the element. In a dictionary, plain values are attributes and the others are elements.
fn write_element(tag: &str, content: &Value, depth: usize, out: &mut String) -> Result<()> {
    let margin = " ".repeat(depth);
    match content {
        Value::List(items) => return items.iter().try_for_each(|item| write_element(tag, item, depth, out)),
        Value::Map(entries) => {
            let (children, attributes): (Vec<_>, Vec<_>) =
                entries.iter().partition(|(_, value)| is_nested(value));
            out.push_str(&format!("{margin}<{}", name(tag)?));
            for (key, value) in attributes {
                out.push_str(&format!(" {}=\"{}\"", name(&key.to_string())?, escaped(value)));
            }
            let mut inside = String::new();
            for (key, value) in children {
                write_element(&key.to_string(), value, depth + 1, &mut inside)?;
            }
            out.push_str(&if inside.is_empty() {
                "/>\n".to_owned()
            } else {
                format!(">\n{inside}{margin}</{tag}>\n")
            });
        }
        Value::None => return Err(error!("the element <{tag}> is None").hint("use an empty string")),
        Value::Str(text) if text.is_empty() => out.push_str(&format!("{margin}<{}/>\n", name(tag)?)),
        text => out.push_str(&format!("{margin}<{}>{}</{tag}>\n", name(tag)?, escaped(text))),
    }
    crate::render::jinja::limits::text_size(out.len())
}

fn name(text: &str) -> Result<&str> {
    let starts_well = text.starts_with(|first: char| first.is_alphabetic() || first == '_');
    let is_valid = starts_well && text.chars().all(|it| it.is_alphanumeric() || "_-.:".contains(it));
    is_valid.then_some(text).ok_or_else(|| error!("'{text}' cannot be a name in XML").hint("rename the key"))
}
