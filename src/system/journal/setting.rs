//! What the journal keeps as text, although it is no file of its own. Each family declares its kinds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, error};
use crate::system::{Reader, Writer};
use crate::value::Value;

/// Each function takes the subject of a [`Setting`].
pub(crate) struct SettingKind {
    /// Journals hold it, so it never changes.
    pub name: &'static str,
    /// Such as `the crontab of root`.
    pub describe: fn(&str) -> String,
    /// Empty if there is no such thing.
    pub read: fn(&Reader, &str) -> Result<String>,
    /// Puts back a text that `read` gave, or removes the thing.
    pub restore: fn(&Writer, &str, Option<&str>) -> Result<()>,
}

impl SettingKind {
    pub fn of(&self, subject: impl Into<String>) -> Setting {
        Setting { kind: self.name.into(), subject: subject.into() }
    }
}

/// Stored as `{kind: subject}`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub(crate) struct Setting {
    kind: String,
    subject: String,
}

type Stored = BTreeMap<String, Value>;

impl From<Setting> for Stored {
    fn from(setting: Setting) -> Self {
        Self::from([(setting.kind, setting.subject.into())])
    }
}

impl TryFrom<Stored> for Setting {
    type Error = Error;

    /// A subject may be stored as a list of its words.
    fn try_from(mut stored: Stored) -> Result<Self> {
        let (kind, words) = stored.pop_first().ok_or_else(|| error!("a setting has no kind"))?;
        Ok(Self { kind, subject: Vec::from_iter(words.one_or_many().iter().map(Value::to_string)).join(" ") })
    }
}

impl Setting {
    fn kind(&self, host: &Reader) -> Result<&'static SettingKind> {
        let found = host.kinds.settings.iter().find(|kind| kind.name == self.kind);
        found.copied().ok_or_else(|| super::unknown_kind(&self.kind))
    }

    pub fn describe(&self, host: &Reader) -> String {
        self.kind(host).map_or_else(|_| self.subject.clone(), |kind| (kind.describe)(&self.subject))
    }

    /// `None` if there is no such thing.
    pub(super) fn read(&self, host: &Reader) -> Result<Option<String>> {
        let text = (self.kind(host)?.read)(host, &self.subject)?;
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(error!("{} is not UTF-8", self.describe(host)));
        }
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    /// `text` is as [`Self::read`] gave it.
    pub fn restore(&self, host: &Writer, text: Option<&str>) -> Result<()> {
        (self.kind(host)?.restore)(host, &self.subject, text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_is_read_as_a_text_or_as_its_words() {
        let read = |json| serde_json::from_str::<Setting>(json).unwrap();
        assert_eq!(read(r#"{"iptables": ["v6", "nat"]}"#), read(r#"{"iptables": "v6 nat"}"#));
        assert_eq!(serde_json::to_string(&read(r#"{"crontab": "root"}"#)).unwrap(), r#"{"crontab":"root"}"#);
    }
}
