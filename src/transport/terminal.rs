//! `brine ssh`: the operator's own streams and terminal, joined to a shell on a host.

#![expect(clippy::disallowed_methods, reason = "the operator is at the host's shell, as with ssh")]

use std::io::{self, IsTerminal, Read, Write};
use std::time::Duration;

use crossterm::terminal::{disable_raw_mode, enable_raw_mode, size};
use russh::client::Msg;
use russh::{Channel, ChannelMsg, ChannelWriteHalf};
use tokio::sync::mpsc;

use super::Failure;
use super::connection::Service;
use super::ssh_connection::SshConnection;
use crate::error::{OrFail, error};

const RESIZE_POLL: Duration = Duration::from_millis(200);

/// The operator's terminal, which the host is to imitate.
pub(super) struct Terminal {
    pub kind: String,
    /// Columns and rows.
    pub size: (u16, u16),
}

impl Terminal {
    /// `None` if either end is redirected, since a terminal would alter the bytes.
    pub fn own() -> Option<Self> {
        let kind = std::env::var("TERM").unwrap_or_else(|_| "xterm".into());
        (io::stdin().is_terminal() && io::stdout().is_terminal())
            .then(|| Self { kind, size: size().unwrap_or((80, 24)) })
    }
}

struct RawMode;

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = disable_raw_mode();
    }
}

/// Gives the exit code.
pub(super) async fn attend(connection: &SshConnection, command: Option<String>) -> Result<u32, Failure> {
    let terminal = Terminal::own();
    let size = terminal.as_ref().map(|terminal| terminal.size);
    let channel: Channel<Msg> = connection.request(Service::Shell(command, terminal)).await?;
    let _raw = size
        .map(|_| enable_raw_mode().map(|()| RawMode))
        .transpose()
        .or_fail(|| "cannot use the terminal")?;
    let (mut from_host, to_host) = channel.split();
    tokio::spawn(feed(to_host, size));
    let mut code = None;
    while let Some(message) = from_host.wait().await {
        let written = match message {
            ChannelMsg::Data { data } => io::stdout().write_all(&data).and_then(|()| io::stdout().flush()),
            ChannelMsg::ExtendedData { data, .. } => io::stderr().write_all(&data),
            ChannelMsg::ExitStatus { exit_status } => {
                code = Some(exit_status);
                Ok(())
            }
            ChannelMsg::Failure => {
                return Err(error!("the server refuses a shell").hint("see its sshd_config").into());
            }
            _ => Ok(()),
        };
        written.or_fail(|| "cannot write the host's output")?;
    }
    code.ok_or_else(|| {
        error!("{}", connection.link.loss().unwrap_or("the shell was ended by a signal")).into()
    })
}

async fn feed(to_host: ChannelWriteHalf<Msg>, mut known: Option<(u16, u16)>) -> Result<(), russh::Error> {
    let (typed, mut input) = mpsc::channel(4);
    // A read of standard input cannot be called off, so the thread ends with the process.
    std::thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 32 << 10];
        while let Ok(length @ 1..) = io::stdin().read(&mut buffer)
            && typed.blocking_send(buffer[..length].to_vec()).is_ok()
        {}
    })?;
    loop {
        match tokio::time::timeout(RESIZE_POLL, input.recv()).await {
            Ok(Some(bytes)) => to_host.data_bytes(bytes).await?,
            Ok(None) => return to_host.eof().await,
            Err(_) => {}
        }
        if let Some((columns, rows)) = known.and_then(|old| size().ok().filter(|new| *new != old)) {
            to_host.window_change(columns.into(), rows.into(), 0, 0).await?;
            known = Some((columns, rows));
        }
    }
}
