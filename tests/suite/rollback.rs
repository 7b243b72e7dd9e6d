//! The journal, `state.history` and `state.rollback`.

use crate::harness::{Fleet, Host, Kind, Outcome, Tree};

const LOOK: &str =
    r"cd /srv/out; find . -printf '%p %y %m %U:%G %l\n' | sort; find . -type f | sort | xargs -r md5sum";

fn host(main: &str, kind: Kind) -> Host {
    let host = Host::with_tree(&Tree::new(&[("salt/main.sls", main)]), kind);
    host.sh("mkdir /srv/out");
    host
}

fn apply(host: &Host) -> Outcome {
    host.call(&["state.apply", "main"])
}

#[test]
fn files_directories_links_modes_owners_and_grains_are_put_back() {
    let host = host(
        "/srv/out/edited: {file.managed: [contents: new, mode: '0600', user: nobody]}
again: {file.append: [name: /srv/out/edited, text: more]}
/srv/out/made/deep/файл: {file.managed: [contents: x, makedirs: true]}
/srv/out/gone: file.absent
/srv/out/link: {file.symlink: [target: other]}
/srv/out/swapped: {file.directory: [force: true]}
/srv/out/swapped/child: {file.managed: [contents: x]}
/srv/out/owned: {file.directory: [user: nobody, dir_mode: '0700', recurse: [user, mode]]}
/srv/out/moved: {file.rename: [source: /srv/out/origin, force: true]}
role: {grains.present: [value: web]}
",
        Kind::Plain,
    );
    host.sh("cd /srv/out; echo old > edited; mkdir -p gone/sub owned origin; echo kept > gone/sub/file
        chmod 750 gone/sub; ln -s file gone/sub/link; ln -s first link; echo was > swapped; touch owned/file
        echo one > origin/file; echo two > moved");
    let before = host.sh(LOOK);
    apply(&host).succeeds();
    let after = host.sh(LOOK);

    host.call(&["state.rollback", "test=True"]).succeeds().says("would be put back");
    assert_eq!(host.sh(LOOK), after);
    host.call(&["state.rollback"]).succeeds();
    assert_eq!(host.sh(LOOK), before);
    host.call(&["grains.get", "role"]).succeeds().never_says("web");
    host.call(&["state.rollback"]).succeeds().says("Nothing of this run is left to undo");

    let history = host.call(&["--out=json", "state.history"]).succeeds().json()["local"].take();
    assert_eq!(history[0]["rollback_of"], history[1]["run"]);
    assert_eq!(history[1]["changed"][0]["function"], "file.managed");
    host.call(&["state.rollback", history[0]["run"].as_str().unwrap()]).succeeds();
    assert_eq!(host.sh(LOOK), after);
    assert_eq!(host.sh("find /var/lib/brine -perm /077"), "");
}

#[test]
fn what_has_changed_since_is_left_alone_and_what_cannot_be_undone_is_listed() {
    let host = host(
        "/srv/out/edited: {file.managed: [contents: new]}
/srv/out/folder: file.directory
/srv/out/large: {file.managed: [contents: small]}
/srv/out/plain: {file.managed: [contents: new]}
migrate: {cmd.run: [name: 'true']}
",
        Kind::Plain,
    );
    host.sh("cd /srv/out; echo old > edited; truncate -s 17M large");
    apply(&host).succeeds();
    host.sh("cd /srv/out; echo by hand > edited; touch folder/data");
    let before = host.sh(LOOK);
    host.call(&["state.rollback"]).exits(1).says("Nothing was undone").says("'migrate' cannot be undone");
    assert_eq!(host.sh(LOOK), before);
    let refused = host
        .call(&["state.rollback", "partial=True"])
        .exits(1)
        .says("changed since that run")
        .says("has gained data");
    refused.says("over 16 MiB").says("'migrate' cannot be undone");
    assert_eq!(
        host.sh("cd /srv/out; cat edited large; ls . folder"),
        "by hand\nsmall\n.:\nedited\nfolder\nlarge\n\nfolder:\ndata\n"
    );
    host.call(&["state.rollback", "force=True", "partial=True"]).exits(1).says("has gained data");
    assert_eq!(host.sh("cat /srv/out/edited"), "old\n");
    host.call(&["state.rollback", "20200101-000000-0000"]).exits(1).says("no journal of the run");
}

#[test]
fn the_trial_copy_of_check_cmd_is_not_in_the_journal() {
    let host = host("/srv/out/checked: {file.managed: [contents: new, check_cmd: test -s]}", Kind::Plain);
    host.sh("echo old > /srv/out/checked");
    apply(&host).succeeds();
    host.call(&["state.rollback"]).succeeds();
    assert_eq!(host.sh("cat /srv/out/checked"), "old\n");
}

#[test]
fn a_patched_directory_is_listed_as_not_undone() {
    let host = host("/srv/out: {file.patch: [source: /srv/fix.diff, strip: 1]}", Kind::Plain);
    host.sh("echo old > /srv/out/file");
    host.sh(r"printf -- '--- a/file\n+++ b/file\n@@ -1 +1 @@\n-old\n+new\n' > /srv/fix.diff");
    apply(&host).succeeds();
    host.call(&["state.rollback"]).exits(1).says("cannot be undone");
}

#[test]
fn services_are_put_back_and_those_that_watched_are_restarted() {
    let host = host(
        "/srv/out/web.conf: {file.managed: [contents: new]}
web: {service.running: [watch: [file: /srv/out/web.conf]]}
fresh: {service.running: [enable: true]}
old: {service.dead: [enable: false]}
hello: pkg.installed
",
        Kind::Systemd,
    );
    host.receive("tests/cases/bin", "/usr/local/bin");
    host.sh("echo old > /srv/out/web.conf; make-unit web fresh old; systemctl enable --now web old
        make-deb hello 1.0; publish-debs");
    apply(&host).succeeds();
    host.call(&["state.rollback", "partial=True"]).succeeds().says("only with packages=True");
    let status =
        "systemctl is-active web fresh old || :; systemctl is-enabled fresh old || :; cat /srv/out/web";
    assert_eq!(host.sh(status), "active\ninactive\nactive\ndisabled\nenabled\nstart\nstart\nstart\n");
    assert_eq!(host.sh("dpkg-query -Wf '${db:Status-Status}' hello"), "installed");
    host.call(&["state.rollback", "packages=True"]).succeeds();
    assert_ne!(host.sh("dpkg-query -Wf '${db:Status-Status}' hello || :"), "installed");
}

#[test]
fn a_killed_run_can_be_rolled_back_and_the_next_makes_the_restart_that_it_owed() {
    let host = host(
        "/srv/out/conf: {file.managed: [contents: new]}
die: {cmd.run: [name: 'touch /srv/died; kill -KILL $PPID', creates: /srv/died]}
watcher: {cmd.wait: [name: echo watch >> /srv/log, watch: [file: /srv/out/conf]]}
follower: {cmd.run: [name: echo onchanges >> /srv/log, onchanges: [file: /srv/out/conf]]}
listener: {cmd.wait: [name: echo listen >> /srv/log, listen: [file: /srv/out/conf]]}
",
        Kind::Plain,
    );
    host.sh("echo old > /srv/out/conf");
    assert_ne!(apply(&host).code, Some(0));
    host.call(&["state.rollback", "partial=True"]).succeeds().says("'die' cannot be undone");
    assert_eq!(host.sh("cat /srv/out/conf; rm -f /srv/died /srv/log"), "old\n");

    assert_ne!(apply(&host).code, Some(0));
    let left = host.sh("cat /var/lib/brine/owed");
    for owed in [&left, include_str!("../../fixtures/owed-1"), include_str!("../../fixtures/owed-2")] {
        host.sh(&format!("rm -f /srv/log; printf %s '{owed}' > /var/lib/brine/owed"));
        apply(&host).succeeds();
        apply(&host).succeeds();
        assert_eq!(host.sh("cat /srv/log; test ! -e /var/lib/brine/owed"), "watch\nonchanges\nlisten\n");
    }
}

#[test]
fn retention_is_bounded_secrets_stay_out_and_the_journal_can_be_turned_off() {
    let tree = Tree::new(&[
        ("salt/main.sls", "echo {{ pillar.password }}: cmd.run"),
        ("pillar/top.sls", "base: {'*': [main]}"),
        ("pillar/main.sls", "password: hunter2-hunter2"),
        ("minion", "journal_keep: 2"),
    ]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.sh("cd /srv; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm one");
    (0..3).for_each(|_| drop(apply(&host).succeeds()));
    let history = host.call(&["--out=json", "state.history"]).succeeds().json()["local"].take();
    assert_eq!(history.as_array().unwrap().len(), 2);
    assert_eq!(history[0]["commit"], host.sh("git -C /srv rev-parse HEAD").trim());
    host.sh("! grep -r hunter2 /var/lib/brine; rm -r /var/lib/brine; echo 'journal: False' > /srv/minion");
    apply(&host).succeeds();
    host.sh("test ! -e /var/lib/brine");
    host.call(&["--rollback-on-failure", "state.apply", "main"]).exits(64).says("journal");
}

#[test]
fn a_journal_of_version_1_is_rolled_back() {
    let host = host("", Kind::Plain);
    host.receive("fixtures/journal-1", "/var/lib/brine/journal/000001-20261225-120000-0a1b");
    host.sh("cd /srv/out; echo new > conf; mkdir made; ln -s conf link");
    host.call(&["state.history"]).succeeds().says("ops@laptop");
    host.call(&["state.rollback", "partial=True"]).succeeds().says("'migrate' cannot be undone");
    assert_eq!(host.sh("cd /srv/out; ls; cat conf; stat -c %a conf"), "conf\nold\n640\n");
}

#[test]
fn a_journal_of_version_2_is_rolled_back() {
    let host = host("", Kind::Plain);
    let run = include_str!("../../fixtures/journal-2/journal.jsonl").split("\"run\":\"").nth(1).unwrap();
    host.receive("fixtures/journal-2", &format!("/var/lib/brine/journal/000001-{}", &run[..20]));
    host.sh("echo new > /srv/out/conf; groupadd -g 4242 staging");
    host.call(&["state.rollback"]).succeeds();
    assert_eq!(host.sh("cat /srv/out/conf /srv/out/loaded; ! getent group staging"), "old\nold\n");
}

#[test]
fn accounts_groups_and_cron_are_put_back_and_a_dry_run_marks_what_cannot_be() {
    let host = host(
        "staging: group.present
ann: {user.present: [shell: /bin/bash, groups: [staging], password: '$6$new$hash']}
bob: {user.present: [createhome: false]}
date: {cron.present: [minute: 5]}
",
        Kind::Plain,
    );
    let look = "getent passwd ann bob || :; getent shadow ann; getent group staging bob || :; crontab -l";
    host.sh("useradd -m -s /bin/sh ann; echo '0 1 * * * id' | crontab -");
    let before = host.sh(look);
    host.call(&["state.apply", "main", "test=True"]).succeeds().never_says("cannot be undone");
    apply(&host).succeeds();
    assert_ne!(host.sh(look), before);
    host.call(&["state.rollback"]).succeeds();
    assert_eq!(host.sh(look), before);
    host.call(&["state.single", "cmd.run", "true", "test=True"]).succeeds().says("cannot be undone");
}

#[test]
fn without_an_id_only_the_newest_run_is_undone_and_every_run_tells_its_id() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", "/srv/day: {file.managed: [contents: {{ pillar.day }}]}")]);
    let days = || fleet.hosts.iter().map(|host| host.sh("cat /srv/day")).collect::<String>();
    let apply = |target, day: &str| {
        tree.brine(&["--report=r.json", target, "state.apply", "main", &format!("pillar={{day: {day}}}")])
            .succeeds()
    };
    apply("*", "mon");
    let said = apply("host1", "fri");
    let report: serde_json::Value =
        serde_json::from_slice(&std::fs::read(tree.path().join("r.json")).unwrap()).unwrap();
    let id = report["id"].as_str().unwrap();
    said.says(&format!("Run id: {id}"));
    apply("host1", "fri").never_says("Run id");
    let history = tree.brine(&["host1", "state.history"]).succeeds().stdout;
    assert_eq!(history.lines().filter(|line| line.contains("/srv/day")).count(), 2, "{history}");
    tree.brine(&["host1", "state.history", id]).succeeds().says("file.managed");

    tree.write("roster", fleet.roster() + "down: {host: 127.0.0.1, port: 1}");
    tree.brine(&["*", "state.rollback"]).exits(20).says("down cannot say which run was its last");
    assert_eq!(days(), "fri\nmon\n");
    tree.brine(&["host*", "state.rollback"]).succeeds().says("did not change this host");
    assert_eq!(days(), "mon\nmon\n");

    tree.write("master", "journal: False");
    apply("host*", "sun");
    tree.write("master", "");
    tree.brine(&["host*", "state.rollback"]).exits(20).says("no journal of the run");
    assert_eq!(days(), "sun\nsun\n");
}

#[test]
fn one_host_that_cannot_undo_the_run_holds_the_others() {
    let fleet = Fleet::new(2, Kind::Plain);
    let sls = "/srv/password: {file.managed: [contents: new]}\n{% if grains.id == 'host2' %}'true': cmd.run{% endif %}";
    let tree = fleet.tree(&[("salt/main.sls", sls)]);
    tree.brine(&["*", "state.apply", "main"]).succeeds();
    tree.brine(&["*", "state.rollback"]).exits(20).says("host2 cannot undo the run");
    fleet.hosts.iter().for_each(|host| assert_eq!(host.sh("cat /srv/password"), "new\n"));
    tree.brine(&["*", "state.rollback", "partial=True"]).succeeds().says("'true' cannot be undone");
    fleet.hosts.iter().for_each(|host| assert_eq!(host.sh("ls /srv"), ""));
}

#[test]
fn rollback_on_failure_says_what_it_left_and_needs_a_journal() {
    let sls =
        "/srv/out/conf: {file.managed: [contents: new]}\n'true': cmd.run\nbad: test.fail_without_changes";
    let host = host(sls, Kind::Plain);
    host.sh("echo old > /srv/out/conf");
    let run = || host.call(&["--rollback-on-failure", "state.apply", "main"]).exits(1);
    run().says("'true' cannot be undone").says("It was put back");
    host.sh("mount -t tmpfs -o ro none /var/lib/brine");
    let inode = host.sh("stat -c '%i %Z.%z' /srv/out/conf");
    run().says("journal");
    assert_eq!(host.sh("stat -c '%i %Z.%z' /srv/out/conf"), inode);
    assert_eq!(host.sh("cat /srv/out/conf"), "old\n");
}

#[test]
fn the_journal_holds_only_the_first_version_of_a_file() {
    let edits = "{% for n in range(5) %}\ne{{ n }}: {file.append: [name: /srv/out/big, text: line {{ n }}]}\n{% endfor %}";
    let host = host(edits, Kind::Plain);
    host.sh("seq 100000 > /srv/out/big");
    apply(&host).succeeds();
    assert_eq!(host.sh("find /var/lib/brine -size +100k | wc -l"), "1\n");
    host.call(&["state.rollback"]).succeeds();
    host.sh("seq 100000 | cmp - /srv/out/big");
}

#[test]
fn verify_names_the_attribute_that_would_change_again() {
    let host = host(
        "/srv/out/steady: {file.managed: [contents: x]}
/srv/out/stamp: {file.managed: [contents: '{{ salt['cmd.run']('date +%N') }}']}
",
        Kind::Plain,
    );
    let failed = host.call(&["--verify", "state.apply", "main"]).exits(1);
    failed.says("'/srv/out/stamp' would change again: diff").never_says("'/srv/out/steady' would");
    host.call(&["--verify", "state.sls_id", "/srv/out/steady", "main"]).succeeds();
    host.call(&["--verify", "state.apply", "main", "test=True"]).exits(64);
}
