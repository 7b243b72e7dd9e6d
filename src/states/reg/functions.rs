//! `reg.*`: the Windows registry.

use crate::arguments::FromValue;
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::system::registry::{Data, Hive, Key};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

const TYPES: [(u32, &str); 8] = [
    (Data::SZ, "REG_SZ"),
    (Data::EXPAND_SZ, "REG_EXPAND_SZ"),
    (Data::MULTI_SZ, "REG_MULTI_SZ"),
    (Data::DWORD, "REG_DWORD"),
    (Data::DWORD_BIG_ENDIAN, "REG_DWORD_BIG_ENDIAN"),
    (Data::QWORD, "REG_QWORD"),
    (Data::BINARY, "REG_BINARY"),
    (Data::NONE, "REG_NONE"),
];

functions! {
    /// A value, as `vdata` and `vtype`; `success` says whether it is there.
    "reg.read_value" ReadValue {
        /// Such as `HKLM` or `HKEY_CURRENT_USER`.
        hive: String,
        /// The key's path in the hive.
        key: String,
        /// The value's name; without it, the key's default value.
        vname: String = "",
        /// Use the registry as 32-bit programs see it.
        use_32bit_registry: bool = false,
    } => read_value(given, host);

    /// Whether a key exists.
    "reg.key_exists" KeyExists {
        /// Such as `HKLM` or `HKEY_CURRENT_USER`.
        hive: String,
        /// The key's path in the hive.
        key: String,
        /// Use the registry as 32-bit programs see it.
        use_32bit_registry: bool = false,
    } => key_exists(given, host);

    /// Whether a value exists.
    "reg.value_exists" ValueExists {
        /// Such as `HKLM` or `HKEY_CURRENT_USER`.
        hive: String,
        /// The key's path in the hive.
        key: String,
        /// The value's name.
        vname: String = "",
        /// Use the registry as 32-bit programs see it.
        use_32bit_registry: bool = false,
    } => value_exists(given, host);

    /// The names of a key's children; `False` and the reason if there is no such key.
    "reg.list_keys" ListKeys {
        /// Such as `HKLM` or `HKEY_CURRENT_USER`.
        hive: String,
        /// The key's path in the hive.
        key: String = "",
        /// Use the registry as 32-bit programs see it.
        use_32bit_registry: bool = false,
    } => list_keys(given, host);

    /// A key's values, each as `reg.read_value` gives it; `False` and the reason if there is no such key.
    "reg.list_values" ListValues {
        /// Such as `HKLM` or `HKEY_CURRENT_USER`.
        hive: String,
        /// The key's path in the hive.
        key: String = "",
        /// Use the registry as 32-bit programs see it.
        use_32bit_registry: bool = false,
    } => list_values(given, host);

    /// Sets a value, and makes its key if need be.
    "reg.set_value" SetValue {
        /// Such as `HKLM` or `HKEY_CURRENT_USER`.
        hive: String,
        /// The key's path in the hive.
        key: String,
        /// The value's name; without it, the key's default value.
        vname: String = "",
        /// Text, a number, a list of texts or bytes, to suit `vtype`.
        vdata: Value = (),
        /// The type, as for `reg.present`.
        vtype: String = "REG_SZ",
        /// Use the registry as 32-bit programs see it.
        use_32bit_registry: bool = false,
    } lacks(volatile) => set_value(given, host);

    /// Removes a value. It gives `None` if there was none.
    "reg.delete_value" DeleteValue {
        /// Such as `HKLM` or `HKEY_CURRENT_USER`.
        hive: String,
        /// The key's path in the hive.
        key: String,
        /// The value's name; without it, the key's default value.
        vname: String = "",
        /// Use the registry as 32-bit programs see it.
        use_32bit_registry: bool = false,
    } => delete_value(given, host);

    /// Removes a key with all below it, and lists those keys as `Deleted`. It gives `False` if there was none.
    "reg.delete_key_recursive" DeleteKey {
        /// Such as `HKLM` or `HKEY_CURRENT_USER`.
        hive: String,
        /// The key's path in the hive.
        key: String,
        /// Use the registry as 32-bit programs see it.
        use_32bit_registry: bool = false,
    } => delete_key_recursive(given, host);

    /// Has running programs read the environment's variables again.
    "reg.broadcast_change" | "win_path.rehash" Broadcast {} => broadcast_change(host);
}

