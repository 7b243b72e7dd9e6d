//! What a file holds, in any of the encodings: PEM, DER, PKCS #7 and PKCS #12.

use p12_keystore::{
    EncryptionAlgorithm, KeyStore, KeyStoreEntry, MacAlgorithm, Pkcs12Archive, PrivateKeyChain,
};
use pkcs8::{EncryptedPrivateKeyInfoRef, PrivateKeyInfoRef};
use x509_cert::Certificate;
use x509_cert::der::{Any, Decode, Encode, Tagged};

use super::asn1::{der, integer, joined, oid, sequence, tagged};
use super::key::PrivateKey;
use crate::error::{OrFail, Result, error};

pub(super) fn pem(label: &str, der: &[u8]) -> String {
    let lines = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    pem::encode_config(&pem::Pem::new(label, der), lines)
}

pub(super) fn pem_blocks(bytes: &[u8]) -> Vec<pem::Pem> {
    pem::parse_many(bytes).unwrap_or_default()
}

/// The first block whose label ends so, or else all the bytes, with the name of that encoding.
pub(super) fn unwrapped(bytes: &[u8], label: &str) -> (Vec<u8>, &'static str) {
    let block = pem_blocks(bytes).into_iter().find(|block| block.tag().ends_with(label));
    block.map_or_else(|| (bytes.to_vec(), "der"), |block| (block.into_contents(), "pem"))
}

pub(super) fn wrapped(der: Vec<u8>, label: &str, encoding: &str) -> Result<Vec<u8>> {
    match encoding {
        "pem" => Ok(pem(label, &der).into()),
        "der" => Ok(der),
        other => Err(error!("'{other}' is no encoding for this").hint("use pem or der")),
    }
}

/// Why a file gave nothing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fault {
    Unreadable,
    Passphrase,
}

fn open_pkcs12(bytes: &[u8], passphrase: Option<&str>) -> Result<Pkcs12Archive, Fault> {
    let parts = Vec::<Any>::from_der(bytes).map_err(|_| Fault::Unreadable)?;
    let is_one = parts.first().is_some_and(|version| version.value() == [3]);
    let opened = Pkcs12Archive::from_pkcs12(bytes, passphrase.unwrap_or_default());
    opened.map_err(|_| if is_one { Fault::Passphrase } else { Fault::Unreadable })
}

#[derive(Default)]
pub(super) struct Pkcs12<'a> {
    pub passphrase: Option<&'a str>,
    pub friendly_name: Option<&'a str>,
    /// With the ciphers that old programs read.
    pub is_compatible: bool,
}

impl Pkcs12<'_> {
    fn encode(&self, key: Option<&PrivateKey>, chain: &[Certificate]) -> Result<Vec<u8>> {
        let failed = || "cannot encode it as PKCS #12";
        let chain = chain.iter().map(|own| p12_keystore::Certificate::from_der(&der(own)?).or_fail(failed));
        let (mut store, chain) = (KeyStore::new(), chain.collect::<Result<Vec<_>>>()?);
        let key =
            key.ok_or_else(|| error!("PKCS #12 holds the private key too").hint("give `private_key`"))?;
        let (identifier, key) =
            (key.public()?.identifier()?, p12_keystore::PrivateKey::from_der(&key.to_pkcs8()?));
        let entry =
            KeyStoreEntry::PrivateKeyChain(PrivateKeyChain::new(identifier, key.or_fail(failed)?, chain));
        store.add_entry(self.friendly_name.unwrap_or_default(), entry);
        let mut writer = store.writer(self.passphrase.unwrap_or_default());
        if self.is_compatible {
            writer = writer.encryption_algorithm(EncryptionAlgorithm::PbeWithShaAnd3KeyTripleDesCbc);
            writer = writer.mac_algorithm(MacAlgorithm::HmacSha1);
        }
        writer.write().or_fail(failed)
    }
}

pub(super) struct Chain {
    /// Not empty. The file's own comes first.
    pub certificates: Vec<Certificate>,
    pub encoding: &'static str,
    pub friendly_name: Option<String>,
}

impl Chain {
    pub fn decode(bytes: &[u8], passphrase: Option<&str>) -> Result<Self, Fault> {
        let blocks = pem_blocks(bytes).into_iter().filter(|block| block.tag() == "CERTIFICATE");
        let (blocks, mut friendly_name) = (Vec::from_iter(blocks.map(pem::Pem::into_contents)), None);
        let (inner, wrapping) = unwrapped(bytes, "PKCS7");
        let (encoded, encoding) = match in_pkcs7(&inner) {
            _ if !blocks.is_empty() => (blocks, "pem"),
            Some(all) => (all, if wrapping == "pem" { "pkcs7_pem" } else { "pkcs7_der" }),
            None if Certificate::from_der(bytes).is_ok() => (vec![inner], "der"),
            None => {
                let Pkcs12Archive { certs: bags, keys, .. } = open_pkcs12(bytes, passphrase)?;
                friendly_name =
                    keys.first().and_then(|bag| bag.friendly_name.clone()).filter(|name| !name.is_empty());
                (bags.iter().map(|bag| bag.cert.as_der().to_vec()).collect(), "pkcs12")
            }
        };
        let certificates: Option<Vec<_>> =
            encoded.iter().map(|own| Certificate::from_der(own).ok()).collect();
        let certificates = certificates.filter(|all| !all.is_empty()).ok_or(Fault::Unreadable)?;
        Ok(Self { certificates, encoding, friendly_name })
    }

