//! Questions for the operator, asked one at a time and only on a terminal.

use std::io::{IsTerminal, stderr, stdin};
use std::sync::{Mutex, OnceLock};

use console::Term;

use crate::error::{OrFail, Result, error};
use crate::sync::locked;
use crate::terminal::aside;

static TURN: Mutex<()> = Mutex::new(());

#[expect(clippy::disallowed_methods, reason = "it writes nothing")]
pub(super) fn is_possible() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

/// Waits for a line, which is shown as it is typed only if `echo` is set.
pub(super) fn ask(question: &str, echo: bool) -> Result<String> {
    if let Some(answer) = super::persist::ask_the_run(question, echo) {
        return answer;
    }
    let _turn = locked(&TURN);
    let terminal = Term::stderr();
    let read = || if echo { terminal.read_line() } else { terminal.read_secure_line() };
    aside(|| terminal.write_str(question).and_then(|()| read())).or_fail(|| "cannot read from the terminal")
}

/// Asks once, however many rounds the command runs.
pub(crate) fn ask_password() -> Result<String> {
    static PASSWORD: OnceLock<Result<String>> = OnceLock::new();
    if !is_possible() {
        return Err(error!("--askpass needs a terminal").hint("set BRINE_PASSWD instead"));
    }
    PASSWORD.get_or_init(|| ask("SSH password: ", false)).clone()
}
