//! `dig.*` and `dnsutil.*`: DNS records, as the host sees them.

use std::net::IpAddr;

use crate::arguments::{Call, FromValue};
use crate::contract::{ActingRun, Platform, Reply, functions};
use crate::error::{Result, error};
use crate::system::network::Family;
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::Value;

functions! {
    /// A name's IPv4 addresses.
    "dig.A" | "dig.a" | "dnsutil.A" A {
        /// The name.
        host: String,
        /// The server to ask.
        nameserver: Option<String>,
    } => a_records(given, host).on(Platform::Both);

    /// A name's IPv6 addresses.
    "dig.AAAA" | "dig.aaaa" | "dnsutil.AAAA" Aaaa {
        /// The name.
        host: String,
        /// The server to ask.
        nameserver: Option<String>,
    } => aaaa_records(given, host).on(Platform::Both);

    /// The name that a name is an alias of.
    "dig.CNAME" | "dig.cname" Cname {
        /// The name.
        host: String,
        /// The server to ask.
        nameserver: Option<String>,
    } => cname_records(given, host);

    /// A name's TXT records.
    "dig.TXT" Txt {
        /// The name.
        host: String,
        /// The server to ask.
        nameserver: Option<String>,
    } => txt_records(given, host);

    /// The networks that a domain's SPF record allows, with those of the records that it includes.
    "dig.SPF" | "dig.spf" | "dnsutil.SPF" Spf {
        /// The domain.
        domain: String,
        /// No effect: SPF records are TXT records.
        _record: Option<String>,
        /// The server to ask.
        nameserver: Option<String>,
    } => spf_records(given, host).on(Platform::Both);

    /// A zone's serial number, kept in a grain: the date and two digits.
    "dnsutil.serial" Serial {
        /// The zone.
        zone: String = "",
        /// Store and give the next one.
        update: bool = false,
    } => serial(given, host, run).on(Platform::Both);

    /// An address's PTR records.
    "dig.PTR" | "dig.ptr" Ptr {
        /// The address.
        host: String,
        /// The server to ask.
        nameserver: Option<String>,
    } => ptr_records(given, host);

    /// A domain's name servers.
    "dig.NS" | "dig.ns" | "dnsutil.NS" Ns {
        /// The domain.
        domain: String,
        /// Give their IPv4 addresses in place of their names.
        resolve: bool = true,
        /// The server to ask.
        nameserver: Option<String>,
    } => ns_records(given, host).on(Platform::Both);

    /// A domain's mail servers, each as its priority and its name.
    "dig.MX" | "dig.mx" | "dnsutil.MX" Mx {
        /// The domain.
        domain: String,
        /// Give each one's first IPv4 address in place of its name.
        resolve: bool = false,
        /// The server to ask.
        nameserver: Option<String>,
    } => mx_records(given, host).on(Platform::Both);
}

fn a_records(given: A, host: &Reader) -> Result<impl Reply> {
    addresses(host, &given.host, Family::V4, given.nameserver.as_deref())
}

fn aaaa_records(given: Aaaa, host: &Reader) -> Result<impl Reply> {
    addresses(host, &given.host, Family::V6, given.nameserver.as_deref())
}

fn cname_records(given: Cname, host: &Reader) -> Result<impl Reply> {
    Ok(dig(host, ["-t", "CNAME", "-q", &given.host], given.nameserver.as_deref())?.join("\n"))
}

fn txt_records(given: Txt, host: &Reader) -> Result<impl Reply> {
    dig(host, ["-t", "TXT", "-q", &given.host], given.nameserver.as_deref())
}

fn spf_records(given: Spf, host: &Reader) -> Result<impl Reply> {
    senders(host, &given.domain, given.nameserver.as_deref(), &mut 0)
}

