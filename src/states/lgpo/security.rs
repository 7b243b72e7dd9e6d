//! The policies under "Security Settings", which no template describes.

use super::pol::same;
use super::template::NOT_CONFIGURED;
use super::{audit, secedit};
use crate::arguments::{FromValue, split_names};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::states::reg::functions::{data_of, value_of};
use crate::system::registry::{Data, Hive, Key};
use crate::system::{Reader, Writer};
use crate::value::Value;

const TABLE: &str = include_str!("security.tsv");
const NOT_DEFINED: &str = "Not Defined";
const RIGHTS: &str = "Privilege Rights";

/// A row of the table.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub id: &'static str,
    label: &'static str,
    /// A type of the registry's, `flags`, `audit`, or a section of secedit's files.
    kind: &'static str,
    place: &'static str,
    /// Such as `0=Disabled|1=Enabled`.
    choices: &'static str,
}

pub(super) enum Edit {
    Registry(Key, &'static str, Option<Data>),
    Secedit((&'static str, &'static str, String)),
    Audit(Setting, Option<usize>),
}

pub(super) fn find(name: &str) -> Option<Setting> {
    let all = TABLE.lines().skip(1).map(|row| {
        let mut cells = row.split('\t');
        let [id, label, kind, place, choices] = [(); 5].map(|()| cells.next().unwrap_or_default());
        Setting { id, label, kind, place, choices }
    });
    // "Audit logon events" and its kin differ from the advanced ones only in case.
    let is_exact = |one: &Setting| [one.id, one.label].contains(&name);
    all.clone().find(is_exact).or_else(|| all.clone().find(|one| same(one.id, name) || same(one.label, name)))
}

impl Setting {
    fn choices(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.choices.split('|').filter_map(|choice| choice.split_once('='))
    }

    /// What is stored for a value as a tree writes it.
    fn stored(&self, given: &Value) -> Result<String> {
        let text = match given {
            Value::Bool(flag) if self.choices.starts_with("0=Disabled") => {
                if *flag { "Enabled" } else { "Disabled" }.into()
            }
            _ => given.to_string(),
        };
        let found = self.choices().find(|(stored, label)| same(label, &text) || *stored == text);
        match found {
            Some((stored, _)) => Ok(stored.into()),
            // Only one number has another spelling.
            None if self.choices().count() < 2 => Ok(text),
            None => {
                let all = Vec::from_iter(self.choices().map(|(_, label)| label));
                Err(error!("'{text}' is no choice").hint(format!("give one of: {}", all.join("; "))))
            }
        }
    }

    fn shown(&self, stored: &str) -> Value {
        let text = self.choices().find(|(own, _)| *own == stored).map_or(stored, |(_, label)| label);
        text.parse::<i64>().map_or(text.into(), Value::from)
    }

    fn registry(&self) -> Option<(Key, &'static str)> {
        let (path, name) = self.place.rsplit_once('\\')?;
        Some((Key::new(Hive::LocalMachine, path), name))
    }

    fn holders(&self, host: &Reader) -> Result<Vec<String>> {
        let listed = secedit::read(host)?.get(self.place).unwrap_or_default().to_owned();
        Ok(split_names(&[listed]).iter().map(|name| name.trim_start_matches('*').to_owned()).collect())
    }

    /// As a tree would write it.
    pub fn now(&self, host: &Reader) -> Result<Value> {
        if let Some((key, name)) = self.registry() {
            let Some(data) = host.registry_value(&key, name)? else { return Ok(NOT_DEFINED.into()) };
            return Ok(match (self.kind, data.as_number()) {
                ("flags", Some(number)) => {
                    let is_set = |bits: u64| number & bits == bits && (bits == 0) == (number == 0);
                    self.choices()
                        .filter(|(bits, _)| bits.parse().is_ok_and(is_set))
                        .map(|(_, it)| it)
                        .collect()
                }
                ("REG_BINARY", _) => self.shown(&data.bytes.first().unwrap_or(&0).to_string()),
                _ if self.choices.is_empty() => value_of(&data),
                _ => self.shown(&value_of(&data).to_string()),
            });
        }
        Ok(match self.kind {
            "audit" => match audit::configured(host, self.place)? {
                Some(_) => {
                    audit::in_force(host, self.place)?.and_then(|it| audit::SETTINGS.get(it)).copied().into()
                }
                None => NOT_CONFIGURED.into(),
            },
            RIGHTS => {
                let name = |one: &String| host.sid_of(one).map_or(one.clone(), |sid| host.sid_name(&sid));
                self.holders(host)?.iter().map(name).collect()
            }
            _ => secedit::read(host)?.get(self.place).map_or(NOT_DEFINED.into(), |stored| self.shown(stored)),
        })
    }

