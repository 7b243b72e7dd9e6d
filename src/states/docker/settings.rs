//! A container's settings: the request that makes them, and how a container differs from them.

use std::collections::BTreeSet;

use super::engine::field;
use super::translate as to;
pub(crate) use super::translate::dictionary;
use crate::contract::old_and_new;
use crate::error::{Result, error};
use crate::value::{Map, Value, map};

/// What a container has for a setting that is not given.
#[derive(Clone, Copy, PartialEq)]
enum Unset {
    Empty,
    Image,
    /// The image's entries, which given ones add to.
    Merged,
    /// The engine's choice, which also adds entries to what is given.
    Engine,
}

/// Salt's names, the path in what the engine reports, the translation, and the default.
type Setting = (&'static str, &'static str, fn(&Value) -> Result<Value>, Unset);

const SETTINGS: &[Setting] = &[
    ("command cmd", "Config:Cmd", to::words, Unset::Image),
    ("entrypoint", "Config:Entrypoint", to::words, Unset::Image),
    ("user", "Config:User", to::text, Unset::Image),
    ("working_dir workdir", "Config:WorkingDir", to::text, Unset::Image),
    ("stop_signal", "Config:StopSignal", to::text, Unset::Image),
    ("environment env", "Config:Env", to::environment, Unset::Merged),
    ("labels label", "Config:Labels", to::dictionary, Unset::Merged),
    ("ports expose", "Config:ExposedPorts", to::ports, Unset::Merged),
    ("volumes volume", "Config:Volumes", to::volumes, Unset::Engine),
    ("hostname", "Config:Hostname", to::text, Unset::Engine),
    ("mac_address", "Config:MacAddress", to::text, Unset::Engine),
    ("domainname", "Config:Domainname", to::text, Unset::Empty),
    ("stdin_open interactive", "Config:OpenStdin", to::flag, Unset::Empty),
    ("tty", "Config:Tty", to::flag, Unset::Empty),
    ("network_disabled", "Config:NetworkDisabled", to::flag, Unset::Empty),
    ("stop_timeout", "Config:StopTimeout", to::number, Unset::Empty),
    ("auto_remove rm", "HostConfig:AutoRemove", to::flag, Unset::Empty),
    ("binds", "HostConfig:Binds", to::binds, Unset::Empty),
    ("blkio_weight", "HostConfig:BlkioWeight", to::number, Unset::Empty),
    ("cap_add", "HostConfig:CapAdd", to::list, Unset::Empty),
    ("cap_drop", "HostConfig:CapDrop", to::list, Unset::Empty),
    ("cpu_period", "HostConfig:CpuPeriod", to::number, Unset::Empty),
    ("cpu_quota", "HostConfig:CpuQuota", to::number, Unset::Empty),
    ("cpu_shares", "HostConfig:CpuShares", to::number, Unset::Empty),
    ("cpuset_cpus", "HostConfig:CpusetCpus", to::text, Unset::Empty),
    ("cpuset_mems", "HostConfig:CpusetMems", to::text, Unset::Empty),
    ("devices", "HostConfig:Devices", to::devices, Unset::Empty),
    ("dns", "HostConfig:Dns", to::list, Unset::Empty),
    ("dns_opt", "HostConfig:DnsOptions", to::list, Unset::Empty),
    ("dns_search", "HostConfig:DnsSearch", to::list, Unset::Empty),
    ("extra_hosts", "HostConfig:ExtraHosts", to::hosts, Unset::Empty),
    ("group_add", "HostConfig:GroupAdd", to::list, Unset::Empty),
    ("init", "HostConfig:Init", to::flag, Unset::Empty),
    ("ipc_mode", "HostConfig:IpcMode", to::text, Unset::Engine),
    ("links", "HostConfig:Links", to::links, Unset::Empty),
    ("log_driver", "HostConfig:LogConfig:Type", to::text, Unset::Engine),
    ("log_opt log_opts", "HostConfig:LogConfig:Config", to::dictionary, Unset::Engine),
    ("mem_limit memory", "HostConfig:Memory", to::size, Unset::Empty),
    ("mem_swappiness memory_swappiness", "HostConfig:MemorySwappiness", to::number, Unset::Engine),
    ("memswap_limit memory_swap", "HostConfig:MemorySwap", to::size, Unset::Engine),
    ("network_mode", "HostConfig:NetworkMode", to::text, Unset::Empty),
    ("oom_kill_disable", "HostConfig:OomKillDisable", to::flag, Unset::Empty),
    ("oom_score_adj", "HostConfig:OomScoreAdj", to::number, Unset::Empty),
    ("pid_mode", "HostConfig:PidMode", to::text, Unset::Empty),
    ("pids_limit", "HostConfig:PidsLimit", to::number, Unset::Empty),
    ("port_bindings publish", "HostConfig:PortBindings", to::port_bindings, Unset::Empty),
    ("privileged", "HostConfig:Privileged", to::flag, Unset::Empty),
    ("publish_all_ports publish_all", "HostConfig:PublishAllPorts", to::flag, Unset::Empty),
    ("read_only", "HostConfig:ReadonlyRootfs", to::flag, Unset::Empty),
    ("restart_policy restart", "HostConfig:RestartPolicy", to::restart_policy, Unset::Empty),
    ("runtime", "HostConfig:Runtime", to::text, Unset::Engine),
    ("security_opt", "HostConfig:SecurityOpt", to::list, Unset::Engine),
    ("shm_size", "HostConfig:ShmSize", to::size, Unset::Engine),
    ("storage_opt", "HostConfig:StorageOpt", to::dictionary, Unset::Empty),
    ("sysctls sysctl", "HostConfig:Sysctls", to::dictionary, Unset::Empty),
    ("tmpfs", "HostConfig:Tmpfs", to::mounts, Unset::Empty),
    ("ulimits ulimit", "HostConfig:Ulimits", to::limits, Unset::Engine),
    ("userns_mode", "HostConfig:UsernsMode", to::text, Unset::Empty),
    ("volume_driver", "HostConfig:VolumeDriver", to::text, Unset::Empty),
    ("volumes_from", "HostConfig:VolumesFrom", to::list, Unset::Empty),
];

