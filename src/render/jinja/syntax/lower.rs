//! From minijinja's tree, which borrows the source, to ours.

use std::collections::HashMap;
use std::sync::Arc;

use minijinja::machinery::{Span, ast};
use minijinja::value::ValueKind;

use super::rewrite::{Note, RENAMED, Role};
use super::tree::{
    Applied, Argument, Binding, Block, Body, Comparison, Expr, ExprKind, ForLoop, Macro, Name, Operator,
    Statement, StatementKind, Target,
};
use super::{LineIndex, Settings, unicode};
use crate::error::{Error, Place, Result, error};
use crate::render::jinja::filters::{self, Filter};
use crate::render::jinja::object::Text;
use crate::render::jinja::predicates;

pub(super) fn lower(
    root: &ast::Stmt,
    notes: &HashMap<u32, Note>,
    lines: &LineIndex,
    settings: &Settings,
    file: &str,
) -> Result<(Body, Vec<Arc<Block>>)> {
    let mut lowering = Lowering { notes, lines, settings, file, blocks: Vec::new(), special_reads: [0; 3] };
    let body = match root {
        ast::Stmt::Template(template) => lowering.body(&template.children)?,
        other => vec![lowering.statement(other)?],
    };
    Ok((body, lowering.blocks))
}

const SPECIAL_NAMES: [&str; 3] = ["varargs", "kwargs", "caller"];

struct Lowering<'a> {
    notes: &'a HashMap<u32, Note>,
    lines: &'a LineIndex,
    settings: &'a Settings,
    file: &'a str,
    blocks: Vec<Arc<Block>>,
    /// How often each of [`SPECIAL_NAMES`] has been read so far.
    special_reads: [usize; 3],
}

fn name(written: &str) -> Name {
    unicode::decoded(written)
        .map_or_else(|| written.strip_suffix(RENAMED).unwrap_or(written).into(), Name::from)
}

