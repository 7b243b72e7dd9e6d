//! A journal, boiled down to what has to be undone and in which order.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::system::journal::{Act, Content, Image, Past, Record, Spot, Subject};

#[allow(clippy::large_enum_variant, reason = "most items are the large one")]
pub(super) enum Item {
    Thing(Thing),
    /// The line of their state, and their old and new versions.
    Packages(usize, BTreeMap<String, (String, String)>),
    /// What it is, and why it cannot be undone.
    Lost(String, String),
}

/// All that a run did to one subject.
pub(super) struct Thing {
    pub subject: Subject,
    pub was: Image,
    /// `None` if the run was killed during its last change.
    pub left: Option<Image>,
    /// The lines of the states that changed it.
    pub states: Vec<usize>,
    first: usize,
    last: usize,
}

impl Thing {
    /// A directory must be back before what it held; anything else goes after what was made below it.
    fn turn(&self) -> usize {
        if self.was.content() == Some(&Content::Directory) || self.was == Image::RegistryKey {
            self.last
        } else {
            self.first
        }
    }
}

/// Last change first.
pub(super) fn items(past: &Past) -> Vec<Item> {
    let (mut afters, mut listed) = (HashMap::new(), HashSet::new());
    for (_, record) in &past.records {
        match record {
            Record::After { before, is } => drop(afters.insert(*before, is)),
            Record::Packages { state, .. } => drop(listed.insert(*state)),
            _ => {}
        }
    }
    let owed: HashSet<_> = past.acts().flat_map(|(_, act)| &act.debts).map(|debt| &debt.watcher).collect();
    let why_lost = |line, act: &Act| match () {
        () if !act.undoable => Some(format!("{} does more than the journal records", act.function)),
        () if act.packages && !listed.contains(&line) => {
            Some("the run was killed while it changed packages".into())
        }
        () if act.replay.is_some() && !owed.contains(&act.key) && past.header.rollback_of.is_none() => {
            Some("it reacted to a change of an earlier run".into())
        }
        () => None,
    };
    let lost =
        past.acts().filter_map(|(line, act)| Some((line, Item::Lost(act.id.clone(), why_lost(line, act)?))));
    let (mut others, mut things) = (Vec::from_iter(lost), Vec::<Thing>::new());
    let (mut latest, mut state) = (HashMap::<Subject, usize>::new(), None);
    for (line, record) in &past.records {
        match record {
            Record::State(act) => state = Some(&act.id),
            Record::Before { state, subject, was } => {
                let left = afters.get(line).copied().cloned();
                if let Subject::Move(from, to) = subject {
                    // The same names now mean other things.
                    let is_moved =
                        |spot: &Spot| [from, to].iter().any(|top| spot.named.starts_with(top.path()));
                    latest.retain(|known, _| !matches!(known, Subject::Path(spot) if is_moved(spot)));
                }
                let name = subject.plain();
                if let Some(thing) = latest.get(&name).and_then(|known| things.get_mut(*known)) {
                    thing.was = with_content_of(thing.was.clone(), was);
                    thing.left = left.map(|left| with_content_of(left, thing.left.as_ref().unwrap_or(was)));
                    thing.states.push(*state);
                    thing.last = *line;
                    continue;
                }
                if !matches!(name, Subject::Move(..)) {
                    latest.insert(name, things.len());
                }
                let (subject, was) = (subject.clone(), was.clone());
                things.push(Thing { subject, was, left, states: vec![*state], first: *line, last: *line });
            }
            Record::Packages { state, versions } if !versions.is_empty() => {
                others.push((*line, Item::Packages(*state, versions.clone())));
            }
            Record::Gap(why) => {
                others.push((*line, Item::Lost(state.map_or("journal", |id| id).into(), why.clone())));
            }
            Record::Packages { .. } | Record::After { .. } | Record::Idle { .. } | Record::Chore { .. } => {}
        }
    }
    others.extend(things.into_iter().map(|thing| (thing.turn(), Item::Thing(thing))));
    others.sort_by_key(|(turn, _)| std::cmp::Reverse(*turn));
    others.into_iter().map(|(_, item)| item).collect()
}

/// A change of permissions records no content, which is therefore that of the change next to it.
fn with_content_of(mut image: Image, neighbour: &Image) -> Image {
    if let Image::Entry { content: content @ None, .. } = &mut image {
        *content = neighbour.content().cloned();
    }
    image
}
