//! Extensions, from the words of OpenSSL's configuration or from lists and dictionaries.

use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::{SubjectAltName, SubjectKeyIdentifier};

use super::asn1::{self, NULL, TRUE, der, flags, implicit, integer, joined, oid, sequence, tagged};
use super::key::PublicKey;
use super::material::key_of;
use super::name::{general, general_of};
use crate::arguments::FromValue;
use crate::error::{OrFail, Result, error};
use crate::value::{Map, Value, map};

/// What may have an extension.
pub(super) const CERTIFICATE: u8 = 1;
pub(super) const REQUEST: u8 = 2;
pub(super) const LIST: u8 = 4;
pub(super) const ENTRY: u8 = 8;
const BOTH: u8 = CERTIFICATE | REQUEST;

type Encoder = fn(&Words, &Context) -> Result<Vec<u8>>;

/// The argument, its OID, what may have it, and its older name after `X509v3 `.
const KNOWN: &[(&str, &str, u8, &str, Encoder)] = &[
    ("basicConstraints", "2.5.29.19", BOTH, "Basic Constraints", basic_constraints),
    ("keyUsage", "2.5.29.15", BOTH, "Key Usage", |words, _| words.flags(KEY_USAGES)),
    ("extendedKeyUsage", "2.5.29.37", BOTH, "Extended Key Usage", purposes),
    ("subjectKeyIdentifier", "2.5.29.14", BOTH, "Subject Key Identifier", subject_key),
    ("authorityKeyIdentifier", "2.5.29.35", CERTIFICATE | LIST, "Authority Key Identifier", authority_key),
    ("issuerAltName", "2.5.29.18", BOTH | LIST, "Issuer Alternative Name", names),
    ("certificateIssuer", "2.5.29.29", ENTRY, "", names),
    ("authorityInfoAccess", "1.3.6.1.5.5.7.1.1", BOTH | LIST, "Authority Info Access", access),
    ("subjectAltName", "2.5.29.17", BOTH, "Subject Alternative Name", names),
    ("crlDistributionPoints", "2.5.29.31", BOTH, "CRL Distribution Points", points),
    ("freshestCRL", "2.5.29.46", BOTH | LIST, "", points),
    ("issuingDistributionPoint", "2.5.29.28", LIST, "Issuing Distribution Point", issuing_point),
    ("certificatePolicies", "2.5.29.32", BOTH, "Certificate Policies", policies),
    ("policyConstraints", "2.5.29.36", BOTH, "Policy Constraints", policy_constraints),
    ("inhibitAnyPolicy", "2.5.29.54", BOTH, "Inhibit Any Policy", |words, _| number(words.only())),
    ("nameConstraints", "2.5.29.30", BOTH, "Name Constraints", name_constraints),
    ("noCheck", "1.3.6.1.5.5.7.48.1.5", BOTH, "", |_, _| Ok(NULL.into())),
    ("tlsfeature", "1.3.6.1.5.5.7.1.24", BOTH, "", features),
    ("nsComment", "2.16.840.1.113730.1.13", BOTH, "", |words, _| {
        Ok(tagged(0x16, words.whole.to_string().as_bytes()))
    }),
    ("nsCertType", "2.16.840.1.113730.1.1", BOTH, "", |words, _| {
        words.flags("client server email objsign - sslCA emailCA objCA")
    }),
    ("cRLNumber", "2.5.29.20", LIST, "", |words, _| number(words.only())),
    ("deltaCRLIndicator", "2.5.29.27", LIST, "", |words, _| number(words.only())),
    ("CRLReason", "2.5.29.21", ENTRY, "", |words, _| {
        Ok(tagged(10, &[position(REASONS, words.only())? as u8]))
    }),
    ("invalidityDate", "2.5.29.24", ENTRY, "", |words, _| {
        asn1::parse_time(words.only()).map(asn1::generalized_time)
    }),
];

const KEY_USAGES: &str = "digitalSignature nonRepudiation keyEncipherment dataEncipherment keyAgreement keyCertSign \
    cRLSign encipherOnly decipherOnly";
const REASONS: &str = "unspecified keyCompromise cACompromise affiliationChanged superseded cessationOfOperation \
    certificateHold - removeFromCRL privilegeWithdrawn aACompromise";
