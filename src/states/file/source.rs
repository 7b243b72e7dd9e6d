//! Where content comes from: the tree, the host's own disk, or a URL.

use std::fmt::Display;
use std::io::Read;
use std::path::Path;

use camino::Utf8PathBuf;
use tempfile::{NamedTempFile, TempPath};

use super::checksum::Checksum;
use super::path;
use super::signing::Signing;
use super::text::with_native_endings;
use crate::contract::Run;
use crate::error::{OrFail, Result, error};
use crate::protocol::{Blob, Content, TreeSource};
use crate::system::Reader;
use crate::system::files::{Algorithm, Location, Mode, Permissions, local_path};
use crate::system::machine::is_windows;
use crate::system::network::Url;
use crate::value::Value;

const LARGEST_TEXT: u64 = 64 << 20;

/// Content that has been found, and is read only if it is needed.
pub(crate) enum Payload {
    Bytes(Vec<u8>),
    Tree(Blob),
    /// A template of the tree, with its line ends changed.
    Rendered(Vec<u8>),
    Local(Utf8PathBuf, Option<Checksum>),
    Remote(Url, Option<Checksum>),
    Downloaded(NamedTempFile, Option<Checksum>),
}

/// A `source` argument with its companions.
#[derive(Default)]
pub(crate) struct Request<'a> {
    /// Alternatives, of which the first that exists is taken. Each is a location or `{location: hash}`.
    pub sources: &'a [Value],
    /// A digest, or the location of a file of checksums. A file of the tree is not checked against it.
    pub hash: Option<&'a str>,
    /// The name to look for in a file of checksums, before the source's own.
    pub hash_name: Option<&'a str>,
    /// The name to look for after the source's own.
    pub target_name: Option<&'a str>,
    /// Whether a download may go without a hash.
    pub skip_verify: bool,
    pub skip_certificate: bool,
    /// For its file of checksums. The source itself is the caller's to check, if it comes to using it.
    pub signing: Option<&'a Signing>,
}

pub(crate) struct Found {
    pub payload: Payload,
    /// The source's own mode; a download has none.
    pub mode: Option<Mode>,
}

