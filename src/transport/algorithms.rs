//! The algorithms to offer a server, as `Ciphers` and its kin adjust them.

use std::borrow::Cow;

use russh::keys::Algorithm;
use russh::{Preferred, cipher, kex, mac};
use serde::{Deserialize, Serialize};

use super::options::{Options, Setting};
use super::ssh_config::patterns_match;
use crate::error::Result;

/// The quick ones come first: a group exchange costs a round trip and much arithmetic.
const KEY_EXCHANGES: &str = "mlkem768x25519-sha256 curve25519-sha256 curve25519-sha256@libssh.org
    ecdh-sha2-nistp256 ecdh-sha2-nistp384 ecdh-sha2-nistp521 diffie-hellman-group14-sha256
    diffie-hellman-group16-sha512 diffie-hellman-group18-sha512 diffie-hellman-group-exchange-sha256";
const CIPHERS: &str = "chacha20-poly1305@openssh.com aes256-gcm@openssh.com aes128-gcm@openssh.com
    aes256-ctr aes192-ctr aes128-ctr";
const MACS: &str = "hmac-sha2-256-etm@openssh.com hmac-sha2-512-etm@openssh.com hmac-sha2-256 hmac-sha2-512";
const HOST_KEYS: &str =
    "ssh-ed25519 ecdsa-sha2-nistp256 ecdsa-sha2-nistp384 ecdsa-sha2-nistp521 rsa-sha2-512 rsa-sha2-256";

/// The options that adjust the offer, as keywords and lists.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Algorithms(Vec<(String, String)>);

impl Algorithms {
    pub fn of(options: &Options) -> Result<Self> {
        // Here an error can still name its line.
        preferred(options)?;
        let given = |keyword: &str| Some((keyword.to_owned(), options.word(keyword)?.to_owned()));
        Ok(Self(
            ["KexAlgorithms", "Ciphers", "MACs", "HostKeyAlgorithms"].into_iter().filter_map(given).collect(),
        ))
    }

    pub fn preferred(&self) -> Result<Preferred> {
        let mut options = Options::default();
        self.0.iter().for_each(|(keyword, list)| options.add(&Setting::of(keyword, list)));
        preferred(&options)
    }
}

fn preferred(options: &Options) -> Result<Preferred> {
    let mut exchanges =
        offer(options, "KexAlgorithms", KEY_EXCHANGES, |name| kex::Name::try_from(name).ok())?;
    exchanges.extend([kex::EXTENSION_SUPPORT_AS_CLIENT, kex::EXTENSION_OPENSSH_STRICT_KEX_AS_CLIENT]);
    let host_key = |name: &str| Algorithm::new(name).ok().filter(can_sign);
    Ok(Preferred {
        kex: exchanges.into(),
        cipher: offer(options, "Ciphers", CIPHERS, |name| cipher::Name::try_from(name).ok())?.into(),
        mac: offer(options, "MACs", MACS, |name| mac::Name::try_from(name).ok())?.into(),
        key: offer(options, "HostKeyAlgorithms", HOST_KEYS, host_key)?.into(),
        host_key_certificates: Cow::Borrowed(&[]),
        ..Preferred::DEFAULT
    })
}

/// Whether keys of this kind work without an agent or a device.
pub(super) fn can_sign(algorithm: &Algorithm) -> bool {
    matches!(algorithm, Algorithm::Ed25519 | Algorithm::Ecdsa { .. } | Algorithm::Rsa { .. })
}

/// Names that brine lacks are left out, since a system's policy lists many.
fn offer<T>(options: &Options, keyword: &str, defaults: &str, find: fn(&str) -> Option<T>) -> Result<Vec<T>> {
    let setting = options.first(keyword);
    let names = adjust(defaults.split_whitespace().collect(), setting.map_or("+", |setting| setting.word()));
    let offered: Vec<_> =
        names.into_iter().filter(|name| !["none", "clear"].contains(name)).filter_map(find).collect();
    match setting {
        Some(setting) if offered.is_empty() => {
            let usual: Vec<_> = defaults.split_whitespace().collect();
            Err(setting.error("brine has none of these").hint(format!("allow one of {}", usual.join(", "))))
        }
        _ => Ok(offered),
    }
}

fn adjust<'a>(defaults: Vec<&'a str>, list: &'a str) -> Vec<&'a str> {
    let patterns = || list.trim_start_matches(['+', '-', '^']).split(',');
    let named = patterns().flat_map(|pattern| match pattern.contains(['*', '?']) {
        true => defaults.iter().copied().filter(|name| patterns_match([pattern], name)).collect(),
        false => vec![pattern],
    });
    let usual = defaults.iter().copied();
    match list.chars().next() {
        Some('+') => usual.chain(named).collect(),
        Some('^') => named.chain(usual).collect(),
        Some('-') => usual.filter(|name| !patterns_match(patterns(), name)).collect(),
        _ => named.collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_adds_removes_promotes_or_replaces() {
        for (list, expected) in [("+c", "a1 a2 b c"), ("-a*", "b"), ("^c", "c a1 a2 b"), ("b,a?", "b a1 a2")]
        {
            assert_eq!(adjust(vec!["a1", "a2", "b"], list).join(" "), expected);
        }
    }

    #[test]
    fn every_default_is_built_in() {
        let offered = preferred(&Options::default()).unwrap();
        let counts = [offered.kex.len() - 2, offered.cipher.len(), offered.mac.len(), offered.key.len()];
        assert_eq!(
            counts,
            [KEY_EXCHANGES, CIPHERS, MACS, HOST_KEYS].map(|names| names.split_whitespace().count())
        );
    }
}
