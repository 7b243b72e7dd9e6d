//! `x509.*`: making and reading keys, certificates, requests and lists.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::asn1::Any;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::name::Name;

use super::asn1::{TIME_FORMAT, der, in_days, moment, spell_serial, with_colons};
use super::bundle::pem;
use super::certificate::{self, Holder};
use super::issue::{Order, Terms, bytes_of, refuse_unknown};
use super::key::{PublicKey, hash};
use super::material::{Material, key_of};
use super::place::tidy;
use super::{extensions, name, private_key, request, revocation};
use crate::arguments::{Arguments, Call, NonEmpty};
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::states::file::functions::inspect::matching_paths;
use crate::system::files::Permissions;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

#[cfg(feature = "controller")]
pub(super) const SIGN_HERE: &str = "x509.sign_for_host";

functions! {
    /// Makes a private key, and returns it or writes it to `path`.
    "x509.create_private_key" CreateKey {
        form: ..KeyForm,
        /// The file.
        path: NonEmpty<String>,
    } => create_private_key(given, host);

    /// Makes a certificate with a key of this host's, and returns it or writes it to `path`.
    "x509.create_certificate" CreateCertificate {
        /// The file.
        path: NonEmpty<String>,
        /// Replace it if it exists.
        overwrite: bool = true,
        holder: ..Holder,
        /// The other arguments of `x509.certificate_managed`, but `days_valid` is by default 30.
        .. others,
    } lacks(ca_server, signing_policy) => create_certificate(given, host);

    /// Makes a signing request, and returns it or writes it to `path`.
    "x509.create_csr" CreateRequest {
        /// The file.
        path: NonEmpty<String>,
        form: ..RequestForm,
    } => create_csr(given, host);

    /// Makes a revocation list, and returns it or writes it to `path`.
    "x509.create_crl" CreateList {
        form: ..ListForm,
        /// The file.
        path: NonEmpty<String>,
    } => create_crl(given, host);

    /// For brine's own use: signs for another host, with a key that stays on this one.
    "x509.sign_for_host" SignHere {
        /// What the certificate says.
        arguments: Map,
        /// Its key.
        key: Value,
        /// The extensions of its request.
        requested: Value,
        /// Whether to sign it, or only to show it.
        is_real: bool,
    } => sign_here(given, host);

    /// What a certificate says.
    "x509.read_certificate" Read {
        /// Its path, or itself.
        certificate: Value,
    } => read_certificate(given, host);

    /// What each of several certificates says, by its path.
    "x509.read_certificates" ReadAll {
        /// A wildcard for their paths.
        glob_path: String,
    } => read_certificates(given, host);

    /// The subject, the key and the extensions of a signing request.
    "x509.read_csr" ReadRequest {
        /// Its path, or itself.
        csr: Value,
    } => read_csr(given, host);

    /// Whether a certificate has expired in so many days.
    "x509.expires" Expires {
        /// Its path, or itself.
        certificate: Value,
        /// The days.
        days: u32 = 0_u32,
    } => expires(given, host);

    /// The same, as `will_expire`, with `path`, `cn` and `check_days`.
    "x509.will_expire" Expires => will_expire(given, host);

    /// Whether a certificate has expired, as `expired`, with `path` and `cn`.
    "x509.expired" Read => expired(given, host);

    /// The public key of a private key, a certificate or a request, as PEM.
    "x509.get_public_key" Key {
        /// Its path, or itself.
        key: Value,
        /// A private key's passphrase.
        passphrase: NonEmpty<String>,
    } => get_public_key(given, host);

    /// The size of a private key in bits, or `None` for Ed25519 and Ed448.
    "x509.get_private_key_size" KeySize {
        /// Its path, or itself.
        private_key: Value,
        /// Its passphrase.
        passphrase: NonEmpty<String>,
    } => get_private_key_size(given, host);

    /// The first block of PEM, with its line breaks mended.
    "x509.get_pem_entry" PemEntry {
        /// Its path, or itself.
        text: Value,
        /// The label of the block to take, such as `CERTIFICATE`.
        pem_type: NonEmpty<String>,
    } => get_pem_entry(given, host);

    /// The same for several files, by their paths.
    "x509.get_pem_entries" ReadAll => get_pem_entries(given, host);

    /// Whether a private key belongs to a public key or a certificate.
    "x509.verify_private_key" VerifyKey {
        /// Its path, or itself.
        private_key: Value,
        /// The other.
        public_key: Value,
        /// The private key's passphrase.
        passphrase: NonEmpty<String>,
    } => verify_private_key(given, host);

    /// Whether a key has signed a certificate. It says nothing of dates or of trust.
    "x509.verify_signature" VerifySignature {
        /// Its path, or itself.
        certificate: Value,
        /// The key, or a certificate with it; by default the certificate's own.
        signing_pub_key: NonEmpty<Value>,
        /// A private key's passphrase.
        signing_pub_key_passphrase: NonEmpty<String>,
    } => verify_signature(given, host);

    /// Whether a certificate's key has signed a revocation list.
    "x509.verify_crl" VerifyList {
        /// Its path, or itself.
        crl: Value,
        /// The certificate.
        cert: Value,
    } => verify_crl(given, host);
}

