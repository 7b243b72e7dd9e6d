//! The time zone of Windows, by its own names or those of the tz database.

use super::System;
use crate::contract::steps::{Steps, by_steps};
use crate::contract::{OnWindows, old_and_new};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::process::Command;
use crate::system::registry::{Hive, Key};
use crate::value::map;

/// Each name of Windows', and those of the tz database for it.
fn zones() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("windows_zones.tsv").lines().filter_map(|row| row.split_once('\t'))
}

fn own_name(host: &Reader, zone: &str) -> Result<String> {
    let names = |(own, others): (&'static str, &'static str)| others.split(' ').chain([own]);
    if let Some((own, _)) = zones().find(|row| names(*row).any(|name| name.eq_ignore_ascii_case(zone))) {
        return Ok(own.into());
    }
    // The host may have zones that are newer than the table.
    let known = Key::new(Hive::LocalMachine, r"SOFTWARE\Microsoft\Windows NT\CurrentVersion\Time Zones");
    host.registry_subkeys(&known)?.into_iter().find(|own| own.eq_ignore_ascii_case(zone)).ok_or_else(|| {
        error!("Windows knows no time zone '{zone}'")
            .suggest(zone, zones().flat_map(names))
            .hint("give one such as Europe/Kyiv or `FLE Standard Time`")
    })
}

/// The usual name in the tz database for a zone of Windows.
pub(crate) fn usual_name(own: &str) -> &str {
    zones().find(|(name, _)| *name == own).and_then(|(_, others)| others.split(' ').next()).unwrap_or(own)
}

pub(super) fn steps(host: &Reader, zone: &str) -> Result<Steps> {
    let (wanted, plan) = (own_name(host, zone)?, Steps::new("The time zone"));
    // Unlike the registry's name, this one shows when summer time is switched off.
    let old = host.query(&Command::new("tzutil").args(["/g"]))?.checked()?.stdout.trim().to_owned();
    if old == wanted {
        return Ok(plan);
    }
    let changes = map! { "timezone" => old_and_new(old, &wanted) };
    Ok(plan.running("set", changes, Command::new("tzutil").args(["/s", &wanted])))
}

impl OnWindows<System> {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        steps(host, &self.0.name)
    }
}

by_steps!(OnWindows<System>);
