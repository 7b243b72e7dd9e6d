//! Roles: users, which may log in, and groups, which by default may not.

use super::password::Hashing;
use super::server::{Server, StateConnection, identifier, is_true, literal, new_name, subject};
use crate::arguments::{Arguments, Call, NonEmpty, Signature, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, Run, State, Verdict, old_and_new};
use crate::error::Result;
use crate::states::database::{cell, comma_separated};
use crate::system::Reader;
use crate::value::{Map, Value, json, map};

const GROUPS: &str = "array_to_json(ARRAY(SELECT g.rolname FROM pg_auth_members m \
    JOIN pg_roles g ON g.oid = m.roleid WHERE m.member = r.oid))";

arguments! {
    /// Ensures that a role exists. What is left out stays as it is.
    pub(crate) struct User {
        /// The role.
        name: String,
        /// It may create databases.
        createdb: Option<bool>,
        /// It may create roles.
        createroles: Option<bool>,
        /// `md5` or `scram-sha-256`. Otherwise either is accepted, and a new password gets the server's choice.
        encrypted: Hashing = Hashing::Any,
        /// It is a superuser.
        superuser: Option<bool>,
        /// It may start replication.
        replication: Option<bool>,
        /// It has the privileges of its groups.
        inherit: Option<bool>,
        /// It may log in. A new user may, and a new group may not.
        login: Option<bool>,
        /// How many connections it may have; -1 for any number.
        connlimit: Option<i64>,
        /// The password, or its hash.
        password: NonEmpty<String>,
        /// A password that is set only when the role is created.
        default_password: NonEmpty<String>,
        /// Set the password on every run, for servers that do not show the stored one.
        refresh_password: bool = false,
        /// When the password expires, or `infinity`.
        valid_until: NonEmpty<String>,
        /// Roles that it is a member of, among others.
        groups: Vec<String>,
        connection: ..StateConnection,
    }
}

impl User {
    /// Each with its argument, its column and its keyword.
    fn flags(&self) -> [(Option<bool>, &'static str, &'static str, &'static str); 6] {
        [
            (self.createdb, "createdb", "rolcreatedb", "CREATEDB"),
            (self.createroles, "createroles", "rolcreaterole", "CREATEROLE"),
            (self.superuser, "superuser", "rolsuper", "SUPERUSER"),
            (self.replication, "replication", "rolreplication", "REPLICATION"),
            (self.inherit, "inherit", "rolinherit", "INHERIT"),
            (self.login, "login", "rolcanlogin", "LOGIN"),
        ]
    }

    /// One row, whose `rolname` is empty if there is no such role.
    fn lookup(&self) -> String {
        // Only a superuser may read the table that has the passwords.
        let table =
            if self.password.0.is_some() && !self.refresh_password { "pg_authid" } else { "pg_roles" };
        let expiry = literal(self.valid_until.0.as_deref().unwrap_or("infinity"));
        format!(
            "SELECT r.*, {GROUPS} AS groups, current_setting('password_encryption') AS hashing, \
             coalesce(r.rolvaliduntil, 'infinity') = {expiry}::timestamptz AS expires_then \
             FROM (SELECT 1) AS one LEFT JOIN {table} r ON r.rolname = {}",
            literal(&self.name)
        )
    }

    fn plan_role(&self, logs_in: bool, host: &Reader, run: &dyn Run) -> Result<Steps> {
        let (server, role) = (self.connection.server(host, run)?, new_name(&self.name)?);
        let row = server.row(host, &self.lookup())?.unwrap_or_default();
        let exists = row.flag("rolname");
        let (mut clauses, mut differences) = (Vec::new(), Map::new());

        for (wanted, argument, column, keyword) in self.flags() {
            let wanted = wanted.or((!exists && argument == "login").then_some(logs_in));
            if let Some(wanted) = wanted.filter(|wanted| !exists || *wanted != is_true(&row, column)) {
                clauses.push(format!("{}{keyword}", if wanted { "" } else { "NO" }));
                differences.set(argument, old_and_new(!wanted, wanted));
            }
        }
        let old_limit = cell(&row, "rolconnlimit").parse().ok();
        if let Some(limit) = self.connlimit.filter(|limit| Some(*limit) != old_limit) {
            clauses.push(format!("CONNECTION LIMIT {limit}"));
            differences.set("connlimit", old_and_new(old_limit, limit));
        }
        if let Some(expiry) = self.valid_until.0.as_ref().filter(|_| !is_true(&row, "expires_then")) {
            clauses.push(format!("VALID UNTIL {}", literal(expiry)));
            differences.set("valid_until", old_and_new(cell(&row, "rolvaliduntil"), expiry));
        }
        let password = self.password.0.as_ref().or(self.default_password.0.as_ref().filter(|_| !exists));
        let stored = cell(&row, "rolpassword");
        let password =
            password.filter(|it| self.refresh_password || !self.encrypted.matches(&self.name, it, &stored));
        let mut statements = Vec::new();
        if let Some(password) = password {
            let hashing = match self.encrypted {
                Hashing::Any if row.text("hashing") == Some("scram-sha-256") => Hashing::Scram,
                Hashing::Any => Hashing::Md5,
                chosen => chosen,
            };
            if hashing == Hashing::Scram {
                statements.push("SET LOCAL password_encryption = 'scram-sha-256'".to_owned());
            }
            clauses.push(format!("PASSWORD {}", literal(&hashing.prepare(&self.name, password))));
            differences.set("password", true);
        }
        if !clauses.is_empty() {
            statements.push(format!(
                "{} ROLE {role} {}",
                if exists { "ALTER" } else { "CREATE" },
                clauses.join(" ")
            ));
        }
        let held = json::loads(&cell(&row, "groups"))?;
        let is_held = |group: &&str| held.one_or_many().iter().any(|it| it.as_str() == Some(group));
        let missing: Vec<_> = comma_separated(&self.groups).filter(|group| !is_held(group)).collect();
        if !missing.is_empty() {
            statements.extend(missing.iter().map(|group| format!("GRANT {} TO {role}", identifier(group))));
            differences.set("groups", missing);
        }

        let plan = Steps::new(subject("role", &self.name));
        if statements.is_empty() {
            return Ok(plan);
        }
        // Any other verbosity quotes the statement in an error, with its password.
        let command = server.transaction(statements)?.arg("--set=VERBOSITY=terse");
        let plan =
            plan.repeating(password.is_some_and(|password| self.refresh_password || !password.is_ascii()));
        Ok(if exists {
            plan.running("updated", map! { &self.name => differences }, command)
        } else {
            plan.running("created", map! { &self.name => "Present" }, command).creating_it()
        })
    }
}

impl State for User {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        self.plan_role(true, host, run)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

pub(crate) struct Group(User);

impl Arguments for Group {
    const SIGNATURE: &'static Signature = User::SIGNATURE;

