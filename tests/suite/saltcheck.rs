//! `saltcheck.*`.

use crate::harness::{Fleet, Kind};

const TESTS: &str = "
greets:
  module_and_function: file.read
  args: [/srv/motd]
  assertion: assertIn
  expected-return: {{ pillar.get('greeting', 'hello') }}
is root:
  module_and_function: user.info
  kwargs: {name: root}
  assertions:
    - {assertion_section: uid, assertion: assertEqual, expected_return: '0'}
    - {assertion_section: groups, assertion: assertNotEmpty}
later: {module_and_function: test.ping, assertion: assertFalse, skip: True}
";

#[test]
fn tests_are_found_run_and_counted_with_an_honest_exit_code() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[
        ("pillar/top.sls", "base: {'*': [a]}"),
        ("pillar/a.sls", "password: hunter2-hunter2"),
        ("salt/top.sls", "base: {'*': [app, bare]}"),
        ("salt/bare.sls", "b: test.nop"),
        ("salt/app/init.sls", "include: [.web.motd]"),
        ("salt/app/web/motd.sls", "/srv/motd: {file.managed: [contents: 'hello {{ pillar.password }}']}"),
        ("salt/app/saltcheck-tests/web/motd.tst", TESTS),
        (
            "salt/app/saltcheck-tests/setup.tst",
            "up: {module_and_function: saltcheck.state_apply, args: [app]}",
        ),
        ("salt/broken.sls", "a: test.fail_without_changes"),
        (
            "salt/odd/saltcheck-tests/init.tst",
            "up: {module_and_function: saltcheck.state_apply, args: [broken]}",
        ),
    ]);
    let run = |words: &[&str]| tree.brine(&[&["--out=json", "--junit=junit.xml", "*"], words].concat());
    let totals = |ran: crate::harness::Outcome| {
        let totals = ran.json()["host1"].as_array().unwrap().last().unwrap()["TEST RESULTS"].clone();
        ["Passed", "Failed", "Skipped", "Missing Tests"].map(|key| totals[key].as_u64().unwrap())
    };
    assert_eq!(totals(run(&["saltcheck.run_state_tests", "app"]).exits(20).says("motd.tst:2")), [1, 1, 1, 0]);
    let junit = std::fs::read_to_string(tree.path().join("junit.xml")).unwrap();
    assert!(junit.contains("tests=\"3\" failures=\"1\" errors=\"0\" skipped=\"1\""), "{junit}");

    assert_eq!(totals(run(&["saltcheck.run_state_tests", "app.setup,app"]).succeeds()), [3, 0, 1, 0]);
    assert_eq!(totals(run(&["saltcheck.run_state_tests", "app", "check_all=True"]).succeeds()), [3, 0, 1, 0]);
    assert_eq!(totals(run(&["saltcheck.run_highstate_tests"]).succeeds()), [2, 0, 1, 1]);
    run(&["saltcheck.run_state_tests", "bare"]).exits(20).says("there is no test for bare");
    run(&["saltcheck.run_state_tests", "odd"]).exits(20).says("a state failed");
    run(&["saltcheck.report_highstate_tests"]).exits(20).says("bare");
    run(&["saltcheck.run_test", "test={module_and_function: test.ping, assertion: assertTrue}"]).succeeds();

    tree.write("pillar/a.sls", "password: hunter2-hunter2\ngreeting: goodbye");
    let ran = run(&["saltcheck.run_state_tests", "app", "junit=True"]).exits(20).says("<testsuites");
    ran.says("expected goodbye IN hello ***").never_says("hunter2");
}
