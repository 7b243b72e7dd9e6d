//! Statements.

use super::{Frame, Machine, Special};
use crate::error::{Result, error};
use crate::render::jinja::filters::{self, Filter};
use crate::render::jinja::object::{Object, escape_html};
use crate::render::jinja::syntax::tree::{Applied, Body, Expr, Statement, StatementKind, Target};
use crate::render::jinja::{Rendered, limits};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    Onward,
    Break,
    Continue,
}

impl Machine<'_> {
    pub(super) fn run(&self, body: &[Statement], frame: &Frame, out: &mut Rendered) -> Result<Flow> {
        let operands = self.operands.borrow().len();
        for statement in body {
            let flow = self.statement(statement, frame, out);
            self.operands.borrow_mut().truncate(operands);
            match flow.map_err(|cause| cause.at(frame.place(statement.line)))? {
                Flow::Onward => {}
                other => return Ok(other),
            }
        }
        Ok(Flow::Onward)
    }

    fn statement(&self, statement: &Statement, frame: &Frame, out: &mut Rendered) -> Result<Flow> {
        limits::check()?;
        let line = statement.line;
        let done = match &statement.kind {
            StatementKind::Break => return Ok(Flow::Break),
            StatementKind::Continue => return Ok(Flow::Continue),
            StatementKind::If { branches, otherwise } => {
                return self.run(self.branch(branches, frame)?.unwrap_or(otherwise), frame, out);
            }
            StatementKind::With(assignments, body) => {
                return self.run(body, &self.with(assignments, frame)?, out);
            }
            StatementKind::AutoEscape(enabled, body) => {
                let before = self.autoescape.replace(self.condition(enabled, frame)?);
                let flow = self.run(body, &frame.nested(), out);
                self.autoescape.set(before);
                return flow;
            }
            StatementKind::Capture { .. } => return self.capture_block(statement, frame, out),
            StatementKind::For(definition) => return self.for_loop(definition, frame, out),
            StatementKind::Text(text) => out.write(text, &frame.template.file, line, true),
            StatementKind::Print(expr) => self.print_expression(expr, line, frame, out),
            StatementKind::Do(expr) => self.evaluate(expr, frame).map(drop),
            StatementKind::Set(target, expr) => self.set(target, expr, frame),
            StatementKind::Macro(definition) => {
                frame.scope.set(definition.name.clone(), self.closure(definition, frame));
                Ok(())
            }
            StatementKind::CallBlock { callee, arguments, caller } => self
                .call_block(callee, arguments, caller, frame)
                .and_then(|result| self.print(&result, line, frame, out)),
            StatementKind::Include { file, ignore_missing, with_context } => {
                self.include(file, *ignore_missing, *with_context, frame, out)
            }
            StatementKind::Import { file, binding, with_context } => {
                self.import(file, binding, *with_context, frame)
            }
            StatementKind::Extends(file) => self.extend(file, frame, out),
            StatementKind::Block(block) => self.block(block, frame, out),
        };
        done.map(|()| Flow::Onward)
    }

    fn branch<'t>(&self, branches: &'t [(Expr, Body)], frame: &Frame) -> Result<Option<&'t Body>> {
        for (condition, body) in branches {
            if self.condition(condition, frame)? {
                return Ok(Some(body));
            }
        }
        Ok(None)
    }

    fn with(&self, assignments: &[(Target, Expr)], frame: &Frame) -> Result<Frame> {
        let inner = frame.nested();
        for (target, expr) in assignments {
            assign(target, self.evaluate(expr, frame)?, &inner)?;
        }
        Ok(inner)
    }

    fn set(&self, target: &Target, expr: &Expr, frame: &Frame) -> Result<()> {
        let value = match target {
            Target::Name(_) => self.evaluate_lazily(expr, frame),
            _ => self.evaluate(expr, frame),
        };
        if let (Target::Name(name), Ok(value)) = (target, &value) {
            super::secrecy::learn_by_name(name, value);
        }
        assign(target, value?, frame)
    }

    fn print_expression(&self, expr: &Expr, line: u32, frame: &Frame, out: &mut Rendered) -> Result<()> {
        self.print(&self.evaluate(expr, frame)?, line, frame, out)
    }

    fn print(&self, value: &Object, line: u32, frame: &Frame, out: &mut Rendered) -> Result<()> {
        let mut text = value.printed()?;
        if self.autoescape.get() {
            text = escape_html(&value.with_text(text))?.into();
        }
        out.write(&text, &frame.template.file, line, false)?;
        self.follow_print(value, text.len(), out)
    }

    fn capture_block(&self, statement: &Statement, frame: &Frame, out: &mut Rendered) -> Result<Flow> {
        let StatementKind::Capture { target, filters, body, format } = &statement.kind else {
            return Ok(Flow::Onward);
        };
        let inner = frame.nested();
        let mut captured =
            if format.is_some() { Rendered::of(&frame.template.file) } else { Rendered::untraced() };
        let flow = self.run(body, &inner, &mut captured)?;
        // Jinja throws away what was captured before a `break` or `continue`.
        if flow != Flow::Onward {
            return Ok(flow);
        }
        captured.learn_secret_lines();
        let value = match format {
            Some(format) => filters::load_traced(&captured, *format)?.into(),
            None if self.autoescape.get() => Object::markup(captured.text.as_str()),
            None => captured.text.as_str().into(),
        };
        let apply = |value: Object, filter: &Applied<Filter>| {
            let result = self.filter(value.clone(), filter, &inner)?;
            self.follow_block(value, &result).map(|()| result)
        };
        let value = filters.iter().try_fold(value, apply)?;
        match target {
            Some(target) => assign(target, value, frame)?,
            None => {
                out.write(value.text()?, &frame.template.file, statement.line, false)?;
                self.follow_print(&value, value.text()?.len(), out)?
            }
        }
        Ok(Flow::Onward)
    }
}

pub(super) fn assign(target: &Target, value: Object, frame: &Frame) -> Result<()> {
    match target {
        Target::Name(name) => frame.scope.set(name.clone(), value),
        Target::Attribute(owner, name) => {
            match frame.scope.get(owner).as_ref().and_then(Object::as_special) {
                Some(Special::Namespace(attributes)) => attributes.insert((**name).into(), value)?,
                _ => {
                    return Err(error!("cannot set `{owner}.{name}`: `{owner}` is not a namespace")
                        .hint("make it with `namespace()`, or change a dictionary with `do d.update(...)`"));
                }
            }
        }
        Target::Unpack(targets) => {
            let items = value.iterate()?;
            if items.len() != targets.len() {
                return Err(error!(
                    "cannot unpack {} of {} into {} names",
                    value.kind(),
                    items.len(),
                    targets.len()
                )
                .hint("to loop over a dictionary's keys and values, use `.items()`"));
            }
            targets.iter().zip(items).try_for_each(|(target, item)| assign(target, item, frame))?;
        }
    }
    Ok(())
}
