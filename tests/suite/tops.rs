//! Hosts share what top files come to only where it is the same for all.

use crate::harness::{Fleet, Kind, Tree};

#[test]
fn a_top_file_that_asks_about_its_host_is_rendered_for_each() {
    let fleet = Fleet::new(2, Kind::Plain);
    for asks in ["grains.id", "opts.id", "pillar.own", "salt['config.get']('id')", "named"] {
        let import = if asks == "named" { "{% from 'name.jinja' import named with context %}" } else { "" };
        let tree = fleet.tree(&[
            ("salt/top.sls", &format!("{import}\nbase: {{'*': [{{{{ {asks} }}}}]}}")),
            ("salt/name.jinja", "{% set named = opts['id'] %}"),
            ("pillar/top.sls", "base: {'*': [own]}"),
            ("pillar/own.sls", "own: {{ grains.id }}"),
        ]);
        let tops = tree.brine(&["--out=json", "--static", "*", "state.show_top"]).succeeds().json();
        assert_eq!([&tops["host1"]["base"][0], &tops["host2"]["base"][0]], ["host1", "host2"], "{asks}");
    }
}

#[test]
fn entries_by_id_keep_their_place_among_the_others() {
    let tree = Tree::new(&[
        ("roster", "a: 192.0.2.1\nb: 192.0.2.1"),
        ("grains.json", "{}"),
        ("salt/top.sls", "base: {'*': [main]}"),
        ("salt/main.sls", "a: test.nop"),
        ("pillar/top.sls", "base: {a: [one], '*': [two], 'L@a,c or a': [three], 'not a': [four]}"),
    ]);
    for name in ["one", "two", "three", "four"] {
        tree.write(&format!("pillar/{name}.sls"), format!("last: {name}"));
    }
    let explain = |host| tree.brine(&["explain", host, "pillar", "last", "--grains=grains.json"]).succeeds();
    explain("a").says("last = 'three'").says("overrode 'two'").says("overrode 'one'");
    explain("b").says("last = 'four'").never_says("'one'");
}
