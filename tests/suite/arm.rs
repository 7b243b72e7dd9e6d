//! ARM hosts.
