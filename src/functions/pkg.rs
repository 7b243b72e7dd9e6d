//! `pkg.*`

use std::collections::BTreeMap;

use super::cmd::Variables;
use super::functions;
use crate::arguments::{Arguments, Call, Filled, FromValue, arguments};
use crate::error::{Result, error};
use crate::pattern::{has_wildcard, wildcard};
use crate::system::packages::{Inventory, Options, Presence, Refresh, Requirement, Wanted};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// Package names, each alone or as `name: text`.
pub(crate) struct PackageList(pub Vec<(String, Option<String>)>);

impl FromValue for PackageList {
    fn from_value(value: Value) -> Result<Self> {
        let mut packages = Vec::new();
        for item in value.one_or_many().iter().cloned() {
            let pairs = match item {
                Value::Map(pairs) => pairs,
                name => map! { name => () },
            };
            for (name, text) in pairs {
                packages.push((String::from_value(name)?, Filled::from_value(text)?.0));
            }
        }
        Ok(Self(packages))
    }
}

/// The packages that `pkgs` lists, or else `name` at `version`.
pub(crate) fn wanted(
    host: &Reader,
    name: Option<&str>,
    version: Option<&str>,
    pkgs: Option<&PackageList>,
) -> Result<Vec<Wanted>> {
    let listed: Vec<_> = match (pkgs, name) {
        (Some(PackageList(list)), _) => {
            list.iter().map(|(name, version)| (&**name, version.as_deref())).collect()
        }
        (None, Some(names)) => names.split(',').map(|name| (name.trim(), version)).collect(),
        (None, None) => return Err(error!("no package is named").hint("give `name` or `pkgs`")),
    };
    let inventory = host.packages()?;
    let mut versions = indexmap::IndexMap::new();
    for (name, version) in listed {
        let (name, version) =
            name.split_once('=').map_or((name, version), |(name, version)| (name, Some(version)));
        if versions.insert(inventory.normal(name), version).is_some_and(|earlier| earlier != version) {
            return Err(error!("{name} is listed twice, with different versions").hint("keep one"));
        }
    }
    let wanted = versions.into_iter().map(|(name, version)| {
        let latest = version == Some("latest");
        let version = version.filter(|_| !latest).map(Requirement::parse).transpose()?;
        Ok(Wanted { name: name.to_owned(), version, latest })
    });
    wanted.collect()
}

/// The parts of `EPOCH:VERSION-RELEASE`.
fn version_parts(name: &str, whole: &str) -> Map {
    let (epoch, rest) = whole.split_once(':').map_or((None, whole), |(epoch, rest)| (Some(epoch), rest));
    let (version, release) = rest.rsplit_once('-').unwrap_or((rest, ""));
    let mut parts = map! { "name" => name, "version" => version, "release" => release };
    if let Some(epoch) = epoch {
        parts.set("epoch", epoch);
    }
    parts
}

pub(crate) fn from_to(old: &str, new: &str) -> Map {
    map! { "old" => old, "new" => new }
}

/// The old and new version of each package that gained, lost or changed this presence.
pub(crate) fn differences(before: &Inventory, after: &Inventory, presence: Presence) -> Map {
    let mut versions = BTreeMap::<_, [&str; 2]>::new();
    for (side, inventory) in [before, after].into_iter().enumerate() {
        for (name, version) in inventory.with_presence(presence) {
            versions.entry(name).or_default()[side] = version;
        }
    }
    versions
        .into_iter()
        .filter(|(_, [old, new])| old != new)
        .map(|(name, [old, new])| (name, from_to(old, new)))
        .collect()
}

/// Salt's `changes` for a removal or a purge.
pub(crate) fn removals(before: &Inventory, after: &Inventory, purge: bool) -> Map {
    let mut installed = differences(before, after, Presence::Broken);
    installed.extend(differences(before, after, Presence::Installed));
    let remnants = differences(before, after, Presence::Remnant);
    if !purge || (installed.is_empty() && remnants.is_empty()) {
        return installed;
    }
    map! { "removed" => remnants, "installed" => installed }
}

