//! Getting the helper onto a host and running.

use std::path::Path;

use super::Site;
use crate::harness::Kind;

#[test]
fn a_warm_start_is_one_login_and_one_session_with_no_upload() {
    let site = Site::new(Kind::Plain);
    let ping = || site.brine(&["-l", "debug", "web", "test.ping"]).succeeds();
    ping().says("uploading the helper");
    ping().never_says("uploading the helper");
    assert_eq!((site.logins(), site.host.sshd_log().matches("Starting session").count()), (2, 2));
    assert_eq!(
        site.host.sh("stat -c %a /root/.cache/brine-root; ls /root/.cache/brine-root | wc -l"),
        "755\n1\n"
    );
}

#[test]
fn two_hundred_calls_in_a_template_take_one_login() {
    let site = Site::new(Kind::Plain);
    site.tree.write(
        "salt/main.sls",
        "{% for n in range(200) %}{% do salt['file.file_exists']('/' ~ n) %}{% endfor %}\nok: test.nop",
    );
    site.brine(&["web", "state.apply", "main"]).succeeds();
    assert_eq!(site.logins(), 1);
}

#[test]
fn a_host_with_only_busybox_takes_a_file_and_a_command() {
    let site = Site::new(Kind::BusyBox);
    site.takes_every_byte("/root/bytes");
    site.brine(&["web", "state.single", "cmd.run", "echo done >/root/marker"]).succeeds();
    assert_eq!(site.host.sh("cat /root/marker"), "done\n");
}

#[test]
fn the_helper_is_sent_in_the_best_form_that_the_host_can_unpack() {
    let site = Site::new(Kind::Plain);
    for (change, form) in [
        ("true", "zstd"),
        ("ln -sf false /bin/zstd", "gzip"),
        ("rm -f /bin/zstd /bin/xz", "gzip"),
        ("rm /bin/gzip", "plain"),
    ] {
        site.host.sh(&format!("rm -rf /root/.cache /var/tmp/brine-root; {change}"));
        site.brine(&["-l", "debug", "web", "test.ping"]).succeeds().says(&format!("bytes, {form})"));
    }
}

#[test]
fn any_login_shell_will_do_however_noisy() {
    let site = Site::new(Kind::Plain);
    site.host.sh(
        r#"printf '#!/bin/sh\nprintf "{ hello\\n\\033[31m\\377 no newline"; echo grumble >&2' >/usr/bin/noise
        chmod +x /usr/bin/noise; cd ~deploy; mkdir -p .config/fish
        for file in .bashrc .zshenv .cshrc .config/fish/config.fish; do echo noise >$file; done
        printf '#!/bin/sh\nnoise; /bin/sh "$@"; noise' >/usr/bin/chatty; chmod +x /usr/bin/chatty; chown -R deploy ."#,
    );
    for shell in ["bash", "dash", "chatty", "zsh", "tcsh", "fish"] {
        if shell != "chatty" && !Path::new("/usr/bin").join(shell).exists() {
            eprintln!("SKIPPED: {shell} is not installed");
            continue;
        }
        site.host.sh(&format!("usermod -s /usr/bin/{shell} deploy"));
        site.roster(&format!(
            r#"user: deploy, passwd: PASSWORD, sudo: true, thin_dir: "~/{shell} it's! \\ я""#
        ));
        assert_eq!(site.output_of("id -un"), "root", "{shell}");
        site.host.sh(&format!(r#"ls ~deploy/"{shell} it's! \\ я"/brine-deploy/helper-*"#));
    }
    site.host.sh("usermod -s /usr/sbin/nologin deploy");
    site.ping().exits(20).says("account is currently not available");
}

#[test]
fn noexec_mounts_are_avoided_or_named() {
    let site = Site::new(Kind::Plain);
    site.host.sh("for path in /tmp /var/tmp /dev/shm; do mount -t tmpfs -o noexec none $path; done");
    site.tree.write("salt/script", "#!/bin/sh\necho script ran");
    site.brine(&["web", "cmd.script", "salt://script"]).succeeds().says("script ran");
    site.host.sh("mount --bind /root /root; mount -o remount,bind,noexec /root");
    site.ping().exits(20).says("is /root mounted noexec").says("thin_dir");
    site.roster("priv: key, thin_dir: /opt/thin").ping().succeeds();
}

#[test]
fn a_read_only_full_or_missing_home_is_passed_over() {
    let site = Site::new(Kind::Plain);
    site.roster("user: deploy, priv: key");
    for spoil in [
        "mount -t tmpfs -o ro none ~deploy",
        "mount -t tmpfs -o size=64k,mode=755,uid=$(id -u deploy) none ~deploy",
        "usermod -d /nowhere deploy",
    ] {
        site.host.sh(&format!("rm -rf /var/tmp/brine-deploy; {spoil}"));
        site.ping().succeeds();
        assert_eq!(
            site.host.sh("find /home /var/tmp -name 'helper-*' -printf '%h\n'"),
            "/var/tmp/brine-deploy\n"
        );
    }
    site.roster("priv: key, thin_dir: /home/deploy/thin").host.sh("chown root /home/deploy");
    site.ping().exits(20).says("No space left");
}

#[test]
fn a_directory_that_another_user_controls_is_not_used() {
    let site = Site::new(Kind::Plain);
    site.roster("priv: key, thin_dir: /tmp/thin").ping().succeeds();
    for (spoil, problem) in [
        ("chown deploy /tmp/thin", "belongs to another user"),
        ("chown root /tmp/thin; chown deploy /tmp/thin/brine-root", "belongs to another user"),
        ("rm -r /tmp/thin/*; chmod 777 /tmp/thin", "anyone may write"),
    ] {
        site.host.sh(spoil);
        site.ping().exits(20).says(problem);
    }
}

#[test]
fn a_damaged_copy_is_replaced_even_with_one_session_allowed() {
    let mut site = Site::new(Kind::Plain);
    site.start_sshd("MaxSessions 1");
    site.ping().succeeds();
    for size in [0, 10_000] {
        site.host.sh(&format!("truncate -s {size} /root/.cache/brine-root/helper-*"));
        site.ping().succeeds();
    }
}

#[test]
fn wipe_leaves_no_helper_and_set_path_extends_the_path() {
    let site = Site::new(Kind::Plain);
    site.roster("priv: key, set_path: '/opt/my bin:$PATH'");
    site.brine(&["--wipe", "web", "environ.get", "PATH"]).succeeds().says("/opt/my bin:/");
    site.host.sh("test ! -e /root/.cache/brine-root");
}

#[test]
fn pre_flight_runs_on_a_new_host_or_when_asked() {
    let site = Site::new(Kind::Plain);
    site.tree.write("prepare.sh", "echo \"$2\" >>/root/log\r\n");
    site.roster(
        "priv: key, ssh_pre_hook: echo hook >>log, ssh_pre_flight: prepare.sh, ssh_pre_flight_args: a $b",
    );
    for flag in ["--static", "--static", "--pre-flight"] {
        site.brine(&[flag, "web", "test.ping"]).succeeds();
    }
    assert_eq!(site.host.sh("cat /root/log"), "hook\n$b\nhook\nhook\n$b\n");
    site.tree.write("prepare.sh", "echo not ready; exit 4");
    site.brine(&["--pre-flight", "web", "test.ping"]).exits(20).says("exit code 4: not ready");
}
