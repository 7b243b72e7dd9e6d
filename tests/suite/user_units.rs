//! Units of a user's own systemd, named `USER/UNIT`.

use crate::harness::{Host, Kind, Tree};

const MAIN: &str = "
/srv/out/web.conf: {file.managed: [contents: new]}
/home/ann/.config/systemd/user/fresh.service:
  file.managed:
    - contents: ['[Service]', 'ExecStart=sleep 600', '[Install]', 'WantedBy=default.target']
    - user: ann
ann/web: {service.running: [watch: [file: /srv/out/web.conf]]}
ann/fresh: {service.running: [enable: true]}
ann/old: {service.dead: [enable: false]}
ann/barred: service.masked
";

/// ann has the units `web`, `old` and `barred`, and the system has a `web` too.
const SETUP: &str = r"useradd --create-home --uid 4000 --shell /usr/sbin/nologin ann; install -d -o ann /srv/out; echo old >/srv/out/web.conf
    make-unit web; systemctl start web; mv /srv/out/web /srv/out/system
    su -s /bin/sh ann -c 'mkdir -p ~/.config/systemd/user'
    for name in web old barred; do
        sed s/multi-user/default/ /etc/systemd/system/web.service | grep -v Alias >/etc/systemd/user/$name.service
    done";

/// The host has no logind, which would make the folder for its sockets.
const START_MANAGER: &str = r"install -d -m 700 -o ann /run/user/4000
    systemd-run --uid=ann --setenv=XDG_RUNTIME_DIR=/run/user/4000 -p Delegate=yes -p Type=notify /lib/systemd/systemd --user";

#[test]
fn they_are_applied_settle_and_roll_back_beside_the_systems_own() {
    let host = Host::with_tree(&Tree::new(&[("salt/main.sls", MAIN)]), Kind::Systemd);
    host.receive("tests/cases/bin", "/usr/local/bin");
    host.sh(SETUP);
    let as_ann = |script: &str| {
        host.sh(&format!("su -s /bin/sh ann -c 'export XDG_RUNTIME_DIR=/run/user/4000; {script}'"))
    };
    host.call(&["state.single", "service.dead", "ann/old"]).exits(1).says("enable-linger ann");
    host.call(&["state.single", "service.dead", "bob/old"]).exits(1).says("no user bob");

    host.sh(START_MANAGER);
    as_ann("systemctl --user enable --now web old");
    let status = || {
        let units = "web fresh old barred";
        as_ann(&format!(
            "(systemctl --user is-active {units}; systemctl --user is-enabled old barred) | xargs"
        ))
    };

    host.call(&["state.apply", "main", "test=True"]).succeeds();
    assert_eq!(status(), "active inactive active inactive enabled disabled\n");
    host.call(&["state.apply", "main", "--verify"]).succeeds();
    assert_eq!(status(), "active active inactive inactive disabled masked\n");
    assert_eq!(host.sh("cat /srv/out/web"), "start\nstart\n");

    host.call(&["state.rollback"]).succeeds();
    assert_eq!(status(), "active inactive active inactive enabled disabled\n");
    assert_eq!(host.sh("cat /srv/out/web; systemctl is-active web"), "start\nstart\nstart\nactive\n");
}
