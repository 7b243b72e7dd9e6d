//! What one render may spend. The counts belong to the thread, so renders started by a template share them.

use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::object::Object;
use crate::error::{Result, error};
use crate::system::own_process::address_space_limit;

/// Bytes in one string, or in the output.
const MAX_TEXT: usize = 64 << 20;
/// Items in one list, range or dictionary.
const MAX_ITEMS: usize = 2_000_000;
/// Bytes held at one time, roughly.
const MAX_MEMORY: usize = 256 << 20;
/// Loop turns and calls.
const MAX_TURNS: u64 = 5_000_000;
/// Items that built-in operations may visit; 64 bytes of text count as one.
const MAX_WORK: u64 = 200_000_000;
/// Macros, includes, imports and recursive loops inside one another.
pub(super) const MAX_CALL_DEPTH: usize = 200;
/// Leaves room on a 16 MB thread for parsing, and for the functions that a template calls.
const MAX_STACK: usize = 6 << 20;

/// The MiB that all hosts' renders may claim together under `ulimit -v`. Stacks, copies and spare capacity take the rest.
static SHARED_MIB: LazyLock<Option<usize>> =
    LazyLock::new(|| address_space_limit().map(|bytes| (bytes >> 20) / 8));
static CLAIMED_MIB: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static OWN_CLAIM_MIB: Cell<usize> = const { Cell::new(0) };
    static STACK_BASE: Cell<usize> = const { Cell::new(0) };
    static MEMORY: Cell<usize> = const { Cell::new(0) };
    static TURNS: Cell<u64> = const { Cell::new(0) };
    static WORK: Cell<u64> = const { Cell::new(0) };
}

/// Starts the counts afresh, unless this thread is already rendering.
pub(super) struct Budget {
    outermost: bool,
}

impl Budget {
    pub fn open() -> Self {
        let outermost = STACK_BASE.get() == 0;
        if outermost {
            STACK_BASE.set(stack_position());
            MEMORY.set(0);
            TURNS.set(0);
            WORK.set(0);
        }
        Self { outermost }
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        if self.outermost {
            STACK_BASE.set(0);
            CLAIMED_MIB.fetch_sub(OWN_CLAIM_MIB.take(), Ordering::Relaxed);
        }
    }
}

fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

/// Called before each step that may recurse or allocate.
pub(super) fn check() -> Result<()> {
    if STACK_BASE.get().abs_diff(stack_position()) > MAX_STACK {
        return Err(
            error!("the template nests too deeply").hint("look for a macro or file that calls itself")
        );
    }
    work(1)
}

pub(super) fn turn() -> Result<()> {
    TURNS.set(TURNS.get() + 1);
    if TURNS.get() > MAX_TURNS {
        return Err(error!("the template makes more than {MAX_TURNS} loop turns and calls")
            .hint("look for a loop that never ends"));
    }
    Ok(())
}

pub(super) fn work(items: usize) -> Result<()> {
    WORK.set(WORK.get().saturating_add(items as u64));
    if WORK.get() > MAX_WORK {
        return Err(error!("the template handles more than {MAX_WORK} items")
            .hint("move the work on large values out of loops"));
    }
    if MEMORY.get() > MAX_MEMORY {
        return Err(error!("the template holds more than {} MiB of data", MAX_MEMORY >> 20)
            .hint("look for a value that grows in a loop"));
    }
    claim(MEMORY.get())
}

/// Raises this render's part of the shared memory to `bytes`. A render under 1 MiB is never refused.
fn claim(bytes: usize) -> Result<()> {
    let more = (bytes >> 20).saturating_sub(OWN_CLAIM_MIB.get());
    if more == 0 || STACK_BASE.get() == 0 {
        return Ok(());
    }
    OWN_CLAIM_MIB.set(bytes >> 20);
    let claimed = CLAIMED_MIB.fetch_add(more, Ordering::Relaxed) + more;
    if SHARED_MIB.is_some_and(|shared| claimed > shared) {
        return Err(error!("templates need more memory than `ulimit -v` leaves them")
            .hint("look for a value that grows in a loop, raise the limit, or lower --max-procs"));
    }
    Ok(())
}

/// Counts the work of reading `text` once.
pub(super) fn scan(text: &str) -> Result<()> {
    work(text.len() / 64)
}

/// Counts memory; the next [`check`] refuses to go on if it is too much.
pub(super) fn hold(bytes: usize) {
    MEMORY.set(MEMORY.get().saturating_add(bytes));
    WORK.set(WORK.get().saturating_add(bytes as u64 / 256));
}

pub(super) fn release(bytes: usize) {
    MEMORY.set(MEMORY.get().saturating_sub(bytes));
}

/// Called before making a text of this size.
pub(super) fn text_size(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT {
        return Err(error!("the template makes a text of more than {} MiB", MAX_TEXT >> 20)
            .hint("look for a loop or a repeat count that is too large"));
    }
    claim(bytes)
}

/// Called before making a list of this size.
pub(super) fn list_size(items: usize) -> Result<()> {
    if items > MAX_ITEMS {
        return Err(error!("the template makes a list of more than {MAX_ITEMS} items")
            .hint("look for a loop or a repeat count that is too large"));
    }
    claim(items * size_of::<Object>())
}

/// Called on the way down into a value.
pub(super) fn value_depth(depth: usize) -> Result<()> {
    if depth > crate::value::MAX_DEPTH {
        return Err(error!("a value nests more than {} levels deep", crate::value::MAX_DEPTH)
            .hint("look for a list or dictionary that holds itself"));
    }
    work(1)
}
