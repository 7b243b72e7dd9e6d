//! The operator's keys, each read and unlocked once for all hosts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};
use russh::keys::{Certificate, PrivateKey, PublicKey, decode_secret_key};

use super::algorithms::can_sign;
use super::endpoint::Endpoint;
use super::prompt;
use super::ssh_config::read_file;
use crate::error::{Result, error};
use crate::sync::locked;

pub(super) struct Key {
    /// What to call it in a message.
    pub name: String,
    /// Known even for most locked keys, which lets an agent stand in for them.
    pub public: Option<PublicKey>,
    pub private: Result<Arc<PrivateKey>>,
    /// The one that lies beside it.
    pub certificate: Option<Certificate>,
    locked_text: Option<String>,
    unlocked_by_hand: OnceLock<Option<Arc<PrivateKey>>>,
}

impl Key {
    fn from_text(name: &str, text: &str, passphrase: Option<&str>) -> Self {
        // Keys that have been through a CI system's settings come indented, or with their line breaks escaped.
        let text = text.replace("\\n", "\n").lines().map(str::trim).collect::<Vec<_>>().join("\n") + "\n";
        let sealed = PrivateKey::from_openssh(&text).ok();
        let is_locked = sealed.as_ref().map_or(text.contains("ENCRYPTED"), PrivateKey::is_encrypted);
        let private = match (decode_secret_key(&text, passphrase.filter(|_| is_locked)), passphrase) {
            (Ok(key), _) if can_sign(&key.algorithm()) => Ok(Arc::new(key)),
            (Ok(_), _) => Err(error!("{name} is of a kind that works only through ssh-agent")),
            (Err(_), Some(_)) if is_locked => Err(error!("the passphrase does not unlock {name}")),
            (Err(_), None) if is_locked => Err(error!("{name} needs `priv_passwd` or ssh-agent")),
            (Err(_), _) => Err(error!("{name} is not a private key")),
        };
        let public = private.as_deref().ok().or(sealed.as_ref()).map(|key| key.public_key().clone());
        Self {
            name: name.to_owned(),
            public: public.or_else(|| PublicKey::from_openssh(text.trim()).ok()),
            locked_text: (is_locked && private.is_err()).then_some(text),
            private,
            certificate: None,
            unlocked_by_hand: OnceLock::new(),
        }
    }

    fn from_file(path: &Utf8Path, passphrase: Option<&str>) -> Self {
        let mut key = match read_file(path) {
            Ok(text) => Self::from_text(path.as_str(), &text, passphrase),
            Err(error) => Self { private: Err(error), ..Self::from_text(path.as_str(), "", None) },
        };
        let beside = || PublicKey::from_openssh(read_file(format!("{path}.pub").as_ref()).ok()?.trim()).ok();
        key.public = key.public.or_else(beside);
        key.certificate = read_certificate(format!("{path}-cert.pub").as_ref());
        key
    }

    /// Asks for the passphrase, for the first host that needs it.
    pub fn unlock_by_hand(&self) -> Option<Arc<PrivateKey>> {
        const TRIES: usize = 3;
        let text = self.locked_text.as_ref()?;
        let ask = || prompt::ask(&format!("Passphrase for {}: ", self.name), false).ok();
        let answers = std::iter::from_fn(ask).take(TRIES).take_while(|answer| !answer.is_empty());
        let mut unlocked = answers.filter_map(|answer| decode_secret_key(text, Some(&answer)).ok());
        self.unlocked_by_hand.get_or_init(|| unlocked.next().map(Arc::new)).clone()
    }
}

pub(super) fn read_certificate(path: &Utf8Path) -> Option<Certificate> {
    Certificate::from_openssh(read_file(path).ok()?.trim()).ok()
}

#[derive(PartialEq, Eq, Hash)]
enum Source {
    File(Utf8PathBuf),
    Text(String),
}

/// Where a key comes from, and the passphrase given for it.
type Given = (Source, Option<String>);

#[derive(Default)]
pub(super) struct Keyring(Mutex<HashMap<Given, Arc<Key>>>);

impl Keyring {
    fn load(&self, source: Source, endpoint: &Endpoint) -> Arc<Key> {
        let mut keys = locked(&self.0);
        let entry = keys.entry((source, endpoint.credentials.passphrase.clone()));
        let key = entry.or_insert_with_key(|(source, passphrase)| match source {
            Source::File(path) => Arc::new(Key::from_file(path, passphrase.as_deref())),
            Source::Text(text) => Arc::new(Key::from_text("BRINE_SSH_KEY", text, passphrase.as_deref())),
        });
        key.clone()
    }

    /// The keys that the roster or a configuration names for this host.
    pub fn named(&self, endpoint: &Endpoint) -> Vec<Arc<Key>> {
        let given = &endpoint.credentials;
        let files = given.key_file.iter().chain(&given.salts_key).chain(&endpoint.identity_files);
        let sources =
            given.key_text.iter().cloned().map(Source::Text).chain(files.cloned().map(Source::File));
        sources.map(|source| self.load(source, endpoint)).collect()
    }

    /// The keys that ssh falls back on when it is given none.
    pub fn usual(&self, endpoint: &Endpoint) -> Vec<Arc<Key>> {
        let files = endpoint.usual_keys.iter().filter(|path| path.exists());
        files.map(|path| self.load(Source::File(path.clone()), endpoint)).collect()
    }

    #[cfg(unix)]
    pub fn forget(&self) {
        locked(&self.0).clear();
    }

    /// The key that a later login would offer first.
    pub fn first_public(&self, endpoint: &Endpoint) -> Result<PublicKey> {
        let mut keys = self.named(endpoint).into_iter().chain(self.usual(endpoint));
        keys.find_map(|key| key.public.clone()).ok_or_else(|| {
            error!("there is no key to deploy").hint("make one with ssh-keygen, or name one with --priv")
        })
    }
}
