//! What the journal keeps as text, although it is no file of its own.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Result, error};
use crate::system::firewall::{iptables, nftables};
use crate::system::{Reader, Writer};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Setting {
    Crontab(String),
    User(String),
    Group(String),
    Iptables(iptables::Family, String),
    /// A table, as its family and its name.
    Nftables(String),
    /// The routes to one destination.
    Routes(String),
}

impl Setting {
    /// `None` if there is no such thing.
    pub(super) fn read(&self, host: &Reader) -> Result<Option<String>> {
        let text = match self {
            Self::Crontab(user) if host.user(user)?.is_none() => String::new(),
            Self::Crontab(user) => host.crontab(user)?,
            Self::User(name) => host.account_lines(["passwd", "shadow"], name)?,
            Self::Group(name) => host.account_lines(["group"], name)?,
            Self::Iptables(family, name) => family.tables(host)?.remove(name).unwrap_or_default(),
            Self::Nftables(table) => nftables::tables(host)?.remove(table).unwrap_or_default(),
            Self::Routes(destination) => host.routes_to(destination)?,
        };
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(error!("{self} is not UTF-8"));
        }
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    /// `text` is as [`Self::read`] gave it.
    pub fn restore(&self, host: &Writer, text: Option<&str>) -> Result<()> {
        match self {
            Self::Crontab(user) => match text {
                Some(text) => host.install_crontab(user, text.as_bytes()),
                None => host.remove_crontab(user),
            },
            Self::User(name) => host.restore_user(name, text),
            Self::Group(name) => host.restore_group(name, text),
            Self::Iptables(family, name) => iptables::Table::new(*family, name).restore(host, text),
            Self::Nftables(table) => nftables::restore(host, table, text),
            Self::Routes(destination) => host.restore_routes(destination, text.unwrap_or_default()),
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Crontab(user) => write!(out, "the crontab of {user}"),
            Self::User(name) => write!(out, "the user {name}"),
            Self::Group(name) => write!(out, "the group {name}"),
            Self::Iptables(family, name) => write!(out, "the {} table {name}", family.program()),
            Self::Nftables(table) => write!(out, "the nftables table {table}"),
            Self::Routes(destination) => write!(out, "the routes to {destination}"),
        }
    }
}
