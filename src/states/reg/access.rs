//! The owner and the access list of a key.

use crate::error::{Result, error};
use crate::states::file::security::{Asked, Security, Vocabulary};
use crate::system::files::descriptor::{Descriptor, FOR_DIRECTORIES, ONLY_FOR_CHILDREN};
use crate::system::registry::Key;
use crate::system::{Reader, Writer};
use crate::value::Map;

static KEYS: Vocabulary = Vocabulary {
    rights: &[
        ("full_control", 0xf_003f),
        ("read", 0x2_0019),
        ("write", 0x2_0006),
        ("query_value", 0x1),
        ("set_value", 0x2),
        ("create_subkey", 0x4),
        ("enum_subkeys", 0x8),
        ("notify", 0x10),
        ("create_link", 0x20),
        ("delete", 0x1_0000),
        ("read_control", 0x2_0000),
        ("write_dac", 0x4_0000),
        ("write_owner", 0x8_0000),
    ],
    scopes: &[
        ("this_key_subkeys", FOR_DIRECTORIES),
        ("this_key_only", 0),
        ("subkeys_only", FOR_DIRECTORIES | ONLY_FOR_CHILDREN),
    ],
};

pub(super) fn wanted(host: &Reader, asked: Asked) -> Result<Security> {
    Security::new(host, &Asked { vocabulary: Some(&KEYS), ..asked })
}

fn compare(host: &Reader, key: &Key, wanted: &Security) -> Result<(Descriptor, Map)> {
    let is_needed = !wanted.is_empty() && host.registry_key_exists(key)?;
    let now = if is_needed { host.key_descriptor(key)? } else { Descriptor::default() };
    Ok(wanted.amend(&now, true, &|sid| host.sid_name(sid)))
}

pub(super) fn differences(host: &Reader, key: &Key, wanted: &Security) -> Result<Map> {
    compare(host, key, wanted).map(|(_, changes)| changes)
}

/// Makes the key if need be, and returns the changes.
pub(super) fn enforce(host: &Writer, key: &Key, wanted: &Security) -> Result<Map> {
    if differences(host, key, wanted)?.is_empty() {
        return Ok(Map::new());
    }
    host.set_registry_key(key, true)?;
    let (descriptor, changes) = compare(host, key, wanted)?;
    host.set_key_descriptor(key, &descriptor)?;
    match differences(host, key, wanted)?.first() {
        Some((part, _)) => {
            Err(error!("{key} did not keep its new `{part}`").hint("see whether a policy sets it"))
        }
        None => Ok(changes),
    }
}
