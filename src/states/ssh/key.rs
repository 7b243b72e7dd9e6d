//! One line of `authorized_keys` or `known_hosts`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;

use crate::error::{Result, error};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Key {
    /// What comes before the type: options, or the names of hosts.
    pub prefix: String,
    pub kind: String,
    /// In base64.
    pub data: String,
    pub comment: String,
}

fn is_kind(word: &str) -> bool {
    ["ssh-", "ecdsa-", "sk-", "rsa-sha2-"].iter().any(|start| word.starts_with(start))
        && !word.contains(char::is_whitespace)
}

/// OpenSSH's name for the type that an `enc` argument gives.
pub(super) fn full_kind(enc: &str) -> Result<&str> {
    match enc {
        "r" | "rsa" => Ok("ssh-rsa"),
        "d" | "dsa" | "dss" => Ok("ssh-dss"),
        "e" | "ecdsa" => Ok("ecdsa-sha2-nistp256"),
        "ed25519" => Ok("ssh-ed25519"),
        _ if is_kind(enc) => Ok(enc),
        _ => Err(error!("'{enc}' is not a type of key").hint("set `enc` to one such as ssh-ed25519")),
    }
}

/// The first word, which may hold quoted spaces, and what follows it.
pub(super) fn first_word(text: &str) -> (&str, &str) {
    let (mut quoted, mut escaped) = (false, false);
    let ends_word = |letter: char| {
        quoted ^= letter == '"' && !escaped;
        escaped = letter == '\\';
        letter.is_whitespace() && !quoted
    };
    text.split_once(ends_word).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

impl Key {
    /// `None` for a comment, or a line with no key.
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim_start_matches('\u{feff}').trim();
        let mut rest = Some(line).filter(|line| !line.starts_with('#'))?;
        while !rest.is_empty() {
            let (kind, after) = first_word(rest);
            let (data, comment) = first_word(after);
            if is_kind(kind) && !data.is_empty() && !is_kind(data) {
                let prefix = line.strip_suffix(rest)?.trim_end().to_owned();
                return Some(Self { prefix, kind: kind.into(), data: data.into(), comment: comment.into() });
            }
            rest = after;
        }
        None
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        let decoded = BASE64.decode(&self.data).ok().filter(|bytes| !bytes.is_empty());
        decoded.ok_or_else(|| error!("the public key is not base64").hint("copy it whole from its .pub file"))
    }

    /// The line for it, if OpenSSH would read that as this key and no other.
    pub fn line(&self) -> Result<String> {
        self.bytes()?;
        let Self { prefix, kind, data, comment } = self;
        let line = format!("{prefix} {kind} {data} {comment}").trim_start().to_owned();
        if line.contains(['\n', '\r']) || Self::parse(&line).as_ref() != Some(self) {
            return Err(error!("the key, its options and its comment do not make one line")
                .hint("look for a line break or an open quote"));
        }
        Ok(line + "\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_inside_quotes_or_as_a_host_is_not_the_key() {
        let key = Key::parse(r#"command="echo \" ssh-rsa AAAA" ssh-ed25519 BBBB two words"#).unwrap();
        assert_eq!((&*key.kind, &*key.data, &*key.comment), ("ssh-ed25519", "BBBB", "two words"));
        assert_eq!(Key::parse("ssh-gateway ssh-rsa AAAA").unwrap().prefix, "ssh-gateway");
        assert_eq!(Key::parse("# ssh-rsa AAAA"), None);
    }

    #[test]
    fn a_comment_cannot_add_a_second_key() {
        let key = Key::parse("ssh-rsa AAAA").unwrap();
        assert!(key.line().is_ok());
        assert!(Key { comment: "a\nssh-rsa BBBB".into(), ..key }.line().is_err());
    }
}
