//! Services, whichever init system runs them.

mod scripts;
mod systemd;
mod unit;
#[cfg(windows)]
pub(super) mod windows;

use crate::error::{Error, Result, error};
use crate::system::{Reader, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Status {
    /// Whether there is such a service.
    pub known: bool,
    pub activity: Activity,
    /// Whether its definition has changed on disk since the init system read it.
    pub stale: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Activity {
    Running,
    /// Starting, stopping, or waiting to be restarted after a crash.
    Changing,
    Stopped,
}

/// Whether a service starts at boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Boot {
    Enabled,
    Disabled,
    /// It has no such switch: other services start it.
    Fixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Control {
    Start,
    Stop,
    Restart,
    Reload,
    /// Reload, or restart if it cannot.
    ForceReload,
    Enable,
    Disable,
    /// With `runtime`, only until the next boot.
    Mask {
        runtime: bool,
    },
    Unmask {
        runtime: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Listing {
    All,
    Running,
    Enabled,
    Disabled,
}

pub(crate) trait ServiceManager {
    fn status(&self, host: &Reader, name: &str) -> Result<Status>;

    /// As `status`. Where services are scripts, it runs if a process's command line matches `signature`.
    fn status_by(&self, host: &Reader, name: &str, _signature: Option<&str>) -> Result<Status> {
        self.status(host, name)
    }

    fn exists(&self, host: &Reader, name: &str) -> Result<bool> {
        Ok(self.status(host, name)?.known)
    }

    fn boot(&self, host: &Reader, name: &str) -> Result<Boot>;

    fn is_masked(&self, _: &Reader, _name: &str, _runtime: bool) -> Result<bool> {
        Err(no_masks())
    }

    /// The command that tells a person why the service is not as it should be.
    fn status_command(&self, name: &str) -> String;

    /// The last lines that it has logged, if the init system keeps them.
    fn log_since(&self, _: &Reader, _name: &str, _: std::time::SystemTime) -> Option<String> {
        None
    }

    /// Whether an earlier state of this dry run would, or could, define the service.
    fn may_appear(&self, host: &Reader, name: &str) -> bool;

    /// Names, sorted.
    fn list(&self, host: &Reader, which: Listing) -> Result<Vec<String>>;

    /// Only for [`Writer::control_service`].
    fn control(&self, host: &Writer, name: &str, control: Control, wait: bool) -> Result<()>;

    /// Makes the init system read every definition again: the system's, or those of the manager of one service.
    fn reread(&self, _: &Writer, _beside: Option<&str>) -> Result<()> {
        Err(error!("only systemd reads its definitions again").hint("remove the call"))
    }
}

fn no_masks() -> Error {
    error!("only systemd can mask a service").hint("use `service.disabled`")
}

/// A listing for an init system that is asked about one service at a time.
fn select(
    services: &dyn ServiceManager,
    host: &Reader,
    mut all: Vec<String>,
    which: Listing,
) -> Result<Vec<String>> {
    all.sort();
    let mut selected = Vec::new();
    for name in all {
        let belongs = match which {
            Listing::All => true,
            Listing::Running => services.status(host, &name)?.activity == Activity::Running,
            Listing::Enabled => services.boot(host, &name)? == Boot::Enabled,
            Listing::Disabled => services.boot(host, &name)? == Boot::Disabled,
        };
        selected.extend(belongs.then_some(name));
    }
    Ok(selected)
}

impl Reader {
    pub fn services(&self) -> Result<&'static dyn ServiceManager> {
        #[cfg(windows)]
        if crate::system::machine::is_windows() {
            return Ok(&windows::ControlManager);
        }
        if systemd::is_booted(self) {
            return Ok(&systemd::Systemd);
        }
        scripts::find(self).ok_or_else(|| {
            error!("this host is not running systemd, and has neither OpenRC nor SysV init scripts")
                .hint("control the service with `cmd.run`")
        })
    }
}

impl Writer {
    /// Every start, stop, reload, mask and change at boot goes through here. `wait` is for its end.
    pub fn control_service(&self, name: &str, control: Control, wait: bool) -> Result<()> {
        self.record_service(name)?;
        self.services()?.control(&self.covered(), name, control, wait)
    }
}
