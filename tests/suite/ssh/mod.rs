//! Connections, against real OpenSSH and sudo.

mod cut;
mod editions;
mod faults;
mod flags;
mod helper;
mod host_keys;
mod login;
mod openssh;
mod persist;
mod routes;
mod shell;
mod sudo;

use std::fs;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use crate::harness::{Host, Kind, Outcome, Tree};

/// One host, named `web`, and an operator whose home is the tree. Its `key` logs in as root or `deploy`.
struct Site {
    host: Host,
    tree: Tree,
    port: u16,
}

impl Site {
    fn new(kind: Kind) -> Self {
        Self::with_options(kind, &[])
    }

    fn with_options(kind: Kind, options: &[&str]) -> Self {
        let host = Host::with_sshd_and("web", kind, options);
        let site =
            Self { port: host.port().parse().unwrap(), host, tree: Tree::new(&[("salt/top.sls", "")]) };
        fs::copy(site.host.key(), site.tree.path().join("key")).unwrap();
        site.tree.write(".ssh/known_hosts", fs::read(site.host.known_hosts()).unwrap());
        site.roster("priv: key");
        site
    }

    /// Moves the roster's host to a further sshd, which has `settings` on top of the usual ones.
    fn start_sshd(&mut self, settings: &str) {
        self.next_port();
        self.host.sh(&self.sshd_script(settings));
    }

    fn next_port(&mut self) {
        self.port += 1;
        let known = fs::read_to_string(self.host.known_hosts()).unwrap();
        let moved = known.replace(&format!("]:{} ", self.host.port()), &format!("]:{} ", self.port));
        self.tree.write(".ssh/known_hosts", known + &moved);
        self.roster("priv: key");
    }

    fn sshd_script(&self, settings: &str) -> String {
        let (address, port) = (self.host.address(), self.port);
        format!(
            "cat >/etc/ssh/{port} <<'END'\nListenAddress {address}:{port}\n{settings}\nEND
            grep -v ^ListenAddress /etc/ssh/sshd_config >>/etc/ssh/{port}
            /usr/sbin/sshd -f /etc/ssh/{port} -E /run/host/sshd.log
            until grep -q 'listening on {address} port {port}' /run/host/sshd.log; do sleep 0.05; done"
        )
    }

    fn entry(&self, id: &str, settings: &str) -> String {
        let settings = settings.replace("PASSWORD", &self.host.password());
        format!("{id}: {{host: {}, port: {}, {settings}}}\n", self.host.address(), self.port)
    }

    /// In `settings`, `PASSWORD` stands for that of `deploy`.
    fn roster(&self, settings: &str) -> &Self {
        self.tree.write("roster", self.entry("web", settings));
        self
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.tree.command(arguments);
        command.env("HOME", self.tree.path());
        command
    }

    fn brine(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    fn ping(&self) -> Outcome {
        self.brine(&["web", "test.ping"])
    }

    /// What a command prints when the helper runs it.
    #[track_caller]
    fn output_of(&self, line: &str) -> String {
        let outcome = self.brine(&["--out=json", "web", "cmd.shell", line]).succeeds();
        outcome.json()["web"].as_str().unwrap().to_owned()
    }

    /// Runs a script in the operator's home, and returns what it printed.
    #[track_caller]
    fn locally(&self, script: &str) -> String {
        Outcome::of(Command::new("sh").args(["-ec", script]).current_dir(self.tree.path())).succeeds().stdout
    }

    /// Makes a key in the operator's home and lets it log in.
    fn authorise_new_key(&self, file: &str, keygen_options: &str) {
        let public =
            self.locally(&format!("ssh-keygen -q -a 1 -N '' {keygen_options} -f {file}; cat {file}.pub"));
        self.host.sh(&format!("echo '{public}' >>/etc/ssh/authorized_keys"));
    }

    fn logins(&self) -> usize {
        self.host
            .sshd_log()
            .lines()
            .filter(|line| line.starts_with("Accepted ") && line.contains(" from "))
            .count()
    }

    /// Pings from a terminal, typing `answer` once `question` has appeared.
    fn ping_answering(&self, flags: &str, question: &str, answer: &str) -> Outcome {
        let line = format!("'{}' {flags} web test.ping", self.command(&[]).get_program().display());
        let mut command = Command::new("script");
        command.args(["-qec", &line, "/dev/null"]).current_dir(self.tree.path()).env_clear();
        command
            .env("HOME", self.tree.path())
            .envs([("TERM", "xterm"), ("LANG", "C.UTF-8")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut terminal = command.spawn().unwrap();
        let (mut keyboard, mut screen) = (terminal.stdin.take().unwrap(), terminal.stdout.take().unwrap());
        let (mut shown, mut byte) = (Vec::new(), [0]);
        while !shown.ends_with(question.as_bytes()) && screen.read(&mut byte).unwrap() == 1 {
            shown.extend(byte);
        }
        // What is typed before the echo has been turned off is thrown away, so keep typing whole lines.
        let typing = std::sync::atomic::AtomicBool::new(true);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while typing.load(std::sync::atomic::Ordering::Relaxed)
                    && keyboard.write_all(format!("{answer}\n").as_bytes()).is_ok()
                {
                    std::thread::sleep(std::time::Duration::from_millis(500));
                }
            });
            screen.read_to_end(&mut shown).unwrap();
            typing.store(false, std::sync::atomic::Ordering::Relaxed);
        });
        let code = terminal.wait().unwrap().code();
        Outcome { code, stdout: String::from_utf8_lossy(&shown).into(), stderr: String::new() }.says(question)
    }

    /// Sends a file of every byte value, and checks it on the host.
    #[track_caller]
    fn takes_every_byte(&self, path: &str) {
        self.tree.write("salt/bytes", (0..=255).cycle().take(300_000).collect::<Vec<u8>>());
        self.brine(&["web", "state.single", "file.managed", path, "source=salt://bytes"]).succeeds();
        assert_eq!(self.host.sh(&format!("sha256sum <{path}")), self.locally("sha256sum <salt/bytes"));
    }
}
