//! `--shard` and `report.merge`. Of three shards, the first has host1, the second host2 and host3, and the
//! third neither.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::harness::{self, Fleet, Host, Kind, Outcome, Tree};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/reports");
const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shards");
const ALL: [&str; 3] = ["1.json", "2.json", "3.json"];

fn read(tree: &Tree, file: &str) -> Value {
    serde_json::from_slice(&fs::read(tree.path().join(file)).unwrap()).unwrap()
}

fn hosts(tree: &Tree, file: &str) -> Vec<String> {
    read(tree, file)["hosts"].as_object().unwrap().keys().cloned().collect()
}

/// Gives the exit codes.
fn at_once(commands: impl Iterator<Item = Command>) -> Vec<i32> {
    let running: Vec<_> = commands
        .map(|mut command| command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
        .collect();
    running.into_iter().map(|mut child| child.wait().unwrap().code().unwrap()).collect()
}

fn shard(tree: &Tree, number: u32, words: &[&str]) -> Command {
    let mut command = tree.command(&[&format!("--shard={number}/3"), &format!("--report={number}.json")]);
    command.args(words);
    command
}

fn in_three_shards(tree: &Tree, words: &[&str]) -> Vec<i32> {
    at_once((1..=3).map(|number| shard(tree, number, words)))
}

fn merge(tree: &Tree, words: &[&str]) -> Outcome {
    tree.brine(&[&["run", "report.merge", "--report=all.json"], words].concat())
}

#[test]
fn shards_take_each_host_once_and_their_reports_give_one_exit_code() {
    let fleet = Fleet::new(3, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", "echo once >>/srv/log; test ! -e /srv/broken: cmd.run")]);
    assert_eq!(in_three_shards(&tree, &["*", "state.apply", "main"]), [0, 0, 0]);
    assert_eq!(ALL.map(|file| hosts(&tree, file)), [vec!["host1"], vec!["host2", "host3"], vec![]]);
    for host in &fleet.hosts {
        assert_eq!((host.logins(), host.sh("cat /srv/log").as_str()), (2, "once\n"));
    }
    merge(&tree, &ALL).succeeds().says("3 hosts: 0 ok, 3 changed").says("Function: cmd.run");
    let whole = read(&tree, "all.json");
    assert_eq!((&whole["status"], &whole["shard"]), (&json!("finished"), &Value::Null));
    assert_eq!(whole["hosts"]["host3"], read(&tree, "2.json")["hosts"]["host3"]);
    merge(&tree, &[&ALL[..], &["--detailed-exitcode"]].concat()).exits(2);

    fleet.hosts[2].sh("touch /srv/broken");
    assert_eq!(in_three_shards(&tree, &["*", "state.apply", "main"]), [0, 20, 0]);
    merge(&tree, &[&ALL[..], &["--junit=junit.xml"]].concat()).exits(20).says("2 changed, 1 failed");
    assert!(fs::read_to_string(tree.path().join("junit.xml")).unwrap().contains(r#"tests="3" failures="1""#));

    fleet.hosts[2].sh("rm /srv/broken");
    assert_eq!(in_three_shards(&tree, &["--retry-failed=all.json", "*", "state.apply", "main"]), [0, 0, 0]);
    merge(&tree, &ALL).succeeds();
    assert_eq!(hosts(&tree, "all.json"), ["host3"]);
    tree.brine(&["-H", "--shard=1/3"]).succeeds().says("host1").never_says("host2");
}

#[test]
fn a_shard_that_is_missing_unfinished_or_of_another_run_fails_the_merge() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[]);
    assert_eq!(in_three_shards(&tree, &["*", "test.ping"]), [0, 0, 0]);
    merge(&tree, &["1.json", "3.json", "--out=markdown"])
        .exits(20)
        .says("shard 2/3 is missing")
        .says("## Results are missing");
    assert_eq!(read(&tree, "all.json")["status"], "error");
    tree.brine(&["--retry-failed=all.json", "*", "test.ping"]).exits(64).says("lacks the hosts of a shard");
    tree.brine(&["run", "report.merge", "all.json"]).exits(20);
    merge(&tree, &["1.json", "1.json", "2.json"]).exits(64).says("both of shard 1/3");
    merge(&tree, &["1.json", "2.json", "4.json"]).exits(64).says("4.json");
    merge(&tree, &["roster"]).exits(64).says("is not a report");
    merge(&tree, &[]).exits(64).says("no file");

    let mut killed = read(&tree, "3.json");
    killed["status"] = json!("running");
    tree.write("3.json", killed.to_string());
    merge(&tree, &ALL).exits(20).says("3.json: the run has not ended");
    Outcome::of(&mut shard(&tree, 3, &["--no-such-flag"])).exits(64);
    merge(&tree, &ALL).exits(20).says("shard 3/3 is missing").says("--no-such-flag");
    Outcome::of(&mut shard(&tree, 3, &["host1", "test.ping"])).succeeds();
    merge(&tree, &ALL).exits(64).says("3.json is shard 3/3 of test.ping on 'host1'");

    assert_eq!(in_three_shards(&tree, &["nobody*", "test.ping"]), [64, 64, 64]);
    assert_eq!(in_three_shards(&tree, &["-G", "os:Nothing", "test.ping"]), [0, 0, 0]);
    merge(&tree, &ALL).exits(64).says("matched no host in any shard");
    tree.brine(&["--shard=0/3", "*", "test.ping"]).exits(64).says("K from 1");
}

#[test]
fn stored_reports_are_read_with_or_without_a_shard() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[]);
    let [plain, second] = ["version-1", "version-1-shard"].map(|name| format!("{SAMPLES}/{name}.json"));
    tree.brine(&["--shard=1/2", "--report=1.json", "*", "test.ping"]).succeeds();
    merge(&tree, &["1.json", &second]).exits(64).says("not of one run");
    let mut first: serde_json::Value =
        serde_json::from_slice(&std::fs::read(tree.path().join("1.json")).unwrap()).unwrap();
    (first["started"], first["ended"]) = (json!("2026-12-29T05:00:00Z"), json!("2026-12-29T05:00:01Z"));
    tree.write("1.json", first.to_string());
    let merged = merge(&tree, &["1.json", &second, "--out=json", "--static"]).succeeds();
    assert_eq!(merged.json(), json!({"host1": true, "host2": true}));
    merge(&tree, &[&plain]).exits(20).says("1 failed, 1 unreachable").says("Connection refused");
    merge(&tree, &["1.json", &plain]).exits(64).says("not of a shard");
}

