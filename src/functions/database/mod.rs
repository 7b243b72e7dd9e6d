//! Questions to database servers, asked through their own client programs.
//!
//! Formulas ask before they have installed the server. So a server that cannot be reached gives an empty
//! answer, as in Salt, but the call counts as failed.

pub(super) mod mysql;
pub(super) mod postgres;

use super::Run;
use crate::arguments::Call;
use crate::error::Result;
use crate::protocol::Returned;
use crate::system::Writer;
use crate::value::Value;

/// The program without which the module of `function` does not exist for templates.
pub(crate) fn client_of(function: &str) -> Option<&'static str> {
    match function.split_once('.')?.0 {
        "mysql" => Some(mysql::CLIENT),
        "postgres" => Some(postgres::CLIENT),
        _ => None,
    }
}

/// The argument if it was given, or else a setting, grain or pillar value such as `postgres.host`.
fn or_setting(given: Option<&str>, setting: &str, host: &Writer, run: &dyn Run) -> Result<Option<String>> {
    if let Some(given) = given.filter(|given| !given.is_empty()) {
        return Ok(Some(given.to_owned()));
    }
    let value = run.call(host, "config.option", Call::positional([setting]))?.value;
    Ok(value.is_truthy().then(|| value.to_string()))
}

/// What `read` makes of the rows. They are `None` if the server gave none.
fn answer<Row, T: Into<Value>>(rows: Option<Vec<Row>>, read: impl FnOnce(Vec<Row>) -> T) -> Returned {
    Returned { succeeded: rows.is_some(), value: read(rows.unwrap_or_default()).into() }
}
