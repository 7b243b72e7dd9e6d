//! Which hosts of the roster a job is for.

use super::compile::RosterHost;
use super::compile::other_hosts::Round;
use super::fleet::{Fleet, Peer};
use super::schedule;
use super::session::Reach;
use crate::error::Result;
use crate::inventory::Target;
use crate::report::{Event, HostReport};
use crate::tree::Matcher;

pub(super) fn choose(fleet: &Fleet, target: &Target, matcher: &Matcher) -> Result<()> {
    let matches = |host: &RosterHost| matcher.matches(&Peer::new(fleet, host, Round::Settled));
    let decide = |host: &RosterHost| if fleet.run.is_in_shard(&host.id) { matches(host) } else { Ok(false) };
    let may_wait = matcher.reads_grains() || matcher.reads_pillar();
    let width = if may_wait { fleet.run.settings.max_procs } else { 1 };
    let mut verdicts = schedule::map_in_parallel(&fleet.hosts, width, decide);
    if let Some(count) = fleet.run.job.subset {
        let mut matching = Vec::from_iter(verdicts.iter_mut().filter(|verdict| **verdict == Ok(true)));
        fastrand::shuffle(&mut matching);
        matching.into_iter().skip(count).for_each(|verdict| *verdict = Ok(false));
    }
    // Answers about the fleet depend on who is targeted.
    fleet.forget();

    let concerned = fleet.hosts.iter().zip(&verdicts).filter(|(_, verdict)| **verdict != Ok(false));
    let concerned: Vec<_> = concerned.map(|(host, _)| host.id.as_str()).collect();
    // The hosts of other shards are not connected to just to find out.
    let may_match_elsewhere =
        |host: &RosterHost| !fleet.run.is_in_shard(&host.id) && (may_wait || matches(host) == Ok(true));
    if concerned.is_empty() && !fleet.hosts.iter().any(may_match_elsewhere) {
        return Err(target.nothing_matched(fleet.hosts.iter().map(|host| host.id.as_str())));
    }
    if fleet.run.job.shard.is_some() {
        fleet.shared_target.get_or_init(|| matcher.clone());
    }
    expect(fleet, &concerned);
    for (host, verdict) in fleet.hosts.iter().zip(verdicts) {
        match verdict {
            Ok(matches) => mark(fleet, host, matches),
            Err(error) => {
                host.set_undecided();
                let errors = vec![error.during("cannot tell whether the target matches")];
                host.report(HostReport::failed(&host.id, errors));
            }
        }
    }
    Ok(())
}

pub(super) fn choose_all(fleet: &Fleet) {
    let is_in_shard = |host: &&RosterHost| fleet.run.is_in_shard(&host.id);
    expect(fleet, &Vec::from_iter(fleet.hosts.iter().filter(is_in_shard).map(|host| host.id.as_str())));
    fleet.hosts.iter().for_each(|host| mark(fleet, host, is_in_shard(&host)));
}

fn mark(fleet: &Fleet, host: &RosterHost, matches: bool) {
    let answer = fleet.run.job.unrequested(&host.id).filter(|_| matches);
    host.set_targeted(matches && answer.is_none());
    answer.into_iter().for_each(|answer| host.report(answer));
}

fn expect(fleet: &Fleet, hosts: &[&str]) {
    (fleet.run.tell)(Event::Targeted(hosts.len()));
    if !matches!(fleet.run.session.reach, Reach::Local) {
        (fleet.run.tell)(Event::Expecting(hosts));
    }
}

pub(super) fn first_outside<'f>(fleet: &'f Fleet, matchers: &[Matcher]) -> Option<&'f str> {
    let targeted = fleet.targeted();
    let is_inside = |host: &&RosterHost| {
        matchers.iter().any(|matcher| matcher.matches(&Peer::new(fleet, host, Round::Settled)) == Ok(true))
    };
    let verdicts = schedule::map_in_parallel(&targeted, fleet.run.settings.max_procs, is_inside);
    targeted.into_iter().zip(verdicts).find(|(_, is_inside)| !is_inside).map(|(host, _)| host.id.as_str())
}
