//! netplan's files. It adds up the lists of all of them, so an interface is edited in the file that defines it.

use camino::{Utf8Path, Utf8PathBuf};
use ipnet::IpNet;

use super::{Edit, Files, Manager, Route, lines_of, unconfigured};
use crate::error::{OrFail, Result, error};
use crate::states::network::link::{Kind, Link, Method};
use crate::states::network::spelling::diff;
use crate::system::Reader;
use crate::system::files::Permissions;
use crate::system::process::Command;
use crate::value::{Map, Value, map};
use crate::yaml::{self, DumpOptions};

pub(super) struct Netplan;

const FOLDER: &str = "/etc/netplan";
/// Ends the name of a file that only adds to the lists of other definitions.
const ADDITION: &str = ".more.yaml";
const SECTIONS: [&str; 4] = ["ethernets", "bonds", "bridges", "vlans"];

/// The kernel's name for an option of a bond, and netplan's.
const BOND_OPTIONS: [(&str, &str); 5] = [
    ("miimon", "mii-monitor-interval"),
    ("updelay", "up-delay"),
    ("downdelay", "down-delay"),
    ("lacp_rate", "lacp-rate"),
    ("xmit_hash_policy", "transmit-hash-policy"),
];

struct Definition {
    file: Utf8PathBuf,
    section: &'static str,
    id: String,
    keys: Map,
}

fn definition_of(host: &Reader, name: &str) -> Result<Option<Definition>> {
    let mut found: Option<Definition> = None;
    for file in host.files_in(FOLDER, &["yaml"])?.into_iter().filter(|it| !it.as_str().ends_with(ADDITION)) {
        let document = yaml::load(&host.read_text(&file)?.unwrap_or_default(), file.as_str())?.value;
        for section in SECTIONS {
            let all = document.get("network").and_then(|network| network.get(section)?.as_map());
            for (id, keys) in all.into_iter().flatten() {
                let (id, keys) = (id.to_string(), keys.as_map().cloned().unwrap_or_default());
                if keys.text("set-name").unwrap_or(&id) != name {
                    continue;
                }
                if let Some(other) = found.replace(Definition { file: file.clone(), section, id, keys }) {
                    return Err(
                        error!("both {} and {file} define {name}", other.file).hint("keep it in one of them")
                    );
                }
            }
        }
    }
    Ok(found)
}

fn without_gaps(mut keys: Map) -> Option<Map> {
    keys.retain(|_, value| !value.is_none());
    (!keys.is_empty()).then_some(keys)
}

fn texts<T: ToString>(items: impl IntoIterator<Item = T>) -> Option<Vec<String>> {
    Some(Vec::from_iter(items.into_iter().map(|item| item.to_string()))).filter(|texts| !texts.is_empty())
}

fn route(to: String, gateway: Option<impl ToString>, metric: Option<u32>) -> Value {
    let scope = gateway.is_none().then_some("link");
    let via = gateway.map(|gateway| gateway.to_string());
    without_gaps(map! { "to" => to, "via" => via, "scope" => scope, "metric" => metric }).into()
}

