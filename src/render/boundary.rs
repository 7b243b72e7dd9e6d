//! Which of the controller's functions a host may call: none, but for those that its own states need.

use super::python::Kind;
use super::{Renderer, functions};
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::value::Value;

/// What brine's own states ask for: database settings, `test.check_pillar` and `module.run`.
const FOR_STATES: &[&str] = &["config.option", "pillar.get", "sys.argspec", "sys.list_functions"];

/// What the bridge to a tree's Python asks for.
const FOR_PYTHON: &[&str] = &[
    "python.setup",
    "grains.get",
    "grains.items",
    "log.error",
    "log.warning",
    "pillar.items",
    "slsutil.deserialize",
    "slsutil.serialize",
];

/// What it and borrowed modules ask for besides, with `python_libraries`.
const FOR_BORROWED: &[&str] =
    &["config.get", "config.merge", "pillar.item", "python.lenders", "python.library"];

const LARGEST_ARGUMENTS: usize = 4 << 20;

impl Renderer<'_> {
    /// `is_named` tells whether the host's steps, or the file that its Python is rendering, name the function.
    pub(super) fn admit(&self, function: &str, call: &Call, is_named: bool, runs_python: bool) -> Result<()> {
        let sources = self.python()?;
        let runs_python = runs_python
            || self.tree.libraries.is_on()
            || [Kind::Modules, Kind::States].iter().any(|kind| sources.has_any(*kind));
        let is_wanted = || is_named || sources.mentions(function);
        let (is_open, next_step) = match functions::find(function) {
            Some(entry) if entry.open_to_hosts => (
                FOR_STATES.contains(&function)
                    || (runs_python && FOR_PYTHON.contains(&function))
                    || (self.tree.libraries.is_on() && FOR_BORROWED.contains(&function))
                    || is_wanted(),
                "write its whole name in the state or the Python that calls it",
            ),
            None if function == "mine.get" => (sources.mentions(function), FROM_JINJA),
            // The host has these itself, and from here they would bring along any file that it names.
            _ if functions::is_built_in(function) => (false, FROM_JINJA),
            // The tree's own, which run on the host.
            _ => (true, ""),
        };
        if !is_open {
            return Err(error!("a host may not call {function} on the controller").hint(next_step));
        }
        if call.positional.iter().map(Value::size).sum::<usize>() + call.named.size() > LARGEST_ARGUMENTS {
            return Err(
                error!("a host may give {function} at most {} MiB", LARGEST_ARGUMENTS >> 20).hint(FROM_JINJA)
            );
        }
        Ok(())
    }
}

const FROM_JINJA: &str = "call it from Jinja, and pass its result on";
