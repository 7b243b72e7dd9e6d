//! The throw-away host that a script is played in.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{Host, Kind, Outcome, Tree};
use crate::script::Script;

const WINDOWS_HOST: &str = "scripts/windows-host";
/// Caches and logs, which even a dry run may write.
const DISPOSABLE: &[&str] = &["/tmp", "/var/tmp", "/var/cache", "/var/log", "/var/lib/apt", "/root/.cache"];

pub enum Machine {
    Linux { host: Host, volatile: Vec<String> },
    Windows { folder: TempDir, tree: Tree },
}

impl Machine {
    pub fn start(script: &Script, words: &[String]) -> Self {
        let tree = Tree::new(&[]);
        script.sections.iter().for_each(|(name, text)| tree.write(name, text));
        if let Some(text) = script.section("prepare.sh") {
            Outcome::of(Command::new("bash").args(["-ec", text]).env("TREE", tree.path())).succeeds();
        }
        if words == ["windows"] {
            let folder = TempDir::new().unwrap();
            Outcome::of(Command::new(WINDOWS_HOST).arg("up").arg(folder.path())).succeeds();
            tree.write("roster", std::fs::read(folder.path().join("roster")).unwrap());
            return Self::Windows { folder, tree };
        }
        let options: Vec<_> =
            words.iter().filter(|word| *word != "virtual").map(|word| format!("--{word}")).collect();
        let kind = if options.len() < words.len() { Kind::Virtual } else { Kind::Plain };
        let host = Host::with_options(&tree, kind, &Vec::from_iter(options.iter().map(String::as_str)));
        host.receive("tests/stand-ins", "/srv/stand-ins");
        host.receive("tests/cases/bin", "/usr/local/bin");
        let volatile = DISPOSABLE.iter().copied().chain(script.words("volatile")).map(String::from).collect();
        Self::Linux { host, volatile }
    }

    /// Runs a script that must succeed.
    pub fn run(&self, script: &str) {
        match self {
            // A daemon that the script starts would hold a pipe open.
            Self::Linux { host, .. } => {
                let logged = r#"bash -xec "$0" >/run/script.log 2>&1 || { cat /run/script.log; exit 1; }"#;
                Outcome::of(host.command("bash").args(["-c", logged, script])).succeeds();
            }
            Self::Windows { folder, .. } => {
                for line in script.lines().filter(|line| !line.is_empty()) {
                    let (command, code) = line.strip_prefix("! ").map_or((line, 0), |negated| (negated, 1));
                    let ran =
                        Outcome::of(Command::new(WINDOWS_HOST).arg("exec").arg(folder.path()).arg(command));
                    assert_eq!(ran.code, Some(code), "{line}: {ran}");
                }
            }
        }
    }

    /// Each state's result, by its key.
    pub fn states(&self, words: &[&str]) -> BTreeMap<String, Value> {
        let words = [&["--out", "json"], words].concat();
        let (ran, id) = match self {
            Self::Linux { host, .. } => (host.call(&words), "local"),
            Self::Windows { tree, .. } => (tree.brine(&[&["win1"], &words[..]].concat()), "win1"),
        };
        serde_json::from_value(ran.json()[id].take()).unwrap_or_else(|_| panic!("no states ran: {ran}"))
    }

    /// Each path that differs from the machine's, or in a virtual one is in /etc or /srv, with what shows a later change to it. On Windows it is the
    /// apply that shows a dry run's change, by finding nothing to do.
    pub fn written(&self) -> BTreeSet<String> {
        let Self::Linux { host, volatile } = self else { return BTreeSet::new() };
        let listing = host.sh(r"if cd /run/host/written; then set .; else cd /; set ./etc ./srv; fi
            find $* -ignore_readdir_race -printf '%p\t%m %U %G' -type f,l -printf ' %C@' , -printf '\0'");
        let matters = |line: &&str| {
            let path = std::path::Path::new(line.split('\t').next().unwrap());
            let leads_to =
                |place: &str| path.starts_with(place) || std::path::Path::new(place).starts_with(path);
            !volatile.iter().any(|place| leads_to(place))
        };
        listing.split_terminator('\0').map(|line| &line[1..]).filter(matters).map(String::from).collect()
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        if let Self::Windows { folder, .. } = self {
            Outcome::of(Command::new(WINDOWS_HOST).arg("down").arg(folder.path()));
        }
    }
}
