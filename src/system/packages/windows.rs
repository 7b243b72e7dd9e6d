//! The programs of Windows: listed by the registry's Uninstall keys, and changed by their own installers.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use camino::Utf8Path;

use super::lock_wait::{PATIENCE, explained};
use super::runs::number;
use super::{Family, Inventory, Offer, Options, Origin, PackageManager, Profile, Target};
use crate::error::{Error, Result, error};
use crate::system::process::Command;
use crate::system::registry::{Data, Hive, Key};
use crate::system::{Reader, Writer};
use crate::value::Map;

pub(super) struct Windows;

static PROFILE: Profile =
    Profile { family: Family::Windows, file_suffix: ".msi", sources: &[], index: "", downloads: &[] };

const UNINSTALL: &str = r"SOFTWARE\Microsoft\Windows\CurrentVersion\Uninstall";

/// The statuses of an installer that succeeded, but has begun a restart or needs one.
pub(crate) const REBOOT_IS_DUE: [i32; 2] = [1641, 3010];
const ANOTHER_IS_RUNNING: i32 = 1618;

/// Many installers hand over to a copy of themselves, and end before it does.
const AFTERMATH: Duration = Duration::from_secs(30);

/// One key below Uninstall.
struct Program {
    name: String,
    version: String,
    /// The key's name, which for Windows Installer is the product's code.
    key: String,
    is_msi: bool,
    uninstaller: Option<String>,
    quiet_uninstaller: Option<String>,
}

fn programs(host: &Reader) -> Result<Vec<Program>> {
    let machine = Key::new(Hive::LocalMachine, UNINSTALL);
    let mut programs = Vec::new();
    for parent in [machine.clone(), machine.in_32bit_view(true), Key::new(Hive::CurrentUser, UNINSTALL)] {
        for key in host.registry_subkeys(&parent)? {
            let values = host.registry_values(&parent.child(&key))?;
            let value = |wanted: &str| {
                values.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, data)| data)
            };
            let text = |name| {
                value(name)?.as_text().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
            };
            // An update to a program names that as its parent.
            let Some(name) = text("DisplayName").filter(|_| text("ParentKeyName").is_none()) else {
                continue;
            };
            let number = || Some(value("DisplayVersion")?.as_number()?.to_string());
            programs.push(Program {
                name,
                version: text("DisplayVersion")
                    .or_else(number)
                    .map_or("Not Found".into(), |version| version.replace(", ", ".").replace(',', ".")),
                is_msi: key.starts_with('{')
                    && value("WindowsInstaller").and_then(Data::as_number) == Some(1),
                key,
                uninstaller: text("UninstallString"),
                quiet_uninstaller: text("QuietUninstallString"),
            });
        }
    }
    Ok(programs)
}

/// Orders numbers with dots between them, of which `1.0` and `1.0.0` are the same. `-beta` goes before a release.
pub(crate) fn compare_dotted(one: &str, other: &str) -> Ordering {
    fn key(version: &str) -> impl Ord {
        let version = version.split('+').next().unwrap_or_default();
        let (release, preview) = version.split_once('-').unwrap_or((version, ""));
        let mut numbers: Vec<_> = release.split('.').map(number).collect();
        numbers.truncate(numbers.iter().rposition(|(digits, _)| *digits > 0).map_or(0, |last| last + 1));
        (numbers, preview.is_empty(), preview.to_lowercase())
    }
    key(one).cmp(&key(other))
}

/// A command line as the registry has it, in which a path with spaces is often without quotes.
fn command_line(host: &Reader, line: &str) -> Command {
    let line = host.expand_variables(line);
    let (program, rest) = match line.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
        None => line.split_at(
            line.to_ascii_lowercase().find(".exe").map(|at| at + 4).or(line.find(' ')).unwrap_or(line.len()),
        ),
    };
    Command::new(program).maybe(Some(rest.trim()).filter(|rest| !rest.is_empty()), Command::raw_arg)
}

fn msiexec(action: &str, what: &str) -> Command {
    Command::new("msiexec").args([action, what, "/qn", "/norestart"])
}

fn no_repositories() -> Error {
    error!("on Windows, brine changes only the packages that are named")
        .hint("name them in `pkg.installed` or `pkg.latest`")
}

fn inventory(programs: &[Program]) -> Inventory {
    let mut inventory = Inventory { ignores_case: true, ..Inventory::default() };
    programs.iter().for_each(|program| inventory.add(&program.name, &program.version, compare_dotted));
    inventory
}

