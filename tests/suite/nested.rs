//! States that a state or a module applies.

use crate::harness::{Fleet, Kind};

const INNER: &str = "/srv/inner: {file.managed: [source: 'salt://page', template: jinja]}";

#[test]
fn module_run_applies_files_single_states_and_text() {
    let fleet = Fleet::new(1, Kind::Plain);
    let main = "
files:
  module.run:
    - state.sls: [mods: inner, pillar: {word: given}]
old spelling:
  module.run: [name: state.single, m_fun: file.managed, m_name: /srv/single, source: 'salt://inner.sls']
text:
  module.run:
    - state.template_str: ['{% raw %}/srv/{{ grains.id }}: file.touch{% endraw %}']
";
    let tree =
        fleet.tree(&[("salt/main.sls", main), ("salt/inner.sls", INNER), ("salt/page", "{{ pillar.word }}")]);
    tree.brine(&["*", "state.apply", "main", "test=True"]).succeeds();
    assert_eq!(fleet.hosts[0].sh("ls /srv/inner /srv/single /srv/host1 2>/dev/null || true"), "");
    tree.brine(&["*", "state.apply", "main"]).succeeds().says("file_|-/srv/inner_|-/srv/inner_|-managed");
    assert_eq!(fleet.hosts[0].sh("cat /srv/inner /srv/host1 /srv/single").trim(), format!("given{INNER}"));
}

#[test]
fn a_failure_inside_fails_the_state_and_a_circle_ends() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[
        ("salt/main.sls", "outer: {module.run: [state.apply: [broken]]}"),
        ("salt/broken.sls", "inner: test.fail_without_changes"),
        ("salt/circle.sls", "again: {module.run: [state.apply: [circle]]}"),
    ]);
    tree.brine(&["*", "state.apply", "main"]).exits(20).says("state.apply failed");
    tree.brine(&["*", "state.apply", "circle"]).exits(20).says("nested more than");
}

#[test]
fn python_on_a_host_applies_what_it_names_and_nothing_that_the_host_chooses() {
    let fleet = Fleet::new(1, Kind::Plain);
    let module = r#"
def named():
    return __salt__["state.apply"]("inner")

def single():
    return __salt__["state.single"]("file.managed", "/srv/single", contents="made")

def chosen():
    return __salt__["state.apply"](open("/srv/wish").read())

def sourced():
    return __salt__["state.single"]("file.managed", "/srv/stolen", source="salt://hidden.sls")

def rendered():
    return __salt__["state.template_str"]("a: test.nop")
"#;
    let tree = fleet.tree(&[
        ("salt/_modules/own.py", module),
        ("salt/inner.sls", INNER),
        ("salt/page", "page"),
        ("salt/hidden.sls", "/srv/stolen: file.touch"),
        ("salt/main.sls", "own.single: module.run"),
        ("salt/template.sls", "{% do salt['state.apply']('hidden') %}"),
    ]);
    fleet.hosts[0].sh("printf hidden >/srv/wish");
    tree.brine(&["*", "own.named"]).succeeds();
    tree.brine(&["*", "state.apply", "main"]).succeeds();
    for function in ["own.chosen", "own.sourced", "own.rendered"] {
        tree.brine(&["*", function]).exits(20).says("a host may not choose");
    }
    tree.brine(&["*", "state.apply", "template", "test=True"]).says("cannot apply states");
    assert_eq!(fleet.hosts[0].sh("test ! -e /srv/stolen; cat /srv/inner /srv/single"), "pagemade\n");
}
