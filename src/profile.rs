//! Where a run's time goes, for `--profile`. Until [`start`] is called, nothing is measured or kept.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::sync::locked;

/// How many states and how many templates are listed.
const SLOWEST: usize = 10;

static PROFILE: OnceLock<Mutex<Profile>> = OnceLock::new();

thread_local! {
    /// What the phases inside this thread's innermost open one have taken.
    static NESTED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Connect,
    Upload,
    Start,
    Grains,
    Pillar,
    Render,
    Files,
    Fleet,
    Calls,
    States,
}

impl Phase {
    fn name(self) -> &'static str {
        match self {
            Self::Connect => "connect",
            Self::Upload => "upload",
            Self::Start => "start",
            Self::Grains => "grains",
            Self::Pillar => "pillar",
            Self::Render => "render",
            Self::Files => "files",
            Self::Fleet => "other hosts",
            Self::Calls => "calls",
            Self::States => "states",
        }
    }
}

struct Profile {
    began: Instant,
    /// By host.
    phases: BTreeMap<Phase, HashMap<String, Duration>>,
    states: HashMap<String, Tally>,
    templates: HashMap<String, Tally>,
}

#[derive(Default)]
struct Tally {
    count: u32,
    total: Duration,
    most: Duration,
    /// The host that took the most.
    host: String,
}

impl Tally {
    fn add(&mut self, host: &str, time: Duration) {
        self.count = self.count.saturating_add(1);
        self.total = self.total.saturating_add(time);
        if self.count == 1 || time > self.most {
            (self.most, self.host) = (time, host.to_owned());
        }
    }
}

/// Begins to measure, and forgets any earlier run.
pub(crate) fn start() {
    *locked(PROFILE.get_or_init(|| Mutex::new(Profile::new()))) = Profile::new();
}

fn record(change: impl FnOnce(&mut Profile)) {
    if let Some(profile) = PROFILE.get() {
        change(&mut locked(profile));
    }
}

/// Measures until it is dropped, which must be on the same thread. Phases inside it are not counted twice.
#[must_use]
pub(crate) struct Span<'a> {
    phase: Phase,
    host: &'a str,
    began: Instant,
    nested_before: Duration,
}

pub(crate) fn phase(phase: Phase, host: &str) -> Option<Span<'_>> {
    PROFILE.get().map(|_| Span { phase, host, began: Instant::now(), nested_before: NESTED.take() })
}

impl Drop for Span<'_> {
    fn drop(&mut self) {
        let whole = self.began.elapsed();
        let own = whole.saturating_sub(NESTED.replace(self.nested_before + whole));
        record(|profile| {
            *profile.phases.entry(self.phase).or_default().entry(self.host.to_owned()).or_default() += own
        });
    }
}

/// Measures one render of a file, with all that it calls and imports.
pub(crate) fn template<T>(file: &str, host: &str, render: impl FnOnce() -> T) -> T {
    let began = Instant::now();
    let rendered = render();
    let time = began.elapsed();
    record(|profile| profile.templates.entry(file.to_owned()).or_default().add(host, time));
    rendered
}

/// Notes what a state took by its host's own clock.
pub(crate) fn state(name: impl FnOnce() -> String, host: &str, milliseconds: f64) {
    let time = Duration::try_from_secs_f64(milliseconds / 1000.0).unwrap_or_default();
    record(|profile| profile.states.entry(name()).or_default().add(host, time));
}

/// The tables, if this run was measured.
pub(crate) fn summary() -> Option<String> {
    PROFILE.get().map(|profile| locked(profile).summary())
}

impl Profile {
    fn new() -> Self {
        Self {
            began: Instant::now(),
            phases: BTreeMap::new(),
            states: HashMap::new(),
            templates: HashMap::new(),
        }
    }

    fn summary(&self) -> String {
        let phases = self.phases.iter().map(|(phase, by_host)| {
            let mut tally = Tally::default();
            by_host.iter().for_each(|(host, time)| tally.add(host, *time));
            (phase.name(), tally)
        });
        let phases: Vec<_> = phases.collect();
        [
            format!("\nThe run took {:.0} ms.", milliseconds(self.began.elapsed())),
            table("Phase", "hosts", phases.iter().map(|(name, tally)| (*name, tally)).collect()),
            table("Slowest states", "runs", slowest(&self.states)),
            table("Slowest templates", "runs", slowest(&self.templates)),
        ]
        .concat()
    }
}

fn slowest(tallies: &HashMap<String, Tally>) -> Vec<(&str, &Tally)> {
    let mut rows: Vec<_> = tallies.iter().map(|(name, tally)| (name.as_str(), tally)).collect();
    rows.sort_by_key(|(name, tally)| (std::cmp::Reverse(tally.total), *name));
    rows.truncate(SLOWEST);
    rows
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

fn table(heading: &str, counted: &str, rows: Vec<(&str, &Tally)>) -> String {
    let Some(widest) = rows.iter().map(|(name, _)| name.chars().count()).max() else { return String::new() };
    // Longer names push their own row aside, and not the whole table.
    let width = widest.clamp(heading.len(), 60);
    let mut text = format!("\n\n{heading:width$} {counted:>6}   total ms    mean ms    most ms  on");
    for (name, Tally { count, total, most, host }) in rows {
        let [total, mean, most] = [*total, *total / *count, *most].map(milliseconds);
        let _ = write!(text, "\n{name:width$} {count:6} {total:10.1} {mean:10.1} {most:10.1}  {host}");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slowest_come_first_with_the_host_that_took_longest() {
        let mut tallies = HashMap::<String, Tally>::new();
        for (name, host, time) in [("quick", "a", 5), ("slow", "a", 2), ("slow", "b", 6)] {
            tallies.entry(name.into()).or_default().add(host, Duration::from_millis(time));
        }
        let text = table("States", "runs", slowest(&tallies));
        let rows: Vec<_> =
            text.lines().skip(3).map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect();
        assert_eq!(rows, ["slow 2 8.0 4.0 6.0 b", "quick 1 5.0 5.0 5.0 a"]);
    }
}
