//! The host's side of `brine cp`.

use std::io::{Read, Seek, SeekFrom};

use camino::{Utf8Path, Utf8PathBuf};
use serde_bytes::ByteBuf;

use super::content::Contents;
use super::controller::Controller;
use crate::error::{OrFail, Result, error};
use crate::protocol::{
    Blob, Content, Item, ItemKind, News, RequestId, SourceEntry, SourceFile, Step, Transfer, TreeSource,
};
use crate::system::files::{Entry, Kind, Location, Permissions};
use crate::system::machine::is_windows;
use crate::system::{Reader, Writer};

pub(super) fn serve(host: &Writer, controller: &Controller, id: RequestId, asked: Transfer) -> Result<News> {
    match asked {
        Transfer::Receive { to, name, is_into_directory, items } => {
            let top = destination(host, &to, &name, is_into_directory)?;
            let steps = [as_step(&top, &items)];
            receive(host, &Contents::new(controller, id, &steps), &top, &items)?;
            Ok(News::Returned(top.into()))
        }
        Transfer::List(top) => list(host, &top).map(News::Listed),
        Transfer::Read { top, pieces } => {
            let top = Location::from(host.real_path(top)?);
            let read =
                pieces.iter().map(|(path, offset, length)| piece(host, &top.child(path), *offset, *length));
            read.collect::<Result<_>>().map(News::Pieces)
        }
    }
}

fn absolute(path: &str) -> Result<&Utf8Path> {
    let path = Some(Utf8Path::new(path)).filter(|path| path.is_absolute());
    path.ok_or_else(|| error!("the path on the host is not absolute").hint("give the whole path"))
}

fn destination(host: &Reader, to: &str, name: &str, is_into_directory: bool) -> Result<Utf8PathBuf> {
    let path = absolute(to)?;
    let top = if is_into_directory || host.is_directory(path) { path.join(name) } else { path.to_owned() };
    match top.parent().filter(|parent| !host.is_directory(*parent)) {
        Some(parent) => {
            Err(error!("there is no directory {parent}").hint("make it first, as with file.mkdir"))
        }
        None => host.real_path(top),
    }
}

/// Small files are then fetched together, as those of a state are.
fn as_step(top: &Utf8Path, items: &[Item]) -> Step {
    let files = items.iter().filter(|item| !item.path.is_empty()).filter_map(|item| {
        let ItemKind::File(blob) = item.kind else { return None };
        Some((
            item.path.clone(),
            SourceEntry::File(SourceFile { content: Content::Plain(blob), mode: item.mode }),
        ))
    });
    let mut step = Step { name: top.to_string(), ..Step::default() };
    step.supplies.sources.insert(String::new(), TreeSource::Directory(files.collect()));
    step
}

/// As with cp, what is there keeps its owner and its mode.
fn receive(host: &Writer, contents: &Contents, top: &Utf8Path, items: &[Item]) -> Result<()> {
    let top = Location::from(top);
    for Item { path, mode, kind } in items {
        let at = top.child(path);
        let old = host.entry(&at)?;
        let given = |bits: u32| match old.is_some() || is_windows() {
            true => Permissions::KEEP,
            false => Permissions::mode(bits & 0o777),
        };
        match (kind, &old) {
            (ItemKind::Directory, Some(old)) if old.is_directory() => {}
            (ItemKind::Directory, None) => host.make_dir(&at, given(mode | 0o700))?,
            (ItemKind::File(blob), None | Some(Entry { kind: Kind::File, .. })) if host.holds(&at, blob) => {}
            (ItemKind::File(blob), None | Some(Entry { kind: Kind::File, .. })) => {
                let mut content = contents.open(*blob, 0, host)?;
                match old.is_none() && !path.is_empty() {
                    true => host.replace_file_unflushed(&at, &mut content, given(*mode))?,
                    false => host.replace_file(&at, content, given(*mode))?,
                }
            }
            (ItemKind::Link(target), None | Some(Entry { kind: Kind::Link(_), .. })) => {
                host.replace_with_link(&at, Utf8Path::new(target))?
            }
            (_, Some(old)) => {
                return Err(error!("{} is in the way at {at}", old.noun()).hint("remove it first"));
            }
            (ItemKind::Other, None) => {}
        }
    }
    if items.len() > 1 { host.flush(&top) } else { Ok(()) }
}

fn list(host: &Reader, path: &str) -> Result<Vec<Item>> {
    let top = Location::from(host.real_path(absolute(path)?)?);
    let own = host.entry(&top)?.ok_or_else(|| error!("there is no {path}").hint("check the path"))?;
    let inside = if own.is_directory() { host.walk(&top, |_| true)? } else { Vec::new() };
    let item = |(at, entry): (Location, Entry)| {
        let parts = at.below().iter().map(|part| part.to_str()).collect::<Option<Vec<_>>>();
        let parts =
            parts.ok_or_else(|| error!("the name of {at} is not UTF-8").hint("pack it with tar first"))?;
        let kind = match entry.kind {
            Kind::Directory => ItemKind::Directory,
            Kind::File => ItemKind::File(Blob { sha256: [0; 32], size: entry.size }),
            Kind::Link(target) => ItemKind::Link(target.into()),
            _ => ItemKind::Other,
        };
        Ok(Item { path: parts.join("/"), mode: entry.mode.0, kind })
    };
    [(top, own)].into_iter().chain(inside).map(item).collect()
}

fn piece(host: &Reader, at: &Location, offset: u64, length: u64) -> Result<ByteBuf> {
    let (mut file, mut bytes) = (host.open(at)?, Vec::new());
    let read = file.seek(SeekFrom::Start(offset)).and_then(|_| file.take(length).read_to_end(&mut bytes));
    read.or_fail(|| format!("cannot read {at}")).map(|_| bytes.into())
}
