//! A command that runs on a host: its streams, in bounded memory, and how it ended.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use russh::client::Msg;
use russh::{Channel, ChannelMsg, ChannelReadHalf, ChannelWriteHalf};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex};
use tokio::sync::watch;
use tokio::time::timeout;

use super::connection::{Connection, Service};
use super::ssh_connection::Link;
use super::{Failure, RawOutput};
use crate::error::{Error, OrFail, error};
use crate::sync::locked;
use crate::system::process::Lines;

const BUFFER_BYTES: usize = 4 << 20;
const PACKET_BYTES: usize = 32 << 10;
/// The most that is kept of standard error, and of a raw command's standard output.
pub(super) const MAX_OUTPUT: usize = 16 << 20;
const KEPT_OF_STREAM: usize = 1 << 20;
const STDERR_POLL: Duration = Duration::from_millis(50);
/// Output that no one takes holds up the connection, and with it any bastion.
const MAX_UNREAD_TIME: Duration = Duration::from_secs(120);
/// How long to wait for last words, since a dead command's children may keep its streams open.
const LINGER: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Exit {
    Code(u32),
    Signal(String),
    /// We stopped listening, for this reason.
    Abandoned(String),
    /// The channel or the connection ended first.
    Unknown,
}

pub(super) struct Remote {
    /// Dropping it sends the end of the input.
    pub stdin: DuplexStream,
    pub stdout: BufReader<DuplexStream>,
    pub outcome: Outcome,
}

#[derive(Clone)]
pub(super) struct Outcome {
    exit: watch::Receiver<Option<Exit>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    pub link: Arc<Link>,
}

impl Remote {
    pub async fn start(connection: &Connection, command: String) -> Result<Self, Failure> {
        connection.open(Service::Command(command)).await
    }

    pub fn on_channel(channel: Channel<Msg>, link: Arc<Link>) -> Self {
        let ((from_host, to_host), written) = (channel.split(), link.written.clone());
        Self::carried_by(link, async move |input, mut output, stderr| {
            // A writer waits only for window, so it must be dropped when the reader sees the end.
            let exit = tokio::select! {
                exit = receive(from_host, &mut output, &stderr) => exit,
                never = send(input, &to_host, written) => never,
            };
            tokio::spawn(async move { to_host.close().await });
            (exit, output)
        })
    }

    /// `carry` moves the three streams until the command ends. It hands the output back, which closes once the end is known.
    pub fn carried_by<F: Future<Output = (Exit, DuplexStream)> + Send + 'static>(
        link: Arc<Link>,
        carry: impl FnOnce(DuplexStream, DuplexStream, Arc<Mutex<Vec<u8>>>) -> F,
    ) -> Self {
        let (stdin, input) = duplex(2 * PACKET_BYTES);
        let (stdout, output) = duplex(BUFFER_BYTES);
        let (report, exit) = watch::channel(None);
        let outcome = Outcome { exit, stderr: Arc::default(), link };
        let carrying = carry(input, output, outcome.stderr.clone());
        tokio::spawn(async move {
            let (exit, _output) = carrying.await;
            report.send_replace(Some(exit));
        });
        Self { stdin, stdout: BufReader::new(stdout), outcome }
    }

    /// Gives the command all its input and collects all its output.
    pub async fn finish(self, input: &[u8]) -> Result<RawOutput, Failure> {
        let Self { mut stdin, stdout, outcome } = self;
        let (mut stdout, mut printed) = (stdout.take(MAX_OUTPUT as u64 + 1), Vec::new());
        // A command need not read its input.
        let feed = async move { stdin.write_all(input).await };
        tokio::join!(feed, stdout.read_to_end(&mut printed)).1.or_fail(|| "cannot read from the host")?;
        if printed.len() > MAX_OUTPUT {
            return Err(Error::new(too_much_output()).hint("send its output to a file").into());
        }
        let Exit::Code(code) = outcome.exit().await else {
            return Err(outcome.failure("the command did not finish", &[]).await);
        };
        let stderr = String::from_utf8_lossy(&locked(&outcome.stderr)).into_owned();
        Ok(RawOutput { code: code.into(), stdout: String::from_utf8_lossy(&printed).into_owned(), stderr })
    }
}

/// Gets whole lines, and whether they are of standard error.
pub(crate) type Hear<'a> = &'a dyn Fn(&str, bool);

impl Remote {
    /// As [`Self::finish`], with no input, and with the lines handed over as they come. Only their start is kept.
    pub async fn stream(self, hear: Hear<'_>, stop: impl Future) -> Result<RawOutput, Failure> {
        let Self { stdin, mut stdout, outcome } = self;
        drop(stdin);
        let (mut lines, mut kept) = <([Lines; 2], [String; 2])>::default();
        let mut pass_on = |stream: usize, bytes: Option<&[u8]>| {
            let ended = bytes.map(|bytes| lines[stream].add(bytes)).unwrap_or_else(|| lines[stream].finish());
            let text = String::from_utf8_lossy(&ended);
            hear(&text, stream == 1);
            if kept[stream].len() < KEPT_OF_STREAM {
                kept[stream] += &text;
            }
        };
        let (mut buffer, mut stop) = (vec![0; 2 * PACKET_BYTES], std::pin::pin!(stop));
        let has_ended = loop {
            let read = tokio::select! {
                biased;
                _ = &mut stop => break false,
                read = timeout(STDERR_POLL, stdout.read(&mut buffer)) => read,
            };
            let said = std::mem::take(&mut *locked(&outcome.stderr));
            pass_on(1, Some(&said));
            match read {
                Ok(Ok(0) | Err(_)) => break true,
                Ok(Ok(length)) => pass_on(0, Some(&buffer[..length])),
                Err(_) => {}
            }
        };
        [0, 1].into_iter().for_each(|stream| pass_on(stream, None));
        if !has_ended {
            return Err(error!("the command was interrupted").into());
        }
        let Exit::Code(code) = outcome.exit().await else {
            return Err(outcome.failure("the command did not finish", &[]).await);
        };
        let [stdout, stderr] = kept;
        Ok(RawOutput { code: code.into(), stdout, stderr })
    }
}

