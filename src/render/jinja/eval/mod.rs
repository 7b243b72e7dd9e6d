//! Walks a template's tree.

mod call;
mod expression;
mod inheritance;
mod load;
mod looping;
mod member;
mod pillar;
mod scope;
mod secrecy;
mod special;
mod statement;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

pub(super) use scope::Scope;
pub(super) use special::Special;

use super::object::{Cause, Dict, Missing, Object};
use super::syntax::Settings;
use super::syntax::tree::Template;
use super::{Cache, Options, PillarCopy, Rendered, World, globals, limits};
use crate::error::{Error, Place, Result, error};
use crate::value::Map;

/// The state of one render, and of everything that it imports.
pub(super) struct Machine<'w> {
    pub world: &'w dyn World,
    pub settings: Arc<Settings>,
    cache: &'w Cache,
    options: &'w Options,
    /// What every file sees: the caller's variables, `salt`, `pillar` and so on.
    globals: Rc<Scope>,
    /// Filled one grain at a time, until a template uses it as a whole.
    grains: Rc<Dict>,
    has_all_grains: Cell<bool>,
    sls_pillar: pillar::Pillar,
    functions_pillar: pillar::Pillar,
    /// By the name as it was written.
    loaded: RefCell<HashMap<String, Rc<load::Loaded>>>,
    /// `tplfile`, `tpldir` and `tpldot` of the last file loaded.
    last_loaded: RefCell<Option<[String; 3]>>,
    /// Scopes that macros hold on to. They hold the macros in turn, so they are emptied at the end.
    captured: RefCell<Vec<Weak<Scope>>>,
    operands: RefCell<Vec<secrecy::Operand>>,
    call_depth: Cell<usize>,
    pub autoescape: Cell<bool>,
}

/// Where a statement runs.
#[derive(Clone)]
pub(super) struct Frame {
    scope: Rc<Scope>,
    template: Arc<Template>,
    page: Rc<inheritance::Page>,
}

pub(crate) use secrecy::texts_of;

impl Frame {
    fn nested(&self) -> Self {
        Self { scope: Scope::inside(&self.scope), ..self.clone() }
    }

    fn place(&self, line: u32) -> Place {
        Place::new(&*self.template.file, line)
    }
}

impl<'w> Machine<'w> {
    pub fn new(
        cache: &'w Cache,
        world: &'w dyn World,
        options: &'w Options,
        variables: Map,
        template: &Template,
    ) -> Self {
        let (globals, grains) = (Scope::root(), Dict::empty(false));
        globals.set("salt".into(), Special::Salt.into());
        globals.set("grains".into(), Object::Dict(grains.clone()));
        let [sls_pillar, functions_pillar] =
            [PillarCopy::Sls, PillarCopy::Functions].map(|copy| pillar::Pillar::new(world, copy));
        let pillar = match world.allow_pillar() {
            Ok(()) => if options.sls { &sls_pillar } else { &functions_pillar }.data.clone(),
            Err(doubt) => Object::Undefined(Rc::new(Missing { cause: Cause::Said(doubt), lenient: false })),
        };
        globals.set("pillar".into(), pillar);
        globals.set("opts".into(), Object::Dict(Dict::sharing(world.opts())));
        for (name, value) in variables {
            globals.set(name.to_string().into(), value.into());
        }
        globals::add_stack_names(&globals);
        Self {
            world,
            settings: template.settings.clone(),
            cache,
            options,
            globals,
            grains,
            has_all_grains: Cell::new(false),
            sls_pillar,
            functions_pillar,
            loaded: RefCell::default(),
            last_loaded: RefCell::default(),
            captured: RefCell::default(),
            operands: RefCell::default(),
            call_depth: Cell::new(0),
            autoescape: Cell::new(false),
        }
    }

