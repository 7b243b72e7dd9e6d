//! Permission bits.

use std::fmt;

use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::value::Value;

/// Shown as four octal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mode(pub u32);

impl Mode {
    /// As chmod reads it, if that does not depend on the mode that a file has.
    fn from_letters(text: &str) -> Option<Self> {
        let bits = |letters: &str, known: &[(char, u32)]| {
            letters
                .chars()
                .try_fold(0, |all, letter| Some(all | known.iter().find(|(own, _)| *own == letter)?.1))
        };
        let (mut mode, mut settled) = (0, 0);
        for clause in text.split(',') {
            let (who, rest) = clause.split_at(clause.find(['=', '+', '-'])?);
            let who = bits(who, &[('u', 0o4700), ('g', 0o2070), ('o', 0o1007), ('a', 0o7777)])
                .filter(|who| *who != 0)?;
            let rights = who
                & bits(
                    &rest[1..],
                    &[('r', 0o444), ('w', 0o222), ('x', 0o111), ('s', 0o6000), ('t', 0o1000)],
                )?;
            match &rest[..1] {
                "=" => (mode, settled) = (mode & !who | rights, settled | who),
                "+" => mode |= rights,
                _ => mode &= !rights,
            }
        }
        (settled == 0o7777).then_some(Self(mode))
    }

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
            _ => Self::from_letters(digits).ok_or_else(|| {
                error!("'{text}' is not a file mode")
                    .hint("give octal digits such as '0644', or all three classes as in u=rw,go=r")
            }),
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
        for spelling in [
            Value::Int(640),
            "640".into(),
            "0640".into(),
            "0o640".into(),
            "'00640'".into(),
            "a=r,u+w,o=".into(),
        ] {
            assert_eq!(Mode::from_value(spelling).unwrap(), Mode(0o640));
        }
        for spelling in [Value::Int(689), Value::Int(-1), "u+x".into(), "17777".into(), true.into()] {
            assert!(Mode::from_value(spelling).is_err());
        }
        assert_eq!(Mode(0o640).searchable(), Mode(0o750));
    }
}
