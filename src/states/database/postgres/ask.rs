//! The `postgres.*` functions that read.

use camino::Utf8PathBuf;

use super::contents::{self, EXTENSIONS, LANGUAGES, SCHEMAS};
use super::privileges::{self, Grant};
use super::server::{as_csv, read_csv};
use super::storage::{DATABASES, TABLESPACES};
use super::{cluster, for_state, role, server};
use crate::arguments::{Arguments, Call};
use crate::contract::steps::Steps;
use crate::contract::{Reply, Run, functions};
use crate::error::{Error, Result};
use crate::protocol::Returned;
use crate::states::database::{answer, cell, joined, keyed_by};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

const AVAILABLE: &str = "SELECT * FROM pg_available_extensions()";

functions! {
    /// The server's version.
    "postgres.version" Version {
        /// As for `postgres.db_list`.
        .. more,
    } => version(given, host, run);

    /// The rows of a query, each a dictionary of strings.
    "postgres.psql_query" Query {
        /// One statement that gives rows.
        query: String,
        /// As for `postgres.db_list`. With `write` it may write where sessions are read-only by default.
        .. more,
    } => psql_query(given, host, run);

    /// The databases by name.
    "postgres.db_list" Databases {
        /// `user`, `host`, `port`, `maintenance_db`, `password` and `runas`.
        .. more,
    } => db_list(given, host, run);

    /// Whether a database exists.
    "postgres.db_exists" DatabaseExists {
        /// The database.
        name: String,
        /// As for `postgres.db_list`.
        .. more,
    } => db_exists(given, host, run);

    /// The tablespaces by name.
    "postgres.tablespace_list" Tablespaces {
        /// As for `postgres.db_list`.
        .. more,
    } => tablespace_list(given, host, run);

    /// Whether a tablespace exists.
    "postgres.tablespace_exists" TablespaceExists {
        /// The tablespace.
        name: String,
        /// As for `postgres.db_list`.
        .. more,
    } => tablespace_exists(given, host, run);

    /// The roles by name.
    "postgres.user_list" Roles {
        /// As for `postgres.db_list`. `return_password` adds the stored password.
        .. more,
    } => user_list(given, host, run);

    /// One role, or None.
    "postgres.role_get" Role {
        /// The role.
        name: String,
        /// As for `postgres.user_list`.
        .. more,
    } => role_get(given, host, run);

    /// Whether a role exists.
    "postgres.user_exists" RoleExists {
        /// The role.
        name: String,
        /// As for `postgres.db_list`.
        .. more,
    } => user_exists(given, host, run);

    /// A database's schemas by name.
    "postgres.schema_list" Schemas {
        /// The database.
        dbname: String,
        /// `user` to run psql as, and `db_user`, `db_password`, `db_host` and `db_port`.
        .. more,
    } => schema_list(given, host, run);

    /// One schema, or None.
    "postgres.schema_get" SchemaFacts {
        /// The database.
        dbname: String,
        /// The schema.
        name: String,
        /// `user` to run psql as, and `db_user`, `db_password`, `db_host` and `db_port`.
        .. more,
    } => schema_get(given, host, run);

    /// Whether a schema exists.
    "postgres.schema_exists" SchemaExists {
        /// The database.
        dbname: String,
        /// The schema.
        name: String,
        /// `user` to run psql as, and `db_user`, `db_password`, `db_host` and `db_port`.
        .. more,
    } => schema_exists(given, host, run);

    /// The extensions that could be installed, by name.
    "postgres.available_extensions" Available {
        /// As for `postgres.db_list`.
        .. more,
    } => available_extensions(given, host, run);

    /// Whether an extension could be installed.
    "postgres.is_available_extension" IsAvailable {
        /// The extension.
        name: String,
        /// As for `postgres.db_list`.
        .. more,
    } => is_available_extension(given, host, run);

    /// The installed extensions by name.
    "postgres.installed_extensions" Installed {
        /// As for `postgres.db_list`.
        .. more,
    } => installed_extensions(given, host, run);

    /// Whether an extension is installed.
    "postgres.is_installed_extension" IsInstalled {
        /// The extension.
        name: String,
        /// As for `postgres.db_list`.
        .. more,
    } => is_installed_extension(given, host, run);

    /// A database's languages.
    "postgres.language_list" Languages {
        /// The database.
        maintenance_db: String,
        /// As for `postgres.db_list`.
        .. more,
    } => language_list(given, host, run);

    /// Whether a language is installed.
    "postgres.language_exists" LanguageExists {
        /// The language.
        name: String,
        /// The database.
        maintenance_db: String,
        /// As for `postgres.db_list`.
        .. more,
    } => language_exists(given, host, run);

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
    } => privileges_list(given, host, run);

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
    } => has_privileges(given, host, run);

    /// Debian's clusters, as `VERSION/NAME`.
    "postgres.cluster_list" Clusters {
        /// Give a dictionary, with the port, status and so on.
        verbose: bool = false,
    } => cluster_list(given, host);

    /// Whether one of Debian's clusters exists.
    "postgres.cluster_exists" ClusterExists {
        /// The major version.
        version: String,
        /// The cluster.
        name: String = "main",
    } => cluster_exists(given, host);

    /// Whether a data directory is initialised.
    "postgres.datadir_exists" DataExists {
        /// The directory.
        name: Utf8PathBuf,
    } => datadir_exists(given, host);
}

fn version(given: Version, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(rows("SELECT current_setting('server_version') AS version", given.more, host, run), |rows| {
        rows.first().map(|row| cell(row, "version"))
    })
}

