//! The `mysql.*` functions.

use super::grant::{self, Grant, Revoke};
use super::schema::{self, Database, NoDatabase};
use super::server::{Connection, Server, account_lookup, identifier};
use super::user::{NoUser, User};
use super::{read_script, run_script, version};
use crate::arguments::{Arguments, Call, Source};
use crate::contract::steps::Steps;
use crate::contract::{Reply, Run, functions};
use crate::error::Result;
use crate::states::database::{Only, answer, joined};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

functions! {
    /// The server's version.
    "mysql.version" Version {
        /// As for `mysql.db_list`.
        .. more,
    } => mysql_version(given, host, run);

    /// The server's status variables.
    "mysql.status" Status {
        /// As for `mysql.db_list`.
        .. more,
    } => status(given, host, run);

    /// The session's variables, as rows.
    "mysql.showvariables" Variables {
        /// As for `mysql.db_list`.
        .. more,
    } => showvariables(given, host, run);

    /// The global variables, as rows.
    "mysql.showglobal" Globals {
        /// As for `mysql.db_list`.
        .. more,
    } => showglobal(given, host, run);

    /// The sessions, as rows.
    "mysql.processlist" Processes {
        /// As for `mysql.db_list`.
        .. more,
    } => processlist(given, host, run);

    /// The position in the binary log.
    "mysql.get_master_status" SourceStatus {
        /// As for `mysql.db_list`.
        .. more,
    } => get_master_status(given, host, run);

    /// The state of replication.
    "mysql.get_slave_status" ReplicaStatus {
        /// As for `mysql.db_list`.
        .. more,
    } => get_slave_status(given, host, run);

    /// Runs SQL, and gives `columns`, `results` and `rows returned`, or `rows affected`.
    "mysql.query" Query {
        /// The database.
        database: String,
        /// The SQL.
        query: String,
        /// As for `mysql.db_list`.
        .. more,
    } => query(given, host, run);

    /// Runs a file of SQL, and answers as `mysql.query` does for the last statement that gave rows.
    "mysql.file_query" FileQuery {
        /// The database.
        database: String,
        /// A path on the host, or a `salt://` or web address.
        file_name: Source<String>,
        /// As for `mysql.db_list`.
        .. more,
    } => file_query(given, host, run);

    /// The names of the databases.
    "mysql.db_list" Databases {
        /// `connection_` and `host`, `port`, `user`, `pass`, `unix_socket`, `db` or `default_file`.
        .. more,
    } => db_list(given, host, run);

    /// Whether a database exists.
    "mysql.db_exists" DatabaseExists {
        /// The database.
        name: String,
        /// As for `mysql.db_list`.
        .. more,
    } => db_exists(given, host, run);

    /// A database's `character_set` and `collate`.
    "mysql.db_get" DatabaseFacts {
        /// The database.
        name: String,
        /// As for `mysql.db_list`.
        .. more,
    } => db_get(given, host, run);

    /// The names of a database's tables, or False if there is no such database.
    "mysql.db_tables" Tables {
        /// The database.
        name: String,
        /// As for `mysql.db_list`.
        .. more,
    } => db_tables(given, host, run);

    /// Creates a database. False if it exists.
    "mysql.db_create" CreateDatabase {
        /// The database.
        name: String,
        /// Its default character set.
        character_set: Option<String>,
        /// Its default collation.
        collate: Option<String>,
        /// As for `mysql.db_list`.
        .. more,
    } => db_create(given, host, run);

    /// Changes a database's defaults. False if it does not exist.
    "mysql.alter_db" AlterDatabase {
        /// The database.
        name: String,
        /// Its default character set.
        character_set: Option<String>,
        /// Its default collation.
        collate: Option<String>,
        /// As for `mysql.db_list`.
        .. more,
    } => alter_db(given, host, run);

    /// Removes a database. False if it does not exist.
    "mysql.db_remove" RemoveDatabase {
        /// The database.
        name: String,
        /// As for `mysql.db_list`.
        .. more,
    } => db_remove(given, host, run);

    /// The accounts, each as `User` and `Host`.
    "mysql.user_list" Users {
        /// As for `mysql.db_list`.
        .. more,
    } => user_list(given, host, run);

    /// An account's row of `mysql.user`, or None.
    "mysql.user_info" UserFacts {
        /// The user.
        user: String,
        /// Where it connects from.
        host: String = "localhost",
        /// As for `mysql.db_list`.
        .. more,
    } => user_info(given, host, run);

    /// Whether an account exists, with the password if one is given.
    "mysql.user_exists" UserExists {
        /// The user.
        user: String,
        /// Where it connects from.
        host: String = "localhost",
        /// Its password.
        password: Option<String>,
        /// `password_hash`, `passwordless`, `unix_socket`, and the connection.
        .. more,
    } => user_exists(given, host, run);

    /// Creates an account. False if it exists.
    "mysql.user_create" CreateUser {
        /// The user.
        user: String,
        /// Where it connects from.
        host: String = "localhost",
        /// Its password.
        password: Option<String>,
        /// The arguments of `mysql_user.present`.
        .. more,
    } => user_create(given, host, run);

    /// Changes an account's password. False if it does not exist.
    "mysql.user_chpass" ChangePassword {
        /// The user.
        user: String,
        /// Where it connects from.
        host: String = "localhost",
        /// Its password.
        password: Option<String>,
        /// The arguments of `mysql_user.present`.
        .. more,
    } => user_chpass(given, host, run);

    /// Removes an account. False if it does not exist.
    "mysql.user_remove" RemoveUser {
        /// The user.
        user: String,
        /// Where it connects from.
        host: String = "localhost",
        /// As for `mysql.db_list`.
        .. more,
    } => user_remove(given, host, run);

    /// Whether a user can log in with this password.
    "mysql.verify_login" VerifyLogin {
        /// The user.
        user: String,
        /// Its password.
        password: String = "",
        /// As for `mysql.db_list`.
        .. more,
    } => verify_login(given, host, run);

    /// An account's grants as the server shows them, or False.
    "mysql.user_grants" Grants {
        /// The user.
        user: String,
        /// Where it connects from.
        host: String = "localhost",
        /// As for `mysql.db_list`.
        .. more,
    } => user_grants(given, host, run);

    /// Whether an account holds all of these privileges.
    "mysql.grant_exists" GrantExists {
        /// The privileges.
        grant: Vec<String>,
        /// `DATABASE.TABLE`.
        database: String,
        /// The user.
        user: String,
        /// Where it connects from.
        host: String = "localhost",
        /// The arguments of `mysql_grants.present`.
        .. more,
    } => grant_exists(given, host, run);

    /// Grants privileges.
    "mysql.grant_add" AddGrant {
        /// The privileges.
        grant: Vec<String>,
        /// `DATABASE.TABLE`.
        database: String,
        /// The user.
        user: String,
        /// Where it connects from.
        host: String = "localhost",
        /// The arguments of `mysql_grants.present`.
        .. more,
    } => grant_add(given, host, run);

    /// Revokes privileges.
    "mysql.grant_revoke" RevokeGrant {
        /// The privileges.
        grant: Vec<String>,
        /// `DATABASE.TABLE`.
        database: String,
        /// The user.
        user: String,
        /// Where it connects from.
        host: String = "localhost",
        /// The arguments of `mysql_grants.absent`.
        .. more,
    } => grant_revoke(given, host, run);
}

