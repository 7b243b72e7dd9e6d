//! `ipset.*`: the kernel's sets of addresses.

use std::collections::HashSet;

use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::{Steps, in_server};
use crate::contract::{Apply, Family, Inspect, Risk, State, StateEntry, Verdict, state};
use crate::creation::Creation;
use crate::error::{Error, Result, error};
use crate::system::Reader;
use crate::system::process::Command;
use crate::value::{Value, map};

pub(super) static FAMILY: Family = Family { states: STATES, risk: Risk::Firewall, ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    state::<Absent>("ipset.absent"),
    state::<Flush>("ipset.flush"),
    state::<Present>("ipset.present"),
    state::<SetAbsent>("ipset.set_absent"),
    state::<SetPresent>("ipset.set_present"),
];

/// The options of `ipset create` that take no value.
const SWITCHES: [&str; 4] = ["comment", "counters", "forceadd", "skbinfo"];
const VALUED: [&str; 8] =
    ["range", "netmask", "timeout", "hashsize", "maxelem", "markmask", "size", "bucketsize"];

fn ipset(verb: &str, set: &str) -> Command {
    Command::new("ipset").args([verb, set])
}

fn subject(set: &str) -> String {
    format!("The set {set}")
}

/// A line of a set's header, such as `Type`. `None` if there is no such set.
fn header(host: &Reader, set: &str, field: &str) -> Result<Option<String>> {
    host.require_program("ipset", "ipset").map_err(|cause| cause.lacking(Creation::Unknown))?;
    if set.is_empty() || set.starts_with('-') {
        return Err(error!("'{set}' is not the name of a set").hint("start it with a letter"));
    }
    let names = host.query(&ipset("list", "-name"))?.checked()?;
    if names.stdout.lines().all(|name| name != set) {
        return Ok(None);
    }
    let listing = host.query(&ipset("list", set).arg("-terse"))?.checked()?.stdout;
    let value = listing.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(": "));
    Ok(Some(value.unwrap_or_default().to_owned()))
}

fn no_set(set: &str) -> Error {
    error!("there is no set {set}").hint("make it with ipset.set_present").lacking(in_server(&subject(set)))
}

arguments! {
    /// Ensures that a set exists.
    struct SetPresent {
        /// The set.
        name: String,
        /// Such as `hash:ip`.
        set_type: String,
        /// `ipv4` or `ipv6`.
        family: String = "ipv4",
        /// Options of `ipset create`, such as `timeout`. They count only when the set is made.
        .. options,
    }
}

impl State for SetPresent {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        let Self { name, set_type, .. } = self;
        let steps = Steps::new(subject(name));
        match header(on.host, name, "Type")? {
            Some(own) if own == *set_type => return steps.verdict(),
            Some(own) => {
                return Err(error!("the set {name} is a {own}").hint("remove it first, or rename it"));
            }
            None => {}
        }
        let family = match self.family.as_str() {
            "ipv4" | "ip4" => "inet",
            "ipv6" | "ip6" => "inet6",
            other => return Err(error!("there is no `family` '{other}'").hint("use ipv4 or ipv6")),
        };
        let has_family = set_type.starts_with("hash:") && set_type != "hash:mac";
        let mut create = ipset("create", name)
            .arg(set_type)
            .args(has_family.then_some(["family", family]).into_iter().flatten());
        for (option, value) in &self.options {
            create = match option.as_str() {
                Some(option) if SWITCHES.contains(&option) => {
                    create.args((*value != Value::Bool(false)).then_some(option))
                }
                Some(option) if VALUED.contains(&option) => create.args([option, &value.to_string()]),
                _ => return Err(error!("a set has no option `{option}`").hint("see ipset(8)")),
            };
        }
        steps.creating_it().running("made", map! { "locale" => name }, create).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that there is no such set. One that a rule uses keeps its entries, and the state fails.
    struct SetAbsent {
        /// The set.
        name: String,
        /// No effect: names are unique.
        _family: Option<String>,
    }
}

