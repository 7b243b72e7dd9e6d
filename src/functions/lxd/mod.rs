//! `lxd.*`

pub(crate) mod server;

use camino::Utf8PathBuf;
use server::{Server, place, server_arguments};

use super::file::source::Payload;
use super::plan::OrError;
use super::{Entry, Function, Run, entry};
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::system::files::{Mode, Permissions};
use crate::system::socket_http::escaped;
use crate::system::{Reader, Writer};
use crate::value::{Value, map};

pub(super) static FUNCTIONS: &[Entry] = &[
    entry::<GetSetting>("lxd.config_get"),
    entry::<SetSetting>("lxd.config_set"),
    entry::<Execute>("lxd.container_execute"),
    entry::<GetFile>("lxd.container_file_get"),
    entry::<PutFile>("lxd.container_file_put"),
    entry::<Container>("lxd.container_get"),
    entry::<Containers>("lxd.container_list"),
    entry::<Restart>("lxd.container_restart"),
    entry::<Start>("lxd.container_start"),
    entry::<Stop>("lxd.container_stop"),
    entry::<Images>("lxd.image_list"),
    entry::<Profiles>("lxd.profile_list"),
    entry::<Version>("lxd.version"),
];

fn listing(server: &Server, host: &Reader, kind: &str, only_names: bool) -> Result<Returned> {
    let all = server.get(host, &format!("/1.0/{kind}?recursion=1"))?;
    Ok(if only_names { all.one_or_many().iter().map(|it| it.get("name")).collect() } else { all }.into())
}

fn file_place(container: &str, path: &str) -> String {
    format!("{}/files?path={}", place("instances", container), escaped(path))
}

server_arguments! {
    /// All containers.
    struct Containers {
        /// Only their names.
        list_names: bool = false,
    }
}

impl Function for Containers {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        listing(&self.server(host).or_error()?, host, "instances", self.list_names)
    }
}

server_arguments! {
    /// All profiles.
    struct Profiles {
        /// Only their names.
        list_names: bool = false,
    }
}

impl Function for Profiles {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        listing(&self.server(host).or_error()?, host, "profiles", self.list_names)
    }
}

server_arguments! {
    /// All images.
    struct Images {}
    lacks: list_aliases
}

impl Function for Images {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        listing(&self.server(host).or_error()?, host, "images", false)
    }
}

server_arguments! {
    /// All that the server knows of a container.
    struct Container {
        /// The container.
        name: String,
    }
}

impl Function for Container {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        Ok(map! { &self.name => self.server(host).or_error()?.get(host, &place("instances", &self.name))? }
            .into())
    }
}

server_arguments! {
    /// Starts a container.
    struct Start {
        /// The container.
        name: String,
    }
}

impl Function for Start {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        self.server(host).or_error()?.control(host, &self.name, "start", false).and(Ok(true.into()))
    }
}

server_arguments! {
    /// Restarts a container.
    struct Restart {
        /// The container.
        name: String,
    }
}

impl Function for Restart {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        self.server(host).or_error()?.control(host, &self.name, "restart", true).and(Ok(true.into()))
    }
}

server_arguments! {
    /// Stops a container.
    struct Stop {
        /// The container.
        name: String,
        /// Kill it.
        force: bool = true,
    }
    lacks: timeout
}

impl Function for Stop {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        self.server(host).or_error()?.control(host, &self.name, "stop", self.force).and(Ok(true.into()))
    }
}

server_arguments! {
    /// Runs a command in a container, and gives `exit_code`, `stdout` and `stderr`.
    struct Execute {
        /// The container.
        name: String,
        /// The program and its arguments.
        cmd: Vec<String>,
    }
}

impl Function for Execute {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        let server = self.server(host).or_error()?;
        let request = map! { "command" => self.cmd, "record-output" => true };
        let ended = server.change(host, "POST", &(place("instances", &self.name) + "/exec"), request)?;
        let code = ended.get("return").and_then(Value::as_int).unwrap_or(-1);
        let mut result = map! { "exit_code" => code };
        for (stream, number) in [("stdout", "1"), ("stderr", "2")] {
            let Some(log) = ended.get("output").and_then(|logs| logs.get(number)?.as_str()) else { continue };
            result.set(stream, String::from_utf8_lossy(&server.bytes(host, log)?).into_owned());
            server.change(host, "DELETE", log, ())?;
        }
        Ok(Returned { value: result.into(), succeeded: code == 0 })
    }
}

server_arguments! {
    /// Copies a file into a container.
    struct PutFile {
        /// The container.
        name: String,
        /// A path on the host, or a `salt://` address.
        src: String,
        /// The path in the container.
        dst: String,
        /// No effect, as in Salt: a file that is there is replaced.
        _overwrite: bool = false,
        /// Its mode, as a number whose digits are octal.
        mode: Option<Mode>,
        /// Its owner's id.
        uid: Option<u32>,
        /// Its group's id.
        gid: Option<u32>,
        /// The environment of a `salt://` file.
        _saltenv: Option<String>,
    }
    lacks: recursive
}

impl Function for PutFile {
    fn call(self, host: &Writer, run: &dyn Run) -> Result<Returned> {
        let file = Payload::at(host, run, &self.src, None)?.on_disk(host, run, "")?;
        let mode = self.mode.or(host.followed(file.path.as_path())?.map(|entry| entry.mode));
        let owner =
            [("uid", self.uid), ("gid", self.gid)].map(|(key, id)| format!("{key}: {}", id.unwrap_or(0)));
        let headers =
            Vec::from_iter(mode.map(|mode| format!("mode: {:04o}", mode.0)).into_iter().chain(owner));
        self.server(host)
            .or_error()?
            .upload(host, &file_place(&self.name, &self.dst), &headers, &file.path)
            .and(Ok(true.into()))
    }
}

server_arguments! {
    /// Copies a file out of a container.
    struct GetFile {
        /// The container.
        name: String,
        /// The path in the container.
        src: String,
        /// The path on the host.
        dst: Utf8PathBuf,
        /// Replace a file that is there.
        overwrite: bool = false,
        /// Its mode, as a number whose digits are octal.
        mode: Option<Mode>,
        /// Its owner's id.
        uid: Option<u32>,
        /// Its group's id.
        gid: Option<u32>,
    }
}

impl Function for GetFile {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        if !self.overwrite && host.entry(self.dst.as_path())?.is_some() {
            return Err(error!("{} exists", self.dst).hint("set `overwrite: True`"));
        }
        let bytes = self.server(host).or_error()?.bytes(host, &file_place(&self.name, &self.src))?;
        let wanted = Permissions { mode: self.mode.or(Some(Mode(0o600))), uid: self.uid, gid: self.gid };
        host.replace_file(&self.dst, &*bytes, wanted).and(Ok(true.into()))
    }
}

server_arguments! {
    /// One of the server's settings.
    struct GetSetting {
        /// The setting.
        name: String,
    }
}

impl Function for GetSetting {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        Ok(Value::from(self.server(host).or_error()?.about.get("config").and_then(|all| all.get(&self.name)))
            .into())
    }
}

server_arguments! {
    /// Changes one of the server's settings.
    struct SetSetting {
        /// The setting.
        name: String,
        /// Its value.
        value: String,
    }
}

impl Function for SetSetting {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        self.server(host).or_error()?.configure(host, &self.name, &self.value).and(Ok(true.into()))
    }
}

server_arguments! {
    /// The server's version.
    struct Version {}
}

impl Function for Version {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        Ok(Value::from(self.server(host).or_error()?.about.traverse("environment:server_version", ":"))
            .into())
    }
}
