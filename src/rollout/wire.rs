//! A running helper, as the controller talks to it. Any thread may make a request at any time.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use super::RENDER_STACK_BYTES;
use crate::arguments::Call;
use crate::error::{Error, OrFail, Result, error};
use crate::helper;
use crate::protocol::{
    Answer, FrameReader, HostGrains, Identity, News, Question, Request, RequestId, Returned, Supplies,
    ToController, ToHelper, write_frame,
};
use crate::system::locked;
use crate::system::places::Places;
use crate::transport::{Ending, Failure, Streams};
use crate::value::Value;

/// All that one host may send in one run.
const HOST_OUTPUT_BYTES: u64 = 256 << 20;

/// Answers the questions that a helper asks about one request.
pub(super) type Answerer<'a> = dyn Fn(Question) -> Result<Answer> + Sync + 'a;

pub(super) fn no_answers(_: Question) -> Result<Answer> {
    Err(error!("the tree and the controller's functions are out of reach here"))
}

pub(super) struct Wire {
    /// `None` once closed.
    output: Mutex<Option<Box<dyn Write + Send>>>,
    requests_made: AtomicU32,
    inbox: Arc<Inbox>,
}

/// With what the helper said of its host when it started.
pub(super) type Opened = (Arc<Wire>, HostGrains);

struct Inbox {
    /// `None` once the helper is gone.
    open: Mutex<Option<HashMap<RequestId, Sender<News>>>>,
    lost: OnceLock<Failure>,
    /// `None` for a helper inside this process.
    ending: Option<Ending>,
}

impl Wire {
    pub fn over_ssh(streams: Streams, identity: Identity) -> Result<Opened, Failure> {
        Self::open(streams.input, streams.output, Some(streams.ending), identity)
    }

    /// A helper for this machine, on a thread of this process.
    pub fn local(places: Places, identity: Identity) -> Result<Opened, Failure> {
        let pipes = io::pipe().and_then(|down| Ok((down, io::pipe()?)));
        let ((requests, output), (input, news)) = pipes.or_fail(|| "cannot make a pipe")?;
        thread::Builder::new()
            .spawn(move || helper::serve(Box::new(requests), Box::new(news), places))
            .or_fail(|| "cannot start a thread")?;
        Self::open(Box::new(input), Box::new(output), None, identity)
    }

    fn open(
        input: Box<dyn Read + Send>,
        mut output: Box<dyn Write + Send>,
        ending: Option<Ending>,
        identity: Identity,
    ) -> Result<Opened, Failure> {
        let inbox = Arc::new(Inbox { open: Mutex::new(Some(HashMap::new())), lost: OnceLock::new(), ending });
        let mut frames = FrameReader::new(input, HOST_OUTPUT_BYTES);
        let first = write_frame(&mut output, &ToHelper::Introduce(identity)).and_then(|()| {
            loop {
                match frames.read() {
                    Ok(ToController::Alive) => {}
                    other => break other,
                }
            }
        });
        let grains = match first {
            Ok(ToController::Grains(grains)) => grains.map_err(Error::untrusted)?,
            Ok(_) => return Err(inbox.lose(&out_of_turn())),
            Err(cause) => return Err(inbox.lose(&cause)),
        };
        let sorter = Arc::clone(&inbox);
        thread::Builder::new().spawn(move || sorter.sort(frames)).or_fail(|| "cannot start a thread")?;
        let output = Mutex::new(Some(output));
        Ok((Arc::new(Self { output, requests_made: AtomicU32::new(0), inbox }), grains))
    }

    /// Makes a request and answers the helper's questions about it. `hear` gets the rest of the news,
    /// until it gives a value.
    pub fn request<T>(
        &self,
        request: Request,
        answer: &Answerer,
        mut hear: impl FnMut(News) -> Result<Option<T>>,
    ) -> Result<T> {
        let id = self.requests_made.fetch_add(1, Ordering::Relaxed);
        let (sender, news) = channel();
        locked(&self.inbox.open).as_mut().ok_or_else(|| self.loss())?.insert(id, sender);
        self.send(&ToHelper::Request(id, request))?;
        let reply = |number, question| match self.send(&ToHelper::Answer(number, answer(question))) {
            Err(unsent) => self.send(&ToHelper::Answer(number, Err(unsent))),
            sent => sent,
        };
        thread::scope(|scope| {
            loop {
                match news.recv().map_err(|_| self.loss())? {
                    // Parallel steps of an orchestration must not wait for each other.
                    News::Ask(number, question @ Question::Conduct(_)) if self.inbox.ending.is_none() => {
                        let thread = thread::Builder::new().stack_size(RENDER_STACK_BYTES);
                        thread
                            .spawn_scoped(scope, move || reply(number, question))
                            .or_fail(|| "cannot start a thread")?;
                    }
                    News::Ask(number, question) => reply(number, question)?,
                    News::Failed(error) => return Err(error.untrusted()),
                    other => match hear(other) {
                        Ok(None) => {}
                        Ok(Some(value)) => return Ok(value),
                        Err(nonsense) => {
                            return Err(self
                                .inbox
                                .lose(&io::Error::new(io::ErrorKind::InvalidData, nonsense))
                                .error);
                        }
                    },
                }
            }
        })
    }

