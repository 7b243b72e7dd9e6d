//! The functions that every template can call by name.

use std::cell::Cell;
use std::rc::Rc;

use super::args::Args;
use super::eval::{Machine, Scope, Special};
use super::object::{Dict, Object, Sequence, SequenceKind};
use super::{filters, limits, methods};
use crate::error::{Error, Result, error};

/// The scope holds the top-level variables of the file that calls.
pub(super) type Global = fn(&Machine, Args, &Scope) -> Result<Object>;

pub(super) const GLOBALS: &[(&str, Global)] = &[
    ("cycler", |_, args, _| cycler(args.rest()?)),
    ("dict", |_, args, _| filled(args, false).map(Object::Dict)),
    ("ifelse", |machine, args, _| machine.call_function("match.ifelse", args)),
    ("joiner", |_, args, _| {
        let [separator] = args.bind(["sep"])?;
        Ok(Special::Joiner { separator: separator.text_or(", ")?.to_owned(), used: Cell::new(false) }.into())
    }),
    ("lipsum", |_, args, _| filler_text(args)),
    ("namespace", |_, args, _| Ok(Special::Namespace(filled(args, false)?).into())),
    ("odict", |_, args, _| filled(args, true).map(Object::Dict)),
    ("raise", |_, args, _| {
        Err(Error::new(args.one("msg")?.to_text()?).hint("the template raised this itself"))
    }),
    ("range", |_, args, _| range(args)),
    ("show_full_context", |machine, args, scope| args.none().and_then(|()| context(machine, scope))),
];

pub(super) fn find(name: &str) -> Option<Global> {
    GLOBALS.iter().find(|(known, _)| *known == name).map(|(_, function)| *function)
}

/// Gives the templates of the `stack` pillar source, which come with a `__stack__`, Salt's names for things.
pub(super) fn add_stack_names(scope: &Scope) {
    let Some(Object::Dict(helpers)) = scope.get("__stack__") else { return };
    let traverse: Global = |machine, mut args, _| {
        let filter = filters::find("traverse").ok_or_else(|| filters::unknown("traverse"))?;
        let data = args.shift("data");
        filter(machine, data.get()?, args)
    };
    helpers.edit(|entries| entries.insert("traverse".into(), Special::Global(traverse).into()));
    for name in ["salt", "grains", "opts"] {
        if let Some(known) = scope.get(name) {
            scope.set(format!("__{name}__").into(), known);
        }
    }
}

fn filled(args: Args, ordered: bool) -> Result<Rc<Dict>> {
    let dict = Dict::empty(ordered);
    methods::update(&dict, args).map(|()| dict)
}

fn cycler(items: Vec<Object>) -> Result<Object> {
    if items.is_empty() {
        return Err(error!("`cycler` has nothing to cycle through").hint("give it some values"));
    }
    Ok(Special::Cycler { items: Sequence::new(SequenceKind::Tuple, items), position: Cell::new(0) }.into())
}

fn range(args: Args) -> Result<Object> {
    /// The same as in Jinja's sandbox.
    const MAX_RANGE: usize = 100_000;
    let bounds = args.rest()?.iter().map(Object::int).collect::<Result<Vec<_>>>();
    let (start, stop, step) = match bounds.map_err(|cause| cause.during("`range`"))?[..] {
        [stop] => (0, stop, 1),
        [start, stop] => (start, stop, 1),
        [start, stop, step] if step != 0 => (start, stop, step),
        _ => {
            return Err(error!("bad arguments for `range`")
                .hint("it takes ([start,] stop[, step]), and no step of zero"));
        }
    };
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
    let inside = numbers.take_while(|number| if step > 0 { *number < stop } else { *number > stop });
    let items: Vec<_> = inside.take(MAX_RANGE + 1).map(Object::Int).collect();
    if items.len() > MAX_RANGE {
        return Err(error!("`range` would give more than {MAX_RANGE} numbers").hint("check its bounds"));
    }
    limits::work(items.len())?;
    Ok(Object::sequence(SequenceKind::Range { start, stop, step }, items))
}

/// The variables, with those that are not data described in words.
fn context(machine: &Machine, scope: &Scope) -> Result<Object> {
    let context = Dict::empty(false);
    for name in scope.names().iter().rev().filter(|name| &***name != "self") {
        let Some(value) = scope.get(name).filter(|value| !value.is_undefined()) else { continue };
        machine.complete(&value)?;
        let described = value.as_special().map(|special| format!("<{}>", special.kind()).into());
        context.insert((**name).into(), described.unwrap_or(value))?;
    }
    Ok(Object::Dict(context))
}

fn filler_text(args: Args) -> Result<Object> {
    const WORDS: [&str; 12] =
        ["lorem", "ipsum", "dolor", "sit", "amet", "elit", "sed", "tempor", "magna", "enim", "minim", "aute"];
    let [count, html, fewest, most] = args.bind(["n", "html", "min", "max"])?;
    let (count, html, fewest) = (count.size_or(5)?, html.flag(true)?, fewest.size_or(20)?);
    let most = most.size_or(100)?.max(fewest + 1);
    limits::list_size(count.saturating_mul(most))?;
    let paragraphs = (0..count).map(|_| {
        let words: Vec<_> =
            (0..fastrand::usize(fewest..most)).filter_map(|_| fastrand::choice(WORDS)).collect();
        let sentence = methods::capitalize(&words.join(" ")) + ".";
        if html { format!("<p>{sentence}</p>") } else { sentence }
    });
    let paragraphs: Vec<_> = paragraphs.collect();
    Ok(if html { Object::markup(paragraphs.join("\n")) } else { paragraphs.join("\n\n").into() })
}
