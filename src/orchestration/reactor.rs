//! The `reactor` setting: SLS files that turn events into jobs.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::events::Fired;
use super::{Finding, Orchestrator};
use crate::arguments::{Arguments, Call, FromValue, arguments};
use crate::error::{Error, Result, error};
use crate::pattern::{has_wildcard, wildcard};
use crate::protocol::JobOrder;
use crate::render::{Data, Options, Renderer};
use crate::report;
use crate::sync::locked;
use crate::tree::{self, Config, SaltUrl};
use crate::value::{Map, Value, map};

/// A loop whose arguments differ each time is cut off at this length.
const LONGEST_CHAIN: usize = 10;
/// Reactions to reactions, in one command.
const MOST_FOLLOWERS: usize = 1000;

/// Why a job is running.
#[derive(Clone, Default)]
pub(super) struct Cause {
    /// The reactions that led to it, each as its name and what it asked for.
    pub chain: Vec<Arc<(String, Value)>>,
    pub is_dry_run: bool,
    pub is_step: bool,
    /// How many orchestrations are around it.
    pub depth: usize,
}

impl Cause {
    pub fn is_operator(&self) -> bool {
        self.chain.is_empty()
    }
}

pub(super) struct Reactor {
    /// A wildcard for tags, and its files.
    rules: Vec<(String, Vec<String>)>,
    due: Mutex<VecDeque<(Fired, Cause)>>,
    followers: AtomicUsize,
    failed: AtomicBool,
}

arguments! {
    struct LocalReaction {
        tgt: Vec<String>,
        tgt_type: String = "glob",
        arg: Vec<Value>,
        kwarg: Option<Map>,
        args: Vec<Value>,
        batch: Option<String>,
        _timeout: Option<Value>,
    }
    lacks: ret
}

impl Reactor {
    pub fn read(config: &Config) -> Result<Self> {
        let given = config.get("reactor").cloned().unwrap_or_default();
        let mut rules = Vec::new();
        for rule in given.one_or_many() {
            let bad = |cause: Error| {
                config.blame("reactor", cause.hint("write `- 'TAG': [FILE, ...]` for each tag"))
            };
            for (tag, files) in Map::from_value(rule.clone()).map_err(bad)? {
                rules.push((tag.to_string(), Vec::from_value(files).map_err(bad)?));
            }
        }
        Ok(Self {
            rules,
            due: Mutex::default(),
            followers: AtomicUsize::new(0),
            failed: AtomicBool::new(false),
        })
    }

    pub fn listens(&self) -> bool {
        !self.rules.is_empty()
    }

    pub fn hear(&self, event: Fired, cause: &Cause) {
        if !cause.is_dry_run && self.files_for(&event.tag).next().is_some() {
            locked(&self.due).push_back((event, cause.clone()));
        }
    }

    pub fn went_well(&self) -> bool {
        !self.failed.load(Ordering::SeqCst)
    }

    fn files_for(&self, tag: &str) -> impl Iterator<Item = &String> {
        self.rules.iter().filter(move |(pattern, _)| wildcard(pattern, tag)).flat_map(|(_, files)| files)
    }

    fn fail(&self, error: &Error) {
        self.failed.store(true, Ordering::SeqCst);
        report::print_error(error, Default::default());
    }
}

