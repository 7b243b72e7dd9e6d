//! `examples/kubernetes`: five bare hosts, a node update and a Helm release.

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
fn node(name: &str, kind: Kind) -> Host {
    let host = Host::with_sshd(name, kind);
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
    let mut nodes = Vec::from(NODES.map(|name| node(name, Kind::Plain)));
    let tree = example(&nodes.iter().chain([&balancer]).collect::<Vec<_>>());

    tree.brine(&["*", "state.apply", "test=True"]).succeeds().says("5 would change");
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
        let host = node("k8smaster1", Kind::Plain);
        let tree = example(&[&host]);
        tree.write(spelling.0, spelling.1);
        tree.brine(&["*", "state.apply"]).succeeds();
        assert_eq!(installs(&host), "1.30.2-1.1\n", "{spelling:?}");
    }
}

/// A kubelet that notes its starts in the log of the stand-in for kubectl.
const RUNNING_KUBELET: &str = r#"apt-get -qq update; apt-get -qq install --yes kubelet=1.30.2-1.1
printf '%s\n' '#!/bin/sh' 'echo "$(date +%s%N) start $(hostname)" >> /var/log/kubectl.log' |
    install /dev/stdin /usr/local/bin/note-start
printf '%s\n' '[Service]' 'ExecStartPre=/usr/local/bin/note-start' 'ExecStart=sleep 600' \
    > /etc/systemd/system/kubelet.service
systemctl start kubelet; : > /var/log/kubectl.log"#;

fn give_cluster_tools(host: &Host) {
    host.receive("tests/stand-ins", "/usr/local/bin");
    host.sh("install -D /dev/null /etc/kubernetes/admin.conf");
}

/// What has happened on all the nodes since the last call, in order.
fn deeds(nodes: &[Host]) -> String {
    let logs: String =
        nodes.iter().map(|node| node.sh("cat /var/log/kubectl.log; : > /var/log/kubectl.log")).collect();
    let mut lines: Vec<_> = logs.lines().filter_map(|line| line.split_once(' ')).collect();
    lines.sort_unstable();
    Vec::from_iter(lines.into_iter().map(|(_, deed)| deed)).join(", ")
}

#[test]
fn nodes_are_updated_one_at_a_time_and_one_that_is_not_ready_stops_the_rest() {
    let nodes = ["k8smaster1", "k8sworker1"].map(|name| node(name, Kind::Systemd));
    for node in &nodes {
        node.sh(RUNNING_KUBELET);
    }
    give_cluster_tools(&nodes[0]);
    let tree = example(&Vec::from_iter(&nodes));
    tree.brine(&["*", "state.apply"]).succeeds();
    tree.write("pillar/k8s.sls", "k8sversion: 1.31.0-1.1");
    let update = |more: &[&str]| tree.brine(&[&["run", "state.orchestrate", "update"], more].concat());

    update(&["test=True"]).succeeds();
    assert_eq!(deeds(&nodes), "");

    nodes[0].sh("install -D /dev/null /srv/sick/k8smaster1");
    update(&[]).exits(20).says("timed out waiting");
    assert_eq!(deeds(&nodes), "drain k8smaster1, start k8smaster1, v1.31.0 k8smaster1");
    assert_eq!(installs(&nodes[1]), "1.30.2-1.1\n");

    nodes[0].sh("rm -r /srv/sick");
    update(&[]).succeeds();
    assert_eq!(
        deeds(&nodes),
        "v1.31.0 k8smaster1, ready k8smaster1, uncordon k8smaster1, \
         drain k8sworker1, start k8sworker1, v1.31.0 k8sworker1, ready k8sworker1, uncordon k8sworker1"
    );
    assert!(nodes.iter().all(|node| installs(node) == "1.30.2-1.1\n1.31.0-1.1\n"));
}

#[test]
fn the_helm_release_is_installed_once() {
    let host = Host::with_sshd("k8smaster1", Kind::Plain);
    give_cluster_tools(&host);
    // The stand-in takes a chart's name for a folder.
    host.sh(r"printf 'name: metrics-server\nversion: 3.12.2\n' |
        install -D /dev/stdin /root/metrics-server/metrics-server/Chart.yaml");
    let tree = example(&[&host]);
    let apply = ["k8smaster1", "state.apply", "metrics-server", "--detailed-exitcode"];
    tree.brine(&apply).exits(2);
    let release = host.sh("helm status metrics-server --namespace kube-system --output json");
    assert!(release.contains(r#""config": {"replicas": 2}"#), "{release}");
    tree.brine(&apply).succeeds();
}
