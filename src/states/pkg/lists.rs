//! The lists of packages that trees give, and the changes that they get back.

use std::collections::BTreeMap;

use crate::arguments::{FromValue, NonEmpty};
use crate::contract::old_and_new;
use crate::error::{Result, error};
use crate::pattern::{has_wildcard, wildcard};
use crate::system::Reader;
use crate::system::packages::{Family, Inventory, Presence, Requirement, Wanted};
use crate::value::{Map, Value, map};

/// Package names, each alone or as `name: text`.
pub(crate) struct PackageList(pub Vec<(String, Option<String>)>);

impl FromValue for PackageList {
    fn from_value(value: Value) -> Result<Self> {
        let mut packages = Vec::new();
        for item in value.one_or_many().iter().cloned() {
            let pairs = match item {
                Value::Map(pairs) => pairs,
                name => map! { name => () },
            };
            for (name, text) in pairs {
                packages.push((String::from_value(name)?, NonEmpty::from_value(text)?.0));
            }
        }
        Ok(Self(packages))
    }
}

#[cfg(feature = "controller")]
pub(super) fn claims(
    step: &crate::protocol::Step,
    result: &crate::protocol::StateResult,
    _: &dyn Fn(&str) -> Option<String>,
) -> Vec<crate::contract::Claim> {
    if !["installed", "latest"].contains(&&*step.function) {
        return Vec::new();
    }
    let listed = ["pkgs", "sources"].into_iter().find_map(|list| step.arguments.given(list));
    let listed = listed.cloned().unwrap_or_else(|| step.name.clone().into());
    let claim = |(name, _): (String, _)| {
        let old = result.changes.get(&*name).and_then(|change| change.get("old"));
        crate::contract::Claim::new("pkg.removed", &name, old.is_some_and(|old| !old.is_truthy()))
    };
    PackageList::from_value(listed).into_iter().flat_map(|list| list.0).map(claim).collect()
}

/// Each name and version, as the tree spells them.
fn as_given<'a>(
    host: &Reader,
    name: Option<&'a str>,
    version: Option<&'a str>,
    pkgs: Option<&'a PackageList>,
) -> Result<Vec<(&'a str, Option<&'a str>)>> {
    // The names of Windows programs are free text.
    let is_plain = host.package_family()? != Family::Windows;
    let listed: Vec<_> = match (pkgs, name) {
        (Some(PackageList(list)), _) => {
            list.iter().map(|(name, version)| (&**name, version.as_deref())).collect()
        }
        (None, Some(names)) => {
            names.split(|letter| is_plain && letter == ',').map(|name| (name.trim(), version)).collect()
        }
        (None, None) => return Err(error!("no package is named").hint("give `name` or `pkgs`")),
    };
    let split = listed.into_iter().map(|(name, version)| match name.split_once('=') {
        Some((name, version)) if is_plain => (name, Some(version)),
        _ => (name, version),
    });
    Ok(split.collect())
}

/// The packages that `pkgs` lists, or else `name` at `version`.
pub(crate) fn wanted(
    host: &Reader,
    name: Option<&str>,
    version: Option<&str>,
    pkgs: Option<&PackageList>,
) -> Result<Vec<Wanted>> {
    let given = as_given(host, name, version, pkgs)?;
    let inventory = host.packages()?;
    let mut versions = indexmap::IndexMap::new();
    for (name, version) in given {
        if versions.insert(inventory.spelled(name), version).is_some_and(|earlier| earlier != version) {
            return Err(error!("{name} is listed twice, with different versions").hint("keep one"));
        }
    }
    let wanted = versions.into_iter().map(|(name, version)| {
        let latest = version == Some("latest");
        let version = version.filter(|_| !latest).map(Requirement::parse).transpose()?;
        Ok(Wanted { name: name.to_owned(), version, latest })
    });
    wanted.collect()
}

/// With `normalize: False` Salt keeps an ending that looks like the host's architecture, and brine cannot.
pub(crate) fn check_normalize(
    host: &Reader,
    normalize: bool,
    name: &str,
    pkgs: Option<&PackageList>,
) -> Result<()> {
    if normalize {
        return Ok(());
    }
    let inventory = host.packages()?;
    match as_given(host, Some(name), None, pkgs)?
        .into_iter()
        .find(|(name, _)| inventory.normal(name) != *name)
    {
        Some((name, _)) => Err(error!("`normalize: False` is not supported for {name}")
            .hint("remove it if the ending is the architecture, or else use cmd.run")),
        None => Ok(()),
    }
}

/// The old and new version of each package that gained, lost or changed this presence.
pub(crate) fn differences(before: &Inventory, after: &Inventory, presence: Presence) -> Map {
    let mut versions = BTreeMap::<_, [&str; 2]>::new();
    for (side, inventory) in [before, after].into_iter().enumerate() {
        for (name, version) in inventory.with_presence(presence) {
            versions.entry(name).or_default()[side] = version;
        }
    }
    versions
        .into_iter()
        .filter(|(_, [old, new])| old != new)
        .map(|(name, [old, new])| (name, old_and_new(old, new)))
        .collect()
}

/// Salt's `changes` for a removal or a purge.
pub(crate) fn removals(before: &Inventory, host: &Reader, purge: bool) -> Result<Map> {
    let after = &*host.packages()?;
    let mut installed = differences(before, after, Presence::Broken);
    installed.extend(differences(before, after, Presence::Installed));
    let remnants = differences(before, after, Presence::Remnant);
    if !purge || host.package_family()? != Family::Apt || (installed.is_empty() && remnants.is_empty()) {
        return Ok(installed);
    }
    Ok(map! { "removed" => remnants, "installed" => installed })
}

/// Names and versions of the packages that `wanted` would have removed or purged. Names may have wildcards.
pub(crate) fn removable(host: &Reader, wanted: &[Wanted], purge: bool) -> Result<BTreeMap<String, String>> {
    let (manager, inventory) = (host.package_manager()?, host.packages()?);
    let mut found = BTreeMap::new();
    for Wanted { name, version, .. } in wanted {
        let named: Vec<_> = if has_wildcard(name) {
            inventory.packages.iter().filter(|(candidate, _)| wildcard(name, candidate)).collect()
        } else {
            inventory.packages.get_key_value(name).into_iter().collect()
        };
        for (name, package) in
            named.into_iter().filter(|(_, package)| purge || package.presence != Presence::Remnant)
        {
            let is_meant =
                |installed: &&str| version.as_ref().is_none_or(|version| version.accepts(manager, installed));
            let meant: Vec<_> = package.version.split(',').filter(is_meant).collect();
            found.extend((!meant.is_empty()).then(|| (name.clone(), meant.join(","))));
        }
    }
    Ok(found)
}

/// How dpkg, and so Salt, words a change of hold.
pub(crate) fn hold_change(held: bool) -> Map {
    if held { old_and_new("install", "hold") } else { old_and_new("hold", "install") }
}

/// What `pkg.hold` says of one package.
pub(crate) fn hold_report(name: &str, held: bool, changed: bool) -> Map {
    let comment = format!("{name} is {}", if held { "held" } else { "not held" });
    let changes = if changed { hold_change(held) } else { Map::new() };
    map! { "name" => name, "changes" => changes, "result" => true, "comment" => comment }
}
