//! `git.*`, and the client that the states of that name share.

pub(crate) mod address;
pub(crate) mod client;
mod report;
mod session;

use self::client::Git;
use self::session::Session;
use super::functions;
use crate::arguments::Filled;
use crate::error::{Result, error};
use crate::functions::file::path::absolute;
use crate::value::{Map, Value};

fn lines(text: String) -> Value {
    text.lines().collect()
}

/// `command`, with `flag` if it is wanted.
fn flagged<'a>(command: &'a str, flag: &'a str, is_wanted: bool) -> Vec<&'a str> {
    [command].into_iter().chain(is_wanted.then_some(flag)).collect()
}

/// Declares functions that take a repository first, and the shared arguments by name.
macro_rules! in_repository {
    ($(
        #[doc = $doc:literal] $name:literal $arguments:ident { $($(#[doc = $field_doc:literal])* $field:ident: $type:ty $(= $default:expr)?,)* }
            => |$given:pat_param, $session:pat_param| $body:expr;
    )* @ $($others:tt)*) => {
        functions! {
            $(
                #[doc = $doc]
                $name $arguments {
                    /// The repository's absolute path.
                    cwd: String,
                    $($(#[doc = $field_doc])* $field: $type $(= $default)?,)*
                    /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
                    .. shared,
                } => |mut given, host, run| {
                    let $session = Session::open(host, run, Some(&given.cwd), std::mem::take(&mut given.shared))?;
                    let $given = given;
                    $body
                };
            )*
            $($others)*
        }
    };
}

in_repository! {
    /// The branch that is checked out, or `HEAD` if none is.
    "git.current_branch" CurrentBranch {
        /// The user to run git as.
        user: Filled<String>,
    } => |given, git| git.run_as(given.user).run(&["rev-parse", "--abbrev-ref", "HEAD"], &[]);

    /// The commit that a revision names.
    "git.revision" Revision {
        /// A branch, tag or other revision.
        rev: String = "HEAD",
        /// Abbreviate it.
        short: bool = false,
        /// The user to run git as.
        user: Filled<String>,
    } => |given, git| {
        git.run_as(given.user).run(&flagged("rev-parse", "--short", given.short), &[Some(&given.rev)])
    };

    /// Runs `git rev-parse`.
    "git.rev_parse" RevParse {
        /// A revision.
        rev: Option<String>,
    } => |given, git| git.run(&["rev-parse"], &[given.rev.as_deref()]);

    /// The nearest tag's name for a revision, or else its abbreviated commit.
    "git.describe" Describe {
        /// A revision.
        rev: String = "HEAD",
    } => |given, git| git.run(&["describe", "--always"], &[Some(&given.rev)]);

    /// The paths that are `modified`, `new`, `deleted` or `untracked`.
    "git.status" Status {} => |_, git| git.git.read(git.host, &["status", "-z", "--porcelain"]).map(|text| report::status(&text));

    /// The names of the branches.
    "git.list_branches" ListBranches {
        /// Those of the remotes, in place of the local ones.
        remote: bool = false,
    } => |given, git| {
        let place = if given.remote { "refs/remotes/" } else { "refs/heads/" };
        git.run(&["for-each-ref", "--format=%(refname:short)", place], &[]).map(lines)
    };

    /// The names of the tags.
    "git.list_tags" ListTags {} => |_, git| git.run(&["for-each-ref", "--format=%(refname:short)", "refs/tags/"], &[]).map(lines);

    /// Each remote's `fetch` and `push` address.
    "git.remotes" Remotes {
        /// Hide logins.
        redact_auth: bool = true,
    } => |given, git| git.run(&["remote", "--verbose"], &[]).map(|text| report::remotes(&text, given.redact_auth));

    /// One remote's `fetch` and `push` address.
    "git.remote_get" RemoteGet {
        /// Its name.
        remote: String = "origin",
        /// Hide logins.
        redact_auth: bool = true,
    } => |given, git| remote(&git, &given.remote, given.redact_auth);

    /// Adds a remote, or points it elsewhere. No login is stored.
    "git.remote_set" RemoteSet {
        /// Its address.
        url: String,
        /// Its name.
        remote: String = "origin",
    } => |given, git| {
        git.git.set_remote(git.host, &given.remote, &address::without_login(&given.url))?;
        remote(&git, &given.remote, true)
    };

    /// Fetches, and returns the `new` and `updated` `branches` and `tags`.
    "git.fetch" Fetch {
        /// The remote.
        remote: Option<String>,
        /// Accept history that was rewritten.
        force: bool = false,
        /// What to fetch, as a list or with commas between them.
        refspecs: Vec<String>,
    } => |given, git| {
        let refspecs = given.refspecs.iter().flat_map(|text| text.split(',')).map(Some);
        let operands: Vec<_> = [given.remote.as_deref()].into_iter().chain(refspecs).collect();
        let before = git.git.local_refs(git.host)?;
        git.run(&flagged("fetch", "--force", given.force), &operands)?;
        Ok(report::fetched(&before, &git.git.local_refs(git.host)?))
    };

    /// Runs `git pull`.
    "git.pull" Pull {} => |_, git| git.run(&["pull"], &[]);

    /// Runs `git push`.
    "git.push" Push {
        /// The remote.
        remote: Option<String>,
        /// What to push.
        r#ref: Option<String>,
    } => |given, git| git.run(&["push"], &[given.remote.as_deref(), given.r#ref.as_deref()]);

    /// Runs `git checkout`.
    "git.checkout" Checkout {
        /// A revision.
        rev: Option<String>,
        /// Discard local changes.
        force: bool = false,
    } => |given, git| git.run(&flagged("checkout", "--force", given.force), &[given.rev.as_deref()]);

    /// Runs `git reset`.
    "git.reset" Reset {} => |_, git| git.run(&["reset"], &[]);

    /// Undoes changes to tracked files.
    "git.discard_local_changes" Discard {
        /// The path to undo them in.
        path: String = ".",
    } => |given, git| git.run(&["checkout", "--"], &[Some(&given.path)]);

    /// Runs `git merge`.
    "git.merge" Merge {
        /// A revision.
        rev: Option<String>,
    } => |given, git| git.run(&["merge"], &[given.rev.as_deref()]);

    /// Runs `git add`.
    "git.add" Add {
        /// The path.
        filename: String,
    } => |given, git| git.run(&["add", "--verbose"], &[Some(&given.filename)]);

    /// Runs `git rm`.
    "git.rm" Remove {
        /// The path.
        filename: String,
    } => |given, git| git.run(&["rm"], &[Some(&given.filename)]);

    /// Runs `git commit`.
    "git.commit" Commit {
        /// The message.
        message: String,
        /// The only path to commit.
        filename: Option<String>,
    } => |given, git| git.run(&["commit", "-m", &given.message], &[given.filename.as_deref()]);

    /// Runs `git branch`.
    "git.branch" Branch {
        /// The branch.
        name: Option<String>,
    } => |given, git| git.run(&["branch"], &[given.name.as_deref()]).and(Ok(true));

    /// Makes a tag.
    "git.tag" Tag {
        /// Its name.
        name: String,
        /// What it marks.
        r#ref: String = "HEAD",
        /// A message, which makes it annotated.
        message: Option<String>,
    } => |given, git| {
        let command: Vec<_> = ["tag"].into_iter().chain(given.message.iter().flat_map(|text| ["-m", text])).collect();
        let deletes = git.shared.opts.split_whitespace().any(|word| ["-d", "--delete"].contains(&word));
        git.run(&command, &[Some(&given.name), Some(&*given.r#ref).filter(|_| !deletes)])
    };

    /// Runs `git diff`.
    "git.diff" Diff {
        /// A revision.
        item1: Option<String>,
        /// Another.
        item2: Option<String>,
        /// Show what is staged.
        cached: bool = false,
    } => |given, git| git.run(&flagged("diff", "--cached", given.cached), &[given.item1.as_deref(), given.item2.as_deref()]);

    /// Runs `git stash`.
    "git.stash" Stash {
        /// Its command.
        action: String = "save",
    } => |given, git| git.run(&["stash", &given.action], &[]);

    /// Runs `git submodule`.
    "git.submodule" Submodule {
        /// Its command, such as `update`.
        command: String,
    } => |given, git| git.run(&["submodule", &given.command], &[]);

    @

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
    } => |given, host, run| {
        let (mut git, mut target) = (Session::open(host, run, None, given.shared)?, absolute(host, &given.cwd)?);
        target.extend(&given.name);
        let url = git.log_in(&given.url)?;
        git.run(&["clone"], &[Some(&url), Some(target.as_str())]).and(Ok(true))
    };

    /// Makes an empty repository.
    "git.init" Init {
        /// Its absolute path.
        cwd: String,
        /// Make it without a working tree.
        bare: bool = false,
        /// A directory of templates.
        template: Filled<String>,
        /// Where to keep git's own files.
        separate_git_dir: Filled<String>,
        /// Who may write to it, as for `git init --shared`.
        shared: Option<Value>,
        /// `user`, `opts` and `git_opts`.
        .. others,
    } => |given, host, run| {
        let options = init_options(given.bare, &given.template, &given.separate_git_dir, given.shared.as_ref());
        let command: Vec<_> = options.iter().map(String::as_str).collect();
        Session::open(host, run, None, given.others)?.run(&command, &[Some(absolute(host, &given.cwd)?.as_str())])
    };

    /// Whether a directory is in a working tree.
    "git.is_worktree" IsWorktree {
        /// Its absolute path.
        cwd: String,
        /// `user`.
        .. shared,
    } => |given, host, run| {
        let answer = Session::open(host, run, Some(&given.cwd), given.shared)?.run(&["rev-parse", "--is-inside-work-tree"], &[]);
        Ok(answer.is_ok_and(|answer| answer == "true"))
    };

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
    } => |given, host, run| {
        let mut git = Session::open(host, run, None, given.shared)?;
        let url = git.log_in(&given.url)?;
        let only: Vec<_> = given.heads.then_some("--heads").into_iter().chain(given.tags.then_some("--tags")).collect();
        git.git.remote_refs(host, &url, &only, given.filter.as_deref()).map(Map::from_iter)
    };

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
    } => |given, host, run| {
        let mut git = Session::open(host, run, given.cwd.as_deref(), given.shared)?;
        let url = git.log_in(&given.remote)?;
        let options: Vec<_> = git.shared.opts.split_whitespace().collect();
        git.git.remote_refs(host, &url, &options, given.r#ref.as_deref()).map(Map::from_iter)
    };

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
    } => |given, host, run| {
        let git = Session::open(host, run, given.cwd.as_deref(), given.shared)?;
        let command = ["config", scope(given.global, &given.cwd)?, "--null", "--get-all", "--", &given.key];
        let found = git.git.ask(host, &command)?;
        let values = found.as_deref().map(|text| text.split_terminator('\0'));
        Ok(if given.all { values.map(Value::from_iter).into() } else { Value::from(values.and_then(Iterator::last)) })
    };

    /// Sets a key of git's configuration, and returns its values.
    "git.config_set" ConfigSet {
        /// The key.
        key: String,
        /// Its value.
        value: String,
        /// The repository.
        cwd: Option<String>,
        /// Write the user's own configuration.
        global: bool = false,
        /// Add the value to those that it has.
        add: bool = false,
        /// `user`.
        .. shared,
    } => |given, host, run| {
        let (git, scope) = (Session::open(host, run, given.cwd.as_deref(), given.shared)?, scope(given.global, &given.cwd)?);
        let action = if given.add { "--add" } else { "--replace-all" };
        git.git.run(host, &["config", scope, action, "--", &given.key, &given.value])?;
        git.git.read(host, &["config", scope, "--get-all", "--", &given.key]).map(lines)
    };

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
    } => |given, host, run| {
        let git = Session::open(host, run, given.cwd.as_deref(), given.shared)?;
        let action = if given.all { "--unset-all" } else { "--unset" };
        let command = ["config", scope(given.global, &given.cwd)?, action, "--", &given.key];
        git.git.run(host, &[&command, given.value_regex.as_deref().as_slice()].concat()).and(Ok(true))
    };

    /// The version of the host's git.
    "git.version" Version {
        /// Give its parts, as a list.
        versioninfo: bool = false,
    } => |given, host, _| {
        let printed = Git::default().read(host, &["--version"])?;
        let version = printed.split_whitespace().nth(2).unwrap_or_default();
        let parts = version.split('.').map(|part| part.parse::<i64>().map_or(Value::from(part), Value::from));
        Ok(if given.versioninfo { parts.collect() } else { Value::from(version) })
    };
}

fn remote(session: &Session, name: &str, redact: bool) -> Result<Value> {
    let mut remotes = report::remotes(&session.git.read(session.host, &["remote", "--verbose"])?, redact);
    remotes.take(name).ok_or_else(|| error!("there is no remote '{name}'").hint("see git.remotes"))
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
    template: &Filled<String>,
    separate: &Filled<String>,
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
