//! What needs a kernel and disks of its own.

use crate::harness::{Fleet, Host, Kind, Outcome, Tree};

fn machine(options: &[&str], files: &[(&str, &str)]) -> (Host, Tree) {
    let fleet = Fleet { hosts: vec![Host::with_sshd_and("vm", Kind::Virtual, options)] };
    let tree = fleet.tree(files);
    (fleet.hosts.into_iter().next().unwrap(), tree)
}

fn apply(tree: &Tree, words: &[&str]) -> Outcome {
    tree.brine(&[&["vm", "state.apply"], words].concat())
}

#[test]
fn a_run_goes_on_after_a_real_reboot_with_its_settings_in_force() {
    let main = "
vm.swappiness: {sysctl.present: [value: 7]}
loop: {kmod.present: [persist: True]}
/dev/vdb: blockdev.formatted
/srv/data: {mount.mounted: [device: /dev/vdb, fstype: ext4, mkmnt: True]}
restart: {system.reboot: [onchanges: [sysctl: vm.swappiness]]}
after: {cmd.run: [name: cat /proc/sys/kernel/random/boot_id >> /srv/data/boots, onchanges: [sysctl: vm.swappiness]]}";
    let (host, tree) = machine(&[], &[("salt/main.sls", main)]);
    let boot = || host.sh("cat /proc/sys/kernel/random/boot_id");
    let first = boot();
    apply(&tree, &["main"]).succeeds().says("was rebooted");
    assert_ne!(boot(), first);
    assert_eq!(host.sh("cat /srv/data/boots"), boot());
    apply(&tree, &["main"]).succeeds().says("1 ok");
}

#[test]
fn a_firewall_that_locks_the_controller_out_is_undone() {
    let main = r#"
/srv/motd: {file.managed: [contents: new]}
shut: {cmd.run: [name: "nft 'add table inet shut; add chain inet shut in { type filter hook input priority 0; policy drop; }'"]}"#;
    let (host, tree) = machine(&[], &[("salt/main.sls", main)]);
    apply(&tree, &["main"]).exits(20).says("the state 'shut'").says("The host has undone");
    assert_eq!(host.sh("nft list ruleset; ls /srv"), "");
}

#[test]
#[ignore = "it boots a virtual machine and waits for its undo"]
fn an_address_that_locks_the_controller_out_is_undone() {
    let main = "eth0: {network.managed: [proto: static, ipaddr: 10.0.9.9/24]}";
    let (host, tree) = machine(&[], &[("salt/main.sls", main)]);
    apply(&tree, &["main"]).exits(20).says("The host has undone");
    assert_eq!(host.sh("ls /etc/systemd/network; hostname -I | xargs"), "50-eth0.network\n10.0.2.15\n");
}

#[test]
#[ignore = "it boots a virtual machine twice"]
fn a_power_cut_loses_no_file_no_reaction_and_no_journal() {
    let main = "
/srv/conf: {file.managed: [contents: new]}
/srv/added: {file.managed: [contents: whole]}
slow: {cmd.run: [name: 'touch /run/reached; sleep 600', unless: test -e /srv/cut]}
reload: {cmd.run: [name: echo reloaded >> /srv/log, onchanges: [file: /srv/conf]]}";
    let (host, tree) = machine(&[], &[("salt/main.sls", main)]);
    host.sh("echo old > /srv/conf; sync");
    tree.write("master", "ssh_keepalive_interval: 5");
    std::thread::scope(|scope| {
        let run = scope.spawn(|| apply(&tree, &["main"]));
        host.sh("timeout 200 sh -c 'until test -e /run/reached; do sleep 0.1; done'");
        host.cut_power();
        run.join().unwrap().exits(20).says("unknown whether this state ran");
    });
    assert_eq!(host.sh("touch /srv/cut; cat /srv/conf /srv/added"), "new\nwhole\n");
    let history = tree.brine(&["vm", "state.history", "--out=json"]).succeeds().json();
    apply(&tree, &["main"]).succeeds();
    assert_eq!(host.sh("cat /srv/log"), "reloaded\n");
    let cut = history["vm"][0]["run"].as_str().unwrap();
    tree.brine(&["vm", "state.rollback", cut, "partial=True"]).succeeds();
    assert_eq!(host.sh("cat /srv/conf; test ! -e /srv/added"), "old\n");
}

#[test]
#[ignore = "it boots a virtual machine"]
fn lvm_keeps_a_file_system_and_a_groups_volumes_and_grows_one_in_use() {
    let (host, tree) = machine(&["--packages=lvm2"], &[]);
    host.sh("mkfs.ext4 -q /dev/vdb; vgcreate data /dev/vdc /dev/vdd; lvcreate -n logs -L 64M data
        mkfs.ext4 -q /dev/data/logs; mount /dev/data/logs /srv; echo kept > /srv/file");
    let single = |words: &[&str]| tree.brine(&[&["vm", "state.single"], words].concat());
    single(&["lvm.pv_present", "/dev/vdb"]).exits(20).says("/dev/vdb holds ext4");
    single(&["lvm.vg_absent", "data"]).exits(20).says("still holds /dev/data/logs");
    single(&["lvm.lv_present", "logs", "vgname=data", "size=32M"]).exits(20).says("force");
    single(&["lvm.lv_present", "logs", "vgname=data", "size=256M", "resizefs=True"]).succeeds();
    host.sh("test $(df -m --output=size /srv | tail -1) -gt 200; grep kept /srv/file");
    for words in [
        &["wide", "size=64M", "stripes=2"][..],
        &["pool", "size=64M", "thinpool=True"],
        &["logs", "size=16M", "snapshot=copy"],
    ] {
        let words = [&["lvm.lv_present"], words, &["vgname=data"]].concat();
        single(&words).succeeds().says("1 changed");
        single(&words).succeeds().says("1 ok");
    }
}

#[test]
#[ignore = "it boots a virtual machine and compiles SELinux's policy"]
fn new_files_have_the_label_of_their_name_under_enforcing_selinux() {
    let main = "
/etc/ssh/ssh_host_dsa_key: {file.managed: [contents: key, mode: 600]}
/etc/localtime: file.absent
link: {file.symlink: [name: /etc/localtime, target: /usr/share/zoneinfo/UTC]}
/var/www/html/index.html: {file.managed: [contents: page, makedirs: True]}
/etc/apache2: {file.copy: [source: /etc/skel]}
root: {ssh_auth.present: [name: AAAAC3NzaC1lZDI1NTE5AAAAIDdRZtFUjJK3W7eMqXGdV0Zz2lKkqv1lGxkzE0Yg0b8X, enc: ssh-ed25519, user: root]}
/srv/app: {file.directory: [selinux: {setype: httpd_sys_content_t}]}
/srv/app.conf: {file.managed: [contents: new, selinux: {setype: etc_t}]}";
    let (host, tree) = machine(
        &["--selinux"],
        &[("salt/main.sls", main), ("salt/again.sls", main.split_once("UTC]}").unwrap().1)],
    );
    assert_eq!(host.sh("getenforce"), "Enforcing\n");
    apply(&tree, &["main"]).succeeds();
    assert_eq!(
        host.sh("stat -c %C /etc/ssh/ssh_host_dsa_key /var/www/html/index.html /srv/app /srv/app.conf | cut -d: -f3 | xargs"),
        "sshd_key_t httpd_sys_content_t httpd_sys_content_t etc_t\n"
    );
    assert_eq!(host.sh("restorecon -nvR /etc/ssh /etc/localtime /etc/apache2 /var/www /srv /root/.ssh"), "");
    apply(&tree, &["again"]).succeeds().says("1 ok");
}
