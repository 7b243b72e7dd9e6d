//! `virtualenv.*`

use camino::Utf8PathBuf;

use crate::arguments::{NonEmpty, arguments};
use crate::contract::functions;
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::states::pip::functions::{Items, ran};
use crate::states::pip::program::{python_in, system_python};
use crate::system::packages::flags;
use crate::system::process::Command;
use crate::system::{Reader, Writer};

functions! {
    "virtualenv.create" Create => create(given, host);

    /// The folder of a virtual environment's packages.
    "virtualenv.get_site_packages" GetSitePackages {
        /// The environment.
        venv: Utf8PathBuf,
    } => get_site_packages(given, host);
}

arguments! {
    /// Makes a virtual environment, and returns the program's `retcode`, `stdout` and `stderr`.
    pub(crate) struct Create {
        /// Its folder.
        path: Utf8PathBuf,
        /// `virtualenv` or its path; `venv` or an interpreter for Python's own module. By default whichever is there.
        venv_bin: NonEmpty<String>,
        /// Let it see the system's packages.
        system_site_packages: bool = false,
        /// No effect.
        _distribute: bool = false,
        /// Empty an environment that is there.
        clear: bool = false,
        /// Its interpreter.
        python: NonEmpty<String>,
        /// Folders in which `virtualenv` looks for pip and setuptools.
        extra_search_dir: Items,
        /// Whether `virtualenv` does without the latest pip and setuptools.
        never_download: Option<bool>,
        /// What a shell's prompt shows of it.
        prompt: NonEmpty<String>,
        /// No effect: it always has pip.
        _pip: bool = false,
        /// Who makes it.
        user: NonEmpty<String>,
    }
    lacks: symlinks, upgrade
}

impl Create {
    pub fn command(&self, host: &Reader) -> Result<Command> {
        if !self.path.is_absolute() {
            return Err(
                error!("{} is not an absolute path", self.path).hint("give the environment's whole path")
            );
        }
        let found = |program: &str| {
            host.which(program).ok_or_else(|| error!("this host has no {program}").hint("install it first"))
        };
        let python = self.python.0.as_deref().map(found).transpose()?;
        let tool = self.venv_bin.0.as_deref().unwrap_or(if host.which("virtualenv").is_some() {
            "virtualenv"
        } else {
            "venv"
        });
        let name = tool.rsplit(['/', '\\']).next().unwrap_or_default();
        let command = if tool == "venv" {
            let python = python.or_else(|| system_python(host)).map_or_else(|| found("python3"), Ok)?;
            Command::new(python).args(["-m", "venv"])
        } else if name.starts_with("python") || name.starts_with("pypy") {
            Command::new(found(tool)?).args(["-m", "venv"])
        } else {
            Command::new(found(tool)?)
                .args(python.map(|python| format!("--python={python}")))
                .args(self.extra_search_dir.0.iter().map(|folder| format!("--extra-search-dir={folder}")))
                .args(self.never_download.map(|never| if never { "--never-download" } else { "--download" }))
        };
        // `--clear` empties any folder at all.
        let clear = self.clear && python_in(host, &self.path).is_some();
        if clear
            && !host.is_file(self.path.join("pyvenv.cfg"))
            && !host.is_file(self.path.join("bin/activate"))
        {
            return Err(error!("{} is not a virtual environment", self.path)
                .hint("remove `clear`, or check the path"));
        }
        Ok(command
            .args(flags([(clear, "--clear"), (self.system_site_packages, "--system-site-packages")]))
            .args(self.prompt.0.as_ref().map(|prompt| format!("--prompt={prompt}")))
            .arg(&self.path)
            .maybe(self.user.0.as_deref(), Command::user))
    }
}

fn create(given: Create, host: &Writer) -> Result<Returned> {
    Ok(ran(&host.execute(&given.command(host)?)?))
}

fn get_site_packages(given: GetSitePackages, host: &Writer) -> Result<Returned> {
    let python = python_in(host, &given.venv)
        .ok_or_else(|| error!("{} is not a virtual environment", given.venv).hint("check the path"))?;
    let command = Command::new(python).args(["-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]);
    Ok(host.query(&command)?.checked()?.stdout.trim().into())
}
