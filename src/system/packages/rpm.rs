//! rpm's database and its order of versions, which dnf, yum and zypper share.

use std::cmp::Ordering;

use camino::Utf8Path;

use super::Inventory;
use super::runs::{Number, number, take_run};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::process::Command;

const FORMAT: &str = "%{NAME}\t%{ARCH}\t%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}\t[%{PROVIDENAME} ]\n";

/// What rpm says when another transaction is under way. It waits only for a terminal.
pub(super) const LOCKED: &str = "can't create transaction lock";

fn rows(text: &str) -> impl Iterator<Item = [&str; 4]> {
    text.lines().filter_map(|line| line.split('\t').collect::<Vec<_>>().try_into().ok())
}

/// An epoch of 0 is the same as none, and is not shown.
pub(super) fn plain(version: &str) -> &str {
    version.strip_prefix("0:").unwrap_or(version)
}

pub(super) fn read(host: &Reader) -> Result<Inventory> {
    let output =
        host.query(&Command::new("rpm").args(["--query", "--all", "--queryformat", FORMAT]))?.checked()?;
    let own = rows(&output.stdout)
        .find(|[name, ..]| *name == "rpm")
        .map(|[_, architecture, ..]| architecture.into());
    let native = vec![format!(".{}", own.unwrap_or_else(|| host.kernel().architecture)), ".noarch".into()];
    let mut inventory = Inventory { native, ..Inventory::default() };
    // Imported keys pose as packages.
    for [name, architecture, version, provided] in
        rows(&output.stdout).filter(|[name, ..]| *name != "gpg-pubkey")
    {
        let full = format!("{name}.{architecture}");
        inventory.add(&full, plain(version), compare);
        if inventory.normal(&full) == name {
            inventory.provided.extend(provided.split_whitespace().map(String::from));
        }
    }
    Ok(inventory)
}

pub(super) fn identify(host: &Reader, file: &Utf8Path) -> Result<(String, String)> {
    let query = ["--query", "--package", "--nosignature", "--nomanifest", "--queryformat", FORMAT, "--"];
    let output = host.query(&Command::new("rpm").args(query).arg(file))?.checked()?;
    let [name, architecture, version, _] = rows(&output.stdout)
        .next()
        .ok_or_else(|| error!("the file is not an rpm package").hint("check the source"))?;
    Ok((format!("{name}.{architecture}"), plain(version).to_owned()))
}

/// Orders `EPOCH:VERSION-RELEASE`. A version without a release matches every release.
pub(super) fn compare_by(one: &str, other: &str, compare_part: fn(&str, &str) -> Ordering) -> Ordering {
    fn parts(version: &str) -> (&str, &str, Option<&str>) {
        let (epoch, rest) = version.split_once(':').unwrap_or(("0", version));
        rest.rsplit_once('-')
            .map_or((epoch, rest, None), |(version, release)| (epoch, version, Some(release)))
    }
    let (one, other) = (parts(one), parts(other));
    let releases = one.2.zip(other.2).map_or(Ordering::Equal, |(one, other)| compare_part(one, other));
    compare_part(one.0, other.0).then(compare_part(one.1, other.1)).then(releases)
}

pub(super) fn compare(one: &str, other: &str) -> Ordering {
    compare_by(one, other, |one, other| pieces(one).cmp(&pieces(other)))
}

/// In the order in which they sort.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Piece<'a> {
    Tilde,
    End,
    Caret,
    Letters(&'a str),
    Number(Number<'a>),
}

fn pieces(mut rest: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some(first) = rest.chars().next() {
        if first.is_ascii_digit() {
            pieces.push(Piece::Number(number(take_run(&mut rest, char::is_ascii_digit))));
        } else if first.is_ascii_alphabetic() {
            pieces.push(Piece::Letters(take_run(&mut rest, char::is_ascii_alphabetic)));
        } else {
            rest = &rest[first.len_utf8()..];
            match first {
                '~' => pieces.push(Piece::Tilde),
                '^' => pieces.push(Piece::Caret),
                _ => {}
            }
        }
    }
    pieces.push(Piece::End);
    pieces
}
