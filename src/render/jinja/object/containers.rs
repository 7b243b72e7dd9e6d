//! Strings, sequences and dictionaries, each counted against the render's memory limit.

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use super::Object;
use crate::error::Result;
use crate::render::jinja::limits;
use crate::value::{Map, Value};

/// What an allocation costs beyond its content.
const OVERHEAD: usize = 64;

/// A flag that is raised whenever a watched list or dictionary changes.
pub(in super::super) type Watcher = Rc<Cell<bool>>;

fn notify(watcher: &OnceCell<Watcher>) {
    watcher.get().into_iter().for_each(|changed| changed.set(true));
}

impl Object {
    /// Has `watcher` told of changes at any depth. The value must not hold itself.
    pub fn watch(&self, watcher: &Watcher) {
        match self {
            Self::Sequence(sequence) => {
                sequence.watcher.get_or_init(|| watcher.clone());
                sequence.items().iter().for_each(|item| item.watch(watcher));
            }
            Self::Dict(dict) => {
                dict.watcher.get_or_init(|| watcher.clone());
                dict.entries.borrow().values().for_each(|value| value.watch(watcher));
            }
            _ => {}
        }
    }
}

/// Memory that is counted for as long as this lives.
struct Held(Cell<usize>);

impl Held {
    fn new(bytes: usize) -> Self {
        limits::hold(bytes + OVERHEAD);
        Self(Cell::new(bytes))
    }

    fn resize(&self, bytes: usize) {
        let before = self.0.replace(bytes);
        limits::hold(bytes.saturating_sub(before));
        limits::release(before.saturating_sub(bytes));
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        limits::release(self.0.get() + OVERHEAD);
    }
}

pub(in super::super) struct Text {
    text: Box<str>,
    /// A template's own constants outlive the render, and are not counted.
    counted: bool,
}

impl Text {
    pub fn new(text: String) -> Arc<Self> {
        limits::hold(text.len() + OVERHEAD);
        Arc::new(Self { text: text.into(), counted: true })
    }

