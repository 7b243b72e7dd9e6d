//! Permission bits.

use std::fmt;

use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::value::Value;

/// Shown as four octal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mode(pub u32);

impl Mode {
    /// For a directory that holds files of this mode: whoever has any access may also enter.
    pub fn searchable(self) -> Self {
        let classes = [0o700, 0o070, 0o007].into_iter().filter(|class| self.0 & class != 0);
        Self(classes.fold(self.0, |bits, class| bits | (class & 0o111)))
    }
}

/// The digits are octal however they are written: YAML reads `0644` as the decimal number 644.
impl FromValue for Mode {
    fn from_value(value: Value) -> Result<Self> {
        let text = value.to_string();
        let digits = text.trim().trim_matches(['"', '\'']);
        match u32::from_str_radix(digits.strip_prefix("0o").unwrap_or(digits), 8) {
            Ok(bits @ ..=0o7777) => Ok(Self(bits)),
            _ => Err(error!("'{text}' is not a file mode").hint("give octal digits, such as '0644'")),
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:04o}", self.0)
    }
}

impl From<Mode> for Value {
    fn from(mode: Mode) -> Self {
        mode.to_string().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_octal() {
        for spelling in [Value::Int(640), "640".into(), "0640".into(), "0o640".into(), "'00640'".into()] {
            assert_eq!(Mode::from_value(spelling).unwrap(), Mode(0o640));
        }
        for spelling in [Value::Int(689), Value::Int(-1), "u+x".into(), "17777".into(), true.into()] {
            assert!(Mode::from_value(spelling).is_err());
        }
        assert_eq!(Mode(0o640).searchable(), Mode(0o750));
    }
}
