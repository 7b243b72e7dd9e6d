//! A question about the hosts that match a target, and putting it to them.

use std::collections::{BTreeMap, HashSet};

use super::{Fleet, Peer, mine};
use crate::error::Result;
use crate::rollout::compile::RosterHost;
use crate::rollout::compile::other_hosts::{Answer, Query, Round, Wanted};
use crate::rollout::schedule::map_in_parallel;
use crate::sync::locked;
use crate::tree::{Matcher, Subject};
use crate::value::{Map, Value, map};

pub(super) fn put(fleet: &Fleet, query: &Query, round: usize) -> Answer {
    let mut answer = Answer { value: Ok(Value::None), missing: Vec::new(), depends_on: HashSet::new() };
    let matcher = match Matcher::parse(&query.target, &query.target_kind, &fleet.run.tree.config) {
        Ok(matcher) => matcher,
        Err(error) => return Answer { value: Err(error), ..answer },
    };
    let ask_one = |host: &RosterHost| {
        let peer = Peer::new(fleet, host, Round::Number(round));
        let said =
            matcher.matches(&peer).and_then(|matches| if matches { ask(query, &peer) } else { Ok(None) });
        (said, peer.into_record())
    };
    let replies = map_in_parallel(&fleet.hosts, fleet.run.settings.max_procs, ask_one);

    let mut by_id = BTreeMap::new();
    for (host, (said, record)) in fleet.hosts.iter().zip(replies) {
        locked(&fleet.grains_read).absorb(&record.grains);
        answer.depends_on.extend(record.asked.into_iter().map(|asked| asked.query));
        match said {
            Ok(said) => by_id.extend(said.map(|value| (host.id.as_str(), value))),
            Err(mut error) => {
                // It may end up on the host that asked.
                crate::secrets::mask_error(&mut error);
                answer.missing.push((host.id.clone(), error))
            }
        }
    }
    let value = if matches!(query.wanted, Wanted::Index { .. }) {
        reversed(by_id)
    } else {
        by_id.into_iter().collect()
    };
    Answer { value: Ok(value.into()), ..answer }
}

fn ask(query: &Query, peer: &Peer) -> Result<Option<Value>> {
    match &query.wanted {
        Wanted::Mine { name, needs_definition } => mine::value(peer, name, *needs_definition),
        Wanted::Index { key, delimiter, of_pillar: true } => peer.trusted_pillar(key, delimiter),
        Wanted::Index { key, delimiter, of_pillar: false } => {
            let top = key.split(delimiter.as_str()).next().unwrap_or_default();
            Ok(map! { top => peer.grain(top)? }.traverse(key, delimiter).cloned())
        }
        Wanted::Hosts(names) => {
            let grains = match names {
                None => peer.grains()?,
                Some(names) => {
                    let found = names.iter().map(|name| Ok(peer.grain(name)?.map(|value| (name, value))));
                    found.filter_map(Result::transpose).collect::<Result<Map>>()?
                }
            };
            Ok(Some(map! { "host" => peer.host().entry.settings.get("host"), "grains" => grains }.into()))
        }
    }
}

/// `{value: [ids]}`, sorted both ways.
fn reversed(by_id: BTreeMap<&str, Value>) -> Map {
    let mut index = Map::new();
    for (id, value) in by_id {
        let scalars = value
            .one_or_many()
            .iter()
            .filter(|item| !matches!(item, Value::List(_) | Value::Map(_) | Value::None));
        for scalar in scalars {
            if let Value::List(ids) = index.entry(scalar.clone()).or_insert(Value::List(Vec::new()))
                && ids.last().and_then(Value::as_str) != Some(id)
            {
                ids.push(id.into());
            }
        }
    }
    index.sort_by_cached_key(|value, _| value.to_string());
    index
}
