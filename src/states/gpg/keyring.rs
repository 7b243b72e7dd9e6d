//! A keyring of GnuPG's, through the host's gpg.

use std::path::Path;

use camino::Utf8PathBuf;

use crate::arguments::{NonEmpty, arguments};
use crate::creation::Creation;
use crate::error::{OrFail, Result, error};
use crate::system::files::Permissions;
use crate::system::process::Command;
use crate::system::{Reader, Writer};

/// Salt's word for each level of trust, gpg's letter, and its number in a file of owner trust.
pub(super) const TRUST: [(&str, &str, u8); 6] = [
    ("expired", "e", 1),
    ("unknown", "-qo", 2),
    ("not_trusted", "n", 3),
    ("marginally", "m", 4),
    ("fully", "f", 5),
    ("ultimately", "u", 6),
];

arguments! {
    /// Whose keys, and which.
    pub(crate) struct Keyring {
        /// The user whose keys they are.
        user: NonEmpty<String>,
        /// GnuPG's directory, in place of that user's own.
        gnupghome: NonEmpty<Utf8PathBuf>,
        /// The absolute path of a keyring, in place of that directory's own.
        keyring: NonEmpty<Utf8PathBuf>,
    }
}

#[derive(Clone, Default)]
pub(super) struct Key {
    pub fingerprint: String,
    pub is_expired: bool,
    /// The letter of how far its owner is trusted.
    pub trust: String,
    pub identities: Vec<String>,
}

impl Key {
    /// `name` is its fingerprint, or its id of 16 digits.
    pub fn is(&self, name: &str) -> bool {
        let digits = name.trim_start_matches("0x").replace(' ', "").to_uppercase();
        digits.len() >= 16 && self.fingerprint.ends_with(&digits)
    }
}

fn parse_keys(listing: &str) -> Vec<Key> {
    let mut keys = Vec::<Key>::new();
    for fields in listing.lines().map(|line| Vec::from_iter(line.split(':'))) {
        match (&fields[..], keys.last_mut()) {
            (["pub", validity, _, _, _, _, _, _, trust, ..], _) => {
                keys.push(Key { is_expired: *validity == "e", trust: (*trust).into(), ..Key::default() })
            }
            (["fpr", _, _, _, _, _, _, _, _, digits, ..], Some(key)) if key.fingerprint.is_empty() => {
                key.fingerprint = (*digits).into()
            }
            (["uid", _, _, _, _, _, _, _, _, name, ..], Some(key)) => {
                key.identities.push(name.replace(r"\x3a", ":"))
            }
            _ => {}
        }
    }
    keys
}

fn gpg(host: &Reader, home: &Path) -> Result<Command> {
    if host.which("gpg").is_none() {
        return Err(error!("the host has no gpg").hint("install gnupg first").lacking(Creation::Unknown));
    }
    Ok(Command::new("gpg").args([
        "--batch",
        "--no-tty",
        "--no-random-seed-file",
        "--homedir",
        &home.to_string_lossy(),
    ]))
}

/// The key `name` among those in `content`, by itself and armoured. The others must not get into a keyring with it.
pub(super) fn picked(host: &Reader, content: &[u8], name: &str) -> Result<Option<(Key, String)>> {
    let home = tempfile::tempdir().or_fail(|| "cannot make a scratch keyring")?;
    let gpg = || gpg(host, home.path()).map(|gpg| gpg.arg("--no-autostart"));
    host.query(&gpg()?.arg("--import").stdin(content))?;
    let keys = parse_keys(&host.query(&gpg()?.args(["--with-colons", "--list-keys"]))?.checked()?.stdout);
    let Some(key) = keys.into_iter().find(|key| key.is(name)) else { return Ok(None) };
    let armoured = host.query(&gpg()?.args(["--armor", "--export", &key.fingerprint]))?.checked()?.stdout;
    Ok(Some((key, armoured)))
}

impl Keyring {
    fn owner(&self, host: &Reader) -> Result<Option<crate::system::accounts::User>> {
        let Some(name) = &self.user.0 else { return host.user_by_id(host.own_ids().0) };
        let missing = || {
            error!("there is no user '{name}'").hint("make it first").lacking(Creation::User(name.clone()))
        };
        host.user(name)?.map(Some).ok_or_else(missing)
    }

