//! `state.apply` and its kin, as a state or a module calls them.

use super::{Entry, entry};
use crate::arguments::{Call, arguments};
use crate::error::Result;
use crate::render::{Asker, Renderer};
use crate::value::Value;

pub(super) const FUNCTIONS: &[Entry] = &[
    entry::<Nested>("state.apply", |call, renderer| apply("state.apply", call, renderer)),
    entry::<Nested>("state.highstate", |call, renderer| apply("state.highstate", call, renderer)),
    entry::<Nested>("state.single", |call, renderer| apply("state.single", call, renderer)),
    entry::<Nested>("state.sls", |call, renderer| apply("state.sls", call, renderer)),
    entry::<Nested>("state.sls_id", |call, renderer| apply("state.sls_id", call, renderer)),
    entry::<Nested>("state.template_str", |call, renderer| apply("state.template_str", call, renderer)),
];

arguments! {
    /// Applies states, also from `module.run` or a module, and returns their results.
    struct Nested {
        /// As on the command line.
        * _args,
        /// The same.
        .. _kwargs,
    }
}

pub(super) fn apply(function: &str, call: Call, renderer: &Renderer) -> Result<Value> {
    let sources = renderer.python()?;
    let is_in_python =
        |name: &str| sources.mentions(&format!("'{name}'")) || sources.mentions(&format!("\"{name}\""));
    renderer.host.apply_states(
        function,
        call,
        &Asker { is_trusted: renderer.is_trusted(), is_in_python: &is_in_python },
    )
}
