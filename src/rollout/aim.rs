//! Which hosts of the roster a job is for.

use std::sync::atomic::Ordering;

use super::fleet::{Peer, Round};
use super::member::Member;
use super::{Reach, Rollout, schedule};
use crate::error::Result;
use crate::inventory::Target;
use crate::report::{Event, HostReport};
use crate::tree::Matcher;

impl Rollout<'_> {
    /// Chooses the hosts to work on. One that cannot be reached to decide is reported, not skipped.
    pub fn aim(&self, target: &Target, matcher: &Matcher) -> Result<()> {
        let matches = |member: &Member| matcher.matches(&Peer::new(self, member, Round::Settled));
        let decide = |member: &Member| if self.is_in_shard(member) { matches(member) } else { Ok(false) };
        let may_wait = matcher.reads_grains() || matcher.reads_pillar();
        let width = if may_wait { self.settings.max_procs } else { 1 };
        let verdicts = schedule::map_in_parallel(&self.members, width, decide);
        // Answers about the fleet depend on who is targeted.
        self.fleet.forget();

        let concerned = self.members.iter().zip(&verdicts).filter(|(_, verdict)| **verdict != Ok(false));
        let concerned: Vec<_> = concerned.map(|(member, _)| member.id.as_str()).collect();
        // The hosts of other shards are not connected to just to find out.
        let may_match_elsewhere =
            |member: &Member| !self.is_in_shard(member) && (may_wait || matches(member) == Ok(true));
        if concerned.is_empty() && !self.members.iter().any(may_match_elsewhere) {
            return Err(target.nothing_matched(self.members.iter().map(|member| member.id.as_str())));
        }
        if self.job.shard.is_some() {
            self.shared_target.get_or_init(|| matcher.clone());
        }
        self.expect(&concerned);
        for (member, verdict) in self.members.iter().zip(verdicts) {
            match verdict {
                Ok(matches) => member.targeted.store(matches, Ordering::Relaxed),
                Err(error) => {
                    member.undecided.store(true, Ordering::Relaxed);
                    let errors = vec![error.during("cannot tell whether the target matches")];
                    self.report(member, HostReport::failed(&member.id, errors));
                }
            }
        }
        Ok(())
    }

    pub fn aim_at_all(&self) {
        self.members
            .iter()
            .for_each(|member| member.targeted.store(self.is_in_shard(member), Ordering::Relaxed));
        self.expect(&self.targeted());
    }

    pub(super) fn is_in_shard(&self, member: &Member) -> bool {
        self.job.shard.is_none_or(|shard| shard.holds(&member.id))
    }

    fn expect(&self, hosts: &[&str]) {
        (self.tell)(Event::Targeted(hosts.len()));
        if !matches!(self.venue.reach, Reach::Local) {
            (self.tell)(Event::Expecting(hosts));
        }
    }

    /// Keeps so many of the targeted hosts, chosen at random.
    pub fn narrow_to(&self, count: usize) {
        let mut targeted = self.targeted_members();
        fastrand::shuffle(&mut targeted);
        targeted.iter().skip(count).for_each(|member| member.targeted.store(false, Ordering::Relaxed));
    }

    pub(super) fn targeted_members(&self) -> Vec<&Member> {
        let of_roster = self.members.iter().filter(|member| member.is_targeted());
        self.controller.iter().map(|(member, _)| member).chain(of_roster).collect()
    }

    pub fn targeted(&self) -> Vec<&str> {
        self.targeted_members().into_iter().map(|member| member.id.as_str()).collect()
    }

    /// A targeted host that none of `matchers` is known to match.
    pub fn first_targeted_outside(&self, matchers: &[Matcher]) -> Option<&str> {
        let targeted = self.targeted_members();
        let is_inside = |member: &&Member| {
            matchers
                .iter()
                .any(|matcher| matcher.matches(&Peer::new(self, member, Round::Settled)) == Ok(true))
        };
        let verdicts = schedule::map_in_parallel(&targeted, self.settings.max_procs, is_inside);
        targeted
            .into_iter()
            .zip(verdicts)
            .find(|(_, is_inside)| !is_inside)
            .map(|(member, _)| member.id.as_str())
    }
}
