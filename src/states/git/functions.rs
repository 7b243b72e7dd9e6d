//! The `git.*` functions that work in a repository.

use super::session::Session;
use super::{address, report};
use crate::arguments::NonEmpty;
use crate::contract::{Reply, Run, functions};
use crate::error::{Result, error};
use crate::system::Writer;
use crate::value::Value;

pub(super) fn lines(text: String) -> Value {
    text.lines().collect()
}

/// `command`, with `flag` if it is wanted.
pub(super) fn flagged<'a>(command: &'a str, flag: &'a str, is_wanted: bool) -> Vec<&'a str> {
    [command].into_iter().chain(is_wanted.then_some(flag)).collect()
}

functions! {
    /// The branch that is checked out, or `HEAD` if none is.
    "git.current_branch" CurrentBranch {
        /// The repository's absolute path.
        cwd: String,
        /// The user to run git as.
        user: NonEmpty<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => current_branch(given, host, run);

    /// The commit that a revision names.
    "git.revision" Revision {
        /// The repository's absolute path.
        cwd: String,
        /// A branch, tag or other revision.
        rev: String = "HEAD",
        /// Abbreviate it.
        short: bool = false,
        /// The user to run git as.
        user: NonEmpty<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => revision(given, host, run);

    /// Runs `git rev-parse`.
    "git.rev_parse" RevParse {
        /// The repository's absolute path.
        cwd: String,
        /// A revision.
        rev: Option<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => rev_parse(given, host, run);

    /// The nearest tag's name for a revision, or else its abbreviated commit.
    "git.describe" Describe {
        /// The repository's absolute path.
        cwd: String,
        /// A revision.
        rev: String = "HEAD",
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => describe(given, host, run);

    /// The paths that are `modified`, `new`, `deleted` or `untracked`.
    "git.status" Status {
        /// The repository's absolute path.
        cwd: String,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => status(given, host, run);

    /// The names of the branches.
    "git.list_branches" ListBranches {
        /// The repository's absolute path.
        cwd: String,
        /// Those of the remotes, in place of the local ones.
        remote: bool = false,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => list_branches(given, host, run);

    /// The names of the tags.
    "git.list_tags" ListTags {
        /// The repository's absolute path.
        cwd: String,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => list_tags(given, host, run);

    /// Each remote's `fetch` and `push` address.
    "git.remotes" Remotes {
        /// The repository's absolute path.
        cwd: String,
        /// Hide logins.
        redact_auth: bool = true,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => remotes(given, host, run);

    /// One remote's `fetch` and `push` address.
    "git.remote_get" RemoteGet {
        /// The repository's absolute path.
        cwd: String,
        /// Its name.
        remote: String = "origin",
        /// Hide logins.
        redact_auth: bool = true,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => remote_get(given, host, run);

    /// Adds a remote, or points it elsewhere. No login is stored.
    "git.remote_set" RemoteSet {
        /// The repository's absolute path.
        cwd: String,
        /// Its address.
        url: String,
        /// Its name.
        remote: String = "origin",
        /// Another address to push to.
        push_url: NonEmpty<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => remote_set(given, host, run);

    /// Fetches, and returns the `new` and `updated` `branches` and `tags`.
    "git.fetch" Fetch {
        /// The repository's absolute path.
        cwd: String,
        /// The remote.
        remote: Option<String>,
        /// Accept history that was rewritten.
        force: bool = false,
        /// What to fetch, as a list or with commas between them.
        refspecs: Vec<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => fetch(given, host, run);

    /// Runs `git pull`.
    "git.pull" Pull {
        /// The repository's absolute path.
        cwd: String,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => pull(given, host, run);

    /// Runs `git push`.
    "git.push" Push {
        /// The repository's absolute path.
        cwd: String,
        /// The remote.
        remote: Option<String>,
        /// What to push.
        r#ref: Option<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => push(given, host, run);

    /// Runs `git checkout`.
    "git.checkout" Checkout {
        /// The repository's absolute path.
        cwd: String,
        /// A revision.
        rev: Option<String>,
        /// Discard local changes.
        force: bool = false,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => checkout(given, host, run);

    /// Runs `git reset`.
    "git.reset" Reset {
        /// The repository's absolute path.
        cwd: String,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => reset(given, host, run);

    /// Undoes changes to tracked files.
    "git.discard_local_changes" Discard {
        /// The repository's absolute path.
        cwd: String,
        /// The path to undo them in.
        path: String = ".",
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => discard_local_changes(given, host, run);

    /// Runs `git merge`.
    "git.merge" Merge {
        /// The repository's absolute path.
        cwd: String,
        /// A revision.
        rev: Option<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => merge(given, host, run);

    /// Runs `git add`.
    "git.add" Add {
        /// The repository's absolute path.
        cwd: String,
        /// The path.
        filename: String,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => add(given, host, run);

    /// Runs `git rm`.
    "git.rm" Remove {
        /// The repository's absolute path.
        cwd: String,
        /// The path.
        filename: String,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => rm(given, host, run);

    /// Runs `git commit`.
    "git.commit" Commit {
        /// The repository's absolute path.
        cwd: String,
        /// The message.
        message: String,
        /// The only path to commit.
        filename: Option<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => commit(given, host, run);

    /// Runs `git branch`.
    "git.branch" Branch {
        /// The repository's absolute path.
        cwd: String,
        /// The branch.
        name: Option<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => branch(given, host, run);

    /// Makes a tag.
    "git.tag" Tag {
        /// The repository's absolute path.
        cwd: String,
        /// Its name.
        name: String,
        /// What it marks.
        r#ref: String = "HEAD",
        /// A message, which makes it annotated.
        message: Option<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => tag(given, host, run);

    /// Runs `git diff`.
    "git.diff" Diff {
        /// The repository's absolute path.
        cwd: String,
        /// A revision.
        item1: Option<String>,
        /// Another.
        item2: Option<String>,
        /// Show what is staged.
        cached: bool = false,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => diff(given, host, run);

    /// Runs `git stash`.
    "git.stash" Stash {
        /// The repository's absolute path.
        cwd: String,
        /// Its command.
        action: String = "save",
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => stash(given, host, run);

    /// Runs `git submodule`.
    "git.submodule" Submodule {
        /// The repository's absolute path.
        cwd: String,
        /// Its command, such as `update`.
        command: String,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => submodule(given, host, run);
}

fn current_branch(given: CurrentBranch, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run_as(given.user).run(&["rev-parse", "--abbrev-ref", "HEAD"], &[])
}

fn revision(given: Revision, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run_as(given.user).run(&flagged("rev-parse", "--short", given.short), &[Some(&given.rev)])
}

fn rev_parse(given: RevParse, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["rev-parse"], &[given.rev.as_deref()])
}

fn describe(given: Describe, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["describe", "--always"], &[Some(&given.rev)])
}

fn status(given: Status, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.git.read(git.host, &["status", "-z", "--porcelain"]).map(|text| report::status(&text))
}

fn list_branches(given: ListBranches, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    let place = if given.remote { "refs/remotes/" } else { "refs/heads/" };
    git.run(&["for-each-ref", "--format=%(refname:short)", place], &[]).map(lines)
}

fn list_tags(given: ListTags, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["for-each-ref", "--format=%(refname:short)", "refs/tags/"], &[]).map(lines)
}

fn remotes(given: Remotes, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["remote", "--verbose"], &[]).map(|text| report::remotes(&text, given.redact_auth))
}

fn remote_get(given: RemoteGet, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    remote(&git, &given.remote, given.redact_auth)
}

fn remote_set(given: RemoteSet, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.git.set_remote(git.host, &given.remote, &address::without_login(&given.url))?;
    if let Some(url) = &given.push_url.0 {
        git.run(
            &["remote", "set-url", "--push"],
            &[Some(&given.remote), Some(&address::without_login(url))],
        )?;
    }
    remote(&git, &given.remote, true)
}

fn fetch(given: Fetch, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    let refspecs = given.refspecs.iter().flat_map(|text| text.split(',')).map(Some);
    let operands: Vec<_> = [given.remote.as_deref()].into_iter().chain(refspecs).collect();
    let before = git.git.local_refs(git.host)?;
    git.run(&flagged("fetch", "--force", given.force), &operands)?;
    Ok(report::fetched(&before, &git.git.local_refs(git.host)?))
}

fn pull(given: Pull, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["pull"], &[])
}

fn push(given: Push, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["push"], &[given.remote.as_deref(), given.r#ref.as_deref()])
}

fn checkout(given: Checkout, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&flagged("checkout", "--force", given.force), &[given.rev.as_deref()])
}

fn reset(given: Reset, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["reset"], &[])
}

fn discard_local_changes(given: Discard, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["checkout", "--"], &[Some(&given.path)])
}

fn merge(given: Merge, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["merge"], &[given.rev.as_deref()])
}

fn add(given: Add, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["add", "--verbose"], &[Some(&given.filename)])
}

fn rm(given: Remove, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["rm"], &[Some(&given.filename)])
}

fn commit(given: Commit, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["commit", "-m", &given.message], &[given.filename.as_deref()])
}

fn branch(given: Branch, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["branch"], &[given.name.as_deref()]).and(Ok(true))
}

fn tag(given: Tag, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    let command: Vec<_> =
        ["tag"].into_iter().chain(given.message.iter().flat_map(|text| ["-m", text])).collect();
    let deletes = git.shared.opts.split_whitespace().any(|word| ["-d", "--delete"].contains(&word));
    git.run(&command, &[Some(&given.name), Some(&*given.r#ref).filter(|_| !deletes)])
}

fn diff(given: Diff, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&flagged("diff", "--cached", given.cached), &[given.item1.as_deref(), given.item2.as_deref()])
}

fn stash(given: Stash, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["stash", &given.action], &[])
}

fn submodule(given: Submodule, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let git = Session::open(host, run, Some(&given.cwd), given.shared)?;
    git.run(&["submodule", &given.command], &[])
}

fn remote(session: &Session, name: &str, redact: bool) -> Result<Value> {
    let mut remotes = report::remotes(&session.git.read(session.host, &["remote", "--verbose"])?, redact);
    remotes.take(name).ok_or_else(|| error!("there is no remote '{name}'").hint("see git.remotes"))
}
