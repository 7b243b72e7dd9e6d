//! Hosts and connections that go wrong.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use super::Site;
use crate::harness::{Kind, Outcome, Tree};

/// In a state's command, the sshd that serves the helper.
const SSHD: &str = "$(cut -d' ' -f4 /proc/$PPID/stat)";

/// Applies a state that runs `command`, and checks that the host's failure names that state.
fn fail_during(site: &Site, command: &str) -> Outcome {
    site.tree.write(
        "salt/main.sls",
        format!("fine: test.nop\nfateful:\n  cmd.run:\n    - name: sleep 1; {command}; sleep 99"),
    );
    let outcome = site.brine(&["--out=json", "web", "state.apply", "main"]).exits(20).says("fateful");
    assert!(!outcome.json()["web"].is_null());
    outcome
}

#[test]
fn a_closed_or_silent_port_fails_clearly() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let tree = Tree::new(&[
        ("roster", &format!("web: {{host: 127.0.0.1, port: {port}, timeout: 1}}")),
        ("salt/top.sls", ""),
    ]);
    let problem = || tree.brine(&["--out=json", "web", "test.ping"]).exits(20).json()["web"].to_string();
    assert!(problem().contains("no answer from 127.0.0.1"));
    drop(listener);
    assert!(problem().contains("Connection refused"));
}

#[test]
fn a_killed_helper_fails_its_host() {
    let site = Site::new(Kind::Plain);
    fail_during(&site, "kill -KILL $PPID").says("killed by signal");
    site.roster("user: deploy, passwd: PASSWORD, sudo: true");
    fail_during(&site, "kill -KILL $PPID").says("killed by signal");
}

#[test]
fn a_cut_connection_fails_its_host() {
    fail_during(&Site::new(Kind::Plain), &format!("kill -KILL {SSHD}")).says("lost the connection");
}

#[test]
fn a_stalled_connection_is_given_up() {
    let site = Site::new(Kind::Plain);
    site.roster("priv: key, keepalive_interval: 1, keepalive_count_max: 5");
    fail_during(&site, &format!("kill -STOP {SSHD}")).says("the host stopped answering");
}

#[test]
fn a_host_that_sends_garbage_fails_alone() {
    let mut site = Site::new(Kind::Plain);
    let mut roster = site.entry("sound", "priv: key");
    site.start_sshd("ForceCommand sh /root/garbage");
    roster += &site.entry("web", "priv: key, timeout: 8");
    site.tree.write("roster", roster);
    for (script, problem) in [
        ("cat /dev/zero", "printed over 1 MiB"),
        ("yes >&2", "printed over 16 MiB"),
        (r"printf '\033]0;title\007\033[2Jbye'", "bye"),
        (r"printf '\001brine-helper-protocol-1\n'; yes", "larger than"),
        (r"printf '\001brine-helper-protocol-1\n'; cat >/dev/null", "said nothing for 8 s"),
        (r"yes $(printf '\001brine-cached')", "broke the protocol"),
        ("echo Continue?; read answer", "did not start within 8 s: Continue?"),
    ] {
        site.host.sh(&format!("cat >/root/garbage <<'END'\n{script}\nEND"));
        let outcome = site.brine(&["--static", "--out=json", "*", "test.ping"]).exits(20).says(problem);
        assert_eq!(outcome.never_says("\x1b").never_says("\\u001b").json()["sound"], true);
    }
    site.host.sh("echo yes >/root/garbage");
    site.brine(&["-r", "web", "true"]).exits(20).says("printed over 16 MiB");
}

#[test]
fn an_interruption_ends_the_wait_for_sshd() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let tree =
        Tree::new(&[("roster", &format!("web: {{host: 127.0.0.1, port: {port}}}")), ("salt/top.sls", "")]);
    let mut command = tree.command(&["-l", "info", "--wait-ssh", "1h", "web", "test.ping"]);
    let mut run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(run.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("trying again")));
    Outcome::of(Command::new("sh").args(["-c", &format!("kill -TERM {}", run.id())])).succeeds();
    Outcome::from(run.wait_with_output().unwrap()).exits(130);
}
