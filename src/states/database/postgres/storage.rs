//! Databases and tablespaces.

use super::server::{Server, StateConnection, clause, identifier, is_true, literal, new_name, subject};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::{Result, error};
use crate::states::database::cell;
use crate::system::process::Command;
use crate::value::{Map, Value, map};

pub(super) const DATABASES: &str = r#"SELECT datname AS "Name", pg_get_userbyid(datdba) AS "Owner",
    pg_encoding_to_char(encoding) AS "Encoding", datcollate AS "Collate", datctype AS "Ctype",
    datacl AS "Access privileges", (SELECT spcname FROM pg_tablespace WHERE oid = dattablespace) AS "Tablespace"
    FROM pg_database"#;

pub(super) const TABLESPACES: &str = r#"SELECT spcname AS "Name", pg_get_userbyid(spcowner) AS "Owner",
    spcacl AS "ACL", spcoptions AS "Opts", pg_tablespace_location(oid) AS "Location" FROM pg_tablespace"#;

arguments! {
    /// Ensures that a database exists. Its encoding and locale cannot be changed later.
    pub(crate) struct Database {
        /// The database.
        name: String,
        /// Its default tablespace.
        tablespace: NonEmpty<String>,
        /// Its encoding.
        encoding: NonEmpty<String>,
        /// The locale for sorting.
        lc_collate: NonEmpty<String>,
        /// The locale for classes of characters.
        lc_ctype: NonEmpty<String>,
        /// The role that owns it.
        owner: NonEmpty<String>,
        /// When the owner changes, give it the schemas, tables, views, sequences and functions too.
        owner_recurse: bool = false,
        /// The database that a new one is a copy of.
        template: NonEmpty<String>,
        connection: ..StateConnection,
    }
}

impl Database {
    fn creation(&self) -> Result<String> {
        let names = [("TABLESPACE", &self.tablespace), ("OWNER", &self.owner), ("TEMPLATE", &self.template)];
        let texts =
            [("ENCODING", &self.encoding), ("LC_COLLATE", &self.lc_collate), ("LC_CTYPE", &self.lc_ctype)];
        let names = names.map(|(word, name)| clause(word, name, identifier));
        let texts = texts.map(|(word, text)| clause(word, text, literal));
        Ok(format!("CREATE DATABASE {}{}{}", new_name(&self.name)?, names.concat(), texts.concat()))
    }

    fn refuse_fixed_differences(&self, row: &Map) -> Result<()> {
        let plain = |locale: &str| locale.to_lowercase().replace('-', "");
        let is_other = |wanted: &NonEmpty<String>, column| {
            wanted.0.as_ref().is_some_and(|it| plain(it) != plain(&cell(row, column)))
        };
        let differences = [
            ("encoding", "Encoding", self.encoding.0.is_some() && !is_true(row, "is_encoded_so")),
            ("lc_collate", "Collate", is_other(&self.lc_collate, "Collate")),
            ("lc_ctype", "Ctype", is_other(&self.lc_ctype, "Ctype")),
        ];
        match differences.into_iter().find(|(.., differs)| *differs) {
            None => Ok(()),
            Some((argument, column, _)) => Err(error!(
                "the `{argument}` of {} is {}, and cannot be changed",
                self.name,
                cell(row, column)
            )
            .hint("dump the database and create it anew, or change the argument")),
        }
    }
}

/// Gives `owner` the database and what users have made in it. What an extension or a table owns follows that.
pub(super) fn hand_over(server: &Server, database: &str, owner: &str) -> Result<Command> {
    let each = |kind: &str, name: &str, catalog: &str, schema: &str, condition: &str| {
        format!(
            "SELECT format('ALTER {kind} %s OWNER TO %I', {name}, {}) FROM {catalog} o \
             JOIN pg_namespace n ON n.oid = o.{schema} \
             WHERE n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' AND {condition} \
             AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = '{catalog}'::regclass AND d.objid = o.oid \
             AND d.objsubid = 0 AND (d.deptype IN ('e', 'i') OR d.deptype = 'a' AND d.refobjsubid > 0)) \\gexec\n",
            literal(owner)
        )
    };
    server.in_database(database).transaction(vec![
        format!("ALTER DATABASE {} OWNER TO {}", identifier(database), identifier(owner)),
        each("SCHEMA", "quote_ident(o.nspname)", "pg_namespace", "oid", "true"),
        each(
            "TABLE",
            "o.oid::regclass",
            "pg_class",
            "relnamespace",
            "o.relkind IN ('r', 'p', 'v', 'm', 'S', 'f')",
        ),
        each("ROUTINE", "o.oid::regprocedure", "pg_proc", "pronamespace", "true"),
    ])
}

