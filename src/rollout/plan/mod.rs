//! Saved plans: what a dry run compiled and found, to be applied later without the tree.

mod file;
mod replay;
mod summary;

use std::collections::BTreeMap;

pub(crate) use file::Recipients;
pub(super) use replay::{apply, prepare};
use serde::{Deserialize, Serialize};

use super::Rollout;
use super::depot::KeptDepot;
use super::member::{LOGIN_SECRETS, Member, NEXT_LOGIN};
use super::walk::Shipment;
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::inventory::Entry;
use crate::protocol::{Blob, GrainsRead, RequisiteKind, StateResult, Step};
use crate::render::jinja::texts_of;
use crate::secrets;
use crate::sync::locked;
use crate::value::{Map, Value};

/// The settings that decide what states and late templates do. The others may hold secrets.
const KEPT_SETTINGS: &[&str] = &[
    "failhard",
    "hash_type",
    "jinja_env",
    "jinja_lstrip_blocks",
    "jinja_sls_env",
    "jinja_trim_blocks",
    "allow_undefined",
    "max_passes",
    "renderer",
    "secret_keys",
    "ssh_grains",
    "ssh_minion_opts",
];
/// The roster keys that say which machine is changed, and as whom.
const IDENTIFYING: &[&str] = &["host", "port", "user", "sudo", "sudo_user"];

/// As it is stored, with [`Step`] and [`StateResult`]: a field that is added to any of them needs a default.
#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(super) commit: Option<String>,
    pub(super) saltenv: Option<String>,
    pub settings: Map,
    /// In version 1, what was decrypted.
    #[serde(default, skip_serializing)]
    secrets: Vec<String>,
    /// The secrets that it holds, so that they are masked again.
    #[serde(default)]
    known_secrets: secrets::Kept,
    files: Vec<StoredFile>,
    hosts: BTreeMap<String, HostPlan>,
    /// The hosts in the roster's order.
    order: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredFile {
    env: String,
    path: String,
    blob: Blob,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct HostPlan {
    /// The roster entry without its secrets.
    entry: Map,
    passes: Vec<Pass>,
    /// The grains on which it depends that there are these passes and no others.
    read: GrainsRead,
    reasons: Vec<String>,
    /// What late templates were told about other hosts.
    answers: Vec<(String, Call, Value)>,
}

#[derive(Serialize, Deserialize)]
struct Pass {
    /// The grains file that it was compiled for, and the one that it leaves.
    before: Map,
    after: Map,
    pillar: Map,
    steps: Vec<Step>,
    stock: KeptDepot,
    template_grains: GrainsRead,
    expected: Vec<StateResult>,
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

impl Member {
    pub(super) fn plan_pass(
        &self,
        shipment: &Shipment,
        expected: Vec<StateResult>,
        after: &Map,
    ) -> Result<()> {
        let pass = Pass {
            before: shipment.premise.stored_grains()?.clone(),
            after: after.clone(),
            pillar: Map::clone(&shipment.pillar),
            steps: shipment.steps.clone(),
            stock: shipment.depot.keep(),
            template_grains: shipment.template_grains.clone(),
            expected,
        };
        locked(&self.planned).passes.push(pass);
        Ok(())
    }

    pub(super) fn plan_ends(&self, read: GrainsRead, reasons: &[String]) {
        let mut planned = locked(&self.planned);
        (planned.read, planned.reasons) = (read, reasons.to_vec());
    }

    pub(super) fn plan_answer(&self, function: &str, call: Call, answer: &Value) {
        locked(&self.planned).answers.push((function.to_owned(), call, answer.clone()));
    }
}

impl Rollout<'_> {
    /// What the dry run has recorded. A host that it failed on would be missing, so the caller checks that first.
    pub fn take_plan(&self) -> Result<Plan> {
        let targeted = || self.members.iter().filter(|member| member.is_targeted());
        let of_host = |member: &Member| {
            let entry = without_secrets(&member.entry.settings);
            (member.id.clone(), HostPlan { entry, ..std::mem::take(&mut locked(&member.planned)) })
        };
        let files = self.library.states.found().into_iter();
        let files = files.map(|file| {
            Ok(StoredFile { env: file.env.clone(), path: file.path.clone(), blob: file.blob()? })
        });
        let hosts: BTreeMap<_, _> = targeted().map(of_host).collect();
        let passes = || hosts.values().flat_map(|host| &host.passes);
        let mut texts = Vec::new();
        for pass in passes().filter(|_| secrets::has_any()) {
            let of_steps = pass.steps.iter().map(|step| &step.arguments);
            texts.extend(of_steps.chain([&pass.pillar]).flat_map(|data| data.values()).flat_map(texts_of));
        }
        let rendered = passes().flat_map(|pass| pass.stock.texts());
        let known_secrets = secrets::keep(texts.iter().map(String::as_str).chain(rendered));
        Ok(Plan {
            commit: self.commit(),
            saltenv: self.job.render.saltenv.clone(),
            settings: KEPT_SETTINGS.iter().map(|key| (*key, self.library.config.get(key))).collect(),
            secrets: Vec::new(),
            known_secrets,
            files: files.collect::<Result<_>>()?,
            hosts,
            order: targeted().map(|member| member.id.clone()).collect(),
        })
    }
}

fn without_secrets(entry: &Map) -> Map {
    let mut entry = entry.clone();
    entry.retain(|key, _| key.as_str().is_none_or(|key| !LOGIN_SECRETS.contains(&key)));
    if let Some(Value::Map(next)) = entry.get_mut(NEXT_LOGIN) {
        *next = without_secrets(next);
    }
    entry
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
