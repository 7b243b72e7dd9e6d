//! A digest that content must have, as `source_hash` gives it.

use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::files::{Algorithm, Location};

#[derive(Clone, Debug)]
pub(crate) struct Checksum {
    pub algorithm: Algorithm,
    pub hex: String,
}

impl Checksum {
    /// Reads `sha256=DIGEST`, `sha256:DIGEST` or a bare digest.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, hex) = text.split_once(['=', ':']).map_or((None, text), |(name, hex)| (Some(name), hex));
        let checksum = Self::from_hex(hex.trim()).ok_or_else(|| {
            error!("the hash is not a digest of a known length")
                .hint("give `sha256=DIGEST`, or the path or URL of a file of checksums")
        })?;
        match name.map(|name| Algorithm::from_value(name.into())).transpose()? {
            Some(named) if named.name != checksum.algorithm.name => Err(error!(
                "the hash is marked {} but has the length of {}",
                named.name, checksum.algorithm.name
            )
            .hint("correct one of the two")),
            _ => Ok(checksum),
        }
    }

    fn from_hex(hex: &str) -> Option<Self> {
        Some(Self { algorithm: Algorithm::of_digest(hex)?, hex: hex.to_lowercase() })
    }

    /// Finds the line of a file of checksums for the first of `names` that has one, or else its first digest.
    /// Of several, it takes the one that has most of the source's `path`.
    pub fn find(listing: &str, names: &[&str], path: &str) -> Option<Self> {
        let digest_in =
            |line: &str| line.split(|c: char| !c.is_ascii_alphanumeric()).find_map(Self::from_hex);
        let mentions = |line: &str, name: &str| {
            line.split(|c: char| c.is_whitespace() || "*()".contains(c)).any(|word| ends_in_name(word, name))
                || ends_in_name(line.trim_end(), name)
        };
        let likeness = |line: &&str| {
            let words = line.split(|c: char| c.is_whitespace() || "*()".contains(c));
            words
                .map(|word| word.trim_start_matches("./"))
                .filter(|word| ends_in_name(path, word))
                .map(str::len)
                .max()
        };
        let for_name = |name: &&str| {
            let lines =
                listing.lines().rev().filter(|line| mentions(line, name) && digest_in(line).is_some());
            lines.max_by_key(likeness).and_then(digest_in)
        };
        names.iter().filter(|name| !name.is_empty()).find_map(for_name).or_else(|| digest_in(listing))
    }

    pub fn matches(&self, host: &Reader, at: impl Into<Location>) -> Result<bool> {
        Ok(host.digest(at, self.algorithm)? == self.hex)
    }
}

impl std::fmt::Display for Checksum {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}={}", self.algorithm.name, self.hex)
    }
}

fn ends_in_name(text: &str, name: &str) -> bool {
    text.strip_suffix(name).is_some_and(|before| before.is_empty() || before.ends_with([' ', '*', '/', '\\']))
}

#[cfg(test)]
mod tests {
    use super::Checksum;

    #[test]
    fn each_layout_of_a_listing_is_read() {
        let [a, b, c, d] = ["a", "B", "c", "d"].map(|digit| digit.repeat(40));
        let listing =
            format!("\u{feff}{a}  my-app.tar\r\n{b} *./app.tar\r\nSHA1 (bsd.tar) = {c}\nfirst.tar {d}\n");
        for (name, digest) in [("app.tar", &b), ("bsd.tar", &c), ("first.tar", &d), ("other", &a)] {
            assert_eq!(Checksum::find(&listing, &["absent", name], "").unwrap().hex, digest.to_lowercase());
        }
        assert!(Checksum::find("<html>not found</html>", &["app.tar"], "").is_none());
        let listing = format!("{a}  ./arm/boot\n{c}  boot\n{d}  ./x86/boot\n");
        assert_eq!(Checksum::find(&listing, &["boot"], "https://h/v1/x86/boot").unwrap().hex, d);
        assert_eq!(Checksum::find(&listing, &["boot"], "https://h/v1/boot").unwrap().hex, c);
    }

    #[test]
    fn a_digest_must_fit_its_algorithm() {
        let digest = "0".repeat(32);
        assert_eq!(Checksum::parse(&format!("MD5 = {digest}")).unwrap().algorithm.name, "md5");
        assert!(Checksum::parse(&format!("sha256={digest}")).is_err());
        assert!(Checksum::parse("abc").is_err());
    }
}
