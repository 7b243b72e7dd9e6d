//! The `sources` of `pkg.installed`: packages given as files.

use camino::Utf8PathBuf;
use tempfile::NamedTempFile;

use super::functions::PackageList;
use crate::contract::Run;
use crate::error::{OrFail, Result, error};
use crate::states::file::source::Request;
use crate::system::packages::{Options, Origin, Refresh, Target};
use crate::system::{Reader, Writer};
use crate::value::Value;

/// A package that is to be installed from a file.
pub(crate) struct DueFile {
    pub name: String,
    source: [Value; 1],
    /// Set if `check` had to fetch it.
    fetched: Option<Fetched>,
}

/// A copy of a package file on this host, removed when dropped.
struct Fetched {
    version: String,
    path: Utf8PathBuf,
    _copy: NamedTempFile,
}

impl DueFile {
    pub fn version(&self) -> Option<&str> {
        self.fetched.as_ref().map(|file| &*file.version)
    }

    /// As in Salt, there is no way to give a download's hash.
    fn request(&self) -> Request<'_> {
        Request { sources: &self.source, skip_verify: true, ..Request::default() }
    }

    fn fetch(&self, host: &Reader, run: &dyn Run) -> Result<Fetched> {
        let (name, manager) = (&self.name, host.package_manager()?);
        let mut payload = self.request().require(host, run)?.payload;
        let mut copy = host.bulk_file(manager.profile().file_suffix)?;
        std::io::copy(&mut payload.open(host, run)?, &mut copy).or_fail(|| format!("cannot copy {name}"))?;
        let path =
            Utf8PathBuf::try_from(copy.path().to_owned()).or_fail(|| "cannot use the temporary folder")?;

        let (found, version) = manager.identify(host, &path).map_err(|cause| cause.during(name))?;
        let inventory = host.packages()?;
        let found = inventory.normal(&found);
        if found != inventory.normal(name) {
            return Err(
                error!("the source of {name} holds the package {found}").hint(format!("list it as {found}"))
            );
        }
        Ok(Fetched { version, path, _copy: copy })
    }
}

/// The files whose packages are not installed at their versions.
pub(crate) fn due(
    host: &Reader,
    run: &dyn Run,
    sources: &PackageList,
    reinstall: bool,
) -> Result<Vec<DueFile>> {
    let (manager, inventory) = (host.package_manager()?, host.packages()?);
    let mut due = Vec::new();
    for (name, source) in &sources.0 {
        let source =
            source.as_ref().ok_or_else(|| error!("{name} has no source").hint("write `- name: source`"))?;
        let mut file = DueFile { name: name.clone(), source: [source.into()], fetched: None };
        let old = inventory.version(name);
        match old {
            _ if host.awaits_file(source) => {}
            // Only the file can say whether an installed package is the right version.
            Some(_) => file.fetched = Some(file.fetch(host, run)?),
            None => drop(file.request().require(host, run)?),
        }
        let is_new = |new| inventory.versions(name).all(|old| manager.compare(old, new).is_ne());
        if reinstall || file.version().is_none_or(is_new) {
            due.push(file);
        }
    }
    Ok(due)
}

pub(crate) fn install(
    host: &Writer,
    run: &dyn Run,
    due: Vec<DueFile>,
    refresh: Refresh,
    options: Options,
) -> Result<()> {
    let mut files = Vec::new();
    for mut file in due {
        let fetched = file.fetched.take().map_or_else(|| file.fetch(host, run), Ok)?;
        files.push((file.name, fetched));
    }
    let target = |(name, file): &(String, Fetched)| Target {
        name: name.clone(),
        origin: Origin::File(file.path.clone()),
    };
    let targets: Vec<_> = files.iter().map(target).collect();
    // Their dependencies come from the repositories.
    host.refresh_packages(refresh)?;
    host.install_files(&targets, &Options { from_repo: None, downgrade: true, ..options })?;

    let (manager, inventory) = (host.package_manager()?, host.packages()?);
    for (name, Fetched { version, .. }) in &files {
        if inventory.versions(name).all(|now| manager.compare(now, version).is_ne()) {
            return Err(
                error!("{name} {version} was not installed").hint("try installing it by hand, to see why")
            );
        }
    }
    Ok(())
}
