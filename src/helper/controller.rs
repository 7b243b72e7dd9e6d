//! The controller, as the helper reaches it.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::error::{OrFail, Result, error};
use crate::protocol::{Answer, Contact, News, Question, RequestId, ToController, write_frame};
use crate::sync::locked;
use crate::system::process::Listener;

/// The longest that news is held back.
const HOLD: Duration = Duration::from_millis(10);

type Askers = HashMap<RequestId, Sender<Result<Answer>>>;

struct Output {
    stream: Box<dyn Write + Send>,
    /// Whole frames that have not been written yet.
    held: Vec<u8>,
}

impl Output {
    fn flush(&mut self) -> io::Result<()> {
        self.stream.write_all(&std::mem::take(&mut self.held))?;
        self.stream.flush()
    }
}

pub(super) struct Controller {
    output: Arc<Mutex<Output>>,
    /// Has the output flushed after [`HOLD`]. It fails if there is no thread to do so.
    alarm: Sender<()>,
    questions_asked: AtomicU32,
    /// `None` once the controller is gone.
    askers: Mutex<Option<Askers>>,
    /// `None` if it is this very process.
    contact: Option<Contact>,
}

impl Controller {
    pub fn new(output: Box<dyn Write + Send>, contact: Option<Contact>) -> Self {
        let output = Arc::new(Mutex::new(Output { stream: output, held: Vec::new() }));
        let ((alarm, alarms), shared) = (channel(), Arc::downgrade(&output));
        let _ = thread::Builder::new().spawn(move || {
            for () in alarms {
                thread::sleep(HOLD);
                let _ = shared.upgrade().map(|output| locked(&output).flush());
            }
        });
        Self {
            output,
            alarm,
            questions_asked: AtomicU32::new(0),
            askers: Mutex::new(Some(HashMap::new())),
            contact,
        }
    }

    pub fn silence(&self) -> Duration {
        self.contact.as_ref().map(Contact::silence).unwrap_or_default()
    }

    pub fn send(&self, message: &ToController) -> io::Result<()> {
        let mut output = locked(&self.output);
        write_frame(&mut output.held, message)?;
        output.flush()
    }

    pub fn flush(&self) {
        let _ = locked(&self.output).flush();
    }

    /// For news that can wait a moment, and share a packet with more: a packet costs more than checking a file.
    pub fn tell_soon(&self, request: RequestId, news: News) {
        let mut output = locked(&self.output);
        let is_first = output.held.is_empty();
        let written = write_frame(&mut output.held, &ToController::About(request, news));
        if is_first && self.alarm.send(()).is_err() {
            let _ = output.flush();
        }
        drop(output);
        self.own_up(request, written);
    }

    /// A command's output, which is let go once the connection is dead.
    pub fn listener(&self, request: RequestId, step: usize) -> Listener {
        let output = Arc::clone(&self.output);
        Listener(Arc::new(move |lines, is_stderr| {
            let (news, mut output) = (News::Printed { step, lines, is_stderr }, locked(&output));
            let _ = write_frame(&mut output.held, &ToController::About(request, news))
                .and_then(|()| output.flush());
        }))
    }

    pub fn tell(&self, request: RequestId, news: News) {
        self.own_up(request, self.send(&ToController::About(request, news)));
    }

    /// A dead connection is noticed by the request loop, so only news too large to send needs handling.
    fn own_up(&self, request: RequestId, sent: io::Result<()>) {
        if let Err(cause) = sent {
            let error = error!("the host cannot send its result: {cause}").hint("ask for less output");
            let _ = self.send(&ToController::About(request, News::Failed(error)));
        }
    }

    /// Asks on behalf of `request`, and waits for the answer.
    pub fn ask(&self, request: RequestId, question: Question) -> Result<Answer> {
        let gone = || error!("the connection to the controller was lost");
        let id = self.questions_asked.fetch_add(1, Ordering::Relaxed);
        let (sender, answer) = channel();
        locked(&self.askers).as_mut().ok_or_else(gone)?.insert(id, sender);
        self.send(&ToController::About(request, News::Ask(id, question)))
            .or_fail(|| "cannot reach the controller")?;
        answer.recv().map_err(|_| gone())?
    }

    pub fn deliver(&self, question: RequestId, answer: Result<Answer>) {
        if let Some(asker) = locked(&self.askers).as_mut().and_then(|askers| askers.remove(&question)) {
            let _ = asker.send(answer);
        }
    }

    /// Fails every open and future question.
    pub fn hang_up(&self) {
        locked(&self.askers).take();
    }
}
