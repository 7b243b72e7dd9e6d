//! Copies files to a host and from it. Of where a file lands here, a host says only the names below its own folder.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use indicatif::HumanBytes;
use serde_bytes::ByteBuf;
use tempfile::NamedTempFile;

use super::Host;
use crate::error::{OrFail, Result, error};
use crate::pattern::wildcard;
use crate::protocol::{Answer, Blob, CHUNK_BYTES, Item, ItemKind, News, Pushed, Question, Request, Transfer};
use crate::report::Event;
use crate::rollout::copy::{Copying, Upload};
use crate::rollout::wire::no_answers;
use crate::value::{Map, map};

/// The most files that one request reads.
const MOST_PIECES: usize = 1000;

/// What to take of a host's file or folder.
struct Fetch<'a> {
    path: &'a str,
    to: Utf8PathBuf,
    /// A wildcard for the names of files.
    names: Option<&'a str>,
    most_bytes: u64,
}

/// A file that is on its way.
struct Arrival {
    below: String,
    to: Utf8PathBuf,
    mode: u32,
    size: u64,
    draft: Option<NamedTempFile>,
    written: u64,
}

impl Host<'_> {
    /// Gives `True` under each path that was written, as salt-cp does.
    pub fn copy(&self, copying: &Copying) -> Result<Map> {
        let mut written = Map::new();
        match copying {
            Copying::ToHosts { sources, to } => {
                for source in sources {
                    written
                        .set(self.upload(source, to, sources.len() > 1 || to.ends_with(['/', '\\']))?, true);
                }
            }
            Copying::FromHosts { paths, into } => {
                for path in paths {
                    let name = path.rsplit(['/', '\\']).find(|name| !name.is_empty()).unwrap_or_default();
                    let to = self.own_folder(into)?.join(plain(name)?);
                    self.fetch(&Fetch { path, to: to.clone(), names: None, most_bytes: u64::MAX })?;
                    written.extend(map! { to => true });
                }
            }
        }
        Ok(written)
    }

    /// For `cp.push`.
    pub fn take_pushed(&self, Pushed { path, below, names }: &Pushed, most_bytes: u64) -> Result<()> {
        let mut to = self.own_folder(&self.run.tree.config.pushed_dir()?)?.join("files");
        let without_drive =
            below.split_once(":\\").or(below.split_once(":/")).map_or(&**below, |(_, rest)| rest);
        for name in without_drive.split(['/', '\\']).filter(|name| !name.is_empty()) {
            to.push(plain(name)?);
        }
        self.fetch(&Fetch { path, to: to.clone(), names: names.as_deref(), most_bytes })?;
        self.notice(&format!("{path} is now at {to}"));
        Ok(())
    }

    fn own_folder(&self, among: &Utf8Path) -> Result<Utf8PathBuf> {
        let folder = among.join(plain(&self.id)?);
        make_folder(&folder, 0o700).map(|()| folder)
    }

    fn advance(&self, done: u64, whole: u64) {
        let task = format!("copying, {} of {}", HumanBytes(done), HumanBytes(whole.max(done)));
        (self.run.tell)(Event::Advancing { host: &self.id, task: &task });
    }

    fn check_interruption(&self) -> Result<()> {
        if self.run.is_interrupted() {
            Err(error!("the copy was interrupted").hint("run it again"))
        } else {
            Ok(())
        }
    }

    fn upload(
        &self,
        Upload { name, items, files }: &Upload,
        to: &str,
        is_into_directory: bool,
    ) -> Result<String> {
        let (whole, sent) = (files.keys().map(|blob| blob.size).sum(), AtomicU64::new(0));
        let read = |blob: &Blob, offset| {
            self.check_interruption()?;
            let path =
                files.get(blob).ok_or_else(|| error!("the host asks for a file that is not its own"))?;
            let bytes = read_chunk(path, offset)?;
            self.advance(sent.fetch_add(bytes.len() as u64, Ordering::Relaxed) + bytes.len() as u64, whole);
            Ok(bytes)
        };
        let answer = |question| match question {
            Question::Chunk { blob, offset } => Ok(Answer::Bytes(vec![read(&blob, offset)?])),
            Question::Blobs(blobs) if is_one_batch(&blobs) => {
                blobs.iter().map(|blob| read(blob, 0)).collect::<Result<_>>().map(Answer::Bytes)
            }
            other => no_answers(other),
        };
        self.working("copying");
        let (to, name, items) = (to.into(), name.clone(), items.clone());
        let request = Request::Transfer(Transfer::Receive { to, name, is_into_directory, items });
        Ok(self.wire_for(&request)?.value(request, &answer, &drop)?.value.to_string())
    }

    fn ask<T>(&self, asked: Transfer, pick: fn(News) -> Option<T>) -> Result<T> {
        self.check_interruption()?;
        let request = Request::Transfer(asked);
        let hear = |news| pick(news).map(Some).ok_or_else(|| error!("no files in answer to a copy"));
        self.wire_for(&request)?.request(request, &no_answers, hear)
    }

    fn fetch(&self, fetch: &Fetch) -> Result<()> {
        self.working("copying");
        let listed = |news| if let News::Listed(items) = news { Some(items) } else { None };
        let mut waiting = self.prepare(fetch, self.ask(Transfer::List(fetch.path.into()), listed)?)?;
        let (whole, mut done) = (waiting.iter().fold(0, |sum: u64, file| sum.saturating_add(file.size)), 0);
        while !waiting.is_empty() {
            let pieces = next_pieces(&waiting);
            let asked = Transfer::Read { top: fetch.path.into(), pieces: pieces.clone() };
            let got = self.ask(asked, |news| if let News::Pieces(got) = news { Some(got) } else { None })?;
            if got.len() != pieces.len() {
                return Err(error!("the host has sent other files than were asked for"));
            }
            let files = Vec::from_iter(waiting.drain(..got.len()));
            for ((mut file, bytes), (.., length)) in files.into_iter().zip(got).zip(pieces) {
                done += bytes.len() as u64;
                if whole.max(done) > fetch.most_bytes {
                    return Err(error!("{} is too large", fetch.path).hint("raise `file_recv_max_size`"));
                }
                file.add(&bytes)?;
                // A log that grows is taken as far as it was. Files of /proc claim no size.
                match bytes.len() as u64 == length && file.written != file.size {
                    true => waiting.push_front(file),
                    false => file.finish()?,
                }
            }
            self.advance(done, whole);
        }
        Ok(())
    }

    /// Makes the folders. A link could lead a later file anywhere, so none is made.
    fn prepare(&self, fetch: &Fetch, items: Vec<Item>) -> Result<VecDeque<Arrival>> {
        let (mut files, mut skipped) = (VecDeque::new(), Vec::new());
        fetch.to.parent().map_or(Ok(()), |parent| make_folder(parent, 0o700))?;
        for Item { path: below, mode, kind } in items {
            let mut to = fetch.to.clone();
            below
                .split('/')
                .filter(|_| !below.is_empty())
                .try_for_each(|name| plain(name).map(|it| to.push(it)))?;
            let is_wanted =
                fetch.names.is_none_or(|names| wildcard(names, to.file_name().unwrap_or_default()));
            match kind {
                ItemKind::Directory => make_folder(&to, mode & 0o755 | 0o700)?,
                _ if !is_wanted => {}
                ItemKind::File(Blob { size, .. }) => files.push_back(Arrival {
                    below,
                    to,
                    mode: mode & 0o755 | 0o600,
                    size,
                    draft: None,
                    written: 0,
                }),
                _ if below.is_empty() => {
                    return Err(error!("{} is not a file", fetch.path).hint("name a file"));
                }
                ItemKind::Link(_) | ItemKind::Other => skipped.push(below),
            }
        }
        if let Some(first) = skipped.first() {
            let left = error!(
                "{} links or special files of {} were left out, such as {first}",
                skipped.len(),
                fetch.path
            );
            self.warn(left.hint("to have them, pack the folder with tar"));
        }
        Ok(files)
    }
}

