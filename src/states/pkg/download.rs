use super::functions::{self, PackageList};
use super::listed;
use crate::arguments::{NonEmpty, arguments};
use crate::contract::old_and_new;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::machine::require_unix;
use crate::system::packages::{Options, Refresh, Wanted};
use crate::value::Map;

arguments! {
    /// Ensures that packages are in the package manager's cache, ready to be installed.
    pub(super) struct Downloaded {
        /// The package, unless others are listed.
        name: String,
        /// The version of `name`, written as for `pkg.installed`.
        version: NonEmpty<String>,
        /// Packages, each alone or as `name: version`.
        pkgs: Option<PackageList>,
        /// The release to prefer, or the only repository to use.
        fromrepo: NonEmpty<String>,
        /// Whether to fetch the repositories' index first; by default once in a run, when it is needed.
        refresh: Option<bool>,
        /// Accept packages that are not signed.
        skip_verify: bool = false,
        /// Whether to fetch recommended packages; by default as the host is set up.
        install_recommends: Option<bool>,
        /// False is refused for a name that ends with the host's architecture, which brine always leaves out.
        normalize: bool = true,
    }
    lacks: ignore_epoch, enablerepo, disablerepo, disableexcludes, repo, setopt, sources
}

/// The latest suitable version in the cache.
fn cached(host: &Reader, wanted: &Wanted) -> Result<Option<String>> {
    let manager = host.package_manager()?;
    let files = host.downloaded_packages(wanted.name.split([':', '.']).next().unwrap_or_default())?;
    let versions = files.into_iter().filter(|(_, name, _)| *name == wanted.name).map(|(.., version)| version);
    let suits =
        |version: &String| wanted.version.as_ref().is_none_or(|wanted| wanted.accepts(manager, version));
    Ok(versions.filter(suits).max_by(|one, other| manager.compare(one, other)))
}

impl State for Downloaded {
    type Change = Vec<Wanted>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<Wanted>>> {
        require_unix("a cache of packages")?;
        functions::check_normalize(on.host, self.normalize, &self.name, self.pkgs.as_ref())?;
        let (mut due, mut changes) = (Vec::new(), Map::new());
        for wanted in
            functions::wanted(on.host, Some(&self.name), self.version.0.as_deref(), self.pkgs.as_ref())?
        {
            if cached(on.host, &wanted)?.is_none() {
                changes.set(&wanted.name, old_and_new("", "downloaded"));
                due.push(wanted);
            }
        }
        if due.is_empty() {
            return Ok(Verdict::in_place("Every package is already downloaded"));
        }
        Ok(Verdict::change(due, format!("These packages would be downloaded: {}", listed(&changes)), changes))
    }

    fn apply(&self, due: Vec<Wanted>, on: &mut Apply) -> Result<String> {
        let options = Options {
            from_repo: self.fromrepo.0.clone(),
            skip_verify: self.skip_verify,
            recommends: self.install_recommends,
            download_only: true,
            // Or else what is installed would not be fetched.
            reinstall: true,
            ..Options::default()
        };
        on.host.install_packages(&due, Refresh { wanted: self.refresh, valid_for: 0 }, &options)?;
        for wanted in &due {
            let version = cached(on.host, wanted)?.ok_or_else(|| {
                error!("the package manager succeeded, but {} is not in its cache", wanted.name)
                    .hint("packages of a repository on this host are not copied")
            })?;
            on.changed(&wanted.name, old_and_new("", &version));
        }
        Ok(format!("These packages were downloaded: {}", listed(&on.changes)))
    }
}