impl Orchestrator<'_> {
    /// One at a time, in the order of their events, until none is due.
    pub(super) fn react(&self) {
        let next = || locked(&self.reactor.due).pop_front().filter(|_| !self.session.is_interrupted());
        while let Some((event, cause)) = next() {
            for file in self.reactor.files_for(&event.tag) {
                match self.render_reactions(file, &event) {
                    Ok(rendered) => {
                        rendered.iter().for_each(|(name, data)| self.react_as(name, data, &event, &cause))
                    }
                    Err(error) => self.reactor.fail(&error.during(format!("reacting to {}", event.tag))),
                }
            }
        }
    }

    fn render_reactions(&self, file: &str, event: &Fired) -> Result<Vec<(String, Data)>> {
        let tree = self.session.tree;
        let renderer =
            Renderer::for_states(tree, self.session.controller, Arc::default(), Options::default());
        let variables = || map! { "tag" => &event.tag, "data" => event.data.clone() };
        if let Some(url) = SaltUrl::parse(file, "base") {
            let found = tree.states.find(&url.env, &url.path)?;
            let found =
                found.ok_or_else(|| error!("there is no {file}").hint("check the `reactor` setting"))?;
            return Ok(vec![(file.to_owned(), renderer.file_as_data(&found, None, variables())?)]);
        }
        let path = tree.config.dir().join(tree::expand_home(file.as_ref()));
        let paths = if has_wildcard(file) { tree::expand_glob(&path)? } else { vec![path] };
        let render = |path: camino::Utf8PathBuf| {
            Ok((
                path.to_string(),
                renderer.text_as_data(&tree::read_text(&path)?, path.as_str(), None, variables())?,
            ))
        };
        paths.into_iter().map(render).collect()
    }

    fn react_as(&self, file: &str, data: &Data, event: &Fired, cause: &Cause) {
        let malformed = || {
            error!("this is not a reaction")
                .hint("write an ID, and below it local.FUNCTION, runner.FUNCTION or caller.FUNCTION")
        };
        let Some(reactions) = data.value.as_map() else {
            if data.value.is_truthy() {
                self.reactor.fail(&malformed().at(data.place(&[])));
            }
            return;
        };
        for (id, body) in reactions {
            let name = format!("'{id}' of {file}");
            let declared = match body {
                Value::Str(_) => Ok(map! { body => () }),
                _ => body.as_map().cloned().ok_or_else(malformed),
            };
            let done = declared.and_then(|declared| {
                let cause = self.following(cause, &name, body)?;
                declared
                    .iter()
                    .try_for_each(|(kind, arguments)| self.run_reaction(&kind.to_string(), arguments, &cause))
            });
            match done {
                Ok(()) => report::say(&format!("Reacted to {} with {name}", event.tag)),
                Err(error) => {
                    self.reactor.fail(&error.during(format!("the reaction {name}")).at(data.place(&[id])))
                }
            }
        }
    }

    fn following(&self, cause: &Cause, name: &str, body: &Value) -> Result<Cause> {
        let link = Arc::new((name.to_owned(), body.clone()));
        let repeats = cause.chain.contains(&link);
        let mut chain = cause.chain.clone();
        chain.push(link);
        let followers = self.reactor.followers.fetch_add(usize::from(!cause.is_operator()), Ordering::SeqCst);
        if followers >= MOST_FOLLOWERS {
            locked(&self.reactor.due).retain(|(_, cause)| cause.is_operator());
        }
        if repeats || chain.len() > LONGEST_CHAIN || (followers >= MOST_FOLLOWERS && !cause.is_operator()) {
            let names: Vec<_> = chain.iter().map(|link| link.0.as_str()).collect();
            return Err(error!("a loop of reactions was cut off: {}", names.join(" -> "))
                .hint("narrow the tag, or test data['fun'] in the reactor file"));
        }
        Ok(Cause { chain, ..Cause::default() })
    }

    fn run_reaction(&self, declared: &str, arguments: &Value, cause: &Cause) -> Result<()> {
        let (kind, function) = declared.split_once('.').unwrap_or((declared, ""));
        let mut given = named(arguments.one_or_many().iter().cloned()).named;
        given.take("order");
        let found = match kind {
            "local" | "cmd" => {
                let LocalReaction { tgt, tgt_type, arg, kwarg, args, batch, .. } =
                    LocalReaction::bind(Call::named(given))?;
                let mut call = named(args);
                call.positional.extend(arg);
                call.named.extend(kwarg.unwrap_or_default());
                let (target, function) = (tgt.join(","), function.to_owned());
                let order =
                    JobOrder { target, target_kind: tgt_type, function, call, batch, ..JobOrder::default() };
                Finding::Hosts(self.dispatch(order, cause)?)
            }
            "runner" | "caller" => {
                let mut call = named(given.take("args").unwrap_or_default().one_or_many().iter().cloned());
                call.positional.extend(given.take("arg").unwrap_or_default().one_or_many().iter().cloned());
                call.named.extend(
                    Option::<Map>::from_value(given.take("kwarg").unwrap_or_default())?.unwrap_or_default(),
                );
                call.named.extend(given);
                match kind {
                    "runner" => self.call_runner(function, call, cause)?,
                    _ => self.on_controller(function, call, cause)?,
                }
            }
            _ => {
                return Err(
                    error!("brine has no reactions of the kind '{kind}'").hint("use local, runner or caller")
                );
            }
        };
        found.failure().map_or(Ok(()), |why| Err(error!("it failed on {why}")))
    }
}

/// In a list of arguments, a dictionary gives named ones.
fn named(items: impl IntoIterator<Item = Value>) -> Call {
    let mut call = Call::default();
    for item in items {
        match item {
            Value::Map(entries) => call.named.extend(entries),
            other => call.positional.push(other),
        }
    }
    call
}