    /// `None` if it is as wanted. With `adds`, an account keeps a right that it has.
    pub fn edit(&self, host: &Reader, wanted: &Value, adds: bool) -> Result<Option<Edit>> {
        let is_unset =
            wanted.as_str().is_some_and(|text| same(text, NOT_DEFINED) || same(text, NOT_CONFIGURED));
        if let Some((key, name)) = self.registry() {
            let data = (!is_unset).then(|| self.data(wanted)).transpose()?;
            let meaning = |data: &Option<Data>| data.as_ref().map(|data| (data.kind, value_of(data)));
            let differs = meaning(&host.registry_value(&key, name)?) != meaning(&data);
            return Ok(differs.then_some(Edit::Registry(key, name, data)));
        }
        let value = match self.kind {
            "audit" => return self.audit_edit(host, Some(wanted).filter(|_| !is_unset)),
            RIGHTS if is_unset => self.holders_edit(host, &Value::None, false)?,
            RIGHTS => self.holders_edit(host, wanted, adds)?,
            _ => {
                let stored = self.stored(wanted)?;
                let is_name = self.place.starts_with("New");
                if !is_name && stored.parse::<i64>().is_err() || stored.contains(['"', '\r', '\n']) {
                    return Err(error!("'{stored}' is not allowed").hint(if is_name {
                        "give a name"
                    } else {
                        "give a number"
                    }));
                }
                let differs = secedit::read(host)?
                    .get(self.place)
                    .is_none_or(|now| self.shown(now) != self.shown(&stored));
                differs.then(|| if is_name { format!("\"{stored}\"") } else { stored })
            }
        };
        Ok(value.map(|value| Edit::Secedit((self.kind, self.place, value))))
    }

    fn data(&self, wanted: &Value) -> Result<Data> {
        match self.kind {
            "flags" => {
                let bits =
                    |one| Ok::<u32, crate::error::Error>(self.stored(one)?.parse().unwrap_or_default());
                Ok(Data::dword(
                    wanted.one_or_many().iter().try_fold(0, |sum, one| bits(one).map(|bits| sum | bits))?,
                ))
            }
            "REG_BINARY" => {
                Ok(Data { kind: Data::BINARY, bytes: vec![u8::from(self.stored(wanted)? == "1")] })
            }
            "REG_MULTI_SZ" if wanted.as_str().is_some() => {
                Ok(Data::texts(&split_names(&[wanted.to_string()])))
            }
            "REG_MULTI_SZ" => Ok(Data::texts(&Vec::from_value(wanted.clone())?)),
            kind => data_of(&self.stored(wanted)?.into(), kind),
        }
    }

    fn audit_edit(&self, host: &Reader, wanted: Option<&Value>) -> Result<Option<Edit>> {
        let number = |wanted: &Value| {
            audit::SETTINGS.iter().position(|it| same(it, &wanted.to_string())).ok_or_else(|| {
                error!("'{wanted}' is no choice").hint(format!("give one of: {}", audit::SETTINGS.join("; ")))
            })
        };
        let number = wanted.map(number).transpose()?;
        let is_met = audit::configured(host, self.place)? == number
            && (number.is_none() || audit::in_force(host, self.place)? == number);
        Ok((!is_met).then_some(Edit::Audit(*self, number)))
    }

    fn holders_edit(&self, host: &Reader, wanted: &Value, adds: bool) -> Result<Option<String>> {
        let (wanted, held) = (split_names(&Vec::from_value(wanted.clone())?), self.holders(host)?);
        let joining = host.not_among(&wanted, &held);
        let staying = if adds { held.clone() } else { host.among(&held, &wanted) };
        if joining.is_empty() && staying.len() == held.len() {
            return Ok(None);
        }
        let written = |name: &String| match host.sid_of(name) {
            Some(sid) => Ok(format!("*{sid}")),
            None if held.contains(name) || host.may_appear(&Creation::Group(name.clone())) => {
                Ok(name.clone())
            }
            None => Err(error!("there is no user or group '{name}'")
                .hint("make it first")
                .lacking(Creation::User(name.clone()))),
        };
        Ok(Some(staying.iter().chain(&joining).map(written).collect::<Result<Vec<_>>>()?.join(",")))
    }
}

pub(super) fn apply(host: &Writer, edits: Vec<Edit>) -> Result<()> {
    let mut for_secedit = Vec::new();
    for edit in edits {
        match edit {
            Edit::Registry(key, name, data) => host.set_registry_value(&key, name, data.as_ref())?,
            Edit::Audit(setting, number) => audit::set(host, setting.place, setting.label, number)?,
            Edit::Secedit(setting) => for_secedit.push(setting),
        }
    }
    if for_secedit.is_empty() { Ok(()) } else { secedit::write(host, &for_secedit) }
}
