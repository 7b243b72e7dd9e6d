//! A service that lasts for one command, which is how an administrator starts a program as SYSTEM.

use std::ffi::{OsStr, OsString};
use std::io;
use std::time::Duration;

use windows_service::service::{
    ServiceAccess, ServiceControlAccept, ServiceErrorControl, ServiceExitCode, ServiceInfo, ServiceStartType,
    ServiceState, ServiceStatus, ServiceType,
};
use windows_service::service_control_handler::{ServiceControlHandlerResult, register};
use windows_service::service_manager::{ServiceManager, ServiceManagerAccess};
use windows_service::{define_windows_service, service_dispatcher};

use crate::system::services::windows::cause;

pub(super) fn start(name: &str) -> io::Result<()> {
    let described = ServiceInfo {
        name: name.into(),
        display_name: name.into(),
        service_type: ServiceType::OWN_PROCESS,
        start_type: ServiceStartType::OnDemand,
        error_control: ServiceErrorControl::Ignore,
        executable_path: std::env::current_exe()?,
        launch_arguments: vec![super::AS_SERVICE.into(), name.into()],
        dependencies: Vec::new(),
        account_name: None,
        account_password: None,
    };
    let manager =
        ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CREATE_SERVICE).map_err(cause)?;
    let service =
        manager.create_service(&described, ServiceAccess::START | ServiceAccess::DELETE).map_err(cause)?;
    let started = service.start::<&OsStr>(&[]);
    // Windows removes it once it has stopped.
    started.and(service.delete()).map_err(cause)
}

define_windows_service!(entry, work);

fn work(arguments: Vec<OsString>) {
    let name = arguments.first().map(|name| name.to_string_lossy()).unwrap_or_default();
    let Ok(status) = register(&*name, |_| ServiceControlHandlerResult::NotImplemented) else { return };
    let report = |current_state| {
        status.set_service_status(ServiceStatus {
            service_type: ServiceType::OWN_PROCESS,
            current_state,
            controls_accepted: ServiceControlAccept::empty(),
            exit_code: ServiceExitCode::NO_ERROR,
            checkpoint: 0,
            wait_hint: Duration::ZERO,
            process_id: None,
        })
    };
    // Whoever waits at the pipe learns of a failure by its closing.
    let _ = (report(ServiceState::Running), super::answer(&name, true), report(ServiceState::Stopped));
}

pub(super) fn serve(name: &str) -> io::Result<()> {
    service_dispatcher::start(name, entry).map_err(cause)
}
