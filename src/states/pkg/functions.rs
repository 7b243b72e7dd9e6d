//! `pkg.*`

pub(crate) use super::lists::{
    PackageList, check_normalize, differences, hold_change, hold_report, removable, removals, wanted,
};

use super::repositories::Repositories;
use super::winrepo::{self, Repo};
use super::{files, installers};
use crate::arguments::{Arguments, Call, FromValue, NonEmpty, Sources, arguments};
use crate::contract::Platform;
use crate::contract::{Reply, Run, functions};
use crate::error::{Result, error};
use crate::pattern::{has_wildcard, wildcard};
use crate::states::cmd::options::Variables;
use crate::system::machine::is_windows;
use crate::system::packages::{Family, Group, Options, Presence, Refresh, Wanted};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

functions! {
    /// The installed version of a package, or `''`. For several names or a wildcard, a dictionary.
    "pkg.version" Version {
        /// The packages.
        * names,
    } lacks(versions_as_list) => pkg_version(given, host, run);

    /// The version that a package could be installed at or upgraded to, or `''`. For several, a dictionary.
    "pkg.latest_version" | "pkg.available_version" LatestVersion {
        /// The packages.
        * names,
        /// `refresh` (true by default), `fromrepo` and `show_installed`.
        .. settings,
    } => pkg_latest_version(given, host, run);

    /// Whether a package could be installed or upgraded.
    "pkg.upgrade_available" UpgradeAvailable {
        /// The package.
        name: String,
    } => upgrade_available(given, host, run);

    /// The versions of a package that the winrepo defines, the newest last. For several, a dictionary.
    "pkg.list_available" ListAvailable {
        /// The packages.
        * names,
    } => list_available(given, run).on(Platform::Windows);

    /// Compares two versions as winrepo does: `latest` is above all, and `Not Found` below.
    "pkg.compare_versions" Compare => compare_versions(given) pure;

    /// -1, 0 or 1 as the first version is earlier than the second, the same or later.
    "pkg.version_cmp" VersionCmp {
        /// A version.
        pkg1: String,
        /// Another.
        pkg2: String,
    } lacks(ignore_epoch) => version_cmp(given, host);

    /// The version of every installed package.
    "pkg.list_pkgs" ListPackages {
        /// Give each version in a list.
        versions_as_list: bool = false,
        /// List instead the packages of which only configuration files are left.
        removed: bool = false,
    } lacks(purge_desired) => list_pkgs(given, host, run);

    /// The new version of every package that can be upgraded.
    "pkg.list_upgrades" ListUpgrades {
        /// Fetch the repositories' index first.
        refresh: bool = true,
        /// Count upgrades that add or remove packages.
        dist_upgrade: bool = true,
        /// The release to prefer.
        fromrepo: NonEmpty<String>,
    } lacks(cache_valid_time) => list_upgrades(given, host);

    /// The `path` of each package in the manager's cache, by name and version.
    "pkg.list_downloaded" ListDownloaded {} => list_downloaded(host);

    /// The held packages.
    "pkg.list_holds" ListHolds {} lacks(pattern, full) => list_holds(host);

    /// The package that a path belongs to, or '' if none. For several paths, a dictionary.
    "pkg.owner" | "pkg.which" Owner {
        /// The paths.
        * paths,
    } => owner(given, host);

    /// Compares two versions as the host's manager does.
    "pkg_resource.version_compare" Compare {
        /// A version.
        ver1: String,
        /// `<`, `<=`, `==`, `!=`, `>=` or `>`.
        oper: String,
        /// Another.
        ver2: String,
    } lacks(ignore_epoch) => version_compare(given, host);

    /// A package's name without an architecture that goes without saying.
    "pkg.normalize_name" NormalizeName {
        /// The package.
        name: String,
    } => normalize_name(given, host);

    /// The `mandatory`, `default`, `optional` and `conditional` packages of a group.
    "pkg.group_info" GroupInfo {
        /// The group.
        name: String,
        /// No effect: the groups of an environment always give their packages.
        _expand: bool = false,
    } => group_info(given, host);

    /// The same, each parted into those that are `installed` and those `not installed`.
    "pkg.group_diff" GroupDiff {
        /// The group.
        name: String,
    } => group_diff(given, host);

    /// Fetches the repositories' index. On Windows it counts the winrepo definitions, which each run renders anew.
    "pkg.refresh_db" RefreshDb {
        /// Whether a source or a definition that cannot be read is an error. The default on Windows.
        failhard: Option<bool>,
    } lacks(cache_valid_time) => refresh_db(given, host, run);

    /// Installs or upgrades packages, and returns what changed.
    "pkg.install" Install {
        /// A package, or several with commas between them.
        name: Option<String>,
        /// Fetch the repositories' index first.
        refresh: bool = false,
        /// The release to prefer.
        fromrepo: NonEmpty<String>,
        /// Accept packages that are not signed.
        skip_verify: bool = false,
        /// Packages, each alone or as `name: version`.
        pkgs: Option<PackageList>,
        /// Package files, each as `name: source`, in place of `pkgs`.
        sources: Sources<Option<PackageList>>,
        /// The version of `name`.
        version: NonEmpty<String>,
        /// Install even what is already there.
        reinstall: bool = false,
        /// Whether to install recommended packages; by default as the host is set up.
        install_recommends: Option<bool>,
        /// Variables for the package manager.
        env: Option<Variables>,
        /// Only fill the package manager's cache.
        downloadonly: bool = false,
        /// Change a held package that is named, and hold it again. apt and apk always do.
        update_holds: bool = false,
        repositories: ..Repositories,
        /// Windows: what goes on the installer's command line.
        install_flags: Option<String>,
        /// Windows: what follows the `install_flags` of a winrepo definition.
        extra_install_flags: Option<String>,
    } lacks(debconf, force_yes, force_conf_new, only_upgrade, cache_valid_time) => install(given, host, run);

    /// The `name` and `version` of installed packages; where Debian's tools are not used, also `release` and `epoch`.
    "pkg.info_installed" InfoInstalled {
        /// The packages; by default all.
        * names,
        /// `failhard=False` leaves out a package that is not installed.
        .. options,
    } => info_installed(given, host, run);

    /// Upgrades every package, and returns what changed.
    "pkg.upgrade" Upgrade {
        /// Fetch the repositories' index first.
        refresh: bool = true,
        /// Let the upgrade add and remove packages.
        dist_upgrade: bool = false,
    } lacks(cache_valid_time, force_conf_new, force_yes, skip_verify, downloadonly, download_only, allow_downgrades) => upgrade(given, host);

    /// Removes packages, and returns what changed.
    "pkg.remove" Remove {
        /// A package, or several with commas between them. Wildcards are allowed.
        name: Option<String>,
        /// A list of packages.
        pkgs: Option<PackageList>,
        /// Windows: what goes on the uninstaller's command line.
        uninstall_flags: Option<String>,
    } => pkg_remove(given, host, run);

    /// Removes packages with their configuration files, and returns what changed.
    "pkg.purge" Purge {
        /// A package, or several with commas between them. Wildcards are allowed.
        name: Option<String>,
        /// A list of packages.
        pkgs: Option<PackageList>,
    } => purge(given, host, run);

    /// Keeps packages at their present versions.
    "pkg.hold" Hold {
        /// A package.
        name: Option<String>,
        /// A list of packages.
        pkgs: Option<PackageList>,
    } => pkg_hold(given, host);

    /// Lets held packages change again.
    "pkg.unhold" Unhold {
        /// A package.
        name: Option<String>,
        /// A list of packages.
        pkgs: Option<PackageList>,
    } => unhold(given, host);
}

