//! What the recorded cases cannot show of accounts, packages and services: messages, secrets and processes.

use serde_json::Value;

use crate::harness::{Host, Kind, Tree};

const APPLY: &[&str] = &["state.apply", "main"];

fn host_with(sls: &str, kind: Kind) -> Host {
    let tree = Tree::new(&[
        ("salt/main.sls", sls),
        ("make-deb", include_str!("../cases/bin/make-deb")),
        ("publish-debs", include_str!("../cases/bin/publish-debs")),
    ]);
    Host::with_tree(&tree, kind)
}

/// Makes each program note its arguments in /srv/spawned before it runs.
fn watch_programs(host: &Host, programs: &str) {
    host.sh(&format!(
        r#"touch /srv/spawned
        for name in {programs}; do
            real=$(command -v $name)
            printf '#!/bin/sh\necho "%s $*" >> /srv/spawned\nexec %s "$@"\n' $name $real > /usr/local/sbin/$name
            chmod +x /usr/local/sbin/$name
        done"#
    ));
}

#[test]
fn a_plain_password_is_hashed_once_and_never_shown() {
    let sls = "pat: {user.present: [password: correct horse, hash_password: True, password_lock: True]}";
    let host = host_with(sls, Kind::Plain);
    watch_programs(&host, "useradd usermod chpasswd passwd");
    host.call(&["state.apply", "main", "test=True"]).succeeds().never_says("horse").never_says("$6$");
    host.call(APPLY).succeeds().never_says("horse").never_says("$6$");
    let field = || host.sh("getent shadow pat | cut -d: -f2");
    let locked = field();
    let hash = locked.trim().strip_prefix('!').unwrap();
    assert_eq!(host.sh(&format!("perl -e 'print crypt(shift, shift)' 'correct horse' '{hash}'")), hash);

    host.call(APPLY).succeeds();
    assert_eq!(field(), locked);
    assert_eq!(host.sh("cat /srv/spawned"), "useradd -m -- pat\nchpasswd --encrypted\n");
}

