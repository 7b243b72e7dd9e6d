//! `--persist`. Logins are counted in sshd's log.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;

use super::Site;
use crate::harness::{Fleet, Host, Kind, Outcome};

const FOLDER: &str = ".cache/brine/persist";
const HELPERS: &str = "pidof /root/.cache/brine-root/helper-*";
/// Its first state lasts until the test lets it end.
const HELD: &str = "held: {cmd.run: [name: 'echo start >> /srv/log; until [ -e /srv/go ]; do sleep 0.05; done']}\n\
                    next: {cmd.run: [name: echo end >> /srv/log]}\n";

/// Its background process ends when the tree, and so its socket, is removed.
fn persisting_site() -> Site {
    let site = Site::new(Kind::Plain);
    site.tree.write("master", "persist: 10m");
    site.tree.write("salt/held.sls", HELD);
    site
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came about");
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn signal(name: &str, process: u32) {
    Outcome::of(Command::new("kill").args([name, &process.to_string()])).succeeds();
}

fn await_line(run: &mut Child, wanted: &str) {
    let mut lines = BufReader::new(run.stderr.as_mut().unwrap()).lines().map_while(Result::ok);
    assert!(lines.any(|line| line.contains(wanted)), "the run ended without saying {wanted:?}");
}

fn outcome(run: Child) -> Outcome {
    run.wait_with_output().unwrap().into()
}

impl Site {
    fn sockets(&self) -> Vec<PathBuf> {
        let paths = fs::read_dir(self.tree.path().join(FOLDER)).unwrap().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "sock")).collect()
    }

    /// The process whose input is this site's socket.
    fn keeper(&self) -> Option<u32> {
        let table = fs::read_to_string("/proc/net/unix").unwrap();
        let own = table.lines().filter(|line| line.contains(self.tree.path().join(FOLDER).to_str().unwrap()));
        let sockets: Vec<PathBuf> =
            own.map(|line| format!("socket:[{}]", line.split_whitespace().nth(6).unwrap()).into()).collect();
        fs::read_dir("/proc").unwrap().flatten().find_map(|process| {
            let input = fs::read_link(process.path().join("fd/0")).ok()?;
            process.file_name().to_str().filter(|_| sockets.contains(&input))?.parse().ok()
        })
    }

    fn has_helper(&self) -> bool {
        !self.host.sh(&format!("{HELPERS} || true")).trim().is_empty()
    }

    fn start(&self, arguments: &[&str]) -> Child {
        self.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn start_held(&self) -> Child {
        self.host.sh("rm -f /srv/log /srv/go");
        let run = self.start(&["web", "state.apply", "held"]);
        self.host.sh("timeout 120 sh -c 'until [ -e /srv/log ]; do sleep 0.05; done'");
        run
    }

    /// Two more runs take so many logins.
    #[track_caller]
    fn pings_with(&self, logins: usize) {
        let before = self.logins();
        self.ping().succeeds();
        self.ping().succeeds();
        assert_eq!(self.logins() - before, logins);
    }
}

#[test]
fn later_runs_do_not_log_in_until_it_is_stopped() {
    let fleet = Fleet::new(3, Kind::Plain);
    let tree = fleet.tree(&[("salt/main.sls", "/srv/file: {file.managed: [source: salt://file]}")]);
    let logins = || fleet.hosts.iter().map(Host::logins).collect::<Vec<_>>();
    let stop = || tree.brine(&["run", "persist.stop", "--out=json"]).succeeds().json();
    assert_eq!(stop(), json!({"closed": 0}));
    tree.brine(&["--persist=10m", "*", "test.ping"]).succeeds();
    for size in [10, 5 << 20] {
        tree.write("salt/file", "x".repeat(size));
        tree.brine(&["--persist=10m", "--allow-lockout", "*", "state.apply", "main"])
            .succeeds()
            .says("3 changed");
        assert_eq!(fleet.hosts[2].sh("wc -c </srv/file").trim(), size.to_string());
    }
    tree.brine(&["run", "--persist=10m", "manage.up"]).succeeds().says("host3");
    assert_eq!(logins(), [1, 1, 1]);
    tree.brine(&["host1", "test.ping"]).succeeds();
    assert_eq!(stop(), json!({"closed": 3}));
    tree.brine(&["--persist=10m", "*", "test.ping"]).succeeds();
    assert_eq!(logins(), [3, 2, 2]);
    assert_eq!(stop(), json!({"closed": 3}));
    tree.write("master", "persist: soon");
    tree.brine(&["*", "test.ping"]).exits(64).says("master:1").says("not a length of time");
}

