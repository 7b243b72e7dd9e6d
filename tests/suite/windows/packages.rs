//! Packages from winrepo definitions.

use std::process::Command;

use serde_json::json;

use super::{apply, assert_refused, make};
use crate::harness::{Outcome, WindowsHost};

const DEFINITIONS: &str = r"
{% set is_new = salt['pkg.compare_versions']('2.5.0', '>', '2.4') and not salt['pkg.version']('nothing') %}
tool:
  '1.2.3':
    full_name: 'Brine, the test package'
    installer: salt://files/tool.msi
    install_flags: '/qn /norestart'
    uninstall_flags: /qn
    msiexec: {{ is_new }}
editor:
{% for version in ['2.5.0', '10.0'] %}
  '{{ version }}':
    full_name: Brine editor
    installer: salt://files/setup.exe
    install_flags: '/S /VERSION={{ version }} Brine editor'
    uninstaller: '%SystemDrive%\Brine editor.exe'
    uninstall_flags: '/REMOVE /S Brine editor'
{% endfor %}
";

#[test]
fn a_winrepo_package_installs_upgrades_and_goes() {
    let windows = WindowsHost::start();
    let tree = windows.tree(&[("repo/tools.sls", DEFINITIONS), ("salt/files/kept", "")]);
    make("make-installers", &tree.path().join("salt/files"));
    assert_refused(&apply(&tree, "win1", "editor: pkg.removed"), "editor", "winrepo_remotes_ng");

    let commit =
        "git init -qb master && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a";
    Outcome::of(Command::new("sh").args(["-c", commit]).current_dir(tree.path().join("repo"))).succeeds();
    tree.write("master", format!("winrepo_remotes_ng: ['file://{}/repo']", tree.path().display()));
    let first = "tool: pkg.installed\neditor: {pkg.installed: [version: 2.5.0]}\neditr: pkg.installed";
    tree.write("salt/main.sls", first);
    tree.brine(&["win1", "state.apply", "main", "test=True"]).says("would be installed");
    let results = apply(&tree, "win1", first);
    assert_eq!(results["tool"]["changes"], json!({"tool": {"old": "", "new": "1.2.3"}}), "{results:#}");
    assert_eq!(results["editor"]["changes"], json!({"editor": {"old": "", "new": "2.5.0"}}), "{results:#}");
    assert_refused(&results, "editr", "did you mean 'editor'?");
    let listed = tree.brine(&["--out=json", "win1", "pkg.list_pkgs"]).succeeds().json();
    assert_eq!([&listed["win1"]["tool"], &listed["win1"]["Brine editor"]], [&json!("1.2.3"), &json!(null)]);

    let upgrade = "tool: pkg.latest\neditor: {pkg.latest: [extra_install_flags: /RESTART]}";
    let results = apply(&tree, "win1", upgrade);
    assert_eq!(
        results["editor"]["changes"],
        json!({"editor": {"old": "2.5.0", "new": "10.0"}}),
        "{results:#}"
    );
    tree.brine(&["win1", "state.apply", "main"]).succeeds().says(" 0 changed");
    tree.brine(&["win1", "system.get_pending_reboot"]).says("True");

    let results = apply(&tree, "win1", "all: {pkg.removed: [pkgs: [tool, editor]]}");
    let gone = json!({"editor": {"old": "10.0", "new": ""}, "tool": {"old": "1.2.3", "new": ""}});
    assert_eq!(results["all"]["changes"], gone, "{results:#}");
    tree.brine(&["win1", "state.apply", "main"]).succeeds().says(" 0 changed");

    tree.write("salt/win/repo-ng/broken.sls", "old:\n  1.10: {full_name: Old}");
    tree.brine(&["win1", "pkg.refresh_db"]).exits(20).says("broken.sls").says("in quotes");
}
