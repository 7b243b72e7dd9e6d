//! Where brine keeps its own files on a host.

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::{OrFail, Result};

/// Moves all of them below one folder, so that several hosts can share a machine.
pub(crate) const ROOT_VARIABLE: &str = "BRINE_HOST_ROOT";

pub(crate) struct Places {
    pub grains_file: Option<Utf8PathBuf>,
    pub lock_file: Utf8PathBuf,
}

impl Places {
    /// A minion keeps its grains beside its configuration.
    pub fn for_minion(config_dir: &Utf8Path) -> Self {
        Self { grains_file: Some(config_dir.join("grains")), ..Self::of_this_machine() }
    }

    /// The controller is nobody's host, so it stores no grains.
    pub fn for_controller() -> Self {
        Self { grains_file: None, ..Self::of_this_machine() }
    }

    /// Where `cp.cache_*` put files.
    pub fn cache() -> Result<Utf8PathBuf> {
        match std::env::var(ROOT_VARIABLE) {
            Ok(root) => Ok(Utf8Path::new(&root).join("cache")),
            Err(_) if nix::unistd::geteuid().is_root() => Ok("/var/cache/brine".into()),
            Err(_) => {
                let home =
                    std::env::var("HOME").or_fail(|| "cannot find the home directory for the cache")?;
                Ok(Utf8Path::new(&home).join(".cache/brine/host"))
            }
        }
    }

    pub fn of_this_machine() -> Self {
        if let Ok(root) = std::env::var(ROOT_VARIABLE) {
            let root = Utf8Path::new(&root);
            return Self { grains_file: Some(root.join("grains")), lock_file: root.join("run.lock") };
        }
        let user = nix::unistd::geteuid();
        // Root's lock is where no other user can take it first.
        let lock_file =
            if user.is_root() { "/run/brine.lock".into() } else { format!("/tmp/brine-{user}.lock") };
        Self { grains_file: Some("/etc/salt/grains".into()), lock_file: lock_file.into() }
    }
}
