//! How SYSTEM starts a copy of this program as a user, with that user's profile and full rights.

use std::fs::{self, File};
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{ERROR_LOGON_TYPE_NOT_GRANTED, HANDLE};
use windows_sys::Win32::Security::{
    GetTokenInformation, LOGON32_LOGON_BATCH, LOGON32_LOGON_INTERACTIVE, LOGON32_LOGON_SERVICE,
    LOGON32_PROVIDER_DEFAULT, LogonUserW, TOKEN_INFORMATION_CLASS, TokenElevationType,
    TokenElevationTypeLimited, TokenLinkedToken,
};
use windows_sys::Win32::System::Environment::{CreateEnvironmentBlock, DestroyEnvironmentBlock};
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_UNICODE_ENVIRONMENT, CreateProcessAsUserW, PROCESS_INFORMATION, STARTUPINFOW,
    WaitForSingleObject,
};
use windows_sys::Win32::UI::Shell::{LoadUserProfileW, PROFILEINFOW, UnloadUserProfile};

use crate::system::files::create_file;
use crate::system::files::descriptor::{Ace, Descriptor, Effect, READ_AND_EXECUTE, Sid};
use crate::system::machine::win32::{checked, enable_privileges, wide, windows_folder};

const NO_DIALOGS: u32 = 1;
const TIME_TO_END_MS: u32 = 5000;

fn log_on(user: &str, domain: Option<&str>, password: &str, kind: u32) -> io::Result<OwnedHandle> {
    let (user, domain, password, mut token) = (wide(user), domain.map(wide), wide(password), null_mut());
    let domain = domain.as_ref().map_or(null(), Vec::as_ptr);
    // SAFETY: the texts end in a NUL, and the token belongs to nobody else.
    unsafe {
        checked(LogonUserW(
            user.as_ptr(),
            domain,
            password.as_ptr(),
            kind,
            LOGON32_PROVIDER_DEFAULT,
            &mut token,
        ))?;
        Ok(OwnedHandle::from_raw_handle(token))
    }
}

pub(super) fn of_service(account: &str) -> io::Result<OwnedHandle> {
    log_on(account, Some("NT AUTHORITY"), "", LOGON32_LOGON_SERVICE)
}

/// `user` is `name`, `DOMAIN\name` or `name@domain`.
pub(super) fn of_user(user: &str, password: &str) -> io::Result<OwnedHandle> {
    let (domain, name) = user.split_once('\\').map_or((None, user), |(domain, name)| (Some(domain), name));
    let token = match log_on(name, domain, password, LOGON32_LOGON_INTERACTIVE) {
        Err(cause) if cause.raw_os_error() == Some(ERROR_LOGON_TYPE_NOT_GRANTED.cast_signed()) => {
            log_on(name, domain, password, LOGON32_LOGON_BATCH)?
        }
        token => token?,
    };
    // User Account Control gives an administrator a lesser token, which is linked to the full one.
    if information(&token, TokenElevationType, 0)? != TokenElevationTypeLimited {
        return Ok(token);
    }
    let full: HANDLE = information(&token, TokenLinkedToken, null_mut())?;
    // SAFETY: the call has opened it for us.
    Ok(unsafe { OwnedHandle::from_raw_handle(full) })
}

fn information<T: Copy>(token: &OwnedHandle, class: TOKEN_INFORMATION_CLASS, mut value: T) -> io::Result<T> {
    let (place, size) = ((&raw mut value).cast(), size_of::<T>() as u32);
    // SAFETY: the value has this size, and is a number or a handle.
    checked(unsafe { GetTokenInformation(token.as_raw_handle(), class, place, size, &mut 0) })?;
    Ok(value)
}

/// What is given back once the command has run.
pub(super) struct Session {
    token: OwnedHandle,
    program: PathBuf,
    profile: HANDLE,
    process: Option<OwnedHandle>,
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the handles are open, and the profile is unloaded once.
        unsafe {
            if let Some(process) = &self.process {
                WaitForSingleObject(process.as_raw_handle(), TIME_TO_END_MS);
            }
            if !self.profile.is_null() {
                UnloadUserProfile(self.token.as_raw_handle(), self.profile);
            }
        }
        let _ = fs::remove_file(&self.program);
    }
}

pub(super) fn start(token: OwnedHandle, account: &Sid, user: &str, name: &str) -> io::Result<Session> {
    enable_privileges(&["SeBackupPrivilege", "SeRestorePrivilege", "SeAssignPrimaryTokenPrivilege"]);
    // The helper's own folder is closed to others. Nobody but an administrator can plant a library in this one.
    let program = windows_folder().join(format!("{name}.exe"));
    let mut access = Descriptor::private(None, false);
    access.list.get_or_insert_default().push(Ace::new(Effect::Grant, account, READ_AND_EXECUTE, 0));
    let mut copy = create_file(program.as_std_path(), Some(&access))?;
    let mut session = Session { token, program: program.clone().into(), profile: null_mut(), process: None };
    io::copy(&mut File::open(std::env::current_exe()?)?, &mut copy)?;
    drop(copy);

    let (token, mut user) = (session.token.as_raw_handle(), wide(user));
    let mut line = wide(&format!("\"{program}\" {} {name}", super::AS_USER));
    // An empty name gives the logon a desktop of its own, since SYSTEM's is closed to it.
    let mut desktop = wide("");
    let mut profile = PROFILEINFOW {
        dwSize: size_of::<PROFILEINFOW>() as u32,
        dwFlags: NO_DIALOGS,
        lpUserName: user.as_mut_ptr(),
        ..Default::default()
    };
    let startup = STARTUPINFOW {
        cb: size_of::<STARTUPINFOW>() as u32,
        lpDesktop: desktop.as_mut_ptr(),
        ..Default::default()
    };
    let (mut variables, mut started) = (null_mut(), PROCESS_INFORMATION::default());
    // SAFETY: every text and record outlives the calls, the block is freed once, and the new handles are ours.
    unsafe {
        checked(LoadUserProfileW(token, &mut profile))?;
        session.profile = profile.hProfile;
        checked(CreateEnvironmentBlock(&mut variables, token, 0))?;
        let made = checked(CreateProcessAsUserW(
            token,
            wide(program.as_str()).as_ptr(),
            line.as_mut_ptr(),
            null(),
            null(),
            0,
            CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT,
            variables,
            wide(windows_folder().as_str()).as_ptr(),
            &startup,
            &mut started,
        ));
        DestroyEnvironmentBlock(variables);
        made?;
        drop(OwnedHandle::from_raw_handle(started.hThread));
        session.process = Some(OwnedHandle::from_raw_handle(started.hProcess));
    }
    Ok(session)
}
