//! The background process: a thread for each connection from a run, and one for each helper.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tokio::runtime::Runtime;

use super::evidence::{self, Fingerprint, Sources};
use super::kept::Kept;
use super::messages::{BORROW, JOIN, Order, Reply, RunId, STOP, receive, send};
use super::{address, relay};
use crate::error::{OrFail, Result, error};
use crate::sync::locked;
use crate::transport::{Failure, Network, new_runtime};

const TIDY_EVERY: Duration = Duration::from_secs(1);
/// How long it waits for the run that started it.
const FIRST_RUN: Duration = Duration::from_secs(30);
/// How long helpers get to end when the keeper does.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// For the goodbye that follows a helper's end to leave the machine.
const GOODBYE: Duration = Duration::from_millis(100);
/// Unoptimised, a login through several bastions needs more than a thread's usual.
const STACK_BYTES: usize = 8 << 20;

struct Keeper {
    socket: PathBuf,
    /// Another keeper may have put its own socket in that place.
    inode: u64,
    runtime: Arc<Runtime>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Each with the number of helpers that it has or is waiting for.
    runs: HashMap<RunId, (Arc<Run>, usize)>,
    /// By their settings. Runs that overlap leave several for a host.
    idle: HashMap<Fingerprint, Vec<Idle>>,
    /// Idle, lent or ending.
    helpers: usize,
    has_had_run: bool,
    is_closing: bool,
    /// Connections of `persist.stop`, which end with the process.
    mourners: Vec<Arc<UnixStream>>,
}

/// Keys and `known_hosts` are read afresh for each.
struct Run {
    network: Arc<Network>,
    sources: Sources,
}

struct Idle {
    helper: Arc<Kept>,
    until: Instant,
}

/// Serves the socket on standard input until nothing is left to keep.
pub(crate) fn serve_as_keeper() -> Result<()> {
    close_inherited();
    let not_by_hand = || error!("only --persist starts this");
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned().map_err(|_| not_by_hand())?);
    let socket = listener.local_addr().ok().and_then(|address| address.as_pathname().map(PathBuf::from));
    let socket = socket.ok_or_else(not_by_hand)?;
    let keeper = Arc::new(Keeper {
        inode: socket.metadata().or_fail(|| "cannot find the socket")?.ino(),
        socket,
        runtime: new_runtime()?,
        state: Mutex::default(),
        changed: Condvar::new(),
    });
    relay::start_logging();
    let doorman = Arc::clone(&keeper);
    spawn(move || doorman.accept(&listener))?;
    keeper.tidy_until_done();
    Ok(())
}

/// Whoever started brine may be waiting for the end of any pipe or lock that it was given.
fn close_inherited() {
    let number = |entry: fs::DirEntry| entry.file_name().to_str()?.parse().ok();
    let listed = fs::read_dir("/dev/fd").map(|entries| entries.flatten().filter_map(number).collect());
    let open: Vec<i32> = listed.unwrap_or_else(|_| (0..1024).collect());
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: this process has not yet opened anything of its own.
        unsafe { libc::close(descriptor) };
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map(drop).or_fail(|| "cannot start a thread")
}

