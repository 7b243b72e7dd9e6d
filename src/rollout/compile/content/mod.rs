//! What one request offers a host from the tree, and the answers to the host's questions about it.
//!
//! A host gets only the content that its own steps name.

mod collect;
mod delegation;
mod download;
mod keep;
mod template;
mod winrepo;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use camino::Utf8PathBuf;
use serde_bytes::ByteBuf;

pub(in crate::rollout) use template::Rendering;
pub(super) use winrepo::Catalogue;

use super::CompileContext;
use super::view::{ApplyStates, Calls, View};
use crate::arguments::{Call, FromValue};
use crate::error::{Error, Result, error};
use crate::profile::{self, Phase};
use crate::protocol::{Answer, Blob, CHUNK_BYTES, News, Pushed, Question, Request, Returned, Step};
use crate::rollout::compile::options;
use crate::rollout::host::transfer::{is_one_batch, read_chunk};
use crate::rollout::job::Task;
use crate::secrets::Scope;
use crate::states;
use crate::sync::locked;
use crate::tree::TreeFile;
use crate::value::merge::{Strategy, merge};
use crate::value::{Map, Value};
use template::Template;

pub(in crate::rollout) struct ContentStore<'a> {
    context: CompileContext<'a>,
    pillar: OnceLock<Result<Arc<Map>>>,
    blobs: Mutex<HashMap<Blob, Stored>>,
    downloads: Mutex<download::Downloads>,
    /// The words that may be names of packages, and the environments of the steps that have them.
    packages: HashSet<String>,
    environments: HashSet<String>,
    has_winrepo: bool,
    /// Where the controller's own call of `cp.push` wants its file.
    push_to: Option<String>,
    /// By their numbers.
    templates: Vec<Template>,
    /// The controller's functions that the steps name.
    functions: HashSet<&'static str>,
    /// The steps that have a part on the controller, by their index.
    delegating: HashMap<usize, Step>,
    /// By step, what is so odd that nothing may be changed.
    doubts: Vec<(usize, Error)>,
}

#[derive(Clone)]
enum Stored {
    File(Arc<TreeFile>),
    Text(Arc<str>),
    Download(Utf8PathBuf),
}

impl<'a> ContentStore<'a> {
    pub fn new(context: &CompileContext<'a>) -> Self {
        Self {
            context: context.clone(),
            pillar: OnceLock::new(),
            blobs: Mutex::default(),
            downloads: Mutex::default(),
            packages: HashSet::new(),
            environments: HashSet::new(),
            has_winrepo: true,
            push_to: None,
            templates: Vec::new(),
            functions: HashSet::new(),
            delegating: HashMap::new(),
            doubts: Vec::new(),
        }
    }

    pub fn with_pillar(context: &CompileContext<'a>, pillar: Arc<Map>) -> Self {
        Self { pillar: OnceLock::from(Ok(pillar)), ..Self::new(context) }
    }

    /// Runs a function on the host, with the files that its arguments name.
    pub fn call(mut self, function: &str, mut call: Call) -> Result<Returned> {
        let (run, host) = (self.context.run, self.context.host);
        host.link()?;
        let _timed = profile::phase(Phase::Calls, &host.id);
        log::debug!("{}: calling {function}", host.id);
        let entry = states::find_function(function);
        if entry.is_some_and(|entry| entry.reboots) {
            host.allow_reboot()?;
        }
        let signature = entry.map(|entry| entry.signature);
        // Salt's functions that run a script render it with this pillar.
        if entry.is_some_and(|entry| entry.command.is_some() && entry.signature.takes("template")) {
            self.override_pillar(call.named.take("pillar"))?;
        }
        let arguments = signature.map_or_else(|| call.named.clone(), |signature| signature.by_name(&call));
        let environment = arguments.text("saltenv").or(run.job.render.saltenv.as_deref()).unwrap_or("base");
        let supplies = self.collect_for_call(signature, &arguments, environment)?;
        let python_grains = entry.filter(|it| it.family.reads_grains).map(|_| host.python_grains().cloned());
        if signature.is_some_and(|signature| signature.takes("upload_path")) {
            self.push_to = arguments.given("upload_path").or(arguments.get("path")).map(Value::to_string);
        }
        let is_the_job = matches!(&run.job.task, Task::Function(own, _) if own == function);
        let (function, streams) = (function.to_owned(), is_the_job && run.settings.streams);
        let request =
            Request::Call { function, call, supplies, python_grains: python_grains.transpose()?, streams };
        let scope = streams.then(Scope::of_function);
        let hear = |news| match (news, &scope) {
            (News::Event(tag, data), _) => host.hear(&tag, data),
            (News::Exited(code), _) if is_the_job => _ = host.exit_code.set(code),
            (News::Printed { lines, is_stderr, .. }, Some(scope)) => {
                host.printed((0, is_stderr), &lines, scope)
            }
            _ => {}
        };
        host.wire_for(&request)?.value(request, &|question| self.answer(question, None), &hear)
    }

