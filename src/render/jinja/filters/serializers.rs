//! Filters to and from YAML and JSON.

use super::Table;
use crate::error::{Error, Result, error};
use crate::render::jinja::args::{Arg, Args};
use crate::render::jinja::eval::{Machine, Special};
use crate::render::jinja::object::{Object, yaml_double_quoted};
use crate::render::jinja::syntax::tree::Format;
use crate::render::jinja::{Rendered, limits};
use crate::value::json::{self, JsonOptions};
use crate::value::{Map, Value};
use crate::yaml::{self, DumpOptions};

pub(super) const FILTERS: Table = &[
    ("dict_to_sls_yaml_params", |machine, it, args| {
        let [flow] = args.bind(["flow_style"])?;
        let flow = flow_style(&flow, false)?;
        dump(machine, it, |value| {
            let Value::Map(entries) = value else { return Err(it.is_not("a dictionary")) };
            Ok(to_yaml(&entries.into_iter().map(|entry| Map::from_iter([entry])).collect(), flow))
        })
    }),
    ("json", |machine, it, args| {
        let [sort_keys, indent] = args.bind(["sort_keys", "indent"])?;
        let options =
            JsonOptions { sort_keys: sort_keys.flag(true)?, ensure_ascii: false, ..json_layout(&indent)? };
        dump(machine, it, |value| Ok(Object::markup(json::dumps(&value, &options))))
    }),
    ("json_decode_dict", encode_strings),
    ("json_decode_list", encode_strings),
    ("json_encode_dict", encode_strings),
    ("json_encode_list", encode_strings),
    ("load_json", |_, it, args| load(it, args, Format::Json)),
    ("load_text", |_, it, args| load(it, args, Format::Text)),
    ("load_yaml", |_, it, args| load(it, args, Format::Yaml)),
    ("tojson", to_json),
    ("yaml", |machine, it, args| {
        let [flow] = args.bind(["flow_style"])?;
        let flow = flow_style(&flow, true)?;
        dump(machine, it, |value| Ok(to_yaml(&value, flow)))
    }),
    ("yaml_dquote", |_, it, args| {
        args.none().and(it.to_text()).map(|text| yaml_double_quoted(&text, false).into())
    }),
    ("yaml_encode", |_, it, args| args.none().and_then(|()| yaml_scalar(it))),
    ("yaml_squote", |_, it, args| args.none().and(it.to_text()).map(|text| yaml_single_quoted(&text).into())),
];

/// Data with an undefined part gives an undefined result, which `| default` can still replace.
pub(super) fn dump(
    machine: &Machine,
    data: &Object,
    write: impl FnOnce(Value) -> Result<Object>,
) -> Result<Object> {
    match first_undefined(data, 0, &mut 0)? {
        Some(cause) => Ok(machine.nothing(cause)),
        None => write(data.to_value()?),
    }
}

fn first_undefined(data: &Object, depth: usize, visited: &mut usize) -> Result<Option<Error>> {
    limits::value_depth(depth)?;
    *visited += 1;
    limits::list_size(*visited)?;
    let parts = match data {
        Object::Undefined(missing) if !missing.lenient => return Ok(Some(missing.error())),
        Object::Sequence(sequence) => sequence.items().clone(),
        Object::Dict(dict) if dict.untouched().is_none() => dict.entries().values().cloned().collect(),
        _ => return Ok(None),
    };
    parts.iter().find_map(|part| first_undefined(part, depth + 1, visited).transpose()).transpose()
}

/// `None` leaves the choice to the dumper.
fn flow_style(given: &Arg, default: bool) -> Result<Option<bool>> {
    if let Some(Object::None) = given.value { Ok(None) } else { given.flag(default).map(Some) }
}

fn to_yaml(value: &Value, flow_style: Option<bool>) -> Object {
    let text = yaml::dump(value, &DumpOptions { flow_style, ..DumpOptions::default() });
    let text = text.trim();
    Object::markup(text.strip_suffix("\n...").unwrap_or(text))
}

