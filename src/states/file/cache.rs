//! `file.cached` and `file.not_cached`.

use super::access::Access;
use super::change::{FileChange, Operation};
use super::signing::Signing;
use super::source::{Payload, Request};
use super::write::Manner;
use crate::arguments::{Checksums, Source, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::Result;
use crate::states::cp::place_in_cache;
use crate::system::files::{Permissions, local_path};
use crate::value::map;

arguments! {
    /// Keeps a copy of a file in the host's cache, where `cp.is_cached` finds it.
    pub(super) struct Cached {
        /// A `salt://` or web address. A path on the host is only checked.
        name: Source<String>,
        /// For a download: `sha256=DIGEST`, a bare digest, or the location of a file of checksums.
        source_hash: Checksums<Option<String>>,
        /// The name to look for in that file of checksums.
        source_hash_name: Option<String>,
        /// Download without a `source_hash`, on every run.
        skip_verify: bool = false,
        /// The environment.
        saltenv: Option<String>,
        /// The same as `skip_verify`, where there is no `source_hash`.
        use_etag: bool = false,
        signing: ..Signing,
    }
}

impl State for Cached {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let request = Request {
            sources: &[self.name.as_str().into()],
            hash: self.source_hash.as_deref(),
            hash_name: self.source_hash_name.as_deref(),
            target_name: None,
            skip_verify: self.skip_verify || (self.use_etag && self.source_hash.is_none()),
            skip_certificate: false,
            signing: Some(&self.signing),
        };
        if let Some(awaited) = request.awaited(on.host, on.run)? {
            return FileChange::awaiting(on.host, &awaited)?.verdict(on.host);
        }
        let mut payload = request.require(on.host, on.run)?.payload;
        self.signing.check_source((on.host, on.run), &mut payload, &request)?;
        if matches!(payload, Payload::Local(..)) {
            return payload
                .fetch(on.host, on.run)
                .map(|()| FileChange::idle(format!("{} is on the host", self.name)))?
                .verdict(on.host);
        }
        let (place, new) =
            (place_in_cache(&self.name, self.saltenv.as_deref())?, payload.checksum(on.host, on.run)?);
        let entry = on.host.entry(&place)?;
        let old = entry.as_ref().map(|_| on.host.digest(&place, new.algorithm)).transpose()?;
        let mut plan = FileChange::new(&place);
        plan.ensure_parent(on.host, &place, Some(Permissions::mode(0o700)))?;
        Manner::default().ensure(&mut plan, on, (&place.into(), entry), payload, &Access::default())?;
        plan.report_only(map! { "hash" => map! { "old" => old, "new" => new.hex } });
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

arguments! {
    /// Removes a file from the host's cache.
    pub(super) struct NotCached {
        /// Its `salt://` or web address.
        name: String,
        /// The environment.
        saltenv: Option<String>,
    }
}

impl State for NotCached {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let place = place_in_cache(&self.name, self.saltenv.as_deref())?;
        if local_path(&self.name).is_some() || !on.host.is_file(&place) {
            return FileChange::idle("The file is not in the cache".into()).verdict(on.host);
        }
        let mut plan = FileChange::new(&place);
        plan.verb = "removed";
        plan.add(Operation::Remove(place.into()), map! { "deleted" => true });
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}
