//! Web requests through the host's curl or wget, since the helper has no TLS.

use std::fmt::Write as _;

use camino::Utf8Path;

use crate::error::{OrFail, Result, error};
use crate::system::Reader;
use crate::system::process::{Command, Output};

const BODY_LIMIT: u64 = 16 << 20;
const CONNECT_SECONDS: &str = "20";
const TOTAL_TIME: std::time::Duration = std::time::Duration::from_secs(3600);

#[derive(Default, PartialEq)]
pub(crate) struct Request {
    pub url: String,
    /// `None` is GET.
    pub method: Option<String>,
    /// Each as `Name: value`.
    pub headers: Vec<String>,
    pub body: Option<String>,
    /// As `user:password`.
    pub credentials: Option<String>,
    pub insecure: bool,
    pub ca_bundle: Option<String>,
}

pub(crate) struct Response {
    /// An error says why no whole answer came.
    pub status: Result<u16>,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    /// A configuration for curl's standard input, which keeps tokens and passwords out of its argv.
    fn for_curl(&self) -> Result<String> {
        if self.headers.iter().chain(&self.method).any(|text| text.contains(['\r', '\n'])) {
            return Err(error!("a header or the method has a line break in it").hint("remove it"));
        }
        let is_head = self.method.as_deref() == Some("HEAD");
        // Naming POST would make curl repeat it after a redirect that asks for GET.
        let implied = is_head || (self.method.as_deref() == Some("POST") && self.body.is_some());
        let options = [
            ("url", Some(&self.url)),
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
            [(self.insecure, "insecure\n"), (is_head, "head\n")].iter().filter(|it| it.0).map(|it| it.1),
        );
        Ok(text)
    }
}

impl Reader {
    /// Follows redirects. An error means that the request could not even be tried.
    pub fn http(&self, request: &Request) -> Result<Response> {
        if !request.url.starts_with("http://") && !request.url.starts_with("https://") {
            return Err(error!("the URL is not a web address").hint("start it with https:// or http://"));
        }
        let scratch = self.scratch_file(None, "")?;
        let file = Utf8Path::from_path(scratch.path())
            .ok_or_else(|| error!("the temporary folder's name is not UTF-8"))?;
        let output =
            if self.which("curl").is_some() { self.curl(request, file)? } else { self.wget(request, file)? };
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
        let is_head = request.method.as_deref() == Some("HEAD");
        Ok(Response { status, headers, body: self.read(file)?.filter(|_| !is_head).unwrap_or_default() })
    }

    fn curl(&self, request: &Request, file: &Utf8Path) -> Result<Output> {
        let command = Command::new("curl")
            .args(["-q", "--silent", "--show-error", "--globoff", "--location", "--proto", "=http,https"])
            .args(["--connect-timeout", CONNECT_SECONDS, "--max-filesize", &BODY_LIMIT.to_string()])
            .args(["--dump-header", "-", "--output", file.as_str(), "--config", "-"]);
        self.query(&command.stdin(request.for_curl()?).timeout(TOTAL_TIME))
    }

    /// Keeps to what BusyBox's wget can do too.
    fn wget(&self, request: &Request, file: &Utf8Path) -> Result<Output> {
        let is_plain = *request
            == Request { url: request.url.clone(), insecure: request.insecure, ..Request::default() };
        let has_password = request.url.split('/').nth(2).is_some_and(|authority| authority.contains('@'));
        if !is_plain || has_password || self.which("wget").is_none() {
            return Err(error!("this request needs curl, which the host lacks").hint("install curl"));
        }
        let command = Command::new("wget").args(["-q", "-S", "-O", file.as_str()]);
        let command = command.args(request.insecure.then_some("--no-check-certificate"));
        self.query(&command.arg(&request.url).timeout(TOTAL_TIME))
    }
}

/// The status and headers of the last answer in a chain of redirects.
fn last_answer(transcript: &str) -> (Option<u16>, Vec<(String, String)>) {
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
