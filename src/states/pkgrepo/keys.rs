//! The keys that repositories are signed with: where they come from, and where they go.

use camino::{Utf8Path, Utf8PathBuf};

use crate::arguments::{FromValue, NonEmpty};
use crate::contract::Run;
use crate::error::{Result, error};
use crate::protocol::Blob;
use crate::states::file::source::Payload;
use crate::system::packages::Family;
use crate::system::packages::repositories::Edits;
use crate::system::packages::repositories::keyring::Keyring;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, json, map};

pub(super) const FOLDER: &str = "/etc/apt/keyrings";
const LARGEST_KEYRING: u64 = 16 << 20;

/// A fingerprint or its end, in capitals.
#[derive(Clone)]
pub(crate) struct KeyId(pub String);

impl FromValue for KeyId {
    fn from_value(value: Value) -> Result<Self> {
        let id = match value {
            // YAML takes both 0x1234ABCD and an id without letters for a number.
            Value::Int(number) if !matches!(number.to_string().len(), 8 | 16) => format!("{number:08X}"),
            other => String::from_value(other)?.trim_start_matches("0x").replace(' ', "").to_uppercase(),
        };
        if id.len() < 8 || !id.chars().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(error!("'{id}' is not the id of a key").hint("give its fingerprint, in quotes"));
        }
        Ok(Self(id))
    }
}

pub(super) enum KeyOrigin {
    Location(String),
    Text(String),
    Server(String, Vec<KeyId>),
    /// The owner and the name of a PPA.
    Launchpad(String, String),
}

fn read(host: &Reader, run: &dyn Run, location: &str) -> Result<Vec<u8>> {
    let bytes = Payload::at(host, run, location, None)?.bytes(host, run, LARGEST_KEYRING)?;
    bytes.ok_or_else(|| error!("the key is over 16 MiB").hint("check where it comes from"))
}

