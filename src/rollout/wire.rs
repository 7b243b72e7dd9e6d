//! A running helper, as the controller talks to it. Any thread may make a request at any time.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread;
use std::time::Duration;

use super::schedule::RENDER_STACK_BYTES;
use crate::arguments::Call;
use crate::error::{Error, OrFail, Result, error};
use crate::helper;
use crate::protocol::{
    Answer, Contact, FrameReader, HEARTBEAT, HostGrains, Identity, News, Question, Request, RequestId,
    Returned, Supplies, ToController, ToHelper, write_frame,
};
use crate::sync::locked;
use crate::system::places::Places;
use crate::transport::{Ending, Failure, Streams};
use crate::value::Value;

/// All that one host may send in one run.
const HOST_OUTPUT_BYTES: u64 = 256 << 20;

/// A host that has armed its undo is given up after this silence, so that a new login can still confirm the run.
const ARMED_PATIENCE: Duration = Duration::from_secs(35);

/// Streamed output that waits to be printed slows the host down above the first size, and ends the run above the second.
const UNPRINTED_BYTES: (usize, usize) = (1 << 20, 64 << 20);

/// `None` once closed.
type Output = Mutex<Option<Box<dyn Write + Send>>>;

/// Answers the questions that a helper asks about one request.
pub(super) type Answerer<'a> = dyn Fn(Question) -> Result<Answer> + Sync + 'a;

pub(super) fn no_answers(question: Question) -> Result<Answer> {
    match question {
        Question::Setting(_) => Ok(Answer::Returned(Value::None.into())),
        Question::Winrepo { .. } => Ok(Answer::Winrepo(Default::default())),
        _ => Err(error!("the tree and the controller's functions are out of reach here")),
    }
}

pub(super) fn bare_call(function: &str, call: Call) -> Request {
    Request::Call {
        function: function.to_owned(),
        call,
        supplies: Supplies::default(),
        python_grains: None,
        streams: false,
    }
}

pub(super) struct Wire {
    pub is_basic: bool,
    output: Arc<Output>,
    contact: Contact,
    /// Whether the host is going to undo the run unless a new login confirms it.
    is_armed: AtomicBool,
    requests_made: AtomicU32,
    inbox: Arc<Inbox>,
}

/// With what the helper said of its host when it started.
pub(super) type Opened = (Arc<Wire>, HostGrains);

