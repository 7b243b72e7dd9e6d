//! The helper binaries that `build.rs` embedded.

pub(crate) struct Helper {
    /// Rust's name for the kind of host that it runs on.
    pub target: &'static str,
    /// Names the cached copy on a host.
    pub(super) hash: &'static str,
    /// In bytes, once unpacked.
    pub(super) size: usize,
    pub(super) gzip: &'static [u8],
}

pub(crate) fn embedded_helpers() -> &'static [Helper] {
    include!(concat!(env!("OUT_DIR"), "/helpers.rs"))
}
