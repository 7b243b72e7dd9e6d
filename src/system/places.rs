//! Where brine keeps its own files on a host.

#[cfg(feature = "controller")]
use camino::Utf8Path;
use camino::Utf8PathBuf;

use crate::error::{Result, error};

/// Moves all of them below one folder, so that several hosts can share a machine.
pub(crate) const ROOT_VARIABLE: &str = "BRINE_HOST_ROOT";

pub(crate) struct Places {
    pub grains_file: Option<Utf8PathBuf>,
    pub lock_file: Utf8PathBuf,
    /// A folder, perhaps not made yet, for what must outlast a run. `None` for a user without a home.
    pub state: Option<Utf8PathBuf>,
    cache: Option<Utf8PathBuf>,
}

fn folder_in(variable: &str) -> Option<Utf8PathBuf> {
    std::env::var(variable).ok().filter(|path| !path.is_empty()).map(Into::into)
}

impl Places {
    /// A minion keeps its grains beside its configuration.
    #[cfg(feature = "controller")]
    pub fn for_minion(config_dir: &Utf8Path) -> Self {
        Self { grains_file: Some(config_dir.join("grains")), ..Self::of_this_machine() }
    }

    /// The controller is nobody's host, so it stores nothing.
    #[cfg(feature = "controller")]
    pub fn for_controller() -> Self {
        Self { grains_file: None, state: None, ..Self::of_this_machine() }
    }

    /// A place beside the lock, which is gone after a boot.
    pub fn transient(&self, name: &str) -> Utf8PathBuf {
        self.lock_file.with_extension(name)
    }

    /// Where a note for later runs belongs, and where it goes if it cannot be written there.
    pub fn note_files(&self, name: &str) -> Option<[Utf8PathBuf; 2]> {
        Some([self.state.as_ref()?.join(name), self.transient(name)])
    }

    /// Where `cp.cache_*` put files.
    pub fn cache() -> Result<Utf8PathBuf> {
        Self::of_this_machine().cache.ok_or_else(|| error!("cannot find the home directory for the cache"))
    }

    pub fn of_this_machine() -> Self {
        let Some(root) = folder_in(ROOT_VARIABLE) else { return Self::usual() };
        Self {
            grains_file: Some(root.join("grains")),
            lock_file: root.join("run.lock"),
            state: Some(root.join("state")),
            cache: Some(root.join("cache")),
        }
    }

    #[cfg(unix)]
    fn usual() -> Self {
        let user = nix::unistd::geteuid();
        let own = |roots: &str, in_home: &str| match user.is_root() {
            true => Some(roots.into()),
            false => folder_in("HOME").map(|home| home.join(in_home)),
        };
        // Root's lock is where no other user can take it first.
        let lock_file =
            if user.is_root() { "/run/brine.lock".into() } else { format!("/tmp/brine-{user}.lock") };
        Self {
            grains_file: Some("/etc/salt/grains".into()),
            lock_file: lock_file.into(),
            state: own("/var/lib/brine", ".local/state/brine"),
            cache: own("/var/cache/brine", ".cache/brine/host"),
        }
    }

    /// Any user may make a folder in ProgramData, so what brine later trusts stays in the user's profile.
    #[cfg(windows)]
    fn usual() -> Self {
        let own = folder_in("LOCALAPPDATA")
            .or_else(|| Some(folder_in("USERPROFILE")?.join(r"AppData\Local")))
            .map(|local| local.join("brine"));
        let shared = folder_in("ProgramData").unwrap_or_else(|| r"C:\ProgramData".into());
        // All administrators share one lock, where no other user can take it first.
        let lock_file = match own.as_ref().filter(|_| !super::machine::win32::is_administrator()) {
            Some(own) => own.join("run.lock"),
            None => super::machine::win32::windows_folder().join("brine.lock"),
        };
        Self {
            grains_file: Some(shared.join(r"Salt Project\Salt\conf\grains")),
            lock_file,
            state: own.as_ref().map(|own| own.join("state")),
            cache: own.map(|own| own.join("cache")),
        }
    }
}
