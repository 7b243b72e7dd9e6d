//! `gpg.*`: listing, importing and trusting keys.

use super::keyring::{Key, Keyring, TRUST};
use crate::arguments::NonEmpty;
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

functions! {
    /// The public keys, each with `keyid`, `fingerprint`, `uids`, `expired` and `ownerTrust`.
    "gpg.list_keys" List {
        ring: ..Keyring,
    } => list_keys(given, host);

    /// One of them, or False.
    "gpg.get_key" Get {
        /// Its id of 16 digits.
        keyid: NonEmpty<String>,
        /// Or its fingerprint.
        fingerprint: NonEmpty<String>,
        ring: ..Keyring,
    } => get_key(given, host);

    /// Imports every key of a text or a file.
    "gpg.import_key" Import {
        /// The text.
        text: NonEmpty<String>,
        /// Or the file.
        filename: NonEmpty<String>,
        ring: ..Keyring,
    } lacks(select) => import_key(given, host);

    /// Sets how far a key's owner is trusted.
    "gpg.trust_key" Trust {
        /// Its id of 16 digits.
        keyid: NonEmpty<String>,
        /// Or its fingerprint.
        fingerprint: NonEmpty<String>,
        /// As `trust` of `gpg.present`.
        trust_level: String,
        ring: ..Keyring,
    } => trust_key(given, host);
}

fn describe(key: Key) -> Map {
    const WORDS: [&str; 6] =
        ["Expired", "Unknown", "Not Trusted", "Marginally Trusted", "Fully Trusted", "Ultimately Trusted"];
    let trust =
        TRUST.iter().position(|(_, letters, _)| letters.contains(&key.trust) && !key.trust.is_empty());
    map! {
        "keyid" => key.fingerprint.get(key.fingerprint.len().saturating_sub(16)..),
        "fingerprint" => &key.fingerprint,
        "uids" => key.identities,
        "expired" => key.is_expired,
        "ownerTrust" => WORDS[trust.unwrap_or(1)],
    }
}

fn find(host: &Reader, ring: &Keyring, name: Option<String>) -> Result<Option<Key>> {
    let name = name.ok_or_else(|| error!("no key is named").hint("give `keyid` or `fingerprint`"))?;
    Ok(ring.keys(host)?.into_iter().find(|key| key.is(&name)))
}

fn list_keys(given: List, host: &Reader) -> Result<impl Reply> {
    Ok(given.ring.keys(host)?.into_iter().map(describe).collect::<Value>())
}

fn get_key(given: Get, host: &Reader) -> Result<impl Reply> {
    Ok(find(host, &given.ring, given.fingerprint.0.or(given.keyid.0))?
        .map_or(Value::from(false), |key| describe(key).into()))
}

fn import_key(given: Import, host: &Writer) -> Result<impl Reply> {
    match (&given.text.0, &given.filename.0) {
        (Some(text), None) => given.ring.change(host, &["--import"], text),
        (None, Some(file)) => given.ring.change(host, &["--import", "--", file], ""),
        _ => Err(error!("one of `text` and `filename` is needed").hint("give exactly one")),
    }?;
    Ok(map! { "res" => true, "message" => "Successfully imported key(s)." })
}

fn trust_key(given: Trust, host: &Writer) -> Result<impl Reply> {
    let key = find(host, &given.ring, given.fingerprint.0.or(given.keyid.0))?;
    let key = key.ok_or_else(|| error!("the keyring has no such key").hint("gpg.list_keys lists them"))?;
    given.ring.trust(host, &key.fingerprint, &given.trust_level)?;
    Ok(map! { "res" => true, "fingerprint" => key.fingerprint, "message" => "The owner trust was set." })
}
