//! `docker.*`

use super::engine::{self, Engine, field, place};
use crate::contract::{Reply, functions, old_and_new};
use crate::error::Result;
use crate::protocol::Returned;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

fn engine(host: &Reader) -> Result<Engine> {
    Engine::find(host)
}

/// `running`, `paused` or `stopped`.
pub(crate) fn state_of(container: &Map) -> &'static str {
    match ["State:Paused", "State:Running"].map(|path| field(container, path).is_truthy()) {
        [true, _] => "paused",
        [_, true] => "running",
        _ => "stopped",
    }
}

/// Fails unless `act` leaves the container in the state `wanted`. One that has removed itself is stopped.
fn transition(
    host: &Writer,
    name: &str,
    wanted: &str,
    act: impl FnOnce(&Engine) -> Result<()>,
) -> Result<Returned> {
    let engine = engine(host)?;
    let old = state_of(&engine.existing(host, "containers", name)?);
    act(&engine)?;
    let new = engine.inspect(host, "containers", name)?.as_ref().map(state_of);
    let succeeded = new.unwrap_or("stopped") == wanted;
    Ok(Returned { value: map! { "result" => succeeded, "state" => old_and_new(old, new) }.into(), succeeded })
}

fn listed(host: &Reader, path: &str) -> Result<Vec<Map>> {
    Ok(engine(host)?.get(host, path)?.one_or_many().iter().filter_map(Value::as_map).cloned().collect())
}

fn by_id(things: Vec<Map>) -> Map {
    things.into_iter().filter_map(|mut it| Some((it.take("Id")?, it))).collect()
}

fn sorted_texts(things: &[Map], key: &str) -> Vec<String> {
    let texts = things.iter().flat_map(|it| field(it, key).one_or_many()).filter_map(Value::as_str);
    let mut texts: Vec<_> = texts.map(|text| text.trim_start_matches('/').to_owned()).collect();
    texts.sort();
    texts
}

functions! {
    /// What the engine says of its version.
    "docker.version" Version {} => version(host);

    /// What the engine says of itself.
    "docker.info" Info {} => info(host);

    /// Containers, by their ids.
    "docker.ps" Ps {
        /// Also those that are not running.
        all: bool = false,
    } lacks(filters, verbose, host) => ps(given, host);

    /// The names of containers.
    "docker.list_containers" ListContainers {
        /// Also those that are not running.
        all: bool = false,
    } => list_containers(given, host);

    /// Images, by their ids.
    "docker.images" Images {} lacks(verbose, all) => images(host);

    /// Every image's `name:tag`.
    "docker.list_tags" ListTags {} => list_tags(host);

    /// The networks.
    "docker.networks" Networks {} lacks(names, ids) => networks(host);

    /// The volumes.
    "docker.volumes" Volumes {} lacks(filters) => volumes(host);

    /// Whether there is such a container.
    "docker.exists" Exists {
        /// The container.
        name: String,
    } => exists(given, host);

    /// `running`, `paused` or `stopped`.
    "docker.state" State {
        /// The container.
        name: String,
    } => state(given, host);

    /// All that the engine knows of a container.
    "docker.inspect_container" | "docker.inspect" InspectContainer {
        /// The container.
        name: String,
    } => inspect_container(given, host);

    /// All that the engine knows of an image.
    "docker.inspect_image" InspectImage {
        /// The image.
        name: String,
    } => inspect_image(given, host);

    /// All that the engine knows of a network.
    "docker.inspect_network" InspectNetwork {
        /// The network.
        network_id: String,
    } => inspect_network(given, host);

    /// All that the engine knows of a volume.
    "docker.inspect_volume" InspectVolume {
        /// The volume.
        name: String,
    } => inspect_volume(given, host);

    /// What a container has printed.
    "docker.logs" Logs {
        /// The container.
        name: String,
    } lacks(timestamps, tail, since) => logs(given, host);

    /// Starts a container.
    "docker.start" Start {
        /// The container.
        name: String,
    } => start(given, host);

    /// Stops a container.
    "docker.stop" Stop {
        /// The container.
        name: String,
        /// Seconds until it is killed.
        timeout: Option<u32>,
    } lacks(unpause) => stop(given, host);

    /// Restarts a container.
    "docker.restart" Restart {
        /// The container.
        name: String,
        /// Seconds until it is killed.
        timeout: u32 = 10_u32,
    } => restart(given, host);

    /// Sends a signal to a container.
    "docker.signal" Signal {
        /// The container.
        name: String,
        /// Its name or number.
        signal: String,
    } => signal(given, host);

    /// Removes a container, and returns its id in a list.
    "docker.rm" Remove {
        /// The container.
        name: String,
        /// Kill it if it is running.
        force: bool = false,
        /// Remove its unnamed volumes too.
        volumes: bool = false,
        /// Stop it first.
        stop: bool = false,
        /// Seconds that `stop` waits.
        timeout: Option<u32>,
    } => rm(given, host);

    /// Pulls an image.
    "docker.pull" Pull {
        /// The image.
        image: String,
    } lacks(insecure_registry, api_response, client_timeout) => pull(given, host);
}