/// Every key that the state decides, with None for one that must be absent.
fn keys_of(link: &Link, old: &Map, members: Option<Vec<String>>) -> Map {
    let [four, six] = link.families.each_ref().map(|family| family.method);
    let is_default = |route: &&Value| {
        let to = route.get("to").map(Value::to_string).unwrap_or_default();
        route.get("table").is_none()
            && (to == "default" || to.parse::<IpNet>().is_ok_and(|to| to.prefix_len() == 0))
    };
    let others = old.given("routes").into_iter().flat_map(Value::one_or_many).filter(|it| !is_default(it));
    let gateways = link.families.iter().filter_map(|family| family.gateway);
    let defaults = gateways
        .map(|it| route(if it.is_ipv6() { "::/0" } else { "0.0.0.0/0" }.into(), Some(it), link.metric));
    let routes = Vec::from_iter(others.cloned().chain(defaults));
    let overrides = without_gaps(map! {
        "use-dns" => (!link.takes_offered_dns).then_some(false),
        "use-routes" => (!link.takes_offered_route).then_some(false),
        "route-metric" => link.metric,
    });
    let mut keys = map! {
        "dhcp4" => (four == Method::Dhcp).then_some(true),
        "dhcp6" => (six == Method::Dhcp).then_some(true),
        "dhcp4-overrides" => overrides.clone().filter(|_| four == Method::Dhcp),
        "dhcp6-overrides" => overrides.filter(|_| six == Method::Dhcp),
        "accept-ra" => matches!(six, Method::Off | Method::Static).then_some(false),
        "link-local" => (six == Method::Off).then(Vec::<Value>::new),
        "ignore-carrier" => link.addresses().next().map(|_| true),
        "addresses" => texts(link.addresses()),
        "gateway4" => (),
        "gateway6" => (),
        "routes" => (!routes.is_empty()).then_some(routes),
        "nameservers" => without_gaps(map! { "addresses" => texts(&link.dns), "search" => texts(&link.search) }),
        "mtu" => link.mtu,
        "macaddress" => link.hardware_address.clone(),
        "activation-mode" => (!link.enabled).then_some("off"),
    };
    if let Some(members) = members {
        keys.set("interfaces", members);
    }
    match &link.kind {
        Kind::Ethernet => {}
        Kind::Bond(options) => {
            let spell = |own| BOND_OPTIONS.iter().find(|(name, _)| *name == own).map_or(own, |(_, key)| *key);
            keys.set(
                "parameters",
                options.iter().map(|(name, value)| (spell(*name), value)).collect::<Map>(),
            );
        }
        Kind::Bridge { stp, delay } => {
            keys.set("parameters", without_gaps(map! { "stp" => *stp, "forward-delay" => *delay }))
        }
        Kind::Vlan { id, .. } => keys.set("id", u32::from(*id)),
    }
    keys
}

fn as_lines(data: Map) -> Vec<String> {
    let options = DumpOptions { flow_style: Some(false), sort_keys: false, ..DumpOptions::default() };
    if data.is_empty() {
        Vec::new()
    } else {
        yaml::dump(&data.into(), &options).lines().map(String::from).collect()
    }
}

fn as_file(mut sections: Map) -> Vec<String> {
    sections.retain(|_, definitions| definitions.is_truthy());
    if sections.is_empty() { Vec::new() } else { as_lines(map! { "network" => sections }) }
}

fn indent_of(line: &str) -> Option<usize> {
    let text = line.trim_start();
    (!text.is_empty() && !text.starts_with(['#', '%']) && text != "---").then(|| line.len() - text.len())
}

/// The lines of a key and its value, among `lines[within]`.
fn block_of(lines: &[String], within: std::ops::Range<usize>, key: &str) -> Option<std::ops::Range<usize>> {
    let mut content = within.filter_map(|index| Some((index, indent_of(&lines[index])?))).peekable();
    let level = content.peek()?.1;
    let names = |index: usize| {
        lines[index].split_once(':').is_some_and(|(own, _)| own.trim().trim_matches(['"', '\'']) == key)
    };
    let (start, _) = content.find(|&(index, indent)| indent == level && names(index))?;
    let inside =
        content.take_while(|&(index, indent)| indent > level || lines[index].trim_start().starts_with("- "));
    Some(start..inside.last().map_or(start, |(index, _)| index) + 1)
}

