//! Batches, health checks and reboots.

use serde_json::Value;

use crate::harness::{Fleet, Kind, Tree};

const CONFIG: (&str, &str) =
    ("salt/main.sls", "/srv/conf: {file.managed: [contents: {{ pillar.get(grains.rack, 'good') }}]}");

/// The racks' names sort otherwise as text.
fn in_racks(fleet: &Fleet, size: usize, files: &[(&str, &str)]) -> Tree {
    let tree = Tree::new(files);
    let entries = fleet.hosts.iter().enumerate().rev().map(|(number, host)| {
        let rack = ["r1", "r2", "r10"][number / size];
        host.roster_entry(&format!("user: root, priv: {}, grains: {{rack: {rack}}}", host.key().display()))
    });
    tree.write("roster", entries.collect::<String>());
    tree
}

fn outcomes(tree: &Tree) -> String {
    let report: Value =
        serde_json::from_slice(&std::fs::read(tree.path().join("report.json")).unwrap()).unwrap();
    let hosts = report["hosts"].as_object().unwrap();
    let outcome = |number| hosts[&format!("host{number}")]["outcome"].as_str().unwrap();
    Vec::from_iter((1..=hosts.len()).map(outcome)).join(" ")
}

#[test]
fn a_bad_config_in_the_second_rack_is_rolled_back_and_the_third_is_untouched() {
    let fleet = Fleet::new(12, Kind::Plain);
    let tree = in_racks(&fleet, 4, &[CONFIG]);
    tree.brine(&["*", "-r", "echo old > /srv/conf"]).succeeds();
    let flags = "* state.apply main pillar={\"r2\":\"bad\"} --batch-by rack --rollback-on-failure --report report.json --health-timeout 1";
    let check = ["--health-check", "! grep bad /srv/conf"];
    let run = tree.brine(&[Vec::from_iter(flags.split(' ')), check.into()].concat());
    run.exits(20).says("Batch 2 of 3 (rack r2)").says("the health check failed").says("4 hosts failed");
    assert_eq!(
        outcomes(&tree),
        ["changed "; 4].concat() + &["failed "; 4].concat() + &["skipped"; 4].join(" ")
    );
    let contents: String = fleet.hosts.iter().map(|host| host.sh("cat /srv/conf")).collect();
    assert_eq!(contents, "good\n".repeat(4) + &"old\n".repeat(8));
    fleet.hosts[8].sh("test ! -e /var/lib/brine");
}

#[test]
fn sizes_canaries_and_allowances_decide_who_is_left_alone() {
    let fleet = Fleet::new(4, Kind::Plain);
    let failing = "{% if grains.id in pillar.failing %}'false'{% else %}'true'{% endif %}: cmd.run";
    let broken = "/srv/touched: file.managed\n{% if grains.id == 'host4' %}{{ nothing }}{% endif %}";
    let tree = fleet.tree(&[("salt/main.sls", failing), ("salt/broken.sls", broken)]);
    for (flags, failing, expected) in [
        ("--batch-size 1", "host2", "changed failed skipped skipped"),
        ("--batch-size 50%", "host1", "failed changed skipped skipped"),
        ("-b 1 --max-failures 25%", "host1,host3", "failed changed failed skipped"),
        ("--canary 1 --max-failures 3", "host1", "failed skipped skipped skipped"),
        ("--canary 1", "host2", "changed failed changed changed"),
        ("--max-procs 1 --max-failures 0", "host1", "failed skipped skipped skipped"),
    ] {
        let line =
            format!("* state.apply main pillar={{\"failing\":\"{failing}\"}} --report report.json {flags}");
        tree.brine(&Vec::from_iter(line.split(' '))).exits(20);
        assert_eq!(outcomes(&tree), expected, "{flags}");
    }
    tree.brine(&["*", "state.apply", "broken", "-b", "1", "--report", "report.json"]).exits(20);
    assert_eq!(outcomes(&tree), "skipped skipped skipped failed");
    fleet.hosts[0].sh("test ! -e /srv/touched");
    tree.brine(&["*", "test.ping", "--batch-by", "zone"]).exits(20).says("no grain 'zone'");
    tree.brine(&["*", "test.ping", "-b", "0"]).exits(64).says("cannot be empty");
    let second_try = "test -e /srv/tried || { touch /srv/tried; false; }";
    tree.brine(&["host1", "test.ping", "--health-check", second_try]).succeeds();
}

