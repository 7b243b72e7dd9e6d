//! Arguments of filters, tests and methods, bound as Python binds them.

use std::sync::Arc;

use super::object::Object;
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::value::Value;

#[derive(Clone, Default)]
pub(super) struct Args {
    pub positional: Vec<Object>,
    pub named: Vec<(Arc<str>, Object)>,
}

impl Args {
    pub fn of(positional: impl Into<Vec<Object>>) -> Self {
        Self { positional: positional.into(), named: Vec::new() }
    }

    pub fn take_named(&mut self, name: &str) -> Option<Object> {
        let index = self.named.iter().position(|(given, _)| &**given == name)?;
        Some(self.named.remove(index).1)
    }

    /// The argument at `position`, or else the one called `name`.
    pub fn peek(&self, position: usize, name: &str) -> Option<&Object> {
        let named = || self.named.iter().find(|(given, _)| &**given == name).map(|(_, value)| value);
        self.positional.get(position).or_else(named)
    }

    /// Takes the first positional argument, and leaves the rest.
    pub fn shift(&mut self, name: &'static str) -> Arg {
        Arg { name, value: (!self.positional.is_empty()).then(|| self.positional.remove(0)) }
    }

    /// Takes an argument that can only be given by name.
    pub fn keyword(&mut self, name: &'static str) -> Arg {
        Arg { name, value: self.take_named(name) }
    }

    pub fn bind<const N: usize>(mut self, names: [&'static str; N]) -> Result<[Arg; N]> {
        let takes = || format!("it takes ({})", names.join(", "));
        if self.positional.len() > N {
            return Err(error!("too many arguments").hint(takes()));
        }
        let mut positional = std::mem::take(&mut self.positional).into_iter();
        let bound =
            names.map(|name| Arg { name, value: positional.next().or_else(|| self.take_named(name)) });
        match self.named.first() {
            None => Ok(bound),
            Some((name, _)) if names.contains(&&**name) => {
                Err(error!("`{name}` is given twice").hint(takes()))
            }
            Some((name, _)) => Err(error!("unknown argument `{name}`").suggest(name, names).hint(takes())),
        }
    }

    pub fn none(self) -> Result<()> {
        self.bind([]).map(|[]| ())
    }

    pub fn one(self, name: &'static str) -> Result<Object> {
        let [only] = self.bind([name])?;
        only.get().cloned()
    }

    /// For what takes only `*args`.
    pub fn rest(mut self) -> Result<Vec<Object>> {
        let positional = std::mem::take(&mut self.positional);
        self.none().map(|()| positional)
    }

    pub fn to_call(&self, copy: impl Fn(&Object) -> Result<Value>) -> Result<Call> {
        let named = self.named.iter().map(|(name, value)| Ok((&**name, copy(value)?)));
        Ok(Call {
            positional: self.positional.iter().map(&copy).collect::<Result<_>>()?,
            named: named.collect::<Result<_>>()?,
        })
    }
}

/// One parameter, and what was given for it.
pub(super) struct Arg {
    name: &'static str,
    pub value: Option<Object>,
}

impl Arg {
    pub fn get(&self) -> Result<&Object> {
        self.value.as_ref().ok_or_else(|| error!("the argument `{}` is missing", self.name).hint("add it"))
    }

    pub fn or(self, default: impl Into<Object>) -> Object {
        self.value.unwrap_or_else(|| default.into())
    }

    /// The value, unless it is left out or `None`.
    pub fn given(&self) -> Option<&Object> {
        self.value.as_ref().filter(|value| !matches!(value, Object::None))
    }

    pub fn flag(&self, default: bool) -> Result<bool> {
        self.value.as_ref().map_or(Ok(default), Object::is_true)
    }

    pub fn text(&self) -> Result<&str> {
        self.get()?.text().map_err(|cause| cause.during(format_args!("`{}`", self.name)))
    }

    pub fn optional_text(&self) -> Result<Option<&str>> {
        self.given().map(|_| self.text()).transpose()
    }

    pub fn text_or<'a>(&'a self, default: &'a str) -> Result<&'a str> {
        Ok(self.optional_text()?.unwrap_or(default))
    }

    pub fn int(&self) -> Result<i64> {
        self.get()?.int().map_err(|cause| cause.during(format_args!("`{}`", self.name)))
    }

    pub fn optional_int(&self) -> Result<Option<i64>> {
        self.given().map(|_| self.int()).transpose()
    }

    pub fn int_or(&self, default: i64) -> Result<i64> {
        Ok(self.optional_int()?.unwrap_or(default))
    }

    /// A width or count; a negative one is zero.
    pub fn size(&self) -> Result<usize> {
        Ok(usize::try_from(self.int()?).unwrap_or(0))
    }

    pub fn size_or(&self, default: usize) -> Result<usize> {
        self.given().map_or(Ok(default), |_| self.size())
    }

    /// A count of times; a missing or negative one has no bound.
    pub fn times(&self) -> Result<usize> {
        Ok(usize::try_from(self.int_or(-1)?).unwrap_or(usize::MAX))
    }
}
