//! Password hashes for /etc/shadow, with a salt that the tree may choose so that they stay the same.

use super::{Entry, Function, open};
use crate::arguments::{Call, arguments};
use crate::error::{Result, error};
use crate::render::Renderer;
use crate::value::{Value, map};

pub(super) const FUNCTIONS: &[Entry] =
    &[open::<ShadowHash>("random.shadow_hash"), open::<GenPassword>("shadow.gen_password")];

const ALPHABET: &str = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const LONGEST_SALT: usize = 16;
/// The work grows with the square of the length. This is libxcrypt's limit.
const LONGEST_PASSWORD: usize = 511;

arguments! {
    /// Gives a password's hash, as for /etc/shadow.
    struct ShadowHash {
        /// The salt; by default a random one.
        crypt_salt: Option<String>,
        /// The password; by default a random one.
        password: Option<String>,
        /// `sha512` or `sha256`.
        algorithm: String = "sha512",
    }
}

impl Function for ShadowHash {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let or_random = |given: Option<String>| -> Result<String> {
            let draw = || renderer.call_built_in("random.get_str", Call::named(map! { "chars" => ALPHABET }));
            given.map_or_else(|| Ok(draw()?.value.to_string()), Ok)
        };
        let (salt, password) = (or_random(self.crypt_salt)?, or_random(self.password)?);
        if password.len() > LONGEST_PASSWORD {
            return Err(error!("the password is longer than {LONGEST_PASSWORD} bytes").hint("shorten it"));
        }
        if salt.contains(|letter: char| !letter.is_ascii_graphic() || "$:;*!\\".contains(letter)) {
            return Err(error!("crypt(3) does not take this salt").hint("use letters, digits, '.' and '/'"));
        }
        let salt = salt.get(..LONGEST_SALT).unwrap_or(&salt);
        let (password, bytes, rounds) =
            (password.as_bytes(), salt.as_bytes(), sha_crypt::Params::RECOMMENDED);
        let (scheme, hash) = match self.algorithm.as_str() {
            "sha256" => (5, spell(&sha_crypt::sha256_crypt(password, bytes, rounds), 2)),
            "sha512" => (6, spell(&sha_crypt::sha512_crypt(password, bytes, rounds), 1)),
            other => return Err(error!("brine cannot hash a password with '{other}'").hint("use sha512")),
        };
        Ok(format!("${scheme}${salt}${hash}").into())
    }
}

/// A digest as crypt(3) writes it: a byte from each third, in an order that rotates by `turn`, then the rest.
fn spell(digest: &[u8], turn: usize) -> String {
    let third = digest.len() / 3;
    let group = |index: usize| [2, 1, 0].map(|place| digest[index + (place + index * turn) % 3 * third]);
    let bytes: Vec<u8> = (0..third).flat_map(group).chain(digest[3 * third..].iter().copied()).collect();
    let letters = bytes.chunks(3).flat_map(|chunk| {
        let bits = chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | usize::from(byte));
        (0..=chunk.len()).map(move |index| char::from(ALPHABET.as_bytes()[bits >> (6 * index) & 63]))
    });
    letters.collect()
}

arguments! {
    /// Gives a password's hash, as for /etc/shadow.
    struct GenPassword {
        /// The password.
        password: String,
        /// The salt; by default a random one.
        crypt_salt: Option<String>,
        /// `sha512` or `sha256`.
        algorithm: String = "sha512",
    }
}

impl Function for GenPassword {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let Self { password, crypt_salt, algorithm } = self;
        ShadowHash { crypt_salt, password: Some(password), algorithm }.call(renderer)
    }
}