fn pkg_version(given: Version, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    version(host, run, &names(given.names)?)
}

fn pkg_latest_version(given: LatestVersion, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    latest_version(host, run, &names(given.names)?, given.settings)
}

fn upgrade_available(given: UpgradeAvailable, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    Ok(latest_version(host, run, &[given.name], Map::new())?.is_truthy())
}

fn list_available(given: ListAvailable, run: &dyn Run) -> Result<impl Reply> {
    let (names, repo) = (names(given.names)?, Repo::of(run)?);
    Ok(one_or_all(&names, names.iter().map(|name| (name, repo.versions(name))).collect()))
}

/// The version of each installed package, which on Windows has the name of its definition.
fn listing(host: &Reader, run: &dyn Run, presence: Presence) -> Result<Map> {
    let inventory = host.packages()?;
    Ok(match is_windows() && presence == Presence::Installed {
        true => Repo::of(run)?.listing(&inventory).into_iter().collect(),
        false => inventory.with_presence(presence).collect(),
    })
}

fn owner(given: Owner, host: &Reader) -> Result<impl Reply> {
    use crate::system::packages::Family;
    let query = match host.package_family()? {
        Family::Apt => &["dpkg-query", "--search", "--"][..],
        Family::Dnf | Family::Zypper => &["rpm", "--query", "--queryformat", "%{NAME}", "--file", "--"],
        Family::Pacman => &["pacman", "-Qqo", "--"],
        Family::Apk | Family::Windows => {
            return Err(error!("brine cannot ask this package manager").hint("use cmd.run"));
        }
    };
    let owners = given.paths.iter().map(|path| {
        let output = host
            .query(&crate::system::process::Command::new(query[0]).args(&query[1..]).arg(path.to_string()))?;
        let line = output.stdout.lines().find(|line| output.succeeded() && !line.contains("diversion "));
        Ok((path, line.and_then(|line| line.split(':').next()).unwrap_or_default().to_owned()))
    });
    let owners = owners.collect::<Result<Map>>()?;
    Ok(if owners.len() > 1 {
        Value::from(owners)
    } else {
        owners.values().next().cloned().unwrap_or("".into())
    })
}

