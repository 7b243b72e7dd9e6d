//! Which of the two helpers a host needs: the basic one, which is small, or the full one.

use std::fs;

use walkdir::WalkDir;

use super::job::{Action, Job, StateSource, Task};
use crate::contract::Risk;
use crate::helper::walker::has_slots;
use crate::protocol::{Request, Step};
use crate::render::{self, LoadedTree};
use crate::states::{self, basic};
use crate::value::Value;

/// A tree with more files than this is not searched, and gets the full helper.
const MOST_FILES_SEARCHED: usize = 500;

/// Whether the basic helper can do all that the request may come to.
pub(super) fn is_basic(request: &Request, job: &Job) -> bool {
    match request {
        Request::Call { function, .. } => basic::has_function(function),
        Request::Walk(walk) => walk.steps.iter().all(is_basic_step),
        Request::Rollback(asked) => asked.run == job.id && !asked.packages,
        Request::Grain(_)
        | Request::Runs
        | Request::Confirm(_)
        | Request::Begin(_)
        | Request::Transfer(_)
        | Request::Claims(_) => true,
    }
}

/// A step that may call any function or bring on another pass is not, since a run cannot change helpers half-way.
fn is_basic_step(step: &Step) -> bool {
    let conditions = ["onlyif", "unless"].into_iter().filter_map(|guard| step.arguments.get(guard));
    let mut conditions = conditions.flat_map(Value::one_or_many);
    states::of_step(step).is_some_and(|entry| {
        basic::has_state(entry.name) && !entry.needs_full_helper.iter().any(|name| step.arguments.flag(name))
    }) && states::risk(step) < Risk::Firewall
        && !conditions.any(|condition| condition.as_map().is_some())
        && !step.arguments.flag("reload_grains")
        && !step.has_late_template()
        && !has_slots(&step.arguments)
}

/// A guess, made before any host is reached. A wrong one costs a second upload or a larger one.
pub(super) fn is_likely_basic(job: &Job, tree: &LoadedTree) -> bool {
    match &job.task {
        Task::Raw(_) | Task::Copy(_) | Task::Requests(_) => true,
        Task::Function(function, _) => !names_more(function),
        Task::States(states) if states.action != Action::Apply => true,
        Task::States(states) if matches!(states.source, StateSource::Tree(_)) => {
            let folders = tree.states.folders(job.render.saltenv.as_deref().unwrap_or("base"));
            let entries = folders.iter().flat_map(|folder| WalkDir::new(folder).follow_links(true)).flatten();
            let is_basic_file = |(index, entry): (usize, walkdir::DirEntry)| {
                let is_source = entry.file_type().is_file()
                    && entry.path().extension().is_some_and(|ending| ending == "sls" || ending == "jinja");
                index < MOST_FILES_SEARCHED
                    && !(is_source && fs::read_to_string(entry.path()).is_ok_and(|text| names_more(&text)))
            };
            !folders.is_empty() && entries.enumerate().all(is_basic_file)
        }
        Task::States(_) | Task::Planned(_) | Task::Rollback(_) => false,
    }
}

/// Whether a text names a state or a function that only the full helper has.
fn names_more(text: &str) -> bool {
    let words = text.split(|letter: char| !(letter.is_ascii_alphanumeric() || "._".contains(letter)));
    words.filter(|word| word.contains('.')).any(|name| match states::find(name) {
        Some(_) => !basic::has_state(name),
        None => {
            states::find_function(name).is_some_and(|entry| entry.needs_host())
                && !basic::has_function(name)
                && !render::functions::is_answered_by_controller(name)
        }
    })
}
