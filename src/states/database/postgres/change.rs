//! The `postgres.*` functions that change something, by the plans of the states.

use super::cluster::{Cluster, DataDirectory, NoCluster};
use super::contents::{Extension, Language, NoExtension, NoLanguage, NoSchema, Schema};
use super::privileges::{Grant, Revoke};
use super::role::{Group, NoRole, User};
use super::storage::{Database, NoDatabase, NoTablespace, Tablespace, hand_over};
use super::{for_state, server};
use crate::contract::{Reply, Run, functions};
use crate::error::Result;
use crate::states::database::{Only, joined};
use crate::system::Writer;
use crate::value::map;

functions! {
    /// Creates a database. False if it exists.
    "postgres.db_create" CreateDatabase {
        /// The database.
        name: String,
        /// The arguments of `postgres_database.present`, with the connection as for `postgres.db_list`.
        .. more,
    } => db_create(given, host, run);

    /// Changes a database's owner or tablespace. False if it does not exist.
    "postgres.db_alter" AlterDatabase {
        /// The database.
        name: String,
        /// The arguments of `postgres_database.present`, with the connection as for `postgres.db_list`.
        .. more,
    } => db_alter(given, host, run);

    /// Removes a database. False if it does not exist.
    "postgres.db_remove" RemoveDatabase {
        /// The database.
        name: String,
        /// As for `postgres.db_list`.
        .. more,
    } => db_remove(given, host, run);

    /// Gives a role a database and all that is in it.
    "postgres.owner_to" OwnerTo {
        /// The database.
        dbname: String,
        /// The role.
        ownername: String,
        /// As for `postgres.db_list`.
        .. more,
    } => owner_to(given, host, run);

    /// Creates a role that may log in. False if it exists.
    "postgres.user_create" CreateUser {
        /// The role.
        username: String,
        /// The arguments of `postgres_user.present`, with the connection as for `postgres.db_list`. Its own password is `rolepassword`.
        .. more,
    } => user_create(given, host, run);

    /// Changes a role. False if it does not exist.
    "postgres.user_update" UpdateUser {
        /// The role.
        username: String,
        /// As for `postgres.user_create`.
        .. more,
    } => user_update(given, host, run);

    /// Removes a role. False if it does not exist.
    "postgres.user_remove" RemoveUser {
        /// The role.
        username: String,
        /// As for `postgres.db_list`.
        .. more,
    } => user_remove(given, host, run);

    /// Creates a role that may not log in. False if it exists.
    "postgres.group_create" CreateGroup {
        /// The role.
        groupname: String,
        /// As for `postgres.user_create`.
        .. more,
    } => group_create(given, host, run);

    /// Changes a role. False if it does not exist.
    "postgres.group_update" UpdateGroup {
        /// The role.
        groupname: String,
        /// As for `postgres.user_create`.
        .. more,
    } => group_update(given, host, run);

    /// Removes a role. False if it does not exist.
    "postgres.group_remove" RemoveGroup {
        /// The role.
        groupname: String,
        /// As for `postgres.db_list`.
        .. more,
    } => group_remove(given, host, run);

    /// Creates a tablespace. False if it exists.
    "postgres.tablespace_create" CreateTablespace {
        /// The tablespace.
        name: String,
        /// Its directory.
        location: String,
        /// The arguments of `postgres_tablespace.present`, with the connection as for `postgres.db_list`.
        .. more,
    } => tablespace_create(given, host, run);

    /// Removes a tablespace. False if it does not exist.
    "postgres.tablespace_remove" RemoveTablespace {
        /// The tablespace.
        name: String,
        /// As for `postgres.db_list`.
        .. more,
    } => tablespace_remove(given, host, run);

    /// Creates a schema. False if it exists.
    "postgres.schema_create" CreateSchema {
        /// The database.
        dbname: String,
        /// The schema.
        name: String,
        /// The role that owns it.
        owner: Option<String>,
        /// `user` to run psql as, and `db_user`, `db_password`, `db_host` and `db_port`.
        .. more,
    } => schema_create(given, host, run);

    /// Removes a schema. False if it does not exist.
    "postgres.schema_remove" RemoveSchema {
        /// The database.
        dbname: String,
        /// The schema.
        name: String,
        /// `user` to run psql as, and `db_user`, `db_password`, `db_host` and `db_port`.
        .. more,
    } => schema_remove(given, host, run);

    /// Installs, moves or upgrades an extension.
    "postgres.create_extension" CreateExtension {
        /// The extension.
        name: String,
        /// The arguments of `postgres_extension.present`, with the connection as for `postgres.db_list`.
        .. more,
    } => create_extension(given, host, run);

    /// Removes an extension.
    "postgres.drop_extension" DropExtension {
        /// The extension.
        name: String,
        /// The arguments of `postgres_extension.absent`, with the connection as for `postgres.db_list`.
        .. more,
    } => drop_extension(given, host, run);

    /// Installs a language. False if it is there.
    "postgres.language_create" CreateLanguage {
        /// The language.
        name: String,
        /// The database.
        maintenance_db: String,
        /// As for `postgres.db_list`.
        .. more,
    } => language_create(given, host, run);

    /// Removes a language. False if it is not there.
    "postgres.language_remove" RemoveLanguage {
        /// The language.
        name: String,
        /// The database.
        maintenance_db: String,
        /// As for `postgres.db_list`.
        .. more,
    } => language_remove(given, host, run);

    /// Grants privileges. False if the role holds them.
    "postgres.privileges_grant" GrantPrivileges {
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
    } => privileges_grant(given, host, run);

    /// Revokes privileges. False if the role holds none of them.
    "postgres.privileges_revoke" RevokePrivileges {
        /// The role.
        name: String,
        /// The object.
        object_name: String,
        /// Such as `table` or `group`.
        object_type: String,
        /// With commas between.
        privileges: Vec<String>,
        /// The arguments of `postgres_privileges.absent`, with the connection as for `postgres.db_list`.
        .. more,
    } => privileges_revoke(given, host, run);

    /// Creates one of Debian's clusters. False if it exists.
    "postgres.cluster_create" CreateCluster {
        /// The major version.
        version: String,
        /// The cluster.
        name: String = "main",
        /// The arguments of `postgres_cluster.present`.
        .. more,
    } => cluster_create(given, host, run);

    /// Removes one of Debian's clusters. False if it does not exist.
    "postgres.cluster_remove" RemoveCluster {
        /// The major version.
        version: String,
        /// The cluster.
        name: String = "main",
        /// Stop it first.
        stop: bool = false,
    } => cluster_remove(given, host, run);

    /// Initialises a data directory. False if it is already.
    "postgres.datadir_init" InitData {
        /// The directory.
        name: String,
        /// The arguments of `postgres_initdb.present`.
        .. more,
    } => datadir_init(given, host, run);
}

