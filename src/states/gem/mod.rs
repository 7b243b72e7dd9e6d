//! `gem.*`: Ruby's packages, through the host's `gem`.

use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Family, Inspect, Reply, State, StateEntry, Verdict, functions, state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::process::Command;
use crate::value::{Map, map};

pub(super) static FAMILY: Family = Family { states: STATES, functions: &[FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[state::<Installed>("gem.installed"), state::<Removed>("gem.removed")];

functions! {
    /// The versions of each installed gem.
    "gem.list" List {
        /// Only those whose names start with this.
        prefix: String = "",
        /// Refused: give that Ruby's `gem_bin`.
        ruby: NonEmpty<String>,
        /// Whose gems.
        runas: NonEmpty<String>,
        /// The program.
        gem_bin: NonEmpty<String>,
    } => list(given, host);
}

arguments! {
    struct Gems {
        /// Refused: give that Ruby's `gem_bin`.
        ruby: NonEmpty<String>,
        /// The program, if it is not the `gem` on the path.
        gem_bin: NonEmpty<String>,
        /// Who runs it.
        user: NonEmpty<String>,
    }
}

impl Gems {
    fn command(&self, host: &Reader, verb: &str) -> Result<Command> {
        let home = host.user(self.user.0.as_deref().unwrap_or("root"))?.map(|user| user.home);
        let rbenv = home.map(|home| home.join(".rbenv/bin/rbenv").into_string());
        let mut managers = rbenv
            .into_iter()
            .chain(["/usr/local/rvm/bin/rvm", "/usr/local/rbenv/bin/rbenv"].map(String::from));
        // Salt would go through them, and so to another Ruby than the one on the path.
        if self.gem_bin.0.is_none()
            && (self.ruby.0.is_some() || managers.any(|path| host.is_file(path.as_str())))
        {
            return Err(error!("brine does not choose a Ruby through rvm or rbenv").hint("give `gem_bin`"));
        }
        let program = self.gem_bin.0.as_deref().unwrap_or("gem");
        host.require_program(program, "ruby").map_err(|cause| cause.lacking(Creation::Unknown))?;
        Ok(Command::new(program).arg(verb).maybe(self.user.0.as_deref(), Command::user))
    }

    /// From lines such as `json (2.7.1, default: 2.6.1)`.
    fn list(&self, host: &Reader) -> Result<Vec<(String, Vec<String>)>> {
        let output = host.query(&self.command(host, "list")?.arg("--local"))?.checked()?;
        let version = |text: &str| Some(text.trim_start_matches("default: ").split(' ').next()?.to_owned());
        let gem = |line: &str| {
            let (name, versions) = line.strip_suffix(')')?.split_once(" (")?;
            Some((name.to_owned(), versions.split(", ").filter_map(version).collect()))
        };
        Ok(output.stdout.lines().filter_map(gem).collect())
    }
}

fn list(given: List, host: &Reader) -> Result<impl Reply> {
    let gems = Gems { ruby: given.ruby, gem_bin: given.gem_bin, user: given.runas }.list(host)?;
    Ok(gems.into_iter().filter(|(name, _)| name.starts_with(&given.prefix)).collect::<Map>())
}

fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter));
    if name.is_empty() || name.starts_with('-') || !is_plain {
        return Err(error!("'{name}' is not the name of a gem").hint("name one, and give `version` apart"));
    }
    Ok(())
}

arguments! {
    /// Ensures that a gem is installed.
    struct Installed {
        /// The gem.
        name: String,
        gems: ..Gems,
        /// A version, or a requirement such as `~> 2.1`.
        version: NonEmpty<String>,
        /// Make RDoc's pages, if `ri` is set too.
        rdoc: bool = false,
        /// Make ri's pages, if `rdoc` is set too.
        ri: bool = false,
        /// Accept a version that is not yet released.
        pre_releases: bool = false,
        /// An HTTP proxy.
        proxy: NonEmpty<String>,
        /// The address of another repository.
        source: NonEmpty<String>,
    }
}

impl State for Installed {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        let (name, steps) = (&self.name, Steps::new(format!("The gem {}", self.name)));
        check_name(name)?;
        let version = Vec::from_iter(self.version.0.iter().map(|version| format!("--version={version}")));
        // gem judges its own requirements.
        let asked = self.gems.command(on.host, "list")?.args(["--local", "--installed", "--exact", name]);
        let answer = on.host.query(&asked.args(&version))?;
        match answer.stdout.trim() {
            "true" => return steps.verdict(),
            "false" => {}
            _ => return Err(answer.failure()),
        }
        if self.source.0.as_ref().is_some_and(|source| source.contains('@')) {
            return Err(error!("the login in `source` would show in the list of processes")
                .hint("put the address under `:sources:` in a .gemrc"));
        }
        let proxies = self.proxy.0.iter().flat_map(|proxy| [("http_proxy", proxy), ("https_proxy", proxy)]);
        let install = (self.gems.command(on.host, "install")?.arg(name).args(version).envs(proxies))
            .args((!self.rdoc || !self.ri).then_some("--no-document"))
            .args(self.pre_releases.then_some("--prerelease"))
            .args(self.source.0.iter().map(|source| format!("--source={source}")));
        steps.running("installed", map! { name => "Installed" }, install).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that no version of a gem is installed.
    struct Removed {
        /// The gem.
        name: String,
        gems: ..Gems,
    }
}

impl State for Removed {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        let (name, steps) = (&self.name, Steps::new(format!("The gem {}", self.name)));
        check_name(name)?;
        if self.gems.list(on.host)?.iter().all(|(own, _)| own != name) {
            return steps.verdict();
        }
        let remove = self.gems.command(on.host, "uninstall")?.args([name, "--all", "--executables"]);
        steps.running("removed", map! { name => "Removed" }, remove).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
