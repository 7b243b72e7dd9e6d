//! `firewalld.*`

use super::client::{ask, change, parse};
use crate::contract::{Reply, functions};
use crate::error::Result;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

functions! {
    /// The version of firewalld.
    "firewalld.version" Version {} => version(host);
    /// Makes the permanent configuration the running one.
    "firewalld.reload_rules" Reload {} => reload_rules(host);
    /// Makes the running configuration the permanent one.
    "firewalld.make_permanent" MakePermanent {} => make_permanent(host);
    /// The default zone.
    "firewalld.default_zone" DefaultZone {} => default_zone(host);
    /// Sets the default zone.
    "firewalld.set_default_zone" SetDefaultZone { zone: String, } => set_default_zone(given, host);
    /// The settings of every zone.
    "firewalld.list_zones" ListZones { permanent: bool = true, } => list_zones(given, host);
    /// The settings of a zone.
    "firewalld.list_all" ListAll { zone: Option<String>, permanent: bool = true, } => list_all(given, host);
    /// The names of the zones.
    "firewalld.get_zones" GetZones { permanent: bool = true, } => get_zones(given, host);
    /// The names of the services.
    "firewalld.get_services" GetServices { permanent: bool = true, } => get_services(given, host);
    /// The names of the ICMP types.
    "firewalld.get_icmp_types" GetIcmpTypes { permanent: bool = true, } => get_icmp_types(given, host);
    /// Makes a zone.
    "firewalld.new_zone" NewZone { zone: String, restart: bool = true, } => new_zone(given, host);
    /// Removes a zone.
    "firewalld.delete_zone" DeleteZone { zone: String, restart: bool = true, } => delete_zone(given, host);
    /// Makes a service.
    "firewalld.new_service" NewService { name: String, restart: bool = true, } => new_service(given, host);
    /// Removes a service.
    "firewalld.delete_service" DeleteService { name: String, restart: bool = true, } => delete_service(given, host);
    /// The ports of a service.
    "firewalld.get_service_ports" GetServicePorts { service: String, } => get_service_ports(given, host);
    /// The protocols of a service.
    "firewalld.get_service_protocols" GetServiceProtocols { service: String, } => get_service_protocols(given, host);
    /// Adds a port to a service.
    "firewalld.add_service_port" AddServicePort { service: String, port: String, } => add_service_port(given, host);
    /// Removes a port from a service.
    "firewalld.remove_service_port" RemoveServicePort { service: String, port: String, } => remove_service_port(given, host);
    /// Adds a protocol to a service.
    "firewalld.add_service_protocol" AddServiceProtocol { service: String, protocol: String, } => add_service_protocol(given, host);
    /// Removes a protocol from a service.
    "firewalld.remove_service_protocol" RemoveServiceProtocol { service: String, protocol: String, } => remove_service_protocol(given, host);
    /// The services that a zone allows.
    "firewalld.list_services" ListServices { zone: Option<String>, permanent: bool = true, } => list_services(given, host);
    /// Allows a service in a zone.
    "firewalld.add_service" AddService { service: String, zone: Option<String>, permanent: bool = true, } => add_service(given, host);
    /// Stops allowing a service in a zone.
    "firewalld.remove_service" RemoveService { service: String, zone: Option<String>, permanent: bool = true, } => remove_service(given, host);
    /// Whether a zone masquerades.
    "firewalld.get_masquerade" GetMasquerade { zone: Option<String>, permanent: bool = true, } => get_masquerade(given, host);
    /// Turns masquerading on.
    "firewalld.add_masquerade" AddMasquerade { zone: Option<String>, permanent: bool = true, } => add_masquerade(given, host);
    /// Turns masquerading off.
    "firewalld.remove_masquerade" RemoveMasquerade { zone: Option<String>, permanent: bool = true, } => remove_masquerade(given, host);
    /// The ports that a zone allows.
    "firewalld.list_ports" ListPorts { zone: Option<String>, permanent: bool = true, } => list_ports(given, host);
    /// Allows a port, such as `443/tcp`.
    "firewalld.add_port" AddPort { zone: Option<String>, port: String, permanent: bool = true, } lacks(force_masquerade) => add_port(given, host);
    /// Stops allowing a port.
    "firewalld.remove_port" RemovePort { zone: Option<String>, port: String, permanent: bool = true, } => remove_port(given, host);
    /// The ports that a zone forwards.
    "firewalld.list_port_fwd" ListPortFwd { zone: Option<String>, permanent: bool = true, } => list_port_fwd(given, host);
    /// Forwards a port.
    "firewalld.add_port_fwd" AddPortFwd {
        zone: Option<String>, src: String, dest: String, proto: String = "tcp", dstaddr: String = "", permanent: bool = true,
    } lacks(force_masquerade) => add_port_fwd(given, host);
    /// Stops forwarding a port.
    "firewalld.remove_port_fwd" RemovePortFwd {
        zone: Option<String>, src: String, dest: String, proto: String = "tcp", dstaddr: String = "", permanent: bool = true,
    } => remove_port_fwd(given, host);
    /// The ICMP types that a zone blocks.
    "firewalld.list_icmp_block" ListIcmpBlock { zone: Option<String>, permanent: bool = true, } => list_icmp_block(given, host);
    /// Blocks an ICMP type.
    "firewalld.block_icmp" BlockIcmp { zone: Option<String>, icmp: String, permanent: bool = true, } => block_icmp(given, host);
    /// Stops blocking an ICMP type.
    "firewalld.allow_icmp" AllowIcmp { zone: Option<String>, icmp: String, permanent: bool = true, } => allow_icmp(given, host);
    /// The interfaces of a zone.
    "firewalld.get_interfaces" GetInterfaces { zone: Option<String>, permanent: bool = true, } => get_interfaces(given, host);
    /// Puts an interface into a zone.
    "firewalld.add_interface" AddInterface { zone: Option<String>, interface: String, permanent: bool = true, } => add_interface(given, host);
    /// Takes an interface out of a zone.
    "firewalld.remove_interface" RemoveInterface { zone: Option<String>, interface: String, permanent: bool = true, } => remove_interface(given, host);
    /// The source addresses of a zone.
    "firewalld.get_sources" GetSources { zone: Option<String>, permanent: bool = true, } => get_sources(given, host);
    /// Puts a source address into a zone.
    "firewalld.add_source" AddSource { zone: Option<String>, source: String, permanent: bool = true, } => add_source(given, host);
    /// Takes a source address out of a zone.
    "firewalld.remove_source" RemoveSource { zone: Option<String>, source: String, permanent: bool = true, } => remove_source(given, host);
    /// The rich rules of a zone.
    "firewalld.get_rich_rules" GetRichRules { zone: Option<String>, permanent: bool = true, } => get_rich_rules(given, host);
    /// Adds a rich rule.
    "firewalld.add_rich_rule" AddRichRule { zone: Option<String>, rule: String, permanent: bool = true, } => add_rich_rule(given, host);
    /// Removes a rich rule.
    "firewalld.remove_rich_rule" RemoveRichRule { zone: Option<String>, rule: String, permanent: bool = true, } => remove_rich_rule(given, host);
}

