//! `shadow.*`

use crate::contract::{Reply, functions, true_or_false};
use crate::error::{Result, error};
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

    /// Leaves a user with an empty password.
    "shadow.del_password" Info => del_password(given, host);

    /// Locks a user's password.
    "shadow.lock_password" Info => lock_password(given, host);

    /// Unlocks it.
    "shadow.unlock_password" Info => unlock_password(given, host);

    /// Sets the day on which the account expires.
    "shadow.set_expire" SetExpire {
        /// The user.
        name: String,
        /// As `2030-12-31`, or in days since 1970.
        expire: String,
    } lacks(root) => set_expire(given, host);

    /// Sets the day on which the password was last changed.
    "shadow.set_date" SetDate {
        /// The user.
        name: String,
        /// As `2030-12-31`, or in days since 1970.
        date: String,
    } lacks(root) => set_date(given, host);

    /// Sets the most days that a password lasts.
    "shadow.set_maxdays" SetMaximum {
        /// The user.
        name: String,
        /// The days.
        maxdays: String,
    } lacks(root) => set_maxdays(given, host);

    /// Sets the fewest days between two changes of the password.
    "shadow.set_mindays" SetMinimum {
        /// The user.
        name: String,
        /// The days.
        mindays: String,
    } lacks(root) => set_mindays(given, host);

    /// Sets how many days before its password expires a user is warned.
    "shadow.set_warndays" SetWarning {
        /// The user.
        name: String,
        /// The days.
        warndays: String,
    } lacks(root) => set_warndays(given, host);

    /// Sets how many days after its password has expired an account is locked.
    "shadow.set_inactdays" SetInactive {
        /// The user.
        name: String,
        /// The days.
        inactdays: String,
    } lacks(root) => set_inactdays(given, host);
}

fn shadow_info(given: Info, host: &Reader) -> Result<impl Reply> {
    info(host, &given.name)
}

fn del_password(given: Info, host: &Writer) -> Result<impl Reply> {
    true_or_false(host.clear_password(&given.name))
}

fn lock_password(given: Info, host: &Writer) -> Result<impl Reply> {
    true_or_false(host.lock_password(&given.name, true))
}

fn unlock_password(given: Info, host: &Writer) -> Result<impl Reply> {
    true_or_false(host.lock_password(&given.name, false))
}

fn set_days(host: &Writer, user: &str, field: Ageing, given: &str) -> Result<bool> {
    let of_date =
        || Some((given.parse::<chrono::NaiveDate>().ok()? - chrono::NaiveDate::default()).num_days());
    let days = given.parse().ok().or_else(of_date);
    let days = days.ok_or_else(|| {
        error!("'{given}' is neither a number of days nor a date").hint("write a date as 2030-12-31")
    })?;
    true_or_false(host.set_ageing(user, &[(field, days)]))
}

fn set_expire(given: SetExpire, host: &Writer) -> Result<impl Reply> {
    set_days(host, &given.name, Ageing::Expiry, &given.expire)
}

fn set_date(given: SetDate, host: &Writer) -> Result<impl Reply> {
    set_days(host, &given.name, Ageing::LastChange, &given.date)
}

fn set_maxdays(given: SetMaximum, host: &Writer) -> Result<impl Reply> {
    set_days(host, &given.name, Ageing::Maximum, &given.maxdays)
}

fn set_mindays(given: SetMinimum, host: &Writer) -> Result<impl Reply> {
    set_days(host, &given.name, Ageing::Minimum, &given.mindays)
}

fn set_warndays(given: SetWarning, host: &Writer) -> Result<impl Reply> {
    set_days(host, &given.name, Ageing::Warning, &given.warndays)
}

fn set_inactdays(given: SetInactive, host: &Writer) -> Result<impl Reply> {
    set_days(host, &given.name, Ageing::Inactive, &given.inactdays)
}

fn set_password(given: SetPassword, host: &Writer) -> Result<impl Reply> {
    true_or_false(host.set_password_hash(&given.name, &given.password))
}
