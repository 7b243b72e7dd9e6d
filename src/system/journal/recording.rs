//! How each kind of change is written down, before it is made.

use std::collections::HashSet;

use super::record::{Content, Image, Record, Spot, Subject};
use super::{Chore, Depth, Setting};
use crate::error::Result;
use crate::sync::locked;
use crate::system::Writer;
use crate::system::files::Location;
use crate::system::places::Places;

/// Those of its methods that take a change fail, without making it, if the run needs a journal and has none.
impl Writer {
    pub(in crate::system) fn recording_path<T>(
        &self,
        at: &Location,
        depth: Depth,
        change: impl FnOnce() -> T,
    ) -> Result<T> {
        let is_cached = || Places::cache().is_ok_and(|cache| at.path().starts_with(cache));
        if !self.is_recording() || is_cached() {
            return Ok(change());
        }
        let image = || self.image_of_path(at, depth);
        self.recording(Spot::of(at).and_then(|spot| Ok((Subject::Path(spot), image()?))), change, image)
    }

    pub(in crate::system) fn recording_move<T>(
        &self,
        from: &Location,
        to: &Location,
        change: impl FnOnce() -> T,
    ) -> Result<T> {
        if !self.is_recording() {
            return Ok(change());
        }
        // What is overwritten counts as removed first.
        if let Ok((spot, was @ Image::Entry { .. })) =
            self.image_of_path(to, Depth::Content).and_then(|was| Ok((Spot::of(to)?, was)))
        {
            self.recording(Ok((Subject::Path(spot), was)), || (), || Ok(Image::Missing))?;
        }
        let before =
            || Ok((Subject::Move(Spot::of(from)?, Spot::of(to)?), self.image_of_path(from, Depth::Content)?));
        self.recording(before(), change, || self.image_of_path(to, Depth::Content))
    }

    pub(in crate::system) fn recording_registry(
        &self,
        subject: Subject,
        change: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let image = || self.image_of(&subject);
        self.recording(image().map(|was| (subject.clone(), was)), change, image)?
    }

    /// For a program that changes nothing but `settings`. Those that it lists only afterwards are new.
    pub fn recording_settings<T>(
        &self,
        settings: impl Fn() -> Result<Vec<Setting>>,
        change: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        self.recording_each(&|| Ok(settings()?.into_iter().map(Subject::Setting).collect()), change)
    }

    /// For a change that makes, edits or removes anything at and below `top`, by any means.
    pub fn recording_tree<T>(&self, top: &Location, change: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.recording_trees(std::slice::from_ref(top), change)
    }

    pub fn recording_trees<T>(
        &self,
        tops: &[Location],
        change: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let subjects =
            || Ok(tops.iter().map(|top| self.subjects_at(top)).collect::<Result<Vec<_>>>()?.concat());
        self.recording_each(&subjects, |host| change(&host.unrecorded()))
    }

    /// `top` and all below it, children first.
    pub(in crate::system) fn subjects_at(&self, top: &Location) -> Result<Vec<Subject>> {
        let is_directory = self.entry(top)?.is_some_and(|entry| entry.is_directory());
        let inside = if is_directory { self.walk(top, |_| true)? } else { Vec::new() };
        inside.iter().rev().map(|(at, _)| at).chain([top]).map(|at| Spot::of(at).map(Subject::Path)).collect()
    }

    /// For a change by a program. What `subjects` gives only afterwards did not exist before.
    pub(in crate::system) fn recording_each<T>(
        &self,
        subjects: &dyn Fn() -> Result<Vec<Subject>>,
        change: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        if !self.is_recording() {
            return change(self);
        }
        let listed = || subjects().inspect_err(|cause| self.record_gap(cause.to_string())).ok();
        let Some(old) = listed() else { return change(&self.covered()) };
        let before =
            |subject: &Subject| self.note_before(self.image_of(subject).map(|was| (subject.clone(), was)));
        let lines: Vec<_> = old.iter().map(before).collect();
        self.require_journal()?;
        let outcome = change(&self.covered());
        old.iter().zip(lines).for_each(|(subject, line)| self.note_after(line, || self.image_of(subject)));
        let old: HashSet<_> = old.into_iter().collect();
        for new in listed().into_iter().flatten().rev().filter(|subject| !old.contains(subject)) {
            self.note_after(self.note_before(Ok((new.clone(), Image::Missing))), || self.image_of(&new));
        }
        outcome
    }

    /// For a change that no rollback can undo.
    pub fn record_gap(&self, why: String) {
        if self.is_recording() {
            self.write_down(|log| log.add(&Record::Gap(why)));
        }
    }

    pub(in crate::system) fn record_chore(&self, chore: &Chore) -> Result<()> {
        self.record(|state| Record::Chore { state, chore: chore.clone() });
        self.require_journal()
    }

    /// A service is put back to what it first was, whatever became of it, so once is enough.
    pub(in crate::system) fn record_service(&self, name: &str) -> Result<()> {
        if self.is_recording() && locked(&self.journal.0).services.insert(name.to_owned()) {
            self.note_before(self.image_of_service(name).map(|was| (Subject::Service(name.to_owned()), was)));
        }
        self.require_journal()
    }

    fn recording<T>(
        &self,
        before: Result<(Subject, Image)>,
        change: impl FnOnce() -> T,
        after: impl FnOnce() -> Result<Image>,
    ) -> Result<T> {
        let before = self.note_before(before);
        self.require_journal()?;
        let outcome = change();
        self.note_after(before, after);
        Ok(outcome)
    }

    fn note_before(&self, before: Result<(Subject, Image)>) -> Option<usize> {
        let state = self.acting.line?;
        let (subject, was) = before.map_err(|cause| self.record_gap(cause.to_string())).ok()?;
        if was.depth() == Depth::Content && self.write_down(|log| Ok(log.sees_first(&subject)))? {
            self.keep_copy(&subject, &was);
        }
        self.write_down(|log| log.add(&Record::Before { state, subject, was }))
    }

    fn note_after(&self, before: Option<usize>, after: impl FnOnce() -> Result<Image>) {
        if let Some((before, is)) = before.and_then(|before| Some((before, after().ok()?))) {
            self.write_down(|log| log.add(&Record::After { before, is }));
        }
    }

    fn keep_copy(&self, subject: &Subject, was: &Image) -> Option<()> {
        let (digest, size, content): (_, _, Box<dyn std::io::Read>) = match (subject, was) {
            (Subject::Setting(setting), Image::Text(digest)) => {
                let text = setting.read(self).ok()??;
                (digest, text.len() as u64, Box::new(std::io::Cursor::new(text)))
            }
            (Subject::Path(spot), Image::Entry { content: Some(Content::File(digest)), .. }) => {
                let at = spot.location();
                (digest, self.entry(&at).ok()??.size, Box::new(self.open(&at).ok()?))
            }
            _ => return None,
        };
        let is_needed = locked(&self.journal.0).is_needed;
        self.write_down(|log| {
            log.keep_copy(&self.unrecorded(), digest, size, content)
                .or_else(|cause| if is_needed { Err(cause) } else { Ok(()) })
        })
    }
}
