//! Orchestration, reactions and rounds.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStderr, Command, Stdio};

use serde_json::Value;

use crate::harness::{Fleet, Host, Kind, Outcome, Tree};

const RELEASE: &str = "
web:
  salt.state:
    - tgt: 'host[23]'
    - sls: [web]
    - batch: 1
    - pillar: {version: {{ pillar.version }}}
    - require: [salt: migrate]
migrate:
  salt.state:
    - tgt: host1
    - ssh: True
    - sls: migrate
    - pillar: {version: {{ pillar.version }}}
cmd.run:
  salt.function:
    - tgt: {{ salt['fleet.hosts']('host[23]') | list }}
    - tgt_type: list
    - arg: ['touch warmed', cwd=/srv]
    - onchanges: [salt: web]
";
const STATES: [(&str, &str); 2] = [
    (
        "salt/migrate.sls",
        "migrate: {cmd.run: [name: 'test {{ pillar.version }} != 13 && date +%s%N > /srv/v{{ pillar.version }}', creates: /srv/v{{ pillar.version }}]}",
    ),
    (
        "salt/web.sls",
        "deploy: {cmd.run: [name: 'date +%s%N > /srv/v{{ pillar.version }}', creates: /srv/v{{ pillar.version }}]}",
    ),
];

#[test]
fn the_database_is_migrated_before_the_web_hosts_and_a_failure_stops_them() {
    let fleet = Fleet::new(3, Kind::Plain);
    let tree = fleet.tree(&[("salt/release.sls", RELEASE), STATES[0], STATES[1]]);
    let release = |more: &[&str]| tree.brine(&[&["run", "state.orchestrate", "release"], more].concat());
    release(&["pillar={version: 12}", "test=True", "--detailed-exitcode"]).exits(2);
    release(&["pillar={version: 13}"]).exits(20).says("a requisite failed: release.migrate");
    fleet.hosts.iter().for_each(|host| assert_eq!(host.sh("ls /srv"), ""));

    let logins = fleet.hosts[1].logins();
    let result = release(&["pillar={version: 12}", "--out=json"]).succeeds().json();
    assert_eq!(fleet.hosts[1].logins(), logins + 2, "one for all steps, and one after the change");
    let times: Vec<_> = fleet.hosts.iter().map(|host| host.sh("cat /srv/v12")).collect();
    assert!(times.is_sorted(), "{times:?}");
    fleet.hosts[2].sh("test -e /srv/warmed");
    let steps = result["data"].as_object().unwrap().values().next().unwrap();
    assert_eq!(result["retcode"], 0);
    assert!(steps["salt_|-web_|-web_|-state"]["changes"]["ret"]["host3"].is_object(), "{steps}");
    release(&["pillar={version: 12}", "--detailed-exitcode"]).succeeds();
    tree.brine(&["host1", "state.apply", "release", "pillar={version: 1}"])
        .exits(20)
        .says("only an orchestration");
}

#[test]
fn failures_may_be_allowed_and_runners_run_side_by_side() {
    let fleet = Fleet::new(2, Kind::Plain);
    // Each of the two waits for the other.
    let meet = "meet: {salt.function: [name: cmd.run, tgt: host1, arg: ['touch /srv/{{ pillar.me }}; timeout 100 sh -c \"until [ -e /srv/a -a -e /srv/b ]; do sleep 0.1; done\"']]}";
    let both = "both:
  salt.parallel_runners:
    - runners:
        a: [name: state.orch, kwarg: {mods: meet, pillar: {me: a}}]
        b: [name: state.orch, kwarg: {mods: meet, pillar: {me: b}}]
up: {salt.runner: [name: manage.up, tgt: host2]}";
    let tree = fleet.tree(&[
        ("salt/meet.sls", meet),
        ("salt/both.sls", both),
        ("salt/bad.sls", "test {{ grains.id }} = host2: cmd.run"),
        ("salt/step.sls", "step: {salt.state: [tgt: '*', sls: bad, {{ pillar.more }}]}"),
        ("salt/itself.sls", "again: {salt.runner: [name: state.orch, mods: itself]}"),
    ]);
    tree.brine(&["run", "state.orch", "both"]).succeeds().says("- host2");
    for (more, code) in
        [("allow_fail: 1", 0), ("fail_minions: host1", 0), ("fail_minions: host2", 20), ("ret: mysql", 20)]
    {
        tree.brine(&["run", "state.orch", "step", &format!("pillar={{more: '{more}'}}")]).exits(code);
    }
    tree.brine(&["run", "state.orch", "itself"]).exits(20).says("nested more than");
    tree.brine(&["run", "state.orchestarte", "x"]).exits(64).says("did you mean 'state.orchestrate'");
}

fn tags(tree: &Tree) -> Vec<String> {
    let text = fs::read_to_string(tree.path().join("events")).unwrap();
    let tag = |line| {
        let event: Value = serde_json::from_str(line).unwrap();
        assert_eq!(event["version"], 1);
        let parts = event["tag"].as_str().unwrap().split('/');
        Vec::from_iter(parts.map(|part| if part.starts_with("20") { "JID" } else { part })).join("/")
    };
    text.lines().map(tag).collect()
}

