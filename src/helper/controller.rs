//! The controller, as the helper reaches it.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{Sender, channel};

use crate::error::{OrFail, Result, error};
use crate::protocol::{Answer, News, Question, RequestId, ToController, write_frame};
use crate::system::locked;

type Askers = HashMap<RequestId, Sender<Result<Answer>>>;

pub(super) struct Controller {
    output: Mutex<Box<dyn Write + Send>>,
    questions_asked: AtomicU32,
    /// `None` once the controller is gone.
    askers: Mutex<Option<Askers>>,
}

impl Controller {
    pub fn new(output: Box<dyn Write + Send>) -> Self {
        Self {
            output: Mutex::new(output),
            questions_asked: AtomicU32::new(0),
            askers: Mutex::new(Some(HashMap::new())),
        }
    }

    pub fn send(&self, message: &ToController) -> io::Result<()> {
        write_frame(&mut **locked(&self.output), message)
    }

    /// A dead connection is noticed by the request loop, so only news too large to send needs handling.
    pub fn tell(&self, request: RequestId, news: News) {
        if let Err(cause) = self.send(&ToController::About(request, news)) {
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
