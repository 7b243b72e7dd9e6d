//! Mount options: what a tree asks for, against what the kernel shows.

use std::collections::BTreeSet;

use super::mounts::Mount;
use super::unescape;
use crate::arguments::FromValue;
use crate::error::Result;
use crate::system::Reader;
use crate::system::settings::check_line;
use crate::value::Value;

/// Each flag that the kernel always shows, with the option that clears it.
const FLAGS: [(&str, &str); 10] = [
    ("ro", "rw"),
    ("nosuid", "suid"),
    ("nodev", "dev"),
    ("noexec", "exec"),
    ("noatime", "atime"),
    ("nodiratime", "diratime"),
    ("relatime", "strictatime"),
    ("sync", "async"),
    ("lazytime", "nolazytime"),
    ("nosymfollow", "symfollow"),
];

/// Options for mount(8), the boot or a helper program, of which the kernel says nothing.
const UNSEEN: &str = "defaults auto noauto user nouser users owner group nofail nobootwait _netdev comment \
    bind rbind loop remount bg fg retry intr nointr actimeo port credentials password pass secret secretfile \
    reconnect delay_connect nonempty transform_symlinks direct-io-mode backup-volfile-servers";

/// Given as a list, or with commas between them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options(pub Vec<String>);

impl From<&str> for Options {
    fn from(text: &str) -> Self {
        // An SELinux context has commas inside its quotes.
        let mut quoted = false;
        let parts = text.split(|letter| {
            quoted ^= letter == '"';
            letter == ',' && !quoted
        });
        Self(parts.map(str::trim).filter(|part| !part.is_empty()).map(unescape).collect())
    }
}

impl FromValue for Options {
    fn from_value(value: Value) -> Result<Self> {
        let text = Vec::<String>::from_value(value)?.join(",");
        check_line(text.trim(), "an option").map(|()| text.as_str().into())
    }
}

pub(crate) fn key(option: &str) -> &str {
    option.split('=').next().unwrap_or(option)
}

pub(super) fn is_password(option: &str) -> bool {
    option.starts_with("password=") || option.starts_with("pass=")
}

fn bytes(size: &str) -> Option<u64> {
    let digits = size.trim_end_matches(char::is_alphabetic);
    let power =
        ["", "k", "m", "g", "t"].iter().position(|unit| size[digits.len()..].eq_ignore_ascii_case(unit))?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

impl Options {
    pub fn has(&self, option: &str) -> bool {
        self.0.iter().any(|own| own == option)
    }

    pub fn binds(&self) -> bool {
        self.has("bind") || self.has("rbind")
    }

    /// Order means nothing.
    pub fn is(&self, other: &Self) -> bool {
        BTreeSet::from_iter(&self.0) == BTreeSet::from_iter(&other.0)
    }

    pub fn text(&self) -> String {
        if self.0.is_empty() { "defaults".into() } else { self.0.join(",") }
    }

    /// For messages.
    pub fn without_secrets(&self) -> Self {
        let shown = |option: &String| match is_password(option) || key(option) == "secret" {
            true => format!("{}=**********", key(option)),
            false => option.clone(),
        };
        Self(self.0.iter().map(shown).collect())
    }

    /// What clears the flags that were in `earlier`, are no longer wanted, and are still in force.
    pub fn undoing(&self, earlier: &Self, mount: &Mount) -> Vec<String> {
        let dropped =
            |flag: &str| flag != "relatime" && earlier.has(flag) && !self.has(flag) && mount.shows(flag);
        FLAGS.iter().filter(|(flag, _)| dropped(flag)).map(|(_, clears)| (*clears).to_owned()).collect()
    }
}

impl Mount {
    fn shows(&self, option: &str) -> bool {
        self.options.has(option) || self.super_options.has(option)
    }

    /// Whether an option is in force; `None` if the kernel's table cannot tell.
    pub fn honours(&self, host: &Reader, option: &str) -> Option<bool> {
        match FLAGS.iter().find(|(flag, clears)| [*flag, *clears].contains(&option)) {
            Some((flag, _)) if *flag == option => return Some(self.shows(flag)),
            Some((flag, _)) => return Some(!self.shows(flag)),
            None if self.shows(option) || self.shows(&format!("proto={option}")) => return Some(true),
            None => {}
        }
        let name = key(option);
        if UNSEEN.split(' ').any(|unseen| unseen == name) || name.starts_with("x-") || name.starts_with("X-")
        {
            return Some(true);
        }
        let wanted = option.split_once('=')?.1;
        let name = if name == "nfsvers" { "vers" } else { name };
        let shown = self.super_options.0.iter().find_map(|own| own.strip_prefix(name)?.strip_prefix('='));
        let is_tmpfs = self.kind == "tmpfs";
        let octal = |digits| u32::from_str_radix(digits, 8).ok();
        // tmpfs leaves out what has its default value.
        let shown_or = |default| shown.or(is_tmpfs.then_some(default));
        match name {
            // The kernel rounds up to a page.
            "size" if is_tmpfs => {
                Some(bytes(shown?)?.checked_sub(bytes(wanted)?).is_some_and(|over| over < 1 << 16))
            }
            "mode" | "file_mode" | "dir_mode" => Some(octal(shown_or("1777")?)? == octal(wanted)?),
            "uid" => Some(
                shown_or("0")?.parse().ok()
                    == wanted.parse().ok().or(host.user(wanted).ok()?.map(|it| it.uid)),
            ),
            "gid" => Some(
                shown_or("0")?.parse().ok()
                    == wanted.parse().ok().or(host.group(wanted).ok()?.map(|it| it.gid)),
            ),
            "vers" => shown
                .filter(|shown| *shown == wanted || shown.starts_with(&format!("{wanted}.")))
                .map(|_| true),
            _ => None,
        }
    }
}