    pub fn constant(text: &str) -> Arc<Self> {
        Arc::new(Self { text: text.into(), counted: false })
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl Drop for Text {
    fn drop(&mut self) {
        if self.counted {
            limits::release(self.text.len() + OVERHEAD);
        }
    }
}

pub(in super::super) struct Binary {
    bytes: Vec<u8>,
    _held: Held,
}

impl Binary {
    pub fn new(bytes: Vec<u8>) -> Rc<Self> {
        Rc::new(Self { _held: Held::new(bytes.len()), bytes })
    }
}

impl Deref for Binary {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(in super::super) enum SequenceKind {
    List,
    Tuple,
    /// A tuple from `groupby`, with the attributes `grouper` and `list`.
    Group,
    Keys,
    Values,
    Items,
    Range {
        start: i64,
        stop: i64,
        step: i64,
    },
    /// Computed at once, but like Python's it is always true, has no length and can be read once.
    Generator,
}

impl SequenceKind {
    pub fn is_tuple(self) -> bool {
        matches!(self, Self::Tuple | Self::Group)
    }

    pub fn has_positions(self) -> bool {
        matches!(self, Self::List | Self::Tuple | Self::Group | Self::Range { .. })
    }
}

pub(in super::super) struct Sequence {
    pub kind: SequenceKind,
    items: RefCell<Vec<Object>>,
    held: Held,
    watcher: OnceCell<Watcher>,
}

impl Sequence {
    pub fn new(kind: SequenceKind, items: Vec<Object>) -> Rc<Self> {
        let held = Held::new(size_of_val(items.as_slice()));
        Rc::new(Self { kind, held, items: RefCell::new(items), watcher: OnceCell::new() })
    }

    /// Must be let go of before anything runs that may change a list.
    pub fn items(&self) -> Ref<'_, Vec<Object>> {
        self.items.borrow()
    }

    /// `change` must not look at any other object: that may be this one.
    pub fn edit<T>(&self, change: impl FnOnce(&mut Vec<Object>) -> T) -> T {
        let mut items = self.items.borrow_mut();
        let result = change(&mut items);
        notify(&self.watcher);
        self.held.resize(size_of_val(items.as_slice()));
        result
    }
}

impl Drop for Sequence {
    fn drop(&mut self) {
        drop_flat(self.items.take());
    }
}

/// Drops values without recursing far, however deeply a template has nested them.
pub(in super::super) fn drop_flat(objects: impl IntoIterator<Item = Object>) {
    const DIRECT_DEPTH: usize = 32;
    thread_local! {
        static DEPTH: Cell<usize> = const { Cell::new(0) };
        static POSTPONED: RefCell<Vec<Object>> = const { RefCell::new(Vec::new()) };
    }
    let depth = DEPTH.get();
    if depth >= DIRECT_DEPTH {
        return POSTPONED.with_borrow_mut(|postponed| postponed.extend(objects));
    }
    DEPTH.set(depth + 1);
    objects.into_iter().for_each(drop);
    while depth == 0 && POSTPONED.with_borrow_mut(Vec::pop).is_some() {}
    DEPTH.set(depth);
}

pub(in super::super) type Entries = IndexMap<Object, Object, foldhash::fast::RandomState>;

const ENTRY_SIZE: usize = 2 * size_of::<Object>() + 16;

/// A dictionary inside data that outlives the render, such as pillar.
#[derive(Clone)]
struct Backing {
    root: Arc<Map>,
    /// Positions in dictionaries and lists, from the root down.
    path: Vec<usize>,
}

impl Backing {
    fn map(&self) -> &Map {
        let Some((first, rest)) = self.path.split_first() else { return &self.root };
        let start = self.root.get_index(*first).map(|(_, value)| value);
        let found = rest.iter().fold(start, |value, at| match value? {
            Value::Map(entries) => entries.get_index(*at).map(|(_, value)| value),
            other => other.as_list()?.get(*at),
        });
        found.and_then(Value::as_map).unwrap_or(&self.root)
    }

    fn child(&self, at: usize, value: &Value) -> Object {
        let inner = || Self { root: self.root.clone(), path: [self.path.as_slice(), &[at]].concat() };
        match value {
            Value::Map(entries) => Object::Dict(Dict::backed(inner(), entries.ordered)),
            Value::List(items) => {
                let list = inner();
                Object::list(items.iter().enumerate().map(|(at, item)| list.child(at, item)).collect())
            }
            scalar => scalar.clone().into(),
        }
    }
}

pub(in super::super) struct Dict {
    /// While there is a backing, only the entries that have been read.
    entries: RefCell<Entries>,
    backing: RefCell<Option<Backing>>,
    /// See [`Map::ordered`].
    pub ordered: bool,
    held: Held,
    watcher: OnceCell<Watcher>,
}

impl Dict {
    pub fn new(entries: Entries, ordered: bool) -> Rc<Self> {
        let held = Held::new(entries.len() * ENTRY_SIZE + OVERHEAD);
        Rc::new(Self {
            entries: RefCell::new(entries),
            backing: RefCell::new(None),
            ordered,
            held,
            watcher: OnceCell::new(),
        })
    }

    pub fn empty(ordered: bool) -> Rc<Self> {
        Self::new(Entries::default(), ordered)
    }

    pub fn from_pairs(pairs: impl IntoIterator<Item = (Object, Object)>, ordered: bool) -> Result<Rc<Self>> {
        let entries = pairs.into_iter().map(|(key, value)| key.hashable().map(|()| (key, value)));
        Ok(Self::new(entries.collect::<Result<_>>()?, ordered))
    }

    /// A private copy of `root`, made bit by bit as it is read.
    pub fn sharing(root: Arc<Map>) -> Rc<Self> {
        let ordered = root.ordered;
        Self::backed(Backing { root, path: Vec::new() }, ordered)
    }

    fn backed(backing: Backing, ordered: bool) -> Rc<Self> {
        let dict = Self::empty(ordered);
        dict.backing.replace(Some(backing));
        dict
    }

    /// The backing's data, if nothing has been read from it and so nothing can have changed.
    pub fn untouched(&self) -> Option<Ref<'_, Map>> {
        let backing = Ref::filter_map(self.backing.borrow(), |backing| backing.as_ref().map(Backing::map));
        backing.ok().filter(|_| self.entries.borrow().is_empty())
    }

    pub fn len(&self) -> usize {
        self.backing
            .borrow()
            .as_ref()
            .map_or_else(|| self.entries.borrow().len(), |backing| backing.map().len())
    }

    /// A key that cannot be hashed is not found.
    pub fn get(&self, key: &Object) -> Option<Object> {
        key.hashable().ok()?;
        if let Some(found) = self.entries.borrow().get(key) {
            return Some(found.clone());
        }
        let backing = self.backing.borrow();
        let backing = backing.as_ref()?;
        let (at, _, value) = match key.as_str() {
            Some(text) => backing.map().get_full(text),
            None => backing.map().get_full(&key.to_value().ok()?),
        }?;
        let found = self.adopt(backing.child(at, value));
        self.entries.borrow_mut().insert(key.clone(), found.clone());
        Some(found)
    }

    pub fn insert(&self, key: Object, value: Object) -> Result<()> {
        key.hashable()?;
        limits::list_size(self.len())?;
        self.edit(|entries| entries.insert(key, value));
        Ok(())
    }

    pub fn remove(&self, key: &Object) -> Result<Option<Object>> {
        key.hashable()?;
        let Some(at) = self.entries().get_index_of(key) else { return Ok(None) };
        limits::work((self.len() - at) / 8)?;
        Ok(self.edit(|entries| entries.shift_remove_index(at)).map(|(_, value)| value))
    }

    /// Must be let go of before anything runs that may change a dictionary.
    pub fn entries(&self) -> Ref<'_, Entries> {
        self.detach();
        self.entries.borrow()
    }

    pub fn pairs(&self) -> Vec<(Object, Object)> {
        self.entries().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    pub fn copy(&self) -> Rc<Self> {
        Self::new(self.entries().clone(), self.ordered)
    }

    /// `change` must not look at any other object, and may add only keys that can be hashed.
    pub fn edit<T>(&self, change: impl FnOnce(&mut Entries) -> T) -> T {
        self.detach();
        let mut entries = self.entries.borrow_mut();
        let result = change(&mut entries);
        notify(&self.watcher);
        self.held.resize(entries.len() * ENTRY_SIZE + OVERHEAD);
        result
    }

    fn adopt(&self, child: Object) -> Object {
        self.watcher.get().into_iter().for_each(|watcher| child.watch(watcher));
        child
    }

    fn detach(&self) {
        if self.backing.borrow().is_none() {
            return;
        }
        let Some(backing) = self.backing.take() else { return };
        let read = self.entries.take();
        let all = backing.map().iter().enumerate().map(|(at, (key, value))| {
            let key = Object::key_from(key.clone());
            let value = read.get(&key).cloned().unwrap_or_else(|| self.adopt(backing.child(at, value)));
            (key, value)
        });
        let all: Entries = all.collect();
        self.held.resize(all.len() * ENTRY_SIZE + OVERHEAD);
        self.entries.replace(all);
    }
}

impl Drop for Dict {
    fn drop(&mut self) {
        drop_flat(std::mem::take(self.entries.get_mut()).into_iter().flat_map(|(key, value)| [key, value]));
    }
}
