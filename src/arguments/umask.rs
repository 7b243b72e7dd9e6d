//! A umask, which is octal however it is written.

use super::FromValue;
use crate::error::{Result, error};
use crate::value::Value;

pub(crate) struct Umask(pub u32);

impl FromValue for Umask {
    fn from_value(value: Value) -> Result<Self> {
        let bits = u32::from_str_radix(&value.to_string(), 8).ok().filter(|bits| *bits <= 0o777);
        bits.map(Self)
            .ok_or_else(|| error!("'{value}' is not a umask").hint("write it in octal, such as '022'"))
    }
}
