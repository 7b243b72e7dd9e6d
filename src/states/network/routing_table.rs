//! The kernel's routes, through `ip route`.

use std::net::Ipv6Addr;

use crate::error::Result;
use crate::system::journal::SettingKind;
use crate::system::process::{Command, Output};
use crate::system::{Reader, Writer};

/// The routes to one destination.
pub(super) static ROUTES: SettingKind = SettingKind {
    name: "routes",
    describe: |destination| format!("the routes to {destination}"),
    read: Reader::routes_to,
    restore: |host, destination, old| host.restore_routes(destination, old.unwrap_or_default()),
};

fn ip_route(destination: &str) -> Command {
    Command::new("ip").args(destination.contains(':').then_some("-6")).arg("route")
}

impl Reader {
    /// One on each line, as `ip route add` takes them.
    pub(crate) fn routes_to(&self, destination: &str) -> Result<String> {
        let shown =
            self.query(&ip_route(destination).args(["show", "exact", destination]))?.checked()?.stdout;
        // The further hops of a route stand on lines of their own.
        Ok(shown.replace(" linkdown", "").replace("\n\t", " "))
    }
}

impl Writer {
    /// `route` is what follows the verb, starting with the destination.
    pub fn change_route(&self, verb: &str, route: &str) -> Result<Output> {
        let destination = match route.split(' ').next().unwrap_or_default() {
            "default" if route.split(' ').any(|word| word.parse::<Ipv6Addr>().is_ok()) => "::/0",
            other => other,
        };
        self.change_route_to(destination, verb, route)
    }

    fn change_route_to(&self, destination: &str, verb: &str, route: &str) -> Result<Output> {
        let command = ip_route(destination).arg(verb).args(route.split_whitespace());
        self.recording_settings(|| Ok(vec![ROUTES.of(destination)]), |host| host.execute(&command))
    }

    pub(crate) fn restore_routes(&self, destination: &str, old: &str) -> Result<()> {
        let change = |verb, routes: &str, except: &str| {
            let mut others = routes.lines().filter(|route| except.lines().all(|kept| kept != *route));
            others.try_for_each(|route| self.change_route_to(destination, verb, route)?.checked().map(drop))
        };
        change("del", &self.routes_to(destination)?, old)?;
        change("append", old, &self.routes_to(destination)?)
    }
}
