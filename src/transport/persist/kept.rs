//! One helper in the keeper's hands, and the passing of its frames to whichever run has it.

use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::evidence::Fingerprint;
use super::messages::{LONGEST_SILENCE, receive_number, send, send_piece};
use crate::protocol::{ToHelper, body_length, write_frame};
use crate::sync::locked;
use crate::transport::{Ending, Failure, Streams};

pub(super) struct Kept {
    /// Of the keys and known hosts that its login was made with.
    pub evidence: Fingerprint,
    /// `None` once it has been closed.
    output: Mutex<Option<Box<dyn Write + Send>>>,
    ending: Ending,
    line: Mutex<Line>,
}

struct Line {
    borrower: Option<Arc<UnixStream>>,
    last_heard: Instant,
    failure: Option<Failure>,
}

impl Kept {
    /// Also gives the helper's output, for [`Self::pass_on`].
    pub fn new(streams: Streams, evidence: Fingerprint) -> (Arc<Self>, Box<dyn Read + Send>) {
        let line = Mutex::new(Line { borrower: None, last_heard: Instant::now(), failure: None });
        let output = Mutex::new(Some(streams.output));
        (Arc::new(Self { evidence, output, ending: streams.ending, line }), streams.input)
    }

    pub fn is_alive(&self) -> bool {
        let line = locked(&self.line);
        line.failure.is_none() && line.last_heard.elapsed() < LONGEST_SILENCE
    }

    pub fn lend_to(&self, borrower: &Arc<UnixStream>) {
        let mut line = locked(&self.line);
        match &line.failure {
            Some(failure) => tell_of_end(borrower, failure),
            None => line.borrower = Some(Arc::clone(borrower)),
        }
    }

    /// Until the helper ends. Frames go whole, so that a later run starts at the beginning of one.
    pub fn pass_on(&self, mut input: Box<dyn Read + Send>) {
        let cause = loop {
            let mut frame = Vec::new();
            let read = read_frame(&mut input, &mut frame);
            let borrower = {
                let mut line = locked(&self.line);
                line.last_heard = Instant::now();
                line.borrower.clone()
            };
            // The run puts a bad header into words. If the run is gone, its own thread finds out.
            if let Some(borrower) = borrower.filter(|_| !frame.is_empty()) {
                let _ = send_piece(&borrower, &frame);
            }
            if let Err(cause) = read {
                break cause;
            }
        };
        let failure = self.ending.explain(&cause);
        self.ending.hang_up();
        let mut line = locked(&self.line);
        line.failure = Some(failure.clone());
        let borrower = line.borrower.take();
        drop(line);
        borrower.inspect(|borrower| tell_of_end(borrower, &failure));
    }

    /// Passes on what the run sends, to its end. Says whether the helper is then ready for another.
    pub fn serve(&self, borrower: &UnixStream) -> bool {
        let mut pieces = BufReader::new(borrower);
        let is_handed_back = loop {
            match receive_number(&mut pieces) {
                Ok(0) => break true,
                Ok(length) => {
                    let mut piece = vec![0; length as usize];
                    if pieces.read_exact(&mut piece).is_err() {
                        break false;
                    }
                    // Why a write fails is for `pass_on` to say.
                    let _ = locked(&self.output).as_mut().map(|output| output.write_all(&piece));
                }
                Err(_) => break false,
            }
        };
        locked(&self.line).borrower = None;
        if !is_handed_back {
            // The host sees what it would if the run had had the connection itself.
            self.ending.hang_up();
            return false;
        }
        locked(&self.output).as_mut().is_some_and(|output| write_frame(output, &ToHelper::Rest).is_ok())
    }

    /// Ends the helper's input, and so the helper and its connection.
    pub fn close(&self) {
        locked(&self.output).take();
        if !self.is_alive() {
            self.ending.hang_up();
        }
    }
}

fn read_frame(input: &mut dyn Read, frame: &mut Vec<u8>) -> io::Result<()> {
    let mut header = [0; 4];
    input.read_exact(&mut header)?;
    frame.extend(header);
    let length = body_length(header)?;
    match input.take(length as u64).read_to_end(frame)? {
        read if read < length => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(()),
    }
}

fn tell_of_end(borrower: &UnixStream, failure: &Failure) {
    let _ = send_piece(borrower, &[]).and_then(|()| send(borrower, failure));
}
