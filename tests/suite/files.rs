//! Files, archives and downloads.
