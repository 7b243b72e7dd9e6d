//! The user's files on the controller.

use std::fs::File;
use std::io::Read;
use std::sync::OnceLock;

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::{Error, OrFail, Place, Result, error};
use crate::protocol::Blob;

/// The limit for what is read as text. Files that are only copied to hosts have none.
pub(crate) const MAX_TEXT_BYTES: u64 = 64 << 20;

/// A file of the tree. Each fact about it is worked out once for all hosts.
#[derive(Debug)]
pub(crate) struct TreeFile {
    pub env: String,
    /// Inside the root, with `/` between the parts.
    pub path: String,
    pub location: Utf8PathBuf,
    mode: u32,
    text: OnceLock<Result<String>>,
    blob: OnceLock<Result<Blob>>,
    is_binary: OnceLock<bool>,
    is_marked: OnceLock<bool>,
}

impl TreeFile {
    pub(super) fn new(env: &str, path: &str, location: Utf8PathBuf, found: &std::fs::Metadata) -> Self {
        #[cfg(unix)]
        let mode = std::os::unix::fs::MetadataExt::mode(found) & 0o7777;
        #[cfg(not(unix))]
        let mode = if found.permissions().readonly() { 0o444 } else { 0o644 };
        Self {
            env: env.into(),
            path: path.into(),
            location,
            mode,
            text: OnceLock::new(),
            blob: OnceLock::new(),
            is_binary: OnceLock::new(),
            is_marked: OnceLock::new(),
        }
    }

    pub fn text(&self) -> Result<&str> {
        self.text.get_or_init(|| read_text(&self.location)).as_deref().map_err(Error::clone)
    }

    /// Whether it is no template, although it may lie among some. Text in another encoding with markup in it is one.
    pub fn is_binary(&self) -> bool {
        *self.is_binary.get_or_init(|| self.looks_binary())
    }

    fn looks_binary(&self) -> bool {
        const SAMPLE: u64 = 8000;
        let mut start = Vec::new();
        let _ = File::open(&self.location).and_then(|file| file.take(SAMPLE).read_to_end(&mut start));
        let is_utf16 = matches!(*start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        let is_plain =
            |bytes: Vec<u8>| !bytes.windows(2).any(|pair| matches!(pair, [b'{', b'{' | b'%' | b'#' | 0]));
        (start.contains(&0) && !is_utf16)
            || (self.text().is_err() && read_bytes(&self.location).is_ok_and(is_plain))
    }

    /// Whether it starts with the byte order mark that [`Self::text`] leaves out.
    pub fn is_marked(&self) -> bool {
        let mut start = [0; 3];
        *self.is_marked.get_or_init(|| {
            File::open(&self.location).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                && start == *"\u{feff}".as_bytes()
        })
    }

    pub fn blob(&self) -> Result<Blob> {
        self.blob
            .get_or_init(|| {
                File::open(&self.location)
                    .and_then(Blob::of_stream)
                    .or_fail(|| format!("cannot read {}", self.location))
            })
            .clone()
    }

    /// The permission bits.
    pub fn mode(&self) -> u32 {
        self.mode
    }
}

pub(crate) fn read_bytes(path: &Utf8Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes))
        .or_fail(|| format!("cannot read {path}"))
        .map_err(|error| error.hint("check the path, and that this user may read it"))?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return Err(error!("the file is larger than {} MiB", MAX_TEXT_BYTES >> 20)
            .at(Place::new(path.as_str(), 0))
            .hint("split it up; only files that are copied unchanged may be larger"));
    }
    Ok(bytes)
}

/// A UTF-8 file, without its byte order mark.
pub(crate) fn read_text(path: &Utf8Path) -> Result<String> {
    let mut text = String::from_utf8(read_bytes(path)?).map_err(|cause| {
        let readable = cause.as_bytes().iter().take(cause.utf8_error().valid_up_to());
        let line = readable.fold(1, |line, byte| line + u32::from(*byte == b'\n'));
        let problem = match cause.as_bytes() {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "the file's encoding is UTF-16",
            _ => "the file's encoding is not UTF-8",
        };
        Error::new(problem).at(Place::new(path.as_str(), line)).hint("save it as UTF-8")
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}
