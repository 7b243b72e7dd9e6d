//! The `sources` of `pkg.installed` on Windows: installers, which do not say what they hold until they have run.

use super::functions::PackageList;
use crate::contract::Run;
use crate::error::{Result, error};
use crate::states::file::source::Payload;
use crate::system::packages::{Options, Origin, Requirement, Target};
use crate::system::{Reader, Writer};

/// A program that is to be installed.
pub(crate) struct Installer {
    pub name: String,
    pub version: Option<Requirement>,
    source: String,
    suffix: &'static str,
}

impl Installer {
    fn has_run(&self, host: &Reader) -> Result<bool> {
        let manager = host.package_manager()?;
        let suits = |installed| self.version.as_ref().is_none_or(|wanted| wanted.accepts(manager, installed));
        Ok(host.packages()?.versions(&self.name).any(suits))
    }

    pub fn run(&self, host: &Writer, run: &dyn Run, options: &Options) -> Result<()> {
        let file = Payload::at(host, run, &self.source, None)?.on_disk(host, run, self.suffix)?;
        let before = host.packages()?;
        host.install_files(
            &[Target { name: self.name.clone(), origin: Origin::File(file.path.clone()) }],
            options,
        )?;
        if self.has_run(host)? {
            return Ok(());
        }
        let after = host.packages()?;
        let new = after.packages.keys().find(|name| before.get(name).is_none());
        Err(match (after.version(&self.name), new) {
            (Some(version), _) => {
                error!("the installer left {} at {version}", self.name).hint("check `version`")
            }
            (None, Some(name)) => {
                error!("the installer added '{name}', not '{}'", self.name).hint("list it by that name")
            }
            (None, None) => error!("the installer succeeded, but Windows does not list '{}'", self.name)
                .hint("list it by the name that `pkg.list_pkgs` shows"),
        })
    }
}

/// The installers whose programs are missing, or are not at `version`.
pub(crate) fn due(
    host: &Reader,
    run: &dyn Run,
    sources: &PackageList,
    version: Option<&str>,
    options: &Options,
) -> Result<Vec<Installer>> {
    if version.is_some() && sources.0.len() > 1 {
        return Err(error!("`version` is given for several installers").hint("give each a state of its own"));
    }
    let (inventory, mut due) = (host.packages()?, Vec::new());
    for (name, source) in &sources.0 {
        let source =
            source.clone().ok_or_else(|| error!("{name} has no source").hint("write `- name: source`"))?;
        let path = source.split('?').next().unwrap_or_default().to_lowercase();
        let suffix = [".msi", ".exe"].into_iter().find(|suffix| path.ends_with(suffix));
        let suffix = suffix
            .ok_or_else(|| error!("the source of {name} is no installer").hint("name an .msi or an .exe"))?;
        if suffix == ".exe" && options.installer_flags.is_none() {
            return Err(error!("the installer of {name} might wait for an answer")
                .hint("give the `install_flags` that make it silent, such as /S, or '' if it needs none"));
        }
        let version = version.map(Requirement::parse).transpose()?;
        let installer = Installer { name: inventory.spelled(name).into(), version, source, suffix };
        if options.reinstall || !installer.has_run(host)? {
            if !host.awaits_file(&installer.source) {
                Payload::at(host, run, &installer.source, None)?;
            }
            due.push(installer);
        }
    }
    Ok(due)
}
