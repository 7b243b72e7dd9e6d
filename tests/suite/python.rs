//! The tree's own Python, on the controller and on hosts.

use serde_json::json;

use crate::harness::{Fleet, Host, Kind, Tree};

const SHORT_NAME: &str = r#"
import re, socket

def short():
    print("noise that must not reach brine")
    return re.sub(r"\d+$", "", __grains__["id"])

def machine():
    return socket.gethostname()
"#;

#[test]
fn one_function_serves_pillar_top_files_states_templates_and_the_command_line() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[
        ("salt/_modules/names.py", SHORT_NAME),
        ("pillar/top.sls", "base: {'*': [{{ salt['names.short']() }}]}"),
        ("pillar/host.sls", "ran_on: {{ salt['names.machine']() }}"),
        ("salt/top.sls", "base: {'*': [{{ salt['names.short']() }}]}"),
        (
            "salt/host.sls",
            "/srv/{{ salt['names.short']() }}: {file.managed: [source: 'salt://where', template: jinja]}",
        ),
        ("salt/where", "{{ salt['names.machine']() }} {{ pillar.ran_on }}"),
    ]);
    tree.brine(&["*", "state.apply"]).succeeds().never_says("noise");
    let controller = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    for host in &fleet.hosts {
        let own = host.sh("cat /proc/sys/kernel/hostname");
        assert_ne!(own, controller);
        assert_eq!(host.sh("cat /srv/host").trim(), format!("{} {}", own.trim(), controller.trim()));
    }
    let called = tree.brine(&["--out", "json", "--static", "*", "names.short"]).succeeds();
    assert_eq!(called.json(), json!({"host1": "host", "host2": "host"}));
}

#[test]
fn states_and_grains_run_on_the_host_and_see_no_secrets_of_the_controller() {
    let fleet = Fleet::new(1, Kind::Plain);
    let state = r#"
def saved(name):
    seen = [__pillar__["word"], __grains__["room"], __opts__.get("vault_token"), __salt__["config.get"]("vault_token", None)]
    return __states__["file.managed"](name, contents=repr(seen))

def reading(name):
    return __salt__["cp.get_file_str"](name)
"#;
    let tree = fleet.tree(&[
        ("master", "vault_token: hidden"),
        ("pillar/top.sls", "base: {'room:cellar': [match: grain, words]}"),
        ("pillar/words.sls", "word: hello"),
        ("salt/_grains/room.py", "def room():\n    return {'room': open('/srv/room').read()}"),
        ("salt/_states/note.py", state),
        ("salt/main.sls", "/srv/note: note.saved"),
    ]);
    fleet.hosts[0].sh("printf cellar > /srv/room");
    tree.brine(&["*", "state.apply", "main", "test=True"]).succeeds();
    fleet.hosts[0].sh("test ! -e /srv/note");
    tree.brine(&["*", "state.apply", "main"]).succeeds();
    assert_eq!(fleet.hosts[0].sh("cat /srv/note"), "['hello', 'cellar', None, None]\n");
    tree.brine(&["*", "state.single", "note.reading", "name=salt://main.sls"])
        .exits(20)
        .says("a host may not call cp.get_file_str");
}

#[test]
fn a_host_needs_python_only_for_the_trees_own() {
    let fleet = Fleet::new(1, Kind::BusyBox);
    let tree = fleet.tree(&[
        ("salt/_modules/names.py", SHORT_NAME),
        ("salt/main.sls", "{{ salt['grains.get']('kernel') }}: test.nop"),
    ]);
    tree.brine(&["*", "state.apply", "main"]).succeeds();
    tree.brine(&["*", "names.short"]).exits(20).says("names.short: python3 is not installed");
}

#[test]
fn failures_name_the_module_and_its_line() {
    let tree = Tree::new(&[
        ("salt/_modules/needy.py", "import os\nimport not_installed\n\ndef run(): pass"),
        ("salt/_modules/salty.py", "import salt.loader\n\ndef run(): pass"),
        ("salt/_modules/garbled.py", "def run():\n    return (]"),
        ("salt/_modules/shy.py", "def __virtual__():\n    return False, 'needs ZFS'\n\ndef run(): pass"),
        (
            "salt/_modules/faulty.py",
            "import os\n\ndef divide():\n    return 1 / 0\n\ndef die():\n    os._exit(3)",
        ),
        (
            "salt/_modules/endless.py",
            "def run():\n    return __salt__['slsutil.renderer'](string='{{ salt.endless.run() }}')",
        ),
    ]);
    let fails = |function| tree.brine(&["call", function]).exits(1);
    fails("needy.run").says("needy.py:2").says("No module named 'not_installed'").says("install it for");
    fails("salty.run").says("salty.py:1").says("python_libraries");
    fails("garbled.run").says("garbled.py:2").says("SyntaxError");
    fails("shy.run").says("needs ZFS");
    fails("faulty.divide").says("faulty.py:4").says("ZeroDivisionError");
    fails("faulty.absent").says("no function 'faulty.absent'");
    fails("faulty.die").says("Python ended (exit status: 3)");
    fails("endless.run").says("nested more than");
}

