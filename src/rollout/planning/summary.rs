//! A plan for its reader: the hosts that have the same changes, together.

use indexmap::IndexMap;

use crate::protocol::Status;
use crate::rollout::fleet::Fleet;
use crate::rollout::masking::report_of;
use crate::rollout::plan::{HostPlan, Plan, known_at_apply};
use crate::value::Value;

pub(in crate::rollout) fn summarise(fleet: &Fleet, plan: &Plan) -> String {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for host in &fleet.hosts {
        if let Some(planned) = plan.hosts.get(&host.id) {
            groups.entry(changes(planned)).or_default().push(host.id.as_str());
        }
    }
    let group = |(changes, hosts): (String, Vec<&str>)| {
        let heading =
            format!("{} host{} ({})", hosts.len(), if hosts.len() == 1 { "" } else { "s" }, hosts.join(", "));
        if changes.is_empty() { format!("{heading}: no changes\n") } else { format!("{heading}:\n{changes}") }
    };
    groups.into_iter().map(group).collect()
}

fn changes(planned: &HostPlan) -> String {
    let mut text = String::new();
    for pass in &planned.passes {
        let unknown = known_at_apply(&pass.steps);
        for result in
            pass.expected.iter().filter(|result| result.status == Status::Pending || unknown[result.step])
        {
            let step = &pass.steps[result.step];
            let remarks = [unknown[result.step].then_some("known at apply"), result.caveat.as_deref()];
            let remark: String = remarks.iter().flatten().map(|remark| format!(" ({remark})")).collect();
            text += &format!(
                "  {}.{} {}{remark}\n",
                step.module,
                step.function,
                report_of(step, result).id.trim_start_matches("listener_")
            );
            for (attribute, change) in result.changes.iter().filter(|_| !unknown[result.step]) {
                text += &match (change, change.get("old").zip(change.get("new"))) {
                    (Value::Str(diff), _) if diff.contains('\n') => {
                        diff.lines().map(|line| format!("      {line}\n")).collect()
                    }
                    (_, Some((old, new))) => format!("      {attribute}: {old} -> {new}\n"),
                    _ => format!("      {attribute}: {change}\n"),
                };
            }
        }
    }
    text
}
