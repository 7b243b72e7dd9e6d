//! What earlier highstates have put on a host, and the tree no longer mentions. The host keeps a note of it.

use std::collections::HashSet;

use camino::Utf8Path;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::compile::CompileContext;
use super::walk::{PreparedSteps, WalkMode};
use super::wire::no_answers;
use crate::contract::{Claim, Risk};
use crate::error::{OrFail, Result, error};
use crate::protocol::{Request, StateResult, Status, Step};
use crate::report::Body;
use crate::system::owed::digest;
use crate::tree::SaltUrl;
use crate::value::{Map, Value, map};
use crate::yaml::{self, DumpOptions};
use crate::{secrets, states};

const MAGIC: &str = "brine-managed 1 ";
const NAMED: usize = 3;

/// A line of the note, after one with the version and a digest of the tree for which nothing is amiss.
#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    claim: Claim,
    sls: Option<String>,
    /// The `saltenv` that the highstate was given. That of another environment is not expected to mention it.
    saltenv: Option<String>,
    bears_on_login: bool,
}

type Note = IndexMap<String, Entry>;
type Results<'r> = &'r dyn Fn(&Step) -> Option<&'r StateResult>;

impl Entry {
    fn key(&self) -> String {
        format!("{:?} {} {}", self.saltenv, self.claim.state, Value::from(self.claim.arguments.clone()))
    }

    fn name(&self) -> &str {
        self.claim.arguments.text("name").unwrap_or_default()
    }

    fn step(&self) -> Step {
        let (module, function) = self.claim.state.split_once('.').unwrap_or_default();
        let (name, arguments) = (self.name().to_owned(), self.claim.arguments.clone());
        Step {
            id: self.title(),
            module: module.into(),
            function: function.into(),
            name,
            arguments,
            ..Step::default()
        }
    }

    fn title(&self) -> String {
        let name = self.name();
        let name = match name.char_indices().rev().nth(15).filter(|_| name.len() > 60 && !name.contains(' '))
        {
            Some((end, _)) => format!("…{}", &name[end..]),
            None => name.to_owned(),
        };
        let whose = self.claim.arguments.get("user").map(|user| format!(" of {user}")).unwrap_or_default();
        format!("{} {name}{whose}", self.claim.state.split('.').next().unwrap_or_default())
    }
}

fn parse(text: &str) -> Result<Note> {
    if !text.is_empty() && !text.starts_with(MAGIC) {
        return Err(error!("it is of another version").hint("use a newer brine"));
    }
    let entries =
        text.lines().skip(1).map(|line| serde_json::from_str::<Entry>(line).or_fail(|| "it is damaged"));
    entries.map(|entry| entry.map(|entry| (entry.key(), entry))).collect()
}

/// What the steps of one highstate name.
#[derive(Default)]
struct Mentions<'s> {
    /// Each with whether its state has succeeded.
    claims: IndexMap<String, (Entry, bool)>,
    /// The modules, names and users of the steps that claim nothing, such as edits and removals.
    others: HashSet<(&'s str, &'s str, Option<&'s str>)>,
    /// With all the folders above them.
    paths: HashSet<String>,
}

impl<'s> Mentions<'s> {
    fn of(context: &CompileContext, steps: &'s [Step], results: Results) -> Self {
        let saltenv = &context.run.job.render.saltenv;
        let (mut all, unrun) = (Self::default(), StateResult::failure(0, "", String::new()));
        for step in steps {
            let result = results(step).unwrap_or(&unrun);
            let read = |address: &str| {
                let url = SaltUrl::parse(address, step.environment())?;
                Some(context.run.tree.states.find(&url.env, &url.path).ok()??.text().ok()?.to_owned())
            };
            let claims =
                states::of_step(step).map_or_else(Vec::new, |it| (it.family.claims)(step, result, &read));
            if claims.is_empty() {
                all.others.insert((&step.module, &step.name, step.arguments.text("user")));
            }
            let holds_secret = |claim: &Claim| {
                let has_short = |text: &str| step.secrets.iter().any(|short| text.contains(short));
                claim.arguments.values().any(|it| secrets::occur_in_value(it) || has_short(&it.to_string()))
            };
            for claim in claims.into_iter().filter(|claim| !holds_secret(claim)) {
                let (sls, bears_on_login) = (step.sls.clone(), states::risk(step) == Risk::Login);
                let entry = Entry { claim, sls, saltenv: saltenv.clone(), bears_on_login };
                let is_there = result.status == Status::Succeeded || entry.claim.is_made && result.has_acted;
                all.claims.entry(entry.key()).or_insert((entry, is_there));
            }
            for path in step.destinations().map(|(path, _)| path).chain([(&step.name).into()]) {
                let _ = path
                    .ancestors()
                    .all(|folder| all.paths.insert(folder.as_str().trim_end_matches('/').into()));
            }
        }
        all
    }

