//! Most files render to the same YAML for many hosts, which then share one parse of it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::sync::locked;
use crate::value::Value;
use crate::yaml::{self, Lines};

/// Of text. Its values take some tens of times as much.
const MOST_KEPT_BYTES: usize = 4 << 20;

type Parsed = (Value, Arc<Lines>);
/// Filled when its text comes a second time; with `None` if that is not to be kept.
type Slot = Arc<OnceLock<Option<Parsed>>>;

#[derive(Default)]
pub(super) struct Documents {
    by_digest: Mutex<HashMap<[u8; 32], Slot>>,
    kept_bytes: AtomicUsize,
}

impl Documents {
    /// As [`yaml::load_ordered`].
    pub fn load(&self, text: &str, file: &str) -> Result<Parsed> {
        let parse = || yaml::load_ordered(text, file).map(|parsed| (parsed.value, Arc::new(parsed.lines)));
        let digest = Sha256::digest(text).into();
        let mut by_digest = locked(&self.by_digest);
        let known = by_digest.get(&digest).cloned();
        by_digest.entry(digest).or_default();
        drop(by_digest);
        // An error names its own file, so it is not shared.
        let keep = || self.make_room(text.len()).then(parse)?.ok();
        known.and_then(|slot| slot.get_or_init(keep).clone()).map_or_else(parse, Ok)
    }

    fn make_room(&self, bytes: usize) -> bool {
        let add = |kept: usize| Some(kept + bytes).filter(|sum| *sum <= MOST_KEPT_BYTES);
        self.kept_bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_text_is_shared_and_a_repeated_error_names_its_own_file() {
        let documents = Documents::default();
        let [_, second, third, other] =
            ["a: 1", "a: 1", "a: 1", "a: 2"].map(|text| documents.load(text, "a.sls").unwrap());
        assert!(Arc::ptr_eq(&second.1, &third.1));
        assert_eq!((third.0.get("a"), other.0.get("a")), (Some(&1.into()), Some(&2.into())));
        for file in ["a.sls", "b.sls", "c.sls"] {
            assert_eq!(documents.load("a: [", file).unwrap_err().place().unwrap().file, file);
        }
    }
}
