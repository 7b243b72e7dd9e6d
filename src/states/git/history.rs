//! The `git.*` functions that compare, rewrite and export commits.

use super::session::Session;
use crate::arguments::{NonEmpty, split_names};
use crate::contract::{Reply, Run, functions};
use crate::error::Result;
use crate::system::Writer;

functions! {
    /// Writes a commit's files to an archive, whose format its name tells.
    "git.archive" Archive {
        /// The repository's absolute path, or that of a directory in it.
        cwd: String,
        /// The archive's path.
        output: String,
        /// A revision.
        rev: String = "HEAD",
        /// What each name starts with; by default that of `cwd`, and a slash.
        prefix: Option<String>,
        /// Such as `zip`.
        format: NonEmpty<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => archive(given, host, run);

    /// The best common ancestor of some commits.
    "git.merge_base" MergeBase {
        /// The repository's absolute path.
        cwd: String,
        /// The commits, as a list or with commas between them.
        refs: Vec<String>,
        /// Of all at once, and not of the first and the rest.
        octopus: bool = false,
        /// Only say whether the first is an ancestor of the second.
        is_ancestor: bool = false,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } lacks(independent, fork_point, all) => merge_base(given, host, run);

    /// Shows what merging two commits would do.
    "git.merge_tree" MergeTree {
        /// The repository's absolute path.
        cwd: String,
        /// A commit.
        ref1: String,
        /// Another.
        ref2: String,
        /// Their base; by default their best common ancestor.
        base: NonEmpty<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => merge_tree(given, host, run);

    /// Runs `git rebase`.
    "git.rebase" Rebase {
        /// The repository's absolute path.
        cwd: String,
        /// The new base.
        rev: String = "master",
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => rebase(given, host, run);

    /// Reads a symbolic reference, or sets it.
    "git.symbolic_ref" SymbolicRef {
        /// The repository's absolute path.
        cwd: String,
        /// Such as `HEAD`.
        r#ref: String,
        /// What it is to stand for.
        value: NonEmpty<String>,
        /// `user`, `opts`, `git_opts`, `identity`, `https_user` and `https_pass`.
        .. shared,
    } => symbolic_ref(given, host, run);
}

fn archive(given: Archive, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let own = || format!("{}/", camino::Utf8Path::new(&given.cwd).file_name().unwrap_or_default());
    let options = [
        ("prefix", Some(given.prefix.unwrap_or_else(own))),
        ("output", Some(given.output)),
        ("format", given.format.0),
    ];
    let options =
        Vec::from_iter(options.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?))));
    let command = Vec::from_iter(["archive"].into_iter().chain(options.iter().map(String::as_str)));
    Session::open(host, run, Some(&given.cwd), given.shared)?.run(&command, &[Some(&given.rev)]).and(Ok(true))
}

fn merge_base(given: MergeBase, host: &Writer, run: &dyn Run) -> Result<crate::value::Value> {
    let (session, names) =
        (Session::open(host, run, Some(&given.cwd), given.shared)?, split_names(&given.refs));
    let flags =
        [given.octopus.then_some("--octopus"), given.is_ancestor.then_some("--is-ancestor"), Some("--")];
    let command =
        ["merge-base"].into_iter().chain(flags.into_iter().flatten()).chain(names.iter().map(String::as_str));
    let found = session.git.ask(host, &Vec::from_iter(command))?;
    Ok(if given.is_ancestor { found.is_some().into() } else { found.into() })
}

fn merge_tree(given: MergeTree, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let (git, [one, other]) =
        (Session::open(host, run, Some(&given.cwd), given.shared)?, [Some(&*given.ref1), Some(&*given.ref2)]);
    let base = given.base.0.map_or_else(|| git.run(&["merge-base"], &[one, other]), Ok)?;
    git.run(&["merge-tree"], &[Some(&base), one, other])
}

fn rebase(given: Rebase, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Session::open(host, run, Some(&given.cwd), given.shared)?.run(&["rebase"], &[Some(&given.rev)])
}

fn symbolic_ref(given: SymbolicRef, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let operands = [Some(&*given.r#ref), given.value.0.as_deref()];
    Session::open(host, run, Some(&given.cwd), given.shared)?.run(&["symbolic-ref"], &operands)
}
