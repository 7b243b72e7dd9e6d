//! Merging data into a file of YAML, JSON or TOML, so that every other value stays as it is written.

use std::ops::Range;

use toml_edit::{DocumentMut, Item, TableLike};

use super::formats;
use crate::arguments::FromValue;
use crate::error::{OrFail, Result};
use crate::value::{Map, Value, json};
use crate::yaml;

/// A document in which words stand in for the scalars that would be written back otherwise, such as `0640` or a date.
pub(super) struct Held {
    plain: Map,
    masked: Map,
    word: String,
    spellings: Vec<String>,
    is_json: bool,
}

impl Held {
    pub fn read(text: &str, is_json: bool, file: &str) -> Result<Self> {
        let load = |text: &str| match is_json {
            true => json::loads(text).and_then(Map::from_value),
            false => Map::from_value(yaml::load(text, file)?.value),
        };
        let (plain, word) = (load(text)?, format!("kept{:016x}", fastrand::u64(..)));
        let (mut masked, mut spellings, mut end) = (String::new(), Vec::new(), 0);
        let quote = if is_json { "\"" } else { "" };
        for place in if is_json { json_numbers(text) } else { yaml::respelled_scalars(text) } {
            masked += &format!("{}{quote}{word}{}x{quote}", &text[end..place.start], spellings.len());
            end = place.end;
            spellings.push(text[place].to_owned());
        }
        Ok(Self { plain, masked: load(&(masked + &text[end..]))?, word, spellings, is_json })
    }

    /// The document with `data` in it, as `dump` writes it. `None` if it has all of that already.
    pub fn merged(
        mut self,
        data: Map,
        dump: impl FnOnce(&Value) -> Result<String>,
    ) -> Result<Option<String>> {
        // JSON has only text for keys.
        let data = match self.is_json {
            true => Map::from_value(json::loads(&json::dumps(&data.into(), &json::JsonOptions::default()))?)?,
            false => data,
        };
        if !overlay(&mut self.masked, &self.plain, data) {
            return Ok(None);
        }
        let (text, quote) = (dump(&self.masked.into())?, if self.is_json { "\"" } else { "" });
        let (start, end) = (format!("{quote}{}", self.word), format!("x{quote}"));
        let mut parts = text.split(&start);
        let mut whole = parts.next().unwrap_or_default().to_owned();
        for (number, rest) in parts.filter_map(|part| part.split_once(&end)) {
            whole.extend(number.parse().ok().and_then(|number: usize| self.spellings.get(number).cloned()));
            whole += rest;
        }
        Ok(Some(whole))
    }
}

/// The entries of `masked` are those of `plain`, in the same order. Says whether anything differed.
fn overlay(masked: &mut Map, plain: &Map, data: Map) -> bool {
    let mut differs = false;
    for (key, new) in data {
        let found =
            plain.get_full(&key).and_then(|(index, _, old)| Some((masked.get_index_mut(index)?.1, old)));
        differs |= match (found, new) {
            (Some((Value::Map(masked), Value::Map(old))), Value::Map(new)) => overlay(masked, old, new),
            (Some((_, old)), new) if *old == new => false,
            (Some((place, _)), new) => {
                *place = new;
                true
            }
            (None, new) => masked.insert(key, new).is_none(),
        };
    }
    differs
}

