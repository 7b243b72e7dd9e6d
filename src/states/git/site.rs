//! The place on the host where a repository is, or is to be.

use camino::Utf8PathBuf;

use super::address::{Address, without_login};
use super::client::{Git, Refs, operand};
use crate::arguments::NonEmpty;
use crate::contract::old_and_new;
use crate::contract::{Apply, Inspect, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::states::file::path;
use crate::system::Reader;
use crate::system::files::Location;
use crate::value::{Map, map};

/// The arguments that say where from, where to and as whom.
pub(super) struct Request<'a> {
    pub url: &'a str,
    pub target: &'a str,
    pub is_bare: bool,
    pub user: &'a NonEmpty<String>,
    pub identity: &'a [String],
    pub https: (&'a NonEmpty<String>, &'a NonEmpty<String>),
}

pub(super) struct Site {
    pub git: Git,
    /// Without its login.
    pub url: String,
    pub top: Utf8PathBuf,
    pub exists: bool,
}

/// What a dry run has yet to bring, and a state cannot be judged without.
pub(super) struct Awaited(String);

impl Request<'_> {
    pub fn open(&self, on: &Inspect) -> Result<Result<Site, Awaited>> {
        let top = path::through_link(on.host, &path::absolute(on.host, self.target)?)?;
        let address = Address::new(operand(self.url)?, self.https.0.0.as_deref(), self.https.1.0.as_deref())?;
        if let Some(entry) = on.host.entry(&top)?.filter(|entry| !entry.is_directory()) {
            return Err(error!("{top} is {}, not a directory", entry.noun()).hint("remove it first"));
        }
        if let Some(awaited) = self.awaited(on.host)? {
            return Ok(Err(Awaited(awaited)));
        }
        let mut git = Git::new(self.user.0.as_deref(), None).with_login(&address).with_keys(
            on.host,
            on.run,
            self.identity,
        )?;
        let exists = on.host.entry(top.join(if self.is_bare { "HEAD" } else { ".git" }))?.is_some()
            && !on.host.is_unfinished(&cloning(&top))?;
        if exists {
            git.enter(&top);
        }
        Ok(Ok(Site { git, url: address.url, top, exists }))
    }

    fn awaited(&self, host: &Reader) -> Result<Option<String>> {
        if host.which("git").is_none() {
            let lack = || error!("the host has no git").hint("install it in an earlier state");
            return host.is_pending(&Creation::Unknown).then(|| Some("git".to_owned())).ok_or_else(lack);
        }
        if let Some(user) = &self.user.0
            && host.may_appear(&Creation::User(user.clone()))
            && host.user(user)?.is_none()
        {
            return Ok(Some(format!("the user {user}")));
        }
        let is_awaited = |key: &&String| {
            let key_file =
                path::expand(host, key).ok().filter(|file| file.is_absolute() && !host.is_file(file));
            key_file.is_some_and(|file| host.may_appear(&Creation::File(file)))
        };
        Ok(self.identity.iter().find(is_awaited).cloned())
    }
}

/// A clone that was cut off has a `.git`, and only some of the files.
fn cloning(top: &Utf8PathBuf) -> [&str; 2] {
    ["git clone", top.as_str()]
}

impl Awaited {
    pub fn verdict<A>(self) -> Verdict<Option<A>> {
        let comment = format!("Depends on {}, which an earlier state may bring", self.0);
        Verdict::change(None, comment, map! { "revision" => "unknown" }).creating([Creation::Unknown])
    }
}

/// A checkout may bring any path with it.
pub(super) fn pending<A>(action: A, comment: String, changes: Map) -> Verdict<Option<A>> {
    Verdict::change(Some(action), comment, changes).creating([Creation::Unknown])
}

/// The action of a verdict that is not [`Awaited`], which no real run gives.
pub(super) fn decided<A>(action: Option<A>) -> Result<A> {
    action.ok_or_else(|| error!("what the state depends on does not exist"))
}

pub(super) fn is_commit_name(text: &str) -> bool {
    (4..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The commit of a tag, whether it is annotated or not.
pub(super) fn tagged<'a>(refs: &'a Refs, tag: &str) -> Option<&'a String> {
    refs.get(&format!("refs/tags/{tag}^{{}}")).or(refs.get(&format!("refs/tags/{tag}")))
}

