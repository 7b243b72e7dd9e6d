//! A host as one render sees it, and the record of what that render read.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use super::CompileContext;
use super::content::ContentStore;
use super::guesses::Guesses;
use super::other_hosts::Asked;
use crate::arguments::Call;
use crate::error::{Error, Kind, Result, error};
use crate::graph::{self, Selection};
use crate::protocol::{GrainsRead, Returned, Step};
use crate::render;
use crate::rollout::job::Task;
use crate::sync::locked;
use crate::value::{Map, Value};

#[derive(Clone, Default)]
pub(in crate::rollout) struct Record {
    pub grains: GrainsRead,
    /// Those of them that were read by a file that then failed to render.
    pub before_failure: GrainsRead,
    pub asked: Vec<Asked>,
}

/// Where the functions that need a machine run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::rollout) enum Calls {
    OnHost,
    /// On the host, for a template that is rendered when its state runs.
    Late,
    /// On the host, but each call only once in the run, for the mine.
    OnHostOnce,
    /// On the host, for a winrepo definition.
    ForWinrepo,
    /// For pillar.
    OnController,
    /// For pillar that must not depend on anything the host says: it has only the roster's grains.
    OnControllerDistrusting,
    /// For rendering ahead, which stops at the first one.
    Nowhere,
}

/// Applies the states that a function asks for.
pub(in crate::rollout) type ApplyStates<'a> =
    &'a (dyn Fn(&str, Call, &render::Asker) -> Result<Value> + Sync);

pub(in crate::rollout) struct View<'a> {
    /// `None` in a render.
    pub apply_states: Option<ApplyStates<'a>>,
    context: CompileContext<'a>,
    calls: Calls,
    record: Mutex<Record>,
    /// Since the last file ended.
    recent: Mutex<GrainsRead>,
    /// By the id of the state that was written with them.
    short_secrets: Mutex<HashMap<String, BTreeSet<String>>>,
    guesses: Mutex<Guesses>,
}

impl<'a> View<'a> {
    pub fn new(context: &CompileContext<'a>, calls: Calls) -> Self {
        let (record, recent, short_secrets, guesses) = Default::default();
        Self { apply_states: None, context: context.clone(), calls, record, recent, short_secrets, guesses }
    }

    pub fn give_secrets(&self, steps: &mut [Step]) {
        let by_id = locked(&self.short_secrets);
        for step in steps.iter_mut().filter(|_| !by_id.is_empty()) {
            // `#!stateconf` has turned `.name` into `sls::name`.
            let own = || by_id.get(&format!(".{}", step.id.rsplit("::").next()?));
            step.secrets.extend(by_id.get(&step.id).or_else(own).into_iter().flatten().cloned());
        }
    }

    /// What has been read since the last time.
    pub fn take_record(&self) -> Record {
        render::Host::file_ended(self, true);
        std::mem::take(&mut locked(&self.record))
    }
}

fn needs_host() -> Error {
    error!("it needs the host, so it is rendered when its state runs").of_kind(Kind::NeedsHost)
}

