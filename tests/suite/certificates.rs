//! Who signs a host's certificate, and what a host cannot have.

use crate::harness::{Fleet, Kind};

const LEAF: &str = "/srv/key: {x509.private_key_managed: [algo: ec]}
/srv/crt:
  x509.certificate_managed:
    [private_key: /srv/key, CN: {{ grains.id }}, basicConstraints: 'CA:true', signing_policy: {{ pillar.policy }}{{ pillar.get('more', '') }}]
";
const MAKE_CA: &str = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=CA -keyout ca.key -out ca.crt";

fn verified(fleet: &Fleet, host: usize, ca: &str) -> String {
    fleet.hosts[host].sh(&format!(
        "echo '{ca}' > /srv/trusted; openssl verify -CAfile /srv/trusted /srv/crt
        openssl x509 -in /srv/crt -noout -subject -ext basicConstraints | tr -d ' '"
    ))
}

#[test]
fn the_controller_signs_by_a_policy_that_the_state_cannot_override() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", LEAF)]);
    let made =
        std::process::Command::new("sh").args(["-c", MAKE_CA]).current_dir(tree.path()).output().unwrap();
    assert!(made.status.success());
    let folder = tree.path().display();
    tree.write(
        "master.d/ca.conf",
        format!(
            "x509_signing_policies: {{www: {{minions: host1, basicConstraints: 'CA:false', signing_cert: {folder}/ca.crt,
            signing_private_key: {folder}/ca.key}}}}"
        ),
    );
    let apply = |host| tree.brine(&[host, "state.apply", "main", "pillar={policy: www}"]);
    apply("host1").succeeds().never_says("PRIVATE KEY");
    let ca = std::fs::read_to_string(tree.path().join("ca.crt")).unwrap();
    assert_eq!(
        verified(&fleet, 0, &ca),
        "/srv/crt: OK\nsubject=CN=host1\nX509v3BasicConstraints:\nCA:FALSE\n"
    );
    apply("host1").succeeds().says("The certificate is in the correct state");
    apply("host2").says("is not for this host");

    let asking = "{x509.certificate_managed: [csr: /srv/csr, signing_policy: www]}";
    tree.write("salt/asking.sls", format!("/srv/other: {asking}"));
    fleet.hosts[0].sh(
        "openssl req -new -key /srv/key -subj /CN=x -addext subjectAltName=DNS:bank.example -out /srv/csr",
    );
    tree.brine(&["host1", "state.apply", "asking"]).says("asks for `subjectAltName`");
    fleet.hosts[0].sh("test ! -e /srv/other");
}

#[test]
fn a_key_that_is_on_the_ca_server_stays_there() {
    let fleet = Fleet::new(2, Kind::Plain);
    let policy = "x509_signing_policies:
  www: [basicConstraints: 'CA:false', signing_cert: /srv/ca.crt, signing_private_key: /srv/ca.key, copypath: /srv/issued]";
    let tree = fleet.tree(&[
        ("salt/main.sls", LEAF),
        ("pillar/top.sls", "base: {host2: [ca]}"),
        ("pillar/ca.sls", policy),
    ]);
    let ca = fleet.hosts[1].sh(&format!("cd /srv; mkdir issued; {MAKE_CA}; cat ca.crt"));
    for _ in 0..2 {
        tree.brine(&["*", "state.apply", "main", "pillar={policy: www, more: ', ca_server: host2'}"])
            .succeeds();
    }
    assert!(verified(&fleet, 0, &ca).starts_with("/srv/crt: OK\nsubject=CN=host1"));
    assert_eq!(fleet.hosts[1].sh("ls /srv/issued | wc -l"), "2\n");
}
