//! Ctrl-C, and two runs on one host.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::harness::{Fleet, Host, Kind, Outcome, Tree};

/// Its first state lasts until the test lets it end.
const HELD: (&str, &str) = (
    "salt/held.sls",
    "held: {cmd.run: [name: 'echo start >> /srv/log; until [ -e /srv/go ]; do sleep 0.05; done']}\n\
     next: {cmd.run: [name: echo end >> /srv/log]}\n",
);

fn start(tree: &Tree) -> Child {
    let mut command = tree.command(&["*", "state.apply", "held"]);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn await_first_state(host: &Host) {
    host.sh("timeout 120 sh -c 'until [ -e /srv/log ]; do sleep 0.05; done'");
}

/// Reads a run's stderr up to a line, and leaves the pipe open.
fn await_line(run: &mut Child, wanted: &str) {
    let mut lines = BufReader::new(run.stderr.as_mut().unwrap()).lines().map_while(Result::ok);
    assert!(lines.any(|line| line.contains(wanted)), "the run ended without saying {wanted:?}");
}

#[test]
fn an_interruption_lets_the_running_state_end_and_starts_no_more() {
    let fleet = Fleet::new(1, Kind::Plain);
    let (host, tree) = (&fleet.hosts[0], fleet.tree(&[HELD]));
    let mut run = start(&tree);
    await_first_state(host);
    Outcome::of(Command::new("kill").args(["-INT", &run.id().to_string()])).succeeds();
    await_line(&mut run, "Interrupted");
    // Another login takes longer than the request to stop, which is already on its way.
    tree.brine(&["*", "file.touch", "/srv/go"]).succeeds();
    Outcome::from(run.wait_with_output().unwrap()).exits(130).says("ID: held").says("states still to run");
    assert_eq!(host.sh("cat /srv/log"), "start\n");
}

#[test]
fn a_second_run_waits_for_the_first_and_says_for_whom() {
    let fleet = Fleet::new(1, Kind::Plain);
    let (host, tree) = (&fleet.hosts[0], fleet.tree(&[HELD]));
    let first = start(&tree);
    await_first_state(host);
    let mut second = start(&tree);
    await_line(&mut second, &format!("(pid {})", first.id()));
    host.sh("touch /srv/go");
    for run in [first, second] {
        Outcome::from(run.wait_with_output().unwrap()).succeeds();
    }
    assert_eq!(host.sh("cat /srv/log"), "start\nend\nstart\nend\n");
}
