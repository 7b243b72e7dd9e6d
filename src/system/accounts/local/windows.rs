//! The Net API. The numbers are its information levels.

use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{
    ERROR_ACCOUNT_DISABLED, ERROR_ACCOUNT_EXPIRED, ERROR_ACCOUNT_RESTRICTION, ERROR_FILE_NOT_FOUND,
    ERROR_INVALID_LOGON_HOURS, ERROR_INVALID_WORKSTATION, ERROR_LOGON_FAILURE, ERROR_LOGON_TYPE_NOT_GRANTED,
    ERROR_MEMBER_IN_ALIAS, ERROR_MEMBER_NOT_IN_ALIAS, ERROR_NO_SUCH_ALIAS, ERROR_PASSWORD_EXPIRED,
    ERROR_PASSWORD_MUST_CHANGE,
};
use windows_sys::Win32::NetworkManagement::NetManagement as net;
use windows_sys::Win32::Security::{LOGON32_LOGON_NETWORK, LOGON32_PROVIDER_DEFAULT, LogonUserW};
use windows_sys::Win32::UI::Shell::DeleteProfileW;

use super::{Field, LocalUser};
use crate::system::files::descriptor::Sid;
use crate::system::machine::win32::{self, checked, text_at, wide};

const ALL: u32 = net::MAX_PREFERRED_LENGTH;

fn status(code: u32) -> io::Result<()> {
    // Windows has no message for the Net API's own codes.
    let meaning = match code {
        net::NERR_PasswordTooShort => "the password does not meet the machine's policy",
        net::NERR_BadUsername => "that is not a valid name",
        net::NERR_GroupExists | net::NERR_UserExists => "another user or group has that name",
        net::NERR_GroupNotFound => "there is no such group",
        net::NERR_UserNotFound => "there is no such user",
        _ => return win32::status(code),
    };
    Err(io::Error::other(meaning))
}

fn code(cause: &io::Error) -> u32 {
    cause.raw_os_error().unwrap_or_default().cast_unsigned()
}

/// `None` if the user or group asked about does not exist.
///
/// # Safety
/// `ask` fills in a buffer of the Net API's and a count of the `T`s in it, and `convert` can read each.
unsafe fn records<T, R>(
    ask: impl FnOnce(*mut *mut u8, &mut u32, &mut u32) -> u32,
    convert: impl Fn(&T) -> R,
) -> io::Result<Option<Vec<R>>> {
    let (mut buffer, mut count, mut total) = (null_mut(), 1, 0);
    match ask(&mut buffer, &mut count, &mut total) {
        net::NERR_UserNotFound | net::NERR_GroupNotFound | ERROR_NO_SUCH_ALIAS => return Ok(None),
        code => status(code)?,
    }
    if buffer.is_null() {
        return Ok(Some(Vec::new()));
    }
    // SAFETY: as the caller promised; nothing refers to the buffer once it is freed.
    unsafe {
        let converted =
            std::slice::from_raw_parts(buffer.cast::<T>(), count as usize).iter().map(convert).collect();
        net::NetApiBufferFree(buffer.cast());
        Ok(Some(converted))
    }
}

/// # Safety
/// As for [`records`], at a level whose record is one name.
unsafe fn names(
    ask: impl FnOnce(*mut *mut u8, &mut u32, &mut u32) -> u32,
) -> io::Result<Option<Vec<String>>> {
    // SAFETY: as the caller promised.
    unsafe { records(ask, |name: &*const u16| text_at(*name)) }
}

/// Calls a function that takes a record of one text, such as `USER_INFO_1003`.
fn with_text_record(text: &str, call: impl FnOnce(*const u8) -> u32) -> u32 {
    let text = wide(text);
    call(std::ptr::from_ref(&text.as_ptr()).cast())
}

