//! The programs of other releases of Debian, and settings of newer systems.

use crate::harness::{Fleet, Host, Kind, Tree};

fn host_with(main: &str, kind: Kind, options: &[&str]) -> Host {
    let host = Host::with_options(&Tree::new(&[("salt/main.sls", main)]), kind, options);
    host.receive("tests/cases/bin", "/usr/local/bin");
    host
}

/// The first apply changes something, and the second nothing.
#[track_caller]
fn settles(host: &Host) {
    host.call(&["state.apply", "main", "--detailed-exitcode"]).exits(2);
    host.call(&["state.apply", "main", "--detailed-exitcode"]).succeeds();
}

fn takes_a_tree_through_sudo(options: &[&str], setup: &str) {
    let fleet = Fleet { hosts: vec![Host::with_sshd_and("web", Kind::Systemd, options)] };
    fleet.hosts[0].sh(setup);
    let main = "
app: user.present
/srv/note: {file.managed: [contents: '{{ grains.osmajorrelease | default(0) }}', user: app]}
own: {cmd.run: [name: id -un > ~/name, runas: app, creates: /home/app/name]}
curl: pkg.installed
cron: service.running";
    let tree = Tree::new(&[("salt/main.sls", main), ("roster", &fleet.sudo_roster())]);
    tree.brine(&["web", "state.apply", "main"]).succeeds().says("1 changed");
    tree.brine(&["web", "state.apply", "main"]).succeeds().says("1 ok");
    assert_eq!(fleet.hosts[0].sh("cat /home/app/name"), "app\n");
}

#[test]
#[ignore = "it installs Debian 11"]
fn debian_11_takes_a_tree() {
    takes_a_tree_through_sudo(&["--release=11"], "");
}

#[test]
fn debian_13_takes_a_tree_with_sudo_rs_and_uutils() {
    takes_a_tree_through_sudo(
        &["--release=13", "--packages=sudo-rs,rust-coreutils"],
        "ln -sf sudo-rs /usr/bin/sudo; cp -f /usr/lib/cargo/bin/coreutils/* /usr/bin -s; head --version | grep -v GNU",
    );
}

#[test]
fn a_key_in_the_ring_that_apt_3_ignores_is_not_taken_for_trusted() {
    let main = "'deb file:/srv/signed ./': {pkgrepo.managed: [file: /etc/apt/sources.list.d/own.list, key_url: 'file:///srv/key.gpg']}";
    let host = host_with(main, Kind::Plain, &["--release=13"]);
    host.sh("rm -f /etc/apt/sources.list; mkdir /srv/signed; cd /srv/signed; : > Packages
        gpg -q --batch --passphrase '' --quick-generate-key tests ed25519; gpg --export | tee /srv/key.gpg > /etc/apt/trusted.gpg
        printf 'Date: %s\nSHA256:\n %s 0 Packages\n' \"$(date -Ru)\" $(sha256sum < Packages | cut -c-64) | gpg --clearsign > InRelease
        gpgconf --kill all; ! (echo 'deb file:/srv/signed ./' > /etc/apt/sources.list.d/own.list; apt-get update)");
    settles(&host);
    host.sh("apt-get update --error-on=any");
}

#[test]
#[ignore = "it installs Debian sid"]
fn accounts_settle_on_a_mysql_without_the_native_plugin() {
    let main = "
app: {mysql_user.present: [password: {{ pillar.get('password', 'пароль') }}]}
open: {mysql_user.present: [allow_passwordless: True]}";
    let host =
        host_with(main, Kind::Plain, &["--release=sid", "--packages=mysql-server-core,mysql-client-core"]);
    host.sh("mkdir -p /run/mysqld /var/lib/mysql-files; mysqld --user=root --initialize-insecure --datadir=/srv/data
        mysqld --user=root --datadir=/srv/data --daemonize --log-error=/run/mysql.log > /dev/null 2>&1");
    settles(&host);
    host.sh("MYSQL_PWD=пароль mysql -u app -e ''; mysql -u open -e ''");
    host.call(&["state.apply", "main", "pillar={password: another}", "--detailed-exitcode"]).exits(2);
    host.sh("MYSQL_PWD=another mysql -u app -e ''");
    host.call(&["state.single", "mysql_user.present", "old", "password_hash='*AB'"])
        .exits(1)
        .says("switched off");
}

#[test]
#[ignore = "it installs Debian sid"]
fn postgresql_18_goes_without_checksums_if_it_is_told_to() {
    let main = "/var/lib/postgresql/own: {postgres_initdb.present: [checksums: False, auth: trust]}";
    let host = host_with(main, Kind::Plain, &["--release=sid", "--packages=postgresql"]);
    host.sh("echo postgres.bins_dir: /usr/lib/postgresql/*/bin > /srv/minion");
    settles(&host);
    host.sh("/usr/lib/postgresql/*/bin/pg_controldata /var/lib/postgresql/own | grep 'checksum version: *0'");
}

#[test]
fn a_server_that_an_earlier_state_would_start_leaves_its_states_pending() {
    let main = "{% if pillar.start %}postgresql: service.running{% endif %}\nshop: postgres_database.present";
    let host = host_with(main, Kind::Systemd, &[]);
    let rehearse =
        |start| host.call(&["state.apply", "main", "test=True", &format!("pillar={{start: {start}}}")]);
    rehearse(true).succeeds().says("Cannot be checked before");
    rehearse(false).exits(1);
}

#[test]
fn a_service_that_its_socket_starts_is_disabled_with_it() {
    let host = host_with("echo: service.disabled", Kind::Systemd, &[]);
    host.sh("cd /etc/systemd/system; printf '[Service]\nExecStart=cat\n[Install]\nAlso=echo.socket\n' > echo.service
        printf '[Socket]\nListenStream=7\n[Install]\nWantedBy=sockets.target\n' > echo.socket; systemctl enable echo.socket");
    settles(&host);
    assert_eq!(host.sh("systemctl is-enabled echo.socket || true"), "disabled\n");
    host.call(&["state.rollback"]).succeeds();
    assert_eq!(host.sh("systemctl is-enabled echo.socket"), "enabled\n");
}

#[test]
fn an_archive_and_a_download_are_larger_than_a_tmp_in_memory() {
    let main = "
/srv/out: {archive.extracted: [source: salt://large.tar]}
/srv/copy: {file.managed: [source: 'http://127.0.0.1:8000/large', skip_verify: True]}";
    let host = host_with(main, Kind::Plain, &[]);
    host.sh("cd /srv/salt; mkdir top; head -c 6M /dev/urandom > large; cp large top; tar -cf large.tar top
        python3 -m http.server --bind 127.0.0.1 > /dev/null 2>&1 &
        until curl -s 127.0.0.1:8000; do sleep 0.1; done; mount -t tmpfs -o size=1M small /tmp");
    host.call(&["state.apply", "main"]).succeeds();
    host.sh("cmp /srv/copy /srv/out/top/large; test -z \"$(ls -A /var/tmp)\"");
}

#[test]
fn a_directory_is_asked_through_a_getent_that_knows_no_options() {
    let host = host_with("", Kind::Plain, &[]);
    host.sh(r#"sed -i 's/^\(passwd\|group\):.*/& ldap/' /etc/nsswitch.conf
        printf '#!/bin/sh\ncase "$*" in "passwd far") echo far:x:7000:0::/:/bin/sh ;; passwd* | group*) exit 2 ;; *) exit 1 ;; esac' |
        install /dev/stdin /usr/local/bin/getent"#);
    host.call(&["user.info", "far"]).succeeds().says("7000");
}
