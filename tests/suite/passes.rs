//! One run reaches the end of a chain of grains and pillar.

use crate::harness::{Host, Kind, Outcome, Tree};

/// The role comes from pillar, and the version from the role.
const CHAIN: [(&str, &str); 4] = [
    ("pillar/top.sls", "base:\n  '*': [role]\n  'G@role:control': [version]\n"),
    ("pillar/role.sls", "wanted_role: control\n"),
    ("pillar/version.sls", "version: '1.30'\n"),
    ("salt/role.sls", "role:\n  grains.present:\n    - value: {{ pillar['wanted_role'] }}\n"),
];

fn host(files: &[(&str, &str)]) -> Host {
    Host::with_tree(&Tree::new(&[&CHAIN, files].concat()), Kind::Plain)
}

/// Each state's ID and result, in the order they ran.
fn results(outcome: &Outcome) -> Vec<String> {
    let states = outcome.json()["local"].as_object().unwrap().clone();
    states
        .values()
        .map(|state| format!("{} {}", state["__id__"].as_str().unwrap(), state["result"]))
        .collect()
}

fn log_line(id: &str, text: &str) -> String {
    format!("{id}:\n  cmd.run:\n    - name: echo {text} >> /srv/log\n")
}

#[test]
fn a_dry_run_shows_the_end_of_the_chain_and_stores_nothing() {
    let host = host(&[("salt/use.sls", &log_line("use", "{{ pillar['version'] }}"))]);
    let outcome =
        host.call(&["state.apply", "use,role", "test=True", "--out=json"]).succeeds().says("echo 1.30");
    assert_eq!(results(&outcome), ["role null", "use null"]);
    assert_eq!(host.call(&["grains.get", "role", "--out=json"]).json()["local"], "");

    host.call(&["state.apply", "use,role"])
        .succeeds()
        .says("Applied first, because the compile depends on it: the grain 'role'");
    assert_eq!(host.sh("cat /srv/log"), "1.30\n");
}

#[test]
fn one_pass_is_salt() {
    let host = host(&[("salt/use.sls", &log_line("use", "{{ pillar.get('version', 'none') }}"))]);
    for _ in 0..2 {
        host.call(&["state.apply", "use,role", "--max-passes=1"]).succeeds();
    }
    assert_eq!(host.sh("cat /srv/log"), "none\n1.30\n");
}

#[test]
fn a_pillar_file_may_need_the_grain_to_render_at_all() {
    let host = host(&[
        ("pillar/top.sls", "base:\n  '*': [role, version]\n"),
        ("pillar/version.sls", "version: {{ grains['role'] }}-1\n"),
        ("salt/use.sls", &log_line("use", "{{ pillar['version'] }}")),
    ]);
    host.call(&["state.apply", "use,role"]).succeeds();
    assert_eq!(host.sh("cat /srv/log"), "control-1\n");
}

#[test]
fn a_bootstrap_block_runs_once_and_what_is_the_same_does_not_run_again() {
    let sls = format!(
        "{}{{% if not grains.get('bootstrapped') %}}\n{}bootstrapped: {{grains.present: [value: true]}}\n\
         {{% else %}}\n{}    - onchanges: [always]\n{{% endif %}}\n",
        log_line("always", "always"),
        log_line("boot", "boot"),
        log_line("after", "after"),
    );
    let host = host(&[("salt/main.sls", &sls)]);
    host.call(&["state.apply", "main"]).succeeds().says("Pass 2 ran because").says("Total states run:     4");
    assert_eq!(host.sh("cat /srv/log"), "always\nboot\nafter\n");
}