fn too_much_output() -> String {
    format!("the host printed over {} MiB", MAX_OUTPUT >> 20)
}

/// Keeps pace with the socket. The buffers on the way never shrink, so each would hold a whole window until the run ends.
async fn send(
    mut source: DuplexStream,
    channel: &ChannelWriteHalf<Msg>,
    mut written: watch::Receiver<u64>,
) -> Exit {
    let mut packet = vec![0; PACKET_BYTES];
    // The least that `written` will be once every packet so far has left.
    let mut due = 0;
    while let Ok(length @ 1..) = source.read(&mut packet).await {
        due = due.max(*written.borrow()) + length as u64;
        if channel.data_bytes(packet[..length].to_vec()).await.is_err()
            || written.wait_for(|written| written + PACKET_BYTES as u64 >= due).await.is_err()
        {
            break;
        }
    }
    // A failure here is the connection's, which the reader reports.
    let _ = channel.eof().await;
    std::future::pending().await
}

async fn receive(mut channel: ChannelReadHalf, stdout: &mut DuplexStream, stderr: &Mutex<Vec<u8>>) -> Exit {
    let mut exit = Exit::Unknown;
    loop {
        let message = match exit {
            Exit::Signal(_) => timeout(LINGER, channel.wait()).await.ok().flatten(),
            _ => channel.wait().await,
        };
        match message {
            Some(ChannelMsg::Data { data }) => {
                if !matches!(timeout(MAX_UNREAD_TIME, stdout.write_all(&data)).await, Ok(Ok(()))) {
                    return Exit::Abandoned("the host sent more than was asked for".into());
                }
            }
            Some(ChannelMsg::ExtendedData { data, .. }) => {
                let mut stderr = locked(stderr);
                if stderr.len() + data.len() > MAX_OUTPUT {
                    return Exit::Abandoned(too_much_output());
                }
                stderr.extend(&data[..]);
            }
            Some(ChannelMsg::ExitStatus { exit_status }) => exit = Exit::Code(exit_status),
            Some(ChannelMsg::ExitSignal { signal_name, .. }) => {
                exit = Exit::Signal(format!("{signal_name:?}"))
            }
            Some(ChannelMsg::Failure) => return Exit::Abandoned("the server refuses to run commands".into()),
            Some(ChannelMsg::Close) | None => return exit,
            Some(_) => {}
        }
    }
}

impl Outcome {
    pub async fn ended(&self) -> Exit {
        let exit = self.exit.clone().wait_for(Option::is_some).await.ok().and_then(|exit| exit.clone());
        exit.unwrap_or(Exit::Unknown)
    }

    pub fn has_exited(&self) -> bool {
        matches!(*self.exit.borrow(), Some(Exit::Code(_)))
    }

    /// How the command ended, for one that is expected to have.
    pub async fn exit(&self) -> Exit {
        timeout(LINGER, self.ended()).await.unwrap_or_else(|_| Exit::Abandoned("it stopped answering".into()))
    }

    /// What the host last printed, ready to follow a message.
    pub fn last_words(&self, stdout: &[u8]) -> String {
        let words = [excerpt(stdout), excerpt(&locked(&self.stderr))];
        words.iter().filter(|text| !text.is_empty()).map(|text| format!(": {text}")).collect()
    }

    pub async fn failure(&self, what: &str, stdout: &[u8]) -> Failure {
        let how = match (self.exit().await, self.link.loss()) {
            (Exit::Unknown, Some(loss)) => {
                return Failure::unreachable(error!("lost the connection: {loss}"));
            }
            (Exit::Unknown, None) => "the host closed the session".to_owned(),
            // As a shell or sudo reports its child's death.
            (Exit::Code(code @ 129..160), _) => format!("killed by signal {}", code - 128),
            (Exit::Code(code), _) => format!("exit code {code}"),
            (Exit::Signal(name), _) => format!("killed by signal {}", excerpt(name.as_bytes())),
            (Exit::Abandoned(why), _) => why,
        };
        error!("{what} ({how}){}", self.last_words(stdout)).into()
    }
}

/// The end of what a host said, on one line and with nothing that a terminal would act on.
pub(super) fn excerpt(bytes: &[u8]) -> String {
    const MAX_BYTES: usize = 1000;
    let tail = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(MAX_BYTES)..]);
    let plain = console::strip_ansi_codes(&tail);
    let lines: Vec<_> = plain.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.join("; ").replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hosts_words_lose_their_escapes_and_are_cut_short() {
        assert_eq!(excerpt("\x1b[31mошибка\x1b[0m\r\n\n bell\x07!\n".as_bytes()), "ошибка; bell !");
        assert_eq!(excerpt(&[b'x'; 5000]).len(), 1000);
    }
}
