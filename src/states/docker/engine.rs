//! The Docker Engine's API. Pulls and builds go through its client, which knows the registries' logins.

use crate::error::{Error, Result, error};
use crate::system::process::Command;
use crate::system::socket_http::{Answer, Body, Daemon, escaped};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};

#[derive(Clone)]
pub(crate) struct Engine {
    daemon: Daemon,
    /// Such as `/v1.45`.
    prefix: String,
}

/// The last minor version of the API that has every setting which brine uses. 1.52 dropped a container's MAC address.
const NEWEST_API: u32 = 51;

/// Where the API keeps one thing: `kind` is `containers`, `images`, `networks` or `volumes`.
pub(crate) fn place(kind: &str, name: &str) -> String {
    format!("/{kind}/{}", escaped(name))
}

/// The value at a path such as `State:Running`; `None` if there is none.
pub(crate) fn field<'a>(object: &'a Map, path: &str) -> &'a Value {
    object.traverse(path, ":").unwrap_or(&Value::None)
}

/// Without a tag, the client would act on all of them.
pub(crate) fn with_tag(image: &str, tag: Option<&str>) -> String {
    let is_tagged = image.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
    match tag {
        Some(tag) => format!("{image}:{tag}"),
        None if is_tagged => image.to_owned(),
        None => format!("{image}:latest"),
    }
}

impl Engine {
    pub fn find(host: &Reader) -> Result<Self> {
        let address = host.variable("DOCKER_HOST").filter(|address| !address.is_empty());
        let address = address.as_deref().unwrap_or("unix:///var/run/docker.sock");
        let socket = address.strip_prefix("unix://").ok_or_else(|| {
            error!("DOCKER_HOST is not a Unix socket").hint("apply the state on the engine's own host")
        })?;
        let mut engine = Self { daemon: Daemon::Socket(socket.into()), prefix: String::new() };
        let unanswered = |cause: Error| cause.hint("install and start Docker").unanswered();
        let about = engine.get(host, "/version").map_err(unanswered)?;
        let minor = |key| about.get(key)?.as_str()?.strip_prefix("1.")?.parse::<u32>().ok();
        let chosen = minor("ApiVersion")
            .map(|own| own.min(NEWEST_API).max(minor("MinAPIVersion").unwrap_or_default()));
        engine.prefix = chosen.map(|minor| format!("/v1.{minor}")).unwrap_or_default();
        Ok(engine)
    }

    fn raw(&self, host: &Reader, method: &str, path: &str, body: &Value) -> Result<Answer> {
        self.daemon.ask(host, method, &format!("{}{path}", self.prefix), &[], Body::Json(body))
    }

    fn checked(answer: Answer) -> Result<Answer> {
        if answer.status < 400 {
            return Ok(answer);
        }
        let said = answer.json().ok().and_then(|it| it.get("message").map(Value::to_string));
        let said = said.unwrap_or_else(|| format!("status {}", answer.status));
        Err(error!("Docker said: {said}").hint("check the arguments, and the engine's log"))
    }

    pub fn get(&self, host: &Reader, path: &str) -> Result<Value> {
        Self::checked(self.raw(host, "GET", path, &Value::None)?)?.json()
    }

    /// `None` if there is no such thing.
    pub fn inspect(&self, host: &Reader, kind: &str, name: &str) -> Result<Option<Map>> {
        let suffix = if ["containers", "images"].contains(&kind) { "/json" } else { "" };
        let answer = self.raw(host, "GET", &(place(kind, name) + suffix), &Value::None)?;
        if answer.status == 404 {
            return Ok(None);
        }
        let found = Self::checked(answer)?.json()?.as_map().cloned();
        // The engine takes a name such as `db` for the start of something else's id.
        let is_it = |it: &Map| {
            kind == "images"
                || name.len() >= 12
                || it.text("Name").is_some_and(|own| own.trim_start_matches('/') == name)
        };
        Ok(found.filter(is_it))
    }

    /// As [`Self::inspect`], for what must exist.
    pub fn existing(&self, host: &Reader, kind: &str, name: &str) -> Result<Map> {
        let missing = || error!("Docker has nothing called {name} among its {kind}").hint("check the name");
        self.inspect(host, kind, name)?.ok_or_else(missing)
    }

    pub fn post(&self, host: &Writer, path: &str, body: impl Into<Value>) -> Result<Value> {
        Self::checked(self.raw(host, "POST", path, &body.into())?)?.json()
    }

    pub fn delete(&self, host: &Writer, path: &str) -> Result<()> {
        Self::checked(self.raw(host, "DELETE", path, &Value::None)?).map(drop)
    }

    /// Does `verb`, such as `start` or `stop?t=5`, to a container.
    pub fn control(&self, host: &Writer, name: &str, verb: &str) -> Result<()> {
        self.post(host, &format!("{}/{verb}", place("containers", name)), ()).map(drop)
    }

    pub fn stop(&self, host: &Writer, name: &str, seconds: Option<u32>) -> Result<()> {
        self.control(
            host,
            name,
            &seconds.map_or_else(|| "stop".into(), |seconds| format!("stop?t={seconds}")),
        )
    }

    pub fn signal(&self, host: &Writer, name: &str, signal: &str) -> Result<()> {
        self.control(host, name, &format!("kill?signal={}", escaped(signal)))
    }

    /// Stops a container in good order, and removes it. Its volumes stay.
    pub fn remove_container(&self, host: &Writer, name: &str, seconds: Option<u32>) -> Result<()> {
        let Some(container) = self.inspect(host, "containers", name)? else { return Ok(()) };
        if field(&container, "State:Paused").is_truthy() {
            self.control(host, name, "unpause")?;
        }
        self.stop(host, name, seconds)?;
        if field(&container, "HostConfig:AutoRemove").is_truthy()
            && field(&container, "State:Running").is_truthy()
        {
            // It is the engine that removes it now, and may have done so already.
            let wait = format!("{}/wait?condition=removed", place("containers", name));
            return self.raw(host, "POST", &wait, &Value::None).map(drop);
        }
        self.delete(host, &place("containers", name))
    }

    /// Both of a container's streams, in order.
    pub fn logs(&self, host: &Reader, name: &str, has_terminal: bool) -> Result<String> {
        let path = format!("{}/logs?stdout=1&stderr=1", place("containers", name));
        let body = Self::checked(self.raw(host, "GET", &path, &Value::None)?)?.body;
        if has_terminal {
            return Ok(String::from_utf8_lossy(&body).into());
        }
        let (mut text, mut rest) = (Vec::new(), &body[..]);
        // Each piece has eight bytes in front, of which the last four are its length.
        while let Some((&[.., a, b, c, d], after)) = rest.split_first_chunk::<8>() {
            let (piece, after) = after.split_at(after.len().min(u32::from_be_bytes([a, b, c, d]) as usize));
            text.extend(piece);
            rest = after;
        }
        Ok(String::from_utf8_lossy(&text).into())
    }

    pub fn image_id(&self, host: &Reader, image: &str) -> Result<Option<String>> {
        Ok(self.inspect(host, "images", image)?.and_then(|it| it.text("Id").map(String::from)))
    }
}

pub(crate) fn pull(host: &Writer, image: &str) -> Result<()> {
    host.execute(&Command::new("docker").args(["pull", "--quiet", "--", &with_tag(image, None)]))?
        .checked()
        .map(drop)
}
