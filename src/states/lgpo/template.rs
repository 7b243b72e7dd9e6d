//! One policy of an administrative template: the entries that a setting means, and the setting that entries mean.

use std::ops::RangeInclusive;

use super::pol::{CLEARING, Entry, same};
use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::states::reg::functions::value_of;
use crate::system::registry::Data;
use crate::value::{Map, Value};

pub(super) const NOT_CONFIGURED: &str = "Not Configured";

#[derive(Clone)]
pub(super) struct Policy {
    pub id: String,
    pub label: String,
    /// `Machine`, `User` or `Both`.
    pub class: String,
    pub category: Option<String>,
    pub enabled: Vec<Entry>,
    pub disabled: Vec<Entry>,
    pub elements: Vec<Element>,
}

/// One of its options.
#[derive(Clone)]
pub(super) struct Element {
    pub id: String,
    pub label: String,
    pub key: String,
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone)]
pub(super) enum Kind {
    /// For false, and for true.
    Flag([Vec<Entry>; 2]),
    Number {
        range: RangeInclusive<u64>,
        kind: u32,
    },
    Text {
        kind: u32,
        longest: u64,
    },
    Texts,
    Choice(Vec<(String, Vec<Entry>)>),
    /// All the values of a key.
    List {
        kind: u32,
        prefix: Option<String>,
        has_names: bool,
        is_additive: bool,
    },
}

fn touches(entries: &[Entry], entry: &Entry) -> bool {
    entries.iter().any(|one| entry.is_about(&one.key, one.name.trim_start_matches("**del.")))
}

impl Element {
    fn shown(&self) -> &str {
        if self.label.is_empty() { &self.id } else { &self.label }
    }

    /// What its choices may write.
    fn fixed(&self) -> Vec<Entry> {
        match &self.kind {
            Kind::Flag(both) => both.concat(),
            Kind::Choice(choices) => choices.iter().flat_map(|(_, entries)| entries.clone()).collect(),
            _ => Vec::new(),
        }
    }

    fn owns(&self, entry: &Entry) -> bool {
        match &self.kind {
            Kind::Flag(_) | Kind::Choice(_) => touches(&self.fixed(), entry),
            // Other policies may keep their values in the key of a list that only adds to it.
            Kind::List { prefix: Some(prefix), .. } if !entry.is_removal() => {
                same(&entry.key, &self.key)
                    && entry.name.strip_prefix(prefix).is_some_and(|number| number.parse::<u32>().is_ok())
            }
            Kind::List { .. } => same(&entry.key, &self.key),
            _ => entry.is_about(&self.key, &self.name),
        }
    }

    fn clearing(&self) -> Entry {
        Entry::new(&self.key, CLEARING, Some(Data::text(Data::SZ, " ")))
    }

    fn when_disabled(&self) -> Vec<Entry> {
        match &self.kind {
            Kind::List { .. } => vec![self.clearing()],
            Kind::Flag(_) | Kind::Choice(_) => {
                let removal = |one: Entry| Entry::new(&one.key, one.name.trim_start_matches("**del."), None);
                self.fixed().into_iter().map(removal).collect()
            }
            _ => vec![Entry::new(&self.key, &self.name, None)],
        }
    }

