//! The time zone, and what the hardware clock keeps.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use crate::error::{Result, error};
use crate::system::machine::require_unix;
use crate::system::process::Command;
use crate::system::settings::ConfigFile;
use crate::system::{Reader, Writer};

const LOCAL_TIME: &str = "/etc/localtime";
/// Debian names the zone here too, and its tzdata package goes by it.
const ZONE_NAME: &str = "/etc/timezone";
const ADJUSTMENTS: &str = "/etc/adjtime";

pub(crate) fn zone_file(zone: &str) -> Result<Utf8PathBuf> {
    require_unix("a zone of the tz database")?;
    let is_plain = Utf8Path::new(zone).components().all(|part| matches!(part, Utf8Component::Normal(_)));
    if zone.is_empty() || !is_plain || zone.contains(char::is_whitespace) {
        return Err(
            error!("'{}' is not a time zone", zone.escape_debug()).hint("give one such as Europe/Kyiv")
        );
    }
    Ok(Utf8Path::new("/usr/share/zoneinfo").join(zone))
}

impl Reader {
    pub fn require_zone(&self, zone: &str) -> Result<()> {
        if self.read(zone_file(zone)?).ok().flatten().is_some_and(|rules| rules.starts_with(b"TZif")) {
            return Ok(());
        }
        Err(error!("the host knows no time zone {zone}")
            .hint("check its spelling and case, or install tzdata"))
    }

    pub fn is_in_zone(&self, zone: &str) -> Result<bool> {
        let file = zone_file(zone)?;
        let is_set = match self.entry(LOCAL_TIME)? {
            Some(entry) if entry.is_file() => self.read(LOCAL_TIME)? == self.read(&file)?,
            Some(_) => self.time_zone().as_deref() == Some(zone) && self.is_file(LOCAL_TIME),
            None => false,
        };
        Ok(is_set && self.read_text(ZONE_NAME)?.is_none_or(|name| name.trim() == zone))
    }

    /// Whether the hardware clock keeps local time. adjtime_config(5) makes UTC the default.
    pub fn clock_is_local(&self) -> Result<bool> {
        require_unix(ADJUSTMENTS)?;
        Ok(self
            .read_text(ADJUSTMENTS)?
            .is_some_and(|text| text.lines().nth(2).map(str::trim) == Some("LOCAL")))
    }
}

impl Writer {
    pub fn set_zone(&self, zone: &str) -> Result<()> {
        self.require_zone(zone)?;
        self.replace_with_link(LOCAL_TIME, &zone_file(zone)?)?;
        let mut named = ConfigFile::load(self, ZONE_NAME)?;
        if named.exists {
            named.lines = vec![zone.into()];
        }
        named.save(self)
    }

    pub fn set_clock_local(&self, local: bool) -> Result<()> {
        if self.clock_is_local()? == local {
            return Ok(());
        }
        // Each of these programs also sets the clock itself, which would otherwise be hours off at the next boot.
        let command = if self.init_system() == "systemd" {
            Command::new("timedatectl").args([
                "--no-ask-password",
                "set-local-rtc",
                if local { "1" } else { "0" },
            ])
        } else if self.entry("/dev/rtc")?.or(self.entry("/dev/rtc0")?).is_some() {
            Command::new("hwclock").args(["--systohc", if local { "--localtime" } else { "--utc" }])
        } else {
            return self.note_clock(local);
        };
        self.execute(&command)?.checked()?;
        // BusyBox's hwclock leaves the file alone.
        if self.clock_is_local()? == local { Ok(()) } else { self.note_clock(local) }
    }

    fn note_clock(&self, local: bool) -> Result<()> {
        let mut file = ConfigFile::load(self, ADJUSTMENTS)?;
        let kept = |index, default| file.lines.get(index).map_or(default, String::as_str);
        file.lines =
            [kept(0, "0.0 0 0"), kept(1, "0"), if local { "LOCAL" } else { "UTC" }].map(String::from).into();
        file.save_public(self)
    }
}