fn version_compare(given: Compare, host: &Reader) -> Result<impl Reply> {
    holds(&given.oper, host.package_manager()?.compare(&given.ver1, &given.ver2))
}

fn compare_versions(given: Compare) -> Result<impl Reply> {
    holds(&given.oper, winrepo::compare(&given.ver1, &given.ver2))
}

fn holds(comparison: &str, order: std::cmp::Ordering) -> Result<bool> {
    match comparison {
        "<" => Ok(order.is_lt()),
        "<=" => Ok(order.is_le()),
        "==" => Ok(order.is_eq()),
        "!=" => Ok(order.is_ne()),
        ">=" => Ok(order.is_ge()),
        ">" => Ok(order.is_gt()),
        other => Err(error!("'{other}' is no comparison").hint("use <, <=, ==, !=, >= or >")),
    }
}

fn version_cmp(given: VersionCmp, host: &Reader) -> Result<impl Reply> {
    Ok(host.package_manager()?.compare(&given.pkg1, &given.pkg2) as i32)
}

fn list_pkgs(given: ListPackages, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    let presence = if given.removed { Presence::Remnant } else { Presence::Installed };
    let shown = |version: &str| {
        if given.versions_as_list { version.split(',').collect::<Value>() } else { version.into() }
    };
    let listed = listing(host, run, presence)?.into_iter();
    Ok(listed.map(|(name, version)| (name, shown(&version.to_string()))).collect::<Map>())
}

fn list_upgrades(given: ListUpgrades, host: &Reader) -> Result<impl Reply> {
    host.refresh_packages(Refresh::when(given.refresh))?;
    let options =
        Options { full_upgrade: given.dist_upgrade, from_repo: given.fromrepo.0, ..Options::default() };
    Ok(host.package_manager()?.upgrades(host, &options)?.into_iter().collect::<Map>())
}

fn list_downloaded(host: &Reader) -> Result<impl Reply> {
    let mut found = indexmap::IndexMap::<_, Map>::new();
    for (path, name, version) in host.downloaded_packages("")? {
        let size = host.followed(&path)?.map(|entry| entry.size);
        found.entry(name).or_default().set(version, map! { "path" => path, "size" => size });
    }
    Ok(found.into_iter().collect::<Map>())
}

fn list_holds(host: &Reader) -> Result<impl Reply> {
    Ok(host.packages()?.held().collect::<Value>())
}

fn normalize_name(given: NormalizeName, host: &Reader) -> Result<impl Reply> {
    Ok(host.packages()?.normal(&given.name).to_owned())
}

fn group_info(given: GroupInfo, host: &Reader) -> Result<impl Reply> {
    Ok(group(host, &given.name)?.into_iter().collect::<Map>())
}

fn group_diff(given: GroupDiff, host: &Reader) -> Result<impl Reply> {
    let inventory = host.packages()?;
    let parted = group(host, &given.name)?.map(|(kind, names)| {
        let (there, missing): (Vec<_>, Vec<_>) =
            names.into_iter().partition(|name| inventory.version(name).is_some());
        (kind, map! { "installed" => there, "not installed" => missing })
    });
    Ok(Map::from_iter(parted))
}

fn refresh_db(given: RefreshDb, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    if is_windows() {
        return Repo::of(run)?.summary(given.failhard != Some(false));
    }
    let sources = host.fetch_package_index()?;
    match sources.iter().find(|(_, fetched)| given.failhard == Some(true) && **fetched == Value::Bool(false))
    {
        Some((source, _)) => Err(error!("cannot fetch {source}").hint("mend or remove that repository")),
        None => Ok(sources),
    }
}