    fn home(&self, host: &Reader) -> Result<Utf8PathBuf> {
        let own = host.variable("GNUPGHOME").filter(|_| self.user.0.is_none()).map(Utf8PathBuf::from);
        let usual = self.owner(host)?.map(|user| user.home.join(".gnupg"));
        let home = self.gnupghome.0.clone().or(own).or(usual);
        home.ok_or_else(|| error!("this user has no home").hint("give `gnupghome`"))
    }

    fn command(&self, host: &Reader) -> Result<Command> {
        let keyring =
            self.keyring.0.iter().flat_map(|path| ["--no-default-keyring", "--keyring", path.as_str()]);
        Ok(gpg(host, self.home(host)?.as_std_path())?
            .args(keyring)
            .maybe(self.user.0.as_ref(), Command::user))
    }

    /// gpg would make its files even to look into them. `None` if there are none.
    fn look(&self, host: &Reader, arguments: &[&str]) -> Result<Option<crate::system::process::Output>> {
        let home = self.home(host)?;
        let own = ["pubring.kbx", "pubring.gpg", "public-keys.d/pubring.db"].map(|name| home.join(name));
        if !self
            .keyring
            .0
            .as_ref()
            .map_or(&own[..], std::slice::from_ref)
            .iter()
            .any(|file| host.is_file(file))
        {
            return Ok(None);
        }
        let scratch = tempfile::tempdir().or_fail(|| "cannot make a scratch keyring")?;
        let command = match host.is_file(home.join("trustdb.gpg")) {
            true => self.command(host)?.arg("--no-auto-check-trustdb"),
            false if host.is_directory(&home) => self.command(host)?.args(["--trust-model", "always"]),
            false => gpg(host, scratch.path())?
                .args(self.keyring.0.iter().flat_map(|path| ["--keyring", path.as_str()])),
        };
        host.query(&command.args(arguments)).map(Some)
    }

    pub(super) fn keys(&self, host: &Reader) -> Result<Vec<Key>> {
        let listing =
            self.look(host, &["--with-colons", "--list-keys"])?.map(|output| output.checked()).transpose()?;
        Ok(listing.map_or_else(Vec::new, |output| parse_keys(&output.stdout)))
    }

    pub(super) fn change(&self, host: &Writer, arguments: &[&str], input: &str) -> Result<()> {
        let owner = self.owner(host)?.map(|user| (user.uid, user.gid)).filter(|_| self.user.0.is_some());
        let private =
            Permissions { uid: owner.map(|it| it.0), gid: owner.map(|it| it.1), ..Permissions::mode(0o700) };
        host.make_dirs(self.home(host)?, private)?;
        host.execute(&self.command(host)?.args(arguments).stdin(input))?.checked().map(drop)
    }

    pub(super) fn trust(&self, host: &Writer, fingerprint: &str, level: &str) -> Result<()> {
        self.change(host, &["--import-ownertrust"], &format!("{fingerprint}:{}:\n", trust_level(level)?.2))
    }

    /// The fingerprints of the keys that have made a good signature, and of their primary keys. Without a detached
    /// `signature` it also gives the text that is signed.
    pub fn signers(
        &self,
        host: &Reader,
        file: &str,
        signature: Option<&str>,
    ) -> Result<(Vec<String>, String)> {
        let action = signature
            .map_or(vec!["--decrypt", "--", file], |signature| vec!["--verify", "--", signature, file]);
        let arguments = [
            &["--no-autostart", "--no-auto-key-retrieve", "--logger-file", "/dev/null", "--status-fd", "2"],
            &action[..],
        ]
        .concat();
        let Some(output) = self.look(host, &arguments)? else { return Ok(Default::default()) };
        let signatures =
            output.stderr.split("[GNUPG:] NEWSIG").filter(|own| own.contains("\n[GNUPG:] GOODSIG "));
        let valid =
            signatures.filter_map(|own| own.lines().find_map(|line| line.strip_prefix("[GNUPG:] VALIDSIG ")));
        let signers = valid.flat_map(|line| [line.split(' ').next(), line.rsplit(' ').next()]).flatten();
        let is_one_text = output.stderr.matches("[GNUPG:] PLAINTEXT ").count() <= 1;
        Ok((signers.filter(|_| is_one_text).map(String::from).collect(), output.stdout))
    }
}

pub(super) fn trust_level(level: &str) -> Result<(&'static str, &'static str, u8)> {
    TRUST.into_iter().find(|(name, ..)| *name == level).ok_or_else(|| {
        error!("'{level}' is no level of trust")
            .hint(format!("use {}", TRUST.map(|(name, ..)| name).join(", ")))
    })
}
