//! What a host still owes: reactions that have not succeeded, and work that has not been finished.

use std::collections::{BTreeSet, HashSet};
use std::sync::Mutex;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::journal::Chore;
use super::{Reader, Writer};
use crate::error::{OrFail, Result, error};
use crate::sync::locked;

const NOTE: &str = "owed";
const MAGIC: &str = "brine-owed ";
const HEAD: &str = "brine-owed 3\n";

static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// A name for the file, which must hold no secret.
pub(crate) fn digest(parts: &[&str]) -> String {
    hex::encode(&Sha256::digest(parts.join("\0"))[..16])
}

/// As it is stored, after a line with the version. Each later line holds a standing, and the reactions that have got it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Owed {
    pub reactions: Vec<(OwedReaction, Standing)>,
    /// What was begun, and the state that began it.
    work: BTreeSet<(String, String)>,
    /// Reactions that version 1 noted, each by one digest of both its states.
    pub of_version_1: BTreeSet<String>,
}

/// One state's reaction to the change of another. All three are digests.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct OwedReaction {
    pub source: String,
    pub watcher: String,
    /// The watcher's.
    pub sls: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    Owed,
    /// Owed, because a rollback has put the source back.
    Undone,
    /// Owed, until the host no longer has this boot id.
    Rebooting(String),
    /// Kept while the source has other debts, to tell a new watcher from one that has reacted.
    Made,
}

impl Owed {
    pub fn set(&mut self, debts: impl IntoIterator<Item = (OwedReaction, Standing)>) {
        let mut all = IndexMap::<_, _>::from_iter(std::mem::take(&mut self.reactions));
        all.extend(debts);
        self.reactions = all.into_iter().collect();
    }

    /// Notes that a watcher has reacted to all that it owed.
    pub fn settle(&mut self, watcher: &str) {
        let own = self.reactions.iter_mut().filter(|(debt, _)| debt.watcher == watcher);
        own.for_each(|(_, standing)| *standing = Standing::Made);
    }

    fn forget_settled(&mut self) {
        let open = self.reactions.iter().filter(|(_, standing)| *standing != Standing::Made);
        let sources: HashSet<_> = open.map(|(debt, _)| debt.source.clone()).collect();
        self.reactions.retain(|(debt, _)| sources.contains(&debt.source));
    }

    fn parse(text: &str) -> Result<Self> {
        let (head, rest) = text.split_once('\n').unwrap_or((text, ""));
        match head.strip_prefix(MAGIC) {
            _ if text.is_empty() => Ok(Self::default()),
            Some("1") => Ok(Self {
                of_version_1: rest.split_whitespace().map(String::from).collect(),
                ..Self::default()
            }),
            Some("2" | "3") => {
                let mut lines = rest.lines();
                let mut owed: Self =
                    serde_json::from_str(lines.next().unwrap_or_default()).or_fail(|| "it is damaged")?;
                // A line that was cut short came before a change that was then not made.
                let later = lines.filter_map(|line| serde_json::from_str::<(Standing, Vec<_>)>(line).ok());
                owed.set(later.flat_map(|(standing, debts)| {
                    debts.into_iter().map(move |debt| (debt, standing.clone()))
                }));
                Ok(owed)
            }
            Some(other) => Err(error!("it has version {other}").hint("use a newer brine")),
            None => Err(error!("it is damaged")),
        }
    }
}

impl Reader {
    pub fn owed(&self) -> Result<Owed> {
        self.owed_as_noted().map(|(owed, _)| owed)
    }

