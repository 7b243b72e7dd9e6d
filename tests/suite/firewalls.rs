//! What the contract cannot show of firewalls: refusals, and dry runs that count on earlier states.

use crate::harness::{Host, Kind, Tree};

fn host_with(files: &[(&str, &str)]) -> Host {
    Host::with_options(&Tree::new(files), Kind::Plain, &["--packages=firewalld,iptables,nftables"])
}

#[test]
fn a_rule_is_never_widened_by_an_argument_that_says_nothing() {
    let sls = "
a: {iptables.append: [chain: INPUT, source: False, jump: ACCEPT]}
b: {iptables.append: [chain: INPUT, source: [], jump: ACCEPT]}
c: {iptables.append: [chain: INPUT, source: '! 192.0.2.1,192.0.2.2', jump: ACCEPT]}
d: {nftables.append: [table: own, chain: input, if: [], jump: accept]}
e: {nftables.append: [table: own, chain: input, uid-owner: 0, jump: accept]}
";
    let host = host_with(&[("salt/main.sls", sls)]);
    host.sh("nft 'add table own; add chain own input'");
    let refused = host.call(&["state.apply", "main"]).exits(1).says("Failed:    5");
    refused.says("`source` cannot be False").says("`if` is empty").says("no argument `uid-owner`");
    assert_eq!(host.sh("iptables -S INPUT; nft list table own | grep accept || true"), "-P INPUT ACCEPT\n");
}

#[test]
fn a_negative_position_is_not_taken_for_a_rule_that_is_absent() {
    let host = host_with(&[("salt/main.sls", "last: {iptables.delete: [chain: INPUT, position: -1]}")]);
    host.sh("iptables -A INPUT -i lo -j ACCEPT");
    host.call(&["state.apply", "main"]).exits(1).says("`position` is negative");
}

#[test]
fn a_chain_that_is_in_use_keeps_its_rules() {
    let sls = "used: iptables.chain_absent\nkept: {nftables.chain_absent: [table: own]}";
    let host = host_with(&[("salt/main.sls", sls)]);
    host.sh("iptables -N used; iptables -A used -j DROP; iptables -A INPUT -j used
        nft 'add table own; add chain own kept { drop; }; add chain own input { jump kept; }'");
    let before = host.sh("nft --stateless list ruleset");
    host.call(&["state.apply", "main"]).exits(1).says("Failed:    2").says("still leads to used");
    assert_eq!(host.sh("nft --stateless list ruleset"), before);
}

#[test]
fn a_dry_run_waits_for_a_daemon_or_a_set_that_an_earlier_state_may_bring() {
    let zone = "public: {firewalld.present: [ports: [80/tcp]]}";
    let rule = "banned: {nftables.append: [table: own, chain: input, source: '@banned', jump: drop]}";
    let host = host_with(&[
        ("salt/zone.sls", zone),
        ("salt/started.sls", &format!("wall: service.running\n{zone}")),
        ("salt/rule.sls", rule),
        ("salt/loaded.sls", &format!("nft -f /srv/sets: cmd.run\n{rule}")),
    ]);
    host.sh("echo 'exit 3' | install /dev/stdin /etc/init.d/wall
        nft 'add table own; add chain own input { counter; }'");
    let dry_run = |name| host.call(&["state.apply", name, "test=True"]);
    dry_run("zone").exits(1).says("firewalld is not running");
    dry_run("started").succeeds().says("Cannot be checked before earlier changes are made");
    dry_run("rule").exits(1).says("@banned");
    dry_run("loaded").succeeds().says("Cannot be checked before earlier changes are made");
}

#[test]
fn saving_covers_the_chains_of_earlier_states() {
    let sls = "
a: {iptables.append: [table: nat, chain: POSTROUTING, of: eth0, jump: MASQUERADE]}
b: {iptables.append: [chain: INPUT, if: lo, jump: ACCEPT, save: /srv/rules]}
";
    let host = host_with(&[("salt/main.sls", sls)]);
    host.sh("iptables -A INPUT -i lo -j ACCEPT; iptables-save > /srv/rules");
    host.call(&["state.apply", "main"]).succeeds();
    host.sh("grep MASQUERADE /srv/rules");
    host.call(&["--detailed-exitcode", "state.apply", "main"]).succeeds();
}

#[test]
fn rules_and_policies_of_iptables_are_rolled_back() {
    let sls = "web: {iptables.append: [chain: INPUT, protocol: tcp, dport: 80, jump: ACCEPT]}
deny: {iptables.set_policy: [chain: INPUT, policy: DROP]}";
    let host = host_with(&[("salt/main.sls", sls)]);
    let before = host.sh("iptables -A INPUT -i lo -j ACCEPT; iptables -S");
    host.call(&["state.apply", "main"]).succeeds();
    assert!(host.sh("iptables -S").contains("-P INPUT DROP"));
    host.call(&["state.rollback"]).succeeds();
    assert_eq!(host.sh("iptables -S"), before);
}
