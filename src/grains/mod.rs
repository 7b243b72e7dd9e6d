//! Facts about this machine, with Salt's names and values.

mod costly;
pub(crate) mod distribution;
pub(crate) mod edit;
mod layers;
mod network;
pub(crate) mod stored;
mod windows;

#[cfg(feature = "controller")]
use sha2::{Digest, Sha256};

#[cfg(feature = "controller")]
pub(crate) use costly::COSTLY;
pub(crate) use costly::costly;
pub(crate) use layers::Layers;
pub(crate) use network::{addresses, fqdns};

use crate::system::Reader;
use crate::system::machine::{Kernel, is_windows};
use crate::value::{Map, Value, map};

/// The version of Salt that trees are told they run on.
pub(crate) const SALT_VERSION: &str = "3008.4";

const FIRMWARE: &[(&str, &str)] = &[
    ("biosversion", "bios_version"),
    ("biosvendor", "bios_vendor"),
    ("biosreleasedate", "bios_date"),
    ("boardname", "board_name"),
    ("productname", "product_name"),
    ("manufacturer", "sys_vendor"),
    ("serialnumber", "product_serial"),
    ("uuid", "product_uuid"),
];

/// The grains that need no process and no DNS.
pub(crate) fn core(host: &Reader) -> Map {
    let kernel = host.kernel();
    let mut grains = match host.windows_facts() {
        Some(facts) => windows::grains(host, &kernel, facts),
        None => unix(host, &kernel),
    };
    grains.extend(network::grains(host, &kernel.hostname));
    grains.extend(map! {
        "kernel" => kernel.name,
        "nodename" => kernel.hostname,
        "kernelrelease" => kernel.release,
        "kernelversion" => kernel.version,
        "cpuarch" => kernel.architecture,
    });
    grains.extend([process(host), versions()].into_iter().flatten());
    grains
}

fn unix(host: &Reader, kernel: &Kernel) -> Map {
    let mut grains = distribution::grains(&host.release_files(), &kernel.name);
    let from_dpkg = (grains.text("os_family") == Some("Debian")).then(|| host.dpkg_architecture()).flatten();
    grains.set("osarch", from_dpkg.unwrap_or(&kernel.architecture));
    grains.extend([system(host), hardware(host)].into_iter().flatten());
    grains
}

/// The grains that follow from a host's id.
#[cfg(feature = "controller")]
pub(crate) fn of_id(id: &str) -> Map {
    let last_bytes = Sha256::digest(id).last_chunk().copied().unwrap_or_default();
    map! { "id" => id, "server_id" => u32::from_be_bytes(last_bytes) & 0x7fff_ffff }
}

pub(crate) fn versions() -> Map {
    map! {
        "saltversion" => SALT_VERSION,
        "saltversioninfo" => version_parts(SALT_VERSION),
        // Salt's defaults, which trees that manage a minion read.
        "master" => "salt",
        "saltpath" => "/opt/saltstack/salt/lib/python3.11/site-packages/salt",
        "brineversion" => env!("CARGO_PKG_VERSION"),
    }
}

/// `22.04` as `[22, 4]`; a part that is no number stays text.
fn version_parts(version: &str) -> Vec<Value> {
    version.split('.').map(|part| part.parse::<u32>().map_or_else(|_| part.into(), Value::from)).collect()
}

/// Salt leaves out a grain that it could not find.
fn known(mut grains: Map) -> Map {
    grains.retain(|_, value| !value.is_none());
    grains
}

fn system(host: &Reader) -> Map {
    let parameter = |word: String| -> Value {
        let (name, value) = word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value)));
        // Salt gives no value to a parameter with a second `=`, such as `root=UUID=...`.
        vec![Some(name), value.filter(|value| !value.contains('='))].into()
    };
    let parameters = host.kernel_command_line().and_then(|line| shlex::split(&line));
    let (kind, subtype) = host.virtualization();
    known(map! {
        "init" => host.init_system(),
        "kernelparams" => parameters.map(|words| words.into_iter().map(parameter).collect::<Value>()),
        "machine_id" => host.machine_id(),
        "selinux" => host.selinux_mode().map(|mode| map! { "enabled" => mode != "Disabled", "enforced" => mode }),
        "transactional" => host.which("transactional-update").is_some(),
        "virtual" => kind,
        "virtual_subtype" => subtype,
        "ps" => "ps -efHww",
    })
}

fn mebibytes(memory: &[(String, u64)], wanted: &str) -> u64 {
    memory.iter().find(|(name, _)| name == wanted).map_or(0, |(_, size)| size / 1024)
}

fn hardware(host: &Reader) -> Map {
    let (processors, memory, disks, secure_boot) =
        (host.processors(), host.memory(), host.disks(), host.secure_boot());
    let disks_that =
        |spin| disks.iter().filter(|disk| disk.spins == spin).map(|disk| &disk.name).collect::<Value>();
    let mut grains = map! {
        "num_cpus" => processors.count,
        "cpu_model" => processors.model.as_deref().unwrap_or("Unknown"),
        "cpu_flags" => processors.flags,
        "mem_total" => mebibytes(&memory, "MemTotal"),
        "swap_total" => mebibytes(&memory, "SwapTotal"),
        "disks" => disks_that(true),
        "ssds" => disks_that(false),
        "efi" => secure_boot.is_some(),
        "efi-secure-boot" => secure_boot == Some(true),
    };
    for (grain, field) in FIRMWARE {
        grains.set(
            *grain,
            host.firmware(field).map(|text| if *grain == "uuid" { text.to_lowercase() } else { text }),
        );
    }
    known(grains)
}

fn process(host: &Reader) -> Map {
    let (uid, gid) = host.own_ids();
    let group = || Some(host.group_by_id(gid).ok()??.name);
    known(map! {
        "cwd" => std::env::current_dir().ok().map(|path| path.to_string_lossy().into_owned()),
        "systempath" => host.search_path(),
        "path" => host.variable("PATH").unwrap_or_default(),
        "shell" => host.default_shell(),
        "pid" => std::process::id(),
        "uid" => uid,
        "gid" => gid,
        "username" => host.own_name(),
        "groupname" => if is_windows() { Some(String::new()) } else { group() },
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::process::Command;

    #[test]
    fn core_grains_agree_with_the_systems_own_tools() {
        let host = Reader::default();
        let grains = core(&host);
        let said = |line: &str| host.query(&Command::shell(line)).unwrap().stdout.trim().to_owned();
        let grain = |name: &str| grains[name].to_string();
        assert_eq!(grain("kernelrelease"), said("uname -r"));
        assert_eq!(grain("username"), said("id -un"));
        assert_eq!(grain("num_cpus"), said("getconf _NPROCESSORS_ONLN"));
        assert_eq!(grain("osarch"), said("dpkg --print-architecture || uname -m"));
    }

    #[test]
    fn the_server_id_is_salts() {
        assert_eq!(of_id("x")["server_id"], 303_712_385.into());
    }
}
