//! Keys, and the signatures that they make and check.

use ed448_goldilocks as ed448;
use ed25519_dalek::{Signer, Verifier};
use p256::ecdsa::signature::hazmat::{PrehashSigner, PrehashVerifier};
use pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey};
use rsa::Pkcs1v15Sign;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::traits::PublicKeyParts;
use x509_cert::der::Decode;
use x509_cert::der::asn1::BitString;
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};

use super::asn1::{NULL, integer, oid, sequence, tagged};
use crate::arguments::FromValue;
use crate::error::{OrFail, Result, error};
use crate::system::files::Algorithm;

const ED25519: &str = "1.3.101.112";
const ED448: &str = "1.3.101.113";

/// A hash function, with the last parts of the OIDs of itself, of RSA with it, and of ECDSA with it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Digest(pub &'static str, u8, u8, u8);

const DIGESTS: [Digest; 4] = [
    Digest("sha256", 1, 11, 2),
    Digest("sha384", 2, 12, 3),
    Digest("sha512", 3, 13, 4),
    Digest("sha224", 4, 14, 1),
];

impl Digest {
    pub fn named(name: &str) -> Result<Self> {
        let found = DIGESTS.into_iter().find(|digest| digest.0.eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            error!("brine does not sign with the digest '{name}'").hint("use sha256, sha384 or sha512")
        })
    }

    /// Whether a signature was made with another. Edwards curves leave no choice.
    pub fn differs_from(self, algorithm: &AlgorithmIdentifierOwned) -> bool {
        ![ED25519, ED448].contains(&&*algorithm.oid.to_string()) && Self::of(algorithm) != Some(self)
    }

    pub fn of(algorithm: &AlgorithmIdentifierOwned) -> Option<Self> {
        DIGESTS
            .into_iter()
            .find(|digest| [digest.with_rsa(), digest.with_ecdsa()].contains(&algorithm.oid.to_string()))
    }

    fn with_rsa(self) -> String {
        format!("1.2.840.113549.1.1.{}", self.2)
    }

    fn with_ecdsa(self) -> String {
        format!("1.2.840.10045.4.3.{}", self.3)
    }

    fn hash(self, message: &[u8]) -> Result<Vec<u8>> {
        hash(self.0, message)
    }

    /// What RSA signs.
    fn info(self, message: &[u8]) -> Result<Vec<u8>> {
        let algorithm = sequence([oid(&format!("2.16.840.1.101.3.4.2.{}", self.1))?, NULL.into()]);
        Ok(sequence([algorithm, tagged(4, &self.hash(message)?)]))
    }

    /// What ECDSA signs, on a curve whose numbers have this many bytes.
    fn padded(self, message: &[u8], width: usize) -> Result<Vec<u8>> {
        let hash = self.hash(message)?;
        Ok([vec![0; width.saturating_sub(hash.len())], hash].concat())
    }
}

pub(super) fn hash(algorithm: &str, message: &[u8]) -> Result<Vec<u8>> {
    let digits = Algorithm::from_value(algorithm.into())?.digest(message).or_fail(|| "cannot hash")?;
    hex::decode(digits).or_fail(|| "cannot hash")
}

pub(super) enum PrivateKey {
    Rsa(Box<rsa::PrivateKey>),
    P256(p256::SecretKey),
    P384(p384::SecretKey),
    P521(p521::SecretKey),
    Ed25519(Box<ed25519_dalek::SigningKey>),
    Ed448(Box<ed448::SigningKey>),
}

/// Evaluates `$work` with `$key` and the crate `$curve` of whichever curve it is.
macro_rules! on_curve {
    ($own:expr, $key:ident, $curve:ident => $work:expr, $($other:pat => $otherwise:expr),*) => {
        match $own {
            PrivateKey::P256($key) => { use p256 as $curve; $work }
            PrivateKey::P384($key) => { use p384 as $curve; $work }
            PrivateKey::P521($key) => { use p521 as $curve; $work }
            $($other => $otherwise),*
        }
    };
}