    fn take_from(call: &mut Call) -> Result<Self> {
        User::take_from(call).map(Self)
    }
}

impl State for Group {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        self.0.plan_role(false, host, run)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Removes a role. That fails while it owns anything or holds a privilege.
    pub(crate) struct NoRole {
        /// The role.
        name: String,
        connection: ..StateConnection,
    }
}

impl State for NoRole {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let lookup = format!("SELECT 1 FROM pg_roles WHERE rolname = {}", literal(&self.name));
        let drop = format!("DROP ROLE {}", identifier(&self.name));
        super::removal(
            &self.connection.server(host, run)?,
            host,
            subject("role", &self.name),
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

/// Every role by name, as Salt describes it.
pub(super) fn list(server: &Server, host: &Reader, with_password: bool) -> Result<Map> {
    const FLAGS: &[(&str, &str)] = &[
        ("superuser", "rolsuper"),
        ("inherits privileges", "rolinherit"),
        ("can create roles", "rolcreaterole"),
        ("can create databases", "rolcreatedb"),
        ("can login", "rolcanlogin"),
        ("replication", "rolreplication"),
    ];
    let stored = if with_password { "(SELECT rolpassword FROM pg_authid WHERE oid = r.oid)" } else { "NULL" };
    let query = format!(
        "SELECT r.*, {GROUPS} AS groups, rolvaliduntil::timestamp(0) AS expiry, {stored} AS stored FROM pg_roles r"
    );
    let mut roles = Map::new();
    for row in server.rows(host, &query)? {
        let mut role: Map = FLAGS.iter().map(|(name, column)| (*name, is_true(&row, column))).collect();
        role.set("can update system catalogs", Value::None);
        role.set("connections", cell(&row, "rolconnlimit").parse::<i64>().ok());
        role.set("expiry time", row.get("expiry").filter(|it| it.is_truthy()));
        role.set("defaults variables", cell(&row, "rolconfig"));
        role.set("groups", json::loads(&cell(&row, "groups"))?);
        role.extend(with_password.then(|| ("password".into(), cell(&row, "stored").into())));
        roles.set(cell(&row, "rolname"), role);
    }
    Ok(roles)
}
