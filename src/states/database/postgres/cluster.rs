//! New data directories: Debian's clusters, and plain `initdb`.

use std::io::Write;

use camino::{Utf8Path, Utf8PathBuf};

use super::server::{ACCOUNT, program, subject};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{OrFail, Result, error};
use crate::states::database::Settings;
use crate::system::files::Permissions;
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// The clusters by `VERSION/NAME`.
pub(super) fn list(host: &Reader) -> Result<Map> {
    if host.which("pg_lsclusters").is_none() {
        let cause = error!("the host has no pg_lsclusters");
        return Err(cause.hint("install postgresql-common, or use postgres_initdb").unanswered());
    }
    let listing = host.query(&Command::new("pg_lsclusters").arg("--no-header"))?.checked()?.stdout;
    let read = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [version, name, port, status, user, datadir, ref log @ ..] => {
            let port = port.parse::<i64>().ok();
            let facts = map! { "port" => port, "status" => status, "user" => user, "datadir" => datadir, "log" => log.join(" ") };
            Some((format!("{version}/{name}"), facts))
        }
        _ => None,
    };
    Ok(listing.lines().filter_map(read).collect())
}

fn option(name: &str, given: &NonEmpty<String>) -> Option<String> {
    given.0.as_ref().map(|value| format!("--{name}={value}"))
}

fn cluster_key(version: &str, name: &str) -> Result<String> {
    match [version, name].into_iter().find(|word| word.is_empty() || word.starts_with('-')) {
        Some(word) => Err(error!("'{word}' is no version or name of a cluster").hint("see `pg_lsclusters`")),
        None => Ok(format!("{version}/{name}")),
    }
}

arguments! {
    /// Ensures that one of Debian's clusters exists. It is not started.
    pub(crate) struct Cluster {
        /// The major version of PostgreSQL.
        version: String,
        /// The cluster.
        name: String,
        /// Its port.
        port: NonEmpty<String>,
        /// The default encoding.
        encoding: NonEmpty<String>,
        /// The default locale.
        locale: NonEmpty<String>,
        /// Its data directory.
        datadir: NonEmpty<String>,
        /// Let the owner's group read the data.
        allow_group_access: bool = false,
        /// Whether to keep checksums of data pages. PostgreSQL does by default from version 18.
        data_checksums: Option<bool>,
        /// The size of a segment of the write-ahead log, in megabytes.
        wal_segsize: NonEmpty<String>,
    }
}

/// `version` gives a text whose first number is the major version. Earlier ones know no option against checksums.
fn checksum_option(
    wanted: Option<bool>,
    version: impl FnOnce() -> Result<String>,
) -> Result<Option<&'static str>> {
    if wanted != Some(false) {
        return Ok(wanted.map(|_| "--data-checksums"));
    }
    let major = version()?
        .split(|letter: char| !letter.is_ascii_digit())
        .find_map(|digits| digits.parse::<u32>().ok());
    Ok((major >= Some(18)).then_some("--no-data-checksums"))
}

impl State for Cluster {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let key = cluster_key(&self.version, &self.name)?;
        let mut plan = Steps::new(subject("cluster", &key));
        if let Some(facts) = list(host)?.get(key.as_str()) {
            for (argument, wanted) in [("port", &self.port), ("datadir", &self.datadir)] {
                let fact = facts.get(argument).map(Value::to_string).unwrap_or_default();
                if wanted.0.as_ref().is_some_and(|wanted| Utf8Path::new(wanted) != Utf8Path::new(&fact)) {
                    let cause =
                        error!("the `{argument}` of the cluster {key} is {fact}, and is not changed here");
                    return Err(cause.hint("change its postgresql.conf, or the argument"));
                }
            }
            return plan.verdict();
        }
        let own = [
            ("port", &self.port),
            ("encoding", &self.encoding),
            ("locale", &self.locale),
            ("datadir", &self.datadir),
        ];
        // Without `locale`, the cluster takes the host's.
        let create = Command::new("pg_createcluster")
            .keep_locale(true)
            .args(own.into_iter().filter_map(|(name, given)| option(name, given)))
            .args([&self.version, &self.name, "--"])
            .args(self.allow_group_access.then_some("--allow-group-access"))
            .args(checksum_option(self.data_checksums, || Ok(self.version.clone()))?)
            .args(option("wal-segsize", &self.wal_segsize));
        plan.creates.push(Creation::Unknown);
        plan.running("created", map! { key => "Present" }, create).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Removes one of Debian's clusters, with all of its data.
    pub(crate) struct NoCluster {
        /// The major version of PostgreSQL.
        version: String,
        /// The cluster.
        name: String,
        /// Stop it first, rather than fail if it runs.
        stop: bool = true,
    }
}

