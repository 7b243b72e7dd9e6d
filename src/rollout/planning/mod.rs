//! Makes a saved plan of what a dry run has compiled and found.

mod summary;

use std::collections::BTreeMap;

use super::compile::RosterHost;
use super::fleet::Fleet;
use super::plan::{HostPlan, Pass, Plan, StoredFile};
use super::walk::PreparedSteps;
use crate::error::Result;
use crate::protocol::{GrainsRead, StateResult};
use crate::render::jinja::texts_of;
use crate::secrets;
use crate::sync::locked;
use crate::transport::{LOGIN_SECRETS, NEXT_LOGIN};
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

pub(super) fn add_pass(prepared: &PreparedSteps, expected: Vec<StateResult>, after: &Map) -> Result<()> {
    let pass = Pass {
        before: prepared.context.stored_grains()?.clone(),
        after: after.clone(),
        pillar: Map::clone(&prepared.pillar),
        steps: prepared.steps.clone(),
        content: prepared.content.keep(),
        template_grains: prepared.template_grains.clone(),
        expected,
    };
    locked(&prepared.context.host.planned).passes.push(pass);
    Ok(())
}

/// The host needs no more passes, for as long as the grains that were `read` stay as they are.
pub(super) fn end(host: &RosterHost, read: GrainsRead, reasons: &[String]) {
    let mut planned = locked(&host.planned);
    (planned.read, planned.reasons) = (read, reasons.to_vec());
}

pub(super) fn take_plan(fleet: &Fleet) -> Result<Plan> {
    let targeted = || fleet.hosts.iter().filter(|host| host.is_targeted());
    let of_host = |host: &RosterHost| {
        let entry = without_secrets(&host.entry.settings);
        (host.id.clone(), HostPlan { entry, ..std::mem::take(&mut locked(&host.planned)) })
    };
    let files = fleet.run.tree.states.found().into_iter();
    let files = files
        .map(|file| Ok(StoredFile { env: file.env.clone(), path: file.path.clone(), blob: file.blob()? }));
    let hosts: BTreeMap<_, _> = targeted().map(of_host).collect();
    let passes = || hosts.values().flat_map(|host| &host.passes);
    let mut texts = Vec::new();
    for pass in passes().filter(|_| secrets::has_any()) {
        let of_steps = pass.steps.iter().map(|step| &step.arguments);
        texts.extend(of_steps.chain([&pass.pillar]).flat_map(|data| data.values()).flat_map(texts_of));
    }
    let rendered = passes().flat_map(|pass| pass.content.texts());
    let known_secrets = secrets::keep(texts.iter().map(String::as_str).chain(rendered));
    Ok(Plan {
        is_highstate: fleet.run.job.is_highstate(),
        commit: fleet.run.commit(),
        saltenv: fleet.run.job.render.saltenv.clone(),
        settings: KEPT_SETTINGS.iter().map(|key| (*key, fleet.run.tree.config.get(key))).collect(),
        secrets: Vec::new(),
        known_secrets,
        files: files.collect::<Result<_>>()?,
        hosts,
        order: targeted().map(|host| host.id.clone()).collect(),
    })
}

fn without_secrets(entry: &Map) -> Map {
    let mut entry = entry.clone();
    entry.retain(|key, _| key.as_str().is_none_or(|key| !LOGIN_SECRETS.contains(&key)));
    if let Some(Value::Map(next)) = entry.get_mut(NEXT_LOGIN) {
        *next = without_secrets(next);
    }
    entry
}
