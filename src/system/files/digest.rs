//! Digests of streams.

use std::io::{self, BufRead, BufReader, Read};

use sha2::Digest;

use super::Location;
use crate::arguments::FromValue;
use crate::error::{OrFail, Result, error};
use crate::protocol::Blob;
use crate::system::Reader;
use crate::value::Value;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Algorithm {
    pub name: &'static str,
    hex_length: usize,
    run: fn(&mut dyn Read) -> io::Result<String>,
}

impl Algorithm {
    pub const SHA256: Self = Self { name: "sha256", hex_length: 64, run: run::<sha2::Sha256> };

    const ALL: [Self; 6] = [
        Self { name: "md5", hex_length: 32, run: run::<md5::Md5> },
        Self { name: "sha1", hex_length: 40, run: run::<sha1::Sha1> },
        Self { name: "sha224", hex_length: 56, run: run::<sha2::Sha224> },
        Self::SHA256,
        Self { name: "sha384", hex_length: 96, run: run::<sha2::Sha384> },
        Self { name: "sha512", hex_length: 128, run: run::<sha2::Sha512> },
    ];

    /// The algorithm whose digests look like `text`.
    pub fn of_digest(text: &str) -> Option<Self> {
        let is_hex = text.bytes().all(|byte| byte.is_ascii_hexdigit());
        Self::ALL.into_iter().find(|algorithm| is_hex && algorithm.hex_length == text.len())
    }

    /// In lower-case hexadecimal.
    pub fn digest(self, mut content: impl Read) -> io::Result<String> {
        (self.run)(&mut content)
    }
}

fn run<D: Digest>(content: &mut dyn Read) -> io::Result<String> {
    let (mut content, mut digest) = (BufReader::with_capacity(64 << 10, content), D::new());
    loop {
        let piece = content.fill_buf()?;
        if piece.is_empty() {
            return Ok(hex::encode(digest.finalize()));
        }
        digest.update(piece);
        let length = piece.len();
        content.consume(length);
    }
}

impl FromValue for Algorithm {
    fn from_value(value: Value) -> Result<Self> {
        let name = value.to_string().trim().to_lowercase();
        Self::ALL.into_iter().find(|algorithm| algorithm.name == name).ok_or_else(|| {
            error!("'{name}' is not a known hash")
                .hint(format!("use one of {}", Self::ALL.map(|algorithm| algorithm.name).join(", ")))
        })
    }
}

impl Reader {
    /// Whether `at` is a readable file with exactly this content.
    pub fn holds(&self, at: impl Into<Location>, blob: &Blob) -> bool {
        let at = at.into();
        self.is_file(&at) && self.digest(at, Algorithm::SHA256) == Ok(hex::encode(blob.sha256))
    }

    pub fn digest(&self, at: impl Into<Location>, algorithm: Algorithm) -> Result<String> {
        let at = at.into();
        algorithm.digest(self.open(&at)?).or_fail(|| format!("cannot read {at}"))
    }
}
