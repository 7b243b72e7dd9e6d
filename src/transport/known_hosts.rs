//! Host keys, checked and recorded as OpenSSH does.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use camino::{Utf8Path, Utf8PathBuf};
use hmac::{Hmac, KeyInit, Mac};
use russh::Preferred;
use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Algorithm, Certificate, HashAlg, PublicKey, PublicKeyOrCertificate};
use serde::{Deserialize, Serialize};

use super::key_command::{self, KeyCommand};
use super::ssh_config::{patterns_match, read_file};
use crate::error::{Error, OrFail, Place, Result, error};

/// What to do about a host that has no key on record.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Strictness {
    Refuse,
    Ask,
    AcceptNew,
    /// Also lets a changed key pass, though no secret is then sent.
    Off,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Policy {
    pub host: String,
    pub port: u16,
    /// New keys go in the first.
    pub own_files: Vec<Utf8PathBuf>,
    pub system_files: Vec<Utf8PathBuf>,
    pub command: Option<KeyCommand>,
    pub strictness: Strictness,
    pub hash_names: bool,
}

impl Policy {
    pub fn name(&self) -> String {
        if self.port == 22 { self.host.clone() } else { format!("[{}]:{}", self.host, self.port) }
    }

    pub fn refusal(&self, verdict: &Verdict, key: &PublicKey) -> Error {
        let (name, key) = (self.name(), describe(key));
        match verdict {
            Verdict::Revoked(place) => error!("the host key of {name} is revoked ({key})")
                .at(place.clone())
                .hint("give the host a new key"),
            Verdict::Changed(place) if *place.file == *key_command::KEYWORD => {
                error!("the host key of {name} is {key}, and the {} gives another", place.file)
                    .hint("if the host was rebuilt, renew its key in that command's source")
            }
            Verdict::Changed(place) => error!("the host key of {name} has changed; it is now {key}")
                .at(place.clone())
                .hint(format!("if the host was rebuilt, run: ssh-keygen -f '{}' -R '{name}'", place.file)),
            Verdict::Unknown | Verdict::Trusted => error!("the host key of {name} is not known ({key})")
                .hint("add it to known_hosts, or pass --accept-new-host-keys"),
        }
    }
}