fn version(host: &Reader) -> Result<impl Reply> {
    ask(host, &["--version".into()], false)
}

fn reload_rules(host: &Writer) -> Result<impl Reply> {
    reload(host)
}

fn make_permanent(host: &Writer) -> Result<impl Reply> {
    change(host, &["--runtime-to-permanent".into()], false)
}

fn default_zone(host: &Reader) -> Result<impl Reply> {
    ask(host, &["--get-default-zone".into()], false)
}

fn set_default_zone(given: SetDefaultZone, host: &Writer) -> Result<impl Reply> {
    change(host, &[format!("--set-default-zone={}", given.zone)], false)
}

fn list_zones(given: ListZones, host: &Reader) -> Result<impl Reply> {
    settings(host, &["--list-all-zones".into()], given.permanent)
}

fn list_all(given: ListAll, host: &Reader) -> Result<impl Reply> {
    settings(host, &of_zone(given.zone, "--list-all".into()), given.permanent)
}

fn get_zones(given: GetZones, host: &Reader) -> Result<impl Reply> {
    words(host, None, "--get-zones", given.permanent)
}

fn get_services(given: GetServices, host: &Reader) -> Result<impl Reply> {
    words(host, None, "--get-services", given.permanent)
}

fn get_icmp_types(given: GetIcmpTypes, host: &Reader) -> Result<impl Reply> {
    words(host, None, "--get-icmptypes", given.permanent)
}

