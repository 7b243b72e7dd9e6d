//! HTTP over a local socket.
