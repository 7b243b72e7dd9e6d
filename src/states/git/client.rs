//! The host's git: who runs it, where, and how it logs in.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;

use super::address::{Address, Login};
use crate::contract::Run;
use crate::error::{OrFail, Result, error};
use crate::states::file::path;
use crate::states::file::source::{OnDisk, Payload};
use crate::system::process::Command;
use crate::system::{Reader, Writer};

/// Answers git's question from the environment, which other users cannot read, unlike argv.
const CREDENTIAL_HELPER: &str = r#"!f() { test "$1" = get || return 0; printf 'username=%s\npassword=%s\n' "$BRINE_GIT_USER" "$BRINE_GIT_PASSWORD"; }; f"#;

#[derive(Default)]
pub(crate) struct Git {
    pub(super) user: Option<String>,
    directory: Option<Utf8PathBuf>,
    /// Keeps git from taking a repository further up for this one.
    is_fenced: bool,
    options: Vec<String>,
    login: Option<Login>,
    keys: Vec<OnDisk>,
}

/// Text that goes where git would read an option.
pub(crate) fn operand(text: &str) -> Result<&str> {
    if text.starts_with('-') || text.is_empty() {
        return Err(
            error!("git would not take '{text}' as a name").hint("give one that does not start with a dash")
        );
    }
    Ok(text)
}

pub(crate) fn words(text: &str) -> Result<Vec<String>> {
    shlex::split(text).ok_or_else(|| error!("git's options have an open quote").hint("close it"))
}

impl Git {
    pub fn new(user: Option<&str>, directory: Option<&Utf8Path>) -> Self {
        Self { user: user.map(String::from), directory: directory.map(Into::into), ..Self::default() }
    }

    /// For the repository that is exactly at `top`.
    pub fn enter(&mut self, top: &Utf8Path) {
        (self.directory, self.is_fenced) = (Some(top.to_owned()), true);
    }

    pub fn with_options(self, options: &str) -> Result<Self> {
        Ok(Self { options: words(options)?, ..self })
    }

    pub fn with_login(self, address: &Address) -> Self {
        Self { login: address.login.clone(), ..self }
    }

    /// Each is a path on the host or a `salt://` address.
    pub fn with_keys(mut self, host: &Reader, run: &dyn Run, keys: &[String]) -> Result<Self> {
        for key in keys.iter().filter(|key| !key.is_empty()) {
            let is_shipped = key.starts_with("salt://");
            let location = if is_shipped { key.clone() } else { path::absolute(host, key)?.into() };
            let found = Payload::at(host, run, &location, None).map_err(|cause| cause.during("`identity`"));
            let file = found?.on_disk(host, run, "")?;
            if let Some(user) = self.user.as_deref().map(|name| host.user(name)).transpose()?.flatten() {
                file.lend_to(host, user.uid)?;
            }
            self.keys.push(file);
        }
        Ok(self)
    }

    fn ssh(&self, changes_nothing: bool) -> Result<String> {
        let mut ssh =
            vec!["ssh", "-oBatchMode=yes", "-oIdentitiesOnly=yes", "-oStrictHostKeyChecking=accept-new"];
        // A new server's key goes into the first file.
        ssh.extend(changes_nothing.then_some("-oUserKnownHostsFile=/dev/null ~/.ssh/known_hosts"));
        ssh.extend(self.keys.iter().flat_map(|key| ["-i", key.path.as_str()]));
        shlex::try_join(ssh).or_fail(|| "bad `identity`")
    }

