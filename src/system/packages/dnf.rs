//! dnf 4, dnf 5 and yum, through what their command lines have in common.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use camino::Utf8Path;

use super::lock_wait::{Lock, explained};
use super::{
    Family, Group, Inventory, Offer, Options, Origin, PackageManager, Profile, Target, check_names, flags,
    rpm,
};
use crate::error::{Result, error};
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::Map;

pub(super) struct Dnf;

pub(crate) const DNF_FOLDERS: &[&str] = &["/etc/yum.repos.d", "/etc/yum/repos.d", "/etc/distro.repos.d"];

static PROFILE: Profile = Profile {
    family: Family::Dnf,
    file_suffix: ".rpm",
    sources: DNF_FOLDERS,
    index: "/var/cache/dnf",
    downloads: &["/var/cache/dnf", "/var/cache/libdnf5", "/var/cache/yum"],
};

/// dnf 4 and yum wait for their own locks, but not for rpm's.
const LOCK: Lock = Lock {
    held: &[rpm::LOCKED, "Failed to obtain rpm transaction lock", "Another app is currently holding"],
    begun: &["scriptlet"],
};

const VERSION_LOCKS: [&str; 3] = [
    "/etc/dnf/plugins/versionlock.list",
    "/etc/yum/pluginconf.d/versionlock.list",
    "/etc/dnf/versionlock.toml",
];

fn program(host: &Reader) -> &'static str {
    ["dnf", "dnf5"].into_iter().find(|name| host.which(name).is_some()).unwrap_or("yum")
}

fn is_yum(host: &Reader) -> bool {
    program(host) == "yum"
}

fn is_dnf5(host: &Reader) -> bool {
    host.which(program(host)).is_some_and(|dnf| host.real_path(dnf).is_ok_and(|real| real.ends_with("dnf5")))
}

fn dnf(host: &Reader, options: &Options) -> Command {
    let mut command =
        Command::new(program(host)).envs(options.environment.iter().cloned()).arg("-y").args(flags([
            (options.skip_verify, "--nogpgcheck"),
            (options.recommends == Some(true), "--setopt=install_weak_deps=True"),
            (options.recommends == Some(false), "--setopt=install_weak_deps=False"),
        ]));
    if let Some(repository) = &options.from_repo {
        command = command.args(["--disablerepo=*".into(), format!("--enablerepo={repository}")]);
    }
    let applies = |name: &str| options.from_repo.is_none() || !name.ends_with("repo");
    let spell = |(name, value): &(&str, String)| match *name {
        "disableexcludes" if is_dnf5(host) => {
            format!("--setopt=disable_excludes={}", if value == "all" { "*" } else { value })
        }
        _ => format!("--{name}={value}"),
    };
    command.args(options.dnf.iter().filter(|(name, _)| applies(name)).map(spell))
}

/// The names and versions in rows of `NAME.ARCH VERSION REPOSITORY`, which yum wraps when they are long.
fn listed<'a>(text: &'a str, inventory: &Inventory) -> Vec<(&'a str, &'a str)> {
    let (mut rows, mut words, mut is_replaced) = (Vec::new(), Vec::new(), false);
    let is_row =
        |line: &&str| line.starts_with(' ') || line.split(' ').next().is_some_and(|name| name.contains('.'));
    for line in text.lines().filter(is_row) {
        // Below a package that obsoletes others, those stand indented.
        if words.is_empty() {
            is_replaced = line.starts_with(' ');
        }
        words.extend(line.split_whitespace());
        if let [name, version, _, ..] = words[..] {
            rows.extend((!is_replaced).then(|| (inventory.normal(name), rpm::plain(version))));
            words.clear();
        }
    }
    rows
}

/// `NAME-0:1.2-3.*` from dnf 4, `0:NAME-1.2-3.*` from yum, or `name = "NAME"` from dnf 5.
fn locked_name(line: &str) -> Option<&str> {
    if let Some(quoted) = line.strip_prefix("name = ") {
        return Some(quoted.trim_matches('"'));
    }
    let epoch = line.split_once(':').filter(|(epoch, _)| epoch.parse::<u32>().is_ok());
    epoch.map_or(line, |(_, rest)| rest).rsplitn(3, '-').nth(2)
}

/// The architecture of a foreign package goes after its version.
fn word(target: &Target, is_yum: bool) -> String {
    const FOREIGN: [&str; 8] = ["i386", "i486", "i586", "i686", "x86_64", "armv7hl", "ppc", "s390"];
    match (&target.origin, target.name.rsplit_once('.')) {
        (Origin::Version(version), Some((name, architecture))) if FOREIGN.contains(&architecture) => {
            format!("{name}-{version}.{architecture}")
        }
        // yum knows an epoch only together with an architecture.
        (Origin::Version(version), _) if is_yum => {
            format!("{}-{}", target.name, version.split_once(':').map_or(&**version, |(_, rest)| rest))
        }
        (Origin::Version(version), _) => format!("{}-{version}", target.name),
        _ => target.word(),
    }
}

