//! `virtualenv.*`

mod functions;

use camino::Utf8PathBuf;

use super::pip;
use crate::arguments::{Arguments, Call, NonEmpty, Sources, arguments};
use crate::contract::{Apply, Family, Inspect, Platform, State, StateEntry, Verdict, state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::states::pip::functions::{Installation, Items};
use crate::states::pip::program::{Distribution, Pip, python_in};
use crate::system::Reader;
use crate::system::packages::explained;
use crate::system::process::Command;
use crate::value::{Map, Value, map};
use functions::Create;

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Both,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    StateEntry { defaults: &[("venv_bin", "venv_bin")], ..state::<Managed>("virtualenv.manage") },
    StateEntry { defaults: &[("venv_bin", "venv_bin")], ..state::<Managed>("virtualenv.managed") },
];

arguments! {
    /// Ensures that a virtual environment of Python's exists, with its packages.
    struct Managed {
        /// Its folder.
        name: Utf8PathBuf,
        /// `virtualenv` or its path; `venv` or an interpreter for Python's own module. By default whichever is there.
        venv_bin: Option<Value>,
        /// Its interpreter.
        python: Option<Value>,
        /// Let a new environment see the system's packages.
        system_site_packages: bool = false,
        /// Make it anew on every run.
        clear: bool = false,
        /// Folders in which `virtualenv` looks for pip and setuptools.
        extra_search_dir: Option<Value>,
        /// Whether `virtualenv` does without the latest pip and setuptools.
        never_download: Option<bool>,
        /// What a shell's prompt shows of it.
        prompt: Option<Value>,
        /// Who makes it and runs pip.
        user: NonEmpty<String>,
        /// The same as `user`.
        runas: NonEmpty<String>,
        /// Files of requirements, each as the `source` of a file.
        requirements: Sources<Items>,
        /// Requirements.
        pip_pkgs: Items,
        /// The folder that pip runs in.
        cwd: Option<Value>,
        /// Variables for pip.
        env_vars: Option<Value>,
        /// As for `pip.installed`.
        index_url: Option<Value>,
        /// As for `pip.installed`.
        extra_index_url: Option<Value>,
        /// As for `pip.installed`.
        find_links: Option<Value>,
        /// As for `pip.installed`.
        no_index: bool = false,
        /// As for `pip.installed`.
        trusted_host: Option<Value>,
        /// As for `pip.installed`.
        proxy: Option<Value>,
        /// As for `pip.installed`.
        pre_releases: bool = false,
        /// As for `pip.installed`.
        no_deps: bool = false,
        /// As for `pip.installed`.
        no_binary: Option<Value>,
        /// As for `pip.installed`.
        extra_args: Option<Value>,
        /// The `upgrade` of `pip.installed`.
        pip_upgrade: bool = false,
        /// The `exists_action` of `pip.installed`.
        pip_exists_action: Option<Value>,
        /// The `ignore_installed` of `pip.installed`.
        pip_ignore_installed: bool = false,
        /// The `no_cache_dir` of `pip.installed`.
        pip_no_cache_dir: bool = false,
        /// The `cache_dir` of `pip.installed`.
        pip_cache_dir: Option<Value>,
        /// The environment of `salt://` requirements.
        _saltenv: Option<String>,
        /// No effect.
        _distribute: bool = false,
        /// No effect: pip prefers wheels.
        _use_wheel: bool = false,
        /// No effect.
        _use_vt: bool = false,
    }
    lacks: no_use_wheel, pip_download, pip_download_cache, process_dependency_links, symlinks, upgrade,
        editable, force_reinstall, install_options, global_options, target, cert
}

enum Work {
    Create,
    /// With what is installed now.
    Install(Vec<Distribution>),
}

impl Managed {
    fn user(&self) -> Option<&str> {
        self.user.0.as_deref().or(self.runas.0.as_deref())
    }

    fn creation(&self, host: &Reader) -> Result<Command> {
        let call = Call::named(map! {
            "venv_bin" => self.venv_bin.clone(),
            "python" => self.python.clone(),
            "system_site_packages" => self.system_site_packages,
            "clear" => self.clear,
            "extra_search_dir" => self.extra_search_dir.clone(),
            "never_download" => self.never_download,
            "prompt" => self.prompt.clone(),
            "path" => &self.name,
            "user" => self.user(),
        });
        Create::bind(call)?.command(host)
    }

