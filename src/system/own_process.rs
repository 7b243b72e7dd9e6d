//! The program's own executable and process, while it starts and has one thread.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::Duration;
use std::{env, process};

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use nix::sys::stat::{Mode, umask};

use crate::error::{Error, OrFail, Result, error};

/// How long other versions stay beside a new one, for controllers that have not been upgraded.
const KEEP_OTHERS: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Gives this freshly uploaded executable its lasting name, once all of it is on the disk.
pub(crate) fn install(path: &Path) -> Result<()> {
    env::args_os()
        .next()
        .ok_or_else(|| std::io::ErrorKind::NotFound.into())
        .and_then(|upload| File::open(&upload)?.sync_all().and_then(|()| fs::rename(&upload, path)))
        .or_fail(|| format!("cannot install {}", path.display()))?;
    for entry in path.parent().and_then(|cache| fs::read_dir(cache).ok()).into_iter().flatten().flatten() {
        let age =
            entry.metadata().and_then(|about| about.modified()).ok().and_then(|time| time.elapsed().ok());
        let ours = entry.file_name().as_encoded_bytes().starts_with(b"helper-");
        if ours && entry.path() != path && age.is_some_and(|age| age > KEEP_OTHERS) {
            // Tidying is never worth failing a run for.
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

pub(crate) fn set_search_path(template: &str) {
    let path = ["PATH", "HOME"].iter().fold(template.to_owned(), |path, name| {
        let value = env::var(name).unwrap_or_default();
        path.replace(&format!("${{{name}}}"), &value).replace(&format!("${name}"), &value)
    });
    // SAFETY: no other thread has been started yet.
    unsafe { env::set_var("PATH", path) };
}

pub(crate) fn set_umask(mask: u32) {
    umask(Mode::from_bits_truncate(mask as libc::mode_t));
}

/// The bytes that `ulimit -v` allows, if it is set.
pub(crate) fn address_space_limit() -> Option<usize> {
    let (soft, _) = getrlimit(Resource::RLIMIT_AS).ok()?;
    usize::try_from(soft).ok().filter(|_| soft != RLIM_INFINITY)
}

/// glibc reserves 64 MiB for each thread's heap, which would use up a limited address space.
pub(crate) fn fit_address_space() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if address_space_limit().is_some() {
        // SAFETY: no other thread has been started yet.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

/// Replaces this process, so it returns only if that fails.
pub(crate) fn become_shell(command: &str) -> Error {
    error!("cannot run /bin/sh: {}", process::Command::new("/bin/sh").args(["-c", "--", command]).exec())
}
