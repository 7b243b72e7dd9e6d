//! What a newcomer meets: help, the man page, `brine init` and completions.

use std::fs;
use std::process::Command;

use crate::harness::{Fleet, Kind, Outcome, Tree, brine};

const VERBS: [&str; 10] =
    ["call", "run", "cp", "ssh", "check", "explain", "graph", "init", "demo", "completions"];

#[test]
fn every_help_fits_a_screen_and_opens_with_examples() {
    let tree = Tree::new(&[]);
    for words in VERBS.map(|verb| vec![verb, "--help"]).into_iter().chain([vec!["--help"], vec!["-h"]]) {
        let help =
            Outcome::of(tree.command(&words).env("COLUMNS", "80")).succeeds().says("--help-all").stdout;
        assert!(help.starts_with("Examples:\n  brine "), "{help}");
        assert!(help.lines().count() <= 24 && help.lines().all(|line| line.len() <= 80), "{help}");
    }
}

#[test]
fn help_all_and_the_man_page_have_the_other_flags() {
    let tree = Tree::new(&[]);
    tree.brine(&["--help"]).never_says("--keepalive-interval");
    tree.brine(&["--help-all"]).succeeds().says("--keepalive-interval").says("--canary").never_says("--thin");
    tree.brine(&["call", "--help-all"]).succeeds().says("--log-file-level");

    tree.write("brine.1", tree.brine(&["--man"]).succeeds().stdout);
    let groff = ["-man", "-ww", "-Tascii", "-P-cbou", "brine.1"];
    let page = Outcome::of(Command::new("groff").args(groff).current_dir(tree.path())).succeeds();
    assert_eq!(page.stderr, "");
    let page = page.says("brine '*' test.ping").says("--keepalive-interval").says("--file-root");
    VERBS.iter().fold(page, |page, verb| page.says(&format!("BRINE {}", verb.to_uppercase())));
}

#[test]
fn the_tree_of_init_checks_and_applies() {
    let (fleet, tree) = (Fleet::new(1, Kind::Plain), Tree::new(&[]));
    tree.brine(&["init"]).succeeds().says("salt/top.sls");
    tree.brine(&["check"]).succeeds().says("1 ok").says("0 errors, 0 warnings");
    tree.brine(&["call", "state.apply", "test=True"]).succeeds().says("hello-from-brine.txt");
    tree.write("roster", fleet.roster());
    tree.brine(&["--detailed-exitcode", "*", "state.apply"]).exits(2);
    tree.brine(&["--detailed-exitcode", "*", "state.apply"]).succeeds();
    assert!(fleet.hosts[0].sh("cat /root/hello-from-brine.txt").starts_with("Hello from host1, which runs "));
}

#[test]
fn init_replaces_nothing() {
    let tree = Tree::new(&[("pillar/top.sls", "mine")]);
    tree.brine(&["init"]).exits(64).says("pillar/top.sls exists");
    assert_eq!(fs::read_to_string(tree.path().join("pillar/top.sls")).unwrap(), "mine");
    assert!(!tree.path().join("roster").exists());
    tree.brine(&["init", "новый сайт"]).succeeds().says("cd 'новый сайт'");
    tree.brine(&["check", "-c", "новый сайт"]).succeeds();
}

fn site() -> Tree {
    Tree::new(&[
        ("roster", "\u{feff}web1: a\r\nweb2:\r\n  host: b\r\ndb1: c\r\n"),
        ("salt/top.sls", ""),
        ("salt/nginx/init.sls", ""),
        ("salt/nginx/conf.sls", ""),
        ("salt/users.sls", ""),
        ("other/roster", "far: a"),
    ])
}

/// Runs a script in a shell that has this brine on its `PATH`, and gives the first word of each line.
fn in_shell(tree: &Tree, shell: &[&str], script: &str) -> Vec<String> {
    let path = format!("{}:/usr/bin:/bin", tree.path().join("bin").display());
    if fs::create_dir(tree.path().join("bin")).is_ok() {
        std::os::unix::fs::symlink(brine(), tree.path().join("bin/brine")).unwrap();
    }
    let mut command = Command::new(shell[0]);
    command.args(&shell[1..]).arg(script).current_dir(tree.path()).env_clear();
    let printed =
        Outcome::of(command.env("PATH", path).env("HOME", tree.path().join("bin"))).succeeds().stdout;
    printed.lines().filter_map(|line| Some(line.split_whitespace().next()?.to_owned())).collect()
}

/// What fish offers at the end of a line.
fn offered(tree: &Tree, line: &str) -> Vec<String> {
    let script = format!("brine completions fish | source; complete --do-complete '{line}'");
    in_shell(tree, &["fish", "--no-config", "-c"], &script)
}

#[test]
fn hosts_functions_and_sls_names_are_completed() {
    let tree = site();
    for (line, expected) in [
        ("brine we", "web1 web2"),
        ("brine d", "demo db1"),
        ("brine -L db1,web", "db1,web1 db1,web2"),
        ("brine -c other f", "far"),
        ("brine web1 test.pi", "test.ping"),
        ("brine web1 state.app", "state.apply"),
        ("brine web1 state.apply ", "nginx nginx.conf users"),
        ("brine --sudo web1 state.sls users,nginx.", "users,nginx.conf"),
        ("brine call state.apply u", "users"),
        ("brine call sys.state_doc file.manag", "file.managed"),
        ("brine run manage.s", "manage.status"),
        ("brine run state.orch u", "users"),
        ("brine graph db", "db1"),
        ("brine check db1 u", "users"),
        ("brine --out js", "json"),
        ("brine --roster-file other/r", "other/roster"),
        ("brine web1 --keepalive-i", "--keepalive-interval"),
    ] {
        let (mut offered, mut expected) = (offered(&tree, line), Vec::from_iter(expected.split(' ')));
        offered.sort();
        expected.sort();
        assert_eq!(offered, expected, "{line}");
    }
}

#[test]
fn bash_completes_and_zsh_loads_the_code() {
    let tree = site();
    let script = r#"source <(brine completions bash)
        COMP_WORDS=(brine web1 state.apply u) COMP_CWORD=3
        _clap_complete_brine brine u state.apply
        printf '%s\n' "${COMPREPLY[@]}""#;
    assert_eq!(in_shell(&tree, &["bash", "-c"], script), ["users"]);
    let script = "autoload compinit; compinit -Du; source <(brine completions zsh); echo $_comps[brine]";
    assert_eq!(in_shell(&tree, &["zsh", "-fc"], script).len(), 1);
    tree.brine(&["completions", "tcsh"]).exits(64).says("bash");
}

#[test]
fn completing_runs_and_writes_nothing() {
    let tree = site();
    tree.write("roster", "{% do salt['cmd.run']('touch ran') %}\nweb1: a\nweb$(touch ran): b\n");
    tree.write("master", "report_file: ran\nssh_log_file: ran\nssh_passwd: sdb://unknown/profile");
    assert_eq!(offered(&tree, "brine we"), ["web1"]);
    assert!(!tree.path().join("ran").exists());
}
