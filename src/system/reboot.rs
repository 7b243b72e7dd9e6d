//! Restarting the machine.
