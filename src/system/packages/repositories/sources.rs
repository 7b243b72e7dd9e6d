//! All of apt's sources, in whichever file and form.

use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Edits, Source, deb822, joined};
use crate::error::{Result, error};
use crate::system::Reader;

/// A source, and where it is written.
pub(crate) struct Listed {
    pub file: Utf8PathBuf,
    pub source: Source,
    lines: Range<usize>,
}

impl Listed {
    /// Another source in the same place.
    pub fn with(&self, source: Source) -> Self {
        Self { file: self.file.clone(), source, lines: self.lines.clone() }
    }

    pub fn is_deb822(&self) -> bool {
        is_deb822(&self.file)
    }
}

fn is_deb822(file: &Utf8Path) -> bool {
    file.extension() == Some("sources")
}

fn check_options(file: &Utf8Path, source: &Source) -> Result<()> {
    match deb822::foreign_option(source).filter(|_| is_deb822(file)) {
        None => Ok(()),
        Some(name) => {
            Err(error!("{file} cannot hold the option `{name}`").hint("use a file that ends in .list"))
        }
    }
}

impl Edits {
    /// The sources as they will be, in the files that apt reads and in `also`.
    pub fn sources(&self, host: &Reader, also: Option<&Utf8Path>) -> Result<Vec<Listed>> {
        let mut files = vec![Utf8PathBuf::from("/etc/apt/sources.list")];
        files.extend(host.files_in("/etc/apt/sources.list.d", &["list", "sources"])?);
        files.extend(also.map(Utf8PathBuf::from).filter(|file| !files.contains(file)));
        let mut listed = Vec::new();
        for file in files {
            let text = self.read(host, &file)?;
            let lines: Vec<_> = text.lines().collect();
            let sources = if is_deb822(&file) {
                deb822::sources(&lines)
            } else {
                lines
                    .iter()
                    .enumerate()
                    .filter_map(|(at, line)| Some((at..at + 1, Source::parse(line)?)))
                    .collect()
            };
            listed.extend(sources.into_iter().map(|(lines, source)| Listed {
                file: file.clone(),
                source,
                lines,
            }));
        }
        Ok(listed)
    }

    /// Changes or removes a source. What else was listed from its file must then be listed again.
    pub fn replace_source(&mut self, host: &Reader, old: &Listed, new: Option<&Source>) -> Result<()> {
        new.map_or(Ok(()), |new| check_options(&old.file, new))?;
        let text = self.read(host, &old.file)?;
        let mut lines: Vec<_> = text.lines().collect();
        let own = lines.get(old.lines.clone());
        let own = own.ok_or_else(|| error!("{} changed while it was read", old.file).hint("run again"))?;
        let replacement = if old.is_deb822() {
            deb822::replace(own, &old.source, new)
        } else {
            Vec::from_iter(new.map(Source::to_string))
        };
        let leaves_gap = replacement.is_empty() && old.is_deb822() && old.lines.end < lines.len();
        lines.splice(
            old.lines.start..old.lines.end + usize::from(leaves_gap),
            replacement.iter().map(String::as_str),
        );
        self.rewrite(&old.file, joined(&lines));
        Ok(())
    }

    pub fn add_source(&mut self, host: &Reader, file: &Utf8Path, source: &Source) -> Result<()> {
        check_options(file, source)?;
        let mut lines: Vec<_> = self.read(host, file)?.lines().map(String::from).collect();
        if is_deb822(file) {
            lines.extend(lines.last().filter(|last| !last.is_empty()).map(|_| String::new()));
            lines.extend(deb822::stanza(source));
        } else {
            lines.push(source.to_string());
        }
        self.rewrite(file, joined(&lines));
        Ok(())
    }
}