    /// Also says whether lines have been added to the note.
    fn owed_as_noted(&self) -> Result<(Owed, bool)> {
        let text = self.note(NOTE);
        let mut owed = Owed::parse(&text).map_err(|cause| {
            let [file, _] = self.places.as_ref().and_then(|it| it.note_files(NOTE)).unwrap_or_default();
            cause
                .during(format_args!("cannot read the owed reactions in {file}"))
                .hint("restart what may be waiting for it, and remove the file")
        })?;
        for (_, standing) in &mut owed.reactions {
            if matches!(standing, Standing::Rebooting(then) if self.boot_id().is_some_and(|now| now != *then))
            {
                *standing = Standing::Made;
            }
        }
        owed.forget_settled();
        Ok((owed, text.contains("\n\n")))
    }

    /// Whether an earlier run began this and did not finish it.
    pub fn is_unfinished(&self, work: &[&str]) -> Result<bool> {
        let owed = self.owed()?.work;
        Ok(owed.iter().any(|(begun, _)| *begun == digest(work)))
    }

    pub fn owes(&self, chore: &Chore) -> Result<bool> {
        self.is_unfinished(&chore.name(self))
    }

    /// Whether the state with this digest has left work unfinished.
    pub fn has_unfinished_work(&self, state: &str) -> Result<bool> {
        Ok(self.owed()?.work.iter().any(|(_, owner)| owner == state))
    }
}

impl Writer {
    pub fn update_owed(&self, change: impl FnOnce(&mut Owed)) -> Result<()> {
        let _alone = locked(&ONE_AT_A_TIME);
        let (before, was_extended) = self.owed_as_noted()?;
        let mut owed = before.clone();
        change(&mut owed);
        owed.forget_settled();
        let text = match () {
            () if owed == Owed::default() => String::new(),
            () if owed == before && !was_extended => return Ok(()),
            () => format!("{HEAD}{}\n", serde_json::to_string(&owed).or_fail(|| "cannot record")?),
        };
        let written = self.write_note(NOTE, &text, true);
        written.map_err(|cause| cause.during("cannot note what is owed").hint("make room on that disk"))
    }

    /// Costs no more when much else is owed. [`Self::update_owed`] later drops what is settled.
    pub fn note_owed(&self, debts: Vec<OwedReaction>, standing: &Standing) -> Result<()> {
        let line = format!("\n{}\n", serde_json::to_string(&(standing, &debts)).or_fail(|| "cannot record")?);
        let alone = locked(&ONE_AT_A_TIME);
        if self.extend_note(NOTE, HEAD, &line) {
            return Ok(());
        }
        drop(alone);
        self.update_owed(|owed| owed.set(debts.into_iter().map(|debt| (debt, standing.clone()))))
    }

    /// Comes before work that would look done if it stopped half-way.
    pub fn begin_work(&self, work: &[&str]) -> Result<()> {
        self.update_owed(|owed| _ = owed.work.insert((digest(work), self.acting_state())))
    }

    pub fn finish_work(&self, work: &[&str]) -> Result<()> {
        let work = digest(work);
        self.update_owed(|owed| owed.work.retain(|(begun, _)| *begun != work))
    }

    /// Comes before the change that calls for `chore`, which is then owed until [`Self::do_chore`] succeeds.
    pub fn owe(&self, chore: &Chore) -> Result<()> {
        self.record_chore(chore)?;
        self.begin_work(&chore.name(self))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_was_cut_short_loses_nothing_else() {
        let owed = Owed::parse(include_str!("../../fixtures/owed-3")).unwrap();
        let standings = Vec::from_iter(owed.reactions.iter().map(|(_, standing)| standing.clone()));
        assert!(standings == [Standing::Made, Standing::Owed, Standing::Owed]);
    }

    #[test]
    fn old_versions_are_read_and_a_later_one_is_refused() {
        assert!(!Owed::parse(include_str!("../../fixtures/owed-2")).unwrap().reactions.is_empty());
        assert_eq!(Owed::parse(include_str!("../../fixtures/owed-1")).unwrap().of_version_1.len(), 3);
        assert!(Owed::parse("brine-owed 4\n{}").err().unwrap().message().contains("version 4"));
        assert!(Owed::parse("brine-owed 2\n{").is_err());
    }
}
