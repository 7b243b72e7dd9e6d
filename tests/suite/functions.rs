//! Execution functions for which Salt has no recorded answer, since it would need more than it installs.

use crate::harness::{Host, Kind, Outcome, Tree, brine};

#[test]
fn postgres_is_asked_through_psql_and_a_stopped_server_fails_the_call() {
    let tree = Tree::new(&[]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.call(&["postgres.db_exists", "template1", "port=5599"]).exits(1).says("False");
    host.sh("install -d -o postgres /srv/db /run/postgresql; cd /; bin=$(ls -d /usr/lib/postgresql/*/bin | tail -1)
        runuser -u postgres -- $bin/initdb --no-sync -E UTF8 /srv/db > /dev/null
        runuser -u postgres -- $bin/pg_ctl -D /srv/db -o '-p 5599' -l /srv/db/log start > /dev/null");
    let ask = |function, about| host.call(&[function, about, "port=5599", "--out", "raw"]);
    ask("postgres.db_exists", "template1").succeeds().says("True");
    ask("postgres.db_exists", "it's").succeeds().says("False");
    ask("postgres.user_exists", "postgres").succeeds().says("True");
    ask("postgres.psql_query", "SELECT 1 AS n, 'a,\"б\"' AS t, NULL AS e;")
        .succeeds()
        .says("[{'n': '1', 't': 'a,\"б\"', 'e': ''}]");
}

#[test]
fn a_template_sees_a_database_module_only_where_its_client_is() {
    let main = "a: {test.nop: [name: \"has it: {{ 'mysql.db_exists' in salt }}\"]}";
    let tree = Tree::new(&[("salt/main.sls", main)]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.sh("rm -f /usr/bin/mysql");
    host.call(&["state.show_sls", "main"]).succeeds().says("has it: False");
    host.sh("ln -s false /usr/bin/mysql");
    host.call(&["state.show_sls", "main"]).succeeds().says("has it: True");
}

#[test]
fn the_time_zone_is_the_hosts() {
    let tree = Tree::new(&[]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.sh("rm -f /etc/timezone; ln -sf /usr/share/zoneinfo/Asia/Kolkata /etc/localtime");
    // Test hosts set TZ, which would win.
    let ask =
        |function| Outcome::of(host.command("env").arg("--unset=TZ").arg(brine()).args(["call", function]));
    ask("timezone.get_zone").succeeds().says("Asia/Kolkata");
    ask("timezone.get_zonecode").succeeds().says("IST");
    ask("timezone.get_offset").succeeds().says("+0530");
}

#[test]
fn a_network_is_listed_in_either_family() {
    let tree = Tree::new(&[]);
    let list = |function| tree.brine(&["call", function, "192.0.2.0/31", "--out", "raw"]);
    list("netaddress.list_cidr_ips").succeeds().says("['192.0.2.0', '192.0.2.1']");
    list("netaddress.list_cidr_ips_ipv6").succeeds().says("['::ffff:192.0.2.0', '::ffff:192.0.2.1']");
}

#[test]
fn pillar_reads_a_cached_file_from_its_own_roots() {
    let tree = Tree::new(&[
        ("pillar/top.sls", "base: {'*': [note]}"),
        ("pillar/note.sls", "note: {{ salt['file.read'](salt['cp.cache_file']('salt://note.txt')) }}"),
        ("pillar/note.txt", "from the pillar roots"),
    ]);
    tree.brine(&["call", "pillar.get", "note"]).succeeds().says("from the pillar roots");
}
