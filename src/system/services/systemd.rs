use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use camino::{Utf8Path, Utf8PathBuf};

use super::{Activity, Boot, Control, Listing, ServiceManager, Status};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::process::Command;
use crate::system::{Reader, Writer};

pub(super) struct Systemd;

const UNIT_TYPES: [&str; 9] =
    ["service", "socket", "device", "mount", "automount", "swap", "target", "path", "timer"];

const UNIT_FOLDERS: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];

/// The test that sd_booted(3) documents.
pub(super) fn is_booted(host: &Reader) -> bool {
    host.is_directory(Utf8Path::new("/run/systemd/system"))
}

fn systemctl(verb: &str) -> Command {
    Command::new("systemctl").args(["--no-ask-password", "--no-pager", verb])
}

fn has_unit_type(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, suffix)| UNIT_TYPES.contains(&suffix))
}

fn unit(name: &str) -> Result<String> {
    // systemctl would act on every unit that a pattern matches.
    if name.is_empty() || name.contains(['*', '?', '[', '/']) {
        return Err(error!("'{name}' is not the name of a service").hint("name one unit, with no wildcard"));
    }
    Ok(if has_unit_type(name) { name.to_owned() } else { format!("{name}.service") })
}

/// The files that could define a unit, its template among them.
fn unit_files(unit: &str) -> Vec<Utf8PathBuf> {
    let template = unit.split_once('@').zip(unit.rsplit_once('.'));
    let template = template.map(|((prefix, _), (_, suffix))| format!("{prefix}@.{suffix}"));
    let names = [Some(unit), template.as_deref()].into_iter().flatten();
    names.flat_map(|name| UNIT_FOLDERS.map(|folder| Utf8Path::new(folder).join(name))).collect()
}

fn init_script(unit: &str) -> Utf8PathBuf {
    Utf8Path::new("/etc/init.d").join(unit.trim_end_matches(".service"))
}

