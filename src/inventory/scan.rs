//! The hosts of a network that take a connection on an SSH port.

use std::net::{IpAddr, SocketAddr, TcpStream};
use std::time::Duration;

use ipnet::IpNet;
use rayon::prelude::*;

use super::{Entry, Roster, Target, UNUSABLE};
use crate::error::{OrFail, Result, error};
use crate::tree::Config;
use crate::value::map;

const MAX_ADDRESSES: usize = 1 << 16;
const PROBES_AT_ONCE: usize = 128;
const PROBE_STACK_BYTES: usize = 256 << 10;

/// Scans the addresses and networks that `target` names, and turns it into the list of what was found.
pub(super) fn read(config: &Config, target: Option<&mut Target>) -> Result<Roster> {
    let target =
        target.filter(|target| matches!(target.kind, "glob" | "list" | "ipcidr")).ok_or_else(|| {
            error!("the scan roster needs addresses or networks as the target of a function")
                .hint("run `brine --roster scan NETWORK/24 test.ping`")
        })?;
    let ports = ports(config)?;
    let timeout = config.setting::<Option<Duration>>("ssh_scan_timeout")?.unwrap_or(Duration::from_secs(1));
    let addresses = addresses(&target.expression)?;
    let probe = |&(address, is_named): &(IpAddr, bool)| {
        let is_open =
            |port: &&u16| TcpStream::connect_timeout(&SocketAddr::new(address, **port), timeout).is_ok();
        let settings = match ports.iter().find(is_open) {
            Some(port) => map! { "host" => address.to_string(), "port" => *port },
            None if is_named => map! { UNUSABLE => format!("none of the ports {ports:?} is open") },
            None => return None,
        };
        Some(Entry { id: address.to_string(), settings, place: None })
    };
    // These threads only wait, so they have a pool of their own.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(PROBES_AT_ONCE.min(addresses.len()));
    let pool = pool.stack_size(PROBE_STACK_BYTES).build().or_fail(|| "cannot start threads")?;
    let found: Vec<_> = pool.install(|| addresses.par_iter().with_max_len(1).filter_map(probe).collect());
    if found.is_empty() {
        return Err(error!("no host of {} has one of the ports {ports:?} open", target.expression)
            .hint("check --scan-ports, or raise --scan-timeout"));
    }
    *target = Target::one(&found.iter().map(|entry| entry.id.as_str()).collect::<Vec<_>>().join(","));
    Ok(found.into_iter().collect())
}

fn ports(config: &Config) -> Result<Vec<u16>> {
    let lists: Vec<String> = config.setting("ssh_scan_ports")?;
    let number = |word: &str| {
        let bad = |_| error!("'{word}' is not a port").hint("write them like 22,2222");
        word.trim().parse::<u16>().map_err(bad).map_err(|error| config.blame("ssh_scan_ports", error))
    };
    lists.iter().flat_map(|list| list.split(',')).map(number).collect()
}

/// Each with whether it was named by itself, and so must answer.
fn addresses(expression: &str) -> Result<Vec<(IpAddr, bool)>> {
    let mut addresses = Vec::new();
    for word in expression.split([',', ' ']).filter(|word| !word.is_empty()) {
        match (word.parse::<IpAddr>(), word.parse::<IpNet>()) {
            (Ok(address), _) => addresses.push((address, true)),
            (_, Ok(network)) if network == network.trunc() => {
                addresses.extend(network.hosts().take(MAX_ADDRESSES + 1).map(|address| (address, false)));
            }
            _ => {
                return Err(error!("'{word}' is not an address or a network to scan")
                    .hint("write a network's first address, a slash and its length"));
            }
        }
        if addresses.len() > MAX_ADDRESSES {
            return Err(
                error!("that is more than {MAX_ADDRESSES} addresses to scan").hint("name a smaller network")
            );
        }
    }
    Ok(addresses)
}
