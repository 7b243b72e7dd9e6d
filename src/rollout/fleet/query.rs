//! A question about the hosts that match a target, and putting it to them.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use super::{Answer, Peer, Round, mine};
use crate::error::Result;
use crate::rollout::Rollout;
use crate::rollout::member::Member;
use crate::rollout::schedule::map_in_parallel;
use crate::sync::locked;
use crate::tree::{Matcher, Subject};
use crate::value::{Map, Value, map};

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Query {
    pub target: String,
    pub target_kind: String,
    pub wanted: Wanted,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) enum Wanted {
    /// Each host's address, and these grains or else all.
    Hosts(Option<Vec<String>>),
    /// For each value of a key, the hosts that have it.
    Index {
        key: String,
        delimiter: String,
        of_pillar: bool,
    },
    Mine(String),
}

impl Query {
    pub fn put_to(&self, rollout: &Rollout, round: usize) -> Answer {
        let mut answer = Answer { value: Ok(Value::None), missing: Vec::new(), depends_on: HashSet::new() };
        let matcher = match Matcher::parse(&self.target, &self.target_kind, &rollout.library.config) {
            Ok(matcher) => matcher,
            Err(error) => return Answer { value: Err(error), ..answer },
        };
        let ask = |member: &Member| {
            let peer = Peer::new(rollout, member, Round::Number(round));
            let said =
                matcher.matches(&peer).and_then(|matches| if matches { self.ask(&peer) } else { Ok(None) });
            (said, peer.into_record())
        };
        let replies = map_in_parallel(&rollout.members, rollout.settings.max_procs, ask);

        let mut by_id = BTreeMap::new();
        for (member, (said, record)) in rollout.members.iter().zip(replies) {
            locked(&rollout.fleet.grains_read).absorb(&record.grains);
            answer.depends_on.extend(record.asked.into_iter().map(|asked| asked.query));
            match said {
                Ok(said) => by_id.extend(said.map(|value| (member.id.as_str(), value))),
                Err(mut error) => {
                    // It may end up on the host that asked.
                    crate::secrets::mask_error(&mut error);
                    answer.missing.push((member.id.clone(), error))
                }
            }
        }
        let value = if matches!(self.wanted, Wanted::Index { .. }) {
            reversed(by_id)
        } else {
            by_id.into_iter().collect()
        };
        Answer { value: Ok(value.into()), ..answer }
    }

    fn ask(&self, peer: &Peer) -> Result<Option<Value>> {
        match &self.wanted {
            Wanted::Mine(name) => mine::value(peer, name),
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
                Ok(Some(
                    map! { "host" => peer.member().entry.settings.get("host"), "grains" => grains }.into(),
                ))
            }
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

impl fmt::Display for Query {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.wanted {
            Wanted::Hosts(_) => write!(out, "fleet.hosts('{}')", self.target),
            Wanted::Index { key, .. } => write!(out, "fleet.index('{key}')"),
            Wanted::Mine(name) => write!(out, "mine.get('{}', '{name}')", self.target),
        }
    }
}
