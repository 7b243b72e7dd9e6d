//! Reaching a host over SSH and starting the helper there.

mod agent;
mod algorithms;
mod anew;
mod authenticate;
mod blocked;
mod bootstrap;
mod canonical;
mod client;
mod connection;
pub(crate) mod demo;
mod dial;
mod endpoint;
mod exec;
#[cfg(fuzzing)]
pub(crate) mod fuzz;
mod helpers;
mod key_command;
mod keys;
mod known_hosts;
mod login;
mod openssh;
mod options;
#[cfg_attr(windows, path = "persist/windows.rs")]
mod persist;
mod preflight;
mod program;
mod prompt;
mod remote;
mod sftp;
mod shell;
mod socket;
mod ssh_config;
mod ssh_connection;
mod streams;
mod target;
mod terminal;
mod time;
mod windows;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{oneshot, watch};

pub(crate) use helpers::embedded_helpers;
pub(crate) use login::{LOGIN_SECRETS, Login, NEXT_LOGIN};
pub(crate) use persist::{serve_as_keeper, stop_keepers};
pub(crate) use prompt::ask_password;
pub(crate) use streams::{Ending, Streams};
pub(crate) use time::length_of_time;

use self::connection::Connection;
use self::endpoint::Endpoint;
use self::login::{Platform, Transport};
use self::remote::Remote;
use crate::error::{Error, OrFail, Result, error};
use crate::profile::{self, Phase};
use crate::protocol::launch::Launch;
use crate::sync::locked;
use crate::tree::Config;
use crate::value::Value;

/// The hidden verb that runs the background process of `--persist`.
pub(crate) const KEEPER_VERB: &str = "persist-keeper";

/// Why a host cannot be worked on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub error: Error,
    /// No login took place, or the connection was lost.
    pub unreachable: bool,
}

impl Failure {
    fn unreachable(error: Error) -> Self {
        Self { error, unreachable: true }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, unreachable: false }
    }
}

/// What a shell command gave.
pub(crate) struct RawOutput {
    pub code: i64,
    pub stdout: String,
    pub stderr: String,
}

/// The I/O runtime and all that hosts share. Its methods block, and are called from a host's own thread.
pub(crate) struct Network {
    configs: ssh_config::Files,
    dialer: dial::Dialer,
    interrupted: watch::Sender<bool>,
    abandoned: watch::Sender<bool>,
    /// Each closes when a helper that is to be wiped has gone.
    wiping: Mutex<Vec<oneshot::Receiver<()>>>,
    keeper: Option<persist::Session>,
    runtime: Arc<Runtime>,
}

/// How long the setting `persist` keeps an idle connection, if at all.
pub(crate) fn persistence(config: &Config) -> Result<Option<Duration>> {
    let time = match config.get("persist") {
        None | Some(Value::None | Value::Bool(false)) => Ok(Duration::ZERO),
        Some(value) => length_of_time(&value.to_string()),
    };
    let time = time.and_then(|time| match time.is_zero() {
        true => Ok(None),
        false => persist::check_support().map(|()| Some(time)),
    });
    time.map_err(|error| config.blame("persist", error))
}

fn new_runtime() -> Result<Arc<Runtime>> {
    Builder::new_multi_thread().enable_all().build().map(Arc::new).or_fail(|| "cannot start threads")
}

impl Network {
    /// With `persistence`, helpers are borrowed from a background process that outlives this one.
    pub fn new(persistence: Option<Duration>) -> Result<Self> {
        Ok(Self::on(new_runtime()?, persistence.map(persist::Session::new)))
    }

    fn on(runtime: Arc<Runtime>, keeper: Option<persist::Session>) -> Self {
        Self {
            configs: Default::default(),
            dialer: Default::default(),
            interrupted: Default::default(),
            abandoned: Default::default(),
            wiping: Default::default(),
            keeper,
            runtime,
        }
    }

    pub fn start_helper(&self, login: &Login) -> Result<Streams, Failure> {
        let endpoint = self.endpoint(login)?;
        if let Some((keeper, endpoint)) = self.keeper.as_ref().zip(endpoint.as_ref())
            && let Some(borrowed) = keeper.borrow(login, endpoint)?
        {
            return Ok(borrowed);
        }
        self.start_helper_at(login, endpoint.as_ref()).map(|(streams, _)| streams)
    }

    /// `None` if another program connects.
    fn endpoint(&self, login: &Login) -> Result<Option<Endpoint>> {
        (login.transport == Transport::Own).then(|| Endpoint::of(login, &self.configs)).transpose()
    }

    /// Also says whether the host proved who it is.
    fn start_helper_at(
        &self,
        login: &Login,
        endpoint: Option<&Endpoint>,
    ) -> Result<(Streams, bool), Failure> {
        self.runtime
            .block_on(async { self.start_helper_on(self.connect(login, endpoint).await?, login).await })
    }