impl Keeper {
    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let outcome = change(&mut locked(&self.state));
        self.changed.notify_all();
        outcome
    }

    fn wait(&self, limit: Duration, until: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let waited = self.changed.wait_timeout_while(locked(&self.state), limit, |state| !until(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn tidy_until_done(&self) {
        let started = Instant::now();
        let is_done = |state: &State| {
            let is_awaited = !state.has_had_run && !state.is_closing && started.elapsed() < FIRST_RUN;
            state.runs.is_empty() && state.idle.is_empty() && !is_awaited
        };
        loop {
            let mut state = self.wait(TIDY_EVERY, is_done);
            state.drop_idle(|idle| Instant::now() >= idle.until || !idle.helper.is_alive());
            if is_done(&state) || !self.is_reachable() {
                self.close(&mut state);
            }
            if is_done(&state) {
                break;
            }
        }
        drop(self.wait(LAST_WORDS, |state| state.helpers == 0));
        thread::sleep(GOODBYE);
    }

    fn is_reachable(&self) -> bool {
        self.socket.metadata().is_ok_and(|found| found.ino() == self.inode)
    }

    /// Takes no more runs, and keeps nothing more. Runs that have helpers finish with them.
    fn close(&self, state: &mut State) {
        if !std::mem::replace(&mut state.is_closing, true) && self.is_reachable() {
            let _ = fs::remove_file(&self.socket);
        }
        state.drop_idle(|_| true);
    }

    fn accept(self: Arc<Self>, listener: &UnixListener) {
        for stream in listener.incoming() {
            let keeper = Arc::clone(&self);
            // A run that is turned away logs in by itself.
            if !stream.is_ok_and(|stream| spawn(move || _ = keeper.attend(&Arc::new(stream))).is_ok()) {
                thread::sleep(GOODBYE);
            }
        }
    }

    fn attend(self: Arc<Self>, stream: &Arc<UnixStream>) -> io::Result<()> {
        address::require_own_user(stream)?;
        let mut purpose = [0];
        (&**stream).read_exact(&mut purpose)?;
        match purpose {
            [STOP] => self.stop(stream),
            [JOIN] => self.accompany(stream),
            [BORROW] => self.take_order(stream),
            _ => Ok(()),
        }
    }

    fn stop(&self, stream: &Arc<UnixStream>) -> io::Result<()> {
        self.update(|state| {
            let count = state.idle.values().map(Vec::len).sum::<usize>() as u32;
            self.close(state);
            state.mourners.extend(state.runs.is_empty().then(|| Arc::clone(stream)));
            (&**stream).write_all(&count.to_be_bytes())
        })
    }

    /// Lasts as long as a run, however that ends.
    fn accompany(&self, mut lifeline: &UnixStream) -> io::Result<()> {
        let id = fastrand::u64(..);
        let network = Arc::new(Network::on(Arc::clone(&self.runtime), None));
        let run = Arc::new(Run { network: Arc::clone(&network), sources: Sources::default() });
        let is_welcome = self.update(|state| {
            state.has_had_run = true;
            !state.is_closing && state.runs.insert(id, (run, 0)).is_none()
        });
        if !is_welcome {
            return Ok(());
        }
        let _ = send(lifeline, &id).and_then(|()| io::copy(&mut lifeline, &mut io::sink()));
        network.interrupt();
        let has_none = |state: &State| state.runs.get(&id).is_none_or(|(_, loans)| *loans == 0);
        self.wait(Duration::MAX, has_none).runs.remove(&id);
        network.dialer.keyring.forget();
        self.changed.notify_all();
        Ok(())
    }

    fn take_order(self: Arc<Self>, stream: &Arc<UnixStream>) -> io::Result<()> {
        let order: Order = receive(&**stream)?;
        let run = locked(&self.state).runs.get_mut(&order.run).map(|(run, loans)| {
            *loans += 1;
            Arc::clone(run)
        });
        let Some(run) = run else { return send(stream, &Reply::Declined) };
        if let Err(failure) = self.lend(&order, &run, stream) {
            let _ = send(stream, &Reply::Failed(failure));
        }
        self.update(|state| state.runs.get_mut(&order.run).map(|(_, loans)| *loans -= 1));
        Ok(())
    }

    /// Returns when the run has finished with the helper.
    fn lend(self: &Arc<Self>, order: &Order, run: &Run, stream: &Arc<UnixStream>) -> Result<(), Failure> {
        let settings = evidence::of_settings(order)?;
        let keys = || run.sources.of_keys(&order.endpoint, &run.network);
        let present_keys = keys()?;
        let kept = locked(&self.state).take_idle(&settings, &present_keys);
        let (helper, input, may_keep) = match kept {
            Some(helper) => (helper, None, true),
            None => {
                let log_in = || run.network.start_helper_at(&order.login, Some(&order.endpoint));
                let (streams, is_trusted) = relay::to(stream, log_in)?;
                // The login may have added to `known_hosts`.
                let (helper, input) = Kept::new(streams, keys()?);
                (helper, Some(input), is_trusted)
            }
        };
        let _ = send(stream, &Reply::Lent { was_kept: input.is_none() });
        helper.lend_to(stream);
        let is_heard = input.is_none_or(|input| self.listen_to(&helper, input, &run.network));
        let is_ready = is_heard && helper.serve(stream);
        let mut state = locked(&self.state);
        if is_ready && may_keep && !state.is_closing {
            state
                .idle
                .entry(settings)
                .or_default()
                .push(Idle { helper, until: Instant::now() + order.keep_for });
        } else {
            helper.close();
        }
        Ok(())
    }

    /// `network` holds the helper's bastions open.
    fn listen_to(
        self: &Arc<Self>,
        helper: &Arc<Kept>,
        input: Box<dyn Read + Send>,
        network: &Arc<Network>,
    ) -> bool {
        let (keeper, helper, network) = (Arc::clone(self), Arc::clone(helper), Arc::clone(network));
        let listen = move || {
            keeper.update(|state| state.helpers += 1);
            helper.pass_on(input);
            keeper.update(|state| state.helpers -= 1);
            thread::sleep(GOODBYE);
            drop(network);
        };
        spawn(listen).is_ok()
    }
}

impl State {
    /// The one used last, so that spares run out. Those made with other keys are closed.
    fn take_idle(&mut self, settings: &Fingerprint, keys: &Fingerprint) -> Option<Arc<Kept>> {
        let alike = self.idle.get_mut(settings)?;
        let is_stale = |idle: &mut Idle| {
            idle.helper.evidence != *keys || Instant::now() >= idle.until || !idle.helper.is_alive()
        };
        alike.extract_if(.., is_stale).for_each(|idle| idle.helper.close());
        alike.pop().map(|idle| idle.helper)
    }

    fn drop_idle(&mut self, is_due: impl Fn(&Idle) -> bool) {
        self.idle.retain(|_, alike| {
            alike.extract_if(.., |idle| is_due(idle)).for_each(|idle| idle.helper.close());
            !alike.is_empty()
        });
    }
}
