//! Secrets that are known by their form: private keys, logins in addresses, and `password = …`.

use std::ops::Range;

use super::{MASK, is_secret_key};

/// Values that a key such as `password` has in files where it is no password: sshd's, PAM's and nsswitch's.
const PLAIN_WORDS: &[&str] = &[
    "yes",
    "no",
    "true",
    "false",
    "on",
    "off",
    "none",
    "null",
    "required",
    "requisite",
    "sufficient",
    "optional",
    "include",
    "substack",
    "files",
    "compat",
    "*",
    "!",
    "!!",
];

pub(super) fn is_plain_word(text: &str) -> bool {
    PLAIN_WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether a value under a secret's key gives nothing away: a flag, or the place where the secret is.
pub(super) fn is_plain_value(text: &str) -> bool {
    const PLACES: &[&str] = &[
        "salt://", "sdb://", "~/", "C:\\", "/etc/", "/home/", "/opt/", "/root/", "/run/", "/srv/", "/tmp/",
        "/usr/", "/var/",
    ];
    is_plain_word(text)
        || (PLACES.iter().any(|place| text.starts_with(place)) && !text.contains(char::is_whitespace))
}

/// The first or last line of a PEM block.
pub(super) fn is_armour(line: &str) -> bool {
    let line = line.trim();
    (line.starts_with("-----BEGIN ") || line.starts_with("-----END "))
        && line.ends_with("-----")
        && line.matches("-----").count() == 2
}

/// The bodies of private keys in PEM, OpenSSH, PGP, age and PuTTY form. One without its end runs to the end of the text.
pub(super) fn private_keys(text: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    if text.len() < "AGE-SECRET-KEY-1".len() {
        return spans;
    }
    let until =
        |start: usize, end: &str| start..text[start..].find(end).map_or(text.len(), |length| start + length);
    for (at, opening) in text.match_indices("-----BEGIN ") {
        let start = at + opening.len();
        let label = &text[start..text.floor_char_boundary(start + 40)];
        let label =
            label.split_once("-----").map(|(label, _)| label).filter(|label| label.contains("PRIVATE KEY"));
        if let Some(label) = label.filter(|_| spans.last().is_none_or(|last| last.end <= at)) {
            spans.push(trimmed(text, until(start + label.len() + "-----".len(), "-----END ")));
        }
    }
    for (at, _) in text.match_indices("AGE-SECRET-KEY-1") {
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'-';
        spans.push(at..at + text[at..].bytes().take(80).take_while(is_part).count());
    }
    spans.extend(text.find("Private-Lines: ").map(|at| trimmed(text, until(at, "Private-MAC: "))));
    spans.retain(|span| !span.is_empty());
    spans
}

fn trimmed(text: &str, span: Range<usize>) -> Range<usize> {
    let start = span.end - text[span.clone()].trim_start().len();
    start..start + text[span].trim().len()
}

/// What may be hidden in any text: private keys, the password of an address, and `--password=WORD`.
pub(super) fn in_any_text(text: &str) -> Vec<Range<usize>> {
    const LONGEST_LOGIN: usize = 512;
    let mut spans = private_keys(text);
    for (at, _) in text.match_indices("://") {
        let rest = &text[at + 3..text.floor_char_boundary(at + LONGEST_LOGIN)];
        let authority = rest.split(|letter: char| letter.is_whitespace() || "/\"".contains(letter)).next();
        let login = authority.and_then(|authority| authority.rsplit_once('@')).map_or("", |(login, _)| login);
        spans.extend(login.find(':').map(|colon| at + 4 + colon..at + 3 + login.len()));
    }
    let mut done = 0;
    for (at, _) in text.match_indices('=') {
        if at >= done && is_secret_key(key_before(text, at)) && !text[at + 1..].starts_with([' ', '=', '>']) {
            let value = value_from(text, at + 1, char::is_whitespace);
            done = value.as_ref().map_or(done, |value| value.end);
            spans.extend(value);
        }
    }
    spans.retain(|span| text[span.clone()].bytes().any(|byte| byte != b'*'));
    spans
}

fn key_before(text: &str, at: usize) -> &str {
    const LONGEST_KEY: usize = 100;
    let before = text[text.ceil_char_boundary(at.saturating_sub(LONGEST_KEY))..at]
        .trim_end_matches([' ', '\t', '"', '\'', ']']);
    before
        .rsplit(|letter: char| !letter.is_alphanumeric() && !"_-./".contains(letter))
        .next()
        .unwrap_or_default()
}

/// A quoted value, or else one that runs up to where `ends` says. `None` if it gives nothing away.
fn value_from(text: &str, start: usize, ends: impl Fn(char) -> bool) -> Option<Range<usize>> {
    let rest = text[start..].trim_start_matches([' ', '\t']);
    let start = text.len() - rest.len();
    let closed = rest.chars().next().filter(|first| "\"'".contains(*first)).and_then(|quote| {
        let mut ends = rest.match_indices([quote, '\n']).skip(1).take_while(|(_, mark)| *mark != "\n");
        let is_last = |at: usize| !rest[..at].ends_with(['\\', quote]) || at == 1;
        ends.find(|(at, _)| {
            is_last(*at)
                && rest[at + 1..]
                    .chars()
                    .next()
                    .is_none_or(|next| next.is_whitespace() || ",;)]}/>".contains(next))
        })
    });
    let span = match closed {
        Some((end, _)) => start + 1..start + end,
        None => trimmed(text, start..start + rest.find(ends).unwrap_or(rest.len())),
    };
    let value = text[span.clone()].trim_end_matches([',', ';']);
    let first_word = value.split_whitespace().next().unwrap_or_default();
    let is_plain = is_plain_value(first_word)
        || ["", "{", "[", "|", "|-", ">", ">-", MASK].contains(&value)
        || value.starts_with("[success=");
    (!is_plain).then_some(span)
}

/// The values that one line of a configuration file gives to secrets' keys.
pub(super) fn assigned(line: &str) -> Vec<Range<usize>> {
    let first_gap = key_of(line).map(|(key, _)| key.end).filter(|&end| line[end..].starts_with([' ', '\t']));
    let separators = line.match_indices(['=', ':', '>', ',']).map(|(at, _)| at);
    let mut spans: Vec<Range<usize>> = Vec::new();
    for at in first_gap.into_iter().chain(separators) {
        let is_argument = line[at..].starts_with(',') && !line[..at].ends_with(['"', '\'']);
        if !is_argument
            && spans.last().is_none_or(|last| last.end <= at)
            && is_secret_key(key_before(line, at))
        {
            let value = line[at + 1..].trim_start_matches([' ', '\t', '=', '>', ':']);
            spans.extend(value_from(line, line.len() - value.len(), |_| false));
        }
    }
    spans
}

/// Where a line has its key, and where the value starts. `None` for a line that is only a value.
pub(super) fn key_of(line: &str) -> Option<(Range<usize>, usize)> {
    let body = line.trim_start().trim_start_matches("- ");
    let body = body.strip_prefix("export ").or(body.strip_prefix("set ")).unwrap_or(body);
    let start = line.len() - body.len();
    let key = start..start + body.find(['=', ':', '>', ' ', '\t']).filter(|length| *length > 0)?;
    let value = line[key.end..].trim_start_matches(['=', ':', '>', ' ', '\t']);
    (!value.trim().is_empty()).then_some((key, line.len() - value.len()))
}

#[cfg(test)]
mod tests {
    use super::super::cover;
    use super::*;

    #[test]
    fn forms_are_found_and_their_likes_are_not() {
        for (text, masked) in [
            ("db://bob:p@ss@db/x http://a:80/b@c", "db://bob:*@db/x http://a:80/b@c"),
            ("run --password=abc --token_ttl=5 PASS='a b' x", "run --password=* --token_ttl=5 PASS='*' x"),
            (
                "-----BEGIN EC PRIVATE KEY-----\nab\ncd\n-----END EC",
                "-----BEGIN EC PRIVATE KEY-----\n*\n-----END EC",
            ),
            ("-----BEGIN PUBLIC KEY-----\nab", "-----BEGIN PUBLIC KEY-----\nab"),
        ] {
            assert_eq!(cover(text, in_any_text(text)).replace(MASK, "*"), masked);
        }
        for (line, masked) in [
            ("  db_password = two words", "  db_password = *"),
            (r#"{"user": "bob", "pass": "a\"b", "port": 1}"#, r#"{"user": "bob", "pass": "*", "port": 1}"#),
            ("requirepass hunter2", "requirepass *"),
            ("define('DB_PASSWORD', 'abc');", "define('DB_PASSWORD', '*');"),
            ("password required pam_unix.so", "password required pam_unix.so"),
            ("proxy_pass http://app;", "proxy_pass http://app;"),
        ] {
            assert_eq!(cover(line, assigned(line)).replace(MASK, "*"), masked);
        }
    }
}