    async fn start_helper_on(
        &self,
        connection: Connection,
        login: &Login,
    ) -> Result<(Streams, bool), Failure> {
        let is_trusted = connection.is_trusted();
        let (mut helper, platform) = bootstrap::start(&connection, login, &login.launch).await?;
        let _timed = profile::phase(Phase::Grains, &login.id);
        bootstrap::await_grains(&mut helper, connection.timeout).await?;
        log::debug!("{}: the helper is up", login.id);
        let (busy, wiped) = oneshot::channel();
        locked(&self.wiping).extend(login.wipe.then_some(wiped));
        let (outcome, leftover) = (helper.outcome.clone(), leftover(login, platform));
        // The connection lasts as long as the helper does.
        tokio::spawn(async move {
            outcome.ended().await;
            wipe(leftover, &connection).await;
            drop(busy);
            connection.close().await;
        });
        Ok((Streams::new(&self.runtime, helper), is_trusted))
    }

    /// Runs a command in the login shell or, with sudo, in `/bin/sh` by way of the helper.
    /// One that is heard as it runs may have no end, so an interruption ends it.
    pub fn raw(
        &self,
        login: &Login,
        command: &str,
        hear: Option<remote::Hear>,
    ) -> Result<RawOutput, Failure> {
        self.runtime.block_on(async {
            let connection = self.connect(login, self.endpoint(login)?.as_ref()).await?;
            let (remote, leftover) = match login.launch.sudo_user.as_deref() {
                Some(user) if user != connection.user => {
                    let launch = Launch { command: Some(command.to_owned()), ..login.launch.clone() };
                    let (remote, platform) = bootstrap::start(&connection, login, &launch).await?;
                    (remote, leftover(login, platform))
                }
                _ => (Remote::start(&connection, command.to_owned()).await?, None),
            };
            let mut stop = if hear.is_some() { &self.interrupted } else { &self.abandoned }.subscribe();
            let output = match hear {
                Some(hear) => remote.stream(hear, stop.wait_for(|now| *now)).await,
                None => tokio::select! {
                    output = remote.finish(&[]) => output,
                    _ = stop.wait_for(|now| *now) => Err(error!("brine has stopped waiting for the command").into()),
                },
            };
            wipe(leftover, &connection).await;
            tokio::spawn(connection.close());
            output
        })
    }

    /// Joins the operator's own streams to a shell or a command, and gives its exit code.
    pub fn attend(&self, login: &Login, command: Option<String>) -> Result<u32, Failure> {
        self.runtime.block_on(async {
            let connection = self.connect(login, self.endpoint(login)?.as_ref()).await?;
            let code = connection.attend(command).await;
            tokio::spawn(connection.close());
            code
        })
    }

    /// Stops waiting for raw commands.
    pub fn abandon(&self) {
        self.abandoned.send_replace(true);
    }

    /// Fails every login that is under way or still to come. Running helpers are left alone.
    pub fn interrupt(&self) {
        self.interrupted.send_replace(true);
        self.keeper.iter().for_each(persist::Session::interrupt);
    }

    async fn connect(&self, login: &Login, endpoint: Option<&Endpoint>) -> Result<Connection, Failure> {
        let _timed = profile::phase(Phase::Connect, &login.id);
        let mut interrupted = self.interrupted.subscribe();
        let connecting = async {
            if let Transport::Exec(words) = &login.transport {
                return Ok((exec::connect(words).await?, None));
            }
            let Some(endpoint) = endpoint else {
                return Ok((openssh::connect(login, &self.configs).await?, None));
            };
            let own = self.dialer.connect(endpoint, login.wait).await.map_err(Failure::unreachable)?;
            log::debug!("{}: logged in to {endpoint}", login.id);
            let lacks_key = login.key_deploy && own.used_password;
            Ok::<_, Failure>((own.into(), lacks_key.then_some(endpoint)))
        };
        let (connection, lacking_key) = tokio::select! {
            connected = connecting => connected?,
            _ = interrupted.wait_for(|now| *now) => return Err(error!("the run was interrupted").into()),
        };
        if let Some(endpoint) = lacking_key {
            preflight::deploy_key(&connection, login, self.dialer.keyring.first_public(endpoint)?).await?;
        }
        preflight::run_scripts(&connection, login).await?;
        Ok(connection)
    }
}

/// What the controller must wipe. On Unix the script that started the helper does that.
fn leftover(login: &Login, platform: Platform) -> Option<windows::Cache> {
    (login.wipe && platform == Platform::Windows).then(|| windows::Cache::of(login).ok()).flatten()
}

async fn wipe(leftover: Option<windows::Cache>, connection: &Connection) {
    if let Some(cache) = leftover
        && !matches!(cache.wipe(connection).await, Ok(true))
    {
        log::debug!("the helper stays on the host, perhaps because another run is using it");
    }
}

/// Gives the hosts a moment, all at once, to have wiped their helpers when brine returns.
impl Drop for Network {
    fn drop(&mut self) {
        let sessions = std::mem::take(&mut *locked(&self.wiping));
        let all_ended = async {
            for session in sessions {
                let _ = session.await;
            }
        };
        let _ =
            self.runtime.block_on(async { tokio::time::timeout(Duration::from_secs(10), all_ended).await });
    }
}
