//! `brine check` as a gate: systems, answers, Python, named warnings and annotations.

use serde_json::json;

use crate::harness::Tree;

fn formula(init: &str) -> Tree {
    Tree::new(&[("FORMULA", "name: app"), ("app/init.sls", init)])
}

#[test]
fn a_formula_is_checked_in_its_checkout_and_no_state_is_no_success() {
    let tree = formula("{% for user in pillar.get('users', []) %}\n{{ user }}: user.present\n{% endfor %}");
    tree.write("pillar.example", "users: [ann, bob]");
    tree.write("test/more.sls", "{% import_yaml 'names.yaml' as names %}users: {{ names }}");
    tree.write("test/names.yaml", "[cy]");
    tree.brine(&["check"]).exits(20).says("no state was checked").says("--pillar-file");
    tree.brine(&["check", "--pillar-file=pillar.example"]).succeeds().says("Checked 2 states");
    let both =
        ["check", "app", "--file-root=.", "--pillar-file=pillar.example", "--pillar-file=test/more.sls"];
    tree.brine(&both).succeeds().says("Checked 3 states");
    tree.brine(&["check", "--file-root=nowhere"]).exits(64).says("nowhere is no folder");
}

#[test]
fn each_system_has_its_grains_and_its_faults() {
    let tree = formula(
        "{{ {'Debian': 'apache2', 'Suse': 'apache2', 'Alpine': 'apache2', 'Windows': 'x'}[grains.os_family] }}: cron.present",
    );
    tree.brine(&["check", "--as=debian-13,Ubuntu-24.04,suse-15,alpine"]).succeeds().says("Checked 4 states");
    let checked = tree.brine(&["check", "--as=debian-12", "--as=rocky-9", "--as=windows-2022"]).exits(20);
    checked
        .says("'RedHat' (host: minion (rocky-9))")
        .says("not available on Windows (host: minion (windows-2022))");
    tree.brine(&["check", "--as=beos"]).exits(64).says("rocky-9");
}

#[test]
fn a_made_up_answer_decides_much_and_is_never_the_cause_of_an_error() {
    let tree = formula("include: [.plain, .picky, .roles]");
    tree.write("app/plain.sls", "{% if not salt['file.file_exists']('/x') %}a: {file.managd: [contents: {{ salt['cmd.run']('id') }}]}{% endif %}");
    tree.write("app/picky.sls", "patch {{ salt['cmd.run']('uname -r').split('.')[2] }}: test.nop");
    tree.write("app/roles.sls", "{{ grains['role'] }}: test.nop");
    let checked = tree
        .brine(&["check"])
        .exits(20)
        .says("no state 'file.managd'")
        .says("1 error, 2 warnings, 2 files undecided");
    checked.says("made-up answer to cmd.run(uname -r)").says("needs the grain 'role'");

    tree.write("app/plain.sls", "");
    tree.write("answers.yaml", "cmd.run:\n  uname -*: 6.1.0\n");
    let supplied = ["check", "--strict", "--answers=answers.yaml", "--set-grain=role=web"];
    tree.brine(&supplied).succeeds().says("Checked 2 states");
    tree.write("answers.yaml", "\ncmd.run: 6.1.0\n");
    tree.brine(&supplied).exits(64).says("answers.yaml:2");
}

#[test]
fn a_trees_python_runs_as_long_as_it_only_computes() {
    let tree = formula("include: [.pure, .writes, .runs, .reads]");
    let left = tree.path().join("left");
    tree.write("_grains/rack.py", "def rack(grains):\n    return {'rack': grains['os'][0]}\n");
    let module = format!(
        "import json, subprocess
def double(number):
    return json.loads(str(number)) * __salt__['pillar.get']('factor', 2)
def write():
    try:
        open({left:?}, 'w')
    except OSError:
        return 'caught'
def run():
    return subprocess.call(['touch', {left:?}])
def read():
    return open('/etc/passwd').read()
"
    );
    tree.write("_modules/own.py", module);
    tree.write("app/pure.sls", "{{ grains.rack }}{{ salt['own.double'](21) }}: test.nop");
    for name in ["write", "run", "read"] {
        tree.write(&format!("app/{name}s.sls"), format!("{name} {{{{ salt['own.{name}']() }}}}: test.nop"));
    }
    let checked = tree.brine(&["check"]).succeeds().says("Checked 1 state ").says("3 files undecided");
    checked.says("own.run needs the host, for subprocess.Popen");
    assert!(!left.exists());
    tree.write(
        "app/pure.sls",
        "{{ grains.rack }}{{ salt['own.double'](21) }}: test.nop\nb: {test.nop: [require: [D42]]}",
    );
    tree.write("answers.yaml", "own.*: {'*': x}");
    tree.brine(&["check", "--strict", "--answers=answers.yaml"]).succeeds().says("Checked 5 states");
}

const CARELESS: &str = "{% for name in ['a', 'b'] %}
/srv/{{ name }}:
  file.directory:
    - user: root
    - chmod: 755
{% endfor %}
";

