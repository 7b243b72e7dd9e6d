//! The settings of a git remote, and which of its commits each environment gets.

use std::sync::Arc;

use super::repository::{Address, Checkout, Repository};
use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::pattern::{Flags, Regex, wildcard};
use crate::tree::config::flattened;
use crate::tree::paths::{expand_home, normalized};
use crate::tree::roots::{ANY_ENV, Layer};
use crate::tree::{Config, web};
use crate::value::{Map, Value};

/// What a remote may set, and what `gitfs_*` and `git_pillar_*` set for all of them.
const OPTIONS: &[&str] = &[
    "all_saltenvs",
    "base",
    "disable_saltenv_mapping",
    "env",
    "fallback",
    "insecure_auth",
    "mountpoint",
    "password",
    "privkey",
    "proxy",
    "ref_types",
    "root",
    "saltenv",
    "saltenv_blacklist",
    "saltenv_whitelist",
    "ssl_verify",
    "user",
    "passphrase",
    "refspecs",
    // These make no difference to what is served.
    "depth",
    "name",
    "pubkey",
    "update_interval",
];

pub(in crate::tree) struct Remote {
    repository: Arc<Repository>,
    /// Its own, over those for all remotes.
    options: Map,
    /// The `ref`, `root` and `mountpoint` that `saltenv` gives to each environment.
    by_env: Map,
    allowed: Vec<(String, Option<Regex>)>,
    barred: Vec<(String, Option<Regex>)>,
}

/// One item of a list of remotes: a name, alone or with a list of options.
fn name_and_options(item: &Value) -> Result<(String, Map)> {
    let (name, options) = match item {
        Value::Str(name) => return Ok((name.clone(), Map::new())),
        Value::Map(entries) if let (1, Some((name, options))) = (entries.len(), entries.first()) => {
            (name, options)
        }
        _ => {
            return Err(error!("a remote is malformed")
                .hint("write '- URL', or '- URL:' with its options indented below"));
        }
    };
    let options = flattened(options);
    match options.keys().map(Value::to_string).find(|name| !OPTIONS.contains(&name.as_str())) {
        Some(unknown) => Err(error!("a remote has no option '{unknown}'")
            .suggest(&unknown, OPTIONS)
            .hint("choose its branch, tag or commit with 'base'")),
        None => Ok((name.to_string(), options)),
    }
}

fn text(options: &Map, name: &str) -> Option<String> {
    options.given(name).map(Value::to_string).filter(|text| !text.is_empty())
}

fn address(url: &str, options: &Map) -> Result<Address> {
    if options.flag("passphrase") {
        return Err(
            error!("brine does not support a remote's 'passphrase'").hint("load the key into ssh-agent")
        );
    }
    if options.flag("refspecs") {
        return Err(
            error!("brine does not support 'refspecs'").hint("remove it: all branches and tags are fetched")
        );
    }
    let mut settings = Vec::new();
    if let Some(user) = text(options, "user") {
        if url.starts_with("http://") && !options.flag("insecure_auth") {
            return Err(
                error!("a password would be sent in the clear").hint("use https, or set insecure_auth")
            );
        }
        let login = web::basic_auth(&user, &text(options, "password").unwrap_or_default());
        settings.push(("http.extraHeader", format!("Authorization: {login}")));
        settings.push(("http.followRedirects", "false".into()));
    }
    if let Some(key) = text(options, "privkey") {
        let key = expand_home(key.as_ref());
        let quoted = shlex::try_quote(key.as_str()).map_err(|cause| error!("privkey: {cause}"))?;
        settings.push(("core.sshCommand", format!("ssh -o BatchMode=yes -o IdentitiesOnly=yes -i {quoted}")));
    }
    settings.extend(text(options, "proxy").map(|proxy| ("http.proxy", proxy)));
    if options.given("ssl_verify").is_some_and(|verify| !verify.is_truthy()) {
        settings.push(("http.sslVerify", "false".into()));
    }
    Ok(Address { url: url.into(), settings })
}

