//! The controller's way to this host's Python.

use crate::contract::{ActingRun, Family, Platform, functions};
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::python;
use crate::system::Writer;
use crate::value::Value;

pub(super) static FAMILY: Family =
    Family { functions: &[FUNCTIONS], platform: Platform::Both, ..Family::DEFAULT };

functions! {
    /// For brine's own use: passes one message to the interpreter that runs the tree's Python.
    "python.exchange" Exchange {
        /// The message, as bytes.
        message: Value,
    } => exchange(given, host, run);
}

fn exchange(given: Exchange, host: &Writer, run: &dyn ActingRun) -> Result<Returned> {
    let Value::Bytes(message) = given.message else {
        return Err(error!("this function is not for trees"));
    };
    let exchange = |message| {
        let reply = python::exchange(host, message);
        host.forget();
        reply
    };
    let is_here = |function: &str| crate::states::find_function(function).is_some();
    let serve = |function: &str, call| Ok(run.call(host, function, call)?.value);
    python::answer_calls(python::decode(&message)?, &exchange, &is_here, &serve).map(Returned::from)
}
