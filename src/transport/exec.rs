//! The roster's `exec`: reaching a host through a command such as `docker exec -i`.

use tokio::time::timeout;

use super::Failure;
use super::connection::Connection;
use super::endpoint::A_MINUTE;
use super::program::Program;
use super::remote::{Remote, excerpt};
use crate::error::error;

const GREETING: &str = "brine-user ";

/// Proves that the command reaches a shell and passes its input on, and learns the user.
pub(super) async fn connect(words: &[String]) -> Result<Connection, Failure> {
    let mut connection = Connection::through(Program::exec(words), String::new(), A_MINUTE);
    let script = "read -r word; echo \"$word $(id -un || id -u)\"";
    let asked =
        Remote::start(&connection, script.into()).await.map_err(|it| Failure::unreachable(it.error))?;
    let said = match timeout(A_MINUTE, asked.finish(format!("{GREETING}\n").as_bytes())).await {
        Ok(said) => said?,
        Err(_) => {
            return Err(Failure::unreachable(
                error!("`exec` gave no answer for a minute").hint("try it by hand"),
            ));
        }
    };
    let refusal = match said.stdout.lines().find_map(|line| line.strip_prefix(GREETING)) {
        Some(user) => {
            connection.user = user.trim().to_owned();
            return Ok(connection);
        }
        None if said.code == 0 => {
            error!("`exec` does not pass its input on").hint("add its flag for that, such as -i")
        }
        None => error!("`exec` exited with {}: {}", said.code, excerpt(said.stderr.as_bytes()))
            .hint("try its words by hand, followed by /bin/sh -c true"),
    };
    Err(Failure::unreachable(refusal))
}
