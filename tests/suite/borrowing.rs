//! `python_libraries`, with real Salt installed on the controller alone. `scripts/test` installs it.

use serde_json::json;

use crate::harness::{Fleet, Kind, Tree};

fn borrowing(versions: &[&str]) -> String {
    let folders = versions.iter().map(|it| format!("{}/target/borrowed/{it}", env!("CARGO_MANIFEST_DIR")));
    format!("python_libraries: {}", json!(Vec::from_iter(folders)))
}

const XML: &str = "
/srv/app.xml:
  xml.value_present: [xpath: .//port, value: '443']
told:
  cmd.run: [name: echo >>/srv/told, onchanges: [xml: /srv/app.xml]]
";

#[test]
fn a_state_that_only_an_old_salt_has_runs_with_dry_runs_and_requisites() {
    let fleet = Fleet::new(1, Kind::Plain);
    let (host, tree) = (&fleet.hosts[0], fleet.tree(&[("salt/main.sls", XML)]));
    host.sh("echo '<app><port>80</port></app>' >/srv/app.xml; ! python3 -c 'import salt'");
    tree.write("master", borrowing(&["3006", "3008"]));
    tree.brine(&["check", "*", "main"]).succeeds();
    tree.brine(&["*", "state.apply", "main", "test=True"]).succeeds();
    host.sh("grep 80 /srv/app.xml");
    tree.brine(&["*", "state.apply", "main"]).succeeds().says("salt.states.xml");
    tree.brine(&["*", "state.apply", "main"]).succeeds().never_says("changed=");
    assert_eq!(host.sh("cat /srv/app.xml /srv/told"), "<app><port>443</port></app>\n");
}

#[test]
fn an_extension_gives_a_state_and_brines_own_still_win() {
    let fleet = Fleet::new(1, Kind::Plain);
    let states = "
firewall: ufw.enabled
/srv/plain:
  file.managed: [contents: own]
";
    let tree = fleet.tree(&[("master", &borrowing(&["3008"])), ("salt/main.sls", states)]);
    let host = &fleet.hosts[0];
    // A stand-in, since the host shares its network with the tests.
    host.sh(r#"echo inactive >/srv/ufw
        printf '#!/bin/sh\ncase "$*" in *enable*) echo active >/srv/ufw; esac; echo "Status: $(cat /srv/ufw)"' >/usr/sbin/ufw
        chmod +x /usr/sbin/ufw"#);
    tree.brine(&["*", "state.apply", "main"]).succeeds().says("saltext.ufw").never_says("salt.states.file");
    assert_eq!(host.sh("cat /srv/ufw /srv/plain"), "active\nown\n");
}

#[test]
fn a_module_imports_salt_and_its_libraries() {
    let fleet = Fleet::new(1, Kind::Plain);
    let module = "
import jinja2, yaml
import salt.utils.dictdiffer

def added():
    new = yaml.safe_load(jinja2.Template('{a: 1, {{ key }}: 2}').render(key=__grains__['id']))
    return sorted(salt.utils.dictdiffer.diff(new, {'a': 1}).added())
";
    let tree = fleet.tree(&[("master", &borrowing(&["3008"])), ("salt/_modules/compare.py", module)]);
    let called = tree.brine(&["--out", "json", "--static", "*", "compare.added"]).succeeds();
    assert_eq!(called.json(), json!({"host1": ["host1"]}));
}

#[test]
fn grains_import_salts_modules_in_any_order() {
    let fleet = Fleet::new(1, Kind::Plain);
    for first in ["modules.cmdmod", "utils.dns", "modules.smbios"] {
        let module = format!(
            "import salt.{first}, salt.modules.cmdmod\ndef probe():\n    return {{'said': salt.modules.cmdmod._run_quiet('echo hi')}}"
        );
        let tree = fleet.tree(&[("master", &borrowing(&["3008"])), ("salt/_grains/probe.py", &module)]);
        let called = tree.brine(&["--out", "json", "--static", "*", "grains.get", "said"]).succeeds();
        assert_eq!(called.json(), json!({"host1": "hi"}), "{first}");
    }
}

#[test]
fn pyobjects_renders_on_the_controller_so_the_host_needs_no_python() {
    let fleet = Fleet::new(1, Kind::BusyBox);
    let states = "#!pyobjects
with File.directory('/srv/made'):
    File.managed('/srv/made/id', contents=grains('id') + ' ' + salt.cmd.run('echo asked'))
";
    let tree = fleet.tree(&[("master", &borrowing(&["3008"])), ("salt/main.sls", states)]);
    tree.brine(&["*", "state.apply", "main"]).succeeds();
    assert_eq!(fleet.hosts[0].sh("cat /srv/made/id"), "host1 asked\n");
}

#[test]
fn a_tree_that_borrows_nothing_needs_no_python() {
    let fleet = Fleet::new(1, Kind::BusyBox);
    let tree = fleet.tree(&[("master", &borrowing(&["3008"])), ("salt/main.sls", "/srv/a: file.touch")]);
    tree.brine(&["*", "state.apply", "main"]).succeeds();
    fleet.hosts[0].sh("test -f /srv/a");
}

#[test]
fn without_the_setting_the_error_says_how_to_borrow() {
    let tree = Tree::new(&[("salt/main.sls", XML)]);
    tree.brine(&["call", "state.apply", "main", "test=True"])
        .says("python_libraries")
        .never_says("did you mean");
}