impl PrivateKey {
    /// The kind and size that these arguments mean.
    pub fn kind_named(algo: &str, size: Option<u32>) -> Result<(&'static str, Option<u32>)> {
        match (algo.to_lowercase().as_str(), size) {
            ("rsa", None | Some(1024..=16384)) => Ok(("rsa", size.or(Some(2048)))),
            ("ec", None | Some(256 | 384 | 521)) => Ok(("ec", size.or(Some(256)))),
            ("ed25519", None) => Ok(("ed25519", None)),
            ("ed448", None) => Ok(("ed448", None)),
            _ => Err(error!("brine makes no such key")
                .hint("use `algo: rsa` with 1024 to 16384 bits, `ec` with 256, 384 or 521, or `ed25519` or `ed448` without `keysize`")),
        }
    }

    pub fn generate(algo: &str, size: Option<u32>) -> Result<Self> {
        use p256::elliptic_curve::Generate;
        let random = &mut rand::rng();
        Ok(match Self::kind_named(algo, size)? {
            ("rsa", Some(bits)) => Self::Rsa(Box::new(
                rsa::PrivateKey::new(random, bits as usize).or_fail(|| "cannot make the key")?,
            )),
            (_, Some(256)) => Self::P256(Generate::generate_from_rng(random)),
            (_, Some(384)) => Self::P384(Generate::generate_from_rng(random)),
            (_, Some(_)) => Self::P521(Generate::generate_from_rng(random)),
            ("ed448", _) => Self::Ed448(Box::new(Generate::generate_from_rng(random))),
            (_, None) => Self::Ed25519(Box::new(ed25519_dalek::SigningKey::from_bytes(&rand::random()))),
        })
    }

    /// PKCS #8, or the older forms of RSA and EC keys.
    pub fn from_der(der: &[u8]) -> Option<Self> {
        let rsa =
            rsa::PrivateKey::from_pkcs8_der(der).ok().or_else(|| rsa::PrivateKey::from_pkcs1_der(der).ok());
        (rsa.map(|key| Self::Rsa(Box::new(key))))
            .or_else(|| p256::SecretKey::from_der(der).ok().map(Self::P256))
            .or_else(|| p384::SecretKey::from_der(der).ok().map(Self::P384))
            .or_else(|| p521::SecretKey::from_der(der).ok().map(Self::P521))
            .or_else(|| {
                ed25519_dalek::SigningKey::from_pkcs8_der(der).ok().map(|key| Self::Ed25519(Box::new(key)))
            })
            .or_else(|| ed448::SigningKey::from_pkcs8_der(der).ok().map(|key| Self::Ed448(Box::new(key))))
    }

    pub fn kind(&self) -> (&'static str, Option<u32>) {
        match self {
            Self::Rsa(key) => ("rsa", Some(key.n().bit_width())),
            Self::P256(_) => ("ec", Some(256)),
            Self::P384(_) => ("ec", Some(384)),
            Self::P521(_) => ("ec", Some(521)),
            Self::Ed25519(_) => ("ed25519", None),
            Self::Ed448(_) => ("ed448", None),
        }
    }

    pub fn to_pkcs8(&self) -> Result<Vec<u8>> {
        let document = match self {
            Self::Rsa(key) => key.to_pkcs8_der(),
            Self::P256(key) => key.to_pkcs8_der(),
            Self::P384(key) => key.to_pkcs8_der(),
            Self::P521(key) => key.to_pkcs8_der(),
            // OpenSSL does not read the form that has the public key in it.
            Self::Ed25519(key) => {
                ed25519_dalek::pkcs8::KeypairBytes { secret_key: key.to_bytes(), public_key: None }
                    .to_pkcs8_der()
            }
            Self::Ed448(key) => {
                let secret = tagged(4, &tagged(4, key.as_bytes()));
                return Ok(sequence([integer(&[0]), sequence([oid(ED448)?]), secret]));
            }
        };
        Ok(document.or_fail(|| "cannot encode the key")?.as_bytes().to_vec())
    }

    pub fn public(&self) -> Result<PublicKey> {
        let document = match self {
            Self::Rsa(key) => key.to_public_key().to_public_key_der(),
            Self::P256(key) => key.public_key().to_public_key_der(),
            Self::P384(key) => key.public_key().to_public_key_der(),
            Self::P521(key) => key.public_key().to_public_key_der(),
            Self::Ed25519(key) => key.verifying_key().to_public_key_der(),
            Self::Ed448(key) => key.verifying_key().to_public_key_der(),
        };
        Ok(PublicKey(document.or_fail(|| "cannot encode the public key")?.into_vec()))
    }

