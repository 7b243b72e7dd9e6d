//! What an environment holds below a path.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

use super::Config;
use super::roots::Layer;
use crate::error::{OrFail, Result};
use crate::pattern::{Flags, Regex, wildcard};

/// Paths are from the top of the environment. A link is also among the files or directories if it leads to one.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    pub files: BTreeSet<String>,
    pub directories: BTreeSet<String>,
    /// Each link with its target.
    pub links: BTreeMap<String, String>,
}

/// The settings that hide files.
pub(super) struct Rules {
    regexes: Vec<Regex>,
    globs: Vec<String>,
    pub follow_links: bool,
    ignore_links: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self { regexes: Vec::new(), globs: Vec::new(), follow_links: true, ignore_links: false }
    }
}

impl Rules {
    pub fn read(config: &Config) -> Result<Self> {
        let patterns: Vec<String> = config.setting("file_ignore_regex")?;
        let regexes = patterns.iter().map(|pattern| Regex::new(pattern, Flags::NONE)).collect::<Result<_>>();
        Ok(Self {
            regexes: regexes.map_err(|error| config.blame("file_ignore_regex", error))?,
            globs: config.setting("file_ignore_glob")?,
            follow_links: config.setting("fileserver_followsymlinks")?,
            ignore_links: config.setting("fileserver_ignoresymlinks")?,
        })
    }

    pub fn ignores(&self, path: &str) -> bool {
        self.globs.iter().any(|pattern| wildcard(pattern, path))
            || self.regexes.iter().any(|pattern| matches!(pattern.search(path), Ok(Some(_))))
    }
}

impl Listing {
    /// Adds what one layer has whose path starts with `prefix`.
    pub(super) fn add(&mut self, layer: &Layer, prefix: &str, rules: &Rules) -> Result<()> {
        let mountpoint = layer.mountpoint.as_str();
        let parents = mountpoint.match_indices('/').filter_map(|(end, _)| mountpoint.get(..end));
        self.directories.extend(parents.filter(|parent| parent.starts_with(prefix)).map(String::from));
        let start = match prefix.strip_prefix(mountpoint) {
            Some(inside) => inside.rsplit_once('/').map_or("", |(folder, _)| folder),
            None if mountpoint.starts_with(prefix) => "",
            None => return Ok(()),
        };
        let folder = layer.locate(start)?.filter(|folder| folder.is_dir() && layer.allows(folder));
        let Some(folder) = folder else { return Ok(()) };
        let path = if start.is_empty() { mountpoint.to_owned() } else { format!("{mountpoint}{start}/") };
        Walk { listing: self, layer, prefix, rules, above: Vec::new() }.folder(&folder, &path)
    }
}

struct Walk<'a> {
    listing: &'a mut Listing,
    layer: &'a Layer,
    prefix: &'a str,
    rules: &'a Rules,
    /// The real paths of the folders being walked, so that a link back to one is not followed for ever.
    above: Vec<Utf8PathBuf>,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &Utf8Path, folder_path: &str) -> Result<()> {
        let doing = || format!("cannot list {folder}");
        let real = folder.canonicalize_utf8().or_fail(doing)?;
        if self.above.contains(&real) {
            return Ok(());
        }
        self.above.push(real);
        for entry in folder.read_dir_utf8().or_fail(doing)? {
            let entry = entry.or_fail(doing)?;
            let path = format!("{folder_path}{}", super::paths::composed(entry.file_name()));
            if path.starts_with(self.prefix) {
                self.entry(entry.path(), path, entry.file_type().or_fail(doing)?)?;
            }
        }
        self.above.pop();
        Ok(())
    }

    fn entry(&mut self, location: &Utf8Path, path: String, mut kind: std::fs::FileType) -> Result<()> {
        let is_link = kind.is_symlink();
        let shown = !(self.rules.ignores(&path)
            || self.rules.ignores(location.as_str())
            || (is_link && self.rules.ignore_links));
        if is_link {
            if shown {
                let target =
                    location.read_link_utf8().or_fail(|| format!("cannot read the link {location}"))?;
                self.listing.links.insert(path.clone(), target.into_string());
            }
            match location.metadata() {
                Ok(found) if self.layer.allows(location) => kind = found.file_type(),
                _ => return Ok(()),
            }
        }
        if kind.is_dir() && (!is_link || self.rules.follow_links) {
            self.folder(location, &format!("{path}/"))?;
        }
        if shown && kind.is_dir() {
            self.listing.directories.insert(path);
        } else if shown && kind.is_file() {
            self.listing.files.insert(path);
        }
        Ok(())
    }
}
