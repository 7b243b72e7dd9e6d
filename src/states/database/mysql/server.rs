//! A MySQL or MariaDB server, through its client. SQL goes on standard input and the login in a private file.

use std::io::Write;

use super::CLIENT;
use crate::arguments::arguments;
use crate::contract::Run;
use crate::contract::steps::Steps;
use crate::error::{Error, OrFail, Result, error};
use crate::states::database::{Settings, refuse_nul};
use crate::system::process::{Command, Output};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};

/// Makes the server read literals as [`literal`] writes them.
const USUAL_ESCAPES: &str = "SET SESSION sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '');";

arguments! {
    /// How to reach the server.
    pub(crate) struct Connection {
        /// The server's name.
        connection_host: Option<String>,
        /// Its port.
        connection_port: Option<String>,
        /// Its socket.
        connection_unix_socket: Option<String>,
        /// The user to log in as.
        connection_user: Option<String>,
        /// That user's password.
        connection_pass: Option<String>,
        /// The database to start in.
        connection_db: Option<String>,
        /// An option file to read in place of the client's usual ones.
        connection_default_file: Option<String>,
        /// No effect: the connection is always in UTF-8.
        _connection_charset: Option<String>,
    }
    lacks: connection_default_group, connection_conv
}

impl Connection {
    pub fn server(&self, host: &Reader, run: &dyn Run) -> Result<Server> {
        let given = [
            &self.connection_host,
            &self.connection_port,
            &self.connection_unix_socket,
            &self.connection_user,
            &self.connection_pass,
            &self.connection_db,
        ];
        Server::new(given, self.connection_default_file.as_deref(), host, run)
    }
}

/// Each setting, without `mysql.`, and the client's option. In the order of [`Server::new`]'s `given`.
const OPTIONS: [(&str, &str); 6] = [
    ("host", "host"),
    ("port", "port"),
    ("unix_socket", "socket"),
    ("user", "user"),
    ("pass", "password"),
    ("db", "database"),
];

#[derive(Clone)]
pub(crate) struct Server {
    /// Option files to read first.
    files: Vec<String>,
    options: Map,
}

impl Server {
    pub fn new(
        given: [&Option<String>; 6],
        file: Option<&str>,
        host: &Reader,
        run: &dyn Run,
    ) -> Result<Self> {
        let file = file.filter(|file| !file.is_empty());
        // As in Salt, a state that names a file takes nothing from the settings.
        let settings = if file.is_some() { Settings(Value::None) } else { Settings::load("mysql", run)? };
        let chosen = OPTIONS.into_iter().zip(given).filter_map(|((setting, option), given)| {
            Some((option, settings.behind(given.as_deref(), &format!("mysql.{setting}"))?))
        });
        let options = chosen.collect();
        let files = match settings.behind(file, "mysql.default_file") {
            Some(file) if file.contains('\n') || !host.is_file(file.as_str()) => {
                return Err(error!("the option file {file} does not exist").hint("check `default_file`"));
            }
            Some(file) => vec![file],
            None => {
                let own = host.variable("HOME").map(|home| format!("{home}/.my.cnf"));
                let usual = ["/etc/my.cnf", "/etc/mysql/my.cnf"].map(String::from).into_iter().chain(own);
                usual.filter(|file| host.is_file(file.as_str())).collect()
            }
        };
        Ok(Self { files, options })
    }

    /// With another value for one of the client's options.
    pub fn with(&self, option: &str, value: &str) -> Self {
        let mut server = self.clone();
        server.options.set(option, value);
        server
    }

    pub fn logs_in_as(&self, user: &str) -> bool {
        self.options.text("user").unwrap_or("root") == user
    }

    fn option_file(&self) -> String {
        let includes = self.files.iter().map(|file| format!("!include {file}\n"));
        let options = self.options.iter().map(|(name, value)| {
            let escaped = value.to_string().replace('\\', r"\\").replace('"', "\\\"");
            format!("{name}=\"{}\"\n", escaped.replace('\n', r"\n").replace('\r', r"\r"))
        });
        includes.chain(["[client]\n".into()]).chain(options).collect()
    }

