//! Results that are worked out once, however many threads want them.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock};

use crate::sync::locked;

pub(crate) struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    /// Others who want the same key wait for `work`, which must therefore not want it itself.
    pub fn get(&self, key: K, work: impl FnOnce() -> V) -> V {
        let cell = Arc::clone(locked(&self.0).entry(key).or_default());
        cell.get_or_init(work).clone()
    }

    /// All that has been worked out so far.
    pub fn values(&self) -> Vec<V> {
        locked(&self.0).values().filter_map(|cell| cell.get().cloned()).collect()
    }

    pub fn clear(&self) {
        locked(&self.0).clear();
    }
}
