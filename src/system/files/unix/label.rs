//! The SELinux type that the policy has for a new file's name. Left alone, the file would get its folder's.

use std::fs;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use super::anchored::Anchored;
use crate::system::files::Kind;

const ATTRIBUTE: &str = "security.selinux";
const PROGRAMS: [&str; 2] = ["/usr/sbin/matchpathcon", "/usr/bin/matchpathcon"];

/// A context is `user:role:type` and perhaps a level.
fn parts(context: &str) -> Vec<&str> {
    context.trim_end_matches(['\0', '\n']).splitn(4, ':').collect()
}

/// Such a type was given by hand, as to a container's volume, and restorecon leaves it too.
fn is_customizable(kind: &str) -> bool {
    let config = fs::read_to_string("/etc/selinux/config").unwrap_or_default();
    let policy = config.lines().find_map(|line| line.trim().strip_prefix("SELINUXTYPE=")).unwrap_or_default();
    let types = fs::read_to_string(format!("/etc/selinux/{policy}/contexts/customizable_types"));
    types.is_ok_and(|types| types.lines().any(|line| line.trim() == kind))
}

/// Labels `made`, which is beside `target`, as if it had that one's name.
pub(super) fn label(target: &Anchored, made: &Path, kind: &Kind) -> io::Result<()> {
    if !Path::new("/sys/fs/selinux/enforce").exists() {
        return Ok(());
    }
    let (place, program) = (target.through_proc(), PROGRAMS.into_iter().find(|it| Path::new(it).exists()));
    let made = place.with_file_name(made);
    // A file system such as NFS has one label for all its files, and takes no other.
    let (Some(program), Ok(Some(old))) = (program, xattr::get(&made, ATTRIBUTE)) else { return Ok(()) };
    let path = place.parent().unwrap_or(&place).canonicalize()?.join(&target.name);
    let kind = match kind {
        Kind::Directory => "dir",
        Kind::Link(_) => "lnk_file",
        _ => "file",
    };
    let answer =
        Command::new(program).args(["-n", "-m", kind]).arg(path).stdin(Stdio::null()).output()?.stdout;
    let (old, answer) = (String::from_utf8_lossy(&old), String::from_utf8_lossy(&answer));
    let (mut context, wanted) = (parts(&old), parts(&answer));
    match (context.get_mut(2), wanted.get(2)) {
        (Some(own), Some(wanted)) if own != wanted && !is_customizable(own) => *own = wanted,
        _ => return Ok(()),
    }
    match xattr::set(made, ATTRIBUTE, (context.join(":") + "\0").as_bytes()) {
        Err(cause) if cause.raw_os_error() == Some(libc::EOPNOTSUPP) => Ok(()),
        done => done,
    }
}
