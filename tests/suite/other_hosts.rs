//! The mine and `fleet.*`.

use serde_json::{Value, json};

use crate::harness::{Fleet, Kind, Tree};

const DOWN: &str = "down: {host: 127.0.0.1, port: 1, grains: {zone: z9}}\n";

fn ask(tree: &Tree, call: &[&str]) -> Value {
    tree.brine(&[&["host1", "--out=json"], call].concat()).succeeds().json()["host1"].take()
}

#[test]
fn mine_functions_come_from_roster_pillar_and_configuration_with_aliases() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[
        ("master", "mine_functions:\n  test.ping: []\n  who: {mine_function: test.echo, text: config}\n"),
        ("pillar/top.sls", "base:\n  '*': [mine]\n"),
        ("pillar/mine.sls", "mine_functions:\n  name: [mine_function: grains.get, host]\n"),
    ]);
    tree.write(
        "roster",
        fleet.roster_ending_with("mine_functions: {who: [{mine_function: cmd.run}, hostname]}"),
    );
    assert_eq!(ask(&tree, &["mine.get", "*", "who"]), json!({"host1": "config", "host2": "host2"}));
    assert_eq!(ask(&tree, &["mine.get", "G@host:host2", "name", "compound"]), json!({"host2": "host2"}));
    assert_eq!(ask(&tree, &["mine.get", "host2", "test.ping,none"]), json!({"test.ping": {"host2": true}}));

    tree.write("pillar/mine.sls", "all: {{ salt.saltutil.runner('mine.get', tgt='*', fun='who') | json }}\n");
    assert_eq!(ask(&tree, &["pillar.get", "all"]), json!({"host1": "config", "host2": "host2"}));
    assert_eq!(ask(&tree, &["mine.update"]), true);
}

#[test]
fn a_fact_that_no_host_defines_is_asked_of_all_but_no_other_function_is() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[]);
    assert_eq!(
        ask(&tree, &["mine.get", "*", "network.get_hostname"]),
        json!({"host1": "host1", "host2": "host2"})
    );
    assert_eq!(ask(&tree, &["mine.get", "*", "pillar.items"]), json!({}));
    assert_eq!(ask(&tree, &["mine.get", "*", "network.get_hostname", "allow_missing=True"]), json!({}));
    tree.write("roster", fleet.roster_ending_with("mine_functions: {network.get_hostname: []}"));
    assert_eq!(ask(&tree, &["mine.get", "*", "network.get_hostname"]), json!({"host2": "host2"}));
}

#[test]
fn what_is_sent_to_the_mine_is_there_for_the_rest_of_the_run() {
    let fleet = Fleet::new(1, Kind::Plain);
    let sls = "{% do salt['mine.send']('word', 'hi', mine_function='test.echo') %}\n\
               {{ salt['mine.get']('*', 'word')['host1'] }}: test.nop\n";
    fleet.tree(&[("salt/main.sls", sls)]).brine(&["*", "state.apply", "main"]).succeeds().says("ID: hi");
}

#[test]
fn fifty_hosts_that_all_read_the_mine_are_each_asked_once_before_any_change() {
    let fleet = Fleet::new(50, Kind::Plain);
    let sls = "/srv/changed: file.touch\n/srv/peers: {file.managed: [source: salt://peers.jinja, template: jinja]}\n";
    let template =
        "{{ salt['file.file_exists']('/srv/changed') }} {{ salt['mine.get']('*', 'seen').values() | join }}";
    let mine = "mine_functions:\n  seen: [mine_function: cmd.shell, 'echo >> /srv/asked; ls /srv | grep -c changed; true']\n";
    let tree = fleet.tree(&[("salt/main.sls", sls), ("salt/peers.jinja", template), ("master", mine)]);
    tree.brine(&["*", "state.apply", "main", "--max-procs=7", "--allow-lockout"]).succeeds();
    for host in &fleet.hosts {
        assert_eq!(host.sh("cat /srv/peers /srv/asked"), format!("True {}\n", "0".repeat(50)));
        assert_eq!(host.logins(), 1);
    }
}

