//! `cp.*`: what the tree holds, and the text of its files.

use std::sync::Arc;
use std::time::Duration;

use super::hashutil::hex_digest;
use super::{Entry, Function, closed, entry};
use crate::arguments::{Arguments, Call, arguments};
use crate::error::{OrFail, Result, error};
use crate::render::Renderer;
use crate::render::renderer::Purpose;
use crate::tree::{self, Listing, SaltUrl, TreeFile};
use crate::value::{Map, Value, map};

pub(super) const FUNCTIONS: &[Entry] = &[
    closed::<CacheFile>("cp.cache_file"),
    closed::<CacheMaster>("cp.cache_master"),
    closed::<Environments>("cp.envs"),
    closed::<GetFileStr>("cp.get_file_str"),
    closed::<GetTemplate>("cp.get_template"),
    closed::<GetUrl>("cp.get_url"),
    closed::<HashFile>("cp.hash_file"),
    entry::<List>("cp.list_master", |call, on| Ok(list(call, on)?.files.iter().collect())).closed(),
    entry::<List>("cp.list_master_dirs", |call, on| Ok(list(call, on)?.directories.iter().collect()))
        .closed(),
    entry::<List>("cp.list_master_symlinks", |call, on| Ok(Map::from_iter(&list(call, on)?.links).into()))
        .closed(),
    closed::<ListStates>("cp.list_states"),
    closed::<StatFile>("cp.stat_file"),
];

/// The file at a `salt://` address.
pub(super) fn find(renderer: &Renderer, url: &str, saltenv: Option<&str>) -> Result<Option<Arc<TreeFile>>> {
    let SaltUrl { env, path } = SaltUrl::parse(url, saltenv.unwrap_or(renderer.default_environment()))
        .ok_or_else(|| error!("{url} is not in the tree").hint("give a salt:// address"))?;
    renderer.roots().find(&env, &path)
}

arguments! {
    /// Lists the tree's environments.
    struct Environments {}
}

impl Function for Environments {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        Ok(renderer.roots().environments().into())
    }
}

arguments! {
    /// Lists the tree's files, directories or links.
    struct List {
        /// The environment.
        saltenv: Option<String>,
        /// Only paths that start like this.
        prefix: String = "",
    }
}

fn list(call: Call, renderer: &Renderer) -> Result<Arc<Listing>> {
    let List { saltenv, prefix } = List::bind(call)?;
    renderer
        .roots()
        .list(saltenv.as_deref().unwrap_or(renderer.default_environment()), prefix.trim_matches('/'))
}

arguments! {
    /// Lists the names of the tree's SLS files.
    struct ListStates {
        /// The environment.
        saltenv: Option<String>,
    }
}

impl Function for ListStates {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let environment = self.saltenv.as_deref().unwrap_or(renderer.default_environment());
        Ok(renderer.roots().sls_names(environment)?.iter().collect())
    }
}

arguments! {
    /// Gives the text of a file, or False if there is none.
    struct GetFileStr {
        /// A `salt://` or HTTP address, which the controller reads, or a path on the host.
        path: String,
        /// The environment.
        saltenv: Option<String>,
    }
}

impl Function for GetFileStr {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        match self.path.split_once("://").unwrap_or(("file", &self.path)) {
            ("salt", _) => match find(renderer, &self.path, self.saltenv.as_deref())? {
                Some(file) => Ok(file.text()?.into()),
                None => Ok(false.into()),
            },
            ("http" | "https", _) => download(&self.path).map(Value::from),
            ("file", path) => {
                let ask = |function| Ok(renderer.call(function, Call::positional([path]))?.value);
                if ask("file.file_exists")?.is_truthy() { ask("file.read") } else { Ok(false.into()) }
            }
            (scheme, _) => {
                Err(error!("brine cannot read {scheme}:// addresses").hint("use salt://, https:// or a path"))
            }
        }
    }
}

fn download(url: &str) -> Result<String> {
    const PATIENCE: Duration = Duration::from_secs(60);
    let settings = ureq::Agent::config_builder().tls_config(crate::tree::web::tls().build());
    let mut response = (settings.timeout_global(Some(PATIENCE)).build().new_agent().get(url).call())
        // What comes before an @ or after a ? may be a secret.
        .or_fail(|| {
            format!(
                "cannot get {}",
                url.split('?').next().and_then(|url| url.rsplit('@').next()).unwrap_or_default()
            )
        })?;
    response.body_mut().read_to_string().or_fail(|| "cannot read the response")
}