struct Inbox {
    /// `None` once the helper is gone.
    open: Mutex<Option<HashMap<RequestId, Sender<News>>>>,
    lost: OnceLock<Failure>,
    unprinted: AtomicUsize,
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
            .spawn(move || helper::serve(Box::new(requests), Box::new(news), places, helper::Link::Pipe))
            .or_fail(|| "cannot start a thread")?;
        Self::open(Box::new(input), Box::new(output), None, identity)
    }

    fn open(
        input: Box<dyn Read + Send>,
        mut output: Box<dyn Write + Send>,
        ending: Option<Ending>,
        identity: Identity,
    ) -> Result<Opened, Failure> {
        let inbox = Arc::new(Inbox {
            open: Mutex::new(Some(HashMap::new())),
            lost: OnceLock::new(),
            unprinted: 0.into(),
            ending,
        });
        let (contact, input) = Contact::through(input);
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
        let output = Arc::new(Mutex::new(Some(output)));
        let (sorter, echo) = (Arc::clone(&inbox), Arc::downgrade(&output));
        thread::Builder::new()
            .spawn(move || sorter.sort(frames, &echo))
            .or_fail(|| "cannot start a thread")?;
        let (is_armed, requests_made) = Default::default();
        Ok((
            Arc::new(Self { is_basic: grains.is_basic, output, contact, is_armed, requests_made, inbox }),
            grains,
        ))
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
                match self.next(&news)? {
                    News::Ask(number, Question::Armed) => {
                        self.is_armed.store(true, Ordering::Relaxed);
                        self.send(&ToHelper::Answer(number, Ok(Answer::Returned(Value::None.into()))))?
                    }
                    // Parallel steps of an orchestration must not wait for each other.
                    News::Ask(number, question @ Question::Orchestrate(_)) if self.inbox.ending.is_none() => {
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

    fn next(&self, news: &Receiver<News>) -> Result<News> {
        loop {
            match news.recv_timeout(HEARTBEAT) {
                Ok(next) => {
                    self.inbox.unprinted.fetch_sub(unprinted_size(&next), Ordering::Relaxed);
                    return Ok(next);
                }
                Err(RecvTimeoutError::Disconnected) => return Err(self.loss()),
                Err(RecvTimeoutError::Timeout) if self.is_armed() && self.silence() > ARMED_PATIENCE => {
                    let error = error!("the connection has fallen silent")
                        .hint("look at the host's firewall and network");
                    self.inbox.lost.get_or_init(|| Failure { error, unreachable: true });
                    return Err(self.inbox.lose(&io::ErrorKind::TimedOut.into()).error);
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    pub fn is_armed(&self) -> bool {
        self.is_armed.load(Ordering::Relaxed)
    }

    pub fn note_disarmed(&self) {
        self.is_armed.store(false, Ordering::Relaxed);
    }

    /// For how long the helper has said nothing.
    pub fn silence(&self) -> Duration {
        self.contact.silence()
    }

    /// A request that ends with a value. `hear` gets the events and the output that it sends.
    pub fn value(&self, request: Request, answer: &Answerer, hear: &dyn Fn(News)) -> Result<Returned> {
        self.request(request, answer, |news| match news {
            News::Returned(returned) => Ok(Some(returned)),
            News::Event(..) | News::Printed { .. } | News::Exited(_) => {
                hear(news);
                Ok(None)
            }
            News::Notice(text) => {
                log::warn!("{text}");
                Ok(None)
            }
            _ => Err(error!("news of states in answer to a call")),
        })
    }

    /// A function that needs nothing of the tree.
    pub fn call(&self, function: &str, call: Call) -> Result<Returned> {
        self.value(bare_call(function, call), &no_answers, &drop)
    }

    /// Has the helper forget the run so far, and look at its host again.
    pub fn begin(&self, identity: Identity) -> Result<HostGrains> {
        self.request(Request::Begin(identity), &no_answers, |news| match news {
            News::Began(grains) => Ok(Some(grains)),
            _ => Err(error!("no grains at the start of a run")),
        })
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

    /// Fails every open request. The helper lets its running state end.
    pub fn abandon(&self) {
        let error = error!("brine has stopped waiting for the host").hint("raise --time-limit");
        self.inbox.lost.get_or_init(|| error.into());
        self.inbox.lose(&io::ErrorKind::TimedOut.into());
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
    fn sort(&self, mut frames: FrameReader<Box<dyn Read + Send>>, output: &Weak<Output>) {
        let cause = loop {
            let (id, news) = match frames.read() {
                Ok(ToController::About(id, news)) => (id, news),
                Ok(ToController::Alive) => {
                    echo(output);
                    continue;
                }
                Ok(ToController::Grains(_)) => break out_of_turn(),
                Err(cause) => break cause,
            };
            if matches!(news, News::Printed { .. } | News::Pieces(_)) {
                frames.refund();
            }
            // It cannot simply wait for room, since the printing thread may be waiting for another frame.
            match (&news, self.unprinted.fetch_add(unprinted_size(&news), Ordering::Relaxed)) {
                (News::Printed { .. }, waiting) if waiting > UNPRINTED_BYTES.1 => {
                    break io::Error::new(io::ErrorKind::InvalidData, "it streams more than is read here");
                }
                (News::Printed { .. }, waiting) if waiting > UNPRINTED_BYTES.0 => {
                    thread::sleep(Duration::from_millis((waiting / UNPRINTED_BYTES.0).pow(2) as u64));
                }
                _ => {}
            }
            let is_last = news.ends_request();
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

fn unprinted_size(news: &News) -> usize {
    if let News::Printed { lines, .. } = news { lines.len() + size_of::<News>() } else { 0 }
}

/// Tells the helper that it is heard. Whoever else is writing tells it so too, and a failure shows in the input.
fn echo(output: &Weak<Output>) {
    if let Some(output) = output.upgrade()
        && let Ok(Some(output)) = output.try_lock().as_deref_mut()
    {
        let _ = write_frame(output, &ToHelper::Alive);
    }
}

fn out_of_turn() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "a message out of turn")
}
