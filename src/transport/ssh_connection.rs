//! One SSH connection, from the handshake on.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use russh::client::{self, Handle, Msg};
use russh::keys::PublicKey;
use russh::keys::agent::AgentSessionBinding;
use russh::{Channel, Disconnect};
use tokio::io::{copy_bidirectional_with_sizes, duplex};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::io::InspectWriter;
use tokio_util::sync::CancellationToken;

use super::Failure;
use super::authenticate::authenticate;
use super::client::Client;
use super::connection::Service;
use super::endpoint::{Endpoint, Forward};
use super::keys::Keyring;
use super::known_hosts::KnownHosts;
use super::remote::excerpt;
use super::socket::Socket;
use super::terminal::Terminal;
use crate::error::{Error, Result, error};
use crate::sync::locked;

/// More than a channel's window, so that a write never keeps the session from reading or from noticing silence.
const RELAY_BYTES: usize = 4 << 20;
/// Each connection has two such buffers for the whole run.
const COPY_BYTES: usize = 16 << 10;

/// What kind of failure to connect this is, which decides whether and when to try again.
#[derive(Clone)]
pub(super) enum Setback {
    Lasting,
    NotUp,
    /// Closed before the keys were exchanged, as a busy or starting sshd does.
    Dropped,
    Denied,
    /// The operator may yet accept it.
    UnknownKey(Box<PublicKey>),
}

#[derive(Clone)]
pub(super) struct Refusal {
    pub setback: Setback,
    pub error: Error,
}

impl Setback {
    pub fn because(self, error: Error) -> Refusal {
        Refusal { setback: self, error }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Setback::Lasting.because(error)
    }
}

/// What is known of a connection outside its session's task.
pub(super) struct Link {
    /// How long the host may be silent; `None` with keep-alives off.
    pub patience: Option<Duration>,
    pub cutting: CancellationToken,
    /// How many bytes the socket has taken.
    pub written: watch::Receiver<u64>,
    pub loss: OnceLock<String>,
    /// Whether the host proved who it is, or why it was turned away.
    pub host_check: Mutex<Result<bool, Option<Refusal>>>,
    /// What is wrong with a host key that was let pass.
    pub doubt: OnceLock<Error>,
    pub binding: OnceLock<AgentSessionBinding>,
    pub banner: OnceLock<String>,
}

impl Link {
    pub fn new(cutting: CancellationToken, patience: Option<Duration>) -> Self {
        Self {
            cutting,
            patience,
            written: watch::channel(0).1,
            loss: OnceLock::new(),
            host_check: Mutex::new(Err(None)),
            doubt: OnceLock::new(),
            binding: OnceLock::new(),
            banner: OnceLock::new(),
        }
    }

    pub fn cut(&self) {
        self.cutting.cancel();
    }

    /// Why the connection ended, if it has.
    pub fn loss(&self) -> Option<&str> {
        self.loss.get().map(String::as_str)
    }

    pub fn banner_says_windows(&self) -> bool {
        self.banner.get().is_some_and(|banner| banner.contains("OpenSSH_for_Windows"))
    }

    pub fn is_trusted(&self) -> bool {
        matches!(*locked(&self.host_check), Ok(true))
    }
}

struct CutOnDrop(Arc<Link>);

impl Drop for CutOnDrop {
    fn drop(&mut self) {
        self.0.cut();
    }
}

pub(super) struct SshConnection {
    pub handle: Handle<Client>,
    pub link: Arc<Link>,
    pub user: String,
    pub timeout: Duration,
    pub used_password: bool,
    forwards_agent: bool,
    environment: Vec<(String, String)>,
    _cut: CutOnDrop,
}

