//! The part of `user.present` that lives in /etc/shadow.

use super::present::Present;
use super::shadow::key;
use crate::error::Result;
use crate::system::accounts::{self, Ageing, Shadow};
use crate::system::{Reader, Writer};
use crate::value::{Map, map};

/// Stands for a hash in `changes`, as in Salt.
pub(super) const REDACTED: &str = "XXX-REDACTED-XXX";

#[derive(Default)]
pub(super) struct PasswordEdits {
    /// Empty for no password at all.
    hash: Option<String>,
    lock: Option<bool>,
    ageing: Vec<(Ageing, i64)>,
}

impl Present {
    /// Whether /etc/shadow, which only root can read, matters to this state.
    pub(super) fn manages_password(&self) -> bool {
        self.password.0.is_some()
            || self.empty_password
            || self.password_lock.is_some()
            || self.ageing().next().is_some()
    }

    /// Each ageing argument that was given: its name, its field and its value.
    pub(super) fn ageing(&self) -> impl Iterator<Item = (&'static str, Ageing, i64)> {
        let arguments = [
            ("date", Ageing::LastChange, self.date.0),
            ("mindays", Ageing::Minimum, self.mindays.0),
            ("maxdays", Ageing::Maximum, self.maxdays.0),
            ("inactdays", Ageing::Inactive, self.inactdays.0),
            ("warndays", Ageing::Warning, self.warndays.0),
            ("expire", Ageing::Expiry, self.expire.0.filter(|day| *day != 0)),
        ];
        arguments.into_iter().filter_map(|(argument, field, days)| Some((argument, field, days?)))
    }

    pub(super) fn password_edits(&self, host: &Reader) -> Result<PasswordEdits> {
        if !self.manages_password() {
            return Ok(PasswordEdits::default());
        }
        let shadow = host.shadow(&self.name)?.unwrap_or_default();
        let hash = self.new_hash(&shadow)?;
        let locked = hash.as_ref().unwrap_or(&shadow.hash).strip_prefix('!');
        let lock = self.password_lock.filter(|lock| match locked {
            None => *lock,
            // With nothing behind the `!`, unlocking would let anyone in.
            Some(behind) => !*lock && !behind.is_empty() && !behind.starts_with('!'),
        });
        // A new hash resets the date of the last change.
        let differs =
            |field, days| shadow.days(field) != days || (field == Ageing::LastChange && hash.is_some());
        let ageing = self.ageing().map(|(_, field, days)| (field, days));
        let ageing = ageing.filter(|(field, days)| differs(*field, *days)).collect();
        Ok(PasswordEdits { hash, lock, ageing })
    }

    fn new_hash(&self, shadow: &Shadow) -> Result<Option<String>> {
        let current = match shadow.hash.strip_prefix('!') {
            Some(behind) if self.password_lock.is_some() && !behind.is_empty() => behind,
            _ => &shadow.hash,
        };
        // `!` is a new account's on Debian, and `!!` on Red Hat.
        let unset = matches!(shadow.hash.as_str(), "!" | "!!");
        let wanted = match &self.password.0 {
            _ if self.empty_password && !(unset && self.password_lock == Some(true)) => String::new(),
            Some(_) if self.empty_password || !(self.enforce_password || unset) => return Ok(None),
            Some(password) if self.hash_password => accounts::hash_password(password, current)?,
            Some(hash) => accounts::check_hash(hash).map(|()| hash.clone())?,
            None => return Ok(None),
        };
        Ok(Some(wanted).filter(|wanted| wanted != current && *wanted != shadow.hash))
    }
}

impl PasswordEdits {
    pub fn describe(&self, host: &Reader, name: &str) -> Result<Map> {
        let mut changes = Map::new();
        if self.hash.is_some() {
            changes.set("passwd", REDACTED);
        }
        if let Some(lock) = self.lock {
            changes.set("password_lock", map! { "old" => !lock, "new" => lock });
        }
        for (field, days) in &self.ageing {
            let old = host.shadow(name)?.map(|shadow| shadow.days(*field));
            changes.set(key(*field), map! { "old" => old, "new" => *days });
        }
        Ok(changes)
    }

    pub fn make(&self, host: &Writer, name: &str) -> Result<()> {
        match (self.hash.as_deref(), self.lock) {
            // In one step, so that an account meant to be locked is never open.
            (Some(hash), Some(true)) => host.set_password_hash(name, &format!("!{hash}"))?,
            (Some(""), _) => host.clear_password(name)?,
            (Some(hash), Some(false)) => host.set_password_hash(name, hash.trim_start_matches('!'))?,
            (Some(hash), None) => host.set_password_hash(name, hash)?,
            (None, Some(lock)) => host.lock_password(name, lock)?,
            (None, None) => {}
        }
        if self.ageing.is_empty() { Ok(()) } else { host.set_ageing(name, &self.ageing) }
    }
}
