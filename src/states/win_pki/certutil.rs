//! `certutil.*`: certificates in the machine's stores, named by their files.

use super::functions::read_file;
use super::store::{CertificateFile, Store};
use crate::arguments::{Source, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::value::map;

arguments! {
    /// Ensures that a certificate is in one of the machine's stores.
    pub(super) struct Add {
        /// Its file, in the tree or on the host.
        name: Source<String>,
        /// The store, such as `Root` or `TrustedPublisher`.
        store: String,
    }
}

arguments! {
    /// Ensures that a certificate is not in one of the machine's stores.
    pub(super) struct Delete {
        certificate: ..Add,
    }
}

impl Add {
    fn plan(&self, &Inspect { host, run }: &Inspect, wanted: bool) -> Result<Verdict<Steps>> {
        if host.awaits_file(&self.name) {
            return Err(error!("{} is still to be written", self.name)
                .lacking(Creation::File(self.name.as_str().into())));
        }
        let store = Store::new("LocalMachine", &self.store)?;
        let file = CertificateFile { bytes: read_file(host, run, &self.name)?, password: None };
        let (held, plan) =
            (host.thumbprints_in(&store)?, Steps::new(format!("Certificate {} in {store}", self.name)));
        let Some(thumbprint) = file.thumbprints()?.into_iter().find(|it| held.contains(it) != wanted) else {
            return plan.verdict();
        };
        let words = if wanted { "added" } else { "removed" };
        plan.step(words, map! { words => self.name.as_str() }, move |host| match wanted {
            true => host.import_certificate(&store, &file, false),
            false => host.remove_certificate(&store, &thumbprint),
        })
        .verdict()
    }
}

impl State for Add {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        self.plan(on, true)
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

impl State for Delete {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        self.certificate.plan(on, false)
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
