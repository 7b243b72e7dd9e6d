//! `firewalld.*`

use super::functions;
use crate::error::Result;
use crate::system::firewall::firewalld::{ask, change, parse};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

functions! {
    /// The version of firewalld.
    "firewalld.version" Version {} => |_, host, _| ask(host, &["--version".into()], false);
    /// Makes the permanent configuration the running one.
    "firewalld.reload_rules" Reload {} => |_, host, _| reload(host);
    /// Makes the running configuration the permanent one.
    "firewalld.make_permanent" MakePermanent {} => |_, host, _| change(host, &["--runtime-to-permanent".into()], false);
    /// The default zone.
    "firewalld.default_zone" DefaultZone {} => |_, host, _| ask(host, &["--get-default-zone".into()], false);
    /// Sets the default zone.
    "firewalld.set_default_zone" SetDefaultZone { zone: String, }
        => |given, host, _| change(host, &[format!("--set-default-zone={}", given.zone)], false);
    /// The settings of every zone.
    "firewalld.list_zones" ListZones { permanent: bool = true, }
        => |given, host, _| settings(host, &["--list-all-zones".into()], given.permanent);
    /// The settings of a zone.
    "firewalld.list_all" ListAll { zone: Option<String>, permanent: bool = true, }
        => |given, host, _| settings(host, &of_zone(given.zone, "--list-all".into()), given.permanent);
    /// The names of the zones.
    "firewalld.get_zones" GetZones { permanent: bool = true, } => |given, host, _| words(host, None, "--get-zones", given.permanent);
    /// The names of the services.
    "firewalld.get_services" GetServices { permanent: bool = true, }
        => |given, host, _| words(host, None, "--get-services", given.permanent);
    /// The names of the ICMP types.
    "firewalld.get_icmp_types" GetIcmpTypes { permanent: bool = true, }
        => |given, host, _| words(host, None, "--get-icmptypes", given.permanent);
    /// Makes a zone.
    "firewalld.new_zone" NewZone { zone: String, restart: bool = true, }
        => |given, host, _| define(host, "--new-zone", &given.zone, given.restart);
    /// Removes a zone.
    "firewalld.delete_zone" DeleteZone { zone: String, restart: bool = true, }
        => |given, host, _| define(host, "--delete-zone", &given.zone, given.restart);
    /// Makes a service.
    "firewalld.new_service" NewService { name: String, restart: bool = true, }
        => |given, host, _| define(host, "--new-service", &given.name, given.restart);
    /// Removes a service.
    "firewalld.delete_service" DeleteService { name: String, restart: bool = true, }
        => |given, host, _| define(host, "--delete-service", &given.name, given.restart);
    /// The ports of a service.
    "firewalld.get_service_ports" GetServicePorts { service: String, }
        => |given, host, _| service_words(host, &given.service, "--get-ports");
    /// The protocols of a service.
    "firewalld.get_service_protocols" GetServiceProtocols { service: String, }
        => |given, host, _| service_words(host, &given.service, "--get-protocols");
    /// Adds a port to a service.
    "firewalld.add_service_port" AddServicePort { service: String, port: String, }
        => |given, host, _| edit_service(host, &given.service, "--add-port", &given.port);
    /// Removes a port from a service.
    "firewalld.remove_service_port" RemoveServicePort { service: String, port: String, }
        => |given, host, _| edit_service(host, &given.service, "--remove-port", &given.port);
    /// Adds a protocol to a service.
    "firewalld.add_service_protocol" AddServiceProtocol { service: String, protocol: String, }
        => |given, host, _| edit_service(host, &given.service, "--add-protocol", &given.protocol);
    /// Removes a protocol from a service.
    "firewalld.remove_service_protocol" RemoveServiceProtocol { service: String, protocol: String, }
        => |given, host, _| edit_service(host, &given.service, "--remove-protocol", &given.protocol);
    /// The services that a zone allows.
    "firewalld.list_services" ListServices { zone: Option<String>, permanent: bool = true, }
        => |given, host, _| words(host, given.zone, "--list-services", given.permanent);
    /// Allows a service in a zone.
    "firewalld.add_service" AddService { service: String, zone: Option<String>, permanent: bool = true, }
        => |given, host, _| edit(host, given.zone, "--add-service", &given.service, given.permanent);
    /// Stops allowing a service in a zone.
    "firewalld.remove_service" RemoveService { service: String, zone: Option<String>, permanent: bool = true, }
        => |given, host, _| edit(host, given.zone, "--remove-service", &given.service, given.permanent);
    /// Whether a zone masquerades.
    "firewalld.get_masquerade" GetMasquerade { zone: Option<String>, permanent: bool = true, }
        => |given, host, _| Ok(ask(host, &of_zone(given.zone, "--list-all".into()), given.permanent)?.contains("  masquerade: yes"));
    /// Turns masquerading on.
    "firewalld.add_masquerade" AddMasquerade { zone: Option<String>, permanent: bool = true, }
        => |given, host, _| change(host, &of_zone(given.zone, "--add-masquerade".into()), given.permanent);
    /// Turns masquerading off.
    "firewalld.remove_masquerade" RemoveMasquerade { zone: Option<String>, permanent: bool = true, }
        => |given, host, _| change(host, &of_zone(given.zone, "--remove-masquerade".into()), given.permanent);
    /// The ports that a zone allows.
    "firewalld.list_ports" ListPorts { zone: Option<String>, permanent: bool = true, }
        => |given, host, _| words(host, given.zone, "--list-ports", given.permanent);
    /// Allows a port, such as `443/tcp`.
    "firewalld.add_port" AddPort { zone: Option<String>, port: String, permanent: bool = true, } lacks(force_masquerade)
        => |given, host, _| edit(host, given.zone, "--add-port", &given.port, given.permanent);
    /// Stops allowing a port.
    "firewalld.remove_port" RemovePort { zone: Option<String>, port: String, permanent: bool = true, }
        => |given, host, _| edit(host, given.zone, "--remove-port", &given.port, given.permanent);
    /// The ports that a zone forwards.
    "firewalld.list_port_fwd" ListPortFwd { zone: Option<String>, permanent: bool = true, } => |given, host, _|
        Ok(words(host, given.zone, "--list-forward-ports", given.permanent)?.iter().map(|it| describe_forward(it)).collect::<Value>());
    /// Forwards a port.
    "firewalld.add_port_fwd" AddPortFwd {
        zone: Option<String>, src: String, dest: String, proto: String = "tcp", dstaddr: String = "", permanent: bool = true,
    } lacks(force_masquerade) => |given, host, _|
        edit(host, given.zone, "--add-forward-port", &forward(&given.src, &given.dest, &given.proto, &given.dstaddr), given.permanent);
    /// Stops forwarding a port.
    "firewalld.remove_port_fwd" RemovePortFwd {
        zone: Option<String>, src: String, dest: String, proto: String = "tcp", dstaddr: String = "", permanent: bool = true,
    } => |given, host, _|
        edit(host, given.zone, "--remove-forward-port", &forward(&given.src, &given.dest, &given.proto, &given.dstaddr), given.permanent);
    /// The ICMP types that a zone blocks.
    "firewalld.list_icmp_block" ListIcmpBlock { zone: Option<String>, permanent: bool = true, }
        => |given, host, _| words(host, given.zone, "--list-icmp-blocks", given.permanent);
    /// Blocks an ICMP type.
    "firewalld.block_icmp" BlockIcmp { zone: Option<String>, icmp: String, permanent: bool = true, }
        => |given, host, _| edit(host, given.zone, "--add-icmp-block", &given.icmp, given.permanent);
    /// Stops blocking an ICMP type.
    "firewalld.allow_icmp" AllowIcmp { zone: Option<String>, icmp: String, permanent: bool = true, }
        => |given, host, _| edit(host, given.zone, "--remove-icmp-block", &given.icmp, given.permanent);
    /// The interfaces of a zone.
    "firewalld.get_interfaces" GetInterfaces { zone: Option<String>, permanent: bool = true, }
        => |given, host, _| words(host, given.zone, "--list-interfaces", given.permanent);
    /// Puts an interface into a zone.
    "firewalld.add_interface" AddInterface { zone: Option<String>, interface: String, permanent: bool = true, }
        => |given, host, _| edit(host, given.zone, "--add-interface", &given.interface, given.permanent);
    /// Takes an interface out of a zone.
    "firewalld.remove_interface" RemoveInterface { zone: Option<String>, interface: String, permanent: bool = true, }
        => |given, host, _| edit(host, given.zone, "--remove-interface", &given.interface, given.permanent);
    /// The source addresses of a zone.
    "firewalld.get_sources" GetSources { zone: Option<String>, permanent: bool = true, }
        => |given, host, _| words(host, given.zone, "--list-sources", given.permanent);
    /// Puts a source address into a zone.
    "firewalld.add_source" AddSource { zone: Option<String>, source: String, permanent: bool = true, }
        => |given, host, _| edit(host, given.zone, "--add-source", &given.source, given.permanent);
    /// Takes a source address out of a zone.
    "firewalld.remove_source" RemoveSource { zone: Option<String>, source: String, permanent: bool = true, }
        => |given, host, _| edit(host, given.zone, "--remove-source", &given.source, given.permanent);
    /// The rich rules of a zone.
    "firewalld.get_rich_rules" GetRichRules { zone: Option<String>, permanent: bool = true, } => |given, host, _|
        Ok(ask(host, &of_zone(given.zone, "--list-rich-rules".into()), given.permanent)?.lines().collect::<Value>());
    /// Adds a rich rule.
    "firewalld.add_rich_rule" AddRichRule { zone: Option<String>, rule: String, permanent: bool = true, }
        => |given, host, _| edit(host, given.zone, "--add-rich-rule", &given.rule, given.permanent);
    /// Removes a rich rule.
    "firewalld.remove_rich_rule" RemoveRichRule { zone: Option<String>, rule: String, permanent: bool = true, }
        => |given, host, _| edit(host, given.zone, "--remove-rich-rule", &given.rule, given.permanent);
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
