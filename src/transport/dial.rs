//! Getting a connection: through bastions, without flooding a server, and again if it is not up yet.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use russh::ChannelOpenFailure;
use russh::keys::PublicKey;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::endpoint::{Endpoint, Route};
use super::keys::Keyring;
use super::known_hosts::{KnownHosts, describe};
use super::prompt;
use super::socket::{self, Socket};
use super::ssh_connection::{Refusal, Setback, SshConnection, no_answer};
use crate::error::{Error, Result, error};
use crate::sync::locked;

/// By default sshd starts to drop connections when ten are waiting to log in.
const LOGINS_AT_ONCE: usize = 8;
/// Other clients share that allowance, so a drop is worth a few more tries even without `--wait-ssh`.
const TRIES_WHEN_DROPPED: u32 = 3;

enum Bastion {
    Untried,
    Open(Arc<SshConnection>),
    Failed(Instant, Refusal),
}

#[derive(Default)]
pub(super) struct Dialer {
    pub keyring: Keyring,
    pub known_hosts: Arc<KnownHosts>,
    turns: Mutex<HashMap<String, Arc<Semaphore>>>,
    bastions: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Bastion>>>>,
}

impl Dialer {
    /// Keeps trying for as long as `wait`.
    pub async fn connect(&self, endpoint: &Endpoint, wait: Duration) -> Result<SshConnection> {
        let started = Instant::now();
        let mut tries = 0;
        loop {
            let Refusal { setback, error } = match self.connect_once(endpoint).await {
                Ok(connection) => return Ok(connection),
                Err(refusal) => refusal,
            };
            tries += 1;
            // sshd forgives a dropped connection after one second and a failed login after five; any
            // faster, and its penalties would add up and lock us out.
            let (owed_tries, pause) = match setback {
                Setback::NotUp => (endpoint.attempts.into(), Duration::from_millis(250) * tries.min(8)),
                Setback::Dropped => (TRIES_WHEN_DROPPED, Duration::from_millis(fastrand::u64(1100..1600))),
                Setback::Denied => (1, Duration::from_secs(6)),
                Setback::Lasting | Setback::UnknownKey(_) => return Err(error),
            };
            if tries >= owed_tries && started.elapsed() >= wait {
                return Err(if wait.is_zero() {
                    error
                } else {
                    error.during(format!("after {} s", wait.as_secs()))
                });
            }
            log::info!("{}; trying again", error.message());
            sleep(pause).await;
        }
    }

    /// The operator is asked between two connections, so that no server's patience runs out.
    pub async fn connect_once(&self, endpoint: &Endpoint) -> Result<SshConnection, Refusal> {
        match self.log_in(endpoint, None).await {
            Err(Refusal { setback: Setback::UnknownKey(key), error }) => {
                if !endpoint.may_ask || !is_accepted(endpoint, &key)? {
                    return Err(error.into());
                }
                self.log_in(endpoint, Some(*key)).await
            }
            settled => settled,
        }
    }

    async fn log_in(
        &self,
        endpoint: &Endpoint,
        approved: Option<PublicKey>,
    ) -> Result<SshConnection, Refusal> {
        let new_queue = || Arc::new(Semaphore::new(LOGINS_AT_ONCE));
        let queue = locked(&self.turns).entry(endpoint.server()).or_insert_with(new_queue).clone();
        let _turn = queue.acquire().await;
        let socket = self.open(endpoint).await?;
        SshConnection::establish(socket, endpoint, &self.known_hosts, &self.keyring, approved).await
    }

    async fn open(&self, endpoint: &Endpoint) -> Result<Box<dyn Socket>, Refusal> {
        let cannot =
            |cause: &dyn std::fmt::Display| error!("cannot connect to {}: {cause}", endpoint.server());
        let not_up = |error: Error| {
            Setback::NotUp
                .because(error.hint("check `host` and `port`, or pass --wait-ssh if it is still starting"))
        };
        match &endpoint.route {
            Route::Direct { ipv6 } => {
                timeout(endpoint.timeout, socket::tcp(&endpoint.hostname, endpoint.port, *ipv6))
                    .await
                    .map_err(|_| no_answer(endpoint))?
                    .map_err(|cause| not_up(cannot(&cause)))
            }
            Route::Command(line, surroundings) => Ok(socket::command(line, surroundings.as_ref())
                .map_err(|cause| cannot(&cause).during("ProxyCommand"))?),
            Route::Jump(bastion) => {
                let bastion = self.bastion(bastion).await?;
                let request = bastion.handle.channel_open_direct_tcpip(
                    &endpoint.hostname,
                    endpoint.port.into(),
                    "127.0.0.1",
                    0,
                );
                match timeout(endpoint.timeout, request).await.map_err(|_| no_answer(endpoint))? {
                    Ok(channel) => Ok(Box::new(channel.into_stream())),
                    Err(russh::Error::ChannelOpenFailure(ChannelOpenFailure::AdministrativelyProhibited)) => {
                        Err(cannot(&"the bastion forbids it")
                            .hint("see its AllowTcpForwarding and PermitOpen")
                            .into())
                    }
                    Err(_) => Err(not_up(cannot(&"the bastion cannot reach it"))),
                }
            }
        }
    }

    /// The one connection to a bastion. Hosts that were waiting for a login that failed share its failure.
    async fn bastion(&self, endpoint: &Endpoint) -> Result<Arc<SshConnection>, Refusal> {
        let arrived = Instant::now();
        let untried = || Arc::new(Bastion::Untried.into());
        let slot = locked(&self.bastions).entry(endpoint.sharing_key()).or_insert_with(untried).clone();
        let mut bastion = slot.lock().await;
        match &*bastion {
            Bastion::Open(connection) if !connection.handle.is_closed() => return Ok(connection.clone()),
            Bastion::Failed(when, refusal) if *when >= arrived => return Err(refusal.clone()),
            _ => {}
        }
        let connected = Box::pin(self.connect_once(endpoint)).await.map(Arc::new);
        let connected = connected.map_err(|refusal| refusal.setback.because(refusal.error.during("bastion")));
        *bastion = match &connected {
            Ok(connection) => Bastion::Open(connection.clone()),
            Err(refusal) => Bastion::Failed(Instant::now(), refusal.clone()),
        };
        connected
    }
}

fn is_accepted(endpoint: &Endpoint, key: &PublicKey) -> Result<bool> {
    let question = format!(
        "{} is not a known host. Its key is {}.\nTrust it? (yes/no) ",
        endpoint.host_keys.name(),
        describe(key)
    );
    Ok(matches!(prompt::ask(&question, true)?.trim().to_lowercase().as_str(), "yes" | "y"))
}
