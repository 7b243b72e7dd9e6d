//! `examples/kubernetes`, on five bare hosts.

use std::fs;
use std::path::Path;

use crate::harness::{Host, Kind, Tree};

const NODES: [&str; 4] = ["k8smaster1", "k8smaster2", "k8smaster3", "k8sworker1"];

fn example(hosts: &[&Host]) -> Tree {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/kubernetes");
    let tree = Tree::new(&[]);
    for file in
        walkdir::WalkDir::new(&example).into_iter().flatten().filter(|entry| entry.file_type().is_file())
    {
        tree.write(
            file.path().strip_prefix(&example).unwrap().to_str().unwrap(),
            fs::read(file.path()).unwrap(),
        );
    }
    let login = |host: &Host| format!("user: root, priv: {}", host.key().display());
    tree.write("roster", hosts.iter().map(|host| host.roster_entry(&login(host))).collect::<String>());
    tree
}

/// A host that is offered the wanted kubelet and a newer one.
fn node(name: &str) -> Host {
    let host = Host::with_sshd(name, Kind::Plain);
    host.receive("tests/cases/bin", "/usr/local/bin");
    host.sh("make-deb kubelet 1.30.2-1.1; make-deb kubelet 1.31.0-1.1; publish-debs");
    host
}

fn installs(host: &Host) -> String {
    host.sh(r"sed -nE 's/.* (install|upgrade) kubelet:.* //p' /var/log/dpkg.log")
}

#[test]
fn one_command_takes_five_bare_hosts_to_their_final_state() {
    let balancer = Host::with_sshd("lb1", Kind::Systemd);
    balancer.receive("target/haproxy-debs", "/srv/debs");
    balancer.receive("tests/cases/bin", "/usr/local/bin");
    balancer.sh("publish-debs");
    let mut nodes = Vec::from(NODES.map(node));
    let tree = example(&nodes.iter().chain([&balancer]).collect::<Vec<_>>());

    tree.brine(&["*", "state.apply", "test=True"]).succeeds().says("5 changed");
    tree.brine(&["*", "state.apply"]).succeeds().says("5 changed");
    assert!(nodes.iter().all(|node| installs(node) == "1.30.2-1.1\n"));
    let config = balancer.sh("haproxy -q -c -f /etc/haproxy/haproxy.cfg && systemctl -q is-active haproxy && cat /etc/haproxy/haproxy.cfg");
    let servers: Vec<_> = config.lines().filter_map(|line| line.trim().strip_prefix("server ")).collect();
    let expected: Vec<_> =
        (0..3).map(|n| format!("{} {}:6443 check", NODES[n], nodes[n].address())).collect();
    assert_eq!(servers, expected);
    tree.brine(&["*", "state.apply", "--detailed-exitcode"]).succeeds().says("5 ok");

    drop(nodes.remove(1));
    tree.brine(&["lb1", "state.apply"]).exits(20).says("would lack k8smaster2");
    assert_eq!(balancer.sh("cat /etc/haproxy/haproxy.cfg"), config);
    tree.brine(&["lb1", "state.apply", "--allow-missing", "k8smaster2"])
        .succeeds()
        .says("-    server k8smaster2");
}

#[test]
fn kubelet_is_installed_once_however_the_chain_is_spelled() {
    let with_default = "kubelet: {pkg.installed: [version: {{ pillar.get('k8sversion', '1.31.0-1.1') }}]}\n";
    let behind_grain = "base:\n  'role:controlplane': [match: grain, kubelet]\n  '*': [role]\n";
    for spelling in [("salt/kubelet.sls", with_default), ("salt/top.sls", behind_grain)] {
        let host = node("k8smaster1");
        let tree = example(&[&host]);
        tree.write(spelling.0, spelling.1);
        tree.brine(&["*", "state.apply"]).succeeds();
        assert_eq!(installs(&host), "1.30.2-1.1\n", "{spelling:?}");
    }
}
