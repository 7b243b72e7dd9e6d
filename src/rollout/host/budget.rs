//! One limit on all that a host can make the controller do for it in a job.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, Result, error};

const BYTES: u64 = 1 << 30;
/// What any answer counts for, however short.
const PER_ANSWER: u64 = 4 << 10;
/// A template is rendered again only for `retry`, `prereq` and the like, and each text is kept.
const PER_REPEATED_RENDER: u64 = 1 << 20;
/// An answer may need a call to the host, which may ask again.
const DEEPEST: usize = 16;

thread_local! {
    /// Nested questions are answered on one thread, whose stack is what the limit protects.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

#[derive(Default)]
pub(in crate::rollout) struct Budget {
    spent: AtomicU64,
    overrun: OnceLock<Error>,
}

impl Budget {
    /// Answers one question of the host's. `size` tells how many bytes that took.
    pub fn answer<T>(&self, work: impl FnOnce() -> Result<T>, size: impl FnOnce(&T) -> usize) -> Result<T> {
        if DEPTH.get() >= DEEPEST {
            self.overrun.get_or_init(|| refusal(&format!("questions nested more than {DEEPEST} deep")));
        }
        self.spend(PER_ANSWER)?;
        DEPTH.set(DEPTH.get() + 1);
        let answer = work();
        DEPTH.set(DEPTH.get() - 1);
        self.spend(answer.as_ref().map_or_else(|error| error.message().len(), size) as u64)?;
        answer
    }

    pub fn repeat_render(&self, bytes: u64) -> Result<()> {
        self.spend(PER_REPEATED_RENDER + bytes * 4)
    }

    fn spend(&self, bytes: u64) -> Result<()> {
        if self.spent.fetch_add(bytes, Ordering::Relaxed) + bytes > BYTES {
            self.overrun.get_or_init(|| refusal(&format!("more than {} MiB of answers", BYTES >> 20)));
        }
        self.overrun().map_or(Ok(()), Err)
    }

    /// The host fails for it, whatever it makes of the refusals.
    pub fn overrun(&self) -> Option<Error> {
        self.overrun.get().cloned()
    }
}

fn refusal(what: &str) -> Error {
    error!("the host has asked the controller for too much: {what}")
        .hint("look for a loop in the tree's Python")
}
