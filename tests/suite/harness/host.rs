use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::{Outcome, Tree, program};

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// This machine's system, with no init.
    Plain,
    Systemd,
    /// Nothing but BusyBox and sshd.
    BusyBox,
    /// A virtual machine with a kernel of its own. It always has sshd.
    Virtual,
}

/// A throw-away host. It ends when this is dropped or the test's process dies.
pub struct Host {
    pub name: String,
    script: &'static str,
    folder: TempDir,
    keeper: Child,
}

impl Host {
    /// A host with sshd on a loopback address.
    pub fn with_sshd(name: &str, kind: Kind) -> Self {
        Self::with_sshd_and(name, kind, &[])
    }

    /// As [`Self::with_sshd`], with more options of its script.
    pub fn with_sshd_and(name: &str, kind: Kind, options: &[&str]) -> Self {
        Self::start(name, kind, |command| {
            command.args((!matches!(kind, Kind::Virtual)).then_some("--ssh")).args(options)
        })
    }

    /// A host with a private network and a copy of `tree` as /srv, for [`Self::call`].
    pub fn with_tree(tree: &Tree, kind: Kind) -> Self {
        Self::with_options(tree, kind, &[])
    }

    /// As [`Self::with_tree`], with more options of `scripts/test-host`, such as `--packages=apache2`.
    pub fn with_options(tree: &Tree, kind: Kind, options: &[&str]) -> Self {
        let host = Self::start("web1", kind, |command| {
            command.args(options).arg("--share").arg(tree.path()).arg("--share").arg(program::brine())
        });
        Outcome::of(host.command("cp").arg("-r").arg(tree.path().join(".")).arg("/srv")).succeeds();
        host
    }

    fn start(name: &str, kind: Kind, options: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let folder = TempDir::new().unwrap();
        let script = if matches!(kind, Kind::Virtual) { "scripts/test-vm" } else { "scripts/test-host" };
        let mut command = Command::new(script);
        command.args(["start", "--name", name]).args(match kind {
            Kind::Plain | Kind::Virtual => None,
            Kind::Systemd => Some("--systemd"),
            Kind::BusyBox => Some("--busybox"),
        });
        options(&mut command).arg(folder.path());
        let mut keeper = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(keeper.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let host = Self { name: name.into(), script, folder, keeper };
        assert_eq!(line, "ready\n", "{script} could not start a host, and says why on standard error");
        host
    }

    /// A program to be run in the host, as root.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(self.script);
        command.arg("exec").arg(self.folder.path()).arg(program.as_ref()).stdin(Stdio::null());
        command
    }

    /// Runs a shell script that must succeed, and returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Outcome::of(self.command("sh").args(["-ec", script])).succeeds().stdout
    }

    /// Copies what a folder of the project holds into a folder of the host.
    pub fn receive(&self, folder: &str, destination: &str) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        assert!(folder.is_dir(), "{} is missing: scripts/test makes it", folder.display());
        let mut tar =
            Command::new("tar").arg("-cC").arg(folder).arg(".").stdout(Stdio::piped()).spawn().unwrap();
        let unpack = format!("mkdir -p {destination}; tar -xoC {destination}");
        Outcome::of(self.command("sh").args(["-ec", &unpack]).stdin(tar.stdout.take().unwrap())).succeeds();
        assert!(tar.wait().unwrap().success());
    }

    /// Runs `brine call` in the host's /srv.
    pub fn call(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command("env").arg("--chdir=/srv").arg(program::brine()).arg("call").args(arguments))
    }

    /// Resets a virtual machine, and waits until it is back.
    pub fn cut_power(&self) {
        Outcome::of(Command::new(self.script).arg("cut-power").arg(self.folder.path())).succeeds();
    }

    pub fn address(&self) -> String {
        self.read("address")
    }

    pub fn port(&self) -> String {
        self.read("port")
    }

    /// The password of the user `deploy`, for logging in and for sudo.
    pub fn password(&self) -> String {
        self.read("password")
    }

    /// The private key of both root and `deploy`.
    pub fn key(&self) -> PathBuf {
        self.folder.path().join("key")
    }

    pub fn known_hosts(&self) -> PathBuf {
        self.folder.path().join("known_hosts")
    }

    pub fn logins(&self) -> usize {
        self.sshd_log().lines().filter(|line| line.starts_with("Accepted ") && line.contains(" for ")).count()
    }

    pub fn sshd_log(&self) -> String {
        self.read("sshd.log")
    }

    /// This host's entry in a flat roster, with `login` (such as `user: root`) as its other settings.
    pub fn roster_entry(&self, login: &str) -> String {
        format!(
            "{}: {{host: {}, port: {}, ssh_options: [UserKnownHostsFile={}], {login}}}\n",
            self.name,
            self.address(),
            self.port(),
            self.known_hosts().display(),
        )
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.path().join(file)).unwrap().trim_end().into()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // Waiting closes the script's standard input, which is what ends the host.
        self.keeper.wait().unwrap();
    }
}

/// Hosts named `host1`, `host2` and so on, each behind its own sshd.
pub struct Fleet {
    pub hosts: Vec<Host>,
}

impl Fleet {
    pub fn new(count: usize, kind: Kind) -> Self {
        Self { hosts: (1..=count).map(|number| Host::with_sshd(&format!("host{number}"), kind)).collect() }
    }

    /// Logs in as root, by key.
    pub fn roster(&self) -> String {
        self.roster_with(|host| format!("user: root, priv: {}", host.key().display()))
    }

    /// The [`Self::roster`], with more settings for the last host.
    pub fn roster_ending_with(&self, settings: &str) -> String {
        format!("{}, {settings} }}\n", self.roster().strip_suffix("}\n").unwrap())
    }

    /// Logs in as `deploy`, by password, and uses sudo.
    pub fn sudo_roster(&self) -> String {
        self.roster_with(|host| format!("user: deploy, passwd: {}, sudo: true", host.password()))
    }

    /// A tree of `files` and the [`Self::roster`].
    pub fn tree(&self, files: &[(&str, &str)]) -> Tree {
        let tree = Tree::new(files);
        tree.write("roster", self.roster());
        tree
    }

    fn roster_with(&self, login: impl Fn(&Host) -> String) -> String {
        self.hosts.iter().map(|host| host.roster_entry(&login(host))).collect()
    }
}