    fn entries(&self, given: &Value) -> Result<Vec<Entry>> {
        let own = |data| Ok(vec![Entry::new(&self.key, &self.name, Some(data))]);
        match &self.kind {
            Kind::Flag(both) => Ok(both[usize::from(bool::from_value(given.clone())?)].clone()),
            Kind::Number { range, kind } => {
                let number = given.to_string().parse::<u64>().ok().filter(|number| range.contains(number));
                let number = number.ok_or_else(|| {
                    error!("{given} is not allowed").hint(format!(
                        "give {} to {}",
                        range.start(),
                        range.end()
                    ))
                })?;
                let size = if *kind == Data::QWORD { 8 } else { 4 };
                own(match *kind {
                    Data::SZ => Data::text(Data::SZ, &number.to_string()),
                    kind => Data { kind, bytes: number.to_le_bytes()[..size].into() },
                })
            }
            Kind::Text { kind, longest } => match String::from_value(given.clone())? {
                text if text.chars().count() as u64 <= *longest => own(Data::text(*kind, &text)),
                _ => Err(error!("the text is too long").hint(format!("give up to {longest} characters"))),
            },
            Kind::Texts => own(Data::texts(&Vec::from_value(given.clone())?)),
            Kind::Choice(choices) => {
                let found = choices.iter().find(|(label, _)| same(label, given.to_string().trim()));
                found.map(|(_, entries)| entries.clone()).ok_or_else(|| {
                    let all = Vec::from_iter(choices.iter().map(|(label, _)| label.as_str()));
                    error!("'{given}' is no choice").hint(format!("give one of: {}", all.join("; ")))
                })
            }
            Kind::List { kind, prefix, has_names, is_additive } => {
                let pairs: Vec<(String, String)> = if *has_names {
                    Map::from_value(given.clone())?
                        .iter()
                        .map(|(name, it)| (name.to_string(), it.to_string()))
                        .collect()
                } else {
                    let name = |number, text: &String| {
                        prefix.as_ref().map_or(text.clone(), |it| format!("{it}{number}"))
                    };
                    let texts = Vec::<String>::from_value(given.clone())?;
                    (1..).zip(texts).map(|(number, text)| (name(number, &text), text)).collect()
                };
                let values = pairs
                    .iter()
                    .map(|(name, text)| Entry::new(&self.key, name, Some(Data::text(*kind, text))));
                Ok((!is_additive).then(|| self.clearing()).into_iter().chain(values).collect())
            }
        }
    }

    fn value(&self, all: &[Entry]) -> Value {
        let holds =
            |entries: &[Entry]| !entries.is_empty() && entries.iter().all(|entry| all.contains(entry));
        let mut own = all.iter().filter(|entry| self.owns(entry) && !entry.is_removal());
        match &self.kind {
            Kind::Flag([_, on]) => holds(on).into(),
            Kind::Choice(choices) => {
                choices.iter().find(|(_, entries)| holds(entries)).map(|(it, _)| it).into()
            }
            Kind::List { has_names: true, .. } => {
                own.map(|it| (&it.name, value_of(&it.data))).collect::<Map>().into()
            }
            Kind::List { .. } => own.map(|entry| value_of(&entry.data)).collect(),
            _ => own.next().map(|entry| value_of(&entry.data)).into(),
        }
    }
}

/// What a setting means for the file.
pub(super) struct Goal {
    pub entries: Vec<Entry>,
    /// Plain `Enabled` leaves the options as they are.
    keeps_options: bool,
}

impl Policy {
    fn owns(&self, entry: &Entry) -> bool {
        self.is_switch(entry) || self.elements.iter().any(|element| element.owns(entry))
    }

    fn is_switch(&self, entry: &Entry) -> bool {
        touches(&self.enabled, entry) || touches(&self.disabled, entry)
    }

    pub fn replaces(&self, goal: &Goal, entry: &Entry) -> bool {
        let is_kept = || goal.keeps_options && !self.is_switch(entry) && !entry.is_removal();
        self.owns(entry) && !is_kept() && !(goal.keeps_options && entry.name == CLEARING)
    }

    pub fn is_met(&self, goal: &Goal, all: &[Entry]) -> bool {
        goal.entries.iter().all(|entry| all.contains(entry))
            && all.iter().all(|entry| !self.replaces(goal, entry) || goal.entries.contains(entry))
    }

    pub fn goal(&self, setting: &Value) -> Result<Goal> {
        let word = setting.as_str().map(|word| word.trim().to_lowercase());
        let all = match (word.as_deref(), setting.as_map()) {
            (Some("not configured"), _) => Vec::new(),
            (Some("disabled"), _) => self
                .disabled
                .iter()
                .cloned()
                .chain(self.elements.iter().flat_map(Element::when_disabled))
                .collect(),
            (Some("enabled"), _) if !self.enabled.is_empty() => self.enabled.clone(),
            (_, Some(options)) => self.with_options(options)?,
            _ => {
                let all = Vec::from_iter(self.elements.iter().map(Element::shown));
                let enabled = if all.is_empty() {
                    "Enabled".into()
                } else {
                    format!("its options ({})", all.join("; "))
                };
                return Err(error!("'{setting}' is no setting of this policy")
                    .hint(format!("give {enabled}, Disabled or {NOT_CONFIGURED}")));
            }
        };
        let mut entries = Vec::<Entry>::new();
        for entry in all {
            // The policy's own value counts over an option's removal of it, and an option's value over both.
            let is_same = |other: &Entry| touches(std::slice::from_ref(&entry), other);
            match entries.iter().position(is_same) {
                Some(_) if entry.is_removal() => {}
                Some(index) => entries[index] = entry,
                None => entries.push(entry),
            }
        }
        Ok(Goal { entries, keeps_options: word.as_deref() == Some("enabled") })
    }

