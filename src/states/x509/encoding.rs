//! The `x509.*` functions that give what exists in another encoding.

use super::asn1::der;
use super::bundle::{Chain, Pkcs12, StoredKey, wrapped};
use super::functions::as_text;
use super::material::Material;
use crate::arguments::NonEmpty;
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::value::Value;

functions! {
    /// A certificate as PEM, or in base64 in another encoding.
    "x509.encode_certificate" OfCertificate {
        /// Its path, or itself.
        certificate: Value,
        /// `pem`, `der`, `pkcs7_pem`, `pkcs7_der` or `pkcs12`.
        encoding: String = "pem",
        /// The rest of its chain.
        append_certs: Vec<Value>,
        /// For PKCS #12, its key.
        private_key: NonEmpty<Value>,
        /// That key's passphrase.
        private_key_passphrase: NonEmpty<String>,
        /// The passphrase to encrypt PKCS #12 with.
        pkcs12_passphrase: NonEmpty<String>,
        /// Use the ciphers that old programs read.
        pkcs12_encryption_compat: bool = false,
        /// The name of the key in PKCS #12.
        pkcs12_friendlyname: NonEmpty<String>,
        /// Give bytes.
        raw: bool = false,
    } => of_certificate(given, host);

    /// A private key as PEM, or in base64 in another encoding.
    "x509.encode_private_key" OfKey {
        /// Its path, or itself.
        private_key: Value,
        /// `pem`, `der` or `pkcs12`.
        encoding: String = "pem",
        /// The passphrase to encrypt it with.
        passphrase: NonEmpty<String>,
        /// The one that it has now.
        private_key_passphrase: NonEmpty<String>,
        /// For PKCS #12, use the ciphers that old programs read.
        pkcs12_encryption_compat: bool = false,
        /// Give bytes.
        raw: bool = false,
    } => of_key(given, host);

    /// A signing request as PEM, or as DER in base64.
    "x509.encode_csr" OfRequest {
        /// Its path, or itself.
        csr: Value,
        /// `pem` or `der`.
        encoding: String = "pem",
        /// Give bytes.
        raw: bool = false,
    } => of_request(given, host);

    /// A revocation list as PEM, or as DER in base64.
    "x509.encode_crl" OfList {
        /// Its path, or itself.
        crl: Value,
        /// `pem` or `der`.
        encoding: String = "pem",
        /// Give bytes.
        raw: bool = false,
    } => of_list(given, host);
}

fn returned(content: Vec<u8>, raw: bool) -> Result<Value> {
    Ok(if raw { Value::Bytes(content) } else { as_text(content).into() })
}

fn of_certificate(given: OfCertificate, host: &Reader) -> Result<impl Reply> {
    if given.private_key.0.is_some() && given.encoding != "pkcs12" {
        return Err(error!("only PKCS #12 holds the private key").hint("remove `private_key`"));
    }
    let material = Material(host);
    let all = [&given.certificate].into_iter().chain(&given.append_certs);
    let chain = all.map(|own| material.certificate(own)).collect::<Result<Vec<_>>>()?;
    let key =
        given.private_key.0.map(|key| material.private_key(&key, given.private_key_passphrase.0.as_deref()));
    let how = Pkcs12 {
        passphrase: given.pkcs12_passphrase.0.as_deref(),
        friendly_name: given.pkcs12_friendlyname.0.as_deref(),
        is_compatible: given.pkcs12_encryption_compat,
    };
    returned(Chain::encode(&chain, &given.encoding, key.transpose()?.as_ref(), &how)?, given.raw)
}

fn of_key(given: OfKey, host: &Reader) -> Result<impl Reply> {
    let key = Material(host).private_key(&given.private_key, given.private_key_passphrase.0.as_deref())?;
    let (passphrase, is_compatible) = (given.passphrase.0.as_deref(), given.pkcs12_encryption_compat);
    let how = Pkcs12 { passphrase, is_compatible, friendly_name: None };
    returned(StoredKey::encode(&key, &given.encoding, &how)?, given.raw)
}

fn of_request(given: OfRequest, host: &Reader) -> Result<impl Reply> {
    let request = der(&Material(host).request(&given.csr)?)?;
    returned(wrapped(request, "CERTIFICATE REQUEST", &given.encoding)?, given.raw)
}

fn of_list(given: OfList, host: &Reader) -> Result<impl Reply> {
    let list = der(&Material(host).revocations(&given.crl)?)?;
    returned(wrapped(list, "X509 CRL", &given.encoding)?, given.raw)
}
