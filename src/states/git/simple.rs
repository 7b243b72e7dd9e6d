//! The states that follow no branch: `git.present`, `git.cloned` and `git.detached`.

use super::client::operand;
use super::setup::init_options;
use super::site::{Request, Site, decided, is_commit_name, pending, tagged};
use crate::arguments::{NonEmpty, Sources, arguments};
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::value::{Map, Value, map};

arguments! {
    /// Makes an empty repository, unless there is one.
    pub(super) struct Present {
        /// Its absolute path.
        name: String,
        /// Remove what the directory holds if it is not a repository.
        force: bool = false,
        /// Make it without a working tree.
        bare: bool = true,
        /// A directory of templates on the host.
        template: NonEmpty<String>,
        /// Where to keep git's own files.
        separate_git_dir: NonEmpty<String>,
        /// Who may write to it, as for `git init --shared`.
        shared: Option<Value>,
        /// The user to run git as.
        user: NonEmpty<String>,
    }
    lacks: password, output_encoding
}

impl State for Present {
    type Change = Option<Site>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Option<Site>>> {
        let request = Request {
            url: &self.name,
            target: &self.name,
            is_bare: self.bare,
            user: &self.user,
            identity: &[],
            https: (&NonEmpty(None), &NonEmpty(None)),
        };
        let site = match request.open(on)? {
            Ok(site) if site.exists => return Ok(Verdict::in_place(format!("{} is a repository", site.top))),
            Ok(site) => site,
            Err(awaited) => return Ok(awaited.verdict()),
        };
        let mut changes = map! { "new" => &self.name };
        let at_stake = site.is_occupied(on.host, (self.force, "force"))?.then(|| (&site.top).into());
        if at_stake.is_some() {
            changes.set("forced init", true);
        }
        Ok(pending(site, format!("A repository would be made at {}", self.name), changes).staking(at_stake))
    }

    fn apply(&self, site: Option<Site>, on: &mut Apply) -> Result<String> {
        let site = decided(site)?;
        if site.is_occupied(on.host, (self.force, "force"))? {
            on.changed("forced init", true);
            site.empty(on)?;
        }
        let command = init_options(self.bare, &self.template, &self.separate_git_dir, self.shared.as_ref());
        site.git.run(
            on.host,
            &command.iter().map(String::as_str).chain([site.top.as_str()]).collect::<Vec<_>>(),
        )?;
        on.changed("new", &self.name);
        Ok(format!("A repository was made at {}", self.name))
    }
}

arguments! {
    /// Clones a repository once, and keeps a branch checked out without updating it.
    pub(super) struct Cloned {
        /// The repository's address.
        name: String,
        /// The clone's absolute path.
        target: String,
        /// The branch.
        branch: NonEmpty<String>,
        /// The user to run git as.
        user: NonEmpty<String>,
        /// Private keys for SSH: paths on the host, or `salt://` addresses.
        identity: Sources<Vec<String>>,
        /// The user for an HTTPS address.
        https_user: NonEmpty<String>,
        /// Its password, which is not stored on the host.
        https_pass: NonEmpty<String>,
    }
    lacks: password, output_encoding
}

impl State for Cloned {
    type Change = Option<Site>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Option<Site>>> {
        let request = Request {
            url: &self.name,
            target: &self.target,
            is_bare: false,
            user: &self.user,
            identity: &self.identity,
            https: (&self.https_user, &self.https_pass),
        };
        let site = match request.open(on)? {
            Ok(site) => site,
            Err(awaited) => return Ok(awaited.verdict()),
        };
        let wanted = self.branch.0.as_deref().map(operand).transpose()?;
        if !site.exists {
            if site.is_occupied(on.host, (true, ""))? {
                return Err(error!("{} is neither empty nor a git repository", site.top).hint("empty it"));
            }
            return Ok(site.would_clone(false, |site| site));
        }
        let branch = site.git.branch(on.host)?;
        match wanted.filter(|wanted| Some(*wanted) != branch.as_deref()) {
            // `git clone --branch` takes a tag too, and then leaves no branch checked out.
            Some(wanted)
                if branch.is_some()
                    || site.git.commit(on.host, "HEAD")?
                        != site.git.commit(on.host, &format!("refs/tags/{wanted}"))? =>
            {
                let changes = map! { "branch" => old_and_new(branch, wanted) };
                Ok(pending(site, format!("The branch {wanted} would be checked out"), changes))
            }
            _ => Ok(Verdict::in_place(format!("{} is cloned", site.top))),
        }
    }

    fn apply(&self, site: Option<Site>, on: &mut Apply) -> Result<String> {
        let mut site = decided(site)?;
        match self.branch.0.as_deref() {
            Some(wanted) if site.exists => {
                let old = site.git.branch(on.host)?;
                site.git.run(on.host, &["checkout", "--quiet", wanted, "--"])?;
                on.changed("branch", old_and_new(old, wanted));
                Ok(format!("The branch {wanted} was checked out"))
            }
            branch => {
                let options: Vec<_> = branch.into_iter().flat_map(|branch| ["--branch", branch]).collect();
                site.clone_here(on, &options, false).map(|()| format!("{} was cloned", site.top))
            }
        }
    }
}