impl Remote {
    /// Fetches all of `gitfs_remotes`, several at a time.
    pub fn for_states(config: &Config) -> Result<Vec<Self>> {
        const SETTING: &str = "gitfs_remotes";
        const AT_ONCE: usize = 8;
        let open = |item: &Value| {
            name_and_options(item).and_then(|(url, own)| Self::open(config, "gitfs", &url, own))
        };
        let mut remotes = Vec::new();
        for batch in config.setting::<Vec<Value>>(SETTING)?.chunks(AT_ONCE) {
            let opened: Result<Vec<Self>> = std::thread::scope(|scope| {
                let threads: Vec<_> = batch.iter().map(|item| scope.spawn(|| open(item))).collect();
                threads
                    .into_iter()
                    .map(|thread| thread.join().map_err(|_| error!("fetching broke off"))?)
                    .collect()
            });
            remotes.extend(opened.map_err(|error| config.blame(SETTING, error))?);
        }
        // A pinned commit that is missing should stop the run at once.
        for remote in &remotes {
            remote.layer("base").map_err(|error| config.blame(SETTING, error))?;
        }
        Ok(remotes)
    }

    fn open(config: &Config, prefix: &str, url: &str, own: Map) -> Result<Self> {
        let shared = |name: &str| config.get(&format!("{prefix}_{name}"));
        let mut by_env = Map::new();
        for (env, settings) in
            [shared("saltenv"), own.get("saltenv")].into_iter().flatten().flat_map(flattened)
        {
            let slot = by_env.entry(env.to_string().into()).or_default();
            *slot = flattened(slot).into_iter().chain(flattened(&settings)).collect::<Map>().into();
        }
        let mut options: Map = OPTIONS.iter().filter_map(|name| Some((*name, shared(name)?))).collect();
        // Salt's default is only a guess, so a repository may lack it.
        if options.text("base") == Some("master") {
            options.take("base");
        }
        options.extend(own);
        let patterns = |name| -> Result<Vec<_>> {
            let listed = Vec::<String>::from_value(options.get(name).cloned().unwrap_or_default())?;
            let with_regex =
                |text: &String| (text.clone(), Regex::new(&format!("(?:{text})\\Z"), Flags::NONE).ok());
            Ok(listed.iter().map(with_regex).collect())
        };
        let (allowed, barred) = (patterns("saltenv_whitelist")?, patterns("saltenv_blacklist")?);
        let repository = config.repositories().open(config, &address(url, &options)?)?;
        Ok(Self { repository, options, by_env, allowed, barred })
    }

    fn base(&self) -> String {
        text(&self.options, "base").unwrap_or_else(|| "master".into())
    }

    fn takes(&self, kind: &str) -> bool {
        self.options.given("ref_types").is_none_or(|kinds| kinds.one_or_many().contains(&kind.into()))
    }

    fn exposes(&self, env: &str) -> bool {
        let names = |(text, regex): &(String, Option<Regex>)| {
            wildcard(text, env)
                || regex.as_ref().is_some_and(|regex| matches!(regex.match_start(env), Ok(Some(_))))
        };
        (self.allowed.is_empty() || self.allowed.iter().any(names)) && !self.barred.iter().any(names)
    }

    /// Each branch and tag is an environment of its name, apart from the one that is `base`.
    pub fn environments(&self) -> Vec<String> {
        let base = self.base();
        let named = self.repository.refs.iter().filter_map(|full| {
            let branch = full.strip_prefix("refs/heads/").filter(|_| self.takes("branch"));
            branch.or_else(|| full.strip_prefix("refs/tags/").filter(|_| self.takes("tag")))
        });
        let mapped = named.filter(|name| *name != base && !self.options.flag("disable_saltenv_mapping"));
        let all = mapped.map(String::from).chain(self.by_env.keys().map(Value::to_string));
        all.filter(|env| self.exposes(env)).collect()
    }

    pub fn layer(&self, env: &str) -> Result<Option<Layer>> {
        if !self.exposes(env) {
            return Ok(None);
        }
        let own = self.by_env.get(env).and_then(Value::as_map).cloned().unwrap_or_default();
        let pinned = text(&self.options, "all_saltenvs").or_else(|| text(&own, "ref"));
        match pinned.or_else(|| text(&self.options, "base").filter(|_| env == "base")) {
            Some(name) => self.layer_at(&name, true, &own),
            None if env == "base" => self.layer_at(&self.base(), false, &own),
            None if self.options.flag("disable_saltenv_mapping") => Ok(None),
            None => self.layer_at(env, false, &own),
        }
    }

