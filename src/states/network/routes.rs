//! `network.routes`

use std::net::IpAddr;

use ipnet::IpNet;

use super::link::network;
use super::managers::{self, Manager, Route};
use super::spelling::diff;
use crate::arguments::arguments;
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Error, Result, error};
use crate::system::files::Permissions;
use crate::system::journal::Chore;
use crate::system::settings::interfaces::{Style, check_interface};
use crate::system::settings::{ConfigFile, check_line};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

arguments! {
    /// Ensures an interface's static routes, in its files and, when those change, in the kernel.
    pub(super) struct Routes {
        /// The interface.
        name: String,
        /// Each with `ipaddr`, and perhaps `netmask`, `gateway`, `metric` and a `name`.
        routes: Vec<Map>,
        /// Only write the files.
        require_reboot: bool = false,
    }
}

/// What follows `ip route add`.
fn spell(route: &Map, interface: &str) -> Result<String> {
    let parts = [("ipaddr", ""), ("netmask", "/"), ("gateway", " via "), ("metric", " metric ")];
    if let Some(key) =
        route.keys().map(Value::to_string).find(|key| key != "name" && parts.iter().all(|it| it.0 != key))
    {
        return Err(error!("a route has no `{key}`").hint("use ipaddr, netmask, gateway, metric and name"));
    }
    route.given("ipaddr").ok_or_else(|| error!("a route lacks `ipaddr`").hint("add it"))?;
    let mut words = String::new();
    for (key, before) in parts {
        if key == "metric" {
            words += &format!(" dev {interface}");
        }
        let Some(value) = route.given(key).map(Value::to_string) else { continue };
        if !value.chars().all(|it| it.is_ascii_alphanumeric() || ".:/".contains(it)) {
            return Err(error!("'{}' is not a route's {key}", value.escape_debug())
                .hint("give an address or a number"));
        }
        words += &format!("{before}{value}");
    }
    Ok(words)
}

/// The routes in a file, as [`spell`] gives them.
fn routes_in(lines: &[String], verb: Option<&str>) -> Vec<String> {
    let prefix = verb.map(|verb| format!("ip route {verb} ")).unwrap_or_default();
    let routes =
        lines.iter().filter(|line| !line.starts_with('#')).filter_map(|line| line.strip_prefix(&prefix));
    routes
        .map(|route| route.split_whitespace().collect::<Vec<_>>().join(" "))
        .filter(|route| !route.is_empty())
        .collect()
}

fn set_in_kernel(host: &Writer, old: &[String], new: &[String]) -> Result<()> {
    let put_new =
        || new.iter().try_for_each(|route| host.change_route("replace", route)?.checked().map(drop));
    put_new()?;
    let mut has_deleted = false;
    for route in old.iter().filter(|route| !new.contains(route)) {
        // It may be gone already.
        has_deleted |= host.change_route("del", route)?.succeeded();
    }
    // An old route's words may fit a new one too, as when only its netmask is spelled another way.
    if has_deleted { put_new() } else { Ok(()) }
}

fn typed(route: &Map) -> Result<Route> {
    let text = |key| route.given(key).map(Value::to_string);
    let bad = |key| error!("'{}' is not a route's {key}", text(key).unwrap_or_default()).hint("check it");
    let gateway: Option<IpAddr> =
        text("gateway").map(|it| it.parse().map_err(|_| bad("gateway"))).transpose()?;
    let address = text("ipaddr").unwrap_or_default();
    let destination = match text("netmask") {
        _ if address == "default" && gateway.is_some_and(|it| it.is_ipv6()) => network("::/0"),
        _ if address == "default" => network("0.0.0.0/0"),
        Some(mask) => network(&format!("{address}/{mask}")),
        None => network(&address).or_else(|| address.parse::<IpAddr>().ok().map(IpNet::from)),
    };
    Ok(Route {
        destination: destination.filter(|net| *net == net.trunc()).ok_or_else(|| bad("ipaddr"))?,
        gateway,
        metric: text("metric").map(|it| it.parse().map_err(|_| bad("metric"))).transpose()?,
    })
}

