//! The `git.*` functions for a repository's further working trees.

use camino::Utf8Path;

use super::client::operand;
use super::functions::lines;
use super::session::Session;
use crate::arguments::NonEmpty;
use crate::contract::{Reply, Run, functions};
use crate::error::{Result, error};
use crate::states::file::path::absolute;
use crate::system::Writer;
use crate::value::{Map, map};

functions! {
    /// Makes another working tree.
    "git.worktree_add" Add {
        /// The repository's absolute path.
        cwd: String,
        /// Where to make it.
        worktree_path: String,
        /// What to check out; by default `HEAD`.
        r#ref: NonEmpty<String>,
        /// Take a branch that exists, and move it to `ref`.
        reset_branch: bool = false,
        /// Check out a branch that another working tree has.
        force: bool = false,
        /// Make no branch.
        detach: bool = false,
        /// The new branch; by default the folder's name.
        branch: NonEmpty<String>,
        /// `user`, `opts` and `git_opts`.
        .. shared,
    } => add(given, host, run);

    /// Each working tree by its path, with its `HEAD` and `branch`.
    "git.list_worktrees" List {
        /// The repository's absolute path.
        cwd: String,
        /// List those whose folders are gone instead.
        stale: bool = false,
        /// List both kinds.
        all: bool = false,
        /// `user`.
        .. shared,
    } => list(given, host, run);

    /// Forgets the working trees whose folders are gone.
    "git.worktree_prune" Prune {
        /// The repository's absolute path.
        cwd: String,
        /// Only say which.
        dry_run: bool = false,
        /// Say which.
        verbose: bool = true,
        /// Only those that are older than this.
        expire: NonEmpty<String>,
        /// `user` and `git_opts`.
        .. shared,
    } => prune(given, host, run);

    /// Removes a further working tree with all that is in it. The repository's own is refused.
    "git.worktree_rm" Remove {
        /// Its absolute path.
        cwd: String,
        /// `user`.
        .. shared,
    } => remove(given, host, run);
}

fn add(given: Add, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let session = Session::open(host, run, Some(&given.cwd), given.shared)?;
    let mut command = vec!["worktree", "add"];
    match (given.detach, given.branch.0.as_deref()) {
        (true, None) => command.push("--detach"),
        (true, Some(_)) => return Err(error!("`detach` makes no `branch`").hint("give one of them")),
        (false, branch) => {
            let branch = branch.or(Utf8Path::new(&given.worktree_path).file_name()).unwrap_or_default();
            command.extend([if given.reset_branch { "-B" } else { "-b" }, operand(branch)?]);
            command.extend(given.force.then_some("--force"));
        }
    }
    session.run(&command, &[Some(&given.worktree_path), given.r#ref.0.as_deref()])
}

fn list(given: List, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let session = Session::open(host, run, Some(&given.cwd), given.shared)?;
    let mut found = Map::new();
    for block in session.git.read(host, &["worktree", "list", "--porcelain"])?.split("\n\n") {
        let field = |name| block.lines().find_map(|line| line.strip_prefix(name));
        let (Some(path), Some(head)) = (field("worktree "), field("HEAD ")) else { continue };
        let is_stale = !host.is_directory(path);
        if is_stale != given.stale && !given.all {
            continue;
        }
        let branch = field("branch refs/heads/");
        let mut tree =
            map! { "HEAD" => head, "branch" => branch, "stale" => is_stale, "detached" => branch.is_none() };
        let tags = branch.is_none().then(|| session.git.read(host, &["tag", "--points-at", head]));
        tree.extend(
            tags.transpose()?.filter(|tags| !tags.is_empty()).map(|tags| ("tags".into(), lines(tags))),
        );
        found.set(path, tree);
    }
    Ok(found)
}

fn prune(given: Prune, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let mut command = vec!["worktree", "prune"];
    command.extend(given.dry_run.then_some("--dry-run"));
    command.extend(given.verbose.then_some("--verbose"));
    command.extend(given.expire.0.iter().flat_map(|age| ["--expire", age]));
    Session::open(host, run, Some(&given.cwd), given.shared)?.run(&command, &[])
}

fn remove(given: Remove, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let session = Session::open(host, run, Some(&given.cwd), given.shared)?;
    host.refuse_mounts([&absolute(host, &given.cwd)?.into()])?;
    session.run(&["worktree", "remove", "--force"], &[Some(".")]).and(Ok(true))
}