/// Rewrites only the keys that change, so that comments and all else stay.
fn edited(mut lines: Vec<String>, held: &Definition, changes: &Map, whole: &Map) -> Option<Vec<String>> {
    let find = |lines: &[String]| {
        let section = block_of(lines, 0..lines.len(), "network")
            .and_then(|it| block_of(lines, it.start + 1..it.end, held.section))?;
        block_of(lines, section.start + 1..section.end, &held.id)
    };
    let indented = |data, depth| as_lines(data).into_iter().map(move |line| " ".repeat(depth) + &line);
    let own = find(&lines)?;
    let Some(depth) =
        lines[own.start + 1..own.end].iter().find_map(|line| indent_of(line)).filter(|_| !whole.is_empty())
    else {
        let depth = indent_of(&lines[own.start])?;
        lines.splice(own, indented(map! { &held.id => whole.clone() }, depth));
        return Some(lines);
    };
    for (key, value) in changes {
        let own = find(&lines)?;
        let place = block_of(&lines, own.start + 1..own.end, &key.to_string()).unwrap_or(own.end..own.end);
        lines.splice(place, indented(without_gaps(map! { key => value }).unwrap_or_default(), depth));
    }
    Some(lines)
}

/// Has netplan read a copy of the files as they would be.
fn try_out(host: &Reader, files: &Files) -> Result<()> {
    let (root, mut all) = (host.scratch_directory()?, Files::new());
    for file in host.files_in(FOLDER, &["yaml"])? {
        all.insert(file.clone(), lines_of(host, &file)?);
    }
    all.extend(files.clone());
    let folder = root.path().join(&FOLDER[1..]);
    std::fs::create_dir_all(&folder).or_fail(|| "cannot copy netplan's files")?;
    for (file, lines) in all.iter().filter(|(_, lines)| !lines.is_empty()) {
        let copy = folder.join(file.file_name().unwrap_or_default());
        std::fs::write(&copy, lines.join("\n")).or_fail(|| "cannot copy netplan's files")?;
        host.lend_scratch(&copy, Permissions::mode(0o600))?;
    }
    let generator =
        ["/usr/libexec/netplan/generate", "/lib/netplan/generate"].into_iter().find(|it| host.is_file(*it));
    // `netplan generate` would also reload systemd and udev.
    let trial = generator.map_or_else(|| Command::new("netplan").arg("generate"), Command::new);
    let tried = host.query(&trial.arg("--root-dir").arg(root.path().to_string_lossy()))?.checked();
    tried.map(drop).map_err(|cause| cause.during("netplan refuses the settings"))
}

fn edit(host: &Reader, files: Files) -> Result<Option<Edit>> {
    let edit = Edit::of_files(host, files.clone(), 0o600)?;
    edit.map(|edit| try_out(host, &files).map(|()| edit)).transpose()
}

/// A tilde before the name makes it sort after the definitions.
fn own_file(name: &str, ending: &str) -> Utf8PathBuf {
    Utf8Path::new(FOLDER).join(format!("90-brine-{name}{ending}"))
}

