//! Packages, whichever manager installs them.

mod apk;
mod apt;
mod dnf;
pub(crate) mod dpkg;
mod index;
mod install;
pub(crate) mod lock_wait;
mod outlook;
mod pacman;
pub(crate) mod repositories;
mod rpm;
pub(crate) mod runs;
mod version;
mod windows;
mod zypper;

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use camino::{Utf8Path, Utf8PathBuf};
pub(crate) use dnf::DNF_FOLDERS;
pub(crate) use index::{IndexState, Refresh, new_index};
pub(crate) use install::Wanted;
pub(crate) use lock_wait::explained;
pub(crate) use outlook::{Expected, PackageOutlook, Reach};
pub(crate) use pacman::PACMAN_FILE;
pub(crate) use version::Requirement;
pub(crate) use windows::{REBOOT_IS_DUE, compare_dotted};

use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::{Reader, Writer};
use crate::value::Map;

/// The packages that are on this machine, whole or in part.
#[derive(Default)]
pub(crate) struct Inventory {
    /// A name has its architecture (`:i386`, `.i686`) only if that is foreign.
    pub packages: BTreeMap<String, Package>,
    /// The other names that installed packages answer to.
    pub provided: HashSet<String>,
    /// Those whose triggers are still to be run.
    triggered: Vec<String>,
    /// The endings of a name that go without saying, such as `:amd64` and `:all`.
    native: Vec<String>,
    ignores_case: bool,
}

pub(crate) struct Package {
    /// Versions that are installed side by side, as kernels are, have commas between them, the latest last.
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
    /// Change a held package that is named, and hold it again.
    pub update_holds: bool,
    /// With apt, fail rather than remove a package.
    pub spares_others: bool,
    /// Only fill the manager's cache.
    pub download_only: bool,
    /// Whether [`Offer::versions`] is needed, rather than [`Offer::candidate`].
    pub every_version: bool,
    /// Options that only dnf and yum know, such as `enablerepo`, with their values.
    pub dnf: Vec<(&'static str, String)>,
    /// What goes on the command line of a Windows installer or uninstaller.
    pub installer_flags: Option<String>,
    /// Set once one of those has said that Windows must restart.
    pub reboot_is_due: Arc<AtomicBool>,
    pub environment: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Apt,
    Dnf,
    Zypper,
    Pacman,
    Apk,
    Windows,
}

/// What there is to know about a manager without running it.
pub(crate) struct Profile {
    pub family: Family,
    /// What the name of a package file must end in.
    pub file_suffix: &'static str,
    /// The files and folders that say which repositories there are.
    sources: &'static [&'static str],
    /// The folder of the repositories' index.
    index: &'static str,
    /// The folders below which downloaded packages are kept.
    downloads: &'static [&'static str],
}

/// The packages of a group.
#[derive(Default)]
pub(crate) struct Group {
    pub mandatory: Vec<String>,
    pub default: Vec<String>,
    pub optional: Vec<String>,
    pub conditional: Vec<String>,
}

/// Each change is one transaction that never prompts, and waits for a lock that another program holds.
pub(crate) trait PackageManager: Sync {
    fn profile(&self) -> &'static Profile;

    fn inventory(&self, host: &Reader) -> Result<Inventory>;

    fn compare(&self, one: &str, other: &str) -> Ordering;

    /// A name that no repository knows has no entry.
    fn offers(&self, host: &Reader, names: &[&str], options: &Options) -> Result<BTreeMap<String, Offer>>;

    /// Whether it is sure, without asking the manager, that the repositories have packages of these very names.
    fn knows(&self, _host: &Reader, _names: &[&str]) -> bool {
        false
    }

    /// `None` if it cannot be told.
    fn reach(&self, _host: &Reader, _names: &[&str]) -> Option<Reach> {
        None
    }

    /// Does what its transactions have put off.
    fn finish(&self, _host: &Writer) -> Result<()> {
        Ok(())
    }

    /// The new version of each package that [`Self::upgrade`] would install.
    fn upgrades(&self, host: &Reader, options: &Options) -> Result<BTreeMap<String, String>>;

