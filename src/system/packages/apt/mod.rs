//! apt, as Debian and Ubuntu have it.

mod downloads;
mod excerpt;
mod graph;
pub(super) mod lists;
mod triggers;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::Path;

use camino::Utf8Path;

pub(super) use excerpt::Excerpt;

use self::excerpt::Purpose;
use super::lock_wait::{Lock, explained};
use super::{
    Family, Inventory, Offer, Options, Origin, PackageManager, Profile, Reach, Target, check_names, dpkg,
    flags,
};
use crate::error::Result;
use crate::sync::locked;
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};

pub(super) struct Apt;

const NO_QUESTIONS: [(&str, &str); 4] = [
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("APT_LISTBUGS_FRONTEND", "none"),
    ("APT_LISTCHANGES_FRONTEND", "none"),
    ("UCF_FORCE_CONFFOLD", "1"),
];

static PROFILE: Profile = Profile {
    family: Family::Apt,
    file_suffix: ".deb",
    sources: &[
        "/etc/apt/sources.list",
        "/etc/apt/sources.list.d",
        "/etc/apt/keyrings",
        "/etc/apt/trusted.gpg",
        "/etc/apt/trusted.gpg.d",
    ],
    index: "/var/lib/apt/lists",
    downloads: &["/var/cache/apt/archives"],
};

/// apt's own time-out covers only one of its locks.
const LOCK: Lock = Lock {
    held: &["Could not get lock", "locked by another process"],
    begun: &["(Reading database", "Setting up "],
};

/// Other systems can have dpkg as a tool, with an empty database.
pub(super) fn is_in_use(host: &Reader) -> bool {
    host.followed(Path::new(dpkg::STATUS)).is_ok_and(|status| status.is_some_and(|status| status.size > 0))
}

fn apt(program: &str, options: &Options) -> Command {
    Command::new(program)
        .envs(options.environment.iter().cloned())
        .envs(NO_QUESTIONS)
        .args(["-q", "-o", "APT::Cmd::Pattern-Only=true"])
        .args(
            options
                .from_repo
                .iter()
                .flat_map(|release| ["-o".to_owned(), format!("APT::Default-Release={release}")]),
        )
}

fn apt_get(options: &Options) -> Command {
    let conflicts: &[_] = if options.new_configuration { &["confnew"] } else { &["confold", "confdef"] };
    let choices = [
        (options.skip_verify, "--allow-unauthenticated"),
        (options.recommends == Some(true), "--install-recommends"),
        (options.recommends == Some(false), "--no-install-recommends"),
        (options.reinstall, "--reinstall"),
        (options.download_only, "--download-only"),
        (options.downgrade, "--allow-downgrades"),
        (options.force, "--force-yes"),
        (options.spares_others, "--no-remove"),
    ];
    apt("apt-get", options)
        .arg("-y")
        .args(
            conflicts
                .iter()
                .flat_map(|choice| ["-o".to_owned(), format!("DPkg::Options::=--force-{choice}")]),
        )
        .args(flags(choices))
}

fn upgrade_verb(options: &Options) -> &'static str {
    if options.full_upgrade { "dist-upgrade" } else { "upgrade" }
}

pub(super) fn parse_policy(text: &str) -> BTreeMap<String, Offer> {
    let mut offers: Vec<(String, Offer)> = Vec::new();
    for line in text.lines() {
        if let Some(name) = line.strip_suffix(':').filter(|name| !name.starts_with(' ')) {
            offers.push((name.to_owned(), Offer::default()));
        } else if let Some((_, offer)) = offers.last_mut() {
            match line.trim_start_matches([' ', '*']).split(' ').collect::<Vec<_>>()[..] {
                ["Candidate:", version] => {
                    offer.candidate = (version != "(none)").then(|| version.to_owned())
                }
                // A version is `VERSION PRIORITY`, and each of its sources `PRIORITY ADDRESS`.
                [version, priority, ..] if !version.ends_with(':') && priority.parse::<i32>().is_ok() => {
                    offer.versions.push(version.to_owned());
                }
                _ => {}
            }
        }
    }
    offers.into_iter().collect()
}

impl PackageManager for Apt {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn inventory(&self, host: &Reader) -> Result<Inventory> {
        dpkg::read(host)
    }

    fn compare(&self, one: &str, other: &str) -> Ordering {
        dpkg::compare(one, other)
    }

    fn offers(&self, host: &Reader, names: &[&str], options: &Options) -> Result<BTreeMap<String, Offer>> {
        check_names(names)?;
        let excerpt = Excerpt::covering(host, names, Purpose::Question);
        let policy = |command: Command| host.query(&command.args(["policy", "--"]).args(names))?.checked();
        let quick = excerpt.and_then(|excerpt| policy(excerpt.reading(apt("apt-cache", options))).ok());
        let mut offers = quick.map(|output| parse_policy(&output.stdout)).unwrap_or_default();
        // The whole index may know a name only because some other package mentions it.
        if !names.iter().all(|name| offers.contains_key(*name)) {
            offers = parse_policy(&policy(apt("apt-cache", options))?.stdout);
        }
        Ok(offers)
    }

