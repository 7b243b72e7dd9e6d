//! The operator's own ssh as the transport, and the options of company laptops.

use super::Site;
use crate::harness::{Kind, Outcome, brine};

const THROUGH_SSH: &str = "transport: openssh, priv: key, ssh_config_file: config";

/// ssh takes the home from the account, and not from the variable.
fn site(config: &str) -> Site {
    let site = Site::new(Kind::Plain);
    let home = site.tree.path().display();
    let config = config.replace("HOME", &home.to_string());
    site.tree.write(
        "config",
        format!(
            "{config}\nHost *\nUserKnownHostsFile {home}/.ssh/known_hosts\nKexAlgorithms curve25519-sha256"
        ),
    );
    site.roster(THROUGH_SSH);
    site
}

#[test]
fn ssh_carries_the_helper_and_raw_commands_and_says_why_it_cannot() {
    let site = site("RequestTTY force\nRemoteCommand false\nBindAddress 127.0.0.1");
    site.takes_every_byte("/root/bytes");
    site.brine(&["web", "-r", "echo out; exit 3"]).exits(20).says("out");
    site.roster(&format!(
        "{THROUGH_SSH}, user: deploy, sudo: true, sudo_passwd: PASSWORD, ssh_options: [CheckHostIP=yes]"
    ));
    assert_eq!(site.output_of("echo $SUDO_USER $(id -un)"), "deploy root");
    site.roster(&format!("{THROUGH_SSH}, user: stranger"))
        .ping()
        .exits(20)
        .says("1 unreachable")
        .says("Permission denied");
    site.roster(&format!("{THROUGH_SSH}, passwd: x")).ping().exits(20).says("cannot be given to ssh");
    site.roster(&format!("{THROUGH_SSH}, ssh_options: [Colour=red]"))
        .ping()
        .exits(20)
        .says("ssh refuses its settings");
}

#[test]
fn a_master_that_has_passed_a_second_factor_serves_but_does_not_hide_a_lockout() {
    let mut site = site("User deploy\nControlPath HOME/socket");
    site.start_sshd("AuthenticationMethods publickey,password");
    site.roster(&format!("{THROUGH_SSH}, sudo: true, sudo_passwd: PASSWORD"));
    site.ping().exits(20).says("Permission denied");
    let ssh = format!("ssh -F config -i key -p {} {}", site.port, site.host.address());
    site.locally(&format!(
        "printf '#!/bin/sh\necho {}' > ask; chmod +x ask
        SSH_ASKPASS=./ask SSH_ASKPASS_REQUIRE=force {ssh} -o ControlMaster=yes -o ControlPersist=60 true > /dev/null 2>&1",
        site.host.password()
    ));
    site.brine(&["web", "state.single", "file.managed", "/srv/motd", "contents=hello"]).succeeds();
    site.brine(&["web", "state.single", "file.absent", "/etc/ssh/authorized_keys"])
        .exits(20)
        .says("Permission denied");
    site.host.sh("test -s /etc/ssh/authorized_keys");
    site.locally(&format!("{ssh} -O exit"));
}

#[test]
fn a_command_vouches_for_a_host_key_or_against_it() {
    let site = Site::new(Kind::Plain);
    site.locally("mv .ssh/known_hosts listed; printf '#!/bin/sh\necho \"$*\" >> asked; cat listed' > keys; chmod +x keys");
    site.tree.write(".ssh/config", "KnownHostsCommand ./keys %I %H %t user=%r");
    site.ping().succeeds();
    let name = format!("[{}]:{}", site.host.address(), site.port);
    assert_eq!(
        site.locally("cat asked"),
        format!("ORDER {name} NONE user=root\nHOSTNAME {name} ssh-ed25519 user=root\n")
    );
    site.locally(&format!("echo \"{name} $(ssh-keygen -yf key)\" > listed"));
    site.brine(&["web", "test.ping", "--accept-new-host-keys"])
        .exits(20)
        .says("KnownHostsCommand gives another");
    site.locally("rm listed");
    site.ping().exits(20).says("the KnownHostsCommand failed");
}

#[test]
fn a_short_name_is_completed_as_ssh_completes_it() {
    let site = Site::with_options(Kind::Plain, &["--share", &brine().to_string_lossy()]);
    let (address, port) = (site.host.address(), site.port);
    site.host.sh(&format!(
        "cd; echo '{address} shop.corp.test. shop.corp.test' >> /etc/hosts; echo 'hosts: files' > /etc/nsswitch.conf; mkdir .ssh
        ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519; cat .ssh/id_ed25519.pub >> /etc/ssh/authorized_keys; echo 'shop: {{}}' > roster
        printf 'CanonicalizeHostname yes\nCanonicalDomains old.test corp.test\nHost *.corp.test\nPort {port}\nUser deploy\nStrictHostKeyChecking no' > .ssh/config"
    ));
    let line = format!("cd; ssh shop id -un; '{}' shop -r 'id -un' --out=json", brine().display());
    let ran = Outcome::of(site.host.command("sh").args(["-ec", &line])).succeeds();
    assert_eq!(ran.stdout.matches("deploy").count(), 2, "{ran}");
}
