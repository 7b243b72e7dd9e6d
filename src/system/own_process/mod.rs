//! The program's own executable and process.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::env;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

#[cfg(feature = "controller")]
pub(crate) use os::address_space_limit;
pub(crate) use os::{become_shell, outlive_session, set_umask};

use crate::error::{OrFail, Result};

/// How long other versions stay beside a new one, for controllers that have not been upgraded.
const KEEP_OTHERS: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Gives this freshly uploaded executable its lasting name, once all of it is on the disk.
pub(crate) fn install(path: &Path) -> Result<()> {
    env::args_os()
        .next()
        .ok_or_else(|| std::io::ErrorKind::NotFound.into())
        .and_then(|upload| File::open(&upload)?.sync_all().and_then(|()| fs::rename(&upload, path)))
        .or_fail(|| format!("cannot install {}", path.display()))?;
    remove_old_helpers(path);
    Ok(())
}

/// Those beside the one at `path`.
pub(crate) fn remove_old_helpers(path: &Path) {
    for entry in path.parent().and_then(|cache| fs::read_dir(cache).ok()).into_iter().flatten().flatten() {
        let age =
            entry.metadata().and_then(|about| about.modified()).ok().and_then(|time| time.elapsed().ok());
        let ours = entry.file_name().as_encoded_bytes().starts_with(b"helper-");
        if ours && entry.path() != path && age.is_some_and(|age| age > KEEP_OTHERS) {
            // Tidying is never worth failing a run for.
            let _ = fs::remove_file(entry.path());
        }
    }
}

pub(crate) fn set_search_path(template: &str) {
    let path = ["PATH", "HOME"].iter().fold(template.to_owned(), |path, name| {
        let value = env::var(name).unwrap_or_default();
        path.replace(&format!("${{{name}}}"), &value).replace(&format!("${name}"), &value)
    });
    // SAFETY: no other thread has been started yet.
    unsafe { env::set_var("PATH", path) };
}

/// glibc reserves 64 MiB for each thread's heap, which would use up a limited address space.
#[cfg(feature = "controller")]
pub(crate) fn fit_address_space() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if address_space_limit().is_some() {
        // SAFETY: no other thread has been started yet.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}
