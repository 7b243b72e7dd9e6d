//! `brine run report.merge FILE...`.

use camino::Utf8PathBuf;

use super::exit::Exit;
use super::output;
use crate::error::{Result, error};
use crate::report::{self, Event, Record};
use crate::tree::{Config, expand_home};

pub(super) fn run(files: &[String], config: &Config) -> Result<Exit> {
    if files.is_empty() {
        return Err(error!("report.merge was given no file").hint("name the files that --report wrote"));
    }
    let files: Vec<Utf8PathBuf> = files.iter().map(|file| expand_home(file.as_ref())).collect();
    let whole = Record::merge(&files)?;
    let (tally, gaps) = (whole.summary, whole.error.clone());
    let reporter = output::reporter(config, true)?;
    whole.host_reports().into_iter().for_each(|host| reporter.tell(Event::Finished(host)));
    report::record_instead(whole);
    reporter.finish()?;
    let exit = Exit::of(tally, false, config)?;
    let Some(gaps) = gaps else { return Ok(exit) };
    let error =
        error!("the run is not whole: {gaps}").hint("run those shards again, and merge all the reports");
    output::tell_of_gap(config, &error)?;
    Ok(exit.or_failure())
}
