//! The examples for Terraform, Packer and CI, run by the real programs against real hosts.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::{self, Fleet, Kind, Outcome, Tree, installed};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

fn copy_of(example: &str) -> Tree {
    let tree = Tree::new(&[]);
    Outcome::of(Command::new("cp").arg("-r").arg(format!("{EXAMPLES}/{example}/.")).arg(tree.path()))
        .succeeds();
    tree
}

/// A program in `tree`, which is also its home, with brine on its `PATH` and no check for updates.
fn command(tree: &Tree, program: &str, arguments: &[&str]) -> Command {
    let path = format!("{}:{}", harness::brine().parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut command = Command::new(program);
    command.args(arguments).current_dir(tree.path()).env_clear().stdin(Stdio::null());
    command.env("PATH", path).env("HOME", tree.path()).env("CHECKPOINT_DISABLE", "1");
    command
}

fn read_json(path: &Path) -> Value {
    fs::read(path).map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap())
}

#[test]
fn terraform_provisions_three_hosts_side_by_side_and_then_lists_them() {
    let Some(terraform) = installed(&["tofu", "terraform"]) else { return };
    let (fleet, tree) = (Fleet::new(3, Kind::Plain), copy_of("terraform"));
    let (mut hosts, mut keys) = (json!({}), String::new());
    for host in &fleet.hosts {
        hosts[&host.name] = json!({"address": host.address(), "port": host.port(), "roles": ["web"]});
        keys += &format!("Host {}\n IdentityFile {}\n", host.address(), host.key().display());
    }
    let late = &fleet.hosts[0];
    let late_port = late.port().parse::<u16>().unwrap() + 1;
    (hosts["host1"]["port"], hosts["host3"]["roles"]) = (late_port.into(), json!([]));
    tree.write("terraform.tfvars.json", json!({"hosts": hosts}).to_string());
    tree.write(".ssh/config", keys);
    let run = |program, arguments: &[&str]| Outcome::of(&mut command(&tree, program, arguments));
    let report = |id: &str| read_json(&tree.path().join(format!("reports/{id}.json")));
    let ping = || run("brine", &["--roster=terraform", "--static", "--out=json", "*", "test.ping"]);
    let apply = || run(terraform, &["apply", "-auto-approve", "-no-color"]);

    run(terraform, &["init"]).succeeds();
    ping().exits(64).says("holds no hosts");
    std::thread::scope(|scope| {
        let applying = scope.spawn(apply);
        let await_status = |id, status| {
            while report(id)["status"] != status && !applying.is_finished() {
                std::thread::sleep(Duration::from_millis(100));
            }
        };
        await_status("host1", "running");
        let waiting_since = Instant::now();
        await_status("host2", "finished");
        await_status("host3", "finished");
        std::thread::sleep(Duration::from_secs(10).saturating_sub(waiting_since.elapsed()));
        let meanwhile = report("host1");
        late.sh(&format!(
            "sed '/^ListenAddress/s/:.*/:{late_port}/' /etc/ssh/sshd_config >/etc/ssh/late
            /usr/sbin/sshd -f /etc/ssh/late -E /run/host/sshd.log"
        ));
        applying.join().unwrap().succeeds().says("3 added");
        assert_eq!(meanwhile["status"], "running");
    });
    let motds: String = fleet.hosts.iter().map(|host| host.sh("cat /etc/motd")).collect();
    assert_eq!(motds, "host1 serves the shop\nhost2 serves the shop\nhost3 has no duty yet\n");
    let all = json!({"host1": true, "host2": true, "host3": true});
    assert_eq!(ping().succeeds().json(), all);
    assert_eq!(run("ssh-keygen", &["-lf", ".ssh/known_hosts"]).succeeds().stdout.lines().count(), 3);

    // With a backend, the state comes from `show -json`.
    tree.write("backend.tf", "terraform {\n  backend \"local\" {\n    path = \"elsewhere/state\"\n  }\n}\n");
    run(terraform, &["init", "-force-copy"]).succeeds();
    assert_eq!(ping().succeeds().json(), all);

    tree.write("salt/motd.sls", "test {{ grains.id }} != host2: cmd.run");
    apply().exits(1).says("exit status 20");
    let outcomes = ["host1", "host2"].map(|id| report(id)["hosts"][id]["outcome"].clone());
    assert_eq!(outcomes, ["changed", "failed"]);
}

#[test]
fn packer_applies_a_tree_and_leaves_no_helper() {
    let Some(packer) = installed(&["packer"]) else { return };
    let (fleet, tree) = (Fleet::new(1, Kind::Plain), copy_of("packer"));
    let host = &fleet.hosts[0];
    let variables = json!({"address": host.address(), "port": host.port(), "key_file": host.key()});
    tree.write("host.auto.pkrvars.json", variables.to_string());
    let build = || Outcome::of(&mut command(&tree, packer, &["build", "."]));
    build().succeeds();
    assert_eq!(host.sh("cat /etc/motd; find /root -name 'helper-*'"), "Built from the base image.\n");
    tree.write("salt/base.sls", "broken: test.fail_without_changes");
    build().exits(1).says("exit status: 20");
}

#[test]
fn the_commands_of_the_ci_examples_check_then_foresee_then_apply() {
    let fleet = Fleet::new(1, Kind::Plain);
    let host = &fleet.hosts[0];
    for (example, result) in [("github", "summary"), ("gitlab", "junit.xml")] {
        let tree = Tree::new(&[
            ("roster", &format!("web: {{host: {}, port: {}}}", host.address(), host.port())),
            ("salt/top.sls", "base: {'*': [main]}"),
            ("salt/main.sls", &format!("/srv/{example}: {{file.managed: [contents: here]}}")),
        ]);
        tree.write("known_hosts", fs::read(host.known_hosts()).unwrap());
        let pipeline = fs::read_to_string(format!("{EXAMPLES}/ci/{example}.yml")).unwrap();
        let lines =
            pipeline.lines().map(|line| line.trim_start_matches([' ', '-']).trim_start_matches("run: "));
        let mut made = Vec::new();
        for line in lines.filter(|line| line.starts_with("brine ")) {
            let mut step = command(&tree, "sh", &["-c", line]);
            step.env("BRINE_SSH_KEY", fs::read_to_string(host.key()).unwrap())
                .env("GITHUB_STEP_SUMMARY", "summary");
            Outcome::of(&mut step).succeeds();
            made.push(host.sh("ls /srv").contains(example));
        }
        assert_eq!(made, [false, false, true]);
        assert!(fs::read_to_string(tree.path().join(result)).unwrap().contains("file.managed"));
        assert_eq!(read_json(&tree.path().join("report.json"))["summary"]["changed"], 1);
    }
}
