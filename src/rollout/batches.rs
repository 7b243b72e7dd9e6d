//! Takes the targeted hosts batch by batch, and leaves the rest alone once too many have failed.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Rollout;
use super::member::Member;
use super::schedule::{Turn, map_in_parallel, take_turns};
use crate::error::{Error, Result, error};
use crate::report::{self, Body, HostReport};
use crate::value::Value;

struct Batch<'m> {
    label: Option<String>,
    members: Vec<&'m Member>,
}

/// Numbers in their order, and the numbers inside names too, so that rack2 comes before rack10.
type Rank = (Vec<(String, u128)>, String);

fn rank(value: &Value) -> Rank {
    let text = value.to_string();
    let mut rest = text.as_str();
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let (word, tail) = rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len()));
        let (digits, tail) = tail.split_at(tail.find(|c: char| !c.is_ascii_digit()).unwrap_or(tail.len()));
        parts.push((word.to_owned(), digits.parse().unwrap_or_default()));
        rest = tail;
    }
    (parts, text)
}

impl Rollout<'_> {
    pub(super) fn run_at_once(&self, targeted: &[&Member]) {
        take_turns(targeted, self.settings.max_procs, |member, turn| _ = self.take_turn(member, turn, None));
    }

    pub(super) fn run_in_batches(&self, targeted: &[&Member]) {
        let pace = &self.job.pace;
        let allowed = pace.max_failures.map_or(0, |share| share.of(targeted.len()));
        let failures = AtomicUsize::new(0);
        let count = |member: &Member| {
            failures.fetch_add(usize::from(!pace.may_fail.contains(&member.id)), Ordering::SeqCst);
        };
        // A host whose grains could not be read might have been targeted.
        self.members.iter().filter(|member| member.is_undecided()).for_each(count);
        let ready = map_in_parallel(targeted, self.settings.max_procs, |member| self.get_ready(member));
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (member, ready) in targeted.iter().zip(ready) {
            match ready {
                Ok(group) => groups.entry(group).or_default().push(*member),
                Err(errors) => {
                    count(member);
                    self.report(member, HostReport::failed(&member.id, errors));
                }
            }
        }

        let batches = self.batches(groups, targeted.len());
        let mut canary_died = false;
        for (number, batch) in batches.iter().enumerate() {
            let reason_to_stop = || match failures.load(Ordering::SeqCst) {
                _ if canary_died => Some("a canary failed".to_owned()),
                1 if allowed == 0 => Some("another host failed".to_owned()),
                failed => (failed > allowed).then(|| format!("{failed} hosts failed, and {allowed} may")),
            };
            let (stopped, failed_before) = (reason_to_stop(), failures.load(Ordering::SeqCst));
            if stopped.is_none() {
                self.venue.pause(if number == 0 { Default::default() } else { pace.batch_wait });
                self.announce(batch, number, batches.len());
            }
            let numbered: Vec<_> = batch.members.iter().enumerate().collect();
            take_turns(&numbered, self.settings.max_procs, |&(place, member), turn| {
                // Those that start together all start, whichever of them fails first.
                let skip = if place < self.settings.max_procs { stopped.clone() } else { reason_to_stop() };
                if self.take_turn(member, turn, skip) {
                    count(member);
                }
            });
            canary_died |= number == 0 && pace.canary > 0 && failures.load(Ordering::SeqCst) > failed_before;
        }
    }

    /// Says whether the host failed.
    fn take_turn(&self, member: &Member, turn: &mut Turn, skip: Option<String>) -> bool {
        let skip = self.lockout().or(skip);
        let report = match skip.or_else(|| self.is_interrupted().then(|| "the run was interrupted".into())) {
            Some(why) => HostReport::new(&member.id, Body::Skipped(why)),
            None => self.serve_with_care(member, turn),
        };
        member.release_lock();
        member.compiles.retire();
        let failed = report.has_failed();
        self.report(member, report);
        failed
    }

    /// Connects and compiles, and gives the host's value of the grain that makes the batches.
    fn get_ready(&self, member: &Member) -> Result<Option<Rank>, Vec<Error>> {
        if self.is_interrupted() {
            return Ok(None);
        }
        self.prepare(member)?;
        let Some(key) = &self.job.pace.batch_by else { return Ok(None) };
        let (top, below) = key.split_once(':').unwrap_or((key, ""));
        let grain = member.grain(self, None, top).map_err(|error| vec![error])?.unwrap_or_default();
        let value = if below.is_empty() { Some(&grain) } else { grain.traverse(below, ":") };
        match value.filter(|value| !value.is_none()) {
            Some(value) => Ok(Some(rank(value))),
            None => Err(vec![error!("it has no grain '{key}' to batch by").hint("set it in the roster")]),
        }
    }

    fn batches<'m>(
        &self,
        groups: BTreeMap<Option<Rank>, Vec<&'m Member>>,
        targeted: usize,
    ) -> Vec<Batch<'m>> {
        let pace = &self.job.pace;
        let size = pace.batch_size.map_or(usize::MAX, |share| share.of(targeted).max(1));
        let mut canaries = Batch { label: Some("canary".into()), members: Vec::new() };
        let mut batches = Vec::new();
        for (group, mut members) in groups {
            let wanted = (pace.canary - canaries.members.len()).min(members.len());
            canaries.members.extend(members.drain(..wanted));
            let label =
                pace.batch_by.as_ref().zip(group).map(|(grain, (_, value))| format!("{grain} {value}"));
            batches.extend(
                members.chunks(size).map(|chunk| Batch { label: label.clone(), members: chunk.to_vec() }),
            );
        }
        [canaries].into_iter().chain(batches).filter(|batch| !batch.members.is_empty()).collect()
    }

    fn announce(&self, batch: &Batch, number: usize, of: usize) {
        const NAMED: usize = 8;
        if of == 1 || self.is_interrupted() {
            return;
        }
        let mut names: Vec<_> = batch.members.iter().take(NAMED).map(|member| member.id.clone()).collect();
        names.extend(batch.members.len().checked_sub(NAMED + 1).map(|more| format!("{} more", more + 1)));
        let label = batch.label.as_ref().map(|label| format!(" ({label})")).unwrap_or_default();
        report::say(&format!("Batch {} of {of}{label}: {}", number + 1, names.join(", ")));
    }
}
