//! Privileges on objects, and membership of groups.

use indexmap::IndexSet;

use super::server::{Server, StateConnection, identifier, is_true, literal, subject};
use crate::arguments::{Arguments, Call, Signature, arguments};
use crate::contract::steps::{Steps, in_server};
use crate::contract::{Apply, Inspect, Run, State, Verdict};
use crate::error::{Error, Result, error};
use crate::states::database::{cell, comma_separated};
use crate::system::Reader;
use crate::value::{Map, map};

/// A kind of object, and where the catalog has it.
struct Kind {
    name: &'static str,
    catalog: &'static str,
    /// What its columns' names start with.
    prefix: &'static str,
    /// Its letter for `acldefault`.
    letter: char,
    /// For what lives in a schema: the type that spells its name, and which rows of the catalog count.
    in_schema: Option<(&'static str, &'static str)>,
}

const fn kind(name: &'static str, catalog: &'static str, prefix: &'static str, letter: char) -> Kind {
    Kind { name, catalog, prefix, letter, in_schema: None }
}

const KINDS: &[Kind] = &[
    kind("database", "pg_database", "dat", 'd'),
    kind("language", "pg_language", "lan", 'l'),
    kind("schema", "pg_namespace", "nsp", 'n'),
    kind("tablespace", "pg_tablespace", "spc", 't'),
    Kind { in_schema: Some(("regprocedure", "true")), ..kind("function", "pg_proc", "pro", 'f') },
    Kind { in_schema: Some(("regclass", "relkind = 'S'")), ..kind("sequence", "pg_class", "rel", 's') },
    Kind {
        in_schema: Some(("regclass", "relkind IN ('r', 'p', 'v', 'm', 'f')")),
        ..kind("table", "pg_class", "rel", 'r')
    },
];

impl Kind {
    /// `None` for `group`.
    fn named(name: &str) -> Result<Option<&'static Self>> {
        match KINDS.iter().find(|kind| kind.name.eq_ignore_ascii_case(name)) {
            None if !name.eq_ignore_ascii_case("group") => Err(error!("'{name}' is not an `object_type`")
                .hint("use database, function, group, language, schema, sequence, table or tablespace")),
            found => Ok(found),
        }
    }

    /// A query for each matching object's quoted `name`, its `owner` and its `acl`.
    fn objects(&self, object: &str, schema: &str) -> String {
        let Self { catalog, prefix, letter, .. } = self;
        let owner = if *prefix == "dat" { "datdba".into() } else { format!("{prefix}owner") };
        let by_name = format!("{prefix}name = {}", literal(object));
        let (name, condition) = match self.in_schema {
            None => (format!("quote_ident({prefix}name)"), by_name),
            Some((spelling, counted)) => {
                let chosen = match object {
                    _ if object.eq_ignore_ascii_case("all") => "true".into(),
                    _ if self.name == "function" && object.contains('(') => {
                        format!(
                            "oid = to_regprocedure({})",
                            literal(&format!("{}.{object}", identifier(schema)))
                        )
                    }
                    _ => by_name,
                };
                let place = format!("(SELECT oid FROM pg_namespace WHERE nspname = {})", literal(schema));
                (
                    format!("oid::{spelling}::text"),
                    format!("{prefix}namespace = {place} AND {counted} AND {chosen}"),
                )
            }
        };
        format!(
            "SELECT {name} AS name, {owner} AS owner, coalesce({prefix}acl, acldefault('{letter}', {owner})) AS acl \
             FROM {catalog} WHERE {condition}"
        )
    }
}

arguments! {
    /// Grants privileges on an object to a role, or makes the role a member of a group.
    pub(crate) struct Grant {
        /// The role, or `public`.
        name: String,
        /// The object; `ALL` for every table, sequence or function of the schema.
        object_name: String,
        /// `database`, `function`, `group`, `language`, `schema`, `sequence`, `table` or `tablespace`.
        object_type: String,
        /// Such as `SELECT`, or `ALL`. None for a group.
        privileges: Vec<String>,
        /// Let the role pass them on.
        grant_option: bool = false,
        /// The object's schema.
        prepend: String = "public",
        connection: ..StateConnection,
    }
}

impl Grant {
    fn is_public(&self) -> bool {
        self.name.eq_ignore_ascii_case("public")
    }

    /// A row for each object and each privilege that it can have, saying whether that is `held` and `grantable`.
    fn holdings(&self, kind: Option<&Kind>) -> String {
        let lookup = format!("(SELECT oid FROM pg_roles WHERE rolname = {})", literal(&self.name));
        let role = if self.is_public() { "0" } else { &lookup };
        let Some(kind) = kind else {
            return format!(
                "SELECT quote_ident(g.rolname) AS name, '' AS privilege, count(m.member) > 0 AS held, \
                 bool_or(m.admin_option) AS grantable FROM pg_roles g \
                 LEFT JOIN pg_auth_members m ON m.roleid = g.oid AND m.member = {role} WHERE g.rolname = {} GROUP BY 1",
                literal(&self.object_name)
            );
        };
        format!(
            "SELECT o.name, p.privilege_type AS privilege, count(h.grantee) > 0 AS held, \
             bool_or(h.is_grantable OR h.grantee = o.owner) AS grantable FROM ({}) o \
             JOIN aclexplode(acldefault('{}', o.owner)) p ON p.grantee = o.owner \
             LEFT JOIN aclexplode(o.acl) h ON h.privilege_type = p.privilege_type AND h.grantee = {role} \
             GROUP BY 1, 2 ORDER BY 1, 2",
            kind.objects(&self.object_name, &self.prepend),
            kind.letter
        )
    }