    /// A request that ends with a value. `fired` gets the events that it sends.
    pub fn value(
        &self,
        request: Request,
        answer: &Answerer,
        fired: &dyn Fn(String, Value),
    ) -> Result<Returned> {
        self.request(request, answer, |news| match news {
            News::Returned(returned) => Ok(Some(returned)),
            News::Event(tag, data) => {
                fired(tag, data);
                Ok(None)
            }
            _ => Err(error!("news of states in answer to a call")),
        })
    }

    /// A function that needs nothing of the tree.
    pub fn call(&self, function: &str, call: Call) -> Result<Returned> {
        let request = Request::Call { function: function.to_owned(), call, supplies: Supplies::default() };
        self.value(request, &no_answers, &|_, _| ())
    }

    /// Lets other runs change the host, while this one may still ask about it.
    pub fn release_lock(&self) {
        let _ = self.send(&ToHelper::Unlock);
    }

    /// Asks the helper to start no more states.
    pub fn stop(&self) {
        let _ = self.send(&ToHelper::Stop);
    }

    /// Ends the helper's input, and so the helper, unless `--persist` keeps it.
    pub fn close(&self) {
        if locked(&self.inbox.open).as_ref().is_some_and(HashMap::is_empty) {
            self.inbox.ending.iter().for_each(Ending::allow_reuse);
        }
        locked(&self.output).take();
    }

    /// Does not wait for the other side, which may be gone without a word.
    pub fn hang_up(&self) {
        self.inbox.ending.iter().for_each(Ending::hang_up);
        self.close();
    }

    /// Why the helper is gone, if it is.
    pub fn lost(&self) -> Option<&Failure> {
        self.inbox.lost.get()
    }

    fn send(&self, message: &ToHelper) -> Result<()> {
        let written = write_frame(locked(&self.output).as_mut().ok_or_else(|| self.loss())?, message);
        written.map_err(|cause| match cause.kind() {
            io::ErrorKind::InvalidData => {
                error!("cannot send to the host: {cause}").hint("move large contents into a `source` file")
            }
            _ => self.inbox.lose(&cause).error,
        })
    }

    fn loss(&self) -> Error {
        self.lost().map_or_else(|| error!("the connection is closed"), |failure| failure.error.clone())
    }
}

impl Inbox {
    /// Hands each frame to the request that it is about.
    fn sort(&self, mut frames: FrameReader<Box<dyn Read + Send>>) {
        let cause = loop {
            let (id, news) = match frames.read() {
                Ok(ToController::About(id, news)) => (id, news),
                Ok(ToController::Alive) => continue,
                Ok(ToController::Grains(_)) => break out_of_turn(),
                Err(cause) => break cause,
            };
            let is_last = matches!(
                news,
                News::Returned(_) | News::Walked(..) | News::Undone(_) | News::Began(_) | News::Failed(_)
            );
            let mut open = locked(&self.open);
            let Some(open) = open.as_mut().filter(|open| open.contains_key(&id)) else { break out_of_turn() };
            let _ = open[&id].send(news);
            if is_last {
                open.remove(&id);
            }
        };
        self.lose(&cause);
    }

    /// Gives the helper up, and fails every open request.
    fn lose(&self, cause: &io::Error) -> Failure {
        let failure = self.lost.get_or_init(|| match &self.ending {
            Some(ending) if cause.kind() != io::ErrorKind::InvalidData => ending.explain(cause),
            _ => error!("the helper's output makes no sense: {cause}")
                .hint("look for something on the host that writes into SSH sessions")
                .into(),
        });
        locked(&self.open).take();
        self.ending.iter().for_each(Ending::hang_up);
        failure.clone()
    }
}

fn out_of_turn() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "a message out of turn")
}
