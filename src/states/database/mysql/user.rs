//! Accounts, and how they log in.

use sha1::{Digest, Sha1};

use super::caching_sha2;
use super::server::{Connection, Server, account, account_lookup, identifier, literal, subject};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, Run, State, Verdict, old_and_new};
use crate::error::{Result, error};
use crate::states::database::cell;
use crate::system::Reader;
use crate::value::{Map, map};

const NATIVE: &str = "mysql_native_password";
/// MySQL's own since 8.0, and from 8.4 the only one that is switched on.
const CACHING: &str = "caching_sha2_password";
/// MariaDB's name, and MySQL's.
const SOCKET_PLUGINS: [&str; 2] = ["unix_socket", "auth_socket"];
/// Plugins that an account keeps when it is given a password and no `auth_plugin`.
const PASSWORD_PLUGINS: &[&str] = &[CACHING, "sha256_password", "ed25519", "parsec"];

pub(super) fn user_subject(user: &str, host: &str) -> String {
    subject("user", &format!("{user}@{}", host.to_lowercase()))
}

arguments! {
    /// Ensures that an account exists, and how it logs in.
    pub(crate) struct User {
        /// The user.
        name: String,
        /// Where it connects from.
        host: String = "localhost",
        /// Its password.
        password: NonEmpty<String>,
        /// The hash of its password, if `password` is not given.
        password_hash: NonEmpty<String>,
        /// Without a password or a hash, let it log in with none.
        allow_passwordless: bool = false,
        /// Let the system's user of the same name log in through the socket, in place of a password.
        unix_socket: bool = false,
        /// No effect: the server's own column is found.
        _password_column: Option<String>,
        /// The plugin that checks the password; in a new account `mysql_native_password` if the server has it.
        auth_plugin: NonEmpty<String>,
        connection: ..Connection,
    }
}

impl User {
    pub(super) fn has_credentials(&self) -> bool {
        self.password.0.is_some()
            || self.password_hash.0.is_some()
            || self.allow_passwordless
            || self.unix_socket
    }

    /// A tree that sets the password of the account that it logs in with gives the old one for the connection.
    fn reach(&self, host: &Reader, run: &dyn Run) -> Result<(Server, Option<Map>)> {
        let (server, lookup) = (self.connection.server(host, run)?, account_lookup(&self.name, &self.host));
        let ask = |server: Server| server.rows(host, &lookup).map(|mut rows| (server, rows.pop()));
        ask(server.clone()).or_else(|lack| match &self.password.0 {
            Some(password) if server.logs_in_as(&self.name) => {
                ask(server.with("password", password)).or(Err(lack))
            }
            _ => Err(lack),
        })
    }