fn psql_query(given: Query, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    query(&given.query, given.more, host, run)
}

fn db_list(given: Databases, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(rows(DATABASES, given.more, host, run), |rows| keyed_by("Name", rows))
}

fn db_exists(given: DatabaseExists, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(rows(DATABASES, given.more, host, run), |rows| is_listed(&given.name, "Name", &rows))
}

fn tablespace_list(given: Tablespaces, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(rows(TABLESPACES, given.more, host, run), |rows| keyed_by("Name", rows))
}

fn tablespace_exists(given: TablespaceExists, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(rows(TABLESPACES, given.more, host, run), |rows| is_listed(&given.name, "Name", &rows))
}

fn user_list(given: Roles, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(roles(given.more, host, run), |roles| roles)
}

fn role_get(given: Role, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(roles(given.more, host, run), |mut roles| roles.take(&given.name))
}

fn user_exists(given: RoleExists, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(rows("SELECT rolname FROM pg_roles", given.more, host, run), |rows| {
        is_listed(&given.name, "rolname", &rows)
    })
}

fn schema_list(given: Schemas, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(schemas(&given.dbname, given.more, host, run), |all| all)
}

fn schema_get(given: SchemaFacts, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(schemas(&given.dbname, given.more, host, run), |mut all| all.take(&given.name))
}

fn schema_exists(given: SchemaExists, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(schemas(&given.dbname, given.more, host, run), |all| all.contains_key(given.name.as_str()))
}

fn available_extensions(given: Available, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(rows(AVAILABLE, given.more, host, run), |rows| by_name("name", rows))
}

fn is_available_extension(given: IsAvailable, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(rows(AVAILABLE, given.more, host, run), |rows| is_listed(&given.name, "name", &rows))
}

fn installed_extensions(given: Installed, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(rows(EXTENSIONS, given.more, host, run), |rows| by_name("extname", rows))
}

fn is_installed_extension(given: IsInstalled, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    answer(rows(EXTENSIONS, given.more, host, run), |rows| is_listed(&given.name, "extname", &rows))
}

fn language_list(given: Languages, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let connection = joined(map! { "maintenance_db" => given.maintenance_db }, given.more);
    answer(rows(LANGUAGES, connection, host, run), |rows| {
        rows.iter().map(|row| (row.get("name"), row.get("name"))).collect::<Map>()
    })
}

fn language_exists(given: LanguageExists, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let connection = joined(map! { "maintenance_db" => given.maintenance_db }, given.more);
    answer(rows(LANGUAGES, connection, host, run), |rows| is_listed(&given.name, "name", &rows))
}

fn privileges_list(given: Privileges, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    let server = server(given.more, host, run)?;
    answer(privileges::list(&server, host, &given.name, &given.object_type, &given.prepend), |all| all)
}

fn has_privileges(given: HasPrivileges, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    let wanted = Grant::bind(Call::named(for_state(
        map! { "name" => given.name, "object_name" => given.object_name, "object_type" => given.object_type, "privileges" => given.privileges },
        given.more,
    )))?;
    answer(Steps::of(&wanted, host, run).map(|plan| plan.is_empty()), |held| held)
}

fn cluster_list(given: Clusters, host: &Reader) -> Result<impl Reply> {
    answer(cluster::list(host), |all| if given.verbose { all.into() } else { all.keys().collect::<Value>() })
}

fn cluster_exists(given: ClusterExists, host: &Reader) -> Result<impl Reply> {
    answer(cluster::list(host), |all| all.contains_key(format!("{}/{}", given.version, given.name).as_str()))
}

fn datadir_exists(given: DataExists, host: &Reader) -> Result<impl Reply> {
    Ok(cluster::is_initialised(host, &given.name))
}

fn rows(query: &str, connection: Map, host: &Writer, run: &dyn Run) -> Result<Vec<Map>> {
    server(connection, host, run)?.rows(host, query)
}

/// The tree's own query, which may change anything.
fn query(query: &str, mut more: Map, host: &Writer, run: &dyn Run) -> Result<Returned> {
    let writes = more.take("write").is_some_and(|write| write.is_truthy());
    let opening = if writes { "START TRANSACTION READ WRITE" } else { "START TRANSACTION" };
    let command = server(more, host, run)?.command([opening, &as_csv(query), "COMMIT"])?;
    let output = host.execute(&command).and_then(|output| output.checked()).map_err(Error::unanswered);
    answer(output.and_then(|output| read_csv(&output.whole()?.stdout)), |rows| rows)
}

fn roles(mut more: Map, host: &Writer, run: &dyn Run) -> Result<Map> {
    let with_password = more.take("return_password").is_some_and(|wanted| wanted.is_truthy());
    role::list(&server(more, host, run)?, host, with_password)
}

fn schemas(database: &str, more: Map, host: &Writer, run: &dyn Run) -> Result<Map> {
    let place =
        contents::NoSchema::bind(Call::named(joined(map! { "dbname" => database, "name" => "" }, more)))?;
    Ok(keyed_by("name", place.connection.server(host, run)?.in_database(database).rows(host, SCHEMAS)?))
}

fn is_listed(name: &str, column: &str, rows: &[Map]) -> bool {
    rows.iter().any(|row| row.text(column) == Some(name))
}

fn by_name(column: &str, rows: Vec<Map>) -> Map {
    rows.into_iter().map(|row| (cell(&row, column), row)).collect()
}
