//! The REST API that LXD and Incus share.

use camino::{Utf8Path, Utf8PathBuf};

use crate::arguments::{FromValue, NonEmpty, arguments};
use crate::error::{Error, Result, error};
use crate::states::file::path::expand;
use crate::system::socket_http::{Answer, Authority, Body, Daemon, escaped};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// The address that trees give for "this machine", wherever its socket really is.
const CLASSIC_SOCKET: &str = "/var/lib/lxd/unix.socket";
const SOCKETS: [&str; 4] = [
    "/var/snap/lxd/common/lxd/unix.socket",
    CLASSIC_SOCKET,
    "/var/lib/incus/unix.socket",
    "/run/incus/unix.socket",
];

arguments! {
    /// Which server is meant.
    pub(super) struct Remote {
        /// The server's socket or its `https://` address; by default this machine's.
        remote_addr: NonEmpty<String>,
        /// The client's certificate, for an `https://` address.
        cert: NonEmpty<String>,
        /// The client's key.
        key: NonEmpty<String>,
        /// Whether to check the server's certificate, or a file to check it against.
        verify_cert: Value = true,
    }
}

impl Remote {
    pub fn server(&self, host: &Reader) -> Result<Server> {
        let login = [&self.remote_addr, &self.cert, &self.key].map(|it| it.0.as_deref());
        Server::find(host, login, &self.verify_cert)
    }
}

#[derive(Clone)]
pub(crate) struct Server {
    daemon: Daemon,
    /// What `GET /1.0` said.
    pub about: Map,
}

/// Where the API keeps one thing: `kind` is such as `instances` or `images/aliases`.
pub(crate) fn place(kind: &str, name: &str) -> String {
    format!("/1.0/{kind}/{}", escaped(name))
}

fn refusal(said: impl std::fmt::Display) -> Error {
    error!("LXD said: {said}").hint("check the arguments, and the daemon's log")
}

fn local_socket(host: &Reader) -> Utf8PathBuf {
    let chosen = ["LXD_DIR", "INCUS_DIR"].iter().find_map(|name| host.variable(name));
    let found = || SOCKETS.into_iter().find(|socket| host.entry(*socket).is_ok_and(|it| it.is_some()));
    chosen.map_or_else(
        || found().unwrap_or(CLASSIC_SOCKET).into(),
        |folder| Utf8Path::new(&folder).join("unix.socket"),
    )
}

impl Server {
    /// From Salt's `remote_addr`, `cert` and `key`, and its `verify_cert`.
    pub fn find(
        host: &Reader,
        [address, certificate, key]: [Option<&str>; 3],
        verify: &Value,
    ) -> Result<Self> {
        let daemon = match address {
            None | Some(CLASSIC_SOCKET) => Daemon::Socket(local_socket(host)),
            Some(socket) if socket.starts_with('/') => Daemon::Socket(socket.into()),
            Some(url) => {
                let Some((certificate, key)) = certificate.zip(key).filter(|_| url.starts_with("https://"))
                else {
                    return Err(error!("{url} is not an https:// address with a `cert` and a `key`")
                        .hint("give all three"));
                };
                let authority = match bool::from_value(verify.clone()) {
                    Ok(true) => Authority::System,
                    Ok(false) => Authority::Nobody,
                    Err(_) => Authority::File(verify.to_string()),
                };
                let (certificate, key) = (expand(host, certificate)?, expand(host, key)?);
                Daemon::Remote { url: url.trim_end_matches('/').to_owned(), certificate, key, authority }
            }
        };
        let server = Self { daemon, about: Map::new() };
        let unanswered = |cause: Error| cause.hint("install and start LXD or Incus").unanswered();
        let about = server.object(host, "/1.0").map_err(unanswered)?.unwrap_or_default();
        Ok(Self { about, ..server })
    }

    pub fn is_incus(&self) -> bool {
        self.about.traverse("environment:server", ":").and_then(Value::as_str) == Some("incus")
    }

