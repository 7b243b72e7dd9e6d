//! Waiting for a package manager that another program is using.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::system::process::{Command, Output};
use crate::system::{Reader, Writer};

/// Long enough for the unattended upgrade that follows a cloud host's first boot.
pub(crate) const PATIENCE: Duration = Duration::from_secs(15 * 60);

/// How a manager's output shows that its lock is taken.
pub(crate) struct Lock {
    pub held: &'static [&'static str],
    /// Once the manager is at work, such a complaint comes from a package's own script.
    pub begun: &'static [&'static str],
}

fn shows(output: &Output, signs: &[&str]) -> bool {
    signs.iter().any(|sign| output.stderr.contains(sign) || output.stdout.contains(sign))
}

impl Lock {
    pub fn is_held(&self, output: &Output) -> bool {
        !output.succeeded() && shows(output, self.held) && !self.has_begun(output)
    }

    pub fn has_begun(&self, output: &Output) -> bool {
        shows(output, self.begun)
    }

    /// Tries again while the lock is taken. The status of the last try is for the caller to judge.
    pub fn wait(&self, run: &dyn Fn() -> Result<Output>) -> Result<Output> {
        let started = Instant::now();
        loop {
            let output = run()?;
            if !self.is_held(&output) || started.elapsed() > PATIENCE {
                return Ok(output);
            }
            std::thread::sleep(Duration::from_secs(1));
        }
    }

    pub fn query(&self, host: &Reader, command: &Command) -> Result<Output> {
        explained(self.wait(&|| host.query(command))?)
    }

    pub fn change(&self, host: &Writer, command: &Command) -> Result<()> {
        host.keeping_index(|| explained(self.wait(&|| host.execute(command))?)).map(drop)
    }
}

/// Managers give the reason for many failures on standard output, and only the verdict on standard error.
pub(crate) fn explained(mut output: Output) -> Result<Output> {
    if !output.succeeded() {
        output.stderr.insert_str(0, &output.stdout);
    }
    output.checked()
}
