//! `network.system`

use super::spelling::{assignment, diff, meaning};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::{Error, Result, error};
use crate::system::Reader;
use crate::system::journal::Chore;
use crate::system::process::Command;
use crate::system::settings::interfaces::Style;
use crate::system::settings::{ConfigFile, check_line, check_word};
use crate::value::map;

arguments! {
    /// Ensures the network settings of the whole machine.
    pub(super) struct System {
        /// Only a label.
        _name: String,
        /// Whether interfaces are brought up at boot.
        enabled: bool = true,
        /// The machine's name. On Debian its domain goes into /etc/resolv.conf.
        hostname: NonEmpty<String>,
        /// Give the machine that name now, and in /etc/hostname.
        apply_hostname: bool = false,
        /// On Debian, the search domains in /etc/resolv.conf.
        search: NonEmpty<String>,
        /// On Red Hat, the default gateway.
        gateway: NonEmpty<String>,
        /// On Red Hat, the gateway's interface.
        gatewaydev: NonEmpty<String>,
        /// On Red Hat, the NIS domain.
        nisdomain: NonEmpty<String>,
        /// On Red Hat, leave out the route to 169.254.0.0/16.
        nozeroconf: Option<bool>,
        /// On Red Hat, do not restart the network after a change.
        require_reboot: bool = false,
    }
    lacks: retain_settings, networkdelay, devtimeout, enable_ipv6, ipv6gateway
}

fn yes_or_no(flag: bool) -> &'static str {
    if flag { "yes" } else { "no" }
}

/// A file with one line for each key, and the lines that it had.
fn edited(host: &Reader, path: &str, lines: Vec<(String, String)>) -> Result<(ConfigFile, Vec<String>)> {
    let mut file = ConfigFile::load(host, path)?;
    let old = file.lines.clone();
    for (start, line) in lines {
        check_line(&line, "a network setting")?;
        file.set_line(&|it| it.starts_with(&start), line);
    }
    Ok((file, old))
}

impl System {
    fn files(&self, host: &Reader, style: Style) -> Result<Vec<(ConfigFile, Vec<String>)>> {
        let variables = |pairs: &[(&str, Option<&str>)]| -> Result<Vec<_>> {
            let given = pairs.iter().filter_map(|(variable, value)| Some((variable, (*value)?)));
            given
                .map(|(variable, value)| Ok((format!("{variable}="), assignment(variable, value)?)))
                .collect()
        };
        let (enabled, hostname) = (Some(yes_or_no(self.enabled)), self.hostname.0.as_deref());
        if style == Style::Ifcfg {
            let pairs = [
                ("NETWORKING", enabled),
                ("HOSTNAME", hostname),
                ("GATEWAY", self.gateway.0.as_deref()),
                ("GATEWAYDEV", self.gatewaydev.0.as_deref()),
                ("NISDOMAIN", self.nisdomain.0.as_deref()),
                ("NOZEROCONF", self.nozeroconf.map(yes_or_no)),
            ];
            return Ok(vec![edited(host, "/etc/sysconfig/network", variables(&pairs)?)?]);
        }
        if style != Style::Ifupdown {
            let asked = [
                ("enabled", !self.enabled),
                ("search", self.search.0.is_some()),
                ("gateway", self.gateway.0.is_some()),
                ("gatewaydev", self.gatewaydev.0.is_some()),
                ("nisdomain", self.nisdomain.0.is_some()),
                ("nozeroconf", self.nozeroconf == Some(false)),
            ];
            if let Some((argument, _)) = asked.iter().find(|(_, is_asked)| *is_asked) {
                return Err(error!("{} has no such `{argument}` for the whole machine", style.name())
                    .hint("remove it, or give it to an interface in `network.managed`"));
            }
            // The name is then for the next boot, as on Red Hat.
            let name = hostname.filter(|_| !self.apply_hostname).map(|name| (String::new(), name.to_owned()));
            return name.map(|line| edited(host, "/etc/hostname", vec![line])).into_iter().collect();
        }
        let domain = hostname.and_then(|name| name.split_once('.')).map(|(_, domain)| domain);
        let resolver = [("domain", domain), ("search", self.search.0.as_deref())].into_iter();
        let resolver =
            resolver.filter_map(|(word, value)| Some((format!("{word} "), format!("{word} {}", value?))));
        Ok(vec![
            edited(host, "/etc/default/networking", variables(&[("CONFIGURE_INTERFACES", enabled)])?)?,
            edited(host, "/etc/resolv.conf", resolver.collect())?,
        ])
    }
}

impl State for System {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (style, mut plan) = (Style::of(host).map_err(Error::unanswered)?, Steps::new("The network"));
        let mut files = self.files(host, style)?;
        files.retain(|(file, old)| meaning(&file.lines) != meaning(old));
        // Nothing that Debian's files hold needs a restart.
        let restart = (style == Style::Ifcfg && !self.require_reboot).then(|| {
            let has_scripts =
                host.services().and_then(|it| it.status(host, "network")).is_ok_and(|it| it.known);
            Chore::Restart(if has_scripts { "network" } else { "NetworkManager" }.into())
        });
        if !files.is_empty() || restart.as_ref().map_or(Ok(false), |restart| host.owes(restart))? {
            let changes = map! { "network_settings" => files.iter().map(|(file, old)| diff(old, &file.lines)).collect::<String>() };
            plan = plan.step("configured", changes, move |host| {
                restart.iter().try_for_each(|restart| host.owe(restart))?;
                files.iter().try_for_each(|(file, _)| file.save_public(host))?;
                restart.iter().try_for_each(|restart| host.do_chore(restart))
            });
        }
        let Some(name) = self.hostname.0.clone().filter(|_| self.apply_hostname) else {
            return plan.verdict();
        };
        check_word(&name, "a host name")?;
        let (mut file, old) = (
            ConfigFile::load(host, "/etc/hostname")?,
            host.query(&Command::new("hostname"))?.checked()?.stdout,
        );
        file.lines = vec![name.clone()];
        if old.trim() == name && !file.is_edited() {
            return plan.verdict();
        }
        plan.is_lasting = true;
        plan.step("given its host name", map! { "hostname" => old_and_new(old.trim(), &name) }, move |host| {
            host.execute(&Command::new("hostname").arg(name))?.checked()?;
            file.save_public(host)
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