fn db_create(given: CreateDatabase, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::Creation.perform::<Database>(for_state(map! { "name" => given.name }, given.more), host, run)
}

fn db_alter(given: AlterDatabase, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::Update.perform::<Database>(for_state(map! { "name" => given.name }, given.more), host, run)
}

fn db_remove(given: RemoveDatabase, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::AnyChange.perform::<NoDatabase>(for_state(map! { "name" => given.name }, given.more), host, run)
}

fn owner_to(given: OwnerTo, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let command = hand_over(&server(given.more, host, run)?, &given.dbname, &given.ownername)?;
    host.execute(&command)?.checked().map(|_| true)
}

fn user_create(given: CreateUser, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::Creation.perform::<User>(for_state(map! { "name" => given.username }, given.more), host, run)
}

fn user_update(given: UpdateUser, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::Update.perform::<User>(for_state(map! { "name" => given.username }, given.more), host, run)
}

fn user_remove(given: RemoveUser, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::AnyChange.perform::<NoRole>(for_state(map! { "name" => given.username }, given.more), host, run)
}

fn group_create(given: CreateGroup, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::Creation.perform::<Group>(for_state(map! { "name" => given.groupname }, given.more), host, run)
}

fn group_update(given: UpdateGroup, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::Update.perform::<Group>(for_state(map! { "name" => given.groupname }, given.more), host, run)
}

fn group_remove(given: RemoveGroup, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::AnyChange.perform::<NoRole>(for_state(map! { "name" => given.groupname }, given.more), host, run)
}

fn tablespace_create(given: CreateTablespace, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::Creation.perform::<Tablespace>(
        for_state(map! { "name" => given.name, "directory" => given.location }, given.more),
        host,
        run,
    )
}

fn tablespace_remove(given: RemoveTablespace, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::AnyChange.perform::<NoTablespace>(for_state(map! { "name" => given.name }, given.more), host, run)
}

fn schema_create(given: CreateSchema, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::Creation.perform::<Schema>(
        joined(map! { "name" => given.name, "dbname" => given.dbname, "owner" => given.owner }, given.more),
        host,
        run,
    )
}

fn schema_remove(given: RemoveSchema, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::AnyChange.perform::<NoSchema>(
        joined(map! { "name" => given.name, "dbname" => given.dbname }, given.more),
        host,
        run,
    )
}

fn create_extension(given: CreateExtension, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::AnyChange
        .perform::<Extension>(for_state(map! { "name" => given.name }, given.more), host, run)
        .map(|_| true)
}

fn drop_extension(given: DropExtension, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::AnyChange
        .perform::<NoExtension>(for_state(map! { "name" => given.name }, given.more), host, run)
        .map(|_| true)
}

fn language_create(given: CreateLanguage, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::Creation.perform::<Language>(
        for_state(map! { "name" => given.name, "maintenance_db" => given.maintenance_db }, given.more),
        host,
        run,
    )
}

fn language_remove(given: RemoveLanguage, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::AnyChange.perform::<NoLanguage>(
        for_state(map! { "name" => given.name, "maintenance_db" => given.maintenance_db }, given.more),
        host,
        run,
    )
}

fn privileges_grant(given: GrantPrivileges, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::AnyChange.perform::<Grant>(for_state(map! { "name" => given.name, "object_name" => given.object_name, "object_type" => given.object_type, "privileges" => given.privileges }, given.more), host, run)
}

fn privileges_revoke(given: RevokePrivileges, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::AnyChange.perform::<Revoke>(for_state(map! { "name" => given.name, "object_name" => given.object_name, "object_type" => given.object_type, "privileges" => given.privileges }, given.more), host, run)
}

fn cluster_create(given: CreateCluster, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::Creation.perform::<Cluster>(
        joined(map! { "name" => given.name, "version" => given.version }, given.more),
        host,
        run,
    )
}

fn cluster_remove(given: RemoveCluster, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let named = map! { "name" => given.name, "version" => given.version, "stop" => given.stop };
    Only::AnyChange.perform::<NoCluster>(named, host, run)
}

fn datadir_init(given: InitData, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Only::Creation.perform::<DataDirectory>(joined(map! { "name" => given.name }, given.more), host, run)
}
