//! The SSH configuration, bastions and forwarding.

use std::fs;
use std::io::Write;
use std::net::TcpListener;

use super::Site;
use crate::harness::{Host, Kind};

/// Another host, entered in the operator's SSH configuration and known_hosts as `name`.
pub(super) fn bastion(site: &Site, name: &str) -> Host {
    let host = Host::with_sshd(name, Kind::Plain);
    let block = format!(
        "Host {name}\n HostName {}\n Port {}\n User deploy\n IdentityFile {}\n",
        host.address(),
        host.port(),
        host.key().display()
    );
    site.tree.write(&format!(".ssh/conf.d/{name}"), block);
    site.tree.write(".ssh/config", "Include conf.d/*\n");
    site.locally(&format!("cat {} >>.ssh/known_hosts", host.known_hosts().display()));
    host
}

fn logins(host: &Host) -> usize {
    host.sshd_log().matches("Accepted publickey").count()
}

#[test]
fn an_alias_is_reached_through_two_hops() {
    let site = Site::new(Kind::Plain);
    let hops = [bastion(&site, "outer"), bastion(&site, "inner")];
    let (address, port) = (site.host.address(), site.port);
    site.tree.write(
        ".ssh/conf.d/web",
        format!(
            "Host web\r\n HostName {address}\r\n Port {port}\r\n ProxyJump outer,inner\r\n\
             Match host {address}\r\n User deploy\r\n IdentityFile ~/key\r\n"
        ),
    );
    site.tree.write("roster", "web: {}");
    assert_eq!(site.output_of("echo $(id -un) $(hostname)"), "deploy web");
    assert_eq!(hops.each_ref().map(logins), [1, 1]);
    site.tree.write("roster", "web: {user: root}");
    assert_eq!(site.output_of("id -un"), "root");
}

#[test]
fn fifty_hosts_share_one_login_to_a_default_bastion() {
    let site = Site::new(Kind::Plain);
    let bastion = bastion(&site, "gate");
    site.ping().succeeds();
    let entry = |number| site.entry(&format!("web{number}"), "priv: key, ssh_options: [ProxyJump=gate]");
    site.tree.write("roster", (0..50).map(entry).collect::<String>());
    let answers =
        site.brine(&["--max-procs=50", "--static", "--out=json", "*", "test.ping"]).succeeds().json();
    assert_eq!(answers.as_object().unwrap().values().filter(|answer| **answer == true).count(), 50);
    assert_eq!(logins(&bastion), 1);
    assert!(!site.host.sshd_log().contains("MaxStartups"));
}

#[test]
fn bastions_at_one_address_behind_different_commands_are_kept_apart() {
    let site = Site::new(Kind::Plain);
    let gate = bastion(&site, "gate");
    let block = fs::read_to_string(site.tree.path().join(".ssh/conf.d/gate")).unwrap();
    let mut roster = String::new();
    for side in ["east", "west"] {
        let command = format!(" ProxyCommand sh -c 'exec busybox nc %h %p' {side}\n");
        site.tree.write(
            &format!(".ssh/conf.d/{side}"),
            block.replace("Host gate", &format!("Host {side}")) + &command,
        );
        roster += &site.entry(&format!("web-{side}"), &format!("priv: key, ssh_options: [ProxyJump={side}]"));
    }
    site.tree.write("roster", roster);
    site.brine(&["*", "test.ping"]).succeeds();
    assert_eq!(logins(&gate), 2);
}

#[test]
fn a_proxy_command_carries_the_connection() {
    let site = Site::new(Kind::Plain);
    site.roster("priv: key, ssh_options: ['ProxyCommand=\"sh proxy %h %p\"']");
    site.tree.write("proxy", "touch used; exec busybox nc \"$1\" \"$2\"");
    site.ping().succeeds();
    site.locally("test -e used");
}

#[test]
fn a_route_that_cannot_be_followed_is_an_error() {
    let site = Site::new(Kind::Plain);
    let ping = |config: &str| {
        site.tree.write(".ssh/config", config.replace("HOST", &site.host.address()));
        site.ping().exits(20)
    };
    ping("Host *\n ProxyJump HOST").says("config:2").says("or a loop");
    ping("\nBindInterface lo").says("config:2").says("does not act on it");
    site.tree.write(".ssh/config", "");
    site.roster("priv: key, ssh_options: ['LocalForward=80 localhost:80']").ping().says("does not act on it");
    assert_eq!(site.logins(), 0);
}

#[test]
fn an_ipv6_address_is_reached() {
    let Ok(free) = TcpListener::bind("[::1]:0") else {
        return eprintln!("SKIPPED: this machine has no IPv6");
    };
    let port = free.local_addr().unwrap().port();
    drop(free);
    let mut site = Site::new(Kind::Plain);
    site.start_sshd(&format!("ListenAddress [::1]:{port}"));
    site.tree.write("roster", format!("web: {{host: '::1', port: {port}, priv: key}}"));
    site.brine(&["--accept-new-host-keys", "web", "cmd.shell", "echo $SSH_CONNECTION"])
        .succeeds()
        .says("::1");
}

#[test]
fn a_remote_port_leads_back_to_the_controller() {
    let site = Site::new(Kind::Plain);
    let [service, spare] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [service_port, port] = [&service, &spare].map(|listener| listener.local_addr().unwrap().port());
    drop(spare);
    std::thread::spawn(move || service.accept().unwrap().0.write_all(b"from the controller"));
    site.roster(&format!("priv: key, remote_port_forwards: '{port}:127.0.0.1:{service_port}'"));
    assert_eq!(site.output_of(&format!("bash -c 'cat </dev/tcp/127.0.0.1/{port}'")), "from the controller");
}
