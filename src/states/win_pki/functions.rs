//! `win_pki.*`

use super::store::{CertificateFile, Store};
use crate::arguments::{Source, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, Run, State, Verdict, functions, old_and_new};
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::states::file::source::Payload;
use crate::system::Writer;
use crate::value::{Map, map};

/// Far more than any chain of certificates.
const LARGEST_FILE: u64 = 4 << 20;

functions! {
    /// The certificates in a store, by their thumbprints.
    "win_pki.get_certs" Certificates {
        /// `LocalMachine` or `CurrentUser`.
        context: String = "LocalMachine",
        /// The store.
        store: String = "My",
    } => get_certs(given, host);

    "win_pki.import_cert" Import => import_cert(given, host, run);
}

arguments! {
    /// Ensures that a certificate is in one of Windows' stores.
    pub(crate) struct Import {
        /// The file: a path or a `salt://` address.
        name: Source<String>,
        /// `cer`, in DER or PEM, or `pfx`.
        cert_format: String = "cer",
        /// `LocalMachine` or `CurrentUser`.
        context: String = "LocalMachine",
        /// The store, such as `My` or `Root`.
        store: String = "My",
        /// Whether the private key of a `pfx` can be exported again.
        exportable: bool = true,
        /// The password of a `pfx`.
        password: String = "",
        /// The environment of a `salt://` file.
        _saltenv: Option<String>,
    }
}

impl State for Import {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let store = Store::new(&self.context, &self.store)?;
        let password = match self.cert_format.to_lowercase().as_str() {
            "cer" => None,
            "pfx" => Some(self.password.clone()),
            other => {
                return Err(error!("'{other}' is not a certificate format").hint("use cer or pfx"));
            }
        };
        let bytes = read_file(host, run, &self.name)?;
        let (file, held) = (CertificateFile { bytes, password }, host.thumbprints_in(&store)?);
        let plan = Steps::new(format!("Certificate {} in {store}", self.name));
        let Some(missing) = file.thumbprints()?.into_iter().find(|it| !held.contains(it)) else {
            return plan.verdict();
        };
        let exportable = self.exportable;
        plan.step("imported", old_and_new((), missing), move |host| {
            host.import_certificate(&store, &file, exportable)
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

pub(super) fn read_file(host: &crate::system::Reader, run: &dyn Run, source: &str) -> Result<Vec<u8>> {
    let bytes = Payload::at(host, run, source, None)?.bytes(host, run, LARGEST_FILE)?;
    bytes.ok_or_else(|| error!("{source} is too large for a certificate").hint("check the path"))
}

fn import_cert(given: Import, host: &Writer, run: &dyn Run) -> Result<Returned> {
    Steps::of(&given, host, run)?.perform(host).map(|_| true.into())
}

fn get_certs(given: Certificates, host: &Writer) -> Result<Returned> {
    let held = host.thumbprints_in(&Store::new(&given.context, &given.store)?)?;
    Ok(held.iter().map(|it| (it, map! { "thumbprint" => it })).collect::<Map>().into())
}
