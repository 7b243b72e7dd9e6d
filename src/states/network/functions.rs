//! `network.*`: this host's interfaces, routes and names.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::time::Duration;

use crate::contract::{Platform, Reply, functions};
use crate::error::{Result, error};
use crate::grains;
use crate::pattern::wildcard;
use crate::states::cmd::options::Choices;
use crate::system::Reader;
use crate::system::machine::is_windows;
use crate::system::network::addresses::{is_private, within};
use crate::system::network::{Address, Family, Interface, Route};
use crate::system::process::Command;
use crate::value::{Map, Value, map};

functions! {
    /// Every interface, with `up`, `hwaddr`, `inet`, `inet6` and `secondary`.
    "network.interfaces" Interfaces {} => interfaces(host).on(Platform::Both);

    /// An interface's IPv4 addresses, with netmask, broadcast and label.
    "network.interface" OneInterface {
        /// The interface.
        iface: String,
    } => interface(given, host).on(Platform::Both);

    /// An interface's first IPv4 address.
    "network.interface_ip" InterfaceIp {
        /// The interface.
        iface: String,
    } => interface_ip(given, host).on(Platform::Both);

    /// An interface's hardware address.
    "network.hw_addr" | "network.hwaddr" HwAddr {
        /// The interface.
        iface: String,
    } => hw_addr(given, host).on(Platform::Both);

    /// The host's IPv4 addresses, sorted.
    "network.ip_addrs" | "network.ipaddrs" IpAddrs {
        /// Only these interfaces; wildcards work.
        interface: Choices = Choices::default(),
        /// Include loopback addresses.
        include_loopback: bool = false,
        /// Only addresses in this network.
        cidr: Option<String>,
        /// Only `public` or only `private` addresses.
        r#type: Option<String>,
    } => ip_addrs(given, host).on(Platform::Both);

    /// The host's IPv6 addresses, sorted.
    "network.ip_addrs6" | "network.ipaddrs6" IpAddrs6 {
        /// Only these interfaces; wildcards work.
        interface: Choices = Choices::default(),
        /// Include loopback addresses.
        include_loopback: bool = false,
        /// Only addresses in this network.
        cidr: Option<String>,
    } => ip_addrs6(given, host).on(Platform::Both);

    /// The IPv4 networks that the host is on.
    "network.subnets" Subnets {
        /// Only these interfaces.
        interfaces: Choices = Choices::default(),
    } => subnets(given, host).on(Platform::Both);

    /// The IPv6 networks that the host is on.
    "network.subnets6" Subnets6 {} => subnets6(host).on(Platform::Both);

    /// The IPv4 networks that the host is on.
    "network.ip_networks" IpNetworks {
        /// Only these interfaces; wildcards work.
        interface: Choices = Choices::default(),
        /// Include the loopback network.
        include_loopback: bool = false,
    } lacks(verbose) => ip_networks(given, host).on(Platform::Both);

    /// The IPv6 networks that the host is on.
    "network.ip_networks6" IpNetworks6 {
        /// Only these interfaces; wildcards work.
        interface: Choices = Choices::default(),
        /// Include the loopback network.
        include_loopback: bool = false,
    } lacks(verbose) => ip_networks6(given, host).on(Platform::Both);

    /// Whether the host has an address in a network.
    "network.in_subnet" InSubnet {
        /// The network.
        cidr: String,
    } => in_subnet(given, host).on(Platform::Both);

    /// The host's name.
    "network.get_hostname" | "system.get_computer_name" GetHostname {} => get_hostname(host).on(Platform::Both);

    /// The host's fully qualified name.
    "network.get_fqdn" GetFqdn {} => get_fqdn(host).on(Platform::Both);

    /// The names that the host's addresses resolve back to, as `fqdns`.
    "network.fqdns" Fqdns {} => fqdns(host).on(Platform::Both);

    /// The routing table.
    "network.routes" Routes {
        /// Only `inet` or only `inet6`.
        family: Option<String>,
    } => network_routes(given, host).on(Platform::Both);

    /// The default routes.
    "network.default_route" DefaultRoute {
        /// Only `inet` or only `inet6`.
        family: Option<String>,
    } => default_route(given, host).on(Platform::Both);

    /// The `gateway`, `interface` and `source` address that would be used to reach an address.
    "network.get_route" GetRoute {
        /// The address.
        ip: IpAddr,
    } => get_route(given, host).on(Platform::Both);

    /// Sends four pings, and returns what `ping` printed.
    "network.ping" Ping {
        /// A name or an address.
        host: String,
        /// Seconds to wait for each answer.
        timeout: u32 = 0_u32,
        /// Return only whether it answered.
        return_boolean: bool = false,
    } => ping(given, host).on(Platform::Both);

    /// Tries a TCP connection, and returns `result` and `comment`.
    "network.connect" Connect {
        /// A name or an address.
        host: String,
        /// The port.
        port: u32,
        /// Only `tcp` is supported.
        proto: String = "tcp",
        /// Seconds to wait.
        timeout: Duration = Duration::from_secs(5),
        /// Only `ipv4` or only `ipv6`.
        family: Option<String>,
    } => connect(given, host).on(Platform::Both);
}

