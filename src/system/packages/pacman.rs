use std::cmp::Ordering;
use std::collections::BTreeMap;

use camino::Utf8Path;

use super::lock_wait::{Lock, explained};
use super::repositories::{Edits, Sections};
use super::runs::{Number, number, take_run};
use super::{
    Family, Group, Inventory, Offer, Options, Origin, PackageManager, Profile, Target, check_names, flags,
    rpm,
};
use crate::error::{Result, error};
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::Map;

pub(super) struct Pacman;

pub(crate) const PACMAN_FILE: &str = "/etc/pacman.conf";

static PROFILE: Profile = Profile {
    family: Family::Pacman,
    file_suffix: ".pkg.tar",
    sources: &[PACMAN_FILE, "/etc/pacman.d"],
    index: "/var/lib/pacman/sync",
    downloads: &["/var/cache/pacman/pkg"],
};

const LOCK: Lock = Lock { held: &["unable to lock database"], begun: &["Processing package changes"] };

fn pacman(operation: &str, options: &Options) -> Command {
    Command::new("pacman").envs(options.environment.iter().cloned()).args([
        operation,
        "--noconfirm",
        "--color=never",
    ])
}

fn configuration(host: &Reader) -> Result<Sections> {
    Ok(Sections::new(&Edits::default().read(host, Utf8Path::new(PACMAN_FILE))?, " = "))
}

/// pacman takes it for an error that there is no repository to ask.
fn ask(host: &Reader, command: &Command) -> Result<String> {
    if configuration(host)?.names().iter().all(|name| *name == "options") {
        return Ok(String::new());
    }
    Ok(LOCK.query(host, command)?.stdout)
}

/// pacman's nearest thing to a hold is `IgnorePkg`.
fn ignored(configuration: &Sections) -> Vec<String> {
    let lists = configuration.settings("options").into_iter().filter(|(key, _)| key == "IgnorePkg");
    lists.flat_map(|(_, names)| names.split_whitespace().map(String::from).collect::<Vec<_>>()).collect()
}

