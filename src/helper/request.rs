//! One request being served: the world as its states and functions see it.

use std::collections::HashMap;
use std::io::Read;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::content::Contents;
use super::controller::Controller;
use super::host::{Accumulators, Host};
use super::walker::{self, Progress};
use super::{rollback, self_undo, transfer};
use crate::arguments::Call;
use crate::contract::{ActingRun, Run};
use crate::error::{Kind, Result, error};
use crate::protocol::{
    Answer, Blob, Content, Ending, HostGrains, JobOrder, News, Order, PAUSE_AFTER, Question, Reboot, Request,
    RequestId, RequisiteKind, Returned, Rollback, StateResult, Status, Step, Supplies, Undone, Walk,
    is_controllers_tag, winrepo,
};
use crate::sync::locked;
use crate::system::Writer;
use crate::system::network::Url;
use crate::system::process::Listener;
use crate::value::{Map, Value};
use crate::{grains, states};

const CONTACT_POLL: Duration = Duration::from_millis(100);

pub(super) fn handle(host: &Host, controller: &Controller, id: RequestId, request: Request) {
    let changes_host = matches!(request, Request::Walk(_) | Request::Rollback(_));
    let no_walk = Walk::default();
    let news = host.serving(changes_host, || match request {
        Request::Grain(name) => Ok(News::Returned(grains::costly(&name, &host.machine).into())),
        Request::Call { function, call, supplies, python_grains, streams } => {
            python_grains.into_iter().for_each(|grains| host.learn_python_grains(grains));
            let only_call = Walk { streams, ..Walk::default() };
            let serving = Serving::new(host, controller, id, &only_call);
            let run = StepRun { serving: &serving, step: 0, supplies: &supplies, is_own_work: true };
            run.call(&host.machine, &function, call).map(News::Returned)
        }
        Request::Walk(walk) => Serving::new(host, controller, id, &walk).walk(),
        Request::Rollback(asked) => {
            Serving::new(host, controller, id, &no_walk).roll_back(&asked).map(News::Undone)
        }
        Request::Runs => rollback::past_runs(&host.machine).map(News::Runs),
        Request::Confirm(run) => Ok(News::Returned(self_undo::confirm(&host.places, &run).into())),
        Request::Transfer(asked) => transfer::serve(&host.machine, controller, id, asked),
        Request::Claims(None) => Ok(News::Returned(host.machine.claims_note().into())),
        Request::Claims(Some(text)) => {
            host.machine.write_claims_note(&text).map(|()| News::Returned("".into()))
        }
        Request::Begin(_) => Err(error!("a run cannot begin inside another")),
    });
    controller.tell(id, news.unwrap_or_else(News::Failed));
}

/// With no one left to tell: the host's journal shows what came of it.
pub(super) fn undo_own_run(host: &Host, controller: &Controller) {
    let asked = Rollback { run: host.run_id(), partial: true, is_for_login: true, ..Rollback::default() };
    let _ = Serving::new(host, controller, 0, &Walk::default()).roll_back(&asked);
}

struct Serving<'a> {
    host: &'a Host,
    controller: &'a Controller,
    id: RequestId,
    walk: &'a Walk,
    contents: Contents<'a>,
    accumulators: Arc<Accumulators>,
    reboot: Mutex<Option<Reboot>>,
    /// Those that the controller has been asked for.
    settings: Mutex<HashMap<String, Value>>,
    /// By environment.
    winrepo: Mutex<HashMap<Option<String>, Arc<winrepo::Index>>>,
}

impl<'a> Serving<'a> {
    fn new(host: &'a Host, controller: &'a Controller, id: RequestId, walk: &'a Walk) -> Self {
        Self {
            host,
            controller,
            id,
            walk,
            contents: Contents::new(controller, id, &walk.steps),
            accumulators: if walk.is_probe { Arc::default() } else { Arc::clone(&host.accumulators) },
            reboot: Mutex::default(),
            settings: Mutex::default(),
            winrepo: Mutex::default(),
        }
    }

