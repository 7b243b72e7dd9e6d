//! Services, whichever init system runs them.

mod systemd;

use crate::error::{Result, error};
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

    fn boot(&self, host: &Reader, name: &str) -> Result<Boot>;

    fn is_masked(&self, host: &Reader, name: &str, runtime: bool) -> Result<bool>;

    /// Whether an earlier state of this dry run would, or could, define the service.
    fn may_appear(&self, host: &Reader, name: &str) -> bool;

    /// Names, sorted.
    fn list(&self, host: &Reader, which: Listing) -> Result<Vec<String>>;

    /// Only for [`Writer::control_service`].
    fn control(&self, host: &Writer, name: &str, control: Control, wait: bool) -> Result<()>;

    /// Makes the init system read every definition again.
    fn reread(&self, host: &Writer) -> Result<()>;
}

impl Reader {
    pub fn services(&self) -> Result<&'static dyn ServiceManager> {
        if systemd::is_booted(self) {
            return Ok(&systemd::Systemd);
        }
        Err(error!("this host is not running systemd, the only init system that brine manages")
            .hint("control the service with `cmd.run`"))
    }
}

impl Writer {
    /// Every start, stop, reload, mask and change at boot goes through here. `wait` is for its end.
    pub fn control_service(&self, name: &str, control: Control, wait: bool) -> Result<()> {
        self.record_service(name);
        self.services()?.control(self, name, control, wait)
    }
}
