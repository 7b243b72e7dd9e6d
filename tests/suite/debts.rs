//! What is owed stays owed, and work that stopped half-way does not count as done.

use crate::harness::{Fleet, Host, Kind, Outcome, Tree};

const CONF: &str = "/srv/conf: {file.managed: [contents: new]}\n";
const SMALL_DISK: &str = "mkdir /srv/small; mount -t tmpfs -o size=256k none /srv/small";

fn host(main: &str) -> Host {
    Host::with_tree(&Tree::new(&[("salt/main.sls", main)]), Kind::Plain)
}

fn apply(host: &Host) -> Outcome {
    host.call(&["state.apply", "main"])
}

#[test]
fn a_reaction_is_owed_until_it_has_succeeded() {
    let load = "name: 'test -e /srv/ok && echo loaded >> /srv/log'";
    for reaction in [
        format!("load: {{cmd.run: [{load}, onchanges: [file: /srv/conf]]}}"),
        format!("load: {{cmd.wait: [{load}, watch: [file: /srv/conf]]}}"),
        format!("load: {{cmd.wait: [{load}, listen: [file: /srv/conf]]}}"),
        "/srv/ok: file.exists\nload: {cmd.run: [name: echo loaded >> /srv/log, onchanges: [file: /srv/conf], require: [/srv/ok]]}".into(),
    ] {
        let host = host(&format!("{CONF}{reaction}"));
        apply(&host).exits(1);
        apply(&host).exits(1);
        host.sh("touch /srv/ok");
        host.call(&["--detailed-exitcode", "state.apply", "main", "test=True"]).exits(2);
        apply(&host).succeeds();
        apply(&host).succeeds();
        assert_eq!(host.sh("cat /srv/log"), "loaded\n", "{reaction}");
    }
}

#[test]
fn each_of_many_reactions_is_owed_until_it_is_made() {
    let host = host(
        "{% for n in range(4) %}
/srv/conf{{ n }}: {file.managed: [contents: new]}
{% endfor %}
echo 1 >> /srv/log: {cmd.run: [onchanges: [file: /srv/conf1]]}
cut: {cmd.run: [name: 'touch /srv/cut; kill -KILL $PPID', creates: /srv/cut]}
{% for n in (0, 2, 3) %}
echo {{ n }} >> /srv/log: {cmd.run: [onchanges: [file: /srv/conf{{ n }}]]}
{% endfor %}",
    );
    assert_ne!(apply(&host).code, Some(0));
    apply(&host).succeeds();
    apply(&host).succeeds();
    assert_eq!(host.sh("cat /srv/log; test ! -e /var/lib/brine/owed"), "1\n0\n2\n3\n");
}

#[test]
fn a_reaction_is_still_owed_after_its_command_was_mended() {
    let host = host(&format!("{CONF}ehco loaded > /srv/log: {{cmd.run: [onchanges: [file: /srv/conf]]}}"));
    apply(&host).exits(1);
    host.sh("sed -i s/ehco/echo/ /srv/salt/main.sls");
    apply(&host).succeeds();
    assert_eq!(host.sh("cat /srv/log"), "loaded\n");
}

#[test]
fn a_rollback_that_was_cut_off_still_reacts() {
    let load = "if test -e /srv/cut; then rm /srv/cut; kill -KILL $PPID; else cp /srv/conf /srv/loaded; fi";
    let host = host(&format!("{CONF}load: {{cmd.run: [name: '{load}', onchanges: [file: /srv/conf]]}}"));
    host.sh("echo old > /srv/conf");
    apply(&host).succeeds();
    host.sh("touch /srv/cut");
    assert_ne!(host.call(&["state.rollback"]).code, Some(0));
    host.call(&["state.rollback"]).succeeds();
    assert_eq!(host.sh("cat /srv/conf /srv/loaded"), "old\nold\n");
}

