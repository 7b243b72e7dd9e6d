//! `powercfg.*`: when an idle Windows switches things off.

use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::{Steps, by_steps};
use crate::contract::{Family, Platform, StateEntry, old_and_new, windows_state};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::process::Command;
use crate::value::map;

pub(super) static FAMILY: Family = Family { states: STATES, platform: Platform::Windows, ..Family::DEFAULT };

static STATES: &[StateEntry] = &[windows_state::<Timeout>("powercfg.set_timeout")];

const CURRENT: &str = "SCHEME_CURRENT";

arguments! {
    /// Ensures how long Windows is idle before it switches something off.
    struct Timeout {
        /// `monitor`, `disk`, `standby` or `hibernate`.
        name: String,
        /// Minutes; 0 for never.
        value: u32,
        /// `ac` for mains, or `dc` for batteries.
        power: String = "ac",
        /// The power scheme's GUID or alias; by default the one in use.
        scheme: NonEmpty<String>,
    }
}

impl Timeout {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let (name, power) = (self.name.to_lowercase(), self.power.to_lowercase());
        let [group, setting] = match name.as_str() {
            "monitor" => ["SUB_VIDEO", "VIDEOIDLE"],
            "disk" => ["SUB_DISK", "DISKIDLE"],
            "standby" => ["SUB_SLEEP", "STANDBYIDLE"],
            "hibernate" => ["SUB_SLEEP", "HIBERNATEIDLE"],
            _ => {
                return Err(
                    error!("there is no timeout '{name}'").hint("use monitor, disk, standby or hibernate")
                );
            }
        };
        let from_end = ["dc", "ac"].iter().position(|known| *known == power);
        let from_end = from_end.ok_or_else(|| error!("`power` cannot be '{power}'").hint("use ac or dc"))?;
        let place = [self.scheme.0.as_deref().unwrap_or(CURRENT), group, setting];
        // In any language the last two numbers are for mains and for batteries.
        let said = host.query(&Command::new("powercfg").arg("/qh").args(place))?.checked()?.stdout;
        let mut numbers = said
            .split_whitespace()
            .rev()
            .filter_map(|it| u64::from_str_radix(it.strip_prefix("0x")?, 16).ok());
        let old = numbers
            .nth(from_end)
            .ok_or_else(|| error!("powercfg shows no {name} timeout").hint("check `scheme`"))?;
        let (plan, seconds) =
            (Steps::new(format!("The {name} timeout on {power}")), u64::from(self.value) * 60);
        if old == seconds {
            return Ok(plan);
        }
        let set = Command::new("powercfg")
            .arg(format!("/set{power}valueindex"))
            .args(place)
            .arg(seconds.to_string());
        let changes = map! { name => map! { power => old_and_new((old / 60) as i64, self.value) } };
        Ok(plan.step("set", changes, move |host| {
            host.execute(&set)?.checked()?;
            // A change to the scheme in use waits until it is chosen again.
            host.execute(&Command::new("powercfg").args(["/setactive", CURRENT]))?.checked().map(drop)
        }))
    }
}

by_steps!(Timeout);
