//! Salt's settings that change what a host gets are obeyed or refused.

use crate::harness::{Fleet, Host, Kind, Tree};

const TOP: (&str, &str) = ("pillar/top.sls", "base: {'*': [main]}");

#[test]
fn test_in_pillar_grains_or_the_roster_makes_a_dry_run_of_that_host() {
    let fleet = Fleet::new(4, Kind::Plain);
    let tree = fleet.tree(&[
        TOP,
        ("pillar/main.sls", "test: {{ grains.id == 'host2' }}"),
        ("salt/main.sls", "/srv/{{ opts.test }}: file.touch"),
        ("salt/orch.sls", "all: {salt.state: [tgt: '*', sls: main]}"),
    ]);
    tree.write("roster", fleet.roster_ending_with("minion_opts: {test: true}"));
    fleet.hosts[2].sh("mkdir /etc/salt; echo 'test: true' > /etc/salt/grains");
    let made = || fleet.hosts.iter().map(|host| host.sh("ls /srv")).collect::<Vec<_>>();
    tree.brine(&["*", "state.apply", "main"]).succeeds().says("1 changed, 3 would change").says("/srv/True");
    tree.brine(&["run", "state.orchestrate", "orch"]).succeeds();
    tree.brine(&["host2", "state.apply", "main", "--save-plan=plan"]).exits(20).says("`test` is set");
    assert_eq!(made(), ["False\n", "", "", ""]);
    tree.brine(&["*", "state.apply", "main", "test=False"]).succeeds();
    assert_eq!(made(), ["False\n"; 4]);
}

#[test]
fn settings_name_files_and_give_defaults() {
    let main = "db: {host.present: [ip: 10.0.0.5]}
ann: {alias.present: [target: root]}
/srv/conf: {file.managed: [contents: \"{{ salt['cmd.script']('salt://word', template='jinja', pillar={'word': 'given'}).stdout }}\"]}
";
    let tree = Tree::new(&[
        TOP,
        ("pillar/main.sls", "{aliases.file: /srv/aliases, backup_mode: minion, word: own}"),
        ("minion", "hosts.file: /srv/hosts"),
        ("salt/main.sls", main),
        ("salt/word", "#!/bin/sh\necho {{ pillar.word }} {{ pillar.backup_mode }}"),
    ]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.sh("touch /srv/hosts /srv/aliases; echo old > /srv/conf");
    host.call(&["state.apply", "main"]).succeeds();
    host.sh("grep -q 10.0.0.5 /srv/hosts; grep -q ann /srv/aliases; ! grep -qs '10.0.0.5\\|ann:' /etc/hosts /etc/aliases");
    assert_eq!(host.sh("cat /srv/conf /var/cache/salt/minion/file_backup/srv/conf*"), "given minion\nold\n");
}

#[test]
fn obfuscate_templates_hides_the_content_of_whole_files() {
    let main = "/srv/old: {file.managed: [contents: hunter2, show_changes: true]}
/srv/new: {file.managed: [contents: hunter2]}
/srv/data: {file.serialize: [dataset: {word: hunter2}, serializer: json]}
/srv/site: {file.recurse: [source: salt://site]}
";
    let tree = Tree::new(&[("salt/main.sls", main), ("salt/site/page", "hunter2")]);
    let host = Host::with_tree(&tree, Kind::Plain);
    host.sh("cd /srv; mkdir site; echo earlier | tee old data site/page other");
    let check =
        ["file.check_file_meta", "/srv/other", "", "", "", "", "", "", "", "base", "contents=hunter2"];
    host.call(&["state.apply", "main", "test=True"]).says("+hunter2").says("-earlier");
    host.call(&check).succeeds().says("+hunter2");
    host.call(&["grains.setval", "obfuscate_templates", "True"]).succeeds();
    for call in [&check[..], &["state.apply", "main", "test=True"], &["state.apply", "main"]] {
        host.call(call).says("<show_changes=False>").never_says("hunter2").never_says("earlier");
    }
    host.sh("cd /srv; for file in old new data site/page; do grep -q hunter2 $file; done");
}

#[test]
fn forbidden_commands_and_unsupported_settings_are_refused() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[("master", "ssh_minion_opts: {cmd_blacklist_glob: ['touch *']}")]);
    for function in ["cmd.run", "cmd.shell", "cmd.retcode"] {
        tree.brine(&["*", function, "touch /srv/ran"]).exits(20).says("cmd_blacklist_glob has 'touch *'");
    }
    tree.write("roster", fleet.roster_ending_with("minion_opts: {cmd_whitelist_glob: ['ls *']}"));
    tree.brine(&["*", "cmd.run", "mkdir /srv/ran"]).exits(20).says("cmd_whitelist_glob");
    tree.brine(&["*", "cmd.run", "ls /srv"]).succeeds().never_says("ran");
    tree.write("roster", fleet.roster_ending_with("minion_opts: {providers: {pkg: yumpkg}}"));
    tree.brine(&["*", "test.ping"]).exits(20).says("does not support 'providers'").says("roster:1");
}

#[test]
fn states_on_the_host_see_the_trees_grains() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[
        ("salt/_grains/own.py", "def own():\n    return {'roles': ['web']}\n"),
        ("salt/main.sls", "roles: {grains.list_present: [value: db]}"),
    ]);
    tree.brine(&["*", "state.apply", "main"]).succeeds();
    let roles = tree.brine(&["*", "grains.get", "roles", "--out=json"]).succeeds().json();
    assert_eq!(roles["host1"], serde_json::json!(["web", "db"]));
}
