//! The files that tell package managers where their repositories are, and which keys to trust.

mod deb822;
pub(crate) mod keyring;
mod sections;
mod source;
mod sources;

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
pub(crate) use sections::Sections;
pub(crate) use source::Source;
pub(crate) use sources::Listed;

use crate::error::{Result, error};
use crate::system::files::Permissions;
use crate::system::text::{decode_losslessly, encode_losslessly};
use crate::system::{Reader, Writer};

/// Files as they are to be. An empty one is to be removed, unless it is the manager's main file.
#[derive(Default)]
pub(crate) struct Edits(BTreeMap<Utf8PathBuf, Vec<u8>>);

impl Edits {
    /// A file as it will be, with plain line ends and no byte order mark.
    pub fn read(&self, host: &Reader, path: &Utf8Path) -> Result<String> {
        let bytes = match self.0.get(path) {
            Some(edited) => edited.clone(),
            None => host.read(path)?.unwrap_or_default(),
        };
        Ok(decode_losslessly(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }

    /// Writes text that came from [`Self::read`].
    pub fn rewrite(&mut self, path: &Utf8Path, text: String) {
        self.write(path.to_owned(), encode_losslessly(&text));
    }

    pub fn write(&mut self, path: Utf8PathBuf, content: impl Into<Vec<u8>>) {
        self.0.insert(path, content.into());
    }

    pub fn written(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.0.iter().filter(|(_, content)| !content.is_empty()).map(|(path, _)| path)
    }

    pub fn apply(&self, host: &Writer) -> Result<()> {
        const MAIN_FILES: [&str; 2] = ["/etc/apt/sources.list", "/etc/apk/repositories"];
        for (path, content) in &self.0 {
            if content.trim_ascii().is_empty() && !MAIN_FILES.contains(&path.as_str()) {
                host.remove(path)?;
                continue;
            }
            let real = host.real_path(path)?;
            host.make_dirs(real.parent().unwrap_or(&real), Permissions::mode(0o755))?;
            // Managers download as a user of their own, whatever the umask.
            let wanted = if host.is_file(&real) { Permissions::KEEP } else { Permissions::mode(0o644) };
            host.replace_file(&real, content.as_slice(), wanted)?;
        }
        Ok(())
    }
}

impl Reader {
    /// The files of a folder, if there is one, whose names end in one of `extensions`.
    pub fn files_in(&self, folder: &str, extensions: &[&str]) -> Result<Vec<Utf8PathBuf>> {
        let folder = Utf8Path::new(folder);
        let names = if self.is_directory(folder) { self.list(folder)? } else { Vec::new() };
        let paths = names.iter().filter_map(|name| Some(folder.join(name.to_str()?)));
        let is_wanted = |path: &Utf8PathBuf| path.extension().is_some_and(|end| extensions.contains(&end));
        Ok(paths.filter(|path| is_wanted(path) && self.is_file(path)).collect())
    }
}

/// Refuses text that would add a line to a file of settings.
pub(crate) fn one_line<'a>(what: &str, text: &'a str) -> Result<&'a str> {
    if text.trim().contains(['\n', '\r']) {
        return Err(error!("`{what}` holds a line break").hint("write it on one line"));
    }
    Ok(text.trim())
}

fn joined(lines: &[impl AsRef<str>]) -> String {
    lines.iter().flat_map(|line| [line.as_ref(), "\n"]).collect()
}

#[cfg(fuzzing)]
pub(super) fn fuzz(text: &str) {
    Source::parse(text);
    deb822::sources(&text.lines().collect::<Vec<_>>());
    drop(keyring::Keyring::parse(text.as_bytes()));
    let mut sections = Sections::new(text, "=");
    sections.set("a", "b", &["c".into()]);
    sections.remove("a");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_that_are_not_utf8_outlast_an_edit() {
        let (host, folder) = (Reader::default(), tempfile::tempdir().unwrap());
        let file = Utf8Path::from_path(folder.path()).unwrap().join("shop.list");
        let source = Source::parse("deb https://example.com/debian stable main").unwrap();
        std::fs::write(&file, b"# caf\xe9\n").unwrap();
        let mut edits = Edits::default();
        edits.add_source(&host, &file, &source).unwrap();
        assert_eq!(edits.0[&file], b"# caf\xe9\ndeb https://example.com/debian stable main\n");
    }
}