    fn cover(&self, key: &str, entry: &Entry) -> bool {
        let (module, name) = (entry.claim.state.split('.').next().unwrap_or_default(), entry.name());
        self.claims.contains_key(key)
            || [entry.claim.arguments.text("user"), None]
                .iter()
                .any(|user| self.others.contains(&(module, name, *user)))
            || Utf8Path::new(name).has_root() && self.paths.contains(name.trim_end_matches('/'))
    }

    fn digest(&self, steps: &[Step]) -> String {
        let names = steps.iter().flat_map(|step| [&*step.module, &step.name]);
        digest(&Vec::from_iter(self.claims.keys().map(String::as_str).chain(names)))
    }
}

fn exchange(context: &CompileContext, text: Option<String>) -> Result<String> {
    let request = Request::Claims(text);
    Ok(context.host.wire_for(&request)?.value(request, &no_answers, &drop)?.value.to_string())
}

fn write(context: &CompileContext, digest: &str, note: &Note) -> Result<()> {
    let lines = note.values().map(|entry| serde_json::to_string(entry).map(|line| line + "\n"));
    let lines: String = lines.collect::<Result<_, _>>().or_fail(|| "cannot write it")?;
    exchange(context, Some(format!("{MAGIC}{digest}\n{lines}"))).map(drop)
}

/// The host's note without what is gone, and what the tree has dropped, the newest first.
fn survey(context: &CompileContext, mentions: &Mentions) -> Result<(Note, Vec<Entry>)> {
    let has_note = !context.host.reported()?.claims.is_empty();
    let mut note = if has_note { parse(&exchange(context, None)?)? } else { Note::new() };
    let saltenv = &context.run.job.render.saltenv;
    let is_dropped = |key: &String, entry: &Entry| entry.saltenv == *saltenv && !mentions.cover(key, entry);
    // What was there before is not the tree's to take away, unless it lets someone in.
    note.retain(|key, entry| !is_dropped(key, entry) || entry.claim.is_made || entry.bears_on_login);
    let dropped = note.iter().rev().filter(|(key, entry)| is_dropped(key, entry));
    let dropped = Vec::from_iter(dropped.map(|(_, entry)| entry.clone()));
    if !dropped.iter().all(|entry| entry.claim.is_removal()) {
        return Err(error!("it is damaged"));
    }
    let mut gone = HashSet::new();
    if !dropped.is_empty() {
        let steps = dropped.iter().map(Entry::step).collect();
        let walked = PreparedSteps::prepare(context, Default::default(), steps)?.walk(WalkMode::Probe);
        let is_gone = |result: &&StateResult| result.status == Status::Succeeded && result.changes.is_empty();
        gone.extend(walked.results.iter().filter(is_gone).map(|result| dropped[result.step].key()));
        walked.stored?;
    }
    note.retain(|key, _| !gone.contains(key));
    Ok((note, dropped.into_iter().filter(|entry| !gone.contains(&entry.key())).collect()))
}

