//! Expressions.

use std::rc::Rc;

use super::{Frame, Machine, Special};
use crate::error::{Result, error};
use crate::render::jinja::filters::{self, Filter};
use crate::render::jinja::limits;
use crate::render::jinja::object::{Cause, Missing, Object, arithmetic, compare, escape_html};
use crate::render::jinja::predicates::{self, Predicate};
use crate::render::jinja::syntax::tree::{Applied, Comparison, Expr, ExprKind, Operator};

impl Machine<'_> {
    pub(super) fn evaluate(&self, expr: &Expr, frame: &Frame) -> Result<Object> {
        let value = self.evaluate_lazily(expr, frame)?;
        self.complete(&value).map(|()| value)
    }

    pub(super) fn condition(&self, expr: &Expr, frame: &Frame) -> Result<bool> {
        self.evaluate(expr, frame)?.is_true().map_err(|cause| cause.at(frame.place(expr.line)))
    }

    /// The result may be `grains` with some grains still unread.
    pub(super) fn evaluate_lazily(&self, expr: &Expr, frame: &Frame) -> Result<Object> {
        let operands = self.operands.borrow().len();
        let value = match &*expr.kind {
            ExprKind::None => Ok(Object::None),
            ExprKind::Bool(flag) => Ok(Object::Bool(*flag)),
            ExprKind::Int(number) => Ok(Object::Int(*number)),
            ExprKind::Float(number) => Ok(Object::Float(*number)),
            ExprKind::Str(text) => Ok(Object::Str(text.clone())),
            ExprKind::Variable(name) => Ok(self.variable(name, frame)),
            compound => limits::check().and_then(|()| self.compound(compound, frame)),
        };
        self.follow(expr, operands, value).map_err(|cause| cause.at(frame.place(expr.line)))
    }

    /// Each case has a function of its own, to keep this frame small.
    fn compound(&self, kind: &ExprKind, frame: &Frame) -> Result<Object> {
        match kind {
            ExprKind::List(items) => self.each(items, frame).map(Object::list),
            ExprKind::Tuple(items) => self.each(items, frame).map(Object::tuple),
            ExprKind::Dict(pairs) => self.dict_literal(pairs, frame),
            ExprKind::Attribute(owner, name) => self.member(owner, &Object::Str(name.clone()), true, frame),
            ExprKind::Item(owner, key) => self.member(owner, &self.evaluate(key, frame)?, false, frame),
            ExprKind::Slice(owner, bounds) => self.slice(owner, bounds, frame),
            ExprKind::Not(operand) => self.condition(operand, frame).map(|flag| Object::Bool(!flag)),
            ExprKind::Negate(operand) => arithmetic::negate(&self.evaluate(operand, frame)?),
            ExprKind::And(left, right) => self.short_circuit(left, false, right, frame),
            ExprKind::Or(left, right) => self.short_circuit(left, true, right, frame),
            ExprKind::Concat(parts) => self.concat(parts, frame),
            ExprKind::Arithmetic(left, operator, right) => self.arithmetic(left, *operator, right, frame),
            ExprKind::Compare(first, links) => self.comparisons(first, links, frame).map(Object::Bool),
            ExprKind::If { condition, then, otherwise } => {
                self.choose(condition, then, otherwise.as_ref(), frame)
            }
            ExprKind::Filter(input, filter) => self.filter(self.evaluate(input, frame)?, filter, frame),
            ExprKind::Test(input, test) => self.test(input, test, frame).map(Object::Bool),
            ExprKind::Call(callee, arguments) => self.call_expression(callee, arguments, frame),
            ExprKind::None
            | ExprKind::Bool(_)
            | ExprKind::Int(_)
            | ExprKind::Float(_)
            | ExprKind::Str(_)
            | ExprKind::Variable(_) => Ok(Object::None),
        }
    }

    fn each(&self, items: &[Expr], frame: &Frame) -> Result<Vec<Object>> {
        items.iter().map(|item| self.evaluate(item, frame)).collect()
    }

    fn dict_literal(&self, pairs: &[(Expr, Expr)], frame: &Frame) -> Result<Object> {
        let pairs =
            pairs.iter().map(|(key, value)| Ok((self.evaluate(key, frame)?, self.evaluate(value, frame)?)));
        Object::dict(pairs.collect::<Result<Vec<_>>>()?)
    }

    fn slice(&self, owner: &Expr, bounds: &[Option<Expr>; 3], frame: &Frame) -> Result<Object> {
        let owner = self.evaluate(owner, frame)?;
        let bound =
            |expr: &Option<Expr>| match expr.as_ref().map(|expr| self.evaluate(expr, frame)).transpose()? {
                None | Some(Object::None) => Ok(None),
                Some(value) => value.int().map(Some),
            };
        owner.slice(bound(&bounds[0])?, bound(&bounds[1])?, bound(&bounds[2])?)
    }

    fn short_circuit(&self, left: &Expr, decisive: bool, right: &Expr, frame: &Frame) -> Result<Object> {
        let left = self.evaluate(left, frame)?;
        if left.is_true()? == decisive { Ok(left) } else { self.evaluate(right, frame) }
    }

    fn concat(&self, parts: &[Expr], frame: &Frame) -> Result<Object> {
        let parts = self.each(parts, frame)?;
        let is_markup = self.autoescape.get() && parts.iter().any(|part| matches!(part, Object::Markup(_)));
        let mut text = String::new();
        for part in &parts {
            let part = if is_markup { escape_html(part)?.into() } else { part.to_text()? };
            limits::text_size(text.len() + part.len())?;
            text.push_str(&part);
        }
        Ok(if is_markup { Object::markup(text) } else { text.into() })
    }

    fn arithmetic(&self, left: &Expr, operator: Operator, right: &Expr, frame: &Frame) -> Result<Object> {
        arithmetic::apply(&self.evaluate(left, frame)?, operator, &self.evaluate(right, frame)?)
    }

    fn comparisons(&self, first: &Expr, links: &[(Comparison, Expr)], frame: &Frame) -> Result<bool> {
        let mut left = self.evaluate(first, frame)?;
        for (comparison, right) in links {
            let right = self.evaluate_lazily(right, frame)?;
            let is_membership = matches!(comparison, Comparison::In | Comparison::NotIn);
            if is_membership && links.len() == 1 {
                self.fetch_grain(&right, &left)?;
            } else {
                self.complete(&right)?;
            }
            let holds = match right.as_special() {
                Some(Special::Salt) if is_membership => {
                    self.world.has_function(left.text()?)? == (*comparison == Comparison::In)
                }
                _ => compare(&left, *comparison, &right)?,
            };
            if !holds {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }

    fn choose(
        &self,
        condition: &Expr,
        then: &Expr,
        otherwise: Option<&Expr>,
        frame: &Frame,
    ) -> Result<Object> {
        match if self.condition(condition, frame)? { Some(then) } else { otherwise } {
            Some(chosen) => self.evaluate_lazily(chosen, frame),
            None => {
                let cause =
                    Cause::Said(error!("an inline `if` was false and has no `else`").hint("add an `else`"));
                Ok(Object::Undefined(Rc::new(Missing { cause, lenient: true })))
            }
        }
    }

    pub(super) fn filter(&self, input: Object, filter: &Applied<Filter>, frame: &Frame) -> Result<Object> {
        let function = filter.function.ok_or_else(|| filters::unknown(&filter.name))?;
        let result = function(self, &input, self.arguments(&filter.arguments, frame)?);
        result.map_err(|cause| match input {
            Object::Undefined(_) => cause,
            _ => cause.during(format_args!("filter `{}`", filter.name)).hint("check its input and arguments"),
        })
    }

    fn test(&self, input: &Expr, test: &Applied<Predicate>, frame: &Frame) -> Result<bool> {
        let function = test.function.ok_or_else(|| predicates::unknown(&test.name))?;
        let input = match &*test.name {
            "defined" | "undefined" | "mapping" | "none" => self.evaluate_lazily(input, frame),
            _ => self.evaluate(input, frame),
        };
        function(&input?, self.arguments(&test.arguments, frame)?)
    }
}
