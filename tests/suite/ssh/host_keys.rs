//! Knowing that a host is the one that was meant.

use std::process::Stdio;

use super::Site;
use crate::harness::{Kind, Outcome};

#[test]
fn an_unknown_key_is_refused_unless_accepted() {
    let site = Site::new(Kind::Plain);
    site.locally("rm -r .ssh");
    site.ping().exits(20).says("is not known").says("--accept-new-host-keys");
    site.ping_answering("", "(yes/no) ", "no").exits(20);
    assert_eq!(site.logins(), 0);
    site.brine(&["--no-host-keys", "web", "test.ping"]).succeeds();
    site.locally("test ! -e .ssh");
    site.ping_answering("", "(yes/no) ", "yes").succeeds();
    site.ping().succeeds();
}

#[test]
fn a_changed_key_gets_no_password() {
    let site = Site::new(Kind::Plain);
    site.locally("echo $(cut -d' ' -f1 .ssh/known_hosts) $(ssh-keygen -yf key) >.ssh/known_hosts");
    site.roster("user: deploy, passwd: PASSWORD");
    for flag in ["--static", "--accept-new-host-keys"] {
        let outcome = site.brine(&[flag, "--out=json", "web", "test.ping"]).exits(20);
        assert!(outcome.says("known_hosts:1").json()["web"].to_string().contains("has changed"));
    }
    site.brine(&["-i", "web", "test.ping"]).exits(20).says("the password was held back");
    assert!(!site.host.sshd_log().contains("password"));
    site.roster("priv: key").brine(&["-i", "web", "test.ping"]).succeeds();
}

#[test]
fn hashed_names_are_shared_with_openssh_and_a_revoked_key_never_passes() {
    let site = Site::new(Kind::Plain);
    site.locally("ssh-keygen -qHf .ssh/known_hosts");
    site.ping().succeeds();
    site.locally("rm .ssh/known_hosts");
    site.brine(&["--accept-new-host-keys", "--ssh-option=HashKnownHosts=yes", "web", "test.ping"]).succeeds();
    let name = format!("[{}]:{}", site.host.address(), site.port);
    assert!(site.locally(&format!("ssh-keygen -f .ssh/known_hosts -F '{name}'")).contains("|1|"));
    site.locally("echo @revoked '*' $(cut -d' ' -f2,3 .ssh/known_hosts) >>.ssh/known_hosts");
    site.brine(&["-i", "web", "test.ping"]).exits(20).says("is revoked");
}

#[test]
fn a_host_known_by_its_second_kind_of_key_is_trusted() {
    let mut site = Site::new(Kind::Plain);
    let key = site.host.sh("ssh-keygen -qt rsa -b 2048 -N '' -f /etc/ssh/rsa; cat /etc/ssh/rsa.pub");
    site.start_sshd("HostKey /etc/ssh/rsa");
    site.tree.write(".ssh/known_hosts", format!("[127.*]:{}\t{key}", site.port));
    site.ping().succeeds();
}

#[test]
fn an_authority_vouches_only_for_the_names_and_time_it_signed() {
    let mut site = Site::new(Kind::Plain);
    let authority = site
        .host
        .sh("cd /etc/ssh; ssh-keygen -qt ed25519 -N '' -f ca; ssh-keygen -yf host_key >host.pub; cat ca.pub");
    let address = site.host.address();
    for (terms, code) in [
        (format!("-hn {address}"), 0),
        ("-hn other".into(), 20),
        (format!("-n {address}"), 20),
        ("-hV -2d:-1d".into(), 20),
    ] {
        site.host.sh(&format!("cd /etc/ssh; ssh-keygen -qs ca -I web {terms} host.pub"));
        site.start_sshd("HostCertificate /etc/ssh/host-cert.pub");
        site.tree.write(".ssh/known_hosts", format!("@cert-authority * {authority}"));
        site.ping().exits(code);
    }
}

#[test]
fn ten_processes_share_one_file_and_a_cold_host() {
    let site = Site::new(Kind::Plain);
    site.locally("rm -r .ssh");
    let runs: Vec<_> = (0..10)
        .map(|number| {
            let alias = format!("--ssh-option=HostKeyAlias=name{}", number % 5);
            let mut command = site.command(&["--accept-new-host-keys", &alias, "web", "test.ping"]);
            command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
        })
        .collect();
    for run in runs {
        Outcome::from(run.wait_with_output().unwrap()).succeeds();
    }
    assert_eq!(site.locally("ssh-keygen -lf .ssh/known_hosts | wc -l; wc -l <.ssh/known_hosts"), "5\n5\n");
}

#[test]
fn an_unknown_host_is_told_neither_the_user_nor_the_password() {
    let site = Site::new(Kind::Plain);
    site.locally("rm -r .ssh");
    site.roster("user: deploy, passwd: PASSWORD").ping().exits(20).says("is not known");
    let log = site.host.sshd_log();
    assert!(log.contains("Connection from") && !log.contains("deploy"), "{log}");
}
