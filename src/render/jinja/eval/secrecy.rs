//! Follows secrets through a template, so that whatever is made of one is known to be a secret too.

use std::rc::Rc;
use std::sync::Arc;

use super::call::PICK_AND_MERGE;
use super::{Machine, Special};
use crate::error::Result;
use crate::render::jinja::object::{Object, SequenceKind};
use crate::render::jinja::syntax::tree::{Argument, Expr, ExprKind, Operator};
use crate::render::jinja::{Rendered, limits};
use crate::secrets::{self, Inputs, stand_in};
use crate::value::Value;

/// Filters and methods that hand on a part of a collection as it is, or only tell its size or a place in it.
const PICKS: &[&str] = &[
    "append",
    "count",
    "d",
    "default",
    "extend",
    "find",
    "get",
    "index",
    "insert",
    "items",
    "keys",
    "length",
    "pop",
    "rfind",
    "setdefault",
    "traverse",
    "update",
    "values",
    "wordcount",
];

/// The value of an expression, kept until the one around it is done.
pub(super) struct Operand {
    object: Object,
    /// Whether the template's words show that it is no short secret, whatever it equals.
    is_plain: bool,
}

impl Machine<'_> {
    /// `operands` is where those of `expr` start.
    #[inline(never)]
    pub(super) fn follow(&self, expr: &Expr, operands: usize, value: Result<Object>) -> Result<Object> {
        if let (Ok(value), Some(name)) = (&value, key_read(expr)) {
            learn_by_name(name, value);
        }
        if !secrets::has_any() {
            return value;
        }
        let mut stack = self.operands.borrow_mut();
        let start = operands.min(stack.len());
        let given = &stack[start..];
        let value = match value {
            Ok(value) => value,
            Err(cause)
                if stand_in::is_on()
                    && makes_text(expr, given)
                    && inputs(given, false).secrets().next().is_some() =>
            {
                return Err(stand_in::blame(cause));
            }
            Err(cause) => return Err(cause),
        };
        if makes_text(expr, given) {
            derive(given, &value, only_joins(expr))?;
        }
        stack.truncate(start);
        let is_plain = short_text(&value).is_some_and(|text| is_plain(expr, &text));
        stack.push(Operand { object: unspent(&value), is_plain });
        Ok(value)
    }

    /// For a block's text that goes through a filter.
    pub(super) fn follow_block(&self, text: Object, result: &Object) -> Result<()> {
        if secrets::has_any() {
            derive(&[Operand { object: text, is_plain: false }], result, false)
        } else {
            Ok(())
        }
    }

    /// `value` has just been written to `out`, as its last `length` bytes.
    pub(super) fn follow_print(&self, value: &Object, length: usize, out: &mut Rendered) -> Result<()> {
        if !secrets::has_any() {
            return Ok(());
        }
        let start = out.text.len() - length;
        let is_plain = self.operands.borrow().last().is_some_and(|operand| operand.is_plain);
        if value.as_str() != Some(&out.text[start..]) && !matches!(value, Object::Int(_) | Object::Special(_))
        {
            let printed = [out.text[start..].to_owned()];
            limits::hold(inputs(&[Operand { object: value.clone(), is_plain }], true).gave(&printed));
        }
        let printed = &out.text[start..];
        if !is_plain && secrets::is_short_secret(printed) {
            out.secrets.push(start..out.text.len());
        } else if self.options.sls && secrets::occur_in(printed) {
            learn_as_yaml(printed);
        }
        Ok(())
    }
}

/// What the YAML parser is going to make of it, in quotes or not, may be another text.
fn learn_as_yaml(printed: &str) {
    const LONGEST: usize = 4096;
    let is_simple = printed.chars().all(|letter| letter.is_alphanumeric() || "-_./+=$".contains(letter));
    if printed.len() > LONGEST || (is_simple && !printed.starts_with(|first: char| first.is_ascii_digit())) {
        return;
    }
    let mut inputs = Inputs::default();
    inputs.add_text(printed, false);
    for quote in ["", "'", "\""] {
        if let Ok(document) = crate::yaml::load(&format!("{quote}{printed}{quote}"), "") {
            inputs.gave(&texts_of(&document.value));
        }
    }
}

pub(crate) fn texts_of(value: &Value) -> Vec<String> {
    match value {
        Value::List(items) => items.iter().flat_map(texts_of).collect(),
        Value::Map(entries) => entries.values().flat_map(texts_of).collect(),
        Value::None | Value::Bool(_) => Vec::new(),
        Value::Bytes(bytes) => vec![String::from_utf8_lossy(bytes).into_owned(), value.to_string()],
        scalar => vec![scalar.to_string()],
    }
}

/// A value that a template reads under a secret's key, or gives to a variable of such a name, is one.
pub(super) fn learn_by_name(name: &str, value: &Object) {
    let is_scalar = matches!(value, Object::Str(_) | Object::Markup(_) | Object::Int(_) | Object::Bytes(_));
    if is_scalar
        && secrets::is_secret_key(name)
        && let Ok(value) = value.to_value()
    {
        secrets::learn_from(&crate::value::map! { name => value });
    }
}

/// The last key of `a.b`, `a['b']`, `a.get('b')` and `salt['pillar.get']('a:b')`.
fn key_read(expr: &Expr) -> Option<&str> {
    fn constant(expr: &Expr) -> Option<&str> {
        if let ExprKind::Str(text) = &*expr.kind { Some(text) } else { None }
    }
    match &*expr.kind {
        ExprKind::Attribute(_, name) => Some(name),
        ExprKind::Item(_, key) => constant(key),
        ExprKind::Call(callee, arguments) if key_read(callee)?.ends_with("get") => match arguments.first()? {
            Argument::Positional(key) => constant(key)?.rsplit(':').next(),
            _ => None,
        },
        _ => None,
    }
}