    fn knows(&self, host: &Reader, names: &[&str]) -> bool {
        let excerpt = Excerpt::covering(host, names, Purpose::Install);
        excerpt.is_some_and(|excerpt| names.iter().all(|name| excerpt.graph.has(name)))
    }

    fn reach(&self, host: &Reader, names: &[&str]) -> Option<Reach> {
        Some(Excerpt::covering(host, names, Purpose::Install)?.graph.reach(names, &*host.packages().ok()?))
    }

    fn finish(&self, host: &Writer) -> Result<()> {
        triggers::run_idle(host)
    }

    fn upgrades(&self, host: &Reader, options: &Options) -> Result<BTreeMap<String, String>> {
        let output = explained(host.query(&apt_get(options).args(["--simulate", upgrade_verb(options)]))?)?;
        // Inst NAME [OLD] (NEW RELEASE [ARCHITECTURE])
        let upgrades = output.stdout.lines().filter_map(|line| {
            let (name, rest) = line.strip_prefix("Inst ")?.split_once(' ')?;
            Some((name.to_owned(), rest.split_once('(')?.1.split(' ').next()?.to_owned()))
        });
        Ok(upgrades.collect())
    }

    fn identify(&self, host: &Reader, file: &Utf8Path) -> Result<(String, String)> {
        let control =
            host.query(&Command::new("dpkg-deb").args(["--field", "--", file.as_str()]))?.checked()?;
        let field = |name| dpkg::field(&control.stdout, name);
        Ok((format!("{}:{}", field("Package"), field("Architecture")), field("Version").to_owned()))
    }

    fn refresh(&self, host: &Reader) -> Result<Map> {
        locked(&host.package_outlook.0).forget_index();
        let output = LOCK.query(host, &apt("apt-get", &Options::default()).arg("update"))?;
        // Get:1 ADDRESS SUITE FILE [12 kB]
        let sources = output.stdout.lines().filter_map(|line| {
            let (verdict, source) = line.split_once(' ')?;
            let fetched = match verdict.split_once(':')?.0 {
                "Get" => Value::from(true),
                "Hit" => Value::None,
                "Ign" | "Err" => Value::from(false),
                _ => return None,
            };
            let sized = source.rsplit_once(" [").filter(|(_, size)| size.ends_with("B]"));
            Some((sized.map_or(source, |(source, _)| source), fetched))
        });
        Ok(sources.collect())
    }

    fn install(&self, host: &Writer, targets: &[Target], options: &Options) -> Result<()> {
        let install = |apt: Command| apt.args(["install", "--"]).args(targets.iter().map(Target::word));
        let names = Vec::from_iter(targets.iter().map(|target| target.name.as_str()));
        let has_file = targets.iter().any(|target| matches!(target.origin, Origin::File(_)));
        let excerpt =
            (!has_file && !options.download_only).then(|| Excerpt::covering(host, &names, Purpose::Install));
        if let Some(excerpt) = excerpt.flatten() {
            // Whether something must go is for the whole index to say, as is why a transaction cannot begin.
            let quick = excerpt.reading(apt_get(&Options { spares_others: true, ..options.clone() }));
            let quick = install(excerpt.putting_off_triggers(host, &names, quick));
            let loan = excerpt.lend_downloads(host, &names);
            let output = host.keeping_index(|| LOCK.wait(&|| host.execute(&quick)));
            loan.end(host, &excerpt);
            let output = output?;
            if output.succeeded() || LOCK.has_begun(&output) || LOCK.is_held(&output) {
                return explained(output).map(drop);
            }
        }
        LOCK.change(host, &install(apt_get(options)))
    }

    fn remove(&self, host: &Writer, targets: &[Target], purge: bool, options: &Options) -> Result<()> {
        LOCK.change(
            host,
            &apt_get(options)
                .args([if purge { "purge" } else { "remove" }, "--"])
                .args(targets.iter().map(Target::word)),
        )
    }

    fn upgrade(&self, host: &Writer, options: &Options) -> Result<()> {
        LOCK.change(host, &apt_get(options).arg(upgrade_verb(options)))
    }

    fn hold(&self, host: &Writer, names: &[&str], held: bool) -> Result<()> {
        LOCK.change(
            host,
            &Command::new("apt-mark").args([if held { "hold" } else { "unhold" }, "--"]).args(names),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_told_from_their_sources() {
        let offers = parse_policy(
            "tzdata:\n  Installed: 2023\n  Candidate: 2024\n  Version table:\n     2024 500 (phased 10%)\n        \
             500 http://deb.example stable/main amd64 Packages\n *** 2023 -1\n        100 /var/lib/dpkg/status\n\
             mta:\n  Installed: (none)\n  Candidate: (none)\n  Version table:\n",
        );
        let versions = vec!["2024".into(), "2023".into()];
        assert_eq!(offers["tzdata"], Offer { candidate: Some("2024".into()), versions });
        assert_eq!(offers["mta"], Offer::default());
    }
}
