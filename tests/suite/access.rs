//! Who may run what.

use crate::harness::{Fleet, Host, Kind, Outcome, Tree, brine};

#[test]
fn the_access_list_limits_functions_and_targets_by_user() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[(
        "master",
        "publisher_acl:
  dev.*: [test.ping, host1: [pkg.*, cmd.run: {args: [uptime]}], '@runner': [inventory.list]]
  ops: ['.*']
publisher_acl_blacklist: {users: [intern], modules: [shadow]}",
    )]);
    let run = |user: &str, line: &str| {
        Outcome::of(tree.command(&Vec::from_iter(line.split(' '))).env("SUDO_USER", user))
    };
    for (user, line) in [
        ("dev1", "* test.ping"),
        ("dev1", "host1 cmd.run uptime"),
        ("ops", "* -r true"),
        ("dev1", "run inventory.list"),
    ] {
        run(user, line).succeeds();
    }
    let logins = fleet.hosts[1].logins();
    for (user, line, refusal) in [
        ("dev1", "* cmd.run uptime", "may not run cmd.run on host2"),
        ("dev1", "host1 cmd.run uptime;id", "may not run cmd.run"),
        ("dev1", "host1 -r id", "may not run cmd.run"),
        ("dev1", "* test.ping --health-check id", "may not run cmd.run"),
        ("dev1", "run state.orch x", "may not call the runner"),
        ("dev1", "explain host2", "may not run pillar.items"),
        ("dev1", "-- call test.ping", "no host matches 'call'"),
        ("dev1", "deploy@host1 test.ping", "may not give a user or an address"),
        ("guest", "* test.ping", "the user guest may not"),
        ("intern", "* test.ping", "may not run anything"),
        ("ops", "* shadow.info root", "publisher_acl_blacklist"),
    ] {
        run(user, line).exits(64).says(refusal);
    }
    assert_eq!(fleet.hosts[1].logins(), logins);
}

/// The block of the manual that holds `mark`.
fn from_the_manual(mark: &str) -> &'static str {
    let block = include_str!("../../docs/orchestration.md").split("```").find(|block| block.contains(mark));
    block.unwrap().split_once('\n').unwrap().1
}

#[test]
fn the_manuals_sudo_wrapper_holds_a_user_to_the_list() {
    let tree = Tree::new(&[
        ("fleet", from_the_manual("# /usr/local/bin/fleet")),
        ("sudoers", from_the_manual("# /etc/sudoers.d/fleet")),
        ("brine/master", "publisher_acl: {dev: [test.echo]}"),
        (
            "brine/roster",
            "web1: {host: 127.0.0.1, priv: /etc/brine/key, ssh_options: [StrictHostKeyChecking=accept-new]}",
        ),
        ("own/master", "publisher_acl: {dev: ['.*']}"),
        ("own/Saltfile", "salt-ssh: {config_dir: /srv/own, raw_shell: True}"),
    ]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.sh(&format!(
        "cd /srv; install '{}' /usr/local/bin/brine; install fleet /usr/local/bin; install -m 440 sudoers /etc/sudoers.d/fleet
        groupadd developers; useradd -G developers dev; echo dev:secret | chpasswd
        mv brine /etc; cd /etc/brine; ssh-keygen -qt ed25519 -N '' -f key; mkdir -p /run/sshd
        /usr/sbin/sshd -f /dev/null -h $PWD/key -o AuthorizedKeysFile=$PWD/key.pub -o StrictModes=no -o UsePAM=yes",
        brine().display()
    ));
    let as_dev = |words: &str| {
        let line = format!("cd /srv/own; echo secret | sudo -S {words}");
        Outcome::of(host.command("runuser").args(["-u", "dev", "--", "sh", "-c", &line]))
    };
    as_dev("fleet web1 test.echo allowed").succeeds().says("allowed");
    as_dev("fleet web1 cmd.run 'touch /srv/ran'").exits(64).says("the user dev may not run cmd.run");
    as_dev("fleet -c /srv/own web1 cmd.run 'touch /srv/ran'").exits(64);
    as_dev("fleet call cmd.run 'touch /srv/ran'").exits(64);
    as_dev("SUDO_USER=root fleet web1 cmd.run 'touch /srv/ran'").exits(1).says("not allowed to set");
    host.sh("test ! -e /srv/ran");
}
