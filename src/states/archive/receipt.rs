//! What a state last extracted, kept on the host so that the archive need not travel again.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::formats::Listing;
use crate::error::{OrFail, Result};
use crate::protocol::Blob;
use crate::system::files::{Permissions, folded};
use crate::system::places::Places;
use crate::system::{Reader, Writer};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    version: u32,
    /// Of the archive, as `algorithm=hex`.
    pub digest: String,
    /// The `options` that the listing was made with.
    pub options: String,
    pub listing: Listing,
    /// Whether the state asked that the digest be remembered. Only then may it stand for the files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_vouched: bool,
}

impl Receipt {
    pub fn new(digest: String, options: String, listing: Listing, is_vouched: bool) -> Self {
        Self { version: VERSION, digest, options, listing, is_vouched }
    }

    /// Several states may extract into one directory, and a state's source may move.
    pub fn place(state_id: &str, target: &Utf8Path) -> Result<Utf8PathBuf> {
        let key = Blob::of(format!("{state_id}\0{}", folded(target).display()).as_bytes());
        Ok(Places::cache()?.join("archives").join(hex::encode(key.sha256)))
    }

    /// One that cannot be used is as good as none: the archive itself is then read.
    pub fn load(host: &Reader, place: &Utf8Path) -> Option<Self> {
        Self::parse(&host.read(place).ok()??)
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice::<Self>(bytes).ok().filter(|receipt| receipt.version == VERSION)
    }

    pub fn save(&self, host: &Writer, place: &Utf8Path) -> Result<()> {
        let bytes = serde_json::to_vec(self).or_fail(|| "cannot record the archive")?;
        host.make_dirs(place.parent().unwrap_or(place), Permissions::mode(0o700))?;
        host.replace_file(place, &bytes[..], Permissions::mode(0o600))
    }
}

#[cfg(test)]
mod tests {
    use super::Receipt;

    #[test]
    fn the_first_version_stays_readable() {
        let sample = r#"{"version":1,"digest":"md5=00","options":"","listing":{"paths":{"a":"parent","a/b":"directory","a/c":"file","a/d":"link"},"is_dotted":false}}"#;
        assert_eq!(serde_json::to_string(&Receipt::parse(sample.as_bytes()).unwrap()).unwrap(), sample);
        assert!(Receipt::parse(sample.replace(":1,", ":2,").as_bytes()).is_none());
    }
}
