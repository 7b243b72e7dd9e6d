//! The helper binaries that `build.rs` embedded.

use std::io::Read;

use flate2::read::GzDecoder;

use super::remote::excerpt;
use crate::error::{OrFail, Result, error};

pub(crate) struct Helper {
    /// Rust's name for the kind of host that it runs on.
    pub target: &'static str,
    /// Whether it has only the commonest states and functions.
    pub is_basic: bool,
    /// Names the cached copy on a host.
    pub(super) hash: &'static str,
    /// In bytes, once unpacked.
    pub(super) size: usize,
    gzip: &'static [u8],
    /// Smaller forms, best first, each with the program that unpacks it.
    tighter: &'static [(&'static str, &'static [u8])],
}

pub(crate) fn embedded_helpers() -> &'static [Helper] {
    // As a constant, the bytes would be copied to wherever this is inlined.
    static HELPERS: &[Helper] = include!(concat!(env!("OUT_DIR"), "/helpers.rs"));
    HELPERS
}

impl Helper {
    /// What `uname -sm` prints on its hosts.
    pub(super) fn platform(&self) -> String {
        let system = if self.target.contains("-linux-") { "Linux" } else { "Windows" };
        format!("{system} {}", self.target.split('-').next().unwrap_or_default())
    }

    /// The smallest that will do.
    pub(super) fn for_platform(platform: &str, takes_basic: bool) -> Result<&'static Self> {
        let fitting = embedded_helpers().iter().filter(|helper| helper.platform() == platform);
        let fitting = fitting.filter(|helper| takes_basic || !helper.is_basic);
        fitting.min_by_key(|helper| helper.size).ok_or_else(|| {
            let platform = excerpt(platform.as_bytes());
            let target = match platform.split_once(' ') {
                Some(("Linux", cpu @ ("x86_64" | "aarch64"))) => Some(format!("{cpu}-unknown-linux-musl")),
                Some(("Windows", cpu)) => Some(format!("{cpu}-pc-windows-gnu")),
                _ => None,
            };
            error!("this build of brine has no helper for {platform}").hint(match target {
                Some(target) => {
                    format!(
                        "in brine's source, run `scripts/add-targets {target}` and `cargo build --release`"
                    )
                }
                None => "only raw commands (-r) work on this host".to_owned(),
            })
        })
    }

    /// Each form that a host may ask for, best first, with the program that unpacks it.
    pub(super) fn forms(&self) -> impl Iterator<Item = (&'static str, &'static [u8])> {
        self.tighter.iter().copied().chain([("gzip", self.gzip)])
    }

    pub(super) fn unpacked(&self) -> Result<Vec<u8>> {
        let mut program = Vec::with_capacity(self.size);
        GzDecoder::new(self.gzip).read_to_end(&mut program).or_fail(|| "cannot unpack the helper")?;
        Ok(program)
    }
}
