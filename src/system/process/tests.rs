use std::time::Duration;

use super::{Command, OUTPUT_LIMIT, Output};
use crate::system::Writer;

fn sh(line: &str) -> Command {
    Command::shell(line).with_shell("/bin/sh")
}

fn run(command: Command) -> Output {
    Writer::default().execute(&command).unwrap()
}

fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|stat| !stat.contains(") Z "))
}

fn eventually(holds: impl Fn() -> bool) -> bool {
    (0..3000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        holds()
    })
}

#[test]
fn streams_and_status_are_reported() {
    let output = run(sh("cat; echo out; echo err >/dev/stderr; exit 3"));
    assert_eq!((output.code, &*output.stdout, &*output.stderr), (3, "out\n", "err\n"));
    assert_eq!(output.failure().to_string(), "the command exited with status 3: err");
    assert_eq!(run(sh("echo a; echo b >&2; echo c").merge_stderr(true)).stdout, "a\nb\nc\n");
    assert_eq!(run(sh("kill -9 $$")).code, -9);
}

#[test]
fn input_larger_than_a_pipe_is_echoed_or_may_go_unread() {
    let input = "x".repeat(1 << 20);
    assert_eq!(run(Command::new("cat").stdin(input.clone())).stdout, input);
    assert!(run(Command::new("true").stdin(input)).succeeded());
}

#[test]
fn output_is_bounded() {
    let flood = Command::new("head").args(["-c", &(OUTPUT_LIMIT + 1).to_string(), "/dev/zero"]);
    let output = run(flood.clone());
    assert_eq!((output.code, output.stdout.len(), output.truncated), (0, OUTPUT_LIMIT, true));
    assert!(Writer::default().query(&flood).is_err());
}

#[test]
fn a_daemon_that_keeps_the_pipes_is_not_awaited_and_can_still_write() {
    let folder = tempfile::tempdir().unwrap();
    let line =
        "(while [ -d $PWD -a ! -e go ]; do sleep 0.1; done; echo late && touch survived) & echo started";
    assert_eq!(run(sh(line).cwd(folder.path().to_str().unwrap())).stdout, "started\n");
    std::fs::write(folder.path().join("go"), "").unwrap();
    assert!(eventually(|| folder.path().join("survived").exists()));
}

#[test]
fn a_timeout_ends_the_whole_group() {
    let output = run(sh("trap '' TERM; sleep 600 & echo $!; wait").timeout(Duration::from_secs(1)));
    assert!(output.timed_out && !output.succeeded());
    assert!(eventually(|| !is_running(&output.stdout)));
}

#[test]
fn variables_belong_to_the_handle() {
    let host = Writer::default();
    host.set_variable("BRINE_TEST_MODE", Some("live".into())).unwrap();
    let echo = sh("echo $BRINE_TEST_MODE $LC_TIME $(umask)").umask(0o27);
    assert_eq!(host.query(&echo).unwrap().stdout, "live C 0027\n");
    assert_eq!(run(echo).stdout, "C 0027\n");
}

#[test]
fn what_is_missing_is_named() {
    let refusal = |command: Command| Writer::default().execute(&command).unwrap_err().to_string();
    assert!(refusal(Command::new("no-such-program")).contains("'no-such-program' was not found"));
    assert!(refusal(sh("true").cwd("/no/such")).contains("no directory /no/such"));
    assert!(refusal(sh("true").user("no-such-user")).contains("no user 'no-such-user'"));
    assert!(refusal(sh("true").with_shell("/no/sh")).contains("the shell /no/sh"));
}