    fn installation(&self) -> Result<Option<Installation>> {
        let call = Call::named(map! {
            "cwd" => self.cwd.clone(),
            "env_vars" => self.env_vars.clone(),
            "index_url" => self.index_url.clone(),
            "extra_index_url" => self.extra_index_url.clone(),
            "find_links" => self.find_links.clone(),
            "no_index" => self.no_index,
            "trusted_host" => self.trusted_host.clone(),
            "proxy" => self.proxy.clone(),
            "pre_releases" => self.pre_releases,
            "no_deps" => self.no_deps,
            "no_binary" => self.no_binary.clone(),
            "extra_args" => self.extra_args.clone(),
            "bin_env" => &self.name,
            "user" => self.user(),
            "requirements" => self.requirements.0.clone(),
            "pkgs" => self.pip_pkgs.0.clone(),
            "upgrade" => self.pip_upgrade,
            "exists_action" => self.pip_exists_action.clone(),
            "ignore_installed" => self.pip_ignore_installed,
            "no_cache_dir" => self.pip_no_cache_dir,
            "cache_dir" => self.pip_cache_dir.clone(),
        });
        let is_bare = self.requirements.0.is_empty() && self.pip_pkgs.0.is_empty();
        Ok(Some(Installation::bind(call)?).filter(|_| !is_bare))
    }

    fn python_version(&self, host: &Reader) -> Result<String> {
        let python = python_in(host, &self.name)
            .ok_or_else(|| error!("{} has no Python", self.name).hint("check `venv_bin`"))?;
        let command = Command::new(python).arg("-V").merge_stderr(true).maybe(self.user(), Command::user);
        Ok(host.query(&command)?.checked()?.stdout.trim().into())
    }

    /// Half an environment would pass for a whole one in the next run.
    fn making(&self) -> [&str; 2] {
        ["virtualenv", self.name.as_str()]
    }

    fn create(&self, on: &mut Apply) -> Result<()> {
        let mut cleared = Map::new();
        if python_in(on.host, &self.name).is_some() {
            let frozen =
                Pip::find(on.host, Some(self.name.as_str()), self.user())?.ask(on.host, &["freeze", "--all"]);
            cleared.set("cleared_packages", frozen.unwrap_or_default().lines().collect::<Value>());
            cleared.set("old", self.python_version(on.host).unwrap_or_default());
        }
        let was_there = on.host.entry(&self.name)?.is_some();
        on.host.begin_work(&self.making())?;
        if let Err(cause) = explained(on.host.execute(&self.creation(on.host)?)?) {
            if !was_there {
                on.host.remove(&self.name)?;
            }
            return Err(cause);
        }
        on.host.finish_work(&self.making())?;
        on.changes.extend(cleared);
        let version = self.python_version(on.host)?;
        on.changed("new", version);
        Ok(())
    }
}

/// The packages of `these` that `others` lacks, or `''`, as in Salt.
fn only_in(these: &[Distribution], others: &[Distribution]) -> Value {
    let own = these.iter().filter(|package| !others.contains(package));
    let own: Vec<_> = own.map(Distribution::pinned).collect();
    if own.is_empty() { "".into() } else { own.into() }
}

impl State for Managed {
    type Change = Work;

    fn check(&self, on: &Inspect) -> Result<Verdict<Work>> {
        let installation = self.installation()?;
        if self.clear || python_in(on.host, &self.name).is_none() || on.host.is_unfinished(&self.making())? {
            if !on.host.may_appear(&Creation::Unknown) {
                self.creation(on.host)?;
            }
            let verdict =
                Verdict::change(Work::Create, "The environment would be made", map! { "new" => &self.name });
            return Ok(verdict.creating([Creation::Directory(self.name.clone()), Creation::Unknown]));
        }
        match installation {
            None => Ok(Verdict::in_place("The environment exists")),
            Some(installation) => Ok(pip::verdict_of(&installation, on)?.map(Work::Install)),
        }
    }

    fn apply(&self, work: Work, on: &mut Apply) -> Result<String> {
        let (known, comment) = match work {
            Work::Create => self.create(on).map(|()| (None, "The environment was made"))?,
            Work::Install(installed) => (Some(installed), "The environment has its packages"),
        };
        if let Some(installation) = self.installation()? {
            let order = installation.order(on.host, on.run)?;
            let before = known.map_or_else(|| installation.installed(on.host, &order), Ok)?;
            let (after, outcome) = installation.install(on.host, &order)?;
            if before != after {
                on.changed(
                    "packages",
                    map! { "new" => only_in(&after, &before), "old" => only_in(&before, &after) },
                );
            }
            outcome?;
        }
        Ok(comment.into())
    }
}
