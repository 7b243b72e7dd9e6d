//! One running client for the questions of many states, where starting it costs more than an answer.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;
use std::time::Duration;

use super::{Command, OUTPUT_LIMIT, os};
use crate::error::{OrFail, Result};
use crate::sync::locked;
use crate::system::Reader;

/// A slower answer is left to a client of its own.
const PATIENCE: Duration = Duration::from_secs(5);
/// Any pipe takes so much without being read.
const LONGEST_QUESTION: usize = 4000;

struct Dialogue {
    child: Child,
    /// The line that ends each answer.
    mark: String,
    answers: Receiver<Vec<u8>>,
}

impl Reader {
    /// What `client` prints for `question`, after which the input `echo(line)` makes it print that line.
    ///
    /// `None` unless all goes well, and the caller then runs the client by itself, to learn why.
    pub fn converse(&self, client: &Command, question: &str, echo: fn(&str) -> String) -> Option<String> {
        if !self.is_quiet() || question.len() > LONGEST_QUESTION {
            return None;
        }
        let start = || Ok(Mutex::new(Dialogue::start(self, client).ok()));
        let kept = self.remembered(format!("dialogue {client:?}"), start).ok()?;
        let mut kept = locked(&kept);
        let mut dialogue = kept.take()?;
        let input = [question, &echo(&dialogue.mark)].concat();
        dialogue.child.stdin.as_mut()?.write_all(input.as_bytes()).ok()?;
        let answer = dialogue.answers.recv_timeout(PATIENCE).ok()?;
        *kept = Some(dialogue);
        Some(String::from_utf8_lossy(&answer).into_owned())
    }
}

impl Dialogue {
    fn start(host: &Reader, client: &Command) -> Result<Self> {
        let failed = || format!("cannot run {}", client.label());
        let mut prepared = os::prepare(host, client)?;
        let child = prepared.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let (mark, (sender, answers)) = (format!("end{:032x}", fastrand::u128(..)), sync_channel(1));
        let mut dialogue = Self { child: child.or_fail(failed)?, mark: mark.clone(), answers };
        let output = dialogue.child.stdout.take().map(BufReader::new);
        let listen = move || {
            let (mut output, last_line) = (output?, mark + "\n");
            loop {
                let (mut answer, mut allowed) = (Vec::new(), output.by_ref().take(OUTPUT_LIMIT as u64));
                while !answer.ends_with(last_line.as_bytes()) {
                    allowed.read_until(b'\n', &mut answer).ok().filter(|length| *length > 0)?;
                }
                answer.truncate(answer.len() - last_line.len());
                if sender.send(answer).is_err() {
                    return Some(());
                }
            }
        };
        thread::Builder::new().spawn(listen).or_fail(failed)?;
        Ok(dialogue)
    }
}

/// The end of its input lets the client say goodbye to its server, which would otherwise log a complaint.
impl Drop for Dialogue {
    fn drop(&mut self) {
        self.child.stdin = None;
        if self.answers.recv_timeout(Duration::from_secs(1))
            != Err(std::sync::mpsc::RecvTimeoutError::Disconnected)
        {
            let _ = self.child.kill();
        }
        let _ = self.child.wait();
    }
}
