//! Recognising Windows, and the life of its helper.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::harness::{Outcome, Tree, WindowsHost};

const UPLOAD: &str = "uploading the helper";
const PROBE: &str = "asking the shell";

fn ping(tree: &Tree) -> Outcome {
    tree.brine(&["--log-level=debug", "win1", "test.ping"])
}

#[test]
fn the_helper_is_uploaded_once_replaced_if_damaged_and_wiped() {
    let windows = WindowsHost::start();
    let tree = windows.tree(&[("salt/top.sls", "")]);
    let with =
        |more: &str| tree.write("roster", format!("{}  thin_dir: C:\\brine-thin\n{more}", windows.roster()));
    with("");
    ping(&tree).succeeds().says(UPLOAD).never_says(PROBE);
    with("  sudo: True\n");
    ping(&tree).succeeds().never_says(UPLOAD);
    with("  sudo: True\n  sudo_user: guest\n");
    ping(&tree).exits(20).says("`sudo` cannot change the user on Windows").never_says(UPLOAD);
    with("  ssh_pre_flight: salt/top.sls\n");
    ping(&tree).exits(20).says("`ssh_pre_flight` needs /bin/sh");

    windows.cmd(r"for %f in (C:\brine-thin\*.exe) do copy /y C:\Windows\win.ini %f").succeeds();
    with("  wipe: True\n");
    ping(&tree).succeeds().says(UPLOAD);
    windows.cmd(r"rmdir C:\brine-thin & if exist C:\brine-thin exit 1").succeeds();
}

#[test]
fn without_a_banner_the_shell_or_the_roster_tells_under_wine() {
    let windows = WindowsHost::with_options(&["--anonymous"]);
    let tree = windows.tree(&[("salt/top.sls", "")]);
    let profile = || windows.cmd("dir /b").stdout;
    let before = profile();
    ping(&tree).succeeds().says(PROBE);
    assert_eq!(profile(), before, "cmd ran a part of the line for Unix");
    tree.write("roster", windows.roster() + "  platform: Windows\n");
    ping(&tree).succeeds().never_says(PROBE);
    tree.brine(&["win1", "environ.get", "USERPROFILE"]).says(r"C:\users\Иван Петров");
}

#[test]
fn powershell_7_may_be_the_default_shell_under_wine() {
    let windows = WindowsHost::with_options(&["--anonymous", "--pwsh-shell"]);
    let tree = windows.tree(&[("salt/main.sls", r"C:\bytes: {file.managed: [source: salt://bytes]}")]);
    let bytes: Vec<u8> = (0..=255).cycle().take(1 << 20).collect();
    tree.write("salt/bytes", &bytes);
    tree.brine(&["--log-level=debug", "win1", "state.apply", "main"])
        .succeeds()
        .says(PROBE)
        .says("1 changed");
    assert!(windows.read_under_wine("bytes") == bytes);
}

/// Its first state lasts until the test lets it end.
const HELD: &str = r"
held: {cmd.script: [source: salt://hold.cmd, cwd: 'C:\brine-held']}
next: {cmd.run: [name: 'echo end>>log', cwd: 'C:\brine-held']}
";

const HOLD: &str = "echo start>>log\n:again\nif exist go exit 0\nping -n 2 127.0.0.1 >nul\ngoto again\n";

#[test]
fn a_second_run_waits_and_a_dropped_one_goes_no_further() {
    let windows = WindowsHost::start();
    let tree = windows.tree(&[("salt/held.sls", HELD), ("salt/hold.cmd", HOLD)]);
    let start = || -> Child {
        let mut command = tree.command(&["win1", "state.apply", "held"]);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    windows.cmd(r"mkdir C:\brine-held").succeeds();
    let mut first = start();
    while windows.cmd(r"if not exist C:\brine-held\log exit 1").code != Some(0) {
        assert!(first.try_wait().unwrap().is_none(), "{}", Outcome::from(first.wait_with_output().unwrap()));
        std::thread::sleep(std::time::Duration::from_millis(500));
    }
    let mut second = start();
    let mut lines = BufReader::new(second.stderr.as_mut().unwrap()).lines().map_while(Result::ok);
    assert!(lines.any(|line| line.contains(&format!("(pid {})", first.id()))), "the second run did not wait");

    first.kill().unwrap();
    first.wait().unwrap();
    windows.cmd(r"echo go>C:\brine-held\go").succeeds();
    // It gets the lock only if the first helper has ended.
    Outcome::from(second.wait_with_output().unwrap()).succeeds();
    let log = windows.cmd(r"type C:\brine-held\log").stdout;
    assert_eq!(Vec::from_iter(log.split_whitespace()), ["start", "start", "end"]);
}