impl Site {
    /// An earlier state may bring the repository, or the server's key that reaching it takes.
    pub fn remote_refs(&self, host: &Reader) -> Result<Result<Refs, Awaited>> {
        match self.git.remote_refs(host, &self.url, &[], None) {
            Err(cause) if !self.exists && host.is_pending(&Creation::Unknown) => {
                Ok(Err(Awaited(format!("access to {} ({})", self.url, cause.message()))))
            }
            listed => {
                listed.map(Ok).map_err(|cause| cause.hint("check the address, and the login or `identity`"))
            }
        }
    }

    /// Whether something must be removed before a repository is made here. `force` names the argument that allows it.
    pub fn is_occupied(&self, host: &Reader, (is_forced, force): (bool, &str)) -> Result<bool> {
        let is_occupied = host.is_directory(&self.top) && !host.list(&self.top)?.is_empty();
        if is_occupied && (!is_forced || self.top.parent().is_none()) {
            let is_half = host.is_unfinished(&cloning(&self.top))?;
            let what = if is_half {
                "holds a clone that was cut off"
            } else {
                "is neither empty nor a git repository"
            };
            return Err(error!("{} {what}", self.top)
                .hint(format!("empty it, or set `{force}: True` to have all in it removed")));
        }
        Ok(is_occupied)
    }

    pub fn empty(&self, on: &Apply) -> Result<()> {
        on.host
            .list(&self.top)?
            .into_iter()
            .try_for_each(|name| on.host.remove(Location::from(&self.top).child(name)))
    }

    fn journey(&self) -> String {
        format!("{} => {}", self.url, self.top)
    }

    pub fn would_clone<A>(self, is_occupied: bool, action: impl FnOnce(Self) -> A) -> Verdict<Option<A>> {
        let mut changes = map! { "new" => self.journey() };
        if is_occupied {
            changes.set("forced clone", true);
        }
        let comment = format!("{} would be cloned to {}", self.url, self.top);
        let at_stake = is_occupied.then(|| Location::from(&self.top));
        pending(action(self), comment, changes).staking(at_stake)
    }

    pub fn clone_here(&mut self, on: &mut Apply, options: &[&str], may_empty: bool) -> Result<()> {
        if self.is_occupied(on.host, (may_empty, "force_clone"))? {
            on.changed("forced clone", true);
            self.empty(on)?;
        }
        on.host.begin_work(&cloning(&self.top))?;
        let cloned = self
            .git
            .run(on.host, &[&["clone", "--quiet"], options, &["--", &self.url, self.top.as_str()]].concat());
        // After most failures git leaves nothing.
        if cloned.is_ok() || !on.host.is_directory(&self.top) || on.host.list(&self.top)?.is_empty() {
            on.host.finish_work(&cloning(&self.top))?;
        }
        cloned?;
        on.changed("new", self.journey());
        self.git.enter(&self.top);
        self.exists = true;
        Ok(())
    }

    /// The old and new address, if the remote has another. A login that is stored there does not count.
    pub fn remote_change(&self, host: &Reader, remote: &str) -> Result<Option<Map>> {
        let old = self.git.setting(host, &format!("remote.{remote}.url"))?.map(|url| without_login(&url));
        Ok((old.as_ref() != Some(&self.url)).then(|| old_and_new(old, &self.url)))
    }

    pub fn ensure_remote(&self, on: &mut Apply, remote: &str) -> Result<()> {
        if let Some(change) = self.remote_change(on.host, remote)? {
            self.git.set_remote(on.host, remote, &self.url)?;
            on.changed("remote", change);
        }
        Ok(())
    }

    /// The submodules that are missing, or at another commit than is recorded.
    pub fn stale_submodules(&self, host: &Reader) -> Result<Vec<String>> {
        let listing = self.git.read(host, &["submodule", "status", "--recursive"])?;
        let stale = listing.lines().filter(|line| line.starts_with(['-', '+']));
        Ok(stale.filter_map(|line| line.split_once(' ')?.1.split(" (").next()).map(String::from).collect())
    }

    pub fn update_submodules(&self, on: &mut Apply) -> Result<()> {
        let stale = self.stale_submodules(on.host)?;
        if !stale.is_empty() {
            self.git.run(on.host, &["submodule", "--quiet", "sync", "--recursive"])?;
            self.git.run(on.host, &["submodule", "update", "--init", "--recursive"])?;
            on.changed("submodules", stale);
        }
        Ok(())
    }
}