fn install(given: Install, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let options = Options {
        skip_verify: given.skip_verify,
        reinstall: given.reinstall,
        recommends: given.install_recommends,
        installer_flags: given.install_flags.or(given.extra_install_flags),
        download_only: given.downloadonly,
        update_holds: given.update_holds,
        environment: given.env.unwrap_or_default().0,
        ..given.repositories.options(&given.fromrepo)
    };
    let before = host.packages()?;
    let refresh = Refresh::when(given.refresh);
    if let (Some(sources), Family::Windows) = (&*given.sources, host.package_family()?) {
        let due = installers::due(host, run, sources, given.version.0.as_deref(), &options)?;
        due.iter().try_for_each(|installer| installer.run(host, run, &options))?;
    } else if let Some(sources) = &*given.sources {
        files::install(host, run, files::due(host, run, sources, given.reinstall)?, refresh, options)?;
    } else {
        let wanted = wanted(host, given.name.as_deref(), given.version.0.as_deref(), given.pkgs.as_ref())?;
        if is_windows() {
            let (repo, mut changes) = (Repo::of(run)?, Map::new());
            let jobs = repo.installations(host, &wanted, false, given.reinstall)?;
            return repo.carry_out(&jobs, (host, run), &options, &mut changes).and(Ok(changes));
        }
        host.install_packages(&wanted, refresh, &options)?;
    }
    Ok(differences(&before, &*host.packages()?, Presence::Installed))
}

fn info_installed(given: InfoInstalled, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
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
}

fn upgrade(given: Upgrade, host: &Writer) -> Result<impl Reply> {
    host.refresh_packages(Refresh::when(given.refresh))?;
    let before = host.packages()?;
    host.package_manager()?
        .upgrade(host, &Options { full_upgrade: given.dist_upgrade, ..Options::default() })?;
    Ok(differences(&before, &*host.packages()?, Presence::Installed))
}

fn pkg_remove(given: Remove, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let unwanted = wanted(host, given.name.as_deref(), None, given.pkgs.as_ref())?;
    remove(host, run, unwanted, false, given.uninstall_flags)
}

fn purge(given: Purge, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    remove(host, run, wanted(host, given.name.as_deref(), None, given.pkgs.as_ref())?, true, None)
}

fn pkg_hold(given: Hold, host: &Writer) -> Result<impl Reply> {
    hold(host, &wanted(host, given.name.as_deref(), None, given.pkgs.as_ref())?, true)
}

fn unhold(given: Unhold, host: &Writer) -> Result<impl Reply> {
    hold(host, &wanted(host, given.name.as_deref(), None, given.pkgs.as_ref())?, false)
}

fn group(host: &Reader, name: &str) -> Result<[(&'static str, Vec<String>); 4]> {
    let Group { mandatory, default, optional, conditional } =
        host.package_manager()?.group(host, name, &Options::default())?;
    Ok([("mandatory", mandatory), ("optional", optional), ("default", default), ("conditional", conditional)])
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

fn version(host: &Reader, run: &dyn Run, names: &[String]) -> Result<Value> {
    let inventory = host.packages()?;
    let mut versions = Map::new();
    for name in names {
        if has_wildcard(name) {
            let all = listing(host, run, Presence::Installed)?.into_iter();
            versions.extend(all.filter(|(found, _)| wildcard(name, &found.to_string())));
        } else if is_windows() {
            versions.set(name, Repo::of(run)?.installed(&inventory, name).join(","));
        } else {
            versions.set(name, inventory.shown_version(name));
        }
    }
    Ok(one_or_all(names, versions))
}

fn latest_version(host: &Reader, run: &dyn Run, names: &[String], settings: Map) -> Result<Value> {
    arguments! {
        struct Settings {
            refresh: bool = true,
            fromrepo: NonEmpty<String>,
            show_installed: bool = false,
        }
    }
    let settings = Settings::bind(Call::named(settings))?;
    if names.is_empty() {
        return Ok("".into());
    }
    let (manager, inventory) = (host.package_manager()?, host.packages()?);
    if is_windows() {
        let repo = Repo::of(run)?;
        let newer = names.iter().map(|name| (name, repo.upgrade(&inventory, name).unwrap_or_default()));
        return Ok(one_or_all(names, newer.collect()));
    }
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

fn remove(
    host: &Writer,
    run: &dyn Run,
    mut unwanted: Vec<Wanted>,
    purge: bool,
    installer_flags: Option<String>,
) -> Result<Map> {
    let (options, mut changes) = (Options { installer_flags, ..Options::default() }, Map::new());
    if is_windows() {
        let repo = Repo::of(run)?;
        repo.carry_out(&repo.removals(host, &mut unwanted)?, (host, run), &options, &mut changes)?;
    }
    let (before, doomed) = (host.packages()?, removable(host, &unwanted, purge)?);
    if !doomed.is_empty() {
        host.remove_packages(&doomed, purge, &options)?;
    }
    changes.extend(removals(&before, host, purge)?);
    Ok(changes)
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
