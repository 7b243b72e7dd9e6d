use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use camino::Utf8Path;

use super::{Inventory, Offer, Options, Origin, PackageManager, Target, dpkg};
use crate::error::{Result, error};
use crate::system::process::{Command, Output};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};

pub(super) struct Apt;

/// Long enough for the unattended upgrade that follows a cloud host's first boot.
const LOCK_PATIENCE: Duration = Duration::from_secs(15 * 60);

const NO_QUESTIONS: [(&str, &str); 4] = [
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("APT_LISTBUGS_FRONTEND", "none"),
    ("APT_LISTCHANGES_FRONTEND", "none"),
    ("UCF_FORCE_CONFFOLD", "1"),
];

const SOURCES: &[&str] =
    &["/etc/apt/sources.list", "/etc/apt/sources.list.d", "/etc/apt/keyrings", "/etc/apt/trusted.gpg.d"];

/// Other systems can have dpkg as a tool, with an empty database.
pub(super) fn is_in_use(host: &Reader) -> bool {
    host.followed(Path::new(dpkg::STATUS)).is_ok_and(|status| status.is_some_and(|status| status.size > 0))
}

/// apt reads patterns in names, and a trailing `-` as "remove it".
fn check_names(names: &[&str]) -> Result<()> {
    let is_plain = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && !name.ends_with('-')
            && name.chars().all(|character| character.is_ascii_alphanumeric() || "+-.:_".contains(character))
    };
    names.iter().find(|name| !is_plain(name)).map_or(Ok(()), |name| {
        Err(error!("'{name}' is not the name of a package")
            .hint("list several under `pkgs`, with no wildcard"))
    })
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
    let flags = [
        (options.skip_verify, "--allow-unauthenticated"),
        (options.recommends == Some(true), "--install-recommends"),
        (options.recommends == Some(false), "--no-install-recommends"),
        (options.reinstall, "--reinstall"),
        (options.downgrade, "--allow-downgrades"),
        (options.force, "--force-yes"),
    ];
    apt("apt-get", options)
        .arg("-y")
        .args(
            conflicts
                .iter()
                .flat_map(|choice| ["-o".to_owned(), format!("DPkg::Options::=--force-{choice}")]),
        )
        .args(flags.into_iter().filter_map(|(wanted, flag)| wanted.then_some(flag)))
}

/// Tries again while another program has a lock. apt's own time-out covers only one of its locks.
fn patiently(run: impl Fn() -> Result<Output>) -> Result<Output> {
    let started = Instant::now();
    let shows = |text: &str, signs: [&str; 2]| signs.iter().any(|sign| text.contains(sign));
    loop {
        let output = run()?;
        let is_locked = shows(&output.stderr, ["Could not get lock", "locked by another process"]);
        // Once dpkg is at work, such a complaint comes from a package's own script.
        let has_begun = shows(&output.stdout, ["(Reading database", "Setting up "]);
        if output.succeeded() || !is_locked || has_begun || started.elapsed() > LOCK_PATIENCE {
            return explained(output);
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}

/// apt gives the reason for many failures on standard output, and only the verdict on standard error.
fn explained(mut output: Output) -> Result<Output> {
    if !output.succeeded() {
        output.stderr.insert_str(0, &output.stdout);
    }
    output.checked()
}

fn change(host: &Writer, command: &Command) -> Result<()> {
    host.keeping_index(|| patiently(|| host.execute(command))).map(drop)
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
    fn inventory(&self, host: &Reader) -> Result<Arc<Inventory>> {
        host.cached(|| dpkg::read(host))
    }

    fn compare(&self, one: &str, other: &str) -> Ordering {
        dpkg::compare(one, other)
    }

    fn offers(&self, host: &Reader, names: &[&str], options: &Options) -> Result<BTreeMap<String, Offer>> {
        check_names(names)?;
        let output = host.query(&apt("apt-cache", options).args(["policy", "--"]).args(names))?.checked()?;
        Ok(parse_policy(&output.stdout))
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

    fn file_suffix(&self) -> &'static str {
        ".deb"
    }

    fn identify(&self, host: &Reader, file: &Utf8Path) -> Result<(String, String)> {
        let control =
            host.query(&Command::new("dpkg-deb").args(["--field", "--", file.as_str()]))?.checked()?;
        let field = |name| dpkg::field(&control.stdout, name);
        Ok((format!("{}:{}", field("Package"), field("Architecture")), field("Version").to_owned()))
    }

    fn index_paths(&self) -> (&'static [&'static str], &'static str) {
        (SOURCES, "/var/lib/apt/lists")
    }

    fn refresh(&self, host: &Reader) -> Result<Map> {
        let output = patiently(|| host.query(&apt("apt-get", &Options::default()).arg("update")))?;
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
        let words = targets.iter().map(|Target { name, origin }| match origin {
            Origin::Candidate => name.clone(),
            Origin::Version(version) => format!("{name}={version}"),
            Origin::File(path) => path.to_string(),
        });
        change(host, &apt_get(options).args(["install", "--"]).args(words))
    }

    fn remove(&self, host: &Writer, names: &[&str], purge: bool, options: &Options) -> Result<()> {
        change(host, &apt_get(options).args([if purge { "purge" } else { "remove" }, "--"]).args(names))
    }

    fn upgrade(&self, host: &Writer, options: &Options) -> Result<()> {
        change(host, &apt_get(options).arg(upgrade_verb(options)))
    }

    fn hold(&self, host: &Writer, names: &[&str], held: bool) -> Result<()> {
        check_names(names)?;
        change(host, &Command::new("apt-mark").args([if held { "hold" } else { "unhold" }, "--"]).args(names))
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
