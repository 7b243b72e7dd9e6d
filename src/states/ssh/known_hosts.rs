//! `ssh_known_hosts.*`: the keys that hosts are known by.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;

use super::key::{Key, full_kind};
use super::key_file::KeyFile;
use crate::arguments::{NonEmpty, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{OrFail, Result, error};
use crate::states::file::text::terminated;
use crate::system::Reader;
use crate::system::files::Algorithm;
use crate::system::process::Command;
use crate::value::{Map, Value, map};

/// A host's keys, by the number of their line.
type Stored = BTreeMap<usize, Key>;

fn config<'a>(given: &'a NonEmpty<String>, user: &NonEmpty<String>) -> &'a str {
    given.0.as_deref().unwrap_or(if user.0.is_some() {
        ".ssh/known_hosts"
    } else {
        "/etc/ssh/ssh_known_hosts"
    })
}

/// Asks ssh-keygen, which knows patterns and hashed names. Authorities and revoked keys are left out.
fn find(host: &Reader, text: &str, name: &str, hash_names: bool) -> Result<Stored> {
    if name.is_empty() || name.contains(|letter: char| letter.is_whitespace() || letter == '#') {
        return Err(error!("'{name}' is not the name of a host").hint("give one name or address"));
    }
    if text.is_empty() {
        return Ok(Stored::new());
    }
    let mut copy = host.scratch_file(None, "")?;
    copy.write_all(text.as_bytes()).or_fail(|| "cannot copy the known hosts")?;
    let command = Command::new("ssh-keygen").args(hash_names.then_some("-H"));
    let output = host.query(&command.args(["-F", name, "-f", &copy.path().to_string_lossy()]))?;
    // 1 means that nothing was found.
    let output = if output.code == 1 { output } else { output.checked()? };
    // Each line comes after `# Host NAME found: line NUMBER`, and its marker if it has one.
    let found = output.stdout.lines().zip(output.stdout.lines().skip(1)).filter_map(|(heading, line)| {
        let number = heading.strip_prefix("# Host ")?.trim_end().rsplit(' ').next()?.parse().ok()?;
        Some((number, Key::parse(line)?))
    });
    Ok(found.collect())
}

fn without(text: &str, doomed: &Stored) -> String {
    text.split_inclusive('\n')
        .zip(1..)
        .filter(|(_, number)| !doomed.contains_key(number))
        .map(|(line, _)| line)
        .collect()
}

fn describe<'a>(keys: impl IntoIterator<Item = &'a Key>) -> Value {
    let describe = |key: &Key| map! { "hostname" => &key.prefix, "enc" => &key.kind, "key" => &key.data };
    let described: Vec<Map> = keys.into_iter().map(describe).collect();
    if described.is_empty() { Value::None } else { described.into() }
}

arguments! {
    /// Records a host's key. Without `key` or `fingerprint`, trusts whatever the host offers on each run.
    pub(super) struct Present {
        /// The host.
        name: String,
        /// Whose file; by default the system's.
        user: NonEmpty<String>,
        /// The key's MD5 or SHA-256 digest in hexadecimal. Only the key that has it is recorded. Not read with `key`.
        fingerprint: NonEmpty<String>,
        /// The key in base64, so that the host is not asked. Needs `enc`.
        key: NonEmpty<String>,
        /// The host's port.
        port: NonEmpty<u32>,
        /// The key's type.
        enc: NonEmpty<String>,
        /// The file, absolute or from the user's home.
        config: NonEmpty<String>,
        /// Write the host's name hashed.
        hash_known_hosts: bool = true,
        /// Seconds to wait for the host.
        timeout: u32 = 5_u32,
        /// No effect: a fingerprint's length shows its type.
        _fingerprint_hash_type: Option<String>,
    }
}

impl Present {
    fn recorded_name(&self) -> String {
        let port = self.port.0.filter(|port| *port != 22);
        port.map_or_else(|| self.name.clone(), |port| format!("[{}]:{port}", self.name))
    }

    fn is_pinned(&self) -> bool {
        self.key.0.is_some() || self.fingerprint.0.is_some()
    }

    fn accepts(&self, key: &Key) -> Result<bool> {
        let is_kind = self.enc.0.as_deref().map(full_kind).transpose()?.is_none_or(|kind| kind == key.kind);
        let fits = is_kind && self.key.0.as_ref().is_none_or(|data| data.trim() == key.data);
        let Some(fingerprint) = self.fingerprint.0.as_ref().filter(|_| self.key.0.is_none()) else {
            return Ok(fits);
        };
        let hex = fingerprint.replace(':', "").to_lowercase();
        let algorithm = Algorithm::of_digest(&hex).ok_or_else(|| {
            error!("`fingerprint` is not a digest in hexadecimal").hint("give `key` and `enc` instead")
        })?;
        Ok(fits && key.bytes().is_ok_and(|bytes| algorithm.digest(&*bytes).is_ok_and(|digest| digest == hex)))
    }

    fn accepted(&self, keys: impl IntoIterator<Item = Key>) -> Result<Vec<Key>> {
        keys.into_iter()
            .filter_map(|key| self.accepts(&key).map(|fits| fits.then_some(key)).transpose())
            .collect()
    }