fn read_value(given: ReadValue, host: &Reader) -> Result<impl Reply> {
    let key = locate(&given.hive, &given.key, given.use_32bit_registry)?;
    let found = host.registry_value(&key, &given.vname)?;
    let mut report = describe(&given.hive, &given.key, &given.vname, found.as_ref());
    match found {
        Some(_) => {}
        None if !host.registry_key_exists(&key)? => report.set("comment", format!("There is no key {key}")),
        None if given.vname.is_empty() => {
            report.extend(map! { "vdata" => "(value not set)", "vtype" => "REG_SZ", "success" => true });
        }
        None => report.set("comment", format!("There is no value {} in {key}", given.vname)),
    }
    Ok(report)
}

fn key_exists(given: KeyExists, host: &Reader) -> Result<impl Reply> {
    host.registry_key_exists(&locate(&given.hive, &given.key, given.use_32bit_registry)?)
}

fn value_exists(given: ValueExists, host: &Reader) -> Result<impl Reply> {
    let key = locate(&given.hive, &given.key, given.use_32bit_registry)?;
    Ok(host.registry_value(&key, &given.vname)?.is_some())
}

fn list_keys(given: ListKeys, host: &Reader) -> Result<impl Reply> {
    let key = locate(&given.hive, &given.key, given.use_32bit_registry)?;
    listing(host, &key, host.registry_subkeys(&key)?.into())
}

fn list_values(given: ListValues, host: &Reader) -> Result<impl Reply> {
    let key = locate(&given.hive, &given.key, given.use_32bit_registry)?;
    let values = host.registry_values(&key)?;
    let described = values.iter().map(|(name, data)| describe(&given.hive, &given.key, name, Some(data)));
    listing(host, &key, described.collect())
}

fn set_value(given: SetValue, host: &Writer) -> Result<impl Reply> {
    let key = locate(&given.hive, &given.key, given.use_32bit_registry)?;
    host.set_registry_value(&key, &given.vname, Some(&data_of(&given.vdata, &given.vtype)?)).map(|()| true)
}

fn delete_value(given: DeleteValue, host: &Writer) -> Result<impl Reply> {
    let key = locate(&given.hive, &given.key, given.use_32bit_registry)?;
    let old = host.registry_value(&key, &given.vname)?;
    host.set_registry_value(&key, &given.vname, None).map(|()| old.map(|_| true))
}

fn delete_key_recursive(given: DeleteKey, host: &Writer) -> Result<impl Reply> {
    let key = locate(&given.hive, &given.key, given.use_32bit_registry)?;
    check_removable(&key)?;
    let deleted = if host.registry_key_exists(&key)? { family(host, &key)? } else { Vec::new() };
    host.set_registry_key(&key, false)?;
    let report = map! { "Deleted" => deleted.clone(), "Failed" => Vec::<Value>::new() };
    Ok(if deleted.is_empty() { Value::Bool(false) } else { report.into() })
}

fn broadcast_change(host: &Writer) -> Result<impl Reply> {
    host.announce_variables();
    Ok(true)
}

fn locate(hive: &str, path: &str, view_32bit: bool) -> Result<Key> {
    Ok(Key::parse(&format!("{hive}\\{path}"))?.in_32bit_view(view_32bit))
}

fn listing(host: &Reader, key: &Key, items: Value) -> Result<Value> {
    let missing = || vec![Value::Bool(false), format!("There is no key {key}").into()].into();
    Ok(if host.registry_key_exists(key)? { items } else { missing() })
}

/// The key and all below it, children first.
fn family(host: &Reader, key: &Key) -> Result<Vec<String>> {
    let mut keys = Vec::new();
    for name in host.registry_subkeys(key)? {
        keys.extend(family(host, &key.child(&name))?);
    }
    keys.push(key.to_string());
    Ok(keys)
}

fn describe(hive: &str, key: &str, name: &str, data: Option<&Data>) -> Map {
    map! {
        "hive" => hive,
        "key" => key,
        "vname" => shown_name(name),
        "vdata" => data.map(value_of),
        "vtype" => data.map(type_name),
        "success" => data.is_some(),
    }
}

pub(crate) fn shown_name(name: &str) -> &str {
    if name.is_empty() { "(Default)" } else { name }
}

/// An empty variable in a template must not take all of `HKLM\SOFTWARE` with it.
pub(crate) fn check_removable(key: &Key) -> Result<()> {
    let may_be_at_top = key.hive == Hive::CurrentUser && !key.path.eq_ignore_ascii_case("Software");
    if key.path.is_empty() || !(key.path.contains('\\') || may_be_at_top) {
        return Err(error!("{key} is too near the top of the registry to remove").hint("name a key below it"));
    }
    Ok(())
}

pub(crate) fn type_name(data: &Data) -> String {
    let known = TYPES.iter().find(|(kind, _)| *kind == data.kind);
    known.map_or_else(|| format!("type {}", data.kind), |(_, name)| (*name).to_owned())
}

