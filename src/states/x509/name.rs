//! Distinguished names, and the general names of extensions.

use std::net::IpAddr;

use ipnet::IpNet;
use x509_cert::name::Name;

use super::asn1::{der, implicit, oid, tagged};
use crate::error::{Result, error};
use crate::value::{Map, Value};

/// In the order that Salt writes them: the argument, its OID, and its older names.
pub(super) const PARTS: [(&str, &str, &[&str]); 12] = [
    ("C", "2.5.4.6", &[]),
    ("ST", "2.5.4.8", &["stateOrProvinceName"]),
    ("L", "2.5.4.7", &["localityName"]),
    ("STREET", "2.5.4.9", &[]),
    ("O", "2.5.4.10", &["organizationName"]),
    ("OU", "2.5.4.11", &["organizationUnitName"]),
    ("CN", "2.5.4.3", &["commonName"]),
    ("MAIL", "1.2.840.113549.1.9.1", &["Email", "emailAddress"]),
    ("SN", "2.5.4.4", &["surname"]),
    ("GN", "2.5.4.42", &["givenName"]),
    ("UID", "0.9.2342.19200300.100.1.1", &[]),
    ("SERIALNUMBER", "2.5.4.5", &["serialNumber"]),
];

pub(super) fn is_part(argument: &str) -> bool {
    PARTS.iter().any(|(name, _, older)| *name == argument || older.contains(&argument))
}

/// From `subject`, or else from arguments such as `CN`.
pub(super) fn subject(arguments: &Map) -> Result<Name> {
    distinguished(arguments.given("subject").filter(|it| it.is_truthy()).unwrap_or(&arguments.clone().into()))
}

/// From a text as in RFC 4514, a list of its parts in the opposite order, or a dictionary.
pub(super) fn distinguished(given: &Value) -> Result<Name> {
    let text = match given {
        Value::List(parts) => Vec::from_iter(parts.iter().rev().map(Value::to_string)).join(","),
        Value::Map(parts) => {
            let given = PARTS.iter().rev().filter_map(|(name, oid, older)| {
                let value = [*name].iter().chain(*older).find_map(|name| parts.given(name))?.to_string();
                let escaped = value.bytes().map(|byte| format!("\\{byte:02x}"));
                Some(format!("{oid}={}", escaped.collect::<String>()))
            });
            Vec::from_iter(given).join(",")
        }
        text => text.to_string(),
    };
    if text.is_empty() {
        return Ok(Name::default());
    }
    text.parse()
        .map_err(|_| error!("'{given}' is not a distinguished name").hint("write it as CN=www,O=Shop,C=DE"))
}

/// `kind` is such as `DNS` or `IP`.
pub(super) fn general(kind: &str, given: &Value) -> Result<Vec<u8>> {
    let text = given.to_string();
    let ascii = |tag| match text.is_ascii() && !text.is_empty() && !text.contains(char::is_whitespace) {
        true => Ok(tagged(tag, text.as_bytes())),
        false => Err(error!("'{text}' cannot be a name of the kind {kind}")
            .hint("write it in ASCII, a domain with xn--")),
    };
    let octets = |address| match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    };
    let with_mask = || {
        let (address, mask) = text.split_once('/')?;
        let length = mask.parse().ok().or_else(|| ipnet::ip_mask_to_prefix(mask.parse().ok()?).ok());
        IpNet::new(address.parse().ok()?, length?).ok()
    };
    match kind.to_lowercase().as_str() {
        "email" => ascii(0x81),
        "dns" => ascii(0x82),
        "dirname" => Ok(tagged(0xa4, &der(&distinguished(given)?)?)),
        "uri" => ascii(0x86),
        "ip" | "ip address" => (text.parse().map(octets).ok())
            .or_else(|| with_mask().map(|net| [net.network(), net.netmask()].map(octets).concat()))
            .map(|bytes| tagged(0x87, &bytes))
            .ok_or_else(|| error!("'{text}' is not an IP address").hint("use DNS: for a name")),
        "rid" => Ok(implicit(0x88, oid(&text)?)),
        _ => Err(error!("there is no kind of name '{kind}'").hint("use DNS, IP, email, URI, RID or dirName")),
    }
}

/// From `DNS:www` or `{DNS: www}`.
pub(super) fn general_of(given: &Value) -> Result<Vec<u8>> {
    match given.as_map().and_then(|entries| entries.first()) {
        Some((kind, name)) => general(&kind.to_string(), name),
        None => {
            let text = given.to_string();
            let (kind, name) = text.split_once(':').unwrap_or((&text, ""));
            general(kind.trim(), &name.trim().into())
        }
    }
}

/// The new name, if it reads otherwise than the old. The types of their strings do not count.
pub(super) fn change(old: &Name, new: &Name) -> Option<Value> {
    (old.to_string() != new.to_string()).then(|| new.to_string().into())
}