use private_key::Form as KeyForm;
use request::Form as RequestForm;
use revocation::Form as ListForm;

/// As it is if it is PEM, and otherwise in base64.
pub(super) fn as_text(content: Vec<u8>) -> String {
    String::from_utf8(content).unwrap_or_else(|binary| BASE64_STANDARD.encode(binary.as_bytes()))
}

/// Without `path`, it is returned.
fn deliver(host: &Writer, content: Vec<u8>, path: &NonEmpty<String>, is_private: bool) -> Result<String> {
    let Some(path) = &path.0 else { return Ok(as_text(content)) };
    let permissions = if is_private { Permissions::mode(0o600) } else { Permissions::KEEP };
    host.replace_file(host.real_path(path)?, &content[..], permissions)
        .map(|()| format!("File written to {path}"))
}

fn create_private_key(given: CreateKey, host: &Writer) -> Result<impl Reply> {
    deliver(host, given.form.encode(None)?, &given.path, true)
}

fn create_certificate(mut given: CreateCertificate, host: &Writer) -> Result<impl Reply> {
    if let Some(path) = given.path.0.as_ref().filter(|path| !given.overwrite && host.is_file(*path)) {
        return Ok(format!("The file at {path} exists and overwrite was set to false"));
    }
    given.others.entry("days_valid".into()).or_insert(30.into());
    let (terms, others) = Terms::bind_loosely(Call::named(given.others.clone()))?;
    refuse_unknown(&others)?;
    let chain = given.holder.obtain(host, &given.others, None, true)?.into_chain(host)?;
    deliver(
        host,
        given.holder.encode(&chain, &terms, Material(&**host))?,
        &given.path,
        given.holder.encoding == "pkcs12",
    )
}

fn create_csr(given: CreateRequest, host: &Writer) -> Result<impl Reply> {
    deliver(host, given.form.encode(None, Material(&**host))?, &given.path, false)
}

fn create_crl(given: CreateList, host: &Writer) -> Result<impl Reply> {
    deliver(host, given.form.encode(Material(&**host), None)?, &given.path, false)
}

fn sign_here(given: SignHere, host: &Writer) -> Result<impl Reply> {
    let key = PublicKey(bytes_of(Some(&given.key)).to_vec());
    let requested = Vec::<Extension>::from_der(bytes_of(Some(&given.requested))).unwrap_or_default();
    let order = Order {
        arguments: &given.arguments,
        subject_key: Some(&key),
        requested: &requested,
        is_real: given.is_real,
    };
    let issued = order.issue(Material(&**host))?;
    issued.keep_copy(host)?;
    issued.to_value()
}

fn parts_of(name: &Name) -> Map {
    let parts = name.iter().map(|part| {
        let (number, value): (_, &Any) = (part.oid.to_string(), &part.value);
        let known = name::PARTS.iter().find(|(_, own, _)| *own == number);
        (
            known.map_or(number, |(name, ..)| (*name).to_owned()),
            String::from_utf8_lossy(value.value()).into_owned(),
        )
    });
    parts.collect()
}

fn describe_extensions(all: &[Extension]) -> Map {
    let spell = |name: &GeneralName| match name {
        GeneralName::DnsName(name) => format!("DNS:{name}"),
        GeneralName::Rfc822Name(name) => format!("mail:{name}"),
        GeneralName::UniformResourceIdentifier(name) => format!("URI:{name}"),
        GeneralName::IpAddress(bytes) => {
            match (<[u8; 4]>::try_from(bytes.as_bytes()), <[u8; 16]>::try_from(bytes.as_bytes())) {
                (Ok(four), _) => format!("IP:{}", std::net::IpAddr::from(four)),
                (_, sixteen) => format!("IP:{}", std::net::IpAddr::from(sixteen.unwrap_or_default())),
            }
        }
        other => with_colons(&der(other).unwrap_or_default()),
    };
    let described = all.iter().map(|own| {
        let (name, bytes) = (extensions::name_of(own), own.extn_value.as_bytes());
        let value = match SubjectAltName::from_der(bytes).ok().filter(|_| name.ends_with("AltName")) {
            Some(names) => ("value", names.0.iter().map(spell).collect::<Value>()),
            None => ("der", with_colons(bytes).into()),
        };
        (name, Map::from_iter([("critical", own.critical.into()), value]))
    });
    described.collect()
}

