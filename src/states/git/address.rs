//! A repository's address, apart from the login that goes with it.

use crate::error::{Result, error};

pub(crate) struct Address {
    /// Safe to show, to store and to put in argv.
    pub url: String,
    pub(super) login: Option<Login>,
}

#[derive(Clone)]
pub(super) struct Login {
    /// Such as `https://example.com:8443`.
    pub server: String,
    pub user: String,
    pub password: String,
}

/// The scheme, the login and the rest of a web address.
fn split(url: &str) -> Option<(&str, Option<&str>, &str)> {
    let is_web = |scheme: &str| ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web));
    let (scheme, rest) = url.split_once("://").filter(|(scheme, _)| is_web(scheme))?;
    Some(match rest.split('/').next()?.rsplit_once('@') {
        Some((login, _)) => (scheme, Some(login), &rest[login.len() + 1..]),
        None => (scheme, None, rest),
    })
}

pub(crate) fn without_login(url: &str) -> String {
    split(url).map_or_else(|| url.to_owned(), |(scheme, _, rest)| format!("{scheme}://{rest}"))
}

fn unescaped(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl Address {
    /// `user` and `password` are `https_user` and `https_pass`, and win over a login in the address.
    pub fn new(url: &str, user: Option<&str>, password: Option<&str>) -> Result<Self> {
        let Some((scheme, written, rest)) = split(url) else {
            return Ok(Self { url: url.to_owned(), login: None });
        };
        if user.or(password).is_some() && !scheme.eq_ignore_ascii_case("https") {
            return Err(error!("`https_user` and `https_pass` would travel unencrypted")
                .hint("use an https:// address"));
        }
        let written = written.map(|login| login.split_once(':').unwrap_or((login, "")));
        let user = user.map(String::from).or(written.map(|(user, _)| unescaped(user)));
        let password = password.map(String::from).or(written.map(|(_, password)| unescaped(password)));
        if user.iter().chain(&password).any(|text| text.contains(char::is_control)) {
            return Err(error!("git's user or password has a line break in it").hint("remove it"));
        }
        let server = format!("{scheme}://{}", rest.split('/').next().unwrap_or_default());
        let login = user.map(|user| Login { server, user, password: password.unwrap_or_default() });
        Ok(Self { url: without_login(url), login })
    }
}
