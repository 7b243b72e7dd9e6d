//! `hosts.*`: the hosts file.

use super::{Run, functions};
use crate::error::Result;
use crate::system::Writer;
use crate::system::settings::hosts::{Hosts, Listing};
use crate::value::{Map, Value, map};

functions! {
    /// The `aliases` and `comment` of each address, and each comment line as `comment-N`.
    "hosts.list_hosts" ListHosts {} => |_, host, run| Ok(describe(&load(host, run)?));

    /// The first address that has a name, or an empty string.
    "hosts.get_ip" GetIp {
        /// The name.
        host: String,
    } => |given, host, run| Ok(load(host, run)?.addresses_of(&given.host).into_iter().next().unwrap_or_default());

    /// The names of an address.
    "hosts.get_alias" GetAlias {
        /// The address.
        ip: String,
    } => |given, host, run| Ok(load(host, run)?.names_of(&given.ip));

    /// Whether an address has a name.
    "hosts.has_pair" HasPair {
        /// The address.
        ip: String,
        /// A name, or a list of names that it must all have.
        alias: Vec<String>,
    } => |given, host, run| load(host, run).map(|hosts| given.alias.iter().all(|name| hosts.has(&given.ip, name)));

    /// Gives an address one more name.
    "hosts.add_host" AddHost {
        /// The address.
        ip: String,
        /// The name.
        alias: String,
    } => |given, host, run| edit(host, run, &|hosts| hosts.add(&given.ip, &given.alias).and(Ok(true)));

    /// Takes a name from an address.
    "hosts.rm_host" RemoveHost {
        /// The address.
        ip: String,
        /// The name.
        alias: String,
    } => |given, host, run| edit(host, run, &|hosts| {
        hosts.remove(&given.ip, &given.alias);
        Ok(true)
    });

    /// Replaces the names of an address.
    "hosts.set_host" SetHost {
        /// The address.
        ip: String,
        /// Its names, with spaces between them. With none, the address goes.
        alias: String,
        /// A comment for its line.
        comment: Option<String>,
    } => |given, host, run| edit(host, run, &|hosts| {
        hosts.set(&given.ip, &Vec::from_iter(given.alias.split_whitespace().map(String::from)))?;
        hosts.set_comment(&given.ip, None, given.comment.as_deref().unwrap_or_default()).and(Ok(true))
    });

    /// Comments the line of an address; false if there is none.
    "hosts.set_comment" SetComment {
        /// The address.
        ip: String,
        /// The comment.
        comment: String,
    } => |given, host, run| edit(host, run, &|hosts| {
        hosts.set_comment(&given.ip, None, &given.comment).and(Ok(!hosts.names_of(&given.ip).is_empty()))
    });
}

fn load(host: &Writer, run: &dyn Run) -> Result<Hosts> {
    Hosts::load(host, run.text_setting("hosts.file")?)
}

fn edit(host: &Writer, run: &dyn Run, change: &dyn Fn(&mut Hosts) -> Result<bool>) -> Result<bool> {
    let mut hosts = load(host, run)?;
    let answer = change(&mut hosts)?;
    hosts.file.save_public(host).and(Ok(answer))
}

fn describe(hosts: &Hosts) -> Map {
    let (mut all, mut remarks) = (Map::new(), 0_u64);
    for line in hosts.file.lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()) {
        let Some(listing) = Listing::parse(line) else {
            all.set(format!("comment-{remarks}"), vec![line]);
            remarks += 1;
            continue;
        };
        let empty = || map! { "aliases" => Value::List(Vec::new()) }.into();
        let Value::Map(entry) = all.entry(listing.address.into()).or_insert_with(empty) else { continue };
        if let Some(Value::List(aliases)) = entry.get_mut("aliases") {
            aliases.extend(listing.names.into_iter().map(Value::from));
        }
        if !listing.comment.is_empty() {
            entry.set("comment", listing.comment);
        }
    }
    all
}
