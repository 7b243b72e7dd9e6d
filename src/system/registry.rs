//! The Windows registry.
