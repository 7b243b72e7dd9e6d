//! `x509.certificate_managed`.

use x509_cert::Certificate;

use super::asn1::{der, in_days, moment};
use super::bundle::{Chain, Fault, Pkcs12};
use super::issue::{Issued, Order, Terms, refuse_unknown};
use super::key::{Digest, PrivateKey, PublicKey};
use super::material::{Material, key_of};
use super::place::{Kept, Place, Renewal};
use super::{extensions, name, request};
use crate::arguments::{Arguments, Call, FromValue, NonEmpty, Signature, arguments};
use crate::contract::{Apply, Inspect, Run, State, Verdict};
use crate::error::Result;
use crate::system::files::Permissions;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

arguments! {
    /// Whose certificate it is, and how it is written.
    pub(super) struct Holder {
        /// `pem`, `der`, `pkcs7_pem`, `pkcs7_der` or `pkcs12`.
        encoding: String = "pem",
        /// The key that it is for. Only the public part leaves the host.
        private_key: NonEmpty<Value>,
        /// Its passphrase.
        private_key_passphrase: NonEmpty<String>,
        /// Or its public key.
        public_key: NonEmpty<Value>,
        /// Or a signing request with that key.
        csr: NonEmpty<Value>,
        /// For PKCS #12, the passphrase.
        pkcs12_passphrase: NonEmpty<String>,
        /// For PKCS #12, use the ciphers that old programs read.
        pkcs12_encryption_compat: bool = false,
        /// For PKCS #12, the entry's name.
        pkcs12_friendlyname: NonEmpty<String>,
    }
}

arguments! {
    /// Gives a file a certificate, and a new one when it differs or is about to expire.
    /// Keys and certificates are given by their path, as PEM, or in base64.
    pub(super) struct Declared {
        place: ..Place,
        /// Renew it when fewer days are left.
        days_remaining: u32 = 90_u32,
        /// The host whose pillar has the signing policy, unless the configuration has it.
        ca_server: NonEmpty<String>,
        /// One of `x509_signing_policies`, whose settings win over the state's.
        signing_policy: NonEmpty<String>,
        holder: ..Holder,
        terms: ..Terms,
        /// Parts of the subject, such as `CN`, and extensions, such as `subjectAltName`.
        .. others,
    }
}

pub(super) struct Managed {
    given: Declared,
    /// As they were written, since a policy is laid over them.
    arguments: Map,
}

impl Arguments for Managed {
    const SIGNATURE: &'static Signature = Declared::SIGNATURE;

    fn take_from(call: &mut Call) -> Result<Self> {
        let (arguments, given) = (call.named.clone(), Declared::take_from(call)?);
        refuse_unknown(&given.others)?;
        Ok(Self { given, arguments })
    }
}

impl Holder {
    fn own_key(&self, material: Material) -> Result<Option<PrivateKey>> {
        let passphrase = self.private_key_passphrase.0.as_deref();
        self.private_key.0.as_ref().map(|given| material.private_key(given, passphrase)).transpose()
    }

    /// Has it signed here, or by whoever `delegate` reaches.
    pub fn obtain(
        &self,
        host: &Reader,
        arguments: &Map,
        delegate: Option<&dyn Run>,
        is_real: bool,
    ) -> Result<Issued> {
        let material = Material(host);
        let csr = self.csr.0.as_ref().map(|given| material.request(given)).transpose()?;
        let key = match (self.own_key(material)?, &self.public_key.0, &csr) {
            (Some(own), ..) => Some(own.public()?),
            (None, Some(given), _) => {
                Some(material.public_key(given, self.private_key_passphrase.0.as_deref())?)
            }
            (None, None, csr) => csr.as_ref().map(|csr| PublicKey::of(&csr.info.public_key)).transpose()?,
        };
        let requested = csr.as_ref().map(request::extensions_of).transpose()?.unwrap_or_default();
        let issue = |arguments| {
            Order { arguments, subject_key: key.as_ref(), requested: &requested, is_real }.issue(material)
        };
        let Some(run) = delegate else { return issue(arguments) };
        let asked = map! {
            "key" => key.clone().map(|key| Value::Bytes(key.0)),
            "requested" => Value::Bytes(extensions::encode(&requested)?),
            "is_real" => is_real,
        };
        let answer = run.delegate(asked.into())?;
        if let Some(Value::Map(under_policy)) = answer.get("arguments") {
            return issue(under_policy);
        }
        let mut issued = Issued::from_value(&answer)?;
        if issued.appended.is_empty() {
            let own = Vec::<Value>::from_value(arguments.get("append_certs").into())?;
            issued.appended =
                own.iter().map(|given| material.chain(given)).collect::<Result<Vec<_>>>()?.concat();
        }
        Ok(issued)
    }