#[test]
fn a_list_never_shrinks_unless_that_is_allowed() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[]);
    tree.write("roster", fleet.roster() + DOWN);
    tree.brine(&["host1", "fleet.index", "kernel"]).exits(20).says("fleet.index('kernel') would lack down");
    for allowance in ["allow_missing=True", "--allow-missing=do*"] {
        let outcome = tree.brine(&["host1", "--out=json", "fleet.index", "kernel", allowance]);
        assert_eq!(outcome.succeeds().says("leaves out down").json()["host1"], json!({"Linux": ["host1"]}));
    }
}

#[test]
fn what_the_roster_says_needs_no_connection_and_pillar_trusts_no_host() {
    let fleet = Fleet::new(2, Kind::Plain);
    fleet.hosts[0].sh("mkdir -p /etc/salt; echo 'claim: admin' > /etc/salt/grains");
    let tree = fleet.tree(&[
        ("pillar/top.sls", "base:\n  'down or host2': [db]\n  'G@claim:admin': [admin]\n"),
        ("pillar/db.sls", "roles: [db, backup]\n"),
        ("pillar/admin.sls", "roles: admin\n"),
    ]);
    tree.write("roster", fleet.roster_ending_with("grains: {zone: z1}") + DOWN);
    assert_eq!(ask(&tree, &["fleet.index", "zone"]), json!({"z1": ["host2"], "z9": ["down"]}));
    assert_eq!(fleet.hosts[1].logins(), 0);
    let by_pillar = ["host1", "fleet.index", "roles", "source=pillar"];
    let refused = tree.brine(&by_pillar).exits(20);
    refused.says("'roles' depends on grains that the host reports, such as 'claim'");
    let logins = fleet.hosts[1].logins();
    tree.write("pillar/top.sls", "base:\n  'down or host2': [db]\n");
    let both = json!(["down", "host2"]);
    assert_eq!(ask(&tree, &["fleet.index", "roles", "source=pillar"]), json!({"backup": both, "db": both}));
    let hosts = ask(&tree, &["fleet.hosts", "zone:z9", "grain", "grains=[zone]"]);
    assert_eq!(hosts, json!({"down": {"host": "127.0.0.1", "grains": {"zone": "z9"}}}));
    assert_eq!(fleet.hosts[1].logins(), logins);
}

#[test]
fn roles_set_in_this_run_count_even_with_the_index_in_pillar() {
    let fleet = Fleet::new(3, Kind::Plain);
    let sls = "/srv/list: {file.managed: [contents: '{{ pillar.controllers | join(' ') }}']}\n";
    let roles = "roles: {grains.present: [value: {{ pillar.roles }}]}\n";
    let tree = fleet.tree(&[
        ("pillar/top.sls", "base:\n  '*': [index, roles]\n"),
        ("pillar/index.sls", "controllers: {{ salt['fleet.index']('roles')['control'] }}\n"),
        ("pillar/roles.sls", "roles: {{ ['lb'] if grains.id == 'host1' else ['control', 'etcd'] }}\n"),
        ("salt/list.sls", sls),
        ("salt/roles.sls", roles),
    ]);
    fleet.hosts[0].sh("echo old > /srv/list");
    tree.brine(&["*", "state.apply", "list,roles", "test=True"]).succeeds().says("+host2 host3");
    tree.brine(&["*", "state.apply", "list,roles", "--max-procs=1"]).succeeds();
    for host in &fleet.hosts {
        assert_eq!(host.sh("cat /srv/list"), "host2 host3\n");
    }
}

#[test]
fn answers_that_never_settle_are_a_cycle() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[
        ("pillar/top.sls", "base:\n  '*': [flip]\n"),
        ("pillar/flip.sls", "side: {{ 'b' if 'a' in salt['fleet.index']('side', 'pillar') else 'a' }}\n"),
    ]);
    tree.brine(&["*", "pillar.items"]).exits(20).says("the answer to fleet.index('side') still changes");
}
