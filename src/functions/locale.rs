//! `locale.*`

use super::functions;
use crate::system::settings::locale::Locale;

functions! {
    /// The locales that are compiled.
    "locale.list_avail" List {} => |_, host, _| host.locales();

    /// Whether a locale is compiled.
    "locale.avail" Available {
        /// Such as `en_US.UTF-8`.
        locale: String,
    } => |given, host, _| host.has_locale(&Locale::parse(&given.locale)?);

    /// The system's `LANG`.
    "locale.get_locale" Get {} => |_, host, _| host.system_locale();

    /// Sets the system's `LANG`.
    "locale.set_locale" Set {
        /// Such as `en_US.UTF-8`.
        locale: String,
    } => |given, host, _| host.set_system_locale(&Locale::parse(&given.locale)?).and(Ok(true));

    /// Compiles a locale.
    "locale.gen_locale" Generate {
        /// Such as `en_US.UTF-8`, or `en_US ISO-8859-1` with its character map.
        locale: String,
    } lacks(verbose) => |given, host, _| host.generate_locale(&Locale::parse(&given.locale)?).and(Ok(true));
}
