//! `network.managed`

use super::link::Link;
use super::managers::{self, Manager};
use super::spelling::{Wanted, diff, meaning};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::{Error, Result};
use crate::system::Reader;
use crate::system::journal::Chore;
use crate::system::settings::interfaces::Style;
use crate::value::{Map, map};

arguments! {
    /// Ensures how an interface is configured, and that it is up or down. A change takes it down for a moment.
    pub(super) struct Managed {
        /// The interface.
        name: String,
        /// Whether it is up, now and after a boot.
        enabled: bool = true,
        /// `eth`, `bond`, `slave`, `bridge`, `vlan` or `alias`.
        r#type: String = "eth",
        /// How it gets its IPv4 address: `static`, `dhcp`, `manual`, `loopback` or `none`.
        proto: NonEmpty<String>,
        /// How it gets its IPv6 address: `static`, `auto`, `dhcp` or `manual`.
        ipv6proto: NonEmpty<String>,
        /// With False, it has no IPv4 stanza.
        enable_ipv4: Option<bool>,
        /// Whether it has IPv6.
        enable_ipv6: Option<bool>,
        /// Bring it up when it is plugged in.
        hotplug: bool = false,
        /// Only write the file. As in Salt, any value means that.
        noifupdown: Option<bool>,
        /// No effect, as in Salt.
        _require_reboot: Option<bool>,
        /// Its settings, such as `ipaddr`, `netmask`, `gateway`, `dns` and `mtu`.
        .. settings,
    }
}

fn status(was_up: bool, enabled: bool) -> (&'static str, Map) {
    let word = |up| if up { "up" } else { "down" };
    (
        if enabled { "brought up" } else { "taken down" },
        map! { "status" => old_and_new(word(was_up), word(enabled)) },
    )
}

/// What the kernel lacks of an interface that is to be up.
fn shortfall(host: &Reader, link: &Link) -> Result<Option<String>> {
    let name = &link.name;
    if !host.is_up(name)? {
        return Ok(Some(format!("{name} is not up")));
    }
    // NetworkManager leaves a member out until it has a cable.
    let is_loose = |member: &&String| {
        host.read_text(format!("/sys/class/net/{member}/carrier").as_str()) == Ok(Some("1\n".into()))
            && !host.is_directory(format!("/sys/class/net/{member}/upper_{name}").as_str())
    };
    if let Some(member) = link.members.iter().flatten().find(is_loose) {
        return Ok(Some(format!("{member} has not joined {name}")));
    }
    let own = host.interfaces()?.into_iter().filter(|interface| interface.name == *name);
    let held = Vec::from_iter(own.flat_map(|interface| interface.addresses).map(|address| address.net));
    Ok(link.addresses().find(|net| !held.contains(net)).map(|net| format!("{name} lacks the address {net}")))
}

impl Managed {
    fn through(&self, manager: &dyn Manager, style: Style, wanted: &Wanted, host: &Reader) -> Result<Steps> {
        let (name, enabled) = (self.name.clone(), self.enabled);
        let mut plan = Steps::new(format!("Interface {name}"));
        if name == "lo" && enabled && wanted.given()?.is_empty() {
            return Ok(plan);
        }
        let link = Link::of(wanted, style)?;
        let (edit, was_up) = (manager.interface(host, &link)?, host.is_up(&name)?);
        let was = Chore::SwitchInterface { name: name.clone(), up: was_up };
        // A member cannot come up before its master, which then brings it up.
        let master = link.master.as_ref().map(|(_, master)| master);
        let waits = enabled && !master.map_or(Ok(true), |master| host.has_interface(master))?;
        let is_off = if enabled { shortfall(host, &link)?.is_some() } else { was_up };
        let switches =
            self.noifupdown.is_none() && !waits && (is_off || edit.is_some() || host.owes(&was)?);
        plan.creates.push(managers::configuration_of(&name));
        if let Some(edit) = edit {
            let was = was.clone();
            plan = plan.step("configured", map! { "interface" => edit.diff }, move |host| {
                if switches {
                    host.owe(&was)?;
                }
                (edit.write)(host)
            });
        }
        if !switches {
            return Ok(plan);
        }
        let (deed, changes) = status(was_up, enabled);
        Ok(plan.step(deed, changes, move |host| {
            host.owe(&was)?;
            // networkd must learn that it is not to bring the interface up again.
            if !enabled && style != Style::NetworkManager {
                host.covered().refresh_interface(&name)?;
            }
            host.do_chore(&Chore::SwitchInterface { name: name.clone(), up: enabled })?;
            managers::await_kernel(|| if enabled { shortfall(host, &link) } else { Ok(None) }, style)
        }))
    }
}

impl State for Managed {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (name, style) = (self.name.clone(), Style::of(host).map_err(Error::unanswered)?);
        let wanted = Wanted {
            name: &name,
            kind: &self.r#type,
            enabled: self.enabled,
            hotplug: self.hotplug,
            methods: [self.proto.0.as_deref(), self.ipv6proto.0.as_deref()],
            switches: [self.enable_ipv4, self.enable_ipv6],
            settings: &self.settings,
        };
        if let Some(manager) = managers::of(style) {
            return self.through(manager, style, &wanted, host)?.verdict();
        }
        let new = if style == Style::Ifcfg { wanted.for_ifcfg() } else { wanted.for_ifupdown() }?;
        let (file, old) = style.replace(host, &name, &new)?;
        let (differs, was_up) = (meaning(&old) != meaning(&new), host.is_up(&name)?);
        let was = Chore::SwitchInterface { name: name.clone(), up: was_up };
        // A bond brings its own members up.
        let switches = self.noifupdown.is_none()
            && self.r#type != "slave"
            && (was_up != self.enabled || (was_up && differs) || host.owes(&was)?);
        if switches {
            host.require_program("ifup", "ifupdown or the network scripts").map_err(Error::unanswered)?;
        }
        let (mut plan, enabled) = (Steps::new(format!("Interface {name}")), self.enabled);
        if differs {
            let (name, was, takes_down) = (
                name.clone(),
                was.clone(),
                switches && old.iter().any(|line| !line.starts_with("auto ") && !line.starts_with("allow-")),
            );
            plan = plan.step("configured", map! { "interface" => diff(&old, &new) }, move |host| {
                if switches {
                    host.owe(&was)?;
                }
                // Only the old file tells ifdown which addresses and routes to remove.
                if takes_down {
                    host.covered().switch_interface(&name, false)?;
                }
                file.save_public(host)
            });
        }
        if !switches {
            return plan.verdict();
        }
        let (deed, changes) = status(was_up, enabled);
        plan.step(deed, changes, move |host| {
            host.owe(&was)?;
            host.do_chore(&Chore::SwitchInterface { name, up: enabled })
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
