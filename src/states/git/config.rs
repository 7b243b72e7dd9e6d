//! `git.config_set` and `git.config_unset`.

use camino::Utf8PathBuf;
use indexmap::IndexMap;

use crate::arguments::{NonEmpty, arguments};
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::process::Command;
use crate::value::{Map, Value};

/// One of git's configuration files.
struct Config<'a> {
    global: bool,
    repo: Option<&'a Utf8PathBuf>,
    user: Option<&'a String>,
}

impl Config<'_> {
    fn command(&self, options: &[&str]) -> Result<Command> {
        let git = Command::new("git").maybe(self.user, Command::user).arg("config");
        let git = match self.repo {
            _ if self.global => git.arg("--global"),
            Some(repo) => git.arg("--local").cwd(repo),
            None => return Err(error!("`repo` is required").hint("add it, or set `global: True`")),
        };
        Ok(git.args(options).arg("--"))
    }

    /// What `action` prints, item by item. Nothing if a dry run has yet to bring git, the user or the checkout.
    fn read<'a>(
        &self,
        host: &Reader,
        action: &str,
        words: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<String>> {
        let command = self.command(&["--null", action])?.args(words);
        let awaits_user = match self.user {
            Some(user) => host.may_appear(&Creation::User(user.clone())) && host.user(user)?.is_none(),
            None => false,
        };
        let lacks_repo = self.repo.is_some_and(|repo| !self.global && !host.is_directory(repo));
        if awaits_user || (host.is_pending(&Creation::Unknown) && (lacks_repo || host.which("git").is_none()))
        {
            return Ok(Vec::new());
        }
        let output = host.query(&command)?;
        let is_unset = output.code == 1 && output.stderr.is_empty();
        let output = if is_unset { output } else { output.checked()? };
        Ok(output.stdout.split_terminator('\0').map(String::from).collect())
    }
}

arguments! {
    /// Gives a key of git's configuration its value.
    pub(super) struct ConfigSet {
        /// The key, such as `user.name`.
        name: String,
        /// Its value.
        value: Option<String>,
        /// Its values, as a list or with commas between them.
        multivar: Option<Value>,
        /// The checkout whose configuration it is.
        repo: NonEmpty<Utf8PathBuf>,
        /// The user to run git as.
        user: NonEmpty<String>,
        /// Use that user's own configuration, and no checkout's.
        global: bool = false,
    }
    lacks: output_encoding
}

impl ConfigSet {
    fn config(&self) -> Config<'_> {
        Config { global: self.global, repo: self.repo.0.as_ref(), user: self.user.0.as_ref() }
    }

    fn values(&self) -> Result<Vec<String>> {
        match (&self.value, &self.multivar) {
            (Some(value), None) => Ok(vec![value.clone()]),
            (None, Some(Value::Str(text))) => Ok(text.split(',').map(String::from).collect()),
            (None, Some(values)) if values.is_truthy() => {
                Ok(values.one_or_many().iter().map(Value::to_string).collect())
            }
            _ => Err(error!("one of `value` and `multivar` is required").hint("give exactly one")),
        }
    }
}

pub(super) struct Replacement {
    old: Vec<String>,
    new: Vec<String>,
}

impl Replacement {
    fn changes(&self) -> Map {
        old_and_new(Some(self.old.clone()).filter(|old| !old.is_empty()), self.new.clone())
    }
}

impl State for ConfigSet {
    type Change = Replacement;

    fn check(&self, on: &Inspect) -> Result<Verdict<Replacement>> {
        let (old, new) = (self.config().read(on.host, "--get-all", [&*self.name])?, self.values()?);
        if old == new {
            return Ok(Verdict::in_place(format!("{} already has this value", self.name)));
        }
        let replacement = Replacement { old, new };
        let changes = replacement.changes();
        Ok(Verdict::change(replacement, format!("{} would be set", self.name), changes))
    }

    fn apply(&self, replacement: Replacement, on: &mut Apply) -> Result<String> {
        for (index, value) in replacement.new.iter().enumerate() {
            let command = self.config().command(&[if index == 0 { "--replace-all" } else { "--add" }])?;
            on.host.execute(&command.args([&self.name, value]))?.checked()?;
            on.changed(&self.name, replacement.changes());
        }
        Ok(format!("{} was set", self.name))
    }
}

arguments! {
    /// Takes keys out of git's configuration.
    pub(super) struct ConfigUnset {
        /// A regular expression for the whole key.
        name: String,
        /// A regular expression for the only values to take out.
        value_regex: Option<String>,
        /// The checkout whose configuration it is.
        repo: NonEmpty<Utf8PathBuf>,
        /// The user to run git as.
        user: NonEmpty<String>,
        /// Use that user's own configuration, and no checkout's.
        global: bool = false,
        /// Go ahead even if several values of one key match.
        all: bool = false,
    }
    lacks: password, output_encoding
}

impl ConfigUnset {
    fn config(&self) -> Config<'_> {
        Config { global: self.global, repo: self.repo.0.as_ref(), user: self.user.0.as_ref() }
    }
}

impl State for ConfigUnset {
    /// The keys to take out, with their values.
    type Change = IndexMap<String, Vec<String>>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        let pattern = format!("^{}$", self.name.trim_start_matches('^').trim_end_matches('$'));
        let words = [&*pattern].into_iter().chain(self.value_regex.as_deref());
        let mut matches = IndexMap::<String, Vec<String>>::new();
        for item in self.config().read(on.host, "--get-regexp", words)? {
            let (key, value) = item.split_once('\n').unwrap_or((&item, ""));
            matches.entry(key.into()).or_default().push(value.into());
        }
        if let Some((key, _)) = matches.iter().find(|(_, values)| values.len() > 1 && !self.all) {
            return Err(error!("{key} has several values").hint("set `all: True` to take them all out"));
        }
        if matches.is_empty() {
            return Ok(Verdict::in_place("No such key is set"));
        }
        let changes: Map = matches.clone().into_iter().collect();
        Ok(Verdict::change(matches, format!("{} would be unset", self.name), changes))
    }

    fn apply(&self, matches: Self::Change, on: &mut Apply) -> Result<String> {
        for (key, values) in matches {
            let command = self.config().command(&["--unset-all"])?.arg(&key).args(&self.value_regex);
            on.host.execute(&command)?.checked()?;
            on.changed(key, values);
        }
        Ok(format!("{} was unset", self.name))
    }
}
