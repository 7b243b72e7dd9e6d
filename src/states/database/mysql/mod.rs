//! `mysql.*`, and what the `mysql_*` states want of a server.

mod caching_sha2;
pub(crate) mod calls;
pub(crate) mod grant;
mod privilege;
pub(crate) mod query;
pub(crate) mod schema;
mod server;
pub(crate) mod user;

use std::time::Instant;

use server::Server;

use super::cell;
use crate::contract::Run;
use crate::error::Result;
use crate::states::file::source::Payload;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

pub(super) const CLIENT: &str = "mysql";

fn version(server: &Server, host: &Reader) -> Result<String> {
    Ok(cell(&server.rows(host, "SELECT VERSION() AS version")?.pop().unwrap_or_default(), "version"))
}

/// A file of SQL, as the client would read it from an editor on any system.
pub(crate) fn read_script(location: &str, host: &Reader, run: &dyn Run) -> Result<String> {
    let text = Payload::at(host, run, location, None)?.text(host, run)?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// Runs the tree's own SQL, and describes the last rows that it gave, or else how many it changed.
pub(crate) fn run_script(server: &Server, host: &Writer, database: &str, script: &str) -> Result<Map> {
    const COUNT: &str = "rows affected";
    let has_own_delimiter =
        script.lines().any(|line| line.trim_start().to_uppercase().starts_with("DELIMITER "));
    // The last statement may lack its semicolon; after another delimiter there is no telling how to end it.
    let script = if has_own_delimiter {
        script.to_owned()
    } else {
        format!("{script}\n;SELECT ROW_COUNT() AS `{COUNT}`")
    };
    let clock = Instant::now();
    let mut results = server.with("database", database).script(host, &script)?;
    let seconds = clock.elapsed().as_secs_f64();
    let mut report = map! { "query time" => map! { "human" => format!("{seconds:.2}s"), "raw" => format!("{seconds:.5}") } };
    let count = if has_own_delimiter { None } else { results.pop().and_then(|mut rows| rows.pop()) };
    match results.pop() {
        None => report.set(COUNT, count.and_then(|row| cell(&row, COUNT).parse::<i64>().ok())),
        Some(rows) => {
            report.set("rows returned", rows.len());
            report.set("columns", rows.iter().take(1).flat_map(|row| row.keys()).collect::<Value>());
            report.set("results", rows.iter().map(|row| row.values().collect::<Value>()).collect::<Value>());
        }
    }
    Ok(report)
}
