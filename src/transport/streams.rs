//! A running helper as blocking streams, for a host's own thread.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::runtime::Runtime;

use super::Failure;
use super::remote::{Outcome, Remote};
use crate::error::error;
use crate::protocol::HEARTBEAT;

/// A running helper, just after its greeting. Dropping `output` ends the helper's input.
pub(crate) struct Streams {
    pub input: Box<dyn Read + Send>,
    pub output: Box<dyn Write + Send>,
    pub ending: Ending,
    /// It has served an earlier run, so its connection may have died since.
    pub was_kept: bool,
}

/// Tells why a helper's streams ended.
#[derive(Clone)]
pub(crate) struct Ending(pub(super) Arc<dyn End>);

pub(super) trait End: Send + Sync {
    fn explain(&self) -> Failure;
    fn hang_up(&self);
    fn allow_reuse(&self) {}
}

impl Ending {
    /// Call it once a read or write has failed.
    pub fn explain(&self, cause: &io::Error) -> Failure {
        if cause.kind() != io::ErrorKind::TimedOut {
            return self.0.explain();
        }
        let error = error!("the helper has stopped answering").hint("look at the host's load and memory");
        Failure::unreachable(error)
    }

    /// Cuts the connection, which ends any read or write that is waiting on it.
    pub fn hang_up(&self) {
        self.0.hang_up();
    }

    /// Says that no request is open, so that `--persist` may keep the helper once its input is dropped.
    pub fn allow_reuse(&self) {
        self.0.allow_reuse();
    }
}

struct OwnConnection {
    runtime: Arc<Runtime>,
    outcome: Outcome,
}

impl End for OwnConnection {
    fn explain(&self) -> Failure {
        self.runtime.block_on(self.outcome.failure("the helper ended", &[]))
    }

    /// After a helper's own exit nothing is waiting, and the connection is left to wipe it and say goodbye.
    fn hang_up(&self) {
        if !self.outcome.has_exited() {
            self.outcome.link.cut();
        }
    }
}

struct Input {
    runtime: Arc<Runtime>,
    stream: BufReader<DuplexStream>,
    patience: Duration,
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = async { tokio::time::timeout(self.patience, self.stream.read(buffer)).await };
        self.runtime.block_on(read)?
    }
}

struct Output {
    runtime: Arc<Runtime>,
    stream: DuplexStream,
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.runtime.block_on(self.stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Streams {
    pub(super) fn new(runtime: &Arc<Runtime>, helper: Remote) -> Self {
        let ending =
            Ending(Arc::new(OwnConnection { runtime: runtime.clone(), outcome: helper.outcome.clone() }));
        // Longer than the keep-alives take, since they can tell a lost connection from a stopped helper.
        let patience = helper
            .outcome
            .link
            .patience
            .map_or(Duration::MAX, |patience| patience + patience / 2 + HEARTBEAT * 3);
        Self {
            input: Box::new(Input { runtime: runtime.clone(), stream: helper.stdout, patience }),
            output: Box::new(Output { runtime: runtime.clone(), stream: helper.stdin }),
            ending,
            was_kept: false,
        }
    }
}
