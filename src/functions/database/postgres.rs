//! `postgres.*`

use super::{answer, or_setting};
use crate::arguments::{Arguments, Call, arguments};
use crate::error::{OrFail, Result};
use crate::functions::{Run, functions};
use crate::protocol::Returned;
use crate::system::Writer;
use crate::system::process::Command;
use crate::value::Map;

pub(super) const CLIENT: &str = "psql";

functions! {
    /// Whether a database exists.
    "postgres.db_exists" DatabaseExists {
        /// The database.
        name: String,
        /// `user`, `host`, `port`, `maintenance_db`, `password` and `runas`.
        .. connection,
    } => |given, host, run| {
        is_listed(&given.name, "SELECT datname AS name FROM pg_database", given.connection, host, run)
    };

    /// Whether a role exists.
    "postgres.user_exists" UserExists {
        /// The role.
        name: String,
        /// `user`, `host`, `port`, `maintenance_db`, `password` and `runas`.
        .. connection,
    } => |given, host, run| {
        is_listed(&given.name, "SELECT rolname AS name FROM pg_roles", given.connection, host, run)
    };

    /// The rows of a query, each a dictionary of strings.
    "postgres.psql_query" Query {
        /// One statement that gives rows.
        query: String,
        /// `user`, `host`, `port`, `maintenance_db`, `password` and `runas`.
        .. connection,
    } => |given, host, run| Ok(answer(select(&given.query, given.connection, host, run)?, |rows| rows));
}

arguments! {
    /// How to reach the server.
    struct Connection {
        /// The role to log in as.
        user: Option<String>,
        /// The server's name, or the directory of its socket.
        host: Option<String>,
        /// The port.
        port: Option<String>,
        /// The database to connect to.
        maintenance_db: Option<String>,
        /// The role's password.
        password: Option<String>,
        /// The user to run psql as; `postgres` for a local socket.
        runas: Option<String>,
    }
    lacks: write
}

impl Connection {
    fn client(self, host: &Writer, run: &dyn Run) -> Result<Command> {
        let mut command = Command::new(CLIENT).args(["--no-psqlrc", "--no-password", "--quiet"]).cwd("/");
        let server = or_setting(self.host.as_deref(), "postgres.host", host, run)?;
        let is_local = server.as_ref().is_none_or(|server| server.starts_with('/'));
        let database = or_setting(self.maintenance_db.as_deref(), "postgres.maintenance_db", host, run)?;
        for (variable, value) in [
            ("PGHOST", server),
            ("PGPORT", or_setting(self.port.as_deref(), "postgres.port", host, run)?),
            ("PGUSER", or_setting(self.user.as_deref(), "postgres.user", host, run)?),
            ("PGPASSWORD", or_setting(self.password.as_deref(), "postgres.pass", host, run)?),
            ("PGDATABASE", database.or(Some("postgres".into()))),
        ] {
            command = command.envs(value.map(|value| (variable, value)));
        }
        let owner = host.user("postgres")?.filter(|_| is_local).map(|_| "postgres".to_owned());
        Ok(command.env("PGCLIENTENCODING", "UTF8").maybe(self.runas.or(owner), Command::user))
    }
}

fn select(query: &str, connection: Map, host: &Writer, run: &dyn Run) -> Result<Option<Vec<Map>>> {
    let copy = format!("COPY ({}\n) TO STDOUT WITH CSV HEADER;", query.trim().trim_end_matches(';'));
    let client = Connection::bind(Call::named(connection))?.client(host, run)?;
    let output = host.execute(&client.arg("--set=ON_ERROR_STOP=1").stdin(copy))?.whole()?;
    if !output.succeeded() {
        return Ok(None);
    }
    let mut table = csv::Reader::from_reader(output.stdout.as_bytes());
    let rows = table.headers().cloned().and_then(|columns| {
        table.records().map(|row| Ok(columns.iter().zip(&row?).collect())).collect::<csv::Result<Vec<Map>>>()
    });
    rows.map(Some).or_fail(|| "cannot read what psql printed")
}

fn is_listed(name: &str, query: &str, connection: Map, host: &Writer, run: &dyn Run) -> Result<Returned> {
    let rows = select(query, connection, host, run)?;
    Ok(answer(rows, |rows| rows.iter().any(|row| row.text("name") == Some(name))))
}
