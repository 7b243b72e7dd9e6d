//! Salt's filters that look at the host's files, users and network.

use std::net::IpAddr;

use super::Table;
use crate::error::{Result, error};
use crate::render::jinja::args::Args;
use crate::render::jinja::eval::Machine;
use crate::render::jinja::limits;
use crate::render::jinja::object::Object;

pub(super) const FILTERS: Table = &[
    ("dns_check", reachable_address),
    ("file_hashsum", |machine, it, args| {
        let [form, _] = args.bind(["form", "chunk_size"])?;
        machine.call_function("file.get_hash", Args::of([it.clone(), form.or("sha256")]))
    }),
    ("get_uid", |machine, it, args| args.none().and_then(|()| field(machine, "user.info", it, "uid"))),
    ("is_bin_file", |machine, it, args| {
        args.none().and(is_binary(machine, it, 2048)).map(|found| (found == Some(true)).into())
    }),
    ("is_empty", |machine, it, args| {
        args.none()?;
        Ok((is_file(machine, it)? && field(machine, "file.stats", it, "size")?.as_int() == Some(0)).into())
    }),
    ("is_text_file", |machine, it, args| {
        let [sample] = args.bind(["blocksize"])?;
        Ok((is_binary(machine, it, sample.size_or(512)?)? == Some(false)).into())
    }),
    ("list_files", |machine, it, args| {
        let mut paths = Vec::new();
        args.none().and_then(|()| list_below(machine, it.text()?, &mut paths)).map(|()| Object::list(paths))
    }),
];

fn ask(machine: &Machine, function: &str, subject: &Object) -> Result<Object> {
    machine.call_function(function, Args::of([subject.clone()]))
}

fn field(machine: &Machine, function: &str, subject: &Object, name: &str) -> Result<Object> {
    Ok(ask(machine, function, subject)?.item(&name.into()).into())
}

fn is_file(machine: &Machine, path: &Object) -> Result<bool> {
    ask(machine, "file.file_exists", path)?.is_true()
}

/// Judges a file by its first bytes; `None` if there is no such file.
fn is_binary(machine: &Machine, path: &Object, sample: usize) -> Result<Option<bool>> {
    if !is_file(machine, path)? {
        return Ok(None);
    }
    let content = machine.call_function("file.read", Args::of([path.clone(), true.into()]))?;
    let bytes = content.binary()?;
    let bytes = bytes.get(..sample).unwrap_or(bytes);
    let is_utf8 = str::from_utf8(bytes).err().is_none_or(|fault| fault.error_len().is_none());
    let is_odd =
        |byte: &&u8| !(matches!(byte, b' '..=b'~' | 8..=10 | 12 | 13) || (is_utf8 && !byte.is_ascii()));
    Ok(Some(bytes.contains(&0) || bytes.iter().filter(is_odd).count() * 10 > bytes.len() * 3))
}

/// Links to directories are listed but not entered.
fn list_below(machine: &Machine, path: &str, paths: &mut Vec<Object>) -> Result<()> {
    limits::check()?;
    let is_start = paths.is_empty();
    let place = Object::from(path);
    paths.push(place.clone());
    if ask(machine, "file.directory_exists", &place)?.is_true()?
        && (is_start || !ask(machine, "file.is_link", &place)?.is_true()?)
    {
        for name in ask(machine, "file.readdir", &place)?.iterate()? {
            match name.text()? {
                "." | ".." => {}
                name => list_below(machine, &format!("{}/{name}", path.trim_end_matches('/')), paths)?,
            }
        }
    }
    Ok(())
}

/// The name's addresses of the first family that has any. `ipv6` says which families to try.
fn addresses_of(machine: &Machine, name: &Object, ipv6: Option<bool>) -> Result<Vec<Object>> {
    if name.text()?.parse::<IpAddr>().is_ok() {
        return Ok(vec![name.clone()]);
    }
    let lookups: &[&str] = match ipv6 {
        Some(true) => &["dnsutil.AAAA", "dnsutil.A"],
        Some(false) => &["dnsutil.A"],
        None => &["dnsutil.A", "dnsutil.AAAA"],
    };
    for lookup in lookups {
        let found = ask(machine, lookup, name)?;
        if found.is_list() && found.is_true()? {
            return found.iterate();
        }
    }
    Ok(Vec::new())
}

/// The first address of a name that accepts a connection, or else its first address.
fn reachable_address(machine: &Machine, name: &Object, args: Args) -> Result<Object> {
    let [port, _, ipv6] = args.bind(["port", "safe", "ipv6"])?;
    let addresses = addresses_of(machine, name, ipv6.given().map(Object::is_true).transpose()?)?;
    let mut chosen = addresses.first();
    for address in addresses.iter().filter(|_| addresses.len() > 1) {
        let answer =
            machine.call_function("network.connect", Args::of([address.clone(), port.get()?.clone()]))?;
        if Object::from(answer.item(&"result".into())).is_true()? {
            chosen = Some(address);
            break;
        }
    }
    let address = chosen
        .ok_or_else(|| error!("the name has no address").hint("check it, and the host's DNS"))?
        .text()?;
    Ok(if address.contains(':') { format!("[{address}]").into() } else { address.into() })
}
