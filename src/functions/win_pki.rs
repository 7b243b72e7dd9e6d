//! `win_pki.*`

use super::plan::{Attempt, OrError, Plan, Planner, old_and_new};
use super::{Function, Run, entry};
use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::functions::file::source::Payload;
use crate::protocol::Returned;
use crate::system::certificates::{CertificateFile, Store};
use crate::system::{Reader, Writer};
use crate::value::{Map, map};

/// Far more than any chain of certificates.
const LARGEST_FILE: u64 = 4 << 20;

pub(super) static FUNCTIONS: &[super::Entry] =
    &[entry::<Certificates>("win_pki.get_certs"), entry::<Import>("win_pki.import_cert")];

arguments! {
    /// Ensures that a certificate is in one of Windows' stores.
    pub(crate) struct Import {
        /// The file: a path or a `salt://` address.
        name: String,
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

impl Planner for Import {
    fn plan(&self, host: &Reader, run: &dyn Run) -> Attempt<Plan> {
        let store = Store::new(&self.context, &self.store)?;
        let password = match self.cert_format.to_lowercase().as_str() {
            "cer" => None,
            "pfx" => Some(self.password.clone()),
            other => {
                return Err(error!("'{other}' is not a certificate format").hint("use cer or pfx").into());
            }
        };
        let bytes = Payload::at(host, run, &self.name, None)?.bytes(host, run, LARGEST_FILE)?;
        let bytes = bytes
            .ok_or_else(|| error!("{} is too large for a certificate", self.name).hint("check the path"))?;
        let (file, held) = (CertificateFile { bytes, password }, host.thumbprints_in(&store)?);
        let plan = Plan::new(format!("Certificate {} in {store}", self.name));
        let Some(missing) = file.thumbprints()?.into_iter().find(|it| !held.contains(it)) else {
            return Ok(plan);
        };
        let exportable = self.exportable;
        Ok(plan.step("imported", old_and_new((), missing), move |host| {
            host.import_certificate(&store, &file, exportable)
        }))
    }
}

impl Function for Import {
    fn call(self, host: &Writer, run: &dyn Run) -> Result<Returned> {
        self.plan(host, run).or_error()?.perform(host).map(|_| true.into())
    }
}

arguments! {
    /// The certificates in a store, by their thumbprints.
    struct Certificates {
        /// `LocalMachine` or `CurrentUser`.
        context: String = "LocalMachine",
        /// The store.
        store: String = "My",
    }
}

impl Function for Certificates {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        let held = host.thumbprints_in(&Store::new(&self.context, &self.store)?)?;
        Ok(held.iter().map(|it| (it, map! { "thumbprint" => it })).collect::<Map>().into())
    }
}
