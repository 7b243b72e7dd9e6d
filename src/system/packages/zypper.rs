use std::cmp::Ordering;
use std::collections::BTreeMap;

use camino::Utf8Path;

use super::lock_wait::{Lock, explained};
use super::{Family, Inventory, Offer, Options, PackageManager, Profile, Target, check_names, flags, rpm};
use crate::error::Result;
use crate::system::process::{Command, Output};
use crate::system::{Reader, Writer};
use crate::value::Map;

pub(super) struct Zypper;

static PROFILE: Profile = Profile {
    family: Family::Zypper,
    file_suffix: ".rpm",
    sources: &["/etc/zypp/repos.d", "/etc/zypp/services.d"],
    index: "/var/cache/zypp/raw",
    downloads: &["/var/cache/zypp/packages"],
};

const LOCK: Lock = Lock { held: &["System management is locked", rpm::LOCKED], begun: &["scriptlet"] };

const NO_REPOSITORIES: i32 = 6;
const NOT_FOUND: i32 = 104;

fn zypper(options: &Options) -> Command {
    Command::new("zypper")
        .envs(options.environment.iter().cloned())
        .args(["--non-interactive", "--no-abbrev"])
        .args(flags([(options.skip_verify, "--no-gpg-checks")]))
}

/// A verb that works from the index as it is.
fn verb(name: &str, options: &Options) -> Command {
    let repository = if matches!(name, "install" | "dist-upgrade") { "--from" } else { "--repo" };
    zypper(options)
        .args(["--no-refresh", name])
        .args(options.from_repo.iter().map(|from| format!("{repository}={from}")))
}

/// Statuses from 100 to 103 are news (updates are waiting, a reboot is due), and 106 is a repository left out.
fn judged(output: Output, also: i32) -> Result<Output> {
    if matches!(output.code, 100..=103 | 106) || output.code == also { Ok(output) } else { explained(output) }
}

fn query(host: &Reader, command: &Command, also: i32) -> Result<String> {
    Ok(judged(LOCK.wait(&|| host.query(command))?, also)?.stdout)
}

fn change(host: &Writer, command: &Command) -> Result<()> {
    host.keeping_index(|| judged(LOCK.wait(&|| host.execute(command))?, 0)).map(drop)
}

/// The name, with a foreign architecture, and one more column of each row of a table.
fn column(host: &Reader, table: &str, heading: &str) -> Result<Vec<(String, String)>> {
    let inventory = host.packages()?;
    let mut rows =
        table.lines().filter(|line| line.contains(" | ")).map(|line| line.split('|').map(str::trim));
    let headings: Vec<_> = rows.next().into_iter().flatten().collect();
    let cells = rows.filter_map(|row| {
        let cell = |wanted| {
            headings.iter().zip(row.clone()).find(|(name, _)| **name == wanted).map(|(_, cell)| cell)
        };
        let name = format!("{}.{}", cell("Name")?, cell("Arch")?);
        Some((inventory.normal(&name).to_owned(), rpm::plain(cell(heading)?).to_owned()))
    });
    Ok(cells.collect())
}

impl Writer {
    /// Fetches one repository's index, and trusts the key that signed it.
    pub fn trust_zypper_repository(&self, alias: &str) -> Result<()> {
        change(self, &zypper(&Options::default()).args(["--gpg-auto-import-keys", "refresh", "--", alias]))
    }
}

impl PackageManager for Zypper {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn inventory(&self, host: &Reader) -> Result<Inventory> {
        let mut inventory = rpm::read(host)?;
        let locks = host.read_text(Utf8Path::new("/etc/zypp/locks"))?.unwrap_or_default();
        inventory
            .mark_held(locks.lines().filter_map(|line| Some(line.strip_prefix("solvable_name:")?.trim())));
        Ok(inventory)
    }

    fn compare(&self, one: &str, other: &str) -> Ordering {
        rpm::compare(one, other)
    }

    fn offers(&self, host: &Reader, names: &[&str], options: &Options) -> Result<BTreeMap<String, Offer>> {
        check_names(names)?;
        let mut offers = BTreeMap::<_, Offer>::new();
        if options.every_version {
            let search =
                verb("search", options).args(["--details", "--match-exact", "--type=package"]).args(names);
            for (name, version) in column(host, &query(host, &search, NOT_FOUND)?, "Version")? {
                offers.entry(name).or_default().add(&version, rpm::compare);
            }
            return Ok(offers);
        }
        // Only `info` weighs priorities and vendors.
        let mut name = "";
        let details = query(host, &verb("info", options).args(names), NOT_FOUND)?;
        for (label, value) in details.lines().filter_map(|line| line.split_once(':')) {
            match label.trim_end() {
                "Name" => name = value.trim(),
                "Version" => {
                    offers.entry(name.into()).or_default().add(rpm::plain(value.trim()), rpm::compare)
                }
                _ => {}
            }
        }
        Ok(offers)
    }

    fn upgrades(&self, host: &Reader, options: &Options) -> Result<BTreeMap<String, String>> {
        let table = query(host, &verb("list-updates", options), NO_REPOSITORIES)?;
        let (upgrades, inventory) = (column(host, &table, "Available Version")?, host.packages()?);
        Ok(upgrades.into_iter().filter(|(name, _)| !inventory.is_held(name)).collect())
    }

    fn identify(&self, host: &Reader, file: &Utf8Path) -> Result<(String, String)> {
        rpm::identify(host, file)
    }

    fn refresh(&self, host: &Reader) -> Result<Map> {
        query(host, &zypper(&Options::default()).arg("refresh"), NO_REPOSITORIES).map(|_| Map::new())
    }

    fn install(&self, host: &Writer, targets: &[Target], options: &Options) -> Result<()> {
        let command = verb("install", options).arg("--auto-agree-with-licenses").args(flags([
            (options.downgrade, "--oldpackage"),
            (options.reinstall, "--force"),
            (options.download_only, "--download-only"),
            (options.recommends == Some(true), "--recommends"),
            (options.recommends == Some(false), "--no-recommends"),
        ]));
        change(host, &command.args(targets.iter().map(Target::word)))
    }

    fn remove(&self, host: &Writer, targets: &[Target], _purge: bool, options: &Options) -> Result<()> {
        change(host, &verb("remove", options).args(targets.iter().map(Target::word)))
    }

    fn upgrade(&self, host: &Writer, options: &Options) -> Result<()> {
        let command = verb(if options.full_upgrade { "dist-upgrade" } else { "update" }, options);
        change(host, &command.arg("--auto-agree-with-licenses"))
    }

    fn hold(&self, host: &Writer, names: &[&str], held: bool) -> Result<()> {
        change(host, &verb(if held { "addlock" } else { "removelock" }, &Options::default()).args(names))
    }
}
