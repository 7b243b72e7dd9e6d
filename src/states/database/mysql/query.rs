//! `mysql_query.*`: the tree's own SQL.

use camino::Utf8Path;

use super::server::{Connection, subject};
use super::{read_script, run_script, schema};
use crate::arguments::{Call, NonEmpty, Source, arguments};
use crate::contract::steps::in_server;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::files::Permissions;
use crate::value::{Map, Value, map};

arguments! {
    /// Runs SQL, on every run unless `overwrite` is False and its output is there.
    pub(crate) struct Query {
        /// The database.
        database: String,
        /// The SQL, for `run`.
        query: NonEmpty<String>,
        /// For `run_file`: a path on the host, or a `salt://` or web address.
        query_file: Source<NonEmpty<String>>,
        /// A file for the result, or `grain`.
        output: NonEmpty<String>,
        /// The grain for the result.
        grain: NonEmpty<String>,
        /// The key in that grain.
        key: NonEmpty<String>,
        /// Run even if the file or the grain is there.
        overwrite: bool = true,
        /// Look for the database first.
        check_db_exists: bool = true,
        /// No effect: several statements are always allowed.
        _client_flags: Vec<String>,
        connection: ..Connection,
    }
}

enum Destination<'a> {
    Nowhere,
    File(&'a Utf8Path),
    Grain(&'a str),
}

impl Query {
    fn destination(&self) -> Result<Destination<'_>> {
        match (self.output.0.as_deref(), &self.grain.0) {
            (None, _) => Ok(Destination::Nowhere),
            (Some("grain"), Some(grain)) => Ok(Destination::Grain(grain)),
            (Some("grain"), None) => {
                Err(error!("`output` is a grain, but `grain` names none").hint("add it"))
            }
            (Some(path), _) => Ok(Destination::File(path.into())),
        }
    }

    fn script(&self, on: &Inspect) -> Result<String> {
        let script = match (&self.query.0, &self.query_file.0) {
            (Some(query), None) => query.clone(),
            (None, Some(file)) if file.starts_with("salt://") => read_script(file, on.host, on.run)?,
            (None, Some(file)) => read_script(file, on.host, on.run)
                .map_err(|cause| cause.lacking(Creation::File(file.into())))?,
            _ => return Err(error!("there must be one of `query` and `query_file`").hint("give one")),
        };
        if self.check_db_exists
            && schema::find(&self.connection.server(on.host, on.run)?, on.host, &self.database)?.is_none()
        {
            let subject = subject("database", &self.database);
            let cause = error!("there is no {subject}").hint("add it with mysql_database.present");
            return Err(cause.lacking(in_server(&subject)));
        }
        Ok(script)
    }
}

/// Gives each of the `results` its column names.
fn with_named_cells(mut report: Map) -> Map {
    let columns = report.get("columns").cloned().unwrap_or_default();
    if let Some(Value::List(rows)) = report.get_mut("results") {
        for row in rows {
            *row = columns.one_or_many().iter().zip(row.one_or_many()).collect::<Map>().into();
        }
    }
    report
}

/// A `name:value` line for each cell, or for each part of a report without rows.
fn as_lines(report: &Map) -> String {
    let rows = report
        .get("results")
        .map_or(vec![report], |rows| rows.one_or_many().iter().filter_map(Value::as_map).collect());
    rows.into_iter().flatten().map(|(name, value)| format!("{name}:{value}\n")).collect()
}

impl State for Query {
    type Change = String;

    fn check(&self, on: &Inspect) -> Result<Verdict<String>> {
        let (is_stored, file) = match self.destination()? {
            Destination::Nowhere => (false, None),
            Destination::File(path) => (on.host.is_file(path), Some(Creation::File(path.into()))),
            Destination::Grain(name) => {
                let has_key = |grain: &Value| self.key.0.as_ref().is_none_or(|key| grain.get(key).is_some());
                (on.run.grains().get(name).is_some_and(has_key), None)
            }
        };
        if is_stored && !self.overwrite {
            return Ok(Verdict::in_place("Its output is there from an earlier run"));
        }
        match self.script(on) {
            Err(lack) => Ok(Verdict::awaiting(on.host, lack, String::new())?.creating([Creation::Unknown])),
            Ok(script) => {
                let verdict =
                    Verdict::change(script, "The query would run", map! { "query" => "Would be executed" });
                // It may make a database or an account.
                Ok(verdict.creating(file.into_iter().chain([Creation::Unknown])))
            }
        }
    }

    fn apply(&self, script: String, on: &mut Apply) -> Result<String> {
        let report = with_named_cells(run_script(
            &self.connection.server(on.host, on.run)?,
            on.host,
            &self.database,
            &script,
        )?);
        on.changed("query", "Executed");
        let comment = Value::from(report.clone()).to_string();
        match self.destination()? {
            Destination::Nowhere => {}
            Destination::File(path) => {
                on.host.replace_file(path, as_lines(&report).as_bytes(), Permissions::KEEP)?;
                on.changed("query", format!("Executed. Output into {path}"));
            }
            Destination::Grain(name) => {
                let (value, place) = match &self.key.0 {
                    None => (report, name.to_owned()),
                    Some(key) => {
                        let mut grain =
                            on.run.grains().get(name).and_then(Value::as_map).cloned().unwrap_or_default();
                        grain.set(key, report);
                        (grain, format!("{name}:{key}"))
                    }
                };
                on.run.call(on.host, "grains.setval", Call::positional([Value::from(name), value.into()]))?;
                on.changed("query", format!("Executed. Output into grain: {place}"));
            }
        }
        Ok(comment)
    }
}