fn new_zone(given: NewZone, host: &Writer) -> Result<impl Reply> {
    define(host, "--new-zone", &given.zone, given.restart)
}

fn delete_zone(given: DeleteZone, host: &Writer) -> Result<impl Reply> {
    define(host, "--delete-zone", &given.zone, given.restart)
}

fn new_service(given: NewService, host: &Writer) -> Result<impl Reply> {
    define(host, "--new-service", &given.name, given.restart)
}

fn delete_service(given: DeleteService, host: &Writer) -> Result<impl Reply> {
    define(host, "--delete-service", &given.name, given.restart)
}

fn get_service_ports(given: GetServicePorts, host: &Reader) -> Result<impl Reply> {
    service_words(host, &given.service, "--get-ports")
}

fn get_service_protocols(given: GetServiceProtocols, host: &Reader) -> Result<impl Reply> {
    service_words(host, &given.service, "--get-protocols")
}

fn add_service_port(given: AddServicePort, host: &Writer) -> Result<impl Reply> {
    edit_service(host, &given.service, "--add-port", &given.port)
}

fn remove_service_port(given: RemoveServicePort, host: &Writer) -> Result<impl Reply> {
    edit_service(host, &given.service, "--remove-port", &given.port)
}

fn add_service_protocol(given: AddServiceProtocol, host: &Writer) -> Result<impl Reply> {
    edit_service(host, &given.service, "--add-protocol", &given.protocol)
}

fn remove_service_protocol(given: RemoveServiceProtocol, host: &Writer) -> Result<impl Reply> {
    edit_service(host, &given.service, "--remove-protocol", &given.protocol)
}

fn list_services(given: ListServices, host: &Reader) -> Result<impl Reply> {
    words(host, given.zone, "--list-services", given.permanent)
}

fn add_service(given: AddService, host: &Writer) -> Result<impl Reply> {
    edit(host, given.zone, "--add-service", &given.service, given.permanent)
}

fn remove_service(given: RemoveService, host: &Writer) -> Result<impl Reply> {
    edit(host, given.zone, "--remove-service", &given.service, given.permanent)
}

fn get_masquerade(given: GetMasquerade, host: &Reader) -> Result<impl Reply> {
    Ok(ask(host, &of_zone(given.zone, "--list-all".into()), given.permanent)?.contains("  masquerade: yes"))
}

fn add_masquerade(given: AddMasquerade, host: &Writer) -> Result<impl Reply> {
    change(host, &of_zone(given.zone, "--add-masquerade".into()), given.permanent)
}

fn remove_masquerade(given: RemoveMasquerade, host: &Writer) -> Result<impl Reply> {
    change(host, &of_zone(given.zone, "--remove-masquerade".into()), given.permanent)
}

fn list_ports(given: ListPorts, host: &Reader) -> Result<impl Reply> {
    words(host, given.zone, "--list-ports", given.permanent)
}

fn add_port(given: AddPort, host: &Writer) -> Result<impl Reply> {
    edit(host, given.zone, "--add-port", &given.port, given.permanent)
}

fn remove_port(given: RemovePort, host: &Writer) -> Result<impl Reply> {
    edit(host, given.zone, "--remove-port", &given.port, given.permanent)
}

fn list_port_fwd(given: ListPortFwd, host: &Reader) -> Result<impl Reply> {
    Ok(words(host, given.zone, "--list-forward-ports", given.permanent)?
        .iter()
        .map(|it| describe_forward(it))
        .collect::<Value>())
}

fn add_port_fwd(given: AddPortFwd, host: &Writer) -> Result<impl Reply> {
    edit(
        host,
        given.zone,
        "--add-forward-port",
        &forward(&given.src, &given.dest, &given.proto, &given.dstaddr),
        given.permanent,
    )
}

fn remove_port_fwd(given: RemovePortFwd, host: &Writer) -> Result<impl Reply> {
    edit(
        host,
        given.zone,
        "--remove-forward-port",
        &forward(&given.src, &given.dest, &given.proto, &given.dstaddr),
        given.permanent,
    )
}

fn list_icmp_block(given: ListIcmpBlock, host: &Reader) -> Result<impl Reply> {
    words(host, given.zone, "--list-icmp-blocks", given.permanent)
}

