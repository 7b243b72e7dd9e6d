//! What `caching_sha2_password` stores: SHA-crypt, but with a salt of 20 bytes, which the crate would cut to 16.

use sha2::{Digest, Sha256};

const SALT_BYTES: usize = 20;
const MOST_ROUNDS: u32 = 5_000_000;
const LETTERS: &[u8] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> [u8; 32] {
    parts.into_iter().fold(Sha256::new(), Digest::chain_update).finalize().into()
}

fn stretched(bytes: [u8; 32], length: usize) -> Vec<u8> {
    bytes.into_iter().cycle().take(length).collect()
}

fn crypt(password: &[u8], salt: &[u8], rounds: u32) -> Vec<u8> {
    let (length, other) = (password.len(), digest([password, salt, password]));
    let bits = (0..usize::BITS - length.leading_zeros()).map(|bit| length >> bit & 1 == 1);
    let by_bits = bits.map(|is_set| if is_set { &other[..] } else { password });
    let mut sum = digest([password, salt, &stretched(other, length)].into_iter().chain(by_bits));
    let password = stretched(digest(std::iter::repeat_n(password, length)), length);
    let salt = stretched(digest(std::iter::repeat_n(salt, 16 + usize::from(sum[0]))), salt.len());
    for round in 0..rounds {
        let (first, last) =
            if round % 2 == 1 { (&password[..], &sum[..]) } else { (&sum[..], &password[..]) };
        let middle = [(3, &salt), (7, &password)].into_iter().filter(|(period, _)| round % period != 0);
        sum = digest([first].into_iter().chain(middle.map(|(_, part)| &part[..])).chain([last]));
    }
    let triples = (0..10).map(|group| [0, 10, 20].map(|step| sum[(group * 21 + step) % 30]));
    let numbers = triples.chain([[0, sum[31], sum[30]]]).map(|[a, b, c]| u32::from_be_bytes([0, a, b, c]));
    numbers
        .flat_map(|number| [0, 6, 12, 18].map(|shift| LETTERS[(number >> shift) as usize & 63]))
        .take(43)
        .collect()
}

/// `stored` is `$A$`, the thousands of rounds in three hexadecimal digits, `$`, the salt and the digest.
pub(super) fn matches(stored: &[u8], password: &str) -> bool {
    let check = || {
        let (count, rest) = stored.strip_prefix(b"$A$")?.split_at_checked(3)?;
        let (salt, expected) = rest.strip_prefix(b"$")?.split_at_checked(SALT_BYTES)?;
        let rounds = u32::from_str_radix(str::from_utf8(count).ok()?, 16).ok()? * 1000;
        Some(rounds <= MOST_ROUNDS && crypt(password.as_bytes(), salt, rounds) == expected)
    };
    check() == Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The digest is that of `openssl passwd -5 -salt pepper`.
    #[test]
    fn it_is_sha_crypt() {
        assert_eq!(
            crypt("пароль, long enough to pass 32 bytes".as_bytes(), b"pepper", 5000),
            b"q.sAPNS.W1IGE/zmTviMe5HTRLPcdxTMdIw5xaRXZSB"
        );
        assert!(!matches(b"$A$005$short", ""));
    }
}
