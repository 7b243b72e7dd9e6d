//! One request being served: the world as its states and functions see it.

use std::io::Read;
use std::sync::Arc;

use super::content::Contents;
use super::controller::Controller;
use super::host::{Accumulators, Host};
use super::walker::{self, Session};
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::functions::{self, Run};
use crate::grains;
use crate::protocol::{
    Answer, Blob, Content, News, Question, Request, RequestId, RequisiteKind, Returned, StateResult, Step,
    Supplies, Walk,
};
use crate::system::{Writer, locked};
use crate::value::{Map, Value};

pub(super) fn handle(host: &Host, controller: &Controller, id: RequestId, request: Request) {
    let news = match request {
        Request::Grain(name) => Ok(News::Returned(grains::costly(&name, &host.machine).into())),
        Request::Call { function, call, supplies } => {
            let no_walk = Walk::default();
            let serving = Serving::new(host, controller, id, &no_walk);
            let run = StepRun { serving: &serving, step: 0, supplies: &supplies };
            run.call(&host.machine, &function, call).map(News::Returned)
        }
        Request::Walk(walk) => Serving::new(host, controller, id, &walk).walk().map(News::Walked),
    };
    controller.tell(id, news.unwrap_or_else(News::Failed));
}

struct Serving<'a> {
    host: &'a Host,
    controller: &'a Controller,
    id: RequestId,
    walk: &'a Walk,
    contents: Contents<'a>,
    accumulators: Arc<Accumulators>,
}

impl<'a> Serving<'a> {
    fn new(host: &'a Host, controller: &'a Controller, id: RequestId, walk: &'a Walk) -> Self {
        Self {
            host,
            controller,
            id,
            walk,
            contents: Contents::new(controller, id, &walk.steps),
            accumulators: if walk.aside { Arc::default() } else { Arc::clone(&host.accumulators) },
        }
    }

    fn walk(&self) -> Result<Map> {
        if self.walk.aside {
            walker::walk(self.walk, &Writer::default(), self);
        } else if self.walk.dry_run {
            walker::walk(self.walk, &self.host.rehearsal, self);
        } else {
            self.host
                .take_lock(|holder| self.tell(News::Notice(format!("waiting for the run of {holder}"))))?;
            walker::walk(self.walk, &self.host.machine, self);
        }
        Ok(self.stored_grains())
    }

    fn tell(&self, news: News) {
        self.controller.tell(self.id, news);
    }

    fn stored_grains(&self) -> Map {
        if self.walk.dry_run { self.walk.compiled_grains.clone() } else { self.host.stored_grains() }
    }
}

impl Session for Serving<'_> {
    fn run_for(&self, step: usize) -> Box<dyn Run + '_> {
        Box::new(StepRun { serving: self, step, supplies: &self.walk.steps[step].supplies })
    }

    fn started(&self, step: usize) {
        self.tell(News::Started(step));
    }

    fn finished(&self, result: StateResult) {
        self.tell(News::Finished(result));
    }

    fn stop_requested(&self) -> bool {
        self.host.stop_requested()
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
}

impl StepRun<'_> {
    fn ask(&self, question: Question) -> Result<Answer> {
        self.serving.controller.ask(self.serving.id, question)
    }
}

impl Run for StepRun<'_> {
    fn grains_with(&self, stored: Map) -> Map {
        self.serving.host.grains_with(stored)
    }

    fn stored_grains(&self) -> Map {
        self.serving.stored_grains()
    }

    fn store_grains(&self, host: &Writer, stored: Map) -> Result<()> {
        self.serving.host.store_grains(host, stored)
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

    fn accumulate(&self, file: &str, name: &str, text: Vec<Value>) {
        let mut accumulators = locked(&self.serving.accumulators);
        let of_file = accumulators.entry(file.to_owned()).or_default();
        if let Value::List(lines) = of_file.entry(name.into()).or_insert(Value::List(Vec::new())) {
            for line in text {
                if !lines.contains(&line) {
                    lines.push(line);
                }
            }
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

    fn call(&self, host: &Writer, function: &str, call: Call) -> Result<Returned> {
        match functions::find(function) {
            Some(entry) => (entry.call)(call, host, self),
            None => self.ask_controller(function, call),
        }
    }

    fn stop_requested(&self) -> bool {
        self.serving.host.stop_requested()
    }

    fn ask_controller(&self, function: &str, call: Call) -> Result<Returned> {
        let stored_grains = self.stored_grains();
        match self.ask(Question::Call { function: function.to_owned(), call, stored_grains })? {
            Answer::Returned(returned) => Ok(returned),
            _ => Err(error!("the controller did not answer with a function's value")),
        }
    }
}