fn mysql_version(given: Version, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    answer(version(&server(given.more, host, run)?, host), |version| version)
}

fn status(given: Status, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    answer(rows("SHOW STATUS", given.more, host, run), |rows| {
        rows.iter().map(|row| (row.get("Variable_name"), row.get("Value"))).collect::<Map>()
    })
}

fn showvariables(given: Variables, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    answer(rows("SHOW VARIABLES", given.more, host, run), |rows| rows)
}

fn showglobal(given: Globals, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    answer(rows("SHOW GLOBAL VARIABLES", given.more, host, run), |rows| rows)
}

fn processlist(given: Processes, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    answer(rows("SHOW FULL PROCESSLIST", given.more, host, run), |rows| rows)
}

fn get_master_status(given: SourceStatus, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    answer(rows("SHOW MASTER STATUS", given.more, host, run), first_or_nothing)
}

fn get_slave_status(given: ReplicaStatus, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    answer(rows("SHOW SLAVE STATUS", given.more, host, run), first_or_nothing)
}

fn query(given: Query, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    run_script(&server(given.more, host, run)?, host, &given.database, &given.query)
}

fn file_query(given: FileQuery, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let script = read_script(&given.file_name, host, run)?;
    run_script(&server(given.more, host, run)?, host, &given.database, &script)
}

fn db_list(given: Databases, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    answer(rows("SHOW DATABASES", given.more, host, run), |rows| cells(&rows))
}

fn db_exists(given: DatabaseExists, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    answer(schema::find(&server(given.more, host, run)?, host, &given.name), |found| found.is_some())
}

fn db_get(given: DatabaseFacts, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    answer(schema::find(&server(given.more, host, run)?, host, &given.name), Option::unwrap_or_default)
}