    /// As in Salt, a host may send a file by itself only if the configuration says so.
    fn take_pushed(&self, pushed: &Pushed) -> Result<()> {
        const USUAL_MEGABYTES: u32 = 100;
        let (config, host) = (&self.context.run.tree.config, self.context.host);
        if self.push_to.as_ref() == Some(&pushed.below) {
            return host.take_pushed(pushed, u64::MAX);
        }
        if self.push_to.is_some() || !config.setting::<bool>("file_recv")? {
            return Err(error!("the controller takes no file that it has not asked for")
                .hint("set `file_recv: True`"));
        }
        let megabytes = config.setting::<Option<u32>>("file_recv_max_size")?.unwrap_or(USUAL_MEGABYTES);
        host.take_pushed(pushed, u64::from(megabytes) << 20)
    }

    fn override_pillar(&mut self, overrides: Option<Value>) -> Result<()> {
        let Some(overrides) = overrides.filter(|given| !given.is_none()) else { return Ok(()) };
        let overrides = Map::from_value(overrides).map_err(|error| error.during("`pillar`"))?;
        let mut pillar = Map::clone(&*self.pillar()?);
        merge(&mut pillar, overrides, Strategy::Recurse, false);
        self.pillar = OnceLock::from(Ok(Arc::new(pillar)));
        Ok(())
    }

    /// Fails if a state that is sure to run is in doubt.
    pub fn refuse_doubts(&self, steps: &[Step]) -> Result<()> {
        let mut sure = self.doubts.iter().filter(|(step, _)| !steps[*step].may_be_skipped());
        sure.next().map_or(Ok(()), |(step, doubt)| Err(doubt.clone().at(steps[*step].place.clone())))
    }

    pub fn answer(&self, question: Question, apply_states: Option<ApplyStates>) -> Result<Answer> {
        match question {
            // Content is what the host's steps name, and costs no memory once it is sent.
            Question::Blobs(_) | Question::Chunk { .. } => self.work_out(question, apply_states),
            Question::Push(pushed) => self.take_pushed(&pushed).map(|()| Answer::Returned(true.into())),
            _ => self.context.host.budget.answer(
                || self.work_out(question, apply_states),
                |answer| if let Answer::Returned(returned) = answer { returned.value.size() } else { 0 },
            ),
        }
    }

    fn work_out(&self, question: Question, apply_states: Option<ApplyStates>) -> Result<Answer> {
        match question {
            Question::Setting(name) if states::families().any(|it| it.settings.contains(&name.as_str())) => {
                Ok(Answer::Returned(options::option(&self.context, &name, &*self.pillar()?)?.into()))
            }
            Question::Setting(_) | Question::Armed | Question::Push(_) => {
                Err(error!("the host asks what no state needs to know"))
            }
            Question::Blobs(blobs) => {
                if !is_one_batch(&blobs) {
                    return Err(error!("the host asked for too much content at once"));
                }
                blobs.iter().map(|blob| self.read(blob, 0)).collect::<Result<_>>().map(Answer::Bytes)
            }
            Question::Chunk { blob, offset } => Ok(Answer::Bytes(vec![self.read(&blob, offset)?])),
            Question::Render { template, stored_grains, accumulators } => {
                self.render_late(template, stored_grains, accumulators).map(Answer::Rendered)
            }
            Question::Download { url, verify_certificate } => {
                self.download(&url, verify_certificate).map(Answer::Rendered)
            }
            Question::Call { function, call, stored_grains } => {
                let context = self.context.with_grains(stored_grains);
                let mut view = View::new(&context, Calls::OnHost);
                view.apply_states = apply_states;
                context
                    .renderer(&view, self.pillar()?)
                    .call_back(&function, call, self.functions.contains(&*function))
                    .map(Answer::Returned)
            }
            Question::Winrepo { environment } => self.winrepo_index(environment).map(Answer::Winrepo),
            Question::Definition { environment, package, version } => {
                self.definition(environment, &package, &version).map(Answer::Definition)
            }
            Question::Delegate { step, asked } => Ok(Answer::Returned(self.do_part(step, &asked)?.into())),
            Question::Orchestrate(order) => {
                self.context.others.orchestrate(self.context.host, order).map(Answer::Endings)
            }
        }
    }

    fn pillar(&self) -> Result<Arc<Map>> {
        self.pillar.get_or_init(|| self.context.pillar().data()).clone()
    }

    fn read(&self, blob: &Blob, offset: u64) -> Result<ByteBuf> {
        let stored = locked(&self.blobs).get(blob).cloned();
        match stored.ok_or_else(|| error!("the host asked for content that none of its states names"))? {
            Stored::Text(text) => {
                let rest = text.as_bytes().get(offset as usize..).unwrap_or_default();
                Ok(ByteBuf::from(&rest[..rest.len().min(CHUNK_BYTES as usize)]))
            }
            Stored::File(file) => read_chunk(&file.location, offset),
            Stored::Download(path) => read_chunk(&path, offset),
        }
    }

    /// The steps whose templates, as last rendered, hold a secret.
    pub fn steps_with_secrets(&self) -> HashSet<usize> {
        self.templates.iter().filter(|template| template.has_secret()).map(|template| template.step).collect()
    }
}