    fn walk(&self) -> Result<News> {
        if let Some(grains) = self.walk.exclusive.then(|| self.take_lock()).transpose()?.flatten() {
            return Ok(News::Outdated(grains));
        }
        self.host.learn_python_grains(self.walk.python_grains.clone());
        if self.walk.is_probe {
            walker::walk(self.walk, &self.host.machine.for_rehearsal(), self)?;
        } else {
            if self.walk.is_first {
                self.host.start_afresh();
            }
            let rehearsal = self.host.rehearsal();
            walker::walk(self.walk, if self.walk.dry_run { &rehearsal } else { &self.host.machine }, self)?;
        }
        Ok(News::Walked(self.stored_grains(), locked(&self.reboot).take()))
    }

    fn roll_back(&self, asked: &Rollback) -> Result<Vec<Undone>> {
        if !asked.dry_run {
            self.take_lock()?;
        }
        let (machine, run) = (&self.host.machine, &asked.run);
        if asked.is_for_login && machine.is_going_down() {
            return Err(error!("the host is shutting down, which may be why it takes no login")
                .hint("reboot with the state system.reboot, which waits for the host"));
        }
        let is_own = *run == self.host.run_id();
        let past = match machine.journal_of(run)? {
            Some(past) => past,
            None if is_own && !machine.unrecorded_runs().contains(run) => return Ok(Vec::new()),
            None => {
                return Err(error!("this host has no journal of the run {run}").hint(
                    "state.history lists its runs; the setting `journal` may be off, or its disk full",
                ));
            }
        };
        if !asked.dry_run {
            self.host.start_journal(Some(run.clone()));
        }
        let run = StepRun { serving: self, step: 0, supplies: &Supplies::default(), is_own_work: false };
        rollback::undo(&past, asked, machine, &Undoer { run, is_guarded: !is_own && !asked.is_for_login })
    }

    fn take_lock(&self) -> Result<Option<HostGrains>> {
        self.host.take_lock(|holder| self.tell(News::Notice(format!("waiting for the run of {holder}"))))
    }

    fn tell(&self, news: News) {
        self.controller.tell(self.id, news);
    }

    fn stored_grains(&self) -> Map {
        if self.walk.dry_run { self.walk.compiled_grains.clone() } else { self.host.stored_grains() }
    }
}

struct Undoer<'a> {
    run: StepRun<'a>,
    /// An undo is not itself undone.
    is_guarded: bool,
}

impl rollback::Helper for Undoer<'_> {
    fn run(&self) -> &dyn ActingRun {
        &self.run
    }

    fn replay(&self, step: Step) -> Result<StateResult> {
        let Serving { host, controller, id, .. } = *self.run.serving;
        let walk = Walk { steps: vec![step], ..Walk::default() };
        walker::replay(&walk, &host.machine, &Serving::new(host, controller, id, &walk))
    }

    fn arm_undo(&self) -> Result<()> {
        if self.is_guarded { self.run.serving.arm() } else { Ok(()) }
    }
}

impl Serving<'_> {
    fn arm(&self) -> Result<()> {
        let announce = || self.controller.ask(self.id, Question::Armed).map(drop);
        match self.host.guards_login() {
            true => self.host.arm.set(&self.host.places, &self.host.run_id(), announce),
            false => Ok(()),
        }
    }
}

impl Progress for Serving<'_> {
    fn run_for(&self, step: usize) -> Box<dyn ActingRun + '_> {
        Box::new(StepRun {
            serving: self,
            step,
            supplies: &self.walk.steps[step].supplies,
            is_own_work: true,
        })
    }

    fn started(&self, step: usize) {
        self.controller.tell_soon(self.id, News::Started(step));
    }

    fn about_to_act(&self) {
        // A rollback's reactions go on when the connection takes nothing more.
        if self.walk.exclusive || self.walk.dry_run {
            self.controller.flush();
        }
    }

    fn arm_undo(&self) -> Result<()> {
        if self.walk.exclusive { self.arm() } else { Ok(()) }
    }

    fn finished(&self, result: StateResult) {
        match result.status == Status::Failed || !(self.walk.dry_run || result.changes.is_empty()) {
            true => self.tell(News::Finished(result)),
            false => self.controller.tell_soon(self.id, News::Finished(result)),
        }
    }

    fn notice(&self, text: String) {
        self.tell(News::Notice(text));
    }

    fn stop_requested(&self) -> bool {
        while self.controller.silence() > PAUSE_AFTER && !self.host.stop_requested() {
            std::thread::sleep(CONTACT_POLL);
        }
        self.host.stop_requested()
    }

    fn awaits_reboot(&self) -> bool {
        locked(&self.reboot).is_some()
    }

    fn reload_grains(&self) {
        if let Err(error) = self.host.reload_grains() {
            self.tell(News::Notice(format!("reload_grains kept the old grains: {error}")));
        }
    }
}