/// The order of vercmp(8): as rpm's, but letters straight after a number mark a version before the release.
pub(super) fn compare(one: &str, other: &str) -> Ordering {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Piece<'a> {
        Letters(&'a str),
        End,
        Number(Number<'a>),
    }
    /// Each with the length of the separator before it, which counts first.
    fn pieces(mut rest: &str) -> Vec<(usize, Piece<'_>)> {
        let mut pieces = Vec::new();
        loop {
            let gap = take_run(&mut rest, |character| !character.is_ascii_alphanumeric()).len();
            let Some(first) = rest.chars().next() else {
                pieces.push((gap, Piece::End));
                return pieces;
            };
            pieces.push(match first {
                '0'..='9' => (gap, Piece::Number(number(take_run(&mut rest, char::is_ascii_digit)))),
                _ => (gap, Piece::Letters(take_run(&mut rest, char::is_ascii_alphabetic))),
            });
        }
    }
    rpm::compare_by(one, other, |one, other| pieces(one).cmp(&pieces(other)))
}

impl PackageManager for Pacman {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn inventory(&self, host: &Reader) -> Result<Inventory> {
        let mut inventory = Inventory::default();
        let output = host.query(&pacman("-Qi", &Options::default()))?;
        // With nothing installed it fails without a word.
        let output = if output.stderr.contains("error:") { output.checked()? } else { output };
        let mut name = "";
        for (label, value) in output.stdout.lines().filter_map(|line| line.split_once(" : ")) {
            match label.trim_end() {
                "Name" => name = value,
                "Version" => inventory.add(name, value, compare),
                "Provides" if value != "None" => {
                    let provided = value.split_whitespace().filter_map(|provided| provided.split('=').next());
                    inventory.provided.extend(provided.map(String::from));
                }
                _ => {}
            }
        }
        inventory.mark_held(ignored(&configuration(host)?).iter().map(String::as_str));
        Ok(inventory)
    }

    fn compare(&self, one: &str, other: &str) -> Ordering {
        compare(one, other)
    }

    fn offers(&self, host: &Reader, names: &[&str], options: &Options) -> Result<BTreeMap<String, Offer>> {
        check_names(names)?;
        let output = ask(host, &pacman("-Sl", options).arg("--").args(&options.from_repo))?;
        let mut offers = BTreeMap::<_, Offer>::new();
        for line in output.lines() {
            if let [_repository, name, version, ..] = line.split(' ').collect::<Vec<_>>()[..]
                && names.contains(&name)
            {
                let offer = offers.entry(name.to_owned()).or_default();
                // The first repository wins, whatever its version.
                offer.candidate.get_or_insert_with(|| version.to_owned());
                offer.versions.push(version.to_owned());
            }
        }
        Ok(offers)
    }

    fn upgrades(&self, host: &Reader, options: &Options) -> Result<BTreeMap<String, String>> {
        let output = ask(host, &pacman("-Su", options).arg("--print-format=upgrade %n %v"))?;
        let upgrades = output.lines().filter_map(|line| line.strip_prefix("upgrade ")?.split_once(' '));
        Ok(upgrades.map(|(name, version)| (name.to_owned(), version.to_owned())).collect())
    }

    fn group(&self, host: &Reader, name: &str, options: &Options) -> Result<Group> {
        let output = host.query(&pacman("-Sgq", options).args(["--", name]))?;
        if output.stdout.is_empty() {
            return Err(error!("no repository has a group named {name}").hint("see `pacman -Sg`"));
        }
        Ok(Group {
            default: explained(output)?.stdout.lines().map(String::from).collect(),
            ..Group::default()
        })
    }

    fn identify(&self, host: &Reader, file: &Utf8Path) -> Result<(String, String)> {
        let output = host.query(&pacman("-Qp", &Options::default()).arg("--").arg(file))?.checked()?;
        let (name, version) = output.stdout.trim().split_once(' ').unwrap_or_default();
        Ok((name.to_owned(), version.to_owned()))
    }

    fn refresh(&self, host: &Reader) -> Result<Map> {
        ask(host, &pacman("-Sy", &Options::default())).map(|_| Map::new())
    }

    fn install(&self, host: &Writer, targets: &[Target], options: &Options) -> Result<()> {
        if options.skip_verify {
            return Err(error!("pacman has no `skip_verify`").hint("set the repository's `SigLevel`"));
        }
        let is_files = targets.iter().any(|target| matches!(target.origin, Origin::File(_)));
        let repository = options.from_repo.as_ref().map(|name| format!("{name}/")).unwrap_or_default();
        let command = pacman(if is_files { "-U" } else { "-S" }, options).args(flags([
            (!options.reinstall, "--needed"),
            (options.download_only, "--downloadonly"),
            (options.full_upgrade && !is_files, "--sysupgrade"),
        ]));
        LOCK.change(
            host,
            &command.arg("--").args(targets.iter().map(|target| repository.clone() + &target.word())),
        )
    }

    fn remove(&self, host: &Writer, targets: &[Target], purge: bool, options: &Options) -> Result<()> {
        LOCK.change(
            host,
            &pacman(if purge { "-Rs" } else { "-R" }, options)
                .arg("--")
                .args(targets.iter().map(Target::word)),
        )
    }

    fn upgrade(&self, host: &Writer, options: &Options) -> Result<()> {
        LOCK.change(host, &pacman("-Su", options))
    }

    fn hold(&self, host: &Writer, names: &[&str], held: bool) -> Result<()> {
        let mut configuration = configuration(host)?;
        let mut ignored = ignored(&configuration);
        ignored.retain(|name| !names.contains(&name.as_str()));
        ignored.extend(names.iter().filter(|_| held).map(|name| (*name).to_owned()));
        configuration.set(
            "options",
            "IgnorePkg",
            &Vec::from_iter((!ignored.is_empty()).then(|| ignored.join(" "))),
        );
        let mut edits = Edits::default();
        edits.rewrite(Utf8Path::new(PACMAN_FILE), configuration.text());
        host.keeping_repositories(|| edits.apply(host))
    }
}
