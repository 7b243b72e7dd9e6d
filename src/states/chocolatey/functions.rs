//! `chocolatey.*`, and the runs of `choco` that the states share.

use std::cmp::Ordering;

use camino::Utf8Path;

use crate::arguments::{Arguments, Call, NonEmpty, arguments};
use crate::contract::{Reply, functions, old_and_new};
use crate::error::{Result, error};
use crate::system::packages::{compare_dotted, explained, flags};
use crate::system::process::{Command, Output};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// Besides 0: nothing to do, twice "was not installed", a restart has begun, and one is due.
const ALSO_SUCCESS: [i32; 5] = [2, 1605, 1614, 1641, 3010];

/// Packages, each with its version.
pub(crate) type Packages = Vec<(String, String)>;

pub(crate) fn find<'a>(packages: &'a Packages, name: &str) -> Option<&'a (String, String)> {
    packages.iter().find(|(found, _)| found.eq_ignore_ascii_case(name))
}

/// A session that began before Chocolatey was installed lacks it on its `PATH`.
pub(crate) fn choco(host: &Reader) -> Result<Command> {
    let home =
        host.variable("ChocolateyInstall").or_else(|| Some(host.variable("ProgramData")? + r"\chocolatey"));
    let program =
        host.which("choco").or_else(|| host.which(Utf8Path::new(&home?).join(r"bin\choco").as_str()));
    program.map(Command::new).ok_or_else(|| {
        error!("this host has no Chocolatey").hint("install it first, with `chocolatey.bootstrapped`")
    })
}

fn judged(output: Output) -> Result<Output> {
    if ALSO_SUCCESS.contains(&output.code) { Ok(output) } else { explained(output) }
}

/// The lines of `--limit-output`, split at each `|`.
fn rows(host: &Reader, command: Command) -> Result<Vec<Vec<String>>> {
    let output = judged(host.query(&command.arg("--limit-output"))?)?;
    let rows = output.stdout.lines().filter(|line| line.contains('|'));
    Ok(rows.map(|line| line.trim().split('|').map(String::from).collect()).collect())
}

fn packages(host: &Reader, command: Command) -> Result<Packages> {
    Ok(rows(host, command)?.into_iter().map(|row| (row[0].clone(), row[1].clone())).collect())
}

pub(super) fn own_version(host: &Reader) -> Result<String> {
    Ok(host
        .query(&choco(host)?.arg("--version"))?
        .checked()?
        .stdout
        .lines()
        .last()
        .unwrap_or_default()
        .trim()
        .into())
}

pub(crate) fn installed(host: &Reader) -> Result<Packages> {
    struct Installed(Packages);
    let known = host.cached(|| {
        // Before version 2, `list` searched the sources.
        let is_old = compare_dotted(&own_version(host)?, "2") == Ordering::Less;
        packages(host, choco(host)?.arg("list").args(flags([(is_old, "--local-only")]))).map(Installed)
    })?;
    Ok(known.0.clone())
}

fn search(host: &Reader, words: Option<&str>, source: &NonEmpty<String>, previews: bool) -> Result<Command> {
    let command = choco(host)?.arg("search").args(words.map(checked_name).transpose()?);
    Ok(command
        .args(source.0.iter().map(|source| format!("--source={source}")))
        .args(flags([(previews, "--prerelease")])))
}

pub(crate) fn latest(
    host: &Reader,
    name: &str,
    source: &NonEmpty<String>,
    previews: bool,
) -> Result<Option<String>> {
    let offered = packages(host, search(host, Some(name), source, previews)?.arg("--exact"))?;
    Ok(find(&offered, name).map(|(_, version)| version.clone()))
}

fn checked_name(name: &str) -> Result<&str> {
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|letter| letter.is_alphanumeric() || "-_.+".contains(letter));
    if is_plain {
        Ok(name)
    } else {
        Err(error!("'{name}' is not the name of a package").hint("name one package"))
    }
}

/// Runs `choco`, and puts the old and new versions of whatever changed into `changes`.
pub(crate) fn change(host: &Writer, command: &Command, changes: &mut Map) -> Result<Output> {
    let before = installed(host)?;
    let output = host.execute(command)?;
    let after = installed(host)?;
    for (name, _) in before.iter().chain(&after) {
        let [old, new] = [&before, &after].map(|side| find(side, name).map(|(_, version)| version.as_str()));
        if old != new {
            let listed =
                |version: Option<&str>| version.map_or(Value::from(""), |version| vec![version].into());
            changes.set(name, map! { "old" => listed(old), "new" => listed(new) });
        }
    }
    judged(output)
}