struct StepRun<'a> {
    serving: &'a Serving<'a>,
    step: usize,
    supplies: &'a Supplies,
    /// False for a function that a guard, a slot or a state calls.
    is_own_work: bool,
}

impl StepRun<'_> {
    fn ask(&self, question: Question) -> Result<Answer> {
        self.serving.controller.ask(self.serving.id, question)
    }

    fn environment(&self) -> Option<String> {
        self.serving.walk.steps.get(self.step).map(|step| step.environment().to_owned())
    }
}

impl Run for StepRun<'_> {
    fn grains_with(&self, stored: Map) -> Map {
        self.serving.host.grains_with(stored)
    }

    fn stored_grains(&self) -> Map {
        self.serving.stored_grains()
    }

    fn state_id(&self) -> &str {
        self.serving.walk.steps.get(self.step).filter(|step| !step.python).map_or("", |step| &step.id)
    }

    fn supplies(&self) -> &Supplies {
        self.supplies
    }

    fn resolve(&self, content: &Content) -> Result<Blob> {
        let (template, ahead) = match content {
            Content::Plain(blob) => return Ok(*blob),
            Content::Failed(error) => return Err(error.clone()),
            Content::Template { number, ahead } => (*number, *ahead),
        };
        let (stored_grains, accumulators) = (self.stored_grains(), self.accumulators());
        let walk = self.serving.walk;
        let changed = walk.template_grains.changed(&walk.compiled_grains, &stored_grains);
        if let Some(blob) = ahead.filter(|_| changed.is_empty() && accumulators.is_empty()) {
            return Ok(blob);
        }
        match self.ask(Question::Render { template, stored_grains, accumulators })? {
            Answer::Rendered(blob) => Ok(blob),
            _ => Err(error!("the controller did not answer with a rendered template")),
        }
    }

    fn open(&self, blob: &Blob) -> Result<Box<dyn Read + '_>> {
        self.serving.contents.open(*blob, self.step, &self.serving.host.machine)
    }

    fn download(&self, url: &Url) -> Result<Blob> {
        let (url, verify_certificate) = (url.with_secrets().to_owned(), url.verify_certificate);
        match self.ask(Question::Download { url, verify_certificate })? {
            Answer::Rendered(blob) => Ok(blob),
            _ => Err(error!("the controller did not answer with a download")),
        }
    }

    fn accumulators(&self) -> Map {
        let file = self.serving.walk.steps.get(self.step).map(|step| &step.name);
        file.and_then(|file| locked(&self.serving.accumulators).get(file).cloned()).unwrap_or_default()
    }

    fn required(&self) -> Vec<&Step> {
        use RequisiteKind::{Require, RequireAny, Watch, WatchAny};
        let steps = &self.serving.walk.steps;
        let requisites = steps.get(self.step).into_iter().flat_map(|step| &step.requisites);
        let required = requisites.filter(|one| matches!(one.kind, Require | RequireAny | Watch | WatchAny));
        required.filter_map(|one| steps.get(one.step)).collect()
    }

    fn namesakes(&self) -> Vec<&Step> {
        let steps = &self.serving.walk.steps;
        let name = steps.get(self.step).map(|step| &step.name);
        steps.iter().filter(|step| Some(&step.name) == name).collect()
    }

    fn stop_requested(&self) -> bool {
        self.serving.host.stop_requested()
    }

    fn listener(&self) -> Option<Listener> {
        let Serving { controller, id, walk, .. } = *self.serving;
        let is_hidden = walk.steps.get(self.step).is_some_and(|step| step.arguments.flag("no_log"));
        (walk.streams && self.is_own_work && !is_hidden).then(|| controller.listener(id, self.step))
    }

    fn note_exit(&self, code: i64) {
        if self.is_own_work {
            self.serving.controller.tell_soon(self.serving.id, News::Exited(code));
        }
    }

    fn setting(&self, name: &str) -> Result<Value> {
        let mut known = locked(&self.serving.settings);
        if !known.contains_key(name) {
            let Answer::Returned(returned) = self.ask(Question::Setting(name.to_owned()))? else {
                return Err(error!("the controller did not answer with a setting"));
            };
            known.insert(name.to_owned(), returned.value);
        }
        Ok(known.get(name).into())
    }

    fn push(&self, pushed: crate::protocol::Pushed) -> Result<()> {
        self.ask(Question::Push(pushed)).map(drop)
    }

    fn winrepo(&self) -> Result<Arc<winrepo::Index>> {
        let environment = self.environment();
        if let Some(index) = locked(&self.serving.winrepo).get(&environment) {
            return Ok(Arc::clone(index));
        }
        let Answer::Winrepo(index) = self.ask(Question::Winrepo { environment: environment.clone() })? else {
            return Err(error!("the controller did not answer with the winrepo's index"));
        };
        Ok(Arc::clone(locked(&self.serving.winrepo).entry(environment).or_insert(index.into())))
    }

    fn winrepo_definition(&self, package: &str, version: &str) -> Result<winrepo::Definition> {
        let (package, version) = (package.to_owned(), version.to_owned());
        match self.ask(Question::Definition { environment: self.environment(), package, version })? {
            Answer::Definition(definition) => Ok(definition),
            _ => Err(error!("the controller did not answer with a definition")),
        }
    }

    fn ask_controller(&self, function: &str, call: Call) -> Result<Returned> {
        let stored_grains = self.stored_grains();
        match self.ask(Question::Call { function: function.to_owned(), call, stored_grains })? {
            Answer::Returned(returned) => Ok(returned),
            _ => Err(error!("the controller did not answer with a function's value")),
        }
    }

    fn delegate(&self, asked: Value) -> Result<Value> {
        match self.ask(Question::Delegate { step: self.step, asked })? {
            Answer::Returned(returned) => Ok(returned.value),
            _ => Err(error!("the controller did not do its part")),
        }
    }

    fn rehearse_job(&self, mut job: JobOrder) -> Result<Vec<Ending>> {
        job.call.named.set("test", true);
        self.orchestrate(Order::Job(Box::new(job)))
    }
}

