//! A plan for its reader.

use crate::protocol::Status;
use crate::report::{Body, HostReport};
use crate::rollout::masking::report_of;
use crate::rollout::plan::{HostPlan, Plan, known_at_apply};

impl Plan {
    /// As its dry run found the hosts.
    pub fn reports(&self) -> Vec<HostReport> {
        self.learn_secrets();
        let mut reports = Vec::from_iter(self.hosts.iter().map(|(id, planned)| report(id, planned)));
        reports.sort_by_cached_key(|report| crate::report::natural(&report.id));
        reports
    }
}

fn report(id: &str, planned: &HostPlan) -> HostReport {
    let mut states = Vec::new();
    for pass in &planned.passes {
        let unknown = known_at_apply(&pass.steps);
        for (result, step) in pass.expected.iter().filter_map(|it| Some((it, pass.steps.get(it.step)?))) {
            let mut state = report_of(step, result);
            if unknown[result.step] {
                let own = &mut state.result;
                let caveat = own.caveat.as_ref().map(|caveat| format!(" ({caveat})")).unwrap_or_default();
                (own.status, own.comment) = (Status::Pending, format!("(known at apply){caveat}"));
                (own.changes, own.new_files) = Default::default();
            }
            states.push(state);
        }
    }
    HostReport::new(id, Body::States(states))
}
