//! `locale.*`

use super::settings::Locale;
use crate::contract::{Reply, functions};
use crate::error::Result;
use crate::system::{Reader, Writer};

functions! {
    /// The locales that are compiled.
    "locale.list_avail" List {} => list_avail(host);

    /// Whether a locale is compiled.
    "locale.avail" Available {
        /// Such as `en_US.UTF-8`.
        locale: String,
    } => avail(given, host);

    /// The system's `LANG`.
    "locale.get_locale" Get {} => get_locale(host);

    /// Sets the system's `LANG`.
    "locale.set_locale" Set {
        /// Such as `en_US.UTF-8`.
        locale: String,
    } => set_locale(given, host);

    /// Compiles a locale.
    "locale.gen_locale" Generate {
        /// Such as `en_US.UTF-8`, or `en_US ISO-8859-1` with its character map.
        locale: String,
    } lacks(verbose) => gen_locale(given, host);
}

fn list_avail(host: &Reader) -> Result<impl Reply> {
    host.locales()
}

fn avail(given: Available, host: &Reader) -> Result<impl Reply> {
    host.has_locale(&Locale::parse(&given.locale)?)
}

fn get_locale(host: &Reader) -> Result<impl Reply> {
    host.system_locale()
}

fn set_locale(given: Set, host: &Writer) -> Result<impl Reply> {
    host.set_system_locale(&Locale::parse(&given.locale)?).and(Ok(true))
}

fn gen_locale(given: Generate, host: &Writer) -> Result<impl Reply> {
    host.generate_locale(&Locale::parse(&given.locale)?).and(Ok(true))
}
