//! Finding the tree, choosing hosts, output, and how each kind of failure ends.

use serde_json::json;

use crate::harness::{Fleet, Host, Kind, Outcome, Tree};

const TOUCH: (&str, &str) = ("salt/touch.sls", "/srv/touched:\n  file.managed:\n    - contents: here\n");

fn ids(outcome: Outcome) -> Vec<String> {
    outcome.succeeds().json().as_object().unwrap().keys().cloned().collect()
}

#[test]
fn every_kind_of_target_chooses_its_hosts() {
    let fleet = Fleet::new(3, Kind::Plain);
    fleet.hosts[1].sh("mkdir -p /etc/salt; echo 'dc: b' > /etc/salt/grains");
    let tree = fleet.tree(&[
        ("master", "ssh_list_nodegroups: {ends: [host1, host3]}\n"),
        ("pillar/top.sls", "base:\n  host3: [db]\n"),
        ("pillar/db.sls", "role: db\n"),
    ]);
    let chosen =
        |target: &[&str]| ids(tree.brine(&[target, &["test.ping", "--out=json", "--static"]].concat()));
    assert_eq!(chosen(&["host[12]"]), ["host1", "host2"]);
    assert_eq!(chosen(&["-L", "host3,host1"]), ["host1", "host3"]);
    assert_eq!(chosen(&["-E", r"host(2|3)$"]), ["host2", "host3"]);
    assert_eq!(chosen(&["-N", "ends"]), ["host1", "host3"]);
    assert_eq!(chosen(&["-G", "dc:b"]), ["host2"]);
    assert_eq!(chosen(&["-P", "dc:[a-c]"]), ["host2"]);
    assert_eq!(chosen(&["-I", "role:db"]), ["host3"]);
    assert_eq!(chosen(&["-J", "role:d."]), ["host3"]);
    assert_eq!(chosen(&["-S", "127.0.0.0/8"]), ["host1", "host2", "host3"]);
    assert_eq!(chosen(&["-C", "host* and not G@dc:b"]), ["host1", "host3"]);
}

#[test]
fn a_target_that_matches_nothing_is_a_usage_error() {
    let tree = Tree::new(&[("roster", "web1: 127.0.0.1\n")]);
    let outcome = tree.brine(&["wbe1", "test.ping", "--out", "json"]).exits(64).says("did you mean 'web1'?");
    assert_eq!(outcome.json(), json!({}));
    tree.brine(&["-L", "web1,db9", "test.ping"]).exits(64).says("the roster has no host 'db9'");
    tree.brine(&["--no-such-flag"]).exits(64);
    tree.brine(&["web1", "state.apply", "tset=True"]).exits(64).says("write test=True");
    tree.brine(&["web1", "state.apply", ""]).exits(64).says("the list of SLS names is empty");
    Tree::new(&[("salt/top.sls", "")]).brine(&["*", "test.ping"]).exits(64).says("there is no roster");
}

#[test]
fn a_saltfile_finds_the_configuration_and_flags_win_over_it() {
    let fleet = Fleet::new(1, Kind::Plain);
    let roster = "{% set note = 'from jinja' %}\n".to_owned()
        + &fleet.roster_ending_with("grains: {note: {{ note }} }");
    let tree = Tree::new(&[
        ("Saltfile", "salt-ssh:\n  config_dir: etc\n  max_procs: 2\n  output: yaml\n"),
        ("etc/master", "roster_file: hosts\n"),
        ("etc/master.d/grains.conf", "ssh_grains: {note: from config, word: 'yes'}\n"),
        ("hosts", &roster),
    ]);
    tree.brine(&["*", "grains.get", "word"]).succeeds().says("host1: 'yes'\n");
    let outcome = tree.brine(&["*", "grains.get", "note", "--out=json"]).succeeds();
    assert_eq!(outcome.json(), json!({"host1": "from jinja"}));
}

#[test]
fn compile_errors_name_their_line_and_apply_nothing() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[
        TOUCH,
        ("salt/undefined.sls", "a: test.nop\n{{ nobody }}: test.nop\n"),
        ("salt/broken.sls", "{% set x = 1 %}\na:\n  test.nop: [\n"),
        ("salt/loop.sls", "a: {test.nop: [require: [b]]}\nb: {test.nop: [require: [a]]}\n"),
    ]);
    for (sls, message) in [
        ("undefined", "salt/undefined.sls:2\n2 │ {{ nobody }}: test.nop\n  │    ^^^^^^\n"),
        ("broken", "salt/broken.sls:"),
        ("tuoch", "did you mean 'touch'?"),
        ("loop", "cycle"),
    ] {
        let names = format!("touch,{sls}");
        let outcome =
            tree.brine(&["*", "state.apply", &names, "--out=json", "--static"]).exits(20).says(message);
        assert!(outcome.json()["host2"][0].is_string());
        assert_eq!(outcome.stderr.matches("(hosts: host1, host2)").count(), 1, "{}", outcome.stderr);
    }

    tree.write("pillar/top.sls", "base:\n  '*': [bad]\n");
    tree.write("pillar/bad.sls", "key: {{ nobody }}\n");
    tree.brine(&["*", "state.apply", "touch"]).exits(20).says("pillar/bad.sls:1");
    tree.brine(&["*", "pillar.items"]).exits(20);
    fleet.hosts[0].sh("test ! -e /srv/touched");
}