pub(super) fn user(name: &str) -> io::Result<Option<LocalUser>> {
    let name = wide(name);
    // SAFETY: each level is that of the record which is read.
    unsafe {
        let groups = names(|buffer, count, total| {
            net::NetUserGetLocalGroups(null(), name.as_ptr(), 0, 0, buffer, ALL, count, total)
        })?;
        let found = records(
            |buffer, _, _| net::NetUserGetInfo(null(), name.as_ptr(), 3, buffer),
            |user: &net::USER_INFO_3| LocalUser {
                name: text_at(user.usri3_name),
                texts: [
                    user.usri3_full_name,
                    user.usri3_comment,
                    user.usri3_home_dir,
                    user.usri3_home_dir_drive,
                    user.usri3_profile,
                    user.usri3_script_path,
                ]
                .map(|text| text_at(text)),
                is_disabled: user.usri3_flags & net::UF_ACCOUNTDISABLE != 0,
                groups: groups.clone().unwrap_or_default(),
            },
        )?;
        Ok(found.and_then(|mut users| users.pop()))
    }
}

pub(super) fn user_names() -> io::Result<Vec<String>> {
    let filter = net::FILTER_NORMAL_ACCOUNT;
    // SAFETY: level 0 is a name.
    let all = unsafe {
        names(|buffer, count, total| {
            net::NetUserEnum(null(), 0, filter, buffer, ALL, count, total, null_mut())
        })
    };
    all.map(Option::unwrap_or_default)
}

pub(super) fn group_names() -> io::Result<Vec<String>> {
    // SAFETY: level 0 is a name.
    let all = unsafe {
        names(|buffer, count, total| net::NetLocalGroupEnum(null(), 0, buffer, ALL, count, total, null_mut()))
    };
    all.map(Option::unwrap_or_default)
}

pub(super) fn members(group: &str) -> io::Result<Option<Vec<String>>> {
    let group = wide(group);
    // SAFETY: level 3 is a name.
    unsafe {
        names(|buffer, count, total| {
            net::NetLocalGroupGetMembers(null(), group.as_ptr(), 3, buffer, ALL, count, total, null_mut())
        })
    }
}

fn flags(name: &str) -> io::Result<u32> {
    // SAFETY: the level is that of the record which is read.
    let found = unsafe {
        records(
            |buffer, _, _| net::NetUserGetInfo(null(), wide(name).as_ptr(), 3, buffer),
            |user: &net::USER_INFO_3| user.usri3_flags,
        )
    };
    Ok(found?.and_then(|mut flags| flags.pop()).unwrap_or_default())
}

/// A lockout that this check causes is lifted again.
pub(super) fn is_password(name: &str, password: &str) -> io::Result<bool> {
    let before = flags(name)?;
    let is_right = can_log_on(name, password);
    let after = flags(name)?;
    if after & !before & net::UF_LOCKOUT != 0 {
        let record = net::USER_INFO_1008 { usri1008_flags: after & !net::UF_LOCKOUT };
        let (name, record) = (wide(name), std::ptr::from_ref(&record).cast());
        // SAFETY: the record is of this level.
        status(unsafe { net::NetUserSetInfo(null(), name.as_ptr(), 1008, record, null_mut()) })?;
        return Ok(false);
    }
    is_right
}

fn can_log_on(name: &str, password: &str) -> io::Result<bool> {
    let ([name, here, password], mut token) = ([name, ".", password].map(wide), null_mut());
    // SAFETY: the texts end in a NUL, and the token is closed once.
    let logged_on = unsafe {
        let (kind, provider) = (LOGON32_LOGON_NETWORK, LOGON32_PROVIDER_DEFAULT);
        checked(LogonUserW(name.as_ptr(), here.as_ptr(), password.as_ptr(), kind, provider, &mut token))
            .map(|()| drop(OwnedHandle::from_raw_handle(token)))
    };
    logged_on.map(|()| true).or_else(|cause| match code(&cause) {
        ERROR_LOGON_FAILURE => Ok(false),
        // Windows tells these only to someone who knows the password.
        ERROR_ACCOUNT_DISABLED
        | ERROR_ACCOUNT_EXPIRED
        | ERROR_ACCOUNT_RESTRICTION
        | ERROR_INVALID_LOGON_HOURS
        | ERROR_INVALID_WORKSTATION
        | ERROR_LOGON_TYPE_NOT_GRANTED
        | ERROR_PASSWORD_EXPIRED
        | ERROR_PASSWORD_MUST_CHANGE => Ok(true),
        _ => Err(cause),
    })
}

