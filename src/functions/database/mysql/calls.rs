//! The `mysql.*` functions.

use super::grant::{self, Grant, Revoke};
use super::schema::{self, Database, NoDatabase};
use super::server::{Connection, Server, account_lookup, identifier};
use super::user::{NoUser, User};
use super::{read_script, run_script, version};
use crate::arguments::{Arguments, Call};
use crate::error::Result;
use crate::functions::database::{Only, answer, joined};
use crate::functions::plan::{Attempt, Planner};
use crate::functions::{Run, functions};
use crate::system::Reader;
use crate::value::{Map, Value, map};

functions! {
    /// The server's version.
    "mysql.version" Version {
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        answer(version(&server(given.more, host, run)?, host), |version| version)
    };

    /// The server's status variables.
    "mysql.status" Status {
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows("SHOW STATUS", given.more, host, run), |rows| {
            rows.iter().map(|row| (row.get("Variable_name"), row.get("Value"))).collect::<Map>()
        })
    };

    /// The session's variables, as rows.
    "mysql.showvariables" Variables {
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows("SHOW VARIABLES", given.more, host, run), |rows| rows)
    };

    /// The global variables, as rows.
    "mysql.showglobal" Globals {
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows("SHOW GLOBAL VARIABLES", given.more, host, run), |rows| rows)
    };

    /// The sessions, as rows.
    "mysql.processlist" Processes {
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows("SHOW FULL PROCESSLIST", given.more, host, run), |rows| rows)
    };

    /// The position in the binary log.
    "mysql.get_master_status" SourceStatus {
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows("SHOW MASTER STATUS", given.more, host, run), first_or_nothing)
    };

    /// The state of replication.
    "mysql.get_slave_status" ReplicaStatus {
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows("SHOW SLAVE STATUS", given.more, host, run), first_or_nothing)
    };

    /// Runs SQL, and gives `columns`, `results` and `rows returned`, or `rows affected`.
    "mysql.query" Query {
        /// The database.
        database: String,
        /// The SQL.
        query: String,
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        run_script(&server(given.more, host, run)?, host, &given.database, &given.query)
    };

    /// Runs a file of SQL, and answers as `mysql.query` does for the last statement that gave rows.
    "mysql.file_query" FileQuery {
        /// The database.
        database: String,
        /// A path on the host, or a `salt://` or web address.
        file_name: String,
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        let script = read_script(&given.file_name, host, run)?;
        run_script(&server(given.more, host, run)?, host, &given.database, &script)
    };

    /// The names of the databases.
    "mysql.db_list" Databases {
        /// `connection_` and `host`, `port`, `user`, `pass`, `unix_socket`, `db` or `default_file`.
        .. more,
    } => |given, host, run| {
        answer(rows("SHOW DATABASES", given.more, host, run), |rows| cells(&rows))
    };

    /// Whether a database exists.
    "mysql.db_exists" DatabaseExists {
        /// The database.
        name: String,
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        answer(schema::find(&server(given.more, host, run)?, host, &given.name), |found| found.is_some())
    };

    /// A database's `character_set` and `collate`.
    "mysql.db_get" DatabaseFacts {
        /// The database.
        name: String,
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        answer(schema::find(&server(given.more, host, run)?, host, &given.name), Option::unwrap_or_default)
    };

    /// The names of a database's tables, or False if there is no such database.
    "mysql.db_tables" Tables {
        /// The database.
        name: String,
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        let tables = rows(&format!("SHOW TABLES IN {}", identifier(&given.name)), given.more, host, run);
        answer(tables.map(Some), |rows| rows.map_or(false.into(), |rows| cells(&rows)))
    };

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
    } => |given, host, run| {
        let named = joined(map! { "name" => given.name, "character_set" => given.character_set, "collate" => given.collate }, given.more);
        Only::Creation.perform::<Database>(named, host, run)
    };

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
    } => |given, host, run| {
        let named = joined(map! { "name" => given.name, "character_set" => given.character_set, "collate" => given.collate }, given.more);
        Only::Update.perform::<Database>(named, host, run)
    };

    /// Removes a database. False if it does not exist.
    "mysql.db_remove" RemoveDatabase {
        /// The database.
        name: String,
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        let named = joined(map! { "name" => given.name }, given.more);
        Only::AnyChange.perform::<NoDatabase>(named, host, run)
    };

    /// The accounts, each as `User` and `Host`.
    "mysql.user_list" Users {
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows("SELECT User, Host FROM mysql.user", given.more, host, run), |rows| rows)
    };

    /// An account's row of `mysql.user`, or None.
    "mysql.user_info" UserFacts {
        /// The user.
        user: String,
        /// Where it connects from.
        host: String = "localhost",
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        answer(rows(&account_lookup(&given.user, &given.host), given.more, host, run), |mut rows| rows.pop())
    };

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
    } => |given, host, run| {
        let mut named = joined(map! { "name" => given.user, "host" => given.host, "password" => given.password }, given.more);
        let passwordless = named.take("passwordless");
        named.set("allow_passwordless", passwordless);
        let user = User::bind(Call::named(named))?;
        let found = if user.has_credentials() {
            user.plan(host, run).map(|plan| plan.is_empty())
        } else {
            user.server(host, run)?.rows(host, &account_lookup(&user.name, &user.host)).map(|rows| !rows.is_empty())
        };
        answer(found, |found| found)
    };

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
    } => |given, host, run| {
        let named = joined(map! { "name" => given.user, "host" => given.host, "password" => given.password }, given.more);
        Only::Creation.perform::<User>(named, host, run)
    };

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
    } => |given, host, run| {
        let named = joined(map! { "name" => given.user, "host" => given.host, "password" => given.password }, given.more);
        Only::Update.perform::<User>(named, host, run)
    };

    /// Removes an account. False if it does not exist.
    "mysql.user_remove" RemoveUser {
        /// The user.
        user: String,
        /// Where it connects from.
        host: String = "localhost",
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        let named = joined(map! { "name" => given.user, "host" => given.host }, given.more);
        Only::AnyChange.perform::<NoUser>(named, host, run)
    };

    /// Whether a user can log in with this password.
    "mysql.verify_login" VerifyLogin {
        /// The user.
        user: String,
        /// Its password.
        password: String = "",
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        let server = server(given.more, host, run)?;
        Ok(version(&server.with("user", &given.user).with("password", &given.password), host).is_ok())
    };

    /// An account's grants as the server shows them, or False.
    "mysql.user_grants" Grants {
        /// The user.
        user: String,
        /// Where it connects from.
        host: String = "localhost",
        /// As for `mysql.db_list`.
        .. more,
    } => |given, host, run| {
        let lines = grant::shown(&server(given.more, host, run)?, host, &given.user, &given.host);
        answer(lines.map(Some), |lines| {
            // What follows may be the hash of the password.
            let bare = |line: &String| line.split(" IDENTIFIED ").next().map(String::from);
            lines.map_or(false.into(), |lines| lines.iter().map(bare).collect::<Value>())
        })
    };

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
    } => |given, host, run| {
        let named = map! { "name" => "grant", "grant" => given.grant, "database" => given.database, "user" => given.user, "host" => given.host };
        let wanted = Grant::bind(Call::named(joined(named, given.more)))?;
        answer(wanted.plan(host, run).map(|plan| plan.is_empty()), |held| held)
    };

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
    } => |given, host, run| {
        let named = joined(map! { "name" => "grant", "grant" => given.grant, "database" => given.database, "user" => given.user, "host" => given.host }, given.more);
        Only::Update.perform::<Grant>(named, host, run)
    };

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
    } => |given, host, run| {
        let named = joined(map! { "name" => "grant", "grant" => given.grant, "database" => given.database, "user" => given.user, "host" => given.host }, given.more);
        Only::Update.perform::<Revoke>(named, host, run)
    };
}

fn server(connection: Map, host: &Reader, run: &dyn Run) -> Result<Server> {
    Connection::bind(Call::named(connection))?.server(host, run)
}

fn rows(query: &str, connection: Map, host: &Reader, run: &dyn Run) -> Attempt<Vec<Map>> {
    server(connection, host, run)?.rows(host, query)
}

fn cells(rows: &[Map]) -> Value {
    rows.iter().flat_map(|row| row.values()).collect()
}

fn first_or_nothing(rows: Vec<Map>) -> Value {
    rows.into_iter().next().map_or(Value::List(Vec::new()), Value::Map)
}
