//! What the bridge to Python asks for.

use super::{Entry, Function, open};
use crate::arguments::arguments;
use crate::error::Result;
use crate::render::Renderer;
use crate::value::{Value, map};

pub(super) const FUNCTIONS: &[Entry] =
    &[open::<Setup>("python.setup"), open::<Lenders>("python.lenders"), open::<Library>("python.library")];

arguments! {
    /// For brine's own use: the modules of `python_libraries` that may give a function.
    struct Lenders {
        kind: String,
        function: String,
    }
}

impl Function for Lenders {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        renderer.tree.libraries.candidates(&self.kind, &self.function).map(Value::from)
    }
}

arguments! {
    /// For brine's own use: describes a package of `python_libraries`, or gives it `whole`.
    struct Library {
        name: String,
        whole: bool = false,
    }
}

impl Function for Library {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let libraries = &renderer.tree.libraries;
        Ok(match libraries.package(&self.name)? {
            None => Value::None,
            Some(package) if self.whole => Value::Bytes(libraries.archive(&package)?.to_vec()),
            Some(package) => {
                map! { "digest" => &package.digest, "has_compiled_parts" => package.has_compiled_parts }
                    .into()
            }
        })
    }
}

arguments! {
    /// For brine's own use: gives the tree's Python modules, and the names that they may call.
    struct Setup {}
}

impl Function for Setup {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        renderer.python_setup(false).map(Value::from)
    }
}