#[test]
fn nothing_of_one_run_is_left_for_the_next() {
    let site = persisting_site();
    site.tree.write("salt/_modules/tally.py", "import builtins\ndef up():\n    builtins.n = getattr(builtins, 'n', 0) + 1\n    return 'count=%d' % builtins.n\n");
    site.tree.write("salt/main.sls", "MODE: {environ.setenv: [value: live]}\ntest $MODE = live: cmd.run");
    site.brine(&["--allow-lockout", "web", "state.apply", "main"]).succeeds();
    assert_eq!(site.output_of("echo mode=$MODE"), "mode=");
    site.host.sh("flock -n /run/brine.lock true");
    for _ in 0..2 {
        site.brine(&["web", "tally.up"]).succeeds().says("count=1");
    }

    site.brine(&["web", "user.info", "late"]).never_says("/home/late");
    site.host.sh("useradd late; hostname renamed; mkdir -p /etc/salt; echo 'rack: r7' >/etc/salt/grains");
    site.roster("priv: key, grains: {zone: z3}");
    site.brine(&["web", "user.info", "late"]).says("/home/late");
    site.brine(&["web", "grains.item", "nodename", "rack", "zone"]).says("renamed").says("r7").says("z3");
    assert_eq!(site.logins(), 1);
}

#[test]
fn a_changed_login_key_or_program_logs_in_again() {
    let site = persisting_site();
    site.pings_with(1);
    for (settings, user) in
        [("user: deploy, passwd: PASSWORD", "deploy"), ("user: deploy, passwd: PASSWORD, sudo: true", "root")]
    {
        site.roster(settings).pings_with(1);
        assert_eq!(site.output_of("id -un"), user);
    }
    site.roster("user: deploy, passwd: wrong, sudo: true").ping().exits(20).says("permission denied");
    site.roster("priv: key").pings_with(0);
    site.tree.write(".ssh/config", "User deploy");
    assert_eq!(site.output_of("id -un"), "deploy");
    site.tree.write(".ssh/config", "");

    site.authorise_new_key("other", "-t ed25519");
    site.locally("cp other key");
    site.pings_with(1);
    site.locally("echo 'elsewhere' $(cat other.pub) >>.ssh/known_hosts");
    site.pings_with(0);
    site.locally(
        "cp .ssh/known_hosts good; echo $(head -1 good | cut -d' ' -f1) $(cat other.pub) >.ssh/known_hosts",
    );
    site.ping().exits(20).says("has changed");
    for _ in 0..2 {
        site.brine(&["-i", "web", "test.ping"]).succeeds().says("has changed");
    }
    site.locally("cp good .ssh/known_hosts");
    site.pings_with(1);

    let (before, newer) = (site.logins(), site.tree.path().join("newer"));
    site.locally(&format!("cp '{}' newer", site.command(&[]).get_program().display()));
    let mut command = Command::new(newer);
    command
        .args(["web", "test.ping"])
        .current_dir(site.tree.path())
        .env_clear()
        .env("HOME", site.tree.path());
    Outcome::of(&mut command).succeeds();
    assert_eq!((site.logins() - before, site.sockets().len()), (1, 2));
    site.brine(&["run", "persist.stop"]).succeeds();
    assert_eq!(site.sockets().len(), 0);
}

