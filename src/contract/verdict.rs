//! What a state's `check` finds.

use crate::creation::Creation;
use crate::error::{Error, Kind, Result};
use crate::system::Reader;
use crate::system::files::Location;
use crate::value::{Map, Value, map};

#[allow(clippy::large_enum_variant, reason = "each is taken apart as soon as it is made")]
pub(crate) enum Verdict<C> {
    /// Nothing to do, and why.
    InPlace(String),
    Change(Difference<C>),
    /// Nothing to do but to collect texts for the template or the block of a later state.
    Accumulate {
        file: String,
        name: String,
        texts: Vec<Value>,
    },
}

/// A change that has not been made yet.
pub(crate) struct Difference<C> {
    pub change: C,
    /// What a dry run says.
    pub comment: String,
    /// Which attributes differ, with old and new.
    pub changes: Map,
    pub notes: Notes,
}

/// What else the walker needs to know of a change.
#[derive(Default)]
pub(crate) struct Notes {
    pub creates: Vec<Creation>,
    /// What it destroys or reads, with all below. A saved plan holds only while they stay as they are.
    pub stakes: Vec<Location>,
    /// Whether this change goes beyond the journal, although the state's usually do not.
    pub is_lasting: bool,
    /// Whether the state must still react to what it watches.
    pub is_no_reaction: bool,
    /// The changes that Salt would report under `sub_state_run`, as those of a `file.managed` inside this state.
    pub file_changes: Map,
    /// In a dry run, the `diff` of each file that would be new, by its path.
    pub new_files: Map,
    /// In a dry run, why the change would be refused, and whether an earlier state may yet mend that.
    pub objection: Option<(Error, bool)>,
}

impl<C> Verdict<C> {
    pub fn in_place(why: impl Into<String>) -> Self {
        Self::InPlace(why.into())
    }

    pub fn change(change: C, comment: impl Into<String>, changes: Map) -> Self {
        Self::Change(Difference { change, comment: comment.into(), changes, notes: Notes::default() })
    }

    /// A pending change if an earlier state of a dry run may make what `lack` is about, and otherwise that error.
    pub fn awaiting(host: &Reader, lack: Error, change: C) -> Result<Self> {
        if !matches!(lack.kind(), Kind::Lacks(creation) if host.may_appear(creation)) {
            return Err(lack);
        }
        let comment = format!("Cannot be checked before earlier changes are made: {}", lack.message());
        Ok(Self::change(change, comment, map! { "unknown" => lack.message() }))
    }

    /// Lists what the change would make, for the later states of a dry run.
    pub fn creating(self, creations: impl IntoIterator<Item = Creation>) -> Self {
        self.noting(|notes| notes.creates.extend(creations))
    }

    pub fn staking(self, paths: impl IntoIterator<Item = Location>) -> Self {
        self.noting(|notes| notes.stakes.extend(paths))
    }

    pub fn lasting(self, is_lasting: bool) -> Self {
        self.noting(|notes| notes.is_lasting |= is_lasting)
    }

    pub fn noting(mut self, note: impl FnOnce(&mut Notes)) -> Self {
        if let Self::Change(difference) = &mut self {
            note(&mut difference.notes);
        }
        self
    }

    pub fn map<B>(self, convert: impl FnOnce(C) -> B) -> Verdict<B> {
        match self {
            Self::InPlace(why) => Verdict::InPlace(why),
            Self::Accumulate { file, name, texts } => Verdict::Accumulate { file, name, texts },
            Self::Change(Difference { change, comment, changes, notes }) => {
                Verdict::Change(Difference { change: convert(change), comment, changes, notes })
            }
        }
    }
}

/// One attribute's entry in `changes`.
pub(crate) fn old_and_new(old: impl Into<Value>, new: impl Into<Value>) -> Map {
    map! { "old" => old, "new" => new }
}
