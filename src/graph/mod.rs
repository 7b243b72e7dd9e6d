//! From SLS data to a checked, ordered graph of states.
