//! HTTP to a daemon: over its Unix socket or, through curl, to another machine's with a client certificate.

use std::fmt;
use std::io::{self, Read};

use camino::{Utf8Path, Utf8PathBuf};

use super::Reader;
use super::process::Command;
use crate::error::{OrFail, Result, error};
use crate::value::Value;
use crate::value::json::{self, JsonOptions};

const LARGEST_ANSWER: u64 = 256 << 20;

#[derive(Clone)]
pub(crate) enum Daemon {
    Socket(Utf8PathBuf),
    Remote { url: String, certificate: Utf8PathBuf, key: Utf8PathBuf, authority: Authority },
}

/// What vouches for a remote daemon's certificate.
#[derive(Clone)]
pub(crate) enum Authority {
    System,
    File(String),
    Nobody,
}

pub(crate) enum Body<'a> {
    Json(&'a Value),
    File(&'a Utf8Path),
}

pub(crate) struct Answer {
    pub status: u16,
    pub body: Vec<u8>,
}

impl Answer {
    /// `None` for an empty body.
    pub fn json(&self) -> Result<Value> {
        if self.body.is_empty() { Ok(Value::None) } else { json::loads(&String::from_utf8_lossy(&self.body)) }
    }
}

/// Text as one part of a path, or as one value of a query.
pub(crate) fn escaped(text: &str) -> impl fmt::Display {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    percent_encoding::utf8_percent_encode(text, RESERVED)
}

impl fmt::Display for Daemon {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Socket(path) => path.fmt(out),
            Self::Remote { url, .. } => url.fmt(out),
        }
    }
}

impl Daemon {
    /// `headers` are whole lines. The path is already [`escaped`].
    pub fn ask(
        &self,
        host: &Reader,
        method: &str,
        path: &str,
        headers: &[String],
        body: Body,
    ) -> Result<Answer> {
        let (kind, text) = match body {
            Body::Json(Value::None) => ("json", String::new()),
            Body::Json(value) => ("json", json::dumps(value, &JsonOptions::default())),
            Body::File(_) => ("octet-stream", String::new()),
        };
        let headers = [headers, &[format!("Content-Type: application/{kind}")]].concat();
        let whole = match self {
            Self::Socket(socket) => {
                let (size, content): (_, Box<dyn Read>) = match body {
                    Body::Json(_) => (text.len() as u64, Box::new(text.as_bytes())),
                    Body::File(file) => {
                        (host.followed(file)?.map_or(0, |it| it.size), Box::new(host.open(file)?))
                    }
                };
                // In HTTP/1.0 the answer is never chunked, and ends with the connection.
                let head = format!(
                    "{method} {path} HTTP/1.0\r\nHost: localhost\r\n{}\r\nContent-Length: {size}\r\n\r\n",
                    headers.join("\r\n")
                );
                exchange(socket, head.as_bytes().chain(content))
                    .or_fail(|| format!("cannot reach {socket}"))?
            }
            Self::Remote { url, certificate, key, authority } => {
                let scratch = host.bulk_file("")?;
                let curl = Command::new("curl")
                    .args(["--disable", "--silent", "--show-error", "--globoff", "--http1.1", "--include"])
                    .args(["--noproxy", "*", "--connect-timeout", "30", "--header", "Expect:"])
                    .args(["--request", method, "--cert", certificate.as_str(), "--key", key.as_str()])
                    .args(["--output", &scratch.path().to_string_lossy(), "--url", &format!("{url}{path}")])
                    .args(headers.iter().flat_map(|header| ["--header", header]));
                let curl = match authority {
                    Authority::System => curl,
                    Authority::File(file) => curl.args(["--cacert", file]),
                    Authority::Nobody => curl.arg("--insecure"),
                };
                let curl = match body {
                    Body::Json(_) => curl.args(["--data-binary", "@-"]).stdin(text),
                    Body::File(file) => curl.args(["--upload-file", file.as_str()]),
                };
                host.query(&curl)?
                    .checked()
                    .map_err(|cause| cause.during(format_args!("cannot reach {url}")))?;
                bounded(host.open(scratch.path())?).or_fail(|| format!("cannot read the answer of {url}"))?
            }
        };
        parse(whole).ok_or_else(|| error!("{self} did not answer in HTTP").hint("check the daemon's address"))
    }
}

fn bounded(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(LARGEST_ANSWER + 1).read_to_end(&mut bytes)? as u64 > LARGEST_ANSWER {
        return Err(io::Error::other(format!("the answer is larger than {} MiB", LARGEST_ANSWER >> 20)));
    }
    Ok(bytes)
}

#[cfg(unix)]
fn exchange(socket: &Utf8Path, mut request: impl Read) -> io::Result<Vec<u8>> {
    let mut stream = std::os::unix::net::UnixStream::connect(socket)?;
    io::copy(&mut request, &mut stream)?;
    bounded(stream)
}

#[cfg(windows)]
fn exchange(_: &Utf8Path, _: impl Read) -> io::Result<Vec<u8>> {
    Err(io::ErrorKind::Unsupported.into())
}

fn parse(mut whole: Vec<u8>) -> Option<Answer> {
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut head = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(length) = head.parse(&whole).ok()? else { return None };
    let status = head.code?;
    Some(Answer { status, body: whole.split_off(length) })
}
