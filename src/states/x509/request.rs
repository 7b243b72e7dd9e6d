//! Signing requests, and `x509.csr_managed`.

use x509_cert::der::Decode;
use x509_cert::ext::Extension;
use x509_cert::request::CertReq;

use super::asn1::{der, integer, oid, sequence, tagged};
use super::bundle::{unwrapped, wrapped};
use super::extensions::{self, Context, REQUEST};
use super::issue::refuse_unknown;
use super::key::{Digest, PublicKey};
use super::material::Material;
use super::name;
use super::place::{Kept, Place, Renewal};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{OrFail, Result};
use crate::value::{Map, Value};

const EXTENSION_REQUEST: &str = "1.2.840.113549.1.9.14";
const LABEL: &str = "CERTIFICATE REQUEST";

pub(super) fn extensions_of(request: &CertReq) -> Result<Vec<Extension>> {
    let attributes = request.info.attributes.iter().filter(|own| own.oid.to_string() == EXTENSION_REQUEST);
    let lists = attributes.flat_map(|own| own.values.iter()).map(|list| list.decode_as::<Vec<Extension>>());
    Ok(lists.collect::<Result<Vec<_>, _>>().or_fail(|| "the request's extensions are damaged")?.concat())
}

/// Whether it is not for a request to ask for: the arguments name it, if only as `None`, or it is the issuer's own.
pub(super) fn is_settled(arguments: &Map, requested: &Extension) -> bool {
    let name = extensions::name_of(requested);
    let is_given =
        arguments.keys().any(|key| key.as_str().and_then(extensions::argument_named) == Some(&name));
    is_given || extensions::argument_named(&name).is_none() || name == "authorityKeyIdentifier"
}

arguments! {
    /// What a signing request says.
    pub(super) struct Form {
        /// The key that it is for.
        private_key: Value,
        /// Its passphrase.
        private_key_passphrase: NonEmpty<String>,
        /// `sha256`, `sha384`, `sha512` or `sha224`.
        digest: String = "sha256",
        /// `pem` or `der`.
        encoding: String = "pem",
        /// As for `x509.certificate_managed`.
        subject: Option<Value>,
        /// An older name for `digest`.
        algorithm: NonEmpty<String>,
        /// Parts of the subject, such as `CN`, and extensions, such as `subjectAltName`.
        .. others,
    }
}

impl Form {
    fn digest(&self) -> Result<Digest> {
        Digest::named(self.algorithm.0.as_ref().unwrap_or(&self.digest))
    }

    fn build(&self, material: Material) -> Result<CertReq> {
        refuse_unknown(&self.others)?;
        let key = material.private_key(&self.private_key, self.private_key_passphrase.0.as_deref())?;
        let (public, mut arguments) = (key.public()?, self.others.clone());
        arguments.set("subject", self.subject.clone());
        let all =
            extensions::build(&arguments, REQUEST, &Context { subject_key: Some(&public), issuer: None })?;
        let attribute = sequence([oid(EXTENSION_REQUEST)?, tagged(0x31, &extensions::encode(&all)?)]);
        let attributes = tagged(0xa0, if all.is_empty() { &[] } else { &attribute });
        let body = sequence([integer(&[0]), der(&name::subject(&arguments)?)?, public.0, attributes]);
        CertReq::from_der(&key.signed(body, self.digest()?)?)
            .or_fail(|| "the arguments make no valid request")
    }

    /// `kept`, or else a new request.
    pub fn encode(&self, kept: Option<CertReq>, material: Material) -> Result<Vec<u8>> {
        wrapped(der(&kept.map_or_else(|| self.build(material), Ok)?)?, LABEL, &self.encoding)
    }
}

arguments! {
    /// Makes a certificate signing request, unless the file has one that says the same.
    pub(super) struct Managed {
        place: ..Place,
        form: ..Form,
    }
}

impl Managed {
    fn kept(&self) -> Kept<'_> {
        Kept { place: &self.place, noun: "certificate signing request", is_private: false }
    }
}

impl State for Managed {
    type Change = Renewal<CertReq>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        refuse_unknown(&self.form.others)?;
        self.kept().check(on, |held| {
            let (inner, encoding) = unwrapped(held, LABEL);
            let Ok(old) = CertReq::from_der(&inner) else {
                return Ok(Renewal::anew("replaced", &self.place.name));
            };
            let (new, digest) = (self.form.build(Material(on.host))?, self.form.digest()?);
            let differences = [
                digest.differs_from(&old.algorithm).then(|| ("digest", Value::from(digest.0))),
                (encoding != self.form.encoding).then(|| ("encoding", (&self.form.encoding).into())),
                (PublicKey::of(&old.info.public_key)? != PublicKey::of(&new.info.public_key)?)
                    .then(|| ("private_key", true.into())),
                name::change(&old.info.subject, &new.info.subject).map(|name| ("subject_name", name)),
                extensions::differences(&extensions_of(&old)?, &extensions_of(&new)?)
                    .map(|all| ("extensions", all.into())),
            ];
            Ok(Renewal::of(differences.into_iter().flatten().collect(), old, &["encoding"]))
        })
    }

    fn apply(&self, renewal: Self::Change, on: &mut Apply) -> Result<String> {
        self.kept().apply(renewal, on, |kept, on| self.form.encode(kept, Material(&**on.host)))
    }
}
