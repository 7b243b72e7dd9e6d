//! Compiles a host's pillar.
