//! A PostgreSQL server, through psql. SQL goes on standard input and the login in the environment.

use camino::Utf8Path;

use super::CLIENT;
use crate::arguments::{NonEmpty, arguments};
use crate::contract::Run;
use crate::contract::steps::in_server;
use crate::creation::Creation;
use crate::error::{OrFail, Result, error};
use crate::states::database::{Settings, refuse_nul};
use crate::system::Reader;
use crate::system::process::Command;
use crate::value::Map;

pub(super) const ACCOUNT: &str = "postgres";
const USUAL_DATABASE: &str = "postgres";

arguments! {
    /// How to reach the server.
    pub(crate) struct Connection {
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
}

arguments! {
    /// The same, as the states name it.
    pub(crate) struct StateConnection {
        /// The user to run psql as; `postgres` for a local socket.
        user: Option<String>,
        /// The database to connect to.
        maintenance_db: Option<String>,
        /// The role to log in as.
        db_user: Option<String>,
        /// That role's password.
        db_password: Option<String>,
        /// The server's name, or the directory of its socket.
        db_host: Option<String>,
        /// The port.
        db_port: Option<String>,
        /// Stands for `user`, if that is left out.
        runas: Option<String>,
    }
}

impl StateConnection {
    pub(super) fn server(&self, host: &Reader, run: &dyn Run) -> Result<Server> {
        let connection = Connection {
            user: self.db_user.clone(),
            host: self.db_host.clone(),
            port: self.db_port.clone(),
            maintenance_db: self.maintenance_db.clone(),
            password: self.db_password.clone(),
            runas: self.user.clone().or_else(|| self.runas.clone()),
        };
        Ok(Server { keeps_client: true, ..connection.server(host, run)? })
    }
}

#[derive(Clone)]
pub(super) struct Server {
    client: Command,
    database: String,
    /// Whether all its queries are brine's own, which leave nothing behind in a session.
    keeps_client: bool,
}

/// One of PostgreSQL's programs, from the setting `postgres.bins_dir` if it is there.
pub(super) fn program(name: &str, settings: &Settings, host: &Reader) -> Command {
    let own = settings.behind(None, "postgres.bins_dir").map(|folder| Utf8Path::new(&folder).join(name));
    Command::new(own.filter(|path| host.is_file(path)).map_or_else(|| name.to_owned(), String::from)).cwd("/")
}

impl Connection {
    pub fn server(self, host: &Reader, run: &dyn Run) -> Result<Server> {
        let settings = Settings::load("postgres", run)?;
        let setting = |given: Option<String>, name| settings.behind(given.as_deref(), name);
        let address = setting(self.host, "postgres.host");
        let is_local = address.as_ref().is_none_or(|address| address.starts_with('/'));
        let owner = host.user(ACCOUNT)?.filter(|_| is_local).map(|_| ACCOUNT.to_owned());
        let variables = [
            ("PGHOST", address),
            ("PGPORT", setting(self.port, "postgres.port")),
            ("PGUSER", setting(self.user, "postgres.user")),
            ("PGPASSWORD", setting(self.password, "postgres.pass")),
            ("PGCLIENTENCODING", Some("UTF8".into())),
            ("PGDATESTYLE", Some("ISO".into())),
        ];
        let client = program(CLIENT, &settings, host)
            .args(["--no-psqlrc", "--no-password", "--quiet", "--set=ON_ERROR_STOP=1"])
            .envs(variables.into_iter().filter_map(|(name, value)| Some((name, value?))))
            .maybe(self.runas.filter(|user| !user.is_empty()).or(owner), Command::user);
        let database = setting(self.maintenance_db, "postgres.maintenance_db");
        Ok(Server {
            client,
            database: database.unwrap_or_else(|| USUAL_DATABASE.into()),
            keeps_client: false,
        })
    }
}

impl Server {
    pub fn in_database(&self, name: &str) -> Self {
        Self { database: name.to_owned(), ..self.clone() }
    }

    /// What to call something that lives in this database.
    pub fn subject(&self, kind: &str, name: &str) -> String {
        format!("{} in {}", subject(kind, name), self.database)
    }

    /// Runs the statements in order, up to the first that fails.
    pub fn command<S: AsRef<str>>(&self, statements: impl IntoIterator<Item = S>) -> Result<Command> {
        let script: String =
            statements.into_iter().flat_map(|it| [it.as_ref().to_owned(), ";\n".into()]).collect();
        refuse_nul(&script)?;
        Ok(self.client.clone().env("PGDATABASE", &self.database).stdin(script))
    }

    /// As [`Self::command`], all or nothing.
    pub fn transaction(&self, statements: Vec<String>) -> Result<Command> {
        self.command(["BEGIN".to_owned()].into_iter().chain(statements).chain(["COMMIT".to_owned()]))
    }

    /// Each row as a dictionary of strings.
    pub fn rows(&self, host: &Reader, query: &str) -> Result<Vec<Map>> {
        let alone = self.command([as_csv(query)])?;
        let (client, question) = (alone.clone().stdin(""), as_csv(query) + ";\n");
        let ask = || host.converse(&client, &question, |mark| format!("\\echo {mark}\n"));
        if let Some(printed) = self.keeps_client.then(ask).flatten() {
            return read_csv(&printed);
        }
        const NO_CONNECTION: i32 = 2;
        let output = host.query(&alone);
        // A server that is up and refuses the connection says FATAL.
        let is_down =
            output.as_ref().is_ok_and(|it| it.code == NO_CONNECTION && !it.stderr.contains("FATAL"));
        let lack = if is_down { Creation::Server } else { in_server(&subject("database", &self.database)) };
        read_csv(&output.and_then(|output| output.checked()).map_err(|cause| cause.lacking(lack))?.stdout)
    }

    pub fn row(&self, host: &Reader, query: &str) -> Result<Option<Map>> {
        Ok(self.rows(host, query)?.pop())
    }

    /// As [`Self::rows`], for what is to be absent: a database that does not exist holds nothing.
    pub fn rows_if_any(&self, host: &Reader, query: &str) -> Result<Vec<Map>> {
        self.rows(host, query).or_else(|lack| {
            let lookup = format!("SELECT 1 FROM pg_database WHERE datname = {}", literal(&self.database));
            match self.in_database(USUAL_DATABASE).row(host, &lookup) {
                Ok(None) => Ok(Vec::new()),
                _ => Err(lack),
            }
        })
    }
}

/// What to call something that belongs to the whole server.
pub(super) fn subject(kind: &str, name: &str) -> String {
    format!("PostgreSQL {kind} {name}")
}

pub(super) fn as_csv(query: &str) -> String {
    format!("COPY ({}\n) TO STDOUT WITH CSV HEADER", query.trim().trim_end_matches(';'))
}

pub(super) fn read_csv(printed: &str) -> Result<Vec<Map>> {
    let mut table = csv::Reader::from_reader(printed.as_bytes());
    let rows = table.headers().cloned().and_then(|columns| {
        table.records().map(|row| Ok(columns.iter().zip(&row?).collect())).collect::<csv::Result<Vec<Map>>>()
    });
    rows.or_fail(|| "cannot read what psql printed")
}

pub(super) fn is_true(row: &Map, column: &str) -> bool {
    row.text(column) == Some("t")
}

pub(super) fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Means the same whatever `standard_conforming_strings` is.
pub(super) fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', r"\\").replace('\'', "''"))
}

/// ` WORD quoted`, or nothing.
pub(super) fn clause(word: &str, given: &NonEmpty<String>, quote: fn(&str) -> String) -> String {
    given.0.as_ref().map(|given| format!(" {word} {}", quote(given))).unwrap_or_default()
}

/// The server would cut a longer name short without an error, and it would never be found again.
pub(super) fn new_name(name: &str) -> Result<String> {
    const LONGEST: usize = 63;
    if name.len() > LONGEST {
        return Err(error!("the name {name} is over {LONGEST} bytes long").hint("shorten it"));
    }
    Ok(identifier(name))
}
