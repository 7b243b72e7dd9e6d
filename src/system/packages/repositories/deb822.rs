//! The deb822 form of sources.list(5), in which one stanza stands for each mix of its types, addresses and suites.

use std::ops::Range;

use super::Source;

/// Each option's field, with its name in the one-line form.
const OPTIONS: [(&str, &str); 18] = [
    ("Architectures", "arch"),
    ("Architectures-Add", "arch+"),
    ("Architectures-Remove", "arch-"),
    ("Languages", "lang"),
    ("Targets", "target"),
    ("PDiffs", "pdiffs"),
    ("By-Hash", "by-hash"),
    ("Allow-Insecure", "allow-insecure"),
    ("Allow-Weak", "allow-weak"),
    ("Allow-Downgrade-To-Insecure", "allow-downgrade-to-insecure"),
    ("Trusted", "trusted"),
    ("Signed-By", "signed-by"),
    ("Check-Valid-Until", "check-valid-until"),
    ("Valid-Until-Min", "valid-until-min"),
    ("Valid-Until-Max", "valid-until-max"),
    ("Check-Date", "check-date"),
    ("Date-Max-Future", "date-max-future"),
    ("InRelease-Path", "inrelease-path"),
];

/// Stands for a key that is written out in `Signed-By`.
const EMBEDDED_KEY: &str = "(embedded)";

#[derive(Clone, Default)]
struct Stanza(Vec<String>);

impl Stanza {
    fn of(lines: &[&str]) -> Self {
        Self(lines.iter().map(|line| (*line).to_owned()).collect())
    }

    fn lines_of(&self, field: &str) -> Option<Range<usize>> {
        let is_field =
            |line: &String| line.split_once(':').is_some_and(|(name, _)| name.eq_ignore_ascii_case(field));
        let start = self.0.iter().position(is_field)?;
        let following = self.0[start + 1..].iter().take_while(|line| line.starts_with([' ', '\t', '#']));
        let last = following.enumerate().filter(|(_, line)| !line.starts_with('#')).last();
        Some(start..start + 1 + last.map_or(0, |(at, _)| at + 1))
    }

    fn words(&self, field: &str) -> Vec<String> {
        let lines =
            self.0[self.lines_of(field).unwrap_or_default()].iter().filter(|line| !line.starts_with('#'));
        let text: String = lines.map(String::as_str).collect();
        text.split_once(':').unwrap_or_default().1.split_whitespace().map(String::from).collect()
    }

    fn set(&mut self, field: &str, words: &str) {
        let lines = self.lines_of(field).unwrap_or(self.0.len()..self.0.len());
        self.0.splice(lines, (!words.is_empty()).then(|| format!("{field}: {words}")));
    }

    /// Everything but the type, the address and the suite.
    fn shared(&self) -> Source {
        let options = OPTIONS.iter().filter_map(|(field, name)| match self.words(field) {
            words if words.is_empty() => None,
            words if words[0].starts_with("-----") => Some(((*name).to_owned(), EMBEDDED_KEY.to_owned())),
            words => Some(((*name).to_owned(), words.join(","))),
        });
        let enabled = self.words("Enabled").concat().to_lowercase();
        Source {
            options: options.collect(),
            components: self.words("Components"),
            disabled: matches!(enabled.as_str(), "no" | "false" | "off" | "0"),
            ..Source::default()
        }
    }

    /// Rewrites only the fields that differ.
    fn describe(&mut self, source: &Source) {
        let old = self.shared();
        let words = [&source.kind, &source.uri, &source.suite, &source.components.join(" ")];
        for (field, words) in ["Types", "URIs", "Suites", "Components"].into_iter().zip(words) {
            self.set(field, words);
        }
        for (field, name) in OPTIONS.into_iter().filter(|(_, name)| old.option(name) != source.option(name)) {
            self.set(field, &source.option(name).unwrap_or_default().replace(',', " "));
        }
        if old.disabled != source.disabled {
            self.set("Enabled", if source.disabled { "no" } else { "" });
        }
    }
}

/// An option of `source` that this form has no field for.
pub(super) fn foreign_option(source: &Source) -> Option<&str> {
    let mut names = source.options.iter().map(|(name, _)| name.as_str());
    names.find(|name| !OPTIONS.iter().any(|(_, known)| known == name))
}

/// Each source, with the lines of its stanza.
pub(super) fn sources(lines: &[&str]) -> Vec<(Range<usize>, Source)> {
    let (mut found, mut start) = (Vec::new(), 0);
    for lines in lines.split(|line| line.trim().is_empty()) {
        let stanza = Stanza::of(lines);
        let shared = stanza.shared();
        for kind in stanza.words("Types") {
            for uri in stanza.words("URIs") {
                for suite in stanza.words("Suites") {
                    let source = Source { kind: kind.clone(), uri: uri.clone(), suite, ..shared.clone() };
                    found.push((start..start + lines.len(), source));
                }
            }
        }
        start += lines.len() + 1;
    }
    found
}

pub(super) fn stanza(source: &Source) -> Vec<String> {
    let mut stanza =
        Stanza(Vec::from_iter((!source.comment.is_empty()).then(|| format!("# {}", source.comment))));
    stanza.describe(source);
    stanza.0
}

/// The stanzas that say what `lines` said, with `new` in place of `old`.
pub(super) fn replace(lines: &[&str], old: &Source, new: Option<&Source>) -> Vec<String> {
    let (mut narrowed, mut stanzas) = (Stanza::of(lines), Vec::new());
    for (field, own) in [("Types", &old.kind), ("URIs", &old.uri), ("Suites", &old.suite)] {
        let others: Vec<_> = narrowed.words(field).into_iter().filter(|word| word != own).collect();
        if !others.is_empty() {
            let mut rest = narrowed.clone();
            rest.set(field, &others.join(" "));
            stanzas.push(rest.0);
            narrowed.0.retain(|line| !line.starts_with('#'));
            narrowed.set(field, own);
        }
    }
    if let Some(new) = new {
        narrowed.describe(new);
        stanzas.push(narrowed.0);
    }
    stanzas.join(&String::new())
}