fn db_tables(given: Tables, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    let tables = rows(&format!("SHOW TABLES IN {}", identifier(&given.name)), given.more, host, run);
    answer(tables.map(Some), |rows| rows.map_or(false.into(), |rows| cells(&rows)))
}

fn db_create(given: CreateDatabase, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let named = joined(
        map! { "name" => given.name, "character_set" => given.character_set, "collate" => given.collate },
        given.more,
    );
    Only::Creation.perform::<Database>(named, host, run)
}

fn alter_db(given: AlterDatabase, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let named = joined(
        map! { "name" => given.name, "character_set" => given.character_set, "collate" => given.collate },
        given.more,
    );
    Only::Update.perform::<Database>(named, host, run)
}

fn db_remove(given: RemoveDatabase, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let named = joined(map! { "name" => given.name }, given.more);
    Only::AnyChange.perform::<NoDatabase>(named, host, run)
}

fn user_list(given: Users, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    answer(rows("SELECT User, Host FROM mysql.user", given.more, host, run), |rows| rows)
}

fn user_info(given: UserFacts, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    answer(rows(&account_lookup(&given.user, &given.host), given.more, host, run), |mut rows| rows.pop())
}

fn user_exists(given: UserExists, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    let mut named =
        joined(map! { "name" => given.user, "host" => given.host, "password" => given.password }, given.more);
    let passwordless = named.take("passwordless");
    named.set("allow_passwordless", passwordless);
    let user = User::bind(Call::named(named))?;
    let found = if user.has_credentials() {
        Steps::of(&user, host, run).map(|plan| plan.is_empty())
    } else {
        user.connection
            .server(host, run)?
            .rows(host, &account_lookup(&user.name, &user.host))
            .map(|rows| !rows.is_empty())
    };
    answer(found, |found| found)
}

fn user_create(given: CreateUser, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let named =
        joined(map! { "name" => given.user, "host" => given.host, "password" => given.password }, given.more);
    Only::Creation.perform::<User>(named, host, run)
}

fn user_chpass(given: ChangePassword, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let named =
        joined(map! { "name" => given.user, "host" => given.host, "password" => given.password }, given.more);
    Only::Update.perform::<User>(named, host, run)
}

fn user_remove(given: RemoveUser, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let named = joined(map! { "name" => given.user, "host" => given.host }, given.more);
    Only::AnyChange.perform::<NoUser>(named, host, run)
}

fn verify_login(given: VerifyLogin, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    let server = server(given.more, host, run)?;
    Ok(version(&server.with("user", &given.user).with("password", &given.password), host).is_ok())
}

fn user_grants(given: Grants, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    let lines = grant::shown(&server(given.more, host, run)?, host, &given.user, &given.host);
    answer(lines.map(Some), |lines| {
        // What follows may be the hash of the password.
        let bare = |line: &String| line.split(" IDENTIFIED ").next().map(String::from);
        lines.map_or(false.into(), |lines| lines.iter().map(bare).collect::<Value>())
    })
}

fn grant_exists(given: GrantExists, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    let named = map! { "name" => "grant", "grant" => given.grant, "database" => given.database, "user" => given.user, "host" => given.host };
    let wanted = Grant::bind(Call::named(joined(named, given.more)))?;
    answer(Steps::of(&wanted, host, run).map(|plan| plan.is_empty()), |held| held)
}

fn grant_add(given: AddGrant, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let named = joined(
        map! { "name" => "grant", "grant" => given.grant, "database" => given.database, "user" => given.user, "host" => given.host },
        given.more,
    );
    Only::Update.perform::<Grant>(named, host, run)
}

fn grant_revoke(given: RevokeGrant, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let named = joined(
        map! { "name" => "grant", "grant" => given.grant, "database" => given.database, "user" => given.user, "host" => given.host },
        given.more,
    );
    Only::Update.perform::<Revoke>(named, host, run)
}

fn server(connection: Map, host: &Reader, run: &dyn Run) -> Result<Server> {
    Connection::bind(Call::named(connection))?.server(host, run)
}

fn rows(query: &str, connection: Map, host: &Reader, run: &dyn Run) -> Result<Vec<Map>> {
    server(connection, host, run)?.rows(host, query)
}

fn cells(rows: &[Map]) -> Value {
    rows.iter().flat_map(|row| row.values()).collect()
}

fn first_or_nothing(rows: Vec<Map>) -> Value {
    rows.into_iter().next().map_or(Value::List(Vec::new()), Value::Map)
}
