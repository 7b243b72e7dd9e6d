//! `brine ssh`.

use std::fs::{self, File};

use super::Site;
use crate::harness::{Kind, Outcome, Terminal};

#[test]
fn a_command_gets_the_input_and_gives_its_output_and_status() {
    let site = Site::new(Kind::Plain);
    site.tree.write("input", "one\ntwo\n");
    for settings in ["", "transport: openssh"] {
        site.tree.write("master", settings);
        let mut command = site.command(&["ssh", "web", "sort", "-r;", "echo aside >&2; exit 7"]);
        let ran = Outcome::of(command.stdin(File::open(site.tree.path().join("input")).unwrap())).exits(7);
        assert_eq!((&*ran.stdout, &*ran.stderr), ("two\none\n", "aside\n"));
    }
    site.roster("user: stranger, priv: key").brine(&["ssh", "web", "true"]).exits(255);
}

#[test]
fn a_shell_has_the_terminal_and_its_keys() {
    let site = Site::new(Kind::Plain);
    site.roster(&format!(
        "priv: key, ssh_options: [UserKnownHostsFile={}]",
        site.host.known_hosts().display()
    ));
    let terminal = Terminal::run(&site.tree, 77, &["ssh", "web"]);
    terminal.showing("root@");
    terminal.press(&["stty size; sleep 600", "Enter"]);
    terminal.showing("40 77");
    terminal.press(&["C-c"]);
    terminal.showing("^C");
    terminal.press(&["exit 5", "Enter"]);
    terminal.showing("\nexit 5\n");
}

#[test]
fn a_host_that_is_named_like_a_verb_is_reached() {
    let site = Site::new(Kind::Plain);
    let entries = ["ssh", "cp", "test"].map(|id| site.entry(id, "priv: key"));
    fs::write(site.tree.path().join("roster"), entries.concat()).unwrap();
    for id in ["ssh", "cp", "test"] {
        assert_eq!(site.brine(&["--out=json", id, "test.ping"]).succeeds().json()[id], true);
        site.brine(&[id, "-r", "echo $((6*7))"]).succeeds().says("42");
    }
    assert_eq!(site.brine(&["ssh", "ssh", "echo", "a.b"]).succeeds().stdout, "a.b\n");
    site.brine(&["ssh", "*", "true"]).exits(64).says("3 hosts");
}
