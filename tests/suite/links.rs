//! brine under the names of Salt's programs.

use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;

use crate::harness::{Fleet, Kind, Outcome, Tree, brine};

fn through(name: &str, tree: &Tree, arguments: &[&str]) -> Outcome {
    let (link, usual) = (tree.path().join(name), tree.command(&[]));
    if !link.exists() {
        symlink(brine(), &link).unwrap();
    }
    let environment = usual.get_envs().filter_map(|(name, value)| Some((name, value?)));
    Outcome::of(Command::new(link).args(arguments).current_dir(tree.path()).env_clear().envs(environment))
}

#[test]
fn salt_ssh_reaches_a_host_that_is_named_like_a_verb() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", "touch /srv/done: cmd.run")]);
    tree.write("roster", fleet.roster().replacen("host1", "check", 1));
    through("salt-ssh", &tree, &["check", "state.apply", "main"]).succeeds();
    fleet.hosts[0].sh("test -e /srv/done");
    through("salt-ssh", &tree, &["init", "test.ping"]).exits(64);
}

#[test]
fn salt_call_takes_its_own_flags_and_saltfile() {
    let tree = Tree::new(&[
        ("Saltfile", "salt-call: {out: json}"),
        ("salt/main.sls", "calm: test.nop\nbroken: test.fail_without_changes"),
    ]);
    let echoed = through("salt-call", &tree, &["--local", "-t", "5", "test.echo", "run"]).succeeds();
    assert_eq!(echoed.json(), json!({"local": "run"}));
    let dry_run =
        ["--retcode-passthrough", "--out=highstate", "--output-diff", "state.apply", "main", "test=True"];
    through("salt-call", &tree, &dry_run).exits(1).says("broken").never_says("calm");
    through("salt-call", &tree, &["--master=m", "test.ping"]).exits(64).says("Usage: salt-call");
}

#[test]
fn salt_call_does_not_stand_in_for_a_master() {
    let tree = Tree::new(&[("minion", "id: a\nmaster: salt.example.com")]);
    through("salt-call", &tree, &["test.ping"]).exits(64).says("minion:2").says("--local");
    through("salt-call", &tree, &["--local", "test.ping"]).succeeds();
    tree.brine(&["call", "test.ping"]).succeeds();
    tree.write("minion", "master: salt.example.com\nfile_client: local");
    through("salt-call", &tree, &["test.ping"]).succeeds();
}

#[test]
fn salt_run_takes_its_own_flags_and_saltfile() {
    let tree = Tree::new(&[("roster", "web1: 127.0.0.1"), ("Saltfile", "salt-run: {out: json}")]);
    let echoed = through("salt-run", &tree, &["-t", "5", "--no-parse=b", "test.arg", "1", "b=2"]).succeeds();
    assert_eq!(echoed.json(), json!({"args": [1], "kwargs": {"b": "2"}}));
}

#[test]
fn each_link_gives_salts_version_and_its_own_help() {
    let tree = Tree::new(&[]);
    for name in ["salt-ssh", "salt-call", "salt-run"] {
        for flag in ["--version", "--versions-report"] {
            through(name, &tree, &[flag]).succeeds().says(&format!("{name} 3008.4 (brine "));
        }
        through(name, &tree, &["--help"]).succeeds().says(&format!("Examples:\n  {name} "));
    }
}