#[test]
fn events_are_written_and_reacted_to_and_a_loop_is_cut_off() {
    let mut fleet = Fleet::new(3, Kind::Plain);
    let tree = fleet.tree(&[
        ("salt/main.sls", "app/deployed: {event.send: [data: {version: 7}]}\ndone: {test.nop: [fire_event: ready]}"),
        ("salt/forged.sls", "salt/job/1/ret/host2: event.send"),
        ("salt/deployed.sls", "note: {local.cmd.run: [tgt: host2, args: [cmd: 'echo {{ data.id }} {{ data.data.version }} >> /srv/log']]}"),
        ("salt/orch.sls", "file.touch: {salt.function: [tgt: host2, arg: [/srv/{{ pillar.down }}]]}"),
        ("down.sls", "alarm: {runner.state.orchestrate: [args: [mods: orch, pillar: {down: {{ data.id }}}]]}\nhere: {caller.test.echo: [args: [text: hi]]}"),
        ("loop.sls", "again: {local.test.ping: [tgt: {{ data.id }}]}"),
        ("master", "reactor: [app/*: [salt://deployed.sls], brine/job/*/unreachable/*: [down.sls]]"),
    ]);
    drop(fleet.hosts.pop());
    tree.brine(&["host1", "state.apply", "main", "test=True"]).succeeds();
    tree.brine(&["host1", "state.apply", "main", "--events", "events"])
        .succeeds()
        .says("Reacted to app/deployed");
    assert_eq!(fleet.hosts[1].sh("cat /srv/log"), "host1 7\n");
    let sample: Value = serde_json::from_str(include_str!("../../fixtures/event-1.json")).unwrap();
    let events = fs::read_to_string(tree.path().join("events")).unwrap();
    let mut sent: Value = serde_json::from_str(events.lines().nth(1).unwrap()).unwrap();
    for pointer in ["/data/_stamp", "/data/jid"] {
        sent.pointer_mut(pointer)
            .into_iter()
            .for_each(|value| *value = sample.pointer(pointer).unwrap().clone());
    }
    assert_eq!(sent, sample);
    let first = [
        "salt/job/JID/new",
        "app/deployed",
        "salt/state_result/JID/host1/ready",
        "salt/job/JID/ret/host1",
        "brine/job/JID/finish",
    ];
    assert_eq!(
        tags(&tree),
        [&first[..], &["salt/job/JID/new", "salt/job/JID/ret/host2", "brine/job/JID/finish"]].concat()
    );
    tree.brine(&["host3", "test.ping"]).exits(20).says("with 'here'");
    fleet.hosts[1].sh("test -e /srv/host3");
    tree.brine(&["host1", "state.apply", "forged"]).exits(20).says("only the controller");

    tree.write("master", "reactor: [salt/job/*/ret/*: [loop.sls]]");
    tree.brine(&["host1", "test.ping", "--report=report.json"])
        .exits(20)
        .says("loop of reactions was cut off: 'again' of");
    assert!(std::fs::read_to_string(tree.path().join("report.json")).unwrap().contains("a reaction failed"));
}

#[test]
fn a_runners_report_tells_of_a_reaction_that_failed() {
    let tree = Tree::new(&[
        ("roster", "web: {unusable: it is off}"),
        ("salt/top.sls", ""),
        ("master", "reactor: [app/*: [gone.sls]]"),
    ]);
    tree.brine(&["run", "event.send", "app/x", "--report=report.json"]).exits(20).says("gone.sls");
    assert!(fs::read_to_string(tree.path().join("report.json")).unwrap().contains("a reaction failed"));
}

/// `state.apply main` on every host, once a second.
struct Rounds {
    run: Child,
    log: BufReader<ChildStderr>,
}

impl Rounds {
    fn start(tree: &Tree, more: &[&str]) -> Self {
        let mut command =
            tree.command(&["*", "state.apply", "main", "--every", "1s", "--prometheus", "brine.prom"]);
        let mut run = command.args(more).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        Self { log: BufReader::new(run.stderr.take().unwrap()), run }
    }

    #[track_caller]
    fn until(&mut self, wanted: &str) {
        let mut lines = (&mut self.log).lines().map_while(Result::ok).take(1000);
        assert!(lines.any(|line| line.contains(wanted)), "no {wanted:?}");
    }

    /// Returns the metrics of the last whole round.
    fn end(mut self, tree: &Tree) -> String {
        self.until("The next round");
        let metrics = fs::read_to_string(tree.path().join("brine.prom")).unwrap();
        Outcome::of(Command::new("kill").arg(self.run.id().to_string())).succeeds();
        assert_eq!(self.run.wait().unwrap().code(), Some(130));
        metrics
    }
}

#[test]
fn each_round_reads_the_roster_afresh_and_a_bad_one_does_not_end_them() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", "/srv/done: file.managed")]);
    tree.write("roster", fleet.roster().lines().next().unwrap());
    let mut rounds = Rounds::start(&tree, &[]);
    rounds.until("1 host: 0 ok, 1 changed");
    tree.write("roster", "[");
    rounds.until("roster:");
    tree.write("roster", fleet.roster());
    rounds.until("2 hosts: 1 ok, 1 changed");
    let metrics = rounds.end(&tree);
    fleet.hosts[1].sh("test -e /srv/done");

    assert!(metrics.contains("brine_host_outcome{host=\"host1\",outcome=\"ok\"} 1\n"), "{metrics}");
    let judge =
        Host::with_options(&Tree::new(&[("brine.prom", &metrics)]), Kind::Plain, &["--packages=prometheus"]);
    judge.sh("promtool check metrics < /srv/brine.prom");
}

#[test]
fn dry_rounds_report_drift_and_leave_it() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", "/srv/motd: {file.managed: [contents: hello]}")]);
    fleet.hosts[0].sh("echo hello > /srv/motd");
    let mut rounds = Rounds::start(&tree, &["test=True"]);
    rounds.until("1 host: 1 ok");
    fleet.hosts[0].sh("echo edited > /srv/motd");
    rounds.until("1 host: 0 ok");
    rounds.until("1 host: 0 ok");
    let metrics = rounds.end(&tree);
    assert!(metrics.contains("brine_host_drifted_states{host=\"host1\"} 1\n"), "{metrics}");
    assert_eq!(fleet.hosts[0].sh("cat /srv/motd"), "edited\n");
}
