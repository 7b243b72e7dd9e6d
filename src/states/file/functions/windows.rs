//! The `file.*` functions that only Windows has.

use crate::arguments::FromValue;
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::states::file::path::{absolute, expand};
use crate::states::file::security::{Asked, Security};
use crate::system::machine::require_windows;
use crate::system::{Reader, Writer};
use crate::value::Map;

/// `FILE_ATTRIBUTE_*`, by Salt's names.
const FLAGS: [(&str, u32); 12] = [
    ("archive", 0x20),
    ("reparsePoint", 0x400),
    ("compressed", 0x800),
    ("directory", 0x10),
    ("encrypted", 0x4000),
    ("hidden", 0x2),
    ("normal", 0x80),
    ("notIndexed", 0x2000),
    ("offline", 0x1000),
    ("readonly", 0x1),
    ("system", 0x4),
    ("temporary", 0x100),
];

functions! {
    /// On Windows, whether a path is `hidden`, `readonly` and so on.
    "file.get_attributes" GetAttributes {
        /// The path.
        path: String,
    } => get_attributes(given, host);

    /// On Windows, sets or clears a path's attributes.
    "file.set_attributes" SetAttributes {
        /// The path.
        path: String,
        /// `archive`, `hidden`, `notIndexed`, `readonly`, `system` and `temporary`; `normal` clears them all.
        .. attributes,
    } => file_set_attributes(given, host);

    /// On Windows, sets a path's access list.
    "file.set_perms" SetPerms {
        /// The path.
        path: String,
        /// As `win_perms` of file.managed.
        grant_perms: Option<Map>,
        /// As `win_deny_perms`.
        deny_perms: Option<Map>,
        /// Take entries from its directory too.
        inheritance: bool = true,
        /// Remove every other entry of its own.
        reset: bool = false,
    } => set_perms(given, host);
}

fn get_attributes(given: GetAttributes, host: &Reader) -> Result<impl Reply> {
    require_windows("file.get_attributes")?;
    let flags = host.file_flags(expand(host, &given.path)?)?;
    Ok(Map::from_iter(FLAGS.map(|(name, bit)| (name, flags & bit != 0))))
}

fn file_set_attributes(given: SetAttributes, host: &Writer) -> Result<impl Reply> {
    set_attributes(host, &given).map(|()| true)
}

fn set_perms(given: SetPerms, host: &Writer) -> Result<impl Reply> {
    require_windows("file.set_perms")?;
    let (grants, denials) = (given.grant_perms.as_ref(), given.deny_perms.as_ref());
    let asked = Asked {
        owner: None,
        grants,
        denials,
        inheritance: Some(given.inheritance),
        reset: given.reset,
        vocabulary: None,
    };
    Security::new(host, &asked)?.enforce(host, &absolute(host, &given.path)?.into())
}

fn set_attributes(host: &Writer, given: &SetAttributes) -> Result<()> {
    const SETTABLE: [&str; 6] = ["archive", "hidden", "notIndexed", "readonly", "system", "temporary"];
    require_windows("file.set_attributes")?;
    let path = absolute(host, &given.path)?;
    let (mut wanted, mut asked) = (host.file_flags(&path)?, 0);
    for (name, value) in given.attributes.iter().filter(|(_, value)| !value.is_none()) {
        let (name, is_set) = (name.to_string(), bool::from_value(value.clone())?);
        let concerns = |flag: &str| SETTABLE.contains(&flag) && (flag == name || name == "normal");
        let bits = FLAGS.iter().filter(|(flag, _)| concerns(flag)).fold(0, |sum, (_, bit)| sum | bit);
        match (bits, name == "normal", is_set) {
            (0, ..) => {
                return Err(error!("unknown argument `{name}`").suggest(&name, SETTABLE).hint("remove it"));
            }
            (_, true, false) => continue,
            (_, false, true) => wanted |= bits,
            _ => wanted &= !bits,
        }
        asked |= bits;
    }
    host.set_file_flags(&path, wanted)?;
    if (host.file_flags(&path)? ^ wanted) & asked != 0 {
        return Err(
            error!("{path} did not keep its new attributes").hint("see what its file system supports")
        );
    }
    Ok(())
}
