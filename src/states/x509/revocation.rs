//! Revocation lists, and `x509.crl_managed`.

use std::collections::BTreeMap;

use chrono::Utc;
use x509_cert::crl::{CertificateList, RevokedCert};
use x509_cert::der::Decode;
use x509_cert::ext::Extension;

use super::asn1::{self, der, in_days, integer, moment, parse_time, sequence, spell_serial, tagged};
use super::bundle::{unwrapped, wrapped};
use super::extensions::{self, Context, ENTRY, LIST};
use super::issue::{refuse_unknown, signer};
use super::key::{Digest, PublicKey};
use super::material::Material;
use super::name;
use super::place::{Kept, Place, Renewal};
use crate::arguments::{Arguments, Call, FromValue, NonEmpty, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{OrFail, Result, error};
use crate::value::{Map, Value};

const LABEL: &str = "X509 CRL";
const NUMBER: &str = "cRLNumber";

arguments! {
    /// What a revocation list says.
    pub(super) struct Form {
        /// The CA's key.
        signing_private_key: NonEmpty<Value>,
        /// Dictionaries with `serial_number` or `certificate`, and perhaps `not_after`, `revocation_date` and `extensions`.
        revoked: Vec<Map>,
        /// The CA's certificate.
        signing_cert: NonEmpty<Value>,
        /// The key's passphrase.
        signing_private_key_passphrase: NonEmpty<String>,
        /// Keep certificates that have expired anyway.
        include_expired: bool = false,
        /// Days until the next list is due.
        days_valid: u32 = 100_u32,
        /// `sha256`, `sha384`, `sha512` or `sha224`.
        digest: String = "sha256",
        /// `pem` or `der`.
        encoding: String = "pem",
        /// The list's own. `cRLNumber: auto` counts up.
        extensions: Option<Map>,
    }
}

arguments! {
    struct Revoked {
        serial_number: NonEmpty<Value>,
        certificate: NonEmpty<Value>,
        not_after: NonEmpty<Value>,
        revocation_date: NonEmpty<Value>,
        reason: Option<Value>,
        extensions: Option<Map>,
    }
}

fn by_serial(list: &CertificateList) -> BTreeMap<String, &RevokedCert> {
    let all = list.tbs_cert_list.revoked_certificates.iter().flatten();
    all.map(|own| (spell_serial(own.serial_number.as_bytes()), own)).collect()
}

fn extensions_of(list: &CertificateList) -> &[Extension] {
    list.tbs_cert_list.crl_extensions.as_deref().unwrap_or_default()
}

impl Form {
    /// `None` for one that has expired. A certificate that is on the `old` list keeps its date.
    fn entry(
        &self,
        given: &Map,
        material: Material,
        old: &BTreeMap<String, &RevokedCert>,
    ) -> Result<Option<Vec<u8>>> {
        // An older form has a label, and below it a list.
        let given = match given.first().filter(|_| given.len() == 1) {
            Some((_, parts @ Value::List(_))) => {
                Vec::<Map>::from_value(parts.clone())?.into_iter().flatten().collect()
            }
            _ => given.clone(),
        };
        let given = Revoked::bind(Call::named(given))?;
        let (serial, end) = match (&given.certificate.0, &given.serial_number.0) {
            (Some(certificate), _) => {
                let own = material.certificate(certificate)?.tbs_certificate().clone();
                (der(own.serial_number())?, Some(moment(own.validity().not_after)))
            }
            (None, Some(number)) => {
                (asn1::serial_number(number)?, given.not_after.0.as_ref().map(parse_time).transpose()?)
            }
            (None, None) => {
                return Err(error!("it names no certificate").hint("give `serial_number` or `certificate`"));
            }
        };
        if !self.include_expired && end.is_some_and(|end| end < Utc::now()) {
            return Ok(None);
        }
        let mut own = given.extensions.unwrap_or_default();
        own.extend(given.reason.map(|reason| ("CRLReason".into(), reason)));
        refuse_unknown(&own)?;
        let since =
            old.get(&spell_serial(&serial[2..])).map_or_else(Utc::now, |old| moment(old.revocation_date));
        let date = asn1::time(given.revocation_date.0.as_ref().map_or(Ok(since), parse_time)?);
        Ok(Some(sequence([
            serial,
            date,
            extensions::encode(&extensions::build(&own, ENTRY, &Context::default())?)?,
        ])))
    }

    fn counts_up(&self) -> bool {
        self.extensions.as_ref().and_then(|own| own.text(NUMBER)) == Some("auto")
    }

    /// Also gives the key that has signed it.
    fn build(
        &self,
        material: Material,
        old: Option<&CertificateList>,
    ) -> Result<(CertificateList, PublicKey)> {
        let (key, issuer) = signer(
            material,
            &self.signing_private_key,
            &self.signing_private_key_passphrase,
            &self.signing_cert,
        )?;
        let issuer = issuer.ok_or_else(|| error!("the list has no issuer").hint("give `signing_cert`"))?;
        let (mut own, known) =
            (self.extensions.clone().unwrap_or_default(), old.map(by_serial).unwrap_or_default());
        refuse_unknown(&own)?;
        if self.counts_up() {
            let last = old.into_iter().flat_map(extensions_of).find(|own| extensions::name_of(own) == NUMBER);
            let last = last.map(|last| i64::from_der(last.extn_value.as_bytes())).transpose();
            own.set(
                NUMBER,
                last.or_fail(|| "the old `cRLNumber` is too large")?.unwrap_or(0).saturating_add(1),
            );
        }
        let own = extensions::encode(&extensions::build(
            &own,
            LIST,
            &Context { subject_key: None, issuer: Some(&issuer) },
        )?)?;
        let entries = self.revoked.iter().filter_map(|given| self.entry(given, material, &known).transpose());
        let entries = entries.collect::<Result<Vec<_>>>().map_err(|cause| cause.during("`revoked`"))?;
        let digest = Digest::named(&self.digest)?;
        let body = sequence([
            integer(&[1]),
            key.algorithm(digest)?,
            der(issuer.tbs_certificate().subject())?,
            asn1::time(Utc::now()),
            asn1::time(in_days(self.days_valid)?),
            if entries.is_empty() { Vec::new() } else { sequence(entries) },
            if own.is_empty() { own } else { tagged(0xa0, &own) },
        ]);
        Ok((
            CertificateList::from_der(&key.signed(body, digest)?)
                .or_fail(|| "the arguments make no valid list")?,
            key.public()?,
        ))
    }

    /// A new list, which follows `old`.
    pub fn encode(&self, material: Material, old: Option<&CertificateList>) -> Result<Vec<u8>> {
        wrapped(der(&self.build(material, old)?.0)?, LABEL, &self.encoding)
    }
}

pub(super) fn is_signed_by(list: &CertificateList, key: &PublicKey) -> Result<bool> {
    Ok(key.has_signed(&der(&list.tbs_cert_list)?, &list.signature_algorithm, &list.signature))
}

arguments! {
    /// Makes a certificate revocation list, and makes it again when it differs or is about to run out.
    pub(super) struct Managed {
        place: ..Place,
        form: ..Form,
        /// Renew it when fewer days are left; 0 never does.
        days_remaining: u32 = 30_u32,
    }
}

impl Managed {
    fn kept(&self) -> Kept<'_> {
        Kept { place: &self.place, noun: "certificate revocation list", is_private: false }
    }

    fn differences(&self, old: &CertificateList, encoding: &str, material: Material) -> Result<Map> {
        let ((new, key), digest) = (self.form.build(material, Some(old))?, Digest::named(&self.form.digest)?);
        let (before, after, soon) = (by_serial(old), by_serial(&new), in_days(self.days_remaining)?);
        let serials = |keep: &dyn Fn(&String) -> bool, of: &BTreeMap<String, _>| {
            Vec::from_iter(of.keys().filter(|it| keep(it)).cloned())
        };
        let revocations = [
            ("added", serials(&|serial| !before.contains_key(serial), &after)),
            (
                "changed",
                serials(
                    &|serial| before.get(serial).is_some_and(|old| Some(old) != after.get(serial)),
                    &after,
                ),
            ),
            ("removed", serials(&|serial| !after.contains_key(serial), &before)),
        ];
        let is_counter = |own: &&Extension| self.form.counts_up() && extensions::name_of(own) == NUMBER;
        let is_counted = extensions_of(old).iter().any(|own| is_counter(&own));
        let [ours, wanted] = [old, &new].map(|list| {
            Vec::from_iter(extensions_of(list).iter().filter(|own| !(is_counted && is_counter(own))).cloned())
        });
        let runs_out =
            self.days_remaining > 0 && old.tbs_cert_list.next_update.is_none_or(|next| moment(next) < soon);
        let differences = [
            digest.differs_from(&old.signature_algorithm).then(|| ("digest", Value::from(digest.0))),
            (encoding != self.form.encoding).then(|| ("encoding", (&self.form.encoding).into())),
            runs_out.then(|| ("expiration", true.into())),
            name::change(&old.tbs_cert_list.issuer, &new.tbs_cert_list.issuer)
                .map(|name| ("issuer_name", name)),
            (!is_signed_by(old, &key)?).then(|| ("public_key", true.into())),
            revocations
                .iter()
                .any(|(_, serials)| !serials.is_empty())
                .then(|| ("revocations", Map::from_iter(revocations).into())),
            extensions::differences(&ours, &wanted).map(|all| ("extensions", all.into())),
        ];
        Ok(differences.into_iter().flatten().collect())
    }
}

impl State for Managed {
    type Change = Renewal<CertificateList>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        self.kept().check(on, |held| {
            let (inner, encoding) = unwrapped(held, LABEL);
            let Ok(old) = CertificateList::from_der(&inner) else {
                return Ok(Renewal::anew("replaced", &self.place.name));
            };
            Ok(Renewal::of(self.differences(&old, encoding, Material(on.host))?, old, &["encoding"]))
        })
    }

    fn apply(&self, renewal: Self::Change, on: &mut Apply) -> Result<String> {
        self.kept().apply(renewal, on, |kept, on| {
            let material = Material(&**on.host);
            match kept {
                Some(kept) => wrapped(der(&kept)?, LABEL, &self.form.encoding),
                None => {
                    self.form.encode(material, material.revocations(&(&self.place.name).into()).ok().as_ref())
                }
            }
        })
    }
}
