//! Database servers, reached through their own client programs.
//!
//! Formulas ask before they have installed the server. So a server that cannot be reached gives an empty
//! answer, as in Salt, but the call counts as failed.

mod mysql;
mod postgres;

use crate::arguments::Call;
use crate::contract::steps::Steps;
use crate::contract::{Family, Run, State, StateEntry, state};
use crate::error::{Kind, Result, error};
use crate::protocol::Returned;
use crate::system::Writer;
use crate::value::{Map, Value, map};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[mysql::calls::FUNCTIONS, postgres::ask::FUNCTIONS, postgres::change::FUNCTIONS],
    programs: &[("mysql", mysql::CLIENT), ("postgres", postgres::CLIENT)],
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    state::<mysql::schema::NoDatabase>("mysql_database.absent"),
    state::<mysql::schema::Database>("mysql_database.present"),
    state::<mysql::grant::Revoke>("mysql_grants.absent"),
    state::<mysql::grant::Grant>("mysql_grants.present"),
    state::<mysql::query::Query>("mysql_query.run"),
    state::<mysql::query::Query>("mysql_query.run_file"),
    state::<mysql::user::NoUser>("mysql_user.absent"),
    state::<mysql::user::User>("mysql_user.present"),
    state::<postgres::cluster::NoCluster>("postgres_cluster.absent"),
    state::<postgres::cluster::Cluster>("postgres_cluster.present"),
    state::<postgres::storage::NoDatabase>("postgres_database.absent"),
    state::<postgres::storage::Database>("postgres_database.present"),
    state::<postgres::contents::NoExtension>("postgres_extension.absent"),
    state::<postgres::contents::Extension>("postgres_extension.present"),
    state::<postgres::role::NoRole>("postgres_group.absent"),
    state::<postgres::role::Group>("postgres_group.present"),
    state::<postgres::cluster::DataDirectory>("postgres_initdb.present"),
    state::<postgres::contents::NoLanguage>("postgres_language.absent"),
    state::<postgres::contents::Language>("postgres_language.present"),
    state::<postgres::privileges::Revoke>("postgres_privileges.absent"),
    state::<postgres::privileges::Grant>("postgres_privileges.present"),
    state::<postgres::contents::NoSchema>("postgres_schema.absent"),
    state::<postgres::contents::Schema>("postgres_schema.present"),
    state::<postgres::storage::NoTablespace>("postgres_tablespace.absent"),
    state::<postgres::storage::Tablespace>("postgres_tablespace.present"),
    state::<postgres::role::NoRole>("postgres_user.absent"),
    state::<postgres::role::User>("postgres_user.present"),
];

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
fn answer<T: Default, V: Into<Value>>(given: Result<T>, read: impl FnOnce(T) -> V) -> Result<Returned> {
    match given {
        Ok(given) => Ok(Returned::from(read(given))),
        Err(cause) if matches!(cause.kind(), Kind::Lacks(_)) => {
            Ok(Returned { succeeded: false, value: read(T::default()).into() })
        }
        Err(cause) => Err(cause),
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
    fn perform<S: State<Change = Steps>>(self, named: Map, host: &Writer, run: &dyn Run) -> Result<bool> {
        self.follow(Steps::of(&S::bind(Call::named(named))?, host, run)?, host)
    }

    fn follow(self, plan: Steps, host: &Writer) -> Result<bool> {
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
