//! How many hosts work at once, and the one point at which a host may wait for the others.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Scope};

use crate::system::locked;

/// Templates recurse deeply, and only the pages that are touched cost memory.
pub(crate) const RENDER_STACK_BYTES: usize = 16 << 20;

/// Runs `work` on a thread of its own, or on this one if no more can be had.
fn spawn<'scope>(scope: &'scope Scope<'scope, '_>, work: impl FnOnce() + Copy + Send + 'scope) {
    if thread::Builder::new().stack_size(RENDER_STACK_BYTES).spawn_scoped(scope, work).is_err() {
        work();
    }
}

/// Maps `items` on up to `width` threads. The work may wait on the network, so it is not for rayon.
pub(super) fn map_in_parallel<T: Sync, R: Send + Sync>(
    items: &[T],
    width: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let drain = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            results[index].get_or_init(|| work(item));
        }
    };
    thread::scope(|scope| (0..width.min(items.len())).for_each(|_| spawn(scope, drain)));
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

struct Board {
    counts: Mutex<Counts>,
    changed: Condvar,
}

struct Counts {
    free_places: usize,
    /// Hosts that may still compile, and so ask about the fleet.
    compiling: usize,
}

impl Board {
    fn wait_until(&self, ready: impl Fn(&Counts) -> bool) -> MutexGuard<'_, Counts> {
        let waiting = self.changed.wait_while(locked(&self.counts), |counts| !ready(counts));
        waiting.unwrap_or_else(PoisonError::into_inner)
    }

    fn take_place(&self) {
        self.wait_until(|counts| counts.free_places > 0).free_places -= 1;
    }

    fn update(&self, change: impl FnOnce(&mut Counts)) {
        change(&mut locked(&self.counts));
        self.changed.notify_all();
    }
}

/// One host's place among those that are working.
pub(super) struct Turn<'a> {
    board: &'a Board,
    has_compiled: bool,
}

impl Turn<'_> {
    /// Says that this host has asked all it will ask before its first change.
    pub fn compiled(&mut self) {
        if !std::mem::replace(&mut self.has_compiled, true) {
            self.board.update(|counts| counts.compiling -= 1);
        }
    }

    /// Waits until every host has compiled, and lends its place to another meanwhile.
    pub fn await_compiles(&mut self) {
        self.compiled();
        self.board.update(|counts| counts.free_places += 1);
        drop(self.board.wait_until(|counts| counts.compiling == 0));
        self.board.take_place();
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.compiled();
        self.board.update(|counts| counts.free_places += 1);
    }
}

/// Gives each item a thread, with at most `width` of them working at a time.
pub(super) fn take_turns<T: Sync>(items: &[T], width: usize, work: impl Fn(&T, &mut Turn) + Sync) {
    let counts = Counts { free_places: width, compiling: items.len() };
    let (board, work) = (&Board { counts: Mutex::new(counts), changed: Condvar::new() }, &work);
    thread::scope(|scope| {
        for item in items {
            board.take_place();
            spawn(scope, move || work(item, &mut Turn { board, has_compiled: false }));
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_place_is_enough_for_hosts_that_wait_for_each_other() {
        let log = Mutex::new(Vec::new());
        take_turns(&[1, 2, 3], 1, |_, turn| {
            locked(&log).push("compiled");
            turn.await_compiles();
            locked(&log).push("applied");
        });
        assert_eq!(*locked(&log), ["compiled", "compiled", "compiled", "applied", "applied", "applied"]);
    }
}
