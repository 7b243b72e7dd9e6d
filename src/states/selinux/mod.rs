//! `selinux.*`

mod labels;
mod policy;

use super::Entry;
use super::planned::planned;

pub(super) static STATES: &[Entry] = &[
    planned::<policy::Boolean>("selinux.boolean"),
    planned::<labels::FileRuleAbsent>("selinux.fcontext_policy_absent"),
    planned::<labels::Applied>("selinux.fcontext_policy_applied"),
    planned::<labels::FileRule>("selinux.fcontext_policy_present"),
    planned::<policy::Mode>("selinux.mode"),
    planned::<policy::Module>("selinux.module"),
    planned::<policy::Install>("selinux.module_install"),
    planned::<policy::Remove>("selinux.module_remove"),
    planned::<labels::PortRuleAbsent>("selinux.port_policy_absent"),
    planned::<labels::PortRule>("selinux.port_policy_present"),
];
