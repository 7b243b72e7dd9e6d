//! Packages, whichever manager installs them.

mod apt;
mod dpkg;
mod index;
mod install;
mod version;

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
pub(crate) use index::{IndexState, Refresh};
pub(crate) use install::Wanted;
pub(crate) use version::Requirement;

use crate::error::{Result, error};
use crate::system::{Reader, Writer};
use crate::value::Map;

/// The packages that are on this machine, whole or in part.
#[derive(Default)]
pub(crate) struct Inventory {
    /// A name has `:ARCH` only if the architecture is foreign.
    pub packages: BTreeMap<String, Package>,
    /// The other names that installed packages answer to.
    pub provided: HashSet<String>,
    pub architecture: String,
}

pub(crate) struct Package {
    pub version: String,
    pub presence: Presence,
    pub held: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Installed,
    /// An installation or removal stopped half-way.
    Broken,
    /// Removed, but for its configuration files.
    Remnant,
}

/// What the repositories have of a package.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Offer {
    /// The version that the manager would choose.
    pub candidate: Option<String>,
    pub versions: Vec<String>,
}

/// Something to install.
pub(crate) struct Target {
    pub name: String,
    pub origin: Origin,
}

pub(crate) enum Origin {
    Candidate,
    Version(String),
    File(Utf8PathBuf),
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    /// The repository or release to prefer.
    pub from_repo: Option<String>,
    pub skip_verify: bool,
    pub recommends: Option<bool>,
    /// Take a package's configuration files over edited ones.
    pub new_configuration: bool,
    pub reinstall: bool,
    pub downgrade: bool,
    /// Go ahead with whatever the manager finds dangerous.
    pub force: bool,
    /// Let an upgrade add and remove packages.
    pub full_upgrade: bool,
    pub environment: Vec<(String, String)>,
}

/// Each change is one transaction that never prompts, and waits for a lock that another program holds.
pub(crate) trait PackageManager {
    fn inventory(&self, host: &Reader) -> Result<Arc<Inventory>>;

    fn compare(&self, one: &str, other: &str) -> Ordering;

    /// A name that no repository knows has no entry.
    fn offers(&self, host: &Reader, names: &[&str], options: &Options) -> Result<BTreeMap<String, Offer>>;

    /// The new version of each package that [`Self::upgrade`] would install.
    fn upgrades(&self, host: &Reader, options: &Options) -> Result<BTreeMap<String, String>>;

    /// What the name of a package file must end in.
    fn file_suffix(&self) -> &'static str;

    /// The name, with its architecture, and the version of a package file.
    fn identify(&self, host: &Reader, file: &Utf8Path) -> Result<(String, String)>;

    /// The files and folders that say which repositories there are, and the folder of their index.
    fn index_paths(&self) -> (&'static [&'static str], &'static str);

    /// Fetches the index, which is a cache. Says of each source whether it was new, unchanged (`None`) or missing.
    fn refresh(&self, host: &Reader) -> Result<Map>;

    fn install(&self, host: &Writer, targets: &[Target], options: &Options) -> Result<()>;

    fn remove(&self, host: &Writer, names: &[&str], purge: bool, options: &Options) -> Result<()>;

    fn upgrade(&self, host: &Writer, options: &Options) -> Result<()>;

    fn hold(&self, host: &Writer, names: &[&str], held: bool) -> Result<()>;
}

impl Reader {
    pub fn package_manager(&self) -> Result<&'static dyn PackageManager> {
        if apt::is_in_use(self) {
            return Ok(&apt::Apt);
        }
        Err(error!("this host does not use apt, the only package manager that brine drives")
            .hint("run its package manager with `cmd.run`"))
    }

    pub fn packages(&self) -> Result<Arc<Inventory>> {
        self.package_manager()?.inventory(self)
    }
}

impl Inventory {
    /// A name without an architecture that goes without saying.
    pub fn normal<'a>(&self, name: &'a str) -> &'a str {
        match name.rsplit_once(':') {
            Some((bare, architecture)) if architecture == self.architecture || architecture == "all" => bare,
            _ => name,
        }
    }

    pub fn get(&self, name: &str) -> Option<&Package> {
        self.packages.get(self.normal(name))
    }

    /// The version of a package that is properly installed.
    pub fn version(&self, name: &str) -> Option<&str> {
        self.get(name)
            .filter(|package| package.presence == Presence::Installed)
            .map(|package| &*package.version)
    }

    pub fn is_held(&self, name: &str) -> bool {
        self.get(name).is_some_and(|package| package.held)
    }

    /// Names and versions.
    pub fn with_presence(&self, presence: Presence) -> impl Iterator<Item = (&str, &str)> {
        let packages = self.packages.iter().filter(move |(_, package)| package.presence == presence);
        packages.map(|(name, package)| (&**name, &*package.version))
    }
}

#[cfg(fuzzing)]
pub(crate) fn fuzz(text: &str) {
    dpkg::parse(text);
    apt::parse_policy(text);
    let (one, other) = text.split_once('\n').unwrap_or_default();
    assert_eq!(dpkg::compare(one, other), dpkg::compare(other, one).reverse());
    if let Ok(requirement) = Requirement::parse(one) {
        requirement.accepts(&apt::Apt, other);
    }
}
