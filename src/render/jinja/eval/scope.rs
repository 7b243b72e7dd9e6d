//! Variables.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::render::jinja::object::{Object, drop_flat};

#[derive(Default)]
pub(in super::super) struct Scope {
    /// Each value, and whether a file that imports this one sees it.
    variables: RefCell<IndexMap<Arc<str>, (Object, bool), foldhash::fast::RandomState>>,
    outer: Option<Rc<Scope>>,
}

impl Scope {
    pub fn root() -> Rc<Self> {
        Rc::default()
    }

    pub fn inside(outer: &Rc<Self>) -> Rc<Self> {
        Rc::new(Self { variables: RefCell::default(), outer: Some(outer.clone()) })
    }

    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.outer.as_deref())
    }

    pub fn get(&self, name: &str) -> Option<Object> {
        self.chain().find_map(|scope| scope.variables.borrow().get(name).map(|(value, _)| value.clone()))
    }

    pub fn set(&self, name: Arc<str>, value: Object) {
        let exported = !name.starts_with('_');
        self.variables.borrow_mut().insert(name, (value, exported));
    }

    /// What a file has imported, it does not export.
    pub fn set_unexported(&self, name: Arc<str>, value: Object) {
        self.variables.borrow_mut().insert(name, (value, false));
    }

    pub fn exported(&self, name: &str) -> Option<Object> {
        self.variables.borrow().get(name).filter(|(_, exported)| *exported).map(|(value, _)| value.clone())
    }

    pub fn exported_names(&self) -> Vec<Arc<str>> {
        let variables = self.variables.borrow();
        variables.iter().filter(|(_, (_, exported))| *exported).map(|(name, _)| name.clone()).collect()
    }

    pub fn names(&self) -> Vec<Arc<str>> {
        self.chain().flat_map(|scope| scope.variables.borrow().keys().cloned().collect::<Vec<_>>()).collect()
    }

    /// All that is visible now, in a scope that later assignments do not reach.
    pub fn snapshot(&self) -> Rc<Self> {
        let mut variables = IndexMap::default();
        for scope in self.chain().collect::<Vec<_>>().into_iter().rev() {
            variables
                .extend(scope.variables.borrow().iter().map(|(name, entry)| (name.clone(), entry.clone())));
        }
        Rc::new(Self { variables: RefCell::new(variables), outer: None })
    }

    pub fn clear(&self) {
        drop_flat(self.variables.take().into_values().map(|(value, _)| value));
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.clear();
    }
}
