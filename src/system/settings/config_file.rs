//! A configuration file that is edited line by line, and saved in the form that it had.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::files::Permissions;
use crate::system::machine::is_windows;
use crate::system::text::{Encoding, Errors, refuse_mixing};
use crate::system::{Reader, Writer};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(crate) struct ConfigFile {
    /// With its links resolved.
    pub path: Utf8PathBuf,
    pub exists: bool,
    /// Without their endings.
    pub lines: Vec<String>,
    loaded: Vec<String>,
    ending: &'static str,
    marked: bool,
    encoding: Encoding,
    /// The lines that end otherwise than the first.
    odd_endings: HashMap<String, &'static str>,
}

impl ConfigFile {
    /// A missing file has no lines.
    pub fn load(host: &Reader, path: impl AsRef<Utf8Path>) -> Result<Self> {
        Self::load_encoded(host, path.as_ref(), None)
    }

    pub fn load_encoded(host: &Reader, path: &Utf8Path, encoding: Option<&str>) -> Result<Self> {
        let path = host.real_path(path)?;
        if let Some(entry) = host.entry(&path)?.filter(|entry| !entry.is_file()) {
            return Err(error!("{path} is {}, not a file", entry.noun()).hint("check the path"));
        }
        let bytes = host.read(&path)?;
        let (exists, bytes) = (bytes.is_some(), bytes.unwrap_or_default());
        let encoding = Encoding::of_file(&bytes, encoding)?;
        let text = encoding
            .decode(&bytes, Errors::Strict)
            .map_err(|cause| cause.during(&path).hint("check `encoding`"))?;
        if text.contains('\0') {
            return Err(error!("{path} is not text").hint("check the path, and the file's encoding"));
        }
        let is_crlf = text.split_once('\n').map_or(is_windows(), |(first, _)| first.ends_with('\r'));
        let lines: Vec<_> = text.trim_start_matches(BYTE_ORDER_MARK).lines().map(String::from).collect();
        let ending = if is_crlf { "\r\n" } else { "\n" };
        let ended = text.split_inclusive('\n').filter_map(|line| {
            ["\r\n", "\n"].into_iter().find_map(|own| Some((line.strip_suffix(own)?, own)))
        });
        let odd_endings =
            ended.filter(|(_, own)| *own != ending).map(|(line, own)| (line.into(), own)).collect();
        Ok(Self {
            path,
            exists,
            loaded: lines.clone(),
            lines,
            ending,
            marked: text.starts_with(BYTE_ORDER_MARK),
            encoding,
            odd_endings,
        })
    }

    pub fn is_edited(&self) -> bool {
        self.lines != self.loaded
    }

    /// Puts `new` in place of the first line that `selects` takes, or else at the end, and drops the others.
    pub fn set_line(&mut self, selects: &dyn Fn(&str) -> bool, new: String) {
        let first = self.lines.iter().position(|line| selects(line));
        self.lines.retain(|line| !selects(line));
        self.lines.insert(first.unwrap_or(self.lines.len()), new);
    }

    pub fn creation(&self) -> Option<Creation> {
        (!self.exists).then(|| Creation::File(self.path.clone()))
    }

    /// What `save` would write, so that a dry run too finds what cannot be encoded.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let mark = self.marked.then_some(BYTE_ORDER_MARK);
        let ended =
            self.lines.iter().flat_map(|line| [line, *self.odd_endings.get(line).unwrap_or(&self.ending)]);
        let text: String = mark.into_iter().chain(ended).collect();
        let bytes = refuse_mixing(&self.loaded.concat(), text.trim_start_matches(BYTE_ORDER_MARK))
            .and_then(|()| self.encoding.encode(&text, Errors::Strict));
        bytes.map_err(|cause| cause.during(&self.path).hint("check `encoding`"))
    }

    /// Writes it if it was edited.
    pub fn save(&self, host: &Writer) -> Result<()> {
        if !self.is_edited() {
            return Ok(());
        }
        host.edit_file(&self.path, &self.bytes()?)
    }

    /// As `save`, for a file of the system's that everyone may read, in a folder that may be missing.
    pub fn save_public(&self, host: &Writer) -> Result<()> {
        if self.exists || !self.is_edited() || is_windows() {
            return self.save(host);
        }
        host.make_dirs(self.path.parent().unwrap_or(&self.path), Permissions::mode(0o755))?;
        host.replace_file(&self.path, &*self.bytes()?, Permissions::mode(0o644))
    }
}
