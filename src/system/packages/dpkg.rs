//! dpkg's database, read directly so that a run with nothing to install starts no process.

use std::cmp::Ordering;
use std::path::Path;

use super::runs::{Number, number, take_run};
use super::{Inventory, Package, Presence};
use crate::error::{Result, error};
use crate::system::Reader;

pub(super) const STATUS: &str = "/var/lib/dpkg/status";

pub(super) fn read(host: &Reader) -> Result<Inventory> {
    let mut text = host
        .read_text(Path::new(STATUS))?
        .ok_or_else(|| error!("{STATUS} is missing, so this host does not use apt").hint("use `cmd.run`"))?;
    // What a running or interrupted dpkg has not yet merged, in order.
    let journal = Path::new("/var/lib/dpkg/updates");
    let entries = if host.is_directory(journal) { host.list(journal)? } else { Vec::new() };
    for entry in entries.iter().filter(|name| name.to_string_lossy().parse::<u32>().is_ok()) {
        text += "\n\n";
        text += &host.read_text(journal.join(entry).as_path())?.unwrap_or_default();
    }
    Ok(parse(&text))
}

/// A one-line field of a control stanza, or `""`.
pub(crate) fn field<'a>(stanza: &'a str, name: &str) -> &'a str {
    stanza.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap_or_default().trim()
}

#[derive(Default)]
struct Stanza<'a> {
    name: &'a str,
    status: &'a str,
    architecture: &'a str,
    version: &'a str,
    provides: &'a str,
}

/// One pass over the lines: this is much of a run that has nothing to change.
fn stanzas(text: &str) -> Vec<Stanza<'_>> {
    let (mut stanzas, mut stanza) = (Vec::new(), Stanza::default());
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    for line in ends.map(|end| &text[std::mem::replace(&mut start, end + 1)..end]).chain([""]) {
        match line.as_bytes() {
            [] => stanzas.extend(Some(std::mem::take(&mut stanza)).filter(|done| !done.name.is_empty())),
            [b'P' | b'S' | b'A' | b'V', ..] => match line.split_once(':') {
                Some(("Package", value)) => stanza.name = value.trim_ascii(),
                Some(("Status", value)) => stanza.status = value.trim_ascii(),
                Some(("Architecture", value)) => stanza.architecture = value.trim_ascii(),
                Some(("Version", value)) => stanza.version = value.trim_ascii(),
                Some(("Provides", value)) => stanza.provides = value.trim_ascii(),
                _ => {}
            },
            _ => {}
        }
    }
    stanzas
}

pub(super) fn parse(text: &str) -> Inventory {
    let stanzas = stanzas(text);
    let native = stanzas.iter().find(|stanza| stanza.name == "dpkg").map(|dpkg| dpkg.architecture);
    let native = vec![format!(":{}", native.unwrap_or_default()), ":all".into()];
    let mut inventory = Inventory { native, ..Inventory::default() };
    for Stanza { name, status, architecture, version, provides } in stanzas {
        let name = match architecture {
            "" => name.to_owned(),
            architecture => inventory.normal(&format!("{name}:{architecture}")).to_owned(),
        };
        let presence = match status.rsplit(' ').next() {
            Some("installed" | "triggers-pending" | "triggers-awaited") => Presence::Installed,
            Some("config-files") => Presence::Remnant,
            Some("not-installed") => {
                inventory.packages.remove(&name);
                continue;
            }
            _ => Presence::Broken,
        };
        if presence == Presence::Installed {
            let provided = provides.split(',').filter_map(|item| item.split_whitespace().next());
            inventory.provided.extend(provided.map(String::from));
        }
        inventory.triggered.retain(|other| *other != name);
        inventory.triggered.extend(status.ends_with("triggers-pending").then(|| name.clone()));
        let version = version.to_owned();
        inventory.packages.insert(name, Package { version, presence, held: status.starts_with("hold ") });
    }
    inventory
}

/// The order that deb-version(7) defines.
pub(super) fn compare(one: &str, other: &str) -> Ordering {
    fn parts(version: &str) -> [&str; 3] {
        let (epoch, rest) = version.split_once(':').unwrap_or(("", version));
        let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
        [epoch, upstream, revision]
    }
    let orders = parts(one).into_iter().zip(parts(other)).map(|(one, other)| compare_part(one, other));
    orders.fold(Ordering::Equal, Ordering::then)
}

fn compare_part(mut one: &str, mut other: &str) -> Ordering {
    let mut order = Ordering::Equal;
    while order.is_eq() && !(one.is_empty() && other.is_empty()) {
        order = next_piece(&mut one).cmp(&next_piece(&mut other));
    }
    order
}

/// Takes a run of other characters and then a run of digits, as a key that sorts them.
fn next_piece<'a>(rest: &mut &'a str) -> (Vec<i32>, Number<'a>) {
    let weight = |byte: u8| match byte {
        b'~' => -1,
        letter if letter.is_ascii_alphabetic() => i32::from(letter),
        other => i32::from(other) + 256,
    };
    // The end weighs nothing, so only `~` sorts before it.
    let text =
        take_run(rest, |character| !character.is_ascii_digit()).bytes().map(weight).chain([0]).collect();
    (text, number(take_run(rest, char::is_ascii_digit)))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn later_stanzas_win_and_only_foreign_architectures_are_named() {
        let stanza = |name, status, architecture| {
            format!("Package: {name}\nStatus: {status}\nArchitecture: {architecture}\nVersion: 1\n\n")
        };
        let inventory = parse(
            &[
                stanza("libc", "install ok installed", "armhf"),
                stanza("dpkg", "hold ok installed", "arm64"),
                stanza("gone", "install ok installed", "all"),
                stanza("torn", "install reinstreq half-installed", "arm64"),
                stanza("gone", "purge ok not-installed", "all"),
            ]
            .concat(),
        );
        assert_eq!(Vec::from_iter(inventory.packages.keys()), ["dpkg", "libc:armhf", "torn"]);
        assert_eq!((inventory.version("dpkg:arm64"), inventory.version("torn")), (Some("1"), None));
        assert!(inventory.is_held("dpkg"));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn versions_sort_as_dpkg_sorts_them() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut version = || {
            let pieces = ["0", "1", "9", "10", "007", ".", "~", "+", "a", "Z", "-1", "99999999999999999999"];
            let tail: String = (0..random.usize(..4)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            format!("{}1{tail}", ["", "", "", "0:", "2:"][random.usize(..5)])
        };
        for _ in 0..300 {
            let (one, other) = (version(), version());
            let relation = match compare(&one, &other) {
                Ordering::Less => "lt",
                Ordering::Equal => "eq",
                Ordering::Greater => "gt",
            };
            let dpkg = Command::new("dpkg").args(["--compare-versions", &one, relation, &other]).status();
            assert!(dpkg.expect("this test needs dpkg").success(), "{one} {relation} {other}");
        }
    }
}