pub(crate) fn value_of(data: &Data) -> Value {
    // A number too large for a `Value` is given as its digits.
    let number = |number: u64| i64::try_from(number).map_or_else(|_| number.to_string().into(), Value::Int);
    (data.as_text().map(Value::from))
        .or_else(|| data.as_texts().map(Value::from))
        .or_else(|| data.as_number().map(number))
        .unwrap_or_else(|| Value::Bytes(data.bytes.clone()))
}

pub(crate) fn data_of(value: &Value, type_name: &str) -> Result<Data> {
    let names = || TYPES.map(|(_, name)| name);
    let (kind, _) =
        *TYPES.iter().find(|(_, name)| name.eq_ignore_ascii_case(type_name)).ok_or_else(|| {
            error!("`vtype`: the registry has no type '{type_name}'")
                .suggest(type_name, names())
                .hint(format!("use one of {}", names().join(", ")))
        })?;
    let data = match (kind, value) {
        (Data::SZ | Data::EXPAND_SZ, Value::None) => Ok(Data::text(kind, "")),
        (Data::SZ | Data::EXPAND_SZ, _) => text(value).map(|text| Data::text(kind, &text)),
        (Data::MULTI_SZ, _) => {
            value.one_or_many().iter().map(text).collect::<Result<Vec<_>>>().map(|texts| Data::texts(&texts))
        }
        (Data::DWORD, _) => number(value, 32).map(|number| Data::dword(number as u32)),
        (Data::DWORD_BIG_ENDIAN, _) => {
            number(value, 32).map(|number| Data { kind, bytes: (number as u32).to_be_bytes().into() })
        }
        (Data::QWORD, _) => number(value, 64).map(|number| Data { kind, bytes: number.to_le_bytes().into() }),
        _ => bytes(value).map(|bytes| Data { kind, bytes }),
    };
    data.map_err(|cause| cause.during(format!("`vdata` for {type_name}")))
}

fn text(value: &Value) -> Result<String> {
    let text = String::from_value(value.clone())?;
    if text.contains('\0') { Err(error!("the text holds a NUL").hint("use REG_BINARY")) } else { Ok(text) }
}

/// A negative number is stored in two's complement.
fn number(value: &Value, bits: u32) -> Result<u64> {
    let number = match value {
        Value::Int(number) => Some(i128::from(*number)),
        Value::Bool(flag) => Some(i128::from(*flag)),
        Value::Str(text) => match text.trim().strip_prefix("0x") {
            Some(digits) => i128::from_str_radix(digits, 16).ok(),
            None => text.trim().parse().ok(),
        },
        _ => None,
    };
    let fitting = number.filter(|number| (-(1 << (bits - 1))..1 << bits).contains(number));
    fitting.map(|number| number as u64).ok_or_else(|| {
        error!("expected a whole number of {bits} bits")
            .hint("write it like 255, 0xff or, if it is huge, '0xff'")
    })
}

fn bytes(value: &Value) -> Result<Vec<u8>> {
    let byte = |item: &Value| u8::try_from(item.as_int()?).ok();
    let bytes = match value {
        Value::None => Some(Vec::new()),
        Value::Bytes(bytes) => Some(bytes.clone()),
        Value::Str(text) => Some(text.clone().into()),
        other => other.as_list().and_then(|items| items.iter().map(byte).collect()),
    };
    bytes.ok_or_else(|| error!("expected bytes").hint("give text, !!binary, or a list such as [0x01, 0xff]"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_must_fit_its_type() {
        let stored = |value: Value, kind| data_of(&value, kind).map(|data| value_of(&data)).ok();
        assert_eq!(stored((-1).into(), "REG_DWORD"), Some(u32::MAX.into()));
        assert_eq!(stored("0x10".into(), "reg_dword_big_endian"), Some(16.into()));
        assert_eq!(stored((1_i64 << 32).into(), "REG_DWORD"), None);
        assert_eq!(stored("0xffffffffffffffff".into(), "REG_QWORD"), Some(u64::MAX.to_string().into()));
        assert_eq!(stored(Value::None, "REG_QWORD"), None);
        assert_eq!(stored(Value::None, "REG_MULTI_SZ"), Some(Vec::<Value>::new().into()));
    }

    #[test]
    fn the_top_of_the_registry_is_kept() {
        let is_removable = |path| check_removable(&Key::parse(path).unwrap()).is_ok();
        assert!(is_removable(r"HKLM\SOFTWARE\Shop") && is_removable(r"HKCU\Shop"));
        assert!(
            ![r"HKLM\SOFTWARE\", r"HKLM\\SYSTEM", r"HKCU\software", "HKCU"].into_iter().any(is_removable)
        );
    }
}