#[test]
fn a_hash_with_a_line_break_is_refused_before_anything_changes() {
    let host = host_with(r#"pat: {user.present: [password: "$6$a$b\n"]}"#, Kind::Plain);
    host.call(APPLY).exits(1).says("line break");
    host.sh("! getent passwd pat");
}

#[test]
fn a_run_fetches_the_index_once_and_one_with_nothing_to_do_starts_nothing() {
    let sls = "a: {pkg.installed: [pkgs: [tst-a, tst-b]]}\ntst-c: {pkg.installed: [refresh: True]}\n\
               tst-never: pkg.purged\nroot: {user.present: [shell: /bin/bash, groups: []]}\nmail: group.present";
    let host = host_with(sls, Kind::Plain);
    host.sh("cd /srv; for name in a b c; do bash make-deb tst-$name 1; done; bash publish-debs");
    watch_programs(&host, "apt-get apt-cache apt-mark dpkg-query usermod groupmod");
    host.call(APPLY).succeeds();
    let verbs =
        host.sh("grep -v download-only /srv/spawned | grep -oE ' (update|install .*)$'; : > /srv/spawned");
    assert_eq!(verbs, " update\n install -- tst-a tst-b\n install -- tst-c\n");
    host.call(APPLY).succeeds();
    assert_eq!(host.sh("cat /srv/spawned"), "");
}

#[test]
fn a_repository_added_during_a_run_is_fetched() {
    let sls =
        "tst-a: pkg.installed\nDEBS=/srv/more bash /srv/publish-debs more: cmd.run\ntst-b: pkg.installed";
    let host = host_with(sls, Kind::Plain);
    host.sh("cd /srv; bash make-deb tst-a 1; DEBS=/srv/more bash make-deb tst-b 1; bash publish-debs");
    host.call(APPLY).succeeds();
    host.sh("test -e /etc/tst-b.conf");
}

#[test]
fn an_installation_waits_for_the_lock() {
    let host = host_with("tst-a: pkg.installed", Kind::Plain);
    host.sh("cd /srv; bash make-deb tst-a 1; bash publish-debs");
    watch_programs(&host, "apt-get");
    // The lock is kept until apt-get has been refused once and started again.
    host.sh(r#"python3 -c '
import fcntl, os, time
if not os.fork():
    lock = open("/var/lib/dpkg/lock-frontend", "w")
    fcntl.lockf(lock, fcntl.LOCK_EX)
    open("/srv/locked", "w")
    while open("/srv/spawned").read().count(" install ") < 2:
        time.sleep(0.05)
' >/dev/null 2>&1
        until [ -e /srv/locked ]; do sleep 0.05; done"#);
    host.call(APPLY).succeeds();
    host.sh("test -e /etc/tst-a.conf; test $(grep -c ' install ' /srv/spawned) -ge 2");
}

#[test]
fn a_package_whose_script_fails_is_never_counted_as_installed() {
    let host = host_with("tst-a: pkg.installed", Kind::Plain);
    host.sh("cd /srv; mkdir -p build/tst-a/DEBIAN
        printf '#!/bin/sh\necho no luck >&2; exit 1' > build/tst-a/DEBIAN/postinst; chmod 755 build/tst-a/DEBIAN/postinst
        bash make-deb tst-a 1; bash publish-debs");
    for _ in 0..2 {
        host.call(APPLY).exits(1).says("no luck");
    }
}

#[test]
fn other_init_systems_and_package_managers_are_named_as_the_cause() {
    let host = host_with("ssh: service.dead\nbash: pkg.removed", Kind::Plain);
    host.sh("rm -r /var/lib/dpkg /etc/init.d");
    host.call(APPLY).exits(1).says("not running systemd").says("does not use apt");
}

#[test]
fn a_service_that_dies_after_starting_fails() {
    let host = host_with("brief: service.running", Kind::Systemd);
    host.sh("printf '[Service]\nType=oneshot\nExecStart=true\n' > /etc/systemd/system/brief.service");
    host.call(APPLY).exits(1).says("did not stay so");
}

#[test]
fn a_dry_run_on_a_bare_host_foresees_a_whole_application() {
    let sls = "
group: {group.present: [name: shop]}
user: {user.present: [name: shop, gid: shop, require: [group]]}
directory: {file.directory: [name: /srv/shop, user: shop, group: shop, require: [user]]}
package: {pkg.installed: [name: tst-shop, require: [directory]]}
config:
  file.managed: [name: /etc/shop/shop.conf, contents: port 8080, group: shop, new_file_diff: True, require: [package]]
edit: {file.replace: [name: /etc/tst-shop.conf, pattern: from, repl: since, require: [package]]}
service: {service.running: [name: shop, enable: True, watch: [config, edit]]}
";
    let host = host_with(sls, Kind::Systemd);
    host.sh("cd /srv; mkdir -p build/tst-shop/etc/shop build/tst-shop/lib/systemd/system
        printf '[Service]\nUser=shop\nExecStart=sleep 600\n[Install]\nWantedBy=multi-user.target\n' \
            > build/tst-shop/lib/systemd/system/shop.service
        bash make-deb tst-shop 1; bash publish-debs");
    let results = |more: &[&str]| {
        let outcome = host.call(&[&["--out", "json"], APPLY, more].concat()).succeeds();
        let states = outcome.json()["local"].as_object().unwrap().clone();
        let changes = |state: &Value| !state["changes"].as_object().unwrap().is_empty();
        (Vec::from_iter(states.values().map(|state| (state["result"].as_bool(), changes(state)))), outcome)
    };

    let (foreseen, outcome) = results(&["test=True"]);
    // What the edit will find in the package's file cannot be known.
    let expected = [true, true, true, true, true, false, true].map(|has_changes| (None, has_changes));
    assert_eq!(foreseen, expected, "{outcome}");
    outcome.says("+port 8080").says("Depends on /etc/tst-shop.conf").says("if an earlier state brings it");
    host.sh("test -z \"$(getent group shop)\"; test ! -e /srv/shop -a ! -e /etc/shop");

    assert_eq!(results(&[]).0, [(Some(true), true); 7]);
    host.sh("pgrep -u shop sleep");
    assert_eq!(results(&["test=True"]).0, [(Some(true), false); 7]);
}

#[test]
fn a_dry_run_fails_for_what_no_earlier_state_could_bring() {
    let sls = "shop: group.present\n/srv/shop: {file.directory: [user: shpo]}\nnowhere: service.running";
    let dry_run = host_with(sls, Kind::Plain).call(&["state.apply", "main", "test=True"]);
    dry_run.exits(1).says("no service nowhere").says("no user 'shpo'");
}

#[test]
fn a_parameter_that_the_kernel_refuses_is_not_written_down() {
    let host =
        host_with("net.ipv4.ip_default_ttl: {sysctl.present: [value: 99, config: /srv/ttl]}", Kind::Plain);
    host.call(APPLY).exits(1).says("read-only");
    host.sh("test ! -e /srv/ttl");
}

#[test]
fn states_that_only_check_or_wait() {
    let sls = "
/etc/passwd: file.exists
/srv/none: file.missing
/srv/lost: file.exists
/etc/group: file.missing
note: stateconf.context
ready: event.fire_master
heard: {event.wait: [watch: [ready]]}
unheard: {event.wait: [watch: [note]]}
touch /srv/heard: {cmd.watch: [watch: [heard]]}
touch /srv/unheard: {cmd.watch: [watch: [unheard]]}
";
    let host = host_with(sls, Kind::Plain);
    let states = host.call(&["--out", "json", "state.apply", "main"]).exits(1).json()["local"].take();
    let failed = states.as_object().unwrap().values().filter(|state| state["result"] == false);
    let mut failed = Vec::from_iter(failed.map(|state| state["__id__"].as_str().unwrap()));
    failed.sort_unstable();
    assert_eq!(failed, ["/etc/group", "/srv/lost"]);
    assert_eq!(host.sh("echo /srv/*heard"), "/srv/heard\n");
}

#[test]
fn two_users_with_one_name_are_both_listed() {
    let tree = Tree::new(&[]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.sh("printf '%s\\n' twin:x:5601:100::/srv/first:/bin/sh twin:x:5602:100::/srv/second:/bin/sh >> /etc/passwd");
    host.call(&["user.getent"]).succeeds().says("/srv/first").says("/srv/second");
    host.call(&["user.info", "twin"]).succeeds().says("/srv/first").never_says("/srv/second");
}
