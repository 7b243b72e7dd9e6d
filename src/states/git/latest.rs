//! `git.latest`.

use super::client::{Refs, operand};
use super::site::{Request, Site, decided, is_commit_name, pending, tagged};
use super::update::Update;
use crate::arguments::{FromValue, NonEmpty, Sources, arguments};
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::value::{Map, Value};

arguments! {
    /// Clones a repository, and keeps it at the newest commit of a branch, or at a tag or commit.
    pub(super) struct Latest {
        /// The repository's address.
        name: String,
        /// The clone's absolute path.
        target: String,
        /// A branch, tag or commit of the repository; by default its `HEAD`.
        rev: String = "HEAD",
        /// The local branch to have checked out; by default the one that is.
        branch: NonEmpty<String>,
        /// The user to run git as.
        user: NonEmpty<String>,
        /// Move an existing checkout to `rev`; otherwise only fetch.
        update_head: bool = true,
        /// Discard local changes to change to `branch`.
        force_checkout: bool = false,
        /// Remove what `target` holds if it is not a repository.
        force_clone: bool = false,
        /// Accept history that was rewritten on the remote.
        force_fetch: bool = false,
        /// Discard local changes and commits; `remote-changes` does so only when `rev` has moved.
        force_reset: Reset = Reset::Never,
        /// Keep submodules at their recorded commits.
        submodules: bool = false,
        /// Have no working tree.
        bare: bool = false,
        /// Be bare, with exactly the remote's references.
        mirror: bool = false,
        /// The remote's name.
        remote: String = "origin",
        /// Fetch all tags.
        fetch_tags: bool = true,
        /// Remove tags that the remote lacks.
        sync_tags: bool = true,
        /// Clone only this many commits.
        depth: NonEmpty<u32>,
        /// Private keys for SSH: paths on the host, or `salt://` addresses.
        identity: Sources<Vec<String>>,
        /// The user for an HTTPS address.
        https_user: NonEmpty<String>,
        /// Its password, which is not stored on the host.
        https_pass: NonEmpty<String>,
        /// A wildcard for the branches to fetch.
        refspec_branch: String = "*",
        /// A wildcard for the tags to fetch.
        refspec_tag: String = "*",
    }
    lacks: password, output_encoding
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reset {
    Never,
    ForRemoteChanges,
    Always,
}

impl FromValue for Reset {
    fn from_value(value: Value) -> Result<Self> {
        if value.as_str() == Some("remote-changes") {
            return Ok(Self::ForRemoteChanges);
        }
        bool::from_value(value).map(|is_set| if is_set { Self::Always } else { Self::Never })
    }
}

/// What `rev` is on the remote.
pub(super) struct Goal {
    /// Abbreviated, if `rev` is.
    pub commit: String,
    /// Its whole name, unless `rev` is a commit or `HEAD`.
    pub reference: Option<String>,
}

pub(super) struct Work {
    site: Site,
    refs: Refs,
    /// `None` for a bare repository, and for an empty one.
    goal: Option<Goal>,
}

impl State for Latest {
    type Change = Option<Work>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Option<Work>>> {
        for name in [&self.rev, &self.remote].into_iter().chain(&self.branch.0) {
            operand(name)?;
        }
        let request = Request {
            url: &self.name,
            target: &self.target,
            is_bare: self.is_bare(),
            user: &self.user,
            identity: &self.identity,
            https: (&self.https_user, &self.https_pass),
        };
        let site = match request.open(on)? {
            Ok(site) => site,
            Err(awaited) => return Ok(awaited.verdict()),
        };
        let refs = match site.remote_refs(on.host)? {
            Ok(refs) => refs,
            Err(awaited) => return Ok(awaited.verdict()),
        };
        let goal = self.goal(&refs)?;
        if !site.exists {
            let is_occupied = site.is_occupied(on.host, (self.force_clone, "force_clone"))?;
            return Ok(site.would_clone(is_occupied, |site| Work { site, refs, goal }));
        }
        let mut changes = Map::new();
        if let Some(change) = site.remote_change(on.host, &self.remote)? {
            changes.set("remote", change);
        }
        match &goal {
            Some(goal) => changes
                .extend(Update { state: self, site: &site, refs: &refs, goal }.pending_changes(on.host)?),
            None if self.is_bare() => changes.extend(self.stale_refs(on.host, &site, &refs)?),
            None if site.git.commit(on.host, "HEAD")?.is_none() => {}
            None => {
                return Err(error!("{} has no HEAD, and the checkout has commits", site.url)
                    .hint("name a branch in `rev`"));
            }
        }
        if changes.is_empty() {
            return Ok(Verdict::in_place(format!("{} is up to date", site.top)));
        }
        let comment = format!("{} would be updated", site.top);
        Ok(pending(Work { site, refs, goal }, comment, changes))
    }

    fn apply(&self, work: Option<Work>, on: &mut Apply) -> Result<String> {
        let Work { mut site, refs, goal } = decided(work)?;
        let is_new = !site.exists;
        if is_new {
            let options = self.clone_options(goal.as_ref());
            site.clone_here(on, &options.iter().map(String::as_str).collect::<Vec<_>>(), self.force_clone)?;
        } else {
            site.ensure_remote(on, &self.remote)?;
        }
        match &goal {
            Some(goal) if is_new => {
                Update { state: self, site: &site, refs: &refs, goal }.settle_clone(on)?
            }
            Some(goal) => Update { state: self, site: &site, refs: &refs, goal }.perform(on)?,
            None if self.is_bare() => self.fetch_bare(on, &site, &refs, is_new)?,
            None => {}
        }
        Ok(format!("{} was {}", site.top, if is_new { "cloned" } else { "updated" }))
    }
}

impl Latest {
    fn is_bare(&self) -> bool {
        self.bare || self.mirror
    }

    fn goal(&self, refs: &Refs) -> Result<Option<Goal>> {
        let (rev, branch) = (&self.rev, format!("refs/heads/{}", self.rev));
        let goal = |commit: &String, reference| Some(Goal { commit: commit.to_lowercase(), reference });
        match (rev == "HEAD", self.is_bare()) {
            (true, true) => Ok(None),
            (true, false) => Ok(refs.get("HEAD").and_then(|commit| goal(commit, None))),
            (false, true) => Err(error!("a bare repository has no `rev`").hint("remove it")),
            (false, false) => match (refs.get(&branch), tagged(refs, rev)) {
                (Some(commit), _) => Ok(goal(commit, Some(branch))),
                (None, Some(commit)) => Ok(goal(commit, Some(format!("refs/tags/{rev}")))),
                _ if !is_commit_name(rev) => Err(error!("the repository has no branch or tag '{rev}'")
                    .suggest(rev, refs.keys().filter_map(|name| name.splitn(3, '/').nth(2)))
                    .hint("check `rev`")),
                _ if self.depth.0.is_some() => {
                    Err(error!("with `depth`, `rev` cannot be a commit").hint("name a branch or a tag"))
                }
                _ => Ok(goal(rev, None)),
            },
        }
    }

    fn clone_options(&self, goal: Option<&Goal>) -> Vec<String> {
        let mut options = Vec::new();
        options.extend(self.is_bare().then(|| if self.mirror { "--mirror" } else { "--bare" }.to_owned()));
        options.extend((self.remote != "origin").then(|| format!("--origin={}", self.remote)));
        if let Some(depth) = self.depth.0 {
            options.push(format!("--depth={depth}"));
            options.extend(
                goal.and_then(|goal| goal.reference.as_ref()).map(|_| format!("--branch={}", self.rev)),
            );
        }
        options
    }

    /// The references in which a bare repository differs from the remote.
    fn stale_refs(&self, host: &Reader, site: &Site, refs: &Refs) -> Result<Map> {
        let local = site.git.local_refs(host)?;
        let is_followed = |name: &&String| {
            let starts = if self.mirror { &["refs/"][..] } else { &["refs/heads/", "refs/tags/"] };
            !name.ends_with("^{}") && starts.iter().any(|start| name.starts_with(start))
        };
        let names = refs.keys().chain(local.keys().filter(|_| self.mirror)).filter(is_followed);
        let stale = names.filter(|name| local.get(*name) != refs.get(*name));
        let stale: Map = stale.map(|name| (name, old_and_new(local.get(name), refs.get(name)))).collect();
        Ok((!stale.is_empty()).then_some(("refs", stale)).into_iter().collect())
    }

    fn fetch_bare(&self, on: &mut Apply, site: &Site, refs: &Refs, is_new: bool) -> Result<()> {
        let (old, stale) =
            (site.git.commit(on.host, "HEAD")?.filter(|_| !is_new), self.stale_refs(on.host, site, refs)?);
        if !stale.is_empty() {
            let heads = format!("{}refs/heads/*:refs/heads/*", if self.force_fetch { "+" } else { "" });
            let what = if self.mirror {
                ["--prune", "+refs/*:refs/*"]
            } else {
                [&*heads, "+refs/tags/*:refs/tags/*"]
            };
            site.git.run(on.host, &[&["fetch", &self.remote][..], &what].concat())?;
            on.changes.extend(stale);
        }
        let new = site.git.commit(on.host, "HEAD")?;
        if old != new {
            on.changed("revision", old_and_new(old, new));
        }
        Ok(())
    }
}
