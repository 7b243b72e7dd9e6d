//! Windows hosts.