/// Settings that the engine drops unless its `info` has this ability.
const NEEDS: [(&str, &str); 9] = [
    ("Memory", "MemoryLimit"),
    ("MemorySwap", "SwapLimit"),
    ("MemorySwappiness", "OomKillDisable"),
    ("OomKillDisable", "OomKillDisable"),
    ("PidsLimit", "PidsLimit"),
    ("CpuPeriod", "CpuCfsPeriod"),
    ("CpuQuota", "CpuCfsQuota"),
    ("CpuShares", "CPUShares"),
    ("CpusetCpus", "CPUSet"),
];

/// The given values, by their paths.
#[derive(Clone)]
pub(crate) struct Settings(Map);

impl Settings {
    pub fn from_arguments(arguments: &Map) -> Result<Self> {
        let mut given = Map::new();
        for (name, value) in arguments.iter().filter(|(_, value)| !value.is_none()) {
            let name = name.to_string();
            if name.starts_with("__") {
                continue;
            }
            let names = || SETTINGS.iter().flat_map(|setting| setting.0.split(' '));
            let found = SETTINGS.iter().find(|setting| setting.0.split(' ').any(|it| it == name));
            let (all_names, path, translate, _) = found.ok_or_else(|| {
                error!("brine does not support the container setting `{name}`")
                    .suggest(&name, names())
                    .hint("remove it")
            })?;
            let value = translate(value).map_err(|cause| cause.during(format_args!("`{name}`")))?;
            if given.insert((*path).into(), value).is_some() {
                return Err(error!("one setting is given twice, as {}", all_names.replace(' ', " and "))
                    .hint("keep one"));
            }
        }
        // A port must be exposed to be published.
        if let Some(published) = given.get("HostConfig:PortBindings").and_then(Value::as_map).cloned() {
            let mut exposed = entries(given.get("Config:ExposedPorts").unwrap_or(&Value::None));
            exposed.extend(published.into_iter().map(|(port, _)| (port, Map::new().into())));
            given.set("Config:ExposedPorts", exposed);
        }
        Ok(Self(given))
    }