pub(super) fn describe(key: &PublicKey) -> String {
    format!("{} {}", key.algorithm(), key.fingerprint(HashAlg::Sha256))
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Verdict {
    Trusted,
    Unknown,
    Changed(Place),
    Revoked(Place),
}

#[derive(Clone, Copy, PartialEq)]
enum Marker {
    Plain,
    Authority,
    Revoked,
}

#[derive(Clone)]
struct Record {
    marker: Marker,
    /// In base64, since only the few that match are worth decoding.
    key: String,
    place: Place,
}

impl Record {
    fn key(&self) -> Option<KeyData> {
        Some(PublicKey::from_bytes(&BASE64.decode(&self.key).ok()?).ok()?.into())
    }
}

enum Names {
    Patterns(String),
    Hashed { salt: Vec<u8>, digest: Vec<u8> },
}

fn hash_name(salt: &[u8], name: &str) -> Option<Vec<u8>> {
    Some(Hmac::<sha1::Sha1>::new_from_slice(salt).ok()?.chain_update(name).finalize().into_bytes().to_vec())
}

/// One file. Lines that make no sense are passed over, as ssh does.
#[derive(Default)]
struct Listing {
    text: String,
    lines: u32,
    by_name: HashMap<String, Vec<Record>>,
    others: Vec<(Names, Record)>,
}

impl Listing {
    fn parse(text: &str, file: &Utf8Path) -> Self {
        let mut listing = Self::default();
        listing.catch_up(text, file);
        listing
    }

    /// Parses only the lines that were appended, so that recording a whole fleet stays cheap.
    fn catch_up(&mut self, text: &str, file: &Utf8Path) {
        if !(self.text.ends_with('\n') && text.starts_with(&self.text)) {
            *self = Self::default();
        }
        let appended = &text[self.text.len()..];
        for line in appended.lines() {
            self.lines += 1;
            self.add(line, Place::new(file.as_str(), self.lines));
        }
        self.text += appended;
    }

    fn add(&mut self, line: &str, place: Place) -> Option<()> {
        let mut fields = line.split_whitespace();
        let (marker, names) = match fields.next().filter(|first| !first.starts_with('#'))? {
            "@cert-authority" => (Marker::Authority, fields.next()?),
            "@revoked" => (Marker::Revoked, fields.next()?),
            names => (Marker::Plain, names),
        };
        let record = Record { marker, key: fields.nth(1)?.to_owned(), place };
        if let Some((salt, digest)) = names.strip_prefix("|1|").and_then(|hashed| hashed.split_once('|')) {
            let names =
                Names::Hashed { salt: BASE64.decode(salt).ok()?, digest: BASE64.decode(digest).ok()? };
            self.others.push((names, record));
        } else if names.contains(['*', '?', '!']) {
            self.others.push((Names::Patterns(names.to_lowercase()), record));
        } else {
            for name in names.split(',') {
                self.by_name.entry(name.to_lowercase()).or_default().push(record.clone());
            }
        }
        Some(())
    }

    fn find(&self, name: &str) -> Vec<Record> {
        let matching = self.others.iter().filter(|(names, _)| match names {
            Names::Patterns(patterns) => patterns_match(patterns.split(','), name),
            Names::Hashed { salt, digest } => hash_name(salt, name).as_ref() == Some(digest),
        });
        self.by_name
            .get(name)
            .into_iter()
            .flatten()
            .chain(matching.map(|(_, record)| record))
            .cloned()
            .collect()
    }
}

/// What is on record for one host.
pub(super) struct Known {
    host: String,
    records: Vec<Record>,
    /// For its name without the port. Its keys vouch for a port that has none, but never against it.
    portless: Vec<Record>,
}

impl Known {
    fn new(policy: &Policy, listings: &[&Listing]) -> Self {
        let find = |name: &str| listings.iter().flat_map(|listing| listing.find(name)).collect();
        let records: Vec<Record> = find(&policy.name());
        let mut portless = if policy.port == 22 { Vec::new() } else { find(&policy.host) };
        if records.iter().any(|record| record.marker == Marker::Plain) {
            portless.retain(|record| record.marker != Marker::Plain);
        }
        Self { host: policy.host.clone(), records, portless }
    }

    fn marked(&self, marker: Marker) -> impl Iterator<Item = &Record> {
        self.records.iter().chain(&self.portless).filter(move |record| record.marker == marker)
    }

    /// What the lines say, wherever they stand.
    #[cfg(unix)]
    pub fn statements(&self) -> std::collections::BTreeSet<(u8, String)> {
        let records = self.records.iter().chain(&self.portless);
        records.map(|record| (record.marker as u8, record.key.clone())).collect()
    }

    /// Asks first for the kinds of key that can be checked.
    pub fn order(&self, algorithms: &mut Preferred) {
        let kinds: Vec<_> =
            self.marked(Marker::Plain).filter_map(|record| Some(record.key()?.algorithm())).collect();
        let is_rsa = |kind: &Algorithm| matches!(kind, Algorithm::Rsa { .. });
        algorithms.key.to_mut().sort_by_key(|offered| {
            kinds
                .iter()
                .position(|kind| kind == offered || (is_rsa(kind) && is_rsa(offered)))
                .unwrap_or(usize::MAX)
        });
        if self.marked(Marker::Authority).next().is_some() {
            algorithms.host_key_certificates = algorithms.key.clone();
        }
    }

    pub fn judge(&self, presented: &PublicKeyOrCertificate) -> Verdict {
        let key = presented.public_key();
        let find =
            |marker, key: &KeyData| self.marked(marker).find(|record| record.key().as_ref() == Some(key));
        let certificate = presented.certificate();
        let mut involved = std::iter::once(key.key_data()).chain(certificate.map(Certificate::signature_key));
        if let Some(record) = involved.find_map(|key| find(Marker::Revoked, key)) {
            return Verdict::Revoked(record.place.clone());
        }
        let certified = certificate.is_some_and(|certificate| {
            find(Marker::Authority, certificate.signature_key()).is_some() && self.is_valid(certificate)
        });
        if certified || find(Marker::Plain, key.key_data()).is_some() {
            return Verdict::Trusted;
        }
        let other =
            self.records.iter().find(|record| record.marker == Marker::Plain && record.key().is_some());
        other.map_or(Verdict::Unknown, |record| Verdict::Changed(record.place.clone()))
    }

    fn is_valid(&self, certificate: &Certificate) -> bool {
        let names = certificate.valid_principals();
        certificate.cert_type().is_host()
            && certificate.critical_options().is_empty()
            && (names.is_empty() || names.iter().any(|name| patterns_match([name.as_str()], &self.host)))
            && certificate.validate([&certificate.signature_key().fingerprint(HashAlg::Sha256)]).is_ok()
    }
}

/// Each file is read once for all hosts, and again before a key is added to it.
#[derive(Default)]
pub(super) struct KnownHosts(RwLock<Listings>);

type Listings = HashMap<Utf8PathBuf, Listing>;

impl KnownHosts {
    /// `key` is the one that the host has shown, if it has yet.
    pub fn lookup(&self, policy: &Policy, key: Option<&PublicKey>) -> Result<Known> {
        let printed = policy.command.as_ref().map(|command| command.run(&policy.name(), key)).transpose()?;
        let printed = printed.map(|text| Listing::parse(&text, key_command::KEYWORD.into()));
        let paths = || policy.own_files.iter().chain(&policy.system_files);
        for path in paths() {
            if !self.read().contains_key(path) {
                let text = if path.exists() { read_file(path)? } else { String::new() };
                self.write().entry(path.clone()).or_insert_with(|| Listing::parse(&text, path));
            }
        }
        let listings = self.read();
        Ok(Known::new(policy, &Vec::from_iter(paths().filter_map(|path| listings.get(path)).chain(&printed))))
    }

    fn read(&self) -> RwLockReadGuard<'_, Listings> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Listings> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records the key of a new host, unless another process has just recorded one.
    pub fn record(&self, policy: &Policy, key: &PublicKey) -> Result<Verdict> {
        let Some(path) = policy.own_files.first() else { return Ok(Verdict::Trusted) };
        let cannot = || format!("cannot record the host key in {path}");
        let mut file = open_locked(path).or_fail(cannot)?;
        let text = read_file(path)?;
        let mut listings = self.write();
        let listing = listings.entry(path.clone()).or_default();
        listing.catch_up(&text, path);
        let verdict = Known::new(policy, &[listing]).judge(&key.clone().into());
        if verdict != Verdict::Unknown {
            return Ok(verdict);
        }
        let start = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        let added = format!("{start}{}\n", line(policy, key)?);
        // In one write, for the sake of readers and of ssh, which take no lock.
        file.write_all(added.as_bytes()).or_fail(cannot)?;
        listing.catch_up(&(text + &added), path);
        Ok(Verdict::Trusted)
    }
}

fn open_locked(path: &Utf8Path) -> io::Result<File> {
    let mut folders = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    path.parent().map_or(Ok(()), |folder| folders.recursive(true).create(folder))?;
    let file = File::options().create(true).append(true).open(path)?;
    file.lock()?;
    Ok(file)
}

fn line(policy: &Policy, key: &PublicKey) -> Result<String> {
    let mut name = policy.name();
    if name.contains(|letter: char| letter.is_whitespace() || ",*?!#|@".contains(letter)) {
        return Err(error!("{name:?} cannot be written to known_hosts").hint("correct the host's address"));
    }
    let salt: [u8; 20] = std::array::from_fn(|_| fastrand::u8(..));
    if let Some(digest) = hash_name(&salt, &name).filter(|_| policy.hash_names) {
        name = format!("|1|{}|{}", BASE64.encode(salt), BASE64.encode(digest));
    }
    Ok(format!("{name} {}", key.to_openssh().or_fail(|| "cannot write out the host key")?.trim()))
}

#[cfg(fuzzing)]
pub(super) fn fuzz(text: &str) {
    let listing = Listing::parse(text, "known_hosts".into());
    let known = Known { host: "web1".into(), records: listing.find("web1"), portless: Vec::new() };
    known.order(&mut Preferred::default());
}

#[cfg(test)]
mod tests {
    use russh::keys::PrivateKey;
    use russh::keys::ssh_key::private::Ed25519Keypair;

    use super::*;

    fn key(seed: u8) -> PublicKey {
        PrivateKey::from(Ed25519Keypair::from_seed(&[seed; 32])).public_key().clone()
    }

    fn policy(port: u16, own_files: Vec<Utf8PathBuf>) -> Policy {
        let strictness = Strictness::AcceptNew;
        Policy {
            host: "web.lan".into(),
            port,
            own_files,
            system_files: Vec::new(),
            command: None,
            strictness,
            hash_names: true,
        }
    }

    #[test]
    fn lines_vouch_for_and_against_a_key() {
        let at = |line| Place::new("file", line);
        for (text, port, verdict) in [
            ("db,WEB.lan\tRIGHT note\r\n", 22, Verdict::Trusted),
            ("web.lan WRONG\nweb.lan RIGHT", 22, Verdict::Trusted),
            ("*.lan RIGHT", 22, Verdict::Trusted),
            ("*.lan,!web.* RIGHT\n#web.lan RIGHT\nweb.lan junk junk", 22, Verdict::Unknown),
            ("\nweb.lan WRONG", 22, Verdict::Changed(at(2))),
            ("web.lan RIGHT\n@revoked * RIGHT", 22, Verdict::Revoked(at(2))),
            ("@cert-authority web.lan RIGHT", 22, Verdict::Unknown),
            ("[web.lan]:2200 RIGHT", 22, Verdict::Unknown),
            ("[*.lan]:2200 RIGHT", 2200, Verdict::Trusted),
            ("web.lan RIGHT", 2200, Verdict::Trusted),
            ("web.lan WRONG", 2200, Verdict::Unknown),
            ("[web.lan]:2200 WRONG\nweb.lan RIGHT", 2200, Verdict::Changed(at(1))),
        ] {
            let [right, wrong] = [1, 2].map(|seed| key(seed).to_openssh().unwrap());
            let listing =
                Listing::parse(&text.replace("RIGHT", &right).replace("WRONG", &wrong), "file".into());
            let known = Known::new(&policy(port, Vec::new()), &[&listing]);
            assert_eq!(known.judge(&key(1).into()), verdict, "{text}");
        }
    }

    #[test]
    fn a_listing_follows_a_file_that_grows_or_is_rewritten() {
        let lines_of =
            |listing: &Listing, name| Vec::from_iter(listing.find(name).iter().map(|it| it.place.line));
        let mut listing = Listing::parse("a kind key\n", "file".into());
        listing.catch_up("a kind key\n\nb kind key\n", "file".into());
        assert_eq!([lines_of(&listing, "a"), lines_of(&listing, "b")], [[1], [3]]);
        listing.catch_up("b kind key\n", "file".into());
        assert_eq!([lines_of(&listing, "a"), lines_of(&listing, "b")], [vec![], vec![1]]);
    }

    #[test]
    fn of_two_runs_that_meet_a_new_host_the_first_sets_its_key() {
        let folder = tempfile::tempdir().unwrap();
        let path = Utf8Path::from_path(folder.path()).unwrap().join("known_hosts");
        fs::write(&path, "# no newline").unwrap();
        let policy = policy(22, vec![path.clone()]);
        let record = |seed| KnownHosts::default().record(&policy, &key(seed)).unwrap();
        assert_eq!([record(1), record(1)], [Verdict::Trusted, Verdict::Trusted]);
        assert_eq!(record(2), Verdict::Changed(Place::new(path.as_str(), 2)));
        assert_eq!(fs::read_to_string(&path).unwrap().lines().count(), 2);
    }
}
