//! The registry, through Win32.

use std::io;

use windows_registry::{CLASSES_ROOT, CURRENT_CONFIG, CURRENT_USER, LOCAL_MACHINE, USERS, Value};
use windows_sys::Win32::Foundation::ERROR_FILE_NOT_FOUND;
use windows_sys::Win32::System::Registry::{
    KEY_READ, KEY_SET_VALUE, KEY_WOW64_32KEY, KEY_WOW64_64KEY, RegDeleteKeyExW, RegSetValueExW,
};

use windows_sys::Win32::Security::Authorization::SE_REGISTRY_KEY;
use windows_sys::Win32::Storage::FileSystem::READ_CONTROL;

use super::{Data, Descriptor, Hive, Key};
use crate::error::{OrFail, Result};
use crate::system::files::{read_descriptor, write_descriptor};
use crate::system::machine::win32::{status, wide};

fn root(key: &Key) -> &'static windows_registry::Key {
    match key.hive {
        Hive::LocalMachine => LOCAL_MACHINE,
        Hive::CurrentUser => CURRENT_USER,
        Hive::Users => USERS,
        Hive::ClassesRoot => CLASSES_ROOT,
        Hive::CurrentConfig => CURRENT_CONFIG,
    }
}

fn view(key: &Key) -> u32 {
    if key.view_32bit { KEY_WOW64_32KEY } else { KEY_WOW64_64KEY }
}

/// The crate wraps Win32's codes in an HRESULT.
fn plain<T>(outcome: windows_registry::Result<T>) -> io::Result<T> {
    outcome.map_err(|cause| io::Error::from_raw_os_error(cause.code().0 & 0xffff))
}

/// `None` if the key, or what is looked for in it, is missing.
fn read<T>(
    key: &Key,
    look: impl FnOnce(windows_registry::Key) -> windows_registry::Result<T>,
) -> Result<Option<T>> {
    match plain(root(key).options().access(KEY_READ | view(key)).open(&key.path).and_then(look)) {
        Err(cause) if cause.raw_os_error() == Some(ERROR_FILE_NOT_FOUND.cast_signed()) => Ok(None),
        found => found.map(Some).or_fail(|| format!("cannot read {key}")),
    }
}

fn data(value: Value) -> Data {
    Data { kind: value.ty().into(), bytes: value.to_vec() }
}

pub(super) fn exists(key: &Key) -> Result<bool> {
    Ok(read(key, |_| Ok(()))?.is_some())
}

pub(super) fn value(key: &Key, name: &str) -> Result<Option<Data>> {
    read(key, |open| open.get_value(name).map(data))
}

pub(super) fn values(key: &Key) -> Result<Vec<(String, Data)>> {
    let all = read(key, |open| Ok(open.values()?.map(|(name, value)| (name, data(value))).collect()))?;
    Ok(all.unwrap_or_default())
}

pub(super) fn subkeys(key: &Key) -> Result<Vec<String>> {
    Ok(read(key, |open| Ok(open.keys()?.collect()))?.unwrap_or_default())
}

pub(super) fn set_value(key: &Key, name: &str, data: Option<&Data>) -> Result<()> {
    let change = || {
        let open = plain(root(key).options().access(KEY_SET_VALUE | view(key)).open(&key.path))?;
        let Some(Data { kind, bytes }) = data else { return plain(open.remove_value(name)) };
        let length = bytes.len().try_into().map_err(io::Error::other)?;
        // An empty list has no real address.
        let start = if bytes.is_empty() { std::ptr::null() } else { bytes.as_ptr() };
        // SAFETY: the key is open, and the name and the bytes outlive the call. The crate's own call
        // would refuse to put back a text that was stored without its final NUL.
        status(unsafe { RegSetValueExW(open.as_raw(), wide(name).as_ptr(), 0, *kind, start, length) })
    };
    change().or_fail(|| format!("cannot change the value '{name}' of {key}"))
}

pub(super) fn make_volatile(key: &Key) -> Result<()> {
    let made = root(key).options().access(KEY_READ | view(key)).create().volatile().open(&key.path);
    plain(made).map(drop).or_fail(|| format!("cannot create {key}"))
}

fn open_for(key: &Key, access: u32) -> io::Result<windows_registry::Key> {
    plain(root(key).options().access(access | view(key)).open(&key.path))
}

pub(super) fn descriptor(key: &Key) -> Result<Descriptor> {
    let read = open_for(key, READ_CONTROL).and_then(|open| read_descriptor(open.as_raw()));
    read.or_fail(|| format!("cannot read the access list of {key}"))
}

pub(super) fn set_descriptor(key: &Key, wanted: &Descriptor) -> Result<()> {
    // Windows passes the entries on to the keys below, which it must be able to list.
    let open = |access| open_for(key, access | KEY_READ);
    write_descriptor(wanted, SE_REGISTRY_KEY, open, windows_registry::Key::as_raw)
        .or_fail(|| format!("cannot set the owner or access list of {key}"))
}

pub(super) fn set_key(key: &Key, present: bool) -> Result<()> {
    if present {
        let made = root(key).options().access(KEY_READ | view(key)).create().open(&key.path);
        return plain(made).map(drop).or_fail(|| format!("cannot create {key}"));
    }
    // SAFETY: a hive is always open, and the path outlives the call.
    status(unsafe { RegDeleteKeyExW(root(key).as_raw(), wide(&key.path).as_ptr(), view(key), 0) })
        .or_fail(|| format!("cannot remove {key}"))
}
