//! Ansible's inventories. The variables expected here are those that ansible-inventory gives.

use serde_json::json;

use super::{FIXTURES, column, list, script, tree};

#[test]
fn ini_and_yaml_give_the_same_hosts() {
    let read = |file| {
        let flag = format!("--roster-file={FIXTURES}/ansible/{file}");
        list(&tree(&[]), &["--roster=ansible", &flag]).succeeds().never_says("open-sesame").json()
    };
    let hosts = read("hosts.ini");
    assert_eq!(hosts, read("hosts.yml"));
    assert_eq!(
        column(&hosts, "port"),
        json!({
            "gate.example.com": 2200, "web01.example.com": 2022, "web02.example.com": 2022,
            "web03.example.com": 2022, "canary": 22, "db-a": null, "db-c": null, "2001:db8::5": 2222,
        })
    );
    assert_eq!(
        hosts["canary"],
        json!({
            "host": "192.0.2.9", "port": 22, "user": "shop", "sudo": "yes", "sudo_passwd": "********",
            "nodegroups": ["all", "shop", "web"],
            "minion_opts": {
                "tier": "new build", "zone": "internal", "weight": 5, "sudo_secret": "********",
                "grains": {"role": "Витрина"},
            },
        })
    );
    assert_eq!([&hosts["db-c"]["host"], &hosts["db-c"]["user"]], ["db-c.internal", "postgres"]);
    assert_eq!(hosts["db-c"]["ssh_options"], json!(["ProxyJump=gate.example.com", "ConnectTimeout=5"]));
    assert_eq!(hosts["gate.example.com"]["nodegroups"], json!(["all", "ungrouped"]));
}

#[test]
fn groups_are_nodegroups_on_the_command_line_and_in_top_files() {
    let tree = tree(&[
        ("master", "nodegroups: {front: 'N@web and not canary'}\next_pillar: [nodegroups: {}]"),
        ("salt/db.sls", "{{ pillar.nodegroups | join('+') }}: test.nop"),
        ("salt/base.sls", "base: test.nop"),
    ]);
    tree.write("salt/top.sls", "base: {'*': [base], db: [match: nodegroup, db], N@spare: [missing]}");
    let roster = format!("--roster=ansible={FIXTURES}/ansible/hosts.ini");
    let check = |group| tree.brine(&["check", &roster, "-N", group]);
    check("front").succeeds().says("3 hosts: 3 ok");
    check("shop").succeeds().says("7 hosts: 7 ok");
    check("spare").exits(64).says("no host matches");
    check("shpo").exits(64).says("did you mean 'shop'?");
    tree.write("grains.json", "{}");
    tree.brine(&["graph", &roster, "--grains=grains.json", "db-a"]).succeeds().says("db+shop+all");
}

#[test]
fn a_carriage_return_alone_ends_a_line() {
    let tree = tree(&[("a.ini", "# note\r[web]\ra ansible_port=23\r\nb\r")]);
    let hosts = list(&tree, &["--roster=ansible=a.ini"]).succeeds().json();
    assert_eq!(column(&hosts, "port"), json!({"a": 23, "b": null}));
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (file, text, problem) in [
        ("a.ini", "[web]\na\n[wbe:vars]\nx=1", "a.ini:3"),
        ("a.ini", "[web:children]\nnobody", "there is no group 'nobody'"),
        ("a.ini", "[web:variables]", "this is not a section"),
        ("a.ini", "[web]\nansible_user=root", "not a host's name"),
        ("a.ini", "a b", "is no variable"),
        ("a.ini", "a ansible_ssh_pass=hunter22 b", "a ansible_ssh_pass=********\n"),
        ("a.ini", "a x='y", "a quote is not closed"),
        ("a.ini", "a[3:1]", "malformed range"),
        ("a.ini", "a[0:999][0:999]", "over 100000 hosts"),
        ("a.ini", "h\n[a:children]\nb\n[b:children]\na", "contains itself"),
        ("a.ini", "[web]", "lists no hosts"),
        ("a.yml", "web:\n  host:\n    a:", "did you mean 'hosts'?"),
        ("a.yml", "web:\n  hosts:\n    - a", "a.yml:2"),
        ("a.yml", "plugin: amazon.aws.aws_ec2", "--roster script"),
    ] {
        list(&tree(&[(file, text)]), &["--roster=ansible", "--roster-file", file]).exits(64).says(problem);
    }
}

#[test]
fn a_login_that_brine_cannot_follow_fails_that_host_alone() {
    let tree = tree(&[(
        "roster",
        "fine\nme ansible_connection=local\nwin ansible_connection=winrm\nsu ansible_become=True ansible_become_method=pbrun\n\
         lookup ansible_host=\"{{ lookup('env', 'A') }}\"\nloop ansible_user={{ansible_user}}",
    )]);
    let hosts =
        list(&tree, &["--roster=ansible"]).succeeds().says("me has `ansible_connection: local`").json();
    assert_eq!(
        column(&hosts, "unusable"),
        json!({
            "fine": null,
            "win": "`ansible_connection` is winrm, and brine speaks only SSH",
            "su": "`ansible_become_method` is pbrun, and brine has sudo, doas and su",
            "lookup": "`ansible_host`: brine fills in only plain variables that the inventory defines",
            "loop": "`ansible_user`: its variables refer to one another without end",
        })
    );
}

#[test]
fn scripts_and_folders_are_read_as_ansible_reads_them() {
    let tree = tree(&[
        ("all/static", "[web]\nc"),
        ("all/group_vars/web", "ansible_user: www"),
        ("all/notes.md", "a b"),
    ]);
    let modern = json!({
        "web": {"hosts": ["a"], "vars": {"ansible_port": 23}},
        "_meta": {"hostvars": {"a": {"ansible_host": {"__ansible_unsafe": "192.0.2.1"}}}},
    });
    script(&tree, "all/modern", &format!("test $1 = --list && echo '{modern}'"));
    script(
        &tree,
        "old",
        r#"case $1 in --list) echo '{"db": ["b"]}';; *) echo "{\"ansible_user\": \"of-$2\"}";; esac"#,
    );
    let hosts = list(&tree, &["--roster=ansible=all,script=old"]).succeeds().json();
    assert_eq!(
        hosts,
        json!({
            "a": {"host": "192.0.2.1", "port": 23, "user": "www", "nodegroups": ["all", "web"]},
            "b": {"host": "b", "user": "of-b", "nodegroups": ["all", "db"]},
            "c": {"host": "c", "port": 23, "user": "www", "nodegroups": ["all", "web"]},
        })
    );
}
