//! Mounts, swap and volumes.
