//! A parsed template. It owns its text, so that threads can share it.

use std::sync::Arc;

use super::Settings;
use crate::render::jinja::filters::Filter;
use crate::render::jinja::object::Text;
use crate::render::jinja::predicates::Predicate;

pub(in super::super) type Name = Arc<str>;
pub(in super::super) type Body = Vec<Statement>;

pub(in super::super) struct Template {
    pub file: Arc<str>,
    pub body: Body,
    pub blocks: Vec<Arc<Block>>,
    pub settings: Arc<Settings>,
    pub final_newline: bool,
}

impl Template {
    /// Whether it renders to the same text for every host.
    pub fn is_plain(&self) -> bool {
        self.body.iter().all(|statement| matches!(statement.kind, StatementKind::Text(_)))
    }
}

pub(in super::super) struct Statement {
    pub line: u32,
    pub kind: StatementKind,
}

pub(in super::super) enum StatementKind {
    Text(Box<str>),
    Print(Expr),
    Do(Expr),
    If {
        branches: Vec<(Expr, Body)>,
        otherwise: Body,
    },
    For(Arc<ForLoop>),
    Break,
    Continue,
    Set(Target, Expr),
    /// `set` with a body, `filter`, and Salt's `load_yaml`. Without a target the result is printed.
    Capture {
        target: Option<Target>,
        filters: Vec<Applied<Filter>>,
        body: Body,
        format: Option<Format>,
    },
    With(Vec<(Target, Expr)>, Body),
    AutoEscape(Expr, Body),
    Macro(Arc<Macro>),
    CallBlock {
        callee: Expr,
        arguments: Vec<Argument>,
        caller: Arc<Macro>,
    },
    Include {
        file: Expr,
        ignore_missing: bool,
        with_context: bool,
    },
    Import {
        file: Expr,
        binding: Binding,
        with_context: bool,
    },
    Extends(Expr),
    Block(Arc<Block>),
}

/// What an import defines.
pub(in super::super) enum Binding {
    Module(Name),
    Data(Name, Format),
    /// Each exported name, and what it is called here.
    Names(Vec<(Name, Name)>),
}

#[derive(Clone, Copy, PartialEq)]
pub(in super::super) enum Format {
    Yaml,
    Json,
    Text,
}

pub(in super::super) struct ForLoop {
    pub target: Target,
    pub items: Expr,
    pub condition: Option<Expr>,
    pub recursive: bool,
    pub body: Body,
    pub otherwise: Body,
}

pub(in super::super) struct Macro {
    pub name: Name,
    pub parameters: Vec<(Name, Option<Expr>)>,
    pub body: Body,
    /// A macro takes these extra arguments only if its body names them.
    pub takes_varargs: bool,
    pub takes_kwargs: bool,
    pub takes_caller: bool,
}

pub(in super::super) struct Block {
    pub name: Name,
    pub scoped: bool,
    pub required: bool,
    pub body: Body,
}

pub(in super::super) enum Target {
    Name(Name),
    Attribute(Name, Name),
    Unpack(Vec<Target>),
}

pub(in super::super) struct Expr {
    pub line: u32,
    pub kind: Box<ExprKind>,
}

pub(in super::super) enum ExprKind {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Arc<Text>),
    Variable(Name),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    Attribute(Expr, Arc<Text>),
    Item(Expr, Expr),
    Slice(Expr, [Option<Expr>; 3]),
    Not(Expr),
    Negate(Expr),
    And(Expr, Expr),
    Or(Expr, Expr),
    Concat(Vec<Expr>),
    Arithmetic(Expr, Operator, Expr),
    Compare(Expr, Vec<(Comparison, Expr)>),
    If { condition: Expr, then: Expr, otherwise: Option<Expr> },
    Filter(Expr, Applied<Filter>),
    Test(Expr, Applied<Predicate>),
    Call(Expr, Vec<Argument>),
}

/// A filter or test with its arguments. One that does not exist is an error only if it is reached.
pub(in super::super) struct Applied<F> {
    pub name: Name,
    pub function: Option<F>,
    pub arguments: Vec<Argument>,
}

pub(in super::super) enum Argument {
    Positional(Expr),
    Named(Name, Expr),
    Spread(Expr),
    SpreadNamed(Expr),
}

#[derive(Clone, Copy, PartialEq)]
pub(in super::super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

#[derive(Clone, Copy, PartialEq)]
pub(in super::super) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}
