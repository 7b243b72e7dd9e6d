//! The certificate stores of Windows. Every use of them on another system is an error.

#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(unix, path = "unix.rs")]
mod os;

use std::fmt;

use crate::error::{OrFail, Result, error};
use crate::system::{Reader, Writer};

#[derive(Clone)]
pub(crate) struct Store {
    of_machine: bool,
    name: String,
}

/// What a `.cer` or `.pfx` file holds.
#[cfg_attr(unix, expect(dead_code, reason = "only Windows reads it"))]
pub(crate) struct CertificateFile {
    pub bytes: Vec<u8>,
    /// `Some` for a `.pfx`.
    pub password: Option<String>,
}

impl Store {
    pub fn new(context: &str, name: &str) -> Result<Self> {
        let of_machine = context.eq_ignore_ascii_case("LocalMachine");
        if !of_machine && !context.eq_ignore_ascii_case("CurrentUser") {
            return Err(
                error!("'{context}' is not a certificate context").hint("use LocalMachine or CurrentUser")
            );
        }
        Ok(Self { of_machine, name: name.to_owned() })
    }
}

impl fmt::Display for Store {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, r"Cert:\{}\{}", if self.of_machine { "LocalMachine" } else { "CurrentUser" }, self.name)
    }
}

impl CertificateFile {
    pub fn thumbprints(&self) -> Result<Vec<String>> {
        os::thumbprints_of(self)
            .or_fail(|| "cannot read the certificate")
            .map_err(|cause| cause.hint("check `cert_format` and `password`"))
    }
}

impl Reader {
    /// In capitals, as Windows shows them.
    pub fn thumbprints_in(&self, store: &Store) -> Result<Vec<String>> {
        os::thumbprints_in(store).or_fail(|| format!("cannot read {store}"))
    }
}

impl Writer {
    pub fn import_certificate(&self, store: &Store, file: &CertificateFile, exportable: bool) -> Result<()> {
        os::import(store, file, exportable).or_fail(|| format!("cannot add to {store}"))
    }

    pub fn remove_certificate(&self, store: &Store, thumbprint: &str) -> Result<()> {
        os::remove(store, thumbprint).or_fail(|| format!("cannot remove {thumbprint} from {store}"))
    }
}
