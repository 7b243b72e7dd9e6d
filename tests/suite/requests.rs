//! `state.request` and its kin.

use serde_json::json;

use crate::harness::{Fleet, Host, Kind, Tree};

const FILES: &[(&str, &str)] = &[
    ("salt/top.sls", "base: {'*': [other]}"),
    ("salt/motd.sls", "/srv/motd: {file.managed: [contents: 'key {{ pillar.db_password }}']}"),
    ("salt/other.sls", "touch /srv/other: cmd.run"),
    ("salt/failing.sls", "test -e /srv/mended: cmd.run"),
    ("pillar/top.sls", "base: {'*': [db]}"),
    ("pillar/db.sls", "db_password: hunter2hunter2"),
];

#[test]
fn only_the_hosts_of_a_request_run_it_and_only_once() {
    let fleet = Fleet::new(2, Kind::Plain);
    let (tree, json) = (fleet.tree(FILES), "--out=json");
    tree.brine(&["host1", "state.request", "motd", "test=False"]).succeeds();
    tree.brine(&["*", "state.run_request", "test=True"]).succeeds();
    fleet.hosts[0].sh("test ! -e /srv/motd");

    let shown = tree.brine(&["*", "state.check_request", json, "--static"]).succeeds();
    let shown = shown.says("/srv/motd").never_says("hunter2").json();
    assert_eq!([&shown["host1"]["default"]["mods"], &shown["host2"]], [&json!("motd"), &json!({})]);

    tree.brine(&["*", "state.run_request"]).succeeds();
    assert_eq!(fleet.hosts[0].sh("cat /srv/motd; rm /srv/motd"), "key hunter2hunter2\n");
    tree.brine(&["host1", "state.history"]).succeeds().says("/srv/motd");
    assert_eq!(tree.brine(&["host1", "state.run_request", json]).succeeds().json(), json!({"host1": {}}));
    for host in &fleet.hosts {
        host.sh("test ! -e /srv/motd; test ! -e /srv/other");
    }
}

#[test]
fn one_name_for_two_requests_is_refused_until_one_is_cleared() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(FILES);
    tree.brine(&["host1", "state.request", "motd"]).succeeds();
    tree.brine(&["host2", "state.request"]).succeeds();
    tree.brine(&["*", "state.run_request"]).exits(64).says("differs between");
    tree.brine(&["host1", "state.clear_request"]).succeeds();
    tree.brine(&["*", "state.run_request"]).succeeds();
    fleet.hosts[0].sh("test ! -e /srv/motd; test ! -e /srv/other");
    fleet.hosts[1].sh("test -e /srv/other");
}

#[test]
fn a_request_outlasts_its_failure_and_the_run_of_another_and_stores_no_pillar() {
    let host = Host::with_tree(&Tree::new(FILES), Kind::Plain);
    let pending = || {
        let all = host.call(&["state.check_request", "--out=json"]).succeeds().json();
        Vec::from_iter(all["local"].as_object().unwrap().keys().cloned())
    };
    host.call(&["state.request", "motd", "pillar={db_password: x}"]).exits(64).says("in the clear");
    host.call(&["state.request", "failing", "name=../чинить"]).succeeds();
    host.call(&["state.request", "other"]).succeeds();
    host.call(&["state.run_request"]).succeeds();
    host.call(&["state.run_request", "../чинить"]).exits(1);
    host.call(&["state.clear_request", "default"]).says("False");
    assert_eq!(pending(), ["../чинить"]);
    host.sh("touch /srv/mended");
    host.call(&["state.run_request", "../чинить"]).succeeds();
    assert!(pending().is_empty());
}