    pub fn algorithm(&self, digest: Digest) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Rsa(_) => sequence([oid(&digest.with_rsa())?, NULL.into()]),
            Self::Ed25519(_) => sequence([oid(ED25519)?]),
            Self::Ed448(_) => sequence([oid(ED448)?]),
            _ => sequence([oid(&digest.with_ecdsa())?]),
        })
    }

    /// `body`, the algorithm and the signature, as certificates, requests and lists have them.
    pub fn signed(&self, body: Vec<u8>, digest: Digest) -> Result<Vec<u8>> {
        let failed = || "cannot sign";
        let signature = on_curve!(self, key, curve => {
                let hash = digest.padded(&body, key.to_bytes().len())?;
                let signature: curve::ecdsa::Signature = curve::ecdsa::SigningKey::from(key).sign_prehash(&hash).or_fail(failed)?;
                signature.to_der().as_bytes().to_vec()
            },
            Self::Rsa(key) => key.sign_with_rng(&mut rand::rng(), Pkcs1v15Sign::new_unprefixed(), &digest.info(&body)?).or_fail(failed)?,
            Self::Ed25519(key) => key.sign(&body).to_vec(),
            Self::Ed448(key) => key.sign_raw(&body).to_bytes().to_vec()
        );
        Ok(sequence([body, self.algorithm(digest)?, tagged(3, &[&[0], &signature[..]].concat())]))
    }
}

/// A `SubjectPublicKeyInfo` in DER.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct PublicKey(pub Vec<u8>);

impl PublicKey {
    pub fn of(info: &SubjectPublicKeyInfoOwned) -> Result<Self> {
        super::asn1::der(info).map(Self)
    }

    /// Also fails for bytes that are anything but one key.
    pub fn identifier(&self) -> Result<Vec<u8>> {
        let info = SubjectPublicKeyInfoOwned::from_der(&self.0).or_fail(|| "it is no public key")?;
        hash("sha1", info.subject_public_key.raw_bytes())
    }

    pub fn kind(&self) -> (&'static str, Option<u32>) {
        let curve = |is_it: bool, bits| is_it.then_some(("ec", Some(bits)));
        (rsa::PublicKey::from_public_key_der(&self.0).ok().map(|key| ("rsa", Some(key.n().bit_width()))))
            .or_else(|| curve(p256::PublicKey::from_public_key_der(&self.0).is_ok(), 256))
            .or_else(|| curve(p384::PublicKey::from_public_key_der(&self.0).is_ok(), 384))
            .or_else(|| curve(p521::PublicKey::from_public_key_der(&self.0).is_ok(), 521))
            .or_else(|| ed448::VerifyingKey::from_public_key_der(&self.0).is_ok().then_some(("ed448", None)))
            .unwrap_or(("ed25519", None))
    }

    pub fn has_signed(
        &self,
        body: &[u8],
        algorithm: &AlgorithmIdentifierOwned,
        signature: &BitString,
    ) -> bool {
        self.verifies(body, Digest::of(algorithm), signature.raw_bytes())
    }

    pub fn verifies(&self, body: &[u8], digest: Option<Digest>, signature: &[u8]) -> bool {
        macro_rules! verified_on {
            ($curve:ident, $width:literal) => {{
                let key = $curve::ecdsa::VerifyingKey::from_public_key_der(&self.0).ok()?;
                key.verify_prehash(
                    &digest?.padded(body, $width).ok()?,
                    &$curve::ecdsa::Signature::from_der(signature).ok()?,
                )
                .ok()
            }};
        }
        let verified = || match self.kind() {
            ("rsa", _) => {
                let key = rsa::PublicKey::from_public_key_der(&self.0).ok()?;
                key.verify(Pkcs1v15Sign::new_unprefixed(), &digest?.info(body).ok()?, signature).ok()
            }
            (_, Some(256)) => verified_on!(p256, 32),
            (_, Some(384)) => verified_on!(p384, 48),
            (_, Some(_)) => verified_on!(p521, 66),
            ("ed448", _) => {
                let key = ed448::VerifyingKey::from_public_key_der(&self.0).ok()?;
                key.verify_raw(&signature.try_into().ok()?, body).ok()
            }
            (_, None) => {
                let key = ed25519_dalek::VerifyingKey::from_public_key_der(&self.0).ok()?;
                key.verify(body, &signature.try_into().ok()?).ok()
            }
        };
        verified().is_some()
    }
}
