//! The helper binaries that `build.rs` embedded.

use super::remote::printable;
use crate::error::{Result, error};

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

impl Helper {
    /// What `uname -sm` prints on its hosts.
    pub(super) fn platform(&self) -> String {
        let system = if self.target.contains("-linux-") { "Linux" } else { "Windows" };
        format!("{system} {}", self.target.split('-').next().unwrap_or_default())
    }

    pub(super) fn for_platform(platform: &str) -> Result<&'static Self> {
        embedded_helpers().iter().find(|helper| helper.platform() == platform).ok_or_else(|| {
            let platform = printable(platform.as_bytes());
            error!("this build of brine has no helper for {platform}").hint(
                match platform.strip_prefix("Linux ") {
                    Some(cpu @ ("x86_64" | "aarch64")) => {
                        format!(
                            "run `rustup target add {cpu}-unknown-linux-musl` and `cargo build --release`"
                        )
                    }
                    _ => "only raw commands (-r) work on this host".to_owned(),
                },
            )
        })
    }
}