    fn converse(
        &self,
        host: &Reader,
        script: &str,
        start: &dyn Fn(&Command) -> Result<Output>,
    ) -> Result<Vec<Vec<Map>>> {
        let mut file = host.scratch_file(None, ".cnf")?;
        file.write_all(self.option_file().as_bytes()).or_fail(|| "cannot write the client's option file")?;
        // In binary mode the client acts on no command of its own but DELIMITER.
        let client = Command::new(if host.which("mariadb").is_some() { "mariadb" } else { CLIENT })
            .arg(format!("--defaults-file={}", file.path().display()))
            .args(["--xml", "--batch", "--binary-mode", "--skip-force", "--default-character-set=utf8mb4"])
            .stdin(script);
        let output = start(&client)?.whole()?;
        if output.succeeded() {
            return Ok(read_results(&output.stdout));
        }
        // The client may also echo the statement, and the server a part of it, with a password.
        let complaint = output.stderr.lines().rfind(|line| line.starts_with("ERROR"));
        Err(complaint.map_or_else(
            || output.failure(),
            |line| error!("{}", line.split(" near '").next().unwrap_or(line)),
        ))
    }

    /// Each row as a dictionary of strings, with `None` for NULL.
    pub fn rows(&self, host: &Reader, query: &str) -> Result<Vec<Map>> {
        refuse_nul(query)?;
        let results = self.converse(host, &format!("{USUAL_ESCAPES}\n{query}"), &|client| host.query(client));
        Ok(results.map_err(Error::unanswered)?.pop().unwrap_or_default())
    }

    /// Runs the tree's own statements, and gives the rows of each that has any.
    pub fn script(&self, host: &Writer, script: &str) -> Result<Vec<Vec<Map>>> {
        self.converse(host, script, &|client| host.execute(client))
    }

    /// Adds a step that runs these statements.
    pub fn step(
        &self,
        plan: Steps,
        deed: impl Into<String>,
        changes: Map,
        statements: &[String],
    ) -> Result<Steps> {
        let (server, script) = (self.clone(), format!("{USUAL_ESCAPES}\n{};", statements.join(";\n")));
        refuse_nul(&script)?;
        Ok(plan.step(deed, changes, move |host| server.script(host, &script).map(drop)))
    }
}

/// The client's XML, in which `<`, `>`, `"` and `&` are escaped wherever they are data.
fn read_results(xml: &str) -> Vec<Vec<Map>> {
    let plain = |text: &str| {
        text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
    };
    let field = |field: &str| {
        let (name, rest) = field.split_once('"')?;
        let value = rest.strip_prefix('>').and_then(|rest| rest.split('<').next());
        Some((plain(name), value.map(plain)))
    };
    let row = |row: &str| row.split("<field name=\"").skip(1).filter_map(field).collect();
    xml.split("<resultset").skip(1).map(|set| set.split("<row>").skip(1).map(row).collect()).collect()
}

/// What to call something in the server.
pub(crate) fn subject(kind: &str, name: &str) -> String {
    format!("MySQL {kind} {name}")
}

pub(super) fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub(super) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', "''"))
}

/// `'user'@'host'`. The server keeps hosts in lower case.
pub(super) fn account(user: &str, host: &str) -> String {
    format!("{}@{}", literal(user), literal(&host.to_lowercase()))
}

/// A query for the account's row of `mysql.user`, with its stored password also in `hexadecimal`.
pub(super) fn account_lookup(user: &str, host: &str) -> String {
    let (user, host) = (literal(user), literal(&host.to_lowercase()));
    format!(
        "SELECT *, HEX(authentication_string) AS hexadecimal, VERSION() AS version FROM mysql.user WHERE User = {user} AND Host = {host}"
    )
}