const REASON_FLAGS: &str = "- keyCompromise cACompromise affiliationChanged superseded cessationOfOperation \
    certificateHold privilegeWithdrawn aACompromise";
const PURPOSES: &[(&str, &str)] = &[
    ("serverAuth", "1.3.6.1.5.5.7.3.1"),
    ("clientAuth", "1.3.6.1.5.5.7.3.2"),
    ("codeSigning", "1.3.6.1.5.5.7.3.3"),
    ("emailProtection", "1.3.6.1.5.5.7.3.4"),
    ("timeStamping", "1.3.6.1.5.5.7.3.8"),
    ("OCSPSigning", "1.3.6.1.5.5.7.3.9"),
    ("ipsecIKE", "1.3.6.1.5.5.7.3.17"),
    ("msSmartcardLogin", "1.3.6.1.4.1.311.20.2.2"),
    ("pkInitKDC", "1.3.6.1.5.2.3.5"),
    ("msCodeInd", "1.3.6.1.4.1.311.2.1.21"),
    ("msCodeCom", "1.3.6.1.4.1.311.2.1.22"),
    ("msCTLSign", "1.3.6.1.4.1.311.10.3.1"),
    ("msEFS", "1.3.6.1.4.1.311.10.3.4"),
    ("OCSP", "1.3.6.1.5.5.7.48.1"),
    ("caIssuers", "1.3.6.1.5.5.7.48.2"),
];

#[derive(Default)]
pub(super) struct Context<'a> {
    pub subject_key: Option<&'a PublicKey>,
    /// `None` for what its own key signs.
    pub issuer: Option<&'a Certificate>,
}

/// The name that an argument has today, if it is an extension.
pub(super) fn argument_named(argument: &str) -> Option<&'static str> {
    let older = argument.strip_prefix("X509v3 ").filter(|older| !older.is_empty());
    KNOWN.iter().find(|row| row.0 == argument || Some(row.3) == older).map(|row| row.0)
}

pub(super) fn name_of(extension: &Extension) -> String {
    let number = extension.extn_id.to_string();
    KNOWN.iter().find(|row| row.1 == number).map_or(number, |row| row.0.into())
}

/// The extensions among `arguments`, for a `holder` such as [`CERTIFICATE`].
pub(super) fn build(arguments: &Map, holder: u8, context: &Context) -> Result<Vec<Extension>> {
    let mut all = Vec::new();
    for (name, number, holders, _, encode) in KNOWN {
        let is_it = |key: &Value| key.as_str().and_then(argument_named) == Some(name);
        let Some((_, given)) =
            arguments.iter().rfind(|(key, _)| is_it(key)).filter(|(_, given)| !given.is_none())
        else {
            continue;
        };
        if holders & holder == 0 {
            return Err(error!("`{name}` is no extension for this").hint("remove it"));
        }
        let words = Words::of(given);
        let value = encode(&words, context).map_err(|cause| cause.during(format_args!("`{name}`")))?;
        let encoded = sequence([
            oid(number)?,
            if words.is_critical { TRUE.into() } else { Vec::new() },
            tagged(4, &value),
        ]);
        all.push(Extension::from_der(&encoded).or_fail(|| format!("cannot encode `{name}`"))?);
    }
    Ok(all)
}

/// Empty if there are none.
pub(super) fn encode(all: &[Extension]) -> Result<Vec<u8>> {
    if all.is_empty() { Ok(Vec::new()) } else { der(&all.to_vec()) }
}

/// The names of those that were `added`, `changed` and `removed`, if any were.
pub(super) fn differences(old: &[Extension], new: &[Extension]) -> Option<Map> {
    let has = |all: &[Extension], one: &Extension| all.iter().any(|own| own.extn_id == one.extn_id);
    // Salt reports this one by its class, and takes it by another name.
    let name_of = |one| name_of(one).replace("tlsfeature", "TLSFeature");
    let lists = [
        ("added", Vec::from_iter(new.iter().filter(|one| !has(old, one)).map(name_of))),
        ("changed", new.iter().filter(|one| has(old, one) && !old.contains(one)).map(name_of).collect()),
        ("removed", old.iter().filter(|one| !has(new, one)).map(name_of).collect()),
    ];
    lists.iter().any(|(_, names)| !names.is_empty()).then(|| lists.into_iter().collect())
}

