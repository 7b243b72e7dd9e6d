//! What the helper does before it greets: settle into its cache, or start again as another user.

use std::io::{self, Write};
use std::process::ExitCode;

use crate::error::{OrFail, Result, error};
use crate::protocol::launch::{CACHED, Launch, PROMPT, REFUSED, RUNNING, SIGN, START};
use crate::system::{elevation, own_process};

/// Acts on the command line. Gives an exit code if this process is not the one to serve the controller.
#[expect(clippy::disallowed_methods, reason = "the controller reads it")]
pub(super) fn prepare() -> Option<ExitCode> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let outcome = match arguments.as_slice() {
        [] => Ok(None),
        [verb, path] if verb == "install" => own_process::install(path.as_ref()).map(|()| Some(0)),
        [verb, digits] if verb == START => say(CACHED)
            .or_fail(|| "cannot reach the controller")
            .and_then(|()| hex::decode(digits.as_encoded_bytes()).or_fail(|| "bad argument"))
            .and_then(|json| launch(&json)),
        [json] => launch(json.as_encoded_bytes()),
        _ => Err(error!("this program is started by brine")),
    };
    let code = outcome.unwrap_or_else(|error| {
        // With the controller gone, there is no one else to tell.
        let _ = writeln!(io::stderr(), "{error}");
        Some(REFUSED)
    });
    code.map(ExitCode::from)
}

fn launch(json: &[u8]) -> Result<Option<u8>> {
    let mut launch: Launch = serde_json::from_slice(json).or_fail(|| "bad argument")?;
    if let Some(own) = launch.is_new.then(std::env::current_exe).and_then(Result::ok) {
        own_process::remove_old_helpers(&own);
    }
    if let Some(path) = launch.path.take() {
        own_process::set_search_path(&path);
    }
    if let Some(user) = launch.sudo_user.take().filter(|user| elevation::is_needed_for(user)) {
        launch.under_sudo = true;
        return elevation::run_self_as(launch.method, &user, &launch.to_argument(), ask_controller).map(Some);
    }
    if launch.under_sudo {
        elevation::leave_terminal();
    }
    if let Some(mask) = launch.umask {
        own_process::set_umask(mask)?;
    }
    match launch.command {
        Some(command) => {
            say(RUNNING).or_fail(|| "cannot reach the controller")?;
            Err(own_process::become_shell(&command))
        }
        None => Ok(None),
    }
}

#[expect(clippy::disallowed_methods, reason = "the controller reads it")]
fn say(line: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{SIGN}{line}")
}

/// The controller sends nothing more until the greeting, so buffering takes nothing from sudo's child.
fn ask_controller(prompt: &str) -> io::Result<String> {
    say(&format!("{PROMPT}{prompt}"))?;
    io::stdin().lines().next().unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
}
