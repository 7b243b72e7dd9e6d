//! The journal, `state.history` and `state.rollback`.

use crate::harness::{Host, Kind, Outcome, Tree};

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
    let refused =
        host.call(&["state.rollback"]).exits(1).says("changed since that run").says("has gained data");
    refused.says("over 16 MiB").says("'migrate' cannot be undone");
    assert_eq!(
        host.sh("cd /srv/out; cat edited large; ls . folder"),
        "by hand\nsmall\n.:\nedited\nfolder\nlarge\n\nfolder:\ndata\n"
    );
    host.call(&["state.rollback", "force=True"]).exits(1).says("has gained data");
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
    host.call(&["state.rollback"]).succeeds().says("cannot be undone");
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
    host.call(&["state.rollback"]).succeeds().says("only with packages=True");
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
    host.call(&["state.rollback"]).succeeds().says("'die' cannot be undone");
    assert_eq!(host.sh("cat /srv/out/conf; rm /srv/died"), "old\n");

    assert_ne!(apply(&host).code, Some(0));
    assert_eq!(host.sh("cat /var/lib/brine/owed"), include_str!("../fixtures/owed-1"));
    apply(&host).succeeds();
    apply(&host).succeeds();
    assert_eq!(host.sh("cat /srv/log; test ! -e /var/lib/brine/owed"), "watch\nonchanges\nlisten\n");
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
    host.receive("tests/fixtures/journal-1", "/var/lib/brine/journal/000001-20261225-120000-0a1b");
    host.sh("cd /srv/out; echo new > conf; mkdir made; ln -s conf link");
    host.call(&["state.history"]).succeeds().says("ops@laptop");
    host.call(&["state.rollback"]).succeeds().says("'migrate' cannot be undone");
    assert_eq!(host.sh("cd /srv/out; ls; cat conf; stat -c %a conf"), "conf\nold\n640\n");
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