/// Names and versions of the packages that `wanted` would have removed or purged. Names may have wildcards.
pub(crate) fn removable(host: &Reader, wanted: &[Wanted], purge: bool) -> Result<BTreeMap<String, String>> {
    let (manager, inventory) = (host.package_manager()?, host.packages()?);
    let mut found = BTreeMap::new();
    for Wanted { name, version, .. } in wanted {
        let named: Vec<_> = if has_wildcard(name) {
            inventory.packages.iter().filter(|(candidate, _)| wildcard(name, candidate)).collect()
        } else {
            inventory.packages.get_key_value(name).into_iter().collect()
        };
        let present = named.into_iter().filter(|(_, package)| {
            (purge || package.presence != Presence::Remnant)
                && version.as_ref().is_none_or(|version| version.accepts(manager, &package.version))
        });
        found.extend(present.map(|(name, package)| (name.clone(), package.version.clone())));
    }
    Ok(found)
}

/// How dpkg, and so Salt, words a change of hold.
pub(crate) fn hold_change(held: bool) -> Map {
    if held { from_to("install", "hold") } else { from_to("hold", "install") }
}

/// What `pkg.hold` says of one package.
pub(crate) fn hold_report(name: &str, held: bool, changed: bool) -> Map {
    let comment = format!("{name} is {}", if held { "held" } else { "not held" });
    let changes = if changed { hold_change(held) } else { Map::new() };
    map! { "name" => name, "changes" => changes, "result" => true, "comment" => comment }
}

