//! Installers and Chocolatey.

use std::process::Command;

use serde_json::json;

use super::{comment_has, expect, in_order};
use crate::harness::{Outcome, Tree, WindowsHost};

/// Builds the installers and the stand-in for Chocolatey into the tree.
fn build(tree: &Tree) {
    Outcome::of(Command::new("tests/stand-ins/make-installers").arg(tree.path().join("salt"))).succeeds();
}

#[test]
fn installers_on_windows_are_judged_by_the_registry() {
    let tree = r"
exe:
  pkg.installed: [sources: [brine suite tool: salt://setup.exe], install_flags: '/S /RESTART Brine suite tool', version: 2.5]
would ask:
  pkg.installed: [sources: [Other: salt://setup.exe]]
misnamed:
  pkg.installed: [sources: [Other: salt://setup.exe], install_flags: /S Brine misnamed tool]
refused:
  pkg.installed: [sources: [Other: salt://setup.exe], install_flags: /WRONG]
nginx: pkg.installed
";
    let host = WindowsHost::start();
    let tree = host.tree(&[("salt/main.sls", tree)]);
    build(&tree);
    let run =
        |words: &[&str]| tree.brine(&[&["--out", "json", "win1"], words].concat()).json()["win1"].take();

    let states = in_order(&run(&["state.apply", "main"]));
    expect(&states, "+!!!!");
    assert_eq!(states[0]["changes"], json!({"Brine suite tool": {"old": "", "new": "2.5.0"}}));
    assert!(states[0]["warnings"].to_string().contains("must restart"));
    comment_has(&states[1], "install_flags");
    comment_has(&states[2], "added 'Brine misnamed tool'");
    comment_has(&states[3], "status 87");
    comment_has(&states[4], "under `sources`");

    assert_eq!(run(&["pkg.version", "BRINE SUITE TOOL"]), "2.5.0");
    assert_eq!(run(&["pkg.list_pkgs"])["Brine suite tool"], "2.5.0");
    let removed = run(&["pkg.remove", "Brine * tool", "uninstall_flags=/S"]);
    assert_eq!(removed["Brine suite tool"], json!({"old": "2.5.0", "new": ""}), "{removed}");
}
