//! Services that stop in other ways than Windows asks them to.

use std::process::Command;

use super::apply;
use crate::harness::{Outcome, WindowsHost};

#[test]
fn a_service_that_stops_abruptly_or_slowly_is_restarted_and_stopped() {
    let windows = WindowsHost::start();
    let tree = windows.tree(&[]);
    let program = r"program: {file.managed: [name: 'C:\brine-manners.exe', source: salt://service.exe]}";
    tree.write("salt/service.exe", "");
    let mut compiler = Command::new("x86_64-w64-mingw32-gcc");
    let compiler = compiler.args(["-s", "tests/stand-ins/service.c", "-o"]);
    Outcome::of(compiler.arg(tree.path().join("salt/service.exe"))).succeeds();
    assert_eq!(apply(&tree, "win1", program)["program"]["result"], true);

    for manner in ["abrupt", "slow"] {
        let create = format!(r#"sc create brine-{manner} binPath= "C:\brine-manners.exe {manner}""#);
        windows.cmd(&create).succeeds();
        for state in ["running: []", "running: [watch: [news]]", "dead: []"] {
            let sls = format!("news: test.succeed_with_changes\nbrine-{manner}: {{service.{state}}}");
            let result = &apply(&tree, "win1", &sls)[format!("brine-{manner}")];
            assert!(
                result["result"] == true && result["changes"] != serde_json::json!({}),
                "{state}: {result:#}"
            );
        }
    }
    windows.cmd(r"type C:\brine-manners.exe.starts").says("[abrupt][abrupt][slow][slow]");
}