fn missing_route(host: &Reader, name: &str, routes: &[Route]) -> Option<String> {
    let held = host.routes();
    let is_held = |route: &&Route| {
        held.iter().any(|it| {
            it.interface == name && (it.destination, it.gateway) == (route.destination, route.gateway)
        })
    };
    routes
        .iter()
        .find(|route| !is_held(route))
        .map(|route| format!("the kernel has no route to {}", route.destination))
}

/// A manager would take the route, and then give up on the whole interface.
fn require_gateways(host: &Reader, name: &str, routes: &[Route]) -> Result<()> {
    let own = host.routes().into_iter().filter(|route| route.interface == name && route.gateway.is_none());
    let direct = routes.iter().filter(|route| route.gateway.is_none()).map(|route| route.destination);
    let near = Vec::from_iter(own.map(|route| route.destination).chain(direct));
    let mut gateways = routes.iter().filter_map(|route| route.gateway);
    match gateways.find(|gateway| !near.iter().any(|net| net.contains(gateway))) {
        Some(far) => {
            Err(error!("the gateway {far} is on no network of {name}").hint("check it, and the interface"))
        }
        None => Ok(()),
    }
}

impl Routes {
    fn through(&self, manager: &dyn Manager, style: Style, host: &Reader) -> Result<Steps> {
        let (name, routes) = (self.name.clone(), self.routes.iter().map(typed).collect::<Result<Vec<_>>>()?);
        let (edit, refresh) = (manager.routes(host, &name, &routes)?, Chore::RefreshInterface(name.clone()));
        let (plan, is_live) = (Steps::new(format!("The routes of {name}")), !self.require_reboot);
        let is_in_force = is_live && host.is_up(&name)?;
        let lack = missing_route(host, &name, &routes).filter(|_| is_in_force);
        let owed = (is_live && host.owes(&refresh)?).then(|| "an earlier run did not finish".to_owned());
        let Some(shown) = edit.as_ref().map(|edit| edit.diff.clone()).or(lack).or(owed) else {
            return Ok(plan);
        };
        Ok(plan.step("set", map! { "network_routes" => shown }, move |host| {
            if is_in_force {
                require_gateways(host, &name, &routes)?;
            }
            if is_live {
                host.owe(&refresh)?;
            }
            edit.map_or(Ok(()), |edit| (edit.write)(host))?;
            if is_live {
                host.do_chore(&refresh)?;
            }
            managers::await_kernel(|| Ok(missing_route(host, &name, &routes).filter(|_| is_in_force)), style)
        }))
    }
}

impl State for Routes {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (name, style) = (&self.name, Style::of(host).map_err(Error::unanswered)?);
        check_interface(name)?;
        let new: Vec<_> = self.routes.iter().map(|route| spell(route, name)).collect::<Result<_>>()?;
        if let Some(manager) = managers::of(style) {
            return self.through(manager, style, host)?.verdict();
        }
        let (mut files, mut old) = (Vec::new(), None);
        for (path, verb) in style.route_files(name) {
            let mut file = ConfigFile::load(host, &path)?;
            let held = routes_in(&file.lines, verb);
            if held == new {
                continue;
            }
            old.get_or_insert(held);
            let head = ["#!/bin/sh".to_owned(), format!(r#"test "${{IFACE}}" = "{name}" || exit 0"#)];
            file.lines = if verb.is_some() { head.into() } else { Vec::new() };
            for (route, words) in self.routes.iter().zip(&new) {
                let label = route.given("name").map(|label| format!("# {label}"));
                label.iter().try_for_each(|label| check_line(label, "a route's name"))?;
                file.lines.extend(label);
                file.lines
                    .push(verb.map_or_else(|| words.clone(), |verb| format!("ip route {verb} {words}")));
            }
            files.push((file, if verb.is_some() { 0o755 } else { 0o644 }));
        }
        let plan = Steps::new(format!("The routes of {name}"));
        let Some(old) = old else { return plan.verdict() };
        let (name, is_live) = (name.clone(), !self.require_reboot);
        plan.step("set", map! { "network_routes" => diff(&old, &new) }, move |host| {
            // The kernel comes first: if it refuses a route, the next run must not find the files in order.
            if is_live && host.is_up(&name)? {
                set_in_kernel(host, &old, &new)?;
            }
            files.iter().try_for_each(|(file, mode)| {
                host.replace_file(&file.path, &*file.bytes()?, Permissions::mode(*mode))
            })
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