#[test]
fn a_state_that_gives_no_whole_result_fails() {
    let states =
        "def vague(name):\n    return {'result': 'yes', 'changes': {}}\n\ndef mute(name):\n    pass\n";
    let host = Host::with_tree(&Tree::new(&[("salt/_states/odd.py", states)]), Kind::Plain);
    host.call(&["state.single", "odd.vague", "name=x"]).exits(1).says("not True, False or None");
    host.call(&["state.single", "odd.mute", "name=x"]).exits(1).says("the state returned nothing");
    host.call(&["state.single", "odd.mute", "name=x", "surplus=1"]).exits(1).says("argument 'surplus'");
}

#[test]
fn modules_can_use_requests_whether_or_not_it_is_installed() {
    let module = r#"
import http.server, json, threading
import requests
from requests.exceptions import HTTPError

class Echo(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(409)
        self.end_headers()
        self.wfile.write(json.dumps([self.path, self.headers["Authorization"], body]).encode())

def run():
    server = http.server.HTTPServer(("127.0.0.1", 0), Echo)
    threading.Thread(target=server.handle_request).start()
    url = "http://127.0.0.1:%d/a" % server.server_port
    try:
        requests.post(url, params={"q": "x y"}, json={"n": 1}, auth=("u", "p")).raise_for_status()
    except HTTPError as refusal:
        return [refusal.response.status_code, *refusal.response.json()]
"#;
    let tree = Tree::new(&[("salt/_modules/web.py", module)]);
    let answer = tree.brine(&["call", "--out", "json", "web.run"]).succeeds().json();
    assert_eq!(answer["local"], json!([409, "/a?q=x+y", "Basic dTpw", {"n": 1}]));
}

#[test]
fn values_that_json_lacks_cross_unchanged_and_packages_import_their_parts() {
    let tree = Tree::new(&[
        ("salt/_modules/echo/__init__.py", "from .parts import back"),
        (
            "salt/_modules/echo/parts.py",
            "import marks\r\n\r\ndef back(value):\r\n    return [value, marks.TAIL]\r\n",
        ),
        ("salt/_utils/marks.py", "\u{feff}TAIL = ('я', b'\\xff', float('-inf'))"),
        (
            "salt/main.sls",
            "main: {test.nop: [name: {{ salt['echo.back']({1: none, '\\0': 2.5}) | string | json }}]}",
        ),
    ]);
    let low = tree.brine(&["call", "--out", "json", "state.show_low_sls", "main"]).succeeds().json();
    assert_eq!(low["local"][0]["name"], r"[{1: None, '\x00': 2.5}, ['я', b'\xff', -inf]]");
}

#[test]
fn modules_find_their_neighbours_and_a_state_module_is_set_up_once() {
    let fleet = Fleet::new(1, Kind::Plain);
    let state = r#"
import os, words

def mod_init(low):
    open("/srv/log", "a").write("init\n")
    return True

def noted(name):
    beside = open(os.path.join(os.path.dirname(__file__), "greeting.txt")).read()
    open("/srv/log", "a").write(words.joined(beside, name))
    return {"name": name, "result": True, "changes": {}, "comment": ""}
"#;
    let tree = fleet.tree(&[
        ("salt/_states/note.py", state),
        ("salt/_states/words.py", "def joined(*words):\n    return ' '.join(words) + '\\n'"),
        ("salt/_states/greeting.txt", "hello"),
        ("salt/_renderers/lines.py", "def render(data, *_, **__):\n    return {name: 'note.noted' for name in data.read().split()[1:]}"),
        ("salt/main.sls", "#!lines\nann\nbob"),
    ]);
    tree.brine(&["*", "state.apply", "main"]).succeeds();
    assert_eq!(fleet.hosts[0].sh("cat /srv/log"), "init\nhello ann\nhello bob\n");
}

#[test]
fn a_runner_of_the_trees_runs_but_not_in_a_dry_run() {
    let tree = Tree::new(&[
        ("salt/_runners/mark.py", "def made(path):\n    open(path, 'w').close()\n    return 'marked'"),
        ("roster", "{}"),
    ]);
    let mark = tree.path().join("mark");
    tree.write("salt/order.sls", format!("mark.made: {{salt.runner: [path: {}]}}", mark.display()));
    tree.brine(&["run", "state.orchestrate", "order", "test=True"]).succeeds();
    tree.brine(&["run", "mark.made", &mark.to_string_lossy(), "test=True"]).never_says("marked");
    assert!(!mark.exists());
    tree.brine(&["run", "state.orchestrate", "order"]).succeeds().says("marked");
    assert!(mark.exists());
}