fn properties(host: &Reader, unit: &str, names: &str) -> Result<HashMap<String, String>> {
    let output = host.query(&systemctl("show").args(["--property", names, "--", unit]))?.checked()?;
    let pairs = output.stdout.lines().filter_map(|line| line.split_once('='));
    Ok(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}

impl ServiceManager for Systemd {
    fn status(&self, host: &Reader, name: &str) -> Result<Status> {
        let unit = unit(name)?;
        let properties = properties(host, &unit, "LoadState,ActiveState,NeedDaemonReload")?;
        let property = |name| properties.get(name).map(String::as_str).unwrap_or_default();
        let activity = match property("ActiveState") {
            "active" | "reloading" | "refreshing" => Activity::Running,
            "inactive" | "failed" => Activity::Stopped,
            _ => Activity::Changing,
        };
        let loaded = property("LoadState") != "not-found";
        let is_script = |path: Utf8PathBuf| {
            host.followed(path.as_path()).ok().flatten().is_some_and(|entry| entry.mode.0 & 0o100 != 0)
        };
        let unread = !loaded
            && (unit_files(&unit).iter().any(|path| host.is_file(path.as_path()))
                || is_script(init_script(&unit)));
        Ok(Status {
            // A service outlives its unit file.
            known: loaded || unread || activity != Activity::Stopped,
            activity,
            stale: unread || property("NeedDaemonReload") == "yes",
        })
    }

    // The UnitFileState property would save a process, but systemd caches it and it knows nothing of init scripts.
    fn boot(&self, host: &Reader, name: &str) -> Result<Boot> {
        let ask = |unit: &str| host.query(&systemctl("is-enabled").args(["--", unit]));
        let unit = unit(name)?;
        let mut answer = ask(&unit)?;
        if answer.stdout.trim() == "alias" {
            answer = ask(properties(host, &unit, "Id")?.get("Id").unwrap_or(&unit))?;
        }
        Ok(match answer.stdout.lines().last() {
            _ if !answer.succeeded() => Boot::Disabled,
            Some("enabled" | "enabled-runtime") => Boot::Enabled,
            // Its switch is that of the units which its `Also=` names, such as its socket.
            Some("indirect") => {
                let text = host.query(&systemctl("cat").args(["--", &unit]))?.stdout;
                let named = text.lines().filter_map(|line| line.trim().strip_prefix("Also="));
                let states = named.flat_map(str::split_whitespace).map(|other| Ok(ask(other)?.stdout));
                let states = states.collect::<Result<Vec<_>>>()?;
                let has = |wanted: &str| states.iter().any(|state| state.starts_with(wanted));
                match (has("enabled"), has("disabled")) {
                    (true, _) => Boot::Enabled,
                    (_, true) => Boot::Disabled,
                    _ => Boot::Fixed,
                }
            }
            _ => Boot::Fixed,
        })
    }

    fn is_masked(&self, host: &Reader, name: &str, runtime: bool) -> Result<bool> {
        let link =
            Utf8Path::new(if runtime { "/run" } else { "/etc" }).join("systemd/system").join(unit(name)?);
        Ok(host.entry(link.as_path())?.is_some_and(|entry| entry.link_target() == Some("/dev/null".into())))
    }

    fn status_command(&self, name: &str) -> String {
        format!("systemctl status {name}")
    }

    fn log_since(&self, host: &Reader, name: &str, time: SystemTime) -> Option<String> {
        let since = format!("--since=@{:.6}", time.duration_since(UNIX_EPOCH).ok()?.as_secs_f64());
        let journalctl = Command::new("journalctl").timeout(Duration::from_secs(5));
        // The service's last words may still be on their way into the journal.
        let _ = host.query(&journalctl.clone().arg("--sync"));
        let options =
            ["--quiet", "--no-pager", "--output=cat", "--lines=10", &since, "--unit", &unit(name).ok()?];
        let log = host.query(&journalctl.args(options)).ok()?.stdout;
        Some(log.trim_end().to_owned()).filter(|log| !log.is_empty())
    }

    fn may_appear(&self, host: &Reader, name: &str) -> bool {
        unit(name).is_ok_and(|unit| {
            let mut files = unit_files(&unit).into_iter().chain([init_script(&unit)]);
            files.any(|file| host.may_appear(&Creation::File(file)))
        })
    }

    fn list(&self, host: &Reader, which: Listing) -> Result<Vec<String>> {
        let (verb, column, state) = match which {
            Listing::All => ("list-unit-files", 1, None),
            Listing::Enabled => ("list-unit-files", 1, Some("enabled")),
            Listing::Disabled => ("list-unit-files", 1, Some("disabled")),
            Listing::Running => ("list-units", 3, Some("running")),
        };
        let output = host.query(&systemctl(verb).args(["--full", "--plain", "--no-legend"]))?.checked()?;
        let rows = output.stdout.lines().map(str::split_whitespace);
        let names: BTreeSet<_> = (rows.filter(|row| state.is_none() || row.clone().nth(column) == state))
            .filter_map(|mut row| row.next().filter(|unit| has_unit_type(unit)))
            .map(|unit| unit.trim_end_matches(".service").to_owned())
            .collect();
        Ok(names.into_iter().collect())
    }

    fn control(&self, host: &Writer, name: &str, control: Control, wait: bool) -> Result<()> {
        let mut unit = unit(name)?;
        if matches!(control, Control::Enable | Control::Disable) {
            // systemctl refuses to enable a unit by an alias.
            unit = properties(host, &unit, "Id")?.remove("Id").unwrap_or(unit);
        }
        let command = match control {
            Control::Start => systemctl("start"),
            Control::Stop => systemctl("stop"),
            Control::Restart => systemctl("restart"),
            Control::Reload => systemctl("reload"),
            Control::ForceReload => systemctl("force-reload"),
            Control::Enable => systemctl("enable"),
            Control::Disable => systemctl("disable"),
            Control::Mask { runtime } => systemctl("mask").args(runtime.then_some("--runtime")),
            Control::Unmask { runtime } => systemctl("unmask").args(runtime.then_some("--runtime")),
        };
        host.execute(&command.args((!wait).then_some("--no-block")).args(["--", &unit]))?.checked().map(drop)
    }

    fn reread(&self, host: &Writer) -> Result<()> {
        host.covered().execute(&systemctl("daemon-reload"))?.checked().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_unit() {
        assert_eq!(unit("php8.2-fpm").unwrap(), "php8.2-fpm.service");
        assert_eq!(unit("websocket").unwrap(), "websocket.service");
        assert_eq!(unit("backup.timer").unwrap(), "backup.timer");
        assert!(unit("ssh*").is_err());
        assert!(unit_files("pg@15.main.service").contains(&"/etc/systemd/system/pg@.service".into()));
    }
}
