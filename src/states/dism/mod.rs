//! `dism.*`: the optional features, capabilities and servicing packages of Windows.

use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::{Steps, by_steps};
use crate::contract::{Family, Platform, Reply, StateEntry, functions, old_and_new, windows_state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::powershell::{Cmdlets, property};
use crate::value::{Map, Value, map};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[FUNCTIONS], platform: Platform::Windows, ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    windows_state::<CapabilityInstalled>("dism.capability_installed").restarting(),
    windows_state::<CapabilityRemoved>("dism.capability_removed").restarting(),
    windows_state::<FeatureInstalled>("dism.feature_installed").restarting(),
    windows_state::<FeatureRemoved>("dism.feature_removed").restarting(),
    windows_state::<KbRemoved>("dism.kb_removed").restarting(),
    windows_state::<PackageInstalled>("dism.package_installed").restarting(),
    windows_state::<PackageRemoved>("dism.package_removed").restarting(),
];

/// Calls the cmdlet `$a.cmdlet` with those of `$a.options` that are given.
const CALL: &str = "$o = @{}; $a.options.PSObject.Properties | Where-Object { $_.Value } | \
    ForEach-Object { $o[$_.Name] = $_.Value }; & $a.cmdlet @o | ForEach-Object { @{ \
    name = [string]$_.FeatureName + $_.Name + $_.PackageName; state = [string]$_.State + $_.PackageState; \
    restart = $_.RestartNeeded -eq $true } }";
const FEATURES: &str = "Get-WindowsOptionalFeature";
const CAPABILITIES: &str = "Get-WindowsCapability";
const PACKAGES: &str = "Get-WindowsPackage";

arguments! {
    struct Image {
        /// The folder of an offline image; by default the running Windows.
        image: NonEmpty<String>,
        /// Restart the host if that is needed, and then go on.
        restart: bool = false,
    }
}

functions! {
    /// The optional features that are on.
    "dism.installed_features" Image => installed_features(given, host);

    /// The capabilities that are installed.
    "dism.installed_capabilities" Image => installed_capabilities(given, host);

    /// The servicing packages that are installed.
    "dism.installed_packages" Image => installed_packages(given, host);
}

fn installed_features(given: Image, host: &Reader) -> Result<impl Reply> {
    given.installed(host, FEATURES)
}

fn installed_capabilities(given: Image, host: &Reader) -> Result<impl Reply> {
    given.installed(host, CAPABILITIES)
}

fn installed_packages(given: Image, host: &Reader) -> Result<impl Reply> {
    given.installed(host, PACKAGES)
}

/// What waits for a restart counts as done.
fn is_on(item: &Value) -> bool {
    ["Enabled", "EnablePending", "Installed", "InstallPending", "Superseded"]
        .contains(&&*property(item, "state"))
}

impl Image {
    fn call(&self, cmdlet: &str, mut options: Map) -> Cmdlets {
        options.extend(map! { "Online" => self.image.0.is_none(), "Path" => self.image.0.clone() });
        Cmdlets::new(CALL, map! { "cmdlet" => cmdlet, "options" => options })
    }

    fn list(&self, host: &Reader, cmdlet: &str, options: Map) -> Result<Vec<Value>> {
        host.query_cmdlets(&self.call(cmdlet, options))
    }

    fn installed(&self, host: &Reader, cmdlet: &str) -> Result<Vec<String>> {
        Ok(self
            .list(host, cmdlet, Map::new())?
            .iter()
            .filter(|it| is_on(it))
            .map(|it| property(it, "name"))
            .collect())
    }

    fn find(&self, host: &Reader, cmdlet: &str, name: &str) -> Result<Value> {
        let all = self.list(host, cmdlet, Map::new())?;
        all.iter().find(|it| property(it, "name").eq_ignore_ascii_case(name)).cloned().ok_or_else(|| {
            error!("this Windows has no '{name}'")
                .suggest(name, all.iter().map(|it| property(it, "name")))
                .hint(format!("`{cmdlet} -Online` lists the names"))
        })
    }

    /// `noun` is the key of the changes.
    fn plan(&self, (noun, item): (&str, &Value), wanted: bool, cmdlet: &str, options: Map) -> Steps {
        let name = property(item, "name");
        let mut plan = Steps::new(&name).restarting(self.restart);
        if is_on(item) == wanted {
            return plan;
        }
        plan.creates.extend(wanted.then_some(Creation::Unknown));
        let (words, change) = match wanted {
            true => ("installed", old_and_new((), name)),
            false => ("removed", old_and_new(name, ())),
        };
        // The files may come from Windows Update, which refuses a network logon.
        plan.with_cmdlets(words, map! { noun => change }, self.call(cmdlet, options).by_system())
    }

    fn removal(&self, host: &Reader, subject: &str, is_meant: &dyn Fn(&str) -> bool) -> Result<Steps> {
        let all = self.list(host, PACKAGES, Map::new())?;
        let Some(package) = all.iter().find(|it| is_on(it) && is_meant(&property(it, "name"))) else {
            return Ok(Steps::new(subject));
        };
        let options = map! { "PackageName" => property(package, "name"), "NoRestart" => true };
        Ok(self.plan(("package", package), false, "Remove-WindowsPackage", options))
    }

