//! The controller's way to this host's Python.

use super::{Entry, Function, Run, entry};
use crate::arguments::arguments;
use crate::error::Result;
use crate::protocol::Returned;
use crate::python;
use crate::system::Writer;
use crate::value::Map;

pub(super) const FUNCTIONS: &[Entry] = &[entry::<Exchange>(python::EXCHANGE)];

arguments! {
    /// For brine's own use: passes one message to the interpreter that runs the tree's Python.
    struct Exchange {
        /// The message.
        message: Map,
    }
}

impl Function for Exchange {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        let reply = python::exchange(host, self.message);
        host.forget();
        reply.map(Returned::from)
    }
}