/// An extension's value as a list of items, however it was written. An entry of a dictionary is an item too.
struct Words<'a> {
    whole: &'a Value,
    items: Vec<Value>,
    is_critical: bool,
}

impl<'a> Words<'a> {
    fn of(whole: &'a Value) -> Self {
        let mut items: Vec<Value> = match whole {
            Value::Str(text) => {
                let text = text.trim().replacen(
                    "critical ",
                    "critical,",
                    usize::from(text.trim().starts_with("critical ")),
                );
                text.split(',')
                    .map(str::trim)
                    .filter(|word| !word.is_empty())
                    .collect::<Value>()
                    .one_or_many()
                    .to_vec()
            }
            Value::Map(entries) => entries.iter().map(|(key, value)| map! { key => value }.into()).collect(),
            other => other.one_or_many().to_vec(),
        };
        let marks =
            items.extract_if(.., |item| item.as_str() == Some("critical") || item.get("critical").is_some());
        let is_critical =
            marks.fold(false, |all, mark| all | mark.get("critical").is_none_or(Value::is_truthy));
        Self { whole, items, is_critical }
    }

    /// Each item as a key and a value, which a bare word lacks.
    fn pairs(&self, separator: char) -> impl Iterator<Item = (String, Value)> {
        self.items.iter().map(move |item| match item.as_map().and_then(|entries| entries.first()) {
            Some((key, value)) => (key.to_string(), value.clone()),
            None => match item.to_string().split_once(separator) {
                Some((key, value)) => (key.trim().to_owned(), value.trim().into()),
                None => (item.to_string(), Value::None),
            },
        })
    }

    /// The values of these keys, in any case. Any other key is refused.
    fn settings<const N: usize>(&self, keys: [&str; N]) -> Result<[Option<Value>; N]> {
        let mut values = [const { None }; N];
        for (key, value) in self.pairs(':') {
            values[position(&keys.join(" "), &key.into())?] = Some(value);
        }
        Ok(values)
    }

    fn only(&self) -> &Value {
        match &self.items[..] {
            [only] => only.get("value").unwrap_or(only),
            _ => self.whole,
        }
    }

    fn flags(&self, known: &str) -> Result<Vec<u8>> {
        let set = self.pairs(':').filter(|(_, value)| value.is_none() || value.is_truthy());
        Ok(flags(&set.map(|(word, _)| position(known, &word.into())).collect::<Result<Vec<_>>>()?))
    }
}

fn position(known: &str, word: &Value) -> Result<usize> {
    let (word, known) = (word.to_string(), known.split_whitespace());
    let found = known.clone().position(|own| own != "-" && own.eq_ignore_ascii_case(&word));
    found.ok_or_else(|| {
        error!("'{word}' is unknown")
            .hint(format!("use {}", Vec::from_iter(known.filter(|own| *own != "-")).join(", ")))
    })
}

fn number(given: &Value) -> Result<Vec<u8>> {
    let number: u64 =
        given.to_string().parse().map_err(|_| error!("'{given}' is not a number").hint("give one"))?;
    Ok(integer(&number.to_be_bytes()))
}

fn is_true(given: Option<&Value>) -> Result<bool> {
    given.map_or(Ok(false), |flag| bool::from_value(flag.to_string().to_lowercase().into()))
}

fn each<T>(items: impl IntoIterator<Item = T>, encode: impl Fn(T) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    Ok(joined(items.into_iter().map(encode).collect::<Result<Vec<_>>>()?))
}

fn list_of<T>(items: impl IntoIterator<Item = T>, encode: impl Fn(T) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let content = Some(each(items, encode)?).filter(|content| !content.is_empty());
    Ok(sequence([content.ok_or_else(|| error!("it is empty").hint("give it a value, or remove it"))?]))
}

fn named_oid(name: &str) -> Result<Vec<u8>> {
    oid(PURPOSES.iter().find(|(own, _)| *own == name).map_or(name, |(_, number)| number))
}

