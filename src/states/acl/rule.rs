//! One entry that is asked for, in the words of setfacl(1).

use super::list::{EXECUTE, Holder, READ, WRITE};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Rights {
    pub always: u16,
    /// `X`: execution, on a directory or on a file that someone may execute.
    pub executes_if_any: bool,
}

impl Rights {
    pub fn parse(text: &str) -> Result<Self> {
        let mut rights = Self { always: 0, executes_if_any: false };
        for letter in text.trim().chars() {
            match letter {
                'r' => rights.always |= READ,
                'w' => rights.always |= WRITE,
                'x' => rights.always |= EXECUTE,
                'X' => rights.executes_if_any = true,
                '-' => {}
                '0'..='7' if text.trim().len() == 1 => rights.always = letter as u16 - u16::from(b'0'),
                _ => return Err(error!("'{text}' are not permissions").hint("write them as rwx, r-X or 6")),
            }
        }
        if text.trim().is_empty() {
            return Err(error!("no permissions are given").hint("write them as rwx, or as --- for none"));
        }
        Ok(rights)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Rule {
    /// Whether it is for the list that new files inherit.
    pub is_default: bool,
    pub holder: Holder,
    /// `None` to remove the entry.
    pub rights: Option<Rights>,
}

impl Rule {
    pub fn setting(host: &Reader, kind: &str, name: &str, rights: &str) -> Result<Self> {
        let rights = Some(Rights::parse(rights)?);
        let (is_default, holder) = find_holder(host, kind, name)?;
        let holder = holder.ok_or_else(|| {
            let is_user = split_default(kind).1.starts_with('u');
            let (noun, creation) = match is_user {
                true => ("user", Creation::User(name.into())),
                false => ("group", Creation::Group(name.into())),
            };
            error!("there is no {noun} {name}").hint("create it first").lacking(creation)
        })?;
        Ok(Self { is_default, holder, rights })
    }

    /// `None` for an account that does not exist, whose entries go by its number alone.
    pub fn removing(host: &Reader, kind: &str, name: &str) -> Result<Option<Self>> {
        let (is_default, holder) = find_holder(host, kind, name)?;
        if holder.is_some_and(Holder::is_basic) {
            return Err(error!("every list has an entry for {kind} without a name").hint("give `acl_name`"));
        }
        Ok(holder.map(|holder| Self { is_default, holder, rights: None }))
    }
}

/// The type, the name and the permissions on a line such as `default:user:deploy:rwX`.
pub(super) fn split_line(line: &str) -> Result<(&str, &str, &str)> {
    let refusal =
        || error!("'{line}' is not an entry").hint("write it as getfacl does, such as user:deploy:rw-");
    let (start, rights) = line.rsplit_once(':').ok_or_else(refusal)?;
    match start.rsplit_once(':').filter(|(kind, _)| !["d", "default"].contains(&kind.trim())) {
        Some((kind, name)) => Ok((kind.trim(), name.trim(), rights.trim())),
        None if split_default(start).1.starts_with(['m', 'o']) => Ok((start.trim(), "", rights.trim())),
        None => Err(refusal()),
    }
}

fn split_default(kind: &str) -> (bool, &str) {
    match kind.trim().split_once(':') {
        Some(("d" | "default", rest)) => (true, rest.trim()),
        _ => (false, kind.trim()),
    }
}

fn find_holder(host: &Reader, kind: &str, name: &str) -> Result<(bool, Option<Holder>)> {
    let (is_default, bare) = split_default(kind);
    let holder = match (bare, name) {
        ("u" | "user", "") => Some(Holder::Owner),
        ("g" | "group", "") => Some(Holder::OwningGroup),
        ("m" | "mask", "") => Some(Holder::Mask),
        ("o" | "other", "") => Some(Holder::Other),
        ("u" | "user", _) => name.parse().ok().or(host.user(name)?.map(|user| user.uid)).map(Holder::User),
        ("g" | "group", _) => {
            name.parse().ok().or(host.group(name)?.map(|group| group.gid)).map(Holder::Group)
        }
        _ => {
            return Err(error!("there is no entry of the type '{kind}' and the name '{name}'").hint(
                "the types are user and group, and without a name mask and other; `default:` may come first",
            ));
        }
    };
    Ok((is_default, holder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_split_as_setfacl_splits_it() {
        assert_eq!(split_line("default:user:анна:rwX").unwrap(), ("default:user", "анна", "rwX"));
        assert_eq!(split_line("group::r--").unwrap(), ("group", "", "r--"));
        assert_eq!(split_line("d:other:---").unwrap(), ("d:other", "", "---"));
        assert!(split_line("user:deploy").is_err() && split_line("rwx").is_err());
    }

    #[test]
    fn any_line_is_split_or_refused() {
        let (mut random, words) =
            (fastrand::Rng::with_seed(1), [":", "d", "user", "m", " ", "rwX", "7", "я"]);
        for _ in 0..20_000 {
            let line: String = (0..random.usize(..8)).filter_map(|_| random.choice(words)).collect();
            let rights = split_line(&line).and_then(|(_, _, rights)| Rights::parse(rights));
            assert!(rights.is_err() || rights.is_ok_and(|rights| rights.always <= 7), "{line}");
        }
    }
}
