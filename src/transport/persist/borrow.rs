//! A helper that the keeper has lent, as the streams of any other.

use std::io::{self, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::messages::{LONGEST_SILENCE, receive, receive_number, send_piece};
use crate::error::error;
use crate::transport::streams::End;
use crate::transport::{Ending, Failure, Streams};

struct Loan {
    stream: UnixStream,
    failure: OnceLock<Failure>,
    is_reusable: AtomicBool,
}

pub(super) fn streams(stream: UnixStream, was_kept: bool) -> io::Result<Streams> {
    // Its host may have gone without a word. Once it has spoken, the keeper watches the time.
    stream.set_read_timeout(was_kept.then_some(LONGEST_SILENCE))?;
    let loan = Arc::new(Loan { stream, failure: OnceLock::new(), is_reusable: AtomicBool::new(false) });
    let input = Input { pieces: BufReader::new(Source(loan.clone())), left: 0, is_on_trial: was_kept };
    Ok(Streams {
        input: Box::new(input),
        output: Box::new(Output(loan.clone())),
        ending: Ending(loan),
        was_kept,
    })
}

impl End for Loan {
    fn explain(&self) -> Failure {
        self.failure.get().cloned().unwrap_or_else(|| {
            let error = error!("lost the connection: the background process of --persist has ended");
            Failure::unreachable(error.hint("run again, which starts another"))
        })
    }

    fn hang_up(&self) {
        let _ = self.stream.shutdown(Shutdown::Both);
    }

    fn allow_reuse(&self) {
        self.is_reusable.store(true, Ordering::SeqCst);
    }
}

struct Source(Arc<Loan>);

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&self.0.stream).read(buffer)
    }
}

struct Input {
    pieces: BufReader<Source>,
    /// Of the current piece.
    left: u64,
    is_on_trial: bool,
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left == 0 {
            self.left = receive_number(&mut self.pieces)?.into();
            if std::mem::take(&mut self.is_on_trial) {
                self.pieces.get_ref().0.stream.set_read_timeout(None)?;
            }
        }
        if self.left == 0 {
            let failure = receive(&mut self.pieces)?;
            self.pieces.get_ref().0.failure.get_or_init(|| failure);
            return Ok(0);
        }
        let length = (&mut self.pieces).take(self.left).read(buffer)?;
        self.left -= length as u64;
        Ok(length)
    }
}

struct Output(Arc<Loan>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !bytes.is_empty() {
            send_piece(&self.0.stream, bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if self.0.is_reusable.load(Ordering::SeqCst) {
            let _ = send_piece(&self.0.stream, &[]);
        }
        let _ = self.0.stream.shutdown(Shutdown::Write);
    }
}
