//! Passwords and their ageing. A hash reaches a program only on its standard input.

use sha_crypt::{PasswordHasher, PasswordVerifier, ShaCrypt};

use super::USER;
use super::lookup::read_database;
use crate::error::{OrFail, Result, error};
use crate::system::process::Command;
use crate::system::{Reader, Writer};

/// A line of /etc/shadow.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Shadow {
    pub hash: String,
    days: [i64; 6],
}

/// The numeric fields of /etc/shadow, in their order there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ageing {
    LastChange,
    Minimum,
    Maximum,
    Warning,
    Inactive,
    Expiry,
}

impl Default for Shadow {
    /// A new account's: no password, and no ageing.
    fn default() -> Self {
        Self { hash: "!".into(), days: [-1; 6] }
    }
}

impl Shadow {
    /// -1 where the field is empty.
    pub fn days(&self, field: Ageing) -> i64 {
        self.days[field as usize]
    }
}

impl Reader {
    pub fn shadow(&self, name: &str) -> Result<Option<Shadow>> {
        struct Lines(String);
        let lines = self.cached(|| read_database("shadow").map(Lines))?;
        Ok(lines.0.lines().find_map(|line| {
            let mut fields = line.split(':');
            fields.next().filter(|first| *first == name)?;
            let hash = fields.next()?.to_owned();
            let days =
                std::array::from_fn(|_| fields.next().and_then(|days| days.parse().ok()).unwrap_or(-1));
            Some(Shadow { hash, days })
        }))
    }
}

impl Writer {
    pub fn set_password_hash(&self, name: &str, hash: &str) -> Result<()> {
        check_hash(hash)?;
        let user =
            self.user(name)?.ok_or_else(|| error!("there is no user {name}").hint("create it first"))?;
        self.administer(
            USER.of(name),
            Command::new("chpasswd").arg("--encrypted").stdin(format!("{}:{hash}\n", user.name)),
        )
    }

    pub fn clear_password(&self, name: &str) -> Result<()> {
        self.administer(USER.of(name), Command::new("passwd").args(["-d", "--", name]))
    }

    pub fn lock_password(&self, name: &str, lock: bool) -> Result<()> {
        self.administer(
            USER.of(name),
            Command::new("usermod").args([if lock { "--lock" } else { "--unlock" }, "--", name]),
        )
    }

    pub fn set_ageing(&self, name: &str, settings: &[(Ageing, i64)]) -> Result<()> {
        let options = settings.iter().map(|(field, days)| {
            let option = match field {
                Ageing::LastChange => "lastday",
                Ageing::Minimum => "mindays",
                Ageing::Maximum => "maxdays",
                Ageing::Warning => "warndays",
                Ageing::Inactive => "inactive",
                Ageing::Expiry => "expiredate",
            };
            format!("--{option}={days}")
        });
        self.administer(USER.of(name), Command::new("chage").args(options).args(["--", name]))
    }
}

/// Refuses what would spill into another field or line of /etc/shadow.
pub(crate) fn check_hash(hash: &str) -> Result<()> {
    if hash.contains(|character: char| character == ':' || character.is_control()) {
        return Err(error!("the password's hash holds a colon or a line break")
            .hint("give the hash alone, or a plain password with `hash_password: True`"));
    }
    Ok(())
}

/// `current` if that is already a SHA-crypt hash of `password`, or else a new SHA-512 one.
pub(crate) fn hash_password(password: &str, current: &str) -> Result<String> {
    // SHA-crypt's work grows with the square of the length. This is libxcrypt's limit.
    const LONGEST: usize = 511;
    if password.len() > LONGEST {
        return Err(error!("the password is longer than {LONGEST} bytes").hint("shorten it"));
    }
    if ShaCrypt::SHA512.verify_password(password.as_bytes(), current).is_ok() {
        return Ok(current.to_owned());
    }
    // Twelve bytes make the sixteen characters of salt that crypt(3) reads.
    let salt = sha_crypt::password_hash::try_generate_salt().or_fail(|| "cannot make a salt")?;
    let hash = ShaCrypt::SHA512.hash_password_with_salt(password.as_bytes(), &salt[..12]);
    Ok(hash.or_fail(|| "cannot hash the password")?.as_str().to_owned())
}