pub(super) fn file_name(location: &str) -> &str {
    location.split(['?', '#']).next().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

pub(super) fn of_ppa(host: &Reader, run: &dyn Run, owner: &str, archive: &str) -> Result<KeyId> {
    let answer =
        read(host, run, &format!("https://api.launchpad.net/1.0/~{owner}/+archive/ubuntu/{archive}"))?;
    let fingerprint = json::loads(&String::from_utf8_lossy(&answer))?.get("signing_key_fingerprint").into();
    KeyId::from_value(fingerprint)
        .map_err(|cause| cause.during(format_args!("the key of ppa:{owner}/{archive}")))
}

/// The web address of a key server, which by default speaks HKP on its own port.
fn server_url(server: &str) -> String {
    let server = server.trim_end_matches('/');
    let (scheme, address) = server.split_once("://").unwrap_or(("hkp", server));
    let port = if scheme == "hkp" && !address.contains(':') { ":11371" } else { "" };
    format!("{}://{address}{port}", scheme.replace("hkp", "http"))
}

/// Asks by HKP, and keeps only the keys that were asked for.
fn from_server(host: &Reader, run: &dyn Run, server: &str, ids: &[KeyId]) -> Result<Keyring> {
    let mut keyring = Keyring::default();
    for KeyId(id) in ids {
        let url = format!("{}/pks/lookup?op=get&options=mr&search=0x{id}", server_url(server));
        let mut found = Keyring::parse(&read(host, run, &url)?)?;
        found.0.retain(|key| key.has_id(id));
        if found.0.is_empty() {
            return Err(error!("{server} answered with another key than {id}").hint("check `keyid`"));
        }
        keyring.merge(found);
    }
    Ok(keyring)
}

impl KeyOrigin {
    pub fn of(
        location: &NonEmpty<String>,
        text: &NonEmpty<String>,
        ids: &NonEmpty<Vec<KeyId>>,
        server: &NonEmpty<String>,
    ) -> Result<Option<Self>> {
        // As in Salt, an id wins over a location, and that over a text.
        Ok(match (ids.0.clone().filter(|ids| !ids.is_empty()), server.0.clone()) {
            (Some(ids), Some(server)) => Some(Self::Server(server, ids)),
            (Some(_), None) => return Err(error!("`keyid` needs a `keyserver`").hint("add it")),
            _ => location.0.clone().map(Self::Location).or(text.0.clone().map(Self::Text)),
        })
    }

    fn is_download(&self) -> bool {
        matches!(self, Self::Location(location) if ["http", "ftp"].iter().any(|scheme| location.starts_with(scheme)))
    }

    fn fetch(&self, host: &Reader, run: &dyn Run) -> Result<Keyring> {
        let keyring = match self {
            Self::Location(location) => read(host, run, location).and_then(|bytes| Keyring::parse(&bytes)),
            Self::Text(text) => Keyring::parse(text.as_bytes()),
            Self::Server(server, ids) => from_server(host, run, server, ids),
            Self::Launchpad(owner, archive) => {
                from_server(host, run, "hkps://keyserver.ubuntu.com", &[of_ppa(host, run, owner, archive)?])
            }
        };
        keyring.map_err(|cause| cause.during("the repository's key"))
    }

    /// A file of its own among the keys that apt trusts for every source.
    fn trusted_file(&self) -> Utf8PathBuf {
        let digest = |text: &str| hex::encode(&Blob::of(text.as_bytes()).sha256[..8]);
        let name = match self {
            Self::Location(text) | Self::Text(text) => digest(text),
            Self::Server(_, ids) => ids.first().map(|id| id.0.clone()).unwrap_or_default(),
            Self::Launchpad(owner, archive) => format!("{owner}-{archive}").replace(['.', '+'], "_"),
        };
        format!("/etc/apt/trusted.gpg.d/brine-{name}.gpg").into()
    }
}

/// A key that is to be in a file.
pub(super) struct KeyWork {
    pub file: Utf8PathBuf,
    /// Whether it is known to be missing or out of date.
    pub is_due: bool,
    origin: KeyOrigin,
    /// apk's keys are copied as they are.
    is_openpgp: bool,
}

impl KeyWork {
    /// A run in which all is well does not depend on a key's server.
    pub fn for_apt(
        host: &Reader,
        run: &dyn Run,
        origin: KeyOrigin,
        file: Option<Utf8PathBuf>,
    ) -> Result<Self> {
        let rings = file.clone().map_or_else(|| host.trusted_keyrings(), |file| Ok(vec![file]))?;
        let mut present = Vec::new();
        for ring in &rings {
            present.extend(host.keyring(ring)?.0);
        }
        let may_be_in_ring = file.is_none() && host.apt_key_ring().is_some();
        let file = file.unwrap_or_else(|| origin.trusted_file());
        let lacks = |keys: Keyring| !keys.0.iter().all(|new| present.iter().any(|key| key.is_same(new)));
        let mut work = Self { file, is_due: true, origin, is_openpgp: true };
        work.is_due = match &work.origin {
            KeyOrigin::Server(_, ids) => !ids.iter().all(|id| present.iter().any(|key| key.has_id(&id.0))),
            // Salt leaves downloaded keys in apt-key's ring, where only another download tells them from the rest.
            origin if work.is_unread() => {
                host.keyring(&work.file)?.0.is_empty()
                    && (!may_be_in_ring || origin.fetch(host, run).is_ok_and(lacks))
            }
            _ if work.is_unmade(host) => true,
            origin => lacks(origin.fetch(host, run)?),
        };
        Ok(work)
    }

    pub fn for_apk(host: &Reader, run: &dyn Run, location: &str) -> Result<Self> {
        let file = Utf8Path::new("/etc/apk/keys").join(file_name(location));
        let mut work =
            Self { file, is_due: true, origin: KeyOrigin::Location(location.into()), is_openpgp: false };
        work.is_due = match host.read(&work.file)? {
            _ if work.is_unmade(host) => true,
            None => true,
            Some(_) if work.is_unread() => false,
            Some(present) => present != read(host, run, location)?,
        };
        Ok(work)
    }

    /// Whether only a download can tell if the key in place is the right one.
    pub fn is_unread(&self) -> bool {
        self.origin.is_download() || matches!(self.origin, KeyOrigin::Launchpad(..))
    }

    /// Whether it comes from a file that an earlier state of this dry run may make.
    fn is_unmade(&self, host: &Reader) -> bool {
        matches!(&self.origin, KeyOrigin::Location(location) if host.awaits_file(location))
    }

    /// Returns whether the file changed.
    pub fn apply(&self, host: &Writer, run: &dyn Run) -> Result<bool> {
        let content = match &self.origin {
            KeyOrigin::Location(location) if !self.is_openpgp => read(host, run, location)?,
            origin => {
                let (mut keyring, new) = (host.keyring(&self.file)?, origin.fetch(host, run)?);
                if new.0.iter().all(|new| keyring.0.iter().any(|key| key.is_same(new))) {
                    return Ok(false);
                }
                // As in Salt, a server's keys join the file, and any others replace it.
                if !matches!(origin, KeyOrigin::Server(..)) {
                    keyring.0.clear();
                }
                keyring.merge(new);
                keyring.bytes_for(&self.file)
            }
        };
        if host.read(&self.file)?.as_ref() == Some(&content) {
            return Ok(false);
        }
        let mut edits = Edits::default();
        edits.write(self.file.clone(), content);
        edits.apply(host).map(|()| true)
    }
}

pub(super) fn require_apt(host: &Reader) -> Result<()> {
    if host.package_family()? == Family::Apt {
        return Ok(());
    }
    Err(error!("only apt's keys are managed by id").hint("use the package manager's own command"))
}

fn rings_in(host: &Reader, folder: &str) -> Result<Vec<Utf8PathBuf>> {
    host.files_in(folder, &["gpg", "asc", "pgp"])
}

/// The keys in `folder`, or else those that apt trusts for every source.
pub(super) fn list(host: &Reader, folder: Option<&Utf8Path>) -> Result<Map> {
    require_apt(host)?;
    let mut keys = Map::new();
    for ring in folder.map_or_else(|| host.trusted_keyrings(), |folder| rings_in(host, folder.as_str()))? {
        for key in host.keyring(&ring)?.0 {
            let Some(fingerprint) = key.fingerprints.first() else { continue };
            let id = &fingerprint[fingerprint.len() - 16..];
            keys.set(id, map! { "keyid" => id, "fingerprint" => fingerprint, "uid" => key.user.as_ref() });
        }
    }
    Ok(keys)
}

/// Returns whether the key was anywhere.
pub(super) fn remove(host: &Reader, id: &KeyId, edits: &mut Edits) -> Result<bool> {
    let mut was_there = false;
    for ring in [host.trusted_keyrings()?, rings_in(host, FOLDER)?].concat() {
        let mut keyring = host.keyring(&ring)?;
        if keyring.0.iter().any(|key| key.has_id(&id.0)) {
            keyring.0.retain(|key| !key.has_id(&id.0));
            edits.write(ring.clone(), keyring.bytes_for(&ring));
            was_there = true;
        }
    }
    Ok(was_there)
}

#[cfg(test)]
mod tests {
    use super::server_url;

    #[test]
    fn a_key_server_may_end_in_a_slash() {
        assert_eq!(server_url("keys.example/"), "http://keys.example:11371");
        assert_eq!(server_url("hkp://keys.example:80/"), "http://keys.example:80");
        assert_eq!(server_url("hkps://keys.example"), "https://keys.example");
    }
}
