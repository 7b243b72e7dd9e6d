//! Passwords as PostgreSQL stores them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::value::Value;

const SCRAM_PREFIX: &str = "SCRAM-SHA-256$";
const SCRAM_ROUNDS: u32 = 4096;
/// A role chooses its own verifier, and must not be able to keep a run busy with it.
const MOST_ROUNDS: u32 = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Hashing {
    /// Either is accepted, and a new password gets the server's `password_encryption`.
    Any,
    Md5,
    Scram,
}

impl FromValue for Hashing {
    fn from_value(value: Value) -> Result<Self> {
        match value.to_string().to_lowercase().as_str() {
            "md5" => Ok(Self::Md5),
            "scram-sha-256" => Ok(Self::Scram),
            "true" | "false" | "" => Ok(Self::Any),
            other => Err(error!("'{other}' is not a way to hash passwords").hint("use md5 or scram-sha-256")),
        }
    }
}

impl Hashing {
    fn of(stored: &str) -> Option<Self> {
        let is_hex = |text: &str| text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        match stored.strip_prefix("md5") {
            Some(digest) if is_hex(digest) => Some(Self::Md5),
            _ => stored.starts_with(SCRAM_PREFIX).then_some(Self::Scram),
        }
    }

    /// Whether `stored` is `password`, hashed in this way. The password may be a hash already.
    pub fn matches(self, role: &str, password: &str, stored: &str) -> bool {
        match Self::of(stored) {
            _ if Self::of(password).is_some() => password == stored,
            Some(used) if self != Self::Any && self != used => false,
            Some(Self::Scram) => {
                scram_recipe(stored).is_some_and(|(rounds, salt)| scram(password, rounds, &salt) == stored)
            }
            _ => md5(role, password) == stored,
        }
    }

    /// What to send. It is hashed here, to keep it out of the server's log, unless SCRAM would first have to
    /// normalise its Unicode.
    pub fn prepare(self, role: &str, password: &str) -> String {
        match self {
            _ if Self::of(password).is_some() => password.to_owned(),
            Self::Md5 => md5(role, password),
            _ if password.is_ascii() => scram(password, SCRAM_ROUNDS, &fastrand::u128(..).to_le_bytes()),
            _ => password.to_owned(),
        }
    }
}

fn md5(role: &str, password: &str) -> String {
    format!("md5{}", hex::encode(md5::Md5::digest(format!("{password}{role}"))))
}

fn scram_recipe(stored: &str) -> Option<(u32, Vec<u8>)> {
    let (rounds, salt) = stored.split('$').nth(1)?.split_once(':')?;
    Some((rounds.parse().ok().filter(|rounds| *rounds <= MOST_ROUNDS)?, BASE64_STANDARD.decode(salt).ok()?))
}

/// The verifier of RFC 5803.
fn scram(password: &str, rounds: u32, salt: &[u8]) -> String {
    let salted = pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(password.as_bytes(), salt, rounds);
    let key = |purpose: &str| {
        let mac = Hmac::<Sha256>::new_from_slice(&salted);
        mac.map(|mac| mac.chain_update(purpose).finalize().into_bytes().to_vec()).unwrap_or_default()
    };
    let [salt, stored, server] = [salt, &Sha256::digest(key("Client Key"))[..], &key("Server Key")[..]]
        .map(|it| BASE64_STANDARD.encode(it));
    format!("{SCRAM_PREFIX}{rounds}:{salt}${stored}:{server}")
}
