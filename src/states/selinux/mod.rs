//! `selinux.*`

mod functions;
mod labels;
mod policy;
mod tools;

use crate::contract::{Family, Risk, StateEntry, state};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], risk: Risk::Login, ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    state::<policy::Boolean>("selinux.boolean"),
    state::<labels::FileRuleAbsent>("selinux.fcontext_policy_absent"),
    state::<labels::Applied>("selinux.fcontext_policy_applied"),
    state::<labels::FileRule>("selinux.fcontext_policy_present"),
    state::<policy::Mode>("selinux.mode"),
    state::<policy::Module>("selinux.module"),
    state::<policy::Install>("selinux.module_install"),
    state::<policy::Remove>("selinux.module_remove"),
    state::<labels::PortRuleAbsent>("selinux.port_policy_absent"),
    state::<labels::PortRule>("selinux.port_policy_present"),
];
