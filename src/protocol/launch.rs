//! What passes between the exec request and the helper's greeting.
//!
//! The host speaks in lines that start with [`SIGN`]; the rest of its output is a shell's noise.

use serde::{Deserialize, Serialize};

pub(crate) const SIGN: &str = "\x01brine-";
/// Followed by sudo's prompt, and answered with a line.
pub(crate) const PROMPT: &str = "prompt ";
/// What follows is the output of [`Launch::command`].
pub(crate) const RUNNING: &str = "running";
/// Says that there is a helper to start.
pub(crate) const CACHED: &str = "cached";
/// Comes before a [`Launch`] in hexadecimal, which no shell of Windows finds a meaning in.
pub(crate) const START: &str = "start";
/// The exit code of a sound helper that could not do as its [`Launch`] says.
pub(crate) const REFUSED: u8 = 77;

/// The program that changes the user.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Become {
    #[default]
    Sudo,
    Doas,
    Su,
}

impl Become {
    pub fn program(self) -> &'static str {
        match self {
            Self::Sudo => "sudo",
            Self::Doas => "doas",
            Self::Su => "su",
        }
    }
}

/// The helper's one argument, as JSON. It shows in process lists and sudo's log, so it holds no secret.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Launch {
    /// Start again as this user.
    pub sudo_user: Option<String>,
    pub method: Become,
    /// This is that second start.
    pub under_sudo: bool,
    /// The search path for programs, which may refer to `$PATH` and `$HOME`.
    pub path: Option<String>,
    pub umask: Option<u32>,
    /// Run this shell command instead of serving the controller.
    pub command: Option<String>,
    /// This is the first start after an upload, so old helpers may go.
    pub is_new: bool,
}

impl Launch {
    pub fn to_argument(&self) -> String {
        serde_json::json!(self).to_string()
    }
}
