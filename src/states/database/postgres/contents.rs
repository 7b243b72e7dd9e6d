//! What lives in one database: schemas, extensions and languages.

use super::server::{StateConnection, clause, identifier, literal, new_name};
use super::{removal, update};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::{Result, error};
use crate::states::database::cell;
use crate::value::{Map, map};

pub(super) const SCHEMAS: &str =
    "SELECT nspname AS name, pg_get_userbyid(nspowner) AS owner, nspacl AS acl FROM pg_namespace";
pub(super) const EXTENSIONS: &str =
    "SELECT e.*, n.nspname AS schema_name FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace";
pub(super) const LANGUAGES: &str = "SELECT lanname AS name FROM pg_language";

arguments! {
    /// Ensures that a schema exists.
    pub(crate) struct Schema {
        /// The database.
        dbname: String,
        /// The schema.
        name: String,
        /// The role that owns it.
        owner: NonEmpty<String>,
        connection: ..StateConnection,
    }
}

impl State for Schema {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let server = self.connection.server(host, run)?.in_database(&self.dbname);
        let (plan, schema) = (Steps::new(server.subject("schema", &self.name)), new_name(&self.name)?);
        let Some(row) = server.row(host, &format!("{SCHEMAS} WHERE nspname = {}", literal(&self.name)))?
        else {
            let create = server.command([format!(
                "CREATE SCHEMA {schema}{}",
                clause("AUTHORIZATION", &self.owner, identifier)
            )])?;
            return plan.running("created", map! { &self.name => "Present" }, create).creating_it().verdict();
        };
        let Some(owner) = self.owner.0.as_deref().filter(|owner| row.text("owner") != Some(owner)) else {
            return plan.verdict();
        };
        let alter = format!("ALTER SCHEMA {schema} OWNER TO {}", identifier(owner));
        update(
            plan,
            &server,
            &self.name,
            map! { "owner" => old_and_new(row.get("owner"), owner) },
            vec![alter],
        )?
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Removes a schema, which must be empty.
    pub(crate) struct NoSchema {
        /// The database.
        dbname: String,
        /// The schema.
        name: String,
        connection: ..StateConnection,
    }
}

impl State for NoSchema {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let server = self.connection.server(host, run)?.in_database(&self.dbname);
        let lookup = format!("{SCHEMAS} WHERE nspname = {}", literal(&self.name));
        let drop = format!("DROP SCHEMA {}", identifier(&self.name));
        removal(&server, host, server.subject("schema", &self.name), &self.name, &lookup, &drop)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that an extension is installed in `maintenance_db`.
    pub(crate) struct Extension {
        /// The extension.
        name: String,
        /// No effect: one that is installed is never created again.
        _if_not_exists: Option<bool>,
        /// The schema for its objects.
        schema: NonEmpty<String>,
        /// The version to install, or to upgrade an older one to.
        ext_version: NonEmpty<String>,
        connection: ..StateConnection,
    }
    lacks: from_version
}

fn version_parts(version: &str) -> Vec<u64> {
    version.split(|letter: char| !letter.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}

impl State for Extension {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, name, extension) =
            (self.connection.server(host, run)?, literal(&self.name), identifier(&self.name));
        let plan = Steps::new(server.subject("extension", &self.name));
        let lookup = format!(
            "SELECT a.name, i.extversion, i.schema_name FROM pg_available_extensions() a \
             FULL JOIN ({EXTENSIONS}) i ON i.extname = a.name WHERE {name} IN (a.name, i.extname)"
        );
        let row = server.row(host, &lookup)?.ok_or_else(|| {
            let cause = error!("the server has no extension {}", self.name);
            cause.hint("install the package that holds it").unanswered()
        })?;
        let version = cell(&row, "extversion");
        if version.is_empty() {
            let (schema, version) =
                (clause("SCHEMA", &self.schema, identifier), clause("VERSION", &self.ext_version, literal));
            let create = server.command([format!("CREATE EXTENSION {extension}{schema}{version}")])?;
            return plan
                .running("installed", map! { &self.name => "Installed" }, create)
                .creating_it()
                .verdict();
        }
        let (mut statements, mut differences) = (Vec::new(), Map::new());
        if let Some(schema) =
            self.schema.0.as_deref().filter(|schema| row.text("schema_name") != Some(schema))
        {
            statements.push(format!("ALTER EXTENSION {extension} SET SCHEMA {}", identifier(schema)));
            differences.set("schema", old_and_new(row.get("schema_name"), schema));
        }
        if let Some(newer) =
            self.ext_version.0.as_deref().filter(|it| version_parts(it) > version_parts(&version))
        {
            statements.push(format!("ALTER EXTENSION {extension} UPDATE TO {}", literal(newer)));
            differences.set("ext_version", old_and_new(version, newer));
        }
        update(plan, &server, &self.name, differences, statements)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Removes an extension from `maintenance_db`.
    pub(crate) struct NoExtension {
        /// The extension.
        name: String,
        /// No effect: one that is not installed is never dropped.
        _if_exists: Option<bool>,
        /// Fail if anything depends on it.
        restrict: bool = false,
        /// Remove what depends on it, such as columns of its types. Salt does so unless `restrict` is set.
        cascade: bool = false,
        connection: ..StateConnection,
    }
}

impl State for NoExtension {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let server = self.connection.server(host, run)?;
        let reach = if self.restrict || !self.cascade { "RESTRICT" } else { "CASCADE" };
        let lookup = format!("SELECT 1 FROM pg_extension WHERE extname = {}", literal(&self.name));
        let drop = format!("DROP EXTENSION {} {reach}", identifier(&self.name));
        removal(&server, host, server.subject("extension", &self.name), &self.name, &lookup, &drop)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a procedural language is installed in `maintenance_db`.
    pub(crate) struct Language {
        /// The language.
        name: String,
        connection: ..StateConnection,
    }
}

impl State for Language {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let server = self.connection.server(host, run)?;
        let plan = Steps::new(server.subject("language", &self.name));
        if server.row(host, &format!("{LANGUAGES} WHERE lanname = {}", literal(&self.name)))?.is_some() {
            return plan.verdict();
        }
        let create = server.command([format!("CREATE LANGUAGE {}", identifier(&self.name))])?;
        plan.running("installed", map! { &self.name => "Present" }, create).creating_it().verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Removes a procedural language from `maintenance_db`. That fails while a function is written in it.
    pub(crate) struct NoLanguage {
        /// The language.
        name: String,
        connection: ..StateConnection,
    }
}

impl State for NoLanguage {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, language) = (self.connection.server(host, run)?, identifier(&self.name));
        let lookup = format!("{LANGUAGES} WHERE lanname = {}", literal(&self.name));
        // Most languages belong to an extension of the same name.
        let drop = format!("DROP EXTENSION IF EXISTS {language}; DROP LANGUAGE IF EXISTS {language}");
        removal(&server, host, server.subject("language", &self.name), &self.name, &lookup, &drop)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
