//! `brine completions SHELL`, and the answers that the shell then asks for.
//!
//! Tab may be pressed in anyone's folder, so this reads files but renders, runs and fetches nothing.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use camino::Utf8PathBuf;
use clap::builder::PossibleValuesParser;
use clap::{ArgMatches, ValueHint};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCompleter, CompleteEnv, CompletionCandidate};

use super::exit::Exit;
use super::program::Program;
use super::saltfile;
use crate::error::Result;
use crate::tree::{Config, ConfigKind, Roots, expand_home};
use crate::{inventory, orchestration, render, rollout, states};

/// The shell sets this to its own name when it asks.
const VARIABLE: &str = "BRINE_COMPLETE";

const TAKE_SLS: &[&str] =
    &["apply", "sls", "test", "show_sls", "show_low_sls", "sls_exists", "orch", "orchestrate"];

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The shell to write them for
    #[arg(value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: String,
}

#[expect(clippy::disallowed_methods, reason = "the script is the same for everyone")]
pub(super) fn run(Arguments { shell }: &Arguments) -> Exit {
    let shells = Shells::builtins();
    let written = shells
        .completer(shell)
        .map(|shell| shell.write_registration(VARIABLE, "brine", "brine", "brine", &mut std::io::stdout()));
    if matches!(written, Some(Ok(()))) { Exit::Success } else { Exit::Usage }
}

/// Answers the shell, if it is the one that asks. The line being typed follows `--`.
pub(super) fn answer(words: &[OsString]) -> Option<Exit> {
    let command = || {
        let typed: Vec<_> = words.iter().skip_while(|word| *word != "--").skip(1).cloned().collect();
        let wants_flag = typed.iter().any(|word| word.as_encoded_bytes().starts_with(b"-"))
            && typed.last().is_some_and(|word| !word.is_empty());
        let line = Arc::new(Line::read(typed));
        let with_names = |command: clap::Command| {
            command.mut_args(|arg| {
                let (line, id) = (line.clone(), arg.get_id().to_string());
                match arg.is_positional() {
                    true if arg.get_possible_values().is_empty() && !["folder", "paths"].contains(&&*id) => {
                        arg.add(ArgValueCompleter::new(move |begun: &OsStr| line.complete(&id, begun)))
                    }
                    true => with_path_hint(arg),
                    false => {
                        let is_hidden = arg.is_hide_set() || !wants_flag;
                        with_path_hint(arg).hide(is_hidden)
                    }
                }
            })
        };
        let is_past_verbs = line.get::<String>("words").is_some();
        with_names(super::command()).disable_version_flag(!wants_flag).mut_subcommands(|verb| {
            let is_hidden = verb.is_hide_set() || is_past_verbs;
            with_names(verb).hide(is_hidden)
        })
    };
    let folder = std::env::current_dir().ok();
    match CompleteEnv::with_factory(command).var(VARIABLE).try_complete(words, folder.as_deref()) {
        Ok(asked) => asked.then_some(Exit::Success),
        Err(_) => Some(Exit::Usage),
    }
}

fn with_path_hint(arg: clap::Arg) -> clap::Arg {
    match arg.get_value_names().and_then(<[_]>::first).map(|name| name.as_str()) {
        Some("FILE" | "REPORT" | "PATH") => arg.value_hint(ValueHint::FilePath),
        Some("DIR") => arg.value_hint(ValueHint::DirPath),
        _ => arg,
    }
}

/// What has been typed so far.
struct Line {
    verb: String,
    found: ArgMatches,
}

impl Line {
    fn read(typed: Vec<OsString>) -> Self {
        let lenient = Program::Brine.command().ignore_errors(true);
        let mut found = lenient.try_get_matches_from(super::with_verb_first(typed)).unwrap_or_default();
        let (verb, found) = found.remove_subcommand().unwrap_or((String::new(), found));
        Self { verb, found }
    }

    fn get<T: Clone + Send + Sync + 'static>(&self, id: &str) -> Option<T> {
        self.found.try_get_one::<T>(id).ok()?.cloned()
    }

    /// Hosts and SLS names come in lists, of which the last is completed.
    fn complete(&self, id: &str, begun: &OsStr) -> Vec<CompletionCandidate> {
        let begun = begun.to_string_lossy();
        let (done, last) = begun.split_at(begun.rfind(',').map_or(0, |at| at + 1));
        let names = BTreeSet::from_iter(self.names(id, &begun).unwrap_or_default());
        // A shell puts the word on the line as it is.
        let is_plain = |name: &str| name.chars().all(|one| one.is_alphanumeric() || "._-@/".contains(one));
        let matching = names.into_iter().filter(|name| name.starts_with(last) && is_plain(name));
        matching.map(|name| CompletionCandidate::new(format!("{done}{name}"))).collect()
    }

    fn names(&self, id: &str, begun: &str) -> Result<Vec<String>> {
        let owned = |names: &mut dyn Iterator<Item = &str>| names.map(String::from).collect();
        let function = match self.verb.as_str() {
            "run" => self.get::<String>("runner"),
            _ => self.get::<String>("words").filter(|first| first != begun),
        };
        Ok(match (id, self.verb.as_str(), function.as_deref()) {
            ("target" | "host", ..) => inventory::written_ids(&self.config()?)?,
            ("runner", ..) => owned(&mut orchestration::runners().map(|(name, _)| name)),
            (_, "check" | "graph", _) => self.sls_names()?,
            (_, "explain", None) => owned(&mut ["pillar", "state"].into_iter()),
            (_, _, None | Some("sys.doc")) => {
                let built_in = render::functions::signatures().map(|(name, _)| name.to_owned());
                built_in.chain(rollout::state_functions().map(|(name, _)| name)).collect()
            }
            (_, _, Some("state.single" | "sys.state_doc")) => {
                owned(&mut states::all().map(|state| state.name))
            }
            (_, _, Some(name)) if name.strip_prefix("state.").is_some_and(|it| TAKE_SLS.contains(&it)) => {
                self.sls_names()?
            }
            _ => Vec::new(),
        })
    }

    fn sls_names(&self) -> Result<Vec<String>> {
        let mut config = self.config()?;
        config.set("fileserver_backend", vec!["roots"]);
        let roots = self
            .get::<Utf8PathBuf>("file_root")
            .map_or_else(|| Roots::states(&config), |root| Ok(Roots::of_folder(&root)))?;
        let names = roots.sls_names(config.opts().text("saltenv").unwrap_or("base"))?;
        Ok(names.iter().filter(|name| *name != "top").cloned().collect())
    }

    fn config(&self) -> Result<Config> {
        config_of(&self.found, self.verb == "call")
    }
}

/// As it is written, with nothing rendered or run.
pub(super) fn config_of(found: &ArgMatches, is_call: bool) -> Result<Config> {
    let path = |id| found.try_get_one::<Utf8PathBuf>(id).ok().flatten().cloned();
    let (kind, section) =
        if is_call { (ConfigKind::Minion, "salt-call") } else { (ConfigKind::Master, "salt-ssh") };
    let mut settings = saltfile::load(path("saltfile").as_deref(), &[section])?;
    let dir = path("config_dir").or(settings.text("config_dir").map(Into::into));
    let mut config = Config::as_written(kind, dir.map(|dir| expand_home(&dir)).as_deref())?;
    if let Some(file) = path("roster_file") {
        settings.set("roster_file", file);
    }
    settings.into_iter().for_each(|(key, value)| config.set(&key.to_string(), value));
    Ok(config)
}
