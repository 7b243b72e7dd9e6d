//! Values as Python's side spells them in JSON: what JSON lacks goes in a tagged dictionary.

use crate::arguments::FromValue;
use crate::error::{OrFail, Result};
use crate::value::{Map, Value, map};

const TAG: &str = "\0";

pub(crate) fn encode(message: Map) -> Result<String> {
    serde_json::to_string(&pack(message.into())).or_fail(|| "cannot write to Python")
}

pub(crate) fn decode(line: &[u8]) -> Result<Map> {
    Map::from_value(serde_json::from_slice(line).map(unpack).or_fail(|| "cannot read what Python gave")?)
}

fn pack(value: Value) -> Value {
    let tagged = |tag: &str, of: Value| Value::Map(map! { TAG => tag, "of" => of });
    match value {
        Value::Float(number) if !number.is_finite() => tagged("float", number.to_string().into()),
        Value::Bytes(bytes) => tagged("bytes", hex::encode(bytes).into()),
        Value::List(items) => items.into_iter().map(pack).collect(),
        Value::Map(entries) if entries.keys().all(|key| key.as_str().is_some_and(|key| key != TAG)) => {
            Value::Map(entries.into_iter().map(|(key, item)| (key, pack(item))).collect())
        }
        Value::Map(entries) => {
            tagged("pairs", entries.into_iter().map(|(key, item)| vec![pack(key), pack(item)]).collect())
        }
        plain => plain,
    }
}

fn unpack(value: Value) -> Value {
    let mut entries = match value {
        Value::List(items) => return items.into_iter().map(unpack).collect(),
        Value::Map(entries) if entries.contains_key(TAG) => entries,
        Value::Map(entries) => {
            return Value::Map(entries.into_iter().map(|(key, item)| (key, unpack(item))).collect());
        }
        plain => return plain,
    };
    let of = unpack(entries.take("of").unwrap_or_default());
    match (entries.text(TAG), of) {
        (Some("float"), Value::Str(text)) => text.parse::<f64>().ok().into(),
        (Some("bytes"), Value::Str(text)) => hex::decode(text).ok().map(Value::Bytes).into(),
        (_, pairs) => {
            let pairs = pairs.one_or_many().iter().filter_map(|pair| pair.as_list()?.first_chunk());
            Value::Map(pairs.map(|[key, item]| (key, item)).collect())
        }
    }
}
