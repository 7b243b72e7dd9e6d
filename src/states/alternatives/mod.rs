//! `alternatives.*`

mod functions;
mod groups;

use camino::Utf8Path;

use crate::arguments::arguments;
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, old_and_new, state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::value::{Map, map};
use groups::Choice;

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    state::<Auto>("alternatives.auto"),
    state::<Install>("alternatives.install"),
    state::<Remove>("alternatives.remove"),
    state::<Set>("alternatives.set"),
];

fn foreseen(name: &str) -> Creation {
    Creation::named("alternative", name)
}

fn priority(host: &Reader, name: &str, path: &str) -> Result<Option<i64>> {
    Ok(host.alternatives(name)?.and_then(|group| group.priority(path)))
}

fn confirm(holds: bool, name: &str) -> Result<()> {
    let refusal =
        || error!("the alternative {name} did not change").hint("see `alternatives.display` for it");
    holds.then_some(()).ok_or_else(refusal)
}

arguments! {
    /// Registers a program as one choice of an alternative.
    struct Install {
        /// The alternative, such as `editor`.
        name: String,
        /// Its generic name, such as /usr/bin/editor.
        link: String,
        /// The program.
        path: String,
        /// The highest wins, in automatic mode. A choice that is already registered keeps its own.
        priority: i64,
    }
}

impl Install {
    fn choice(&self) -> Choice<'_> {
        Choice::Install { link: &self.link, path: &self.path, priority: self.priority }
    }

    fn changes(&self) -> Map {
        map! { "name" => &self.name, "link" => &self.link, "path" => &self.path, "priority" => self.priority }
    }
}

impl State for Install {
    type Change = ();

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        let Self { name, path, .. } = self;
        self.choice().arguments(name)?;
        // Formulas draw priorities at random, and registering again would drop a package's secondary links.
        if let Some(priority) = priority(on.host, name, path)? {
            return Ok(Verdict::in_place(format!("{path} is a choice of {name}, with priority {priority}")));
        }
        let may_come = on.host.may_appear(&Creation::File(path.into()))
            || Utf8Path::new(path)
                .ancestors()
                .any(|folder| on.host.is_pending(&Creation::Directory(folder.into())));
        if !may_come && on.host.followed(path)?.is_none() {
            return Err(error!("there is no {path}").hint("`require` the state that installs it"));
        }
        Ok(Verdict::change((), format!("{path} would become a choice of {name}"), self.changes())
            .creating([foreseen(name), Creation::File((&self.link).into())]))
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        on.host.change_alternative(&self.name, self.choice())?;
        confirm(priority(on.host, &self.name, &self.path)?.is_some(), &self.name)?;
        on.changes = self.changes();
        Ok(format!("{} became a choice of {}", self.path, self.name))
    }
}

arguments! {
    /// Ensures that a program is not a choice of an alternative.
    struct Remove {
        /// The alternative, such as `editor`.
        name: String,
        /// The program.
        path: String,
    }
}

impl State for Remove {
    type Change = ();

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        let Self { name, path } = self;
        if priority(on.host, name, path)?.is_none() {
            return Ok(Verdict::in_place(format!("{path} is not a choice of {name}")));
        }
        let changes = map! { "path" => old_and_new(path, ()) };
        Ok(Verdict::change((), format!("{path} would no longer be a choice of {name}"), changes))
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        let Self { name, path } = self;
        on.host.change_alternative(name, Choice::Remove(path))?;
        confirm(priority(on.host, name, path)?.is_none(), name)?;
        on.changed("path", on.host.alternative(name));
        Ok(format!("{path} is no longer a choice of {name}"))
    }
}

arguments! {
    /// Ensures that an alternative points at one of its choices.
    struct Set {
        /// The alternative, such as `editor`.
        name: String,
        /// The program.
        path: String,
    }
}

impl State for Set {
    type Change = ();

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        let Self { name, path } = self;
        let current = on.host.alternative(name);
        if current.as_ref().is_some_and(|current| current == path) {
            return Ok(Verdict::in_place(format!("{name} already points at {path}")));
        }
        let proviso = match priority(on.host, name, path)? {
            Some(_) => "",
            None if on.host.may_appear(&foreseen(name)) => ", if an earlier state makes that a choice",
            None => {
                return Err(
                    error!("{path} is not a choice of {name}").hint("register it with alternatives.install")
                );
            }
        };
        let changes = map! { "path" => old_and_new(current, path) };
        Ok(Verdict::change((), format!("{name} would point at {path}{proviso}"), changes))
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        let Self { name, path } = self;
        on.host.change_alternative(name, Choice::Set(path))?;
        confirm(on.host.alternative(name).is_some_and(|current| current == *path), name)?;
        on.changed("path", path);
        Ok(format!("{name} now points at {path}"))
    }
}

arguments! {
    /// Ensures that priority decides what an alternative points at.
    struct Auto {
        /// The alternative, such as `editor`.
        name: String,
    }
}

impl State for Auto {
    type Change = ();

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        let name = &self.name;
        let (old, proviso) = match on.host.alternatives(name)? {
            Some(group) if group.automatic => {
                return Ok(Verdict::in_place(format!("{name} is in automatic mode")));
            }
            Some(_) => (Some("manual"), ""),
            None if on.host.may_appear(&foreseen(name)) => {
                (None, ", if an earlier state brings it in manual mode")
            }
            None => {
                return Err(
                    error!("there is no alternative {name}").hint("make it with alternatives.install")
                );
            }
        };
        let changes = map! { "result" => old_and_new(old, "auto") };
        Ok(Verdict::change((), format!("{name} would be put in automatic mode{proviso}"), changes))
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        let said = on.host.change_alternative(&self.name, Choice::Auto)?;
        confirm(on.host.alternatives(&self.name)?.is_some_and(|group| group.automatic), &self.name)?;
        on.changed("result", said);
        Ok(format!("{} was put in automatic mode", self.name))
    }
}
