//! Making a certificate, on whichever machine has the key that signs it.

use chrono::{DateTime, Utc};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::ext::Extension;

use super::asn1::{self, der, in_days, integer, parse_time, sequence, tagged};
use super::extensions::{self, CERTIFICATE, Context};
use super::key::{Digest, PrivateKey, PublicKey};
use super::material::{Material, key_of};
use super::{name, request};
use crate::arguments::{Arguments, Call, NonEmpty, arguments};
use crate::error::{OrFail, Result, error};
use crate::value::{Map, Value, map};

arguments! {
    /// What a certificate says and who signs it. A signing policy may set any of these.
    pub(super) struct Terms {
        /// The key that signs. Without `signing_cert` it is the certificate's own.
        signing_private_key: NonEmpty<Value>,
        /// Its passphrase.
        signing_private_key_passphrase: NonEmpty<String>,
        /// The CA's certificate.
        signing_cert: NonEmpty<Value>,
        /// Certificates to put after it in the file.
        append_certs: Vec<Value>,
        /// `sha256`, `sha384`, `sha512` or `sha224`.
        digest: NonEmpty<String>,
        /// An older name for `digest`.
        algorithm: NonEmpty<String>,
        /// As `CN=www,O=Shop`, as a list of such parts in the opposite order, or as a dictionary.
        _subject: Option<Value>,
        /// A number, or hexadecimal digits; by default a random one.
        serial_number: NonEmpty<Value>,
        /// The start, in UTC, as `2030-01-31 12:00:00`; by default now.
        not_before: NonEmpty<Value>,
        /// The end, in place of `days_valid`.
        not_after: NonEmpty<Value>,
        /// For how many days it is valid.
        days_valid: NonEmpty<u32>,
        /// A directory, on the machine that signs, that gets a copy named by the serial number.
        copypath: NonEmpty<String>,
        /// Put the common name in front of that name.
        prepend_cn: bool = false,
    }
}

/// Refuses what is neither a part of a name nor an extension.
pub(super) fn refuse_unknown(others: &Map) -> Result<()> {
    let is_known =
        |key: &String| name::is_part(key) || extensions::argument_named(key).is_some() || key == "name";
    others.keys().map(Value::to_string).find(|key| !is_known(key)).map_or(Ok(()), |key| {
        Err(error!("unknown argument `{key}`")
            .about(&key)
            .hint("it is no part of a subject, such as CN, and no extension"))
    })
}

/// A certificate, or how one would look. The second is not signed: its signature is empty.
pub(super) struct Issued {
    pub certificate: Certificate,
    pub appended: Vec<Certificate>,
    pub issuer_key: PublicKey,
    /// Where a copy is to be kept.
    pub copy: Option<String>,
}

impl Issued {
    /// All that the host that asked may know.
    pub fn to_value(&self) -> Result<Value> {
        let chain =
            [&self.certificate].into_iter().chain(&self.appended).map(|own| der(own).map(Value::Bytes));
        Ok(map! { "chain" => chain.collect::<Result<Value>>()?, "issuer_key" => Value::Bytes(self.issuer_key.0.clone()) }.into())
    }

    pub fn from_value(value: &Value) -> Result<Self> {
        let decode =
            |own| Certificate::from_der(bytes_of(Some(own))).or_fail(|| "the CA's answer is damaged");
        let mut chain = value.get("chain").map_or(&[][..], Value::one_or_many).iter().map(decode);
        let certificate = chain.next().ok_or_else(|| error!("the CA's answer holds no certificate"))??;
        let issuer_key = PublicKey(bytes_of(value.get("issuer_key")).to_vec());
        Ok(Self { certificate, appended: chain.collect::<Result<_>>()?, issuer_key, copy: None })
    }
}

pub(super) fn bytes_of(value: Option<&Value>) -> &[u8] {
    if let Some(Value::Bytes(bytes)) = value { bytes } else { &[] }
}

pub(super) struct Order<'a> {
    /// The state's, with those of its signing policy over them.
    pub arguments: &'a Map,
    /// `None` only for a certificate that its own key signs.
    pub subject_key: Option<&'a PublicKey>,
    /// Those of a signing request. The arguments win over them.
    pub requested: &'a [Extension],
    pub is_real: bool,
}