#[test]
fn a_batch_waits_after_the_one_before_it() {
    let fleet = Fleet::new(2, Kind::Plain);
    let clocks = ["*", "cmd.run", "date +%s%N", "--out=json", "--static", "-b", "1", "--batch-wait", "2s"];
    let times = fleet.tree(&[]).brine(&clocks).succeeds().json();
    let nanoseconds = |host: &str| times[host].as_str().unwrap().parse::<u128>().unwrap();
    assert!(nanoseconds("host2") >= nanoseconds("host1") + 2_000_000_000, "{times}");
}

/// No throw-away host can really boot, so its `shutdown` ends the helper and changes the boot id.
#[test]
fn a_run_goes_on_after_a_reboot() {
    let fleet = Fleet::new(1, Kind::Plain);
    let (host, main) = (
        &fleet.hosts[0],
        "/srv/kernel: {file.managed: [contents: new]}
line: {file.accumulated: [filename: /srv/lines, text: early, require_in: [file: /srv/lines]]}
restart: {system.reboot: [wait: {{ pillar.get('wait', 100) }}, onchanges: [file: /srv/kernel]]}
/srv/lines: {file.managed: [source: salt://lines, template: jinja]}
after: {cmd.run: [name: echo after >> /srv/log, onchanges: [file: /srv/kernel]]}
heard: {cmd.wait: [name: echo heard >> /srv/log, listen: [file: /srv/kernel]]}
",
    );
    let tree = fleet.tree(&[("salt/main.sls", main), ("salt/lines", "{{ accumulator.line[0] }}")]);
    host.sh(r#"printf '%s\n' '#!/bin/sh' 'echo "shutdown $*" >> /srv/log' '[ ! -e /srv/stuck ] || exit 0' \
        'cat /proc/sys/kernel/random/uuid > /run/id; mount --bind /run/id /proc/sys/kernel/random/boot_id' \
        'kill -KILL $PPID' | install /dev/stdin /usr/local/sbin/shutdown"#);
    tree.brine(&["*", "state.apply", "main", "test=True"]).succeeds().says("would be rebooted");
    tree.brine(&["*", "state.apply", "main"]).succeeds().says("was rebooted");
    tree.brine(&["*", "state.apply", "main"]).succeeds().says("1 ok");
    assert_eq!(
        host.sh("cat /srv/log /srv/lines; ls /var/lib/brine/journal | wc -l"),
        "shutdown -r now\nafter\nheard\nearly1\n"
    );

    host.sh("rm /srv/kernel /srv/log; touch /srv/stuck");
    tree.brine(&["*", "state.apply", "main", "pillar={wait: 1}"]).exits(20).says("has not rebooted");
    assert_eq!(host.sh("cat /srv/log"), "shutdown -r now\n");
}

#[test]
fn a_helper_that_stops_answering_fails_its_host_and_names_the_state() {
    let fleet = Fleet::new(1, Kind::Plain);
    // On a busy machine the signal takes a while to stop every thread, so the command must outlast that.
    let tree = fleet.tree(&[("salt/main.sls", "freeze: {cmd.run: [name: kill -STOP $PPID; sleep 9]}")]);
    tree.write("roster", fleet.roster_ending_with("keepalive_interval: 1, keepalive_count_max: 3"));
    tree.brine(&["*", "state.apply", "main"]).exits(20).says("stopped answering").says("'freeze'");
}
