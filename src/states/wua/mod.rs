//! `wua.*`: Windows Update, through its agent's own interface.

use crate::arguments::arguments;
use crate::contract::steps::{Steps, by_steps};
use crate::contract::{Family, Platform, Reply, StateEntry, functions, windows_state};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::powershell::{Cmdlets, properties, property};
use crate::value::{Map, Value, map};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[FUNCTIONS], platform: Platform::Windows, ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    windows_state::<Installed>("wua.installed"),
    windows_state::<Removed>("wua.removed"),
    windows_state::<UpToDate>("wua.uptodate"),
];

const SEARCH: &str = "$session = New-Object -ComObject Microsoft.Update.Session; \
    $session.CreateUpdateSearcher().Search('IsInstalled=0 or IsInstalled=1').Updates | ForEach-Object { @{ \
    id = $_.Identity.UpdateID; title = $_.Title; kbs = @($_.KBArticleIDs | ForEach-Object { 'KB' + $_ }); \
    installed = $_.IsInstalled; hidden = $_.IsHidden; mandatory = $_.IsMandatory; driver = $_.Type -eq 2; \
    waits = $_.RebootRequired; severity = $_.MsrcSeverity; \
    categories = @($_.Categories | ForEach-Object { $_.Name; $_.CategoryID }) } }";
/// A result of 2 is success.
const CHANGE: &str = "$session = New-Object -ComObject Microsoft.Update.Session; \
    $chosen = New-Object -ComObject Microsoft.Update.UpdateColl; \
    $session.CreateUpdateSearcher().Search('IsInstalled=0 or IsInstalled=1').Updates | \
    Where-Object { $a.ids -contains $_.Identity.UpdateID } | \
    ForEach-Object { if (-not $_.EulaAccepted) { $_.AcceptEula() }; $null = $chosen.Add($_) }; \
    $installer = $session.CreateUpdateInstaller(); $installer.Updates = $chosen; $installer.ForceQuiet = $true; \
    if ($a.install) { $downloader = $session.CreateUpdateDownloader(); $downloader.Updates = $chosen; \
    $r = $downloader.Download(); if ($r.ResultCode -eq 2) { $r = $installer.Install() } } \
    else { $r = $installer.Uninstall() }; \
    if ($r.ResultCode -ne 2) { throw ('Windows Update ended with result {0} and code 0x{1:X8}' -f $r.ResultCode, $r.HResult) }; \
    @{ restart = $r.RebootRequired }";

/// Windows translates the names of its classifications.
const CATEGORIES: [(&str, &str); 10] = [
    ("Critical Updates", "e6cf1350-c01b-414d-a61f-263d14d133b4"),
    ("Definition Updates", "e0789628-ce08-4437-be74-2495b842f43b"),
    ("Drivers", "ebfc1fc5-71a4-4f7b-9aca-3b9a503104a0"),
    ("Feature Packs", "b54e7d24-7add-428f-8b75-90a396fa584f"),
    ("Security Updates", "0fa1201d-4330-4fa8-8ae9-b877473b6441"),
    ("Service Packs", "68c5b0a3-d1a6-4553-ae49-01d3a7827828"),
    ("Tools", "b4832bd8-e735-4761-8daf-37f882276dab"),
    ("Update Rollups", "28bc880e-0592-4cbf-8f95-c79b17911d5f"),
    ("Updates", "cd5ffd1e-e932-4e3a-bf74-18bf0b1bbd83"),
    ("Upgrades", "3689bdc8-b205-4af4-8d4a-a63924c5e9d5"),
];

functions! {
    /// Whether an update waits for a restart.
    "win_wua.get_needs_reboot" NeedsReboot {} => needs_reboot(host);
}

fn needs_reboot(host: &Reader) -> Result<impl Reply> {
    let script = "(New-Object -ComObject Microsoft.Update.SystemInfo).RebootRequired";
    Ok(host.query_cmdlets(&Cmdlets::new(script, Map::new()))?.iter().any(Value::is_truthy))
}

fn search(host: &Reader) -> Result<Vec<Value>> {
    host.query_cmdlets(&Cmdlets::new(SEARCH, Map::new()).by_system())
}

fn is(update: &Value, flag: &str) -> bool {
    update.get(flag).is_some_and(Value::is_truthy)
}

