//! sudo, as sites configure it.

use super::Site;
use crate::harness::{Kind, Outcome};

const BY_KEY: &str = "user: deploy, priv: key, sudo: true";

fn sudoers(site: &Site, text: &str) {
    site.host.sh(&format!("echo '{text}' >/etc/sudoers.d/deploy"));
}

#[test]
fn every_byte_passes_whatever_sudo_asks_of_a_terminal() {
    let site = Site::new(Kind::Plain);
    site.roster(&format!("{BY_KEY}, sudo_passwd: PASSWORD"));
    for variant in 0..8 {
        let pick = |bit: u8, on, off| if variant & bit == 0 { off } else { on };
        let (tty, pty, rule) = (pick(1, "", "!"), pick(2, "", "!"), pick(4, "", "NOPASSWD:"));
        sudoers(&site, &format!("Defaults {tty}requiretty, {pty}use_pty\ndeploy ALL=(ALL) {rule} ALL"));
        site.takes_every_byte(&format!("/root/bytes{variant}"));
        assert_eq!(site.output_of("true 2>/dev/null </dev/tty || echo no terminal"), "no terminal");
    }
}

#[test]
fn a_lecture_stars_and_a_foreign_prompt_are_answered() {
    let site = Site::new(Kind::Plain);
    site.roster("user: deploy, passwd: PASSWORD, sudo: true");
    sudoers(&site, "Defaults lecture=always, pwfeedback\ndeploy ALL=(ALL) ALL");
    assert_eq!(site.output_of("id -un"), "root");
    // A wrapper gives its own prompt, as a PAM module would.
    site.host.sh(
        "printf '#!/bin/sh\\nshift 2\\nexec /usr/bin/sudo -p \"Пароль для %%u: \" \"$@\"' >/usr/local/bin/sudo
        chmod +x /usr/local/bin/sudo",
    );
    assert_eq!(site.output_of("id -un"), "root");
}

#[test]
fn each_refusal_is_named() {
    let site = Site::new(Kind::Plain);
    site.roster(BY_KEY).ping().exits(20).says("sudo asks for a password").says("sudo_passwd");
    site.roster(&format!("{BY_KEY}, sudo_passwd: not-it"));
    site.ping().exits(20).says("sudo refused the password").never_says("not-it");
    sudoers(&site, "");
    site.roster(&format!("{BY_KEY}, sudo_passwd: PASSWORD")).ping().exits(20).says("not in the sudoers file");
    site.host.sh("rm /usr/bin/sudo");
    site.ping().exits(20).says("cannot run sudo");
}

#[test]
fn sudo_user_need_not_see_the_login_users_home() {
    let site = Site::new(Kind::Plain);
    site.host.sh("useradd -m app; chmod 700 ~deploy");
    site.roster(&format!("{BY_KEY}, sudo_passwd: PASSWORD, sudo_user: app, cmd_umask: 0027"));
    assert_eq!(site.output_of("echo $(id -un) $(umask)"), "app 0027");
}

#[test]
fn the_password_is_in_no_command_line_or_environment() {
    let site = Site::new(Kind::Plain);
    site.roster("user: deploy, passwd: PASSWORD, sudo: true");
    site.output_of("cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null | tr '\\0' ' ' >/root/seen");
    let seen = site.host.sh("cat /root/seen");
    assert!(seen.contains("sudo -p") && !seen.contains(&site.host.password()), "{seen}");
}

#[test]
fn a_raw_command_goes_through_sudo_if_the_roster_says_so() {
    let site = Site::new(Kind::Plain);
    let raw =
        |settings| site.roster(settings).brine(&["--out=json", "-r", "web", "id -un; echo 'a!' >&2; exit 3"]);
    for (settings, user) in
        [("user: deploy, priv: key", "deploy\n"), ("user: deploy, passwd: PASSWORD, sudo: true", "root\n")]
    {
        let answer = raw(settings).exits(20).json();
        assert_eq!(answer["web"], serde_json::json!({"retcode": 3, "stdout": user, "stderr": "a!\n"}));
    }
}

#[test]
fn sudo_may_want_another_password_than_the_login() {
    let site = Site::new(Kind::Plain);
    site.host.sh("echo root:of-root-alone | chpasswd");
    sudoers(&site, "Defaults rootpw\ndeploy ALL=(ALL) ALL");
    site.roster("user: deploy, passwd: PASSWORD, sudo: true")
        .ping()
        .exits(20)
        .says("sudo refused the password");
    let mut command = site.command(&["--out=txt", "web", "cmd.run", "id -un"]);
    Outcome::of(command.env("BRINE_SUDO_PASSWD", "of-root-alone")).succeeds().says("web: root");
}

#[test]
fn doas_and_su_become_root_or_another_user() {
    let site = Site::with_options(Kind::Plain, &["--packages=opendoas"]);
    site.host.sh("rm /usr/bin/sudo; useradd -m app; printf 'root:top secret\napp:top secret' | chpasswd; echo 'permit deploy' > /etc/doas.conf");
    for (method, password) in [("doas", "PASSWORD"), ("su", "top secret")] {
        let login = format!("user: deploy, priv: key, become: {method}");
        site.roster(&format!("{login}, sudo_passwd: {password}"));
        site.takes_every_byte(&format!("/root/{method}"));
        assert_eq!(
            site.output_of("ls /proc/$$/fd | xargs; true 2>/dev/null </dev/tty || echo no terminal")
                .lines()
                .last(),
            Some("no terminal")
        );
        site.brine(&["web", "-r", "id -un; echo aside >&2"]).succeeds().says("root").says("aside");
        site.roster(&format!("{login}, sudo_passwd: {password}, sudo_user: app"));
        assert_eq!(site.output_of("id -un"), "app");
        site.roster(&login).ping().exits(20).says(&format!("{method} asks for a password"));
        site.roster(&format!("{login}, sudo_passwd: not-it"))
            .ping()
            .exits(20)
            .says("Authentication fail")
            .never_says("not-it");
    }
    site.roster("priv: key, become: su, sudo_user: nobody");
    assert_eq!(site.output_of("id -un"), "nobody");
    site.roster("priv: key, become: pbrun").ping().exits(20).says("write sudo, doas or su");
}

#[test]
fn the_helper_leaves_a_home_that_root_cannot_read() {
    let mut site = Site::new(Kind::Plain);
    sudoers(&site, "deploy ALL=(ALL) NOPASSWD: ALL");
    site.next_port();
    // As on NFS with root_squash.
    let squashed = "setpriv --bounding-set -dac_override,-dac_read_search /usr/sbin/sshd";
    site.host.sh(&format!("chmod 700 ~deploy\n{}", site.sshd_script("").replace("/usr/sbin/sshd", squashed)));
    site.roster(BY_KEY);
    assert_eq!(site.output_of("id -un"), "root");
    site.brine(&["web", "cmd.run", "id", "-l", "debug"]).succeeds().never_says("uploading");
    site.host.sh("ls /var/tmp/brine-deploy/helper-*");
}
