//! `sys.*`: what brine's functions and states are, from their own declarations.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::{Entry, entry};
use crate::arguments::{Arguments, Call, Signature, arguments};
use crate::error::Result;
use crate::pattern::wildcard;
use crate::render::python::Kind;
use crate::render::{Renderer, pipeline};
use crate::value::{Value, map};

pub(super) const FUNCTIONS: &[Entry] = &[
    entry::<ArgSpec>("sys.argspec", |call, on| Ok(argspecs(select(call, functions(on)?)?))),
    entry::<Doc>("sys.doc", |call, on| Ok(docs(select(call, functions(on)?)?))),
    entry::<List>("sys.list_functions", |call, on| Ok(select(call, functions(on)?)?.into_keys().collect())),
    entry::<List>("sys.list_modules", |call, on| Ok(modules(&select(call, functions(on)?)?))),
    entry::<List>("sys.list_renderers", |call, _| Ok(select(call, renderers())?.into_keys().collect())),
    entry::<List>("sys.list_state_functions", |call, on| {
        Ok(select(call, states(on)?)?.into_keys().collect())
    }),
    entry::<List>("sys.list_state_modules", |call, on| Ok(modules(&select(call, states(on)?)?))),
    entry::<ArgSpec>("sys.state_argspec", |call, on| Ok(argspecs(select(call, states(on)?)?))),
    entry::<Doc>("sys.state_doc", |call, on| Ok(docs(select(call, states(on)?)?))),
];

arguments! {
    /// Lists names in alphabetical order.
    struct List {
        /// Modules, full names or patterns such as `file.*link`. All, if none is given.
        * names,
    }
}

arguments! {
    /// Describes functions or states, and their arguments.
    struct Doc {
        /// Modules, full names or patterns. All, if none is given.
        * _names,
    }
}

arguments! {
    /// Gives the argument names of functions or states.
    struct ArgSpec {
        /// A module, a full name or a pattern. All, if none is given.
        * _module,
    }
}

/// Names, each with its declaration unless it is the tree's own.
type Catalogue = BTreeMap<String, Option<&'static Signature>>;

fn functions(renderer: &Renderer) -> Result<Catalogue> {
    Ok(catalogue(super::signatures(), renderer.python_names(Kind::Modules)?))
}

fn states(renderer: &Renderer) -> Result<Catalogue> {
    let own = crate::states::all().map(|entry| (entry.name, entry.signature));
    Ok(catalogue(own, renderer.python_names(Kind::States)?))
}

fn catalogue(own: impl Iterator<Item = (&'static str, &'static Signature)>, trees: Vec<String>) -> Catalogue {
    let own = own.map(|(name, signature)| (name.to_owned(), Some(signature)));
    own.chain(trees.into_iter().map(|name| (name, None))).collect()
}

fn renderers() -> Catalogue {
    pipeline::renderer_names().map(|name| (name.to_owned(), None)).collect()
}

fn module_of(name: &str) -> &str {
    name.split_once('.').map_or(name, |(module, _)| module)
}

fn select(call: Call, mut catalogue: Catalogue) -> Result<Catalogue> {
    let patterns: Vec<String> = List::bind(call)?.names.iter().map(Value::to_string).collect();
    let matches = |name: &str, pattern: &str| {
        wildcard(pattern, name) || module_of(name) == pattern.trim_end_matches('.')
    };
    catalogue.retain(|name, _| patterns.is_empty() || patterns.iter().any(|pattern| matches(name, pattern)));
    Ok(catalogue)
}

fn modules(catalogue: &Catalogue) -> Value {
    catalogue.keys().map(|name| module_of(name)).collect::<BTreeSet<_>>().into_iter().collect()
}

fn docs(catalogue: Catalogue) -> Value {
    let doc = |signature: Option<_>| {
        signature.map_or_else(|| "Written in Python, in the tree.".to_owned(), describe)
    };
    Value::Map(catalogue.into_iter().map(|(name, signature)| (name, doc(signature))).collect())
}

fn describe(signature: &Signature) -> String {
    let mut text: String = signature.doc.lines().flat_map(|line| [line.trim(), "\n"]).collect();
    // Writing to a `String` cannot fail.
    for parameter in signature.parameters() {
        let _ = write!(text, "\n{}", parameter.name().replace("*_", "*"));
        if let Some(default) = parameter.default_value() {
            let _ = write!(text, " (default: {})", default.repr());
        }
        let _ = write!(text, "\n    {}", parameter.doc.trim());
    }
    if !signature.lacks().is_empty() {
        let _ = write!(text, "\n\nNot supported: {}.", signature.lacks().join(", "));
    }
    text.trim_end().to_owned()
}

fn argspecs(catalogue: Catalogue) -> Value {
    let argspec = |signature: &Signature| {
        let names = || signature.parameters().into_iter().map(|parameter| parameter.name());
        map! {
            "args" => names().filter(|name| !name.starts_with('*')).collect::<Value>(),
            "varargs" => names().any(|name| name.starts_with('*') && !name.starts_with("**")).then_some(true),
            "kwargs" => names().any(|name| name.starts_with("**")).then_some(true),
        }
    };
    Value::Map(
        catalogue.into_iter().filter_map(|(name, signature)| Some((name, argspec(signature?)))).collect(),
    )
}
