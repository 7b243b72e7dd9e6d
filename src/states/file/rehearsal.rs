//! What a dry run adds for the files that it would write: their content if they are new, and the word of `check_cmd`.

use super::change::FileChange;
use crate::contract::{Inspect, Verdict};
use crate::creation::Creation;
use crate::error::Result;
use crate::value::map;

/// Of one state's new files, so many are shown.
const MOST_SHOWN: usize = 20;

pub(super) fn rehearse(verdict: Result<Verdict<FileChange>>, on: &Inspect) -> Result<Verdict<FileChange>> {
    let mut verdict = verdict?;
    // A `prereq` asks only whether something is going to change.
    let (Verdict::Change(difference), true) = (&mut verdict, on.host.is_rehearsal()) else {
        return Ok(verdict);
    };
    let notes = &mut difference.notes;
    for write in difference.change.writes() {
        if notes.new_files.len() < MOST_SHOWN {
            let shown = write.new_content(on)?;
            notes.new_files.extend(shown.map(|diff| (write.path().into(), map! { "diff" => diff }.into())));
        }
        if let Err(refusal) = write.try_out(on.host, on.run, &|command| on.host.query(command)) {
            let may_pass_later =
                on.host.is_pending(&Creation::Unknown) || on.host.is_any_pending_in(refusal.message());
            notes.objection = Some((refusal, may_pass_later));
        }
    }
    Ok(verdict)
}
