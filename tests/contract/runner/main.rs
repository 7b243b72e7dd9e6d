//! The contract that every state keeps, with one test for each file of `tests/contract`.

mod coverage;
// Shared with the suite, which uses all of it.
#[path = "../../suite/harness/mod.rs"]
pub mod harness;
mod machine;
mod script;

use std::collections::{BTreeMap, BTreeSet};

use libtest_mimic::{Arguments, Trial};
use serde_json::Value;

use machine::Machine;
use script::{HostChoice, Script};

fn main() {
    let paths: Vec<_> = glob::glob("tests/contract/*.txt").unwrap().map(Result::unwrap).collect();
    let mut scripts: Vec<_> = paths.iter().map(|path| Script::read(path)).collect();
    scripts.sort_by_key(|script| script.section("slow").is_none());
    let trial = |name: &str, test: Box<dyn FnOnce() + Send>| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    let mut trials = Vec::new();
    for script in &scripts {
        for HostChoice { test_name, words, is_extra } in script.hosts() {
            let script = script.clone();
            trials
                .push(trial(&test_name, Box::new(move || play(&script, &words))).with_ignored_flag(is_extra));
        }
    }
    trials.push(trial("every_state_is_covered", Box::new(move || coverage::check(&scripts))));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn play(script: &Script, host: &[String]) {
    for folder in host.iter().filter_map(|word| word.strip_prefix("share=")) {
        if harness::installed(&[format!("{}/{folder}", env!("CARGO_MANIFEST_DIR")).leak()]).is_none() {
            return;
        }
    }
    let machine = Machine::start(script, host);
    let run = |name: &str| script.section(name).into_iter().for_each(|text| machine.run(text));
    run("setup.sh");
    if script.section("salt/setup.sls").is_some() {
        let results = machine.states(&["state.apply", "setup"]);
        assert!(results.values().all(|state| state["result"] == true), "{results:#?}");
    }
    let mut played = BTreeSet::new();
    for stage in script.stages() {
        let check = format!("check/{stage}.sh");
        run(&format!("setup/{stage}.sh"));
        played.extend(converge(&machine, &stage, "at first"));
        run(&check);
        machine.run(script.section(&format!("drift/{stage}.sh")).expect("every stage needs its drift"));
        converge(&machine, &stage, "after drift");
        run(&check);
    }
    assert_eq!(played, script.states(), "write each state as `module.function`, alone after its id");
}

/// Returns the names of the states that ran.
fn converge(machine: &Machine, stage: &str, when: &str) -> BTreeSet<String> {
    let apply = |more: &[&str]| machine.states(&[&["state.apply", stage], more].concat());
    let each = |states: &BTreeMap<String, Value>, promise: &str, holds: &dyn Fn(&str, &Value) -> bool| {
        for (key, state) in states {
            assert!(holds(key, state), "stage {stage}, {when}: {promise}, but {key} gave {state:#}");
        }
    };
    let has_changes = |state: &Value| state["changes"].as_object().is_some_and(|changes| !changes.is_empty());

    let before = machine.written();
    let foreseen = apply(&["test=True"]);
    let written: Vec<_> = before.symmetric_difference(&machine.written()).cloned().collect();
    assert!(written.is_empty(), "stage {stage}, {when}: the dry run wrote {written:#?}");
    each(&foreseen, "the dry run names a change", &|_, state| {
        state["result"].is_null() && has_changes(state)
    });

    let applied = apply(&[]);
    assert!(
        foreseen.keys().eq(applied.keys()),
        "stage {stage}, {when}: other states ran than in the dry run"
    );
    each(&applied, "the apply makes the change", &|_, state| state["result"] == true && has_changes(state));
    each(&applied, "the apply starts from what the dry run saw", &|key, state| {
        agree_on_old(&foreseen[key]["changes"], &state["changes"])
    });

    each(&apply(&[]), "the second apply is clean", &|_, state| {
        state["result"] == true && !has_changes(state)
    });
    let name =
        |key: &String| format!("{}.{}", key.split("_|-").next().unwrap(), key.rsplit("_|-").next().unwrap());
    applied.keys().map(name).collect()
}

/// Wherever both give an attribute's old value, it is the same. New values may be unknown to a dry run.
fn agree_on_old(foreseen: &Value, applied: &Value) -> bool {
    let (Some(foreseen), Some(applied)) = (foreseen.as_object(), applied.as_object()) else { return true };
    foreseen.iter().all(|(key, value)| {
        applied
            .get(key)
            .is_none_or(|real| if key == "old" { real == value } else { agree_on_old(value, real) })
    })
}
