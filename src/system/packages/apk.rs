use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::io::Read;

use camino::Utf8Path;

use super::lock_wait::Lock;
use super::runs::{Number, number, take_run};
use super::{Family, Inventory, Offer, Options, PackageManager, Profile, Target, check_names, flags};
use crate::error::{OrFail, Result, error};
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::Map;

pub(super) struct Apk;

const CACHE: &str = "/var/cache/apk";

static PROFILE: Profile = Profile {
    family: Family::Apk,
    file_suffix: ".apk",
    sources: &["/etc/apk/repositories", "/etc/apk/repositories.d", "/etc/apk/keys"],
    index: CACHE,
    downloads: &[CACHE],
};

const LOCK: Lock = Lock { held: &["Unable to lock database"], begun: &["Executing "] };

fn apk(verb: &str, options: &Options) -> Command {
    Command::new("apk")
        .envs(options.environment.iter().cloned())
        .args([verb, "--no-progress"])
        .args(flags([(options.skip_verify, "--allow-untrusted")]))
        .args(options.from_repo.iter().flat_map(|address| ["--repository", address]))
}

/// The order of apk-package(5): numbers, a letter, suffixes such as `_rc1` or `_p2`, and `-rN`.
pub(super) fn compare(one: &str, other: &str) -> Ordering {
    const SUFFIXES: [&str; 10] = ["alpha", "beta", "pre", "rc", "", "cvs", "svn", "git", "hg", "p"];
    type Suffix<'a> = (Option<usize>, Number<'a>);
    fn key(version: &str) -> (Vec<Number<'_>>, &str, Vec<Suffix<'_>>) {
        let mut parts = version.split('_');
        let first = parts.next().unwrap_or_default();
        let numbers = first.trim_end_matches(|character: char| character.is_ascii_alphabetic());
        let suffixes = parts.chain([""]).map(|mut suffix| {
            let name = take_run(&mut suffix, char::is_ascii_alphabetic);
            (SUFFIXES.iter().position(|known| *known == name), number(suffix))
        });
        (numbers.split('.').map(number).collect(), &first[numbers.len()..], suffixes.collect())
    }
    fn parts(version: &str) -> (&str, Option<Number<'_>>) {
        version.rsplit_once("-r").map_or((version, None), |(version, build)| (version, Some(number(build))))
    }
    let (one, other) = (parts(one), parts(other));
    key(one.0)
        .cmp(&key(other.0))
        .then(one.1.zip(other.1).map_or(Ordering::Equal, |(one, other)| one.cmp(&other)))
}

/// The `.PKGINFO` of a package, which is a tar archive in several gzip streams.
fn description(file: impl Read) -> std::io::Result<String> {
    let mut text = String::new();
    for entry in tar::Archive::new(flate2::read::MultiGzDecoder::new(file)).entries()? {
        let entry = entry?;
        if *entry.path_bytes() == *b".PKGINFO" {
            entry.take(1 << 20).read_to_string(&mut text)?;
            break;
        }
    }
    Ok(text)
}

impl PackageManager for Apk {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn inventory(&self, host: &Reader) -> Result<Inventory> {
        let read = |path| host.read_text(Utf8Path::new(path)).map(Option::unwrap_or_default);
        let (database, mut inventory, mut name) = (read("/lib/apk/db/installed")?, Inventory::default(), "");
        for (field, value) in database.lines().filter_map(|line| line.split_once(':')) {
            match field {
                "P" => name = value,
                "V" => inventory.add(name, value, compare),
                "p" => {
                    inventory
                        .provided
                        .extend(value.split(' ').filter_map(|item| item.split('=').next()).map(String::from));
                }
                _ => {}
            }
        }
        // A package is held when the world asks for one version of it. `><` asks for one file.
        let world = read("/etc/apk/world")?;
        let pinned = world.split_whitespace().filter_map(|constraint| constraint.split_once('='));
        inventory.mark_held(pinned.filter_map(|(name, _)| name.split('@').next()));
        Ok(inventory)
    }

    fn compare(&self, one: &str, other: &str) -> Ordering {
        compare(one, other)
    }

