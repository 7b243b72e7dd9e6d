//! `win_servermanager.*`: the roles and features of Windows Server.

use crate::arguments::{NonEmpty, arguments, split_names};
use crate::contract::steps::{Steps, by_steps};
use crate::contract::{Family, Platform, Reply, StateEntry, functions, old_and_new, windows_state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::powershell::{Cmdlets, properties, property};
use crate::value::{Map, Value, map};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[FUNCTIONS],
    platform: Platform::Windows,
    keys_changes_by_name: true,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    windows_state::<Installed>("win_servermanager.installed").restarting(),
    windows_state::<Removed>("win_servermanager.removed").restarting(),
];

const LIST: &str = "Get-WindowsFeature | ForEach-Object { \
    @{ name = $_.Name; label = $_.DisplayName; state = [string]$_.InstallState; parts = @($_.SubFeatures) } }";
const CHANGE: &str = "$o = @{ Name = $a.names; IncludeManagementTools = $a.install }; \
    if ($a.source) { $o.Source = $a.source }; \
    if ($a.payload) { $o.Remove = $true }; \
    $r = if ($a.install) { Install-WindowsFeature @o } else { Uninstall-WindowsFeature @o }; \
    if (-not $r.Success) { throw ('it ended with ' + $r.ExitCode) }; @{ restart = [string]$r.RestartNeeded -eq 'Yes' }";

functions! {
    /// The label of each installed role and feature, by its name.
    "win_servermanager.list_installed" ListInstalled {} => list_installed(host);
}

fn list_installed(host: &Reader) -> Result<impl Reply> {
    let all = Features::of(host)?.0;
    Ok(all
        .iter()
        .filter(|it| is_installed(it))
        .map(|it| (property(it, "name"), property(it, "label")))
        .collect::<Map>())
}

/// One that waits for a restart counts as done.
fn is_installed(feature: &Value) -> bool {
    ["Installed", "InstallPending"].contains(&property(feature, "state").as_str())
}

struct Features(Vec<Value>);

impl Features {
    fn of(host: &Reader) -> Result<Self> {
        let listed = host.query_cmdlets(&Cmdlets::new(LIST, Map::new()));
        listed.map(Self).map_err(|cause| cause.hint("only Windows Server has them; elsewhere use `dism`"))
    }

    fn find(&self, name: &str) -> Result<&Value> {
        self.0.iter().find(|it| property(it, "name").eq_ignore_ascii_case(name)).ok_or_else(|| {
            error!("the host has no role or feature '{name}'")
                .suggest(name, self.0.iter().map(|it| property(it, "name")))
                .hint("`Get-WindowsFeature` lists them")
        })
    }

    /// As Windows spells them, with all their parts if `recurse`.
    fn named(&self, names: &[String], recurse: bool) -> Result<Vec<&Value>> {
        let (mut found, mut left) = (Vec::new(), split_names(names));
        while let Some(name) = left.pop() {
            let feature = self.find(&name)?;
            if !found.contains(&feature) {
                found.insert(0, feature);
                left.extend(properties(feature, "parts").into_iter().filter(|_| recurse));
            }
        }
        Ok(found)
    }
}

fn change(plan: Steps, features: &[&Value], install: bool, mut options: Map) -> Steps {
    if features.is_empty() {
        return plan;
    }
    let (words, new) = if install { ("installed", "Installed") } else { ("removed", "Available") };
    let changes: Map =
        features.iter().map(|it| (property(it, "name"), old_and_new(property(it, "state"), new))).collect();
    options.extend(map! { "names" => changes.keys().cloned().collect::<Value>(), "install" => install });
    plan.with_cmdlets(words, changes, Cmdlets::new(CHANGE, options))
}

arguments! {
    /// Ensures that roles and features of Windows Server are installed, with their management tools.
    struct Installed {
        /// One, or several with commas between them, unless `features` lists them.
        name: String,
        /// Their names.
        features: Vec<String>,
        /// Install all their parts too.
        recurse: bool = false,
        /// Restart the host if that is needed, and then go on.
        restart: bool = false,
        /// Where the files are, if the host lacks them.
        source: NonEmpty<String>,
        /// Parts that must not be installed.
        exclude: Vec<String>,
    }
}

fn asked<'a>(name: &'a String, features: &'a [String]) -> &'a [String] {
    if features.is_empty() { std::slice::from_ref(name) } else { features }
}

impl Installed {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let (all, names) = (Features::of(host)?, asked(&self.name, &self.features));
        let mut unwanted = all.named(&self.exclude, true)?;
        let mut missing = all.named(names, self.recurse)?;
        missing.retain(|it| !is_installed(it) && !unwanted.contains(it));
        // Windows may bring one of them along by default.
        unwanted.retain(|it| is_installed(it) || !missing.is_empty());
        let mut plan = Steps::new(names.join(", ")).restarting(self.restart);
        plan.creates.push(Creation::Unknown);
        let plan = change(plan, &missing, true, map! { "source" => self.source.0.clone() });
        Ok(change(plan, &unwanted, false, Map::new()))
    }
}

arguments! {
    /// Ensures that roles and features of Windows Server are not installed.
    struct Removed {
        /// One, or several with commas between them, unless `features` lists them.
        name: String,
        /// Their names.
        features: Vec<String>,
        /// Remove their files from the host's store too.
        remove_payload: bool = false,
        /// Restart the host if that is needed, and then go on.
        restart: bool = false,
    }
}

impl Removed {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let (all, names) = (Features::of(host)?, asked(&self.name, &self.features));
        let mut present = all.named(names, false)?;
        present.retain(|it| is_installed(it));
        let plan = Steps::new(names.join(", ")).restarting(self.restart);
        Ok(change(plan, &present, false, map! { "payload" => self.remove_payload }))
    }
}

by_steps!(Installed, Removed);