    fn command(&self, arguments: &[&str], changes_nothing: bool) -> Result<Command> {
        let mut git =
            Command::new("git").maybe(self.user.as_deref(), Command::user).env("GIT_TERMINAL_PROMPT", "0");
        // Another user may be unable to enter the directory that brine was started in.
        git = git.cwd(self.directory.as_deref().unwrap_or("/".into()));
        if let Some(parent) = self.directory.as_ref().and_then(|top| top.parent()).filter(|_| self.is_fenced)
        {
            git = git.env("GIT_CEILING_DIRECTORIES", parent.as_str());
        }
        if changes_nothing {
            git = git.env("GIT_OPTIONAL_LOCKS", "0");
        }
        if !self.keys.is_empty() {
            git = git.env("GIT_SSH_COMMAND", self.ssh(changes_nothing)?);
        }
        if let Some(Login { server, user, password }) = &self.login {
            // The empty helper drops those of the host, which might store the password. Only this server gets it.
            git = git.args([
                "-c",
                "credential.helper=",
                "-c",
                &format!("credential.{server}.helper={CREDENTIAL_HELPER}"),
            ]);
            git = git.env("BRINE_GIT_USER", user).env("BRINE_GIT_PASSWORD", password);
        }
        Ok(git.args(&self.options).args(arguments))
    }

    /// What a command that changes nothing prints, without the last line end.
    pub fn read(&self, host: &Reader, arguments: &[&str]) -> Result<String> {
        Ok(host.query(&self.command(arguments, true)?)?.checked()?.stdout.trim_end().to_owned())
    }

    /// The same, or `None` for status 1, by which git says "no".
    pub fn ask(&self, host: &Reader, arguments: &[&str]) -> Result<Option<String>> {
        let output = host.query(&self.command(arguments, true)?)?;
        if output.code == 1 { Ok(None) } else { Ok(Some(output.checked()?.stdout.trim_end().to_owned())) }
    }

    pub fn run(&self, host: &Writer, arguments: &[&str]) -> Result<String> {
        Ok(host.execute(&self.command(arguments, false)?)?.checked()?.stdout.trim_end().to_owned())
    }

    /// The same, with what it says on standard error.
    pub fn run_aloud(&self, host: &Writer, arguments: &[&str]) -> Result<String> {
        let command = self.command(arguments, false)?.merge_stderr(true);
        Ok(host.execute(&command)?.checked()?.stdout.trim_end().to_owned())
    }

    /// `None` if the repository lacks it.
    pub fn commit(&self, host: &Reader, revision: &str) -> Result<Option<String>> {
        self.ask(host, &["rev-parse", "--quiet", "--verify", &format!("{}^{{commit}}", operand(revision)?)])
    }

    /// `None` if none is checked out.
    pub fn branch(&self, host: &Reader) -> Result<Option<String>> {
        let head = self.ask(host, &["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(head.map(|head| head.trim_start_matches("refs/heads/").to_owned()))
    }

    pub fn setting(&self, host: &Reader, key: &str) -> Result<Option<String>> {
        self.ask(host, &["config", "--get", "--", key])
    }

    /// Whether a tracked file differs from the commit that is checked out.
    pub fn is_dirty(&self, host: &Reader) -> Result<bool> {
        Ok(!self
            .read(host, &["status", "--porcelain", "--untracked-files=no", "--ignore-submodules=all"])?
            .is_empty())
    }

    pub fn local_refs(&self, host: &Reader) -> Result<Refs> {
        self.read(host, &["for-each-ref", "--format=%(objectname)%09%(refname)"])
            .map(|listing| refs(&listing))
    }

    pub fn remote_refs(
        &self,
        host: &Reader,
        url: &str,
        options: &[&str],
        filter: Option<&str>,
    ) -> Result<Refs> {
        let arguments = [&["ls-remote"], options, &["--", operand(url)?], filter.as_slice()].concat();
        self.read(host, &arguments).map(|listing| refs(&listing))
    }

    /// Adds the remote, or points it elsewhere.
    pub fn set_remote(&self, host: &Writer, remote: &str, url: &str) -> Result<()> {
        let exists = self.setting(host, &format!("remote.{remote}.url"))?.is_some();
        self.run(host, &["remote", if exists { "set-url" } else { "add" }, operand(remote)?, operand(url)?])
            .map(drop)
    }
}

/// Object names, by the whole name of each reference.
pub(crate) type Refs = IndexMap<String, String>;

fn refs(listing: &str) -> Refs {
    let pairs = listing.lines().filter_map(|line| line.split_once('\t'));
    pairs.map(|(object, name)| (name.to_owned(), object.to_owned())).collect()
}