#[test]
fn a_key_that_leaves_the_agent_no_longer_logs_in() {
    let site = persisting_site();
    let socket = site.tree.path().join("agent");
    let agent = Command::new("ssh-agent").arg("-Da").arg(&socket).stdout(Stdio::null()).spawn();
    let _agent = super::login::Agent(agent.unwrap());
    site.locally("until [ -S agent ]; do sleep 0.05; done; SSH_AUTH_SOCK=agent ssh-add -q key");
    let ping = || Outcome::of(site.roster("").command(&["web", "test.ping"]).env("SSH_AUTH_SOCK", &socket));
    ping().succeeds();
    ping().succeeds();
    assert_eq!(site.logins(), 1);
    site.locally("SSH_AUTH_SOCK=agent ssh-add -qD");
    ping().exits(20).says("permission denied");
}

#[test]
fn bastions_and_proxy_commands_stay_up_and_what_belongs_to_a_run_is_not_kept() {
    let site = persisting_site();
    let gate = super::routes::bastion(&site, "gate");
    site.roster("priv: key, ssh_options: [ProxyJump=gate]").pings_with(1);
    assert_eq!(gate.logins(), 1);

    site.tree.write("proxy", "echo \"$ZONE\" >>used; exec busybox nc \"$1\" \"$2\"");
    site.roster("priv: key, ssh_options: ['ProxyCommand=\"sh proxy %h %p\"']");
    for zone in ["a", "a", "b"] {
        Outcome::of(site.command(&["web", "test.ping"]).env("ZONE", zone)).succeeds();
    }
    assert_eq!(site.locally("cat used"), "a\nb\n");

    site.roster("priv: key, ssh_pre_hook: echo >>/srv/hooked").pings_with(2);
    assert_eq!(site.host.sh("wc -l </srv/hooked"), "2\n");
}

#[test]
fn questions_reach_the_terminal_of_the_run() {
    let site = persisting_site();
    // The background process is not one that a terminal started.
    site.ping().succeeds();
    site.locally("rm .ssh/known_hosts");
    site.ping().exits(20).says("is not known");
    site.ping_answering("", "(yes/no) ", "yes").succeeds();
    site.pings_with(0);
    site.authorise_new_key("locked", "-t ed25519 -N sesame");
    site.roster("priv: locked").ping().exits(20).says("needs `priv_passwd`");
    site.ping_answering("", "/locked: ", "sesame").succeeds();
    site.pings_with(0);
}

#[test]
fn it_heals_when_the_helper_or_the_background_process_has_died() {
    let site = persisting_site();
    site.pings_with(1);
    // Only the host's own processes can be seen here.
    site.host.sh(&format!("kill -KILL $({HELPERS})"));
    site.pings_with(1);

    let run = site.start_held();
    signal("-KILL", site.keeper().unwrap());
    outcome(run).exits(20).says("the background process of --persist has ended");
    site.host.sh("touch /srv/go");
    site.pings_with(1);

    site.brine(&["web", "cmd.shell", "kill -KILL $PPID"]).exits(20).says("the helper ended");
    site.pings_with(1);
}

/// As when a host loses power, or a firewall forgets the connection.
#[test]
fn it_heals_when_a_connection_has_gone_silent() {
    let site = persisting_site();
    let relay = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = relay.local_addr().unwrap().port();
    let (host, silenced) = ((site.host.address(), site.port), Arc::new(AtomicUsize::new(0)));
    let count = silenced.clone();
    std::thread::spawn(move || {
        for (number, near) in relay.incoming().take(2).enumerate() {
            let (near, far) = (near.unwrap(), TcpStream::connect(&host).unwrap());
            for (mut from, mut to) in [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)] {
                let (count, mut buffer) = (count.clone(), [0; 4096]);
                std::thread::spawn(move || {
                    while let Ok(length @ 1..) = from.read(&mut buffer) {
                        if number >= count.load(Ordering::SeqCst) {
                            let _ = to.write_all(&buffer[..length]);
                        }
                    }
                });
            }
        }
    });
    site.tree
        .write("roster", format!("web: {{host: 127.0.0.1, port: {port}, priv: key, no_host_keys: true}}"));
    site.pings_with(1);
    silenced.store(1, Ordering::SeqCst);
    site.pings_with(1);
}