impl Order<'_> {
    pub fn issue(&self, material: Material) -> Result<Issued> {
        let terms = Terms::bind_loosely(Call::named(self.arguments.clone()))?.0;
        let (key, issuer) = signer(
            material,
            &terms.signing_private_key,
            &terms.signing_private_key_passphrase,
            &terms.signing_cert,
        )?;
        let issuer_key = key.public()?;
        let subject_key = match (&issuer, self.subject_key) {
            (Some(_), Some(given)) => given,
            (Some(_), None) => {
                return Err(
                    error!("the certificate has no key").hint("give `private_key`, `public_key` or `csr`")
                );
            }
            (None, Some(given)) if *given != issuer_key => {
                return Err(error!("a certificate for another key than the one that signs needs a CA")
                    .hint("give `signing_cert`"));
            }
            (None, _) => &issuer_key,
        };
        subject_key.identifier()?;
        let context = Context { subject_key: Some(subject_key), issuer: issuer.as_ref() };
        let mut all = extensions::build(self.arguments, CERTIFICATE, &context)?;
        all.extend(self.requested.iter().filter(|own| !request::is_settled(self.arguments, own)).cloned());
        let (subject, digest) = (name::subject(self.arguments)?, Digest::named(terms.digest())?);
        let random =
            || Ok(integer(&[&[1 + rand::random::<u8>() % 127], &rand::random::<[u8; 19]>()[..]].concat()));
        let (serial, (start, end)) =
            (terms.serial_number.0.as_ref().map_or_else(random, asn1::serial_number)?, terms.validity()?);
        let body = sequence([
            tagged(0xa0, &integer(&[2])),
            serial,
            key.algorithm(digest)?,
            der(issuer.as_ref().map_or(&subject, |issuer| issuer.tbs_certificate().subject()))?,
            sequence([asn1::time(start), asn1::time(end)]),
            der(&subject)?,
            subject_key.0.clone(),
            if all.is_empty() { Vec::new() } else { tagged(0xa3, &extensions::encode(&all)?) },
        ]);
        let whole = if self.is_real {
            key.signed(body, digest)?
        } else {
            sequence([body, key.algorithm(digest)?, tagged(3, &[0])])
        };
        let certificate =
            Certificate::from_der(&whole).or_fail(|| "the arguments make no valid certificate")?;
        let appended =
            terms.append_certs.iter().map(|given| material.chain(given)).collect::<Result<Vec<_>>>()?;
        let copy = terms.copy_of(&certificate).filter(|_| self.is_real);
        Ok(Issued { certificate, appended: appended.concat(), issuer_key, copy })
    }
}

/// The key that signs, and its certificate if one is given.
pub(super) fn signer(
    material: Material,
    key: &NonEmpty<Value>,
    passphrase: &NonEmpty<String>,
    certificate: &NonEmpty<Value>,
) -> Result<(PrivateKey, Option<Certificate>)> {
    let key = key.0.as_ref().ok_or_else(|| error!("nothing signs it").hint("give `signing_private_key`"))?;
    let key = material.private_key(key, passphrase.0.as_deref())?;
    match certificate.0.as_ref().map(|given| material.certificate(given)).transpose()? {
        Some(certificate) if key_of(&certificate)? != key.public()? => {
            Err(error!("`signing_private_key` is not the key of `signing_cert`").hint("check both"))
        }
        certificate => Ok((key, certificate)),
    }
}

impl Terms {
    fn digest(&self) -> &str {
        self.algorithm.0.as_ref().or(self.digest.0.as_ref()).map_or("sha256", String::as_str)
    }

    fn validity(&self) -> Result<(DateTime<Utc>, DateTime<Utc>)> {
        let start = self.not_before.0.as_ref().map_or_else(|| Ok(Utc::now()), parse_time)?;
        let end = self
            .not_after
            .0
            .as_ref()
            .map_or_else(|| in_days(self.days_valid.0.unwrap_or(365)), parse_time)?;
        if end < start {
            return Err(error!("the certificate would end before it starts")
                .hint("check `not_before` and `not_after`"));
        }
        Ok((start, end))
    }

    fn copy_of(&self, certificate: &Certificate) -> Option<String> {
        let own = certificate.tbs_certificate();
        let name = own.subject().common_name().ok().flatten().filter(|_| self.prepend_cn);
        let name =
            name.map(|name| format!("{}-", name.value().replace(['/', '\\'], "_"))).unwrap_or_default();
        let serial = asn1::spell_serial(own.serial_number().as_bytes()).replace(':', "");
        Some(format!("{}/{name}{serial}.crt", self.copypath.0.as_ref()?))
    }
}

/// `arguments` with `policy` over them.
#[cfg(feature = "controller")]
pub(super) fn under_policy(mut arguments: Map, policy: &Map) -> Map {
    let mut policy = policy.clone();
    let names = Vec::from_iter(policy.keys().map(Value::to_string));
    // Another spelling must not get past it.
    let today = |key: &str| {
        let part = name::PARTS.iter().find(|(_, _, older)| older.contains(&key)).map(|(name, ..)| *name);
        let other =
            [("algorithm", "digest"), ("not_after", "days_valid")].into_iter().find(|(own, _)| *own == key);
        part.or(extensions::argument_named(key)).or(other.map(|(_, name)| name)).unwrap_or(key).to_owned()
    };
    arguments.retain(|key, _| {
        key.as_str() == Some("subject") || !names.iter().any(|name| today(name) == today(&key.to_string()))
    });
    match (arguments.take("subject"), policy.take("subject")) {
        (_, None) if names.iter().any(|key| name::is_part(key)) => {}
        (Some(Value::Map(mut own)), Some(Value::Map(fixed))) => {
            own.extend(fixed);
            policy.set("subject", own);
        }
        (Some(Value::List(own)), Some(Value::List(fixed))) => policy.set("subject", [fixed, own].concat()),
        (own, fixed) => policy.set("subject", fixed.or(own)),
    }
    arguments.extend(policy);
    arguments
}