fn basic_constraints(words: &Words, _: &Context) -> Result<Vec<u8>> {
    let [ca, length] = words.settings(["ca", "pathlen"])?;
    let (is_ca, length) = (is_true(ca.as_ref())?, length.filter(|length| !length.is_none()));
    if length.is_some() && !is_ca {
        return Err(error!("only a CA has a `pathlen`").hint("remove it"));
    }
    Ok(sequence([if is_ca { TRUE.into() } else { Vec::new() }, each(&length, number)?]))
}

fn purposes(words: &Words, _: &Context) -> Result<Vec<u8>> {
    list_of(&words.items, |name| named_oid(&name.to_string()))
}

fn features(words: &Words, _: &Context) -> Result<Vec<u8>> {
    list_of(&words.items, |name| Ok(integer(&[[5, 17][position("status_request status_request_v2", name)?]])))
}

fn subject_key(words: &Words, context: &Context) -> Result<Vec<u8>> {
    let identifier = match (words.only().to_string(), context.subject_key) {
        (word, Some(key)) if word == "hash" => key.identifier()?,
        (digits, _) => {
            hex::decode(digits.replace(':', "")).or_fail(|| "it is neither `hash` nor hexadecimal")?
        }
    };
    Ok(tagged(4, &identifier))
}

fn authority_key(words: &Words, context: &Context) -> Result<Vec<u8>> {
    let [key, issuer] = words.settings(["keyid", "issuer"])?;
    let own = context.issuer.map(Certificate::tbs_certificate);
    let identifier = match own.and_then(|own| own.get_extension::<SubjectKeyIdentifier>().ok()?) {
        Some((_, stated)) => Some(stated.0.as_bytes().to_vec()),
        None => (context
            .issuer
            .map(key_of)
            .transpose()?
            .as_ref()
            .or(context.subject_key)
            .map(PublicKey::identifier))
        .transpose()?,
    };
    let identifier = identifier.filter(|_| key.is_some());
    let names_issuer = issuer.is_some_and(|when| when.as_str() == Some("always") || identifier.is_none());
    let by_name = each(own.filter(|_| names_issuer), |own| {
        Ok([tagged(0xa1, &tagged(0xa4, &der(own.issuer())?)), tagged(0x82, own.serial_number().as_bytes())]
            .concat())
    });
    Ok(sequence([each(identifier, |identifier| Ok(tagged(0x80, &identifier)))?, by_name?]))
}

fn names(words: &Words, context: &Context) -> Result<Vec<u8>> {
    list_of(words.pairs(':'), |(kind, name)| match (kind.as_str(), name.as_str()) {
        ("issuer", Some("copy")) => {
            let theirs = context
                .issuer
                .and_then(|issuer| issuer.tbs_certificate().get_extension::<SubjectAltName>().ok()?);
            each(theirs.iter().flat_map(|(_, names)| &names.0), der)
        }
        _ => each(name.one_or_many(), |name| general(&kind, name)),
    })
}

fn access(words: &Words, _: &Context) -> Result<Vec<u8>> {
    list_of(words.pairs(';'), |(method, place)| Ok(sequence([named_oid(&method)?, general_of(&place)?])))
}

fn point_name(names: &Value) -> Result<Vec<u8>> {
    Ok(tagged(0xa0, &tagged(0xa0, &each(names.one_or_many(), general_of)?)))
}

fn reasons(tag: u8, given: &Value) -> Result<Vec<u8>> {
    Ok(implicit(tag, Words::of(given).flags(REASON_FLAGS)?))
}

fn points(words: &Words, _: &Context) -> Result<Vec<u8>> {
    list_of(&words.items, |point| {
        if ["fullname", "crlissuer"].iter().all(|key| point.get(key).is_none()) {
            return Ok(sequence([point_name(point)?]));
        }
        let [name, why, issuer] = Words::of(point).settings(["fullname", "reasons", "crlissuer"])?;
        let issuer = each(&issuer, |names| Ok(tagged(0xa2, &each(names.one_or_many(), general_of)?)));
        Ok(sequence([each(&name, point_name)?, each(&why, |why| reasons(0x81, why))?, issuer?]))
    })
}