fn block_icmp(given: BlockIcmp, host: &Writer) -> Result<impl Reply> {
    edit(host, given.zone, "--add-icmp-block", &given.icmp, given.permanent)
}

fn allow_icmp(given: AllowIcmp, host: &Writer) -> Result<impl Reply> {
    edit(host, given.zone, "--remove-icmp-block", &given.icmp, given.permanent)
}

fn get_interfaces(given: GetInterfaces, host: &Reader) -> Result<impl Reply> {
    words(host, given.zone, "--list-interfaces", given.permanent)
}

fn add_interface(given: AddInterface, host: &Writer) -> Result<impl Reply> {
    edit(host, given.zone, "--add-interface", &given.interface, given.permanent)
}

fn remove_interface(given: RemoveInterface, host: &Writer) -> Result<impl Reply> {
    edit(host, given.zone, "--remove-interface", &given.interface, given.permanent)
}

fn get_sources(given: GetSources, host: &Reader) -> Result<impl Reply> {
    words(host, given.zone, "--list-sources", given.permanent)
}

fn add_source(given: AddSource, host: &Writer) -> Result<impl Reply> {
    edit(host, given.zone, "--add-source", &given.source, given.permanent)
}

fn remove_source(given: RemoveSource, host: &Writer) -> Result<impl Reply> {
    edit(host, given.zone, "--remove-source", &given.source, given.permanent)
}

fn get_rich_rules(given: GetRichRules, host: &Reader) -> Result<impl Reply> {
    Ok(ask(host, &of_zone(given.zone, "--list-rich-rules".into()), given.permanent)?
        .lines()
        .collect::<Value>())
}

fn add_rich_rule(given: AddRichRule, host: &Writer) -> Result<impl Reply> {
    edit(host, given.zone, "--add-rich-rule", &given.rule, given.permanent)
}

fn remove_rich_rule(given: RemoveRichRule, host: &Writer) -> Result<impl Reply> {
    edit(host, given.zone, "--remove-rich-rule", &given.rule, given.permanent)
}

pub(crate) fn reload(host: &Writer) -> Result<String> {
    change(host, &["--reload".into()], false)
}

pub(crate) fn forward(port: &str, to_port: &str, protocol: &str, to_address: &str) -> String {
    format!("port={port}:proto={protocol}:toport={to_port}:toaddr={to_address}")
}

pub(crate) fn describe_forward(text: &str) -> Map {
    let mut values = text.splitn(4, ':').map(|part| part.split_once('=').map_or("", |(_, value)| value));
    let [port, protocol, to_port, to_address] = [(); 4].map(|()| values.next().unwrap_or_default());
    map! { "Source port" => port, "Protocol" => protocol, "Destination port" => to_port, "Destination address" => to_address }
}

fn of_zone(zone: Option<String>, option: String) -> Vec<String> {
    zone.map(|zone| format!("--zone={zone}")).into_iter().chain([option]).collect()
}

fn words(host: &Reader, zone: Option<String>, option: &str, permanent: bool) -> Result<Vec<String>> {
    Ok(ask(host, &of_zone(zone, option.into()), permanent)?.split_whitespace().map(String::from).collect())
}

fn service_words(host: &Reader, service: &str, option: &str) -> Result<Value> {
    Ok(ask(host, &[format!("--service={service}"), option.into()], true)?.split_whitespace().collect())
}

fn settings(host: &Reader, options: &[String], permanent: bool) -> Result<Map> {
    let zones = parse(&ask(host, options, permanent)?);
    Ok(zones.into_iter().map(|(zone, fields)| (zone, Map::from_iter(fields))).collect())
}

fn edit(host: &Writer, zone: Option<String>, option: &str, value: &str, permanent: bool) -> Result<String> {
    change(host, &of_zone(zone, format!("{option}={value}")), permanent)
}

fn edit_service(host: &Writer, service: &str, option: &str, value: &str) -> Result<String> {
    change(host, &[format!("--service={service}"), format!("{option}={value}")], true)
}

fn define(host: &Writer, option: &str, name: &str, restart: bool) -> Result<String> {
    let said = edit(host, None, option, name, true)?;
    if restart { reload(host) } else { Ok(said) }
}
