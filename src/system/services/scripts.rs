//! Services that are scripts in /etc/init.d: OpenRC's and SysV's.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Activity, Boot, Control, Listing, ServiceManager, Status, no_masks, select};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::process::Command;
use crate::system::{Reader, Writer};

const FOLDER: &str = "/etc/init.d";
const OPENRC_LEVELS: &str = "/etc/runlevels";
/// Files beside the scripts that are no services.
const LIBRARIES: [&str; 6] = ["README", "functions", "functions.sh", "rc", "rcS", "skeleton"];

#[derive(PartialEq)]
enum Scripts {
    OpenRc,
    SysV,
}

pub(super) fn find(host: &Reader) -> Option<&'static dyn ServiceManager> {
    if host.which("rc-service").is_some() && host.is_directory(OPENRC_LEVELS) {
        return Some(&Scripts::OpenRc);
    }
    host.is_directory(FOLDER).then_some(&Scripts::SysV)
}

fn script(name: &str) -> Result<Utf8PathBuf> {
    if name.is_empty() || name.starts_with(['-', '.']) || name.contains('/') {
        return Err(
            error!("'{name}' is not the name of a service").hint(format!("name a script in {FOLDER}"))
        );
    }
    Ok(Utf8Path::new(FOLDER).join(name))
}

fn names_in(host: &Reader, folder: &str) -> Result<Vec<String>> {
    if !host.is_directory(folder) {
        return Ok(Vec::new());
    }
    let paths = host.list(folder)?;
    Ok(paths.iter().filter_map(|path| path.file_name()?.to_str()).map(String::from).collect())
}

fn is_script(host: &Reader, name: &str) -> Result<bool> {
    Ok(host
        .followed(script(name)?.as_path())?
        .is_some_and(|entry| entry.is_file() && entry.mode.0 & 0o100 != 0))
}

impl Scripts {
    fn command(&self, host: &Reader, name: &str, verb: &str) -> Result<Command> {
        let script = script(name)?;
        Ok(match self {
            Self::OpenRc => Command::new("rc-service").args([name, verb]),
            // `service` keeps this run's environment from the daemon.
            Self::SysV if host.which("service").is_some() => Command::new("service").args([name, verb]),
            Self::SysV => Command::new(script).arg(verb).cwd("/"),
        })
    }

    /// The runlevels that start it.
    fn levels(&self, host: &Reader, name: &str) -> Result<Vec<String>> {
        let mut levels = Vec::new();
        if *self == Self::OpenRc {
            for level in names_in(host, OPENRC_LEVELS)? {
                let is_linked =
                    names_in(host, &format!("{OPENRC_LEVELS}/{level}"))?.iter().any(|link| link == name);
                levels.extend(is_linked.then_some(level));
            }
            return Ok(levels);
        }
        for level in ["S", "2", "3", "4", "5"] {
            let starts = |link: &String| link.starts_with('S') && link.get(3..) == Some(name);
            levels.extend(
                names_in(host, &format!("/etc/rc{level}.d"))?.iter().any(starts).then(|| level.to_owned()),
            );
        }
        Ok(levels)
    }

    fn boot_commands(&self, host: &Reader, name: &str, enable: bool) -> Result<Vec<Command>> {
        script(name)?;
        let command = |program: &str, words: &[&str]| Command::new(program).args(words);
        Ok(match self {
            Self::OpenRc if enable => vec![command("rc-update", &["add", name, "default"])],
            Self::OpenRc => self
                .levels(host, name)?
                .iter()
                .map(|level| command("rc-update", &["del", name, level]))
                .collect(),
            Self::SysV if host.which("update-rc.d").is_some() => {
                let verb = if enable { "enable" } else { "disable" };
                vec![command("update-rc.d", &[name, "defaults"]), command("update-rc.d", &[name, verb])]
            }
            Self::SysV => {
                let verb = if enable { "on" } else { "off" };
                vec![command("chkconfig", &["--add", name]), command("chkconfig", &[name, verb])]
            }
        })
    }
}

impl ServiceManager for Scripts {
    fn status(&self, host: &Reader, name: &str) -> Result<Status> {
        self.status_by(host, name, None)
    }

    fn status_by(&self, host: &Reader, name: &str, signature: Option<&str>) -> Result<Status> {
        let known = is_script(host, name)?;
        let question = match signature {
            Some(pattern) => Command::new("pgrep").args(["-f", "--", pattern]),
            None => self.command(host, name, "status")?,
        };
        let runs = known && host.query(&question)?.succeeded();
        Ok(Status { known, activity: if runs { Activity::Running } else { Activity::Stopped }, stale: false })
    }

    fn boot(&self, host: &Reader, name: &str) -> Result<Boot> {
        Ok(if self.levels(host, name)?.is_empty() { Boot::Disabled } else { Boot::Enabled })
    }

    fn status_command(&self, name: &str) -> String {
        format!("{FOLDER}/{name} status")
    }

    fn may_appear(&self, host: &Reader, name: &str) -> bool {
        script(name).is_ok_and(|path| host.may_appear(&Creation::File(path)))
    }

    fn list(&self, host: &Reader, which: Listing) -> Result<Vec<String>> {
        let mut names = names_in(host, FOLDER)?;
        names.retain(|name| !LIBRARIES.contains(&name.as_str()) && is_script(host, name).unwrap_or(false));
        select(self, host, names, which)
    }

    fn control(&self, host: &Writer, name: &str, control: Control, _wait: bool) -> Result<()> {
        let verb = |verb| self.command(host, name, verb).map(|command| vec![command]);
        let commands = match control {
            // OpenRC refuses to start a service that crashed until it is told to forget that.
            Control::Start
                if *self == Self::OpenRc && self.status(host, name)?.activity != Activity::Running =>
            {
                [verb("zap")?, verb("start")?].concat()
            }
            Control::Start => verb("start")?,
            Control::Stop => verb("stop")?,
            Control::Restart => verb("restart")?,
            Control::Reload => verb("reload")?,
            Control::ForceReload => verb(if *self == Self::OpenRc { "restart" } else { "force-reload" })?,
            Control::Enable | Control::Disable => {
                self.boot_commands(host, name, control == Control::Enable)?
            }
            Control::Mask { .. } | Control::Unmask { .. } => return Err(no_masks()),
        };
        commands.iter().try_for_each(|command| host.execute(command)?.checked().map(drop))
    }
}
