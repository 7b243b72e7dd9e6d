//! Code pages.
