//! `win_pki.*`

use super::Entry;
use super::planned::planned;
use crate::arguments::arguments;
use crate::functions::Run;
use crate::functions::plan::{Attempt, Plan, Planner, old_and_new};
use crate::functions::win_pki::Import;
use crate::system::Reader;
use crate::system::certificates::Store;

pub(super) static STATES: &[Entry] =
    &[planned::<Import>("win_pki.import_cert"), planned::<Remove>("win_pki.remove_cert")];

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

impl Planner for Remove {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        let store = Store::new(&self.context, &self.store)?;
        // Windows' own dialog shows it with spaces and an invisible mark in front.
        let thumbprint = self.thumbprint.replace(|it: char| !it.is_ascii_alphanumeric(), "").to_uppercase();
        let plan = Plan::new(format!("Certificate {thumbprint} in {store}"));
        if !host.thumbprints_in(&store)?.contains(&thumbprint) {
            return Ok(plan);
        }
        Ok(plan.step("removed", old_and_new(&thumbprint, ()), move |host| {
            host.remove_certificate(&store, &thumbprint)
        }))
    }
}
