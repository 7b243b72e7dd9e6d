//! Where hosts are listed. Only the tests with a [`Fleet`] or a listener of their own connect to anything.

mod ansible;
mod openstack;
mod terraform;

use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Fleet, Kind, Outcome, Tree};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/inventories");

fn tree(files: &[(&str, &str)]) -> Tree {
    Tree::new(&[files, &[("salt/top.sls", "")]].concat())
}

fn listing(tree: &Tree, flags: &[&str]) -> Command {
    tree.command(&[&["run", "inventory.list", "--out=json"], flags].concat())
}

fn list(tree: &Tree, flags: &[&str]) -> Outcome {
    Outcome::of(&mut listing(tree, flags))
}

/// Each host's value of one roster key.
fn column(hosts: &Value, key: &str) -> Value {
    hosts.as_object().unwrap().iter().map(|(id, host)| (id.clone(), host[key].clone())).collect()
}

fn script(tree: &Tree, path: &str, body: &str) {
    // Written by a child, since a file that any thread's child holds open for writing cannot be run.
    let mut install = Command::new("sh");
    install.args(["-c", "printf '#!/bin/sh\\n%s\\n' \"$1\" | install -D /dev/stdin \"$0\"", path, body]);
    Outcome::of(install.current_dir(tree.path())).succeeds();
}

#[test]
fn a_host_on_the_command_line_needs_no_roster() {
    let tree = tree(&[]);
    let hosts = ["a.example", "b=me@corp@192.0.2.2:2222", "::1", "d=[fe80::1%lo]:23", "e=root@2001:db8::e"];
    let flags: Vec<_> = hosts.into_iter().flat_map(|host| ["--host", host]).collect();
    let listed = list(&tree, &flags).succeeds().json();
    assert_eq!(
        listed,
        json!({
            "a.example": {"host": "a.example"},
            "b": {"host": "192.0.2.2", "user": "me@corp", "port": 2222},
            "::1": {"host": "::1"},
            "d": {"host": "fe80::1%lo", "port": 23},
            "e": {"host": "2001:db8::e", "user": "root"},
        })
    );
    for (flags, problem) in [
        (&["--host=web=root@"][..], "its address is empty"),
        (&["--host=@a"], "its user is empty"),
        (&["--host==a"], "its id is empty"),
        (&["--host=a:"], "its port is not a number"),
        (&["--host=[::1]22"], "its port is not a number"),
        (&["--host=a,b"], "repeat --host"),
        (&["--host=a:1", "--host=a:2"], "two hosts have the id 'a'"),
        (&["--host=a", "--set-grain=role"], "write NAME=VALUE"),
        (&["--host=a", "--roster-file=gone"], "there is no roster at gone"),
        (&["--roster=terafform"], "did you mean 'terraform'?"),
    ] {
        list(&tree, flags).exits(64).says(problem);
    }
}

#[test]
fn later_sources_add_to_earlier_ones_and_passwords_are_masked() {
    let tree = tree(&[
        ("master", "roster_domain: example.org\nroster_defaults: {user: usual}"),
        ("roster", "web: {host: old, passwd: hunter22, grains: {a: 1, b: 1}, nodegroups: [x]}\nidle: here"),
        ("roster.d/web", "port: {{ 20 + 3 }}\nnodegroups: [y]"),
        ("roster.d/db", ""),
        ("roster.d/db~", "not: [yaml"),
    ]);
    let flags = ["--roster=flat,dir", "--host=web=new", "--set-grain=b=[2]"];
    let listed = list(&tree, &flags).succeeds().never_says("hunter22").json();
    assert_eq!(
        listed,
        json!({
            "web": {
                "host": "new", "port": 23, "user": "usual", "passwd": "********",
                "grains": {"a": 1, "b": [2]}, "nodegroups": ["x", "y"],
            },
            "idle": {"host": "here", "user": "usual"},
            "db": {"host": "db.example.org", "user": "usual"},
        })
    );
    list(&tree, &["--set-grain=a=1"]).exits(64).says("--set-grain is for the hosts of --host");
    let addresses = tree.brine(&["-H", "--out=json"]).succeeds().json();
    assert_eq!(addresses, json!({"./roster": {"web": "old", "idle": "here"}}));
    tree.brine(&["-H", "--out-file=listed"]).succeeds().never_says("idle");
    assert!(std::fs::read_to_string(tree.path().join("listed")).unwrap().contains("idle"));
}

