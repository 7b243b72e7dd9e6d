//! `hosts.*`: the hosts file.

use crate::contract::{Reply, Run, functions};
use crate::error::Result;
use crate::system::Writer;
use crate::system::settings::hosts::{Hosts, Listing};
use crate::value::{Map, Value, map};

functions! {
    /// The `aliases` and `comment` of each address, and each comment line as `comment-N`.
    "hosts.list_hosts" ListHosts {} => list_hosts(host, run);

    /// The first address that has a name, or an empty string.
    "hosts.get_ip" GetIp {
        /// The name.
        host: String,
    } => get_ip(given, host, run);

    /// The names of an address.
    "hosts.get_alias" GetAlias {
        /// The address.
        ip: String,
    } => get_alias(given, host, run);

    /// Whether an address has a name.
    "hosts.has_pair" HasPair {
        /// The address.
        ip: String,
        /// A name, or a list of names that it must all have.
        alias: Vec<String>,
    } => has_pair(given, host, run);

    /// Gives an address one more name.
    "hosts.add_host" AddHost {
        /// The address.
        ip: String,
        /// The name.
        alias: String,
    } => add_host(given, host, run);

    /// Takes a name from an address.
    "hosts.rm_host" RemoveHost {
        /// The address.
        ip: String,
        /// The name.
        alias: String,
    } => rm_host(given, host, run);

    /// Replaces the names of an address.
    "hosts.set_host" SetHost {
        /// The address.
        ip: String,
        /// Its names, with spaces between them. With none, the address goes.
        alias: String,
        /// A comment for its line.
        comment: Option<String>,
    } => set_host(given, host, run);

    /// Comments the line of an address; false if there is none.
    "hosts.set_comment" SetComment {
        /// The address.
        ip: String,
        /// The comment.
        comment: String,
    } => set_comment(given, host, run);
}

fn list_hosts(host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Ok(describe(&load(host, run)?))
}

fn get_ip(given: GetIp, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Ok(load(host, run)?.addresses_of(&given.host).into_iter().next().unwrap_or_default())
}

fn get_alias(given: GetAlias, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Ok(load(host, run)?.names_of(&given.ip))
}

fn has_pair(given: HasPair, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    load(host, run).map(|hosts| given.alias.iter().all(|name| hosts.has(&given.ip, name)))
}

fn add_host(given: AddHost, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    edit(host, run, &|hosts| hosts.add(&given.ip, &given.alias).and(Ok(true)))
}

fn rm_host(given: RemoveHost, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    edit(host, run, &|hosts| {
        hosts.remove(&given.ip, &given.alias);
        Ok(true)
    })
}

fn set_host(given: SetHost, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    edit(host, run, &|hosts| {
        hosts.set(&given.ip, &Vec::from_iter(given.alias.split_whitespace().map(String::from)))?;
        hosts.set_comment(&given.ip, None, given.comment.as_deref().unwrap_or_default()).and(Ok(true))
    })
}

fn set_comment(given: SetComment, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    edit(host, run, &|hosts| {
        hosts.set_comment(&given.ip, None, &given.comment).and(Ok(!hosts.names_of(&given.ip).is_empty()))
    })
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
