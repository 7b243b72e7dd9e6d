//! Batches and reboots.
