//! `lxd.*`

use camino::Utf8PathBuf;

use super::server::{Remote, Server, place};
use crate::arguments::Source;
use crate::contract::{Run, functions};
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::states::file::source::Payload;
use crate::system::files::{Mode, Permissions};
use crate::system::socket_http::escaped;
use crate::system::{Reader, Writer};
use crate::value::{Value, map};

functions! {
    /// One of the server's settings.
    "lxd.config_get" GetSetting {
        /// The setting.
        name: String,
        connection: ..Remote,
    } => config_get(given, host);

    /// Changes one of the server's settings.
    "lxd.config_set" SetSetting {
        /// The setting.
        name: String,
        /// Its value.
        value: String,
        connection: ..Remote,
    } => config_set(given, host);

    /// Runs a command in a container, and gives `exit_code`, `stdout` and `stderr`.
    "lxd.container_execute" Execute {
        /// The container.
        name: String,
        /// The program and its arguments.
        cmd: Vec<String>,
        connection: ..Remote,
    } => container_execute(given, host);

    /// Copies a file out of a container.
    "lxd.container_file_get" GetFile {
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
        connection: ..Remote,
    } => container_file_get(given, host);

    /// Copies a file into a container.
    "lxd.container_file_put" PutFile {
        /// The container.
        name: String,
        /// A path on the host, or a `salt://` address.
        src: Source<String>,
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
        connection: ..Remote,
    } lacks(recursive) => container_file_put(given, host, run);

    /// All that the server knows of a container.
    "lxd.container_get" Container {
        /// The container.
        name: String,
        connection: ..Remote,
    } => container_get(given, host);

    /// All containers.
    "lxd.container_list" Containers {
        /// Only their names.
        list_names: bool = false,
        connection: ..Remote,
    } => container_list(given, host);

    /// Restarts a container.
    "lxd.container_restart" Restart {
        /// The container.
        name: String,
        connection: ..Remote,
    } => container_restart(given, host);

    /// Starts a container.
    "lxd.container_start" Start {
        /// The container.
        name: String,
        connection: ..Remote,
    } => container_start(given, host);

    /// Stops a container.
    "lxd.container_stop" Stop {
        /// The container.
        name: String,
        /// Kill it.
        force: bool = true,
        connection: ..Remote,
    } lacks(timeout) => container_stop(given, host);

    /// All images.
    "lxd.image_list" Images {
        connection: ..Remote,
    } lacks(list_aliases) => image_list(given, host);

    /// All profiles.
    "lxd.profile_list" Profiles {
        /// Only their names.
        list_names: bool = false,
        connection: ..Remote,
    } => profile_list(given, host);

    /// The server's version.
    "lxd.version" Version {
        connection: ..Remote,
    } => version(given, host);
}

fn listing(server: &Server, host: &Reader, kind: &str, only_names: bool) -> Result<Returned> {
    let all = server.get(host, &format!("/1.0/{kind}?recursion=1"))?;
    Ok(if only_names { all.one_or_many().iter().map(|it| it.get("name")).collect() } else { all }.into())
}

fn file_place(container: &str, path: &str) -> String {
    format!("{}/files?path={}", place("instances", container), escaped(path))
}

fn container_list(given: Containers, host: &Writer) -> Result<Returned> {
    listing(&given.connection.server(host)?, host, "instances", given.list_names)
}

fn profile_list(given: Profiles, host: &Writer) -> Result<Returned> {
    listing(&given.connection.server(host)?, host, "profiles", given.list_names)
}

fn image_list(given: Images, host: &Writer) -> Result<Returned> {
    listing(&given.connection.server(host)?, host, "images", false)
}

fn container_get(given: Container, host: &Writer) -> Result<Returned> {
    Ok(map! { &given.name => given.connection.server(host)?.get(host, &place("instances", &given.name))? }
        .into())
}

fn container_start(given: Start, host: &Writer) -> Result<Returned> {
    given.connection.server(host)?.control(host, &given.name, "start", false).and(Ok(true.into()))
}

fn container_restart(given: Restart, host: &Writer) -> Result<Returned> {
    given.connection.server(host)?.control(host, &given.name, "restart", true).and(Ok(true.into()))
}

fn container_stop(given: Stop, host: &Writer) -> Result<Returned> {
    given.connection.server(host)?.control(host, &given.name, "stop", given.force).and(Ok(true.into()))
}

fn container_execute(given: Execute, host: &Writer) -> Result<Returned> {
    let server = given.connection.server(host)?;
    let request = map! { "command" => given.cmd, "record-output" => true };
    let ended = server.change(host, "POST", &(place("instances", &given.name) + "/exec"), request)?;
    let code = ended.get("return").and_then(Value::as_int).unwrap_or(-1);
    let mut result = map! { "exit_code" => code };
    for (stream, number) in [("stdout", "1"), ("stderr", "2")] {
        let Some(log) = ended.get("output").and_then(|logs| logs.get(number)?.as_str()) else { continue };
        result.set(stream, String::from_utf8_lossy(&server.bytes(host, log)?).into_owned());
        server.change(host, "DELETE", log, ())?;
    }
    Ok(Returned { value: result.into(), succeeded: code == 0 })
}

fn container_file_put(given: PutFile, host: &Writer, run: &dyn Run) -> Result<Returned> {
    let file = Payload::at(host, run, &given.src, None)?.on_disk(host, run, "")?;
    let mode = given.mode.or(host.followed(file.path.as_path())?.map(|entry| entry.mode));
    let owner =
        [("uid", given.uid), ("gid", given.gid)].map(|(key, id)| format!("{key}: {}", id.unwrap_or(0)));
    let headers = Vec::from_iter(mode.map(|mode| format!("mode: {:04o}", mode.0)).into_iter().chain(owner));
    given
        .connection
        .server(host)?
        .upload(host, &file_place(&given.name, &given.dst), &headers, &file.path)
        .and(Ok(true.into()))
}

fn container_file_get(given: GetFile, host: &Writer) -> Result<Returned> {
    if !given.overwrite && host.entry(given.dst.as_path())?.is_some() {
        return Err(error!("{} exists", given.dst).hint("set `overwrite: True`"));
    }
    let bytes = given.connection.server(host)?.bytes(host, &file_place(&given.name, &given.src))?;
    let wanted = Permissions { mode: given.mode.or(Some(Mode(0o600))), uid: given.uid, gid: given.gid };
    host.replace_file(&given.dst, &*bytes, wanted).and(Ok(true.into()))
}

fn config_get(given: GetSetting, host: &Writer) -> Result<Returned> {
    Ok(Value::from(given.connection.server(host)?.about.get("config").and_then(|all| all.get(&given.name)))
        .into())
}

fn config_set(given: SetSetting, host: &Writer) -> Result<Returned> {
    given.connection.server(host)?.configure(host, &given.name, &given.value).and(Ok(true.into()))
}

fn version(given: Version, host: &Writer) -> Result<Returned> {
    Ok(Value::from(given.connection.server(host)?.about.traverse("environment:server_version", ":")).into())
}
