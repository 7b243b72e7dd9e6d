//! Facts about this machine, with Salt's names and values.
