//! Web requests and downloads, through the host's curl or wget, since the helper has no TLS.

use std::fmt::Write as _;

use tempfile::NamedTempFile;

use super::Url;
use crate::error::{OrFail, Result, error};
use crate::system::Reader;
use crate::system::process::{Command, Output};

const BODY_LIMIT: u64 = 16 << 20;
const CONNECT_SECONDS: &str = "30";
const STALL_SECONDS: &str = "120";
const TOTAL_TIME: std::time::Duration = std::time::Duration::from_secs(3600);

pub(crate) struct Request {
    pub url: Url,
    /// `None` is GET.
    pub method: Option<String>,
    /// Each as `Name: value`.
    pub headers: Vec<String>,
    pub body: Option<String>,
    /// As `user:password`.
    pub credentials: Option<String>,
    pub ca_bundle: Option<String>,
}

pub(crate) struct Response {
    /// An error says why no whole answer came.
    pub status: Result<u16>,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// What the answer is wanted for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Only its body, of any size. A bad status is a failure.
    Download,
    /// Its status, its headers and a small body.
    Query,
}

impl Request {
    fn plain(url: &Url, method: Option<&str>) -> Self {
        let (url, method) = (url.clone(), method.map(String::from));
        Self { url, method, headers: Vec::new(), body: None, credentials: None, ca_bundle: None }
    }

    fn is_head(&self) -> bool {
        self.method.as_deref() == Some("HEAD")
    }

    fn curl(&self, file: &str, purpose: Purpose) -> Result<Command> {
        let curl = Command::new("curl")
            .args(["--disable", "--silent", "--show-error", "--globoff", "--location", "--output", file])
            .args(["--connect-timeout", CONNECT_SECONDS, "--config", "-"])
            .stdin(self.for_curl()?);
        Ok(match purpose {
            Purpose::Download => {
                curl.args(["--fail", "--proto", "=http,https,ftp", "--speed-time", STALL_SECONDS])
            }
            Purpose::Query => curl.args([
                "--dump-header",
                "-",
                "--proto",
                "=http,https",
                "--max-filesize",
                &BODY_LIMIT.to_string(),
            ]),
        })
    }

    fn wget(&self, file: &str, purpose: Purpose, is_busybox: bool) -> Result<Command> {
        let has_more = self.body.is_some() || self.credentials.is_some() || self.ca_bundle.is_some();
        // BusyBox's wget takes an address only from its argv, which is no place for a password or a signed link.
        let is_secret = self.url.has_login() || (purpose == Purpose::Download && self.url.has_query());
        let has_method = self.method.is_some() && !self.is_head();
        if has_more || has_method || !self.headers.is_empty() || (is_busybox && is_secret) {
            return Err(error!("this request needs curl, which the host lacks").hint("install curl"));
        }
        let wget = Command::new("wget")
            .args(["-q", "-O", file])
            .args((purpose == Purpose::Query).then_some("-S"))
            .args(self.is_head().then_some("--spider"))
            .args((!self.url.verify_certificate).then_some("--no-check-certificate"));
        let address = self.url.text.as_str();
        // Some builds of BusyBox crash on `-T`.
        Ok(if is_busybox {
            wget.args(["--", address]).timeout(TOTAL_TIME)
        } else {
            wget.args(["-T", STALL_SECONDS, "-i", "-"]).stdin(address)
        })
    }

    /// A configuration for curl's standard input, which keeps tokens and passwords out of its argv.
    fn for_curl(&self) -> Result<String> {
        if self.headers.iter().chain(&self.method).any(|text| text.contains(['\r', '\n'])) {
            return Err(error!("a header or the method has a line break in it").hint("remove it"));
        }
        let is_head = self.is_head();
        // Naming POST would make curl repeat it after a redirect that asks for GET.
        let implied = is_head || (self.method.as_deref() == Some("POST") && self.body.is_some());
        let options = [
            ("url", Some(&self.url.text)),
            ("request", self.method.as_ref().filter(|_| !implied)),
            ("data-raw", self.body.as_ref()),
            ("user", self.credentials.as_ref()),
            ("cacert", self.ca_bundle.as_ref()),
        ];
        let mut text = String::new();
        for (name, value) in
            options.into_iter().chain(self.headers.iter().map(|header| ("header", Some(header))))
        {
            let Some(value) = value else { continue };
            let quoted =
                value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('\r', r"\r");
            let _ = writeln!(text, "{name} = \"{quoted}\"");
        }
        text.extend(
            [(!self.url.verify_certificate, "insecure\n"), (is_head, "head\n")]
                .iter()
                .filter(|it| it.0)
                .map(|it| it.1),
        );
        Ok(text)
    }
}