/// By its id, its article or a part of its title.
fn is_named(update: &Value, name: &str) -> bool {
    let is_article = |kb: &String| kb.eq_ignore_ascii_case(name) || kb[2..] == *name;
    let is_number = name.to_uppercase().trim_start_matches("KB").parse::<u64>().is_ok();
    property(update, "id").eq_ignore_ascii_case(name)
        || properties(update, "kbs").iter().any(is_article)
        || !is_number && !name.is_empty() && property(update, "title").contains(name)
}

/// One that only waits for a restart has been dealt with.
fn change(subject: &str, mut updates: Vec<Value>, install: bool) -> Steps {
    updates.retain(|update| is(update, "installed") != install && !is(update, "waits"));
    if updates.is_empty() {
        return Steps::new(subject);
    }
    let described = |it: &Value| map! { "Title" => property(it, "title"), "KBs" => properties(it, "kbs") };
    let listed: Map = updates.iter().map(|it| (property(it, "id"), described(it))).collect();
    let arguments = map! { "ids" => listed.keys().cloned().collect::<Value>(), "install" => install };
    let words = if install { "installed" } else { "removed" };
    Steps::new(subject).with_cmdlets(
        words,
        map! { words => listed },
        Cmdlets::new(CHANGE, arguments).by_system(),
    )
}

arguments! {
    /// Ensures that updates of Windows are installed.
    struct Installed {
        /// An update's id, its article such as `KB5012170`, or a part of its title, unless `updates` lists them.
        name: String,
        /// Several.
        updates: Vec<String>,
    }
}

impl Installed {
    fn names(&self) -> &[String] {
        if self.updates.is_empty() { std::slice::from_ref(&self.name) } else { &self.updates }
    }

    fn matching(&self, host: &Reader) -> Result<Vec<Value>> {
        Ok(search(host)?
            .into_iter()
            .filter(|it| self.names().iter().any(|name| is_named(it, name)))
            .collect())
    }

    /// Windows Update no longer lists an update that a later one has replaced, so none is no error.
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let found = self.matching(host)?;
        let subject = match self.names().iter().find(|name| !found.iter().any(|it| is_named(it, name))) {
            Some(name) => format!("Windows Update does not offer {name}; what it offers"),
            None => self.names().join(", "),
        };
        Ok(change(&subject, found, true))
    }
}

arguments! {
    /// Ensures that updates of Windows are not installed.
    struct Removed {
        updates: ..Installed,
    }
}

impl Removed {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        Ok(change(&self.updates.names().join(", "), self.updates.matching(host)?, false))
    }
}

arguments! {
    /// Installs all the updates that Windows Update offers, or those of some kinds.
    struct UpToDate {
        /// Only a label.
        _name: String,
        /// Take updates of software.
        software: bool = true,
        /// Take updates of drivers.
        drivers: bool = false,
        /// Leave out those that are hidden.
        skip_hidden: bool = false,
        /// Leave out those that are mandatory.
        skip_mandatory: bool = false,
        /// No effect: one that already waits for a restart is always left out.
        _skip_reboot: bool = true,
        /// Only these categories, such as `Security Updates`.
        categories: Vec<String>,
        /// Only these severities: `Critical`, `Important`, `Moderate` or `Low`.
        severities: Vec<String>,
    }
}

impl UpToDate {
    fn takes(&self, update: &Value) -> bool {
        let is_in = |wanted: &String| {
            let id = CATEGORIES.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, id)| *id);
            properties(update, "categories").iter().any(|it| it.eq_ignore_ascii_case(id.unwrap_or(wanted)))
        };
        let has = |wanted: &String| property(update, "severity").eq_ignore_ascii_case(wanted);
        let is_skipped =
            self.skip_hidden && is(update, "hidden") || self.skip_mandatory && is(update, "mandatory");
        (if is(update, "driver") { self.drivers } else { self.software })
            && !is_skipped
            && (self.categories.is_empty() || self.categories.iter().any(is_in))
            && (self.severities.is_empty() || self.severities.iter().any(has))
    }

    fn steps(&self, host: &Reader) -> Result<Steps> {
        let is_known =
            |it: &&String| ["critical", "important", "moderate", "low"].contains(&&*it.to_lowercase());
        if let Some(unknown) = self.severities.iter().find(|it| !is_known(it)) {
            return Err(error!("'{unknown}' is no severity").hint("use Critical, Important, Moderate or Low"));
        }
        let due = search(host)?.into_iter().filter(|update| self.takes(update)).collect();
        // One update may bring on the next, so the agent's own result is the proof.
        Ok(change("Each update that Windows offers", due, true).repeating(true))
    }
}

by_steps!(Installed, Removed, UpToDate);
