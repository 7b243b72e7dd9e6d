//! Reading from Vault's key-value engine, version 1 or 2.

use std::collections::HashMap;
use std::sync::Mutex;

use super::paths::expand_home;
use super::web::{Client, Trust, path_segment};
use crate::error::{Result, error};
use crate::secrets::{self, stand_in};
use crate::sync::locked;
use crate::value::json::{self, JsonOptions};
use crate::value::{Map, Value, map};

/// One login for the run. Each secret is fetched once, however many hosts get it.
pub(crate) struct Vault {
    client: Client,
    url: String,
    /// The path of each engine met so far, with its `/`, and whether it keeps versions.
    mounts: Mutex<Vec<(String, bool)>>,
    secrets: Mutex<HashMap<String, Option<Map>>>,
}

impl Vault {
    /// `settings` is the `vault` block of the configuration, in its present or its older form.
    pub(super) fn log_in(settings: &Map) -> Result<Self> {
        if stand_in::is_on() {
            let (mounts, secrets, url) = Default::default();
            return Ok(Self { client: Client::new(&Trust::Public, Vec::new())?, url, mounts, secrets });
        }
        let server =
            |name: &str| settings.get("server").and_then(|server| server.get(name)).or(settings.get(name));
        let auth = |name: &str| settings.get("auth")?.get(name);
        let text = |given: Option<&Value>, variable: &str| {
            let given = given.filter(|value| value.is_truthy()).map(Value::to_string);
            given.or_else(|| std::env::var(variable).ok()).filter(|text| !text.is_empty())
        };
        let url = text(server("url"), "VAULT_ADDR").ok_or_else(|| {
            error!("Vault's address is not set").hint("set vault:server:url, or VAULT_ADDR")
        })?;
        let trust = match server("verify") {
            Some(Value::Bool(false)) => Trust::Anyone,
            given => match text(given.filter(|value| value.as_str().is_some()), "VAULT_CACERT") {
                Some(path) => Trust::Authorities(expand_home(path.as_ref())),
                None => Trust::Public,
            },
        };
        let mut headers = vec![("X-Vault-Request".to_owned(), "true".to_owned())];
        headers.extend(
            text(server("namespace"), "VAULT_NAMESPACE").map(|name| ("X-Vault-Namespace".into(), name)),
        );
        let mut client = Client::new(&trust, headers)?;
        let url = format!("{}/v1", url.trim_end_matches('/'));
        let token = match auth("method").and_then(Value::as_str).unwrap_or("token") {
            "token" => text(auth("token"), "VAULT_TOKEN"),
            "approle" => {
                let mount = auth("approle_mount").and_then(Value::as_str).unwrap_or("approle");
                let login = map! { "role_id" => auth("role_id"), "secret_id" => auth("secret_id") };
                let body = json::dumps(&login.into(), &JsonOptions::default());
                let answer =
                    client.request(&format!("{url}/auth/{mount}/login"), Some(&body))?.successful()?;
                json::loads(&answer)?.traverse("auth:client_token", ":").map(Value::to_string)
            }
            other => {
                return Err(error!("brine cannot log in to Vault by '{other}'").hint("use token or approle"));
            }
        };
        let token = token.ok_or_else(|| {
            error!("there is no token for Vault").hint("set vault:auth:token, or VAULT_TOKEN")
        })?;
        secrets::learn_text(&token);
        client.headers.push(("X-Vault-Token".into(), token.trim().into()));
        Ok(Self { client, url, mounts: Mutex::default(), secrets: Mutex::default() })
    }

    /// The newest version of a secret; `None` if there is none.
    pub fn read(&self, path: &str) -> Result<Option<Map>> {
        if stand_in::is_on() {
            stand_in::note_hidden_keys();
            return Ok(Some(Map::new()));
        }
        let parts: Vec<_> =
            path.split('/').filter(|part| !part.is_empty()).map(path_segment).collect::<Result<_>>()?;
        let path = parts.join("/");
        if let Some(known) = locked(&self.secrets).get(&path) {
            return Ok(known.clone());
        }
        let (mount, versioned) = self.mount_of(&path)?;
        let address = match path.strip_prefix(&mount) {
            Some(inside) if versioned && !inside.starts_with("data/") => format!("{mount}data/{inside}"),
            _ => path.clone(),
        };
        let answer = self.client.request(&format!("{}/{address}", self.url), None)?;
        let mut secret = None;
        if answer.status != 404 {
            let answer = json::loads(&answer.successful()?)?;
            let data =
                answer.traverse(if versioned { "data:data" } else { "data" }, ":").and_then(Value::as_map);
            secret = Some(data.cloned().ok_or_else(|| error!("what Vault has at {path} is not a secret"))?);
        }
        secrets::learn_decrypted(&secret.clone().into());
        Ok(locked(&self.secrets).entry(path).or_insert(secret).clone())
    }

    fn mount_of(&self, path: &str) -> Result<(String, bool)> {
        let mut mounts = locked(&self.mounts);
        if let Some(known) = mounts.iter().find(|(mount, _)| path.starts_with(mount)) {
            return Ok(known.clone());
        }
        let answer = self.client.request(&format!("{}/sys/internal/ui/mounts/{path}", self.url), None)?;
        let answer = json::loads(&answer.successful()?)?;
        let field = |name| answer.traverse(name, ":").and_then(Value::as_str);
        let mount = field("data:path")
            .ok_or_else(|| error!("Vault names no engine for {path}").hint("check its address"))?;
        let found = (mount.to_owned(), field("data:options:version") == Some("2"));
        mounts.push(found.clone());
        Ok(found)
    }
}
