//! The files that a host in namespaces starts from. It never writes to them.

use std::fs::{self, File};

use camino::{Utf8Path, Utf8PathBuf};

use super::{Order, output_of};
use crate::error::{OrFail, Result, error};

/// What formulas take for granted on a server.
const PACKAGES: &str =
    "--include=systemd-sysv,dbus,ca-certificates,curl,gnupg,iproute2,procps,python3,sudo,tzdata,netbase";

pub(super) fn of(order: &Order) -> Result<Utf8PathBuf> {
    if let Some(folder) = &order.system.folder {
        return checked(folder);
    }
    let (suite, mirror) = order.system.release().ok_or_else(|| {
        error!("'{}' needs a container engine", order.system.name)
            .hint("start Docker or Podman, or give --as a Debian, an Ubuntu or the path of a root folder")
    })?;
    let (all, folder) = (order.cache.join("roots"), order.cache.join("roots").join(suite));
    let failed = || format!("cannot write in {all}");
    let lock = fs::create_dir_all(&all)
        .and_then(|()| File::create(folder.with_extension("lock")))
        .or_fail(failed)?;
    lock.lock().or_fail(failed)?;
    if !folder.exists() {
        (order.tell)(&format!("installing {} in {folder}, once", order.system.name));
        let part = folder.with_extension("part");
        output_of(&["rm", "-rf", "--one-file-system", part.as_str()])?;
        // What it mounts then goes away with it, however it ends.
        let install =
            ["unshare", "--mount", "debootstrap", "--variant=minbase", "--force-check-gpg", PACKAGES];
        let components =
            if mirror.contains("ubuntu") { "--components=main,universe" } else { "--components=main" };
        output_of(&[&install[..], &[components, suite, part.as_str(), mirror]].concat()).map_err(
            |cause| {
                cause.hint("install debootstrap and that system's archive keyring, or a container engine")
            },
        )?;
        fs::rename(&part, &folder).or_fail(failed)?;
    }
    Ok(folder)
}

fn checked(folder: &Utf8Path) -> Result<Utf8PathBuf> {
    let real = folder.canonicalize_utf8().or_fail(|| format!("cannot find {folder}"))?;
    if real == "/" {
        return Err(error!("{folder} is this machine itself").hint("name a folder that holds another system"));
    }
    match ["bin/sh", "usr/bin/sh"].iter().any(|shell| real.join(shell).symlink_metadata().is_ok()) {
        true => Ok(real),
        false => Err(error!("{folder} has no /bin/sh").hint("name a folder that holds a whole system")),
    }
}