fn interfaces(host: &Reader) -> Result<impl Reply> {
    Ok(host.interfaces()?.iter().map(|interface| (&interface.name, describe(interface))).collect::<Map>())
}

fn interface(given: OneInterface, host: &Reader) -> Result<impl Reply> {
    Ok(describe(&named(host, &given.iface)?).take("inet").unwrap_or_else(|| "".into()))
}

fn interface_ip(given: InterfaceIp, host: &Reader) -> Result<impl Reply> {
    let first =
        named(host, &given.iface)?.addresses.iter().map(|address| address.net.addr()).find(IpAddr::is_ipv4);
    Ok(first.map(|address| address.to_string()).unwrap_or_default())
}

fn hw_addr(given: HwAddr, host: &Reader) -> Result<impl Reply> {
    Ok(named(host, &given.iface)?.hardware_address.unwrap_or_default())
}

fn ip_addrs(given: IpAddrs, host: &Reader) -> Result<impl Reply> {
    given.list(host, Family::V4)
}

fn ip_addrs6(IpAddrs6 { interface, include_loopback, cidr }: IpAddrs6, host: &Reader) -> Result<impl Reply> {
    IpAddrs { interface, include_loopback, cidr, r#type: None }.list(host, Family::V6)
}

fn subnets(given: Subnets, host: &Reader) -> Result<impl Reply> {
    networks(host, &given.interfaces, false, Family::V4)
}

fn subnets6(host: &Reader) -> Result<impl Reply> {
    networks(host, &Choices::default(), false, Family::V6)
}

fn ip_networks(given: IpNetworks, host: &Reader) -> Result<impl Reply> {
    networks(host, &given.interface, given.include_loopback, Family::V4)
}

fn ip_networks6(given: IpNetworks6, host: &Reader) -> Result<impl Reply> {
    networks(host, &given.interface, given.include_loopback, Family::V6)
}

fn in_subnet(given: InSubnet, host: &Reader) -> Result<impl Reply> {
    let own = host
        .interfaces()?
        .into_iter()
        .flat_map(|interface| interface.addresses)
        .map(|address| address.net.addr());
    Ok(own.filter(|address| !address.is_loopback()).any(within(&given.cidr)))
}

fn get_hostname(host: &Reader) -> Result<impl Reply> {
    Ok(host.kernel().hostname)
}

fn get_fqdn(host: &Reader) -> Result<impl Reply> {
    Ok(grains::costly("fqdn", host))
}

fn fqdns(host: &Reader) -> Result<impl Reply> {
    Ok(map! { "fqdns" => grains::fqdns(host) })
}

fn network_routes(given: Routes, host: &Reader) -> Result<impl Reply> {
    routes(host, given.family.as_deref(), |_| true)
}

fn default_route(given: DefaultRoute, host: &Reader) -> Result<impl Reply> {
    routes(host, given.family.as_deref(), |route| route.destination.prefix_len() == 0)
}

fn get_route(GetRoute { ip }: GetRoute, host: &Reader) -> Result<impl Reply> {
    let said = host.query(&Command::new("ip").args(["route", "get", &ip.to_string()]))?.checked()?.stdout;
    let after = |key| said.split_whitespace().skip_while(|word| *word != key).nth(1);
    Ok(
        map! { "destination" => ip.to_string(), "gateway" => after("via"), "interface" => after("dev"), "source" => after("src") },
    )
}

fn ping(ping: Ping, host: &Reader) -> Result<impl Reply> {
    if ping.host.starts_with(['-', '/']) {
        return Err(error!("'{}' is not a host's name", ping.host).hint("give a name or an address"));
    }
    let (count, wait, per_second) = if is_windows() { ("-n", "-w", 1000) } else { ("-c", "-W", 1) };
    let wait = (ping.timeout > 0).then(|| [wait.into(), ping.timeout.saturating_mul(per_second).to_string()]);
    let command = Command::new("ping").args(wait.into_iter().flatten()).args([count, "4", &ping.host]);
    let output = host.query(&command.merge_stderr(true))?;
    Ok(if ping.return_boolean { Value::from(output.succeeded()) } else { output.stdout.trim_end().into() })
}

fn connect(connect: Connect, host: &Reader) -> Result<impl Reply> {
    connect.attempt(host)
}

impl IpAddrs {
    fn list(&self, host: &Reader, family: Family) -> Result<Value> {
        let wanted = |address: &IpAddr| match (
            self.cidr.as_deref().filter(|cidr| !cidr.is_empty()),
            self.r#type.as_deref(),
        ) {
            _ if address.is_loopback() && !self.include_loopback => false,
            (Some(cidr), _) => within(cidr)(*address),
            (None, Some("public")) => !is_private(*address),
            (None, Some("private")) => is_private(*address),
            (None, _) => true,
        };
        let addresses = grains::addresses(&matching(host, &self.interface)?, family);
        Ok(addresses.into_iter().filter(wanted).map(|address| address.to_string()).collect())
    }
}

impl Connect {
    fn attempt(&self, host: &Reader) -> Result<Map> {
        let port = u16::try_from(self.port).map_err(|_| error!("{} is not a port", self.port))?;
        if self.proto != "tcp" {
            return Err(error!("brine can only try TCP connections").hint("remove `proto`"));
        }
        let mut address = None;
        for (family, other) in [(Family::V4, "ipv6"), (Family::V6, "ipv4")] {
            if address.is_none() && self.family.as_deref() != Some(other) {
                address = host.addresses_of(&self.host, family)?.first().map(|ip| SocketAddr::new(*ip, port));
            }
        }
        let (result, comment) =
            match address.map(|address| (address, TcpStream::connect_timeout(&address, self.timeout))) {
                None => (false, format!("{} has no address", self.host)),
                Some((address, Ok(_))) => (true, format!("{address} accepted the connection")),
                Some((address, Err(cause))) => (false, format!("{address}: {cause}")),
            };
        Ok(map! { "result" => result, "comment" => comment })
    }
}

fn named(host: &Reader, name: &str) -> Result<Interface> {
    let mut all = host.interfaces()?;
    let names: Vec<_> = all.iter().map(|interface| interface.name.clone()).collect();
    all.retain(|interface| interface.name == name);
    all.pop().ok_or_else(|| {
        error!("there is no interface '{name}'").hint(format!("the host has {}", names.join(", ")))
    })
}

fn matching(host: &Reader, Choices(patterns): &Choices) -> Result<Vec<Interface>> {
    let mut interfaces = host.interfaces()?;
    interfaces.retain(|interface| {
        patterns.is_empty() || patterns.iter().any(|pattern| wildcard(pattern, &interface.name))
    });
    Ok(interfaces)
}

fn networks(host: &Reader, interfaces: &Choices, include_loopback: bool, family: Family) -> Result<Value> {
    let nets = matching(host, interfaces)?
        .into_iter()
        .flat_map(|interface| interface.addresses)
        .map(|address| address.net);
    let nets = nets
        .filter(|net| Family::of(net.addr()) == family && (include_loopback || !net.addr().is_loopback()));
    Ok(nets.map(|net| net.trunc()).collect::<BTreeSet<_>>().iter().map(ToString::to_string).collect())
}

fn describe(interface: &Interface) -> Map {
    let mut described = map! { "up" => interface.up };
    if let Some(address) = &interface.hardware_address {
        described.set("hwaddr", address);
    }
    for address in &interface.addresses {
        let (list, entry) = describe_address(address);
        if let Value::List(entries) = described.entry(list.into()).or_insert(Value::List(Vec::new())) {
            entries.push(entry.into());
        }
    }
    described
}

fn describe_address(address: &Address) -> (&'static str, Map) {
    let mut entry = map! { "address" => address.net.addr().to_string() };
    if let IpAddr::V6(six) = address.net.addr() {
        let scope = if six.is_loopback() {
            "host"
        } else if six.is_unicast_link_local() {
            "link"
        } else {
            "global"
        };
        entry.extend(map! { "prefixlen" => address.net.prefix_len().to_string(), "scope" => scope });
        return ("inet6", entry);
    }
    entry.extend(map! {
        "netmask" => address.net.netmask().to_string(),
        "broadcast" => address.broadcast.map(|broadcast| broadcast.to_string()),
        "label" => &address.label,
    });
    if address.secondary {
        entry.set("type", "inet");
    }
    (if address.secondary { "secondary" } else { "inet" }, entry)
}

fn routes(host: &Reader, family: Option<&str>, wanted: fn(&Route) -> bool) -> Result<Value> {
    if family.is_some_and(|family| !["inet", "inet6"].contains(&family)) {
        return Err(error!("`family` is neither inet nor inet6").hint("use one of those"));
    }
    let described =
        host.routes().into_iter().filter(wanted).map(|Route { destination: net, gateway, interface }| {
            let (family, destination, netmask, direct) = match net.addr() {
                IpAddr::V4(address) => ("inet", address.to_string(), net.netmask().to_string(), "0.0.0.0"),
                IpAddr::V6(_) => ("inet6", net.to_string(), String::new(), "::"),
            };
            map! {
                "addr_family" => family,
                "destination" => destination,
                "gateway" => gateway.map_or(direct.to_owned(), |gateway| gateway.to_string()),
                "netmask" => netmask,
                "flags" => if gateway.is_some() { "UG" } else { "U" },
                "interface" => interface,
            }
        });
    Ok(described.filter(|route| family.is_none() || route.text("addr_family") == family).collect())
}