impl SshConnection {
    /// `approved` is a host key that the operator has just accepted.
    pub async fn establish(
        socket: Box<dyn Socket>,
        endpoint: &Endpoint,
        known_hosts: &Arc<KnownHosts>,
        keyring: &Keyring,
        approved: Option<PublicKey>,
    ) -> Result<Self, Refusal> {
        let known = known_hosts.lookup(&endpoint.host_keys, None)?;
        let mut config = client::Config { preferred: endpoint.algorithms.preferred()?, ..Default::default() };
        known.order(&mut config.preferred);
        if let Some((interval, misses)) = endpoint.keepalive {
            (config.keepalive_interval, config.keepalive_max) = (Some(interval), misses.into());
        }
        let (stream, mut relayed) = duplex(RELAY_BYTES);
        let (count, written) = watch::channel(0);
        let mut socket = InspectWriter::new(socket, move |bytes: &[u8]| {
            count.send_modify(|sum| *sum += bytes.len() as u64)
        });
        let patience = endpoint.keepalive.map(|(interval, misses)| interval * misses.into());
        let link = Arc::new(Link { written, ..Link::new(CancellationToken::new(), patience) });
        tokio::spawn(link.cutting.clone().run_until_cancelled_owned(async move {
            copy_bidirectional_with_sizes(&mut socket, &mut relayed, COPY_BYTES, COPY_BYTES).await
        }));
        let cut = CutOnDrop(link.clone());
        let client = Client {
            link: link.clone(),
            known_hosts: known_hosts.clone(),
            known,
            policy: endpoint.host_keys.clone(),
            approved,
            forwarded_agent: endpoint.forwarded_agent.clone(),
            forwards: endpoint.forwards.clone(),
        };
        let mut handle =
            match timeout(endpoint.timeout, client::connect_stream(Arc::new(config), stream, client)).await {
                Ok(Ok(handle)) => handle,
                Ok(Err(cause)) => return Err(failed_handshake(&link, endpoint, &cause)),
                Err(_) => return Err(no_answer(endpoint)),
            };
        link.doubt.get().inspect(|doubt| log::warn!("{doubt}"));
        if let Some(binding) = handle.agent_session_binding() {
            link.binding.get_or_init(|| binding.clone());
        }
        let trusted = link.is_trusted();
        let used_password = authenticate(&mut handle, endpoint, keyring, trusted).await?;
        for Forward { listen: (address, port), .. } in &endpoint.forwards {
            let request = timeout(endpoint.timeout, handle.tcpip_forward(address, (*port).into()));
            if !trusted || !matches!(request.await, Ok(Ok(_))) {
                return Err(error!("cannot forward port {port} of {}", endpoint.server())
                    .hint("the port must be free, sshd must allow forwarding, and the host key must be unchanged")
                    .into());
            }
        }
        Ok(Self {
            handle,
            link,
            user: endpoint.user.clone(),
            timeout: endpoint.timeout,
            used_password,
            forwards_agent: trusted && endpoint.forwarded_agent.is_some(),
            environment: endpoint.environment.clone(),
            _cut: cut,
        })
    }

    pub async fn request(&self, service: Service) -> Result<Channel<Msg>, Failure> {
        let request = async {
            let channel = self.open_session().await?;
            if self.forwards_agent {
                channel.agent_forward(false).await?;
            }
            for (name, value) in &self.environment {
                channel.set_env(false, name, value).await?;
            }
            match service {
                Service::Command(line) => channel.exec(true, line).await?,
                Service::Shell(line, terminal) => {
                    if let Some(Terminal { kind, size: (columns, rows) }) = terminal {
                        channel.request_pty(false, &kind, columns.into(), rows.into(), 0, 0, &[]).await?;
                    }
                    match line {
                        Some(line) => channel.exec(true, line).await?,
                        None => channel.request_shell(true).await?,
                    }
                }
                Service::Sftp => channel.request_subsystem(true, "sftp").await?,
            }
            Ok(channel)
        };
        let result = timeout(self.timeout, request).await.unwrap_or(Err(russh::Error::ConnectionTimeout));
        result.map_err(|cause| match cause {
            russh::Error::ChannelOpenFailure(_) => {
                error!("the server allows no session").hint("see MaxSessions in its sshd_config").into()
            }
            _ => Failure::unreachable(error!(
                "lost the connection: {}",
                self.link.loss().unwrap_or(&explain(&cause))
            )),
        })
    }

    /// With `MaxSessions 1`, sshd may still be counting the session that has just closed.
    async fn open_session(&self) -> Result<Channel<Msg>, russh::Error> {
        for pause in [10, 50, 500] {
            match self.handle.channel_open_session().await {
                Err(russh::Error::ChannelOpenFailure(_)) => sleep(Duration::from_millis(pause)).await,
                settled => return settled,
            }
        }
        self.handle.channel_open_session().await
    }

    /// Says goodbye, which keeps a complaint out of the server's log.
    pub async fn close(self) {
        if self.handle.disconnect(Disconnect::ByApplication, "", "").await.is_ok() {
            sleep(Duration::from_secs(1)).await;
        }
    }
}

pub(super) fn no_answer(endpoint: &Endpoint) -> Refusal {
    let error = error!("no answer from {} within {} s", endpoint.server(), endpoint.timeout.as_secs());
    Setback::NotUp.because(error.hint("check the address and any firewall, or raise `timeout`"))
}

fn failed_handshake(link: &Link, endpoint: &Endpoint, cause: &russh::Error) -> Refusal {
    if let Err(Some(refusal)) = &*locked(&link.host_check) {
        return refusal.clone();
    }
    let error = error!("cannot start SSH with {}: {}", endpoint.server(), explain(cause));
    match cause {
        russh::Error::IO(_) | russh::Error::Disconnect | russh::Error::HUP => {
            Setback::Dropped.because(error.hint("check that sshd, and not another service, has this port"))
        }
        russh::Error::NoCommonAlgo { .. } => {
            error.hint("allow one of the server's in `ssh_options`, as in HostKeyAlgorithms=+ssh-rsa").into()
        }
        _ => error.into(),
    }
}

pub(super) fn explain(cause: &russh::Error) -> String {
    match cause {
        russh::Error::KeepaliveTimeout => "the host stopped answering".into(),
        russh::Error::IO(_) | russh::Error::Disconnect | russh::Error::HUP => {
            "the other end closed it".into()
        }
        other => excerpt(other.to_string().as_bytes()),
    }
}