impl Lowering<'_> {
    fn line(&self, span: Span) -> u32 {
        self.lines.line(span.start_offset as usize)
    }

    fn refuse(&self, span: Span, error: Error) -> Error {
        error.at(Place::new(self.file, self.line(span)))
    }

    fn note(&self, span: Span) -> Note {
        self.notes.get(&span.start_offset).copied().unwrap_or_default()
    }

    fn text(&self, written: &str) -> String {
        written.replace('\n', self.settings.newline())
    }

    fn body(&mut self, statements: &[ast::Stmt]) -> Result<Body> {
        statements.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &ast::Stmt) -> Result<Statement> {
        use StatementKind as Kind;
        use ast::Stmt;
        let (span, kind) = match statement {
            Stmt::Template(it) => (it.span(), Kind::With(Vec::new(), self.body(&it.children)?)),
            Stmt::EmitRaw(it) => (it.span(), Kind::Text(self.text(it.raw).into())),
            Stmt::EmitExpr(it) => (it.span(), Kind::Print(self.expr(&it.expr)?)),
            Stmt::IfCond(it) => (it.span(), self.branches(it)?),
            Stmt::ForLoop(it) => (it.span(), Kind::For(Arc::new(self.for_loop(it)?))),
            Stmt::Break(it) => (it.span(), Kind::Break),
            Stmt::Continue(it) => (it.span(), Kind::Continue),
            Stmt::Set(it) => (it.span(), self.set(it)?),
            Stmt::Do(it) => (it.span(), Kind::Do(self.call(&it.call)?)),
            Stmt::SetBlock(it) => {
                (it.span(), self.capture(it.span(), Some(&it.target), it.filter.as_ref(), &it.body)?)
            }
            Stmt::FilterBlock(it) => (it.span(), self.capture(it.span(), None, Some(&it.filter), &it.body)?),
            Stmt::WithBlock(it) => {
                let pairs = it
                    .assignments
                    .iter()
                    .map(|(target, value)| Ok((self.target(target)?, self.expr(value)?)));
                (it.span(), Kind::With(pairs.collect::<Result<_>>()?, self.body(&it.body)?))
            }
            Stmt::AutoEscape(it) => {
                (it.span(), Kind::AutoEscape(self.expr(&it.enabled)?, self.body(&it.body)?))
            }
            Stmt::Macro(it) => (it.span(), Kind::Macro(self.definition(it)?)),
            Stmt::CallBlock(it) => {
                let (callee, arguments) = (self.expr(&it.call.expr)?, self.arguments(&it.call.args)?);
                (it.span(), Kind::CallBlock { callee, arguments, caller: self.definition(&it.macro_decl)? })
            }
            Stmt::Include(it) => {
                let with_context = self.note(it.span()).with_context.unwrap_or(true);
                let file = self.expr(&it.name)?;
                (it.span(), Kind::Include { file, ignore_missing: it.ignore_missing, with_context })
            }
            Stmt::Import(it) => {
                let alias = self.variable(&it.name)?;
                let binding = match self.note(it.span()).role {
                    Role::Load(format) => Binding::Data(alias, format),
                    _ => Binding::Module(alias),
                };
                (it.span(), self.import(it.span(), &it.expr, binding)?)
            }
            Stmt::FromImport(it) => {
                let names = it.names.iter().map(|(exported, alias)| {
                    Ok((self.variable(exported)?, self.variable(alias.as_ref().unwrap_or(exported))?))
                });
                let binding = Binding::Names(names.collect::<Result<_>>()?);
                (it.span(), self.import(it.span(), &it.expr, binding)?)
            }
            Stmt::Extends(it) => (it.span(), Kind::Extends(self.expr(&it.name)?)),
            Stmt::Block(it) => {
                let scoped = self.note(it.span()).role == Role::Scoped;
                let body = self.body(&it.body)?;
                let block = Arc::new(Block { name: name(it.name), scoped, required: it.required, body });
                self.blocks.push(block.clone());
                (it.span(), Kind::Block(block))
            }
        };
        Ok(Statement { line: self.line(span), kind })
    }

    fn branches(&mut self, mut branch: &ast::IfCond) -> Result<StatementKind> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.expr(&branch.expr)?, self.body(&branch.true_body)?));
            match branch.false_body.as_slice() {
                [ast::Stmt::IfCond(next)] => branch = next,
                otherwise => return Ok(StatementKind::If { branches, otherwise: self.body(otherwise)? }),
            }
        }
    }

    fn for_loop(&mut self, it: &ast::ForLoop) -> Result<ForLoop> {
        Ok(ForLoop {
            target: self.target(&it.target)?,
            items: self.expr(&it.iter)?,
            condition: self.optional(it.filter_expr.as_ref())?,
            recursive: it.recursive,
            body: self.body(&it.body)?,
            otherwise: self.body(&it.else_body)?,
        })
    }

    fn set(&mut self, it: &ast::Spanned<ast::Set>) -> Result<StatementKind> {
        let value = self.expr(&it.expr)?;
        Ok(match self.note(it.span()).role {
            Role::Do => StatementKind::Do(value),
            Role::Print => StatementKind::Print(value),
            _ => StatementKind::Set(self.target(&it.target)?, value),
        })
    }

    fn capture(
        &mut self,
        span: Span,
        target: Option<&ast::Expr>,
        mut chain: Option<&ast::Expr>,
        body: &[ast::Stmt],
    ) -> Result<StatementKind> {
        let mut filters = Vec::new();
        while let Some(ast::Expr::Filter(filter)) = chain {
            filters.push(self.filter(filter)?);
            chain = filter.expr.as_ref();
        }
        filters.reverse();
        let format = if let Role::Load(format) = self.note(span).role { Some(format) } else { None };
        let target = target.map(|target| self.target(target)).transpose()?;
        Ok(StatementKind::Capture { target, filters, body: self.body(body)?, format })
    }

    fn import(&mut self, span: Span, file: &ast::Expr, binding: Binding) -> Result<StatementKind> {
        let with_context = self.note(span).with_context.unwrap_or(false);
        Ok(StatementKind::Import { file: self.expr(file)?, binding, with_context })
    }

    fn definition(&mut self, it: &ast::Macro) -> Result<Arc<Macro>> {
        let required = it.args.len().saturating_sub(it.defaults.len());
        let mut parameters = Vec::new();
        for (index, parameter) in it.args.iter().enumerate() {
            let default = index.checked_sub(required).and_then(|at| it.defaults.get(at));
            parameters.push((self.variable(parameter)?, self.optional(default)?));
        }
        let before = self.special_reads;
        let body = self.body(&it.body)?;
        let [takes_varargs, takes_kwargs, takes_caller] = std::array::from_fn(|index| {
            self.special_reads[index] > before[index]
                && parameters.iter().all(|(name, _)| &**name != SPECIAL_NAMES[index])
        });
        Ok(Arc::new(Macro {
            name: name(it.name),
            parameters,
            body,
            takes_varargs,
            takes_kwargs,
            takes_caller,
        }))
    }

    fn variable(&self, expr: &ast::Expr) -> Result<Name> {
        match expr {
            ast::Expr::Var(variable) => Ok(name(variable.id)),
            other => Err(self.refuse(
                other.span(),
                error!("Jinja syntax error: cannot assign to this")
                    .hint("use a plain name, or `namespace.name`"),
            )),
        }
    }

    fn target(&self, expr: &ast::Expr) -> Result<Target> {
        Ok(match expr {
            ast::Expr::GetAttr(it) => Target::Attribute(self.variable(&it.expr)?, name(it.name)),
            ast::Expr::List(it) => {
                Target::Unpack(it.items.iter().map(|item| self.target(item)).collect::<Result<_>>()?)
            }
            other => Target::Name(self.variable(other)?),
        })
    }

    fn optional(&mut self, expr: Option<&ast::Expr>) -> Result<Option<Expr>> {
        expr.map(|expr| self.expr(expr)).transpose()
    }

    fn exprs(&mut self, exprs: &[ast::Expr]) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// Kept small, since long chains recurse through it.
    fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let kind = match expr {
            ast::Expr::Call(it) => return self.call(it),
            ast::Expr::BinOp(it) => self.binary(it),
            other => self.other(other),
        }?;
        Ok(Expr { line: self.line(expr.span()), kind: Box::new(kind) })
    }

    fn call(&mut self, it: &ast::Spanned<ast::Call>) -> Result<Expr> {
        let kind = ExprKind::Call(self.expr(&it.expr)?, self.arguments(&it.args)?);
        Ok(Expr { line: self.line(it.span()), kind: Box::new(kind) })
    }

    fn other(&mut self, expr: &ast::Expr) -> Result<ExprKind> {
        Ok(match expr {
            ast::Expr::Call(_) | ast::Expr::BinOp(_) => *self.expr(expr)?.kind,
            ast::Expr::Var(it) => {
                if let Some(index) = SPECIAL_NAMES.iter().position(|special| *special == it.id) {
                    self.special_reads[index] += 1;
                }
                ExprKind::Variable(name(it.id))
            }
            ast::Expr::Const(it) => self.constant(it)?,
            ast::Expr::List(it) => ExprKind::List(self.exprs(&it.items)?),
            ast::Expr::Tuple(it) => ExprKind::Tuple(self.exprs(&it.items)?),
            ast::Expr::Map(it) => {
                ExprKind::Dict(self.exprs(&it.keys)?.into_iter().zip(self.exprs(&it.values)?).collect())
            }
            ast::Expr::GetAttr(it) => {
                ExprKind::Attribute(self.expr(&it.expr)?, Text::constant(&name(it.name)))
            }
            ast::Expr::GetItem(it) => ExprKind::Item(self.expr(&it.expr)?, self.expr(&it.subscript_expr)?),
            ast::Expr::Slice(it) => {
                let [start, stop, step] =
                    [&it.start, &it.stop, &it.step].map(|bound| self.optional(bound.as_ref()));
                ExprKind::Slice(self.expr(&it.expr)?, [start?, stop?, step?])
            }
            ast::Expr::UnaryOp(it) => match it.op {
                ast::UnaryOpKind::Not => ExprKind::Not(self.expr(&it.expr)?),
                ast::UnaryOpKind::Neg => ExprKind::Negate(self.expr(&it.expr)?),
            },
            ast::Expr::Compare(it) => {
                let links = it.ops.iter().map(|link| Ok((comparison(&link.op), self.expr(&link.expr)?)));
                let links = links.collect::<Result<_>>()?;
                ExprKind::Compare(self.expr(&it.expr)?, links)
            }
            ast::Expr::IfExpr(it) => ExprKind::If {
                condition: self.expr(&it.test_expr)?,
                then: self.expr(&it.true_expr)?,
                otherwise: self.optional(it.false_expr.as_ref())?,
            },
            ast::Expr::Filter(it) => match self.optional(it.expr.as_ref())? {
                Some(input) => ExprKind::Filter(input, self.filter(it)?),
                None => ExprKind::None,
            },
            ast::Expr::Test(it) => {
                let (name, arguments) = (name(it.name), self.arguments(&it.args)?);
                ExprKind::Test(
                    self.expr(&it.expr)?,
                    Applied { function: predicates::find(&name), name, arguments },
                )
            }
        })
    }

    fn constant(&self, it: &ast::Spanned<ast::Const>) -> Result<ExprKind> {
        let value = &it.value;
        let number = match value.kind() {
            ValueKind::Bool => return Ok(ExprKind::Bool(value.is_true())),
            ValueKind::String => {
                return Ok(ExprKind::Str(Text::constant(value.as_str().unwrap_or_default())));
            }
            ValueKind::Number if value.is_integer() => value.as_i64().map(ExprKind::Int),
            ValueKind::Number => f64::try_from(value.clone()).ok().map(ExprKind::Float),
            _ => return Ok(ExprKind::None),
        };
        number.ok_or_else(|| {
            self.refuse(it.span(), error!("{value} does not fit in 64 bits").hint("put it in quotes"))
        })
    }

    fn binary(&mut self, it: &ast::BinOp) -> Result<ExprKind> {
        use ast::BinOpKind as Kind;
        let (left, right) = (self.expr(&it.left)?, self.expr(&it.right)?);
        let compare = |left, comparison, right| ExprKind::Compare(left, vec![(comparison, right)]);
        Ok(match it.op {
            Kind::ScAnd => ExprKind::And(left, right),
            Kind::ScOr => ExprKind::Or(left, right),
            Kind::Concat => {
                let mut parts = match *left.kind {
                    ExprKind::Concat(parts) => parts,
                    _ => vec![left],
                };
                parts.push(right);
                ExprKind::Concat(parts)
            }
            Kind::Add => ExprKind::Arithmetic(left, Operator::Add, right),
            Kind::Sub => ExprKind::Arithmetic(left, Operator::Subtract, right),
            Kind::Mul => ExprKind::Arithmetic(left, Operator::Multiply, right),
            Kind::Div => ExprKind::Arithmetic(left, Operator::Divide, right),
            Kind::FloorDiv => ExprKind::Arithmetic(left, Operator::FloorDivide, right),
            Kind::Rem => ExprKind::Arithmetic(left, Operator::Remainder, right),
            Kind::Pow => ExprKind::Arithmetic(left, Operator::Power, right),
            Kind::Eq => compare(left, Comparison::Equal, right),
            Kind::Ne => compare(left, Comparison::NotEqual, right),
            Kind::Lt => compare(left, Comparison::Less, right),
            Kind::Lte => compare(left, Comparison::LessOrEqual, right),
            Kind::Gt => compare(left, Comparison::Greater, right),
            Kind::Gte => compare(left, Comparison::GreaterOrEqual, right),
            Kind::In => compare(left, Comparison::In, right),
        })
    }

    fn filter(&mut self, it: &ast::Filter) -> Result<Applied<Filter>> {
        let name = name(it.name);
        Ok(Applied { function: filters::find(&name), name, arguments: self.arguments(&it.args)? })
    }

    fn arguments(&mut self, arguments: &[ast::CallArg]) -> Result<Vec<Argument>> {
        let lowered = arguments.iter().map(|argument| {
            Ok(match argument {
                ast::CallArg::Pos(value) => Argument::Positional(self.expr(value)?),
                ast::CallArg::Kwarg(key, value) => Argument::Named(name(key), self.expr(value)?),
                ast::CallArg::PosSplat(value) => Argument::Spread(self.expr(value)?),
                ast::CallArg::KwargSplat(value) => Argument::SpreadNamed(self.expr(value)?),
            })
        });
        lowered.collect()
    }
}

fn comparison(kind: &ast::CompareOpKind) -> Comparison {
    match kind {
        ast::CompareOpKind::Eq => Comparison::Equal,
        ast::CompareOpKind::Ne => Comparison::NotEqual,
        ast::CompareOpKind::Lt => Comparison::Less,
        ast::CompareOpKind::Lte => Comparison::LessOrEqual,
        ast::CompareOpKind::Gt => Comparison::Greater,
        ast::CompareOpKind::Gte => Comparison::GreaterOrEqual,
        ast::CompareOpKind::In => Comparison::In,
        ast::CompareOpKind::NotIn => Comparison::NotIn,
    }
}
