//! The operator can always get back in: real sshd, sudo and nftables.

use std::time::Duration;

use crate::harness::{Fleet, Host, Kind, Outcome, Tree, brine};

/// The throw-away host's sshd reads its configuration anew on this signal, as Debian's does on `reload`.
const RELOAD: &str = "reload: {cmd.run: [name: 'pkill -HUP -f \"^sshd: .*listener\" || /usr/sbin/sshd -E /run/host/sshd.log; sleep 1', \
                      onchanges: [file: /etc/ssh/sshd_config]]}\n";
const NO_ROOT: &str = "/etc/ssh/sshd_config: {file.append: [text: PermitRootLogin no]}\n";

fn apply(tree: &Tree, flags: &[&str]) -> Outcome {
    tree.brine(&[flags, &["*", "state.apply", "main"]].concat())
}

#[test]
fn shutting_out_root_is_undone_and_stops_the_rollout() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet.tree(&[(
        "salt/main.sls",
        &format!("/srv/motd: {{file.managed: [contents: x]}}\n{NO_ROOT}{RELOAD}"),
    )]);
    let failed = apply(&tree, &["--max-procs=1", "--max-failures=5"]).exits(20);
    let failed =
        failed.says("most likely because of the state '/etc/ssh/sshd_config'").says("salt/main.sls:2");
    failed.says("the old login works").says("the run locked brine out of host1");
    tree.brine(&["*", "test.ping"]).succeeds();
    fleet
        .hosts
        .iter()
        .for_each(|host| assert_eq!(host.sh("ls /srv; grep -c PermitRoot /etc/ssh/sshd_config || :"), "0\n"));
}

#[test]
fn a_lock_out_in_one_step_holds_an_orchestrations_later_steps() {
    let fleet = Fleet::new(2, Kind::Plain);
    let steps = "one: {salt.state: [tgt: host1, sls: main]}\ntwo: {salt.state: [tgt: host2, sls: main]}";
    let tree =
        fleet.tree(&[("salt/main.sls", "/etc/ssh/authorized_keys: file.absent"), ("salt/steps.sls", steps)]);
    tree.brine(&["run", "state.orchestrate", "steps"]).exits(20).says("the run locked brine out of host1");
    assert_eq!(fleet.hosts[1].logins(), 0);
    tree.brine(&["*", "test.ping"]).succeeds();
}

#[test]
fn a_bad_roster_entry_is_no_lock_out() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", "/srv/made: file.touch")]);
    tree.write("roster", format!("bad: {{host: 127.0.0.1, winrm: true}}\n{}", fleet.roster()));
    apply(&tree, &["--max-procs=1"]).exits(20).says("1 changed, 1 failed").never_says("locked");
}

#[test]
fn an_sshd_that_dies_of_a_syntax_error_is_brought_back() {
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", &(NO_ROOT.replace("Login no", "Logni no") + RELOAD))]);
    apply(&tree, &[]).exits(20).says("Connection refused").says("the old login works");
    tree.brine(&["*", "test.ping"]).succeeds();
}

#[test]
fn broken_sudoers_are_undone_even_without_a_journal() {
    let fleet = Fleet::new(1, Kind::Plain);
    let sls = "/etc/sudoers.d/deploy: {file.managed: [contents: 'deplyo ALL=(ALL) ALL']}";
    let tree =
        Tree::new(&[("salt/main.sls", sls), ("roster", &fleet.sudo_roster()), ("master", "journal: False")]);
    apply(&tree, &[]).exits(20).says("the state '/etc/sudoers.d/deploy'").says("the old login works");
    tree.brine(&["*", "test.ping"]).succeeds();
}

#[test]
fn an_sshd_that_is_slow_to_restart_is_no_lock_out() {
    let fleet = Fleet::new(1, Kind::Plain);
    let restart =
        "pkill -f '^sshd: .*listener'; (sleep 3; /usr/sbin/sshd -E /run/host/sshd.log) >/dev/null 2>&1 &";
    let tree = fleet.tree(&[("salt/main.sls", &format!("restart: {{cmd.run: [name: \"{restart}\"]}}"))]);
    apply(&tree, &[]).succeeds();
    assert_eq!(fleet.hosts[0].logins(), 2);
}