    pub fn get(&self, path: &str) -> &Value {
        self.0.get(path).unwrap_or(&Value::None)
    }

    /// The body of a request to create the container.
    pub fn request(&self, image: &str) -> Map {
        let (mut request, mut on_host, mut logging) = (map! { "Image" => image }, Map::new(), Map::new());
        for (path, value) in &self.0 {
            match path.to_string().split(':').collect::<Vec<_>>()[..] {
                ["Config", key] => request.set(key, value),
                [_, key] => on_host.set(key, value),
                [.., key] => logging.set(key, value),
                [] => {}
            }
        }
        on_host.set("LogConfig", logging);
        request.set("HostConfig", on_host);
        request
    }

    /// Old and new for each setting that differs, by Salt's name. `image` and `info` are the engine's reports.
    pub fn differences(&self, container: &Map, image: &Map, info: &Map) -> Map {
        let mut differences = Map::new();
        for &(names, path, _, unset) in SETTINGS {
            let key = path.rsplit(':').next().unwrap_or(path);
            if NEEDS.iter().any(|(setting, ability)| *setting == key && !info.flag(ability)) {
                continue;
            }
            let (given, actual) = (self.get(path), comparable(key, field(container, path)));
            // An entry point of one's own drops the image's command.
            let drops_command = key == "Cmd" && self.get("Config:Entrypoint").is_truthy();
            let wanted = match unset {
                Unset::Image if !given.is_truthy() && !drops_command => comparable(key, field(image, path)),
                Unset::Merged => {
                    let mut merged = entries(&comparable(key, field(image, path)));
                    merged.extend(entries(&comparable(key, given)));
                    merged.into()
                }
                _ => comparable(key, given),
            };
            let is_met = match unset {
                Unset::Engine => given.is_none() || is_within(&wanted, &actual),
                _ => wanted == actual || !(wanted.is_truthy() || actual.is_truthy()),
            };
            if !is_met {
                let change = if key == "Env" {
                    differing_names(&actual, &wanted)
                } else {
                    old_and_new(actual, wanted).into()
                };
                differences.set(names.split(' ').next().unwrap_or(names), change);
            }
        }
        differences
    }
}

fn entries(value: &Value) -> Map {
    value.as_map().cloned().unwrap_or_default()
}

fn is_within(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Map(part), Value::Map(whole)) => {
            part.iter().all(|(key, value)| whole.get(key) == Some(value))
        }
        (Value::List(part), Value::List(whole)) => part.iter().all(|item| whole.contains(item)),
        _ => part == whole || !(part.is_truthy() || whole.is_truthy()),
    }
}

/// The values of variables may be secret.
fn differing_names(old: &Value, new: &Value) -> Value {
    let (old, new) = (entries(old), entries(new));
    let names = old.keys().chain(new.keys().filter(|name| !old.contains_key(*name)));
    names.filter(|name| old.get(*name) != new.get(*name)).collect()
}

/// One spelling for what the engine and the tree may each write in their own way.
fn comparable(key: &str, value: &Value) -> Value {
    let texts = || value.as_list().unwrap_or_default().iter().filter_map(Value::as_str);
    let sorted =
        |spell: &dyn Fn(&str) -> String| Value::from_iter(texts().map(spell).collect::<BTreeSet<_>>());
    match key {
        "Env" => texts().map(|it| it.split_once('=').unwrap_or((it, ""))).collect::<Map>().into(),
        "Binds" => sorted(&|bind| bind.trim_end_matches(":rw").to_owned()),
        "CapAdd" | "CapDrop" => sorted(&|name| name.to_uppercase().trim_start_matches("CAP_").to_owned()),
        // The engine reports `db:sql` as `/db:/web/sql`.
        "Links" => sorted(&|link| {
            link.split(':').filter_map(|it| it.rsplit('/').next()).collect::<Vec<_>>().join(":")
        }),
        "NetworkMode" if matches!(value.as_str(), Some("default" | "bridge")) => Value::None,
        "RestartPolicy" if matches!(value.get("Name").and_then(Value::as_str), Some("" | "no")) => {
            Value::None
        }
        _ => value.clone(),
    }
}
