//! Rollback.
