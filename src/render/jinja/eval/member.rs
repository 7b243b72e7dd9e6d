//! `owner.name` and `owner[key]`. Each falls back on the other, as in Jinja.

use super::{Frame, Machine, Special};
use crate::error::{Result, error};
use crate::render::jinja::methods;
use crate::render::jinja::object::{Cause, Object, SequenceKind};
use crate::render::jinja::syntax::tree::{Expr, ExprKind};

impl Machine<'_> {
    pub fn attribute(&self, owner: &Object, name: &Object) -> Result<Object> {
        Ok(self.find_member(owner, name, true)?.unwrap_or_else(|| self.missing_member(owner, name, None)))
    }

    pub fn item(&self, owner: &Object, key: &Object) -> Result<Object> {
        Ok(self.find_member(owner, key, false)?.unwrap_or_else(|| self.missing_member(owner, key, None)))
    }

    pub(super) fn member(
        &self,
        expr: &Expr,
        key: &Object,
        attribute_first: bool,
        frame: &Frame,
    ) -> Result<Object> {
        let owner = self.evaluate_lazily(expr, frame)?;
        let found = self.find_member(&owner, key, attribute_first)?;
        Ok(found.unwrap_or_else(|| self.missing_member(&owner, key, spelling(expr))))
    }

    pub fn missing_member(&self, owner: &Object, key: &Object, label: Option<String>) -> Object {
        let name = key.as_str().unwrap_or_default();
        match owner.as_special() {
            Some(Special::Salt) => self.undefined(Cause::Said(no_function(name))),
            Some(Special::SaltName(module)) => {
                self.undefined(Cause::Said(no_function(&format!("{module}.{name}"))))
            }
            _ => self.undefined(Cause::Member { owner: owner.clone(), key: key.clone(), label }),
        }
    }

    fn find_member(&self, owner: &Object, key: &Object, attribute_first: bool) -> Result<Option<Object>> {
        owner.defined()?;
        key.usable()?;
        if key.is_undefined() {
            return Ok(Some(key.clone()));
        }
        if attribute_first && let Some(found) = self.true_attribute(owner, key)? {
            return Ok(Some(found));
        }
        self.fetch_grain(owner, key)?;
        match owner.item(key) {
            None if !attribute_first => self.true_attribute(owner, key),
            found => Ok(found),
        }
    }

    /// What Python's `getattr` finds.
    pub fn true_attribute(&self, owner: &Object, key: &Object) -> Result<Option<Object>> {
        let Some(name) = key.as_str() else { return Ok(None) };
        if let Some(method) = methods::find(owner, name) {
            return Ok(Some(Special::Method(owner.clone(), method).into()));
        }
        Ok(match (owner, name) {
            (Object::Special(special), _) => return self.special_attribute(special, key, name),
            (Object::Sequence(sequence), _) => match (sequence.kind, name) {
                (SequenceKind::Group, "grouper") => owner.item(&Object::Int(0)),
                (SequenceKind::Group, "list") => owner.item(&Object::Int(1)),
                (SequenceKind::Range { start: bound, .. }, "start")
                | (SequenceKind::Range { stop: bound, .. }, "stop")
                | (SequenceKind::Range { step: bound, .. }, "step") => Some(Object::Int(bound)),
                _ => None,
            },
            (Object::Int(_) | Object::Float(_), "real") | (Object::Int(_), "numerator") => {
                Some(owner.clone())
            }
            _ => None,
        })
    }

    fn special_attribute(&self, special: &Special, key: &Object, name: &str) -> Result<Option<Object>> {
        Ok(match special {
            Special::Salt if name.contains('.') => self.salt_function(name.to_owned())?,
            Special::Salt => Some(Special::SaltName(name.to_owned()).into()),
            Special::SaltName(module) => self.salt_function(format!("{module}.{name}"))?,
            Special::Module(scope, _) => scope.exported(name),
            Special::Namespace(attributes) => attributes.get(key),
            Special::Loop(state) => state.attribute(self, name)?,
            Special::Cycler { items, position } if name == "current" => {
                items.items().get(position.get()).cloned()
            }
            Special::Page(page) => page.block(name, 0, None),
            Special::Block { page, name: block, level, scope } if name == "super" => {
                page.block(block, level + 1, Some(scope))
            }
            Special::Macro(definition, _) => match name {
                "name" => Some((*definition.name).into()),
                "arguments" => {
                    let names = definition.parameters.iter().map(|(name, _)| Object::from(&**name));
                    Some(Object::tuple(names.collect::<Vec<_>>()))
                }
                "catch_kwargs" => Some(definition.takes_kwargs.into()),
                "catch_varargs" => Some(definition.takes_varargs.into()),
                "caller" => Some(definition.takes_caller.into()),
                _ => None,
            },
            _ => None,
        })
    }

    pub fn salt_function(&self, name: String) -> Result<Option<Object>> {
        Ok(self.world.has_function(&name)?.then(|| Special::SaltName(name).into()))
    }
}

fn no_function(name: &str) -> crate::error::Error {
    error!("there is no function '{name}'").hint("`brine call sys.list_functions` lists those that exist")
}

/// A path of names and constant keys, such as `pillar['users'].root`.
fn spelling(expr: &Expr) -> Option<String> {
    match &*expr.kind {
        ExprKind::Variable(name) => Some(name.to_string()),
        ExprKind::Attribute(owner, name) => Some(format!("{}.{}", spelling(owner)?, &***name)),
        ExprKind::Item(owner, key) => match &*key.kind {
            ExprKind::Str(key) => Some(format!("{}['{}']", spelling(owner)?, &***key)),
            ExprKind::Int(index) => Some(format!("{}[{index}]", spelling(owner)?)),
            _ => Some(format!("{}[{}]", spelling(owner)?, spelling(key)?)),
        },
        _ => None,
    }
}
