//! States and pillar from real git repositories.

use std::process::Command;

use serde_json::json;

use crate::harness::{Outcome, Tree};

/// A repository whose branch is `master`.
struct Repository(Tree);

impl Repository {
    fn new(files: &[(&str, &str)]) -> Self {
        let repository = Self(Tree::new(&[]));
        repository.git(&["init", "-b", "master"]);
        repository.commit(files);
        repository
    }

    fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env_clear().current_dir(self.0.path()).args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
        ]);
        Outcome::of(git.args(arguments)).succeeds().stdout.trim().to_owned()
    }

    fn commit(&self, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(path, text)| self.0.write(path, text));
        self.git(&["add", "."]);
        self.git(&["commit", "-m", "Change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    fn url(&self) -> String {
        format!("file://{}", self.0.path().display())
    }

    fn as_gitfs(&self, options: &str) -> String {
        format!("fileserver_backend: [roots, gitfs]\ngitfs_remotes:\n  - {}: [{options}]\n", self.url())
    }
}

fn version(tree: &Tree, url: &str) -> serde_json::Value {
    tree.value(&["cp.get_file_str", url])
}

#[test]
fn a_branch_is_fetched_on_every_run_unless_offline() {
    let repository = Repository::new(&[("version", "one")]);
    let tree = Tree::new(&[("minion", &repository.as_gitfs("")), ("salt/top.sls", "")]);
    tree.brine(&["call", "--offline", "cp.list_master"]).exits(64).says("never been fetched");
    assert_eq!(version(&tree, "salt://version"), "one");
    repository.commit(&[("version", "two")]);
    assert_eq!(tree.value(&["--offline", "cp.get_file_str", "salt://version"]), "one");
    assert_eq!(version(&tree, "salt://version"), "two");
    tree.write("salt/version", "local");
    assert_eq!(version(&tree, "salt://version"), "local");
    drop(repository);
    tree.brine(&["call", "cp.list_master"]).exits(64).says("minion:2").says("cannot fetch").says("--offline");
}

#[test]
fn branches_and_tags_are_environments_and_base_can_be_pinned() {
    let repository = Repository::new(&[("version", "tagged")]);
    repository.git(&["tag", "-a", "v1", "-m", "Release"]);
    let commit = repository.commit(&[("version", "committed")]);
    repository.commit(&[("version", "newest")]);
    repository.git(&["checkout", "-b", "dev"]);
    repository.commit(&[("version", "branched"), ("top.sls", "dev: {'*': [app]}")]);
    let tree =
        Tree::new(&[("minion", &repository.as_gitfs("saltenv: [{qa: [{ref: v1}]}]")), ("salt/.keep", "")]);
    for (env, expected) in [("base", "newest"), ("dev", "branched"), ("v1", "tagged"), ("qa", "tagged")] {
        assert_eq!(version(&tree, &format!("salt://version?saltenv={env}")), expected);
    }
    assert_eq!(tree.value(&["state.show_top"]), json!({"dev": ["app"]}));
    for (pin, expected) in [("v1", "tagged"), ("dev", "branched"), (&commit, "committed")] {
        tree.write("minion", repository.as_gitfs(&format!("base: '{pin}'")));
        assert_eq!(version(&tree, "salt://version"), expected);
    }
    tree.write("minion", repository.as_gitfs("saltenv_whitelist: [base]"));
    assert_eq!(tree.value(&["state.show_top"]), json!({}));
    tree.write("minion", repository.as_gitfs("base: v2"));
    tree.brine(&["call", "test.ping"]).exits(64).says("no branch, tag or commit 'v2'");
}

#[test]
fn a_root_is_served_at_its_mountpoint_verbatim_and_links_stay_inside() {
    let repository =
        Repository::new(&[("README", "top"), (".gitattributes", "* text eol=crlf"), ("ntp/conf", "a\n")]);
    std::os::unix::fs::symlink("../README", repository.0.path().join("ntp/inside")).unwrap();
    std::os::unix::fs::symlink("/etc/passwd", repository.0.path().join("ntp/outside")).unwrap();
    repository.commit(&[]);
    let settings = repository.as_gitfs("root: ntp, mountpoint: 'salt://vendor/time'");
    let tree = Tree::new(&[("minion", &format!("{settings}file_roots: {{}}"))]);
    assert_eq!(version(&tree, "salt://vendor/time/conf"), "a\n");
    assert_eq!(tree.value(&["cp.list_master"]), json!(["vendor/time/conf", "vendor/time/inside"]));
    assert_eq!(tree.value(&["cp.list_master_dirs"]), json!(["vendor", "vendor/time"]));
    tree.brine(&["call", "cp.get_file_str", "salt://vendor/time/outside"]).never_says("root:");
}

#[test]
fn pillar_comes_from_the_branch_of_its_environment() {
    let top = "{{ saltenv }}: {'*': [app, shared.keys]}";
    let main = Repository::new(&[("pillar/top.sls", top), ("pillar/app.sls", "branch: master")]);
    main.git(&["checkout", "-b", "dev"]);
    main.commit(&[("pillar/app.sls", "branch: dev")]);
    let shared = Repository::new(&[("keys.sls", "key: shared")]);
    let settings = format!(
        "ext_pillar:\n  - git:\n    - __env__ {}: [root: pillar]\n    - __env__ {}: [mountpoint: shared, fallback: master]\n",
        main.url(),
        shared.url()
    );
    let tree = Tree::new(&[("minion", &settings), ("pillar/top.sls", "")]);
    assert_eq!(tree.value(&["pillar.items"]), json!({"branch": "master", "key": "shared"}));
    tree.write("minion", format!("{settings}pillarenv: dev"));
    assert_eq!(tree.value(&["pillar.items"]), json!({"branch": "dev", "key": "shared"}));
    tree.write("minion", format!("ext_pillar: [git: ['prod {}']]", main.url()));
    tree.brine(&["call", "pillar.items"]).exits(1).says("no branch, tag or commit 'prod'");
}
