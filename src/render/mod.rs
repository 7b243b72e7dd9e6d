//! The renderer pipeline, and the functions that need no host.
