//! What a reviewer is shown: new files, `check_cmd`, changes by state, and the web page.

use std::process::Command;

use crate::harness::{Fleet, Kind, Outcome, Terminal, Tree, installed};

const TREE: &[(&str, &str)] = &[
    ("pillar/top.sls", "base: {'*': [db]}"),
    ("pillar/db.sls", "password: hunter2-hunter2"),
    (
        "salt/main.sls",
        "/srv/app.conf: {file.managed: [source: salt://app.conf, template: jinja]}
reload: {cmd.run: [name: 'true', onchanges: [/srv/app.conf]]}",
    ),
    (
        "salt/app.conf",
        "workers 4\nname {{ grains.id }}\npassword {{ pillar.password }}\nbanner </script><img src=x>\n",
    ),
    ("salt/bad.sls", "include: [main]\nbroken: {test.fail_without_changes: [comment: no such table]}"),
];

#[test]
fn a_new_file_is_shown_once_with_only_the_lines_that_differ_repeated() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(TREE);
    let dry = ["*", "state.apply", "main", "test=True"];
    let saved = tree.brine(&["*", "state.apply", "main", "--save-plan", "plan", "--out=quiet"]).succeeds();
    for shown in [
        saved,
        tree.brine(&["run", "plan.show", "plan"]).succeeds(),
        tree.brine(&[&dry[..], &["--out=grouped"]].concat()).succeeds(),
        Terminal::run(&tree, 100, &dry).showing("exit 0"),
    ] {
        let shown = shown.says("/srv/app.conf differs on 2 of 2").says("+name host1").says("+name host2");
        let shown = shown.says("+password ***").never_says("hunter2");
        assert_eq!((shown.stdout + &shown.stderr).matches("+workers 4").count(), 1);
    }
    tree.brine(&dry).succeeds().says("ID: /srv/app.conf").says("+workers 4").never_says("hunter2");

    let markdown = tree.brine(&["*", "state.apply", "bad", "test=True", "--out=markdown"]).exits(20).stdout;
    let places =
        ["### Failures", "no such table", "### Changes", "differs on 2 of 2"].map(|it| markdown.find(it));
    assert!(places[0].is_some() && places.is_sorted(), "{markdown}");
}

#[test]
fn a_dry_run_asks_check_cmd_and_writes_nothing() {
    let fleet = Fleet::new(1, Kind::Plain);
    let main = "/etc/sudoers.d/ann: {file.managed: [contents_pillar: rule, mode: 440, check_cmd: /usr/sbin/visudo -cf]}";
    let tree = fleet.tree(&[("salt/main.sls", main)]);
    let dry = |rule: &str| {
        tree.brine(&["*", "state.apply", "main", "test=True", &format!("pillar={{rule: {rule}}}")])
    };
    dry("ann ALL=(ALL) ALL").succeeds().says("+ann ALL=(ALL) ALL");
    dry("ann ALL ALL").exits(20).says("syntax error");
    assert_eq!(fleet.hosts[0].sh("ls -A /etc/sudoers.d | grep -c ann || true"), "0\n");
}

/// What the page holds once its script has run, without the script and its data.
fn shown(tree: &Tree, address: &str) -> Outcome {
    let (profile, mut browser) = (tempfile::tempdir().unwrap(), Command::new("chromium"));
    // The suite runs as root, for whom Chromium has no sandbox.
    browser.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
    ]);
    browser.args(["--no-first-run", "--disable-sync", "--window-size=1400,900", "--dump-dom"]);
    browser.arg(format!("--user-data-dir={}", profile.path().display()));
    let mut page = Outcome::of(browser.arg(format!("file://{}/page.html#{address}", tree.path().display())));
    page.stdout.truncate(page.stdout.find("<script").unwrap_or_default());
    Outcome { stderr: String::new(), ..page.succeeds() }
}

#[test]
fn the_web_page_shows_a_run_in_each_view_and_keeps_text_as_text() {
    let Some(_) = installed(&["chromium"]) else { return };
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(TREE);
    tree.brine(&["*", "state.apply", "bad", "test=True", "--html", "page.html"]).exits(20);
    assert!(!std::fs::read_to_string(tree.path().join("page.html")).unwrap().contains("hunter2"));
    shown(&tree, "").says("no such table").says("+banner &lt;/script&gt;&lt;img").never_says("<img");
    shown(&tree, "filter=table").says("no such table").never_says("workers");
    shown(&tree, "view=hosts&filter=host2").says("1 of 2 hosts").says("cell failed").never_says("host1");
    shown(&tree, "view=timeline").says("class=\"span\"").says("host1");
    assert_eq!(shown(&tree, "view=graph").says("cmd.run reload").stdout.matches("<path").count(), 1);
}
