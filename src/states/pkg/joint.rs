//! The packages of several states in one transaction, and what the manager is told of states to come.

use std::collections::HashSet;

use super::functions::differences;
use super::install::{Order, installed_comment};
use crate::contract::{Batching, Joining, Joint, Share};
use crate::error::Result;
use crate::protocol::Step;
use crate::system::packages::{Expected, Options, Presence, Reach, Wanted};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};

pub(super) static BATCHING: Batching =
    Batching { foresee, join: Some(join), finish: Some(Writer::finish_packages) };

/// Arguments in which states may differ, and still share a transaction.
const OWN_ARGUMENTS: [&str; 8] =
    ["name", "pkgs", "version", "hold", "allow_updates", "ignore_epoch", "aggregate", "order"];

fn foresee(host: &Reader, steps: &[&Step]) {
    let expected = steps.iter().filter_map(|step| {
        let order = Order::of(step)?;
        let wanted = order.wanted(host).ok()?;
        Some(Expected { wanted, options: order.options(), is_sure: !step.may_be_skipped() })
    });
    host.expect_packages(expected.collect());
}

struct Member {
    /// Among the candidates.
    position: usize,
    due: Vec<Wanted>,
    reach: Reach,
}

fn shared_arguments(step: &Step) -> Map {
    let is_own = |name: &str| OWN_ARGUMENTS.contains(&name) || name.starts_with("__");
    step.arguments.iter().filter(|(name, _)| !name.as_str().is_some_and(is_own)).collect()
}

fn join(host: &Reader, candidates: &[&Step], joining: Joining) -> Option<Joint> {
    let first = Order::of(candidates.first()?)?;
    let (refresh, arguments) = (first.refresh(), shared_arguments(candidates[0]));
    let options = Options { spares_others: true, ..first.options() };
    host.refresh_packages(refresh).ok()?;
    let (mut members, mut named, mut so_far) = (Vec::new(), HashSet::new(), Reach::default());
    for (position, step) in candidates.iter().enumerate() {
        let member = || {
            let due = Order::of(step).filter(|_| shared_arguments(step) == arguments)?.due(host).ok()?;
            let names = Vec::from_iter(due.iter().map(|one| one.name.as_str()));
            let is_new = !names.iter().any(|name| named.contains(*name));
            let reach = (is_new && host.can_install(&due, &options)).then(|| host.reach_of(&names))?;
            let reach = match joining {
                Joining::Asked => reach.unwrap_or_default(),
                // In its own turn, a state would find a package that an earlier one has pulled in.
                Joining::Unnoticed => reach.filter(|reach| {
                    !reach.bears_on(&so_far) && !names.iter().any(|name| so_far.brought.contains(*name))
                })?,
            };
            Some(Member { position, due, reach })
        };
        match member() {
            Some(member) => {
                named.extend(member.due.iter().map(|one| one.name.clone()));
                so_far.brought.extend(member.reach.brought.iter().cloned());
                so_far.contested.extend(member.reach.contested.iter().cloned());
                members.push(member);
            }
            None if position == 0 || joining == Joining::Unnoticed => break,
            None => {}
        }
    }
    (members.iter().filter(|member| !member.due.is_empty()).count() > 1).then(|| Joint {
        members: members.iter().map(|member| member.position).collect(),
        apply: Box::new(move |host| {
            let all = Vec::from_iter(members.iter().flat_map(|member| member.due.clone()));
            let before = host.packages()?;
            let outcome = host.install_packages(&all, refresh, &options);
            share_out(host, &members, differences(&before, &*host.packages()?, Presence::Installed), outcome)
        }),
    })
}

/// A package goes to the state that names it, or else to the first that depends on it.
fn share_out(host: &Reader, members: &[Member], changes: Map, outcome: Result<()>) -> Result<Vec<Share>> {
    let inventory = host.packages()?;
    let owner = |name: &str| {
        let names = |member: &Member| member.due.iter().any(|one| inventory.normal(&one.name) == name);
        (members.iter().position(names))
            .or_else(|| members.iter().position(|member| member.reach.brought.contains(name)))
            .unwrap_or_default()
    };
    let mut shares = Vec::from_iter(members.iter().map(|_| Share::default()));
    let is_untouched = changes.is_empty();
    for (name, change) in changes {
        shares[owner(&Value::to_string(&name))].changes.set(name, change);
    }
    shares.iter_mut().for_each(|share| share.comment = installed_comment(&share.changes));
    // A state whose packages are missing tries again by itself. If none is, the failure must still be told.
    let is_there = |one: &Wanted| inventory.satisfies(&one.name);
    if !is_untouched && members.iter().flat_map(|member| &member.due).all(is_there) {
        let broken = inventory.with_presence(Presence::Broken).next();
        shares[broken.map_or(0, |(name, _)| owner(name))].failure = outcome.err();
    }
    Ok(shares)
}