    /// Keeps the rows of the privileges that the arguments name.
    fn named(&self, kind: Option<&Kind>, mut rows: Vec<Map>) -> Result<Vec<Map>> {
        let spelled_out = |word: &str| match word.to_uppercase().as_str() {
            "TEMP" => "TEMPORARY".to_owned(),
            "ALL PRIVILEGES" => "ALL".to_owned(),
            other => other.to_owned(),
        };
        let wanted: Vec<_> = comma_separated(&self.privileges).map(spelled_out).collect();
        match (kind, wanted.is_empty()) {
            (None, false) => return Err(error!("a group has no `privileges`").hint("remove them")),
            (Some(_), true) => return Err(error!("`privileges` is required").hint("list them, or give ALL")),
            _ if kind.is_none() || rows.is_empty() || wanted.iter().any(|word| word == "ALL") => {
                return Ok(rows);
            }
            _ => {}
        }
        let known: IndexSet<_> = rows.iter().map(|row| cell(row, "privilege")).collect();
        if let Some(unknown) = wanted.iter().find(|word| !known.contains(*word)) {
            return Err(error!("a {} has no privilege {unknown}", self.object_type)
                .hint(format!("use ALL, {}", Vec::from_iter(known).join(", "))));
        }
        rows.retain(|row| wanted.contains(&cell(row, "privilege")));
        Ok(rows)
    }

    fn missing_object(&self, kind: Option<&Kind>, server: &Server) -> Error {
        let (noun, name) = (kind.map_or("role", |kind| kind.name), &self.object_name);
        let is_global = ["role", "database", "tablespace"].contains(&noun);
        let subject = if is_global { subject(noun, name) } else { server.subject(noun, name) };
        let cause =
            error!("there is no {subject}").hint("create it first, or check `maintenance_db` and `prepend`");
        cause.lacking(in_server(&subject))
    }

    fn plan_privileges(&self, granting: bool, host: &Reader, run: &dyn Run) -> Result<Steps> {
        let (server, kind) = (self.connection.server(host, run)?, Kind::named(&self.object_type)?);
        let query = self.holdings(kind);
        let rows = if granting { server.rows(host, &query) } else { server.rows_if_any(host, &query) };
        let mut rows = self.named(kind, rows?)?;
        let is_every =
            kind.is_some_and(|kind| kind.in_schema.is_some()) && self.object_name.eq_ignore_ascii_case("all");
        if granting && rows.is_empty() && !is_every {
            return Err(self.missing_object(kind, &server));
        }
        let column = if granting && self.grant_option { "grantable" } else { "held" };
        rows.retain(|row| is_true(row, column) != granting);

        let plan = Steps::new(subject("role", &self.name));
        if rows.is_empty() {
            return Ok(plan);
        }
        let distinct = |column| {
            Vec::from_iter(rows.iter().map(|row| cell(row, column)).collect::<IndexSet<_>>()).join(", ")
        };
        let (what, option) = match kind {
            None => (distinct("name"), " WITH ADMIN OPTION"),
            Some(kind) => (
                format!("{} ON {} {}", distinct("privilege"), kind.name, distinct("name")),
                " WITH GRANT OPTION",
            ),
        };
        let role = if self.is_public() { "PUBLIC".into() } else { identifier(&self.name) };
        let option = if self.grant_option { option } else { "" };
        let (deed, outcome, statement) = if granting {
            ("granted", "Present", format!("GRANT {what} TO {role}{option}"))
        } else {
            ("deprived of", "Absent", format!("REVOKE {what} FROM {role}"))
        };
        Ok(plan.running(
            format!("{deed} {what}"),
            map! { &self.name => outcome },
            server.command([statement])?,
        ))
    }
}

impl State for Grant {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        self.plan_privileges(true, host, run)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

pub(crate) struct Revoke(Grant);

impl Arguments for Revoke {
    const SIGNATURE: &'static Signature = &Grant::SIGNATURE
        .described(" Revokes whichever of these privileges a role holds, or its membership of a group.\n");

    fn take_from(call: &mut Call) -> Result<Self> {
        Grant::take_from(call).map(Self)
    }
}

impl State for Revoke {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        self.0.plan_privileges(false, host, run)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

/// For each role, its privileges on an object and whether it may pass them on; or a group's members.
pub(super) fn list(server: &Server, host: &Reader, object: &str, kind: &str, schema: &str) -> Result<Map> {
    let Some(kind) = Kind::named(kind)? else {
        let query = format!(
            "SELECT pg_get_userbyid(member) AS role, admin_option FROM pg_auth_members \
             WHERE roleid = (SELECT oid FROM pg_roles WHERE rolname = {})",
            literal(object)
        );
        return Ok(server
            .rows(host, &query)?
            .iter()
            .map(|row| (cell(row, "role"), is_true(row, "admin_option")))
            .collect());
    };
    let query = format!(
        "SELECT CASE h.grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(h.grantee) END AS role, \
         json_object_agg(h.privilege_type, h.is_grantable) AS held FROM ({}) o, aclexplode(o.acl) h GROUP BY 1",
        kind.objects(object, schema)
    );
    let read = |row: &Map| Ok((cell(row, "role"), crate::value::json::loads(&cell(row, "held"))?));
    server.rows(host, &query)?.iter().map(read).collect()
}
