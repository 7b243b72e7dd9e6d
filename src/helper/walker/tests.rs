//! What the recorded cases cannot reach through the command line: earlier passes, stops, reloads.

use std::io::Read;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

use super::*;
use crate::arguments::Call;
use crate::contract::Run;
use crate::error::{Result, error};
use crate::protocol::{Blob, Content, Returned, Supplies};
use crate::value::{Value, map};

/// Keeps the results. The `test` states ask nothing of a run, so every function call fails.
#[derive(Default)]
struct Recorder {
    results: Mutex<Vec<StateResult>>,
    stop_after_starts: Option<usize>,
    starts: AtomicUsize,
    reloads: AtomicUsize,
    supplies: Supplies,
}

impl Progress for Recorder {
    fn run_for(&self, _: usize) -> Box<dyn ActingRun + '_> {
        Box::new(self)
    }

    fn started(&self, _: usize) {
        self.starts.fetch_add(1, Ordering::SeqCst);
    }

    fn finished(&self, result: StateResult) {
        self.results.lock().unwrap().push(result);
    }

    fn stop_requested(&self) -> bool {
        self.stop_after_starts.is_some_and(|limit| self.starts.load(Ordering::SeqCst) >= limit)
    }

    fn reload_grains(&self) {
        self.reloads.fetch_add(1, Ordering::SeqCst);
    }
}

impl Run for &Recorder {
    fn grains_with(&self, _: Map) -> Map {
        Map::new()
    }

    fn stored_grains(&self) -> Map {
        Map::new()
    }

    fn state_id(&self) -> &str {
        ""
    }

    fn supplies(&self) -> &Supplies {
        &self.supplies
    }

    fn resolve(&self, _: &Content) -> Result<Blob> {
        Err(error!("no content here"))
    }

    fn open(&self, _: &Blob) -> Result<Box<dyn Read + '_>> {
        Err(error!("no content here"))
    }

    fn accumulators(&self) -> Map {
        Map::new()
    }

    fn required(&self) -> Vec<&Step> {
        Vec::new()
    }
}

impl ActingRun for &Recorder {
    fn store_grains(&self, _: &Writer, _: Map) -> Result<()> {
        Err(error!("no grains here"))
    }

    fn accumulate(&self, _: &str, _: &str, _: Vec<Value>) {}

    fn call(&self, _: &Writer, function: &str, _: Call) -> Result<Returned> {
        Err(error!("no {function} here"))
    }
}

impl Recorder {
    fn play(&self, steps: &[Step], dry_run: bool) -> Vec<StateResult> {
        walk(&Walk { steps: steps.to_vec(), dry_run, ..Walk::default() }, &Writer::default(), self).unwrap();
        std::mem::take(&mut self.results.lock().unwrap())
    }
}

fn step(function: &str, arguments: Map, requisites: &[(RequisiteKind, usize)]) -> Step {
    let requisites = requisites.iter().map(|&(kind, step)| Requisite { kind, step }).collect();
    Step { module: "test".into(), function: function.into(), arguments, requisites, ..Step::default() }
}

fn alone(function: &str, arguments: Map) -> StateResult {
    Recorder::default().play(&[step(function, arguments, &[])], false).remove(0)
}

#[test]
fn a_later_pass_sees_earlier_results_and_repeats_nothing() {
    use RequisiteKind::*;
    let mut steps = vec![step("succeed_with_changes", map! {}, &[]), step("nop", map! {}, &[(Listen, 0)])];
    let first = Recorder::default().play(&steps, false);
    assert_eq!(first.iter().map(|result| result.listener).collect::<Vec<_>>(), [false, false, true]);

    steps.iter_mut().zip(first).for_each(|(step, result)| step.earlier = Some(result));
    steps.push(step("succeed_with_changes", map! {}, &[(OnChanges, 0)]));
    steps.push(step("nop", map! {}, &[(Listen, 0)]));
    let second = Recorder::default().play(&steps, false);
    let seen: Vec<_> =
        second.iter().map(|result| (result.step, result.listener, result.changes.len())).collect();
    assert_eq!(seen, [(2, false, 1), (3, false, 0), (3, true, 1)]);
}

#[test]
fn a_stop_ends_retries_and_starts_neither_states_nor_listeners() {
    let retry = map! { "retry" => map! { "attempts" => 5, "interval" => 3600 } };
    let steps =
        [step("fail_with_changes", retry, &[(RequisiteKind::ListenIn, 1)]), step("nop", map! {}, &[])];
    let results = Recorder { stop_after_starts: Some(1), ..Recorder::default() }.play(&steps, false);
    assert_eq!(results.iter().map(|result| result.status).collect::<Vec<_>>(), [Status::Failed]);
}

#[test]
fn failhard_holds_back_what_waits_for_a_parallel_state() {
    let steps = [
        step("fail_without_changes", map! { "parallel" => true, "failhard" => true }, &[]),
        step("nop", map! { "parallel" => true }, &[(RequisiteKind::OnFail, 0)]),
        step("nop", map! {}, &[(RequisiteKind::Require, 1)]),
    ];
    let recorder = Recorder::default();
    let results = recorder.play(&steps, false);
    assert!(results.iter().all(|result| result.status == Status::Failed && result.step < 2), "{results:?}");
    assert_eq!(results.len(), recorder.starts.into_inner());
}

#[test]
fn one_state_can_opt_into_a_dry_run_but_not_out_of_it() {
    assert_eq!(alone("succeed_with_changes", map! { "test" => true }).status, Status::Pending);
    let steps = [step("succeed_with_changes", map! { "test" => false }, &[])];
    assert_eq!(Recorder::default().play(&steps, true)[0].status, Status::Pending);
}

#[test]
fn grains_are_reloaded_only_in_a_real_run() {
    for (dry_run, reloads) in [(false, 1), (true, 0)] {
        let recorder = Recorder::default();
        recorder.play(&[step("nop", map! { "reload_grains" => true }, &[])], dry_run);
        assert_eq!(recorder.reloads.into_inner(), reloads);
    }
}

#[test]
fn a_guard_or_slot_that_cannot_be_asked_fails_unless_a_pending_change_may_mend_it() {
    for arguments in [map! { "unless" => "true" }, map! { "comment" => "__slot__:salt:file.read(/x)" }] {
        assert_eq!(alone("succeed_with_changes", arguments.clone()).status, Status::Failed);
        let steps =
            [step("succeed_with_changes", map! {}, &[]), step("succeed_with_changes", arguments, &[])];
        assert_eq!(Recorder::default().play(&steps, true)[1].status, Status::Pending);
    }
}

#[test]
fn mistakes_are_named() {
    assert!(alone("nopp", map! {}).comment.contains("did you mean 'test.nop'?"));
    assert!(
        alone("nop", map! { "beacon" => true }).comment.contains("does not support the argument `beacon`")
    );
    let misspelt = alone("succeed_without_changes", map! { "onlyfi" => "true" });
    assert_eq!(misspelt.status, Status::Succeeded);
    assert!(misspelt.warnings[0].contains("did you mean 'onlyif'?"), "{:?}", misspelt.warnings);
}

#[test]
fn no_log_hides_what_a_state_says() {
    let result = alone("succeed_with_changes", map! { "comment" => "hunter2", "no_log" => true });
    assert!(!result.comment.contains("hunter2"));
    assert_eq!(result.changes, map! { "testing" => "hidden by no_log" });
}
