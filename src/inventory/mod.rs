//! Rosters, and which of their hosts a target names.
