//! `ssh_auth.*`: the keys that may log in as a user.

use std::collections::{HashMap, HashSet};

use super::key::{Key, first_word, full_kind};
use super::key_file::KeyFile;
use crate::arguments::{NonEmpty, Source, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::states::cmd::script::fetch;
use crate::states::file::text::terminated;
use crate::system::accounts::User;
use crate::value::{Map, map};

arguments! {
    /// Which keys, and whose file.
    pub(super) struct Authorization {
        /// The key in base64, or its whole line. With `source`, any name.
        name: String,
        /// Whose file.
        user: String,
        /// The key's type, unless `name` has it.
        enc: String = "ssh-rsa",
        /// Its comment, unless `name` has one.
        comment: String = "",
        /// A file of keys: a `salt://` or web URL, or a path on the host.
        source: Source<NonEmpty<String>>,
        /// Its options, such as `no-pty`, unless `name` has some. They replace those in `source`.
        options: Vec<String>,
        /// The file, absolute or from the user's home; `%u` is the user and `%h` the home.
        config: String = ".ssh/authorized_keys",
        /// No effect: whole keys are compared.
        _fingerprint_hash_type: Option<String>,
    }
}

impl Authorization {
    fn keys(&self, on: &Inspect) -> Result<Vec<Key>> {
        let options = self.options.join(",");
        match &self.source.0 {
            Some(source) => keys_in(on, source, &options),
            None => Ok(vec![key_named(&self.name, &self.enc, &self.comment, options)?]),
        }
    }

    /// Salt reports under the key, or under the name if there is a `source`.
    fn changes(&self, keys: &[Key], outcome: &str) -> Map {
        let key = keys.first().filter(|_| self.source.0.is_none());
        map! { key.map_or(&self.name, |key| &key.data) => outcome }
    }
}

arguments! {
    /// Lets a public key log in as a user. Other keys stay.
    pub(super) struct Present {
        key: ..Authorization,
    }
}

arguments! {
    /// Takes a public key out of a user's file, whatever its options and comment are.
    pub(super) struct Absent {
        key: ..Authorization,
    }
}

/// A key that the tree has named is the tree's, whoever put it there first.
#[cfg(feature = "controller")]
pub(super) fn claims(
    step: &crate::protocol::Step,
    _: &crate::protocol::StateResult,
    read: &dyn Fn(&str) -> Option<String>,
) -> Vec<crate::contract::Claim> {
    let source = step.arguments.text("source").filter(|source| !source.is_empty());
    let names = match (&*step.full_function(), source) {
        ("ssh_auth.present", None) => vec![step.name.clone()],
        ("ssh_auth.present" | "ssh_auth.manage", Some(source)) => {
            read(source).unwrap_or_default().lines().filter_map(Key::parse).map(|key| key.data).collect()
        }
        ("ssh_auth.manage", None) => {
            let listed = step.arguments.get("ssh_keys").into_iter().flat_map(|keys| keys.one_or_many());
            listed.map(ToString::to_string).collect()
        }
        _ => Vec::new(),
    };
    let keys = names.iter().filter_map(|name| key_named(name, "ssh-rsa", "", String::new()).ok());
    let claim = |key: Key| crate::contract::Claim::new("ssh_auth.absent", &key.data, true);
    keys.map(|key| claim(key).with_those_of(step, &["user", "config"])).collect()
}

fn key_named(name: &str, enc: &str, comment: &str, options: String) -> Result<Key> {
    let name = name.trim();
    if name.contains('\n') {
        return Err(
            error!("`name` has more than one line").hint("give each key under `names`, or use `source`")
        );
    }
    let (data, after) = first_word(name);
    let mut key = Key::parse(name).unwrap_or_else(|| Key {
        prefix: String::new(),
        kind: enc.into(),
        data: data.into(),
        comment: after.into(),
    });
    key.kind = full_kind(&key.kind)?.to_owned();
    if key.prefix.is_empty() {
        key.prefix = options;
    }
    if key.comment.is_empty() {
        key.comment = comment.trim().to_owned();
    }
    Ok(key)
}

fn keys_in(on: &Inspect, source: &str, options: &str) -> Result<Vec<Key>> {
    let text = fetch(source, None, false, on.host, on.run)?.text(on.host, on.run)?;
    let with_options = |key| if options.is_empty() { key } else { Key { prefix: options.into(), ..key } };
    let keys: Vec<_> = text.lines().filter_map(Key::parse).map(with_options).collect();
    if keys.is_empty() {
        return Err(error!("`source` holds no public key").hint("write them as in authorized_keys"));
    }
    Ok(keys)
}

/// Fills in the tokens of sshd's `AuthorizedKeysFile`.
fn expand(config: &str, user: &User) -> Result<String> {
    let (mut path, mut letters) = (String::new(), config.chars());
    while let Some(letter) = letters.next() {
        match (letter == '%').then(|| letters.next()) {
            None | Some(Some('%')) => path.push(letter),
            Some(Some('u')) => path += &user.name,
            Some(Some('h')) => path += user.home.as_str(),
            Some(_) => return Err(error!("`config` has an unknown token").hint("use %u, %h or %%")),
        }
    }
    Ok(path)
}

/// `text` with all of `keys`, and what had to be done if anything.
fn with_keys(text: &str, keys: &[Key]) -> Result<(String, Option<&'static str>)> {
    let wanted: HashMap<_, _> = keys.iter().map(|key| (key.data.as_str(), key)).collect();
    let (mut new, mut seen, mut outcome) = (String::new(), HashSet::new(), None);
    for line in text.split_inclusive('\n') {
        // A tree may have a state for each of thousands of lines.
        let may_be_wanted = !matches!(keys, [only] if !line.contains(&only.data));
        let pair = may_be_wanted
            .then(|| Key::parse(line))
            .flatten()
            .and_then(|old| Some((*wanted.get(old.data.as_str())?, old)));
        seen.extend(pair.as_ref().map(|&(key, _)| &key.data));
        match pair.filter(|(key, old)| *key != old) {
            Some((key, _)) => (new, outcome) = (new + &key.line()?, Some("Updated")),
            None => new += line,
        }
    }
    let missing = keys.iter().filter(|key| seen.insert(&key.data));
    let added: String = missing
        .filter_map(|key| wanted.get(key.data.as_str()))
        .map(|key| key.line())
        .collect::<Result<_>>()?;
    Ok(if added.is_empty() { (new, outcome) } else { (terminated(&new) + &added, outcome.or(Some("New"))) })
}

impl State for Present {
    type Change = (Option<KeyFile>, Map);

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        let keys = self.key.keys(on)?;
        let file = KeyFile::load_to_add(on.host, &self.key.user, |user| expand(&self.key.config, user))?;
        let (text, outcome) = with_keys(file.as_ref().map_or("", |file| &file.text), &keys)?;
        let Some(outcome) = outcome else {
            return Ok(Verdict::in_place(format!("The key is already authorized for {}", self.key.user)));
        };
        let file = file.map(|mut file| {
            file.text = text;
            file
        });
        let creation = file.as_ref().map(|file| Creation::File(file.path.clone()));
        let (comment, changes) =
            (format!("The key would be authorized for {}", self.key.user), self.key.changes(&keys, outcome));
        Ok(Verdict::change((file, changes.clone()), comment, changes).creating(creation))
    }

    fn apply(&self, (file, changes): Self::Change, on: &mut Apply) -> Result<String> {
        file.ok_or_else(|| error!("there is no user '{}'", self.key.user))?.save(on.host)?;
        on.changes = changes;
        Ok(format!("The key was authorized for {}", self.key.user))
    }
}

