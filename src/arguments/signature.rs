//! What `arguments!` records about a state or function.

use super::{Call, Supply};
use crate::error::{Result, error};
use crate::value::Map;
#[cfg(feature = "controller")]
use crate::value::Value;

#[derive(Debug)]
pub(crate) struct Signature {
    /// The doc comment; each line starts with a space.
    pub doc: &'static str,
    /// Some may be groups.
    fields: &'static [Parameter],
    lacks: &'static [&'static str],
}

impl Signature {
    pub const fn new(
        doc: &'static str,
        fields: &'static [Parameter],
        lacks: &'static [&'static str],
    ) -> Self {
        Self { doc: documented(doc), fields, lacks }
    }

    /// The same arguments under another description, unless that is empty.
    pub const fn described(&self, doc: &'static str) -> Self {
        Self { doc: if doc.is_empty() { self.doc } else { documented(doc) }, ..*self }
    }

    /// In the order that they are taken by position.
    pub fn parameters(&self) -> Vec<&'static Parameter> {
        self.fields
            .iter()
            .flat_map(|field| field.group.map_or_else(|| vec![field], Self::parameters))
            .collect()
    }

    pub fn parameter(&self, name: &str) -> Option<&'static Parameter> {
        self.fields.iter().find_map(|field| match field.group {
            Some(group) => group.parameter(name),
            None => (field.name == name).then_some(field),
        })
    }

    pub fn takes(&self, name: &str) -> bool {
        self.parameter(name).is_some()
    }

    /// Whether it takes named arguments that it does not declare.
    pub fn takes_any_name(&self) -> bool {
        self.fields
            .last()
            .is_some_and(|last| last.group.map_or(last.name.starts_with("**"), Self::takes_any_name))
    }

    #[cfg(feature = "controller")]
    pub fn position(&self, name: &str) -> Option<usize> {
        self.parameters().iter().position(|parameter| parameter.name == name)
    }

    /// Arguments that Salt acts on and brine does not. Giving one a value is an error.
    pub fn lacks(&self) -> Vec<&'static str> {
        let groups = self.fields.iter().filter_map(|field| field.group);
        groups.flat_map(Self::lacks).chain(self.lacks.iter().copied()).collect()
    }

    /// The arguments of a call by their names. Those beyond the declared ones are a list under `*`.
    #[cfg(feature = "controller")]
    pub fn by_name(&self, call: &Call) -> Map {
        let names =
            self.parameters().into_iter().map(Parameter::name).take_while(|name| !name.starts_with('*'));
        let mut positional = call.positional.iter();
        let mut all: Map = names.zip(positional.by_ref()).collect();
        all.set("*", positional.collect::<Value>());
        all.extend(call.named.clone());
        all
    }

    // These three are kept out of `Arguments`, whose code is repeated for every state and function.

    #[inline(never)]
    pub(super) fn refuse_lacked(&self, call: &mut Call) -> Result<()> {
        for name in self.lacks() {
            // Formulas pass empty values through for arguments that nobody set.
            if call.named.take(name).is_some_and(|value| value.is_truthy()) {
                return Err(error!("brine does not support the argument `{name}`").hint("remove it"));
            }
        }
        Ok(())
    }

    /// The named arguments that nothing took.
    #[inline(never)]
    pub(super) fn leftovers(&self, call: Call) -> Result<Map> {
        if !call.positional.is_empty() {
            let names: Vec<_> = self.parameters().into_iter().map(Parameter::name).collect();
            return Err(error!("too many arguments").hint(format!("it takes ({})", names.join(", "))));
        }
        Ok(call.named)
    }

    #[inline(never)]
    pub(super) fn refuse_leftovers(&self, call: Call) -> Result<()> {
        self.leftovers(call)?.keys().next().map_or(Ok(()), |name| {
            Err(error!("unknown argument `{name}`")
                .suggest(&name.to_string(), self.parameters().into_iter().map(Parameter::name))
                .hint("remove it"))
        })
    }
}

/// Only the controller shows documentation, so the helper carries none.
const fn documented(text: &'static str) -> &'static str {
    if cfg!(feature = "controller") { text } else { "" }
}

#[derive(Debug)]
#[cfg_attr(not(feature = "controller"), expect(dead_code, reason = "only the controller documents"))]
pub(crate) struct Parameter {
    name: &'static str,
    pub doc: &'static str,
    /// The default, as Rust source.
    default: Option<&'static str>,
    pub supply: Supply,
    /// The parameters that it stands for.
    group: Option<&'static Signature>,
}

impl Parameter {
    pub const fn new(
        field: &'static str,
        doc: &'static str,
        default: Option<&'static str>,
        supply: Supply,
    ) -> Self {
        let default = match default {
            Some(source) => Some(documented(source)),
            None => None,
        };
        Self { name: parameter_name(field), doc: documented(doc), default, supply, group: None }
    }

    /// Python's `*args` or `**kwargs`.
    pub const fn any(name: &'static str, doc: &'static str) -> Self {
        Self::new(name, doc, None, Supply::Nothing)
    }

    pub const fn group(signature: &'static Signature) -> Self {
        Self { group: Some(signature), ..Self::any("", "") }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The default, if its Rust source is a plain literal or a number of seconds.
    #[cfg(feature = "controller")]
    pub fn default_value(&self) -> Option<Value> {
        let source = self.default?;
        let wrapped = ["Some(", "Duration::from_secs("]
            .iter()
            .find_map(|call| source.strip_prefix(call)?.strip_suffix(')'));
        serde_json::from_str(wrapped.unwrap_or(source).trim_end_matches("_u32")).ok()
    }
}

/// A field that starts with `_` is an argument that is accepted and needs no action.
pub(crate) const fn parameter_name(field: &'static str) -> &'static str {
    match field.as_bytes() {
        [b'r', b'#', ..] => field.split_at(2).1,
        [b'_', ..] => parameter_name(field.split_at(1).1),
        _ => field,
    }
}