    pub fn render(&self, template: &Arc<Template>) -> Result<Rendered> {
        let mut out = Rendered::of(&template.file);
        self.run_template(template, &self.globals, &mut out)?;
        out.learn_secret_lines();
        for pillar in [&self.sls_pillar, &self.functions_pillar] {
            pillar.publish(self.world).map_err(|cause| cause.at(Place::new(&*template.file, 0)))?;
        }
        // Jinja drops the final newline, and Salt puts it back.
        if template.final_newline {
            out.write("\n", &template.file, out.place(u32::MAX).line, false)?;
        }
        Ok(out)
    }

    pub fn undefined(&self, cause: Cause) -> Object {
        Object::Undefined(Rc::new(Missing { cause, lenient: self.settings.allow_undefined }))
    }

    /// An undefined value that gives `error` when it is used.
    pub fn nothing(&self, error: Error) -> Object {
        self.undefined(Cause::Said(error.hint("give it a `| default(...)`")))
    }

    fn variable(&self, name: &Arc<str>, frame: &Frame) -> Object {
        frame.scope.get(name).unwrap_or_else(|| match globals::find(name) {
            Some(function) => Special::Global(function).into(),
            None => {
                self.undefined(Cause::Variable { name: name.clone(), scope: Rc::downgrade(&frame.scope) })
            }
        })
    }

    /// Keeps track of a scope that a value is about to hold.
    fn capture(&self, frame: &Frame) -> Frame {
        let mut captured = self.captured.borrow_mut();
        while captured.last().is_some_and(|scope| scope.strong_count() == 0) {
            captured.pop();
        }
        if captured.last().is_none_or(|scope| scope.as_ptr() != Rc::as_ptr(&frame.scope)) {
            captured.push(Rc::downgrade(&frame.scope));
        }
        frame.clone()
    }

    /// Runs a macro, a file or a recursive loop.
    fn descend<T>(&self, run: impl FnOnce() -> Result<T>) -> Result<T> {
        limits::turn()?;
        let depth = self.call_depth.get();
        if depth >= limits::MAX_CALL_DEPTH {
            return Err(error!("macros and files call each other more than {depth} levels deep")
                .hint("look for one that calls itself without end"));
        }
        self.call_depth.set(depth + 1);
        let result = run();
        self.call_depth.set(depth);
        result
    }

    /// Runs `write`, and returns what it wrote as a string.
    fn collect(&self, write: impl FnOnce(&mut Rendered) -> Result<()>) -> Result<Object> {
        let mut out = Rendered::untraced();
        write(&mut out)?;
        out.learn_secret_lines();
        let text = std::mem::take(&mut out.text);
        Ok(if self.autoescape.get() { Object::markup(text) } else { text.into() })
    }

    fn is_partial_grains(&self, object: &Object) -> bool {
        !self.has_all_grains.get() && matches!(object, Object::Dict(dict) if Rc::ptr_eq(dict, &self.grains))
    }

    /// If `object` is `grains`, makes sure that it holds the grain `key`, should there be one.
    fn fetch_grain(&self, object: &Object, key: &Object) -> Result<()> {
        if self.is_partial_grains(object)
            && self.grains.get(key).is_none()
            && let Some(name) = key.as_str()
            && let Some(value) = self.world.grain(name)?
        {
            self.grains.insert(key.clone(), value.into())?;
        }
        Ok(())
    }

    /// If `object` is `grains`, makes sure that it holds them all.
    pub fn complete(&self, object: &Object) -> Result<()> {
        if self.is_partial_grains(object) {
            let all = Dict::sharing(self.world.grains()?.into());
            for (name, value) in self.grains.pairs() {
                all.insert(name, value)?;
            }
            let entries = all.entries().clone();
            self.grains.edit(|old| *old = entries);
            self.has_all_grains.set(true);
        }
        Ok(())
    }
}

impl Drop for Machine<'_> {
    fn drop(&mut self) {
        self.captured.take().iter().filter_map(Weak::upgrade).for_each(|scope| scope.clear());
        self.globals.clear();
    }
}
