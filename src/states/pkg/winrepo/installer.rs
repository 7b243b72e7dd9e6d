//! Fetching and running what one version of a winrepo definition names.

use std::collections::BTreeMap;
use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use crate::arguments::{Arguments, Call, NonEmpty, arguments};
use crate::contract::Run;
use crate::error::{OrFail, Result, error};
use crate::protocol::Content;
use crate::states::file::source::Payload;
use crate::system::Writer;
use crate::system::packages::{Inventory, Options};
use crate::system::process::Command;
use crate::value::Value;

arguments! {
    struct Settings {
        installer: NonEmpty<String>,
        uninstaller: NonEmpty<String>,
        install_flags: String = "",
        uninstall_flags: String = "",
        /// True, or the path of the program.
        msiexec: Value = false,
        allusers: bool = true,
        source_hash: NonEmpty<String>,
        use_scheduler: bool = false,
    }
}

pub(super) struct Installer {
    settings: Settings,
    /// By `salt://` address.
    files: BTreeMap<String, Content>,
}

type IsDone<'a> = &'a dyn Fn(&Inventory) -> bool;

impl Installer {
    pub fn of(run: &dyn Run, name: &str, version: &str) -> Result<Self> {
        let definition = run.winrepo_definition(name, version)?;
        let settings = Settings::bind_loosely(Call::named(definition.settings));
        let (settings, _) =
            settings.map_err(|cause| cause.during(format_args!("the definition of {name}")))?;
        Ok(Self { settings, files: definition.files })
    }

    pub fn install(&self, host: &Writer, run: &dyn Run, options: &Options, is_done: IsDone) -> Result<()> {
        let Settings { installer, install_flags, source_hash, allusers, .. } = &self.settings;
        let location = installer
            .0
            .as_ref()
            .ok_or_else(|| error!("this version has no `installer`").hint("choose another"))?;
        let scratch = host.scratch_directory()?;
        let file = self.fetch(location, source_hash.0.as_deref(), scratch.path(), host, run)?;
        let command = match self.msiexec() {
            Some(msiexec) => msiexec.args(["/I", file.as_str()]).args(allusers.then_some("ALLUSERS=1")),
            None => Command::new(&file),
        };
        let command = command.maybe(file.parent(), Command::cwd);
        host.run_installer(self.completed(command, install_flags), options, is_done)
    }

    /// With flags alone, the installer also removes.
    fn uninstaller(&self) -> Option<&String> {
        let Settings { installer, uninstaller, uninstall_flags, .. } = &self.settings;
        uninstaller.0.as_ref().or(installer.0.as_ref().filter(|_| !uninstall_flags.is_empty()))
    }

    pub fn can_remove(&self) -> bool {
        self.uninstaller().is_some()
    }

    pub fn remove(&self, host: &Writer, run: &dyn Run, options: &Options, is_done: IsDone) -> Result<()> {
        let Some(location) = self.uninstaller() else { return Ok(()) };
        let hash = self.settings.source_hash.0.as_deref();
        let hash = hash.filter(|_| self.settings.installer.0.as_ref() == Some(location));
        let scratch = host.scratch_directory()?;
        let file = self.fetch(location, hash, scratch.path(), host, run)?;
        let command = self.msiexec().map_or_else(|| Command::new(&file), |it| it.args(["/X", file.as_str()]));
        host.run_installer(self.completed(command, &self.settings.uninstall_flags), options, is_done)
    }

    fn msiexec(&self) -> Option<Command> {
        let given = &self.settings.msiexec;
        let own = given.as_str().filter(|path| Utf8Path::new(path).is_file());
        given.is_truthy().then(|| Command::new(own.unwrap_or("msiexec")))
    }

    /// Salt has the scheduler run some installers as SYSTEM.
    fn completed(&self, command: Command, flags: &str) -> Command {
        command
            .maybe(Some(flags).filter(|flags| !flags.is_empty()), Command::raw_arg)
            .maybe(self.settings.use_scheduler.then_some("SYSTEM"), Command::user)
    }

    /// Installers go by their own names and look for their neighbours, so both are kept.
    fn fetch(
        &self,
        location: &str,
        hash: Option<&str>,
        scratch: &std::path::Path,
        host: &Writer,
        run: &dyn Run,
    ) -> Result<Utf8PathBuf> {
        let scratch = Utf8Path::from_path(scratch).ok_or_else(|| error!("the TEMP folder has a bad name"))?;
        let place = |address: &str| {
            let path = address.split(['?', '#']).next().unwrap_or_default();
            let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
            let parts =
                Vec::from_iter(path.split(['/', '\\', ':']).filter(|part| !["", ".."].contains(part)));
            let kept = if address.starts_with("salt://") { 1 } else { parts.len().saturating_sub(1) };
            scratch.join(parts[kept.min(parts.len())..].join("\\"))
        };
        let store = |address: &str, mut payload: Payload| {
            let path = place(address);
            std::fs::create_dir_all(path.parent().unwrap_or(scratch))
                .or_fail(|| format!("cannot write {path}"))?;
            let mut file = std::fs::File::create(&path).or_fail(|| format!("cannot write {path}"))?;
            io::copy(&mut payload.open(host, run)?, &mut file).or_fail(|| format!("cannot write {path}"))?;
            Ok(path)
        };
        if !location.contains("://") {
            let path = host.expand_variables(location).replace('/', "\\");
            if hash.is_some() {
                Payload::at(host, run, &path, hash)?.fetch(host, run)?;
            }
            return Ok(path.into());
        }
        for (address, content) in &self.files {
            store(address, Payload::Tree(run.resolve(content)?))?;
        }
        if !self.files.contains_key(location) {
            return store(location, Payload::at(host, run, location, hash)?);
        }
        let path = place(location);
        Payload::at(host, run, path.as_str(), hash)?.fetch(host, run)?;
        Ok(path)
    }
}