    /// `terms` has the key of a certificate that its own key signs.
    pub fn encode(&self, chain: &[Certificate], terms: &Terms, material: Material) -> Result<Vec<u8>> {
        let signing = terms.signing_private_key.0.as_ref().filter(|_| terms.signing_cert.0.is_none());
        let key = match (self.encoding == "pkcs12", self.own_key(material)?, signing) {
            (true, None, Some(given)) => {
                Some(material.private_key(given, terms.signing_private_key_passphrase.0.as_deref())?)
            }
            (_, own, _) => own,
        };
        let how = Pkcs12 {
            passphrase: self.pkcs12_passphrase.0.as_deref(),
            friendly_name: self.pkcs12_friendlyname.0.as_deref(),
            is_compatible: self.pkcs12_encryption_compat,
        };
        Chain::encode(chain, &self.encoding, key.as_ref(), &how)
    }
}

impl Issued {
    /// Keeps the copy that `copypath` asks for, and gives the whole chain.
    pub fn into_chain(self, host: &Writer) -> Result<Vec<Certificate>> {
        self.keep_copy(host)?;
        Ok([self.certificate].into_iter().chain(self.appended).collect())
    }

    pub fn keep_copy(&self, host: &Writer) -> Result<()> {
        let text = Chain::encode(std::slice::from_ref(&self.certificate), "pem", None, &Pkcs12::default())?;
        self.copy.as_ref().map_or(Ok(()), |path| host.replace_file(path, &text[..], Permissions::KEEP))
    }
}

pub(super) fn is_signed_by(certificate: &Certificate, key: &PublicKey) -> Result<bool> {
    let body = der(certificate.tbs_certificate())?;
    Ok(key.has_signed(&body, certificate.signature_algorithm(), certificate.signature()))
}

impl Managed {
    fn kept(&self) -> Kept<'_> {
        Kept {
            place: &self.given.place,
            noun: "certificate",
            is_private: self.given.holder.encoding == "pkcs12",
        }
    }

    fn obtain(&self, on: &Inspect, is_real: bool) -> Result<Issued> {
        let is_delegated = self.given.signing_policy.0.is_some() || self.given.ca_server.0.is_some();
        self.given.holder.obtain(on.host, &self.arguments, is_delegated.then_some(on.run), is_real)
    }

    fn differences(&self, held: &Chain, wanted: &Issued) -> Result<Map> {
        let Declared { holder, terms, days_remaining, .. } = &self.given;
        let (current, friendly_name) = (&held.certificates[0], &holder.pkcs12_friendlyname.0);
        let [old, new] = [current, &wanted.certificate].map(Certificate::tbs_certificate);
        let digest = Digest::of(new.signature()).filter(|digest| digest.differs_from(old.signature()));
        let [ours, theirs] = [old, new].map(|own| own.extensions().map_or(&[][..], Vec::as_slice));
        // A new one that ends no later, as with a fixed `not_after`, would be made again on every run.
        let [end, new_end] = [old, new].map(|own| moment(own.validity().not_after));
        let is_fixed = terms.not_after.0.is_some();
        let differences = [
            (held.encoding != holder.encoding).then(|| ("encoding", Value::from(&holder.encoding))),
            (held.encoding == "pkcs12"
                && holder.encoding == "pkcs12"
                && held.friendly_name != *friendly_name)
                .then(|| ("pkcs12_friendlyname", friendly_name.clone().into())),
            (end < in_days(*days_remaining)? && !(is_fixed && new_end == end))
                .then(|| ("expiration", true.into())),
            (held.certificates[1..] != wanted.appended[..]).then(|| ("additional_certs", true.into())),
            digest.map(|digest| ("digest", digest.0.into())),
            terms
                .serial_number
                .0
                .clone()
                .filter(|_| old.serial_number() != new.serial_number())
                .map(|it| ("serial_number", it)),
            (key_of(current)? != key_of(&wanted.certificate)?).then(|| ("private_key", true.into())),
            (!is_signed_by(current, &wanted.issuer_key)?).then(|| ("signing_private_key", true.into())),
            name::change(old.subject(), new.subject()).map(|name| ("subject_name", name)),
            name::change(old.issuer(), new.issuer()).map(|name| ("issuer_name", name)),
            extensions::differences(ours, theirs).map(|all| ("extensions", all.into())),
        ];
        Ok(differences.into_iter().flatten().collect())
    }
}

impl State for Managed {
    type Change = Renewal<Vec<Certificate>>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        self.kept().check(on, |held| {
            match Chain::decode(held, self.given.holder.pkcs12_passphrase.0.as_deref()) {
                Err(Fault::Passphrase) => Ok(Renewal::anew("pkcs12_passphrase", true)),
                Err(Fault::Unreadable) => Ok(Renewal::anew("replaced", &self.given.place.name)),
                Ok(held) => {
                    let wanted = self.obtain(on, false)?;
                    let changes = self.differences(&held, &wanted)?;
                    let chain = held.certificates.into_iter().take(1).chain(wanted.appended).collect();
                    Ok(Renewal::of(changes, chain, &["additional_certs", "encoding", "pkcs12_friendlyname"]))
                }
            }
        })
    }

    fn apply(&self, renewal: Self::Change, on: &mut Apply) -> Result<String> {
        self.kept().apply(renewal, on, |kept, on| {
            let chain = kept.map_or_else(|| self.obtain(&on.inspect(), true)?.into_chain(on.host), Ok)?;
            self.given.holder.encode(&chain, &self.given.terms, Material(&**on.host))
        })
    }
}