fn issuing_point(words: &Words, _: &Context) -> Result<Vec<u8>> {
    let [name, users, cas, why, indirect, attributes] =
        words.settings(["fullname", "onlyuser", "onlyCA", "onlysomereasons", "indirectCRL", "onlyAA"])?;
    let flag = |tag, given: Option<Value>| {
        Ok::<_, crate::error::Error>(if is_true(given.as_ref())? { tagged(tag, &[0xff]) } else { Vec::new() })
    };
    let why = each(&why, |why| reasons(0x83, why))?;
    Ok(sequence([
        each(&name, point_name)?,
        flag(0x81, users)?,
        flag(0x82, cas)?,
        why,
        flag(0x84, indirect)?,
        flag(0x85, attributes)?,
    ]))
}

fn policies(words: &Words, _: &Context) -> Result<Vec<u8>> {
    let qualifier = |given: &Value| {
        let Some(notice) = given.as_map() else {
            return Ok(sequence([oid("1.3.6.1.5.5.7.2.1")?, tagged(0x16, given.to_string().as_bytes())]));
        };
        let text = |key| each(notice.given(key), |text| Ok(tagged(0x0c, text.to_string().as_bytes())));
        let reference = each(notice.given("noticeNumbers"), |numbers| {
            Ok(sequence([text("organization")?, list_of(numbers.one_or_many(), number)?]))
        });
        Ok(sequence([oid("1.3.6.1.5.5.7.2.2")?, sequence([reference?, text("text")?])]))
    };
    list_of(words.pairs('\n'), |(policy, qualifiers)| {
        let qualifiers =
            each(Some(&qualifiers).filter(|it| it.is_truthy()), |all| list_of(all.one_or_many(), qualifier));
        Ok(sequence([oid(&policy)?, qualifiers?]))
    })
}

fn policy_constraints(words: &Words, _: &Context) -> Result<Vec<u8>> {
    let given = words.settings(["requireExplicitPolicy", "inhibitPolicyMapping"])?;
    list_of(given.iter().zip([0x80, 0x81]), |(count, tag)| {
        each(count, |count| Ok(implicit(tag, number(count)?)))
    })
}

fn name_constraints(words: &Words, _: &Context) -> Result<Vec<u8>> {
    let mut lists = [Vec::new(), Vec::new()];
    for (key, names) in words.pairs(';') {
        let subtrees = each(names.one_or_many(), |name| Ok(sequence([general_of(name)?])))?;
        lists[position("permitted excluded", &key.into())?].extend(subtrees);
    }
    list_of(lists.iter().zip([0xa0, 0xa1]).filter(|(list, _)| !list.is_empty()), |(list, tag)| {
        Ok(tagged(tag, list))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(name: &str, given: impl Into<Value>) -> Result<(bool, String)> {
        let built = build(&map! { name => given }, 0xff, &Context::default())?.remove(0);
        Ok((built.critical, hex::encode(built.extn_value.as_bytes())))
    }

    #[test]
    fn each_spelling_gives_what_openssl_gives() {
        for given in [
            Value::from("critical, CA:TRUE, pathlen:1"),
            "critical CA:true,pathlen:1".into(),
            map! { "critical" => true, "ca" => true, "pathlen" => 1 }.into(),
        ] {
            assert_eq!(value("basicConstraints", given).unwrap(), (true, "30060101ff020101".into()));
        }
        assert_eq!(value("X509v3 Key Usage", vec!["cRLSign", "keyCertSign"]).unwrap().1, "03020106");
        assert_eq!(value("subjectAltName", "DNS:a, IP:10.0.0.1").unwrap().1, "300982016187040a000001");
        assert!(value("keyUsage", "cRLsing").unwrap_err().to_string().contains("cRLSign"));
    }

    #[test]
    fn any_value_is_encoded_or_refused() {
        let (mut random, mut encoded) = (fastrand::Rng::with_seed(5), 0);
        let words =
            ["critical", ",", ":", ";", " ", "DNS", "IP", "dirName", "1.2", "7", "ca", "permitted", "я"];
        for _ in 0..20_000 {
            let given = match random.bool() {
                true => String::from_iter((0..random.usize(..6)).filter_map(|_| random.choice(words))).into(),
                false => Some(crate::value::sample::value(&mut random, 2))
                    .filter(Value::is_truthy)
                    .unwrap_or(1.into()),
            };
            encoded += usize::from(value(KNOWN[random.usize(..KNOWN.len())].0, given).is_ok());
        }
        assert!((1000..19_000).contains(&encoded));
    }
}
