//! The arguments that all the `git.*` functions share.

use super::address::Address;
use super::client::{Git, operand, words};
use crate::arguments::{Arguments, Call, NonEmpty, arguments};
use crate::contract::Run;
use crate::error::Result;
use crate::states::file::path::absolute;
use crate::system::Writer;
use crate::value::Map;

arguments! {
    /// What every function takes by name, besides its own arguments.
    pub(super) struct Shared {
        user: NonEmpty<String>,
        opts: String = "",
        git_opts: String = "",
        identity: Vec<String>,
        https_user: NonEmpty<String>,
        https_pass: NonEmpty<String>,
        _saltenv: Option<String>,
    }
    lacks: password, output_encoding, ignore_retcode
}

/// One call of a function.
pub(super) struct Session<'a> {
    pub host: &'a Writer,
    pub git: Git,
    pub shared: Shared,
}

impl<'a> Session<'a> {
    pub fn open(host: &'a Writer, run: &dyn Run, cwd: Option<&str>, shared: Map) -> Result<Self> {
        let shared = Shared::bind(Call::named(shared))?;
        let cwd = cwd.map(|cwd| absolute(host, cwd)).transpose()?;
        let git = Git::new(shared.user.0.as_deref(), cwd.as_deref()).with_options(&shared.git_opts)?;
        Ok(Self { host, git: git.with_keys(host, run, &shared.identity)?, shared })
    }

    /// The address without its login, which git gets in another way.
    pub fn log_in(&mut self, url: &str) -> Result<String> {
        let address =
            Address::new(url, self.shared.https_user.0.as_deref(), self.shared.https_pass.0.as_deref())?;
        self.git = std::mem::take(&mut self.git).with_login(&address);
        Ok(address.url)
    }

    /// For the functions that also take `user` by position.
    pub fn run_as(mut self, user: NonEmpty<String>) -> Self {
        self.git.user = user.0;
        self
    }

    /// Runs `command`, then `opts`, then the operands that are given.
    pub fn run(&self, command: &[&str], operands: &[Option<&str>]) -> Result<String> {
        let options = words(&self.shared.opts)?;
        let operands: Vec<_> = operands.iter().flatten().map(|text| operand(text)).collect::<Result<_>>()?;
        // These tell of their work only there.
        let run = if matches!(command, ["checkout" | "worktree", ..]) { Git::run_aloud } else { Git::run };
        run(
            &self.git,
            self.host,
            &[command, &options.iter().map(String::as_str).collect::<Vec<_>>(), &operands].concat(),
        )
    }
}
