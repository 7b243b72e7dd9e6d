//! The controller's way to this host's Python.

use super::{Entry, Function, Run, entry};
use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::python;
use crate::system::Writer;
use crate::value::Value;

pub(super) const FUNCTIONS: &[Entry] = &[entry::<Exchange>(python::EXCHANGE)];

arguments! {
    /// For brine's own use: passes one message to the interpreter that runs the tree's Python.
    struct Exchange {
        /// The message, as bytes.
        message: Value,
    }
}

impl Function for Exchange {
    fn call(self, host: &Writer, run: &dyn Run) -> Result<Returned> {
        let Value::Bytes(message) = self.message else {
            return Err(error!("this function is not for trees"));
        };
        let exchange = |message| {
            let reply = python::exchange(host, message);
            host.forget();
            reply
        };
        let is_here = |function: &str| super::find(function).is_some();
        let serve = |function: &str, call| Ok(run.call(host, function, call)?.value);
        python::answer_calls(python::decode(&message)?, &exchange, &is_here, &serve).map(Returned::from)
    }
}
