//! The `git.*` functions that need no repository yet: cloning, remote references and configuration.

use indexmap::IndexMap;

use super::client::Git;
use super::functions::{flagged, lines};
use super::session::Session;
use crate::arguments::NonEmpty;
use crate::contract::{Reply, Run, functions};
use crate::error::{Result, error};
use crate::states::file::path::absolute;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};

functions! {
    /// Clones a repository.
    "git.clone" CloneRepository {
        /// The clone's absolute path or, with `name`, the directory to make it in.
        cwd: String,
        /// The repository's address.
        url: String,
        /// The clone's name in `cwd`.
        name: Option<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => clone(given, host, run);

    /// Makes an empty repository.
    "git.init" Init {
        /// Its absolute path.
        cwd: String,
        /// Make it without a working tree.
        bare: bool = false,
        /// A directory of templates.
        template: NonEmpty<String>,
        /// Where to keep git's own files.
        separate_git_dir: NonEmpty<String>,
        /// Who may write to it, as for `git init --shared`.
        shared: Option<Value>,
        /// `user`, `opts` and `git_opts`.
        .. others,
    } => init(given, host, run);

    /// Whether a directory is in a working tree.
    "git.is_worktree" IsWorktree {
        /// Its absolute path.
        cwd: String,
        /// `user`.
        .. shared,
    } => is_worktree(given, host, run);

    /// The commit of each reference of a repository, by its address.
    "git.remote_refs" RemoteRefs {
        /// The address.
        url: String,
        /// Only branches.
        heads: bool = false,
        /// Only tags.
        tags: bool = false,
        /// Only those that match this wildcard.
        filter: Option<String>,
        /// `user`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => remote_refs(given, host, run);

    /// The commit of each reference of a remote.
    "git.ls_remote" LsRemote {
        /// A repository, if `remote` is the name of one of its remotes.
        cwd: Option<String>,
        /// That name, or an address.
        remote: String = "origin",
        /// Only those that match this wildcard.
        r#ref: Option<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => ls_remote(given, host, run);

    /// A value of git's configuration, or None.
    "git.config_get" ConfigGet {
        /// The key.
        key: String,
        /// The repository.
        cwd: Option<String>,
        /// Read the user's own configuration.
        global: bool = false,
        /// List all its values.
        all: bool = false,
        /// `user`.
        .. shared,
    } => config_get(given, host, run);

    /// Sets a key of git's configuration, and returns its values.
    "git.config_set" ConfigSet {
        /// The key.
        key: String,
        /// Its value.
        value: Option<String>,
        /// The repository.
        cwd: Option<String>,
        /// Write the user's own configuration.
        global: bool = false,
        /// Add the value to those that it has.
        add: bool = false,
        /// All its values, in place of `value`: a list, or text with commas.
        multivar: Option<Value>,
        /// `user`.
        .. shared,
    } => config_set(given, host, run);

    /// The values of each key of git's configuration that matches.
    "git.config_get_regexp" | "git.config_get_regex" ConfigMatches {
        /// A regular expression for keys.
        key: String,
        /// One for values.
        value_regex: Option<String>,
        /// The repository.
        cwd: Option<String>,
        /// Read the user's own configuration.
        global: bool = false,
        /// `user`.
        .. shared,
    } => config_get_regexp(given, host, run);

    /// Takes a key out of git's configuration.
    "git.config_unset" ConfigUnset {
        /// The key.
        key: String,
        /// A regular expression for the only values to take out.
        value_regex: Option<String>,
        /// The repository.
        cwd: Option<String>,
        /// Write the user's own configuration.
        global: bool = false,
        /// Go ahead even if it has several values.
        all: bool = false,
        /// `user`.
        .. shared,
    } => config_unset(given, host, run);

    /// The version of the host's git.
    "git.version" Version {
        /// Give its parts, as a list.
        versioninfo: bool = false,
    } => version(given, host);
}

fn clone(given: CloneRepository, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let (mut git, mut target) = (Session::open(host, run, None, given.shared)?, absolute(host, &given.cwd)?);
    target.extend(&given.name);
    let url = git.log_in(&given.url)?;
    git.run(&["clone"], &[Some(&url), Some(target.as_str())]).and(Ok(true))
}

fn init(given: Init, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let options = init_options(given.bare, &given.template, &given.separate_git_dir, given.shared.as_ref());
    let command: Vec<_> = options.iter().map(String::as_str).collect();
    Session::open(host, run, None, given.others)?.run(&command, &[Some(absolute(host, &given.cwd)?.as_str())])
}

fn is_worktree(given: IsWorktree, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let answer = Session::open(host, run, Some(&given.cwd), given.shared)?
        .run(&["rev-parse", "--is-inside-work-tree"], &[]);
    Ok(answer.is_ok_and(|answer| answer == "true"))
}

fn remote_refs(given: RemoteRefs, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let mut git = Session::open(host, run, None, given.shared)?;
    let url = git.log_in(&given.url)?;
    let only: Vec<_> =
        given.heads.then_some("--heads").into_iter().chain(given.tags.then_some("--tags")).collect();
    git.git.remote_refs(host, &url, &only, given.filter.as_deref()).map(Map::from_iter)
}

fn ls_remote(given: LsRemote, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let mut git = Session::open(host, run, given.cwd.as_deref(), given.shared)?;
    let url = git.log_in(&given.remote)?;
    let options: Vec<_> = git.shared.opts.split_whitespace().collect();
    git.git.remote_refs(host, &url, &options, given.r#ref.as_deref()).map(Map::from_iter)
}

fn config_get(given: ConfigGet, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, given.cwd.as_deref(), given.shared)?;
    let command = ["config", scope(given.global, &given.cwd)?, "--null", "--get-all", "--", &given.key];
    let found = git.git.ask(host, &command)?;
    let values = found.as_deref().map(|text| text.split_terminator('\0'));
    Ok(if given.all {
        values.map(Value::from_iter).into()
    } else {
        Value::from(values.and_then(Iterator::last))
    })
}

fn config_get_regexp(given: ConfigMatches, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, given.cwd.as_deref(), given.shared)?;
    let command = ["config", scope(given.global, &given.cwd)?, "--null", "--get-regexp", "--", &given.key];
    let found = git.git.ask(host, &[&command, given.value_regex.as_deref().as_slice()].concat())?;
    let mut values = IndexMap::<_, Vec<_>>::new();
    for entry in found.iter().flat_map(|text| text.split_terminator('\0')) {
        let (key, value) = entry.split_once('\n').unwrap_or((entry, ""));
        values.entry(key).or_default().push(value);
    }
    Ok(values.into_iter().collect::<Map>())
}

fn config_set(given: ConfigSet, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let (git, scope) =
        (Session::open(host, run, given.cwd.as_deref(), given.shared)?, scope(given.global, &given.cwd)?);
    let values = match (given.value, given.multivar) {
        (Some(value), None) => vec![value],
        (None, Some(Value::Str(text))) => text.split(',').map(String::from).collect(),
        (None, Some(values)) => values.one_or_many().iter().map(Value::to_string).collect(),
        _ => return Err(error!("either `value` or `multivar` is required").hint("give just one")),
    };
    for (index, value) in values.iter().enumerate() {
        let action = if given.add || index > 0 { "--add" } else { "--replace-all" };
        git.git.run(host, &["config", scope, action, "--", &given.key, value])?;
    }
    git.git.read(host, &["config", scope, "--get-all", "--", &given.key]).map(lines)
}

fn config_unset(given: ConfigUnset, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, given.cwd.as_deref(), given.shared)?;
    let action = if given.all { "--unset-all" } else { "--unset" };
    let command = ["config", scope(given.global, &given.cwd)?, action, "--", &given.key];
    git.git.run(host, &[&command, given.value_regex.as_deref().as_slice()].concat()).and(Ok(true))
}

fn version(given: Version, host: &Reader) -> Result<impl Reply> {
    let printed = Git::default().read(host, &["--version"])?;
    let version = printed.split_whitespace().nth(2).unwrap_or_default();
    let parts = version.split('.').map(|part| part.parse::<i64>().map_or(Value::from(part), Value::from));
    Ok(if given.versioninfo { parts.collect() } else { Value::from(version) })
}

fn scope(is_global: bool, cwd: &Option<String>) -> Result<&'static str> {
    match cwd {
        _ if is_global => Ok("--global"),
        Some(_) => Ok("--local"),
        None => Err(error!("`cwd` is required").hint("add it, or set global=True")),
    }
}

/// The command, without the path.
pub(crate) fn init_options(
    bare: bool,
    template: &NonEmpty<String>,
    separate: &NonEmpty<String>,
    shared: Option<&Value>,
) -> Vec<String> {
    // YAML has read `0660` as a number, and git wants the zero.
    let shared = shared.map(|who| {
        if let Value::Int(mode) = who { format!("0{mode}") } else { who.to_string().to_lowercase() }
    });
    let valued =
        [("template", template.0.clone()), ("separate-git-dir", separate.0.clone()), ("shared", shared)];
    let valued = valued.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
    flagged("init", "--bare", bare).into_iter().map(String::from).chain(valued).collect()
}
