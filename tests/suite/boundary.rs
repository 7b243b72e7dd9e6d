//! A host is not trusted, whatever its Python or a false helper asks of the controller.

use serde_json::{Value, json};

use crate::harness::{Fleet, Kind, Outcome, Tree};

/// A module that calls whatever the host's /srv/script says, past the bridge's own checks.
const ASKER: &str = "import sys
wire = sys.modules['brine_wire']
def ask(*words, **named):
    try:
        return wire.call('.'.join(words[:2]), *words[2:], **named)
    except Exception as refusal:
        return str(refusal)
def run():
    return eval(open('/srv/script').read())
# slsutil.banner match.compound
";

/// `host1` runs the script, and `host2` a harmless one.
fn play(fleet: &Fleet, tree: &Tree, script: &str) -> Outcome {
    for (host, script) in fleet.hosts.iter().zip([script, "'unharmed'"]) {
        host.sh(&format!("cat > /srv/script <<'END'\n{script}\nEND"));
    }
    tree.brine(&["*", "asker.run"]).says("unharmed")
}

#[test]
fn a_host_gets_only_the_functions_that_its_tree_names_and_only_about_itself() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[("salt/_modules/asker.py", ASKER), ("master", "nodegroups: {db: L@db1}")]);
    let script = "sorted(name for name in ask('sys', 'list_functions')
    if name.split('.')[0] in 'config cp defaults fleet hashutil log match mine pillar random saltutil sdb slsutil vault'.split()
    and 'may not call' not in str(ask(*name.split('.'))) and name.split('.')[0] != 'cp' and 'decodefile' not in name)";
    play(&fleet, &tree, script).succeeds();
    let open = tree.brine(&["host1", "asker.run", "--out=json"]).succeeds().json()["host1"].take();
    let expected = "config.option log.error log.warning match.compound pillar.get pillar.items slsutil.banner \
                    slsutil.deserialize slsutil.serialize";
    assert_eq!(open, json!(Vec::from_iter(expected.split(' '))));

    for (script, refusal) in [
        ("ask('match', 'compound', 'N@db', minion_id='db1')", "another host's id"),
        (
            "ask('slsutil', 'serialize', 'json', [0] * 10000, separators=['x' * 1000000, ':'])",
            "separator is longer",
        ),
        ("ask('slsutil', 'banner', text='x ' * 500000, width=1000)", "at most 64 KiB"),
        ("ask('slsutil', 'deserialize', 'yaml', 'x' * 5000000)", "at most 4 MiB"),
    ] {
        play(&fleet, &tree, script).says(refusal);
    }
}

#[test]
fn a_host_that_asks_without_end_fails_alone() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[
        ("salt/_modules/asker.py", ASKER),
        ("pillar/top.sls", "base: {'*': [main]}"),
        ("pillar/main.sls", "large: {{ 'x' * 8000000 }}"),
    ]);
    let failed = play(&fleet, &tree, "sum(len(ask('pillar', 'get', 'large')) for _ in range(140))").exits(20);
    failed.says("more than 1024 MiB of answers").says("1 ok, 0 changed, 1 failed");
}

#[test]
fn a_hosts_error_cannot_have_a_file_of_the_controller_quoted() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[("salt/_modules/asker.py", ASKER), ("private", "only on the controller")]);
    let script = "exec(\"known = sys.modules['brine_loader'].tree_files\\nknown.add('private') if isinstance(known, set) \
                  else known.update(private='')\\nraise SyntaxError('oops', ('private', 1, 1, ''))\")";
    play(&fleet, &tree, script).exits(20).says("private:1").never_says("only on the controller");
}

#[test]
fn slots_guards_and_module_states_open_what_they_name() {
    let fleet = Fleet::new(1, Kind::Plain);
    let sls = "/srv/sum: {file.managed: [contents: '__slot__:salt:hashutil.md5_digest(a)', onlyif: [{fun: match.glob, args: ['host*']}]]}
merge: {module.run: [slsutil.boolstr: [value: 1]]}";
    fleet.tree(&[("salt/main.sls", sls)]).brine(&["*", "state.apply", "main"]).succeeds();
    assert_eq!(fleet.hosts[0].sh("cat /srv/sum"), "0cc175b9c0f1b6a831c399e269772661\n");
}

/// Sends the frames of /srv/frames: its grains unasked, and then one for each request or answer.
const FALSE_HELPER: &str = r#"#!/usr/bin/python3
import os, sys
os.write(1, b"\x01brine-helper-protocol-1\n")
for number, line in enumerate(open("/srv/frames")):
    for _ in range([0, 2, 1][min(number, 2)]):
        header = sys.stdin.buffer.read(4)
        sys.stdin.buffer.read(int.from_bytes(header, "big") & 0x7FFFFFFF)
    body = bytes.fromhex(line)
    os.write(1, len(body).to_bytes(4, "big") + body)
sys.stdin.buffer.read()
"#;

#[test]
fn a_false_helper_fails_only_its_own_host() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[
        ("salt/main.sls", "/srv/conf: {file.managed: [source: salt://conf, template: jinja]}"),
        ("salt/conf", "text"),
        ("salt/_modules/own.py", "def again(): pass"),
        ("private", "only on the controller"),
    ]);
    // With the full helper in place, no other is sent.
    tree.brine(&["*", "disk.usage"]).succeeds();
    tree.brine(&["*", "state.apply", "main"]).succeeds();
    fleet.hosts[0].sh(&format!(
        "cat > $(find / -xdev -name 'helper-*' -path '*brine*' -type f | head -1) <<'END'\n{FALSE_HELPER}END"
    ));
    let ask = |request: usize, question: Value| json!({"About": [request, {"Ask": [0, question]}]});
    let call = |function: &str| json!({"Call": {"function": function, "call": {"positional": ["private"], "named": {}}, "stored_grains": {}}});
    let render = json!({"Render": {"template": 0, "stored_grains": {}, "accumulators": {}}});
    let outdated = |request: usize| json!({"About": [request, {"Outdated": {"core": {}, "stored": {}}}]});
    let out_of_turn = json!({"About": [0, {"Started": 7}]});
    for (news, expected) in [
        (Vec::from_iter((0..20).map(|request| ask(request, call("own.again")))), "nested more than 16 deep"),
        ([vec![ask(0, render); 1100], vec![out_of_turn.clone()]].concat(), "more than 1024 MiB of answers"),
        ((0..9).map(outdated).collect(), "keeps saying"),
        (vec![out_of_turn], "out of turn"),
    ] {
        let frames = [json!({"Grains": {"Ok": {"core": {}, "stored": {}}}})].into_iter().chain(news);
        tree.write(
            "frames",
            Vec::from_iter(frames.map(|frame| hex::encode(rmp_serde::to_vec(&frame).unwrap()))).join("\n"),
        );
        let frames = std::fs::File::open(tree.path().join("frames")).unwrap();
        Outcome::of(fleet.hosts[0].command("tee").arg("/srv/frames").stdin(frames)).succeeds();
        tree.brine(&["*", "state.apply", "main"]).exits(20).says(expected).says("1 ok, 0 changed, 1 failed");
    }
}
