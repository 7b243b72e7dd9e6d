//! `postgres.*`, and what the `postgres_*` states want of a server.

pub(crate) mod ask;
pub(crate) mod change;
pub(crate) mod cluster;
pub(crate) mod contents;
mod password;
pub(crate) mod privileges;
pub(crate) mod role;
mod server;
pub(crate) mod storage;

use server::{Connection, Server};

use crate::arguments::{Arguments, Call};
use crate::contract::Run;
use crate::contract::steps::Steps;
use crate::error::Result;
use crate::system::Reader;
use crate::value::{Map, map};

pub(super) const CLIENT: &str = "psql";

/// Arguments that the functions and the states call by different names.
const STATE_NAMES: &[(&str, &str)] = &[
    ("user", "db_user"),
    ("password", "db_password"),
    ("host", "db_host"),
    ("port", "db_port"),
    ("runas", "user"),
    ("rolepassword", "password"),
];

fn server(connection: Map, host: &Reader, run: &dyn Run) -> Result<Server> {
    Connection::bind(Call::named(connection))?.server(host, run)
}

/// Adds a function's further arguments to `named`, under the names that the states use.
fn for_state(mut named: Map, more: Map) -> Map {
    named.extend(more.into_iter().map(|(key, value)| {
        let renamed = STATE_NAMES.iter().find(|(own, _)| key.as_str() == Some(own));
        (renamed.map_or(key, |(_, name)| (*name).into()), value)
    }));
    named
}

/// Runs `drop` if `lookup` finds anything.
fn removal(
    server: &Server,
    host: &Reader,
    subject: String,
    name: &str,
    lookup: &str,
    drop: &str,
) -> Result<Steps> {
    let plan = Steps::new(subject);
    if server.rows_if_any(host, lookup)?.is_empty() {
        return Ok(plan);
    }
    Ok(plan.running("removed", map! { name => "Absent" }, server.command([drop])?))
}

/// Runs the statements, if there are any.
fn update(
    plan: Steps,
    server: &Server,
    name: &str,
    differences: Map,
    statements: Vec<String>,
) -> Result<Steps> {
    if statements.is_empty() {
        return Ok(plan);
    }
    Ok(plan.running("updated", map! { name => differences }, server.transaction(statements)?))
}
