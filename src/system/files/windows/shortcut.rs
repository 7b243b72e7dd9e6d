//! `.lnk` files, through the shell's own `IShellLinkW`.

use std::ffi::c_void;
use std::io;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::System::Com::{
    CLSCTX_INPROC_SERVER, COINIT_APARTMENTTHREADED, CoCreateInstance, CoInitializeEx, CoUninitialize,
};
use windows_sys::core::GUID;

use super::handle::wide;
use crate::system::files::Shortcut;
use crate::system::machine::win32::text;

const SHELL_LINK_CLASS: GUID = GUID::from_u128(0x00021401_0000_0000_c000_000000000046);
const SHELL_LINK: GUID = GUID::from_u128(0x000214f9_0000_0000_c000_000000000046);
const PERSIST_FILE: GUID = GUID::from_u128(0x0000010b_0000_0000_c000_000000000046);
const LONGEST_TEXT: i32 = 32_768;
/// `SLGP_RAWPATH`: as it is stored, with its variables.
const AS_STORED: u32 = 4;

type Object<Methods> = *mut *const Methods;
type Get = unsafe extern "system" fn(*mut c_void, *mut u16, i32) -> i32;
type Set = unsafe extern "system" fn(*mut c_void, *const u16) -> i32;

#[repr(C)]
struct Unknown {
    query: unsafe extern "system" fn(*mut c_void, *const GUID, *mut *mut c_void) -> i32,
    _add_reference: usize,
    release: unsafe extern "system" fn(*mut c_void) -> u32,
}

#[repr(C)]
struct ShellLink {
    unknown: Unknown,
    get_path: unsafe extern "system" fn(*mut c_void, *mut u16, i32, *mut c_void, u32) -> i32,
    _id_list: [usize; 2],
    /// Of the description, the working directory and the arguments.
    texts: [Accessors; 3],
    _hotkey_and_window: [usize; 4],
    get_icon: unsafe extern "system" fn(*mut c_void, *mut u16, i32, *mut i32) -> i32,
    set_icon: unsafe extern "system" fn(*mut c_void, *const u16, i32) -> i32,
    _relative_path_and_resolve: [usize; 2],
    set_path: Set,
}

#[repr(C)]
struct Accessors(Get, Set);

#[repr(C)]
struct PersistFile {
    unknown: Unknown,
    _class_and_dirty: [usize; 2],
    load: unsafe extern "system" fn(*mut c_void, *const u16, u32) -> i32,
    save: unsafe extern "system" fn(*mut c_void, *const u16, i32) -> i32,
}

fn succeeded(code: i32) -> io::Result<()> {
    if code < 0 { Err(io::Error::other(format!("the shell answered {code:#010x}"))) } else { Ok(()) }
}

/// Gives `work` a new link, through each of its two interfaces.
fn with_link<T>(work: impl FnOnce(Object<ShellLink>, Object<PersistFile>) -> io::Result<T>) -> io::Result<T> {
    let (mut link, mut file) = (null_mut(), null_mut());
    // SAFETY: an object starts with a pointer to its methods, laid out as above, and each is released once.
    unsafe {
        succeeded(CoInitializeEx(null_mut(), COINIT_APARTMENTTHREADED as u32))?;
        let made =
            CoCreateInstance(&SHELL_LINK_CLASS, null_mut(), CLSCTX_INPROC_SERVER, &SHELL_LINK, &mut link);
        let done = succeeded(made)
            .and_then(|()| {
                succeeded(((**link.cast::<*const Unknown>()).query)(link, &PERSIST_FILE, &mut file))
            })
            .and_then(|()| work(link.cast(), file.cast()));
        for object in [file, link].into_iter().filter(|object| !object.is_null()) {
            ((**object.cast::<*const Unknown>()).release)(object);
        }
        CoUninitialize();
        done
    }
}

pub(in crate::system::files) fn read_shortcut(path: &Path) -> io::Result<Shortcut> {
    // SAFETY: the objects are alive, and each buffer is as large as is said.
    with_link(|link, file| unsafe {
        succeeded(((**file).load)(file.cast(), wide(path).as_ptr(), 0))?;
        let read = |get: &mut dyn FnMut(*mut u16) -> i32| {
            let mut buffer = vec![0; LONGEST_TEXT as usize];
            succeeded(get(buffer.as_mut_ptr())).map(|()| text(&buffer))
        };
        let (methods, link, mut icon_number) = (&**link, link.cast(), 0);
        let [description, working_dir, arguments] = methods
            .texts
            .each_ref()
            .map(|Accessors(get, _)| read(&mut |buffer| get(link, buffer, LONGEST_TEXT)));
        let target =
            read(&mut |buffer| (methods.get_path)(link, buffer, LONGEST_TEXT, null_mut(), AS_STORED))?;
        let icon = read(&mut |buffer| (methods.get_icon)(link, buffer, LONGEST_TEXT, &mut icon_number))?;
        Ok(Shortcut {
            target,
            arguments: arguments?,
            working_dir: working_dir?,
            description: description?,
            icon: (icon, icon_number),
        })
    })
}

pub(in crate::system::files) fn write_shortcut(path: &Path, shortcut: &Shortcut) -> io::Result<()> {
    let Shortcut { target, arguments, working_dir, description, icon } = shortcut;
    // SAFETY: the objects are alive, and each text ends in a zero.
    with_link(|link, file| unsafe {
        let (methods, link) = (&**link, link.cast());
        succeeded((methods.set_path)(link, wide(target).as_ptr()))?;
        for (Accessors(_, set), text) in methods.texts.iter().zip([description, working_dir, arguments]) {
            succeeded(if text.is_empty() { 0 } else { set(link, wide(text).as_ptr()) })?;
        }
        succeeded(if icon.0.is_empty() {
            0
        } else {
            (methods.set_icon)(link, wide(&icon.0).as_ptr(), icon.1)
        })?;
        succeeded(((**file).save)(file.cast(), wide(path).as_ptr(), 1))
    })
}
