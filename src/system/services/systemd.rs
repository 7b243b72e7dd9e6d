use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use camino::Utf8Path;

use super::unit::{Unit, has_unit_type, systemctl};
use super::{Activity, Boot, Control, Listing, ServiceManager, Status};
use crate::creation::Creation;
use crate::error::Result;
use crate::system::process::Command;
use crate::system::{Reader, Writer};

pub(super) struct Systemd;

/// The test that sd_booted(3) documents.
pub(super) fn is_booted(host: &Reader) -> bool {
    host.is_directory(Utf8Path::new("/run/systemd/system"))
}

fn properties(host: &Reader, unit: &Unit, names: &str) -> Result<HashMap<String, String>> {
    let output =
        host.query(&unit.systemctl("show").args(["--property", names, "--", &unit.name]))?.checked()?;
    let pairs = output.stdout.lines().filter_map(|line| line.split_once('='));
    Ok(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}

impl ServiceManager for Systemd {
    fn status(&self, host: &Reader, name: &str) -> Result<Status> {
        let unit = Unit::reachable(host, name)?;
        let properties = properties(host, &unit, "LoadState,ActiveState,NeedDaemonReload")?;
        let property = |name| properties.get(name).map(String::as_str).unwrap_or_default();
        let activity = match property("ActiveState") {
            "active" | "reloading" | "refreshing" => Activity::Running,
            "inactive" | "failed" => Activity::Stopped,
            _ => Activity::Changing,
        };
        let loaded = property("LoadState") != "not-found";
        let unread = !loaded && unit.is_on_disk(host);
        Ok(Status {
            // A service outlives its unit file.
            known: loaded || unread || activity != Activity::Stopped,
            activity,
            stale: unread || property("NeedDaemonReload") == "yes",
        })
    }

    /// Files decide only where no manager runs, as while an image is built: they miss generated units.
    fn exists(&self, host: &Reader, name: &str) -> Result<bool> {
        let unit = Unit::named(host, name)?;
        match self.status(host, name) {
            Err(_) if !unit.has_manager(host)? => Ok(unit.is_on_disk(host)),
            status => Ok(status?.known),
        }
    }

    // The UnitFileState property would save a process, but systemd caches it and it knows nothing of init scripts.
    fn boot(&self, host: &Reader, name: &str) -> Result<Boot> {
        let unit = Unit::reachable(host, name)?;
        let ask = |name: &str| host.query(&unit.systemctl("is-enabled").args(["--", name]));
        let mut answer = ask(&unit.name)?;
        if answer.stdout.trim() == "alias" {
            answer = ask(properties(host, &unit, "Id")?.get("Id").unwrap_or(&unit.name))?;
        }
        Ok(match answer.stdout.lines().last() {
            _ if !answer.succeeded() => Boot::Disabled,
            Some("enabled" | "enabled-runtime") => Boot::Enabled,
            // Its switch is that of the units which its `Also=` names, such as its socket.
            Some("indirect") => {
                let text = host.query(&unit.systemctl("cat").args(["--", &unit.name]))?.stdout;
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
        let link = Unit::named(host, name)?.mask(runtime);
        Ok(host.entry(link.as_path())?.is_some_and(|entry| entry.link_target() == Some("/dev/null".into())))
    }

    fn status_command(&self, name: &str) -> String {
        match name.split_once('/') {
            Some((user, unit)) => format!("systemctl --user --machine={user}@ status {unit}"),
            None => format!("systemctl status {name}"),
        }
    }

    fn log_since(&self, host: &Reader, name: &str, time: SystemTime) -> Option<String> {
        let since = format!("--since=@{:.6}", time.duration_since(UNIX_EPOCH).ok()?.as_secs_f64());
        let journalctl = Command::new("journalctl").timeout(Duration::from_secs(5));
        // The service's last words may still be on their way into the journal.
        let _ = host.query(&journalctl.clone().arg("--sync"));
        let options = ["--quiet", "--no-pager", "--output=cat", "--lines=10", &since];
        let filter = Unit::named(host, name).ok()?.log_filter();
        let log = host.query(&journalctl.args(options).args(filter)).ok()?.stdout;
        Some(log.trim_end().to_owned()).filter(|log| !log.is_empty())
    }

    fn may_appear(&self, host: &Reader, name: &str) -> bool {
        Unit::named(host, name).is_ok_and(|unit| {
            let mut files = unit.files().into_iter().chain(unit.init_script());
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
        let mut unit = Unit::reachable(host, name)?;
        if matches!(control, Control::Enable | Control::Disable) {
            // systemctl refuses to enable a unit by an alias.
            unit.name = properties(host, &unit, "Id")?.remove("Id").unwrap_or(unit.name);
        }
        let systemctl = |verb| unit.systemctl(verb);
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
        host.execute(&command.args((!wait).then_some("--no-block")).args(["--", &unit.name]))?
            .checked()
            .map(drop)
    }

    fn reread(&self, host: &Writer, beside: Option<&str>) -> Result<()> {
        let unit = beside.map(|name| Unit::reachable(host, name)).transpose()?;
        let command = unit.map_or_else(|| systemctl("daemon-reload"), |it| it.systemctl("daemon-reload"));
        host.covered().execute(&command)?.checked().map(drop)
    }
}