    fn offers(&self, host: &Reader, names: &[&str], options: &Options) -> Result<BTreeMap<String, Offer>> {
        check_names(names)?;
        let output = LOCK.query(host, &apk("policy", options).args(names))?;
        let (mut offers, mut name, mut version) = (BTreeMap::<_, Offer>::new(), "", "");
        for line in output.stdout.lines() {
            if let Some(heading) = line.strip_suffix(" policy:") {
                name = heading;
            } else if let Some(source) = line.strip_prefix("    ") {
                // A tagged repository serves only those who ask for its tag.
                if !source.starts_with('@') {
                    offers.entry(name.to_owned()).or_default().add(version, compare);
                }
            } else {
                version = line.trim().trim_end_matches(':');
            }
        }
        Ok(offers)
    }

    fn upgrades(&self, host: &Reader, options: &Options) -> Result<BTreeMap<String, String>> {
        let output = LOCK.query(host, &apk("upgrade", options).arg("--simulate"))?;
        // (1/2) Upgrading NAME (OLD -> NEW)
        let upgrades = output.stdout.lines().filter_map(|line| {
            let (name, versions) = line.split_once(") Upgrading ")?.1.split_once(' ')?;
            let new = versions.split_once(" -> ")?.1.trim_end_matches(')');
            Some((name.split('@').next()?.to_owned(), new.to_owned()))
        });
        Ok(upgrades.collect())
    }

    fn identify(&self, host: &Reader, file: &Utf8Path) -> Result<(String, String)> {
        let text = description(host.open(file)?).or_fail(|| "the file is not an apk package")?;
        let field = |key| text.lines().find_map(|line| line.strip_prefix(key)).map(String::from);
        let found = field("pkgname = ").zip(field("pkgver = "));
        found.ok_or_else(|| error!("the file is not an apk package").hint("check the source"))
    }

    fn refresh(&self, host: &Reader) -> Result<Map> {
        LOCK.query(host, &apk("update", &Options::default())).map(|_| Map::new())
    }

    fn install(&self, host: &Writer, targets: &[Target], options: &Options) -> Result<()> {
        let words = targets.iter().map(Target::word);
        if options.download_only {
            return LOCK.change(host, &apk("fetch", options).args(["--output", CACHE]).args(words));
        }
        let inventory = host.packages()?;
        let names = targets.iter().map(|target| &target.name);
        let present: Vec<_> = names.filter(|name| inventory.version(name).is_some()).collect();
        let upgrade = flags([(!present.is_empty() && !options.reinstall, "--upgrade")]);
        LOCK.change(host, &apk("add", options).args(upgrade).args(words))?;
        if options.reinstall && !present.is_empty() {
            LOCK.change(host, &apk("fix", options).arg("--reinstall").args(present))?;
        }
        Ok(())
    }

    fn remove(&self, host: &Writer, targets: &[Target], purge: bool, options: &Options) -> Result<()> {
        LOCK.change(
            host,
            &apk("del", options).args(flags([(purge, "--purge")])).args(targets.iter().map(Target::word)),
        )
    }

    fn upgrade(&self, host: &Writer, options: &Options) -> Result<()> {
        LOCK.change(host, &apk("upgrade", options))
    }

    fn hold(&self, host: &Writer, names: &[&str], held: bool) -> Result<()> {
        let inventory = host.packages()?;
        let constraint = |name: &&str| match inventory.version(name) {
            None => Err(error!("{name} is not installed").hint("use `pkg.installed` with `hold: True`")),
            Some(version) => Ok(if held { format!("{name}={version}") } else { (*name).to_owned() }),
        };
        let constraints = names.iter().map(constraint).collect::<Result<Vec<_>>>()?;
        LOCK.change(host, &apk("add", &Options::default()).args(constraints))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_by_number_letter_suffix_and_build() {
        let rising = [
            "1.9-r0",
            "1.10_alpha-r0",
            "1.10_rc2-r0",
            "1.10-r2",
            "1.10-r10",
            "1.10_p1-r0",
            "1.10a-r0",
            "1.10.1-r0",
        ];
        assert!(rising.is_sorted_by(|one, other| compare(one, other).is_lt()));
        assert!(compare("1.10", "1.10-r2").is_eq());
    }
}
