//! `brine test`, and the roster's `exec`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::harness::{Host, Kind, Outcome, Tree};

const BUSYBOX: &str = "mkdir -p box/bin box/etc box/srv box/tmp box/root box/dev box/proc
cp /bin/busybox box/bin; chroot box /bin/busybox --install -s /bin
echo root:x:0:0::/root:/bin/sh >box/etc/passwd; echo root:x:0: >box/etc/group";

const APP: &[(&str, &str)] = &[
    ("FORMULA", "name: app"),
    (
        "app/init.sls",
        "/srv/motd: {file.managed: [contents: {{ pillar.get('word', 'none') }} {{ grains.get('rack') }}]}",
    ),
    ("app/restless.sls", "date >>/srv/log: cmd.run"),
    (
        "app/saltcheck-tests/init.tst",
        "greets: {module_and_function: file.search, args: [/srv/motd, ^hello], assertion: assertTrue}",
    ),
    ("good.sls", "word: hello"),
    ("bad.sls", "word: goodbye"),
];

fn sh(tree: &Tree, script: &str) -> Outcome {
    Outcome::of(Command::new("sh").args(["-ec", script]).current_dir(tree.path()))
}

fn with_root_folder(files: &[(&str, &str)]) -> Tree {
    let tree = Tree::new(files);
    sh(&tree, &format!("{BUSYBOX}; mkdir hosts")).succeeds();
    tree
}

fn test(tree: &Tree, words: &[&str]) -> Command {
    let mut command = tree.command(&[&["test"], words].concat());
    command.env("TMPDIR", tree.path().join("hosts"));
    command
}

#[test]
fn a_formula_passes_only_if_it_applies_settles_and_meets_its_tests() {
    let tree = with_root_folder(APP);
    let run = |words: &[&str]| Outcome::of(test(&tree, words).arg("--as=./box"));
    let both = run(&["--pillar-file=good.sls", "--pillar-file=bad.sls", "--junit=junit.xml"]).exits(20);
    both.says("good-box has passed")
        .says("failed: saltcheck.test greets\n  on bad-box")
        .never_says("bad-box has passed");
    sh(&tree, "grep -q 'tests=\"4\" failures=\"1\"' junit.xml").succeeds();
    run(&["app.restless"]).exits(20).says("changed again in the second run");
    run(&["app.missing"]).exits(20).says("no SLS 'app.missing'");
    assert_eq!(sh(&tree, "find hosts box/srv box/root -mindepth 1").stdout, "");
    Outcome::of(&mut test(&tree, &["--as=/"])).exits(20).says("this machine itself");
}

#[test]
fn a_host_is_kept_on_request_and_otherwise_goes_even_if_brine_is_killed() {
    let tree = with_root_folder(APP);
    Outcome::of(&mut test(&tree, &["--as=./box", "--pillar-file=good.sls", "--keep"]))
        .succeeds()
        .says("is kept");
    assert_eq!(
        sh(&tree, "sh hosts/*/host enter cat /srv/motd; sh hosts/*/host remove; ls hosts").stdout,
        "hello None\n"
    );

    tree.write("app/slow.sls", "echo begun; sleep 987: cmd.run");
    let mut run =
        test(&tree, &["--as=./box", "app.slow", "--stream"]).stdout(Stdio::piped()).spawn().unwrap();
    assert!(BufReader::new(run.stdout.as_mut().unwrap()).lines().any(|line| line.unwrap().contains("begun")));
    run.kill().unwrap();
    run.wait().unwrap();
    sh(
        &tree,
        "timeout 60 sh -c 'while ls -d hosts/brine-host-*; do sleep 0.1; done'; ! pgrep -fx 'sleep 987'",
    )
    .succeeds();
}

const KITCHEN: &str = "
provisioner: {name: salt_solo, formula: app, grains: {rack: 7}}
platforms: [name: tiny-1, name: tiny-2]
suites:
  - name: default
    provisioner:
      dependencies: [{name: base, path: deps}]
      state_top: {base: {'*': [base, app]}}
      pillars: {top.sls: {base: {'*': [app]}}}
      pillars_from_files: {app.sls: good.sls}
  - name: other
    includes: [tiny-2]
    provisioner: {state_top: {base: {'*': [app.restless]}}}
";

#[test]
fn kitchens_suites_run_in_containers_of_a_real_engine() {
    let kitchen =
        format!("driver: {{name: docker, image: 'tiny:1', provision_command: touch /provided}}{KITCHEN}");
    let base = "/provided: file.exists\nrack {{ grains.rack }}: test.nop";
    let tree = Tree::new(&[APP, &[("kitchen.yml", &*kitchen), ("deps/base.sls", base)]].concat());
    let host = Host::with_options(&tree, Kind::Systemd, &["--packages=docker.io"]);
    host.sh(crate::containers::START_DOCKER);
    host.sh(&format!("cd /tmp; {BUSYBOX}; tar -cC box . | docker import - tiny:1"));
    let run = |words: &[&str]| {
        let mut command = host.command("sh");
        Outcome::of(
            command
                .args(["-c", "cd /srv; exec \"$@\"", "sh"])
                .arg(crate::harness::brine())
                .arg("test")
                .args(words),
        )
    };
    run(&[])
        .succeeds()
        .says("default-tiny-1 has passed. States applied and settled: 3; tests passed: 1")
        .never_says("tiny-2");
    run(&["--only=*-2"]).exits(20).says("default-tiny-2 has passed").says("Failed hosts: other-tiny-2");
    assert_eq!(host.sh("docker ps --all --quiet"), "");
}

#[test]
fn a_new_tree_passes_its_test_on_a_debian_that_has_services_and_a_network() {
    let tree = Tree::new(&[]);
    tree.brine(&["init"]).succeeds();
    tree.write("salt/top.sls", "base: {'*': [hello, cron]}");
    tree.write("salt/cron.sls", "cron: {pkg.installed: [], service.running: [require: [pkg: cron]]}");
    let mut command = tree.command(&["test", "--engine=namespaces"]);
    command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")));
    Outcome::of(&mut command).succeeds().says("States applied and settled: 4; tests passed: 1");
}

#[test]
fn exec_reaches_a_host_through_a_command() {
    let tree = with_root_folder(&[
        ("salt/main.sls", "/srv/motd: {file.managed: [contents: hello]}"),
        ("salt/boot.sls", "now: system.reboot"),
    ]);
    let enter = "[unshare, -m, sh, -c, 'mount --rbind /dev box/dev && mount -t proc proc box/proc && exec chroot box \"$@\"', sh]";
    let roster = format!(
        "image: {{exec: {enter}, wipe: True}}\ndeaf: {{exec: [sh, -c, '\"$@\" </dev/null', sh]}}\ngone: {{exec: ['false']}}\nodd: {{exec: ''}}"
    );
    tree.write("roster", roster);
    tree.brine(&["image", "state.apply", "main", "--verify"]).succeeds();
    assert_eq!(sh(&tree, "cat box/srv/motd; find box -name 'helper*'").stdout, "hello\n");
    tree.brine(&["image", "-r", "cat /srv/motd; exit 255"]).exits(20).says("hello").says("status 255");
    tree.brine(&["image", "state.apply", "boot", "test=True"]).exits(20).says("cannot be restarted");
    assert_eq!(tree.brine(&["ssh", "image", "cat /srv/motd"]).succeeds().stdout, "hello\n");
    let others = tree.brine(&["-L", "deaf,gone,odd", "test.ping"]).exits(20);
    others.says("does not pass its input on").says("exited with 1").says("must be a list");
}