#[test]
fn a_watcher_reacts_again_when_its_file_changes_in_a_later_pass() {
    let sls = "/srv/conf: {file.managed: [source: salt://conf.jinja, template: jinja]}\n\
               reload: {cmd.wait: [name: cat /srv/conf >> /srv/log, watch: [/srv/conf]]}\n\
               tier: {grains.present: [value: gold]}\n";
    let host = host(&[("salt/main.sls", sls), ("salt/conf.jinja", "{{ grains.get('tier', 'none') }}\n")]);
    host.call(&["state.apply", "main"]).succeeds();
    assert_eq!(host.sh("cat /srv/log"), "none\ngold\n");
}

#[test]
fn a_grain_that_nobody_reads_costs_no_second_compile() {
    let sls =
        "{% do salt['cmd.shell']('echo compiled >> /srv/log') %}\nunread: {grains.present: [value: 1]}\n";
    let host = host(&[("salt/main.sls", sls)]);
    host.call(&["state.apply", "main"]).succeeds().never_says("Pass 2");
    assert_eq!(host.sh("cat /srv/log"), "compiled\n");
}

#[test]
fn a_chain_that_flips_names_the_grain_and_its_states() {
    let flip = "{% if grains.get('NAME') == 'a' %}\nto-b: {grains.present: [name: NAME, value: b]}\n\
                {% else %}\nto-a: {grains.present: [name: NAME, value: a]}\n{% endif %}\n";
    let (late, early) = (flip.replace("NAME", "side"), flip.replace("NAME", "role"));
    let host = host(&[("salt/late.sls", &late), ("salt/early.sls", &early)]);
    host.call(&["state.apply", "late"])
        .exits(1)
        .says("the grain 'side', set by 'to-a' (")
        .says("and 'to-b' (");
    host.call(&["state.apply", "early"]).exits(1).says("still changing: the grain 'role'");
    assert_eq!(host.call(&["grains.get", "role", "--out=json"]).json()["local"], "");
}

#[test]
fn a_requisite_that_depends_on_the_grain_is_a_cycle() {
    let use_default = log_line("use", "{{ pillar.get('version', 'none') }}") + "    - require_in: [role]\n";
    let use_strictly = log_line("use", "{{ pillar['version'] }}") + "    - require_in: [role]\n";
    let host = host(&[("salt/default.sls", &use_default), ("salt/strict.sls", &use_strictly)]);
    for sls in ["default,role", "strict,role"] {
        host.call(&["state.apply", sls])
            .exits(1)
            .says("a cycle: 'role' sets the grain 'role' and needs 'use'");
    }
    host.sh("test ! -e /srv/log");
}

#[test]
fn an_outcome_that_was_not_predicted_stops_the_host() {
    let sls = "gate: {cmd.run: [name: 'false', require_in: [role]]}\n".to_owned() + &log_line("rest", "rest");
    let host = host(&[("salt/main.sls", &sls)]);
    let outcome = host
        .call(&["state.apply", "main,role", "--out=json"])
        .exits(1)
        .says("did not turn out as the look-ahead");
    assert_eq!(results(&outcome), ["gate false", "role false"]);
    host.sh("test ! -e /srv/log");
}

#[test]
fn a_guard_that_holds_a_grain_state_back_is_foreseen() {
    let sls = "role: {grains.present: [value: control, onlyif: 'false']}\n".to_owned()
        + &log_line("use", "{{ pillar.get('version', 'none') }}");
    let host = host(&[("salt/main.sls", &sls)]);
    host.call(&["state.apply", "main"]).succeeds();
    assert_eq!(host.sh("cat /srv/log"), "none\n");
}

#[test]
fn grain_states_that_can_never_work_are_errors_with_a_hint() {
    let together = "role:\n  grains.present:\n    - value: control\n{{ pillar['version'] }}: test.nop\n";
    let host = host(&[("salt/together.sls", together)]);
    host.call(&["state.apply", "together"]).exits(1).says("move the grain state to an SLS of its own");
    host.sh("echo 'grains: {role: worker}' >> /srv/minion");
    host.call(&["state.apply", "role"]).exits(1).says("which the roster or the configuration overrides");
}