/// After a highstate: brings the note up to date, and warns of what has dropped out.
pub(super) fn keep_track(prepared: &PreparedSteps, results: Results, mode: WalkMode) {
    let (context, steps) = (&prepared.context, &prepared.steps);
    let CompileContext { run, host, .. } = *context;
    if !run.job.is_highstate() || host.is_controller || run.settings.journals == 0 {
        return;
    }
    let track = || {
        let mentions = Mentions::of(context, steps, results);
        let digest = mentions.digest(steps);
        match &*host.reported()?.claims {
            "" if mentions.claims.is_empty() => return Ok(Vec::new()),
            head if head.strip_prefix(MAGIC) == Some(&digest) => return Ok(Vec::new()),
            _ => {}
        }
        let (mut note, dropped) = survey(context, &mentions)?;
        if mode == WalkMode::Apply {
            for (key, (entry, _)) in mentions.claims.iter().filter(|(_, (_, is_there))| *is_there) {
                note.entry(key.clone()).or_insert_with(|| entry.clone()).sls.clone_from(&entry.sls);
            }
            let is_settled = dropped.is_empty() && mentions.claims.keys().all(|key| note.contains_key(key));
            write(context, if is_settled { &digest } else { "-" }, &note)?;
        }
        Ok::<_, crate::error::Error>(dropped)
    };
    match track() {
        Ok(dropped) if dropped.is_empty() => {}
        Ok(mut dropped) => {
            dropped.sort_by_key(|entry| !entry.bears_on_login);
            let mut names = Vec::from_iter(dropped.iter().take(NAMED).map(Entry::title));
            names.extend((dropped.len() > NAMED).then(|| format!("{} more", dropped.len() - NAMED)));
            let warning =
                error!("the tree no longer mentions what is still on the host: {}", names.join(", "));
            host.warn(
                warning.hint("state.unmanaged prints the states that remove it, and state.disown accepts it"),
            );
        }
        Err(cause) => host.warn(about_note(cause)),
    }
}

fn about_note(cause: crate::error::Error) -> crate::error::Error {
    cause
        .during("the host's note of what the tree manages")
        .hint("look at the file `managed` beside its journals")
}

/// `state.unmanaged` and, if it `forgets`, `state.disown`.
pub(super) fn list(context: &CompileContext, steps: Vec<Step>, forgets: bool) -> Result<Body> {
    let steps = PreparedSteps::prepare(context, context.pillar().data()?, steps)?.steps;
    let mentions = Mentions::of(context, &steps, &|_| None);
    let (mut note, dropped) = survey(context, &mentions).map_err(about_note)?;
    let row = |entry: &Entry| {
        let Entry { claim: Claim { state, arguments, is_made }, sls, .. } = entry.clone();
        map! { "state" => state, "arguments" => arguments, "made" => is_made, "sls" => sls }
    };
    let (data, id): (Value, _) = (dropped.iter().map(row).collect(), &context.host.id);
    if forgets && !dropped.is_empty() && !context.run.job.is_dry_run() {
        let keys: HashSet<_> = dropped.iter().map(Entry::key).collect();
        note.retain(|key, _| !keys.contains(key));
        write(context, "-", &note).map_err(about_note)?;
    }
    Ok(match () {
        () if forgets => Body::Value(dropped.iter().map(Entry::title).collect::<Value>().into()),
        () if dropped.is_empty() => {
            Body::Described { data, text: format!("# {id}: nothing has dropped out\n") }
        }
        () => Body::Described {
            data,
            text: format!("#!yaml\n# {id}\n{}", String::from_iter(dropped.iter().map(as_sls))),
        },
    })
}

fn as_sls(entry: &Entry) -> String {
    let arguments: Value = entry.claim.arguments.iter().map(|pair| Map::from_iter([pair])).collect();
    let state = map! { format!("remove {}", entry.title()) => map! { &entry.claim.state => arguments } };
    let text = yaml::dump(&state.into(), &DumpOptions { flow_style: Some(false), ..DumpOptions::default() });
    let origin = format!("# It was in {}.", entry.sls.as_deref().unwrap_or("the tree").escape_debug());
    match entry.claim.is_made {
        true => format!("{origin}\n{text}"),
        false => format!("{origin} brine did not make it.\n{}", textwrap::indent(&text, "# ")),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_note_of_version_1_opens() {
        let note = super::parse(include_str!("../../fixtures/managed/version-1.txt")).unwrap();
        let found = Vec::from_iter(note.values().map(|entry| (entry.title(), entry.claim.is_made)));
        assert_eq!(
            found,
            [("user ann".into(), true), ("cron backup of root".into(), true), ("pkg sudo".into(), false)]
        );
    }
}
