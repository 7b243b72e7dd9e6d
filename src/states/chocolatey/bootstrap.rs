//! Installs Chocolatey itself, with its own script.

use super::functions::{choco, own_version};
use crate::arguments::{NonEmpty, Source, arguments};
use crate::contract::{Apply, Inspect, Reply, Run, State, Verdict, functions, old_and_new};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::states::file::source::Payload;
use crate::system::packages::compare_dotted;
use crate::system::process::{Command, Script};
use crate::system::{Reader, Writer};

const SCRIPT: &str = "https://community.chocolatey.org/install.ps1";

arguments! {
    pub(super) struct Bootstrap {
        /// Install it even if it is there.
        force: bool = false,
        /// Its `install.ps1`, in place of the one on its site.
        source: Source<NonEmpty<String>>,
        /// By default the latest.
        version: NonEmpty<String>,
    }
}

arguments! {
    /// Ensures that Chocolatey itself is installed.
    pub(super) struct Bootstrapped {
        /// Only a label.
        _name: String,
        how: ..Bootstrap,
    }
}

functions! {
    /// Installs Chocolatey, unless it is there, and gives its version.
    "chocolatey.bootstrap" Bootstrap => bootstrap(given, host, run);
}

fn bootstrap(given: Bootstrap, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    match version(host)? {
        Some(found) if given.is_met_by(&found) && !given.force => Ok(found),
        old => given.install(host, run, old.is_some()),
    }
}

fn version(host: &Reader) -> Result<Option<String>> {
    choco(host).is_ok().then(|| own_version(host)).transpose()
}

impl Bootstrap {
    fn is_met_by(&self, found: &str) -> bool {
        self.version.0.as_ref().is_none_or(|wanted| compare_dotted(found, wanted).is_eq())
    }

    /// Returns the new version.
    fn install(&self, host: &Writer, run: &dyn Run, is_there: bool) -> Result<String> {
        let wanted = self.version.0.as_ref();
        // The script does nothing where Chocolatey is.
        let command = if is_there {
            let upgrade =
                choco(host)?.args(["upgrade", "chocolatey", "--yes", "--force", "--allow-downgrade"]);
            upgrade.args(wanted.map(|version| format!("--version={version}")))
        } else {
            let source = self.source.0.as_deref().unwrap_or(SCRIPT);
            if !source.to_lowercase().contains(".ps1") {
                return Err(error!("`source` is not Chocolatey's script").hint("name its install.ps1"));
            }
            let content = Payload::at(host, run, source, None)?.text(host, run)?.into();
            Command::script(Script { content, extension: Some("ps1".into()), interpreter: None })
                .with_shell(host.powershell())
                .envs(wanted.map(|version| ("chocolateyVersion", version)))
        };
        host.execute(&command)?.checked()?;
        version(host)?.filter(|found| self.is_met_by(found)).ok_or_else(|| {
            error!("the installation succeeded, but that Chocolatey is not there")
                .hint("run its script by hand, to see why")
        })
    }
}

impl State for Bootstrapped {
    /// The old version.
    type Change = Option<String>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Option<String>>> {
        let old = version(on.host)?;
        if old.as_ref().is_some_and(|found| self.how.is_met_by(found)) && !self.how.force {
            return Ok(Verdict::in_place("Chocolatey is already installed"));
        }
        let changes = old_and_new(old.clone(), self.how.version.0.as_deref().unwrap_or("installed"));
        Ok(Verdict::change(old, "Chocolatey would be installed", changes).creating([Creation::Unknown]))
    }

    fn apply(&self, old: Option<String>, on: &mut Apply) -> Result<String> {
        let new = self.how.install(on.host, on.run, old.is_some())?;
        on.changes = old_and_new(old, &new);
        Ok(format!("Chocolatey {new} was installed"))
    }
}