impl State for NoCluster {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let key = cluster_key(&self.version, &self.name)?;
        let plan = Steps::new(subject("cluster", &key));
        if !list(host)?.contains_key(key.as_str()) {
            return plan.verdict();
        }
        let drop = Command::new("pg_dropcluster")
            .args(self.stop.then_some("--stop"))
            .args([&self.version, &self.name]);
        plan.running("removed", map! { &self.name => "Absent" }, drop).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a data directory is initialised.
    pub(crate) struct DataDirectory {
        /// The directory.
        name: Utf8PathBuf,
        /// The superuser's name; by default that of `runas`.
        user: NonEmpty<String>,
        /// The superuser's password.
        password: NonEmpty<String>,
        /// How clients are to authenticate.
        auth: String = "password",
        /// The default encoding.
        encoding: String = "UTF8",
        /// The default locale.
        locale: NonEmpty<String>,
        /// The user who owns the directory and runs the server.
        runas: String = ACCOUNT,
        /// The directory of the write-ahead log.
        waldir: NonEmpty<String>,
        /// Whether to keep checksums of data pages. PostgreSQL does by default from version 18.
        checksums: Option<bool>,
    }
}

pub(super) fn is_initialised(host: &Reader, directory: &Utf8Path) -> bool {
    host.is_file(directory.join("PG_VERSION"))
}

fn initialise(host: &Writer, initdb: Command, owner: &str, password: Option<&str>) -> Result<()> {
    let Some(password) = password else { return host.execute(&initdb)?.checked().map(drop) };
    let account =
        host.user(owner)?.ok_or_else(|| error!("there is no user '{owner}'").hint("create it first"))?;
    let mut file = host.scratch_file(None, "")?;
    file.write_all(password.as_bytes()).or_fail(|| "cannot write the password for initdb")?;
    host.lend_scratch(file.path(), Permissions { uid: Some(account.uid), ..Permissions::KEEP })?;
    host.execute(&initdb.arg(format!("--pwfile={}", file.path().display())))?.checked().map(drop)
}

impl State for DataDirectory {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let mut plan = Steps::new(subject("data directory", self.name.as_str()));
        if is_initialised(host, &self.name) {
            return plan.verdict();
        }
        let (owner, password) = (self.runas.clone(), self.password.0.clone());
        if password.as_ref().is_some_and(|password| password.contains(['\n', '\r'])) {
            return Err(error!("`password` has a line break in it").hint("remove that"));
        }
        let settings = Settings::load("postgres", run)?;
        if settings.behind(None, "postgres.bins_dir").is_none() && host.which("initdb").is_none() {
            let cause = error!("the host has no initdb on its PATH");
            return Err(cause.hint("install PostgreSQL, or set `postgres.bins_dir`").unanswered());
        }
        let initdb = program("initdb", &settings, host)
            .keep_locale(true)
            .user(&owner)
            .args([
                format!("--pgdata={}", self.name),
                format!("--auth={}", self.auth),
                format!("--encoding={}", self.encoding),
            ])
            .args(
                [
                    option("username", &self.user),
                    option("locale", &self.locale),
                    option("waldir", &self.waldir),
                ]
                .iter()
                .flatten(),
            )
            .args(checksum_option(self.checksums, || {
                Ok(host.query(&program("initdb", &settings, host).arg("--version"))?.checked()?.stdout)
            })?);
        plan.creates.push(Creation::Unknown);
        let act = move |host: &Writer| initialise(host, initdb, &owner, password.as_deref());
        plan.step("initialised", map! { &self.name => "Present" }, act).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
