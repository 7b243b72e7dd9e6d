//! Grains that need DNS or a process, and so are computed only when a tree reads them.

use super::network;
use crate::system::Reader;
use crate::system::network::Family;
use crate::system::process::Command;
use crate::value::{Map, Value, json, map};

/// `fqdn`, `host` and `domain` are among the core grains too, when /etc/hosts knows the host's name.
#[cfg(feature = "controller")]
pub(crate) const COSTLY: &[&str] = &[
    "fqdn",
    "host",
    "domain",
    "fqdns",
    "fqdn_ip4",
    "fqdn_ip6",
    "locale_info",
    "pythonexecutable",
    "pythonversion",
    "systemd",
    "gpus",
    "num_gpus",
];

/// `None` if this machine has no such grain.
pub(crate) fn costly(name: &str, host: &Reader) -> Option<Value> {
    match name {
        "fqdn" | "host" | "domain" => network::names(&fqdn(host)).take(name),
        "fqdns" => Some(network::fqdns(host)),
        "fqdn_ip4" => Some(fqdn_addresses(host, Family::V4)),
        "fqdn_ip6" => Some(fqdn_addresses(host, Family::V6)),
        "locale_info" => Some(locale(host).into()),
        "pythonexecutable" => host.which("python3").map(Value::from),
        "pythonversion" => {
            let program = "import json, sys; print(json.dumps(list(sys.version_info)))";
            json::loads(&printed(host, "python3", &["-I", "-c", program])?).ok()
        }
        "systemd" => {
            let text = printed(host, "systemctl", &["--version"])?;
            let (version, features) = (text.split_whitespace().nth(1)?, text.lines().nth(1)?);
            Some(map! { "version" => version, "features" => features }.into())
        }
        "gpus" => Some(gpus(host).into()),
        "num_gpus" => Some(gpus(host).len().into()),
        _ => None,
    }
}

fn printed(host: &Reader, program: &str, arguments: &[&str]) -> Option<String> {
    Some(host.query(&Command::new(program).args(arguments)).ok()?.checked().ok()?.stdout.trim().to_owned())
}

fn fqdn(host: &Reader) -> String {
    struct Fqdn(String);
    let hostname = host.kernel().hostname;
    let found = host.cached(|| Ok(Fqdn(host.canonical_name(&hostname)?.unwrap_or_else(|| hostname.clone()))));
    found.map_or(hostname, |fqdn| fqdn.0.clone())
}

fn fqdn_addresses(host: &Reader, family: Family) -> Value {
    let is_configured = !network::addresses(&host.interfaces().unwrap_or_default(), family).is_empty();
    network::texts(
        is_configured.then(|| host.addresses_of(&fqdn(host), family).ok()).flatten().unwrap_or_default(),
    )
}

fn locale(host: &Reader) -> Map {
    let set = |name| host.variable(name).filter(|value| !value.is_empty());
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(set).unwrap_or_default();
    let (language, encoding) = match locale.split_once('.').unwrap_or((&locale, "UTF-8")) {
        // Python turns the plain locale into C.UTF-8, and calls that American English.
        ("" | "C" | "POSIX", _) => ("en_US", "UTF-8"),
        (language, "utf8") => (language, "UTF-8"),
        named => named,
    };
    map! {
        "defaultlanguage" => language,
        "defaultencoding" => encoding,
        "detectedencoding" => encoding.to_lowercase(),
        "timezone" => printed(host, "date", &["+%Z"]).as_deref().unwrap_or("unknown"),
    }
}

fn gpus(host: &Reader) -> Vec<Map> {
    const CLASSES: &[&str] = &["VGA compatible controller", "3D controller", "Display controller"];
    const VENDORS: &[&str] = &["nvidia", "amd", "ati", "intel", "cirrus logic", "vmware", "matrox", "aspeed"];
    let listing = printed(host, "lspci", &["-mm"]).unwrap_or_default();
    let devices = listing.lines().filter_map(shlex::split).filter_map(|columns| {
        let [_slot, class, maker, model, ..] = &columns[..] else { return None };
        let maker =
            format!(" {} ", maker.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), " "));
        let vendor =
            VENDORS.iter().find(|vendor| maker.contains(&format!(" {vendor} "))).unwrap_or(&"unknown");
        CLASSES.contains(&class.as_str()).then(|| map! { "vendor" => *vendor, "model" => model })
    });
    devices.collect()
}
