//! Bringing the checkout of `git.latest` to its goal, without losing work unless told to.

use super::client::Refs;
use super::latest::{Goal, Latest, Reset};
use super::site::Site;
use crate::contract::Apply;
use crate::contract::old_and_new;
use crate::error::{Result, error};
use crate::pattern::wildcard;
use crate::system::Reader;
use crate::value::{Map, map};

pub(super) struct Update<'a> {
    pub state: &'a Latest,
    pub site: &'a Site,
    /// The remote's.
    pub refs: &'a Refs,
    pub goal: &'a Goal,
}

/// Where a checkout is, and what is to become of it.
struct Course {
    head: Option<String>,
    branch: Option<String>,
    /// The branch to change to, and its commit if it exists.
    switch: Option<(String, Option<String>)>,
    /// Whether the branch that ends up checked out is to be moved to the goal.
    moves: bool,
    /// Whether local changes or commits are to be lost.
    discards: bool,
    /// Whether that is reported. As in Salt, `remote-changes` expects to lose local changes.
    is_forced: bool,
}

impl Update<'_> {
    fn is_goal(&self, commit: &Option<String>) -> bool {
        commit.as_ref().is_some_and(|commit| commit.starts_with(&self.goal.commit))
    }

    /// Fails if work would be lost that may not be. Before the goal is fetched, that is known only of local changes.
    fn course(&self, host: &Reader) -> Result<Course> {
        let (git, state, top) = (&self.site.git, self.state, &self.site.top);
        let (head, branch) = (git.commit(host, "HEAD")?, git.branch(host)?);
        let wanted = state.branch.0.clone().filter(|wanted| Some(wanted) != branch.as_ref());
        let start =
            wanted.as_ref().map(|name| git.commit(host, &format!("refs/heads/{name}"))).transpose()?;
        let switch = wanted.zip(start);
        let base = switch.as_ref().map_or(&head, |(_, start)| start);
        let moves = !self.is_goal(base) && (state.update_head || switch.is_some());
        let is_dirty = head.is_some() && git.is_dirty(host)?;
        if is_dirty && switch.is_some() && !state.force_checkout {
            return Err(error!("{top} has local changes, and is on another branch")
                .hint("commit them, or set `force_checkout: True` to lose them"));
        }
        let diverges = match (base, git.commit(host, &self.goal.commit)?) {
            (Some(base), Some(goal)) if moves => {
                git.ask(host, &["merge-base", "--is-ancestor", base, &goal])?.is_none()
            }
            _ => false,
        };
        let loses_changes = is_dirty
            && switch.is_none()
            && (moves || (state.force_reset == Reset::Always && self.is_goal(base)));
        if (diverges || loses_changes) && state.force_reset == Reset::Never {
            let loss =
                if diverges { format!("commits that '{}' lacks", state.rev) } else { "local changes".into() };
            return Err(error!("{top} has {loss}").hint("set `force_reset: True` to lose them"));
        }
        let discards = diverges || loses_changes || (is_dirty && switch.is_some());
        let is_forced =
            discards && (diverges || switch.is_some() || state.force_reset != Reset::ForRemoteChanges);
        Ok(Course { head, branch, switch, moves, discards, is_forced })
    }

    /// What `branch` tracks and is to track, as `remote/branch`, if those differ. `HEAD` asks for nothing.
    fn upstream_change(
        &self,
        host: &Reader,
        branch: Option<&String>,
    ) -> Result<Option<(Option<String>, Option<String>)>> {
        let Some(branch) = branch.filter(|_| self.state.rev != "HEAD") else { return Ok(None) };
        let [remote, merged] =
            ["remote", "merge"].map(|key| self.site.git.setting(host, &format!("branch.{branch}.{key}")));
        let short = |remote: &str, reference: &str| {
            Some(format!("{remote}/{}", reference.strip_prefix("refs/heads/")?))
        };
        let old = remote?.zip(merged?).and_then(|(remote, merged)| short(&remote, &merged));
        let new = self.goal.reference.as_ref().and_then(|reference| short(&self.state.remote, reference));
        Ok((old != new).then_some((old, new)))
    }

    fn follows_tags(&self) -> bool {
        self.state.fetch_tags && self.state.depth.0.is_none()
    }

    /// The tags to fetch, and those to remove.
    fn tag_changes(&self, host: &Reader) -> Result<[Vec<String>; 2]> {
        let local = self.site.git.local_refs(host)?;
        let only_in = |here: &Refs, there: &Refs| -> Vec<_> {
            let missing = here.keys().filter(|name| !name.ends_with("^{}") && !there.contains_key(*name));
            missing.filter_map(|name| name.strip_prefix("refs/tags/")).map(String::from).collect()
        };
        let (mut new, mut gone) = (only_in(self.refs, &local), only_in(&local, self.refs));
        new.retain(|tag| self.follows_tags() && wildcard(&self.state.refspec_tag, tag));
        gone.retain(|_| self.state.sync_tags);
        Ok([new, gone])
    }

    /// With `update_head: False`, having the commit is all that is asked.
    fn lacks_goal(&self, host: &Reader) -> Result<bool> {
        Ok(self.site.git.commit(host, &self.goal.commit)?.is_none())
    }

    pub fn pending_changes(&self, host: &Reader) -> Result<Map> {
        let Course { head, branch, switch, moves, is_forced, .. } = self.course(host)?;
        let mut changes = Map::new();
        if !self.is_goal(&head) && (moves || switch.is_some()) {
            changes.set("revision", old_and_new(head, &self.goal.commit));
        } else if self.lacks_goal(host)? {
            changes.set("fetched", &self.goal.commit);
        }
        if is_forced {
            changes.set("forced update", true);
        }
        let wanted = switch.map(|(wanted, _)| wanted);
        if let Some((old, new)) = self.upstream_change(host, wanted.as_ref().or(branch.as_ref()))? {
            changes.set("upstream", old_and_new(old, new));
        }
        if wanted.is_some() {
            changes.set("branch", old_and_new(branch, wanted));
        }
        let [new_tags, deleted_tags] = self.tag_changes(host)?;
        let submodules = if self.state.submodules { self.site.stale_submodules(host)? } else { Vec::new() };
        let lists = [("new_tags", new_tags), ("deleted_tags", deleted_tags), ("submodules", submodules)];
        changes.extend(lists.into_iter().filter(|(_, items)| !items.is_empty()).collect::<Map>());
        Ok(changes)
    }

    fn fetch(&self, on: &Apply) -> Result<()> {
        let Latest { remote, refspec_branch, refspec_tag, force_fetch, depth, .. } = self.state;
        let branches = |name: &str| format!("refs/heads/{name}:refs/remotes/{remote}/{name}");
        let tags = |name: &str| format!("+refs/tags/{name}:refs/tags/{name}");
        let mut refspecs = Vec::new();
        refspecs.extend(self.follows_tags().then(|| tags(refspec_tag)));
        refspecs.extend(match &self.goal.reference {
            Some(reference) => Some(if reference.starts_with("refs/tags/") {
                tags(&self.state.rev)
            } else {
                branches(&self.state.rev)
            }),
            None if self.state.rev == "HEAD" => {
                let is_head =
                    |name: &String| self.refs.get(&format!("refs/heads/{name}")) == Some(&self.goal.commit);
                Some(
                    self.site
                        .git
                        .branch(on.host)?
                        .filter(is_head)
                        .map_or("HEAD".into(), |name| branches(&name)),
                )
            }
            None => None,
        });
        if !refspecs.is_empty() {
            let command =
                ["fetch"].into_iter().chain(force_fetch.then_some("--force")).chain([remote.as_str()]);
            // Otherwise git would also move the branch by the remote's own, forced, refspec.
            let command = command.chain(["--refmap="]).chain(refspecs.iter().map(String::as_str));
            self.site.git.run(on.host, &Vec::from_iter(command)).map_err(|cause| {
                cause.hint("if the remote's history was rewritten, set `force_fetch: True` to accept that")
            })?;
        }
        // What becomes of other branches is no concern of this state's.
        if depth.0.is_none() {
            let all = format!("+{}", branches(refspec_branch));
            self.site.git.run(on.host, &["fetch", "--prune", "--no-tags", remote, &all])?;
        }
        Ok(())
    }

    fn require_goal(&self, host: &Reader) -> Result<String> {
        self.site.git.commit(host, &self.goal.commit)?.ok_or_else(|| {
            error!("no branch or tag of {} leads to the commit {}", self.site.url, self.goal.commit)
                .hint("check `rev`")
        })
    }

    /// Returns the change.
    fn track(&self, on: &Apply) -> Result<Map> {
        let (git, branch) = (&self.site.git, self.site.git.branch(on.host)?);
        let (Some((old, new)), Some(branch)) = (self.upstream_change(on.host, branch.as_ref())?, branch)
        else {
            return Ok(Map::new());
        };
        match self.goal.reference.as_ref().filter(|_| new.is_some()) {
            // `--set-upstream-to` refuses a branch that a shallow clone was not made for.
            Some(reference) => {
                git.run(on.host, &["config", &format!("branch.{branch}.remote"), &self.state.remote])?;
                git.run(on.host, &["config", &format!("branch.{branch}.merge"), reference])?
            }
            None => git.run(on.host, &["branch", "--unset-upstream"])?,
        };
        Ok(map! { "upstream" => old_and_new(old, new) })
    }

    /// A new clone has nothing to lose.
    pub fn settle_clone(&self, on: &mut Apply) -> Result<()> {
        if self.lacks_goal(on.host)? {
            self.fetch(on)?;
        }
        let (git, goal) = (&self.site.git, self.require_goal(on.host)?);
        match &self.state.branch.0 {
            Some(branch) => {
                git.run(on.host, &["checkout", "--quiet", "--force", "-B", branch, &goal, "--"])?
            }
            None => git.run(on.host, &["reset", "--quiet", "--hard", &goal, "--"])?,
        };
        on.changed("revision", old_and_new((), goal));
        self.track(on)?;
        if self.state.submodules { self.site.update_submodules(on) } else { Ok(()) }
    }

    fn sync_refs(&self, on: &mut Apply) -> Result<bool> {
        let ([new_tags, deleted_tags], lacked_goal) = (self.tag_changes(on.host)?, self.lacks_goal(on.host)?);
        let is_behind = !self.is_goal(&self.site.git.commit(on.host, "HEAD")?);
        if is_behind || self.state.branch.0.is_some() || !new_tags.is_empty() {
            self.fetch(on)?;
        }
        if !new_tags.is_empty() {
            on.changed("new_tags", new_tags);
        }
        if !deleted_tags.is_empty() {
            let command =
                ["tag", "--delete", "--"].into_iter().chain(deleted_tags.iter().map(String::as_str));
            self.site.git.run(on.host, &command.collect::<Vec<_>>())?;
            on.changed("deleted_tags", deleted_tags);
        }
        Ok(lacked_goal)
    }

    pub fn perform(&self, on: &mut Apply) -> Result<()> {
        let lacked_goal = self.sync_refs(on)?;
        let (git, goal) = (&self.site.git, self.require_goal(on.host)?);
        let Course { head, branch, switch, moves, discards, is_forced } = self.course(on.host)?;
        if let Some((wanted, start)) = switch {
            let force = self.state.force_checkout.then_some("--force");
            let place = ["-B", &wanted, start.as_ref().unwrap_or(&goal), "--"];
            git.run(on.host, &[&["checkout", "--quiet"], force.as_slice(), &place].concat())?;
            on.changed("branch", old_and_new(branch, wanted));
        }
        if discards {
            git.run(on.host, &["reset", "--quiet", "--hard", &goal, "--"])?;
            on.changes.extend(is_forced.then(|| ("forced update".into(), true.into())));
        } else if moves {
            // Unlike a reset, it stops at an untracked file that is in the way.
            git.run(on.host, &["merge", "--quiet", "--ff-only", &goal])?;
        }
        match git.commit(on.host, "HEAD")? {
            now if now != head => on.changed("revision", old_and_new(head, now)),
            _ if lacked_goal => on.changed("fetched", goal),
            _ => {}
        }
        let tracked = self.track(on)?;
        on.changes.extend(tracked);
        if self.state.submodules { self.site.update_submodules(on) } else { Ok(()) }
    }
}