#[test]
fn shards_of_another_tree_other_arguments_or_another_run_are_not_merged() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", "a: test.nop"), ("salt/other.sls", "a: test.nop")]);
    let shard = |number: u8, sls: &str, run: &str| {
        let [shard, report] = [format!("--shard={number}/2"), format!("--report={number}.json")];
        tree.brine(&[&shard, &report, "--shard-run", run, "*", "state.apply", sls]).succeeds();
        merge(&tree, &["1.json", "2.json"])
    };
    shard(1, "main", "nightly-7");
    shard(2, "main", "nightly-7").succeeds();
    shard(2, "main", "nightly-8").exits(64).says("differ in the name of the run");
    shard(2, "other", "nightly-7").exits(64).says("differ in the arguments");
    tree.write("salt/main.sls", "b: test.nop");
    shard(2, "main", "nightly-7").exits(64).says("differ in base:main.sls");
}

#[test]
fn a_shard_sees_the_whole_roster_and_the_roles_that_other_shards_will_set() {
    let fleet = Fleet::new(3, Kind::Plain);
    let seen = "{{ salt['fleet.index']('role').get('web', []) | join(',') }} {{ salt['mine.get']('*', 'test.ping') | length }}";
    let tree = fleet.tree(&[
        ("master", "mine_functions: {test.ping: []}"),
        (
            "salt/main.sls",
            "role: {grains.present: [value: web]}\n/srv/seen: {file.managed: [source: salt://seen, template: jinja]}",
        ),
        ("salt/seen", seen),
    ]);
    Outcome::of(&mut shard(&tree, 1, &["-G", "host:host[12]", "test.ping"])).succeeds();
    assert_eq!(fleet.hosts.iter().map(Host::logins).collect::<Vec<_>>(), [1, 0, 0]);
    Outcome::of(&mut shard(&tree, 1, &["-G", "host:host[12]", "state.apply", "main"])).succeeds();
    assert_eq!(fleet.hosts[0].sh("cat /srv/seen").trim(), "host1,host2 3");
    fleet.hosts[1].sh("test ! -e /srv/seen; test ! -e /etc/salt/grains");
}

#[test]
fn a_saved_plan_can_be_applied_in_shards() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", "/srv/made: {file.managed: [contents: here]}")]);
    tree.brine(&["--save-plan=plan", "*", "state.apply", "main"]).succeeds();
    assert_eq!(in_three_shards(&tree, &["--plan=plan"]), [0, 0, 0]);
    assert_eq!(hosts(&tree, "2.json"), ["host2"]);
    merge(&tree, &ALL).succeeds().says("2 hosts: 0 ok, 2 changed");
}

#[test]
fn the_commands_of_the_examples_apply_and_merge() {
    let host = Host::with_sshd("web", Kind::Plain);
    let path = format!("{}:/usr/bin:/bin", harness::brine().parent().unwrap().display());
    for (apply, merge) in [("github", "github"), ("apply-job", "merge-job")] {
        let entry = |id| format!("{id}: {{host: {}, port: {}}}\n", host.address(), host.port());
        let tree = Tree::new(&[
            ("roster", &["host1", "host2", "web1"].map(entry).concat()),
            ("salt/top.sls", "base: {'*': [main]}"),
            ("salt/main.sls", &format!("/srv/{apply}-{{{{ grains.id }}}}: file.touch")),
        ]);
        tree.write("known_hosts", fs::read(host.known_hosts()).unwrap());
        let step = |example: &str, start: &str, index: u32| {
            let text = fs::read_to_string(format!("{EXAMPLES}/{example}.yml")).unwrap();
            let line = text.lines().find_map(|line| Some(&line[line.find(start)?..])).unwrap();
            let mut command = Command::new("sh");
            command.args(["-c", line]).current_dir(tree.path()).env_clear().env("HOME", tree.path());
            command.env("PATH", &path).env("BRINE_SSH_KEY", fs::read_to_string(host.key()).unwrap());
            command.env("JOB_COMPLETION_INDEX", index.to_string()).env("SHARD", (index + 1).to_string());
            command.envs([("SHARDS", "4"), ("REPORTS", "."), ("GITHUB_STEP_SUMMARY", "summary")]);
            command
        };
        assert_eq!(at_once((0..4).map(|index| step(apply, "brine --", index))), [0; 4]);
        Outcome::of(&mut step(merge, "brine run", 0)).succeeds();
        assert_eq!(read(&tree, "report.json")["summary"]["changed"], 3);
    }
}
