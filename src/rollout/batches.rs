//! Takes the targeted hosts batch by batch, and leaves the rest alone once too many have failed.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::compile::RosterHost;
use super::compile::other_hosts::Round;
use super::deploy;
use super::fleet::Fleet;
use super::rollback::Parts;
use super::schedule::{Turn, map_in_parallel, take_turns};
use crate::error::{Error, Result, error};
use crate::report::{self, Body, HostReport};

struct Batch<'m> {
    label: Option<String>,
    hosts: Vec<&'m RosterHost<'m>>,
}

/// A grain's value, in natural order.
type Rank = (Vec<(String, u128)>, String);

pub(super) fn run_at_once(fleet: &Fleet, parts: &Parts, targeted: &[&RosterHost]) {
    take_turns(targeted, fleet.run.settings.max_procs, |host, turn| {
        _ = take_turn(fleet, parts, host, turn, None)
    });
}

pub(super) fn run_in_batches(fleet: &Fleet, parts: &Parts, targeted: &[&RosterHost]) {
    let pace = &fleet.run.job.pace;
    let allowed = pace.max_failures.map_or(0, |share| share.of(targeted.len()));
    let failures = AtomicUsize::new(0);
    let count = |host: &RosterHost| {
        failures.fetch_add(usize::from(!pace.may_fail.contains(&host.id)), Ordering::SeqCst);
    };
    // A host whose grains could not be read might have been targeted.
    fleet.hosts.iter().filter(|host| host.is_undecided()).for_each(count);
    let ready = map_in_parallel(targeted, fleet.run.settings.max_procs, |host| get_ready(fleet, host));
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (host, ready) in targeted.iter().zip(ready) {
        match ready {
            Ok(group) => groups.entry(group).or_default().push(*host),
            Err(errors) => {
                count(host);
                host.report(HostReport::failed(&host.id, errors));
            }
        }
    }

    let batches = in_batches(fleet, groups, targeted.len());
    let mut canary_died = false;
    for (number, batch) in batches.iter().enumerate() {
        let reason_to_stop = || match failures.load(Ordering::SeqCst) {
            _ if canary_died => Some("a canary failed".to_owned()),
            1 if allowed == 0 => Some("another host failed".to_owned()),
            failed => (failed > allowed).then(|| format!("{failed} hosts failed, and {allowed} may")),
        };
        let (stopped, failed_before) = (reason_to_stop(), failures.load(Ordering::SeqCst));
        if stopped.is_none() {
            fleet.run.session.pause(if number == 0 { Default::default() } else { pace.batch_wait });
            announce(fleet, batch, number, batches.len());
        }
        let numbered: Vec<_> = batch.hosts.iter().enumerate().collect();
        take_turns(&numbered, fleet.run.settings.max_procs, |&(place, host), turn| {
            // Those that start together all start, whichever of them fails first.
            let skip = if place < fleet.run.settings.max_procs { stopped.clone() } else { reason_to_stop() };
            if take_turn(fleet, parts, host, turn, skip) {
                count(host);
            }
        });
        canary_died |= number == 0 && pace.canary > 0 && failures.load(Ordering::SeqCst) > failed_before;
    }
}

/// Says whether the host failed.
fn take_turn(fleet: &Fleet, parts: &Parts, host: &RosterHost, turn: &mut Turn, skip: Option<String>) -> bool {
    let skip = fleet.run.lockout().or(skip);
    let report = match skip.or_else(|| fleet.run.is_interrupted().then(|| "the run was interrupted".into())) {
        Some(why) => HostReport::new(&host.id, Body::Skipped(why)),
        None => deploy::deploy(&fleet.context(host, Round::Settled), parts, turn),
    };
    host.release_lock();
    let failed = report.has_failed();
    host.report(report);
    fleet.retire(host, failed);
    failed
}

/// Connects and compiles, and gives the host's value of the grain that makes the batches.
fn get_ready(fleet: &Fleet, host: &RosterHost) -> Result<Option<Rank>, Vec<Error>> {
    if fleet.run.is_interrupted() {
        return Ok(None);
    }
    deploy::prepare(&fleet.context(host, Round::Settled))?;
    let Some(key) = &fleet.run.job.pace.batch_by else { return Ok(None) };
    let (top, below) = key.split_once(':').unwrap_or((key, ""));
    let grain = host.grain(None, top).map_err(|error| vec![error])?.unwrap_or_default();
    let value = if below.is_empty() { Some(&grain) } else { grain.traverse(below, ":") };
    match value.filter(|value| !value.is_none()) {
        Some(value) => Ok(Some(report::natural(&value.to_string()))),
        None => Err(vec![error!("it has no grain '{key}' to batch by").hint("set it in the roster")]),
    }
}

fn in_batches<'m>(
    fleet: &Fleet,
    groups: BTreeMap<Option<Rank>, Vec<&'m RosterHost<'m>>>,
    targeted: usize,
) -> Vec<Batch<'m>> {
    let pace = &fleet.run.job.pace;
    let size = pace.batch_size.map_or(usize::MAX, |share| share.of(targeted).max(1));
    let mut canaries = Batch { label: Some("canary".into()), hosts: Vec::new() };
    let mut batches = Vec::new();
    for (group, mut hosts) in groups {
        let wanted = (pace.canary - canaries.hosts.len()).min(hosts.len());
        canaries.hosts.extend(hosts.drain(..wanted));
        let label = pace.batch_by.as_ref().zip(group).map(|(grain, (_, value))| format!("{grain} {value}"));
        batches.extend(hosts.chunks(size).map(|chunk| Batch { label: label.clone(), hosts: chunk.to_vec() }));
    }
    [canaries].into_iter().chain(batches).filter(|batch| !batch.hosts.is_empty()).collect()
}

fn announce(fleet: &Fleet, batch: &Batch, number: usize, of: usize) {
    const NAMED: usize = 8;
    if of == 1 || fleet.run.is_interrupted() {
        return;
    }
    let mut names: Vec<_> = batch.hosts.iter().take(NAMED).map(|host| host.id.clone()).collect();
    names.extend(batch.hosts.len().checked_sub(NAMED + 1).map(|more| format!("{} more", more + 1)));
    let label = batch.label.as_ref().map(|label| format!(" ({label})")).unwrap_or_default();
    report::say(&format!("Batch {} of {of}{label}: {}", number + 1, names.join(", ")));
}