#[test]
fn a_run_goes_on_after_a_reboot_and_leaves_the_new_connection() {
    let site = persisting_site();
    site.host.sh(r#"printf '%s\n' '#!/bin/sh' \
        'cat /proc/sys/kernel/random/uuid > /run/id; mount --bind /run/id /proc/sys/kernel/random/boot_id' \
        'kill -KILL $PPID' | install /dev/stdin /usr/local/sbin/shutdown"#);
    site.tree.write("salt/main.sls", "restart: {system.reboot: [wait: 100]}\ntouch /srv/after: cmd.run");
    site.brine(&["web", "state.apply", "main"]).succeeds().says("was rebooted");
    site.host.sh("test -e /srv/after");
    site.pings_with(0);
}

#[test]
fn a_run_that_is_interrupted_or_killed_starts_no_more_states() {
    let site = persisting_site();
    let mut run = site.start_held();
    signal("-INT", run.id());
    await_line(&mut run, "Interrupted");
    // A login takes longer than the request to stop, which is already on its way.
    site.brine(&["--persist=0", "web", "file.touch", "/srv/go"]).succeeds();
    outcome(run).exits(130).says("states still to run");
    assert_eq!(site.host.sh("cat /srv/log"), "start\n");

    let mut run = site.start_held();
    assert_eq!(site.logins(), 3, "the interrupted run has still tried a new login");
    run.kill().unwrap();
    run.wait().unwrap();
    site.brine(&["--persist=0", "web", "file.touch", "/srv/go"]).succeeds();
    eventually(|| !site.has_helper());
    assert_eq!(site.host.sh("cat /srv/log"), "start\n");
    site.pings_with(1);
}

#[test]
fn an_interruption_ends_a_login_that_is_under_way() {
    let site = persisting_site();
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = mute.local_addr().unwrap().port();
    site.tree.write("roster", format!("web: {{host: 127.0.0.1, port: {port}, timeout: 600}}"));
    let run = site.start(&["web", "test.ping"]);
    let _connection = mute.accept().unwrap();
    signal("-INT", run.id());
    outcome(run).exits(130).says("the run was interrupted");
}

#[test]
fn runs_at_once_share_one_background_process_and_take_turns_on_the_host() {
    let site = persisting_site();
    for run in [(); 4].map(|()| site.start(&["web", "test.ping"])) {
        outcome(run).succeeds();
    }
    assert_eq!(site.sockets().len(), 1);
    let first = site.start_held();
    let mut second = site.start(&["web", "state.apply", "held"]);
    await_line(&mut second, &format!("(pid {})", first.id()));
    site.brine(&["run", "persist.stop"]).succeeds();
    site.host.sh("touch /srv/go");
    for run in [first, second] {
        outcome(run).succeeds();
    }
    assert_eq!(site.host.sh("cat /srv/log"), "start\nend\nstart\nend\n");
    eventually(|| site.keeper().is_none() && !site.has_helper());
}

#[test]
fn the_background_process_is_private_holds_nothing_of_its_caller_and_ends_when_idle() {
    let site = persisting_site();
    let line = format!("'{}' web test.ping 2>&1 7>&1 | cat", site.command(&[]).get_program().display());
    site.locally(&format!(
        "env -i LANG=C.UTF-8 HOME=\"$PWD\" BRINE_SUDO_PASSWD=hunter22 timeout 120 sh -c \"{line}\""
    ));
    let process = PathBuf::from(format!("/proc/{}", site.keeper().unwrap()));
    assert_eq!(fs::read(process.join("environ")).unwrap(), b"");
    assert_eq!(fs::read_link(process.join("cwd")).unwrap(), PathBuf::from("/"));
    let (folder, socket) = (site.tree.path().join(FOLDER), site.sockets().remove(0));
    let mode = |path: &PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(&folder), mode(&socket)], [0o700, 0o600]);

    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    site.ping().exits(20).says("is open to other users");
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o700)).unwrap();

    let mut command = site.command(&["--persist=1", "web", "test.ping"]);
    Outcome::of(command.env("BRINE_SUDO_PASSWD", "hunter22")).succeeds();
    assert_eq!(site.logins(), 1);
    eventually(|| site.keeper().is_none() && !site.has_helper());
    assert_eq!(site.sockets().len(), 0);
}