arguments! {
    /// Lets exactly these keys log in as a user, and takes every other out of the file.
    pub(super) struct Manage {
        /// Each key in base64, or its whole line. An empty list leaves none.
        ssh_keys: Option<Vec<String>>,
        key: ..Authorization,
    }
}

impl State for Manage {
    type Change = (Option<KeyFile>, Map);

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        let Authorization { user, enc, comment, options, config, source, .. } = &self.key;
        let listed = self
            .ssh_keys
            .as_ref()
            .ok_or_else(|| error!("`ssh_keys` is required").hint("give `[]` for none"))?;
        let mut keys = listed
            .iter()
            .map(|line| key_named(line, enc, comment, options.join(",")))
            .collect::<Result<Vec<_>>>()?;
        keys.extend(source.0.as_ref().map(|_| self.key.keys(on)).transpose()?.unwrap_or_default());
        let mut file = KeyFile::load_to_add(on.host, user, |user| expand(config, user))?;
        let (mut kept, mut changes) = (String::new(), Map::new());
        let (wanted, old) = (
            HashSet::<_>::from_iter(keys.iter().map(|key| &key.data)),
            file.as_ref().map_or("", |file| &file.text),
        );
        for line in old.split_inclusive('\n') {
            match Key::parse(line).filter(|key| !wanted.contains(&key.data)) {
                Some(key) => changes.set(key.data, "Removed"),
                None => kept += line,
            }
        }
        let held: HashMap<_, _> =
            kept.lines().filter_map(Key::parse).map(|key| (key.data.clone(), key)).collect();
        let (text, outcome) = with_keys(&kept, &keys)?;
        for key in keys.iter().filter(|key| outcome.is_some() && held.get(&key.data) != Some(key)) {
            changes.set(&key.data, if held.contains_key(&key.data) { "Updated" } else { "New" });
        }
        if changes.is_empty() {
            return Ok(Verdict::in_place(format!("Just these keys are authorized for {user}")));
        }
        file.iter_mut().for_each(|file| file.text.clone_from(&text));
        let creation = file.as_ref().map(|file| Creation::File(file.path.clone()));
        Ok(Verdict::change((file, changes.clone()), format!("The keys of {user} would be changed"), changes)
            .creating(creation))
    }

    fn apply(&self, (file, changes): Self::Change, on: &mut Apply) -> Result<String> {
        file.ok_or_else(|| error!("there is no user '{}'", self.key.user))?.save(on.host)?;
        on.changes = changes;
        Ok(format!("The keys of {} were changed", self.key.user))
    }
}

impl State for Absent {
    type Change = (KeyFile, Map);

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        let keys = self.key.keys(on)?;
        let Some(user) = on.host.user(&self.key.user)? else {
            return Ok(Verdict::in_place(format!("There is no user {}", self.key.user)));
        };
        let mut file = KeyFile::load(on.host, Some(&user), &expand(&self.key.config, &user)?)?;
        let unwanted: HashSet<_> = keys.iter().map(|key| &key.data).collect();
        let stays = |line: &&str| Key::parse(line).is_none_or(|key| !unwanted.contains(&key.data));
        let text: String = file.text.split_inclusive('\n').filter(stays).collect();
        if text == file.text {
            return Ok(Verdict::in_place(format!("The key is not in {}", file.path)));
        }
        file.text = text;
        let (comment, changes) =
            (format!("The key would be removed from {}", file.path), self.key.changes(&keys, "Removed"));
        Ok(Verdict::change((file, changes.clone()), comment, changes))
    }

    fn apply(&self, (file, changes): Self::Change, on: &mut Apply) -> Result<String> {
        file.save(on.host)?;
        on.changes = changes;
        Ok(format!("The key was removed from {}", file.path))
    }
}
