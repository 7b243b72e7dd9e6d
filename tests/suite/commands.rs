//! Commands, scripts, crontabs and grains, where brine promises more than Salt's recorded answers show.

use crate::harness::{Fleet, Host, Kind, Tree};

fn host_with(files: &[(&str, &str)]) -> (Tree, Host) {
    let tree = Tree::new(files);
    let host = Host::with_tree(&tree, Kind::Plain);
    (tree, host)
}

#[test]
fn a_busybox_host_runs_commands_as_another_user_and_keeps_a_crontab() {
    let fleet = Fleet::new(1, Kind::BusyBox);
    fleet.hosts[0].sh("mkdir -p /var/spool/cron/crontabs /home/app
        echo app:x:4000:4000::/home/app:/bin/false >> /etc/passwd
        echo 'export FROM_PROFILE=yes' > /home/app/.profile");
    let main = "salt://who.sh: {cmd.script: [runas: app]}\nbackup: {cron.present: [hour: 3]}\ncat: cmd.run";
    let script = "#!/bin/sh\necho \"$(id -u) $FROM_PROFILE $PWD\"";
    let tree = fleet.tree(&[("salt/main.sls", main), ("salt/who.sh", script)]);
    tree.brine(&["*", "state.apply", "main"]).succeeds().says("4000 yes /home/app");
    assert!(fleet.hosts[0].sh("crontab -l").contains("* 3 * * * backup"));
    tree.brine(&["*", "grains.items"]).succeeds().says("cpuarch");
}

#[test]
fn a_script_runs_from_a_noexec_mount_and_is_removed() {
    let main = "salt://hello.sh: {cmd.script: [cwd: /mnt]}";
    let (_tree, host) =
        host_with(&[("salt/main.sls", main), ("salt/hello.sh", "#!/bin/sh -e\necho ran $((6 * 7))")]);
    host.sh("mount -t tmpfs -o noexec tmpfs /mnt");
    host.call(&["state.apply", "main"]).succeeds().says("ran 42");
    assert_eq!(host.sh("ls -A /mnt"), "");
}

#[test]
fn a_crontab_that_cannot_be_read_is_not_replaced() {
    let (_tree, host) = host_with(&[("salt/main.sls", "backup: cron.present")]);
    host.sh(r#"printf '#!/bin/sh\n[ "$1" = -l ] || touch /srv/written\necho disk error >&2; exit 1' > /usr/bin/crontab
        chmod +x /usr/bin/crontab"#);
    host.call(&["state.apply", "main"]).exits(1).says("disk error");
    host.sh("test ! -e /srv/written");
}

#[test]
fn queries_and_downloads_work_with_wget_alone() {
    let (_tree, host) = host_with(&[("page", "served text")]);
    host.sh("rm -f /usr/bin/curl; busybox httpd -p 127.0.0.1:8080 -h /srv");
    for _wget in ["GNU", "BusyBox"] {
        host.call(&["http.query", "http://127.0.0.1:8080/page?a=1", "status=True"])
            .says("served text")
            .says("200");
        host.call(&["http.query", "http://127.0.0.1:8080/missing"]).says("HTTP 404");
        let source = "source=[http://127.0.0.1:8080/missing, http://127.0.0.1:8080/page]";
        host.call(&["state.single", "file.managed", "/srv/copy", source, "skip_verify=True"]).succeeds();
        host.sh("cmp /srv/page /srv/copy && rm /srv/copy");
        host.sh(r#"ln -sf "$(command -v busybox)" /usr/bin/wget"#);
    }
    host.call(&["http.query", "http://127.0.0.1:8080/page", "method=POST"]).exits(1).says("install curl");
}

#[test]
fn a_grain_that_the_configuration_overrides_is_not_stored() {
    let (_tree, host) =
        host_with(&[("conf/minion", "grains: {tier: fixed}"), ("conf/grains", "zone: a # by hand")]);
    let state = ["-c", "/srv/conf", "state.single", "grains.present", "tier", "value=other"];
    host.call(&state).exits(1).says("the roster");
    host.call(&[&state[..], &["test=True"]].concat()).exits(1).says("the roster");
    host.call(&["-c", "/srv/conf", "grains.setval", "tier", "other"])
        .exits(1)
        .says("roster or configuration");
    assert_eq!(host.sh("cat /srv/conf/grains").trim(), "zone: a # by hand");
}
