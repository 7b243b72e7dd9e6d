//! Events in; text, JSON, YAML and progress out.

mod changes;
mod diagnostics;
mod failures;
mod file;
mod format;
mod gate;
mod grouped;
mod highstate;
mod host;
mod logger;
mod markdown;
mod names;
mod nested;
mod paint;
mod progress;
mod record;
mod table;
mod tally;

use std::collections::HashSet;
use std::sync::Mutex;

pub(crate) use diagnostics::{column, print_error, print_warning};
pub(crate) use file::replace_file;
pub(crate) use format::{Format, Style};
pub(crate) use gate::{Mask, Masked, Outlet, is_stderr_terminal, is_stdout_terminal};
pub(crate) use highstate::Detail;
pub(crate) use host::{Body, HostReport, Outcome, StateOutcome, StateReport};
pub(crate) use logger::start_logging;
pub(crate) use markdown::{gap as markdown_gap, refusal as markdown_refusal};
pub(crate) use names::natural;
pub(crate) use paint::{Palette, printable};
pub(crate) use progress::{mute, say};
pub(crate) use record::{
    JobCache, JobHeading, Keeping, KeptJob, Record, RecordFiles, ShardRecord, interrupted, junit_of_host,
    record_failure, record_instead, record_shard, record_tree,
};
pub(crate) use tally::Tally;

use crate::error::{OrFail, Result};
use crate::sync::locked;
use crate::value::Value;
use diagnostics::Diagnostics;
use failures::Failures;
use progress::Progress;

