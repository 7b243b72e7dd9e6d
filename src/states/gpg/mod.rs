//! `gpg.*`: public keys in GnuPG's keyrings.

mod functions;
pub(crate) mod keyring;

use crate::arguments::{NonEmpty, Sources, arguments};
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, state};
use crate::error::{Result, error};
use crate::states::file::source::Request;
use crate::value::{Map, Value, map};
use keyring::{Key, Keyring, picked, trust_level};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[state::<Absent>("gpg.absent"), state::<Present>("gpg.present")];

const LARGEST_SOURCE: u64 = 64 << 20;

arguments! {
    /// Ensures that a keyring has some public keys, and fetches one again when it has expired.
    struct Present {
        /// The key's fingerprint, or its id of 16 digits.
        name: String,
        /// Several keys, in place of `name`.
        keys: Vec<String>,
        ring: ..Keyring,
        /// The server to ask.
        keyserver: String = "keys.openpgp.org",
        /// `unknown`, `not_trusted`, `marginally`, `fully` or `ultimately`.
        trust: NonEmpty<String>,
        /// Files to look in if the server does not give a key. Only the keys that are named are taken.
        source: Sources<Vec<String>>,
        /// Do not ask the server.
        skip_keyserver: bool = false,
        /// Take the keys from this text alone.
        text: NonEmpty<String>,
    }
    lacks: subkey_maxage
}

fn named<'a>(name: &'a String, keys: &'a [String]) -> &'a [String] {
    if keys.is_empty() { std::slice::from_ref(name) } else { keys }
}

impl Present {
    fn fetch(&self, on: &Apply, name: &str, is_known: bool) -> Result<()> {
        let mut failure =
            error!("no source has the key {name}{}", if is_known { " with a later expiry" } else { "" });
        if self.text.0.is_none() && !self.skip_keyserver {
            match self.ring.change(on.host, &["--keyserver", &self.keyserver, "--recv-keys", "--", name], "")
            {
                Ok(()) => return Ok(()),
                Err(cause) => failure = cause,
            }
        }
        let read = |source: &String| {
            let request = Request { sources: &[source.into()], skip_verify: true, ..Request::default() };
            request.find(on.host, on.run).ok()??.payload.bytes(on.host, on.run, LARGEST_SOURCE).ok()?
        };
        let files = self.source.iter().filter(|_| self.text.0.is_none()).filter_map(read);
        for content in self.text.0.clone().map(Vec::from).into_iter().chain(files) {
            if let Some((_, armoured)) =
                picked(on.host, &content, name)?.filter(|(key, _)| !(is_known && key.is_expired))
            {
                return self.ring.change(on.host, &["--import"], &armoured);
            }
        }
        Err(failure.hint("check `source`, `text` and `keyserver`"))
    }

    /// What differs in a key, as it is reported.
    fn differences(&self, key: Option<&Key>) -> Result<Map> {
        let mut changes = match key {
            None => map! { "added" => true },
            Some(key) if key.is_expired => map! { "refresh" => true },
            Some(_) => Map::new(),
        };
        if let Some(level) = &self.trust.0
            && !trust_level(level)?.1.contains(key.map_or("-", |key| &key.trust))
        {
            changes.set("trust", level);
        }
        Ok(changes)
    }
}

impl State for Present {
    type Change = Map;

    fn check(&self, on: &Inspect) -> Result<Verdict<Map>> {
        if self.skip_keyserver && self.text.0.is_none() && self.source.is_empty() {
            return Err(error!("nothing gives the keys").hint("give `source` or `text`"));
        }
        let (known, mut changes) = (self.ring.keys(on.host)?, Map::new());
        for name in named(&self.name, &self.keys) {
            if !(Key { fingerprint: name.replace(' ', "").to_uppercase(), ..Key::default() }).is(name) {
                return Err(error!("'{name}' does not single out a key")
                    .hint("give its fingerprint, or its id of 16 digits"));
            }
            let own = self.differences(known.iter().find(|key| key.is(name)))?;
            changes.extend((!own.is_empty()).then(|| (name.into(), own.into())));
        }
        if changes.is_empty() {
            return Ok(Verdict::in_place("The keyring has the keys"));
        }
        Ok(Verdict::change(changes.clone(), "The keyring would be changed", changes))
    }

    fn apply(&self, due: Map, on: &mut Apply) -> Result<String> {
        for (name, wanted) in due {
            let (name, is_new, is_stale) =
                (name.to_string(), wanted.get("added").is_some(), wanted.get("refresh").is_some());
            if is_new || is_stale {
                self.fetch(on, &name, is_stale)?;
            }
            let key = self.ring.keys(on.host)?.into_iter().find(|key| key.is(&name));
            let key = key.ok_or_else(|| {
                error!("gpg has not taken the key {name}")
                    .hint("give a `source` that has it with its user id")
            })?;
            if is_new {
                on.changed(&name, map! { "added" => true });
            }
            if key.is_expired {
                return Err(error!("the key {name} is expired").hint("give a newer copy of it"));
            }
            if let Some(level) = wanted.get("trust") {
                self.ring.trust(on.host, &key.fingerprint, &level.to_string())?;
            }
            on.changed(name, wanted);
        }
        Ok("The keyring was changed".into())
    }
}

arguments! {
    /// Takes public keys out of a keyring.
    struct Absent {
        /// The key's fingerprint, or its id of 16 digits.
        name: String,
        /// Several keys, in place of `name`.
        keys: Vec<String>,
        ring: ..Keyring,
        /// Remove the file `keyring` once it has no keys.
        keyring_absent_if_empty: bool = false,
    }
}

struct Removal {
    fingerprints: Vec<String>,
    changes: Map,
}

impl State for Absent {
    type Change = Removal;

    fn check(&self, on: &Inspect) -> Result<Verdict<Removal>> {
        let (names, known) = (named(&self.name, &self.keys), self.ring.keys(on.host)?);
        if let Some(short) = names.iter().find(|name| {
            name.len() < 16 && known.iter().any(|key| key.fingerprint.ends_with(&name.to_uppercase()))
        }) {
            return Err(error!("'{short}' does not single out a key")
                .hint("give its fingerprint, or its id of 16 digits"));
        }
        let doomed = known.iter().filter(|key| names.iter().any(|name| key.is(name)));
        let fingerprints = Vec::from_iter(doomed.map(|key| key.fingerprint.clone()));
        let deleted: Value = names.iter().filter(|name| known.iter().any(|key| key.is(name))).collect();
        let mut changes = Map::from_iter(deleted.is_truthy().then_some(("deleted", deleted)));
        let is_emptied =
            |file: &&camino::Utf8PathBuf| fingerprints.len() == known.len() && on.host.is_file(*file);
        if let Some(file) =
            self.ring.keyring.0.as_ref().filter(|_| self.keyring_absent_if_empty).filter(is_emptied)
        {
            changes.set("removed", file);
        }
        if changes.is_empty() {
            return Ok(Verdict::in_place("The keyring has none of the keys"));
        }
        Ok(Verdict::change(
            Removal { fingerprints, changes: changes.clone() },
            "The keys would be removed",
            changes,
        ))
    }

    fn apply(&self, Removal { fingerprints, changes }: Removal, on: &mut Apply) -> Result<String> {
        for fingerprint in &fingerprints {
            self.ring.change(on.host, &["--yes", "--delete-keys", fingerprint], "")?;
            on.changed("deleted", changes.get("deleted"));
        }
        changes.text("removed").map_or(Ok(()), |file| on.host.remove(file))?;
        on.changes = changes;
        Ok("The keys were removed".into())
    }
}
