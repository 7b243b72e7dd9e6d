//! Databases.

use super::server::{Connection, Server, identifier, literal, subject};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::states::database::cell;
use crate::system::Reader;
use crate::value::{Map, map};

/// Its `character_set` and `collate`, if it exists.
pub(crate) fn find(server: &Server, host: &Reader, name: &str) -> Result<Option<Map>> {
    let query = format!(
        "SELECT DEFAULT_CHARACTER_SET_NAME AS character_set, DEFAULT_COLLATION_NAME AS `collate` \
         FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = {}",
        literal(name)
    );
    Ok(server.rows(host, &query)?.pop())
}

arguments! {
    /// Ensures that a database exists.
    pub(crate) struct Database {
        /// The database.
        name: String,
        /// The default character set of its new tables.
        character_set: NonEmpty<String>,
        /// The default collation of its new tables.
        collate: NonEmpty<String>,
        connection: ..Connection,
    }
}

/// Newer servers report `utf8` as `utf8mb3`.
fn canonical(name: &str) -> String {
    name.to_lowercase().replace("utf8mb3", "utf8")
}

impl State for Database {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, plan) =
            (self.connection.server(host, run)?, Steps::new(subject("database", &self.name)));
        let settings =
            [("character_set", "CHARACTER SET", &self.character_set), ("collate", "COLLATE", &self.collate)];
        let settings =
            settings.iter().filter_map(|(name, words, given)| Some((*name, *words, given.0.as_deref()?)));
        let clauses: String =
            settings.clone().map(|(_, words, value)| format!(" {words} {}", literal(value))).collect();
        let definition = format!("DATABASE {}{clauses}", identifier(&self.name));
        let Some(row) = find(&server, host, &self.name)? else {
            let changes = map! { &self.name => "Present" };
            return server
                .step(plan.creating_it(), "created", changes, &[format!("CREATE {definition}")])?
                .verdict();
        };
        let changes: Map = settings
            .filter(|(name, _, value)| canonical(value) != canonical(&cell(&row, name)))
            .map(|(name, _, value)| (name, map! { "before" => row.get(name), "now" => value }))
            .collect();
        if changes.is_empty() {
            plan.verdict()
        } else {
            server.step(plan, "updated", changes, &[format!("ALTER {definition}")])?.verdict()
        }
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Removes a database, with all of its tables.
    pub(crate) struct NoDatabase {
        /// The database.
        name: String,
        connection: ..Connection,
    }
}

impl State for NoDatabase {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        const SERVERS_OWN: &[&str] = &["mysql", "information_schema", "performance_schema"];
        if SERVERS_OWN.contains(&self.name.as_str()) {
            let cause = error!("the database {} is the server's own, and is never removed", self.name);
            return Err(cause.hint("check the name"));
        }
        let (server, plan) =
            (self.connection.server(host, run)?, Steps::new(subject("database", &self.name)));
        if find(&server, host, &self.name)?.is_none() {
            return plan.verdict();
        }
        let drop = format!("DROP DATABASE {}", identifier(&self.name));
        server.step(plan, "removed", map! { &self.name => "Absent" }, &[drop])?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
