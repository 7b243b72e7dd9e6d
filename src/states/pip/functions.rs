//! `pip.*`

pub(crate) use super::install::{Installation, Items};
use camino::Utf8PathBuf;

use super::program::{Distribution, Pip, normal};
use crate::arguments::{Arguments, Call, NonEmpty, Sources, arguments};
use crate::contract::{Reply, Run, functions, old_and_new};
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::states::cmd::options::Variables;
use crate::system::packages::explained;
use crate::system::process::{Command, Output};
use crate::system::{Reader, Writer};
use crate::value::{Map, map};

arguments! {
    /// Which pip, and how it runs.
    struct Which {
        bin_env: NonEmpty<String>,
        user: NonEmpty<String>,
        cwd: NonEmpty<Utf8PathBuf>,
        env_vars: Option<Variables>,
        _use_vt: bool = false,
    }
}

fn pip(host: &Reader, bin_env: NonEmpty<String>, mut settings: Map) -> Result<Pip> {
    settings.set("bin_env", bin_env.0);
    let Which { bin_env, user, cwd, env_vars, .. } = Which::bind(Call::named(settings))?;
    let variables = env_vars.unwrap_or_default().0;
    let pip = Pip::find(host, bin_env.0.as_deref(), user.0.as_deref())?;
    Ok(pip.with(|command| command.maybe(cwd.0.as_ref(), Command::cwd).envs(variables.iter().cloned())))
}

fn installation(
    pkgs: Items,
    requirements: Items,
    bin_env: NonEmpty<String>,
    mut settings: Map,
) -> Result<Installation> {
    settings.extend(map! { "pkgs" => pkgs.0, "requirements" => requirements.0, "bin_env" => bin_env.0 });
    Installation::bind(Call::named(settings))
}

/// What `cmd.run_all` would return.
pub(crate) fn ran(output: &Output) -> Returned {
    let value = map! {
        "pid" => output.pid,
        "retcode" => output.code,
        "stdout" => output.stdout.trim_end(),
        "stderr" => output.stderr.trim_end(),
    };
    Returned { value: value.into(), succeeded: output.succeeded() }
}

pub(crate) fn uninstall(pip: &Pip, names: &[String]) -> Command {
    pip.verb("uninstall").args(["--yes", "--"]).args(names)
}

/// Upgrades packages together, and puts the old and new version of all that changed into `changes`.
pub(crate) fn upgrade(host: &Writer, pip: &Pip, names: &[String], changes: &mut Map) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let before = pip.installed(host, None)?;
    let output = host.execute(&pip.verb("install").args(["--upgrade", "--"]).args(names))?;
    for Distribution { name, version, .. } in pip.installed(host, None)? {
        let old = before.iter().find(|old| old.name == name).map_or("", |old| &old.version);
        if old != version {
            changes.set(name, old_and_new(old, &version));
        }
    }
    explained(output).map(drop)
}

functions! {
    /// Runs `pip install`, and returns its `retcode`, `stdout` and `stderr`.
    "pip.install" Install {
        /// Requirements, as a list or with commas between them.
        pkgs: Items,
        /// Files of requirements.
        requirements: Sources<Items>,
        /// A virtual environment, an interpreter or a pip.
        bin_env: NonEmpty<String>,
        /// The other arguments of `pip.installed`.
        .. settings,
    } => install(given, host, run);

    /// Runs `pip uninstall`, and returns its `retcode`, `stdout` and `stderr`.
    "pip.uninstall" Uninstall {
        /// Names, as a list or with commas between them.
        pkgs: Items,
        /// Files of requirements, whose packages are removed.
        requirements: Sources<Items>,
        /// A virtual environment, an interpreter or a pip.
        bin_env: NonEmpty<String>,
        /// `user`, `cwd`, `env_vars`, `log`, `proxy`, `timeout` and `extra_args`.
        .. settings,
    } => pip_uninstall(given, host, run);

    /// The version of each installed package.
    "pip.list" List {
        /// Only those whose names start with this.
        prefix: Option<String>,
        /// A virtual environment, an interpreter or a pip.
        bin_env: NonEmpty<String>,
        /// `user`, `cwd` and `env_vars`.
        .. settings,
    } => list(given, host);

    /// Whether a package is installed.
    "pip.is_installed" IsInstalled {
        /// The package.
        pkgname: String,
        /// A virtual environment, an interpreter or a pip.
        bin_env: NonEmpty<String>,
        /// `user`, `cwd` and `env_vars`.
        .. settings,
    } => is_installed(given, host);

    /// The lines of `pip freeze --all`.
    "pip.freeze" Freeze {
        /// A virtual environment, an interpreter or a pip.
        bin_env: NonEmpty<String>,
        /// `user`, `cwd` and `env_vars`.
        .. settings,
    } => freeze(given, host);

    /// The version of pip.
    "pip.version" Version {
        /// A virtual environment, an interpreter or a pip.
        bin_env: NonEmpty<String>,
        /// `user`, `cwd` and `env_vars`.
        .. settings,
    } => version(given, host);

    /// The latest version of each package that is behind, as `VERSION [wheel]`.
    "pip.list_upgrades" ListUpgrades {
        /// A virtual environment, an interpreter or a pip.
        bin_env: NonEmpty<String>,
        /// `user`, `cwd` and `env_vars`.
        .. settings,
    } => list_upgrades(given, host);

    /// Whether a package has a later version.
    "pip.upgrade_available" UpgradeAvailable {
        /// The package.
        pkg: String,
        /// A virtual environment, an interpreter or a pip.
        bin_env: NonEmpty<String>,
        /// `user`, `cwd` and `env_vars`.
        .. settings,
    } => upgrade_available(given, host);

    /// Upgrades every package, and returns the `changes`.
    "pip.upgrade" Upgrade {
        /// A virtual environment, an interpreter or a pip.
        bin_env: NonEmpty<String>,
        /// `user`, `cwd` and `env_vars`.
        .. settings,
    } => pip_upgrade(given, host);
}

