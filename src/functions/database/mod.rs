//! Database servers, reached through their own client programs.
//!
//! Formulas ask before they have installed the server. So a server that cannot be reached gives an empty
//! answer, as in Salt, but the call counts as failed.

pub(crate) mod mysql;
pub(crate) mod postgres;

use super::Run;
use super::plan::{Attempt, Obstacle, OrError, Plan, Planner};
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::system::Writer;
use crate::value::{Map, Value, map};

/// The program without which the module of `function` does not exist for templates.
#[cfg(feature = "controller")]
pub(crate) fn client_of(function: &str) -> Option<&'static str> {
    match function.split_once('.')?.0 {
        "mysql" => Some(mysql::CLIENT),
        "postgres" => Some(postgres::CLIENT),
        _ => None,
    }
}

/// The settings, grains and pillar values with names such as `postgres.host`.
struct Settings(Value);

impl Settings {
    /// The argument if it was given, or else the setting.
    fn behind(&self, given: Option<&str>, name: &str) -> Option<String> {
        let setting = || self.0.get(name).filter(|value| value.is_truthy()).map(Value::to_string);
        given.filter(|given| !given.is_empty()).map(String::from).or_else(setting)
    }

    fn load(module: &str, run: &dyn Run) -> Result<Self> {
        let call = Call::named(map! { "value" => format!("{module}.*"), "wildcard" => true });
        run.ask_controller("config.option", call).map(|returned| Self(returned.value))
    }
}

/// What `read` makes of what the server gave, or of nothing if it could not be asked.
fn answer<T: Default, V: Into<Value>>(given: Attempt<T>, read: impl FnOnce(T) -> V) -> Result<Returned> {
    match given {
        Ok(given) => Ok(Returned::from(read(given))),
        Err(Obstacle { awaits: Some(_), .. }) => {
            Ok(Returned { succeeded: false, value: read(T::default()).into() })
        }
        Err(Obstacle { error, .. }) => Err(error),
    }
}

/// Clients cut a line short at a NUL, which would leave a quotation open.
fn refuse_nul(sql: &str) -> Result<()> {
    if sql.contains('\0') {
        Err(error!("an argument holds a NUL character").hint("remove it"))
    } else {
        Ok(())
    }
}

/// Items that may be written as a list, or with commas between.
fn comma_separated(items: &[String]) -> impl Iterator<Item = &str> {
    items.iter().flat_map(|item| item.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

/// Rows by their cell in `column`, which is taken out.
fn keyed_by(column: &str, rows: Vec<Map>) -> Map {
    rows.into_iter().map(|mut row| (row.take(column), row)).collect()
}

fn cell(row: &Map, column: &str) -> String {
    row.text(column).unwrap_or_default().to_owned()
}

/// Which plans a function carries out. For the others it returns `False`.
#[derive(Clone, Copy)]
enum Only {
    Creation,
    /// Of something that exists. Having nothing to do is a success.
    Update,
    AnyChange,
}

impl Only {
    fn perform<P: Planner>(self, named: Map, host: &Writer, run: &dyn Run) -> Result<bool> {
        self.follow(P::bind(Call::named(named))?.plan(host, run).or_error()?, host)
    }

    fn follow(self, plan: Plan, host: &Writer) -> Result<bool> {
        match (self, plan.creates.is_empty()) {
            (Self::Creation, true) | (Self::Update, false) => Ok(false),
            (Self::Update, true) => plan.perform(host).map(|_| true),
            _ => plan.perform(host),
        }
    }
}

fn joined(mut named: Map, more: Map) -> Map {
    named.extend(more);
    named
}
