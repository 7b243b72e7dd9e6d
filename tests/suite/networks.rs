//! NetworkManager and systemd-networkd: what the contract files cannot show.

use crate::harness::{Host, Kind, Tree};

fn started(packages: &str) -> Host {
    let host = Host::with_options(&Tree::new(&[]), Kind::Systemd, &[&format!("--packages={packages}")]);
    host.receive("tests/cases/bin", "/usr/local/bin");
    // Red Hat's NetworkManager brings this folder, and nothing that reads it.
    host.sh("start-network; mkdir -p /etc/sysconfig/network-scripts");
    host
}

#[test]
fn a_change_is_undone_and_what_cannot_be_applied_writes_nothing() {
    for packages in ["dbus", "network-manager"] {
        let host = started(packages);
        let manage =
            |words: &[&str]| host.call(&[&["state.single", "network.managed", "eth1"], words].concat());
        let files = || {
            host.sh(
                "grep -rs . /etc/systemd/network /etc/NetworkManager/system-connections /etc/sysconfig || :",
            )
        };
        let has = |address: &str| {
            host.sh(&format!(
                "timeout 20 sh -c 'until test \"$(ip -4 -o address show eth1 | grep -o \"10[0-9.]*/\")\" = \"{address}\"; do sleep 0.1; done'"
            ))
        };
        manage(&["proto=static", "ipaddr=10.1.0.2/24"]).succeeds();
        let before = files();
        manage(&["proto=static", "ipaddr=10.1.0.3/24", "up_cmds=[true]"])
            .exits(1)
            .says("cannot give `up_cmds`");
        let routes =
            ["state.single", "network.routes", "eth1", "routes=[{ipaddr: 10.2.0.0/16, gateway: 10.9.9.9}]"];
        host.call(&routes).exits(1).says("is on no network of eth1");
        host.call(&["state.single", "network.system", "all", "gateway=10.1.0.1"])
            .exits(1)
            .says("no such `gateway`");
        assert_eq!(files(), before);

        manage(&["proto=static", "ipaddr=10.1.0.3/24"]).succeeds();
        has("10.1.0.3/");
        host.call(&["state.rollback"]).succeeds();
        has("10.1.0.2/");
        assert_eq!(files(), before);

        let off = ["proto=static", "ipaddr=10.1.0.2/24", "enabled=False", "--detailed-exitcode"];
        manage(&off).exits(2);
        manage(&off).succeeds();
        host.sh("! ip route | grep eth1");
    }
}

#[test]
fn ifcfg_files_are_not_written_without_an_ifup() {
    let host = Host::with_tree(&Tree::new(&[]), Kind::Plain);
    host.sh("mkdir -p /etc/sysconfig/network-scripts; rm -f /usr/sbin/ifup");
    host.call(&["state.single", "network.managed", "eth1", "proto=dhcp"]).exits(1).says("ifup");
    assert_eq!(host.sh("ls /etc/sysconfig/network-scripts"), "");
}

#[test]
fn firewalld_sees_the_zone_that_network_manager_keeps() {
    let host = started("network-manager,firewalld,iptables,nftables,polkitd");
    host.sh("systemctl start firewalld; nmcli connection add type ethernet ifname eth1 con-name own ipv4.addresses 10.1.0.2/24 ipv4.method manual
        nmcli connection up own");
    let zone = |more| host.call(&["state.single", "firewalld.present", "dmz", more, "--detailed-exitcode"]);
    zone("interfaces=[eth1]").exits(2);
    assert_eq!(host.sh("nmcli -g connection.zone connection show own"), "dmz\n");
    zone("interfaces=[eth1]").succeeds();
    zone("prune_interfaces=True").exits(2);
    assert_eq!(host.sh("firewall-cmd --zone=dmz --list-interfaces"), "\n");
}
