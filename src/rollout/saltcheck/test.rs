//! One test: its call, and what its assertions say of the value.

use std::time::Instant;

use super::assertion::Assertion;
use crate::arguments::{Arguments, Call, FromValue, arguments};
use crate::error::{Place, Result, error};
use crate::protocol::Status;
use crate::render::Renderer;
use crate::report::StateReport;
use crate::rollout::compile::{CompileContext, options};
use crate::value::json::{JsonOptions, dumps};
use crate::value::{Map, Value, map};

const SETUP: &str = "saltcheck.state_apply";

arguments! {
    struct Test {
        /// The function to call.
        module_and_function: String,
        /// Its arguments.
        args: Option<Vec<Value>>,
        /// Its named ones.
        kwargs: Option<Map>,
        /// Given to it as `pillar`.
        pillar_data: Option<Map>,
        /// In place of the test's own assertion.
        assertions: Option<Vec<Map>>,
        /// Whether a failure may show the value.
        print_result: bool = true,
        /// Tell the call and the comparison.
        output_details: Option<bool>,
        /// Do not run it.
        skip: bool = false,
        /// Its own assertion.
        .. own,
    }
}

pub(super) struct Runner<'a> {
    pub context: &'a CompileContext<'a>,
    pub renderer: &'a Renderer<'a>,
    pub has_details: bool,
}

pub(super) fn seconds(milliseconds: f64) -> f64 {
    (milliseconds * 10.0).round() / 10_000.0
}

/// Salt's older keys have hyphens.
fn modern(written: Map) -> Map {
    written.into_iter().map(|(key, value)| (key.to_string().replace('-', "_"), value)).collect()
}

impl Runner<'_> {
    /// Its result as Salt gives it, and as a report has it.
    pub fn run(&self, name: &str, written: &Value, place: Option<Place>) -> (Map, StateReport) {
        self.context.host.working(&format!("test {name}"));
        let clock = Instant::now();
        let mut result =
            self.perform(written).unwrap_or_else(|cause| map! { "status" => format!("Fail: {cause}") });
        let mut report = StateReport::of_own("test", name, "");
        (report.module, report.id) = ("saltcheck".into(), name.into());
        let statuses = result.values().filter_map(|part| part.get("status")).chain(result.get("status"));
        let failures =
            statuses.filter_map(|status| status.as_str()?.strip_prefix("Fail: ").map(String::from));
        let failures = Vec::from_iter(failures);
        report.result.comment = result.text("status").unwrap_or_default().into();
        if !failures.is_empty() {
            report.result.status = Status::Failed;
            report.result.comment = failures.join("\n")
                + &place.map(|place| format!("\nThe test is at {place}")).unwrap_or_default();
        }
        report.result.caveat = (result.text("status") == Some("Skip")).then(|| StateReport::SKIPPED.into());
        report.result.duration_ms = clock.elapsed().as_secs_f64() * 1000.0;
        result.set("duration", seconds(report.result.duration_ms));
        (result, report)
    }

    fn perform(&self, written: &Value) -> Result<Map> {
        let test = Test::bind(Call::named(modern(Map::from_value(written.clone())?)))?;
        let function = &test.module_and_function;
        let several = test.assertions.clone().filter(|list| !list.is_empty());
        let written = several
            .clone()
            .unwrap_or_else(|| vec![test.own.clone()])
            .into_iter()
            .filter(|_| function != SETUP);
        let assertions = written.map(|one| Assertion::read(modern(one))).collect::<Result<Vec<_>>>()?;
        if test.skip {
            return Ok(map! { "status" => "Skip" });
        }
        let mut call = Call {
            positional: test.args.clone().unwrap_or_default(),
            named: test.kwargs.clone().unwrap_or_default(),
        };
        call.named.extend(test.pillar_data.clone().map(|pillar| ("pillar".into(), pillar.into())));
        options::allow_command(self.context, function, &call)?;
        let value = self.renderer.call(function, call)?.value;
        if function == SETUP {
            let mut states = value.as_map().into_iter().flat_map(|states| states.values());
            return match states.find(|state| state.get("result") == Some(&false.into())) {
                Some(failed) => Err(error!("a state failed: {}", failed.get("comment").unwrap_or(failed))),
                None => Ok(map! { "status" => "Pass" }),
            };
        }
        let mut results =
            Vec::from_iter(assertions.iter().map(|assertion| self.judge(&test, assertion, &value)));
        if several.is_none() {
            return Ok(results.pop().unwrap_or_default());
        }
        let has_passed = results.iter().all(|result| result.text("status") == Some("Pass"));
        let mut whole: Map =
            (1..).zip(results).map(|(number, result)| (format!("assertion{number}"), result)).collect();
        whole.set("status", if has_passed { "Pass" } else { "Fail" });
        Ok(whole)
    }

    fn judge(&self, test: &Test, assertion: &Assertion, value: &Value) -> Map {
        let (holds, claim) = assertion.judge(value, test.print_result);
        let mut result =
            map! { "status" => if holds { "Pass".into() } else { format!("Fail: expected {claim}") } };
        if test.output_details.unwrap_or(self.has_details) {
            let call = format!(
                "{} {}",
                test.module_and_function,
                dumps(&test.args.clone().into(), &JsonOptions::default())
            );
            match &assertion.section {
                Some(section) => {
                    result.set("module.function [args] assertion_section", format!("{call} {section}"))
                }
                None => result.set("module.function [args]", call),
            }
            result.set("saltcheck assertion", claim);
        }
        result
    }
}
