//! When the other side was last heard, and how long each side waits for it.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// The helper speaks this often, and the controller answers.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(2);
/// After so long a silence, a host starts no new state.
pub(crate) const PAUSE_AFTER: Duration = Duration::from_secs(30);
/// A host whose undo is armed carries it out.
pub(crate) const UNDO_AFTER: Duration = Duration::from_secs(60);
/// Any other gives the run up, so that the next can have the lock.
pub(crate) const GIVE_UP_AFTER: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub(crate) struct Contact {
    start: Instant,
    milliseconds: Arc<AtomicU64>,
}

impl Contact {
    /// It goes by bytes, since one frame may take long on a slow link.
    pub fn through(input: Box<dyn Read + Send>) -> (Self, Box<dyn Read + Send>) {
        let contact = Self { start: Instant::now(), milliseconds: Arc::default() };
        (contact.clone(), Box::new(Listening(contact, input)))
    }

    pub fn silence(&self) -> Duration {
        self.start.elapsed().saturating_sub(Duration::from_millis(self.milliseconds.load(Ordering::Relaxed)))
    }
}

struct Listening(Contact, Box<dyn Read + Send>);

impl Read for Listening {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.1.read(buffer)?;
        if length > 0 {
            self.0.milliseconds.store(self.0.start.elapsed().as_millis() as u64, Ordering::Relaxed);
        }
        Ok(length)
    }
}
