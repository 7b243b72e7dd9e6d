//! Saved plans: what a dry run compiled and found, to be applied later without the tree.

pub(super) mod content;
mod file;

use std::collections::BTreeMap;

use content::KeptContent;
pub(crate) use file::Recipients;
use serde::{Deserialize, Serialize};

use crate::arguments::Call;
use crate::error::{Result, error};
use crate::inventory::Entry;
use crate::protocol::{Blob, GrainsRead, RequisiteKind, StateResult, Step};
use crate::secrets;
use crate::value::{Map, Value};

/// The roster keys that say which machine is changed, and as whom.
const IDENTIFYING: &[&str] = &["host", "port", "user", "sudo", "sudo_user", "become", "exec"];

/// As it is stored, with [`Step`] and [`StateResult`]: a field that is added to any of them needs a default.
#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(super) commit: Option<String>,
    pub(super) saltenv: Option<String>,
    pub settings: Map,
    #[serde(default)]
    pub(super) is_highstate: bool,
    /// In version 1, what was decrypted.
    #[serde(default, skip_serializing)]
    pub(super) secrets: Vec<String>,
    /// The secrets that it holds, so that they are masked again.
    #[serde(default)]
    pub(super) known_secrets: secrets::Kept,
    pub(super) files: Vec<StoredFile>,
    pub(super) hosts: BTreeMap<String, HostPlan>,
    /// The hosts in the roster's order.
    pub(super) order: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredFile {
    pub env: String,
    pub path: String,
    pub blob: Blob,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct HostPlan {
    /// The roster entry without its secrets.
    pub entry: Map,
    pub passes: Vec<Pass>,
    /// The grains on which it depends that there are these passes and no others.
    pub read: GrainsRead,
    pub reasons: Vec<String>,
    /// What late templates were told about other hosts.
    pub answers: Vec<(String, Call, Value)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Pass {
    /// The grains file that it was compiled for, and the one that it leaves.
    pub before: Map,
    pub after: Map,
    pub pillar: Map,
    pub steps: Vec<Step>,
    #[serde(rename = "stock")]
    pub content: KeptContent,
    pub template_grains: GrainsRead,
    pub expected: Vec<StateResult>,
}

/// The steps whose outcome cannot be known before they run: those with a late template, and what reacts to them.
pub(super) fn known_at_apply(steps: &[Step]) -> Vec<bool> {
    use RequisiteKind::*;
    let mut unknown: Vec<_> = steps.iter().map(Step::has_late_template).collect();
    for (index, step) in steps.iter().enumerate() {
        for requisite in step.requisites.iter().filter(|requisite| requisite.step < steps.len()) {
            match requisite.kind {
                Watch | WatchAny | OnChanges | OnChangesAny | Listen | Prereq => {
                    unknown[index] |= unknown[requisite.step]
                }
                ListenIn => unknown[requisite.step] |= unknown[index],
                _ => {}
            }
        }
    }
    unknown
}

impl Plan {
    pub(super) fn learn_secrets(&self) {
        secrets::restore(&self.known_secrets);
        self.secrets.iter().for_each(|secret| secrets::learn_text(secret));
        self.hosts.values().flat_map(|host| &host.passes).for_each(|pass| secrets::learn_from(&pass.pillar));
    }

    /// The plan's hosts. Logins come from today's roster where it has the host, and otherwise from `defaults`.
    pub fn roster(&self, today: &[Entry], defaults: &Map) -> Result<Vec<Entry>> {
        let today: BTreeMap<_, _> = today.iter().map(|entry| (&entry.id, entry)).collect();
        let entry = |(id, host): (&String, &HostPlan)| {
            let Some(current) = today.get(id) else {
                let settings = defaults.iter().chain(&host.entry).collect();
                return Ok(Entry { id: id.clone(), settings, place: None });
            };
            let spelled = |settings: &Map, key| settings.given(key).map(Value::to_string);
            if let Some(key) =
                IDENTIFYING.iter().find(|key| spelled(&current.settings, key) != spelled(&host.entry, key))
            {
                let moved = error!("`{key}` of the host '{id}' is not what it was when the plan was made");
                return Err(moved
                    .hint("give the same roster and flags, or make a new plan")
                    .at(current.place.clone()));
            }
            let mut entry = Entry::clone(current);
            for key in ["grains", "minion_opts"] {
                entry.settings.take(key);
                entry.settings.extend(host.entry.get(key).map(|planned| (key.into(), planned.clone())));
            }
            Ok(entry)
        };
        self.order.iter().filter_map(|id| self.hosts.get_key_value(id)).map(entry).collect()
    }

    pub(super) fn answer(&self, host: &str, function: &str, call: &Call) -> Result<Value> {
        let mut answers = self.hosts.get(host).into_iter().flat_map(|host| &host.answers);
        let found = answers.rfind(|(asked, with, _)| asked == function && with == call);
        found.map(|(.., answer)| answer.clone()).ok_or_else(|| {
            error!("the plan holds no answer to this call of {function}").hint("make a new plan")
        })
    }
}
