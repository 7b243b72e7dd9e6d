//! What is kept from one state's check to the next, for as long as no state changes the host.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{Reader, Writer};
use crate::error::Result;
use crate::sync::locked;

/// `None` while the host may be changing.
#[derive(Default)]
pub(super) struct Quiet(Mutex<Option<Arc<Memory>>>);

type Memory = Mutex<HashMap<String, Arc<dyn Any + Send + Sync>>>;

impl Reader {
    #[cfg(unix)]
    pub(super) fn is_quiet(&self) -> bool {
        locked(&self.quiet.0).is_some()
    }

    /// Unlike [`Self::cached`], this outlasts guards, so it is not for what a guard's command could well change.
    pub fn remembered<T: Any + Send + Sync>(
        &self,
        key: String,
        load: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let Some(memory) = locked(&self.quiet.0).clone() else { return load().map(Arc::new) };
        let known = locked(&memory).get(&key).cloned();
        if let Some(known) = known.and_then(|known| known.downcast().ok()) {
            return Ok(known);
        }
        let loaded = Arc::new(load()?);
        locked(&memory).insert(key, loaded.clone());
        Ok(loaded)
    }
}

impl Writer {
    /// Says that nothing is going to change before [`Self::end_quiet`].
    pub fn begin_quiet(&self) {
        locked(&self.quiet.0).get_or_insert_default();
    }

    pub fn end_quiet(&self) {
        if !self.is_for_guard {
            let memory = locked(&self.quiet.0).take();
            drop(memory);
        }
    }

    /// A handle whose commands are questions.
    pub fn for_guard(&self) -> Self {
        Self(Reader { is_for_guard: true, ..self.share() })
    }
}
