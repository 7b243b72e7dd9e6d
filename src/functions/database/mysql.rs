//! `mysql.*`

use super::{answer, or_setting};
use crate::error::{Result, error};
use crate::functions::{Run, functions};
use crate::protocol::Returned;
use crate::system::Writer;
use crate::system::process::Command;
use crate::value::{Map, Value};

pub(super) const CLIENT: &str = "mysql";

/// Each setting, without `connection_` or `mysql.`, and the client's option. The file's must come first.
const OPTIONS: &[(&str, &str)] = &[
    ("default_file", "--defaults-file"),
    ("host", "--host"),
    ("port", "--port"),
    ("user", "--user"),
    ("unix_socket", "--socket"),
    ("db", "--database"),
    ("charset", "--default-character-set"),
];

functions! {
    /// The names of the databases.
    "mysql.db_list" Databases {
        /// `connection_` and `host`, `port`, `user`, `pass`, `unix_socket`, `db`, `charset` or `default_file`.
        .. connection,
    } => |given, host, run| Ok(answer(column("SHOW DATABASES", given.connection, host, run)?, |names| names));

    /// Whether a database exists.
    "mysql.db_exists" DatabaseExists {
        /// The database.
        name: String,
        /// As for `mysql.db_list`.
        .. connection,
    } => |given, host, run| {
        Ok(answer(column("SHOW DATABASES", given.connection, host, run)?, |names| names.contains(&given.name)))
    };

    /// The names of a database's tables, or False if there is no such database.
    "mysql.db_tables" Tables {
        /// The database.
        name: String,
        /// As for `mysql.db_list`.
        .. connection,
    } => |given, host, run| {
        let statement = format!("SHOW TABLES IN `{}`", given.name.replace('`', "``"));
        let tables = column(&statement, given.connection, host, run)?;
        Ok(Returned { succeeded: tables.is_some(), value: tables.map_or(false.into(), Value::from) })
    };
}

fn column(statement: &str, mut connection: Map, host: &Writer, run: &dyn Run) -> Result<Option<Vec<String>>> {
    let mut setting = |name: &str| {
        let given = connection.take(&format!("connection_{name}")).filter(Value::is_truthy);
        or_setting(given.map(|value| value.to_string()).as_deref(), &format!("mysql.{name}"), host, run)
    };
    let mut command = Command::new(CLIENT).envs(setting("pass")?.map(|password| ("MYSQL_PWD", password)));
    for (name, option) in OPTIONS {
        let value = setting(name)?.or_else(|| (*name == "charset").then(|| "utf8mb4".into()));
        command = command.args(value.map(|value| format!("{option}={value}")));
    }
    if let Some(name) = connection.keys().next() {
        return Err(error!("unknown argument `{name}`").hint("`sys.doc mysql.db_list` names the known ones"));
    }
    // In binary mode the client acts on no command of its own, whatever a name holds.
    let command = command.args(["--batch", "--raw", "--binary-mode", "--skip-column-names"]);
    let output = host.query(&command.stdin(statement))?.whole()?;
    Ok(output.succeeded().then(|| output.stdout.lines().map(String::from).collect()))
}
