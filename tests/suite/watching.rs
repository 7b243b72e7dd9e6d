//! What a run shows while it goes on, and what it ends with.

use crate::harness::{Fleet, Kind, Terminal};

const WAIT: &str = "until [ -e /srv/go ]; do sleep 0.05; done";
const PILLAR: [(&str, &str); 2] =
    [("pillar/top.sls", "base: {'*': [db]}"), ("pillar/db.sls", "password: hunter2-hunter2")];

#[test]
fn a_line_is_streamed_before_its_command_ends_and_stays_after_an_interruption() {
    let fleet = Fleet::new(1, Kind::Plain);
    let (line, tree) = (format!("echo early; {WAIT}; echo late"), fleet.tree(&[]));
    let terminal = Terminal::run(&tree, 80, &["--stream", "*", "-r", &line]);
    terminal.showing("host1: early").never_says("late\n");
    terminal.press(&["C-c"]);

    terminal.showing("exit 130").says("host1: early");
    fleet.hosts[0].sh("touch /srv/go");
}

#[test]
fn streamed_lines_are_masked_and_stay_text() {
    let fleet = Fleet::new(2, Kind::Plain);
    let main = r#"
told:
  cmd.run:
    - name: printf 'is hunter2-'; sleep 0.2; printf 'hunter2\n\033]0;title\a\n'; echo aside >&2
    - env: {KEY: {{ pillar.password }}}
hidden: {cmd.run: [name: echo un$((1+1))seen, hide_output: True]}
"#;
    let tree = fleet.tree(&[PILLAR[0], PILLAR[1], ("salt/main.sls", main)]);
    let ran = tree.brine(&["--stream", "--out=json", "--static", "*", "state.apply", "main"]).succeeds();
    assert_eq!(ran.json().as_object().unwrap().len(), 2);
    assert!(ran.stderr.contains("host2: is ***") && ran.stderr.contains("host1: aside"), "{ran}");
    ran.never_says("hunter2-hunter2").never_says("\x1b").never_says("un2seen");
}

#[test]
fn much_output_is_streamed_whole_and_in_order() {
    let fleet = Fleet::new(1, Kind::Plain);
    let ran = fleet.tree(&[]).brine(&["--stream", "*", "cmd.run", "seq 200000"]).succeeds();
    let numbers = ran.stdout.lines().filter_map(|line| line.strip_prefix("host1: ")?.parse::<u32>().ok());
    assert!(numbers.eq(1..=200_000));
}

#[test]
fn a_terminal_shows_each_hosts_state_a_failure_at_once_and_at_the_end_what_to_mend() {
    let fleet = Fleet::new(2, Kind::Plain);
    let main = format!(
        "broken: {{cmd.run: [name: 'echo no such table >&2; exit 3']}}
after: {{test.nop: [require: [broken]]}}
slow: {{cmd.run: [name: '{WAIT}; seq 100']}}"
    );
    let tree = fleet.tree(&[("salt/main.sls", &main)]);
    let terminal = Terminal::run(&tree, 50, &["*", "state.apply", "main"]);
    terminal.showing("host1: state 3 of 3");
    terminal.showing("host2: state 3 of 3").says("cmd.run broken").says("2 failing");
    fleet.hosts.iter().for_each(|host| drop(host.sh("touch /srv/go")));
    let last = terminal.showing("exit 20").says("on host1, host2").says("no such table").says("status 3");
    assert_eq!(last.says("not run because of this: 1").stdout.matches("failed: cmd.run broken").count(), 1);
}

#[test]
fn a_long_state_is_named_in_a_pipe_and_the_time_limit_ends_the_run() {
    let fleet = Fleet::new(1, Kind::Plain);
    let main = format!("slow: {{cmd.run: [name: '{WAIT}']}}\ntouch /srv/next: cmd.run");
    let tree = fleet.tree(&[("salt/main.sls", &main)]);
    tree.brine(&["*", "test.ping"]).succeeds();
    let ran = tree.brine(&["--time-limit", "15s", "*", "state.apply", "main"]).exits(124);
    ran.says("host1: state 1 of 2").says("time limit of 15 s");
    fleet.hosts[0].sh("touch /srv/go; sleep 1; test ! -e /srv/next");
}

#[test]
fn a_service_that_does_not_start_brings_its_log() {
    let fleet = Fleet::new(1, Kind::Systemd);
    let unit =
        "[Service]\nType=oneshot\nExecStart=/bin/sh -c \"echo port $$((40+2)) is taken; sleep 1; exit 1\"";
    fleet.hosts[0].sh(&format!("echo '{unit}' > /etc/systemd/system/app.service; systemctl daemon-reload"));
    let tree = fleet.tree(&[("salt/main.sls", "app: service.running")]);
    let ran = tree.brine(&["*", "state.apply", "main"]).exits(20);
    assert!(ran.stderr.contains("port 42 is taken"), "{ran}");
}

#[test]
fn what_is_of_no_interest_can_be_left_out() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", "/srv/a: file.managed\nfine: test.nop")]);
    fleet.hosts[0].sh("touch /srv/a");
    let dry = ["*", "state.apply", "main", "test=True"];
    let changed = tree.brine(&[&["--state-verbose", "False"][..], &dry].concat()).succeeds();
    assert!(changed.stdout.contains("host2:") && !changed.stdout.contains("host1"), "{changed}");
    let filtered = tree.brine(&[&dry[..], &["--state-output=filter", "exclude=True"]].concat()).succeeds();
    filtered.says("ID: /srv/a").never_says("fine");
    let quiet = tree.brine(&["--out", "quiet", "-l", "quiet", "*", "cmd.run", "false"]).exits(20);
    assert_eq!(quiet.stdout + &quiet.stderr, "");
}
