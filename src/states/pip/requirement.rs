//! What a tree asks of pip, read far enough to tell whether it is already there.

use super::program::Distribution;
use super::version;
use crate::system::packages::runs::take_run;

#[derive(Clone, Debug, Default)]
pub(crate) struct Requirement {
    /// As pip is given it, without `-e`.
    pub written: String,
    pub editable: bool,
    /// In its normal form.
    pub name: Option<String>,
    specifier: String,
    /// An address or a path.
    location: Option<String>,
    has_extras: bool,
    has_marker: bool,
}

/// The form of a name in which `A_b.c` and `a-b-c` are the same (PEP 503).
pub(crate) fn normal(name: &str) -> String {
    name.to_lowercase().split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

/// An address without what does not say where it leads, and the revision that it names.
pub(super) fn address(location: &str) -> (String, Option<&str>) {
    let location = location.split('#').next().unwrap_or_default();
    let (scheme, rest) = location.split_once("://").unwrap_or(("file", location));
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let pinned = path.rsplit_once('@').filter(|_| scheme.contains('+'));
    let (path, revision) = pinned.map_or((path, None), |(path, revision)| (path, Some(revision)));
    (
        format!("{}{}", authority.rsplit('@').next().unwrap_or_default(), path.trim_end_matches('/'))
            .replace("%20", " "),
        revision,
    )
}

impl Requirement {
    pub fn parse(written: &str, editable: bool) -> Self {
        let written = written.trim();
        let mut parsed = Self { written: written.into(), editable, ..Self::default() };
        let mut rest = written;
        let name = take_run(&mut rest, |letter| letter.is_ascii_alphanumeric() || "-_.".contains(*letter));
        let (mut rest, marker) = rest.split_once(';').unwrap_or((rest, ""));
        parsed.has_marker = !marker.is_empty();
        if let Some((_, after)) =
            rest.trim_start().strip_prefix('[').and_then(|extras| extras.split_once(']'))
        {
            (parsed.has_extras, rest) = (true, after);
        }
        let rest = rest.trim();
        let is_file = [".whl", ".zip", ".tar.gz"].iter().any(|suffix| name.ends_with(suffix));
        let is_name = name.starts_with(|first: char| first.is_ascii_alphanumeric()) && !is_file;
        if let Some(location) = rest.strip_prefix('@').filter(|_| is_name) {
            (parsed.name, parsed.location) = (Some(normal(name)), Some(location.trim().into()));
        } else if is_name
            && !editable
            && (rest.is_empty() || rest.starts_with(['<', '>', '=', '!', '~', '(']))
        {
            (parsed.name, parsed.specifier) = (Some(normal(name)), rest.trim_matches(['(', ')']).into());
        } else if let Some(wheel) = written.rsplit(['/', '\\']).next().filter(|file| file.ends_with(".whl")) {
            let mut parts = wheel.split('-');
            (parsed.name, parsed.specifier) =
                (parts.next().map(normal), format!("=={}", parts.next().unwrap_or_default()));
        } else {
            let egg = written.split(['#', '&']).find_map(|part| part.strip_prefix("egg="));
            parsed.name = egg.and_then(|egg| egg.split(['[', '=']).next()).map(normal);
            parsed.location = Some(written.into());
        }
        parsed
    }

    /// The requirements of a file, and whether they are all that it asks for.
    pub fn parse_file(text: &str) -> (Vec<Self>, bool) {
        let text =
            text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace("\\\n", " ").replace('\t', " ");
        // pip also reads UTF-16, and fills in variables.
        if text.contains('\0') || text.contains("${") {
            return (Vec::new(), false);
        }
        let (mut requirements, mut is_whole) = (Vec::new(), true);
        for line in text.lines().map(|line| line.split(" #").next().unwrap_or_default().trim()) {
            if let Some(location) = line.strip_prefix("--editable").or(line.strip_prefix("-e")) {
                requirements.push(Self::parse(location.trim_start_matches('='), true));
            } else if line.starts_with('-') {
                is_whole &= !["-r", "--requirement", "-c", "--constraint"]
                    .iter()
                    .any(|nested| line.starts_with(nested));
            } else if !line.is_empty() && !line.starts_with('#') {
                requirements.push(Self::parse(line.split(" --").next().unwrap_or_default(), false));
            }
        }
        (requirements, is_whole)
    }

    /// What to call it in a report. An address may hold a password.
    pub fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| address(&self.written).0)
    }

    pub fn specifier(&self) -> &str {
        &self.specifier
    }

    pub fn is_location(&self) -> bool {
        self.location.is_some()
    }

    /// The installed distribution that this is about.
    pub fn find<'a>(&self, installed: &'a [Distribution]) -> Option<&'a Distribution> {
        installed.iter().find(|candidate| match &self.name {
            Some(name) => candidate.name == *name,
            None => candidate.origin.as_ref().is_some_and(|origin| *origin == address(&self.written).0),
        })
    }

    /// `None` if only pip can tell. `is_at` says whether a checkout is at a revision.
    pub fn is_met(&self, installed: &[Distribution], is_at: &dyn Fn(&str, &str) -> bool) -> Option<bool> {
        let is_there = match (self.find(installed), &self.location) {
            (None, _) => false,
            (Some(found), None) => version::accepts(&self.specifier, &found.version)?,
            (Some(found), Some(_)) if found.editable != self.editable => false,
            (Some(found), Some(location)) => match (address(location), &found.origin) {
                // An editable checkout is recorded as its folder.
                ((_, revision), Some(folder)) if self.editable && location.contains('+') => {
                    revision.is_none_or(|revision| is_at(folder, revision))
                }
                ((address, revision), Some(origin)) => {
                    *origin == address && found.revision.as_deref() == revision
                }
                // As in Salt, the name is enough where pip has kept no record.
                (_, None) => true,
            },
        };
        (if is_there { !self.has_extras } else { !self.has_marker }).then_some(is_there)
    }
}
