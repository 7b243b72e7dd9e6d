//! Finds stanzas in apt's `Packages` files without holding the files in memory.

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Seek, SeekFrom};

/// Where one stanza stands.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub list: usize,
    start: u64,
    length: u64,
}

#[derive(Default)]
pub(super) struct Catalogue {
    /// Every version and architecture of each name.
    pub spots: HashMap<String, Vec<Spot>>,
    pub providers: HashMap<String, Vec<String>>,
}

impl Catalogue {
    pub fn add(&mut self, list: usize, mut text: impl BufRead) -> io::Result<()> {
        let (mut start, mut end, mut line) = (0, 0, Vec::new());
        // Only the lines that matter here, each with those that continue it.
        let (mut kept, mut is_keeping) = (Vec::new(), false);
        loop {
            line.clear();
            let length = text.read_until(b'\n', &mut line)? as u64;
            if matches!(*line, [] | [b'\n'] | [b'\r', b'\n']) {
                self.note(Spot { list, start, length: end - start }, &String::from_utf8_lossy(&kept));
                kept.clear();
                start = end + length;
            } else if !matches!(line[0], b' ' | b'\t') {
                let names =
                    |name: &[u8]| line.get(..name.len()).is_some_and(|own| own.eq_ignore_ascii_case(name));
                is_keeping = matches!(line[0], b'P' | b'p') && (names(b"Package:") || names(b"Provides:"));
            }
            if is_keeping {
                kept.extend_from_slice(&line);
            }
            end += length;
            if length == 0 {
                return Ok(());
            }
        }
    }

    fn note(&mut self, spot: Spot, stanza: &str) {
        let name = field(stanza, "Package");
        if name.is_empty() {
            return;
        }
        for provided in relations(field(stanza, "Provides")).flatten() {
            let providers = self.providers.entry(provided.name.to_owned()).or_default();
            if providers.last().is_none_or(|last| last != name) {
                providers.push(name.to_owned());
            }
        }
        self.spots.entry(name.to_owned()).or_default().push(spot);
    }
}

impl Spot {
    pub fn read(&self, list: &mut (impl Read + Seek)) -> io::Result<Vec<u8>> {
        let mut stanza = vec![0; self.length as usize];
        list.seek(SeekFrom::Start(self.start))?;
        list.read_exact(&mut stanza).map(|()| stanza)
    }

    /// For keeping the order of a list, which breaks ties between providers.
    pub fn start(&self) -> u64 {
        self.start
    }
}

/// A field with the lines that continue it, or `""`.
pub(super) fn field<'a>(stanza: &'a str, name: &str) -> &'a str {
    let mut rest = stanza;
    while !rest.is_empty() {
        let mut ends = rest.match_indices('\n').map(|(at, _)| at + 1);
        let end = ends.find(|&next| !matches!(rest.as_bytes().get(next), Some(b' ' | b'\t')));
        let (whole, after) = rest.split_at(end.unwrap_or(rest.len()));
        match whole.split_once(':') {
            Some((own, value)) if own.eq_ignore_ascii_case(name) => return value.trim(),
            _ => rest = after,
        }
    }
    ""
}

pub(super) struct Relation<'a> {
    /// Without its architecture.
    pub name: &'a str,
    pub has_version: bool,
}

/// The groups of a field such as `Depends`, each with its alternatives.
pub(super) fn relations(field: &str) -> impl Iterator<Item = Vec<Relation<'_>>> {
    fn relation(text: &str) -> Option<Relation<'_>> {
        let name =
            text.trim_start().split(|letter: char| letter.is_whitespace() || ":([<".contains(letter)).next();
        Some(Relation { name: name.filter(|name| !name.is_empty())?, has_version: text.contains('(') })
    }
    let groups = field.split(',').map(|group| Vec::from_iter(group.split('|').filter_map(relation)));
    groups.filter(|group| !group.is_empty())
}

#[cfg(fuzzing)]
pub(in crate::system::packages) fn fuzz(text: &str) {
    let mut catalogue = Catalogue::default();
    catalogue.add(0, text.as_bytes()).unwrap();
    for spot in catalogue.spots.values().flatten() {
        let stanza = spot.read(&mut io::Cursor::new(text)).unwrap();
        relations(field(&String::from_utf8_lossy(&stanza), "Depends")).for_each(drop);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stanzas_are_found_whatever_their_line_endings_and_letter_case() {
        let text = "\nPackage: a\nDescription: x\n Provides: no\n\n\npackage: b\r\nProvides: mta (= 1),\r\n smtp\r\n\r\n\
                    Package: a\nDepends: c:any (>= 2) | d,\n e";
        let mut catalogue = Catalogue::default();
        catalogue.add(0, text.as_bytes()).unwrap();
        let mut provided = Vec::from_iter(catalogue.providers.keys());
        provided.sort();
        assert_eq!(provided, ["mta", "smtp"]);
        let read = |spot: &Spot| String::from_utf8(spot.read(&mut io::Cursor::new(text)).unwrap()).unwrap();
        assert_eq!(read(&catalogue.spots["a"][0]), "Package: a\nDescription: x\n Provides: no\n");
        let last = read(&catalogue.spots["a"][1]);
        let groups = relations(field(&last, "depends"));
        let groups = groups.map(|group| Vec::from_iter(group.iter().map(|it| (it.name, it.has_version))));
        assert_eq!(Vec::from_iter(groups), [vec![("c", true), ("d", false)], vec![("e", false)]]);
    }
}
