//! Requests to the web services that hold pillar, secrets and lists of hosts.

use std::time::Duration;

use base64::Engine;
use camino::Utf8PathBuf;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use super::file::{MAX_TEXT_BYTES, read_bytes};
use crate::error::{Error, OrFail, Result, error};
use crate::system::network::without_secrets;

const TIMEOUT: Duration = Duration::from_secs(60);

/// Whose certificates are accepted.
pub(crate) enum Trust {
    /// The public authorities, or those in the file that `SSL_CERT_FILE` names.
    Public,
    Authorities(Utf8PathBuf),
    Anyone,
}

pub(crate) struct Client {
    agent: ureq::Agent,
    pub headers: Vec<(String, String)>,
}

pub(crate) struct Answer {
    pub status: u16,
    pub body: String,
    headers: ureq::http::HeaderMap,
    url: String,
}

/// ureq is built without a provider of its own.
#[expect(deprecated, reason = "ring has no post-quantum key exchange")]
pub(crate) fn tls() -> ureq::tls::TlsConfigBuilder {
    TlsConfig::builder().unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
}

impl Client {
    pub fn new(trust: &Trust, headers: Vec<(String, String)>) -> Result<Self> {
        let authorities = match trust {
            Trust::Authorities(path) => Some(path.clone()),
            _ => std::env::var("SSL_CERT_FILE").ok().filter(|path| !path.is_empty()).map(Utf8PathBuf::from),
        };
        let mut tls = tls().disable_verification(matches!(trust, Trust::Anyone));
        if let Some(path) = authorities {
            let mut certificates = Vec::new();
            for item in parse_pem(&read_bytes(&path)?) {
                if let PemItem::Certificate(certificate) = item.or_fail(|| format!("cannot read {path}"))? {
                    certificates.push(certificate);
                }
            }
            tls = tls.root_certs(RootCerts::new_with_certs(&certificates));
        }
        // A redirect would carry the headers, and the secrets in them, to wherever it points.
        let redirects = if headers.is_empty() { 5 } else { 0 };
        let settings = ureq::Agent::config_builder().tls_config(tls.build()).timeout_global(Some(TIMEOUT));
        Ok(Self {
            agent: settings.http_status_as_error(false).max_redirects(redirects).build().into(),
            headers,
        })
    }

    /// Streams a body of any size, exactly as the server has it.
    pub fn download(&self, url: &str, file: &mut dyn std::io::Write) -> Result<()> {
        const LONGEST: Duration = Duration::from_secs(6 * 3600);
        let shown = without_secrets(url);
        let doing = || format!("cannot download {shown}");
        let settings = self.agent.get(url).config().accept_encoding("identity").timeout_global(Some(LONGEST));
        let request = settings.timeout_connect(Some(TIMEOUT)).http_status_as_error(true).build();
        let mut body =
            request.call().or_fail(doing).map_err(|error| error.hint("check the address"))?.into_body();
        std::io::copy(&mut body.as_reader(), file).map(drop).or_fail(doing)
    }

    /// A POST if there is a body, and otherwise a GET.
    pub fn request(&self, url: &str, body: Option<&str>) -> Result<Answer> {
        let shown = without_secrets(url);
        let doing = || format!("cannot get {shown}");
        let start = ureq::http::Request::builder().uri(url);
        let request = self.headers.iter().fold(start, |request, (name, value)| request.header(name, value));
        let sent = match body {
            Some(body) => self.agent.run(request.method("POST").body(body).or_fail(doing)?),
            None => self.agent.run(request.body(()).or_fail(doing)?),
        };
        let mut response = sent
            .or_fail(doing)
            .map_err(|error| error.hint("check the address, and that the service is up"))?;
        let body = response.body_mut().with_config().limit(MAX_TEXT_BYTES).read_to_string().or_fail(doing)?;
        Ok(Answer {
            status: response.status().as_u16(),
            body,
            headers: response.headers().clone(),
            url: shown,
        })
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<String> {
        self.headers.get(name)?.to_str().ok().map(String::from)
    }

    /// The body, if the status is one of success.
    pub fn successful(self) -> Result<String> {
        if (200..300).contains(&self.status) { Ok(self.body) } else { Err(self.failure()) }
    }

    fn failure(&self) -> Error {
        error!("{} answered with status {}", self.url, self.status).hint(match self.status {
            300..400 => "give the address that it redirects to",
            400 | 401 | 403 => "check the credentials, and what they may read",
            _ => "check the address, and the service's log",
        })
    }
}

/// Text as one part of a URL's path.
pub(crate) fn path_segment(text: &str) -> Result<String> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    if matches!(text, "." | "..") {
        return Err(error!("'{text}' cannot be part of a path").hint("use a name"));
    }
    Ok(utf8_percent_encode(text, RESERVED).to_string())
}

/// The value of an `Authorization` header.
pub(crate) fn basic_auth(user: &str, password: &str) -> String {
    format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}")))
}
