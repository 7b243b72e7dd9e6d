//! A real terminal, from tmux.

use std::process::Command;
use std::time::{Duration, Instant};

use super::{Outcome, Tree};

/// A shell that runs brine in a tree, and then prints `exit CODE`.
pub struct Terminal {
    folder: tempfile::TempDir,
}

impl Terminal {
    pub fn run(tree: &Tree, columns: u16, arguments: &[&str]) -> Self {
        let (terminal, brine) = (Self { folder: tempfile::tempdir().unwrap() }, tree.command(arguments));
        let settings =
            brine.get_envs().map(|(name, value)| format!("{}={}", name.display(), value.unwrap().display()));
        let settings = Vec::from_iter(settings);
        let mut tmux = terminal.tmux(&["new-session", "-d", "-y", "40", "-x", &columns.to_string()]);
        tmux.args(["sh", "-c", "trap : INT; env \"$@\"; echo exit $?; sleep 600", "sh"]).args(settings);
        Outcome::of(tmux.arg(brine.get_program()).args(arguments).current_dir(tree.path())).succeeds();
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.folder.path().join("socket")).args(arguments);
        command
    }

    pub fn press(&self, keys: &[&str]) {
        Outcome::of(self.tmux(&["send-keys"]).args(keys)).succeeds();
    }

    /// What is in sight, once that holds `text`.
    #[track_caller]
    pub fn showing(&self, text: &str) -> Outcome {
        let deadline = Instant::now() + Duration::from_secs(120);
        loop {
            let screen = Outcome::of(&mut self.tmux(&["capture-pane", "-pJ"])).succeeds();
            if screen.stdout.contains(text) || Instant::now() > deadline {
                return screen.says(text);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.tmux(&["kill-server"]).output();
    }
}