pub(crate) enum Event<'a> {
    /// These many hosts are targeted.
    Targeted(usize),
    /// Their ids, so that a report has them all however the run ends.
    Expecting(&'a [&'a str]),
    /// The job with this id starts on its hosts.
    Begun(&'a str),
    /// It has ended, and may have changed some.
    Changed(&'a str),
    /// What a host is busy with.
    Working {
        host: &'a str,
        task: &'a str,
    },
    /// How far it has got with that.
    Advancing {
        host: &'a str,
        task: &'a str,
    },
    /// A state has failed, and the host may go on. It is masked.
    Failed {
        host: &'a str,
        state: &'a StateReport,
    },
    /// With `--stream`. They are masked.
    Printed {
        host: &'a str,
        lines: &'a [String],
        is_stderr: bool,
    },
    /// Something the operator should see at once.
    Notice {
        host: &'a str,
        text: &'a str,
    },
    /// An event that a host or one of its states has sent.
    Fired {
        host: &'a str,
        tag: &'a str,
        data: &'a Value,
    },
    Finished(HostReport),
}

/// Each change once, with its hosts.
pub(crate) fn by_change(reports: Vec<HostReport>) -> String {
    Masked::render(reports, |reports| grouped::render(reports, Palette::default())).as_str().to_owned()
}

/// Each line behind its host's id.
pub(crate) fn labelled(host: &str, lines: &[String]) -> String {
    printable(&Vec::from_iter(lines.iter().map(|line| format!("{host}: {line}"))).join("\n"))
}

/// Results go to `output`, and everything else to stderr.
pub(crate) struct Reporter {
    reporting: Mutex<Reporting>,
    is_recorded: bool,
}

struct Reporting {
    style: Style,
    output: gate::Results,
    output_failure: Option<std::io::Error>,
    progress: Progress,
    diagnostics: Diagnostics,
    failures: Failures,
    /// The hosts whose output has been printed as it came.
    streamed: HashSet<String>,
    /// Held back until the end by `--static`.
    held: Vec<HostReport>,
    tally: Tally,
    failed: Vec<String>,
    /// The id of a run that has changed hosts.
    run: Option<String>,
}

impl Reporter {
    pub fn new(style: Style, output: Outlet) -> Self {
        let reporting = Mutex::new(Reporting {
            progress: Progress::new(style.fleet),
            style,
            output: gate::Results(output),
            output_failure: None,
            diagnostics: Diagnostics::default(),
            failures: Failures::default(),
            streamed: HashSet::new(),
            held: Vec::new(),
            tally: Tally::default(),
            failed: Vec::new(),
            run: None,
        });
        Self { reporting, is_recorded: false }
    }

    /// Makes this the run that the [`RecordFiles`] tell of.
    pub fn recorded(self) -> Result<Self> {
        record::begin().map(|()| Self { is_recorded: true, ..self })
    }

    pub fn tell(&self, event: Event) {
        if self.is_recorded {
            record::note(&event);
        }
        let mut reporting = locked(&self.reporting);
        match event {
            Event::Expecting(_) | Event::Begun(_) | Event::Fired { .. } => {}
            Event::Changed(run) => reporting.run = Some(run.to_owned()),
            Event::Targeted(hosts) => reporting.start(hosts),
            Event::Working { host, task } => reporting.progress.working(host, task, false),
            Event::Advancing { host, task } => reporting.progress.working(host, task, true),
            Event::Failed { host, state } => {
                reporting.progress.failed(host, &state.title().join(" "), &failures::reason(state))
            }
            Event::Printed { host, lines, is_stderr } => reporting.printed(host, lines, is_stderr),
            Event::Notice { host, text } => say(&format!("{host}: {text}")),
            Event::Finished(report) => reporting.finished(report),
        }
    }

    /// Prints what a runner gave, in place of hosts' results.
    pub fn show_finding(&self, data: &Value, mut reports: Vec<HostReport>) {
        let mut reporting = locked(&self.reporting);
        reporting.style.all_at_once = false;
        reporting.write(|output, style| output.finding(data.clone(), &mut reports, style));
        for report in reports {
            reporting.tally.add(&report);
            reporting.diagnostics.collect(&report);
            reporting.failures.collect(&report);
            if self.is_recorded {
                record::note(&Event::Finished(report));
            }
        }
    }

    /// Prints what was held back, the errors and the last line.
    pub fn finish(&self) -> Result<Tally> {
        let recorded = if self.is_recorded { record::end() } else { Ok(()) };
        let mut reporting = locked(&self.reporting);
        reporting.progress.end();
        let mut held = std::mem::take(&mut reporting.held);
        if reporting.style.all_at_once {
            held.sort_by_cached_key(|report| natural(&report.id));
            reporting.write(|output, style| output.reports(held, style));
        }
        crate::profile::summary().iter().for_each(|text| say(&format!("{text}\n")));
        reporting.diagnostics.print(reporting.style.stderr);
        reporting.failures.print(reporting.style.fleet, reporting.style.stderr);
        reporting.run.iter().for_each(|run| say(&format!("Run id: {run}")));
        if reporting.style.fleet {
            reporting.name_failed_hosts();
            progress::say_painted(&reporting.tally.line(reporting.style.stderr));
        }
        match reporting.output_failure.take() {
            // Whoever closed the pipe has seen enough.
            Some(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
                Err(cause).or_fail(|| "cannot write the results")
            }
            _ => recorded.map(|()| reporting.tally),
        }
    }
}

impl Reporting {
    fn start(&mut self, hosts: usize) {
        if self.style.groups_several && hosts > 1 {
            (self.style.format, self.style.all_at_once) = (Format::Grouped, true);
        }
        self.progress.start(hosts);
    }

    /// Only the format for people shares stdout with a command's lines.
    fn printed(&mut self, host: &str, lines: &[String], is_stderr: bool) {
        let text = labelled(host, lines);
        let is_for_people = self.style.format == Format::Highstate && !self.style.all_at_once;
        self.streamed.extend(is_for_people.then(|| host.to_owned()));
        match is_for_people && !is_stderr {
            true => self.write(|output, _| output.lines(&(text + "\n"))),
            false => say(&text),
        }
    }

    fn finished(&mut self, report: HostReport) {
        self.tally.add(&report);
        self.failed.extend((report.outcome() == Outcome::Failed).then(|| report.id.clone()));
        self.diagnostics.collect(&report);
        self.failures.collect(&report);
        self.progress.finished(&report.id, report.verdict(), report.has_failed());
        if self.streamed.remove(&report.id) && matches!(report.body, Body::Value(_)) {
            return;
        }
        if self.style.all_at_once {
            self.held.push(report);
        } else {
            self.write(|output, style| output.reports(vec![report], style));
        }
    }

    /// Their results may have scrolled away.
    fn name_failed_hosts(&mut self) {
        const NAMED: usize = 10;
        if self.failed.is_empty() || self.failed.len() + self.tally.ok + self.tally.changed == 1 {
            return;
        }
        self.failed.sort_by_cached_key(|host| natural(host));
        let (named, rest) = self.failed.split_at(self.failed.len().min(NAMED));
        let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        say(&format!("Failed hosts: {}{more}", named.join(", ")));
    }

    fn write(&mut self, write: impl FnOnce(&mut gate::Results, &Style) -> std::io::Result<()>) {
        let written = crate::terminal::aside(|| write(&mut self.output, &self.style));
        self.output_failure = self.output_failure.take().or(written.err());
    }
}