    fn offered(&self, host: &Reader) -> Result<Vec<Key>> {
        let kind = self.enc.0.as_deref().map(full_kind).transpose()?;
        if let Some(data) = &self.key.0 {
            let kind = kind.ok_or_else(|| error!("`key` needs `enc`").hint("add the key's type"))?.into();
            return Ok(vec![Key {
                prefix: self.recorded_name(),
                kind,
                data: data.trim().into(),
                comment: String::new(),
            }]);
        }
        let scan = Command::new("ssh-keyscan")
            .args(["-T", &self.timeout.to_string(), "-p", &self.port.0.unwrap_or(22).to_string()])
            .args(kind.into_iter().flat_map(|kind| ["-t", kind]))
            .args(["--", &self.name]);
        let keys: Vec<_> = host.query(&scan)?.stdout.lines().filter_map(Key::parse).collect();
        if keys.is_empty() {
            return Err(error!("{} offered no key", self.name).hint("check `port` and `enc`, or give `key`"));
        }
        Ok(keys)
    }

    fn wanted(&self, host: &Reader) -> Result<Vec<Key>> {
        let keys = self.accepted(self.offered(host)?)?;
        if keys.is_empty() {
            return Err(error!("no key of {} has this fingerprint", self.name)
                .hint("find out whether the host's key has changed"));
        }
        keys.iter().try_for_each(|key| key.line().map(drop))?;
        Ok(keys)
    }

    fn load(&self, host: &Reader) -> Result<Option<(KeyFile, Stored)>> {
        let config = config(&self.config, &self.user);
        let file = match &self.user.0 {
            Some(user) => KeyFile::load_to_add(host, user, |_| Ok(config.into()))?,
            None => Some(KeyFile::load(host, None, config)?),
        };
        let Some(file) = file else { return Ok(None) };
        let stored = find(host, &file.text, &self.recorded_name(), false)?;
        Ok(Some((file, stored)))
    }
}

impl State for Present {
    type Change = ();

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        let (file, stored) = self.load(on.host)?.unzip();
        let known = self.accepted(stored.iter().flat_map(Stored::values).cloned())?;
        let data = |keys: &[Key]| keys.iter().map(|key| key.data.clone()).collect::<HashSet<_>>();
        if !known.is_empty() {
            let offered = if self.is_pinned() { known.clone() } else { self.wanted(on.host)? };
            if data(&known) == data(&offered) {
                return Ok(Verdict::in_place(format!("The key of {} is already known", self.name)));
            }
            let is_replaced =
                |old: &Key| offered.iter().any(|new| new.kind == old.kind && new.data != old.data);
            if data(&known).is_disjoint(&data(&offered)) || known.iter().any(is_replaced) {
                return Err(error!("{} offers another key than the one that is known", self.name)
                    .hint("if the change is genuine, give the new `fingerprint` or `key`"));
            }
        }
        // A dry run does not ask a host that is not known, since it may not be up yet.
        let new =
            if self.key.0.is_some() { describe(&self.wanted(on.host)?) } else { "what it offers".into() };
        let kind = self.enc.0.as_deref().map(full_kind).transpose()?;
        let at_stake =
            stored.iter().flat_map(Stored::values).filter(|old| kind.is_none_or(|it| it == old.kind));
        let changes = map! { "old" => describe(at_stake), "new" => new };
        Ok(Verdict::change((), format!("The key of {} would be recorded", self.name), changes)
            .creating(file.map(|file| Creation::File(file.path))))
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        let mut keys = self.wanted(on.host)?;
        let (mut file, mut replaced) = self.load(on.host)?.ok_or_else(|| error!("there is no such user"))?;
        if self.is_pinned() || self.enc.0.is_some() {
            replaced.retain(|_, old| keys.iter().any(|key| key.kind == old.kind));
        }
        let lines = |keys: &[Key]| -> Result<String> {
            keys.iter().map(|key| Ok(key.line()?.replace(" \n", "\n"))).collect()
        };
        let readable = find(on.host, &lines(&keys)?, &self.recorded_name(), self.hash_known_hosts)?;
        if readable.len() != keys.len() {
            return Err(
                error!("ssh-keygen cannot read the key of {}", self.name).hint("check `key` and `enc`")
            );
        }
        keys = readable.into_values().collect();
        file.text = terminated(&without(&file.text, &replaced)) + &lines(&keys)?;
        file.save(on.host)?;
        on.changes = map! { "old" => describe(replaced.values()), "new" => describe(&keys) };
        Ok(format!("The key of {} was recorded in {}", self.name, file.path))
    }
}

arguments! {
    /// Forgets every key of a host.
    pub(super) struct Absent {
        /// The host, as `[name]:port` if it is not on port 22.
        name: String,
        /// Whose file; by default the system's.
        user: NonEmpty<String>,
        /// The file, absolute or from the user's home.
        config: NonEmpty<String>,
    }
}

impl State for Absent {
    type Change = (KeyFile, Map);

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        let user = self.user.0.as_deref().map(|name| on.host.user(name)).transpose()?;
        if matches!(user, Some(None)) {
            return Ok(Verdict::in_place("There is no such user"));
        }
        let mut file = KeyFile::load(on.host, user.flatten().as_ref(), config(&self.config, &self.user))?;
        let stored = find(on.host, &file.text, &self.name, false)?;
        if stored.is_empty() {
            return Ok(Verdict::in_place(format!("{} is not in {}", self.name, file.path)));
        }
        file.text = without(&file.text, &stored);
        let changes = map! { "old" => describe(stored.values()), "new" => () };
        Ok(Verdict::change((file, changes.clone()), format!("{} would be forgotten", self.name), changes))
    }

    fn apply(&self, (file, changes): Self::Change, on: &mut Apply) -> Result<String> {
        file.save(on.host)?;
        on.changes = changes;
        Ok(format!("{} was removed from {}", self.name, file.path))
    }
}