fn install(
    Install { pkgs, requirements, bin_env, settings }: Install,
    host: &Writer,
    run: &dyn Run,
) -> Result<impl Reply> {
    let order = installation(pkgs, requirements.given, bin_env, settings)?.order(host, run)?;
    Ok(ran(&host.execute(&order.command)?))
}

fn pip_uninstall(
    Uninstall { pkgs, requirements, bin_env, settings }: Uninstall,
    host: &Writer,
    run: &dyn Run,
) -> Result<impl Reply> {
    let given = installation(pkgs, requirements.given, bin_env, settings)?;
    let order = given.order(host, run)?;
    Ok(ran(&host.execute(&order.pip.verb("uninstall").args(given.removal(&order)))?))
}

fn list(given: List, host: &Reader) -> Result<impl Reply> {
    let prefix = normal(&given.prefix.unwrap_or_default());
    let installed = pip(host, given.bin_env, given.settings)?.installed(host, None)?.into_iter();
    Ok(installed
        .filter(|found| found.name.starts_with(&prefix))
        .map(|found| (found.name, found.version))
        .collect::<Map>())
}

fn is_installed(given: IsInstalled, host: &Reader) -> Result<impl Reply> {
    let installed = pip(host, given.bin_env, given.settings)?.installed(host, None)?;
    Ok(installed.iter().any(|found| found.name == normal(&given.pkgname)))
}

fn freeze(given: Freeze, host: &Reader) -> Result<impl Reply> {
    let frozen = pip(host, given.bin_env, given.settings)?.ask(host, &["freeze", "--all"])?;
    Ok(frozen.lines().map(String::from).collect::<Vec<_>>())
}

fn version(given: Version, host: &Reader) -> Result<impl Reply> {
    let said = pip(host, given.bin_env, given.settings)?.ask(host, &["--version"])?;
    said.split(' ')
        .nth(1)
        .map(String::from)
        .ok_or_else(|| error!("pip gave no version").hint("check `bin_env`"))
}

fn list_upgrades(given: ListUpgrades, host: &Reader) -> Result<impl Reply> {
    let outdated = pip(host, given.bin_env, given.settings)?.outdated(host)?.into_iter();
    Ok(outdated.map(|[name, version, kind]| (name, format!("{version} [{kind}]"))).collect::<Map>())
}

fn upgrade_available(given: UpgradeAvailable, host: &Reader) -> Result<impl Reply> {
    let outdated = pip(host, given.bin_env, given.settings)?.outdated(host)?;
    Ok(outdated.iter().any(|[name, ..]| normal(name) == normal(&given.pkg)))
}

fn pip_upgrade(given: Upgrade, host: &Writer) -> Result<impl Reply> {
    let (pip, mut changes) = (pip(host, given.bin_env, given.settings)?, Map::new());
    let names: Vec<_> = pip.outdated(host)?.into_iter().map(|[name, ..]| name).collect();
    upgrade(host, &pip, &names, &mut changes)?;
    Ok(map! { "changes" => changes, "result" => true, "comment" => "" })
}