pub(super) fn add_user(name: &str, password: Option<&str>) -> io::Result<()> {
    let (mut name, mut password) = (wide(name), password.map(wide));
    let user = net::USER_INFO_1 {
        usri1_name: name.as_mut_ptr(),
        usri1_password: password.as_mut().map_or(null_mut(), Vec::as_mut_ptr),
        usri1_priv: net::USER_PRIV_USER,
        usri1_flags: net::UF_SCRIPT,
        ..Default::default()
    };
    // SAFETY: the record is of level 1, and its texts outlive the call.
    status(unsafe { net::NetUserAdd(null(), 1, std::ptr::from_ref(&user).cast(), null_mut()) })
}

fn set(name: &str, level: u32, text: &str) -> io::Result<()> {
    // SAFETY: each level that is passed here is a record of one text.
    status(with_text_record(text, |record| unsafe {
        net::NetUserSetInfo(null(), wide(name).as_ptr(), level, record, null_mut())
    }))
}

pub(super) fn set_text(name: &str, field: Field, text: &str) -> io::Result<()> {
    let level = match field {
        Field::FullName => 1011,
        Field::Description => 1007,
        Field::Home => 1006,
        Field::HomeDrive => 1053,
        Field::Profile => 1052,
        Field::LogonScript => 1009,
    };
    set(name, level, text)
}

pub(super) fn set_password(name: &str, password: &str) -> io::Result<()> {
    set(name, 1003, password)
}

pub(super) fn delete_user(name: &str, profile: Option<Sid>) -> io::Result<()> {
    if let Some(account) = profile {
        // SAFETY: the text ends in a NUL.
        let deleted = checked(unsafe { DeleteProfileW(wide(&account.to_string()).as_ptr(), null(), null()) });
        // A user who never logged on has no profile.
        deleted.or_else(|cause| if code(&cause) == ERROR_FILE_NOT_FOUND { Ok(()) } else { Err(cause) })?;
    }
    // SAFETY: the text ends in a NUL.
    status(unsafe { net::NetUserDel(null(), wide(name).as_ptr()) })
}

pub(super) fn set_group(name: &str, present: bool) -> io::Result<()> {
    // SAFETY: level 0 is a record of one text.
    status(unsafe {
        if present {
            with_text_record(name, |record| net::NetLocalGroupAdd(null(), 0, record, null_mut()))
        } else {
            net::NetLocalGroupDel(null(), wide(name).as_ptr())
        }
    })
}

pub(super) fn set_membership(group: &str, account: &str, member: bool) -> io::Result<()> {
    let group = wide(group);
    // A member whose account is gone has only its identifier.
    let (identifier, name) = (Sid::parse(account), wide(account.trim_start_matches(".\\")));
    let (level, pointer) =
        identifier.as_ref().map_or((3, name.as_ptr().cast()), |sid| (0, sid.bytes().as_ptr()));
    let record = std::ptr::from_ref::<*const u8>(&pointer).cast();
    // SAFETY: at either level a record is one pointer, and there is one record.
    let code = unsafe {
        if member {
            net::NetLocalGroupAddMembers(null(), group.as_ptr(), level, record, 1)
        } else {
            net::NetLocalGroupDelMembers(null(), group.as_ptr(), level, record, 1)
        }
    };
    if [ERROR_MEMBER_IN_ALIAS, ERROR_MEMBER_NOT_IN_ALIAS].contains(&code) { Ok(()) } else { status(code) }
}
