//! `npm.*`: Node's packages, through the host's npm.

use camino::Utf8PathBuf;

use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{
    Apply, Family, Inspect, Reply, State, StateEntry, Verdict, functions, old_and_new, state,
};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::states::cmd::options::Variables;
use crate::system::Reader;
use crate::system::process::Command;
use crate::value::{Map, Value, map};

pub(super) static FAMILY: Family = Family { states: STATES, functions: &[FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    state::<Bootstrap>("npm.bootstrap"),
    state::<Installed>("npm.installed"),
    state::<Removed>("npm.removed"),
];

functions! {
    /// What npm knows of each installed package.
    "npm.list" List {
        /// Only this one.
        pkg: Option<String>,
        /// A project's directory; by default the global packages.
        dir: NonEmpty<Utf8PathBuf>,
        /// Who runs npm.
        runas: NonEmpty<String>,
        /// Variables for npm.
        env: Option<Variables>,
    } lacks(depth) => list(given, host);
}

arguments! {
    struct Project {
        /// A project's directory; by default the global packages.
        dir: NonEmpty<Utf8PathBuf>,
        /// Who runs npm.
        user: NonEmpty<String>,
        /// Variables for npm.
        env: Option<Variables>,
    }
}

impl Project {
    fn command(&self, host: &Reader, verb: &str) -> Result<Command> {
        host.require_program("npm", "npm").map_err(|cause| cause.lacking(Creation::Unknown))?;
        if let Some(dir) = self.dir.0.as_ref().filter(|dir| !host.is_directory(dir.as_path())) {
            return Err(error!("there is no directory {dir}")
                .hint("make it first")
                .lacking(Creation::Directory(dir.clone())));
        }
        // Without `--prefix`, npm would take a project in any directory above.
        let place = self.dir.0.as_ref().map_or("--global".into(), |dir| format!("--prefix={dir}"));
        Ok(Command::new("npm")
            .args([verb, &place, "--logs-max=0", "--no-update-notifier"])
            .envs(self.env.iter().flat_map(|env| env.0.clone()))
            .maybe(self.dir.0.clone(), Command::cwd)
            .maybe(self.user.0.as_deref(), Command::user))
    }

    /// npm fails if a package is missing, and lists the rest all the same.
    fn listing(&self, host: &Reader, options: &[&str]) -> Result<Value> {
        let output = host.query(&self.command(host, "ls")?.arg("--json").args(options))?;
        let listing = serde_json::from_str::<Value>(&output.stdout).ok();
        let is_sound = |listing: &Value| {
            let code = listing.get("error").and_then(|error| error.get("code")?.as_str());
            code.is_none_or(|code| ["ELSPROBLEMS", "ENOENT"].contains(&code))
        };
        listing.filter(is_sound).ok_or_else(|| output.failure())
    }

    fn packages(&self, host: &Reader) -> Result<Map> {
        let listing = self.listing(host, &["--depth=0"])?;
        let all = listing.get("dependencies").and_then(Value::as_map).into_iter().flatten();
        Ok(all.filter(|(_, about)| about.get("version").is_some()).collect())
    }

    /// `wanted` is a name, perhaps with `@` and a version or a range, or else an address or a path.
    fn has(&self, host: &Reader, packages: &Map, wanted: &str) -> Result<bool> {
        let (name, version) = match wanted.rfind('@').filter(|at| *at > 0) {
            Some(at) => (&wanted[..at], &wanted[at + 1..]),
            None => (wanted, ""),
        };
        if !is_name(wanted) {
            let end =
                wanted.rsplit(['/', ':']).next().unwrap_or(wanted).split('#').next().unwrap_or_default();
            let from = |about: &Value| Some(about.get("resolved")?.as_str()?.split('#').next()?.to_owned());
            let ends = [format!("/{end}"), format!("/{end}.git")];
            let is_it = |origin: String| ends.iter().any(|end| origin.ends_with(end));
            return Ok(!wanted.contains('#') && packages.values().filter_map(from).any(is_it));
        }
        let Some(own) = packages.get(name).and_then(|about| about.get("version")?.as_str()) else {
            return Ok(false);
        };
        if version.is_empty() || version == own {
            return Ok(true);
        }
        // A word is a tag, such as `latest`, which only the registry can read. npm judges a range itself.
        if version.starts_with(|first: char| first.is_ascii_alphabetic()) {
            let asked = self.command(host, "view")?.args(["--", wanted, "version"]);
            return Ok(host.query(&asked)?.checked()?.stdout.trim() == own);
        }
        let matching = self.listing(host, &["--depth=0", "--", wanted])?;
        Ok(matching.get("dependencies").is_some_and(|found| found.get(name).is_some()))
    }
}

/// Or else it is an address or a path, of which npm may keep no record.
fn is_name(wanted: &str) -> bool {
    !wanted.contains([':', '#']) && (wanted.starts_with('@') || !wanted.contains('/'))
}

fn list(given: List, host: &Reader) -> Result<impl Reply> {
    let mut packages = Project { dir: given.dir, user: given.runas, env: given.env }.packages(host)?;
    packages.retain(|name, _| given.pkg.as_ref().is_none_or(|only| name.as_str() == Some(only)));
    Ok(packages)
}

arguments! {
    /// Ensures that packages are installed.
    struct Installed {
        /// The package, such as `yarn`, `yarn@1.22.22` or `yarn@^1`, unless others are listed.
        name: String,
        /// Packages to install together.
        pkgs: Vec<String>,
        project: ..Project,
        /// Install them on every run.
        force_reinstall: bool = false,
        /// The address of another registry.
        registry: NonEmpty<String>,
    }
}

impl State for Installed {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        let wanted = if self.pkgs.is_empty() { std::slice::from_ref(&self.name) } else { &self.pkgs };
        let mut variables = Variables(self.project.env.iter().flat_map(|env| env.0.clone()).collect());
        // Its address may hold a login, which must stay out of argv.
        variables.0.extend(self.registry.0.clone().map(|address| ("npm_config_registry".into(), address)));
        let project =
            Project { dir: self.project.dir.clone(), user: self.project.user.clone(), env: Some(variables) };
        let (packages, mut missing) = (project.packages(on.host)?, Vec::new());
        for package in wanted {
            if self.force_reinstall || !project.has(on.host, &packages, package)? {
                missing.push(package.clone());
            }
        }
        let repeats = self.force_reinstall || missing.iter().any(|package| !is_name(package));
        let steps = Steps::new(wanted.join(", ")).repeating(repeats);
        if missing.is_empty() {
            return steps.verdict();
        }
        // In a project, npm drops whatever its package.json lacks, so it is told of all of them.
        let install = project.command(on.host, "install")?.args(["--no-audit", "--"]).args(wanted);
        steps.running("installed", old_and_new(Vec::<String>::new(), missing), install).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a package is not installed.
    struct Removed {
        /// The package.
        name: String,
        project: ..Project,
    }
}

impl State for Removed {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        let (name, steps) = (&self.name, Steps::new(&self.name));
        if !self.project.packages(on.host)?.contains_key(name.as_str()) {
            return steps.verdict();
        }
        let remove = self.project.command(on.host, "uninstall")?.args(["--no-audit", "--", name]);
        steps.running("removed", map! { name => "Removed" }, remove).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a project has all that its package.json asks for.
    struct Bootstrap {
        /// The project's directory.
        name: Utf8PathBuf,
        /// Who runs npm.
        user: NonEmpty<String>,
        /// No effect: npm's output is shown only if it fails.
        _silent: bool = true,
    }
}

impl State for Bootstrap {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        let project = Project { dir: NonEmpty(Some(self.name.clone())), user: self.user.clone(), env: None };
        let (manifest, steps) = (self.name.join("package.json"), Steps::new(self.name.as_str()));
        if !on.host.is_file(manifest.as_path()) {
            return Err(error!("there is no {manifest}")
                .hint("put it there first")
                .lacking(Creation::File(manifest)));
        }
        let problems = project.listing(on.host, &["--all"])?.get("problems").cloned().unwrap_or_default();
        if problems.one_or_many().iter().all(|problem| problem.to_string().starts_with("extraneous")) {
            return steps.verdict();
        }
        let install = project.command(on.host, "install")?.arg("--no-audit");
        steps.running("bootstrapped", map! { self.name.as_str() => "Bootstrapped" }, install).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