fn json_layout(indent: &Arg) -> Result<JsonOptions> {
    const MAX_INDENT: usize = 64;
    match indent.given().map(|_| indent.size()).transpose()? {
        Some(width) if width > MAX_INDENT => Err(error!("`indent` is more than {MAX_INDENT}")),
        indent => Ok(JsonOptions { indent, ..JsonOptions::default() }),
    }
}

fn to_json(machine: &Machine, data: &Object, args: Args) -> Result<Object> {
    let [indent, sort_keys, ensure_ascii, separators] =
        args.bind(["indent", "sort_keys", "ensure_ascii", "separators"])?;
    let separators = separators.given().map(Object::pair).transpose()?;
    let options = JsonOptions {
        sort_keys: sort_keys.flag(false)?,
        ensure_ascii: ensure_ascii.flag(true)?,
        separators: match separators {
            Some((comma, colon)) => Some((comma.text()?.to_owned(), colon.text()?.to_owned())),
            None => None,
        },
        ..json_layout(&indent)?
    };
    dump(machine, data, |value| {
        let escape = |text: String, mark: char| text.replace(mark, &format!("\\u{:04x}", u32::from(mark)));
        Ok(['<', '>', '&', '\''].into_iter().fold(json::dumps(&value, &options), escape).into())
    })
}

fn yaml_scalar(value: &Object) -> Result<Object> {
    match value {
        Object::Str(text) | Object::Markup(text) => Ok(yaml_double_quoted(text, false).into()),
        Object::None | Object::Bool(_) | Object::Int(_) | Object::Float(_) => {
            Ok(to_yaml(&value.to_value()?, None).text()?.into())
        }
        _ => Err(value
            .is_not("a string, number, boolean or None")
            .hint("use `| yaml` for lists and dictionaries")),
    }
}

/// YAML folds a single line break into a space, so each run of them gets one more.
fn yaml_single_quoted(text: &str) -> String {
    let mut out = String::from('\'');
    let mut previous = None;
    for character in text.chars() {
        if character == '\'' || (character == '\n' && previous != Some('\n')) {
            out.push(character);
        }
        out.push(character);
        previous = Some(character);
    }
    out + "'"
}

fn encode_strings(_: &Machine, data: &Object, args: Args) -> Result<Object> {
    fn encoded(value: Value) -> Value {
        match value {
            Value::Str(text) => Value::Bytes(text.into_bytes()),
            Value::List(items) => items.into_iter().map(encoded).collect(),
            Value::Map(entries) => {
                Value::Map(entries.into_iter().map(|(key, value)| (encoded(key), encoded(value))).collect())
            }
            other => other,
        }
    }
    args.none().and(data.to_value()).map(|value| encoded(value).into())
}

fn parse(text: &str, format: Format) -> Result<Value> {
    limits::work(text.len())?;
    match format {
        Format::Yaml => yaml::load(text, "").map(|document| document.value),
        Format::Json => json::loads(text),
        Format::Text => Ok(text.into()),
    }
}

/// Reads rendered text as data. An error names the template's line.
pub(in super::super) fn load_traced(rendered: &Rendered, format: Format) -> Result<Value> {
    parse(&rendered.text, format).map_err(|cause| {
        let line = cause.place().map_or(0, |place| place.line);
        cause.moved_to(rendered.place(line))
    })
}

fn load(source: &Object, args: Args, format: Format) -> Result<Object> {
    args.none()?;
    match (source, source.as_special()) {
        (_, Some(Special::Module(_, rendered))) => load_traced(rendered, format).map(Object::from),
        (Object::Undefined(_), _) => Ok(source.clone()),
        _ if format == Format::Text => Ok(source.clone()),
        _ => parse(&String::from_utf8_lossy(source.binary()?), format).map(Object::from).map_err(|cause| {
            // The line is one of a string, not of a file.
            let line = cause
                .place()
                .map(|place| format!(", in line {} of the text", place.line))
                .unwrap_or_default();
            error!("{}{line}", cause.message()).hint(cause.next_step().unwrap_or("print the text to see it"))
        }),
    }
}
