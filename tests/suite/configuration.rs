//! Finding and reading the configuration, the roots and the top file.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::harness::{Outcome, Tree};

#[test]
fn the_working_directory_comes_before_the_variable_only_if_it_has_settings() {
    let tree = Tree::new(&[
        ("salt/here.sls", ""),
        ("etc/minion", "file_roots: {base: [other]}"),
        ("other/there.sls", ""),
    ]);
    assert_eq!(tree.value(&["cp.list_states"]), json!(["here"]));
    let with_variable =
        || Outcome::of(tree.command(&["call", "cp.list_states"]).env("SALT_CONFIG_DIR", "etc"));
    with_variable().succeeds().says("there");
    tree.write("minion", "\u{feff}id: box\r\n");
    with_variable().succeeds().says("here").never_says("there");
}

#[test]
fn a_bad_setting_is_named_with_its_file_and_line() {
    for (settings, said) in [
        ("master_tops: {ext_nodes: x}", "does not support 'master_tops'"),
        ("fileserver_backend: [s3fs]", "no 's3fs'"),
        ("file_roots: [salt]", "expected a dictionary"),
        ("file_ignore_regex: ['(']", "file_ignore_regex"),
        ("password: sdb://nowhere/key", "no sdb profile 'nowhere'"),
        ("include: a.conf", "includes itself"),
    ] {
        let tree = Tree::new(&[("minion.d/a.conf", &format!("# Settings\n{settings}\n"))]);
        tree.brine(&["call", "test.ping"]).exits(64).says("minion.d/a.conf:2").says(said);
    }
    Tree::new(&[]).brine(&["call", "-c", "nowhere", "test.ping"]).exits(64).says("nowhere does not exist");
}

#[test]
fn files_that_cannot_be_text_are_refused_by_cause() {
    let tree = Tree::new(&[("salt/top.sls", "")]);
    let show = || tree.brine(&["call", "state.show_sls", "odd"]).exits(1).says("salt/odd.sls");
    tree.write("salt/odd.sls", b"\xff\xfea\0:\0");
    show().says("UTF-16");
    tree.write("salt/odd.sls", b"a: b\n# \xef\xf0\xe8\n");
    show().says("odd.sls:2").says("not UTF-8");
    std::fs::File::create(tree.path().join("salt/odd.sls")).unwrap().set_len(65 << 20).unwrap();
    show().says("larger than 64 MiB");
}

#[test]
fn links_are_followed_unless_that_is_turned_off_and_never_in_a_circle() {
    let tree = Tree::new(&[("salt/a/file", ""), ("elsewhere/file", "")]);
    symlink("..", tree.path().join("salt/a/up")).unwrap();
    symlink("../elsewhere", tree.path().join("salt/out")).unwrap();
    assert_eq!(tree.value(&["cp.list_master"]), json!(["a/file", "out/file"]));
    tree.write("minion", "fileserver_followsymlinks: False");
    assert_eq!(tree.value(&["cp.list_master"]), json!(["a/file"]));
}

#[test]
fn a_malformed_target_is_an_error_and_not_a_miss() {
    for (entry, said) in [
        ("'web* db*': [a]", "'db*' is out of place"),
        ("'( web* or db*': [a]", "not closed"),
        ("'G@role': [a]", "KEY:VALUE"),
        ("'N@wbe': [a]", "did you mean 'web'"),
        ("'N@ring': [a]", "contains itself"),
        ("'S@10.0.0.1/8': [a]", "10.0.0.0/8"),
        ("'os:Debian': [{match: grains}, a]", "did you mean 'grain'"),
        ("'os:Debian': [{mach: grain}, a]", "did you mean 'match'"),
        ("'P@os:(Deb': [a]", "regular expression"),
        ("'*': {a: b}", "a list of SLS names"),
    ] {
        let top = format!("base:\n  '?': []\n  {entry}\n");
        let tree =
            Tree::new(&[("minion", "nodegroups: {web: 'web*', ring: N@ring}"), ("salt/top.sls", &top)]);
        tree.brine(&["call", "state.show_top"]).exits(1).says("salt/top.sls:3").says(said);
    }
}

#[test]
fn a_state_top_file_may_name_files_that_are_missing() {
    let top = "base:\n  '*': [{ignore_missing: True}, absent, 'none.*', 'app.*']\n";
    let tree = Tree::new(&[("salt/top.sls", top), ("salt/app/web.sls", "web: test.nop")]);
    assert_eq!(tree.value(&["state.show_lowstate"])[0]["__id__"], "web");
    tree.write("salt/top.sls", top.replace("True", "False"));
    tree.brine(&["call", "state.show_lowstate"]).exits(1).says("absent");
}
