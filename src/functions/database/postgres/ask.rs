//! The `postgres.*` functions that read.

use camino::Utf8PathBuf;

use super::contents::{self, EXTENSIONS, LANGUAGES, SCHEMAS};
use super::privileges::{self, Grant};
use super::server::{as_csv, read_csv};
use super::storage::{DATABASES, TABLESPACES};
use super::{cluster, for_state, role, server};
use crate::arguments::{Arguments, Call};
use crate::error::Result;
use crate::functions::database::{answer, cell, joined, keyed_by};
use crate::functions::plan::{Attempt, Obstacle, Planner};
use crate::functions::{Run, functions};
use crate::protocol::Returned;
use crate::system::Writer;
use crate::value::{Map, Value, map};

const AVAILABLE: &str = "SELECT * FROM pg_available_extensions()";

functions! {
    /// The server's version.
    "postgres.version" Version {
        /// As for `postgres.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows("SELECT current_setting('server_version') AS version", given.more, host, run), |rows| rows.first().map(|row| cell(row, "version")))
    };

    /// The rows of a query, each a dictionary of strings.
    "postgres.psql_query" Query {
        /// One statement that gives rows.
        query: String,
        /// As for `postgres.db_list`. With `write` it may write where sessions are read-only by default.
        .. more,
    } => |given, host, run| query(&given.query, given.more, host, run);

    /// The databases by name.
    "postgres.db_list" Databases {
        /// `user`, `host`, `port`, `maintenance_db`, `password` and `runas`.
        .. more,
    } => |given, host, run| {
        answer(rows(DATABASES, given.more, host, run), |rows| keyed_by("Name", rows))
    };

    /// Whether a database exists.
    "postgres.db_exists" DatabaseExists {
        /// The database.
        name: String,
        /// As for `postgres.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows(DATABASES, given.more, host, run), |rows| is_listed(&given.name, "Name", &rows))
    };

    /// The tablespaces by name.
    "postgres.tablespace_list" Tablespaces {
        /// As for `postgres.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows(TABLESPACES, given.more, host, run), |rows| keyed_by("Name", rows))
    };

    /// Whether a tablespace exists.
    "postgres.tablespace_exists" TablespaceExists {
        /// The tablespace.
        name: String,
        /// As for `postgres.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows(TABLESPACES, given.more, host, run), |rows| is_listed(&given.name, "Name", &rows))
    };

    /// The roles by name.
    "postgres.user_list" Roles {
        /// As for `postgres.db_list`. `return_password` adds the stored password.
        .. more,
    } => |given, host, run| answer(roles(given.more, host, run), |roles| roles);

    /// One role, or None.
    "postgres.role_get" Role {
        /// The role.
        name: String,
        /// As for `postgres.user_list`.
        .. more,
    } => |given, host, run| answer(roles(given.more, host, run), |mut roles| roles.take(&given.name));

    /// Whether a role exists.
    "postgres.user_exists" RoleExists {
        /// The role.
        name: String,
        /// As for `postgres.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows("SELECT rolname FROM pg_roles", given.more, host, run), |rows| is_listed(&given.name, "rolname", &rows))
    };

    /// A database's schemas by name.
    "postgres.schema_list" Schemas {
        /// The database.
        dbname: String,
        /// `user` to run psql as, and `db_user`, `db_password`, `db_host` and `db_port`.
        .. more,
    } => |given, host, run| {
        answer(schemas(&given.dbname, given.more, host, run), |all| all)
    };

    /// One schema, or None.
    "postgres.schema_get" SchemaFacts {
        /// The database.
        dbname: String,
        /// The schema.
        name: String,
        /// `user` to run psql as, and `db_user`, `db_password`, `db_host` and `db_port`.
        .. more,
    } => |given, host, run| {
        answer(schemas(&given.dbname, given.more, host, run), |mut all| all.take(&given.name))
    };

    /// Whether a schema exists.
    "postgres.schema_exists" SchemaExists {
        /// The database.
        dbname: String,
        /// The schema.
        name: String,
        /// `user` to run psql as, and `db_user`, `db_password`, `db_host` and `db_port`.
        .. more,
    } => |given, host, run| {
        answer(schemas(&given.dbname, given.more, host, run), |all| all.contains_key(given.name.as_str()))
    };

    /// The extensions that could be installed, by name.
    "postgres.available_extensions" Available {
        /// As for `postgres.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows(AVAILABLE, given.more, host, run), |rows| by_name("name", rows))
    };

    /// Whether an extension could be installed.
    "postgres.is_available_extension" IsAvailable {
        /// The extension.
        name: String,
        /// As for `postgres.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows(AVAILABLE, given.more, host, run), |rows| is_listed(&given.name, "name", &rows))
    };

    /// The installed extensions by name.
    "postgres.installed_extensions" Installed {
        /// As for `postgres.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows(EXTENSIONS, given.more, host, run), |rows| by_name("extname", rows))
    };

    /// Whether an extension is installed.
    "postgres.is_installed_extension" IsInstalled {
        /// The extension.
        name: String,
        /// As for `postgres.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows(EXTENSIONS, given.more, host, run), |rows| is_listed(&given.name, "extname", &rows))
    };

    /// A database's languages.
    "postgres.language_list" Languages {
        /// The database.
        maintenance_db: String,
        /// As for `postgres.db_list`.
        .. more,
    } => |given, host, run| {
        let connection = joined(map! { "maintenance_db" => given.maintenance_db }, given.more);
        answer(rows(LANGUAGES, connection, host, run), |rows| {
            rows.iter().map(|row| (row.get("name"), row.get("name"))).collect::<Map>()
        })
    };

    /// Whether a language is installed.
    "postgres.language_exists" LanguageExists {
        /// The language.
        name: String,
        /// The database.
        maintenance_db: String,
        /// As for `postgres.db_list`.
        .. more,
    } => |given, host, run| {
        let connection = joined(map! { "maintenance_db" => given.maintenance_db }, given.more);
        answer(rows(LANGUAGES, connection, host, run), |rows| is_listed(&given.name, "name", &rows))
    };

    /// Who holds which privileges on an object.
    "postgres.privileges_list" Privileges {
        /// The object.
        name: String,
        /// Such as `table` or `group`.
        object_type: String,
        /// Its schema.
        prepend: String = "public",
        /// As for `postgres.db_list`.
        .. more,
    } => |given, host, run| {
        let server = server(given.more, host, run)?;
        answer(privileges::list(&server, host, &given.name, &given.object_type, &given.prepend), |all| all)
    };

    /// Whether a role holds all of these privileges.
    "postgres.has_privileges" HasPrivileges {
        /// The role.
        name: String,
        /// The object.
        object_name: String,
        /// Such as `table` or `group`.
        object_type: String,
        /// With commas between.
        privileges: Vec<String>,
        /// The arguments of `postgres_privileges.present`, with the connection as for `postgres.db_list`.
        .. more,
    } => |given, host, run| {
        let wanted = Grant::bind(Call::named(for_state(map! { "name" => given.name, "object_name" => given.object_name, "object_type" => given.object_type, "privileges" => given.privileges }, given.more)))?;
        answer(wanted.plan(host, run).map(|plan| plan.is_empty()), |held| held)
    };

    /// Debian's clusters, as `VERSION/NAME`.
    "postgres.cluster_list" Clusters {
        /// Give a dictionary, with the port, status and so on.
        verbose: bool = false,
    } => |given, host, _| {
        answer(cluster::list(host), |all| if given.verbose { all.into() } else { all.keys().collect::<Value>() })
    };

    /// Whether one of Debian's clusters exists.
    "postgres.cluster_exists" ClusterExists {
        /// The major version.
        version: String,
        /// The cluster.
        name: String = "main",
    } => |given, host, _| {
        answer(cluster::list(host), |all| all.contains_key(format!("{}/{}", given.version, given.name).as_str()))
    };

    /// Whether a data directory is initialised.
    "postgres.datadir_exists" DataExists {
        /// The directory.
        name: Utf8PathBuf,
    } => |given, host, _| Ok(cluster::is_initialised(host, &given.name));
}

