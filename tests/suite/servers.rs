//! States for servers.
