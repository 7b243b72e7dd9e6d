//! `locale.*`

mod functions;
mod settings;

use crate::arguments::arguments;
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, old_and_new, state};
use crate::creation::Creation;
use crate::error::Result;
use crate::value::map;
use settings::Locale;

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[state::<Present>("locale.present"), state::<System>("locale.system")];

arguments! {
    /// Ensures that a locale is compiled.
    struct Present {
        /// Such as `en_US.UTF-8`, or `en_US ISO-8859-1` with its character map.
        name: String,
    }
}

impl State for Present {
    type Change = ();

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        let (name, locale) = (&self.name, Locale::parse(&self.name)?);
        if on.host.has_locale(&locale)? {
            return Ok(Verdict::in_place(format!("Locale {name} is already present")));
        }
        let awaited =
            !on.host.is_file(locale.source()) && on.host.may_appear(&Creation::File(locale.source()));
        let proviso = match awaited {
            true => ", if an earlier state brings its definition",
            false => on.host.locale_recipe(&locale).and(Ok(""))?,
        };
        Ok(Verdict::change(
            (),
            format!("Locale {name} would be compiled{proviso}"),
            map! { "locale" => name },
        ))
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        on.host.generate_locale(&Locale::parse(&self.name)?)?;
        on.changed("locale", &self.name);
        Ok(format!("Locale {} was compiled", self.name))
    }
}

arguments! {
    /// Sets the system's default locale, `LANG`.
    struct System {
        /// Such as `en_US.UTF-8`.
        name: String,
    }
}

impl State for System {
    type Change = ();

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        let (name, old) = (&self.name, on.host.system_locale()?);
        if Locale::parse(name)?.is(&old) {
            return Ok(Verdict::in_place(format!("The system's locale is already {name}")));
        }
        let changes = map! { "locale" => old_and_new(old, name) };
        Ok(Verdict::change((), format!("The system's locale would be set to {name}"), changes))
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        let (name, locale) = (&self.name, Locale::parse(&self.name)?);
        on.host.set_system_locale(&locale)?;
        on.changed("locale", name);
        if !on.host.has_locale(&locale)? {
            on.warnings.push(format!("the locale {name} is not compiled (add locale.present for it)"));
        }
        Ok(format!("The system's locale was set to {name}"))
    }
}