fn rows(query: &str, connection: Map, host: &Writer, run: &dyn Run) -> Attempt<Vec<Map>> {
    server(connection, host, run)?.rows(host, query)
}

/// The tree's own query, which may change anything.
fn query(query: &str, mut more: Map, host: &Writer, run: &dyn Run) -> Result<Returned> {
    let writes = more.take("write").is_some_and(|write| write.is_truthy());
    let opening = if writes { "START TRANSACTION READ WRITE" } else { "START TRANSACTION" };
    let command = server(more, host, run)?.command([opening, &as_csv(query), "COMMIT"])?;
    let output = host.execute(&command).and_then(|output| output.checked()).map_err(Obstacle::unanswered);
    answer(output.and_then(|output| Ok(read_csv(&output.whole()?.stdout)?)), |rows| rows)
}

fn roles(mut more: Map, host: &Writer, run: &dyn Run) -> Attempt<Map> {
    let with_password = more.take("return_password").is_some_and(|wanted| wanted.is_truthy());
    role::list(&server(more, host, run)?, host, with_password)
}

fn schemas(database: &str, more: Map, host: &Writer, run: &dyn Run) -> Attempt<Map> {
    let place =
        contents::NoSchema::bind(Call::named(joined(map! { "dbname" => database, "name" => "" }, more)))?;
    Ok(keyed_by("name", place.server(host, run)?.in_database(database).rows(host, SCHEMAS)?))
}

fn is_listed(name: &str, column: &str, rows: &[Map]) -> bool {
    rows.iter().any(|row| row.text(column) == Some(name))
}

fn by_name(column: &str, rows: Vec<Map>) -> Map {
    rows.into_iter().map(|row| (cell(&row, column), row)).collect()
}
