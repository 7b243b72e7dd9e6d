//! Reaching a host through a program of the operator's, which is started for each command.

use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, DuplexStream, copy};
use tokio::process::{Child, ChildStderr, Command};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::Failure;
use super::connection::Service;
use super::remote::{Exit, MAX_OUTPUT, Remote, excerpt};
use super::ssh_connection::Link;
use super::terminal::Terminal;
use crate::error::{OrFail, error};
use crate::sync::locked;

/// The exit code of ssh's own failures.
pub(super) const SSH_FAILED: i32 = 255;
/// A master that ssh leaves behind keeps its standard error open.
const LAST_WORDS: Duration = Duration::from_millis(100);

pub(super) struct Program {
    /// The program and its options.
    words: Vec<String>,
    /// For ssh.
    host: Option<String>,
    patience: Option<Duration>,
    ended: CancellationToken,
}

impl Drop for Program {
    fn drop(&mut self) {
        self.ended.cancel();
    }
}

impl Program {
    pub fn ssh(options: Vec<String>, host: &str, patience: Option<Duration>) -> Self {
        let words = ["ssh".to_owned()].into_iter().chain(options).collect();
        Self { words, host: Some(host.into()), patience, ended: CancellationToken::new() }
    }

    /// The roster's `exec`.
    pub fn exec(words: &[String]) -> Self {
        Self { words: words.to_vec(), host: None, patience: None, ended: CancellationToken::new() }
    }

    fn command(&self, service: Service) -> Result<std::process::Command, Failure> {
        let (program, options) = self.words.split_first().ok_or_else(|| error!("no program is named"))?;
        let mut command = std::process::Command::new(program);
        // Such a command may hand its environment to the host.
        for secret in ["BRINE_PASSWD", "BRINE_SUDO_PASSWD", "BRINE_SSH_KEY", "BRINE_PLAN_IDENTITY"] {
            command.env_remove(secret);
        }
        match (service, &self.host) {
            (Service::Command(line), Some(host)) => command.args(options).args(["--", host, &line]),
            (Service::Sftp, Some(host)) => command.args(options).args(["-s", "--", host, "sftp"]),
            (Service::Shell(line, terminal), Some(host)) => {
                command.args(terminal.map(|_| "-oRequestTTY=yes")).args(options).args(["--", host]).args(line)
            }
            (Service::Command(line) | Service::Shell(Some(line), _), None) => {
                command.args(options).args(["/bin/sh", "-c", &line])
            }
            (Service::Shell(None, terminal), None) => {
                command.args(options).arg("/bin/sh").args(terminal.map(|_| "-i"))
            }
            (Service::Sftp, None) => return Err(error!("`exec` reaches only Linux").hint("use SSH").into()),
        };
        Ok(command)
    }

    pub fn attend(&self, line: Option<String>) -> Result<u32, Failure> {
        let mut command = self.command(Service::Shell(line, Terminal::own()))?;
        let status =
            command.status().or_fail(|| format!("cannot run {}", command.get_program().display()))?;
        Ok(status.code().unwrap_or(SSH_FAILED).cast_unsigned())
    }

    pub fn open(&self, service: Service) -> Result<Remote, Failure> {
        let mut command = Command::from(self.command(service)?);
        let program = command.as_std().get_program().display().to_string();
        outlast_ctrl_c(&mut command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let started = command.spawn().or_fail(|| format!("cannot run {program}"));
        let child = started.map_err(|cause| cause.hint("install it, or put it on the PATH"))?;
        let link = Arc::new(Link::new(self.ended.child_token(), self.patience));
        let is_ssh = self.host.is_some();
        Ok(Remote::carried_by(link.clone(), async move |input, mut output, stderr| {
            let ended = link.cutting.run_until_cancelled(carry(child, input, &mut output, &stderr)).await;
            let loss = match ended.flatten().map(|status| status.code()) {
                Some(Some(code)) if code != SSH_FAILED || !is_ssh => {
                    return (Exit::Code(code as u32), output);
                }
                Some(_) => Some(excerpt(&locked(&stderr))).filter(|said| !said.is_empty()),
                None => None,
            };
            link.loss.get_or_init(|| loss.unwrap_or_else(|| "the program that carried it has ended".into()));
            (Exit::Unknown, output)
        }))
    }
}

/// `None` if it was given up.
async fn carry(
    mut child: Child,
    mut input: DuplexStream,
    output: &mut DuplexStream,
    stderr: &Arc<Mutex<Vec<u8>>>,
) -> Option<ExitStatus> {
    let (mut stdin, mut stdout) = child.stdin.take().zip(child.stdout.take())?;
    let feeding = tokio::spawn(async move { copy(&mut input, &mut stdin).await });
    let listening = tokio::spawn(collect(child.stderr.take()?, stderr.clone()));
    let status = match copy(&mut stdout, output).await {
        Ok(_) => child.wait().await.ok(),
        Err(_) => None,
    };
    feeding.abort();
    let _ = timeout(LAST_WORDS, listening).await;
    status
}

/// What is over the limit is dropped.
async fn collect(mut source: ChildStderr, kept: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = vec![0; 4096];
    while let Ok(length @ 1..) = source.read(&mut chunk).await {
        let mut kept = locked(&kept);
        let room = MAX_OUTPUT - kept.len();
        kept.extend(&chunk[..length.min(room)]);
    }
}

/// The running state must be able to end and be reported. The program keeps the terminal for its questions.
#[cfg(unix)]
fn outlast_ctrl_c(command: &mut Command) {
    use nix::sys::signal::{SigSet, Signal};
    // SAFETY: the closure makes one system call. ssh would replace a handler, but keeps the mask.
    unsafe { command.pre_exec(|| Ok(SigSet::from(Signal::SIGINT).thread_block()?)) };
}

#[cfg(windows)]
fn outlast_ctrl_c(command: &mut Command) {
    command.creation_flags(windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP);
}