functions! {
    /// The installed version of a package, or `''`. For several names or a wildcard, a dictionary.
    "pkg.version" Version {
        /// The packages.
        * names,
    } lacks(versions_as_list) => |given, host, _| version(host, &names(given.names)?);

    /// The version that a package could be installed at or upgraded to, or `''`. For several, a dictionary.
    "pkg.latest_version" | "pkg.available_version" LatestVersion {
        /// The packages.
        * names,
        /// `refresh` (true by default), `fromrepo` and `show_installed`.
        .. settings,
    } => |given, host, _| latest_version(host, &names(given.names)?, given.settings);

    /// Whether a package could be installed or upgraded.
    "pkg.upgrade_available" UpgradeAvailable {
        /// The package.
        name: String,
    } => |given, host, _| Ok(latest_version(host, &[given.name], Map::new())?.is_truthy());

    /// -1, 0 or 1 as the first version is earlier than the second, the same or later.
    "pkg.version_cmp" VersionCmp {
        /// A version.
        pkg1: String,
        /// Another.
        pkg2: String,
    } lacks(ignore_epoch) => |given, host, _| Ok(host.package_manager()?.compare(&given.pkg1, &given.pkg2) as i32);

    /// The version of every installed package.
    "pkg.list_pkgs" ListPackages {
        /// Give each version in a list.
        versions_as_list: bool = false,
        /// List instead the packages of which only configuration files are left.
        removed: bool = false,
    } lacks(purge_desired) => |given, host, _| {
        let presence = if given.removed { Presence::Remnant } else { Presence::Installed };
        let shown = |version: &str| if given.versions_as_list { Value::from(vec![version]) } else { version.into() };
        Ok(host.packages()?.with_presence(presence).map(|(name, version)| (name, shown(version))).collect::<Map>())
    };

    /// The new version of every package that can be upgraded.
    "pkg.list_upgrades" ListUpgrades {
        /// Fetch the repositories' index first.
        refresh: bool = true,
        /// Count upgrades that add or remove packages.
        dist_upgrade: bool = true,
        /// The release to prefer.
        fromrepo: Filled<String>,
    } lacks(cache_valid_time) => |given, host, _| {
        host.refresh_packages(Refresh::when(given.refresh))?;
        let options = Options { full_upgrade: given.dist_upgrade, from_repo: given.fromrepo.0, ..Options::default() };
        Ok(host.package_manager()?.upgrades(host, &options)?.into_iter().collect::<Map>())
    };

    /// Fetches the repositories' index.
    "pkg.refresh_db" RefreshDb {} lacks(cache_valid_time, failhard) => |_, host, _| host.fetch_package_index();

    /// Installs or upgrades packages, and returns what changed.
    "pkg.install" Install {
        /// A package, or several with commas between them.
        name: Option<String>,
        /// Fetch the repositories' index first.
        refresh: bool = false,
        /// The release to prefer.
        fromrepo: Filled<String>,
        /// Accept packages that are not signed.
        skip_verify: bool = false,
        /// Packages, each alone or as `name: version`.
        pkgs: Option<PackageList>,
        /// The version of `name`.
        version: Filled<String>,
        /// Install even what is already there.
        reinstall: bool = false,
        /// Whether to install recommended packages; by default as the host is set up.
        install_recommends: Option<bool>,
        /// Variables for the package manager.
        env: Option<Variables>,
    } lacks(sources, debconf, downloadonly, force_yes, force_conf_new, only_upgrade, cache_valid_time)
    => |given, host, _| {
        let wanted = wanted(host, given.name.as_deref(), given.version.0.as_deref(), given.pkgs.as_ref())?;
        let options = Options {
            from_repo: given.fromrepo.0,
            skip_verify: given.skip_verify,
            reinstall: given.reinstall,
            recommends: given.install_recommends,
            environment: given.env.unwrap_or_default().0,
            ..Options::default()
        };
        let before = host.packages()?;
        host.install_packages(&wanted, Refresh::when(given.refresh), &options)?;
        Ok(differences(&before, &*host.packages()?, Presence::Installed))
    };

    /// The `name` and `version` of installed packages; where Debian's tools are not used, also `release` and `epoch`.
    "pkg.info_installed" InfoInstalled {
        /// The packages; by default all.
        * names,
        /// `failhard=False` leaves out a package that is not installed.
        .. options,
    } => |given, host, run| {
        let inventory = host.packages()?;
        let is_debian = run.grains().text("os_family") == Some("Debian");
        let is_strict = !given.names.is_empty() && given.options.get("failhard").is_none_or(Value::is_truthy);
        let mut names: Vec<_> = given.names.iter().map(Value::to_string).collect();
        if names.is_empty() {
            names.extend(inventory.packages.keys().cloned());
        }
        let mut found = Map::new();
        for name in &names {
            match inventory.version(name) {
                Some(version) if is_debian => found.set(name, map! { "name" => name, "version" => version }),
                Some(version) => found.set(name, version_parts(name, version)),
                None if is_strict => return Err(error!("{name} is not installed").hint("give failhard=False")),
                None => {}
            }
        }
        Ok(found)
    };

    /// Upgrades every package, and returns what changed.
    "pkg.upgrade" Upgrade {
        /// Fetch the repositories' index first.
        refresh: bool = true,
        /// Let the upgrade add and remove packages.
        dist_upgrade: bool = false,
    } lacks(cache_valid_time, force_conf_new, force_yes, skip_verify, downloadonly, download_only, allow_downgrades)
    => |given, host, _| {
        host.refresh_packages(Refresh::when(given.refresh))?;
        let before = host.packages()?;
        host.package_manager()?.upgrade(host, &Options { full_upgrade: given.dist_upgrade, ..Options::default() })?;
        Ok(differences(&before, &*host.packages()?, Presence::Installed))
    };

    /// Removes packages, and returns what changed.
    "pkg.remove" Remove {
        /// A package, or several with commas between them. Wildcards are allowed.
        name: Option<String>,
        /// A list of packages.
        pkgs: Option<PackageList>,
    } => |given, host, _| remove(host, &wanted(host, given.name.as_deref(), None, given.pkgs.as_ref())?, false);

    /// Removes packages with their configuration files, and returns what changed.
    "pkg.purge" Purge {
        /// A package, or several with commas between them. Wildcards are allowed.
        name: Option<String>,
        /// A list of packages.
        pkgs: Option<PackageList>,
    } => |given, host, _| remove(host, &wanted(host, given.name.as_deref(), None, given.pkgs.as_ref())?, true);

    /// Keeps packages at their present versions.
    "pkg.hold" Hold {
        /// A package.
        name: Option<String>,
        /// A list of packages.
        pkgs: Option<PackageList>,
    } => |given, host, _| hold(host, &wanted(host, given.name.as_deref(), None, given.pkgs.as_ref())?, true);

    /// Lets held packages change again.
    "pkg.unhold" Unhold {
        /// A package.
        name: Option<String>,
        /// A list of packages.
        pkgs: Option<PackageList>,
    } => |given, host, _| hold(host, &wanted(host, given.name.as_deref(), None, given.pkgs.as_ref())?, false);
}

