//! Secrets stay out of all that brine prints, and reach the host whole.

use crate::harness::{Fleet, Kind};

#[test]
fn secrets_are_masked_everywhere_but_where_they_are_asked_for() {
    let fleet = Fleet::new(1, Kind::Plain);
    let host = &fleet.hosts[0];
    host.sh("for f in plain keyed templated edited; do echo password=old-secret > /srv/$f; done; echo a > /srv/open");
    let sls = r#"
{% set secret = pillar['db']['password'] %}
/srv/plain: {file.managed: [contents: 'password={{ secret }}']}
/srv/keyed: {file.managed: [contents_pillar: 'db:password']}
/srv/templated: {file.managed: [source: salt://conf.jinja, template: jinja]}
/srv/edited: {file.replace: [pattern: 'old-.*', repl: {{ secret }}]}
/srv/open: {file.managed: [contents: {{ pillar['db']['user'] }}]}
echo {{ secret }}; echo {{ secret }} >&2; false: cmd.run
"#;
    let tree = fleet.tree(&[
        ("pillar/top.sls", "base:\n  '*': [db]\n"),
        ("pillar/db.sls", "db: {user: postgres, password: new-secret}\n"),
        ("salt/main.sls", sls),
        ("salt/conf.jinja", "password={{ pillar['db']['password'] }}\n"),
        ("salt/broken.sls", "a: {test.nop: [require: [{{ pillar['db']['password'] }}]]}\n"),
    ]);
    let run = |more: &[&str]| tree.brine(&[&["*", "state.apply", "-l", "debug"], more].concat());
    run(&["main", "test=True", "--show-secrets"])
        .succeeds()
        .says("-password=old-secret")
        .says("echo new-secret");
    run(&["main", "test=True", "--out=json"]).succeeds().never_says("-secret\\n").never_says("new-secret");
    run(&["main"])
        .exits(20)
        .says("echo ********")
        .says("+postgres")
        .never_says("old-secret")
        .never_says("new-secret");
    run(&["broken"]).exits(20).never_says("new-secret");
    assert_eq!(host.sh("cat /srv/plain /srv/keyed /srv/templated /srv/edited | grep -c new-secret"), "4\n");
    tree.brine(&["*", "pillar.get", "db:password"]).succeeds().says("new-secret");
}
