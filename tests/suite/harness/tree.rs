use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::{Outcome, program};

/// A temporary working directory for brine, with an empty home of its own.
pub struct Tree {
    folder: TempDir,
    home: TempDir,
}

impl Tree {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let tree = Self { folder: TempDir::new().unwrap(), home: TempDir::new().unwrap() };
        for (path, text) in files {
            tree.write(path, text);
        }
        tree
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Adds all that a folder of the project holds.
    pub fn copy(&self, folder: impl AsRef<Path>) {
        Outcome::of(Command::new("cp").arg("-r").arg(folder.as_ref().join(".")).arg(self.path())).succeeds();
    }

    /// brine, to be run in this tree, with nothing of the tester's environment.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(program::brine());
        command.args(arguments).current_dir(self.path()).stdin(Stdio::null()).env_clear();
        command.env("HOME", self.home.path()).envs([
            ("PATH", "/usr/sbin:/usr/bin:/sbin:/bin"),
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
        ]);
        command
    }

    /// Runs brine on this machine. To apply states with `brine call`, use [`super::Host::call`].
    pub fn brine(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    /// What a `brine call` that changes nothing returns.
    #[track_caller]
    pub fn value(&self, arguments: &[&str]) -> serde_json::Value {
        self.brine(&[&["call", "--out", "json"], arguments].concat()).succeeds().json()["local"].take()
    }
}