    pub fn encode(
        chain: &[Certificate],
        encoding: &str,
        key: Option<&PrivateKey>,
        pkcs12: &Pkcs12,
    ) -> Result<Vec<u8>> {
        let all = chain.iter().map(der).collect::<Result<Vec<_>>>()?;
        match (encoding, &all[..]) {
            ("pem", _) => Ok(joined(all.iter().map(|own| pem("CERTIFICATE", own)))),
            ("der", [only]) => Ok(only.clone()),
            ("der", _) => {
                Err(error!("DER holds one certificate")
                    .hint("remove `append_certs`, or use another `encoding`"))
            }
            ("pkcs7_pem" | "pkcs7_der", _) => {
                let (none, content) = (tagged(0x31, &[]), sequence([oid("1.2.840.113549.1.7.1")?]));
                let signed =
                    sequence([integer(&[1]), none.clone(), content, tagged(0xa0, &all.concat()), none]);
                let whole = sequence([oid("1.2.840.113549.1.7.2")?, tagged(0xa0, &signed)]);
                wrapped(whole, "PKCS7", encoding.trim_start_matches("pkcs7_"))
            }
            ("pkcs12", _) => pkcs12.encode(key, chain),
            (other, _) => {
                Err(error!("there is no encoding '{other}'")
                    .hint("use pem, der, pkcs7_pem, pkcs7_der or pkcs12"))
            }
        }
    }
}

/// The certificates, in the order that they are stored.
fn in_pkcs7(bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
    let [_, content] = <[Any; 2]>::try_from(Vec::<Any>::from_der(bytes).ok()?).ok()?;
    let parts = Vec::<Any>::from_der(content.value()).ok()?;
    let set = parts.iter().find(|part| part.tag().is_context_specific())?;
    Vec::<Any>::from_der(&sequence([set.value()])).ok()?.iter().map(|own| own.to_der().ok()).collect()
}

pub(super) struct StoredKey {
    pub key: PrivateKey,
    pub encoding: &'static str,
    pub is_encrypted: bool,
}

impl StoredKey {
    /// A passphrase that is not needed is no fault.
    pub fn decode(bytes: &[u8], passphrase: Option<&str>) -> Result<Self, Fault> {
        let (inner, encoding) = unwrapped(bytes, "PRIVATE KEY");
        if let Some(key) = PrivateKey::from_der(&inner) {
            return Ok(Self { key, encoding, is_encrypted: false });
        }
        if let Ok(sealed) = EncryptedPrivateKeyInfoRef::from_der(&inner) {
            let plain =
                passphrase.and_then(|passphrase| sealed.decrypt(passphrase).ok()).ok_or(Fault::Passphrase)?;
            let key = PrivateKey::from_der(plain.as_bytes()).ok_or(Fault::Unreadable)?;
            return Ok(Self { key, encoding, is_encrypted: true });
        }
        let open = open_pkcs12(bytes, None);
        let is_encrypted = open.is_err();
        let bags = open.or_else(|_| open_pkcs12(bytes, passphrase))?.keys;
        let key =
            bags.first().and_then(|bag| PrivateKey::from_der(bag.key.as_der())).ok_or(Fault::Unreadable)?;
        Ok(Self { key, encoding: "pkcs12", is_encrypted })
    }

    pub fn encode(key: &PrivateKey, encoding: &str, how: &Pkcs12) -> Result<Vec<u8>> {
        const ROUNDS: u32 = 100_000;
        let (plain, failed) = (key.to_pkcs8()?, || "cannot encrypt the key");
        match (encoding, how.passphrase) {
            ("pkcs12", _) => how.encode(Some(key), &[]),
            (_, None) => wrapped(plain, "PRIVATE KEY", encoding),
            (_, Some(passphrase)) => {
                // Not every program reads a key that scrypt protects.
                let salt: [u8; 16] = rand::random();
                let scheme = pkcs8::pkcs5::pbes2::Parameters::generate_pbkdf2_sha256_aes256cbc(
                    ROUNDS,
                    &salt,
                    rand::random(),
                );
                let info = PrivateKeyInfoRef::from_der(&plain).or_fail(failed)?;
                let sealed = info.encrypt_with_params(scheme.or_fail(failed)?, passphrase).or_fail(failed)?;
                wrapped(sealed.as_bytes().to_vec(), "ENCRYPTED PRIVATE KEY", encoding)
            }
        }
    }
}