fn describe(certificate: &Certificate) -> Result<Map> {
    let (own, key) = (certificate.tbs_certificate(), key_of(certificate)?);
    let fingerprint =
        |algorithm| Ok::<_, crate::error::Error>(with_colons(&hash(algorithm, &der(certificate)?)?));
    let time = |time| moment(time).format(TIME_FORMAT).to_string();
    Ok(map! {
        "version" => own.version() as u32 + 1,
        "key_size" => key.kind().1,
        "key_type" => key.kind().0,
        "serial_number" => spell_serial(own.serial_number().as_bytes()),
        "fingerprints" => map! { "md5" => fingerprint("md5")?, "sha1" => fingerprint("sha1")?, "sha256" => fingerprint("sha256")? },
        "subject" => parts_of(own.subject()),
        "subject_str" => own.subject().to_string(),
        "issuer" => parts_of(own.issuer()),
        "issuer_str" => own.issuer().to_string(),
        "not_before" => time(own.validity().not_before),
        "not_after" => time(own.validity().not_after),
        "public_key" => pem("PUBLIC KEY", &key.0),
        "extensions" => describe_extensions(own.extensions().map_or(&[], Vec::as_slice)),
    })
}

fn read_certificate(given: Read, host: &Reader) -> Result<impl Reply> {
    describe(&Material(host).certificate(&given.certificate)?)
}

/// Files that give nothing are left out.
fn of_each<T: Into<Value>>(host: &Reader, wildcard: &str, read: impl Fn(&Value) -> Result<T>) -> Result<Map> {
    Ok(matching_paths(host, wildcard)?
        .iter()
        .filter_map(|path| Some((path, read(&path.into()).ok()?)))
        .collect())
}

fn read_certificates(given: ReadAll, host: &Reader) -> Result<impl Reply> {
    of_each(host, &given.glob_path, |path| describe(&Material(host).certificate(path)?))
}

fn read_csr(given: ReadRequest, host: &Reader) -> Result<impl Reply> {
    let own = Material(host).request(&given.csr)?;
    let (kind, size) = PublicKey::of(&own.info.public_key)?.kind();
    Ok(map! {
        "key_size" => size,
        "key_type" => kind,
        "subject" => parts_of(&own.info.subject),
        "subject_str" => own.info.subject.to_string(),
        "extensions" => describe_extensions(&request::extensions_of(&own)?),
    })
}

fn expires(given: Expires, host: &Reader) -> Result<bool> {
    let certificate = Material(host).certificate(&given.certificate)?;
    Ok(moment(certificate.tbs_certificate().validity().not_after) <= in_days(given.days)?)
}

/// Empty if there is no such file.
fn expiry(given: Expires, key: &str, host: &Reader) -> Result<Map> {
    if !host.is_file(given.certificate.to_string()) {
        return Ok(Map::new());
    }
    let name =
        parts_of(Material(host).certificate(&given.certificate)?.tbs_certificate().subject()).take("CN");
    Ok(map! { "path" => &given.certificate, "cn" => name, key => expires(given, host)? })
}

fn will_expire(given: Expires, host: &Reader) -> Result<impl Reply> {
    let days = given.days;
    let mut answer = expiry(given, "will_expire", host)?;
    if !answer.is_empty() {
        answer.set("check_days", days);
    }
    Ok(answer)
}

fn expired(given: Read, host: &Reader) -> Result<impl Reply> {
    expiry(Expires { certificate: given.certificate, days: 0 }, "expired", host)
}

fn get_public_key(given: Key, host: &Reader) -> Result<impl Reply> {
    Ok(pem("PUBLIC KEY", &Material(host).public_key(&given.key, given.passphrase.0.as_deref())?.0))
}

fn get_private_key_size(given: KeySize, host: &Reader) -> Result<impl Reply> {
    Ok(Material(host).private_key(&given.private_key, given.passphrase.0.as_deref())?.kind().1)
}

fn get_pem_entry(given: PemEntry, host: &Reader) -> Result<String> {
    let mut blocks = tidy(Material(host), &given.text)?.into_iter();
    let found = blocks.find(|(label, _)| given.pem_type.0.as_ref().is_none_or(|wanted| wanted == label));
    found.map(|(_, block)| block).ok_or_else(|| error!("the text has no such block").hint("check `pem_type`"))
}

fn get_pem_entries(given: ReadAll, host: &Reader) -> Result<impl Reply> {
    of_each(host, &given.glob_path, |path| {
        get_pem_entry(PemEntry { text: path.clone(), pem_type: NonEmpty(None) }, host)
    })
}

fn verify_private_key(given: VerifyKey, host: &Reader) -> Result<impl Reply> {
    let own = Material(host).private_key(&given.private_key, given.passphrase.0.as_deref())?;
    Ok(own.public()? == Material(host).public_key(&given.public_key, None)?)
}

fn verify_signature(given: VerifySignature, host: &Reader) -> Result<impl Reply> {
    let key = given.signing_pub_key.0.as_ref().unwrap_or(&given.certificate);
    let key = Material(host).public_key(key, given.signing_pub_key_passphrase.0.as_deref())?;
    certificate::is_signed_by(&Material(host).certificate(&given.certificate)?, &key)
}

fn verify_crl(given: VerifyList, host: &Reader) -> Result<impl Reply> {
    revocation::is_signed_by(
        &Material(host).revocations(&given.crl)?,
        &Material(host).public_key(&given.cert, None)?,
    )
}