    fn group(&self, _host: &Reader, _name: &str, _options: &Options) -> Result<Group> {
        Err(error!("only dnf, yum and pacman have groups of packages").hint("list them in `pkg.installed`"))
    }

    /// The name, with its architecture, and the version of a package file.
    fn identify(&self, host: &Reader, file: &Utf8Path) -> Result<(String, String)>;

    /// Fetches the index, which is a cache. Says of each source whether it was new, unchanged (`None`) or missing.
    fn refresh(&self, host: &Reader) -> Result<Map>;

    /// Sees to it that the next question is put to a new index.
    fn renew(&self, host: &Reader) -> Result<Map> {
        self.refresh(host)
    }

    fn install(&self, host: &Writer, targets: &[Target], options: &Options) -> Result<()>;

    fn remove(&self, host: &Writer, targets: &[Target], purge: bool, options: &Options) -> Result<()>;

    fn upgrade(&self, host: &Writer, options: &Options) -> Result<()>;

    fn hold(&self, host: &Writer, names: &[&str], held: bool) -> Result<()>;
}

/// Each manager, with its programs and the `ID`s in os-release of the distributions that use it.
const MANAGERS: [(&dyn PackageManager, &[&str], &[&str]); 5] = [
    (&apt::Apt, &[], &["debian", "ubuntu"]),
    (&dnf::Dnf, &["dnf", "dnf5", "yum"], &["rhel", "fedora", "centos", "amzn", "openEuler"]),
    (&zypper::Zypper, &["zypper"], &["suse", "opensuse", "sles", "sled"]),
    (&pacman::Pacman, &["pacman"], &["arch"]),
    (&apk::Apk, &["apk"], &["alpine"]),
];

struct Chosen(&'static dyn PackageManager);

impl Reader {
    /// The manager of this distribution, or of one that it is like, or else the one that is there.
    pub fn package_manager(&self) -> Result<&'static dyn PackageManager> {
        if cfg!(windows) {
            return Ok(&windows::Windows);
        }
        let chosen = self.cached(|| {
            let release = self.release_files().os_release;
            let mut ids = ["ID=", "ID_LIKE="]
                .into_iter()
                .filter_map(|key| release.lines().find_map(|line| line.strip_prefix(key)))
                .flat_map(|value| value.split(['"', '\'', ' ']));
            ids.find_map(|id| MANAGERS.iter().find(|(.., known)| known.contains(&id)))
                .or_else(|| MANAGERS.first().filter(|_| apt::is_in_use(self)))
                .or_else(|| {
                    MANAGERS
                        .iter()
                        .find(|(_, programs, _)| programs.iter().any(|name| self.which(name).is_some()))
                })
                .map(|(manager, ..)| Chosen(*manager))
                .ok_or_else(|| {
                    error!("this host has none of apt, dnf, yum, zypper, pacman and apk")
                        .hint("run its package manager with `cmd.run`")
                })
        })?;
        Ok(chosen.0)
    }

    pub fn package_family(&self) -> Result<Family> {
        Ok(self.package_manager()?.profile().family)
    }

    /// Whether `location` is a file on this host that an earlier state of this dry run would or may write.
    pub fn awaits_file(&self, location: &str) -> bool {
        let path = Utf8Path::new(location.trim_start_matches("file://"));
        let made = Creation::File(path.into());
        path.is_absolute() && (self.is_pending(&made) || !self.is_file(path) && self.may_appear(&made))
    }

    pub fn packages(&self) -> Result<Arc<Inventory>> {
        self.cached(|| self.package_manager()?.inventory(self))
    }
}

/// Whether a path is among those that say what a manager installs, and how.
pub(crate) fn is_setting(path: &str) -> bool {
    let places = "/etc/apt /etc/dpkg /usr/sbin/policy-rc.d /usr/share/keyrings /etc/yum /etc/dnf /etc/pki/rpm-gpg \
                  /etc/zypp /etc/pacman /etc/apk";
    places.split(' ').any(|place| path.starts_with(place))
}

