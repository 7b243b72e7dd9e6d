//! Hosts for `brine test`, which last as long as it does: containers, or namespaces over a root folder.

mod container;
mod namespaces;
mod root_folder;
mod system;

use std::process::{Child, Command, Stdio};

use camino::Utf8Path;
pub(crate) use system::System;

use crate::error::{OrFail, Result, error};

/// Process 1 of either kind.
const INIT: &str = include_str!("init.sh");
const AWAIT_BOOT: &str = include_str!("await_boot.sh");

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Engine {
    Docker,
    Podman,
    Namespaces,
}

impl Engine {
    /// The first that answers.
    pub fn find() -> Self {
        let answers = |engine: &Self| output_of(&[engine.program(), "info"]).is_ok();
        [Self::Docker, Self::Podman].into_iter().find(answers).unwrap_or(Self::Namespaces)
    }

    fn program(self) -> &'static str {
        if self == Self::Podman { "podman" } else { "docker" }
    }
}

/// How one host is started, entered and removed.
struct Recipe {
    start: Vec<String>,
    enter: Vec<String>,
    remove: Vec<String>,
}

pub(crate) struct Order<'a> {
    pub system: &'a System,
    pub engine: Engine,
    pub hostname: &'a str,
    pub cache: &'a Utf8Path,
    pub is_kept: bool,
    /// Told of whatever takes long.
    pub tell: &'a dyn Fn(&str),
}

pub(crate) struct Host {
    /// As the roster's `exec`.
    pub enter: Vec<String>,
    pub remove: Vec<String>,
    is_kept: bool,
    /// Removes the host when its input closes, and so also if brine is killed.
    remover: Option<Child>,
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(String::from).into()
}

/// Fails with the end of what the program said.
fn output_of(words: &[impl AsRef<str>]) -> Result<String> {
    const LAST_LINES: usize = 8;
    let mut words = words.iter().map(AsRef::as_ref);
    let program = words.next().unwrap_or_default();
    let output = Command::new(program).args(words).stdin(Stdio::null()).output();
    let output = output.or_fail(|| format!("cannot run {program}")).map_err(|it| it.hint("install it"))?;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() {
        return Ok(stdout);
    }
    let said = Vec::from_iter(stdout.lines().chain(stderr.lines()));
    Err(error!("{program} failed:\n{}", said[said.len().saturating_sub(LAST_LINES)..].join("\n")))
}

#[cfg(unix)]
fn start_remover(remove: &[String]) -> Result<Option<Child>> {
    use std::os::unix::process::CommandExt;
    let mut shell = Command::new("/bin/sh");
    // In a group of its own, Ctrl-C does not reach it.
    shell.args(["-c", "read -r _; exec \"$@\"", "sh"]).args(remove).process_group(0);
    shell
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map(Some)
        .or_fail(|| "cannot run /bin/sh")
}

#[cfg(windows)]
fn start_remover(_: &[String]) -> Result<Option<Child>> {
    Ok(None)
}

impl Host {
    pub fn make(order: &Order) -> Result<Self> {
        let Recipe { start, enter, remove } = match (order.engine, &order.system.folder) {
            (Engine::Docker | Engine::Podman, None) => container::recipe(order)?,
            _ => namespaces::recipe(order)?,
        };
        let remover = if order.is_kept { None } else { start_remover(&remove)? };
        let mut host = Self { enter, remove, is_kept: false, remover };
        (order.tell)("starting the host");
        output_of(&start)?;
        output_of(&[host.enter.clone(), words(["/bin/sh", "-c", AWAIT_BOOT])].concat())?;
        host.is_kept = order.is_kept;
        Ok(host)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let is_gone = match &mut self.remover {
            _ if self.is_kept => true,
            // This closes its input.
            Some(remover) => remover.wait().is_ok_and(|status| status.success()),
            None => output_of(&self.remove).is_ok(),
        };
        if !is_gone {
            log::warn!("a throw-away host may be left; remove it with: {}", self.remove.join(" "));
        }
    }
}
