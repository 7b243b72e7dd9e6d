//! One run's dealings with the keeper.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use camino::Utf8PathBuf;

use super::messages::{BORROW, Order, Reply, RunId, receive, send};
use super::{address, borrow, start};
use crate::error::{OrFail, Result};
use crate::transport::endpoint::{Endpoint, Route};
use crate::transport::socket::Surroundings;
use crate::transport::{Failure, Login, Streams, prompt};

/// How long a run waits at its end for the keeper to have its helpers back.
const FAREWELL: Duration = Duration::from_secs(2);

pub(in crate::transport) struct Session {
    keep_for: Duration,
    joined: OnceLock<Result<Joined>>,
    interrupted: AtomicBool,
}

struct Joined {
    socket: Utf8PathBuf,
    /// Its end tells the keeper that the run starts no more logins.
    lifeline: UnixStream,
    run: RunId,
}

impl Session {
    pub fn new(keep_for: Duration) -> Self {
        Self { keep_for, joined: OnceLock::new(), interrupted: AtomicBool::new(false) }
    }

    /// `None` if the run is to log in by itself.
    pub fn borrow(&self, login: &Login, endpoint: &Endpoint) -> Result<Option<Streams>, Failure> {
        if let Some(reason) = tied_to_the_run(login, endpoint) {
            log::debug!("{}: the connection is not kept, because of {reason}", login.id);
            return Ok(None);
        }
        let joined = self.joined.get_or_init(join).as_ref().map_err(Clone::clone)?;
        if self.interrupted.load(Ordering::SeqCst) {
            return Ok(None);
        }
        let mut order = Order {
            run: joined.run,
            login: login.clone(),
            endpoint: endpoint.clone(),
            keep_for: self.keep_for,
        };
        make_self_contained(&mut order).or_fail(|| "cannot find the working directory")?;
        match joined.place(&order) {
            Ok(Err(failure)) if failure.unreachable && has_proxy_command(endpoint) => {
                let note = "under --persist, a ProxyCommand can neither ask nor print";
                Err(Failure::unreachable(failure.error.during(note)))
            }
            Ok(settled) => settled,
            Err(cause) => {
                log::debug!("{}: the background process has gone: {cause}", login.id);
                Ok(None)
            }
        }
    }

    /// Fails the logins that the keeper is making for this run.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::SeqCst);
        if let Some(Ok(joined)) = self.joined.get() {
            let _ = joined.lifeline.shutdown(Shutdown::Write);
        }
    }
}

/// A run that follows at once must find the helpers free.
impl Drop for Session {
    fn drop(&mut self) {
        self.interrupt();
        if let Some(Ok(Joined { lifeline, .. })) = self.joined.get_mut() {
            let _ = lifeline.set_read_timeout(Some(FAREWELL));
            let _ = io::copy(lifeline, &mut io::sink());
        }
    }
}

fn join() -> Result<Joined> {
    let joined = address::socket()
        .and_then(|socket| start::join(&socket).map(|(lifeline, run)| Joined { socket, lifeline, run }));
    joined.map_err(|error| error.during("--persist"))
}

impl Joined {
    fn place(&self, order: &Order) -> io::Result<Result<Option<Streams>, Failure>> {
        let mut stream = address::connect(&self.socket)?;
        stream.write_all(&[BORROW])?;
        send(&stream, order)?;
        loop {
            match receive(&stream)? {
                Reply::Ask { question, echo } => send(&stream, &prompt::ask(&question, echo))?,
                Reply::Log { level, text } => log::log!(level.parse().unwrap_or(log::Level::Warn), "{text}"),
                Reply::Declined => return Ok(Ok(None)),
                Reply::Failed(failure) => return Ok(Err(failure)),
                Reply::Lent { was_kept } => {
                    if was_kept {
                        log::debug!("{}: using the kept connection", order.login.id);
                    }
                    return borrow::streams(stream, was_kept).map(|streams| Ok(Some(streams)));
                }
            }
        }
    }
}

/// What must happen at every run's login, or must end with the run.
fn tied_to_the_run(login: &Login, endpoint: &Endpoint) -> Option<&'static str> {
    let reasons = [
        (login.wipe, "wipe"),
        (login.pre_hook.is_some(), "ssh_pre_hook"),
        (login.pre_flight.as_ref().is_some_and(|script| script.always), "--pre-flight"),
        (!endpoint.forwards.is_empty(), "a forwarded port"),
        (endpoint.forwarded_agent.is_some(), "ForwardAgent"),
    ];
    reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

fn has_proxy_command(endpoint: &Endpoint) -> bool {
    endpoint.hops().any(|hop| matches!(hop.route, Route::Command(..)))
}

/// The keeper has neither this run's working directory nor its environment.
fn make_self_contained(order: &mut Order) -> io::Result<()> {
    let anchor = |path: &mut Utf8PathBuf| camino::absolute_utf8(&*path).map(|whole| *path = whole);
    order.login.pre_flight.iter_mut().try_for_each(|pre_flight| anchor(&mut pre_flight.script))?;
    let mut next = Some(&mut order.endpoint);
    while let Some(hop) = next {
        let lone = [&mut hop.credentials.key_file, &mut hop.credentials.salts_key, &mut hop.agent];
        let listed = [
            &mut hop.identity_files,
            &mut hop.usual_keys,
            &mut hop.certificate_files,
            &mut hop.host_keys.own_files,
            &mut hop.host_keys.system_files,
        ];
        let paths = lone.into_iter().flatten().chain(listed.into_iter().flatten());
        paths.filter(|path| !path.as_str().is_empty()).try_for_each(anchor)?;
        if let Route::Command(_, surroundings) = &mut hop.route {
            *surroundings = Some(Surroundings::of_this_process()?);
        }
        next = hop.bastion_mut();
    }
    Ok(())
}
