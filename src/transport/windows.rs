//! Recognising a Windows host, and starting the helper there.
//!
//! The line that starts it means the same to cmd and to PowerShell. It has no quotes and no variables, and its
//! path is from the user's profile, where a session begins, so the profile's own name never matters.

use tokio::time::timeout;

use super::bootstrap::Dialogue;
use super::connection::Connection;
use super::helpers::Helper;
use super::login::{Login, Platform};
use super::remote::{Exit, Remote};
use super::sftp::Sftp;
use super::{Failure, blocked};
use crate::error::{Result, error};
use crate::profile::{self, Phase};
use crate::protocol::launch::{Launch, START};

/// Windows on ARM runs it too.
const PLATFORM: &str = "Windows x86_64";
const USUAL_FOLDER: &str = "AppData/Local/brine";

/// What the roster or the server's banner says; `None` if neither does.
pub(super) fn declared(connection: &Connection, login: &Login) -> Option<Platform> {
    login.platform.or(connection.banner_says_windows().then_some(Platform::Windows))
}

/// Asks the login shell, unless it is [`declared`].
pub(super) async fn is_windows(connection: &Connection, login: &Login) -> Result<bool, Failure> {
    if let Some(platform) = declared(connection, login) {
        return Ok(platform == Platform::Windows);
    }
    log::debug!("{}: asking the shell whether this is Windows", login.id);
    // cmd fills in the first word, and PowerShell the second.
    let asked = Remote::start(connection, "echo %OS% $env:OS".into()).await?;
    let answer = timeout(connection.timeout, asked.finish(&[])).await;
    Ok(matches!(answer, Ok(Ok(answer)) if answer.stdout.contains("Windows_NT")))
}

/// Where a host keeps its helper.
pub(super) struct Cache {
    helper: &'static Helper,
    /// With forward slashes.
    folder: String,
}

impl Cache {
    pub fn of(login: &Login) -> Result<Self> {
        let folder = login.thin_dir.as_deref().unwrap_or(USUAL_FOLDER).replace('\\', "/");
        let folder = folder.trim_start_matches("~/").trim_end_matches('/').to_owned();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "/:._-".contains(letter);
        if folder.is_empty() || folder.starts_with('/') || !folder.chars().all(is_plain) {
            return Err(error!("`thin_dir` '{folder}' cannot be used on Windows")
                .hint(r"name a folder such as C:\brine, with only ASCII letters, digits, '.', '_' and '-'"));
        }
        Ok(Self { helper: Helper::for_platform(PLATFORM, false)?, folder })
    }

    fn name(&self) -> String {
        format!("helper-{}.exe", self.helper.hash)
    }

    fn has_drive(&self) -> bool {
        self.folder.contains(':')
    }

    fn folder_for_sftp(&self) -> String {
        format!("{}{}", if self.has_drive() { "/" } else { "" }, self.folder)
    }

    fn path(&self) -> String {
        format!("{}{}/{}", if self.has_drive() { "" } else { "./" }, self.folder, self.name())
            .replace('/', "\\")
    }

    fn command_line(&self, launch: &Launch) -> String {
        format!("{} {START} {}", self.path(), hex::encode(launch.to_argument()))
    }

    /// A running program cannot remove itself here.
    pub async fn wipe(&self, connection: &Connection) -> Result<bool, Failure> {
        Sftp::open(connection).await?.remove(&format!("{}/{}", self.folder_for_sftp(), self.name())).await
    }

    /// Returns when the helper has greeted, or has started the command that `launch` names.
    pub async fn start(
        &self,
        connection: &Connection,
        login: &Login,
        launch: &Launch,
    ) -> Result<Remote, Failure> {
        let mut launch = launch.clone();
        loop {
            let mut remote = Remote::start(connection, self.command_line(&launch)).await?;
            let mut dialogue = Dialogue::new(login, connection.timeout);
            if dialogue.follow(&mut remote).await? {
                return Ok(remote);
            }
            if dialogue.cached {
                return Err(remote.outcome.failure("cannot start the helper", &dialogue.noise).await);
            }
            if launch.is_new || !matches!(remote.outcome.exit().await, Exit::Code(_)) {
                let mut failure = remote.outcome.failure("the helper did not start", &dialogue.noise).await;
                failure.error = blocked::reason(connection, &self.path()).await.unwrap_or_else(|| {
                    failure.error.clone().hint(format!(
                        "the default shell must be cmd or PowerShell, and programs must be allowed to run in {}; {}",
                        self.folder,
                        blocked::SUSPECTS
                    ))
                });
                return Err(failure);
            }
            // It is missing or damaged.
            log::debug!("uploading the helper for {} ({} bytes)", self.helper.target, self.helper.size);
            let _timed = profile::phase(Phase::Upload, &login.id);
            let program = self.helper.unpacked()?;
            Sftp::open(connection).await?.put(&self.folder_for_sftp(), &self.name(), &program).await?;
            launch.is_new = true;
        }
    }
}
