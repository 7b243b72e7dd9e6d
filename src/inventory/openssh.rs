//! The hosts that OpenSSH's own files name.

use camino::Utf8Path;

use super::{Entry, Roster, inline};
use crate::error::{Place, Result, error};
use crate::tree::{expand_glob, expand_home, read_bytes};
use crate::value::map;

/// As in ssh.
const MAX_INCLUDE_DEPTH: usize = 16;

/// Every alias after `Host`. The entry only points at the file, so that a login reads it as ssh would.
pub(super) fn configured(file: &Utf8Path) -> Result<Roster> {
    let mut aliases = Vec::new();
    find_aliases(file, 0, &mut aliases)?;
    if aliases.is_empty() {
        return Err(error!("{file} names no host").hint("add a `Host` line without wildcards"));
    }
    let entry = |(id, place): (String, Place)| Entry {
        settings: map! { "host" => &id, "ssh_config_file" => file },
        id,
        place: Some(place),
    };
    Ok(aliases.into_iter().map(entry).collect())
}

fn find_aliases(file: &Utf8Path, depth: usize, aliases: &mut Vec<(String, Place)>) -> Result<()> {
    for (line, place) in lines(file)? {
        let (keyword, rest) = line.split_once([' ', '\t', '=']).unwrap_or((&line, ""));
        let words = || {
            shlex::split(rest.trim_start_matches([' ', '\t', '=']))
                .ok_or_else(|| error!("a quote is not closed").at(place.clone()).hint("close it"))
        };
        if keyword.eq_ignore_ascii_case("Host") {
            aliases
                .extend(words()?.into_iter().filter(|word| is_name(word)).map(|name| (name, place.clone())));
        } else if keyword.eq_ignore_ascii_case("Include") {
            if depth == MAX_INCLUDE_DEPTH {
                return Err(error!("files include each other").at(place.clone()).hint("break the cycle"));
            }
            for pattern in words()? {
                let pattern = expand_home("~/.ssh".into()).join(expand_home(pattern.as_ref()));
                for path in expand_glob(&pattern)?.iter().filter(|path| path.is_file()) {
                    find_aliases(path, depth + 1, aliases)?;
                }
            }
        }
    }
    Ok(())
}

/// Every name in a `known_hosts` file. One on another port than 22 has the id `NAME:PORT`.
pub(super) fn known(file: &Utf8Path) -> Result<Roster> {
    let mut roster = Roster::default();
    let mut hashed = 0;
    for (line, place) in lines(file)? {
        let fields: Vec<_> = line.split_whitespace().collect();
        let [names, _, _, ..] = fields[..] else {
            return Err(error!("the line is not NAMES TYPE KEY").at(place).hint("mend or remove it"));
        };
        hashed += usize::from(names.starts_with('|'));
        for name in names.split(',').filter(|name| is_name(name) && !names.starts_with(['|', '@'])) {
            let (host, port) =
                inline::split_port(name).map_err(|error| error.during(name).at(place.clone()))?;
            let id = port.map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
            let mut settings = map! { "host" => host };
            settings.extend(port.map(|port| ("port".into(), port.into())));
            roster.add(Entry { id, settings, place: Some(place.clone()) });
        }
    }
    if roster.entries.is_empty() {
        return Err(error!("{file} names no host").hint("hashed names cannot be listed; use another roster"));
    }
    if hashed > 0 {
        log::warn!("{file}: left out {hashed} lines with hashed names");
    }
    Ok(roster)
}

fn is_name(pattern: &str) -> bool {
    !pattern.is_empty() && !pattern.contains(['*', '?', '!'])
}

/// The lines that say something. Comments may be in any encoding, since ssh never looks at them.
fn lines(file: &Utf8Path) -> Result<Vec<(String, Place)>> {
    let bytes = read_bytes(file)?;
    let text = String::from_utf8_lossy(&bytes);
    let numbered = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
    let said = numbered.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    Ok(said.map(|(line, number)| (line.to_owned(), Place::new(file.as_str(), number))).collect())
}
