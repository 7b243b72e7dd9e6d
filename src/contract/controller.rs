//! What the part of a family that runs on the controller may use.

use std::sync::Arc;

use crate::arguments::Call;
use crate::error::Result;
use crate::protocol::Step;
use crate::value::{Map, Value};

/// `step` is as the controller compiled it. `asked` comes from the host, which is not trusted.
pub(crate) type OnController = fn(&dyn Controller, step: &Step, asked: &Value) -> Result<Value>;

pub(crate) trait Controller {
    /// The host that asks.
    fn host_id(&self) -> &str;

    /// Whether that host is in a compound target, judged by what the roster says of it.
    fn is_among(&self, target: &str) -> Result<bool>;

    /// From the configuration alone.
    fn setting(&self, name: &str) -> Option<Value>;

    /// A `salt://` address, or a path on the controller. `None` if there is no such file.
    fn read(&self, location: &str) -> Result<Option<Vec<u8>>>;

    fn pillar_of(&self, host: &str) -> Result<Arc<Map>>;

    fn call_on(&self, host: &str, function: &str, call: Call) -> Result<Value>;
}
