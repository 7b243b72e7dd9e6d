//! Owners and access lists, through the Win32 security API.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::Security::Authorization::{SE_FILE_OBJECT, SE_OBJECT_TYPE, SetSecurityInfo};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetKernelObjectSecurity, GetTokenInformation, LookupAccountNameW,
    LookupAccountSidW, OWNER_SECURITY_INFORMATION, PROTECTED_DACL_SECURITY_INFORMATION, TokenUser,
    UNPROTECTED_DACL_SECURITY_INFORMATION,
};
use windows_sys::Win32::Storage::FileSystem::{READ_CONTROL, WRITE_DAC, WRITE_OWNER};

use super::handle::{Anchored, wide};
use crate::system::files::Location;
use crate::system::files::descriptor::{Descriptor, Sid};
use crate::system::machine::win32::{checked, enable_privileges, own_token, status, text};

const LONGEST_SID: usize = 68;
const LONGEST_NAME: usize = 512;
const TRUSTED_INSTALLER: &str = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464";

/// The account of this process. The first call also switches on the privileges that let an administrator
/// manage any file, as root does; an account that lacks them goes on without.
pub(in crate::system) fn own_account() -> Option<&'static Sid> {
    static ACCOUNT: OnceLock<Option<Sid>> = OnceLock::new();
    // SAFETY: every pointer is to a local that outlives the call, and every size is that local's.
    let look_up = || unsafe {
        enable_privileges(&["SeBackupPrivilege", "SeRestorePrivilege", "SeTakeOwnershipPrivilege"]);
        let token = own_token().ok()?;
        let raw = token.as_raw_handle();
        // A `TOKEN_USER` starts with a pointer to the identifier, which follows it in the buffer.
        let (mut buffer, mut size) = ([0_usize; 32], 0);
        let room = size_of_val(&buffer) as u32;
        checked(GetTokenInformation(raw, TokenUser, buffer.as_mut_ptr().cast(), room, &mut size)).ok()?;
        let bytes: Vec<u8> = buffer.iter().flat_map(|word| word.to_ne_bytes()).collect();
        Sid::from_bytes(bytes.get(buffer[0].checked_sub(buffer.as_ptr().addr())?..)?)
    };
    ACCOUNT.get_or_init(look_up).as_ref()
}

/// 0, as for root, if only the system, an administrator or this account can have made the file.
pub(super) fn owner_number(file: &File) -> u32 {
    let Some(owner) = read(file).ok().and_then(|descriptor| descriptor.owner) else { return u32::MAX - 1 };
    let is_trusted = [Sid::system(), Sid::administrators()].contains(&owner)
        || Some(&owner) == own_account()
        || owner.to_string() == TRUSTED_INSTALLER;
    if is_trusted { 0 } else { owner.parts().last().unwrap_or_default().max(1) }
}

fn read(file: &File) -> io::Result<Descriptor> {
    read_descriptor(file.as_raw_handle())
}

/// Of an open file or key.
pub(in crate::system) fn read_descriptor(handle: HANDLE) -> io::Result<Descriptor> {
    const PARTS: u32 = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
    let mut size = 0;
    // SAFETY: the first call only asks for the size, and the second is given that much.
    let bytes = unsafe {
        GetKernelObjectSecurity(handle, PARTS, null_mut(), 0, &mut size);
        let mut bytes = vec![0_u8; size as usize];
        checked(GetKernelObjectSecurity(handle, PARTS, bytes.as_mut_ptr().cast(), size, &mut size))?;
        bytes
    };
    Descriptor::parse(&bytes).ok_or_else(|| io::Error::other("its security descriptor is damaged"))
}

pub(super) fn too_long() -> io::Error {
    io::Error::other("the access list has too many entries")
}

pub(in crate::system::files) fn descriptor(at: &Location) -> io::Result<Descriptor> {
    read(&Anchored::new(at)?.open_itself(READ_CONTROL)?)
}

/// Sets the parts that `wanted` has. Windows passes a directory's entries on to what it holds.
pub(in crate::system::files) fn set_descriptor(at: &Location, wanted: &Descriptor) -> io::Result<()> {
    let target = Anchored::new(at)?;
    write_descriptor(wanted, SE_FILE_OBJECT, |access| target.open_itself(access), File::as_raw_handle)
}

/// `open` opens a file or key with the access that it is given.
pub(in crate::system) fn write_descriptor<T>(
    wanted: &Descriptor,
    kind: SE_OBJECT_TYPE,
    open: impl Fn(u32) -> io::Result<T>,
    handle_of: fn(&T) -> HANDLE,
) -> io::Result<()> {
    // For the privileges that it switches on.
    own_account();
    let set = |access, parts, owner: *const u8, list: *const u8| {
        let object = open(READ_CONTROL | access)?;
        let (handle, owner) = (handle_of(&object), owner.cast_mut().cast());
        // SAFETY: the owner and the list are null or well formed, and are only read.
        status(unsafe { SetSecurityInfo(handle, kind, parts, owner, null_mut(), list.cast(), null()) })
    };
    if let Some(owner) = &wanted.owner {
        set(WRITE_OWNER, OWNER_SECURITY_INFORMATION, owner.bytes().as_ptr(), null())?;
    }
    if wanted.list.is_some() {
        let list = wanted.list_bytes().ok_or_else(too_long)?;
        let inheritance = if wanted.protected {
            PROTECTED_DACL_SECURITY_INFORMATION
        } else {
            UNPROTECTED_DACL_SECURITY_INFORMATION
        };
        set(WRITE_DAC, DACL_SECURITY_INFORMATION | inheritance, null(), list.as_ptr())?;
    }
    Ok(())
}

pub(in crate::system::files) fn account_named(name: &str) -> Option<Sid> {
    let (mut sid, mut domain) = ([0_u8; LONGEST_SID], [0_u16; LONGEST_NAME]);
    let (mut sid_size, mut domain_size, mut kind) = (LONGEST_SID as u32, LONGEST_NAME as u32, 0);
    // SAFETY: each buffer is as large as is said.
    let done = unsafe {
        LookupAccountNameW(
            null(),
            wide(name.strip_prefix(".\\").unwrap_or(name)).as_ptr(),
            sid.as_mut_ptr().cast(),
            &mut sid_size,
            domain.as_mut_ptr(),
            &mut domain_size,
            &mut kind,
        )
    };
    checked(done).ok().and_then(|()| Sid::from_bytes(&sid))
}

pub(in crate::system::files) fn account_name(account: &Sid) -> Option<String> {
    let (mut name, mut domain) = ([0_u16; LONGEST_NAME], [0_u16; LONGEST_NAME]);
    let (mut name_size, mut domain_size, mut kind) = (LONGEST_NAME as u32, LONGEST_NAME as u32, 0);
    // SAFETY: each buffer is as large as is said, and the identifier is only read.
    let done = unsafe {
        LookupAccountSidW(
            null(),
            account.bytes().as_ptr().cast_mut().cast(),
            name.as_mut_ptr(),
            &mut name_size,
            domain.as_mut_ptr(),
            &mut domain_size,
            &mut kind,
        )
    };
    checked(done).ok().map(|()| text(&name))
}
