//! Reaches a host over SSH and starts the helper there.