    /// Where another server reaches this one, and the certificate that it will see.
    pub fn public_address(&self) -> Result<(String, Value)> {
        let listed =
            self.about.traverse("environment:addresses:0", ":").map(|address| format!("https://{address}"));
        let address = match &self.daemon {
            Daemon::Remote { url, .. } => Some(url.clone()),
            Daemon::Socket(_) => listed,
        };
        let address = address.ok_or_else(|| {
            error!("{} does not listen on the network", self.daemon).hint("set core.https_address")
        })?;
        Ok((address, self.about.traverse("environment:certificate", ":").into()))
    }

    fn metadata(answer: &Answer) -> Result<Value> {
        let reply = answer.json()?;
        if answer.status >= 400 {
            return Err(refusal(reply.get("error").unwrap_or(&answer.status.into())));
        }
        Ok(reply.get("metadata").into())
    }

    fn fetch(&self, host: &Reader, path: &str) -> Result<Answer> {
        self.daemon.ask(host, "GET", path, &[], Body::Json(&Value::None))
    }

    pub fn get(&self, host: &Reader, path: &str) -> Result<Value> {
        Self::metadata(&self.fetch(host, path)?)
    }

    /// `None` if there is no such thing.
    pub fn object(&self, host: &Reader, path: &str) -> Result<Option<Map>> {
        let answer = self.fetch(host, path)?;
        if answer.status == 404 { Ok(None) } else { Ok(Self::metadata(&answer)?.as_map().cloned()) }
    }

    /// A file or a log, as it is.
    pub fn bytes(&self, host: &Reader, path: &str) -> Result<Vec<u8>> {
        let answer = self.fetch(host, path)?;
        if answer.status >= 400 {
            Self::metadata(&answer)?;
        }
        Ok(answer.body)
    }

    /// Returns the operation, if there is one, without waiting for it.
    pub fn begin(&self, host: &Writer, method: &str, path: &str, body: impl Into<Value>) -> Result<Value> {
        Self::metadata(&self.daemon.ask(host, method, path, &[], Body::Json(&body.into()))?)
    }

    /// Makes a change, waits for its end, and returns what it gave.
    pub fn change(&self, host: &Writer, method: &str, path: &str, body: impl Into<Value>) -> Result<Value> {
        self.finish(host, &self.begin(host, method, path, body)?)
    }

    /// `headers` lack their prefix, which is each daemon's own.
    pub fn upload(&self, host: &Writer, path: &str, headers: &[String], file: &Utf8Path) -> Result<Value> {
        let prefix = if self.is_incus() { "X-Incus" } else { "X-LXD" };
        let headers: Vec<_> = headers.iter().map(|header| format!("{prefix}-{header}")).collect();
        self.finish(host, &Self::metadata(&self.daemon.ask(host, "POST", path, &headers, Body::File(file))?)?)
    }

    fn finish(&self, host: &Reader, begun: &Value) -> Result<Value> {
        let Some(id) = begun.get("class").and(begun.get("id")) else { return Ok(begun.clone()) };
        let ended = self.get(host, &(place("operations", &id.to_string()) + "/wait"))?;
        if ended.get("status_code").and_then(Value::as_int) != Some(200) {
            return Err(refusal(ended.get("err").unwrap_or(&Value::None)));
        }
        Ok(ended.get("metadata").into())
    }

    /// `action` is `start`, `stop`, `restart`, `freeze` or `unfreeze`.
    pub fn control(&self, host: &Writer, name: &str, action: &str, force: bool) -> Result<()> {
        let request = map! { "action" => action, "timeout" => 30, "force" => force };
        self.change(host, "PUT", &(place("instances", name) + "/state"), request).map(drop)
    }

    pub fn configure(&self, host: &Writer, key: &str, value: &str) -> Result<()> {
        self.change(host, "PATCH", "/1.0", map! { "config" => map! { key => value } }).map(drop)
    }
}
