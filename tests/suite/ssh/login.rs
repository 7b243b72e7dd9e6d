//! The ways of proving who we are.

use std::fs;
use std::process::{Child, Command, Stdio};

use super::Site;
use crate::harness::{Kind, Outcome};

#[test]
fn keys_of_each_kind_log_in_however_they_are_given() {
    let site = Site::new(Kind::Plain);
    for (file, options) in
        [("rsa", "-t rsa -b 2048"), ("pem", "-t rsa -b 2048 -m PEM"), ("ecdsa", "-t ecdsa")]
    {
        site.authorise_new_key(file, options);
        site.roster(&format!("priv: {file}")).ping().succeeds();
    }
    site.roster("user: root").ping().exits(20).says("there was no key or password to try");
    site.brine(&["--priv", "key", "web", "test.ping"]).succeeds();
    let text = fs::read_to_string(site.host.key()).unwrap().replace('\n', "\r\n");
    Outcome::of(site.command(&["web", "test.ping"]).env("BRINE_SSH_KEY", text.trim())).succeeds();
    site.locally("cp key .ssh/id_ed25519");
    site.ping().succeeds();
}

#[test]
fn salt_sshs_own_key_is_found() {
    let site = Site::new(Kind::Plain);
    site.locally("mkdir -p pki/ssh; mv key pki/ssh/salt-ssh.rsa; echo \"pki_dir: $PWD/pki\" >master");
    site.roster("user: root").brine(&["-c", ".", "web", "test.ping"]).succeeds();
}

#[test]
fn an_encrypted_key_takes_its_passphrase_from_the_roster_or_a_terminal() {
    let site = Site::new(Kind::Plain);
    site.authorise_new_key("locked", "-t ed25519 -N sesame");
    site.roster("priv: locked, priv_passwd: sesame").ping().succeeds();
    site.roster("priv: locked, priv_passwd: other").ping().exits(20).says("does not unlock locked");
    site.roster("priv: locked").ping().exits(20).says("needs `priv_passwd` or ssh-agent");
    site.ping_answering("", "Passphrase for locked: ", "sesame").succeeds();
}

pub(super) struct Agent(pub Child);