#[test]
fn the_door_may_be_closed_on_purpose_and_a_run_that_changes_nothing_logs_in_once() {
    let fleet = Fleet::new(2, Kind::Plain);
    let tree = fleet
        .tree(&[("salt/main.sls", &format!("{NO_ROOT}{RELOAD}")), ("salt/same.sls", "/srv: file.directory")]);
    tree.brine(&["*", "state.apply", "same"]).succeeds();
    tree.brine(&["*", "state.apply", "main", "test=True"]).succeeds();
    assert_eq!(fleet.hosts[0].logins(), 2);

    tree.write("roster", fleet.roster_ending_with("next_login: {port: many}"));
    tree.brine(&["host2", "state.apply", "main"]).exits(20).says("many");
    fleet.hosts[1].sh("! grep PermitRoot /etc/ssh/sshd_config");
    let next =
        format!("next_login: {{user: deploy, sudo: true, sudo_passwd: {}}}", fleet.hosts[1].password());
    tree.write("roster", fleet.roster_ending_with(&next));
    tree.brine(&["host2", "state.apply", "main"]).succeeds();
    assert!(fleet.hosts[1].sshd_log().contains("Accepted publickey for deploy"));
    tree.brine(&["--allow-lockout", "host1", "state.apply", "main"]).succeeds();
    tree.brine(&["*", "test.ping"]).exits(20).says("2 unreachable");
}

/// A host with a network of its own, which is also the controller and logs in to itself.
fn own_network(main: &str) -> Host {
    let roster = "web: {host: 127.0.0.1, priv: /srv/key, ignore_host_keys: true}";
    let tree = Tree::new(&[("salt/main.sls", main), ("roster", roster)]);
    let host = Host::with_options(&tree, Kind::Plain, &["--packages=nftables"]);
    host.sh("cd /srv; for key in key host_key; do ssh-keygen -qt ed25519 -N '' -f $key; done
        mkdir -p /root/.ssh; cp key.pub /root/.ssh/authorized_keys; /usr/sbin/sshd -f /dev/null -h /srv/host_key -o UsePAM=yes
        timeout 60 sh -c 'until test -s /run/sshd.pid; do sleep 0.05; done'");
    host
}

fn from_inside(host: &Host, arguments: &[&str]) -> std::process::Command {
    // The shell stays in between, since nsenter would stop itself along with its child.
    let mut command = host.command("sh");
    command.args(["-c", "cd /srv; \"$@\"; exit $?", "sh"]).arg(brine()).args(arguments);
    command
}

const DROP: &str = "filter: {nftables.table_present: [family: ip]}
input: {nftables.chain_present: [table: filter, family: ip, table_type: filter, hook: input, priority: 0]}
shut: {nftables.append: [table: filter, chain: input, family: ip, jump: drop, dport: 22, proto: tcp]}
";

#[test]
fn a_host_whose_firewall_cuts_the_connection_undoes_the_run_by_itself() {
    let host = own_network(&format!(
        "/srv/motd: {{file.managed: [contents: x]}}\n{DROP}sleep 3: cmd.run\nlast: test.nop"
    ));
    let failed = Outcome::of(&mut from_inside(&host, &["web", "state.apply", "main"])).exits(20);
    failed.says("the state 'shut'").says("The host has undone").says("unknown whether this state ran");
    assert_eq!(host.sh("nft list ruleset; test ! -e /srv/motd"), "");
    Outcome::of(&mut from_inside(&host, &["web", "test.ping"])).succeeds();
}

#[test]
fn a_confirmed_rule_stays_and_can_be_rolled_back() {
    let host = own_network(&DROP.replace("22", "23"));
    Outcome::of(&mut from_inside(&host, &["web", "state.apply", "main"])).succeeds();
    host.sh("nft list ruleset | grep -q drop; ! ls /run/brine*undo* 2>/dev/null");
    Outcome::of(&mut from_inside(&host, &["web", "state.rollback"])).succeeds();
    assert_eq!(host.sh("nft list ruleset"), "");
}

#[test]
fn a_host_that_does_not_hear_the_controller_starts_no_state_until_it_does() {
    let host = own_network("touch /srv/before; sleep 33; touch /srv/slept: cmd.run\n/srv/after: file.touch");
    let mut run =
        from_inside(&host, &["web", "state.apply", "main", "--out-file=/dev/null"]).spawn().unwrap();
    let wait_for =
        |file: &str| host.sh(&format!("timeout 100 sh -c 'until test -e {file}; do sleep 0.1; done'"));
    wait_for("/srv/before");
    // The controller is the only brine that runs here.
    host.sh("pkill -STOP -x brine");
    wait_for("/srv/slept");
    std::thread::sleep(Duration::from_secs(2));
    host.sh("test ! -e /srv/after; pkill -CONT -x brine");
    assert!(run.wait().unwrap().success());
    host.sh("test -e /srv/after");
}