/// Managers read options, patterns, groups and requests to remove in what should be a name.
fn check_names(names: &[&str]) -> Result<()> {
    let is_plain = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && !name.ends_with('-')
            && name
                .chars()
                .all(|character| character.is_ascii_alphanumeric() || "+-.:_@()".contains(character))
    };
    names.iter().find(|name| !is_plain(name)).map_or(Ok(()), |name| {
        Err(error!("'{name}' is not the name of a package")
            .hint("list several under `pkgs`, with no wildcard"))
    })
}

/// The flags whose conditions hold.
pub(crate) fn flags<const N: usize>(choices: [(bool, &str); N]) -> impl Iterator<Item = &str> {
    choices.into_iter().filter_map(|(wanted, flag)| wanted.then_some(flag))
}

impl Offer {
    /// Notes a version, where the latest is the one that would be chosen.
    fn add(&mut self, version: &str, compare: fn(&str, &str) -> Ordering) {
        if self.candidate.as_ref().is_none_or(|best| compare(best, version).is_lt()) {
            self.candidate = Some(version.to_owned());
        }
        if !self.versions.iter().any(|known| known == version) {
            self.versions.push(version.to_owned());
        }
    }
}

impl Target {
    /// `NAME`, `NAME=VERSION` or a path, as most managers take it.
    fn word(&self) -> String {
        match &self.origin {
            Origin::Candidate => self.name.clone(),
            Origin::Version(version) => format!("{}={version}", self.name),
            Origin::File(path) => path.to_string(),
        }
    }
}

impl Inventory {
    /// A name without an architecture that goes without saying.
    pub fn normal<'a>(&self, name: &'a str) -> &'a str {
        self.native.iter().find_map(|ending| name.strip_suffix(ending.as_str())).unwrap_or(name)
    }

    /// A name as it is listed here, if it is.
    pub fn spelled<'a>(&'a self, name: &'a str) -> &'a str {
        if !self.ignores_case {
            return self.normal(name);
        }
        let lowered = name.to_lowercase();
        self.packages.keys().find(|known| known.to_lowercase() == lowered).map_or(name, String::as_str)
    }

    pub fn get(&self, name: &str) -> Option<&Package> {
        self.packages.get(self.spelled(name))
    }

    /// The latest version of a package that is properly installed.
    pub fn version(&self, name: &str) -> Option<&str> {
        self.versions(name).last()
    }

    /// Whether a package of this name is installed, or one that provides it.
    pub fn satisfies(&self, name: &str) -> bool {
        self.version(name).is_some() || self.provided.contains(name)
    }

    /// Every version that is properly installed, with commas between them, or `""`.
    pub fn shown_version(&self, name: &str) -> String {
        self.versions(name).collect::<Vec<_>>().join(",")
    }

    pub fn versions(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        let installed = self.get(name).filter(|package| package.presence == Presence::Installed);
        installed.into_iter().flat_map(|package| package.version.split(','))
    }

    /// Notes a version that is properly installed, beside any other.
    fn add(&mut self, name: &str, version: &str, compare: fn(&str, &str) -> Ordering) {
        let mut versions: Vec<_> = self.versions(name).chain([version]).collect();
        versions.sort_by(|one, other| compare(one, other));
        versions.dedup();
        let package = Package { version: versions.join(","), presence: Presence::Installed, held: false };
        self.packages.insert(self.spelled(name).to_owned(), package);
    }

    fn mark_held<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        for name in names {
            if let Some(package) = self.packages.get_mut(name) {
                package.held = true;
            }
        }
    }

    pub fn held(&self) -> impl Iterator<Item = &String> {
        self.packages.iter().filter(|(_, package)| package.held).map(|(name, _)| name)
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
    apt::lists::fuzz(text);
    let (one, other) = text.split_once('\n').unwrap_or_default();
    assert_eq!(dpkg::compare(one, other), dpkg::compare(other, one).reverse());
    for compare in [rpm::compare, pacman::compare, apk::compare] {
        assert_eq!(compare(one, other), compare(other, one).reverse());
    }
    repositories::fuzz(text);
    if let Ok(requirement) = Requirement::parse(one) {
        requirement.accepts(&apt::Apt, other);
    }
}
