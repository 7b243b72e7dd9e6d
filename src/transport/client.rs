//! Answering what a server starts: its host key, forwarded connections, its goodbye.

use std::sync::Arc;

use camino::Utf8PathBuf;
use russh::client::{self, ChannelOpenHandle, DisconnectReason, Msg, Session};
use russh::keys::{PublicKey, PublicKeyOrCertificate};
use russh::{Channel, Names};
use tokio::io::copy_bidirectional;
use tokio::net::TcpStream;

use super::agent;
use super::endpoint::Forward;
use super::known_hosts::{Known, KnownHosts, Policy, Strictness, Verdict};
use super::remote::excerpt;
use super::ssh_connection::{Link, Refusal, Setback, explain};
use crate::sync::locked;

pub(super) struct Client {
    pub link: Arc<Link>,
    pub known_hosts: Arc<KnownHosts>,
    pub known: Known,
    pub policy: Policy,
    pub approved: Option<PublicKey>,
    pub forwarded_agent: Option<Utf8PathBuf>,
    pub forwards: Vec<Forward>,
}

impl Client {
    /// False lets the login go on without secrets.
    fn check(&self, presented: &PublicKeyOrCertificate) -> Result<bool, Refusal> {
        let (key, strictness) = (presented.public_key(), self.policy.strictness);
        let mut verdict = match self.policy.command {
            Some(_) => self.known_hosts.lookup(&self.policy, Some(&key))?.judge(presented),
            None => self.known.judge(presented),
        };
        let approved = self.approved.as_ref().is_some_and(|approved| approved.key_data() == key.key_data());
        if verdict == Verdict::Unknown
            && (approved || matches!(strictness, Strictness::AcceptNew | Strictness::Off))
        {
            verdict = match self.known_hosts.record(&self.policy, &key) {
                Err(error) if strictness != Strictness::AcceptNew => {
                    self.link.doubt.get_or_init(|| error);
                    Verdict::Trusted
                }
                recorded => {
                    recorded.map_err(|error| error.hint("name a writable file with UserKnownHostsFile"))?
                }
            };
        }
        let refusal = self.policy.refusal(&verdict, &key);
        match (verdict, strictness) {
            (Verdict::Trusted, _) => Ok(true),
            (Verdict::Changed(_), Strictness::Off) => {
                self.link.doubt.get_or_init(|| refusal);
                Ok(false)
            }
            (Verdict::Unknown, Strictness::Ask) => Err(Setback::UnknownKey(Box::new(key)).because(refusal)),
            _ => Err(refusal.into()),
        }
    }
}

/// russh accepts these kinds of channel by default, and would keep as many as a host cared to open.
macro_rules! refuse_channels {
    ($($method:ident($($detail:ty),*);)*) => {$(
        async fn $method(
            &mut self,
            _: Channel<Msg>,
            $(_: $detail,)*
            _: ChannelOpenHandle,
            _: &mut Session,
        ) -> Result<(), Self::Error> {
            Ok(())
        }
    )*};
}

// A channel is refused by dropping its `reply`.
impl client::Handler for Client {
    type Error = russh::Error;

    refuse_channels! {
        server_channel_open_session();
        server_channel_open_direct_tcpip(&str, u32, &str, u32);
        server_channel_open_direct_streamlocal(&str);
        server_channel_open_forwarded_streamlocal(&str);
        server_channel_open_x11(&str, u32);
    }

    async fn check_server_key(&mut self, presented: &PublicKeyOrCertificate) -> Result<bool, Self::Error> {
        let checked = self.check(presented).map_err(Some);
        let go_on = checked.is_ok();
        *locked(&self.link.host_check) = checked;
        Ok(go_on)
    }

    async fn kex_done(
        &mut self,
        _: Option<&[u8]>,
        _: &Names,
        session: &mut Session,
    ) -> Result<(), Self::Error> {
        self.link.banner.get_or_init(|| String::from_utf8_lossy(session.remote_sshid()).into_owned());
        Ok(())
    }

    async fn disconnected(&mut self, reason: DisconnectReason<Self::Error>) -> Result<(), Self::Error> {
        self.link.loss.get_or_init(|| match reason {
            DisconnectReason::ReceivedDisconnect(notice) => {
                format!("the server said '{}'", excerpt(notice.message.as_bytes()))
            }
            DisconnectReason::Error(cause) => explain(&cause),
        });
        Ok(())
    }

    async fn server_channel_open_agent_forward(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Self::Error> {
        if let Some(socket) = self.forwarded_agent.clone().filter(|_| self.link.is_trusted()) {
            let link = self.link.clone();
            tokio::spawn(async move {
                let agent = agent::open(&socket, link.binding.get(), true).await?;
                reply.accept().await;
                copy_bidirectional(&mut channel.into_stream(), &mut agent.into_inner()).await.ok()
            });
        }
        Ok(())
    }

    async fn server_channel_open_forwarded_tcpip(
        &mut self,
        channel: Channel<Msg>,
        address: &str,
        port: u32,
        _: &str,
        _: u32,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Self::Error> {
        let on_port = self.forwards.iter().filter(|forward| u32::from(forward.listen.1) == port);
        let forward = on_port.max_by_key(|forward| forward.listen.0 == address);
        if let Some(forward) = forward.filter(|_| self.link.is_trusted()).cloned() {
            tokio::spawn(async move {
                let mut target = TcpStream::connect(forward.connect).await?;
                reply.accept().await;
                copy_bidirectional(&mut channel.into_stream(), &mut target).await
            });
        }
        Ok(())
    }
}
