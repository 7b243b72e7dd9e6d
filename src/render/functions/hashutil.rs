//! `hashutil.*`: digests, HMACs and Base64 of text.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Digest as _;

use super::{Entry, Function, closed, entry, open};
use crate::arguments::{Arguments, Call, FromValue, arguments};
use crate::error::{OrFail, Result, error};
use crate::render::Renderer;
use crate::value::Value;

pub(super) const FUNCTIONS: &[Entry] = &[
    open::<Decode>("hashutil.base64_b64decode"),
    open::<Encode>("hashutil.base64_b64encode"),
    open::<Decode>("hashutil.base64_decodestring"),
    closed::<EncodeFile>("hashutil.base64_encodefile"),
    open::<EncodeLines>("hashutil.base64_encodestring"),
    open::<Digest>("hashutil.digest"),
    closed::<DigestFile>("hashutil.digest_file"),
    open::<GithubSignature>("hashutil.github_signature"),
    open::<HmacCompute>("hashutil.hmac_compute"),
    open::<HmacSignature>("hashutil.hmac_signature"),
    entry::<NamedDigest>("hashutil.md5_digest", |call, _| digest_with("md5", call)),
    entry::<NamedDigest>("hashutil.sha256_digest", |call, _| digest_with("sha256", call)),
    entry::<NamedDigest>("hashutil.sha512_digest", |call, _| digest_with("sha512", call)),
];

/// Text as UTF-8, or bytes as they are.
pub(super) struct Octets(pub Vec<u8>);

impl FromValue for Octets {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Bytes(bytes) => Ok(Self(bytes)),
            other => String::from_value(other).map(|text| Self(text.into_bytes())),
        }
    }
}

/// Evaluates `$body` with `$hash` as the type of the algorithm that `$name` spells.
macro_rules! with_algorithm {
    ($name:expr, $hash:ident => $body:expr) => {
        with_algorithm!($name, $hash => $body; "md5" md5::Md5, "sha1" sha1::Sha1, "sha224" sha2::Sha224,
            "sha256" sha2::Sha256, "sha384" sha2::Sha384, "sha512" sha2::Sha512)
    };
    ($name:expr, $hash:ident => $body:expr; $($known:literal $type:ty),*) => {
        match $name {
            $($known => {
                type $hash = $type;
                Ok($body)
            })*
            other => Err(error!("brine has no hash '{other}'").hint(format!("use one of {}", [$($known),*].join(", ")))),
        }
    };
}

pub(super) fn hex_digest(algorithm: &str, data: &[u8]) -> Result<String> {
    with_algorithm!(algorithm, Hash => hex::encode(Hash::digest(data)))
}

fn hmac(algorithm: &str, key: &Octets, message: &Octets) -> Result<Vec<u8>> {
    with_algorithm!(algorithm, Hash => {
        let mac = Hmac::<Hash>::new_from_slice(&key.0).or_fail(|| "cannot use the secret")?;
        mac.chain_update(&message.0).finalize().into_bytes().to_vec()
    })
}

arguments! {
    /// Gives the digest that its name says, in hexadecimal.
    struct NamedDigest {
        /// The text.
        instr: Octets,
    }
}

fn digest_with(algorithm: &str, call: Call) -> Result<Value> {
    Ok(hex_digest(algorithm, &NamedDigest::bind(call)?.instr.0)?.into())
}

arguments! {
    /// Gives a digest in hexadecimal.
    struct Digest {
        /// The text.
        instr: Octets,
        /// `md5`, `sha256` or `sha512`.
        checksum: String = "md5",
    }
}

impl Function for Digest {
    fn call(self, _: &Renderer) -> Result<Value> {
        Ok(hex_digest(&self.checksum, &self.instr.0)?.into())
    }
}

arguments! {
    /// Gives the digest of a file on the host, in hexadecimal.
    struct DigestFile {
        /// Its path.
        infile: String,
        /// `md5`, `sha256` or `sha512`.
        checksum: String = "md5",
    }
}

impl Function for DigestFile {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        Ok(renderer.call("file.get_hash", Call::positional([self.infile, self.checksum]))?.value)
    }
}

arguments! {
    /// Encodes text as Base64, on one line.
    struct Encode {
        /// The text.
        instr: Octets,
    }
}

impl Function for Encode {
    fn call(self, _: &Renderer) -> Result<Value> {
        Ok(BASE64_STANDARD.encode(self.instr.0).into())
    }
}

arguments! {
    /// Encodes text as Base64, in lines of 76 characters.
    struct EncodeLines {
        /// The text.
        instr: Octets,
    }
}

impl Function for EncodeLines {
    fn call(self, _: &Renderer) -> Result<Value> {
        const BYTES_IN_A_LINE: usize = 57;
        let lines = self.instr.0.chunks(BYTES_IN_A_LINE).map(|bytes| BASE64_STANDARD.encode(bytes) + "\n");
        Ok(lines.collect::<String>().into())
    }
}

arguments! {
    /// Encodes a file on the host as Base64, in lines of 76 characters.
    struct EncodeFile {
        /// Its path.
        fname: String,
    }
}

impl Function for EncodeFile {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let bytes = renderer.call("file.read", Call::positional([Value::from(self.fname), true.into()]))?;
        EncodeLines { instr: Octets::from_value(bytes.value)? }.call(renderer)
    }
}

arguments! {
    /// Decodes Base64, to text if it is UTF-8 and otherwise to bytes.
    struct Decode {
        /// The Base64. Spaces and line ends are skipped.
        instr: Octets,
    }
}

impl Function for Decode {
    fn call(mut self, _: &Renderer) -> Result<Value> {
        self.instr.0.retain(|byte| !byte.is_ascii_whitespace());
        let bytes = BASE64_STANDARD.decode(self.instr.0).or_fail(|| "`instr` is not Base64")?;
        Ok(String::from_utf8(bytes).map_or_else(|binary| Value::Bytes(binary.into_bytes()), Value::Str))
    }
}

arguments! {
    /// Gives the HMAC-SHA256 of a text, in hexadecimal.
    struct HmacCompute {
        /// The text.
        string: Octets,
        /// The key.
        shared_secret: Octets,
    }
}

impl Function for HmacCompute {
    fn call(self, _: &Renderer) -> Result<Value> {
        Ok(hex::encode(hmac("sha256", &self.shared_secret, &self.string)?).into())
    }
}

arguments! {
    /// Says whether an HMAC-SHA256 is that of a text.
    struct HmacSignature {
        /// The text.
        string: Octets,
        /// The key.
        shared_secret: Octets,
        /// The HMAC, in Base64.
        challenge_hmac: String,
    }
}

impl Function for HmacSignature {
    fn call(self, _: &Renderer) -> Result<Value> {
        let real = BASE64_STANDARD.encode(hmac("sha256", &self.shared_secret, &self.string)?);
        Ok((real == self.challenge_hmac).into())
    }
}

arguments! {
    /// Says whether a GitHub webhook's signature is that of a text.
    struct GithubSignature {
        /// The text.
        string: Octets,
        /// The key.
        shared_secret: Octets,
        /// The signature, as in `sha1=c6550...`.
        challenge_hmac: String,
    }
}

impl Function for GithubSignature {
    fn call(self, _: &Renderer) -> Result<Value> {
        let (algorithm, claimed) = (self.challenge_hmac.split_once('='))
            .ok_or_else(|| error!("`challenge_hmac` names no hash").hint("write it as sha256=..."))?;
        Ok((hex::encode(hmac(algorithm, &self.shared_secret, &self.string)?) == claimed).into())
    }
}