impl ActingRun for StepRun<'_> {
    fn store_grains(&self, host: &Writer, stored: Map) -> Result<()> {
        self.serving.host.store_grains(host, stored)
    }

    fn accumulate(&self, file: &str, name: &str, texts: Vec<Value>) {
        let mut accumulators = locked(&self.serving.accumulators);
        let of_file = accumulators.entry(file.to_owned()).or_default();
        if let Value::List(lines) = of_file.entry(name.into()).or_insert(Value::List(Vec::new())) {
            for line in texts {
                if !lines.contains(&line) {
                    lines.push(line);
                }
            }
        }
    }

    fn call(&self, host: &Writer, function: &str, call: Call) -> Result<Returned> {
        host.end_quiet();
        let is_own_work = self.is_own_work && self.serving.walk.steps.is_empty();
        match states::find_function(function) {
            Some(entry) => entry.call(call, host, &StepRun { is_own_work, ..*self }).or_else(|cause| {
                if *cause.kind() != Kind::MeansFalse {
                    return Err(cause);
                }
                self.serving.tell(News::Notice(format!("{function} returns False: {cause}")));
                Ok(Returned { value: false.into(), succeeded: false })
            }),
            None => self.ask_controller(function, call),
        }
    }

    fn fire(&self, tag: &str, data: Value) -> Result<()> {
        if is_controllers_tag(tag) {
            return Err(error!("only the controller sends events tagged {tag}").hint("choose another tag"));
        }
        self.serving.tell(News::Event(tag.to_owned(), data));
        Ok(())
    }

    fn reboot(&self, reboot: Reboot) -> Result<()> {
        *locked(&self.serving.reboot) = Some(reboot);
        Ok(())
    }

    fn orchestrate(&self, order: Order) -> Result<Vec<Ending>> {
        match self.ask(Question::Orchestrate(order))? {
            Answer::Endings(endings) => Ok(endings),
            _ => Err(error!("the controller did not say how the step ended")),
        }
    }
}
