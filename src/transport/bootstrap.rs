//! From a login to a running helper: one exec request, which also takes the upload if one is needed.

use std::borrow::Cow;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use super::connection::Connection;
use super::helpers::{Helper, embedded_helpers};
use super::login::{Login, Platform};
use super::remote::{Exit, Remote, excerpt};
use super::{Failure, shell, windows};
use crate::error::{Error, OrFail, error};
use crate::profile::{self, Phase};
use crate::protocol::GREETING;
use crate::protocol::launch::{CACHED, Launch, PROMPT, REFUSED, RUNNING, SIGN};

const SCRIPT: &str = include_str!("bootstrap.sh");
/// Does nothing on Unix. It makes cmd take the whole line for a label, and PowerShell refuse to parse it.
const NOT_FOR_WINDOWS: &str = ": </dev/null";
/// The most that a host may print before its helper greets.
pub(super) const MAX_NOISE: u64 = 1 << 20;
/// One for each directory that the script may try.
const MAX_UPLOADS: usize = 4;
/// An upload is given up if it is slower than this.
pub(super) const SLOWEST_BYTES_PER_SECOND: u64 = 4096;

pub(super) fn command_line(login: &Login, user: &str, mode: &str, launch: &Launch) -> String {
    let name = format!("brine-{}", user.replace(|character: char| !character.is_ascii_alphanumeric(), "_"));
    let for_another_user = launch.sudo_user.as_ref().is_some_and(|user| user != "root");
    let row = |helper: &Helper| {
        let programs: Vec<_> = helper.forms().map(|(program, _)| program).collect();
        let smallest = Helper::for_platform(&helper.platform(), login.takes_basic).unwrap_or(helper);
        format!(",{}={} {} {}", helper.platform(), helper.hash, smallest.hash, programs.join(" "))
    };
    let table: String = embedded_helpers().iter().filter(|helper| !helper.is_basic).map(row).collect();
    let arguments = [
        mode,
        &name,
        login.thin_dir.as_deref().unwrap_or_default(),
        if for_another_user { "022" } else { "077" },
        if login.wipe { "wipe" } else { "keep" },
        &table,
        &launch.to_argument(),
    ];
    format!("{NOT_FOR_WINDOWS}; {}", shell::run_script(SCRIPT, arguments))
}

/// Returns when the helper has greeted, or has started the command that `launch` names.
pub(super) async fn start(
    connection: &Connection,
    login: &Login,
    launch: &Launch,
) -> Result<(Remote, Platform), Failure> {
    let _timed = profile::phase(Phase::Start, &login.id);
    if windows::declared(connection, login) != Some(Platform::Windows)
        && let Some(remote) = start_on_unix(connection, login, launch).await?
    {
        return Ok((remote, Platform::Unix));
    }
    Ok((windows::Cache::of(login)?.start(connection, login, launch).await?, Platform::Windows))
}

/// A helper sends its grains unasked, so one that greets and then says nothing is stuck.
pub(super) async fn await_grains(helper: &mut Remote, limit: Duration) -> Result<(), Error> {
    timeout(limit, helper.stdout.fill_buf()).await.map(drop).map_err(|_| {
        error!("the helper started, but said nothing for {} s", limit.as_secs())
            .hint("look for a hung mount or name service on the host, or raise `timeout`")
    })
}

/// `None` if the host turns out to be Windows.
async fn start_on_unix(
    connection: &Connection,
    login: &Login,
    launch: &Launch,
) -> Result<Option<Remote>, Failure> {
    let (mut mode, mut login) = ("start", Cow::Borrowed(login));
    loop {
        let mut remote =
            Remote::start(connection, command_line(&login, &connection.user, mode, launch)).await?;
        let mut dialogue = Dialogue::new(&login, connection.timeout);
        if dialogue.follow(&mut remote).await? {
            return Ok(Some(remote));
        }
        let exit = remote.outcome.exit().await;
        let is_unheard = !(dialogue.cached || dialogue.homeless) && dialogue.uploads == 0;
        if is_unheard && matches!(exit, Exit::Code(_)) && windows::is_windows(connection, &login).await? {
            return Ok(None);
        }
        let refused = exit == Exit::Code(REFUSED.into());
        // root may be unable to read the home, as on NFS.
        let is_about_home = remote.outcome.last_words(&dialogue.noise).contains("/.cache/brine-");
        if mode != "away" && launch.sudo_user.is_some() && login.thin_dir.is_none() && is_about_home {
            mode = "away";
            continue;
        }
        // A cached copy may have been damaged, or its file system remounted.
        if mode == "start" && dialogue.cached && !refused && matches!(exit, Exit::Code(_) | Exit::Signal(_)) {
            // The full helper is the one that later runs try first.
            (mode, login) = ("replace", Cow::Owned(login.into_owned().for_full_helper()));
            continue;
        }
        let (what, hint) = match (dialogue.homeless, refused) {
            (true, _) => (
                "found no directory to run the helper from",
                "set `thin_dir` in the roster to a writable directory that is not mounted noexec".into(),
            ),
            (_, true) => (
                "cannot start the helper",
                format!("check that {} works for this user on the host", launch.method.program()),
            ),
            _ => (
                "the helper did not start",
                "check that `ssh HOST /bin/sh -c true` works for this user".into(),
            ),
        };
        let mut failure = remote.outcome.failure(what, &dialogue.noise).await;
        failure.error = failure.error.hint(hint);
        return Err(failure);
    }
}