impl Reader {
    /// Whether [`Self::download`] has a program for it. BusyBox's wget would show a secret in its argv.
    pub fn has_downloader_for(&self, url: &Url) -> bool {
        let is_secret = url.has_login() || url.has_query();
        self.which("curl").is_some() || (self.has_downloader() && !(is_secret && self.wget_is_busybox()))
    }

    pub fn has_downloader(&self) -> bool {
        self.which("curl").or_else(|| self.which("wget")).is_some()
    }

    fn wget_is_busybox(&self) -> bool {
        self.which("wget")
            .is_some_and(|wget| self.real_path(wget).is_ok_and(|real| real.ends_with("busybox")))
    }

    /// Follows redirects, and leaves the body in a scratch file.
    fn transfer(&self, request: &Request, purpose: Purpose) -> Result<(NamedTempFile, Output)> {
        if !self.has_downloader() {
            return Err(error!("cannot fetch {}: the host has neither curl nor wget", request.url)
                .hint("install one"));
        }
        let scratch = self.bulk_file("")?;
        let file = scratch.path().to_string_lossy().into_owned();
        let command = if self.which("curl").is_some() {
            request.curl(&file, purpose)
        } else {
            request.wget(&file, purpose, self.wget_is_busybox())
        };
        let output =
            self.query(&command?.maybe((purpose == Purpose::Query).then_some(TOTAL_TIME), Command::timeout))?;
        Ok((scratch, output))
    }

    pub fn download(&self, url: &Url) -> Result<NamedTempFile> {
        let (file, output) = self.transfer(&Request::plain(url, None), Purpose::Download)?;
        output.checked().map_err(|cause| cause.during(format_args!("cannot download {url}")))?;
        Ok(file)
    }

    pub fn can_download(&self, url: &Url) -> Result<bool> {
        Ok(self.transfer(&Request::plain(url, Some("HEAD")), Purpose::Download)?.1.succeeded())
    }

    /// An error means that the request could not even be tried.
    pub fn http(&self, request: &Request) -> Result<Response> {
        let (scratch, output) = self.transfer(request, Purpose::Query)?;
        if scratch.as_file().metadata().or_fail(|| "cannot read the answer")?.len() > BODY_LIMIT {
            return Err(error!("the answer is larger than {} MiB", BODY_LIMIT >> 20)
                .hint("fetch it with file.managed"));
        }
        let (status, headers) =
            last_answer(if output.stdout.is_empty() { &output.stderr } else { &output.stdout });
        // wget also fails for an answer that came whole but has a bad status.
        let status = status.filter(|status| output.succeeded() || *status >= 400).ok_or_else(|| {
            error!(
                "no answer came: {}",
                output.stderr.trim().lines().last().unwrap_or("the request timed out")
            )
        });
        let body = self.read(scratch.path())?.filter(|_| !request.is_head()).unwrap_or_default();
        Ok(Response { status, headers, body })
    }
}

/// The status and headers of the last answer in a chain of redirects.
pub(super) fn last_answer(transcript: &str) -> (Option<u16>, Vec<(String, String)>) {
    let (mut status, mut headers) = (None, Vec::new());
    for line in transcript.lines().map(str::trim) {
        if line.starts_with("HTTP/") {
            status = line.split(' ').nth(1).and_then(|code| code.parse().ok());
            headers.clear();
        } else if let Some((name, value)) = line.split_once(':') {
            headers.push((name.to_owned(), value.trim().to_owned()));
        }
    }
    (status, headers)
}