impl render::Host for View<'_> {
    fn id(&self) -> &str {
        &self.context.host.id
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        let CompileContext { host, stored, .. } = &self.context;
        locked(&self.recent).names.insert(name.to_owned());
        match self.calls {
            Calls::OnControllerDistrusting => Ok(host.given_grains.get(name).cloned()),
            _ => host.grain(stored.as_ref(), name).inspect(|found| {
                if host.assumed.as_ref().is_some_and(|it| !it.is_real)
                    && !host.given_grains.contains_key(name)
                {
                    locked(&self.guesses).note_grain(name, found.as_ref());
                }
            }),
        }
    }

    fn grains(&self) -> Result<Map> {
        let CompileContext { host, stored, .. } = &self.context;
        locked(&self.recent).all = true;
        match self.calls {
            Calls::OnControllerDistrusting => Ok(host.given_grains.clone()),
            _ => host.all_grains(stored.as_ref()),
        }
    }

    fn call(&self, function: &str, call: Call) -> Result<Returned> {
        let CompileContext { run, host, .. } = &self.context;
        let is_for_pillar = matches!(self.calls, Calls::OnController | Calls::OnControllerDistrusting);
        if let Some(answers) = host.answers().filter(|_| !is_for_pillar) {
            return locked(&self.guesses).answer(answers, &self.context, function, &call).map(Returned::from);
        }
        let on_host = |call| ContentStore::new(&self.context).call(function, call);
        match self.calls {
            Calls::OnHost | Calls::Late => on_host(call),
            Calls::ForWinrepo => ContentStore::new(&self.context).without_winrepo().call(function, call),
            Calls::OnHostOnce => self.context.others.once(host, function, &call, &|| on_host(call.clone())),
            Calls::OnController | Calls::OnControllerDistrusting => {
                run.session.controller.call(function, call)
            }
            Calls::Nowhere => Err(needs_host()),
        }
    }

    fn ask_fleet(&self, function: &str, call: Call) -> Result<Value> {
        if matches!(function, "mine.send" | "mine.update" | "mine.delete")
            && !matches!(self.calls, Calls::OnHost | Calls::Late)
        {
            return Err(match self.calls {
                Calls::Nowhere => needs_host(),
                _ => {
                    error!("{function} cannot be called from pillar or the mine").hint("call it from a state")
                }
            });
        }
        let CompileContext { run, host, .. } = self.context;
        if let Task::Planned(plan) = &run.job.task {
            return plan.answer(&host.id, function, &call);
        }
        let to_keep = (run.job.saves_plan && self.calls == Calls::Late).then(|| call.clone());
        let answer = self
            .context
            .others
            .ask(&self.context, function, call, &mut |asked| locked(&self.record).asked.push(asked))?;
        if let Some(call) = to_keep {
            locked(&host.planned).answers.push((function.to_owned(), call, answer.clone()));
        }
        Ok(answer)
    }

    fn state_ids(&self, renderer: &render::Renderer, names: Vec<String>) -> Result<Vec<String>> {
        let gathered = graph::gather(renderer, &Selection::Sls { names, exclude: Vec::new() });
        gathered.errors.into_iter().next().map_or_else(|| Ok(gathered.high.ids()), Err)
    }

    fn apply_states(&self, function: &str, call: Call, asker: &render::Asker) -> Result<Value> {
        self.apply_states.ok_or_else(|| render::applies_no_states(function))?(function, call, asker)
    }

    fn note_secret(&self, id: &str, secret: &str) {
        locked(&self.short_secrets).entry(id.to_owned()).or_default().insert(secret.to_owned());
    }

    fn answer(&self, work: &mut dyn FnMut() -> Result<Value>) -> Result<Value> {
        self.context.host.budget.answer(work, Value::size)
    }

    fn settings(&self) -> Map {
        let settings = self.context.host.entry.settings.get("minion_opts");
        settings.and_then(Value::as_map).cloned().unwrap_or_default()
    }

    fn is_managed(&self) -> bool {
        !self.context.host.is_controller
    }

    fn is_imagined(&self) -> bool {
        self.context.host.answers().is_some()
    }

    fn weigh(&self, file: &str, failure: Option<&mut Error>) {
        let Some(assumed) = self.context.host.assumed.as_ref().filter(|_| self.is_imagined()) else { return };
        let guesses = locked(&self.guesses);
        failure.into_iter().for_each(|error| guesses.blame(error));
        locked(&assumed.guessed).extend(guesses.printable_call.clone().map(|call| (file.to_owned(), call)));
    }

    fn file_ended(&self, rendered: bool) {
        *locked(&self.guesses) = Guesses::default();
        let recent = std::mem::take(&mut *locked(&self.recent));
        let mut record = locked(&self.record);
        record.grains.absorb(&recent);
        if !rendered {
            record.before_failure.absorb(&recent);
        }
    }
}