#[test]
fn opensshs_files_list_their_names() {
    let tree = tree(&[
        ("more", "\u{feff}host=db \"cache\" # spare\r\n"),
        (
            "known",
            "# note\na,192.0.2.1 ssh-ed25519 AAAA\n[b]:2222 ssh-rsa AAAA\n|1|x|y k AAAA\n@revoked c k AAAA\n",
        ),
    ]);
    let include = tree.path().join("mor?");
    tree.write("config", format!("Host web *.example !bad\n  HostName x\nInclude {}\n", include.display()));
    let listed = list(&tree, &["--roster=sshconfig", "--roster-file=config"]).succeeds().json();
    assert_eq!(column(&listed, "host"), json!({"web": "web", "db": "db", "cache": "cache"}));
    let listed = list(&tree, &["--roster=sshknownhosts=known"]).succeeds().says("1 lines with hashed").json();
    assert_eq!(column(&listed, "port"), json!({"a": null, "192.0.2.1": null, "b:2222": 2222}));
}

#[test]
fn a_script_may_print_a_roster_and_its_failure_shows_no_output() {
    let tree = tree(&[]);
    script(&tree, "hosts", "echo 'web: {host: 192.0.2.1, grains: {a: sdb://nowhere/key}}'");
    let listed = list(&tree, &["--roster=script=hosts"]).succeeds().json();
    assert_eq!(listed, json!({"web": {"host": "192.0.2.1", "grains": {"a": "sdb://nowhere/key"}}}));
    script(&tree, "broken", "echo hunter22; exit 3");
    list(&tree, &["--roster=script=broken"]).exits(64).says("status 3").never_says("hunter22");
    script(&tree, "silent", "true");
    list(&tree, &["--roster=script=silent"]).exits(64).says("printed nothing");
}

#[test]
fn each_way_of_naming_a_host_logs_in() {
    let fleet = Fleet::new(1, Kind::Plain);
    let host = &fleet.hosts[0];
    let (address, port, key) = (host.address(), host.port(), host.key());
    let tree =
        tree(&[("pillar/top.sls", "base: {'G@roles:web': [web]}"), ("pillar/web.sls", "serves: shop")]);
    let known = format!("--ssh-option=UserKnownHostsFile={}", host.known_hosts().display());
    let ask = |words: &[&str]| {
        tree.brine(&[&[&known, "--out=json", "--priv", key.to_str().unwrap()], words].concat())
    };

    let inline = format!("--host=new=deploy@{address}:{port}");
    let answer = ask(&[&inline, "--set-grain=roles=[web]", "new", "pillar.get", "serves"]).succeeds();
    assert_eq!(answer.json(), json!({"new": "shop"}));
    let login = format!("deploy@{address}:{port}");
    assert_eq!(ask(&[&login, "cmd.run", "id -un"]).succeeds().json()[&address], "deploy");

    tree.write("roster", "# kept\nother: {unusable: it is off}");
    ask(&["other", "test.ping"]).exits(20).says("it is off");
    ask(&[&address, "test.ping"]).exits(64).says("USER@HOST");
    for _ in 0..2 {
        ask(&[&inline, "--update-roster", "--passwd=hunter22", "new", "test.ping"]).succeeds();
    }
    assert_eq!(
        std::fs::read_to_string(tree.path().join("roster")).unwrap(),
        format!(
            "# kept\nother: {{unusable: it is off}}\nnew:\n  host: {address}\n  port: {port}\n  user: deploy\n"
        )
    );
    assert_eq!(ask(&["root@new", "cmd.run", "id -un"]).succeeds().json(), json!({"new": "root"}));
    tree.write("roster", "{}");
    ask(&[&inline, "--update-roster", "new", "test.ping"]).exits(64).says("add the host by hand");
    assert_eq!(std::fs::read_to_string(tree.path().join("roster")).unwrap(), "{}");

    tree.write("config", format!("Host alias\n HostName {address}\n Port {port}\n User deploy\n"));
    let answer = ask(&["--roster=sshconfig=config", "*", "cmd.run", "id -un"]).succeeds();
    assert_eq!(answer.json(), json!({"alias": "deploy"}));

    let (ports, network) = (format!("--scan-ports={port}"), format!("{address}/32"));
    let answer = ask(&["--roster=scan", &ports, "--scan-timeout=30", &network, "test.ping"]).succeeds();
    assert_eq!(answer.json()[&address], true);
}

#[test]
fn a_scan_that_finds_nothing_is_no_success() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let scan =
        |target| tree(&[]).brine(&["--roster=scan", &format!("--scan-ports={port}"), target, "test.ping"]);
    scan("127.0.0.1/32").exits(64).says("no host of 127.0.0.1/32");
    scan("127.0.0.1").exits(20).says("is open");
    scan("127.0.0.0/8").exits(64).says("more than 65536 addresses");
    scan("*").exits(64).says("not an address");
}