    fn layer_at(&self, name: &str, required: bool, own: &Map) -> Result<Option<Layer>> {
        let mut commit = self.commit(name)?;
        if let (None, Some(fallback)) = (&commit, text(&self.options, "fallback")) {
            commit = self.commit(&fallback)?;
        }
        let Some(commit) = commit else {
            let known = self.repository.refs.iter().filter_map(|full| full.splitn(3, '/').nth(2));
            let missing = || {
                error!("{} has no branch, tag or commit '{name}'", self.repository.name).suggest(name, known)
            };
            return if required {
                Err(missing().hint("correct the name; quote it if it looks like a number"))
            } else {
                Ok(None)
            };
        };
        let folder = |option| {
            let given = text(own, option).or_else(|| text(&self.options, option)).unwrap_or_default();
            let path = normalized(given.trim_start_matches("salt://").trim_start_matches('/'));
            let path =
                path.ok_or_else(|| error!("the {option} '{given}' climbs out").hint("leave out the '..'"));
            path.map(|path| if path.is_empty() { path } else { path + "/" })
        };
        let checkout = Checkout { repository: self.repository.clone(), commit, root: folder("root")? };
        let (top, mountpoint) = (checkout.top(), folder("mountpoint")?);
        Ok(Some(Layer {
            folder: top.join(&checkout.root),
            mountpoint,
            fence: Some(top),
            checkout: Some(checkout),
        }))
    }

    fn commit(&self, name: &str) -> Result<Option<String>> {
        for (kind, prefix) in [("branch", "refs/heads/"), ("tag", "refs/tags/"), ("sha", "")] {
            let full = format!("{prefix}{name}");
            let is_possible = match kind {
                "sha" => name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit()),
                _ => self.repository.refs.binary_search(&full).is_ok(),
            };
            if is_possible && self.takes(kind) {
                return self.repository.object(&format!("{full}^{{commit}}"));
            }
        }
        Ok(None)
    }
}

/// Each of `winrepo_remotes_ng`, mounted where Salt's runner would clone it.
pub(in crate::tree) fn winrepo_layers(config: &Config) -> Result<Vec<Layer>> {
    const SETTING: &str = "winrepo_remotes_ng";
    let default_branch: String = config.setting("winrepo_branch")?;
    let layer = |item: &Value| {
        let (name, own) = name_and_options(item)?;
        let (branch, url) = name.split_once(char::is_whitespace).unwrap_or((&default_branch, &name));
        let last = url.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
        let mountpoint = config.winrepo_folder()? + last.trim_end_matches(".git");
        let place = crate::value::map! { "mountpoint" => mountpoint };
        Remote::open(config, "winrepo", url.trim(), own)?.layer_at(branch, true, &place)
    };
    let layers = config.setting::<Vec<Value>>(SETTING)?.iter().map(layer).collect::<Result<Vec<_>>>();
    Ok(layers.map_err(|error| config.blame(SETTING, error))?.into_iter().flatten().collect())
}

impl Config {
    /// A path in the state tree that ends in `/`.
    pub fn winrepo_folder(&self) -> Result<String> {
        let address: String = self.setting("winrepo_source_dir")?;
        Ok(format!("{}/", address.trim_start_matches("salt://").trim_matches('/')))
    }
}

/// The environment and layer of each `BRANCH URL`. The branch `__env__` stands for `asked_for`.
pub(in crate::tree) fn pillar_layers(
    config: &Config,
    remotes: &[Value],
    asked_for: &str,
) -> Result<Vec<(String, Layer)>> {
    let default_branch: String = config.setting("git_pillar_branch")?;
    let mut layers = Vec::new();
    for item in remotes {
        let (name, own) = name_and_options(item)?;
        let (branch, url) = name.split_once(char::is_whitespace).unwrap_or((&default_branch, &name));
        let remote = Remote::open(config, "git_pillar", url.trim(), own)?;
        let (env, layer) = match branch {
            ANY_ENV => (asked_for, remote.layer(asked_for)?),
            _ => (
                if branch == remote.base() { "base" } else { branch },
                remote.layer_at(branch, true, &Map::new())?,
            ),
        };
        let env = text(&remote.options, "env")
            .map_or_else(|| env.to_owned(), |own| own.replace(ANY_ENV, asked_for));
        layers.extend(layer.map(|layer| (env, layer)));
    }
    Ok(layers)
}
