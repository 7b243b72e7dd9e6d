//! The arguments that describe a repository. Trees give those of several managers at once, and each takes its own.

use camino::Utf8PathBuf;

use super::functions::RepositoryChange;
use super::keys::{KeyId, KeyOrigin};
use super::{apk, apt, sections};
use crate::arguments::{FromValue, NonEmpty, Sources, arguments};
use crate::contract::Run;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::packages::Family;
use crate::value::Value;

/// A list, or text with commas or spaces between its items.
pub(crate) struct Words(pub Vec<String>);

impl FromValue for Words {
    fn from_value(value: Value) -> Result<Self> {
        let text = Vec::<String>::from_value(value)?.join(" ").replace(',', " ");
        Ok(Self(text.split_whitespace().map(String::from).collect()))
    }
}

arguments! {
    /// Ensures that a repository is defined, with its key.
    pub(crate) struct Definition {
        /// With apt, a line of `sources.list`; with apk, an address; otherwise the repository's id.
        name: String,
        /// On Ubuntu, `OWNER/ARCHIVE` on Launchpad, in place of `name`.
        ppa: NonEmpty<String>,
        /// Whether it is used; by default it is.
        enabled: Option<bool>,
        /// The opposite of `enabled`.
        disabled: Option<bool>,
        /// dnf, yum and zypper: the name that people see.
        humanname: NonEmpty<String>,
        /// The same as `humanname`.
        human_name: NonEmpty<String>,
        /// apt, dnf and yum: comments to write beside it.
        comments: Option<Vec<String>>,
        /// apt: the file to write it in. One that ends in `.sources` has the deb822 form.
        file: NonEmpty<Utf8PathBuf>,
        /// apt: leave no other source in `file`.
        clean_file: bool = false,
        /// apt: take its components out of every other source with this address and suite.
        consolidate: bool = false,
        /// apt: the suite, in place of that in `name`.
        dist: NonEmpty<String>,
        /// apt: the components, in place of those in `name`.
        comps: NonEmpty<Words>,
        /// apt: the architectures, in place of those in `name`.
        architectures: NonEmpty<Words>,
        /// apt: the file of its key, in place of `signed-by` in `name`.
        signedby: NonEmpty<String>,
        /// apt: whether it is used without a signature.
        trusted: Option<bool>,
        /// apt and apk: where its key is, as the `source` of a file.
        key_url: Sources<NonEmpty<String>>,
        /// apt: the key itself.
        key_text: NonEmpty<String>,
        /// apt: the ids or fingerprints of keys to fetch from `keyserver`.
        keyid: NonEmpty<Vec<KeyId>>,
        /// apt: a key server, such as `hkps://keyserver.example.com`.
        keyserver: NonEmpty<String>,
        /// apt: whether a key may be trusted for every source, when this one has no `signed-by`.
        aptkey: bool = true,
        /// Whether `key_url` may be plain `http://`.
        allow_insecure_key: bool = true,
        /// apt: fetch the index after a change (the default). zypper: its `autorefresh`.
        refresh: Option<bool>,
        /// apt: the same as `refresh`.
        refresh_db: Option<bool>,
        /// zypper: fetch the index after a change, and trust the key that signed it.
        gpgautoimport: bool = false,
        /// The environment of a `salt://` key.
        _saltenv: Option<String>,
        /// dnf, yum and zypper: any setting of a `.repo` file, such as `baseurl`. pacman: `baseurl`, `mirrorlist`, `siglevel`.
        .. settings,
    }
    lacks: copr, ppa_auth, basedir, root, uri, uris, suites, types, repo
}

impl Definition {
    /// `by_default` says whether it is to be enabled if the arguments do not; `None` leaves that as it is.
    pub fn plan(&self, host: &Reader, run: &dyn Run, by_default: Option<bool>) -> Result<RepositoryChange> {
        if self.enabled.is_some() && self.enabled == self.disabled {
            return Err(error!("`enabled` and `disabled` contradict each other").hint("keep one"));
        }
        if !self.allow_insecure_key && self.key_url.0.as_ref().is_some_and(|url| url.starts_with("http:")) {
            return Err(error!("`key_url` is plain http").hint("use https, or `allow_insecure_key: True`"));
        }
        let enabled = self.enabled.or(self.disabled.map(|disabled| !disabled)).or(by_default);
        match host.package_family()? {
            Family::Apt => apt::manage(self, enabled, host, run),
            Family::Apk => apk::manage(self, enabled.unwrap_or(true), host, run),
            family => sections::manage(self, enabled, host, family),
        }
    }

    pub(super) fn key(&self) -> Result<Option<KeyOrigin>> {
        KeyOrigin::of(&self.key_url, &self.key_text, &self.keyid, &self.keyserver)
    }
}

arguments! {
    /// Ensures that a repository is not defined. A file that holds nothing else is removed.
    pub(crate) struct Removal {
        /// As for `pkgrepo.managed`.
        name: String,
        /// On Ubuntu, `OWNER/ARCHIVE` on Launchpad, in place of `name`.
        ppa: NonEmpty<String>,
        /// apt: a key to remove with it.
        keyid: NonEmpty<KeyId>,
        /// apt: remove the PPA's key with it.
        keyid_ppa: bool = false,
        /// apt: a file to look in, besides those that apt reads.
        file: NonEmpty<Utf8PathBuf>,
        /// apt: fetch the index after a change.
        refresh_db: bool = false,
    }
    lacks: copr, ppa_auth, basedir, root
}

impl Removal {
    pub fn plan(&self, host: &Reader, run: &dyn Run) -> Result<RepositoryChange> {
        if self.keyid.0.is_some() || self.keyid_ppa {
            super::keys::require_apt(host)?;
        }
        match host.package_family()? {
            Family::Apt => apt::remove(self, host, run),
            Family::Apk => apk::remove(&self.name, host),
            family => sections::remove(&self.name, host, family),
        }
    }
}
