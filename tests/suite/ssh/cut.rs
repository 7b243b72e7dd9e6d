//! Runs that are killed, or that meet one another, leave files whole.

use std::io::{Read, copy};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Stdio};

use super::Site;
use crate::harness::{Kind, Outcome};

const SIZE: u64 = 3 << 20;
const APPLY: [&str; 4] = ["--no-host-keys", "web", "state.apply", "main"];

fn site_with_a_large_file() -> Site {
    let site = Site::new(Kind::Plain);
    site.tree.write("salt/main.sls", "/srv/out/file: {file.managed: [source: salt://new]}");
    site.locally(&format!("head -c {SIZE} /dev/urandom >salt/new"));
    site.host.sh("mkdir /srv/out; echo old >/srv/out/file");
    site
}

fn start(site: &Site) -> Child {
    site.command(&APPLY).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn killing_either_side_in_the_middle_of_a_file_leaves_the_old_one() {
    let site = site_with_a_large_file();
    site.ping().succeeds();
    for kills_helper in [false, true] {
        let relay = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = relay.local_addr().unwrap().port();
        site.tree.write("roster", format!("web: {{host: 127.0.0.1, port: {port}, priv: key}}"));
        let mut run = start(&site);
        let controller = relay.accept().unwrap().0;
        let host = TcpStream::connect((site.host.address(), site.port)).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| copy(&mut &host, &mut &controller));
            assert_eq!(copy(&mut (&controller).take(SIZE / 2), &mut &host).unwrap(), SIZE / 2);
            if kills_helper {
                // Only the host's own processes can be seen here.
                site.host.sh("kill -KILL $(pidof /root/.cache/brine-root/helper-*)");
            } else {
                run.kill().unwrap();
            }
            let _ = copy(&mut &controller, &mut &host);
            let _ = host.shutdown(Shutdown::Both);
        });
        assert_eq!(run.wait().unwrap().code(), kills_helper.then_some(20));
        assert_eq!(site.host.sh("cat /srv/out/file"), "old\n");
    }
    site.roster("priv: key").brine(&APPLY).succeeds();
    assert_eq!(site.host.sh("sha256sum </srv/out/file"), site.locally("sha256sum <salt/new"));
}

#[test]
fn a_full_disk_fails_the_state_and_keeps_the_old_file() {
    let site = site_with_a_large_file();
    site.host.sh("mount -t tmpfs -o size=1m none /srv/out; echo old >/srv/out/file");
    site.brine(&APPLY).exits(20).says("No space left");
    assert_eq!(site.host.sh("cat /srv/out/file; ls -A /srv/out"), "old\nfile\n");
}

#[test]
fn five_applies_at_once_on_a_cold_host_take_turns() {
    let site = Site::new(Kind::Plain);
    site.tree
        .write("salt/main.sls", "echo start >>/srv/log; sleep 0.2: cmd.run\necho end >>/srv/log: cmd.run");
    for run in [(); 5].map(|()| start(&site)) {
        Outcome::from(run.wait_with_output().unwrap()).succeeds().says("Succeeded: 2");
    }
    assert_eq!(site.host.sh("cat /srv/log"), "start\nend\n".repeat(5));
}