impl Writer {
    /// Runs an installer or an uninstaller, and waits for the list of programs to show that it `is_done`.
    pub fn run_installer(
        &self,
        command: Command,
        options: &Options,
        is_done: &dyn Fn(&Inventory) -> bool,
    ) -> Result<()> {
        run(self, command, options, &|programs| is_done(&inventory(programs)))
    }
}

fn run(
    host: &Writer,
    command: Command,
    options: &Options,
    is_done: &dyn Fn(&[Program]) -> bool,
) -> Result<()> {
    let flags = options.installer_flags.as_deref().filter(|flags| !flags.is_empty());
    let command = command.maybe(flags, Command::raw_arg).envs(options.environment.iter().cloned());
    let started = Instant::now();
    let mut output = host.execute(&command)?;
    while output.code == ANOTHER_IS_RUNNING && started.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_secs(1));
        output = host.execute(&command)?;
    }
    if REBOOT_IS_DUE.contains(&output.code) {
        options.reboot_is_due.store(true, std::sync::atomic::Ordering::Relaxed);
        host.note_reboot_is_due()?;
    } else {
        explained(output)?;
    }
    let ended = Instant::now();
    while !is_done(&programs(host)?) && ended.elapsed() < AFTERMATH {
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}

impl PackageManager for Windows {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn inventory(&self, host: &Reader) -> Result<Inventory> {
        Ok(inventory(&programs(host)?))
    }

    fn compare(&self, one: &str, other: &str) -> Ordering {
        compare_dotted(one, other)
    }

    fn offers(&self, _: &Reader, _: &[&str], _: &Options) -> Result<BTreeMap<String, Offer>> {
        Err(no_repositories())
    }

    fn upgrades(&self, _: &Reader, _: &Options) -> Result<BTreeMap<String, String>> {
        Err(no_repositories())
    }

    fn identify(&self, _: &Reader, _: &Utf8Path) -> Result<(String, String)> {
        Err(error!("an installer does not say what it holds"))
    }

    fn refresh(&self, _: &Reader) -> Result<Map> {
        Err(no_repositories())
    }

    fn install(&self, host: &Writer, targets: &[Target], options: &Options) -> Result<()> {
        for Target { name, origin } in targets {
            let Origin::File(file) = origin else { return Err(no_repositories()) };
            let entries = |programs: &[Program]| {
                programs.iter().map(|program| program.name.clone() + &program.version).collect::<Vec<_>>()
            };
            let before = entries(&programs(host)?);
            let done = if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("msi")) {
                run(
                    host,
                    msiexec("/i", &file.as_str().replace('/', r"\")).arg("ALLUSERS=1"),
                    options,
                    &|_| true,
                )
            } else {
                run(host, Command::new(file), options, &|now| options.reinstall || entries(now) != before)
            };
            done.map_err(|cause| cause.during(format_args!("the installer of {name}")))?;
        }
        Ok(())
    }

    fn remove(&self, host: &Writer, targets: &[Target], _purge: bool, options: &Options) -> Result<()> {
        let is_meant = |program: &Program| {
            let suits =
                |origin: &Origin| !matches!(origin, Origin::Version(version) if *version != program.version);
            targets.iter().any(|target| {
                target.name.to_lowercase() == program.name.to_lowercase() && suits(&target.origin)
            })
        };
        for program in programs(host)?.into_iter().filter(is_meant) {
            let is_gone = |now: &[Program]| !now.iter().any(|other| other.key == program.key);
            // A bundle takes its parts with it.
            if is_gone(&programs(host)?) {
                continue;
            }
            let command = match (&options.installer_flags, &program.quiet_uninstaller, &program.uninstaller) {
                _ if program.is_msi => msiexec("/x", &program.key),
                (Some(_), _, Some(line)) | (_, Some(line), _) => command_line(host, line),
                _ => {
                    return Err(error!("{} names no way to be removed without questions", program.name)
                        .hint("give `uninstall_flags`, such as /S"));
                }
            };
            run(host, command, options, &is_gone)
                .map_err(|cause| cause.during(format_args!("the uninstaller of {}", program.name)))?;
        }
        Ok(())
    }

    fn upgrade(&self, _: &Writer, _: &Options) -> Result<()> {
        Err(no_repositories())
    }

    fn hold(&self, _: &Writer, _: &[&str], _: bool) -> Result<()> {
        Err(crate::system::machine::meaningless("a hold"))
    }
}
