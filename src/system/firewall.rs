//! Packet filters.