pub(super) struct Dialogue<'a> {
    login: &'a Login,
    timeout: Duration,
    pub noise: Vec<u8>,
    bytes_left: u64,
    uploads: usize,
    answered_prompt: Option<String>,
    pub cached: bool,
    homeless: bool,
}

impl<'a> Dialogue<'a> {
    pub fn new(login: &'a Login, timeout: Duration) -> Self {
        Self {
            login,
            timeout,
            noise: Vec::new(),
            bytes_left: MAX_NOISE,
            uploads: 0,
            answered_prompt: None,
            cached: false,
            homeless: false,
        }
    }

    /// Does as the host asks. False means that its output ended before the helper was up.
    pub async fn follow(&mut self, remote: &mut Remote) -> Result<bool, Error> {
        let mut reply = Reply::new();
        let mut uploading = None;
        loop {
            let length: usize = reply.iter().map(|part| part.len()).sum();
            let limit = self.timeout + Duration::from_secs(length as u64 / SLOWEST_BYTES_PER_SECOND);
            let exchange = async {
                for part in &reply {
                    // If the host has stopped reading, what it says next tells why.
                    let _ = remote.stdin.write_all(part).await;
                }
                self.next_sign(remote).await
            };
            let Ok(sign) = timeout(limit, exchange).await else {
                let said = remote.outcome.last_words(&self.noise);
                return Err(error!("the helper did not start within {} s{said}", limit.as_secs())
                    .hint("see whether the login shell or sudo waits for input, or raise `timeout`"));
            };
            let Some(sign) = sign? else { return Ok(false) };
            if format!("{SIGN}{sign}\n").as_bytes() == GREETING || sign == RUNNING {
                return Ok(true);
            }
            drop(uploading.take());
            uploading = sign.starts_with("upload ").then(|| profile::phase(Phase::Upload, &self.login.id));
            reply = self.reply_to(&sign)?;
        }
    }

    async fn next_sign(&mut self, remote: &mut Remote) -> Result<Option<String>, Error> {
        loop {
            let mut line = Vec::new();
            let mut allowed = (&mut remote.stdout).take(self.bytes_left);
            let length =
                allowed.read_until(b'\n', &mut line).await.or_fail(|| "cannot read from the host")?;
            self.bytes_left = allowed.limit();
            if self.bytes_left == 0 {
                return Err(error!(
                    "the host printed over {} MiB instead of starting the helper",
                    MAX_NOISE >> 20
                )
                .hint("see what the login shell's start-up files print"));
            }
            if length == 0 {
                return Ok(None);
            }
            match String::from_utf8_lossy(&line).rsplit_once(SIGN) {
                Some((_, sign)) => return Ok(Some(sign.trim_end_matches('\n').to_owned())),
                None => self.noise.extend(line),
            }
        }
    }

    fn reply_to(&mut self, sign: &str) -> Result<Reply, Error> {
        if let Some(prompt) = sign.strip_prefix(PROMPT) {
            return Ok(vec![self.sudo_password(prompt)?.into()]);
        }
        match sign.split_once(' ') {
            Some(("upload", request)) if self.uploads < MAX_UPLOADS => {
                self.uploads += 1;
                let (form, platform) = request.split_once(' ').unwrap_or_default();
                return upload(Helper::for_platform(platform, self.login.takes_basic)?, form);
            }
            Some(("unsupported", platform)) => {
                return Helper::for_platform(platform, false).map(|_| Vec::new());
            }
            None if sign == CACHED && !self.cached => self.cached = true,
            None if sign == "homeless" && !self.homeless => self.homeless = true,
            _ => return Err(error!("the host broke the protocol with '{}'", excerpt(sign.as_bytes()))),
        }
        Ok(Vec::new())
    }

    fn sudo_password(&mut self, prompt: &str) -> Result<Vec<u8>, Error> {
        let program = self.login.launch.method.program();
        let hint =
            format!("set `sudo_passwd` in the roster or BRINE_SUDO_PASSWD, or let {program} do without");
        match (self.answered_prompt.replace(prompt.to_owned()), &self.login.sudo_password) {
            (None, Some(password)) => Ok(format!("{password}\n").into_bytes()),
            (None, None) => Err(error!("{program} asks for a password").hint(hint)),
            (Some(first), _) if first == prompt => Err(error!("{program} refused the password").hint(hint)),
            (Some(_), _) => Err(error!("{program} asks a second question: {}", excerpt(prompt.as_bytes()))
                .hint(format!("brine answers one password prompt; let {program} do without"))),
        }
    }
}

/// In parts, so that the embedded helper is not copied for each host.
type Reply = Vec<Cow<'static, [u8]>>;

fn upload(helper: &Helper, form: &str) -> Result<Reply, Error> {
    let packed = helper.forms().find(|(program, _)| *program == form).map(|(_, packed)| packed);
    let body: Cow<[u8]> = match packed {
        Some(packed) => packed.into(),
        None => helper.unpacked()?.into(),
    };
    let sent = body.len();
    log::debug!("uploading the helper for {} ({sent} bytes, {})", helper.target, excerpt(form.as_bytes()));
    Ok(vec![format!("{sent} {}\n", helper.size).into_bytes().into(), body])
}
