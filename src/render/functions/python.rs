//! What the tree's Python asks for when it starts.

use super::{Entry, Function, open};
use crate::arguments::arguments;
use crate::error::Result;
use crate::render::Renderer;
use crate::value::Value;

pub(super) const FUNCTIONS: &[Entry] = &[open::<Setup>(crate::python::SETUP)];

arguments! {
    /// For brine's own use: gives the tree's Python modules, and the names that they may call.
    struct Setup {}
}

impl Function for Setup {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        renderer.python_setup().map(Value::from)
    }
}