/// The members under each heading of `group info`, such as "mandatory packages" or "optional groups".
fn members(text: &str) -> Vec<(String, &str)> {
    let (mut heading, mut members) = (String::new(), Vec::new());
    for line in text.lines() {
        // dnf 5 has the first member beside its heading, and a colon before each.
        let (label, member) = line.split_once(':').unwrap_or(("", line));
        if !label.trim().is_empty() {
            heading = label.trim().to_lowercase();
        }
        let member = member.trim().trim_start_matches(['=', '+', '-']);
        if !member.is_empty() {
            members.push((heading.clone(), member));
        }
    }
    members
}

impl PackageManager for Dnf {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn inventory(&self, host: &Reader) -> Result<Inventory> {
        let mut inventory = rpm::read(host)?;
        for file in VERSION_LOCKS {
            let locks = host.read_text(Utf8Path::new(file))?.unwrap_or_default();
            inventory.mark_held(locks.lines().filter_map(locked_name));
        }
        Ok(inventory)
    }

    fn compare(&self, one: &str, other: &str) -> Ordering {
        rpm::compare(one, other)
    }

    fn offers(&self, host: &Reader, names: &[&str], options: &Options) -> Result<BTreeMap<String, Offer>> {
        check_names(names)?;
        let inventory = host.packages()?;
        let sees_past_holds = options.update_holds && names.iter().any(|name| inventory.is_held(name));
        let command = dnf(host, options)
            .args(flags([(sees_past_holds, "--disableplugin=versionlock")]))
            .args(["--quiet", "list"])
            .args(flags([(options.every_version, "--showduplicates")]))
            .args(names);
        let output = LOCK.wait(&|| host.query(&command))?;
        let mut offers = BTreeMap::<_, Offer>::new();
        // Under `--quiet`, dnf 5 may say nothing at all.
        let is_silent =
            output.code == 1 && output.stderr.trim().is_empty() && output.stdout.trim().is_empty();
        if is_silent || output.stderr.to_lowercase().contains("no matching packages") {
            return Ok(offers);
        }
        for (name, version) in listed(&explained(output)?.stdout, &inventory) {
            offers.entry(name.to_owned()).or_default().add(version, rpm::compare);
        }
        Ok(offers)
    }

    fn upgrades(&self, host: &Reader, options: &Options) -> Result<BTreeMap<String, String>> {
        const SOME_ARE_WAITING: i32 = 100;
        // A quiet yum may list nothing. Otherwise a blank line ends what it says about its plugins and mirrors.
        let command = dnf(host, options).args(flags([(!is_yum(host), "--quiet")])).arg("check-update");
        let output = LOCK.wait(&|| host.query(&command))?;
        let (is_waiting, inventory) = (output.code == SOME_ARE_WAITING, host.packages()?);
        let text = if is_waiting { output.stdout } else { explained(output).map(|_| String::new())? };
        let rows = text.split_once("\n\n").filter(|_| is_yum(host)).map_or(&*text, |(_, rows)| rows);
        let mut upgrades = listed(rows, &inventory);
        if is_waiting && upgrades.is_empty() {
            return Err(
                error!("upgrades are waiting, but `check-update` names none").hint("run it on the host")
            );
        }
        // dnf 5 does not count a package that would only replace another.
        let replaces = is_dnf5(host) && options.dnf.iter().all(|(_, setting)| setting != "obsoletes=False");
        let ask = || host.query(&dnf(host, options).args(["--quiet", "list", "--obsoletes"]));
        let replacing = replaces.then(ask).transpose()?.map(|output| output.stdout).unwrap_or_default();
        upgrades.extend(listed(&replacing, &inventory));
        let upgrades = upgrades.into_iter().filter(|(name, _)| !name.ends_with(".src"));
        Ok(upgrades.map(|(name, version)| (name.to_owned(), version.to_owned())).collect())
    }

    fn group(&self, host: &Reader, name: &str, options: &Options) -> Result<Group> {
        let (mut group, mut names, mut next) = (Group::default(), vec![name.to_owned()], 0);
        while let Some(name) = names.get(next).cloned() {
            next += 1;
            if name.starts_with('-') {
                return Err(error!("'{name}' is not the name of a group").hint("see `dnf group list`"));
            }
            let about = |kind| LOCK.query(host, &dnf(host, options).args(["--quiet", kind, "info", &name]));
            let output = match about("group") {
                Ok(output) if !members(&output.stdout).is_empty() => output,
                _ if is_dnf5(host) => about("environment")?,
                other => other?,
            };
            let members = members(&output.stdout);
            if members.is_empty() {
                return Err(error!("no repository has a group named {name}").hint("see `dnf group list`"));
            }
            for (heading, member) in members {
                let list = match heading.as_str() {
                    "mandatory packages" => &mut group.mandatory,
                    "default packages" => &mut group.default,
                    "optional packages" => &mut group.optional,
                    "conditional packages" => &mut group.conditional,
                    "mandatory groups" | "required groups" | "default groups" => &mut names,
                    _ => continue,
                };
                if !list.iter().any(|known| known == member) {
                    list.push(member.to_owned());
                }
            }
        }
        Ok(group)
    }

