//! `brine cp`, `salt-cp` and `cp.push`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::harness::{Fleet, Kind, Outcome};

#[test]
fn files_and_folders_go_to_hosts_and_come_back_in_a_folder_for_each() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[("site/страница 1.html", "привет\r\n"), ("site/deep/empty", "")]);
    let large = Vec::from_iter((0..9_000_000u32).map(|number| (number % 251) as u8));
    tree.write("site/large", &large);
    fs::set_permissions(tree.path().join("site/large"), fs::Permissions::from_mode(0o750)).unwrap();
    symlink("large", tree.path().join("site/link")).unwrap();
    tree.brine(&["cp", "site", "*:/srv/"]).succeeds();
    assert_eq!(
        fleet.hosts[1].sh("stat -c '%a %s' /srv/site/large; readlink /srv/site/link"),
        "750 9000000\nlarge\n"
    );

    fleet.hosts[1].sh("echo own > /srv/site/deep/empty");
    tree.brine(&["cp", "*:/srv/site", "back"]).succeeds();
    let back = |path: &str| fs::read(tree.path().join("back").join(path)).unwrap();
    assert!(back("host1/site/large") == large);
    assert_eq!(back("host2/site/страница 1.html"), "привет\r\n".as_bytes());
    assert_eq!([back("host1/site/deep/empty"), back("host2/site/deep/empty")], [&b""[..], b"own\n"]);
    tree.brine(&["cp", "*:/srv/missing", "back"]).exits(20).says("/srv/missing");
    tree.brine(&["cp", "site", "back"]).exits(64).says("TARGET:/PATH");
}

#[test]
fn a_hosts_link_does_not_lead_a_later_copy_out_of_its_folder() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[("outside/kept", "kept")]);
    let outside = tree.path().join("outside");
    fleet.hosts[0].sh(&format!("mkdir /srv/logs; ln -s {} /srv/logs/sub", outside.display()));
    tree.brine(&["cp", "*:/srv/logs", "back"]).succeeds();
    fleet.hosts[0].sh("rm /srv/logs/sub; mkdir /srv/logs/sub; echo lost > /srv/logs/sub/kept");
    tree.brine(&["cp", "*:/srv/logs", "back"]).succeeds();
    assert_eq!(fs::read_to_string(outside.join("kept")).unwrap(), "kept");
    assert_eq!(fs::read_to_string(tree.path().join("back/host1/logs/sub/kept")).unwrap(), "lost\n");
}

#[test]
fn salts_names_for_copying_work() {
    let fleet = Fleet::new(1, Kind::Plain);
    let main = "cp.push: {module.run: [path: /srv/motd]}";
    let tree = fleet.tree(&[("motd", "hello"), ("salt/main.sls", main)]);
    tree.write("master", format!("cachedir: {}/cache", tree.path().display()));
    let salt_cp = tree.path().join("salt-cp");
    symlink(tree.command(&[]).get_program(), &salt_cp).unwrap();
    let mut command = std::process::Command::new(salt_cp);
    Outcome::of(command.args(["*", "motd", "/srv/motd"]).current_dir(tree.path()).env("HOME", tree.path()))
        .succeeds();

    tree.brine(&["*", "state.apply", "main"]).exits(20).says("file_recv");
    tree.brine(&["*", "cp.push", "/srv/motd", "upload_path=/../../../x"]).exits(20);
    tree.brine(&["*", "cp.push", "/srv/motd"]).succeeds();
    assert_eq!(fs::read_to_string(tree.path().join("cache/minions/host1/files/srv/motd")).unwrap(), "hello");
}