/// Each file's path, offset and length: one piece of a large file, or several small files.
fn next_pieces(waiting: &VecDeque<Arrival>) -> Vec<(String, u64, u64)> {
    let (mut pieces, mut room) = (Vec::new(), CHUNK_BYTES);
    for file in waiting.iter().take(MOST_PIECES) {
        let left = file.size.checked_sub(file.written).filter(|left| *left > 0);
        let length = left.unwrap_or(if file.written == 0 { 4096 } else { CHUNK_BYTES }).min(CHUNK_BYTES);
        let Some(rest) = room.checked_sub(length) else { break };
        pieces.push((file.below.clone(), file.written, length));
        room = rest;
    }
    pieces
}

impl Arrival {
    fn add(&mut self, bytes: &[u8]) -> Result<()> {
        let failed = || format!("cannot write {}", self.to);
        let folder = self.to.parent().unwrap_or(&self.to);
        let mut draft =
            self.draft.take().map_or_else(|| NamedTempFile::new_in(folder), Ok).or_fail(failed)?;
        draft.write_all(bytes).or_fail(failed)?;
        (self.draft, self.written) = (Some(draft), self.written + bytes.len() as u64);
        Ok(())
    }

    #[cfg_attr(windows, expect(unused_variables, reason = "Windows has no modes"))]
    fn finish(self) -> Result<()> {
        let Self { draft: Some(draft), to, mode, .. } = self else { return Ok(()) };
        let failed = || format!("cannot write {to}");
        #[cfg(unix)]
        draft
            .as_file()
            .set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))
            .or_fail(failed)?;
        draft.persist(&to).map(drop).or_fail(failed)
    }
}

/// A name that stays in its folder.
fn plain(name: &str) -> Result<&str> {
    let mut parts = Utf8Path::new(name).components();
    let is_one_part = parts.next() == Some(Utf8Component::Normal(name)) && parts.next().is_none();
    let is_odd = name.contains('\0') || cfg!(windows) && (name.contains(':') || name.ends_with(['.', ' ']));
    match is_one_part && !is_odd {
        true => Ok(name),
        false => {
            Err(error!("'{name}' cannot be the name of a file here").hint("rename it, or pack it with tar"))
        }
    }
}

#[cfg_attr(windows, expect(unused_variables, reason = "Windows has no modes"))]
fn make_folder(path: &Utf8Path, mode: u32) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, mode);
    builder.recursive(true).create(path).or_fail(|| format!("cannot make {path}"))
}

/// Whether one answer may hold them all.
pub(in crate::rollout) fn is_one_batch(blobs: &[Blob]) -> bool {
    const BATCH_BYTES: u64 = 32 << 20;
    blobs.iter().fold(0, |sum: u64, blob| sum.saturating_add(blob.size)) <= BATCH_BYTES
}

pub(in crate::rollout) fn read_chunk(path: &Utf8Path, offset: u64) -> Result<ByteBuf> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|mut opened| {
        opened.seek(SeekFrom::Start(offset))?;
        opened.take(CHUNK_BYTES).read_to_end(&mut bytes)
    });
    read.or_fail(|| format!("cannot read {path}")).map(|_| bytes.into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_host_cannot_name_a_place_outside_its_folder() {
        for name in ["", ".", "..", "/etc", "a/b", "a/", "../a", "a\0"] {
            assert!(super::plain(name).is_err(), "{name:?}");
        }
        assert_eq!(super::plain("..я b"), Ok("..я b"));
    }
}
