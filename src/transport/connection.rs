//! A way to run commands on a host: brine's own SSH connection, or a program that reaches the host.

use std::time::Duration;

use super::Failure;
use super::program::Program;
use super::remote::Remote;
use super::ssh_connection::SshConnection;

/// What a session is opened for.
pub(super) enum Service {
    Command(String),
    Sftp,
    /// For the operator: the login shell, or a command.
    Shell(Option<String>, Option<super::terminal::Terminal>),
}

pub(super) struct Connection {
    pub user: String,
    pub timeout: Duration,
    carrier: Carrier,
}

enum Carrier {
    Own(SshConnection),
    Program(Program),
}

impl From<SshConnection> for Connection {
    fn from(own: SshConnection) -> Self {
        Self { user: own.user.clone(), timeout: own.timeout, carrier: Carrier::Own(own) }
    }
}

impl Connection {
    pub fn through(program: Program, user: String, timeout: Duration) -> Self {
        Self { user, timeout, carrier: Carrier::Program(program) }
    }

    pub async fn open(&self, service: Service) -> Result<Remote, Failure> {
        match &self.carrier {
            Carrier::Own(own) => Ok(Remote::on_channel(own.request(service).await?, own.link.clone())),
            Carrier::Program(program) => program.open(service),
        }
    }

    /// Joins the operator's own streams to a shell or a command, and gives its exit code.
    pub async fn attend(&self, command: Option<String>) -> Result<u32, Failure> {
        match &self.carrier {
            Carrier::Own(own) => super::terminal::attend(own, command).await,
            Carrier::Program(program) => program.attend(command),
        }
    }

    pub fn banner_says_windows(&self) -> bool {
        matches!(&self.carrier, Carrier::Own(own) if own.link.banner_says_windows())
    }

    /// Whether brine has seen the host prove who it is.
    pub fn is_trusted(&self) -> bool {
        matches!(&self.carrier, Carrier::Own(own) if own.link.is_trusted())
    }

    pub async fn close(self) {
        if let Carrier::Own(own) = self.carrier {
            own.close().await;
        }
    }
}