/// What a dry run says of a package, in the shape of [`change`].
pub(crate) fn foreseen(name: &str, old: Option<&str>, new: &str) -> Map {
    let mut change = old_and_new("", new);
    change.extend(old.map(|old| ("old".into(), vec![old].into())));
    map! { name => change }
}

arguments! {
    /// Ensures that a package of Chocolatey's is installed.
    pub(crate) struct Installation {
        /// The package.
        name: String,
        /// Its version; by default any for `installed`, and the latest for `upgraded`.
        version: NonEmpty<String>,
        /// The source to take it from.
        source: NonEmpty<String>,
        /// Install it again on every run.
        force: bool = false,
        /// Accept a version before a release.
        pre_versions: bool = false,
        /// Arguments for the package's installer.
        install_args: NonEmpty<String>,
        /// Give the installer only `install_args`.
        override_args: bool = false,
        /// Install the 32-bit program.
        force_x86: bool = false,
        /// Parameters for the package's script.
        package_args: NonEmpty<String>,
        /// Seconds that Chocolatey lets the installer run.
        execution_timeout: NonEmpty<u32>,
    }
    lacks: allow_multiple, virus_check
}

impl Installation {
    /// `verb` is `install` or `upgrade`.
    pub fn command(&self, host: &Reader, verb: &str) -> Result<Command> {
        let timeout = self.execution_timeout.0.map(|seconds| seconds.to_string());
        let valued = [
            ("version", &self.version.0),
            ("source", &self.source.0),
            ("install-arguments", &self.install_args.0),
            ("package-parameters", &self.package_args.0),
            ("execution-timeout", &timeout),
        ];
        Ok(choco(host)?
            .args([verb, checked_name(&self.name)?, "--yes", "--no-progress"])
            .args(
                valued.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?))),
            )
            .args(flags([
                (self.force, "--force"),
                (self.pre_versions, "--prerelease"),
                (self.override_args, "--override-arguments"),
                (self.force_x86, "--forcex86"),
            ])))
    }
}

arguments! {
    /// Ensures that a package of Chocolatey's is not installed.
    pub(crate) struct Removal {
        /// The package.
        name: String,
        /// Remove it only if it has this version.
        version: NonEmpty<String>,
        /// Arguments for the package's uninstaller.
        uninstall_args: NonEmpty<String>,
        /// Give the uninstaller only `uninstall_args`.
        override_args: bool = false,
        /// Remove it even if others depend on it.
        force: bool = false,
    }
}

impl Removal {
    pub fn command(&self, host: &Reader) -> Result<Command> {
        Ok(choco(host)?
            .args(["uninstall", checked_name(&self.name)?, "--yes"])
            .args(self.version.0.iter().map(|version| format!("--version={version}")))
            .args(self.uninstall_args.0.iter().map(|words| format!("--uninstall-arguments={words}")))
            .args(flags([(self.override_args, "--override-arguments"), (self.force, "--force")])))
    }
}

fn said(host: &Writer, command: &Command) -> Result<String> {
    Ok(judged(host.execute(command)?)?.stdout.trim().into())
}

fn install(host: &Writer, verb: &str, positional: Vec<Value>, named: Map) -> Result<String> {
    said(host, &Installation::bind(Call { positional, named })?.command(host, verb)?)
}

fn source(host: &Reader, verb: &str, name: &str) -> Result<Command> {
    Ok(choco(host)?.args(["source", verb, &format!("--name={name}")]))
}

