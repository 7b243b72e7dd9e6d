//! salt-ssh's flags, settings and roster keys that the other files do not use.

use std::process::Command;

use super::Site;
use crate::harness::{self, Kind, Outcome};

#[test]
fn what_only_concerned_salts_payload_is_accepted() {
    let site = Site::new(Kind::Plain);
    site.roster("priv: key, tty: true, relenv: true, ssh_python_env: x, winrm: false, disable_wipe: true");
    site.tree.write("Saltfile", "salt-ssh: {max_procs: 3, wipe_ssh: true, extra_filerefs: [salt://a]}");
    let flags = "-t --thin --regen-thin --relenv --refresh --refresh-cache --hard-crash -v --verbose -W \
        --rand-thin-dir --thin-exclude-saltexts --min-extra-modules=a --thin-extra-modules=a --python2-bin=a \
        --python3-bin=a --extra-filerefs=a --jid=1 --no-colour --output=json --output-indent=-1 web test.ping";
    assert_eq!(site.brine(&flags.split(' ').collect::<Vec<_>>()).succeeds().stdout, "{\"web\":true}\n");
    site.host.sh("ls /root/.cache/brine-root/helper-*");
    site.brine(&["--versions-report"]).succeeds().says("helpers:");
    site.brine(&["-R", "%web", "test.ping"]).exits(64).says("there is no matcher 'range'");
}

#[test]
fn flags_and_settings_stand_in_for_roster_keys() {
    let site = Site::new(Kind::Plain);
    site.authorise_new_key("locked", "-t ed25519 -N sesame");
    site.roster("sudo_passwd: PASSWORD");
    let flags = "--user=deploy --sudo --priv=locked --priv-passwd=sesame --identities-only --disable-keepalive \
        --keepalive-interval=9 --keepalive-count-max=2 --out=txt web environ.get SUDO_USER";
    site.brine(&flags.split(' ').collect::<Vec<_>>()).succeeds().says("web: deploy");

    site.locally(
        "mkdir -p pki/ssh; ssh-keygen -qt ed25519 -N '' -f pki/ssh/salt-ssh.rsa; cp key .ssh/id_rsa",
    );
    site.tree.write(".ssh/config", "User nobody");
    site.tree.write(
        "other",
        format!("Host web\n HostName {}\n Port {}\n User deploy", site.host.address(), site.port),
    );
    let pki = site.tree.path().join("pki");
    site.tree.write("master", format!("ssh_config_file: other\nssh_use_home_key: true\npki_dir: {pki:?}"));
    site.tree.write("roster", "web:");
    assert_eq!(site.output_of("id -un"), "deploy");
    assert!(!site.host.sshd_log().contains("Failed publickey"));
}

#[test]
fn an_ordinary_user_needs_nothing_but_a_checkout() {
    let site = Site::new(Kind::Plain);
    site.tree.write("master", "file_roots: {base: [states]}");
    site.tree.write("states/main.sls", "/srv/made: {file.managed: [contents: here]}");
    site.locally("chown -R nobody .");
    // The program is opened first, since it may lie where that user cannot look.
    let line = "HOME=$PWD setpriv --reuid=nobody --regid=nogroup --clear-groups /dev/fd/3 web state.apply main 3<\"$0\"";
    let mut command = Command::new("sh");
    command.args(["-c", line]).arg(harness::brine()).current_dir(site.tree.path());
    Outcome::of(command.env_clear().env("PATH", "/usr/bin:/bin")).succeeds().never_says("warning");
    assert_eq!(site.host.sh("cat /srv/made"), "here\n");
}
