//! Keys and certificates as arguments give them: as PEM, as base64, or by their path.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use x509_cert::Certificate;
use x509_cert::crl::CertificateList;
use x509_cert::der::Decode;
use x509_cert::request::CertReq;

use super::bundle::{Chain, Fault, StoredKey, unwrapped};
use super::key::{PrivateKey, PublicKey};
use crate::creation::Creation;
use crate::error::{Error, Result, error};
use crate::system::Reader;
use crate::value::Value;

/// Reads a file of whichever machine this is.
#[derive(Clone, Copy)]
pub(super) struct Material<'a>(pub &'a dyn Files);

pub(super) trait Files {
    fn file(&self, path: &str) -> Result<Option<Vec<u8>>>;
}

impl Files for Reader {
    fn file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.read(path)
    }
}

/// The path that `given` is, unless it is the thing itself.
pub(super) fn path_in(given: &Value) -> Option<&str> {
    let text = given.as_str().filter(|text| !text.contains("-----BEGIN"))?;
    // DER starts with a sequence, and so its base64 with this letter.
    Some(text).filter(|text| !text.starts_with("b64:") && !text.starts_with('M'))
}

impl Material<'_> {
    pub fn bytes(self, given: &Value) -> Result<Vec<u8>> {
        match (given, path_in(given)) {
            (Value::Bytes(bytes), _) => Ok(bytes.clone()),
            (_, Some(path)) => self.0.file(path)?.ok_or_else(|| {
                // What is no path may be a damaged key.
                let shown = if path.starts_with(['/', '.']) || path.starts_with("salt://") {
                    path
                } else {
                    "the file"
                };
                error!("{shown} does not exist")
                    .hint("make it in an earlier state")
                    .lacking(Creation::File(path.into()))
            }),
            (other, None) => {
                let text = other.to_string();
                let digits = text.trim_start_matches("b64:").replace(char::is_whitespace, "");
                Ok(BASE64_STANDARD.decode(digits).unwrap_or_else(|_| text.replace("\\n", "\n").into()))
            }
        }
    }

    pub fn private_key(self, given: &Value, passphrase: Option<&str>) -> Result<PrivateKey> {
        let stored = StoredKey::decode(&self.bytes(given)?, passphrase);
        stored.map(|stored| stored.key).map_err(|fault| refusal(given, "private key", fault))
    }

    pub fn chain(self, given: &Value) -> Result<Vec<Certificate>> {
        let chain = Chain::decode(&self.bytes(given)?, None);
        chain.map(|chain| chain.certificates).map_err(|fault| refusal(given, "certificate", fault))
    }

    pub fn certificate(self, given: &Value) -> Result<Certificate> {
        Ok(self.chain(given)?.swap_remove(0))
    }

    pub fn request(self, given: &Value) -> Result<CertReq> {
        let decoded = CertReq::from_der(&unwrapped(&self.bytes(given)?, "CERTIFICATE REQUEST").0);
        decoded.map_err(|_| refusal(given, "signing request", Fault::Unreadable))
    }

    pub fn revocations(self, given: &Value) -> Result<CertificateList> {
        let decoded = CertificateList::from_der(&unwrapped(&self.bytes(given)?, "X509 CRL").0);
        decoded.map_err(|_| refusal(given, "revocation list", Fault::Unreadable))
    }

    /// Itself, or that of a certificate, a request or a private key.
    pub fn public_key(self, given: &Value, passphrase: Option<&str>) -> Result<PublicKey> {
        let bare = PublicKey(unwrapped(&self.bytes(given)?, "PUBLIC KEY").0);
        (bare.identifier().and(Ok(bare)))
            .or_else(|_| key_of(&self.certificate(given)?))
            .or_else(|_| PublicKey::of(&self.request(given)?.info.public_key))
            .or_else(|_| self.private_key(given, passphrase)?.public())
    }
}

pub(super) fn key_of(certificate: &Certificate) -> Result<PublicKey> {
    PublicKey::of(certificate.tbs_certificate().subject_public_key_info())
}

pub(super) fn refusal(given: &Value, what: &str, fault: Fault) -> Error {
    let subject = path_in(given).unwrap_or("the text");
    match fault {
        Fault::Passphrase => error!("the passphrase does not open {subject}").hint("give the one that it has"),
        Fault::Unreadable => error!("{subject} holds no {what} that brine reads")
            .hint("it reads PEM, DER and PKCS #12, with keys for RSA, P-256, P-384, P-521, Ed25519 and Ed448; `openssl pkey` converts older encryption"),
    }
}
