//! `--profile`.

use crate::harness::{Fleet, Kind};

const MAIN: &str = "
{% do salt['cmd.run']('true') %}
wait for {{ pillar.db_password }}: {cmd.run: [name: sleep 0.2]}
/srv/motd: {file.managed: [source: salt://motd.j2, template: jinja]}
";

/// The number in a column of the row that starts with `name`.
fn cell(tables: &str, name: &str, column: usize) -> f64 {
    let row = tables.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    let row = row.unwrap_or_else(|| panic!("no row for {name} in {tables}"));
    row.split_whitespace().nth(column).unwrap().parse().unwrap()
}

#[test]
fn every_phase_state_and_template_is_listed_on_stderr_without_secrets() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[
        ("salt/main.sls", MAIN),
        ("salt/motd.j2", "{{ grains.id }}"),
        ("pillar/top.sls", "base: {'*': [db]}"),
        ("pillar/db.sls", "db_password: hunter22"),
    ]);
    let run = tree.brine(&["--profile", "--static", "--out=json", "*", "state.apply", "main"]);
    let run = run.succeeds().never_says("hunter22");
    assert_eq!(run.json().as_object().unwrap().len(), 2);
    let phases = ["connect", "upload", "start", "grains", "pillar", "render", "files", "calls", "states"];
    for phase in phases {
        assert_eq!(cell(&run.stderr, phase, 0), 2.0, "{phase}");
    }
    assert!(cell(&run.stderr, "cmd.run wait for ********", 1) >= 400.0);
    assert!(cell(&run.stderr, "states", 2) >= 200.0);
    let templates = run.stderr.split_once("Slowest templates").unwrap().1;
    assert!(["main.sls", "motd.j2", "db.sls"].iter().all(|file| templates.contains(file)), "{templates}");

    tree.brine(&["--profile", "*", "test.ping"]).succeeds().says("connect").never_says("upload");
    tree.brine(&["*", "test.ping"]).succeeds().never_says("connect");
}