    fn plugin<'a>(
        &'a self,
        current: Option<&'a str>,
        is_mariadb: bool,
        ask: impl Fn(&str) -> Result<Vec<Map>>,
    ) -> Result<&'a str> {
        if self.unix_socket {
            return Ok(SOCKET_PLUGINS[usize::from(!is_mariadb)]);
        }
        if let Some(plugin) =
            self.auth_plugin.0.as_deref().or(current.filter(|it| PASSWORD_PLUGINS.contains(it)))
        {
            return Ok(plugin);
        }
        let lookup = format!(
            "SELECT 1 FROM information_schema.PLUGINS WHERE PLUGIN_NAME = '{NATIVE}' AND PLUGIN_STATUS = 'ACTIVE'"
        );
        if is_mariadb || !ask(&lookup)?.is_empty() {
            return Ok(NATIVE);
        }
        if self.password.0.is_none()
            && self.password_hash.0.as_ref().is_some_and(|hash| hash.starts_with('*'))
        {
            return Err(error!("`password_hash` is one of {NATIVE}, which this server has switched off")
                .hint("give `password`"));
        }
        Ok(CACHING)
    }

    /// What the server would store, where that can be worked out: other plugins add a salt of their own.
    fn stored_form(&self, plugin: &str) -> Option<String> {
        match (&self.password.0, &self.password_hash.0) {
            _ if self.unix_socket => Some(String::new()),
            (Some(password), _) => (plugin == NATIVE)
                .then(|| format!("*{}", hex::encode_upper(Sha1::digest(Sha1::digest(password))))),
            (None, Some(hash)) if plugin == NATIVE => Some(hash.to_uppercase()),
            (None, hash) => Some(hash.clone().unwrap_or_default()),
        }
    }

    fn identification(&self, plugin: &str, is_mariadb: bool) -> String {
        let with = format!("IDENTIFIED WITH {}", identifier(plugin));
        match (&self.password.0, &self.password_hash.0) {
            _ if self.unix_socket => with,
            (None, Some(_)) => {
                format!("{with} AS {}", literal(&self.stored_form(plugin).unwrap_or_default()))
            }
            (password, _) => {
                let password = literal(password.as_deref().unwrap_or_default());
                match (is_mariadb, plugin) {
                    (true, NATIVE) => format!("IDENTIFIED BY {password}"),
                    (true, _) => format!("{with} USING PASSWORD({password})"),
                    (false, _) => format!("{with} BY {password}"),
                }
            }
        }
    }
}

impl State for User {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        if !self.has_credentials() {
            let cause = error!("{} would need no password", user_subject(&self.name, &self.host));
            return Err(cause.hint("give `password`, `password_hash`, `unix_socket` or `allow_passwordless`"));
        }
        let (server, row) = self.reach(host, run)?;
        let version = match &row {
            Some(row) => cell(row, "version"),
            None => super::version(&server, host)?,
        };
        let is_mariadb = version.contains("MariaDB");
        let current =
            row.as_ref().map(|row| row.text("plugin").filter(|it| !it.is_empty()).unwrap_or(NATIVE));
        let plugin = self.plugin(current, is_mariadb, |query| server.rows(host, query))?;
        let salted = self.password.0.as_ref().filter(|_| plugin == CACHING && !is_mariadb);
        let wanted = self.stored_form(plugin);
        let definition =
            format!("USER {} {}", account(&self.name, &self.host), self.identification(plugin, is_mariadb));
        let plan =
            Steps::new(user_subject(&self.name, &self.host)).repeating(wanted.is_none() && salted.is_none());
        let Some(row) = &row else {
            let changes = map! { &self.name => "Present" };
            return server
                .step(plan.creating_it(), "created", changes, &[format!("CREATE {definition}")])?
                .verdict();
        };
        let stored = ["authentication_string", "Password"].map(|column| cell(row, column));
        let stored = stored.into_iter().find(|stored| !stored.is_empty()).unwrap_or_default();
        let mut differences = Map::new();
        if current != Some(plugin) {
            differences.set("auth_plugin", old_and_new(current, plugin));
        }
        let bytes = hex::decode(cell(row, "hexadecimal")).unwrap_or_default();
        if !salted.map_or(wanted == Some(stored), |password| caching_sha2::matches(&bytes, password)) {
            differences.set("password", true);
        }
        if differences.is_empty() {
            return plan.verdict();
        }
        server
            .step(plan, "updated", map! { &self.name => differences }, &[format!("ALTER {definition}")])?
            .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Removes an account.
    pub(crate) struct NoUser {
        /// The user.
        name: String,
        /// Where it connects from.
        host: String = "localhost",
        connection: ..Connection,
    }
}

impl State for NoUser {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, plan) =
            (self.connection.server(host, run)?, Steps::new(user_subject(&self.name, &self.host)));
        if server.rows(host, &account_lookup(&self.name, &self.host))?.is_empty() {
            return plan.verdict();
        }
        let drop = format!("DROP USER {}", account(&self.name, &self.host));
        server.step(plan, "removed", map! { &self.name => "Absent" }, &[drop])?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
