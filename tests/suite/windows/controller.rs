//! The controller that is built for Windows.

use std::process::Command;

use crate::harness::{Fleet, Kind, Outcome, WindowsHost};

#[test]
#[ignore = "it compiles brine for Windows"]
fn the_controller_for_windows_configures_linux_under_wine() {
    let project = env!("CARGO_MANIFEST_DIR");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--locked", "--target=x86_64-pc-windows-gnu"]).current_dir(project);
    Outcome::of(cargo.env("BRINE_HELPERS", "x86_64-unknown-linux-musl")).succeeds();

    let (windows, fleet) = (WindowsHost::start(), Fleet::new(1, Kind::Plain));
    let tree = fleet.tree(&[]);
    let mut roster = std::fs::read_to_string(tree.path().join("roster")).unwrap();
    let program = format!("{project}/target/x86_64-pc-windows-gnu/debug/brine.exe");
    std::fs::copy(program, windows.drive().join("brine.exe")).unwrap();
    windows.cmd(r"C:\brine.exe demo").succeeds().says("3 changed").says("0 changed");

    windows.cmd(r"C:\brine.exe init C:\site").succeeds();
    for (name, path) in [("key", fleet.hosts[0].key()), ("known_hosts", fleet.hosts[0].known_hosts())] {
        std::fs::copy(&path, windows.drive().join(name)).unwrap();
        roster = roster.replace(path.to_str().unwrap(), &format!("C:/{name}"));
    }
    std::fs::write(windows.drive().join("site/roster"), roster).unwrap();
    windows.cmd(r"C:\brine.exe -c C:\site * state.apply").succeeds().says("1 changed");
    fleet.hosts[0].sh("grep '^Hello from ' ~/hello-from-brine.txt");
    windows.cmd(r"C:\brine.exe -c C:\site * state.apply").succeeds().says("0 changed");
}
