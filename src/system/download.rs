//! Downloads through the host's curl or wget, since the helper has no TLS of its own.

use std::fmt;

use tempfile::NamedTempFile;

use super::Reader;
use super::process::Command;
use crate::error::{Result, error};

/// Displayed without its password and query, either of which may be a secret.
#[derive(Clone, Debug)]
pub(crate) struct Url {
    text: String,
    verify_certificate: bool,
}

impl Url {
    /// `None` unless it is an HTTP or FTP address.
    pub fn parse(text: &str, verify_certificate: bool) -> Option<Self> {
        let scheme = text.split_once("://")?.0.to_lowercase();
        let known = matches!(scheme.as_str(), "http" | "https" | "ftp") && !text.contains(char::is_control);
        known.then(|| Self { text: text.replace(' ', "%20"), verify_certificate })
    }

    /// Fetches into `output`, or with none only asks whether it is there.
    fn command(&self, host: &Reader, output: Option<&str>) -> Result<Command> {
        if host.which("curl").is_some() {
            let address = self.text.replace('\\', "\\\\").replace('"', "\\\"");
            let curl = Command::new("curl")
                .args(["--disable", "--fail", "--silent", "--show-error", "--location", "--globoff"])
                .args(["--proto-redir", "=http,https,ftp", "--connect-timeout", "30", "--speed-time", "120"])
                .args((!self.verify_certificate).then_some("--insecure"))
                .args(output.map_or(vec!["--head"], |path| vec!["--output", path]));
            return Ok(curl.args(["--config", "-"]).stdin(format!("url = \"{address}\"\n")));
        }
        if !host.has_downloader() {
            return Err(error!("cannot download {self}: the host has neither curl nor wget")
                .hint("install one, or put the file in the tree"));
        }
        let wget = Command::new("wget")
            .args(["-q", "-T", "120"])
            .args((!self.verify_certificate).then_some("--no-check-certificate"))
            .args(output.map_or(vec!["--spider"], |path| vec!["-O", path]));
        // BusyBox's wget cannot read an address from its input, so only one with a secret goes that way.
        let is_public = self.to_string() == self.text;
        Ok(if is_public { wget.args(["--", &self.text]) } else { wget.args(["-i", "-"]).stdin(&*self.text) })
    }
}

impl fmt::Display for Url {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, rest) = self.text.split_once("://").unwrap_or_default();
        let after_login = rest.rsplit('@').next().unwrap_or_default();
        let (before_query, _) = rest.split_once('?').unwrap_or((rest, ""));
        // An `@` after a `?` is in the query or follows a password, so neither side can be shown.
        let shown = if rest.len() - after_login.len() > before_query.len() { "..." } else { after_login };
        write!(out, "{scheme}://{}", shown.split('?').next().unwrap_or_default())
    }
}

impl Reader {
    /// Fetches `url` into a scratch file.
    pub fn download(&self, url: &Url) -> Result<NamedTempFile> {
        let file = self.scratch_file(None, "")?;
        let output = self.query(&url.command(self, Some(&file.path().to_string_lossy()))?)?;
        output.checked().map_err(|cause| cause.during(format_args!("cannot download {url}")))?;
        Ok(file)
    }

    pub fn has_downloader(&self) -> bool {
        self.which("curl").or_else(|| self.which("wget")).is_some()
    }

    pub fn can_download(&self, url: &Url) -> Result<bool> {
        Ok(self.query(&url.command(self, None)?)?.succeeded())
    }
}

#[cfg(test)]
mod tests {
    use super::Url;

    #[test]
    fn secrets_are_not_displayed() {
        for (text, shown) in [
            ("https://example.com/a.tar", "https://example.com/a.tar"),
            ("https://me:se/cret@example.com/a?token=secret", "https://example.com/a"),
            ("http://example.com/a?token=x@secret", "http://..."),
        ] {
            assert_eq!(Url::parse(text, true).unwrap().to_string(), shown);
        }
        assert!(Url::parse("http://example.com/\noutput = /x", true).is_none());
    }
}