arguments! {
    /// Gives the text at an address (False if there is no such file), or copies it to the host.
    struct GetUrl {
        /// A `salt://` or HTTP address, or a path on the host.
        path: String,
        /// None for the text, which the controller fetches, or else where the host should put it; by default in its cache.
        dest: Value = "",
        /// The environment.
        saltenv: Option<String>,
        /// With `dest`, make the directories above it.
        makedirs: bool = false,
        /// With `dest`, the digest that a download must have.
        source_hash: Option<String>,
    }
}

impl Function for GetUrl {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let Self { path, dest, saltenv, makedirs, source_hash } = self;
        match dest.as_str() {
            Some("") => CacheFile { path, saltenv, source_hash }.call(renderer),
            Some(_) => {
                let named =
                    map! { "saltenv" => saltenv, "makedirs" => makedirs, "source_hash" => source_hash };
                Ok(renderer
                    .host
                    .call("cp.get_file", Call { positional: vec![path.into(), dest], named })?
                    .value)
            }
            None if source_hash.is_some() => {
                Err(error!("`source_hash` is checked only for a copy").hint("give a `dest`"))
            }
            None => GetFileStr { path, saltenv }.call(renderer),
        }
    }
}

arguments! {
    /// Copies a file to the host's cache, and gives where it is, or False if there is no such file.
    struct CacheFile {
        /// A `salt://` or web address. In pillar, a file of the pillar roots stays where it is.
        path: String,
        /// The environment.
        saltenv: Option<String>,
        /// The digest that a download must have.
        source_hash: Option<String>,
    }
    lacks: use_etag
}

impl Function for CacheFile {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let Self { path, saltenv, source_hash } = self;
        if renderer.purpose == Purpose::Pillar && path.starts_with("salt://") {
            let file = find(renderer, &path, saltenv.as_deref())?;
            return Ok(file.map_or(false.into(), |file| file.location.as_str().into()));
        }
        let named = map! { "saltenv" => saltenv, "source_hash" => source_hash };
        Ok(renderer.host.call("cp.cache_file", Call { positional: vec![path.into()], named })?.value)
    }
}

arguments! {
    /// Copies every file of an environment to the host's cache, and lists where they are.
    struct CacheMaster {
        /// The environment.
        saltenv: Option<String>,
    }
}

impl Function for CacheMaster {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let environment = self.saltenv.as_deref().unwrap_or(renderer.default_environment());
        let listing = renderer.roots().list(environment, "")?;
        let paths: Value = listing.files.iter().map(|path| format!("salt://{path}")).collect();
        let named = map! { "paths" => paths, "saltenv" => environment };
        Ok(renderer.host.call("cp.cache_files", Call::named(named))?.value)
    }
}

arguments! {
    /// Renders a template of the tree, writes it on the host, and gives where it went.
    struct GetTemplate {
        /// A `salt://` address.
        path: String,
        /// The absolute path to write, or a directory to write it in.
        dest: String,
        /// The engine.
        template: String = "jinja",
        /// The environment.
        saltenv: Option<String>,
        /// Make the directories above it.
        makedirs: bool = false,
        /// Variables for the template.
        .. variables,
    }
}

impl Function for GetTemplate {
    /// A source is rendered for a host only if the call names its engine, so the default is spelled out.
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let Self { path, dest, template, saltenv, makedirs, variables } = self;
        let named = map! { "template" => template, "saltenv" => saltenv, "makedirs" => makedirs, "context" => variables };
        Ok(renderer
            .host
            .call("cp.get_template", Call { positional: vec![path.into(), dest.into()], named })?
            .value)
    }
}

arguments! {
    /// Gives the digest of a file of the tree, or an empty string if there is none.
    struct HashFile {
        /// A `salt://` address.
        path: String,
        /// The environment.
        saltenv: Option<String>,
    }
}

impl Function for HashFile {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let Some(file) = find(renderer, &self.path, self.saltenv.as_deref())? else { return Ok("".into()) };
        let algorithm = renderer.opts().text("hash_type").unwrap_or("sha256");
        let digest = match algorithm {
            "sha256" => hex::encode(file.blob()?.sha256),
            other => hex_digest(other, &tree::read_bytes(&file.location)?)?,
        };
        Ok(map! { "hsum" => digest, "hash_type" => algorithm }.into())
    }
}

arguments! {
    /// Gives the mode of a file of the tree, or None if there is none.
    struct StatFile {
        /// A `salt://` address.
        path: String,
        /// The environment.
        saltenv: Option<String>,
        /// As octal digits rather than a number.
        octal: bool = true,
    }
}

impl Function for StatFile {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        const REGULAR_FILE: u32 = 0o100_000;
        Ok(match find(renderer, &self.path, self.saltenv.as_deref())? {
            Some(file) if self.octal => format!("{:04o}", file.mode()).into(),
            file => file.map(|file| REGULAR_FILE | file.mode()).into(),
        })
    }
}