    /// The name and the state of the package in a file.
    fn in_file(&self, host: &Reader, path: &str) -> Result<Value> {
        if !host.is_file(path) && !host.is_directory(path) {
            return Err(error!("there is no file {path}")
                .hint("put it there first")
                .lacking(Creation::File(path.into())));
        }
        let mut found = self.list(host, PACKAGES, map! { "PackagePath" => path })?;
        found.pop().ok_or_else(|| error!("{path} holds no package").hint("name a .cab file"))
    }
}

arguments! {
    /// Ensures that a capability of Windows, such as `OpenSSH.Client~~~~0.0.1.0`, is installed.
    struct CapabilityInstalled {
        /// The capability.
        name: String,
        /// Where its files are.
        source: NonEmpty<String>,
        /// Do not ask Windows Update for them.
        limit_access: bool = false,
        on: ..Image,
    }
}

impl CapabilityInstalled {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let options = map! { "Name" => &self.name, "Source" => self.source.0.clone(), "LimitAccess" => self.limit_access };
        let found = self.on.find(host, CAPABILITIES, &self.name)?;
        Ok(self.on.plan(("capability", &found), true, "Add-WindowsCapability", options))
    }
}

arguments! {
    /// Ensures that a capability of Windows is not installed.
    struct CapabilityRemoved {
        /// The capability.
        name: String,
        on: ..Image,
    }
}

impl CapabilityRemoved {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let all = self.on.list(host, CAPABILITIES, Map::new())?;
        let found = all.iter().find(|it| property(it, "name").eq_ignore_ascii_case(&self.name));
        let remove = |it| {
            self.on.plan(("capability", it), false, "Remove-WindowsCapability", map! { "Name" => &self.name })
        };
        Ok(found.map_or_else(|| Steps::new(&self.name), remove))
    }
}

arguments! {
    /// Ensures that an optional feature of Windows is on.
    struct FeatureInstalled {
        /// The feature.
        name: String,
        /// The package that it is part of.
        package: NonEmpty<String>,
        /// Where its files are.
        source: NonEmpty<String>,
        /// Do not ask Windows Update for them.
        limit_access: bool = false,
        /// Switch on the features that it is part of too.
        enable_parent: bool = false,
        on: ..Image,
    }
}

impl FeatureInstalled {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let found = self.on.find(host, FEATURES, &self.name)?;
        let options = map! {
            "FeatureName" => property(&found, "name"), "PackageName" => self.package.0.clone(),
            "Source" => self.source.0.clone(), "LimitAccess" => self.limit_access,
            "All" => self.enable_parent, "NoRestart" => true,
        };
        Ok(self.on.plan(("feature", &found), true, "Enable-WindowsOptionalFeature", options))
    }
}

arguments! {
    /// Ensures that an optional feature of Windows is off.
    struct FeatureRemoved {
        /// The feature.
        name: String,
        /// Remove its files too.
        remove_payload: bool = false,
        on: ..Image,
    }
}

impl FeatureRemoved {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let all = self.on.list(host, FEATURES, Map::new())?;
        let Some(found) = all.iter().find(|it| property(it, "name").eq_ignore_ascii_case(&self.name)) else {
            return Ok(Steps::new(&self.name));
        };
        let options = map! { "FeatureName" => property(found, "name"), "Remove" => self.remove_payload, "NoRestart" => true };
        Ok(self.on.plan(("feature", found), false, "Disable-WindowsOptionalFeature", options))
    }
}

arguments! {
    /// Ensures that the servicing package in a file is installed.
    struct PackageInstalled {
        /// The `.cab` file on the host.
        name: String,
        /// Do not check that it applies to this Windows.
        ignore_check: bool = false,
        /// Do not install it while other changes wait for a restart.
        prevent_pending: bool = false,
        on: ..Image,
    }
}

impl PackageInstalled {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let options = map! {
            "PackagePath" => &self.name, "IgnoreCheck" => self.ignore_check,
            "PreventPending" => self.prevent_pending, "NoRestart" => true,
        };
        Ok(self.on.plan(
            ("package", &self.on.in_file(host, &self.name)?),
            true,
            "Add-WindowsPackage",
            options,
        ))
    }
}

arguments! {
    /// Ensures that a servicing package is not installed.
    struct PackageRemoved {
        /// Its name, or its file on the host.
        name: String,
        on: ..Image,
    }
}

impl PackageRemoved {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let name = match self.name.contains(['/', '\\']) {
            true => property(&self.on.in_file(host, &self.name)?, "name"),
            false => self.name.clone(),
        };
        self.on.removal(host, &name, &|found| found.eq_ignore_ascii_case(&name))
    }
}

arguments! {
    /// Ensures that the servicing package of an update is not installed.
    struct KbRemoved {
        /// Such as `KB5012170`.
        name: String,
        on: ..Image,
    }
}

impl KbRemoved {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let part = format!("_KB{}~", self.name.to_uppercase().trim_start_matches("KB"));
        self.on.removal(host, &self.name, &|found| found.contains(&part))
    }
}

by_steps!(CapabilityInstalled, CapabilityRemoved, FeatureInstalled, FeatureRemoved);
by_steps!(PackageInstalled, PackageRemoved, KbRemoved);
