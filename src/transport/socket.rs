//! The byte streams that SSH runs over: a TCP connection or a proxy command.

use std::ffi::OsString;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::process::Stdio;
use std::task::{Context, Poll};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf, join};
use tokio::net::tcp::OwnedReadHalf;
use tokio::net::{TcpStream, lookup_host};
use tokio::process::{Child, ChildStdout, Command};
use tokio::task::JoinSet;
use tokio::time::sleep;

pub(super) trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

/// How long an address has to itself before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

pub(super) async fn tcp(host: &str, port: u16, ipv6: Option<bool>) -> io::Result<Box<dyn Socket>> {
    let wanted = |address: &SocketAddr| ipv6.is_none_or(|ipv6| address.is_ipv6() == ipv6);
    let mut addresses = lookup_host((host, port)).await?.filter(wanted);
    let mut attempts = JoinSet::new();
    let mut failure = io::Error::other("it has no address of the family that AddressFamily asks for");
    loop {
        if let Some(address) = addresses.next() {
            attempts.spawn(TcpStream::connect(address));
        }
        tokio::select! {
            () = sleep(HEAD_START) => {}
            ended = attempts.join_next() => match ended.transpose()? {
                Some(Ok(stream)) => {
                    stream.set_nodelay(true)?;
                    let (reader, writer) = stream.into_split();
                    return Ok(Box::new(join(PromptAcks(reader), writer)));
                }
                Some(Err(cause)) => failure = cause,
                None => return Err(failure),
            },
        }
    }
}

/// Until a session starts, sshd holds each small packet back for the acknowledgement of the one before,
/// which Linux would delay by about 40 ms.
struct PromptAcks(OwnedReadHalf);

impl AsyncRead for PromptAcks {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.0).poll_read(task, buffer);
        #[cfg(target_os = "linux")]
        if read.is_ready() {
            // The setting does not last, and is only an optimisation.
            let _ = self.0.as_ref().set_quickack(true);
        }
        read
    }
}

/// The working directory and environment of the run that another process starts a proxy command for.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Surroundings {
    folder: OsString,
    variables: Vec<(OsString, OsString)>,
}

#[cfg(unix)]
impl Surroundings {
    pub fn of_this_process() -> io::Result<Self> {
        const SHELLS_OWN: [&str; 4] = ["_", "OLDPWD", "PWD", "SHLVL"];
        let mut variables: Vec<_> = std::env::vars_os().collect();
        variables.retain(|(name, _)| SHELLS_OWN.iter().all(|own| name != own));
        variables.sort();
        Ok(Self { folder: std::env::current_dir()?.into(), variables })
    }
}

pub(super) fn command(line: &str, surroundings: Option<&Surroundings>) -> io::Result<Box<dyn Socket>> {
    // Ctrl-C must leave the connection up, so that the running state can end and be reported.
    #[cfg(unix)]
    let mut shell = Command::new("sh");
    #[cfg(unix)]
    shell.args(["-c", &format!("trap '' INT; exec {line}")]);
    #[cfg(windows)]
    let mut shell = Command::new("cmd.exe");
    #[cfg(windows)]
    shell
        .raw_arg(format!(r#"/d /s /c "{line}""#))
        .creation_flags(windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP);
    if let Some(Surroundings { folder, variables }) = surroundings {
        shell.current_dir(folder).env_clear().envs(variables.iter().cloned());
    }
    let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
    let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    Ok(Box::new(join(ProxyOutput { stdout, _killed_on_drop: child }, stdin)))
}

struct ProxyOutput {
    stdout: ChildStdout,
    _killed_on_drop: Child,
}

impl AsyncRead for ProxyOutput {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stdout).poll_read(task, buffer)
    }
}
