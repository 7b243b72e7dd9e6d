//! `explain`, `check`, `graph`, and the hints that come with empty answers.

use serde_json::json;

use crate::harness::{Fleet, Kind, Tree};

const TREE: [(&str, &str); 9] = [
    ("pillar/top.sls", "base:\n  '*': [lxd-machine]\n  'G@role:web': [web]\n  nobody: [db]\n"),
    ("pillar/lxd-machine.sls", "lxd:\n  port: 80\n  password: first-secret\n"),
    ("pillar/web.sls", "# Overrides.\nlxd:\n  port: 8080\n  password: second-secret\n"),
    ("pillar/db.sls", "\npostgres: {}\n"),
    ("salt/top.sls", "base:\n  '*': [app, role]\n"),
    ("salt/role.sls", "role: {grains.present: [value: web]}\n"),
    ("salt/base.sls", "conf:\n  file.managed:\n    - name: /srv/conf\n    - contents: old\n"),
    (
        "salt/app.sls",
        "include: [base]\nextend:\n  conf:\n    file:\n      - contents: port {{ pillar.lxd.port }}\n\
         say \"hi\":\n  cmd.run:\n    - onchanges: [conf]\n",
    ),
    ("salt/orphan.sls", "orphan: test.nop\n"),
];

/// Nothing listens on these ports, so any connection would fail the test.
fn offline(files: &[(&str, &str)]) -> Tree {
    let roster = "web1: {host: 127.0.0.1, port: 1}\nweb2: {host: 127.0.0.1, port: 1, grains: {os: Rocky}}\n";
    Tree::new(&[&TREE, files, &[("roster", roster)]].concat())
}

#[test]
fn explain_tells_where_everything_comes_from_and_changes_nothing() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&TREE);
    let explain = |more: &[&str]| tree.brine(&[&["explain", "host1"], more].concat()).succeeds();
    explain(&[])
        .says("matches   'G@role:web' -> web  (pillar/top.sls:3; the grain role is 'web')")
        .says("no match  'nobody' -> db")
        .says("salt/base.sls  (from salt/app.sls:1)")
        .says("before pass 1: the grain 'role', set by 'role' (salt/role.sls:1)");
    let earlier = json!([{"place": "pillar/lxd-machine.sls:2", "value": 80}]);
    assert_eq!(
        explain(&["pillar", "lxd:port", "--out=json"]).json()["host1"],
        json!({"key": "lxd:port", "value": 8080, "set_at": "pillar/web.sls:3", "overrode": earlier})
    );
    explain(&["pillar", "lxd"]).says("********").never_says("-secret");
    explain(&["state", "conf"])
        .says("declared at salt/base.sls:")
        .says("extended at salt/app.sls:")
        .says("contents: 'port 8080'")
        .says("Needed by:\n  onchanges: cmd.run say \"hi\"");
    tree.brine(&["explain", "host1", "state", "cnof"]).exits(20).says("did you mean 'conf'?");
    fleet.hosts[0].sh("test ! -e /etc/salt/grains -a ! -e /srv/conf");
}

#[test]
fn empty_answers_come_with_their_reason() {
    let tree = offline(&[
        ("salt/typo.sls", "{{ pillar['lxdd'] }}: test.nop\n"),
        ("salt/db.sls", "{{ pillar.postgres }}"),
    ]);
    let get = |key| tree.brine(&["call", "pillar.get", key]).succeeds();
    get("lxd-machine").says("the file pillar/lxd-machine.sls, which defines 'lxd'");
    get("postgres:port").says("pillar/db.sls:2 defines it, but no entry");
    get("lxd:prot").says("did you mean 'lxd:port', set at pillar/lxd-machine.sls:2?");
    tree.brine(&["check", "web1", "typo"])
        .exits(20)
        .says("did you mean 'lxd', set at pillar/lxd-machine.sls:1?");
    tree.brine(&["check", "web1", "db"]).exits(20).says("pillar/db.sls:2 defines it");
    tree.write("salt/top.sls", "base:\n  nobody: [app, role, base, typo, db]\n");
    tree.brine(&["call", "state.apply", "test=True"]).exits(1).says("no entry of it lists orphan");
}

#[test]
fn check_warns_and_says_what_it_cannot_decide() {
    let tree = offline(&[
        ("salt/top.sls", "base:\n  '*': [app, role, live, slip]\n"),
        ("salt/live.sls", "\n{{ salt['cmd.run']('id') }}: test.nop\n"),
        (
            "salt/slip.sls",
            "/srv/a: {file.directory: [makedir: true]}\n/srv/b: {file.absent: [source: salt://gone]}\n",
        ),
    ]);
    tree.brine(&["check"])
        .succeeds()
        .says("Debian 12")
        .says("no top entry or include reaches 'orphan'")
        .never_says("reaches 'db'")
        .never_says("reaches 'base'")
        .says("a host can give itself this pillar")
        .says("ignores the argument `makedir` (hosts: web1, web2)")
        .says("made-up answer to cmd.run(id): the ID 0 is a number, not a string (hosts: web1, web2)\n  ┌─ salt/live.sls:2");
}

#[test]
fn check_fails_on_all_that_would_fail() {
    let tree = offline(&[("salt/bad.jinja", "{{ nobody }}")]);
    for (sls, message) in [
        ("a: file.manged", "did you mean 'file.managed'?"),
        ("/a: {file.managed: [makedirs: perhaps]}", "`makedirs`"),
        ("/a: {file.managed: [source: salt://gone]}", "the tree has no salt://gone"),
        ("/a: {file.managed: [source: salt://bad.jinja, template: jinja]}", "salt/bad.jinja:1"),
        ("a: {test.nop: [require: [test: gone]]}", "gone"),
        ("a: {test.nop: [require: [b]]}\nb: {test.nop: [require: [a]]}", "cycle"),
        ("{{ {'Debian': 'a'}[grains.os] }}: test.nop", "(host: web2)"),
    ] {
        tree.write("salt/one.sls", sls);
        tree.brine(&["check", "*", "one"]).exits(20).says(message);
    }
}

#[test]
fn grains_from_a_file_stand_in_for_the_hosts() {
    let tree = offline(&[
        ("grains.json", "{\"web1\": {\"os\": \"Alpine\", \"rack\": 7}}\n{\"web2\": {\"os\": \"Alpine\"}}\n"),
        ("salt/rack.sls", "rack {{ grains.rack }}: test.nop\n"),
    ]);
    tree.brine(&["check", "*", "rack", "--grains", "grains.json"]).exits(20).says("(host: web2)");
    tree.brine(&["--max-procs", "1", "graph", "web1", "rack", "--grains", "grains.json"])
        .succeeds()
        .says("rack 7");
}

#[test]
fn the_graph_groups_states_by_sls() {
    let tree = offline(&[("grains.json", "{\"os\": \"Debian\"}")]);
    let draw =
        |format| tree.brine(&["graph", "web1", "app", "--grains=grains.json", "--format", format]).succeeds();
    draw("dot")
        .says("label=\"base\"\n    color=gray\n    s0 [label=\"conf\\nfile.managed /srv/conf\"]\n")
        .says(r#"s1 [label="say \"hi\"\ncmd.run"]"#)
        .says("s0 -> s1 [label=onchanges style=dashed]");
    draw("mermaid").says("s1(\"say #34;hi#34;<br>cmd.run\")").says("s0 -. onchanges .-> s1");
}
