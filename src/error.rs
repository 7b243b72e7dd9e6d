//! What went wrong, where, and what to do about it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::creation::Creation;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A message for the user. Boxed, so that a `Result` stays small in the recursive evaluators.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Details {
    message: String,
    place: Option<Place>,
    hint: Option<String>,
    #[serde(default)]
    kind: Kind,
    /// The word of the line at `place` that is at fault.
    #[serde(default)]
    word: Option<String>,
}

/// What a caller may need to know of an error. Its message is only for people.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Kind {
    #[default]
    Other,
    /// Something is missing on the host, which an earlier state of a dry run may make.
    Lacks(Creation),
    /// A render has called for the host where it cannot: ahead of its state, or offline.
    NeedsHost,
    /// A dictionary lacks a key.
    NoKey,
    /// The pillar lacks this key.
    NoPillarKey(String),
    /// The placeholder of a secret may be at fault.
    Placeholder,
    /// YAML could not be split into tokens.
    BadToken,
    /// A function could not do its work, which it tells its caller with `False`.
    MeansFalse,
    /// A warning of `brine check`, with the name that turns it off.
    Named(String),
    /// A tree's Python imports a part of Salt that must be borrowed.
    NeedsSalt,
}

/// A line of a file on the controller.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Place {
    /// A path that opens from the operator's working directory.
    pub file: String,
    /// Counted from 1; 0 means the file as a whole.
    pub line: u32,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details { message, place: None, hint: None, kind: Kind::Other, word: None }))
    }

    /// What [`error!`] calls: one function, since thousands of copies would weigh on the helper.
    #[cold]
    #[inline(never)]
    pub fn formatted(message: fmt::Arguments) -> Self {
        Self::new(fmt::format(message))
    }

    /// Says where it happened. The first place given is the innermost, so it is kept.
    pub fn at(mut self, place: impl Into<Option<Place>>) -> Self {
        self.0.place = self.0.place.take().or(place.into());
        self
    }

    /// Replaces the place, for a line of rendered output that is traced back to its template.
    #[cfg(feature = "controller")]
    pub fn moved_to(mut self, place: Place) -> Self {
        self.0.place = Some(place);
        self
    }

    pub fn of_kind(mut self, kind: Kind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Says what would remove the error, if an earlier state were to make it.
    pub fn lacking(self, creation: Creation) -> Self {
        self.of_kind(Kind::Lacks(creation))
    }

    /// For a program or server that does not answer, which a package or a service may mend.
    pub fn unanswered(self) -> Self {
        self.lacking(Creation::Server)
    }

    /// Names the word to underline. The first one given is the innermost, so it is kept.
    pub fn about(mut self, word: &str) -> Self {
        self.0.word.get_or_insert_with(|| word.to_owned());
        self
    }

    /// Gives the next step. The first one given is the most specific, so it is kept.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint.get_or_insert_with(|| hint.into());
        self
    }

    /// Replaces the hint, for a caller that knows better than the cause did.
    #[cfg(feature = "controller")]
    pub fn hint_instead(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Blames the word `typed`, and hints at the candidate that it most looks like, if any is close.
    pub fn suggest<S: AsRef<str>>(self, typed: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        match closest(typed, candidates) {
            Some(name) => self.about(typed).hint(format!("did you mean '{}'?", name.as_ref())),
            None => self.about(typed),
        }
    }

    /// Puts what was being done in front of the message.
    pub fn during(mut self, doing: impl fmt::Display) -> Self {
        self.0.message = format!("{doing}: {}", self.0.message);
        self
    }

    /// Adds lines to the message.
    #[cfg(feature = "controller")]
    pub fn followed_by(mut self, lines: &str) -> Self {
        self.0.message += lines;
        self
    }

    /// Turns the place into mere text. A host must not be able to have a controller's file opened and shown.
    #[cfg(feature = "controller")]
    pub fn untrusted(mut self) -> Self {
        match self.0.place.take() {
            Some(place) => self.during(place),
            None => self,
        }
    }

    /// Passes the message and the hint through `change`.
    #[cfg(feature = "controller")]
    pub fn rewrite(&mut self, change: impl Fn(&str) -> String) {
        self.0.message = change(&self.0.message);
        self.0.hint = self.0.hint.as_deref().map(&change);
        self.0.word = self.0.word.as_deref().map(&change);
    }

    pub fn kind(&self) -> &Kind {
        &self.0.kind
    }

    #[cfg(feature = "controller")]
    pub fn word(&self) -> Option<&str> {
        self.0.word.as_deref()
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    pub fn next_step(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }
}

/// The candidate that `typed` is probably a misspelling of.
pub(crate) fn closest<S: AsRef<str>>(typed: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    const LONGEST_NAME: usize = 200;
    if typed.len() > LONGEST_NAME {
        return None;
    }
    let lowered = typed.to_lowercase();
    let allowed = (typed.chars().count() / 3).max(1);
    candidates
        .into_iter()
        .filter(|name| name.as_ref() != typed && name.as_ref().len() <= LONGEST_NAME)
        .map(|name| (strsim::osa_distance(&lowered, &name.as_ref().to_lowercase()), name))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = self.place() {
            write!(out, "{place}: ")?;
        }
        out.write_str(self.message())?;
        match self.next_step() {
            Some(hint) => write!(out, " ({hint})"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

impl Place {
    pub fn new(file: impl Into<String>, line: u32) -> Self {
        Self { file: file.into(), line }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => out.write_str(&self.file),
            line => write!(out, "{}:{line}", self.file),
        }
    }
}

/// Turns a library's error into ours by saying what was being done.
pub(crate) trait OrFail<T> {
    fn or_fail<S: fmt::Display>(self, doing: impl FnOnce() -> S) -> Result<T>;
}

impl<T, E: fmt::Display> OrFail<T> for Result<T, E> {
    fn or_fail<S: fmt::Display>(self, doing: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|cause| Error::formatted(format_args!("{}: {cause}", doing())))
    }
}

/// An [`Error`] from a format string.
macro_rules! error {
    ($($format:tt)*) => { $crate::error::Error::formatted(format_args!($($format)*)) };
}
pub(crate) use error;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_place_and_hint_are_kept() {
        let error = error!("bad").at(Place::new("a.sls", 3)).hint("fix it");
        assert_eq!(error.at(Place::new("top.sls", 1)).hint("other").to_string(), "a.sls:3: bad (fix it)");
    }

    #[test]
    fn only_near_names_are_suggested() {
        assert_eq!(closest("k8sversoin", ["role", "k8sversion"]), Some("k8sversion"));
        assert_eq!(closest("nginx", ["role", "k8sversion"]), None);
    }
}
