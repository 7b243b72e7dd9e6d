//! The throw-away hosts themselves, checked with OpenSSH's own client.

use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use crate::harness::{Fleet, Host, Kind, Outcome};

fn ssh(host: &Host, user: &str, command: &str) -> Outcome {
    Outcome::of(
        Command::new("ssh")
            .args(["-nF", "none", "-oBatchMode=yes", "-p", &host.port(), "-l", user, "-i"])
            .arg(host.key())
            .arg(format!("-oUserKnownHostsFile={}", host.known_hosts().display()))
            .args([&host.address(), command]),
    )
}

#[test]
fn a_host_keeps_its_changes_to_itself_and_ends_with_its_test() {
    let fleet = Fleet::new(2, Kind::Plain);
    let [first, second] = &fleet.hosts[..] else { unreachable!() };
    let sudo = format!("echo {} | sudo -S touch /etc/only-in-a-host; hostname", first.password());
    ssh(first, "deploy", &sudo).succeeds().says("host1");
    assert!(first.sshd_log().contains("Accepted publickey for deploy"));
    first.sh("test -e /etc/only-in-a-host");
    second.sh("test ! -e /etc/only-in-a-host");
    assert!(!Path::new("/etc/only-in-a-host").exists());

    let address = format!("{}:{}", first.address(), first.port());
    drop(fleet);
    assert!(TcpStream::connect(address).is_err());
}

#[test]
fn each_kind_of_host_is_what_it_claims() {
    ssh(&Host::with_sshd("small", Kind::BusyBox), "root", "ls /usr").succeeds().never_says("share");
    ssh(&Host::with_sshd("full", Kind::Systemd), "root", "cat /proc/1/comm").succeeds().says("systemd");
}
