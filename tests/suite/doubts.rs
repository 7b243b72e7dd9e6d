//! Doubt stops a run before it changes anything.

use crate::harness::{Fleet, Host, Kind, Tree};

fn host(files: &[(&str, &str)]) -> Host {
    Host::with_tree(&Tree::new(files), Kind::Plain)
}

#[test]
fn an_empty_source_folder_stops_the_host() {
    let host = host(&[(
        "salt/main.sls",
        "/srv/first: file.touch\n/srv/www: {file.recurse: [source: salt://www, clean: true]}",
    )]);
    host.sh("mkdir -p /srv/www /srv/salt/www/assets; echo page > /srv/www/index");
    host.call(&["state.apply", "main"])
        .exits(1)
        .says("salt://www of '/srv/www' holds no file")
        .says("main.sls:2");
    host.call(&["state.apply", "main", "test=True"]).exits(1).says("holds no file");
    assert_eq!(host.sh("test ! -e /srv/first; cat /srv/www/index"), "page\n");
}

#[test]
fn a_tree_that_reads_a_pillar_that_cannot_be_meant_is_refused() {
    let readers = [
        "{{ pillar.get('dsn', 'default') }}: test.nop",
        "{{ salt['pillar.get']('dsn', 'default') }}: test.nop",
        "{{ salt['config.get']('dsn', 'default') }}: test.nop",
        "{% if 'dsn' in pillar %}a: test.nop{% endif %}",
        "{{ salt['match.pillar']('dsn:*') }}: test.nop",
    ];
    for (minion, file, cause) in [
        (
            "file_roots: {base: [salt]}\npillar_roots: {base: [pilar]}",
            "pillar/top.sls",
            "no pillar root exists: pilar",
        ),
        ("", "pillar/data.sls", "pillar files but no top.sls"),
    ] {
        let tree = Tree::new(&[("minion", minion), (file, "{}"), ("salt/deaf.sls", "a: test.nop")]);
        tree.brine(&["call", "state.apply", "deaf", "test=True"]).succeeds();
        for reader in readers {
            tree.write("salt/main.sls", reader);
            tree.brine(&["call", "state.apply", "main", "test=True"]).exits(1).says(cause);
        }
    }
    let tree = Tree::new(&[("salt/main.sls", readers[0])]);
    tree.brine(&["call", "state.apply", "main", "test=True"]).succeeds().says("default");
}

#[test]
fn a_dry_run_that_would_be_a_real_one_is_refused() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", "/srv/ran: file.touch")]);
    for (words, cause) in [
        (&["*", "state.apply", "main", "test="][..], "`test=` has no value"),
        (&["*", "state.apply", "main", "test=None"], "`test=` has no value"),
        (&["run", "state.orchestrate", "main", "test="], "`test=` has no value"),
        (&["*", "state.rollback", ""], "is empty"),
        (&["*", "cmd.run", "touch /srv/ran", "test=True"], "cmd.run has no dry run"),
        (&["*", "file.touch", "/srv/ran", "test=True"], "file.touch has no dry run"),
        (&["-r", "*", "touch /srv/ran", "test=True"], "has no dry run"),
    ] {
        tree.brine(words).exits(64).says(cause);
    }
    assert_eq!(fleet.hosts[0].logins(), 0);
    tree.write("salt/_modules/own.py", "def go(**kwargs):\n    open('/srv/ran', 'w')\n");
    tree.brine(&["*", "own.go", "test=True"]).exits(20).says("own.go has no dry run");
    assert_eq!(fleet.hosts[0].sh("ls /srv"), "");
}

#[test]
fn a_slip_in_a_protection_fails_that_state_at_its_line() {
    let sls = "/srv/data:
  file.directory:
    - clean: True
    - exclude_pats: db
touch /srv/ran:
  cmd.run:
    - unles: 'true'
/srv/other:
  file.touch:
    - colour: red
";
    let host = host(&[("salt/main.sls", sls)]);
    host.sh("mkdir /srv/data; touch /srv/data/db");
    let failed = host.call(&["state.apply", "main"]).exits(1).says("main.sls:4").says("main.sls:7");
    failed.says("write `exclude_pat`").says("write `unless`").says("ignores the argument `colour`");
    host.sh("test -e /srv/data/db -a -e /srv/other -a ! -e /srv/ran");
}

#[test]
fn hosts_are_listed_as_the_target_says_and_a_change_never_ends_as_bad_usage() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", "/srv/ran: file.touch")]);
    tree.brine(&["-H", "host2"]).succeeds().says("host2").never_says("host1");
    tree.brine(&["-H"]).succeeds().says("host2").says("host1");
    assert_eq!(fleet.hosts[0].logins(), 0);
    tree.brine(&["-H", "-G", "nodename:host1"]).succeeds().says("host1").never_says("host2");
    tree.brine(&["*", "state.apply", "main", "--out-file=/dev/full"])
        .exits(20)
        .says("cannot write the results");
}