/// Of valid JSON.
fn json_numbers(text: &str) -> Vec<Range<usize>> {
    let (mut numbers, mut is_quoted, mut is_escaped) = (Vec::<Range<usize>>::new(), false, false);
    for (at, byte) in text.bytes().enumerate() {
        match (byte, numbers.last_mut().filter(|last| last.end == at)) {
            _ if is_escaped => is_escaped = false,
            (b'\\', _) => is_escaped = true,
            (b'"', _) => is_quoted = !is_quoted,
            _ if is_quoted => {}
            (b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-', Some(last)) => last.end += 1,
            (b'0'..=b'9' | b'-', None) => numbers.push(at..at + 1),
            _ => {}
        }
    }
    numbers
}

/// Comments and layout stay too.
pub(super) fn into_toml(text: &str, data: &Value) -> Result<String> {
    let mut document: DocumentMut = text.parse().or_fail(|| "it is not TOML")?;
    let wanted: DocumentMut = formats::toml(data)?.parse().or_fail(|| "the data makes no TOML")?;
    overlay_toml(document.as_table_mut(), wanted.as_table());
    Ok(document.to_string())
}

fn overlay_toml(held: &mut dyn TableLike, wanted: &dyn TableLike) {
    for (key, new) in wanted.iter() {
        match (held.get_mut(key), new.as_table_like()) {
            (Some(old), Some(new)) if old.is_table_like() => {
                old.as_table_like_mut().into_iter().for_each(|old| overlay_toml(old, new))
            }
            (Some(old), _) if meaning(old) == meaning(new) => {}
            (Some(Item::Value(old)), _) => {
                let decor = old.decor().clone();
                new.clone().into_value().into_iter().for_each(|new| *old = new);
                *old.decor_mut() = decor;
            }
            _ => drop(held.insert(key, unplaced(new.clone()))),
        }
    }
}

/// Without the positions that its tables had in their own document.
fn unplaced(mut item: Item) -> Item {
    let tables = match &mut item {
        Item::Table(table) => vec![table],
        Item::ArrayOfTables(tables) => tables.iter_mut().collect(),
        _ => Vec::new(),
    };
    for table in tables {
        table.set_position(None);
        table.decor_mut().clear();
        table.iter_mut().for_each(|(_, inner)| *inner = unplaced(std::mem::take(inner)));
    }
    item
}

fn meaning(item: &Item) -> Value {
    use toml_edit::Value::*;
    let Ok(value) = item.clone().into_value() else { return Value::None };
    match value {
        String(text) => text.into_value().into(),
        Integer(number) => number.into_value().into(),
        Float(number) => number.into_value().into(),
        Boolean(flag) => flag.into_value().into(),
        Datetime(time) => time.value().to_string().into(),
        Array(items) => items.into_iter().map(|item| meaning(&item.into())).collect(),
        InlineTable(table) => {
            Map::from_iter(table.into_iter().map(|(key, item)| (key, meaning(&item.into())))).into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    fn merged(text: &str, is_json: bool, data: Map) -> Option<String> {
        let dump = |value: &Value| match is_json {
            true => Ok(json::dumps(value, &json::JsonOptions::default())),
            false => Ok(yaml::dump(
                value,
                &yaml::DumpOptions { sort_keys: false, width: -1, ..Default::default() },
            )),
        };
        Held::read(text, is_json, "").unwrap().merged(data, dump).unwrap()
    }

    #[test]
    fn other_scalars_keep_their_spelling() {
        let held = "я: [0640, 2021-03-04, 1.10, '0640', 18446744073709551616, yes]\non: &a 0x1F\n80: *a\n";
        let expected = held.replace("&a ", "").replace("*a", "0x1F") + "k: 1\n";
        assert_eq!(merged(held, false, map! { "k" => 1 }), Some(expected));
        assert_eq!(merged(held, false, map! { true => 31 }), None);

        let held = r#"{"1": 18446744073709551616, "a\"5": [1.10, -1E3]}"#;
        assert_eq!(merged(held, true, map! { 1 => 2 }).unwrap(), held.replace("18446744073709551616", "2"));
    }

    #[test]
    fn toml_keeps_its_comments_and_settles() {
        let held = "# top\nwhen = 2021-03-04\n\n[s]\nold = 0o640 # mode\nn = 1 # count\n";
        let data = map! { "s" => map! { "n" => 2, "old" => 416 }, "t" => map! { "a" => vec![1] } }.into();
        let once = into_toml(held, &data).unwrap();
        assert_eq!(once, held.replace("n = 1", "n = 2") + "\n[t]\na = [1]\n");
        assert_eq!(into_toml(&once, &data).unwrap(), once);
    }
}
