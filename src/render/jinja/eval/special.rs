//! Values that are not data: macros, modules, `loop`, `salt` and the like.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use super::inheritance::Page;
use super::looping::Loop;
use super::{Frame, Scope};
use crate::render::jinja::Rendered;
use crate::render::jinja::globals::Global;
use crate::render::jinja::object::{Dict, Object, Sequence};
use crate::render::jinja::syntax::tree::{Macro, Name};

pub(in super::super) enum Special {
    Macro(Arc<Macro>, Frame),
    /// An imported file: its variables and its text.
    Module(Rc<Scope>, Rendered),
    Loop(Loop),
    Namespace(Rc<Dict>),
    Cycler {
        items: Rc<Sequence>,
        position: Cell<usize>,
    },
    Joiner {
        separator: String,
        used: Cell<bool>,
    },
    Global(Global),
    Method(Object, &'static str),
    Salt,
    /// `salt.cmd`, or `salt.cmd.run`.
    SaltName(String),
    /// `self`.
    Page(Rc<Page>),
    /// `self.name` or `super`: the block's definition at this level of inheritance.
    Block {
        page: Rc<Page>,
        name: Name,
        level: usize,
        scope: Rc<Scope>,
    },
}

impl Special {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Macro(..) => "a macro",
            Self::Module(..) => "an imported file",
            Self::Loop(_) => "the loop",
            Self::Namespace(_) => "a namespace",
            Self::Cycler { .. } => "a cycler",
            Self::Joiner { .. } => "a joiner",
            Self::Global(_) | Self::SaltName(_) => "a function",
            Self::Method(..) => "a method",
            Self::Salt => "the table of functions",
            Self::Page(_) => "the template",
            Self::Block { .. } => "a block",
        }
    }

    pub fn is_callable(&self) -> bool {
        !matches!(
            self,
            Self::Module(..) | Self::Namespace(_) | Self::Cycler { .. } | Self::Salt | Self::Page(_)
        )
    }

    pub fn to_text(&self) -> Cow<'_, str> {
        match self {
            Self::Module(_, output) => output.text.as_str().into(),
            _ => format!("<{}>", self.kind()).into(),
        }
    }

    /// The attributes that a misspelt one may have meant.
    pub fn member_names(&self) -> Vec<String> {
        match self {
            Self::Module(scope, _) => scope.exported_names().iter().map(ToString::to_string).collect(),
            Self::Namespace(dict) => {
                dict.entries().keys().filter_map(Object::as_str).map(str::to_owned).collect()
            }
            Self::Loop(_) => Loop::ATTRIBUTES.map(str::to_owned).into(),
            _ => Vec::new(),
        }
    }
}
