//! Has one host undo a run.

use super::{Host, login};
use crate::error::{Result, error};
use crate::protocol::{News, PastRuns, Request, Rollback, StateResult, Undone};
use crate::report::StateReport;
use crate::rollout::wire::no_answers;

pub(in crate::rollout) fn past_runs(host: &Host) -> Result<PastRuns> {
    host.link()?.wire().request(Request::Runs, &no_answers, |news| match news {
        News::Runs(past) => Ok(Some(past)),
        _ => Err(error!("no list of runs")),
    })
}

pub(in crate::rollout) fn roll_back(host: &Host, asked: Rollback) -> Result<Vec<StateReport>> {
    host.working("rolling back");
    let (dry_run, request) = (asked.dry_run, Request::Rollback(asked));
    let wire = host.wire_for(&request)?;
    let undone = wire.request(request, &no_answers, |news| match news {
        News::Undone(undone) => Ok(Some(undone)),
        News::Notice(text) => {
            host.notice(&text);
            Ok(None)
        }
        _ => Err(error!("news of states in answer to a rollback")),
    });
    let has_acted =
        undone.as_ref().map_or(wire.lost().is_some(), |all| all.iter().any(|one| one.result.has_acted));
    if has_acted && !dry_run {
        login::note_unknown_change(host, "the rollback");
    }
    Ok(undone?.into_iter().map(report_of).collect())
}

pub(in crate::rollout) fn report_of(Undone { kind, result }: Undone) -> StateReport {
    let StateResult { name, .. } = &result;
    StateReport {
        after: Vec::new(),
        id: name.clone(),
        sls: None,
        module: "rollback".into(),
        function: kind,
        name: name.clone(),
        result,
    }
}
