//! `transport: openssh`: logging in with the operator's own `ssh`.

use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::process::Command;
use tokio::time::sleep;

use super::connection::Connection;
use super::endpoint::A_MINUTE;
use super::login::Login;
use super::options::{Options, Setting};
use super::program::{Program, SSH_FAILED};
use super::prompt;
use super::remote::excerpt;
use super::ssh_config::Files;
use super::ssh_connection::{Refusal, Setback};
use super::target::{Target, local_user};
use crate::error::{OrFail, Result, error};

/// They come first, so they win: the streams carry the helper's protocol and nothing else.
const FIXED: [&str; 6] = [
    "RequestTTY=no",
    "RemoteCommand=none",
    "EscapeChar=none",
    "PermitLocalCommand=no",
    "ForwardX11=no",
    "Tunnel=no",
];

/// The methods that need a person.
const INTERACTIVE: [&str; 2] = ["keyboard-interactive", "password"];

/// ssh's command line for one host.
struct Ssh {
    options: Vec<String>,
    host: String,
    user: String,
    timeout: Duration,
    patience: Option<Duration>,
}

fn option(text: impl AsRef<str>) -> [String; 2] {
    ["-o".into(), text.as_ref().into()]
}

impl Ssh {
    async fn of(login: &Login, files: &Files) -> Result<Self> {
        let mut options = Vec::from_iter(FIXED.into_iter().flat_map(option));
        options.extend(login.config_file.iter().flat_map(|file| ["-F".into(), file.to_string()]));
        let keys = login.credentials.key_file.iter().chain(&login.credentials.salts_key);
        options.extend(keys.flat_map(|key| ["-i".into(), key.to_string()]));
        options.extend(login.settings.iter().flat_map(|setting| option(setting.for_ssh())));
        if !prompt::is_possible() {
            options.extend(option("BatchMode=yes"));
        }
        let chosen = as_configured(&options, &login.host).await?;
        let mut user = chosen.word("User").unwrap_or_default().to_owned();
        // ssh does not say whether the local user's name is only its own default. Salt's is root.
        let mut target = Target::new(&login.host, String::new(), &login.settings);
        if user == local_user()
            && files.apply(login.config_file.as_deref(), &mut target).is_ok()
            && target.user().is_empty()
        {
            user = "root".into();
            options.extend(option("User=root"));
        }
        let timeout = chosen.time("ConnectTimeout")?.filter(|time| !time.is_zero()).unwrap_or(A_MINUTE);
        let is_off = login.settings.iter().any(|it| it.is("ServerAliveInterval") && it.word() == "0");
        let interval = chosen.time("ServerAliveInterval")?.filter(|time| is_off || !time.is_zero());
        let interval = interval.unwrap_or(A_MINUTE);
        let patience = interval * chosen.number("ServerAliveCountMax", 3)?.into();
        for (keyword, time) in [("ConnectTimeout", timeout), ("ServerAliveInterval", interval)] {
            options.splice(0..0, option(format!("{keyword}={}", time.as_secs())));
        }
        let patience = Some(patience).filter(|time| !time.is_zero());
        Ok(Self { options, host: login.host.clone(), user, timeout, patience })
    }

    fn with(mut self, first: &[&str]) -> Self {
        self.options.splice(0..0, first.iter().flat_map(option));
        self
    }

    fn connection(self) -> Connection {
        Connection::through(Program::ssh(self.options, &self.host, self.patience), self.user, self.timeout)
    }

    /// What ssh said, if it could not log in.
    async fn complaint(&self, first: &[&str]) -> Result<Option<String>> {
        let mut ssh = Command::new("ssh");
        ssh.args(first.iter().flat_map(option)).args(&self.options).args(["--", &self.host, "exit"]);
        let output =
            ssh.stdin(Stdio::null()).kill_on_drop(true).output().await.or_fail(|| "cannot run ssh")?;
        Ok((output.status.code() == Some(SSH_FAILED)).then(|| excerpt(&output.stderr)))
    }
}

async fn as_configured(options: &[String], host: &str) -> Result<Options> {
    let asked =
        Command::new("ssh").args(options).args(["-G", "--", host]).stdin(Stdio::null()).output().await;
    let output =
        asked.or_fail(|| "cannot run ssh").map_err(|cause| cause.hint("install OpenSSH's client"))?;
    if !output.status.success() {
        return Err(error!("ssh refuses its settings: {}", excerpt(&output.stderr))
            .hint("check `ssh_options` and the SSH configuration"));
    }
    let mut chosen = Options::default();
    let lines = String::from_utf8_lossy(&output.stdout);
    lines.lines().flat_map(|line| Setting::parse(line, None)).for_each(|setting| chosen.add(&setting));
    Ok(chosen)
}

/// The methods that the server would still have taken, if that is why the login failed.
fn methods_left(complaint: &str) -> Option<impl Iterator<Item = &str>> {
    Some(complaint.rsplit_once("Permission denied (")?.1.split_once(')')?.0.split(','))
}

pub(super) async fn connect(login: &Login, files: &Files) -> Result<Connection> {
    let (ssh, started) = (Ssh::of(login, files).await?, Instant::now());
    while started.elapsed() < login.wait
        && let Some(complaint) = ssh.complaint(&["ControlMaster=no", "LogLevel=INFO"]).await?
    {
        log::info!("{complaint}; trying again");
        sleep(Duration::from_secs(if methods_left(&complaint).is_some() { 6 } else { 2 })).await;
    }
    Ok(ssh.connection())
}

/// A master's connection proves nothing about the next login, so it serves only past a step that needs a person.
pub(super) async fn connect_anew(
    login: &Login,
    files: &Files,
    timeout: Duration,
) -> Result<Connection, Refusal> {
    let ssh = Ssh::of(login, files).await?;
    let limit = format!("ConnectTimeout={}", ssh.timeout.min(timeout).as_secs());
    let ssh = ssh.with(&["ClearAllForwardings=yes", &limit]);
    let Some(complaint) = ssh.complaint(&["ControlPath=none", "BatchMode=yes", "LogLevel=INFO"]).await?
    else {
        return Ok(ssh.with(&["ControlPath=none"]).connection());
    };
    let left = methods_left(&complaint).map(Vec::from_iter);
    match left {
        Some(left) if left.iter().all(|method| INTERACTIVE.contains(method)) => Ok(ssh.connection()),
        _ if prompt::is_possible() && left.is_some() => Ok(ssh.with(&["ControlPath=none"]).connection()),
        Some(_) => Err(Setback::Denied.because(error!("{complaint}"))),
        None => Err(Setback::NotUp.because(error!("{complaint}"))),
    }
}
