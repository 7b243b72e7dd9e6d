//! One run of helm, with Salt's `flags` and `kvflags`. Values and passwords go through files, the environment
//! and standard input, since any user can read an argv.

use std::io::Write;

use tempfile::NamedTempFile;

use crate::contract::Run;
use crate::error::{Error, OrFail, Result, error};
use crate::states::file::source::Payload;
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, json};

const PROGRAM: &str = "helm";
/// Options that every subcommand takes, besides those that start with `kube`.
const GLOBAL: &[&str] =
    &["namespace", "registry-config", "repository-cache", "repository-config", "burst-limit", "qps"];

/// Options without their dashes, each with its value unless it is a switch.
#[derive(Clone)]
pub(crate) struct Options(Vec<(String, Option<Value>)>);

impl Options {
    pub fn new(flags: &[String], kvflags: Option<&Map>) -> Self {
        let bare = |name: &str| name.trim_start_matches('-').to_owned();
        let switches = flags.iter().map(|flag| match flag.split_once('=') {
            Some((name, value)) => (bare(name), Some(value.into())),
            None => (bare(flag), None),
        });
        let pairs = kvflags.into_iter().flatten();
        pairs.fold(Self(switches.collect()), |options, (name, value)| {
            options.with(&bare(&name.to_string()), value)
        })
    }

    /// Adds the option once for each item of a list, and not at all for `None` or an empty string.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        let value = value.into();
        let items = value.one_or_many().iter().filter(|item| item.as_str() != Some(""));
        self.0.extend(items.map(|item| (name.to_owned(), Some(item.clone()))));
        self
    }

    pub fn switched(mut self, names: &[&str]) -> Self {
        self.0.extend(names.iter().map(|name| ((*name).to_owned(), None)));
        self
    }

    pub fn value(&self, name: &str) -> Option<&Value> {
        self.0.iter().rfind(|(own, _)| own == name)?.1.as_ref()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(own, _)| own == name)
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.retain(|(own, _)| own != name);
        self
    }

    /// Those that say which cluster and which repositories are meant.
    pub fn global(&self) -> Self {
        let is_global = |name: &str| name.starts_with("kube") || GLOBAL.contains(&name);
        Self(self.0.iter().filter(|(name, _)| is_global(name)).cloned().collect())
    }
}

pub(crate) struct Invocation {
    command: Command,
    /// Removed when this is dropped.
    files: Vec<NamedTempFile>,
}

/// Splits `a=1,b={x,y},c=z\,z` as `--set` does. Escapes are kept.
fn assignments(text: &str) -> Vec<&str> {
    let (mut is_escaped, mut in_list, mut previous) = (false, false, ' ');
    let ends_one = |letter| {
        let is_plain = !is_escaped;
        is_escaped = is_plain && letter == '\\';
        in_list = (in_list && !(is_plain && letter == '}')) || (previous == '=' && letter == '{');
        previous = letter;
        is_plain && !in_list && letter == ','
    };
    text.split(ends_one).filter(|assignment| !assignment.is_empty()).collect()
}

/// The text that helm would make of a value, unless it would make a list, a number, a boolean or null of it.
fn as_text(value: &str, always_text: bool) -> Option<String> {
    let is_word = ["true", "false", "null"].iter().any(|word| word.eq_ignore_ascii_case(value));
    let is_number = value == "0" || (!value.starts_with('0') && value.parse::<i64>().is_ok());
    if value.is_empty() || value.starts_with('{') || (!always_text && (is_word || is_number)) {
        return None;
    }
    let mut letters = value.chars();
    Some(
        std::iter::from_fn(|| {
            letters.next().and_then(|it| if it == '\\' { letters.next() } else { Some(it) })
        })
        .collect(),
    )
}

impl Invocation {
    /// `helm WORDS OPTIONS -- OPERANDS`.
    pub fn new(
        words: &[&str],
        operands: &[&str],
        options: &Options,
        host: &Reader,
        run: &dyn Run,
    ) -> Result<Self> {
        if host.which(PROGRAM).is_none() {
            return Err(error!("the host has no {PROGRAM}").hint("install it").unanswered());
        }
        let mut files = Vec::new();
        let mut stash = |text: &str| -> Result<String> {
            let mut file = host.scratch_file(None, "")?;
            file.write_all(text.as_bytes()).or_fail(|| "cannot write values for helm")?;
            let path = file.path().display().to_string();
            files.push(file);
            Ok(path)
        };
        let mut command = Command::new(PROGRAM).args(words);
        for (name, value) in &options.0 {
            let Some(value) = value else {
                command = command.arg(format!("--{name}"));
                continue;
            };
            let text = value.to_string();
            command = match name.as_str() {
                "kube-token" => command.env("HELM_KUBETOKEN", text),
                "password" if words == ["repo", "add"] => command.arg("--password-stdin").stdin(text),
                "password" => {
                    let cause = error!("helm {} takes a password only in its argv", words.join(" "));
                    return Err(
                        cause.hint("give it to helm.repo_managed, and name the chart as REPOSITORY/CHART")
                    );
                }
                "values" if value.as_map().is_some() => command.arg(format!(
                    "--values={}",
                    stash(&json::dumps(
                        value,
                        &json::JsonOptions { ensure_ascii: false, ..Default::default() }
                    ))?
                )),
                "values" if text.starts_with("salt://") => command.arg(format!(
                    "--values={}",
                    stash(&Payload::at(host, run, &text, None)?.text(host, run)?)?
                )),
                "set" | "set-string" if value.as_map().is_some() => {
                    return Err(
                        error!("`{name}` is a dictionary").hint("list KEY=VALUE, or give it as `values`")
                    );
                }
                "set" | "set-string" => {
                    assignments(&text).into_iter().try_fold(command, |command, assignment| {
                        let parts = assignment
                            .split_once('=')
                            .and_then(|(key, it)| Some((key, as_text(it, name != "set")?)));
                        Ok::<_, Error>(command.arg(match parts {
                            Some((key, text)) => {
                                format!("--set-file={key}={}", stash(&text)?.replace('\\', r"\\"))
                            }
                            None => format!("--{name}={assignment}"),
                        }))
                    })?
                }
                _ => command.arg(format!("--{name}={text}")),
            };
        }
        Ok(Self { command: command.arg("--").args(operands), files })
    }

    pub fn execute(self, host: &Writer) -> Result<String> {
        let output = host.execute(&self.command);
        drop(self.files);
        Ok(output?.checked()?.stdout)
    }

    /// For a subcommand that only reads, and has been told to print JSON.
    pub fn read(self, host: &Reader) -> Result<Value> {
        read_json(&host.query(&self.command)?.checked()?.stdout)
    }
}

/// Fetching a chart from a registry prints some lines first.
pub(super) fn read_json(printed: &str) -> Result<Value> {
    let start = printed.lines().position(|line| line.starts_with(['{', '['])).unwrap_or(0);
    json::loads(&Vec::from_iter(printed.lines().skip(start)).join("\n"))
}

/// The repositories, each with `name` and `url`.
pub(crate) fn repositories(options: &Options, host: &Reader, run: &dyn Run) -> Result<Value> {
    match Invocation::new(&["repo", "list"], &[], &options.global().with("output", "json"), host, run)?
        .read(host)
    {
        Err(cause) if cause.message().contains("no repositories to show") => Ok(Value::List(Vec::new())),
        listed => Ok(listed?),
    }
}
