//! Services of Windows' service control manager.

use std::ffi::OsStr;
use std::io;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use windows_service::service::{Service, ServiceAccess, ServiceStartType, ServiceState};
use windows_service::service_manager::{ServiceManager as Connection, ServiceManagerAccess};
use windows_sys::Win32::Foundation::{
    ERROR_BROKEN_PIPE, ERROR_SERVICE_DOES_NOT_EXIST, ERROR_SERVICE_NOT_ACTIVE,
};
use windows_sys::Win32::System::Services::{ChangeServiceConfigW, SERVICE_NO_CHANGE, SERVICE_WIN32};

use super::{Activity, Boot, Control, Listing, ServiceManager, Status, no_masks, select};
use crate::creation::Creation;
use crate::error::{OrFail, Result, error};
use crate::system::machine::win32::checked;
use crate::system::registry::{Hive, Key};
use crate::system::{Reader, Writer};

/// Salt's default for a service to start or stop.
const PATIENCE: Duration = Duration::from_secs(90);

pub(super) struct ControlManager;

/// The crate's own message leaves out what Windows said.
pub(in crate::system) fn cause(error: windows_service::Error) -> io::Error {
    match error {
        windows_service::Error::Winapi(cause) => cause,
        other => io::Error::other(other),
    }
}

fn open(name: &str, access: ServiceAccess) -> io::Result<Service> {
    let manager = Connection::local_computer(None::<&str>, ServiceManagerAccess::CONNECT).map_err(cause)?;
    manager.open_service(name, access).map_err(cause)
}

fn state(name: &str) -> io::Result<ServiceState> {
    Ok(open(name, ServiceAccess::QUERY_STATUS)?.query_status().map_err(cause)?.current_state)
}

fn start_type(name: &str) -> io::Result<ServiceStartType> {
    Ok(open(name, ServiceAccess::QUERY_CONFIG)?.query_config().map_err(cause)?.start_type)
}

fn set_start_type(name: &str, kind: ServiceStartType) -> io::Result<()> {
    let service = open(name, ServiceAccess::CHANGE_CONFIG)?;
    let (handle, same) = (service.raw_handle(), SERVICE_NO_CHANGE);
    // SAFETY: the handle is open, and each null leaves a setting as it is.
    checked(unsafe {
        ChangeServiceConfigW(
            handle,
            same,
            kind.to_raw(),
            same,
            null(),
            null(),
            null_mut(),
            null(),
            null(),
            null(),
            null(),
        )
    })
}

/// Its state, once that is one of `ends`.
fn wait_for(name: &str, ends: &[ServiceState]) -> io::Result<ServiceState> {
    let began = Instant::now();
    loop {
        match state(name)? {
            state if ends.contains(&state) => return Ok(state),
            _ if began.elapsed() > PATIENCE => return Err(io::ErrorKind::TimedOut.into()),
            _ => std::thread::sleep(Duration::from_millis(50)),
        }
    }
}

/// Its state, once it is no longer starting or stopping.
fn settled(name: &str) -> io::Result<ServiceState> {
    wait_for(name, &[ServiceState::Running, ServiceState::Stopped, ServiceState::Paused])
}

fn start(name: &str) -> io::Result<()> {
    match settled(name)? {
        ServiceState::Running => Ok(()),
        ServiceState::Paused => open(name, ServiceAccess::PAUSE_CONTINUE)?.resume().map(drop).map_err(cause),
        _ => {
            // As in Salt: Windows would refuse to start a disabled service.
            if start_type(name)? == ServiceStartType::Disabled {
                set_start_type(name, ServiceStartType::OnDemand)?;
            }
            open(name, ServiceAccess::START)?.start::<&OsStr>(&[]).map_err(cause)
        }
    }
}

fn stop(name: &str, wait: bool) -> io::Result<()> {
    if settled(name)? == ServiceState::Stopped {
        return Ok(());
    }
    // A service may end before it answers, or just before it is asked.
    let has_ended = [ERROR_BROKEN_PIPE, ERROR_SERVICE_NOT_ACTIVE].map(|code| Some(code.cast_signed()));
    match open(name, ServiceAccess::STOP)?.stop().map_err(cause) {
        Err(cause) if !has_ended.contains(&cause.raw_os_error()) => Err(cause),
        // Not every service says that it is stopping, so "running" is no answer yet.
        _ if wait => wait_for(name, &[ServiceState::Stopped]).map(drop),
        _ => Ok(()),
    }
}

impl ServiceManager for ControlManager {
    fn status(&self, _: &Reader, name: &str) -> Result<Status> {
        let state = match state(name) {
            Err(cause) if cause.raw_os_error() == Some(ERROR_SERVICE_DOES_NOT_EXIST.cast_signed()) => None,
            state => Some(state.or_fail(|| format!("cannot ask about service {name}"))?),
        };
        let activity = match state {
            Some(ServiceState::Running) => Activity::Running,
            Some(ServiceState::Stopped) | None => Activity::Stopped,
            Some(_) => Activity::Changing,
        };
        Ok(Status { known: state.is_some(), activity, stale: false })
    }

    fn boot(&self, host: &Reader, name: &str) -> Result<Boot> {
        if !self.status(host, name)?.known {
            return Ok(Boot::Disabled);
        }
        Ok(match start_type(name).or_fail(|| format!("cannot ask about service {name}"))? {
            ServiceStartType::OnDemand | ServiceStartType::Disabled => Boot::Disabled,
            _ => Boot::Enabled,
        })
    }

    fn status_command(&self, name: &str) -> String {
        format!("sc query \"{name}\"")
    }

    fn may_appear(&self, host: &Reader, _: &str) -> bool {
        host.is_pending(&Creation::Unknown)
    }

    fn list(&self, host: &Reader, which: Listing) -> Result<Vec<String>> {
        let services = Key::new(Hive::LocalMachine, r"SYSTEM\CurrentControlSet\Services");
        let mut names = host.registry_subkeys(&services)?;
        // The same key holds drivers.
        names.retain(|name| {
            let kind = host.registry_value(&services.child(name), "Type").ok().flatten();
            kind.and_then(|kind| kind.as_number()).is_some_and(|kind| kind & u64::from(SERVICE_WIN32) != 0)
        });
        select(self, host, names, which)
    }

    fn control(&self, host: &Writer, name: &str, control: Control, wait: bool) -> Result<()> {
        host.forget();
        let (verb, asked) = match control {
            Control::Start => ("start", start(name)),
            Control::Stop => ("stop", stop(name, wait)),
            // Windows has no reload, and Salt restarts instead.
            Control::Restart | Control::Reload | Control::ForceReload => {
                ("restart", stop(name, true).and_then(|()| start(name)))
            }
            Control::Enable => ("enable", set_start_type(name, ServiceStartType::AutoStart)),
            Control::Disable => ("disable", set_start_type(name, ServiceStartType::Disabled)),
            Control::Mask { .. } | Control::Unmask { .. } => return Err(no_masks()),
        };
        let ended = asked.and_then(|()| if wait { settled(name).map(drop) } else { Ok(()) });
        ended.map_err(|cause| {
            error!("cannot {verb} service {name}: {cause}").hint("see the System log in the Event Viewer")
        })
    }
}
