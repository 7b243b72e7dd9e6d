//! Downloads for hosts that have neither curl nor wget. Only an address that a host's own steps name is fetched.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use camino::Utf8PathBuf;
use tempfile::TempPath;

use super::{ContentStore, Stored};
use crate::error::{OrFail, Result, error};
use crate::protocol::Blob;
use crate::sync::locked;
use crate::system::network::Url;
use crate::tree::web::{Client, Trust};

/// Those that any host may still ask for, so that hosts that run together share one copy and no copy outlives them.
static SHARED: Mutex<Vec<Weak<Download>>> = Mutex::new(Vec::new());

pub(super) type Downloads = HashMap<Url, Arc<Download>>;

pub(super) struct Download {
    url: Url,
    fetched: OnceLock<Result<(Blob, TempPath)>>,
}

impl Download {
    fn shared(url: &Url) -> Arc<Self> {
        let mut shared = locked(&SHARED);
        shared.retain(|download| download.strong_count() > 0);
        shared.iter().filter_map(Weak::upgrade).find(|download| download.url == *url).unwrap_or_else(|| {
            let download = Arc::new(Self { url: url.clone(), fetched: OnceLock::new() });
            shared.push(Arc::downgrade(&download));
            download
        })
    }

    fn fetch(&self) -> Result<(Blob, TempPath)> {
        let failed = || format!("cannot store {}", self.url);
        let mut file = tempfile::Builder::new().prefix("brine-").tempfile().or_fail(failed)?;
        let trust = if self.url.verify_certificate { Trust::Public } else { Trust::Anyone };
        Client::new(&trust, Vec::new())?.download(self.url.with_secrets(), &mut file)?;
        let blob = Blob::of_stream(file.reopen().or_fail(failed)?).or_fail(failed)?;
        Ok((blob, file.into_temp_path()))
    }
}

impl ContentStore<'_> {
    pub(super) fn allow_download(&self, url: Url) {
        locked(&self.downloads).entry(url).or_insert_with_key(Download::shared);
    }

    pub(super) fn download(&self, address: &str, verify_certificate: bool) -> Result<Blob> {
        let download = Url::parse(address, verify_certificate)
            .and_then(|url| locked(&self.downloads).get(&url).cloned());
        let download = download.ok_or_else(|| {
            error!(
                "the host has neither curl nor wget, and the controller fetches only a state's own sources"
            )
            .hint("install curl")
        })?;
        let fetched = download.fetched.get_or_init(|| download.fetch()).as_ref();
        let (blob, file) =
            fetched.map_err(|cause| cause.clone().during("on the controller, as the host lacks curl"))?;
        let path = Utf8PathBuf::try_from(file.to_path_buf()).or_fail(|| "bad temporary directory")?;
        locked(&self.blobs).insert(*blob, Stored::Download(path));
        Ok(*blob)
    }
}