arguments! {
    /// Clones a repository, and has a commit checked out on no branch.
    pub(super) struct Detached {
        /// The repository's address.
        name: String,
        /// A commit, tag or branch of the repository.
        rev: String,
        /// The clone's absolute path.
        target: String,
        /// The remote's name.
        remote: String = "origin",
        /// The user to run git as.
        user: NonEmpty<String>,
        /// Remove what `target` holds if it is not a repository.
        force_clone: bool = false,
        /// Discard local changes that are in the way of the commit.
        force_checkout: bool = false,
        /// Ask the remote what `rev` is; otherwise use only what has been fetched.
        fetch_remote: bool = true,
        /// Discard all local changes.
        hard_reset: bool = false,
        /// Keep submodules at their recorded commits.
        submodules: bool = false,
        /// Private keys for SSH: paths on the host, or `salt://` addresses.
        identity: Sources<Vec<String>>,
        /// The user for an HTTPS address.
        https_user: NonEmpty<String>,
        /// Its password, which is not stored on the host.
        https_pass: NonEmpty<String>,
    }
    lacks: password, output_encoding
}

impl Detached {
    fn unknown(&self) -> crate::error::Error {
        error!("the repository has no revision '{}'", self.rev).hint("check `rev`")
    }

    /// What `rev` is among what has been fetched.
    fn known_commit(&self, host: &Reader, site: &Site) -> Result<Option<String>> {
        let names = [format!("refs/remotes/{}/{}", self.remote, self.rev), format!("refs/tags/{}", self.rev)];
        let mut names = names.iter().chain(is_commit_name(&self.rev).then_some(&self.rev));
        names.find_map(|name| site.git.commit(host, name).transpose()).transpose()
    }

    /// A commit never moves, so the remote is not asked about one that is here.
    fn commit(&self, host: &Reader, site: &Site) -> Result<String> {
        let known = self.known_commit(host, site)?;
        let is_itself = known.as_ref().is_some_and(|commit| commit.starts_with(&self.rev.to_lowercase()));
        if is_itself || !self.fetch_remote {
            return known.ok_or_else(|| self.unknown());
        }
        let refs = site.git.remote_refs(host, &site.url, &[], None)?;
        let branch = if self.rev == "HEAD" { self.rev.clone() } else { format!("refs/heads/{}", self.rev) };
        let found =
            refs.get(&branch).or(tagged(&refs, &self.rev)).or(is_commit_name(&self.rev).then_some(&self.rev));
        found.cloned().ok_or_else(|| self.unknown())
    }
}

impl State for Detached {
    type Change = Option<Site>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Option<Site>>> {
        operand(&self.rev).and(operand(&self.remote))?;
        let request = Request {
            url: &self.name,
            target: &self.target,
            is_bare: false,
            user: &self.user,
            identity: &self.identity,
            https: (&self.https_user, &self.https_pass),
        };
        let site = match request.open(on)? {
            Ok(site) => site,
            Err(awaited) => return Ok(awaited.verdict()),
        };
        if !site.exists {
            let is_occupied = site.is_occupied(on.host, (self.force_clone, "force_clone"))?;
            // Nothing is removed for a repository that cannot be reached.
            return Ok(match site.remote_refs(on.host)? {
                Ok(_) => site.would_clone(is_occupied, |site| site),
                Err(awaited) => awaited.verdict(),
            });
        }
        let mut changes: Map =
            site.remote_change(on.host, &self.remote)?.map(|change| ("remote", change)).into_iter().collect();
        let (head, commit) = (site.git.commit(on.host, "HEAD")?, self.commit(on.host, &site)?);
        if head.as_ref() != Some(&commit) {
            changes.set("HEAD", old_and_new(head, commit));
        }
        if self.hard_reset && site.git.is_dirty(on.host)? {
            changes.set("forced update", true);
        }
        let stale = if self.submodules { site.stale_submodules(on.host)? } else { Vec::new() };
        if !stale.is_empty() {
            changes.set("submodules", stale);
        }
        if changes.is_empty() {
            return Ok(Verdict::in_place(format!("{} is at {}", site.top, self.rev)));
        }
        Ok(pending(site, format!("{} would be checked out", self.rev), changes))
    }

    fn apply(&self, site: Option<Site>, on: &mut Apply) -> Result<String> {
        let (mut site, remote) = (decided(site)?, &self.remote);
        let head = if site.exists { site.git.commit(on.host, "HEAD")? } else { None };
        if site.exists {
            site.ensure_remote(on, remote)?;
        } else {
            site.clone_here(on, &["--origin", remote], self.force_clone)?;
        }
        let (git, commit) = (&site.git, self.commit(on.host, &site)?);
        if git.commit(on.host, &commit)?.is_none() {
            git.run(
                on.host,
                &[
                    "fetch",
                    remote,
                    &format!("+refs/heads/*:refs/remotes/{remote}/*"),
                    "+refs/tags/*:refs/tags/*",
                ],
            )?;
        }
        let commit = git.commit(on.host, &commit)?.ok_or_else(|| self.unknown())?;
        if self.hard_reset && git.is_dirty(on.host)? {
            git.run(on.host, &["reset", "--quiet", "--hard"])?;
            on.changed("forced update", true);
        }
        if head.as_ref() != Some(&commit) {
            let force = self.force_checkout.then_some("--force");
            git.run(
                on.host,
                &[&["checkout", "--quiet", "--detach"], force.as_slice(), &[&commit, "--"]].concat(),
            )?;
            on.changed("HEAD", old_and_new(head, commit));
        }
        if self.submodules {
            site.update_submodules(on)?;
        }
        Ok(format!("{} was checked out", self.rev))
    }
}
