//! Package states share transactions, and the host ends as if each had had its turn.

use serde_json::Value;

use super::{apply, comment_has, expect, start};
use crate::harness::Host;

/// `script(NAME, LINE)` gives a package a `postinst`. Each transaction adds a line to /srv/transactions.
fn publishing(packages: &str, files: &[(&str, &str)]) -> Host {
    let host = start("", files);
    host.sh(&format!(
        r#"script() {{ printf '#!/bin/sh\n%s\n' "$2" | install -D /dev/stdin /srv/build/$1/DEBIAN/postinst; }}
        {packages}
        publish-debs; sed -i s/file:/copy:/ /etc/apt/sources.list.d/tests-main.list
        echo 'DPkg::Pre-Invoke {{ "echo >> /srv/transactions"; }};' > /etc/apt/apt.conf.d/tests-count"#
    ));
    host
}

fn transactions(host: &Host) -> usize {
    host.sh("cat /srv/transactions").len()
}

fn changed(states: &[Value]) -> Vec<String> {
    let names = |state: &Value| {
        let mut names = Vec::from_iter(state["changes"].as_object().unwrap().keys().cloned());
        names.sort();
        names.join(" ")
    };
    states.iter().map(names).collect()
}

fn installed(host: &Host) -> String {
    host.sh("dpkg -l | awk '$1 == \"ii\" && $2 ~ /^tst-/ { print $2 }' | xargs").trim().to_owned()
}

#[test]
fn neighbours_share_a_transaction_and_keep_their_own_changes_and_journal() {
    let tree = "
tst-a: pkg.installed
dpkg: pkg.installed
tst-b: pkg.latest
more: {pkg.installed: [pkgs: [tst-c, tst-d: 1]]}
touch /srv/reacted: {cmd.run: [onchanges: [pkg: tst-b]]}";
    let packages = "for name in a c d lib; do make-deb tst-$name 1; done; make-deb tst-d 2; make-deb tst-b 1 'Depends: tst-lib'";
    let host = publishing(packages, &[("salt/main.sls", tree)]);
    let states = apply(&host, &["main"]);
    expect(&states, "+=+++");
    assert_eq!(changed(&states[..4]), ["tst-a", "", "tst-b tst-lib", "tst-c tst-d"]);
    comment_has(&states[2], "tst-lib");
    assert_eq!(
        (transactions(&host), host.sh("cat /etc/tst-d.conf; ls /var/cache/apt | grep -c brine || true")),
        (1, "from 1\n0\n".into())
    );
    host.call(&["state.rollback", "packages=True"]).succeeds();
    assert_eq!(installed(&host), "");
}

#[test]
fn a_bad_name_or_script_fails_only_its_own_state() {
    let tree = "tst-a: pkg.installed\ntst-none: pkg.installed\ntst-b: pkg.installed\ntst-bad: pkg.installed";
    let packages = "script tst-bad 'exit 3'; for name in a b bad; do make-deb tst-$name 1; done";
    for setting in ["", "state_aggregate: True"] {
        let host = publishing(
            packages,
            &[("salt/main.sls", tree), ("pillar/top.sls", "base: {'*': [own]}"), ("pillar/own.sls", setting)],
        );
        let mut states = apply(&host, &["main"]);
        states.sort_by_key(|state| state["name"].to_string());
        expect(&states, "++!!");
        comment_has(&states[3], "no repository has a package named tst-none");
        assert_eq!(installed(&host), "tst-a tst-b");
    }
}

#[test]
fn the_failure_of_a_recommended_package_is_not_lost_in_a_joint() {
    let packages = "script tst-bad 'exit 3'; make-deb tst-bad 1; make-deb tst-a 1; make-deb tst-b 1 'Recommends: tst-bad'";
    let host = publishing(packages, &[("salt/main.sls", "tst-a: pkg.installed\ntst-b: pkg.installed")]);
    expect(&apply(&host, &["main"]), "+!");
}

#[test]
fn what_an_earlier_state_makes_or_chooses_is_there_first() {
    let tree = "
tst-a: pkg.installed
/srv/answer: {file.managed: [contents: given]}
tst-reader: pkg.installed
/srv/pause: file.directory
tst-mailer: pkg.installed
tst-second: pkg.installed
/srv/rest: file.directory
tst-app: pkg.installed
tst-lib: pkg.installed
tst-skipped: {pkg.installed: [unless: 'true']}
tst-rival: pkg.installed";
    let packages = "script tst-reader 'cp /srv/answer /srv/seen'
        for name in a reader first second lib skipped; do make-deb tst-$name 1; done
        make-deb tst-mailer 1 'Depends: tst-first | tst-second'; make-deb tst-app 1 'Depends: tst-lib'
        make-deb tst-rival 1 'Conflicts: tst-a'";
    let host = publishing(packages, &[("salt/main.sls", tree)]);
    expect(&apply(&host, &["main"]), "++++++++==+");
    assert_eq!(installed(&host), "tst-app tst-first tst-lib tst-mailer tst-reader tst-rival tst-second");
    assert_eq!(host.sh("cat /srv/seen; apt-mark showauto 'tst-*'"), "given\ntst-first\ntst-lib\n");
}

