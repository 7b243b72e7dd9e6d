//! Defaults that would lose data or make a change that does not hold.

use crate::harness::{Host, Kind, Tree};

fn host() -> Host {
    Host::with_tree(&Tree::new(&[("salt/files/one", "1")]), Kind::Plain)
}

#[test]
fn nothing_is_removed_across_a_mount() {
    let host = host();
    host.sh("mkdir -p /srv/app/data; mount -t tmpfs none /srv/app/data; echo db > /srv/app/data/db");
    for state in [
        &["file.absent", "/srv/app"][..],
        &["file.directory", "/srv/app", "clean=True"],
        &["file.recurse", "/srv/app", "source=salt://files", "clean=True"],
        &["file.tidied", "/srv/app", "rmdirs=True"],
        &["file.symlink", "/srv/app", "target=/tmp", "force=True"],
    ] {
        host.call(&[&["state.single"], state].concat());
        assert_eq!(host.sh("cat /srv/app/data/db"), "db\n", "{state:?}");
    }
    host.call(&["state.single", "file.absent", "/srv/app"]).exits(1).says("/srv/app/data");
}

#[test]
fn a_users_link_in_any_part_of_a_path_leads_only_to_that_users_own() {
    let host = host();
    host.sh("useradd -m ann; mkdir -p /srv/private/cache; echo root > /srv/private/conf
        su ann -c 'cd; ln -s /srv/private app; mkdir own; ln -s own current'");
    let look = "cd /srv/private; find . -printf '%p %u %m %s\n' | sort";
    let before = host.sh(look);
    for state in [
        &["file.managed", "/home/ann/app/conf", "contents=mine", "user=ann"][..],
        &["file.absent", "/home/ann/app/cache"],
        &["file.directory", "/home/ann/app/cache", "user=ann"],
        &["file.append", "/home/ann/app/conf", "text=more"],
        &["file.recurse", "/home/ann/app/new", "source=salt://files"],
        &["file.copy", "/srv/taken", "source=/home/ann/app/conf"],
        &["git.present", "/home/ann/app/repo"],
    ] {
        host.call(&[&["state.single"], state].concat()).exits(1).says("which that user does not own");
        assert_eq!(host.sh(look), before, "{state:?}");
    }
    host.call(&["state.single", "file.managed", "/home/ann/current/conf", "contents=x"]).succeeds();
    host.call(&["state.single", "cmd.run", "false", "creates=/home/ann/app/conf"]).succeeds();
}

#[test]
fn another_device_is_not_unmounted_and_a_line_is_settled_in_one_run() {
    let host = host();
    host.sh("mkdir /srv/data /srv/other; mount -t tmpfs first /srv/data; echo db > /srv/data/db
        printf 'allow a\\nkeep\\nallow b\\nport 1\\nport 2\\n' > /srv/list");
    let other = [
        "state.single",
        "mount.mounted",
        "/srv/data",
        "device=/srv/other",
        "fstype=none",
        "opts=bind",
        "persist=False",
    ];
    host.call(&other).exits(1).says("force: True");
    assert_eq!(host.sh("cat /srv/data/db"), "db\n");

    for words in
        [["match=allow", "mode=delete", "content=x"], ["match=^port", "mode=replace", "content=port 9"]]
    {
        let line = [&["--detailed-exitcode", "state.single", "file.line", "/srv/list"][..], &words].concat();
        host.call(&line).exits(2);
        host.call(&line).exits(0);
    }
    assert_eq!(host.sh("cat /srv/list"), "keep\nport 9\nport 2\n");
}

#[test]
fn a_parameter_that_a_later_file_overrides_at_boot_is_no_success() {
    let host = host();
    host.sh("mount -t proc proc /proc; mkdir -p /etc/sysctl.d; echo 'net.ipv4.ip_forward = 0' > /etc/sysctl.d/zz-late.conf");
    host.call(&[
        "state.single",
        "sysctl.present",
        "net.ipv4.ip_forward",
        "value=1",
        "config=/etc/sysctl.d/50-own.conf",
    ])
    .exits(1)
    .says("zz-late.conf");
    let before = host.sh("rm /etc/sysctl.d/zz-late.conf; sysctl -qw net.ipv4.ip_forward=0; ls /etc/sysctl.d");
    host.call(&["state.single", "sysctl.present", "net.ipv4.ip_forward", "value=1"]).succeeds();
    host.call(&["state.rollback"]).succeeds();
    assert_eq!(host.sh("ls /etc/sysctl.d; sysctl -n net.ipv4.ip_forward"), before + "0\n");
}

#[test]
fn an_interface_is_edited_where_it_stands_brought_up_in_the_end_and_put_back() {
    let sls = "near: {network.managed: [proto: static, ipaddr: 10.1.0.3, netmask: 255.255.255.0]}";
    let host =
        Host::with_options(&Tree::new(&[("salt/main.sls", sls)]), Kind::Plain, &["--packages=ifupdown"]);
    host.sh(r"ip link add near type veth peer name far; cd /etc/network; mkdir -p interfaces.d
        echo 'source /etc/network/interfaces.d/*' > interfaces
        printf 'auto near\niface near inet static\n address 10.1.0.2\n netmask 255.255.255.0\n' > interfaces.d/near; ifup near");
    let (apply, address) = (
        || host.call(&["state.apply", "main"]),
        || host.sh("ip -4 -o address show near | grep -o '10[0-9.]*/' || :"),
    );
    apply().succeeds();
    assert_eq!(
        address() + &host.sh("grep -rl 10.1.0 /etc/network"),
        "10.1.0.3/\n/etc/network/interfaces.d/near\n"
    );
    host.call(&["state.rollback"]).succeeds();
    assert_eq!(address(), "10.1.0.2/\n");

    host.sh(r"printf '#!/bin/sh\nexit 1\n' | install /dev/stdin /etc/network/if-up.d/broken");
    apply().exits(1);
    apply().exits(1);
    host.sh("rm /etc/network/if-up.d/broken");
    apply().succeeds();
    assert_eq!(address(), "10.1.0.3/\n");
}

#[test]
fn a_known_host_key_is_not_replaced_by_whatever_is_offered() {
    let host = host();
    host.sh("cd /srv; for key in old new; do ssh-keygen -qt ed25519 -N '' -f $key; done
        /usr/sbin/sshd -f /dev/null -h /srv/new; echo 127.0.0.1 $(cat old.pub) | tee known > /etc/ssh/ssh_known_hosts
        timeout 60 sh -c 'until test -s /run/sshd.pid; do sleep 0.05; done'");
    host.call(&["state.single", "ssh_known_hosts.present", "127.0.0.1", "enc=ssh-ed25519"])
        .exits(1)
        .says("offers another key");
    host.sh("cmp /srv/known /etc/ssh/ssh_known_hosts");
}

#[test]
fn rsync_deletes_neither_across_a_mount_nor_against_its_own_argument() {
    let tree = Tree::new(&[("minion", "rsync.delete: true")]);
    let host = Host::with_options(&tree, Kind::Plain, &["--packages=rsync"]);
    host.sh(
        "cd /srv; mkdir -p from app/data; touch from/new; mount -t tmpfs none app/data; touch app/data/db",
    );
    let sync = ["state.single", "rsync.synchronized", "/srv/app", "source=/srv/from/"];
    host.call(&sync).exits(1).says("would delete from the file system at data");
    host.call(&[&sync[..], &["delete=False"]].concat()).succeeds();
    let function = ["rsync.rsync", "/srv/from/", "/srv/app"];
    host.call(&[&function[..], &["delete=True"]].concat()).exits(1).says("from the file system at data");
    host.call(&[&function[..], &["delete=True", "exclude=data"]].concat()).succeeds();
    host.call(&["rsync.rsync", "/srv/from/", "/srv/elsewhere"]).succeeds();
    let relative = format!("{}srv/app", "../".repeat(8));
    host.call(&["rsync.rsync", "/srv/from/", &relative, "delete=True"]).exits(1).says("file system at data");
    host.call(&["state.single", "rsync.synchronized", &relative, "source=/srv/from/"])
        .exits(1)
        .says("file system at data");
    host.sh("test -e /srv/app/data/db -a -e /srv/app/new");
}