impl State for SetAbsent {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        let (name, steps) = (&self.name, Steps::new(subject(&self.name)));
        match header(on.host, name, "Type")? {
            Some(_) => steps.running("removed", map! { "locale" => name }, ipset("destroy", name)).verdict(),
            None => steps.verdict(),
        }
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a set is empty.
    struct Flush {
        /// The set.
        name: String,
        /// No effect: names are unique.
        _family: Option<String>,
    }
}

impl State for Flush {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        let (name, steps) = (&self.name, Steps::new(subject(&self.name)));
        match header(on.host, name, "Number of entries")?.ok_or_else(|| no_set(name))?.as_str() {
            "0" => steps.verdict(),
            _ => steps.running("emptied", map! { "locale" => name }, ipset("flush", name)).verdict(),
        }
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    struct Entries {
        /// The set.
        set_name: String,
        /// One entry or several, each perhaps with its options after a space.
        entry: Vec<String>,
        /// After how many seconds a new entry is dropped.
        timeout: NonEmpty<u32>,
        /// A comment for each new entry.
        comment: NonEmpty<String>,
        /// No effect: the set has its family.
        _family: Option<String>,
    }
}

impl Entries {
    /// The words of each entry that the set has, or else of each that it lacks.
    fn sorted_out(&self, host: &Reader, is_held: bool) -> Result<Vec<Vec<String>>> {
        if self.entry.is_empty() {
            return Err(error!("`entry` is required").hint("give an address, or a list of them"));
        }
        let saved = host.query(&ipset("save", &self.set_name))?.checked()?.stdout;
        let held: HashSet<_> =
            saved.lines().filter_map(|line| line.strip_prefix("add ")?.split(' ').nth(1)).collect();
        let has_networks = saved.split(' ').nth(2).is_some_and(|kind| kind.contains("net"));
        let mut found = Vec::new();
        for entry in &self.entry {
            let words = shlex::split(entry)
                .filter(|words| words.first().is_some_and(|first| !first.starts_with('-')));
            let words = words.ok_or_else(|| error!("'{entry}' is not an entry").hint("see ipset(8)"))?;
            let is_listed = held.contains(words[0].trim_end_matches("/32").trim_end_matches("/128"))
                || held.contains(words[0].as_str());
            let is_there = is_listed || self.has_other_spelling(host, &words[0], has_networks)?;
            found.extend((is_there == is_held).then_some(words));
        }
        Ok(found)
    }

    /// The kernel knows all spellings, but finds a bare address in any network that holds it.
    fn has_other_spelling(&self, host: &Reader, entry: &str, has_networks: bool) -> Result<bool> {
        let address = entry.split(',').next().unwrap_or(entry);
        let is_one = !address.contains('/') || address.ends_with("/32") || address.ends_with("/128");
        Ok(!(has_networks && is_one) && host.query(&ipset("test", &self.set_name).arg(entry))?.succeeded())
    }
}

arguments! {
    /// Ensures that a set has these entries.
    struct Present {
        entries: ..Entries,
    }
}

impl State for Present {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        let Entries { set_name, timeout, comment, .. } = &self.entries;
        header(on.host, set_name, "Type")?.ok_or_else(|| no_set(set_name))?;
        let mut steps = Steps::new(subject(set_name));
        for words in self.entries.sorted_out(on.host, false)? {
            let shared =
                [("timeout", timeout.0.map(|seconds| seconds.to_string())), ("comment", comment.0.clone())];
            let shared = shared.into_iter().filter(|(name, _)| !words.iter().any(|own| own == name));
            let options = shared.filter_map(|(name, value)| Some([name.to_owned(), value?])).flatten();
            // A range that the set holds in part is no error.
            let add = ipset("add", set_name).args(&words).args(options).arg("-exist");
            steps = steps.running(format!("given {}", words[0]), map! { &words[0] => "added" }, add);
        }
        steps.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a set lacks these entries.
    struct Absent {
        entries: ..Entries,
    }
}

impl State for Absent {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        let set = &self.entries.set_name;
        let mut steps = Steps::new(subject(set));
        if header(on.host, set, "Type")?.is_none() {
            return steps.verdict();
        }
        for words in self.entries.sorted_out(on.host, true)? {
            let delete = ipset("del", set).args([&words[0], "-exist"]);
            steps = steps.running(format!("rid of {}", words[0]), map! { &words[0] => "removed" }, delete);
        }
        steps.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
