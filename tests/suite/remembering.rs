//! The job cache, and what a tree has dropped.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::harness::{Fleet, Kind, Outcome, Tree};

fn cache_in(tree: &Tree) {
    tree.write("master", format!("cachedir: {}/cache", tree.path().display()));
}

fn jobs(tree: &Tree) -> Vec<(String, Value)> {
    let listed = tree.brine(&["run", "jobs.list_jobs", "--out=json"]).succeeds().json();
    listed.as_object().unwrap().clone().into_iter().collect()
}

#[test]
fn a_run_is_found_again_without_its_secrets() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[
        (".gitignore", "cache"),
        ("pillar/top.sls", "base: {'*': [db]}"),
        ("pillar/db.sls", "password: hunter2-hunter2"),
        ("salt/main.sls", "told: {cmd.run: [name: 'echo is {{ pillar.password }}']}"),
    ]);
    cache_in(&tree);
    let sh = |script| Outcome::of(Command::new("sh").args(["-c", script]).current_dir(tree.path()));
    let commit =
        sh("git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm a; git rev-parse HEAD");
    tree.brine(&["host*", "state.apply", "main"]).succeeds();
    tree.brine(&["*", "pillar.get", "password"]).succeeds();
    tree.brine(&["*", "cmd.run", "echo hunter2-hunter2; exit 4"]).exits(20);
    sh("grep -r hunter2 cache").exits(1);
    assert_eq!(sh("find cache/brine/jobs -type f -perm /077").stdout, "");

    let kept = jobs(&tree);
    let (id, job) = &kept[0];
    assert_eq!((kept.len(), &job["Function"], &job["Target"]), (3, &"state.apply".into(), &"host*".into()));
    assert!(job["User"].as_str().unwrap().starts_with("root@"), "{job}");
    assert!(commit.stdout.starts_with(job["Commit"].as_str().unwrap()), "{job}");
    tree.brine(&["run", "jobs.lookup_jid", id]).succeeds().says("ID: told").says("is ***");
    tree.brine(&["run", "jobs.lookup_jid", id, "--out=csv"]).succeeds().says("host1,changed,0,1,0,0");
    tree.brine(&["run", "jobs.last_run"]).succeeds().says("cmd.run on '*'").says("status 4");
    tree.brine(&["run", "jobs.lookup_jid", "../x"]).exits(64).says("jobs.list_jobs");
}

#[test]
fn the_cache_keeps_to_its_bound_and_can_be_turned_off() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[("master", "job_cache_megabytes: 1")]);
    for _ in 0..4 {
        tree.brine(&["--out=quiet", "*", "cmd.run", "seq 60000"]).succeeds();
    }
    let kept = jobs(&tree);
    assert_eq!(kept.len(), 2);
    tree.write("master", "job_cache: False");
    tree.brine(&["*", "test.ping"]).succeeds();
    assert_eq!(jobs(&tree), kept);
}

#[test]
fn a_job_of_version_1_opens() {
    let tree = Tree::new(&[]);
    cache_in(&tree);
    for extension in ["json", "hosts"] {
        let name = format!("20270103-034222-1d38.{extension}");
        tree.write(
            &format!("cache/brine/jobs/{name}"),
            fs::read(format!("fixtures/jobs/version-1/{name}")).unwrap(),
        );
    }
    let (id, job) = jobs(&tree).remove(0);
    assert_eq!(job["Function"], "state.apply");
    tree.brine(&["run", "jobs.lookup_jid", &id]).succeeds().says("ID: /srv/motd").says("no such table");
}

const KEY: &str = "AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl";

#[test]
fn what_drops_out_of_the_tree_is_told_and_its_removal_is_printed() {
    let fleet = Fleet::new(1, Kind::Plain);
    let main = format!(
        "{{% for name in pillar.admins %}}
{{{{ name }}}}: user.present
key of {{{{ name }}}}: {{ssh_auth.present: [name: {KEY}, enc: ssh-ed25519, user: root, config: /srv/{{{{ name }}}}.keys]}}
/srv/{{{{ name }}}}.rule: {{file.managed: [contents: all]}}
/srv/{{{{ name }}}}.d: file.directory
/srv/{{{{ name }}}}.link: {{file.symlink: [target: /]}}
backup {{{{ name }}}}: cron.present
{{% endfor %}}
{{% if 'bob' in pillar.admins %}}/srv/older: {{file.managed: [contents: new]}}{{% endif %}}"
    );
    let (host, admins) = (&fleet.hosts[0], ("pillar/admins.sls", "admins: [ann, bob]"));
    let tops = [("salt/top.sls", "base: {'*': [main]}"), ("pillar/top.sls", "base: {'*': [admins]}")];
    let tree =
        fleet.tree(&[tops[0], tops[1], admins, ("salt/main.sls", &main), ("salt/other.sls", "a: test.nop")]);
    host.sh("echo old > /srv/older");
    tree.brine(&["*", "state.apply"]).succeeds().never_says("no longer");
    tree.brine(&["*", "state.apply", "other"]).succeeds().never_says("no longer");
    tree.brine(&["*", "state.unmanaged"]).succeeds().says("nothing has dropped out");

    tree.write("pillar/admins.sls", "admins: [ann]");
    tree.brine(&["*", "state.apply", "test=True"]).succeeds().says("no longer mentions").says("user bob");
    tree.brine(&["*", "state.apply"]).succeeds().says("no longer mentions");
    let removal = tree.brine(&["*", "state.unmanaged"]).succeeds().never_says("ann").never_says("older");
    host.sh("id bob");
    tree.write("salt/removal.sls", removal.stdout);
    tree.brine(&["*", "state.apply", "removal"]).succeeds();
    let left = host.sh("! id bob; ls /srv; cat /srv/bob.keys; crontab -l | grep '^\\*'");
    assert_eq!(left, "ann.d\nann.keys\nann.link\nann.rule\nbob.keys\nolder\n* * * * * backup ann\n");
    tree.brine(&["*", "state.apply"]).succeeds().never_says("no longer");

    tree.write("pillar/admins.sls", "admins: []");
    tree.write("salt/top.sls", "base: {'*': [main, other]}");
    tree.brine(&["*", "state.disown"]).succeeds().says("user ann");
    tree.brine(&["*", "state.apply"]).succeeds().never_says("no longer");
    host.sh("id ann");
}