    fn identify(&self, host: &Reader, file: &Utf8Path) -> Result<(String, String)> {
        rpm::identify(host, file)
    }

    fn refresh(&self, host: &Reader) -> Result<Map> {
        let quiet = || dnf(host, &Options::default()).arg("--quiet");
        if is_yum(host) {
            LOCK.query(host, &quiet().args(["clean", "expire-cache"]))?;
            LOCK.query(host, &quiet().args(["makecache", "fast"]))?;
        } else {
            LOCK.query(host, &quiet().args(["--refresh", "makecache"]))?;
        }
        Ok(Map::new())
    }

    /// Each command then fetches the repositories that it uses, so that one which it disables may be out of reach.
    fn renew(&self, host: &Reader) -> Result<Map> {
        let expire = dnf(host, &Options::default()).args(["--quiet", "clean", "expire-cache"]);
        LOCK.query(host, &expire).map(|_| Map::new())
    }

    fn install(&self, host: &Writer, targets: &[Target], options: &Options) -> Result<()> {
        let inventory = host.packages()?;
        let mut transactions = BTreeMap::<_, Vec<_>>::new();
        for target in targets {
            let new = match &target.origin {
                Origin::Candidate => None,
                Origin::Version(version) => Some(version.clone()),
                Origin::File(file) => Some(rpm::identify(host, file)?.1),
            };
            let order = |old| new.as_ref().map_or(Ordering::Equal, |new| rpm::compare(new, old));
            let verb = match inventory.version(&target.name).map(order) {
                Some(Ordering::Equal) if options.reinstall => "reinstall",
                Some(Ordering::Less) if is_yum(host) => "downgrade",
                _ => "install",
            };
            transactions.entry(verb).or_default().push(word(target, is_yum(host)));
        }
        transactions.into_iter().try_for_each(|(verb, words)| {
            let command =
                dnf(host, options).arg(verb).args(flags([(options.download_only, "--downloadonly")]));
            LOCK.change(host, &command.args(words))
        })
    }

    fn remove(&self, host: &Writer, targets: &[Target], _purge: bool, options: &Options) -> Result<()> {
        let words = targets.iter().map(|target| word(target, is_yum(host)));
        LOCK.change(host, &dnf(host, options).arg("remove").args(words))
    }

    fn upgrade(&self, host: &Writer, options: &Options) -> Result<()> {
        LOCK.change(host, &dnf(host, options).arg("upgrade"))
    }

    fn hold(&self, host: &Writer, names: &[&str], held: bool) -> Result<()> {
        // yum matches what is to be deleted against whole entries.
        let entry =
            |name: &&str| if !held && is_yum(host) { format!("*:{name}-[0-9]*") } else { (*name).to_owned() };
        let command =
            dnf(host, &Options::default()).args(["versionlock", if held { "add" } else { "delete" }]);
        LOCK.change(host, &command.args(names.iter().map(entry))).map_err(|cause| {
            cause.hint("holds need the package python3-dnf-plugin-versionlock, or yum-plugin-versionlock")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layouts_of_yum_and_dnf_5_are_read() {
        let inventory = Inventory { native: vec![".x86_64".into()], ..Inventory::default() };
        let wrapped = "Available packages\nlong.name.x86_64\n     0:1-2   base\nz.i686 2:3-4 @extra\nObsoleting Packages\na.x86_64 1-1 b\n    old.x86_64 0-1 @b\n";
        assert_eq!(listed(wrapped, &inventory), [("long.name", "1-2"), ("z.i686", "2:3-4"), ("a", "1-1")]);
        let with_epoch = Target { name: "a".into(), origin: Origin::Version("2:3-4".into()) };
        assert_eq!([true, false].map(|is_yum| word(&with_epoch, is_yum)), ["a-3-4", "a-2:3-4"]);
        let locks = ["0:a-b-1.2-3.*", "a-b-0:1.2-3.*", "name = \"a-b\""];
        assert!(locks.iter().all(|line| locked_name(line) == Some("a-b")));
        let group = members("Default packages   : a\n                   : b\n Optional Packages:\n   =c\n");
        let kinds: Vec<_> = group.iter().map(|(heading, name)| (&heading[..7], *name)).collect();
        assert_eq!(kinds, [("default", "a"), ("default", "b"), ("optiona", "c")]);
    }
}
