//! Versioned frames: the only thing that crosses the wire.

mod contact;
mod frame;
pub(crate) mod launch;
mod orders;
mod steps;
mod supplies;
mod transfer;
pub(crate) mod winrepo;

use serde::{Deserialize, Serialize};

pub(crate) use contact::*;
#[cfg(unix)]
#[cfg(feature = "controller")]
pub(crate) use frame::body_length;
pub(crate) use frame::{FrameReader, write_frame};
pub(crate) use orders::*;
pub(crate) use steps::*;
pub(crate) use supplies::*;
pub(crate) use transfer::*;

use crate::arguments::Call;
use crate::error::{Error, Result};
use crate::value::{Map, Value};

/// The first thing a helper writes; whatever comes before it is a shell's noise. It ends in the
/// protocol's version.
pub(crate) const GREETING: &[u8] = b"\x01brine-helper-protocol-1\n";

/// Pairs a request with its reply. Each side counts its own.
pub(crate) type RequestId = u32;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToHelper {
    /// What the controller knows of the host. Sent before any request, and not answered.
    Introduce(Identity),
    /// Several requests may be open at once.
    Request(RequestId, Request),
    Answer(RequestId, Result<Answer>),
    /// The answer to the helper's own.
    Alive,
    /// Start no more states.
    Stop,
    /// This run will change nothing more.
    Unlock,
    /// The run is over, and nothing of it may be kept. The next begins with `Introduce`, and is sent `Grains`.
    Rest,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// Runs an execution function; ends with `Returned`.
    Call {
        function: String,
        call: Call,
        supplies: Supplies,
        python_grains: Option<Map>,
        streams: bool,
    },
    /// Computes one of the costly grains; ends with `Returned`.
    Grain(String),
    /// Walks a graph: `Started` and `Finished` for each step, and then `Walked`. Or else only `Outdated`.
    Walk(Walk),
    /// Undoes a run; ends with `Undone`.
    Rollback(Rollback),
    /// Ends with `Runs`.
    Runs,
    /// Disarms the undo of this run. Ends with `Returned`, of whether it was still armed.
    Confirm(String),
    /// Forgets the run so far and begins another; ends with `Began`.
    Begin(Identity),
    Transfer(Transfer),
    /// Reads the note of what highstates have managed, or replaces it. Ends with `Returned`, of its text.
    Claims(Option<String>),
}

#[derive(Debug, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "nearly all frames are of the large kind")]
pub(crate) enum ToController {
    /// The first frame, sent unasked.
    Grains(Result<HostGrains>),
    About(RequestId, News),
    /// Sent every [`HEARTBEAT`], so that a long state can be told from a helper that has stopped.
    Alive,
}

/// What the helper has to say about an open request.
#[derive(Debug, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "half of all news is a state's result")]
pub(crate) enum News {
    /// The step with this index is about to run.
    Started(usize),
    Finished(StateResult),
    /// A line for the operator, such as whose run this one is waiting for.
    Notice(String),
    /// Whole lines of the command of a step, or of the call.
    Printed {
        step: usize,
        lines: String,
        is_stderr: bool,
    },
    /// The command of the call has failed with this status.
    Exited(i64),
    Listed(Vec<Item>),
    Pieces(Vec<serde_bytes::ByteBuf>),
    Ask(RequestId, Question),
    Returned(Returned),
    /// A tag and its data, for the reactor.
    Event(String, Value),
    /// The walk is over, or has paused for a reboot. Carries the host's stored grains.
    Walked(Map, Option<Reboot>),
    /// Another run has had the host since this one read it. This one now has the lock, and has not walked.
    Outdated(HostGrains),
    Undone(Vec<Undone>),
    Runs(PastRuns),
    Began(HostGrains),
    /// The request as a whole failed.
    Failed(Error),
}

#[cfg(feature = "controller")]
impl News {
    pub fn ends_request(&self) -> bool {
        !matches!(
            self,
            Self::Started(_)
                | Self::Finished(_)
                | Self::Notice(_)
                | Self::Ask(..)
                | Self::Event(..)
                | Self::Printed { .. }
                | Self::Exited(_)
        )
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct HostGrains {
    /// What the helper found out about the machine, without the costly grains.
    pub core: Map,
    /// The host's grains file.
    pub stored: Map,
    /// Whether the helper is the basic one.
    #[serde(default)]
    pub is_basic: bool,
    /// The run lock's stamp when the helper first looked at the host.
    #[serde(default)]
    pub stamp: String,
    /// The first line of the note of what highstates have managed.
    #[serde(default)]
    pub claims: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// The id, and grains from the roster and the configuration, which win over the host's own.
    pub grains: Map,
    /// Who started the run, for another run that has to wait for it.
    pub operator: String,
    /// The same on every host of the job.
    pub run: String,
    /// Of the tree.
    pub commit: Option<String>,
    /// How many journals the host keeps; with 0 this run leaves none.
    pub journals: usize,
    /// Whether nothing may change that the journal cannot take.
    pub needs_journal: bool,
    /// Whether a new login is going to be tried, and the run undone if that fails.
    pub guards_login: bool,
    /// That of the helper whose place this one takes, since the run relies on what that one saw.
    pub stamp: Option<String>,
}

/// What an execution function gave.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Returned {
    pub value: Value,
    /// False when the value reports a failure, such as a command's non-zero exit.
    pub succeeded: bool,
}

impl<T: Into<Value>> From<T> for Returned {
    fn from(value: T) -> Self {
        Self { value: value.into(), succeeded: true }
    }
}