impl State for Database {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, plan) =
            (self.connection.server(host, run)?, Steps::new(subject("database", &self.name)));
        let lookup = format!(
            r#"SELECT *, pg_char_to_encoding("Encoding") = pg_char_to_encoding({}) AS is_encoded_so
               FROM ({DATABASES}) AS d WHERE "Name" = {}"#,
            literal(self.encoding.0.as_deref().unwrap_or_default()),
            literal(&self.name)
        );
        let Some(row) = server.row(host, &lookup)? else {
            let create = server.command([self.creation()?])?;
            return plan.running("created", map! { &self.name => "Present" }, create).creating_it().verdict();
        };
        self.refuse_fixed_differences(&row)?;
        let alter = |what, name| {
            server.command([format!("ALTER DATABASE {} {what} {}", identifier(&self.name), identifier(name))])
        };
        let (mut plan, mut differences) = (plan, Map::new());
        if let Some(owner) = self.owner.0.as_deref().filter(|owner| row.text("Owner") != Some(owner)) {
            let command = if self.owner_recurse {
                hand_over(&server, &self.name, owner)
            } else {
                alter("OWNER TO", owner)
            };
            differences.set("owner", old_and_new(row.get("Owner"), owner));
            plan = plan.running("given another owner", map! { &self.name => differences.clone() }, command?);
        }
        if let Some(space) =
            self.tablespace.0.as_deref().filter(|space| row.text("Tablespace") != Some(space))
        {
            differences.set("tablespace", old_and_new(row.get("Tablespace"), space));
            plan = plan.running("moved", map! { &self.name => differences }, alter("SET TABLESPACE", space)?);
        }
        plan.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Removes a database, and ends the sessions that use it.
    pub(crate) struct NoDatabase {
        /// The database.
        name: String,
        connection: ..StateConnection,
    }
}

impl State for NoDatabase {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let name = literal(&self.name);
        let drop = format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = {name} AND pid <> pg_backend_pid();
             DROP DATABASE {}",
            identifier(&self.name)
        );
        let lookup = format!("SELECT 1 FROM pg_database WHERE datname = {name}");
        super::removal(
            &self.connection.server(host, run)?,
            host,
            subject("database", &self.name),
            &self.name,
            &lookup,
            &drop,
        )?
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a tablespace exists. Its directory cannot be changed later.
    pub(crate) struct Tablespace {
        /// The tablespace.
        name: String,
        /// An empty directory that belongs to the server's user.
        directory: String,
        /// Options such as `seq_page_cost`. Others stay as they are.
        options: Option<Map>,
        /// The role that owns it.
        owner: NonEmpty<String>,
        connection: ..StateConnection,
    }
}

fn is_same_setting(stored: &str, wanted: &Value) -> bool {
    let wanted = wanted.to_string();
    stored == wanted || stored.parse::<f64>().is_ok_and(|number| wanted.parse() == Ok(number))
}

impl State for Tablespace {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, plan) =
            (self.connection.server(host, run)?, Steps::new(subject("tablespace", &self.name)));
        let space = new_name(&self.name)?;
        let row = server.row(host, &format!("{TABLESPACES} WHERE spcname = {}", literal(&self.name)))?;
        let stored = row.as_ref().map(|row| cell(row, "Opts")).unwrap_or_default();
        let stored: Map =
            stored.trim_matches(['{', '}']).split(',').filter_map(|it| it.split_once('=')).collect();
        let (mut statements, mut options) = (Vec::new(), Map::new());
        for (key, value) in self.options.iter().flatten() {
            let key = key.to_string().to_lowercase();
            if !stored.text(&key).is_some_and(|stored| is_same_setting(stored, value)) {
                let setting = format!("{} = {}", identifier(&key), literal(&value.to_string()));
                statements.push(format!("ALTER TABLESPACE {space} SET ({setting})"));
                options.set(&key, old_and_new(stored.get(key.as_str()), value));
            }
        }
        let Some(row) = row else {
            let owner = clause("OWNER", &self.owner, identifier);
            statements
                .insert(0, format!("CREATE TABLESPACE {space}{owner} LOCATION {}", literal(&self.directory)));
            let create = server.command(statements)?;
            return plan.running("created", map! { &self.name => "Present" }, create).creating_it().verdict();
        };
        let location = cell(&row, "Location");
        if camino::Utf8Path::new(&location) != camino::Utf8Path::new(&self.directory) {
            let cause = error!("the tablespace {} is in {location}, and cannot be moved", self.name);
            return Err(cause.hint("remove it and create it anew, or change `directory`"));
        }
        let mut differences = if options.is_empty() {
            options
        } else {
            map! { "options" => options }
        };
        if let Some(owner) = self.owner.0.as_deref().filter(|owner| row.text("Owner") != Some(owner)) {
            statements.push(format!("ALTER TABLESPACE {space} OWNER TO {}", identifier(owner)));
            differences.set("owner", old_and_new(row.get("Owner"), owner));
        }
        super::update(plan, &server, &self.name, differences, statements)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Removes a tablespace, which must be empty.
    pub(crate) struct NoTablespace {
        /// The tablespace.
        name: String,
        connection: ..StateConnection,
    }
}

impl State for NoTablespace {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let lookup = format!("SELECT 1 FROM pg_tablespace WHERE spcname = {}", literal(&self.name));
        let drop = format!("DROP TABLESPACE {}", identifier(&self.name));
        super::removal(
            &self.connection.server(host, run)?,
            host,
            subject("tablespace", &self.name),
            &self.name,
            &lookup,
            &drop,
        )?
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
