//! `win_pki.*` and `certutil.*`: the certificate stores of Windows.

mod certutil;
mod functions;
mod store;

use crate::arguments::arguments;
use crate::contract::steps::Steps;
use crate::contract::{
    Apply, Family, Inspect, Platform, State, StateEntry, Verdict, old_and_new, windows_state,
};
use crate::error::Result;
use functions::Import;
use store::Store;

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Windows,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    windows_state::<certutil::Add>("certutil.add_store"),
    windows_state::<certutil::Delete>("certutil.del_store"),
    windows_state::<Import>("win_pki.import_cert"),
    windows_state::<Remove>("win_pki.remove_cert"),
];

arguments! {
    /// Ensures that a certificate is not in one of Windows' stores.
    struct Remove {
        /// Only a label.
        _name: String,
        /// Its SHA-1 thumbprint.
        thumbprint: String,
        /// `LocalMachine` or `CurrentUser`.
        context: String = "LocalMachine",
        /// The store.
        store: String = "My",
    }
}

impl State for Remove {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let store = Store::new(&self.context, &self.store)?;
        // Windows' own dialog shows it with spaces and an invisible mark in front.
        let thumbprint = self.thumbprint.replace(|it: char| !it.is_ascii_alphanumeric(), "").to_uppercase();
        let plan = Steps::new(format!("Certificate {thumbprint} in {store}"));
        if !host.thumbprints_in(&store)?.contains(&thumbprint) {
            return plan.verdict();
        }
        plan.step("removed", old_and_new(&thumbprint, ()), move |host| {
            host.remove_certificate(&store, &thumbprint)
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
