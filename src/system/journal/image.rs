//! What a path, a service, a setting or a part of the registry is like now, in the journal's terms.

use camino::Utf8PathBuf;

use super::record::{Content, Image, Spot, Subject};
use crate::error::{OrFail, Result};
use crate::protocol::Blob;
use crate::system::Reader;
use crate::system::files::{Algorithm, Kind, Location};
use crate::system::services::{Activity, Boot};

/// Larger files are neither hashed nor kept.
pub(crate) const LARGEST_FILE: u64 = 16 << 20;

/// How much of a path a change concerns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    Content,
    Permissions,
}

impl Spot {
    pub fn of(at: &Location) -> Result<Self> {
        let failed = || format!("cannot name {at}");
        let named = std::path::absolute(at.named()).or_fail(failed)?;
        let below = Utf8PathBuf::try_from(at.below().to_owned()).or_fail(failed)?;
        Ok(Self { named: Utf8PathBuf::try_from(named).or_fail(failed)?, below })
    }

    pub fn path(&self) -> Utf8PathBuf {
        if self.below == "" { self.named.clone() } else { self.named.join(&self.below) }
    }

    pub fn location(&self) -> Location {
        let named = Location::from(&self.named);
        if self.below == "" { named } else { named.child(&self.below) }
    }
}

impl Subject {
    /// The same for every way of naming one path.
    pub fn plain(&self) -> Self {
        match self {
            Self::Path(spot) => Self::Path(Spot { named: spot.path(), below: "".into() }),
            other => other.clone(),
        }
    }
}

impl Image {
    pub fn content(&self) -> Option<&Content> {
        if let Self::Entry { content, .. } = self { content.as_ref() } else { None }
    }

    pub fn in_a_word<'a>(&self, if_present: &'a str) -> &'a str {
        if *self == Self::Missing { "absent" } else { if_present }
    }

    pub fn depth(&self) -> Depth {
        if matches!(self, Self::Entry { content: None, .. }) { Depth::Permissions } else { Depth::Content }
    }
}

impl Reader {
    pub fn image_of_path(&self, at: &Location, depth: Depth) -> Result<Image> {
        let Some(entry) = self.entry(at)? else { return Ok(Image::Missing) };
        let content = match &entry.kind {
            _ if depth == Depth::Permissions => None,
            Kind::File if entry.size > LARGEST_FILE => {
                Some(Content::Large { size: entry.size, modified: entry.modified })
            }
            Kind::File => Some(Content::File(self.digest(at, Algorithm::SHA256)?)),
            Kind::Directory => Some(Content::Directory),
            Kind::Link(target) => Some(Content::Link(target.clone())),
            _ => Some(Content::Special),
        };
        Ok(Image::Entry { content, uid: entry.uid, gid: entry.gid, mode: entry.mode.0 })
    }

    pub fn image_of(&self, subject: &Subject) -> Result<Image> {
        let found = match subject {
            Subject::Path(spot) | Subject::Move(_, spot) => {
                Some(self.image_of_path(&spot.location(), Depth::Content)?)
            }
            Subject::Service(name) => Some(self.image_of_service(name)?),
            Subject::Setting(setting) => {
                setting.read(self)?.map(|text| Image::Text(hex::encode(Blob::of(text.as_bytes()).sha256)))
            }
            Subject::RegistryKey(key) => self.registry_key_exists(key)?.then_some(Image::RegistryKey),
            Subject::RegistryValue(key, name) => self.registry_value(key, name)?.map(Image::RegistryValue),
        };
        Ok(found.unwrap_or(Image::Missing))
    }

    pub fn image_of_service(&self, name: &str) -> Result<Image> {
        let services = self.services()?;
        let status = services.status(self, name)?;
        if !status.known {
            return Ok(Image::Missing);
        }
        let boot = services.boot(self, name)?;
        Ok(Image::Service {
            running: status.activity == Activity::Running,
            enabled: (boot != Boot::Fixed).then_some(boot == Boot::Enabled),
            masked: services.is_masked(self, name, false).unwrap_or(false),
        })
    }
}
