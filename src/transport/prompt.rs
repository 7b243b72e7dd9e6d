//! Questions for the operator, asked one at a time and only on a terminal.

use std::io::{IsTerminal, stderr, stdin};
use std::sync::{Mutex, OnceLock};

use console::Term;

use crate::error::{OrFail, Result, error};
use crate::system::locked;

static TURN: Mutex<()> = Mutex::new(());
static MAKE_ROOM: OnceLock<fn(&mut dyn FnMut())> = OnceLock::new();

/// Has each question asked inside `wrapper`, which keeps progress bars from drawing over it.
pub(crate) fn make_room_with(wrapper: fn(&mut dyn FnMut())) {
    MAKE_ROOM.get_or_init(|| wrapper);
}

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
    let mut answer = Ok(String::new());
    let mut converse = || {
        let read = || if echo { terminal.read_line() } else { terminal.read_secure_line() };
        answer = terminal.write_str(question).and_then(|()| read());
    };
    match MAKE_ROOM.get() {
        Some(make_room) => make_room(&mut converse),
        None => converse(),
    }
    answer.or_fail(|| "cannot read from the terminal")
}

/// Asks once, however many rounds the command runs.
pub(crate) fn ask_password() -> Result<String> {
    static PASSWORD: OnceLock<Result<String>> = OnceLock::new();
    if !is_possible() {
        return Err(error!("--askpass needs a terminal").hint("set BRINE_PASSWD instead"));
    }
    PASSWORD.get_or_init(|| ask("SSH password: ", false)).clone()
}
