//! `shadow.*`

use crate::contract::{Reply, functions, true_or_false};
use crate::error::Result;
use crate::system::accounts::Ageing;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// What `shadow.info` calls a field.
pub(crate) fn key(field: Ageing) -> &'static str {
    match field {
        Ageing::LastChange => "lstchg",
        Ageing::Minimum => "min",
        Ageing::Maximum => "max",
        Ageing::Warning => "warn",
        Ageing::Inactive => "inact",
        Ageing::Expiry => "expire",
    }
}

/// What `shadow.info` returns: every value is `''` if there is no such user.
pub(crate) fn info(host: &Reader, name: &str) -> Result<Map> {
    use Ageing::{Expiry, Inactive, LastChange, Maximum, Minimum, Warning};
    let shadow = host.shadow(name)?;
    let (name, hash) = shadow.as_ref().map_or(("", ""), |shadow| (name, shadow.hash.as_str()));
    let mut info = map! { "name" => name, "passwd" => hash };
    for field in [LastChange, Minimum, Maximum, Warning, Inactive, Expiry] {
        info.set(key(field), shadow.as_ref().map_or(Value::from(""), |shadow| shadow.days(field).into()));
    }
    Ok(info)
}

functions! {
    /// A user's password hash and ageing, from /etc/shadow.
    "shadow.info" Info {
        /// The user.
        name: String,
    } lacks(root) => shadow_info(given, host);

    /// Sets a user's password.
    "shadow.set_password" SetPassword {
        /// The user.
        name: String,
        /// The password's hash.
        password: String,
    } lacks(use_usermod, root) => set_password(given, host);
}

fn shadow_info(given: Info, host: &Reader) -> Result<impl Reply> {
    info(host, &given.name)
}

fn set_password(given: SetPassword, host: &Writer) -> Result<impl Reply> {
    true_or_false(host.set_password_hash(&given.name, &given.password))
}