fn version(host: &Reader) -> Result<impl Reply> {
    engine(host)?.get(host, "/version")
}

fn info(host: &Reader) -> Result<impl Reply> {
    engine(host)?.get(host, "/info")
}

fn ps(given: Ps, host: &Reader) -> Result<impl Reply> {
    listed(host, &format!("/containers/json?all={}", given.all)).map(by_id)
}

fn list_containers(given: ListContainers, host: &Reader) -> Result<impl Reply> {
    Ok(sorted_texts(&listed(host, &format!("/containers/json?all={}", given.all))?, "Names"))
}

fn images(host: &Reader) -> Result<impl Reply> {
    listed(host, "/images/json").map(by_id)
}

fn list_tags(host: &Reader) -> Result<impl Reply> {
    Ok(sorted_texts(&listed(host, "/images/json")?, "RepoTags"))
}

fn networks(host: &Reader) -> Result<impl Reply> {
    engine(host)?.get(host, "/networks")
}

fn volumes(host: &Reader) -> Result<impl Reply> {
    engine(host)?.get(host, "/volumes")
}

fn exists(given: Exists, host: &Reader) -> Result<impl Reply> {
    Ok(engine(host)?.inspect(host, "containers", &given.name)?.is_some())
}

fn state(given: State, host: &Reader) -> Result<impl Reply> {
    Ok(state_of(&engine(host)?.existing(host, "containers", &given.name)?))
}

fn inspect_container(given: InspectContainer, host: &Reader) -> Result<impl Reply> {
    engine(host)?.existing(host, "containers", &given.name)
}

fn inspect_image(given: InspectImage, host: &Reader) -> Result<impl Reply> {
    engine(host)?.existing(host, "images", &given.name)
}

fn inspect_network(given: InspectNetwork, host: &Reader) -> Result<impl Reply> {
    engine(host)?.existing(host, "networks", &given.network_id)
}

fn inspect_volume(given: InspectVolume, host: &Reader) -> Result<impl Reply> {
    engine(host)?.existing(host, "volumes", &given.name)
}

fn logs(given: Logs, host: &Reader) -> Result<impl Reply> {
    let engine = engine(host)?;
    let container = engine.existing(host, "containers", &given.name)?;
    engine.logs(host, &given.name, field(&container, "Config:Tty").is_truthy())
}

fn start(given: Start, host: &Writer) -> Result<impl Reply> {
    transition(host, &given.name, "running", |engine| engine.control(host, &given.name, "start"))
}

fn stop(given: Stop, host: &Writer) -> Result<impl Reply> {
    transition(host, &given.name, "stopped", |engine| engine.stop(host, &given.name, given.timeout))
}

fn restart(given: Restart, host: &Writer) -> Result<impl Reply> {
    let verb = format!("restart?t={}", given.timeout);
    transition(host, &given.name, "running", |engine| engine.control(host, &given.name, &verb))
}

fn signal(given: Signal, host: &Writer) -> Result<impl Reply> {
    engine(host)?.signal(host, &given.name, &given.signal).and(Ok(true))
}

fn rm(given: Remove, host: &Writer) -> Result<impl Reply> {
    let engine = engine(host)?;
    let id = engine.existing(host, "containers", &given.name)?.take("Id");
    if given.stop {
        engine.stop(host, &given.name, given.timeout)?;
    }
    let path = format!("{}?force={}&v={}", place("containers", &given.name), given.force, given.volumes);
    engine.delete(host, &path).and(Ok(vec![id]))
}

fn pull(given: Pull, host: &Writer) -> Result<impl Reply> {
    engine::pull(host, &given.image)?;
    Ok(map! { "Id" => engine(host)?.image_id(host, &given.image)? })
}