#[test]
fn one_bad_host_neither_stops_nor_hides_the_others() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", "test {{ grains.id }} = host1: cmd.run\n")]);
    tree.write("roster", format!("closed: {{host: 127.0.0.1, port: 1}}\n{}", fleet.roster()));
    let outcome =
        tree.brine(&["*", "state.apply", "main", "--out=json", "--static", "--max-procs=1"]).exits(20);
    assert!(
        outcome.stderr.ends_with("3 hosts: 0 ok, 1 changed, 1 failed, 1 unreachable\n"),
        "{}",
        outcome.stderr
    );
    let results = outcome.json();
    assert!(results["closed"].is_string());
    assert_eq!(results["host1"]["cmd_|-test host1 = host1_|-test host1 = host1_|-run"]["result"], true);
    assert_eq!(results["host2"]["cmd_|-test host2 = host1_|-test host2 = host1_|-run"]["result"], false);
    tree.brine(&["-G", "kernel:Linux", "test.ping"]).exits(20).says("cannot tell whether the target matches");
}

#[test]
fn a_dry_run_an_apply_and_a_repeat_each_have_their_text_and_exit_code() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[TOUCH]);
    let apply =
        |more: &[&str]| tree.brine(&[&["*", "state.apply", "touch", "--detailed-exitcode"], more].concat());
    apply(&["test=1", "clean=1"]).exits(2).says("      Result: None\n").says("does not read `clean`");
    fleet.hosts[0].sh("test ! -e /srv/touched");
    apply(&[]).exits(2).says("Succeeded: 1 (changed=1)\nFailed:    0\n").never_says("\x1b");
    apply(&["--state-output=terse"])
        .exits(0)
        .says("  Name: /srv/touched - Function: file.managed - Result: Clean");
    apply(&["--state-verbose=False"]).exits(0).never_says("/srv/touched");
    apply(&["--force-color"]).exits(0).says("\x1b[32m");
}

#[test]
fn commands_fail_with_their_exit_status_and_their_output_stays_text() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[]);
    tree.brine(&["*", "cmd.run", "exit 7"]).exits(20);
    tree.brine(&["*", "cmd.run", r"printf '\033[2Jя'"]).succeeds().says("\\u{1b}[2Jя").never_says("\x1b");
    let raw = tree.brine(&["*", "-r", "echo out; echo err >&2; exit 3", "--out=json"]).exits(20).json();
    assert_eq!(raw, json!({"host1": {"retcode": 3, "stdout": "out\n", "stderr": "err\n"}}));
}

#[test]
fn two_hundred_calls_from_a_template_share_one_login() {
    let fleet = Fleet::new(1, Kind::Plain);
    let sls = "/srv/sum:\n  file.managed:\n    - source: salt://sum.jinja\n    - template: jinja\n    - require: [seed]\n\
               seed: {file.managed: [name: /srv/seed, contents: x]}\n";
    let template = "{% for n in range(200) %}{{ salt['file.read']('/srv/seed') | trim }}{% endfor %}";
    let tree = fleet.tree(&[("salt/main.sls", sls), ("salt/sum.jinja", template)]);
    tree.brine(&["*", "state.apply", "main"]).succeeds();
    assert_eq!(fleet.hosts[0].sh("cat /srv/sum"), "x".repeat(200));
    assert_eq!(fleet.hosts[0].logins(), 2, "one for the run, and one to prove that the next gets in");
}

#[test]
fn a_file_of_many_chunks_arrives_whole_through_sudo() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", "/srv/big: {file.managed: [source: salt://big]}\n")]);
    tree.write("roster", fleet.sudo_roster());
    tree.write("salt/big", (1..=1_400_000).map(|n| format!("{n}\n")).collect::<String>());
    tree.brine(&["*", "state.apply", "main"]).succeeds();
    fleet.hosts[0].sh("seq 1400000 | cmp - /srv/big");
}

#[test]
fn call_fails_with_1_and_reports_as_local() {
    let tree = Tree::new(&[("salt/main.sls", "a: test.fail_without_changes\n")]);
    let host = Host::with_tree(&tree, Kind::Plain);
    assert_eq!(
        host.call(&["--local", "--id=x", "grains.get", "id", "--out=json"]).succeeds().json(),
        json!({"local": "x"})
    );
    host.call(&["state.apply", "main"]).exits(1).says("Summary for local");
}

#[test]
fn the_demo_runs_for_an_ordinary_user_and_leaves_nothing() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    let script = format!(
        "cp {} /srv/brine; mkdir -m 777 /srv/tmp; cd /; TMPDIR=/srv/tmp setpriv --reuid=nobody --regid=nogroup \
         --clear-groups /srv/brine demo 2>&1; echo left: $(ls -A /srv/tmp)",
        crate::harness::brine().display()
    );
    let output = host.sh(&script);
    for expected in
        ["peers = web1, web2", "3 hosts: 0 ok, 3 changed, 0 failed", "3 hosts: 3 ok, 0 changed", "left:\n"]
    {
        assert!(output.contains(expected), "{expected:?} is not in:\n{output}");
    }
}