fn serial(given: Serial, host: &Writer, run: &dyn ActingRun) -> Result<impl Reply> {
    let grain = if given.zone.is_empty() { "dnsserial".into() } else { format!("dnsserial_{}", given.zone) };
    let stored = run.grains().take(&grain).filter(Value::is_truthy);
    let today = chrono::Local::now().format("%Y%m%d01").to_string();
    if given.update {
        let following = Option::<i64>::from_value(stored.into())?.unwrap_or(0).saturating_add(1);
        let next = following.max(i64::from_value(today.into())?).to_string();
        run.call(host, "grains.setval", Call::positional([&grain, &next]))?;
        Ok(Value::from(next))
    } else {
        Ok(stored.unwrap_or(today.into()))
    }
}

fn ptr_records(given: Ptr, host: &Reader) -> Result<impl Reply> {
    dig(host, ["-x", &given.host], given.nameserver.as_deref())
}

fn ns_records(given: Ns, host: &Reader) -> Result<impl Reply> {
    let server = given.nameserver.as_deref();
    let names = dig(host, ["-t", "NS", "-q", &given.domain], server)?;
    let resolved = |name: String| {
        if given.resolve { addresses(host, &name, Family::V4, server) } else { Ok(vec![name]) }
    };
    Ok(names.into_iter().map(resolved).collect::<Result<Vec<_>>>()?.concat())
}

fn mx_records(given: Mx, host: &Reader) -> Result<impl Reply> {
    let server = given.nameserver.as_deref();
    let records = dig(host, ["-t", "MX", "-q", &given.domain], server)?;
    let pairs = records.iter().filter_map(|record| record.split_once(' ')).map(|(priority, name)| {
        let target = if given.resolve {
            addresses(host, name, Family::V4, server)?.first().into()
        } else {
            Value::from(name)
        };
        Ok(vec![priority.into(), target])
    });
    pairs.collect::<Result<Vec<_>>>()
}

/// A server that does not answer is an error, where Salt returns an empty list as if there were no records.
fn dig<const N: usize>(host: &Reader, question: [&str; N], server: Option<&str>) -> Result<Vec<String>> {
    let command =
        Command::new("dig").arg("+short").args(server.map(|server| format!("@{server}"))).args(question);
    let printed = host.query(&command)?.checked()?.stdout;
    Ok(printed.lines().filter(|line| !line.starts_with(';')).map(str::to_owned).collect())
}

fn addresses(host: &Reader, name: &str, family: Family, server: Option<&str>) -> Result<Vec<String>> {
    if server.is_none() && host.which("dig").is_none() {
        return Ok(host.addresses_of(name, family)?.iter().map(IpAddr::to_string).collect());
    }
    let mut records = dig(host, ["-t", if family == Family::V4 { "A" } else { "AAAA" }, "-q", name], server)?;
    // The aliases on the way are printed too.
    records.retain(|record| record.parse::<IpAddr>().is_ok());
    Ok(records)
}

/// `asked` counts the records read, so that those that include each other come to an end.
fn senders(host: &Reader, domain: &str, server: Option<&str>, asked: &mut usize) -> Result<Vec<String>> {
    const MOST_RECORDS: usize = 50;
    if *asked == MOST_RECORDS {
        return Err(
            error!("the SPF record leads to over {MOST_RECORDS} others").hint("look for a loop of includes")
        );
    }
    *asked += 1;
    // A long record comes as several quoted strings.
    let records = dig(host, ["-t", "TXT", "-q", domain], server)?;
    let mut texts = records.iter().map(|record| record.replace("\" \"", "").replace('"', ""));
    let policy = texts.find(|text| text.starts_with("v=spf1 ")).unwrap_or_default();
    let mut networks = Vec::new();
    for term in policy.split_whitespace() {
        match term.trim_start_matches(['+', '~']).split_once([':', '=']) {
            Some(("ip4" | "ip6", network)) => networks.push(network.to_owned()),
            Some(("include" | "redirect", other)) => networks.extend(senders(host, other, server, asked)?),
            _ => {}
        }
    }
    Ok(networks)
}
