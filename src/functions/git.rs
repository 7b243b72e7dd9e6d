//! `git.*`: what a checkout on the host is at.

use camino::Utf8PathBuf;

use super::functions;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::process::Command;

functions! {
    /// The branch that is checked out, or `HEAD` if none is.
    "git.current_branch" CurrentBranch {
        /// The checkout.
        cwd: Utf8PathBuf,
        /// The user to run git as.
        user: Option<String>,
    } => |given, host, _| rev_parse(host, given.cwd, given.user, Some("--abbrev-ref"), "HEAD");

    /// The commit that a revision names.
    "git.revision" Revision {
        /// The checkout.
        cwd: Utf8PathBuf,
        /// A branch, tag or other revision.
        rev: String = "HEAD",
        /// Abbreviate it.
        short: bool = false,
        /// The user to run git as.
        user: Option<String>,
    } => |given, host, _| rev_parse(host, given.cwd, given.user, given.short.then_some("--short"), &given.rev);
}

fn rev_parse(
    host: &Reader,
    checkout: Utf8PathBuf,
    user: Option<String>,
    flag: Option<&str>,
    revision: &str,
) -> Result<String> {
    if revision.starts_with('-') {
        return Err(error!("'{revision}' is not a revision").hint("name a branch, tag or commit"));
    }
    let command = Command::new("git")
        .arg("rev-parse")
        .args(flag)
        .arg(revision)
        .cwd(checkout)
        .maybe(user, Command::user);
    Ok(host.query(&command)?.checked()?.stdout.trim_end().to_owned())
}
