//! Talking to ssh-agent.

use camino::{Utf8Path, Utf8PathBuf};
use russh::keys::agent::AgentSessionBinding;
use russh::keys::agent::client::{AgentClient, AgentStream};

pub(super) type Agent = AgentClient<Box<dyn AgentStream + Send + Unpin>>;

/// Where an agent listens that no variable names.
pub(super) fn usual_socket() -> Option<Utf8PathBuf> {
    cfg!(windows).then(|| r"\\.\pipe\openssh-ssh-agent".into())
}

/// Tells the agent which host it is serving, so that it can apply a key's restrictions.
pub(super) async fn open(
    socket: &Utf8Path,
    session: Option<&AgentSessionBinding>,
    forwarded: bool,
) -> Option<Agent> {
    #[cfg(unix)]
    let connected = AgentClient::connect_uds(socket).await;
    #[cfg(windows)]
    let connected = AgentClient::connect_named_pipe(socket).await;
    let mut agent =
        connected.inspect_err(|cause| log::debug!("no agent at {socket}: {cause}")).ok()?.dynamic();
    if let Some(session) = session {
        // Agents older than OpenSSH 8.9 refuse this, and have no restrictions to apply.
        let _ = agent.bind_session(session, forwarded).await;
    }
    Some(agent)
}
