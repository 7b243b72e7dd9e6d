//! Runs the tree's own Python in one interpreter, which starts when it is first needed.
//!
//! A request starts a conversation: Python may call any number of brine's functions before it gives its outcome.
//! Whoever started it passes each message on, so the controller can hold one with a host's Python.

mod interpreter;
mod json;

use std::cell::Cell;

pub(crate) use interpreter::{end_interpreter, exchange};
pub(crate) use json::decode;
#[cfg(feature = "controller")]
pub(crate) use json::encode;

use crate::arguments::{Call, FromValue};
use crate::error::{Error, Kind, Place, Result};
use crate::value::{Map, Value, map};

/// The function of the host's table that passes one message to Python and gives its reply.
#[cfg(feature = "controller")]
pub(crate) const EXCHANGE: &str = "python.exchange";

/// What the functions that only the bridge calls start with.
#[cfg(feature = "controller")]
pub(crate) const OWN_PREFIX: &str = "python.";

/// How to get `name` from Salt, if Salt 3006 or 3008 has its module among this `kind`, such as `states`.
pub(crate) fn borrowing_advice(kind: &str, name: &str) -> Option<String> {
    let module = name.split('.').next()?;
    let lists = include_str!("salt_modules.txt").split("\n\n");
    let mut known = lists.filter_map(|list| list.strip_prefix(kind)).flat_map(str::split_whitespace);
    known.any(|own| own == module).then(|| {
        format!("Salt has a module '{module}'; to borrow from it, name the site-packages folder of a Salt in `python_libraries`")
    })
}

/// What comes before the name of a state when Python calls it through `__states__`.
pub(crate) const STATE_PREFIX: &str = "state:";

pub(crate) enum Outcome {
    Done(Value),
    /// No module of the tree gives the function that was asked for, and why.
    Missing(Error),
}

impl Outcome {
    pub fn required(self) -> Result<Value> {
        match self {
            Self::Done(value) => Ok(value),
            Self::Missing(why) => Err(why),
        }
    }
}

/// Sends `request` with `exchange`, and answers Python's calls with `serve` until it has an outcome.
pub(crate) fn converse(
    request: Map,
    exchange: &dyn Fn(Map) -> Result<Map>,
    serve: &dyn Fn(&str, Call) -> Result<Value>,
) -> Result<Outcome> {
    // Python is told only the text of a failed call, and its own failure most likely follows from that.
    let kind = Cell::new(Kind::Other);
    let serve =
        |function: &str, call| serve(function, call).inspect_err(|cause| kind.set(cause.kind().clone()));
    let mut reply = answer_calls(request, exchange, &|_| true, &serve)?;
    match reply.take("result") {
        Some(result) => Ok(Outcome::Done(result)),
        None if reply.flag("missing") && reply.flag("lacks_salt") => {
            Ok(Outcome::Missing(failure(&reply).of_kind(Kind::NeedsSalt)))
        }
        None if reply.flag("missing") => Ok(Outcome::Missing(failure(&reply))),
        None if reply.flag("is_no_key") => Err(failure(&reply).of_kind(Kind::NoKey)),
        None => Err(failure(&reply).of_kind(kind.take())),
    }
}

/// Sends `message`, answers the calls of functions that it `knows`, and gives the first reply that is not one.
pub(crate) fn answer_calls(
    mut message: Map,
    exchange: &dyn Fn(Map) -> Result<Map>,
    knows: &dyn Fn(&str) -> bool,
    serve: &dyn Fn(&str, Call) -> Result<Value>,
) -> Result<Map> {
    loop {
        let mut reply = exchange(message)?;
        let Some(function) = reply.text("call").filter(|name| knows(name)).map(str::to_owned) else {
            return Ok(reply);
        };
        let mut part = |name| reply.take(name).unwrap_or_default();
        let call =
            Call { positional: Vec::from_value(part("args"))?, named: Map::from_value(part("kwargs"))? };
        message = map! { "resume" => part("resume") };
        match serve(&function, call) {
            Ok(answer) => message.set("answer", answer),
            Err(cause) => message.set("failure", format!("{function}: {cause}")),
        }
    }
}

fn failure(reply: &Map) -> Error {
    let mut error = Error::new(reply.text("error").unwrap_or("Python gave no result"));
    if let Some(file) = reply.text("file") {
        let line = reply.get("line").and_then(Value::as_int).and_then(|line| line.try_into().ok());
        error = error.at(Place::new(file, line.unwrap_or(0)));
    }
    match reply.text("hint") {
        Some(hint) => error.hint(hint),
        None => error,
    }
}
