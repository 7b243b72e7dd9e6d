//! A journal, boiled down to what has to be undone and in which order.

use std::collections::{BTreeMap, HashMap};

use crate::system::journal::{Act, Content, Image, Past, Record, Spot, Subject, Watcher};

#[allow(clippy::large_enum_variant, reason = "most items are the large one")]
pub(super) enum Item {
    Thing(Thing),
    Packages(BTreeMap<String, (String, String)>),
    /// What it is, and why it cannot be undone.
    Lost(String, String),
}

/// All that a run did to one subject.
pub(super) struct Thing {
    pub subject: Subject,
    pub was: Image,
    /// `None` if the run was killed during its last change.
    pub left: Option<Image>,
    pub watchers: Vec<Watcher>,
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
    let mut acts = HashMap::<usize, &Act>::new();
    let mut afters = HashMap::new();
    for (_, record) in &past.records {
        if let Record::After { before, is } = record {
            afters.insert(*before, is);
        }
    }
    let (mut others, mut things) = (Vec::new(), Vec::<Thing>::new());
    let mut latest = HashMap::<Subject, usize>::new();
    for (line, record) in &past.records {
        match record {
            Record::State(act) => {
                acts.insert(*line, act);
                if !act.undoable {
                    let why = format!("{} does more than the journal records", act.function);
                    others.push((*line, Item::Lost(act.id.clone(), why)));
                }
            }
            Record::Before { state, subject, was } => {
                let left = afters.get(line).copied().cloned();
                let watchers = acts.get(state).map(|act| act.watchers.clone()).unwrap_or_default();
                if let Subject::Move(from, to) = subject {
                    // The same names now mean other things.
                    let is_moved =
                        |spot: &Spot| [from, to].iter().any(|top| spot.named.starts_with(top.path()));
                    latest.retain(|known, _| !matches!(known, Subject::Path(spot) if is_moved(spot)));
                }
                let name = match subject {
                    Subject::Path(spot) => Subject::Path(Spot { named: spot.path(), below: "".into() }),
                    other => other.clone(),
                };
                if let Some(thing) = latest.get(&name).and_then(|known| things.get_mut(*known)) {
                    thing.was = with_content_of(thing.was.clone(), was);
                    thing.left = left.map(|left| with_content_of(left, thing.left.as_ref().unwrap_or(was)));
                    thing.watchers.extend(watchers);
                    thing.last = *line;
                    continue;
                }
                if !matches!(name, Subject::Move(..)) {
                    latest.insert(name, things.len());
                }
                let (subject, was) = (subject.clone(), was.clone());
                things.push(Thing { subject, was, left, watchers, first: *line, last: *line });
            }
            Record::Packages { versions, .. } => others.push((*line, Item::Packages(versions.clone()))),
            Record::Gap(why) => others.push((*line, Item::Lost("journal".into(), why.clone()))),
            Record::After { .. } => {}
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