functions! {
    /// The version of Chocolatey.
    "chocolatey.chocolatey_version" OwnVersion {
        /// No effect: it is asked each time.
        _refresh: bool = false,
    } => chocolatey_version(host);

    /// The versions of packages, each in a list.
    "chocolatey.list" List {
        /// Only those that have this in their names.
        narrow: NonEmpty<String>,
        /// Every version, rather than the latest.
        all_versions: bool = false,
        /// Include versions before a release.
        pre_versions: bool = false,
        /// The source to search.
        source: NonEmpty<String>,
        /// List what is installed instead.
        local_only: bool = false,
        /// Only the package named `narrow`.
        exact: bool = false,
    } => list(given, host);

    /// The `installed` version of a package, and perhaps the one that is `available`.
    "chocolatey.version" Version {
        /// The package.
        name: String,
        /// Ask the sources too.
        check_remote: bool = false,
        /// The source to ask.
        source: NonEmpty<String>,
        /// Count versions before a release.
        pre_versions: bool = false,
    } => version(given, host);

    /// Installs a package, and returns what Chocolatey said.
    "chocolatey.install" Install {
        /// The arguments of `chocolatey.installed`.
        * positional,
        /// The same, by name.
        .. named,
    } => chocolatey_install(given, host);

    /// Upgrades a package, or `all`, and returns what Chocolatey said.
    "chocolatey.upgrade" Upgrade {
        /// The arguments of `chocolatey.upgraded`.
        * positional,
        /// The same, by name.
        .. named,
    } => upgrade(given, host);

    /// Removes a package, and returns what Chocolatey said.
    "chocolatey.uninstall" Uninstall {
        /// The arguments of `chocolatey.uninstalled`.
        * positional,
        /// The same, by name.
        .. named,
    } => uninstall(given, host);

    /// Each source, with its `URL: `, `Disabled` and `User: `, as Salt spells them.
    "chocolatey.list_sources" ListSources {} => list_sources(host);

    /// Adds a source.
    "chocolatey.add_source" AddSource {
        /// What to call it.
        name: String,
        /// Its address or folder.
        source_location: String,
        /// Its rank; 1 is first.
        priority: NonEmpty<u32>,
    } lacks(username, password) => add_source(given, host);

    /// Lets a source be used.
    "chocolatey.enable_source" EnableSource {
        /// The source.
        name: String,
    } => enable_source(given, host);

    /// Stops a source from being used.
    "chocolatey.disable_source" DisableSource {
        /// The source.
        name: String,
    } => disable_source(given, host);
}

fn chocolatey_version(host: &Reader) -> Result<impl Reply> {
    own_version(host)
}

fn list(given: List, host: &Reader) -> Result<impl Reply> {
    let narrow = given.narrow.0.as_deref();
    let mut found = if given.local_only {
        installed(host)?
    } else {
        let switches = flags([(given.all_versions, "--all-versions"), (given.exact, "--exact")]);
        packages(host, search(host, narrow, &given.source, given.pre_versions)?.args(switches))?
    };
    if let Some(narrow) = narrow.map(str::to_lowercase).filter(|_| given.local_only) {
        found.retain(|(name, _)| {
            if given.exact { name.to_lowercase() == narrow } else { name.to_lowercase().contains(&narrow) }
        });
    }
    let mut versions = indexmap::IndexMap::<_, Vec<_>>::new();
    found.into_iter().for_each(|(name, version)| versions.entry(name).or_default().push(version));
    Ok(versions.into_iter().collect::<Map>())
}

fn version(given: Version, host: &Reader) -> Result<impl Reply> {
    let Some((name, version)) = find(&installed(host)?, &given.name).cloned() else {
        return Ok(Map::new());
    };
    let mut versions = map! { "installed" => vec![version] };
    if given.check_remote
        && let Some(latest) = latest(host, &name, &given.source, given.pre_versions)?
    {
        versions.set("available", vec![latest]);
    }
    Ok(map! { name => versions })
}

fn chocolatey_install(given: Install, host: &Writer) -> Result<impl Reply> {
    install(host, "install", given.positional, given.named)
}

fn upgrade(given: Upgrade, host: &Writer) -> Result<impl Reply> {
    install(host, "upgrade", given.positional, given.named)
}

fn uninstall(Uninstall { positional, named }: Uninstall, host: &Writer) -> Result<impl Reply> {
    said(host, &Removal::bind(Call { positional, named })?.command(host)?)
}

fn list_sources(host: &Reader) -> Result<impl Reply> {
    let sources = rows(host, choco(host)?.args(["source", "list"]))?.into_iter().map(|row| {
        (row[0].clone(), map! { "URL: " => row.get(1), "Disabled" => row.get(2), "User: " => row.get(3) })
    });
    Ok(sources.collect::<Map>())
}

fn add_source(given: AddSource, host: &Writer) -> Result<impl Reply> {
    let command = source(host, "add", &given.name)?.arg(format!("--source={}", given.source_location));
    said(host, &command.args(given.priority.0.map(|priority| format!("--priority={priority}"))))
}

fn enable_source(given: EnableSource, host: &Writer) -> Result<impl Reply> {
    said(host, &source(host, "enable", &given.name)?)
}

fn disable_source(given: DisableSource, host: &Writer) -> Result<impl Reply> {
    said(host, &source(host, "disable", &given.name)?)
}