impl Manager for Netplan {
    fn interface(&self, host: &Reader, link: &Link) -> Result<Option<Edit>> {
        let (name, held) = (&link.name, definition_of(host, &link.name)?);
        let section = match link.kind {
            Kind::Ethernet => "ethernets",
            Kind::Bond(_) => "bonds",
            Kind::Bridge { .. } => "bridges",
            Kind::Vlan { .. } => "vlans",
        };
        if let Some(held) = held.as_ref().filter(|held| held.section != section) {
            return Err(error!("{} has {name} among the {}", held.file, held.section).hint("check `type`"));
        }
        // netplan knows an interface only by a definition in an earlier file, even an empty one.
        let mut bare = std::collections::BTreeMap::<_, Map>::new();
        let mut id_of = |name: &String| {
            let held = definition_of(host, name)?;
            let (section, id) = held.as_ref().map_or(("ethernets", name), |held| (held.section, &held.id));
            if section != "vlans" {
                bare.entry(section).or_default().set(id, Map::new());
            }
            Ok(held.map_or(name.clone(), |held| held.id))
        };
        let members = link.members.as_ref().map(|names| names.iter().map(&mut id_of).collect::<Result<_>>());
        let old = held.as_ref().map(|held| held.keys.clone()).unwrap_or_default();
        let mut changes = keys_of(link, &old, members.transpose()?);
        if let Kind::Vlan { parent, .. } = &link.kind {
            changes.set("link", id_of(parent)?);
        }
        let id = held.as_ref().map_or(name, |held| &held.id);
        let ties = link
            .master
            .iter()
            .map(|(kind, master)| (format!("{kind}s"), map! { master => map! { "interfaces" => vec![id] } }));
        let mut files = Files::from([
            (format!("{FOLDER}/00-brine-{name}{ADDITION}").into(), as_file(bare.into_iter().collect())),
            (own_file(&format!("~{name}"), ADDITION), as_file(ties.collect())),
        ]);
        let is_unset = |key: &Value| {
            key.to_string().starts_with("dhcp") && old.get(key).is_some_and(|it| !it.is_truthy())
        };
        changes.retain(|key, new| {
            old.get(key).unwrap_or(&Value::None) != new && !(new.is_none() && is_unset(key))
        });
        let mut whole = old.clone();
        whole.extend(changes.clone());
        let whole = without_gaps(whole).unwrap_or_default();
        let Some(held) = &held else {
            files.insert(own_file(name, ".yaml"), as_file(map! { section => map! { name => whole } }));
            return edit(host, files);
        };
        let own_diff = Edit::of_files(host, files.clone(), 0o600)?.map(|edit| edit.diff).unwrap_or_default();
        if !changes.is_empty() {
            let holds = |lines: &Vec<String>| {
                let document =
                    yaml::load(&lines.join("\n"), "").map(|loaded| loaded.value).unwrap_or_default();
                document.get("network").and_then(|it| it.get(section)?.get(&held.id)?.as_map())
                    == Some(&whole)
            };
            let lines = edited(lines_of(host, &held.file)?, held, &changes, &whole)
                .filter(holds)
                .ok_or_else(|| {
                    error!("brine cannot edit {name} in {}", held.file)
                        .hint("write it there with one key on each line")
                })?;
            files.insert(held.file.clone(), lines);
        }
        // The file may hold passwords, so only the keys that change are shown.
        let before = changes.keys().filter_map(|key| Some((key, old.get(key)?))).collect();
        let shown = diff(&as_lines(before), &as_lines(without_gaps(changes).unwrap_or_default()));
        Ok(edit(host, files)?.map(|edit| Edit { diff: format!("{}\n{shown}{own_diff}", held.file), ..edit }))
    }

    fn routes(&self, host: &Reader, name: &str, routes: &[Route]) -> Result<Option<Edit>> {
        let held = definition_of(host, name)?.ok_or_else(|| unconfigured(name))?;
        let routes =
            Vec::from_iter(routes.iter().map(|it| route(it.destination.to_string(), it.gateway, it.metric)));
        let definitions = (!routes.is_empty()).then(|| map! { held.id => map! { "routes" => routes } });
        let lines = as_file(map! { held.section => definitions });
        edit(host, [(own_file(&format!("~routes-{name}"), ADDITION), lines)].into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_keys_that_change_are_rewritten() {
        let lines = |text: &str| Vec::from_iter(text.split('|').map(String::from));
        let file = "# Ours|network:|    ethernets:|        a:|            addresses:|            - 10.0.0.1/8|            # Why|            mtu: 9|        b: {}|    version: 2";
        let edit = |id: &str, changes: Map| {
            let held = Definition { file: "f".into(), section: "ethernets", id: id.into(), keys: Map::new() };
            edited(lines(file), &held, &changes, &without_gaps(changes.clone()).unwrap()).unwrap().join("|")
        };
        assert_eq!(
            edit("a", map! { "addresses" => (), "dhcp4" => true }),
            file.replace("            addresses:|            - 10.0.0.1/8|", "")
                .replace("9|", "9|            dhcp4: true|")
        );
        assert_eq!(edit("b", map! { "mtu" => 8 }), file.replace("b: {}", "b:|          mtu: 8"));
    }
}
