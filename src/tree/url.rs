//! `salt://` URLs.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SaltUrl {
    pub env: String,
    pub path: String,
}

impl SaltUrl {
    /// `None` for anything but a `salt://` URL.
    pub fn parse(url: &str, default_env: &str) -> Option<Self> {
        let resource = url.strip_prefix("salt://")?;
        // `?env=` is the spelling that Salt retired, and it now drops it unread.
        let (path, env) = match resource.split_once("?env=") {
            Some((path, _)) => (path, ""),
            None => resource.split_once("?saltenv=").unwrap_or((resource, "")),
        };
        let env = if env.is_empty() { default_env } else { env };
        Some(Self { env: env.into(), path: path.trim_start_matches(['/', '|']).into() })
    }
}