#[test]
fn newaliases_is_owed_and_follows_a_rollback() {
    let host = host("root: {alias.present: [target: new@example.com]}");
    host.sh(r"printf '#!/bin/sh\ntest -e /srv/ok && cp /etc/aliases /srv/aliases.db\n' | install /dev/stdin /usr/bin/newaliases
        echo 'root: old@example.com' > /etc/aliases");
    apply(&host).exits(1);
    let first = host.call(&["--out=json", "state.history"]).json()["local"][0]["run"].take();
    apply(&host).exits(1);
    host.sh("touch /srv/ok");
    apply(&host).succeeds();
    assert_eq!(host.sh("cat /srv/aliases.db"), "root: new@example.com\n");
    host.call(&["state.rollback", first.as_str().unwrap()]).succeeds();
    assert_eq!(host.sh("cat /srv/aliases.db"), "root: old@example.com\n");
}

#[test]
fn a_folder_that_met_a_full_disk_is_finished_by_the_next_run() {
    let unpack = "/srv/small/app: {archive.extracted: [source: /srv/app.tar, enforce_toplevel: false";
    for state in [
        "/srv/small/app: {file.copy: [source: /srv/app]}".to_owned(),
        "/srv/small/app: {file.rename: [source: /srv/app]}".into(),
        format!("{unpack}, if_missing: /srv/small/app]}}"),
        format!("{unpack}, creates: /srv/small/app]}}"),
        format!("{unpack}, skip_files_list_verify: true, source_hash: /srv/app.sum]}}"),
    ] {
        let host = host(&state);
        host.sh(&format!(
            "{SMALL_DISK}; cd /srv; mkdir app; for n in 1 2 3 4; do seq 20000 > app/$n; done
            cp -r app whole; tar -cf app.tar -C app .; sha256sum app.tar > app.sum"
        ));
        apply(&host).exits(1).says("No space left");
        apply(&host).exits(1);
        host.sh("mount -o remount,size=4m /srv/small");
        apply(&host).succeeds();
        assert_eq!(host.sh("diff -r /srv/whole /srv/small/app; ls -A /srv/small"), "app\n", "{state}");
    }
}

#[test]
fn a_file_that_is_written_in_place_is_whole_after_a_full_disk() {
    let host = host("/srv/bound: {file.managed: [source: /srv/large]}");
    host.sh(&format!(
        "{SMALL_DISK}; cd /srv; seq 200000 > large; seq 100 > small/file; touch bound
        mount --bind small/file bound"
    ));
    apply(&host).exits(1).says("No space left");
    host.sh("seq 100 | cmp - /srv/bound");
}

#[test]
fn the_next_run_removes_the_drafts_of_one_that_was_killed() {
    let host = host(
        "/srv/out/conf: {file.managed: [contents: new, makedirs: true, check_cmd: /srv/check, tmp_dir: /srv/out]}",
    );
    host.sh(r"mkdir /srv/out; printf '#!/bin/sh\npkill -KILL -x brine\n' | install /dev/stdin /srv/check");
    assert_ne!(apply(&host).code, Some(0));
    assert_ne!(host.sh("ls -A /srv/out; echo '#!/bin/sh' > /srv/check"), "");
    apply(&host).succeeds();
    assert_eq!(host.sh("ls -A /srv/out"), "conf\n");
}

#[test]
fn a_run_that_waited_for_the_lock_compiles_again() {
    let fleet = Fleet::new(1, Kind::Plain);
    let sls = "{% if not grains.get('ready') and not salt['file.file_exists']('/srv/mark') %}
init: {cmd.run: [name: 'echo init >> /srv/log; until test -e /srv/go; do sleep 0.1; done']}
END
{% endif %}
always: test.nop";
    for end in ["ready: {grains.present: [value: true]}", "/srv/mark: file.touch"] {
        let (host, tree) = (&fleet.hosts[0], fleet.tree(&[("salt/main.sls", &sls.replace("END", end))]));
        host.sh("rm -rf /srv/* /etc/salt");
        let start =
            |log| tree.command(&["*", "state.apply", "main", "--out=quiet"]).stderr(log).spawn().unwrap();
        let log = || std::fs::File::create(tree.path().join("log")).unwrap();
        let mut first = start(log());
        host.sh("timeout 60 sh -c 'until test -e /srv/log; do sleep 0.05; done'");
        let mut second = start(log());
        while !std::fs::read_to_string(tree.path().join("log")).unwrap().contains("waiting for the run of") {
            assert!(second.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        host.sh("touch /srv/go");
        assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
        assert_eq!(host.sh("cat /srv/log"), "init\n", "{end}");
    }
}
