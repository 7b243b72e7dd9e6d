//! Files of OpenPGP public keys (RFC 9580), read without gpg, which small hosts lack.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use camino::{Utf8Path, Utf8PathBuf};
use sha1::{Digest, Sha1};
use sha2::Sha256;

use crate::error::{Result, error};
use crate::system::Reader;

const BEGIN: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
const END: &str = "-----END PGP PUBLIC KEY BLOCK-----";

const PRIMARY_KEY: u8 = 6;
const TRUST: u8 = 12;
const USER_ID: u8 = 13;
const SUBKEY: u8 = 14;

/// A primary key, with its subkeys, names and signatures.
#[derive(Clone, Default)]
pub(crate) struct Key {
    /// In capitals, the primary key's first.
    pub fingerprints: Vec<String>,
    pub user: Option<String>,
    packets: Vec<u8>,
}

impl Key {
    /// `id` is a fingerprint, or the end of one, in capitals.
    pub fn has_id(&self, id: &str) -> bool {
        self.fingerprints.iter().any(|fingerprint| fingerprint.ends_with(id))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.packets == other.packets
    }
}

#[derive(Clone, Default)]
pub(crate) struct Keyring(pub Vec<Key>);

fn without_armor(text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for block in text.split(BEGIN).skip(1) {
        let lines = block.split_once(END)?.0.lines().map(str::trim);
        // Headers have a colon, and the checksum starts with `=`.
        let encoded: String =
            lines.filter(|line| !(line.contains(':') || line.starts_with('=') && line.len() == 5)).collect();
        bytes.extend(STANDARD.decode(encoded).ok()?);
    }
    Some(bytes)
}

/// The tag and the body of the first packet, and what follows it.
fn packet(bytes: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    fn counted(bytes: &[u8], digits: usize) -> Option<(usize, &[u8])> {
        let (length, rest) = bytes.split_at_checked(digits)?;
        Some((length.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)), rest))
    }
    let (tag, (length, rest)) = match bytes {
        [head @ 0x80..0xC0, rest @ ..] if head & 3 < 3 => (head >> 2 & 15, counted(rest, 1 << (head & 3))?),
        [head @ 0xC0..=0xFF, short @ 0..192, rest @ ..] => (head & 63, (usize::from(*short), rest)),
        [head @ 0xC0..=0xFF, high @ 192..224, low, rest @ ..] => {
            (head & 63, ((usize::from(high - 192) << 8) + usize::from(*low) + 192, rest))
        }
        [head @ 0xC0..=0xFF, 255, rest @ ..] => (head & 63, counted(rest, 4)?),
        _ => return None,
    };
    rest.split_at_checked(length).map(|(body, rest)| (tag, body, rest))
}

fn fingerprint(body: &[u8]) -> String {
    let length = (body.len() as u32).to_be_bytes();
    match body.first() {
        Some(6) => hex::encode_upper(Sha256::digest([&[0x9B], &length[..], body].concat())),
        _ => hex::encode_upper(Sha1::digest([&[0x99], &length[2..], body].concat())),
    }
}

impl Keyring {
    /// Reads keys with or without armor.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(bytes);
        let keys = if text.contains(BEGIN) {
            without_armor(&text).and_then(|bare| Self::of(&bare))
        } else {
            Self::of(bytes)
        };
        keys.filter(|keys| !keys.0.is_empty())
            .ok_or_else(|| error!("this is not an OpenPGP public key").hint("check where it comes from"))
    }

    fn of(mut bytes: &[u8]) -> Option<Self> {
        let mut keys = Vec::new();
        while !bytes.is_empty() {
            let (tag, body, rest) = packet(bytes)?;
            keys.extend((tag == PRIMARY_KEY).then(Key::default));
            let key = keys.last_mut()?;
            match tag {
                PRIMARY_KEY | SUBKEY => key.fingerprints.push(fingerprint(body)),
                USER_ID if key.user.is_none() => key.user = Some(String::from_utf8_lossy(body).into_owned()),
                _ => {}
            }
            if tag != TRUST {
                key.packets.extend(&bytes[..bytes.len() - rest.len()]);
            }
            bytes = rest;
        }
        Some(Self(keys))
    }

    /// Adds keys, each in place of any other edition of itself.
    pub fn merge(&mut self, new: Self) {
        self.0.retain(|old| !new.0.iter().any(|new| new.fingerprints.first() == old.fingerprints.first()));
        self.0.extend(new.0);
    }

    /// apt goes by the file's name: `.asc` has armor, and any other has none.
    pub fn bytes_for(&self, file: &Utf8Path) -> Vec<u8> {
        let bare: Vec<_> = self.0.iter().flat_map(|key| &key.packets).copied().collect();
        if file.extension() != Some("asc") || bare.is_empty() {
            return bare;
        }
        let checksum = bare.iter().fold(0xB7_04CE_u32, |sum, byte| {
            (0..8).fold(sum ^ u32::from(*byte) << 16, |sum, _| {
                sum << 1 ^ if sum & 0x80_0000 == 0 { 0 } else { 0x186_4CFB }
            })
        });
        let lines: String = bare.chunks(48).map(|chunk| STANDARD.encode(chunk) + "\n").collect();
        format!("{BEGIN}\n\n{lines}={}\n{END}\n", STANDARD.encode(&checksum.to_be_bytes()[1..])).into()
    }
}

impl Reader {
    /// The keys in a file. One that is missing, or that apt could not read either, has none.
    pub fn keyring(&self, file: &Utf8Path) -> Result<Keyring> {
        Ok(self.read(file)?.and_then(|bytes| Keyring::parse(&bytes).ok()).unwrap_or_default())
    }

    /// The files whose keys apt trusts for a source that names none.
    pub fn trusted_keyrings(&self) -> Result<Vec<Utf8PathBuf>> {
        let mut files = self.files_in("/etc/apt/trusted.gpg.d", &["gpg", "asc"])?;
        files.extend(self.apt_key_ring());
        Ok(files)
    }

    /// The file that apt-key fills, if there is one and apt reads it. apt 3 does only when it is told to.
    pub fn apt_key_ring(&self) -> Option<Utf8PathBuf> {
        const RING: &str = "/etc/apt/trusted.gpg";
        let ask =
            crate::system::process::Command::new("apt-config").args(["shell", "RING", "Dir::Etc::trusted/f"]);
        (self.is_file(RING) && self.query(&ask).is_ok_and(|answer| answer.stdout.contains(RING)))
            .then(|| RING.into())
    }
}