impl Request<'_> {
    pub fn find(&self, host: &Reader, run: &dyn Run) -> Result<Option<Found>> {
        self.signing.map_or(Ok(()), Signing::validate)?;
        for (location, hash) in self.alternatives() {
            if let Some(found) = self.locate(host, run, &location, hash)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Like [`Self::find`], but finding nothing is an error.
    pub fn require(&self, host: &Reader, run: &dyn Run) -> Result<Found> {
        self.find(host, run)?.ok_or_else(|| {
            let shown =
                |location: String| Url::parse(&location, true).map_or(location, |url| url.to_string());
            let tried: Vec<_> = self.alternatives().map(|(location, _)| shown(location)).collect();
            error!("no source was found at {}", tried.join(" or ")).hint("check the path and the environment")
        })
    }

    /// The alternatives that are paths on the host.
    pub fn local_paths(&self) -> impl Iterator<Item = Utf8PathBuf> {
        self.alternatives().filter_map(|(location, _)| local_path(&location).map(Utf8PathBuf::from))
    }

    /// If there is no source yet, the path of one that an earlier state of this dry run may make.
    pub fn awaited(&self, host: &Reader, run: &dyn Run) -> Result<Option<Utf8PathBuf>> {
        match self.local_paths().find(|path| path::may_appear(host, path)) {
            Some(awaited) if self.find(host, run)?.is_none() => Ok(Some(awaited)),
            _ => Ok(None),
        }
    }

    fn alternatives(&self) -> impl Iterator<Item = (String, Option<&str>)> {
        self.sources.iter().map(|source| match source.as_map().and_then(|entries| entries.first()) {
            Some((location, hash)) => (location.to_string(), hash.as_str().or(self.hash)),
            None => (source.to_string(), self.hash),
        })
    }

    fn locate(
        &self,
        host: &Reader,
        run: &dyn Run,
        location: &str,
        hash: Option<&str>,
    ) -> Result<Option<Found>> {
        if location.starts_with("salt://") {
            return match run.supplies().sources.get(location) {
                Some(TreeSource::File(file)) => {
                    let payload = Payload::of_tree(host, run, &file.content)?;
                    Ok(Some(Found { payload, mode: Some(Mode(file.mode & 0o7777)) }))
                }
                Some(TreeSource::Directory(_)) => {
                    Err(error!("{location} is a directory").hint("use file.recurse"))
                }
                None => Ok(None),
            };
        }
        let hash = hash.map(str::trim).filter(|hash| !hash.is_empty() && !self.skip_verify);
        if self.signing.is_some_and(Signing::signs_hashes)
            && !hash.is_some_and(|hash| hash.contains(['/', '\\']))
        {
            return Err(error!("`source_hash_sig` has nothing to sign")
                .hint("name a file in `source_hash`, without `skip_verify`"));
        }
        let checksum = || hash.map(|hash| self.checksum(host, run, hash, location)).transpose();
        if let Some(local) = local_path(location) {
            let local = path::absolute(host, local)?;
            return match host.followed(&local)? {
                Some(entry) if !entry.is_file() => {
                    Err(error!("the source {local} is {}", entry.noun()).hint("name a file"))
                }
                Some(entry) => {
                    let mut payload = Payload::Local(local, checksum()?);
                    // Under `brine call` the controller is this machine, and renders its files too.
                    if let Some(TreeSource::File(template)) = run.supplies().sources.get(location) {
                        payload.fetch(host, run)?;
                        payload = Payload::of_tree(host, run, &template.content)?;
                    }
                    Ok(Some(Found { payload, mode: Some(entry.mode) }))
                }
                None => Ok(None),
            };
        }
        let url = Url::parse(location, !self.skip_certificate).ok_or_else(|| {
            let start = location.split_inclusive("://").next().unwrap_or_default();
            error!("brine cannot fetch the source '{start}'")
                .hint("use salt://, an absolute path, http://, https:// or ftp://")
        })?;
        let exists = || {
            if host.has_downloader_for(&url) {
                host.can_download(&url)
            } else {
                Ok(run.download(&url).is_ok())
            }
        };
        if self.sources.len() > 1 && !exists()? {
            return Ok(None);
        }
        if hash.is_none() && !self.skip_verify {
            return Err(error!("{url} has no hash to check it against")
                .hint("add `source_hash`, or `skip_verify: True`"));
        }
        Ok(Some(Found { payload: Payload::Remote(url, checksum()?), mode: None }))
    }

    fn checksum(&self, host: &Reader, run: &dyn Run, hash: &str, location: &str) -> Result<Checksum> {
        if !hash.contains(['/', '\\']) {
            return Checksum::parse(hash).map_err(|cause| cause.during("`source_hash`"));
        }
        let request = Request { sources: &[hash.into()], skip_verify: true, signing: None, ..*self };
        let mut payload = request.require(host, run)?.payload;
        let listing = match self.signing {
            Some(signing) => signing.checked_listing((host, run), &mut payload, self)?,
            None => payload.text(host, run)?,
        };
        let path = location.split(['?', '#']).next().unwrap_or_default();
        let names = [self.hash_name, path.rsplit(std::path::is_separator).next(), self.target_name];
        Checksum::find(&listing, &names.map(Option::unwrap_or_default), path).ok_or_else(|| {
            error!("the file that `source_hash` names holds no digest").hint("check its address")
        })
    }
}

/// With the host's curl or wget, or else through the controller.
fn download(host: &Reader, run: &dyn Run, url: &Url) -> Result<NamedTempFile> {
    if host.has_downloader_for(url) {
        return host.download(url);
    }
    let mut file = host.bulk_file("")?;
    std::io::copy(&mut run.open(&run.download(url)?)?, &mut file)
        .or_fail(|| format!("cannot store {url}"))?;
    Ok(file)
}

fn verify(host: &Reader, file: &Path, checksum: Option<&Checksum>, source: &dyn Display) -> Result<()> {
    let Some(Checksum { algorithm, hex }) = checksum else { return Ok(()) };
    let actual = host.digest(file, *algorithm)?;
    if actual != *hex {
        return Err(error!("{source} has the {} digest {actual}, not {hex}", algorithm.name)
            .hint("check `source_hash`, and that the source can be trusted"));
    }
    Ok(())
}

/// Content as a file, for a program that takes a path. A scratch copy is removed when this is dropped.
pub(crate) struct OnDisk {
    pub path: Utf8PathBuf,
    scratch: Option<TempPath>,
}

impl OnDisk {
    /// For a closure, which by naming the field alone would let a scratch file be removed.
    pub fn path(&self) -> &camino::Utf8Path {
        &self.path
    }

    /// Lets a program that runs as another user read a scratch copy.
    pub fn lend_to(&self, host: &Reader, uid: u32) -> Result<()> {
        let owner = Permissions { uid: Some(uid), ..Permissions::KEEP };
        self.scratch.as_ref().map_or(Ok(()), |scratch| host.lend_scratch(scratch, owner))
    }
}

impl Payload {
    /// What any argument names: a `salt://` or web address, or a path on the host. `hash` is as `source_hash`.
    pub fn at(host: &Reader, run: &dyn Run, location: &str, hash: Option<&str>) -> Result<Self> {
        let hash = hash.filter(|hash| !hash.is_empty());
        let request =
            Request { sources: &[location.into()], hash, skip_verify: hash.is_none(), ..Request::default() };
        Ok(request.require(host, run)?.payload)
    }

    /// A file on the host stays where it is; anything else goes into a private file whose name ends in `suffix`.
    pub fn on_disk(mut self, host: &Reader, run: &dyn Run, suffix: &str) -> Result<OnDisk> {
        self.fetch(host, run)?;
        let scratch = match self {
            Self::Local(path, _) => return Ok(OnDisk { path, scratch: None }),
            Self::Downloaded(file, _) if suffix.is_empty() => file,
            _ => {
                let mut file = host.bulk_file(suffix)?;
                std::io::copy(&mut self.open(host, run)?, &mut file).or_fail(|| "cannot store the source")?;
                file
            }
        };
        let path = scratch.path().to_string_lossy().as_ref().into();
        Ok(OnDisk { path, scratch: Some(scratch.into_temp_path()) })
    }

    /// Downloads it, if it is remote and has not been, and checks its hash.
    pub fn fetch(&mut self, host: &Reader, run: &dyn Run) -> Result<()> {
        match self {
            Self::Local(path, checksum) => verify(host, path.as_std_path(), checksum.as_ref(), path),
            Self::Remote(url, checksum) => {
                let file = download(host, run, url)?;
                verify(host, file.path(), checksum.as_ref(), url)?;
                *self = Self::Downloaded(file, checksum.take());
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub fn open<'a>(&'a mut self, host: &Reader, run: &'a dyn Run) -> Result<Box<dyn Read + 'a>> {
        match self {
            Self::Bytes(bytes) | Self::Rendered(bytes) => Ok(Box::new(bytes.as_slice())),
            Self::Tree(blob) => run.open(blob),
            Self::Local(path, _) => Ok(Box::new(host.open(&*path)?)),
            Self::Downloaded(file, _) => Ok(Box::new(host.open(file.path())?)),
            Self::Remote(..) => {
                self.fetch(host, run)?;
                self.open(host, run)
            }
        }
    }

    /// Nothing is fetched if a digest is known.
    pub fn checksum(&mut self, host: &Reader, run: &dyn Run) -> Result<Checksum> {
        let algorithm = Algorithm::SHA256;
        let hex = match self {
            Self::Remote(_, Some(known)) | Self::Local(_, Some(known)) | Self::Downloaded(_, Some(known)) => {
                return Ok(known.clone());
            }
            Self::Tree(blob) => hex::encode(blob.sha256),
            _ => algorithm.digest(self.open(host, run)?).or_fail(|| "cannot read the source")?,
        };
        Ok(Checksum { algorithm, hex })
    }

    /// Whether the file at `at` has this content.
    pub fn is_at(&mut self, host: &Reader, run: &dyn Run, at: &Location) -> Result<bool> {
        self.checksum(host, run)?.matches(host, at)
    }

    /// A file of the tree. On Windows a template's lines end as that system's do, as in Salt.
    pub fn of_tree(host: &Reader, run: &dyn Run, content: &Content) -> Result<Self> {
        let mut payload = Self::Tree(run.resolve(content)?);
        if is_windows() && matches!(content, Content::Template { .. }) {
            return Ok(Self::Rendered(with_native_endings(&payload.text(host, run)?).into()));
        }
        Ok(payload)
    }

    pub fn is_from_tree(&self) -> bool {
        matches!(self, Self::Tree(_) | Self::Rendered(_))
    }

    /// All of it, or `None` if it is over `limit` bytes.
    pub fn bytes(&mut self, host: &Reader, run: &dyn Run, limit: u64) -> Result<Option<Vec<u8>>> {
        if matches!(self, Self::Tree(blob) if blob.size > limit) {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        self.open(host, run)?.take(limit + 1).read_to_end(&mut bytes).or_fail(|| "cannot read the source")?;
        Ok(Some(bytes).filter(|bytes| bytes.len() as u64 <= limit))
    }

    pub fn text(&mut self, host: &Reader, run: &dyn Run) -> Result<String> {
        self.fetch(host, run)?;
        let too_large =
            || error!("the source is over 64 MiB, too large to use as text").hint("use file.managed");
        let bytes = self.bytes(host, run, LARGEST_TEXT)?.ok_or_else(too_large)?;
        String::from_utf8(bytes).or_fail(|| "the source is not UTF-8 text")
    }
}
