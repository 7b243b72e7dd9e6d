//! Configuring an interface through NetworkManager, systemd-networkd or netplan.

mod netplan;
mod network_manager;
mod networkd;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use ipnet::IpNet;

use super::link::Link;
use super::spelling::diff;
use crate::contract::steps::Act;
use crate::creation::Creation;
use crate::error::{Error, Result, error};
use crate::system::files::Permissions;
use crate::system::settings::interfaces::Style;
use crate::system::{Reader, Writer};

/// How long a manager has to bring the kernel in line.
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) trait Manager {
    fn interface(&self, host: &Reader, link: &Link) -> Result<Option<Edit>>;
    fn routes(&self, host: &Reader, name: &str, routes: &[Route]) -> Result<Option<Edit>>;
}

/// `None` for the styles whose files Salt writes too.
pub(super) fn of(style: Style) -> Option<&'static dyn Manager> {
    match style {
        Style::Netplan => Some(&netplan::Netplan),
        Style::NetworkManager => Some(&network_manager::NetworkManager),
        Style::Networkd => Some(&networkd::Networkd),
        Style::Ifupdown | Style::Ifcfg => None,
    }
}

pub(super) struct Route {
    pub destination: IpNet,
    pub gateway: Option<IpAddr>,
    pub metric: Option<u32>,
}

/// A change to a manager's configuration.
pub(super) struct Edit {
    pub diff: String,
    pub write: Act,
}

/// The lines that files are to have. A file without any is to be absent.
type Files = BTreeMap<Utf8PathBuf, Vec<String>>;

fn lines_of(host: &Reader, path: &Utf8PathBuf) -> Result<Vec<String>> {
    Ok(host.read_text(path)?.unwrap_or_default().lines().map(String::from).collect())
}

impl Edit {
    /// `mode` is for new files.
    fn of_files(host: &Reader, mut files: Files, mode: u32) -> Result<Option<Self>> {
        let mut shown = String::new();
        for (path, new) in std::mem::take(&mut files) {
            let old = lines_of(host, &path)?;
            if old != new {
                shown += &format!("{path}\n{}", diff(&old, &new));
                files.insert(path, new);
            }
        }
        let has_work = !files.is_empty();
        let write = move |host: &Writer| {
            files.into_iter().try_for_each(|(path, lines)| match lines.is_empty() {
                true => host.remove(&path),
                false => {
                    host.make_dirs(path.parent().unwrap_or(&path), Permissions::mode(0o755))?;
                    let wanted =
                        if host.is_file(&path) { Permissions::KEEP } else { Permissions::mode(mode) };
                    host.replace_file(&path, (lines.join("\n") + "\n").as_bytes(), wanted)
                }
            })
        };
        Ok(has_work.then(|| Self { diff: shown, write: Box::new(write) }))
    }
}

/// What configuring an interface makes, for the later states of a dry run.
pub(super) fn configuration_of(name: &str) -> Creation {
    Creation::named("interface", name)
}

fn unconfigured(name: &str) -> Error {
    error!("{name} has no configuration of its own")
        .hint("give it one with `network.managed` first")
        .lacking(configuration_of(name))
}

/// A manager's commands return before it has acted, and succeed even if it then cannot.
pub(super) fn await_kernel(lacking: impl Fn() -> Result<Option<String>>, style: Style) -> Result<()> {
    let began = Instant::now();
    while let Some(lack) = lacking()? {
        if began.elapsed() > PATIENCE {
            return Err(
                error!("{} has the settings, but {lack}", style.name()).hint("see its log with journalctl")
            );
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}
