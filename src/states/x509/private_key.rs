//! `x509.private_key_managed`.

use super::bundle::{Fault, Pkcs12, StoredKey};
use super::key::PrivateKey;
use super::material::refusal;
use super::place::{Kept, Place, Renewal};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::Result;
use crate::value::{Map, Value};

arguments! {
    /// A key's kind and its encoding.
    pub(super) struct Form {
        /// `rsa`, `ec`, `ed25519` or `ed448`.
        algo: String = "rsa",
        /// In bits: by default 2048 for `rsa`, and 256 for `ec`, which may also have 384 or 521.
        keysize: NonEmpty<u32>,
        /// Encrypt it with this.
        passphrase: NonEmpty<String>,
        /// `pem`, `der` or `pkcs12`.
        encoding: String = "pem",
        /// For PKCS #12, use the ciphers that old programs read.
        pkcs12_encryption_compat: bool = false,
        /// An older name for `keysize`.
        bits: NonEmpty<u32>,
        /// No effect: the cipher is AES-256.
        _cipher: Option<Value>,
        /// No effect.
        _verbose: Option<Value>,
    }
}

impl Form {
    fn size(&self) -> Option<u32> {
        self.bits.0.or(self.keysize.0)
    }

    /// `kept`, or else a new key.
    pub fn encode(&self, kept: Option<PrivateKey>) -> Result<Vec<u8>> {
        let how = Pkcs12 {
            passphrase: self.passphrase.0.as_deref(),
            is_compatible: self.pkcs12_encryption_compat,
            friendly_name: None,
        };
        StoredKey::encode(
            &kept.map_or_else(|| PrivateKey::generate(&self.algo, self.size()), Ok)?,
            &self.encoding,
            &how,
        )
    }
}

arguments! {
    /// Makes a private key on the host, unless it has one of this kind.
    pub(super) struct Managed {
        place: ..Place,
        form: ..Form,
        /// Make a new one on every run. With `prereq`, that is whenever its certificate is renewed.
        new: bool = false,
        /// Replace a file that cannot be read as a key with this passphrase.
        overwrite: bool = false,
    }
}

impl Managed {
    fn kept(&self) -> Kept<'_> {
        Kept { place: &self.place, noun: "private key", is_private: true }
    }
}

impl State for Managed {
    type Change = Renewal<PrivateKey>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        let (form, name) = (&self.form, &self.place.name);
        let (algo, size) = PrivateKey::kind_named(&form.algo, form.size())?;
        self.kept().check(on, |held| {
            let stored = match StoredKey::decode(held, form.passphrase.0.as_deref()) {
                _ if self.new || held.is_empty() => return Ok(Renewal::anew("replaced", name)),
                Ok(stored) => stored,
                Err(fault) if !self.overwrite => {
                    return Err(refusal(&name.into(), "private key", fault)
                        .during("it takes `overwrite: True` to lose the key"));
                }
                Err(Fault::Passphrase) => return Ok(Renewal::anew("passphrase", true)),
                Err(Fault::Unreadable) => return Ok(Renewal::anew("replaced", name)),
            };
            let (own_algo, own_size) = stored.key.kind();
            let differences = [
                (stored.is_encrypted != form.passphrase.0.is_some())
                    .then(|| ("passphrase", Value::from(true))),
                (own_algo != algo).then(|| ("algo", algo.into())),
                (own_algo == algo && own_size != size).then(|| ("keysize", size.into())),
                (stored.encoding != form.encoding).then(|| ("encoding", (&form.encoding).into())),
            ];
            Ok(Renewal::of(
                Map::from_iter(differences.into_iter().flatten()),
                stored.key,
                &["encoding", "passphrase"],
            ))
        })
    }

    fn apply(&self, renewal: Self::Change, on: &mut Apply) -> Result<String> {
        self.kept().apply(renewal, on, |kept, _| self.form.encode(kept))
    }
}
