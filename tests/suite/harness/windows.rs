use std::process::Command;

use tempfile::TempDir;

use super::{Outcome, Tree, program};

const SCRIPT: &str = "scripts/windows-host";

/// The host `win1`: a throw-away one under Wine or, if `$BRINE_WINDOWS_ROSTER` names one, a real one.
pub struct WindowsHost {
    folder: TempDir,
}

impl WindowsHost {
    pub fn start() -> Self {
        Self::with_options(&[])
    }

    /// With options of `scripts/windows-host`, which only a host under Wine can follow.
    pub fn with_options(options: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        Outcome::of(Command::new(SCRIPT).arg("up").args(options).arg(folder.path())).succeeds();
        Self { folder }
    }

    pub fn is_real() -> bool {
        std::env::var_os("BRINE_WINDOWS_ROSTER").is_some()
    }

    /// More of the entry's settings may be appended, each on a line that starts with two spaces.
    pub fn roster(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("roster")).unwrap()
    }

    /// A tree of `files` and the [`Self::roster`].
    pub fn tree(&self, files: &[(&str, &str)]) -> Tree {
        let tree = Tree::new(files);
        tree.write("roster", self.roster());
        tree
    }

    /// A file below `C:\`, read without the host's help.
    pub fn read_under_wine(&self, path: &str) -> Vec<u8> {
        std::fs::read(self.drive().join(path)).unwrap()
    }

    /// Under Wine, the drive `C:`.
    pub fn drive(&self) -> std::path::PathBuf {
        self.folder.path().join("c")
    }

    /// Runs one line of cmd.exe. Only the ASCII of its output can be relied on.
    pub fn cmd(&self, line: &str) -> Outcome {
        let mut script = Command::new(SCRIPT);
        Outcome::of(script.arg("exec").arg(self.folder.path()).arg(line).env("BRINE", program::brine()))
    }
}

impl Drop for WindowsHost {
    fn drop(&mut self) {
        Outcome::of(Command::new(SCRIPT).arg("down").arg(self.folder.path()));
    }
}