    fn with_options(&self, options: &Map) -> Result<Vec<Entry>> {
        let names = |element: &Element, name: &Value| {
            let name = name.to_string();
            same(&element.id, &name) || same(&element.label, name.trim().trim_end_matches(':').trim_end())
        };
        let known = || self.elements.iter().map(Element::shown);
        if let Some(name) =
            options.keys().find(|name| !self.elements.iter().any(|element| names(element, name)))
        {
            return Err(error!("the policy has no option '{name}'")
                .hint(format!("it has: {}", Vec::from_iter(known()).join("; "))));
        }
        let mut entries = self.enabled.clone();
        for element in &self.elements {
            let given = options.iter().find(|(name, _)| names(element, name)).map(|(_, given)| given);
            let given =
                given.ok_or_else(|| error!("the option '{}' is missing", element.shown()).hint("add it"))?;
            entries.extend(element.entries(given).map_err(|cause| cause.during(element.shown()))?);
        }
        Ok(entries)
    }

    /// As a tree would write it.
    pub fn setting(&self, all: &[Entry]) -> Value {
        let is = |word: &str| self.goal(&word.into()).is_ok_and(|goal| self.is_met(&goal, all));
        match [NOT_CONFIGURED, "Disabled"].into_iter().find(|word| is(word)) {
            Some(word) => word.into(),
            None if self.elements.is_empty() => {
                if is("Enabled") { "Enabled" } else { "Another value" }.into()
            }
            None => self.elements.iter().map(|it| (it.shown(), it.value(all))).collect::<Map>().into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::pol::Class;
    use super::super::templates::Templates;
    use super::*;
    use crate::value::map;

    fn shop() -> Templates {
        let mut templates = Templates::default();
        let admx = include_str!("../../../fixtures/windows/shop.admx");
        templates.add(admx, include_str!("../../../fixtures/windows/shop.adml")).unwrap();
        templates
    }

    fn written(policy: &Policy, setting: impl Into<Value>) -> Vec<String> {
        let setting = setting.into();
        let goal = policy.goal(&setting).unwrap();
        assert_eq!(policy.setting(&goal.entries), setting);
        goal.entries
            .iter()
            .map(|it| format!("{}/{}={}", &it.key[22..], it.name, value_of(&it.data).repr()))
            .collect()
    }

    #[test]
    fn each_kind_of_option_is_written_as_the_editor_writes_it() {
        let shop = shop();
        let policy = shop.find(Class::Machine, r"shop\tills\Configure the till").unwrap();
        let options = map! {
            "Print receipts" => true, "Port" => 8080, "Greeting" => "Привет", "Mode" => "Night",
            "Servers" => vec!["a", "b"], "Notes" => vec!["x"],
        };
        let enabled = [
            "/Till=1",
            "/Print='yes'",
            "/Port=8080",
            "/Greeting='Привет'",
            "/Mode=2",
            "/Lights=0",
            r"\Servers/**delvals.=' '",
            r"\Servers/1='a'",
            r"\Servers/2='b'",
            "/Notes=['x']",
        ];
        assert_eq!(written(policy, options), enabled);
        let disabled = written(policy, "Disabled");
        assert_eq!(disabled[..3], ["/**del.Till=' '", "/**del.Print=' '", "/**del.Port=' '"]);
        assert_eq!(written(policy, NOT_CONFIGURED), [""; 0]);
    }

    #[test]
    fn what_is_unknown_or_ambiguous_is_refused() {
        let shop = shop();
        let refusal = |class, name, setting: Value| {
            shop.find(class, name).and_then(|policy| policy.goal(&setting)).err().unwrap().to_string()
        };
        assert!(refusal(Class::Machine, "Close early", "Enabled".into()).contains(r"Shop\Tills\Close early"));
        assert!(refusal(Class::User, "Till", "Enabled".into()).contains("no User policy"));
        assert!(refusal(Class::Machine, "Till", map! { "Prot" => 1 }.into()).contains("no option 'Prot'"));
        assert!(refusal(Class::Machine, "Till", map! { "Port" => 1 }.into()).contains("is missing"));
    }
}