impl Drop for Agent {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
fn an_agent_logs_in_and_is_forwarded_only_when_asked() {
    let site = Site::new(Kind::Plain);
    let socket = site.tree.path().join("agent");
    let _agent =
        Agent(Command::new("ssh-agent").arg("-Da").arg(&socket).stdout(Stdio::null()).spawn().unwrap());
    site.locally("until [ -S agent ]; do sleep 0.05; done; SSH_AUTH_SOCK=agent ssh-add -q key");
    let list_keys = |settings| {
        let mut command = site.roster(settings).command(&["web", "cmd.run", "ssh-add -l"]);
        Outcome::of(command.env("SSH_AUTH_SOCK", &socket))
    };
    list_keys("priv: agent-forwarding").says("Could not open a connection to your authentication agent");
    list_keys("ssh_options: [ForwardAgent=yes]").succeeds().says("ED25519");
    list_keys("identities_only: true").exits(20).says("permission denied");
}

#[test]
fn a_certificate_beside_the_key_is_offered() {
    let mut site = Site::new(Kind::Plain);
    let authority = site.locally(
        "for key in ca signed; do ssh-keygen -qt ed25519 -N '' -f $key; done
        ssh-keygen -qs ca -I operator -n root signed.pub; cat ca.pub",
    );
    site.host.sh(&format!("echo '{authority}' >/etc/ssh/ca"));
    site.start_sshd("TrustedUserCAKeys /etc/ssh/ca");
    site.roster("priv: signed").ping().succeeds();
    site.roster("priv: signed, user: deploy").ping().exits(20);
}

#[test]
fn a_password_comes_from_the_roster_the_environment_or_a_terminal() {
    let site = Site::new(Kind::Plain);
    assert_eq!(site.roster("user: deploy, passwd: PASSWORD").output_of("id -un"), "deploy");
    let mut ping = site.roster("user: deploy").command(&["web", "test.ping"]);
    Outcome::of(ping.env("BRINE_PASSWD", site.host.password())).succeeds();
    site.ping_answering("--askpass", "SSH password: ", &site.host.password()).succeeds();
    site.brine(&["--askpass", "web", "test.ping"]).exits(64).says("needs a terminal");
}

#[test]
fn a_wrong_password_is_tried_once_and_leaves_json_whole() {
    let site = Site::new(Kind::Plain);
    let outcome = site.roster("user: deploy, passwd: not-it").brine(&["--out=json", "web", "test.ping"]);
    assert!(outcome.exits(20).never_says("not-it").json()["web"].to_string().contains("permission denied"));
    assert_eq!(site.host.sshd_log().matches("Failed password").count(), 1);
}

#[test]
fn a_server_may_want_keyboard_interactive_as_a_second_proof() {
    let mut site = Site::new(Kind::Plain);
    site.start_sshd("KbdInteractiveAuthentication yes\nPasswordAuthentication no");
    site.roster("user: deploy, passwd: PASSWORD").ping().succeeds();
    site.start_sshd("KbdInteractiveAuthentication yes\nAuthenticationMethods publickey,keyboard-interactive");
    site.roster("user: deploy, priv: key, passwd: PASSWORD").ping().succeeds();
    site.roster("user: deploy, priv: key").ping().exits(20).says("the server takes keyboard-interactive");
    site.ping_answering("", "Password: ", &site.host.password()).succeeds();
}

#[test]
fn key_deploy_makes_the_password_unnecessary() {
    let site = Site::new(Kind::Plain);
    site.locally("ssh-keygen -qt ed25519 -N '' -f .ssh/id_ed25519");
    site.host.sh("su deploy -c 'mkdir ~/.ssh; printf \"# no newline\" >~/.ssh/authorized_keys'");
    site.roster("user: deploy").ping().exits(20);
    for _ in 0..2 {
        site.brine(&["--key-deploy", "--passwd", &site.host.password(), "web", "test.ping"]).succeeds();
    }
    site.ping().succeeds();
    assert_eq!(site.host.sh("grep -c ^ssh-ed25519 ~deploy/.ssh/authorized_keys"), "1\n");
}

#[test]
fn waiting_rides_out_a_closed_port_a_reset_and_a_missing_key() {
    let mut site = Site::new(Kind::Plain);
    site.next_port();
    let mut command = site.command(&["-l", "info", "--wait-ssh", "2m", "web", "test.ping"]);
    let waiting =
        command.stdout(Stdio::piped()).stderr(fs::File::create(site.tree.path().join("log")).unwrap());
    let waiting = waiting.spawn().unwrap();
    let has_met =
        |text| site.locally(&format!("timeout 60 sh -c 'until grep -q \"{text}\" log; do sleep 0.05; done'"));
    has_met("Connection refused");
    drop(std::net::TcpListener::bind((site.host.address(), site.port)).unwrap().accept());
    site.host.sh(&site.sshd_script("AuthorizedKeysFile /etc/ssh/late"));
    has_met("permission denied");
    site.host.sh("cp /etc/ssh/authorized_keys /etc/ssh/late");
    Outcome::from(waiting.wait_with_output().unwrap()).succeeds();
}

/// OpenSSH 9.8 and later lock out an address whose failed logins come faster than one in five seconds.
#[test]
fn waiting_for_a_key_is_too_slow_to_earn_a_penalty() {
    let site = Site::new(Kind::Plain);
    site.host.sh(": >/etc/ssh/authorized_keys");
    site.brine(&["--wait-ssh=9s", "web", "test.ping"]).exits(20).says("after 9 s");
    assert!(site.host.sshd_log().matches("Connection from").count() <= 3);
}
