//! Addresses to fetch from.

use std::fmt;

/// Displayed without its password and query, either of which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Url {
    pub(super) text: String,
    pub verify_certificate: bool,
}

impl Url {
    /// `None` unless it is an HTTP or FTP address.
    pub fn parse(text: &str, verify_certificate: bool) -> Option<Self> {
        let scheme = text.split_once("://")?.0.to_lowercase();
        let known = matches!(scheme.as_str(), "http" | "https" | "ftp") && !text.contains(char::is_control);
        known.then(|| Self { text: text.replace(' ', "%20"), verify_certificate })
    }

    /// Not for messages.
    pub fn with_secrets(&self) -> &str {
        &self.text
    }

    pub fn is_ftp(&self) -> bool {
        self.text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("ftp:"))
    }

    pub(super) fn has_login(&self) -> bool {
        self.text.split('/').nth(2).is_some_and(|authority| authority.contains('@'))
    }

    pub(super) fn has_query(&self) -> bool {
        self.text.contains('?')
    }
}

impl fmt::Display for Url {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&without_secrets(&self.text))
    }
}

/// A URL for a message: without its login and its query.
pub(crate) fn without_secrets(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    // A password may hold a `/` or a `?` that nobody has escaped.
    let (login, address) = rest.rsplit_once('@').unwrap_or(("", rest));
    let shown = if login.contains('?') { "..." } else { address.split('?').next().unwrap_or_default() };
    format!("{scheme}://{shown}")
}

/// A URI for `changes`, where the user matters: with `***` for its password.
pub(crate) fn without_password(uri: &str) -> String {
    let parts = uri.split_once("://").and_then(|(scheme, rest)| {
        let (login, place) = rest.rsplit_once('@')?;
        Some((scheme, login.split_once(':')?.0, place))
    });
    parts.map_or_else(|| uri.to_owned(), |(scheme, user, place)| format!("{scheme}://{user}:***@{place}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_not_displayed() {
        for (text, shown) in [
            ("https://example.com/a.tar", "https://example.com/a.tar"),
            ("https://me:se/cret@example.com/a?token=secret", "https://example.com/a"),
            ("http://example.com/a?token=x@secret", "http://..."),
        ] {
            assert_eq!(Url::parse(text, true).unwrap().to_string(), shown);
        }
        assert_eq!(without_secrets("git@git.test:tree"), "git@git.test:tree");
        assert!(Url::parse("http://example.com/\noutput = /x", true).is_none());
    }
}
