//! Whether a key's name says that its value is secret.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock};

use crate::pattern::wildcard;

/// The setting `secret_keys`, which replaces the words below.
static PATTERNS: RwLock<Vec<String>> = RwLock::new(Vec::new());
/// Every host's templates ask about every key, and would otherwise all wait for that lock.
static HAS_PATTERNS: AtomicBool = AtomicBool::new(false);

/// They count anywhere in a name, and as the end of a word such as `dbpassword`.
const STRONG: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "apikey",
    "privkey",
    "privatekey",
    "secretkey",
    "accesskey",
    "authkey",
    "bindpw",
    "rootpw",
];
/// They count as the last word.
const WEAK: &[&str] = &[
    "pass",
    "pwd",
    "pw",
    "psk",
    "pin",
    "creds",
    "dbpass",
    "rootpass",
    "adminpass",
    "userpass",
    "requirepass",
    "masterauth",
    "storepass",
    "keypass",
    "presharedkey",
];
/// They count before `key`.
const KINDS_OF_KEY: &[&str] = &[
    "access",
    "account",
    "api",
    "app",
    "application",
    "auth",
    "client",
    "encrypt",
    "encryption",
    "hmac",
    "license",
    "licence",
    "master",
    "preshared",
    "priv",
    "private",
    "secret",
    "session",
    "shared",
    "signing",
];
/// As the last word, these make it something about a secret.
const ABOUT: &[&str] = &[
    "age",
    "algorithm",
    "attempts",
    "auth",
    "authentication",
    "backend",
    "check",
    "cmd",
    "column",
    "command",
    "complexity",
    "count",
    "days",
    "dir",
    "directory",
    "enable",
    "enabled",
    "encryption",
    "endpoint",
    "expiration",
    "expire",
    "expires",
    "expiry",
    "field",
    "file",
    "files",
    "folder",
    "format",
    "grains",
    "group",
    "header",
    "history",
    "hours",
    "interval",
    "length",
    "len",
    "lifetime",
    "limit",
    "location",
    "login",
    "max",
    "method",
    "min",
    "minutes",
    "mode",
    "name",
    "names",
    "owner",
    "path",
    "pillar",
    "plugin",
    "policy",
    "port",
    "prompt",
    "provider",
    "query",
    "required",
    "retries",
    "rounds",
    "scheme",
    "seconds",
    "size",
    "source",
    "time",
    "timeout",
    "ttl",
    "type",
    "uri",
    "url",
    "user",
    "username",
    "version",
];
/// Before `pass` or `pin`, these make it nginx's or apt's.
const NOT_A_PASSWORD: &[&str] = &[
    "apt", "fastcgi", "first", "fsck", "grpc", "proxy", "scgi", "uwsgi", "version", "package", "pkg", "gpio",
];

pub(crate) fn stand_under(patterns: Option<Vec<String>>) {
    HAS_PATTERNS.store(patterns.is_some(), Ordering::Relaxed);
    let patterns = patterns.iter().flatten().map(|pattern| pattern.to_lowercase());
    *PATTERNS.write().unwrap_or_else(PoisonError::into_inner) = patterns.collect();
}

pub(crate) fn is_secret_key(key: &str) -> bool {
    if !HAS_PATTERNS.load(Ordering::Relaxed) {
        return may_say_so(key) && says_so(key);
    }
    let (patterns, key) = (PATTERNS.read().unwrap_or_else(PoisonError::into_inner), key.to_lowercase());
    patterns.iter().any(|pattern| wildcard(pattern, &key))
}

/// Every key of every pillar comes here, so most are turned away without a copy.
fn may_say_so(key: &str) -> bool {
    const PIECES: [&[u8; 3]; 10] =
        [b"pas", b"sec", b"tok", b"cre", b"key", b"psk", b"pin", b"pwd", b"rau", b"dpw"];
    let lowered = |piece: &[u8; 3]| piece.map(|byte| byte.to_ascii_lowercase());
    let ends_in_pw = key.as_bytes().last_chunk().is_some_and(|end: &[u8; 2]| end.eq_ignore_ascii_case(b"pw"));
    ends_in_pw || key.as_bytes().array_windows().any(|piece| PIECES.contains(&&lowered(piece)))
}

fn says_so(key: &str) -> bool {
    // A path, such as /etc/passwd.
    if key.contains(['/', '\\']) {
        return false;
    }
    let words = words(key);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let is_strong = |word: &&str| {
        let one = word.strip_suffix('s').unwrap_or(word);
        STRONG.iter().any(|strong| one.ends_with(strong)) || word.starts_with("passwordhash")
    };
    match words.as_slice() {
        [.., last] if ABOUT.contains(last) && !words.ends_with(&["password", "user"]) => false,
        [.., before, "pass" | "pin"] if NOT_A_PASSWORD.contains(before) => false,
        [.., "access" | "api", "key", "id"] | [.., "public" | "pub", "key" | "keys"] => false,
        [.., last] if WEAK.contains(last) => true,
        [.., "pass" | "pw" | "pwd", "hash" | "phrase" | "word"] => true,
        _ => {
            let is_key = |pair: &[&str]| KINDS_OF_KEY.contains(&pair[0]) && matches!(pair[1], "key" | "keys");
            words.iter().any(is_strong) || words.windows(2).any(is_key)
        }
    }
}

/// In lower case, split at all that is no letter and at the humps of `camelCase`.
fn words(key: &str) -> Vec<String> {
    let (mut words, mut before) = (Vec::<String>::new(), ' ');
    for letter in key.chars() {
        if letter.is_alphabetic() {
            match words.last_mut() {
                Some(word) if before.is_alphabetic() && !(before.is_lowercase() && letter.is_uppercase()) => {
                    word.extend(letter.to_lowercase())
                }
                _ => words.push(letter.to_lowercase().collect()),
            }
        }
        before = letter;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_says_so_by_its_whole_words() {
        let secret = "pass db_pass pwd psk credentials access_key api-key private-key privkey bindpw PASSWORD dbPassword \
                      MYSQL_ROOT_PASSWORD password_hash passwords secret_key_base client.secret auth_token2 ansible_ssh_pass \
                      PresharedKey rootpw db_pw aws_secret_access_key pin masterauth";
        let plain = "passive_port public_key password_max_days keyboard bypass token_ttl key ssh_keys proxy_pass tokenizer \
                     secretary PasswordAuthentication password_file /etc/passwd compass ping secret_name private_ip \
                     access_key_id pass_num";
        assert_eq!(Vec::from_iter(secret.split(' ').filter(|key| !is_secret_key(key))), [""; 0]);
        assert_eq!(Vec::from_iter(plain.split(' ').filter(|key| is_secret_key(key))), [""; 0]);
        assert!(STRONG.iter().chain(WEAK).all(|word| may_say_so(word)));
    }
}
