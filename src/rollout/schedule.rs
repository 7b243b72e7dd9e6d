//! How many hosts work at once, and the one point at which a host may wait for the others.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Scope};

use crate::error::{Result, error};
use crate::sync::locked;

/// Templates recurse deeply, and only the pages that are touched cost memory.
pub(crate) const RENDER_STACK_BYTES: usize = 16 << 20;

/// Runs `work` on a thread of its own, or on this one if no more can be had. It is told which.
fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    stack: usize,
    work: impl FnOnce(bool) + Copy + Send + 'scope,
) {
    if thread::Builder::new().stack_size(stack).spawn_scoped(scope, move || work(true)).is_err() {
        work(false);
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
    let drain = |_| {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            results[index].get_or_init(|| work(item));
        }
    };
    thread::scope(|scope| (0..width.min(items.len())).for_each(|_| spawn(scope, RENDER_STACK_BYTES, drain)));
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
    /// Without one, it is keeping the hosts after it from starting.
    has_thread: bool,
}

impl Turn<'_> {
    /// Says that this host has asked all it will ask before its first change.
    pub fn compiled(&mut self) {
        if !std::mem::replace(&mut self.has_compiled, true) {
            self.board.update(|counts| counts.compiling -= 1);
        }
    }

    /// Waits until every host has compiled, and lends its place to another meanwhile.
    pub fn await_compiles(&mut self) -> Result<()> {
        self.compiled();
        if !self.has_thread && locked(&self.board.counts).compiling > 0 {
            return Err(error!("the controller cannot start a thread for this host, so nothing was changed")
                .hint("raise its limit on processes, or use --batch-size"));
        }
        self.board.update(|counts| counts.free_places += 1);
        drop(self.board.wait_until(|counts| counts.compiling == 0));
        self.board.take_place();
        Ok(())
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
    take_turns_on(RENDER_STACK_BYTES, items, width, work);
}

fn take_turns_on<T: Sync>(stack: usize, items: &[T], width: usize, work: impl Fn(&T, &mut Turn) + Sync) {
    let counts = Counts { free_places: width, compiling: items.len() };
    let (board, work) = (&Board { counts: Mutex::new(counts), changed: Condvar::new() }, &work);
    thread::scope(|scope| {
        for item in items {
            board.take_place();
            spawn(scope, stack, move |has_thread| {
                work(item, &mut Turn { board, has_compiled: false, has_thread })
            });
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
            turn.await_compiles().unwrap();
            locked(&log).push("applied");
        });
        assert_eq!(*locked(&log), ["compiled", "compiled", "compiled", "applied", "applied", "applied"]);
    }

    #[test]
    fn a_host_without_a_thread_does_not_wait_for_those_behind_it() {
        let (waited, impossible_stack) = (Mutex::new(Vec::new()), usize::MAX / 4);
        take_turns_on(impossible_stack, &[1, 2], 2, |_, turn| {
            locked(&waited).push(turn.await_compiles().is_ok())
        });
        assert_eq!(*locked(&waited), [false, true]);
    }
}