fn is_plain(expr: &Expr, text: &str) -> bool {
    match &*expr.kind {
        ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Str(_) => true,
        ExprKind::Variable(name) => secrets::is_plain_under(name, text),
        ExprKind::Attribute(owner, _) if matches!(&*owner.kind, ExprKind::Variable(name) if &**name == "loop") => {
            true
        }
        ExprKind::Filter(_, filter) if matches!(&*filter.name, "length" | "count") => true,
        ExprKind::Filter(input, filter)
            if matches!(&*filter.name, "int" | "string" | "default" | "d" | "trim") =>
        {
            is_plain(input, text)
        }
        _ => key_read(expr).is_some_and(|key| secrets::is_plain_under(key, text)),
    }
}

fn short_text(object: &Object) -> Option<String> {
    let text = match object {
        Object::Int(_) | Object::Float(_) => object.to_text().ok()?.to_string(),
        _ => object.as_str().filter(|text| text.len() < 32)?.to_owned(),
    };
    secrets::is_short_secret(&text).then_some(text)
}

/// A generator is empty once it has been read.
fn unspent(object: &Object) -> Object {
    match object {
        Object::Sequence(items) if items.kind == SequenceKind::Generator => {
            Object::list(items.items().clone())
        }
        _ => object.clone(),
    }
}

/// Whether an expression may give text that is made of its operands.
fn makes_text(expr: &Expr, operands: &[Operand]) -> bool {
    match &*expr.kind {
        ExprKind::Slice(..) | ExprKind::Negate(_) | ExprKind::Concat(_) | ExprKind::Arithmetic(..) => true,
        ExprKind::Item(..) => {
            operands.iter().any(|one| matches!(one.object, Object::Int(_)))
                && operands.iter().any(|one| one.object.as_str().is_some())
        }
        ExprKind::Filter(_, filter) => !PICKS.contains(&&*filter.name),
        ExprKind::Call(..) => match operands.first().and_then(|callee| callee.object.as_special()) {
            Some(Special::Method(_, name)) => !PICKS.contains(name),
            // A database's answer is not made of the password that it took to ask.
            Some(Special::SaltName(name)) => {
                !PICK_AND_MERGE.contains(&name.as_str())
                    && !["mysql.", "postgres."].iter().any(|module| name.starts_with(module))
            }
            // What a macro prints is followed inside it.
            _ => false,
        },
        _ => false,
    }
}

/// Whether a long secret is sure to come out as it went in.
fn only_joins(expr: &Expr) -> bool {
    matches!(&*expr.kind, ExprKind::Concat(_) | ExprKind::Arithmetic(_, Operator::Add, _))
}

fn derive(operands: &[Operand], result: &Object, only_joins: bool) -> Result<()> {
    let is_long_text =
        |one: &Operand| one.object.as_str().is_some() && (one.is_plain || short_text(&one.object).is_none());
    if only_joins && operands.iter().all(is_long_text) {
        return Ok(());
    }
    let mut outputs = Vec::new();
    new_texts(result, &mut outputs, 0);
    // A number or a dictionary is made of a secret only if that was itself an operand, as with `int` or `load_json`.
    let is_parsed = outputs.is_empty()
        && matches!(result, Object::Int(_) | Object::Float(_) | Object::Dict(_) | Object::Sequence(_));
    if outputs.is_empty() && !is_parsed {
        return Ok(());
    }
    let inputs = inputs(operands, !is_parsed);
    if inputs.secrets().next().is_some() {
        if matches!(result, Object::Dict(_) | Object::Int(_) | Object::Float(_))
            || (matches!(result, Object::Sequence(_)) && is_parsed)
        {
            outputs.extend(unspent(result).to_value().iter().flat_map(texts_of));
        }
        limits::hold(inputs.gave(&outputs));
    }
    limits::check()
}

/// The strings that nothing else holds, and that the operation must therefore have made.
fn new_texts(object: &Object, found: &mut Vec<String>, depth: usize) {
    match object {
        Object::Str(text) | Object::Markup(text) if Arc::strong_count(text) == 1 => {
            found.push(text.to_string())
        }
        Object::Bytes(bytes) if Rc::strong_count(bytes) == 1 => {
            found.push(String::from_utf8_lossy(bytes).into_owned())
        }
        Object::Sequence(items) if Rc::strong_count(items) == 1 && depth < 4 => {
            items.items().iter().for_each(|item| new_texts(item, found, depth + 1))
        }
        _ => {}
    }
}

fn inputs(operands: &[Operand], with_collections: bool) -> Inputs {
    let mut inputs = Inputs::default();
    for operand in operands {
        let object = match operand.object.as_special() {
            Some(Special::Method(receiver, _)) => receiver,
            _ => &operand.object,
        };
        match object {
            Object::Special(special) => inputs.add_text(&special.to_text(), false),
            Object::Sequence(_) | Object::Dict(_) | Object::Set(_) if with_collections => {
                // Parts that are not data, such as undefined ones, must not hide the rest.
                let stand_ins = crate::render::jinja::object::StandIns::default();
                stand_ins.copy(&unspent(object)).iter().for_each(|value| inputs.add(value))
            }
            Object::Bytes(bytes) => inputs.add_text(&String::from_utf8_lossy(bytes), true),
            Object::Str(_) | Object::Markup(_) | Object::Int(_) | Object::Float(_) => {
                object.to_text().iter().for_each(|text| inputs.add_text(text, !operand.is_plain))
            }
            _ => {}
        }
    }
    inputs
}