fn names(given: Vec<Value>) -> Result<Vec<String>> {
    Vec::from_value(Value::List(given))
}

/// The one answer alone if one package was asked about.
fn one_or_all(names: &[String], answers: Map) -> Value {
    match names {
        [name] if !has_wildcard(name) => answers.get(name.as_str()).into(),
        _ => answers.into(),
    }
}

fn version(host: &Reader, names: &[String]) -> Result<Value> {
    let inventory = host.packages()?;
    let mut versions = Map::new();
    for name in names {
        if has_wildcard(name) {
            let matches =
                inventory.with_presence(Presence::Installed).filter(|(found, _)| wildcard(name, found));
            versions.extend(matches.collect::<Map>());
        } else {
            versions.set(name, inventory.version(name).unwrap_or_default());
        }
    }
    Ok(one_or_all(names, versions))
}

fn latest_version(host: &Reader, names: &[String], settings: Map) -> Result<Value> {
    arguments! {
        struct Settings {
            refresh: bool = true,
            fromrepo: Filled<String>,
            show_installed: bool = false,
        }
    }
    let settings = Settings::bind(Call::named(settings))?;
    if names.is_empty() {
        return Ok("".into());
    }
    let (manager, inventory) = (host.package_manager()?, host.packages()?);
    host.refresh_packages(Refresh::when(settings.refresh))?;
    let asked: Vec<_> = names.iter().map(|name| inventory.normal(name)).collect();
    let offers =
        manager.offers(host, &asked, &Options { from_repo: settings.fromrepo.0, ..Options::default() })?;
    let newer = |name: &str| {
        let candidate = offers.get(inventory.normal(name))?.candidate.as_deref()?;
        let is_news =
            inventory.version(name).is_none_or(|installed| manager.compare(installed, candidate).is_lt());
        (is_news || settings.show_installed).then_some(candidate)
    };
    Ok(one_or_all(names, names.iter().map(|name| (name, newer(name).unwrap_or_default())).collect()))
}

fn remove(host: &Writer, wanted: &[Wanted], purge: bool) -> Result<Map> {
    let (before, doomed) = (host.packages()?, removable(host, wanted, purge)?);
    if !doomed.is_empty() {
        let names: Vec<_> = doomed.keys().map(String::as_str).collect();
        host.package_manager()?.remove(host, &names, purge, &Options::default())?;
    }
    Ok(removals(&before, &*host.packages()?, purge))
}

fn hold(host: &Writer, wanted: &[Wanted], held: bool) -> Result<Map> {
    let inventory = host.packages()?;
    let names = wanted.iter().map(|wanted| &*wanted.name);
    host.hold_packages(
        &names.clone().filter(|name| inventory.is_held(name) != held).collect::<Vec<_>>(),
        held,
    )?;
    Ok(names.map(|name| (name, hold_report(name, held, inventory.is_held(name) != held))).collect())
}