#[test]
fn aggregate_reaches_past_other_states_but_not_past_a_requisite_or_a_setting_of_apt() {
    let tree = "
tst-a: pkg.installed
/srv/one: file.directory
tst-b: {pkg.installed: [require: [pkg: tst-a]]}
broken: test.fail_without_changes
tst-blocked: {pkg.installed: [require: [broken]]}
tst-alone: {pkg.installed: [aggregate: False]}
/etc/apt/preferences.d/old: {file.managed: [contents: ['Package: tst-pinned', 'Pin: version 1', 'Pin-Priority: 900']]}
tst-pinned: pkg.installed";
    let packages =
        "for name in a b blocked alone pinned; do make-deb tst-$name 1; done; make-deb tst-pinned 2";
    let host = publishing(packages, &[("salt/main.sls", tree)]);
    let states = apply(&host, &["main", "pillar={state_aggregate: [pkg]}"]);
    expect(&states, "+++!!+++");
    assert_eq!(changed(&states[..2]), ["tst-a", "tst-b"]);
    assert_eq!((transactions(&host), host.sh("cat /etc/tst-pinned.conf")), (3, "from 1\n".into()));
    assert_eq!(installed(&host), "tst-a tst-alone tst-b tst-pinned");
}

#[test]
fn only_idle_triggers_wait_for_the_end_and_a_run_that_is_cut_owes_them() {
    let tree = "
{% for name in 'abc' %}
tst-{{ name }}: pkg.installed
/srv/{{ name }}: file.directory
{% endfor %}
cut: {cmd.run: [name: 'touch /srv/cut; kill -KILL $PPID', creates: /srv/cut]}
tst-d: {pkg.installed: [onlyif: 'false']}";
    let packages = "for name in doc-base tst-linker; do
            script $name \"[ \\$1 != triggered ] || echo $name >> /srv/triggered\"
            echo 'interest-noawait /opt/shared' > /srv/build/$name/DEBIAN/triggers
            make-deb $name 99; dpkg -i /srv/debs/${name}_99_all.deb
        done
        for name in a b c d; do install -D /dev/null /srv/build/tst-$name/opt/shared/$name; make-deb tst-$name 1; done";
    let host = publishing(packages, &[("salt/main.sls", tree)]);
    assert_ne!(host.call(&["state.apply", "main"]).code, Some(0));
    assert_eq!(host.sh("cat /srv/triggered"), "tst-linker\n".repeat(3));
    expect(&apply(&host, &["main"]), "========");
    assert_eq!(
        host.sh("tail -n +4 /srv/triggered; dpkg --audit; ls /var/cache/apt | grep -c brine || true"),
        "doc-base\n0\n"
    );
}

#[test]
fn later_packages_are_fetched_ahead_and_leave_the_cache_if_they_are_not_used() {
    let tree = "
tst-a: pkg.installed
wait: {cmd.run: [name: 'until ls /var/cache/apt/brine*/archives/tst-c*; do sleep 0.1; done; rm /srv/debs/*.deb', timeout: 30]}
tst-b: pkg.installed
broken: test.fail_without_changes
tst-c: {pkg.installed: [require: [broken]]}";
    let host = publishing("for name in a b c; do make-deb tst-$name 1; done", &[("salt/main.sls", tree)]);
    expect(&apply(&host, &["main"]), "+++!!");
    assert_eq!(host.sh("cd /var/cache/apt/archives; echo tst-*"), "tst-a_1_all.deb tst-b_1_all.deb\n");
}

#[test]
fn dnf_joins_when_it_is_asked_to() {
    let tree = "
tests: {pkgrepo.managed: [baseurl: 'file:///srv/repo', gpgcheck: False]}
tst-tool: {pkg.installed: [aggregate: True]}
/srv/one: file.directory
tst-lib: {pkg.installed: [aggregate: True]}";
    let host = start("dnf,dnf-plugins-core,rpm,createrepo-c", &[("salt/main.sls", tree)]);
    host.sh("make-repository fedora tst-lib=1.0 tst-tool=1.0");
    let states = apply(&host, &["main"]);
    assert_eq!(changed(&states[1..3]), ["tst-tool", "tst-lib"]);
    assert_eq!(host.sh("rpm -qa --qf '%{INSTALLTID}\n' | sort -u | wc -l"), "1\n");
}
