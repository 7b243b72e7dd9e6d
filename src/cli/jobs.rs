//! `brine run jobs.*`, which read the job cache.

use super::exit::Exit;
use super::output;
use crate::arguments::{Arguments, Call, FromValue};
use crate::error::{Result, error};
use crate::orchestration::{LastRun, ListJobs, LookUp};
use crate::pattern::wildcard;
use crate::report::{self, Event, Format, JobCache, JobHeading, KeptJob};
use crate::tree::Config;
use crate::value::{Map, Value, map};

pub(super) fn run(runner: &str, call: Call, config: &Config) -> Result<Exit> {
    let cache = JobCache::open(config)?;
    let among = |functions: &[String], targets: &[String]| {
        let fits = |patterns: &[String], text: &str| {
            patterns.is_empty() || patterns.iter().any(|it| wildcard(it, text))
        };
        let is_wanted =
            |job: &KeptJob| fits(functions, &job.heading.function) && fits(targets, &job.heading.target);
        Vec::from_iter(cache.list().iter().filter(|job| is_wanted(job)).cloned())
    };
    let job = match runner {
        "jobs.list_jobs" => {
            let ListJobs { search_function, search_target, .. } = ListJobs::bind(call)?;
            let found = among(&search_function, &search_target);
            return show(config, found.iter().map(|job| (&job.heading.id, described(job))).collect());
        }
        "jobs.last_run" => {
            let LastRun { function, target, .. } = LastRun::bind(call)?;
            let none = || error!("the job cache has no such job").hint("jobs.list_jobs shows what it has");
            among(&function, &target).pop().ok_or_else(none)?
        }
        _ => cache.job(LookUp::bind(call)?.jid.trim())?,
    };
    let record = cache.record(&job)?;
    let reporter = output::reporter(config, true)?;
    if runner != "jobs.lookup_jid" && !is_for_people(output::format(config)?) {
        let returned = |host: report::HostReport| {
            (host.id.clone(), map! { "return" => host.data(), "success" => host.outcome().is_success() })
        };
        let mut whole = described(&job);
        whole.set("Result", record.host_reports().into_iter().map(returned).collect::<Map>());
        report::record_instead(record);
        return show(config, map! { &job.heading.id => whole });
    }
    let JobHeading { id, function, target, operator, .. } = &job.heading;
    report::say(&format!("Job {id}: {function} on '{target}', by {operator}, at {}", job.started));
    record.why_unfinished().inspect(|why| report::say(&format!("It may lack hosts, since {why}.")));
    record.host_reports().into_iter().for_each(|host| reporter.tell(Event::Finished(host)));
    report::record_instead(record);
    reporter.finish().map(|_| Exit::Success)
}

fn is_for_people(format: Format) -> bool {
    format == Format::Highstate || format.needs_all_hosts()
}

fn show(config: &Config, data: Map) -> Result<Exit> {
    let reporter = output::reporter(config, false)?;
    reporter.show_finding(&data.into(), Vec::new());
    reporter.finish().map(|_| Exit::Success)
}

/// Under Salt's names, as far as it has them.
fn described(job: &KeptJob) -> Map {
    let heading = job.heading.clone();
    map! {
        "StartTime" => &job.started,
        "Function" => heading.function,
        "Target" => heading.target,
        "Outcome" => job.outcome(),
        "User" => heading.operator,
        "Commit" => heading.commit,
        "Test" => heading.is_dry_run,
        "Arguments" => Vec::<Value>::from_value(heading.arguments).unwrap_or_default(),
        "Target-type" => heading.target_type,
        "Tree" => heading.tree,
    }
}
