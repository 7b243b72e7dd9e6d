//! Salt's `saltcheck`: tests that call a function on the host, and hold its value to an assertion.

mod assertion;
mod files;
mod test;

use std::collections::BTreeMap;

use super::calls::checked_pillar;
use super::compile::view::{Calls, View};
use super::compile::{CompileContext, options};
use super::walk::Outer;
use crate::arguments::{Arguments, Call, FromValue};
use crate::error::{Error, Result, error};
use crate::protocol::{Returned, Status};
use crate::render::functions::saltcheck::{HighstateTests, MissingTests, OneTest, StateTests};
use crate::render::{Asker, Renderer};
use crate::report::{self, Body, HostReport, StateReport};
use crate::value::{Map, Value, map};
use files::Finder;
use test::Runner;

pub(super) fn runs(function: &str) -> bool {
    function.starts_with("saltcheck.r") && crate::render::functions::is_built_in(function)
}

pub(super) fn run(context: &CompileContext, function: &str, call: &Call) -> Result<HostReport, Vec<Error>> {
    let pillar = checked_pillar(context)?;
    let outer = Outer { context, pillar: &pillar, steps: &[], is_dry_run: false };
    let apply_states = |function: &str, call, asker: &Asker| outer.apply(function, call, asker);
    // A render cannot apply states, and a test can.
    let [for_files, mut for_tests] = [(); 2].map(|()| View::new(context, Calls::OnHost));
    for_tests.apply_states = Some(&apply_states);
    let perform = || {
        let setting = |name| options::option(context, name, &pillar);
        let runner = Runner {
            context,
            renderer: &context.renderer(&for_tests, pillar.clone()),
            has_details: setting("saltcheck_output_details")?.is_truthy(),
        };
        let folder = Option::<String>::from_value(setting("saltcheck_test_location")?)?;
        let finder = Finder {
            renderer: &context.renderer(&for_files, pillar.clone()),
            folder: folder.as_deref().unwrap_or("saltcheck-tests").trim_matches('/'),
        };
        dispatch(function, call.clone(), &finder, &runner)
    };
    perform().map_err(|error| vec![error])
}

fn dispatch(function: &str, call: Call, finder: &Finder, runner: &Runner) -> Result<HostReport> {
    let answer = |value: Map, succeeded| {
        HostReport::new(&runner.context.host.id, Body::Value(Returned { value: value.into(), succeeded }))
    };
    let asked = match function.trim_start_matches("saltcheck.") {
        "run_test" => {
            let (result, test) = runner.run("test", &OneTest::bind(call)?.test.into(), None);
            return Ok(HostReport {
                tests: vec![test.clone()],
                ..answer(result, test.result.status != Status::Failed)
            });
        }
        "report_highstate_tests" => {
            MissingTests::bind(call)?;
            let (mut with, mut without) = (Vec::new(), Vec::new());
            for name in of_top(finder.renderer)? {
                if finder.files(&name, false)?.is_empty() { without.push(name) } else { with.push(name) }
            }
            let is_whole = without.is_empty();
            let lists = map! { "Missing Tests" => without.len(), "States missing tests" => without, "States with tests" => with };
            return Ok(answer(map! { "TEST REPORT RESULTS" => lists }, is_whole));
        }
        "run_highstate_tests" => {
            let HighstateTests { only_fails, junit, .. } = HighstateTests::bind(call)?;
            StateTests {
                state: of_top(finder.renderer)?,
                _saltenv: None,
                check_all: false,
                only_fails,
                junit,
            }
        }
        _ => StateTests::bind(call)?,
    };
    run_all(&asked, finder, runner)
}

fn of_top(renderer: &Renderer) -> Result<Vec<String>> {
    let environment = renderer.default_environment();
    let mut matches = renderer.top(Some(environment), None)?.matches();
    let mut names = Vec::new();
    for pattern in Vec::<String>::from_value(matches.take(environment).unwrap_or_default())? {
        names.extend(renderer.roots().expand_sls(environment, &pattern)?);
    }
    Ok(names)
}

fn run_all(asked: &StateTests, finder: &Finder, runner: &Runner) -> Result<HostReport> {
    let (mut by_sls, mut tests, mut missing) = (BTreeMap::new(), Vec::new(), 0_usize);
    for name in asked.state.iter().flat_map(|names| names.split(',')).map(str::trim) {
        let (mut results, written) = (Map::new(), finder.tests(name, asked.check_all)?);
        missing += usize::from(written.is_empty());
        for (id, test, place) in written {
            if runner.context.run.is_interrupted() {
                return Err(error!("the run was interrupted"));
            }
            let (result, report) = runner.run(&id, &test, Some(place));
            if !asked.only_fails || report.result.status == Status::Failed {
                // Salt would run only the last of two that share a name.
                let id = if results.contains_key(&*id) { format!("{id} ({})", tests.len() + 1) } else { id };
                results.set(id, result);
            }
            tests.push(StateReport { sls: Some(name.into()), ..report });
        }
        by_sls.insert(name, results);
    }
    let failed = tests.iter().filter(|test| test.result.status == Status::Failed).count();
    let skipped = tests.iter().filter(|test| test.result.caveat.is_some()).count();
    let totals = map! {
        "Execution Time" => test::seconds(tests.iter().fold(0.0, |sum, test| sum + test.result.duration_ms)),
        "Passed" => tests.len() - failed - skipped,
        "Failed" => failed,
        "Skipped" => skipped,
        "Missing Tests" => missing,
    };
    let listed = by_sls.into_iter().filter(|(_, results)| !(asked.only_fails && results.is_empty()));
    let value = listed
        .map(|(name, results)| map! { name => results })
        .chain([map! { "TEST RESULTS" => totals }])
        .collect();
    let succeeded = failed == 0 && !tests.is_empty();
    let mut report = HostReport::new(&runner.context.host.id, Body::Value(Returned { value, succeeded }));
    if tests.is_empty() {
        let none = error!("there is no test for {}", asked.state.join(", "))
            .of_kind(crate::error::Kind::Named(NO_TESTS.into()));
        report.errors.push(none.hint(format!("put one in {}/init.tst, beside the SLS", finder.folder)));
    }
    report.tests = tests;
    if asked.junit {
        report.mask_all_but_value();
        report.body = Body::Value(Returned { value: Value::from(report::junit_of_host(&report)), succeeded });
    }
    Ok(report)
}

/// The name of the error of a run that has tested nothing.
pub(crate) const NO_TESTS: &str = "no-tests";