#[test]
fn a_warning_has_a_name_and_its_own_line_and_can_be_turned_off() {
    let tree = formula(CARELESS);
    let checked =
        tree.brine(&["check"]).succeeds().says("warning[ignored-argument]").says("app/init.sls:5:7");
    assert_eq!(checked.stderr.matches("`chmod`").count(), 1);
    tree.brine(&["check", "--strict"]).exits(20);
    tree.brine(&["check", "--strict", "--allow=ignored-argument"]).succeeds().never_says("chmod");
    tree.brine(&["check", "--allow=ignored-argumnet"]).exits(64).says("did you mean");
    for (old, new, code) in [
        ("755", "755  # brine: allow ignored-argument", 0),
        ("    - chmod", "    {# brine: allow undecided, ignored-argument #}\n    - chmod", 0),
        ("{% for", "# brine: allow-file ignored-argument\n{% for", 0),
        ("root", "root  # brine: allow ignored-argument", 20),
        ("755", "755  # brine: allow undecided", 20),
    ] {
        tree.write("app/init.sls", CARELESS.replace(old, new).replace('\n', "\r\n"));
        tree.brine(&["check", "--strict"]).exits(code);
    }
    tree.write("master", "check_allow: [ignored-argument]\ncheck_strict: True");
    tree.brine(&["check"]).succeeds();
}

#[test]
fn findings_go_where_authors_look() {
    let tree = formula("include: [.плохо]\n");
    tree.write("app/плохо.sls", format!("{CARELESS}b: {{file.managed: [source: 'salt://100%']}}"));
    let sarif = tree.brine(&["check", "--out=sarif"]).exits(20).json();
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    assert_eq!(Vec::from_iter(results.iter().map(|it| &it["level"])), ["error", "warning"]);
    assert_eq!(
        results[1]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "app/%D0%BF%D0%BB%D0%BE%D1%85%D0%BE.sls"}, "region": {"startLine": 5, "startColumn": 7}})
    );
    let lines = tree.brine(&["check", "--out=github"]).exits(20).says("salt://100%25%0A").stdout;
    assert!(
        lines.lines().nth(1).unwrap().starts_with("::warning file=app/плохо.sls,line=5,col=7,"),
        "{lines}"
    );
    tree.brine(&["call", "--out=sarif", "test.ping"]).exits(64).says("brine check");
}

#[test]
fn a_file_that_is_undecided_hides_no_fault_of_another() {
    let tree = formula("include: [.other]\na:\n  test.nop: []\n  require: [b: c]\n");
    tree.write("app/other.sls", "{{ grains['role'] }}: test.nop");
    tree.brine(&["check"]).exits(20).says("`require` beside its states").says("app/init.sls:4");
}

#[test]
fn without_secrets_a_pillar_file_that_git_ignores_may_be_missing() {
    let tree = formula("a: test.nop");
    tree.write("pillar/top.sls", "base: {'*': [private.keys]}");
    assert!(
        std::process::Command::new("git")
            .args(["init", "-q"])
            .current_dir(tree.path())
            .status()
            .unwrap()
            .success()
    );
    tree.brine(&["check", "--no-secrets"]).exits(20).says("no pillar SLS 'private.keys'");
    tree.write(".gitignore", "pillar/private");
    tree.brine(&["check", "--no-secrets"]).succeeds();
    tree.brine(&["check"]).exits(20);
}

#[test]
fn bad_yaml_is_shown_as_it_was_rendered_without_its_secrets() {
    let main = "a:\n  file.managed:\n    - user: {{ pillar.pin }}\n    - contents: {{ pillar.motd }} {{ pillar.token }}\n";
    let pillar = "motd: 'note: this'\npin: 4711\ntoken: \"first-half\\nsecond-half\"";
    let tree = Tree::new(&[
        ("salt/main.sls", main),
        ("pillar/top.sls", "base: {'*': [a]}"),
        ("pillar/a.sls", pillar),
    ]);
    let shown = tree.brine(&["call", "state.show_sls", "main"]).exits(1).says("salt/main.sls:4");
    shown.says(">     - contents: note: this ***").never_says("4711").never_says("-half");
}

#[test]
fn explain_names_the_line_that_replaced_a_parent_although_the_states_are_broken() {
    let tree = Tree::new(&[
        ("roster", "web: 192.0.2.1"),
        ("grains.json", "{}"),
        ("salt/top.sls", "base: {'*': [missing]}"),
        ("pillar/top.sls", "base: {'*': [a, b]}"),
        ("pillar/a.sls", "name: x\nnginx:\n  ssl:\n    port: 443"),
        ("pillar/b.sls", "nginx:\n  ssl:\n"),
    ]);
    let explain =
        |key| tree.brine(&["explain", "--grains=grains.json", "web", "pillar", key]).never_says("missing");
    explain("name").succeeds().says("pillar/a.sls:1");
    explain("nginx:ssl:port")
        .exits(20)
        .says("pillar/a.sls:4 sets it, but pillar/b.sls:2 replaces 'nginx:ssl'");
}
