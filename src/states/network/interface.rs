//! `network.managed`

use super::spelling::{Wanted, diff, meaning};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::{Error, Result};
use crate::system::journal::Chore;
use crate::system::settings::interfaces::Style;
use crate::value::map;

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
        let new = if style == Style::Ifcfg { wanted.for_ifcfg() } else { wanted.for_ifupdown() }?;
        let (file, old) = style.replace(host, &name, &new)?;
        let (differs, was_up) = (meaning(&old) != meaning(&new), host.is_up(&name)?);
        let was = Chore::SwitchInterface { name: name.clone(), up: was_up };
        // A bond brings its own members up.
        let switches = self.noifupdown.is_none()
            && self.r#type != "slave"
            && (was_up != self.enabled || (was_up && differs) || host.owes(&was)?);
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
        let word = |up| if up { "up" } else { "down" };
        let deed = if enabled { "brought up" } else { "taken down" };
        plan.step(deed, map! { "status" => old_and_new(word(was_up), word(enabled)) }, move |host| {
            host.owe(&was)?;
            host.do_chore(&Chore::SwitchInterface { name, up: enabled })
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
