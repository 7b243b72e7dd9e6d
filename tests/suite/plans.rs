//! `--save-plan` and `--plan`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use age::secrecy::ExposeSecret;

use crate::harness::{Fleet, Kind, Outcome, Tree};

const TREE: &[(&str, &str)] = &[
    ("pillar/top.sls", "base: {'*': [common], 'role:web': [match: grain, web]}"),
    ("pillar/common.sls", "password: hunter2-hunter2"),
    ("pillar/web.sls", "port: 8080"),
    (
        "salt/main.sls",
        "role: {grains.present: [value: web]}
/srv/plain: {file.managed: [source: salt://plain]}
/srv/ahead: {file.managed: [source: salt://ahead, template: jinja]}
/srv/late: {file.managed: [source: salt://late, template: jinja]}
/srv/steady: file.absent
",
    ),
    ("salt/plain", "plain\n"),
    ("salt/ahead", "{{ pillar.get('port') }} {{ pillar.password }}\n"),
    (
        "salt/late",
        "{{ salt['file.file_exists']('/srv/plain') }} {% include 'plain' %} {{ salt['fleet.hosts']('*') | length }}\n",
    ),
];

fn delete(tree: &Tree, folders: &[&str]) {
    folders.iter().for_each(|folder| fs::remove_dir_all(tree.path().join(folder)).unwrap());
}

#[test]
fn a_plan_applies_without_its_tree_and_is_refused_where_it_no_longer_holds() {
    let fleet = Fleet::new(4, Kind::Plain);
    let tree = fleet.tree(TREE);
    tree.write("roster", fleet.sudo_roster());
    tree.brine(&["*", "-r", "echo old secret > /srv/ahead"]).succeeds();
    let saved =
        tree.brine(&["*", "state.apply", "main", "--save-plan", "plan"]).succeeds().never_says("hunter2");
    saved.says("/srv/late differs on 4 of 4: host[1-4]\n    (known at apply)").says("secrets included");
    let path = tree.path().join("plan");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!String::from_utf8_lossy(&fs::read(&path).unwrap()).contains(&fleet.hosts[0].password()));
    fleet.hosts[0].sh("test ! -e /srv/plain -a ! -e /etc/salt/grains");

    delete(&tree, &["salt", "pillar"]);
    // The first diff is hidden, so only the file's digest tells.
    fleet.hosts[1].sh("echo edited > /srv/ahead");
    fleet.hosts[2].sh("touch /srv/steady");
    fleet.hosts[3].sh("echo edited > /srv/late");
    let applied = tree.brine(&["--plan", "plan"]).exits(20).says("1 changed, 3 failed").never_says("hunter2");
    applied
        .says("'/srv/ahead' manages a file that has changed")
        .says("'/srv/steady' now has a change")
        .says("'/srv/late' manages");
    assert_eq!(
        fleet.hosts[0].sh("cd /srv; cat plain ahead late"),
        "plain\n8080 hunter2-hunter2\nTrue plain 4\n"
    );
    fleet.hosts[1..].iter().for_each(|host| drop(host.sh("test ! -e /srv/plain -a ! -e /etc/salt/grains")));
    tree.brine(&["--plan", "plan", "-b", "1"]).exits(20).says("4 failed");

    tree.write("roster", fleet.roster());
    tree.brine(&["--plan", "plan"]).exits(64).says("`user` of the host 'host1'");
}

#[test]
fn a_pass_that_was_not_predicted_fails_the_host() {
    let fleet = Fleet::new(1, Kind::Plain);
    let main = "/srv/mark: file.managed
role: {grains.present: [value: web, onlyif: test -e /srv/mark]}
{% if grains.get('role') %}/srv/second: file.managed{% endif %}";
    let tree = fleet.tree(&[("salt/main.sls", main), ("salt/broken.sls", "{{ nothing }}")]);
    tree.brine(&["*", "state.apply", "broken", "--save-plan", "plan"]).exits(20).says("No plan was written");
    assert!(!tree.path().join("plan").exists());
    tree.brine(&["*", "state.apply", "main", "--save-plan", "plan"]).succeeds();
    tree.brine(&["--plan", "plan"]).exits(20).says("a pass that the plan does not hold");
    fleet.hosts[0].sh("test ! -e /srv/second");
}

#[test]
#[expect(deprecated, reason = "`age-keygen` still makes X25519 keys by default")]
fn an_encrypted_plan_opens_only_with_its_identity_and_needs_no_roster() {
    let fleet = Fleet::new(1, Kind::Plain);
    let (tree, elsewhere) = (fleet.tree(TREE), Tree::new(&[]));
    let [key, other] = [(); 2].map(|()| age::x25519::Identity::generate());
    let recipient = key.to_public().to_string();
    tree.brine(&["*", "state.apply", "main", "--save-plan", "plan", "--plan-recipient", &recipient])
        .succeeds();
    let sealed = fs::read(tree.path().join("plan")).unwrap();
    assert!(!String::from_utf8_lossy(&sealed).contains("hunter2"));
    drop(tree);

    elsewhere.write("plan", &sealed);
    elsewhere.write("short", &sealed[..sealed.len() - 1]);
    elsewhere.write("key", format!("# a comment\r\n{}\r\n", key.to_string().expose_secret()));
    elsewhere.write("other", other.to_string().expose_secret());
    elsewhere.brine(&["--plan", "plan"]).exits(64).says("is encrypted");
    elsewhere.brine(&["--plan", "plan", "--plan-identity", "other"]).exits(64).says("one of its recipients");
    elsewhere.brine(&["--plan", "short", "--plan-identity", "key"]).exits(64).says("cannot read the plan");
    elsewhere.brine(&["--plan", "key"]).exits(64).says("not a plan");
    let with_variable = |identity: &str, words: &[&str]| {
        Outcome::of(elsewhere.command(words).env("BRINE_PLAN_IDENTITY", identity))
    };
    let (key, other) = (key.to_string(), other.to_string());
    with_variable("", &["--plan", "plan"]).exits(64).says("is encrypted");
    with_variable(other.expose_secret(), &["--plan", "plan"]).exits(64).says("one of its recipients");
    with_variable(key.expose_secret(), &["--plan", "short"])
        .exits(64)
        .says("cannot read the plan")
        .never_says("recipients");
    with_variable(other.expose_secret(), &["--plan", "plan", "--plan-identity", "key"])
        .succeeds()
        .says("1 changed");
}

/// The sample was made from [`TREE`] for the host `host1` at the SSH alias `sample`.
#[test]
fn a_plan_of_version_1_applies() {
    a_stored_plan_applies("plan-1");
}

#[test]
fn a_plan_of_version_2_applies() {
    a_stored_plan_applies("plan-2");
}

#[test]
fn a_plan_holds_what_a_change_destroys_or_reads() {
    let fleet = Fleet::new(1, Kind::Plain);
    let (host, tree) = (&fleet.hosts[0], fleet.tree(&[]));
    for (state, meddling) in [
        ("/srv/old: file.absent", "echo data > /srv/old/deep/new"),
        ("/srv/old: {file.directory: [clean: true]}", "echo more >> /srv/old/deep/db"),
        ("/srv/copy: {file.copy: [source: /srv/old]}", "echo more >> /srv/old/deep/db"),
        ("/srv/old: {file.symlink: [target: /tmp, force: true]}", "touch /srv/old/new"),
    ] {
        host.sh("rm -rf /srv/*; mkdir -p /srv/old/deep; echo one > /srv/old/deep/db");
        tree.write("salt/main.sls", format!("{state}\n'true': cmd.run"));
        tree.brine(&["*", "state.apply", "main", "--save-plan=plan"])
            .succeeds()
            .says("cmd.run true differs on 1 of 1: host1\n    (cannot be undone");
        host.sh(meddling);
        tree.brine(&["--plan=plan"]).exits(20).says("no longer holds");
        assert_eq!(host.sh("ls /srv; head -1 /srv/old/deep/db"), "old\none\n", "{state}");
    }
}

fn a_stored_plan_applies(name: &str) {
    let fleet = Fleet::new(1, Kind::Plain);
    let (host, tree) = (&fleet.hosts[0], Tree::new(TREE));
    let (key, known_hosts) = (host.key(), host.known_hosts());
    let alias = format!(
        "Host sample\nHostName {}\nPort {}\nIdentityFile {}\nUserKnownHostsFile {}\n",
        host.address(),
        host.port(),
        key.display(),
        known_hosts.display()
    );
    tree.write("ssh_config", alias);
    tree.write("roster", "host1: {host: sample, user: root, ssh_config_file: ssh_config}");
    let sample = &format!("{}/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
    delete(&tree, &["salt", "pillar"]);
    tree.brine(&["--plan", sample]).succeeds();
    assert_eq!(host.sh("cd /srv; cat plain ahead late"), "plain\n8080 hunter2-hunter2\nTrue plain 1\n");
}
