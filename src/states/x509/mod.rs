//! `x509.*`: keys, certificates, requests and revocation lists, with the arguments of Salt's `x509_v2`.

mod asn1;
#[cfg(feature = "controller")]
mod authority;
mod bundle;
mod certificate;
mod extensions;
mod functions;
mod issue;
mod key;
mod material;
mod name;
mod place;
mod private_key;
mod request;
mod revocation;

use crate::contract::{Family, StateEntry, undoable};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    runs_commands: false,
    #[cfg(feature = "controller")]
    on_controller: Some(authority::answer),
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<certificate::Managed>("x509.certificate_managed"),
    undoable::<revocation::Managed>("x509.crl_managed"),
    undoable::<request::Managed>("x509.csr_managed"),
    undoable::<place::Pem>("x509.pem_managed"),
    undoable::<private_key::Managed>("x509.private_key_managed"),
];
