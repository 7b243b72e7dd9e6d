//! The states that go through Windows' cmdlets, against stand-ins in the real PowerShell.

use serde_json::Value;

use super::{apply, assert_refused, make};
use crate::harness::{Tree, WindowsHost};

fn host_with_stand_ins() -> (WindowsHost, Tree) {
    let windows = WindowsHost::with_options(&["--with-pwsh"]);
    let sls =
        "{% from 'stand-ins.jinja' import install %}{{ install(['powershell', 'secedit', 'gpupdate']) }}";
    let tree = windows.tree(&[("salt/setup.sls", sls)]);
    make("make-admin", &tree.path().join("salt"));
    tree.brine(&["win1", "state.apply", "setup"]).succeeds();
    (windows, tree)
}

/// Each state reads its change back, so success also shows that a second run would find nothing to do.
#[track_caller]
fn assert_all_changed(results: &Value) {
    for (id, state) in results.as_object().unwrap() {
        assert!(
            state["result"] == true && !state["changes"].as_object().unwrap().is_empty(),
            "{id}: {state:#}"
        );
    }
}

fn kept(windows: &WindowsHost, name: &str) -> String {
    String::from_utf8(windows.read_under_wine(&format!("stand-in/{name}"))).unwrap()
}

const SERVICING: &str = r"
web-server: {win_servermanager.installed: [recurse: True]}
XPS-Viewer: win_servermanager.removed
netfx3: {dism.feature_installed: [enable_parent: True]}
SMB1Protocol: dism.feature_removed
Rsat.Dns~~~~0.0.1.0: dism.capability_installed
Fax~~~~0.0.1.0: dism.capability_removed
'C:\cmdlets.ps1': dism.package_installed
Old~1: dism.package_removed
KB123: dism.kb_removed
KB1: wua.installed
KB2: wua.removed
security: {wua.uptodate: [categories: [Security Updates]]}
";

#[test]
#[ignore = "it starts PowerShell under Wine some forty times"]
fn features_and_updates_change_under_wine() {
    let (windows, tree) = host_with_stand_ins();
    tree.write("salt/main.sls", SERVICING);
    tree.brine(&["win1", "state.apply", "main", "test=True"]).succeeds().says("unchanged=12");
    windows.cmd(r"if exist C:\stand-in\Web-Server exit 1").succeeds();
    assert_all_changed(&apply(&tree, "win1", SERVICING));
    let states = ["Web-Ftp", "NetFx3", "KB1", "KB2", "KB3"].map(|name| kept(&windows, name));
    assert_eq!(states, ["Installed", "EnablePending", "yes", "no", "yes"]);
    windows.cmd(r"if exist C:\stand-in\KB12 exit 1").succeeds();
    windows.cmd(r"if exist C:\stand-in\Package_for_KB1234~1 exit 1").succeeds();
    tree.brine(&["win1", "system.get_pending_reboot"]).says("True");
}

const SETTINGS: &str = r#"
Ночью: {task.present: [cmd: cmd, arguments: '/c "a" & b', trigger_type: Daily, start_time: '03:00', repeat_interval: 2 hours]}
gone: {task.absent: [name: Ночью]}
publicprofile: win_firewall.enabled
domainprofile: win_firewall.disabled
web: {win_firewall.add_rule: [localport: '80,443', remoteip: 10.0.0.0/8]}
servers: {win_dns_client.dns_exists: [interface: сеть, servers: [192.0.2.53, 192.0.2.54]]}
dhcp: {win_dns_client.dns_dhcp: [interface: Сеть]}
shop: system.workgroup
choco: {chocolatey.bootstrapped: [source: salt://install.ps1]}
"#;

#[test]
#[ignore = "it starts PowerShell under Wine some thirty times"]
fn tasks_and_network_settings_change_under_wine() {
    let (windows, tree) = host_with_stand_ins();
    make("make-installers", &tree.path().join("salt"));
    tree.brine(&["win1", "cp.get_file", "salt://choco.exe", r"C:\choco.new"]).succeeds();
    let script = r"$null = mkdir C:\ProgramData\chocolatey\bin; copy C:\choco.new C:\ProgramData\chocolatey\bin\choco.exe";
    tree.write("salt/install.ps1", script);
    assert_all_changed(&apply(&tree, "win1", SETTINGS));
    assert_eq!(
        ["Public", "Domain", "membership"].map(|name| kept(&windows, name)),
        ["True", "False", "SHOP"]
    );
    assert!(kept(&windows, "rule").contains("10.0.0.0/255.0.0.0"));
}

const CHECKED: &str = r#"
corp.example: {system.join_domain: [username: ann, password: 'па"роль$1']}
long: {lgpo.set: [computer_policy: {Minimum password length: 20}]}
unknown: {lgpo.set: [computer_policy: {Make coffee: Enabled}]}
refresh: lgpo_reg.refresh_policy
added: {certutil.add_store: [name: salt://a.cer, store: Root]}
removed: {certutil.del_store: [name: salt://a.cer, store: Root]}
"#;

#[test]
fn a_change_is_read_back_under_wine() {
    let (windows, tree) = host_with_stand_ins();
    let mut openssl = std::process::Command::new("openssl");
    openssl.args("req -x509 -newkey rsa:2048 -nodes -keyout /dev/null -subj /CN=a -out".split(' '));
    crate::harness::Outcome::of(openssl.arg(tree.path().join("salt/a.cer"))).succeeds();
    let mut results = apply(&tree, "win1", CHECKED);
    assert_refused(&results, "long", "still differs");
    assert_refused(&results, "unknown", "no Machine policy 'Make coffee'");
    results.as_object_mut().unwrap().retain(|id, _| !["long", "unknown"].contains(&id.as_str()));
    assert_all_changed(&results);
    assert_eq!(kept(&windows, "membership"), "corp.example");
}
